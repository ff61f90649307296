//! Checks the calls that Flux, Argo CD and Kyverno make for a form's objects.

use rbacproof_install::{Check, Install, is_assumed};
use rbacproof_model::Need;
use rbacproof_properties::{Effect, Fix, Missing, Verdict};
use rbacproof_rbac::edit::Draft;
use rbacproof_rbac::hint::Miswiring;
use rbacproof_rbac::{Kind, Manifests, Object, User};
use rbacproof_source::{Diagnostic, Source};
use rbacproof_traces::{CallFacts, Delivered, FormFindings, ScanFindings};

use crate::causes;
use crate::checker::{Checker, with_hints};
use crate::form::Wanted;

/// A cache that may not list more kinds than this is told that it needs all.
const MAX_KINDS: usize = 8;

pub(crate) fn check(
    install: &Install,
    manifests: &Manifests,
    form: &mut FormFindings,
    wiring: &mut Vec<Miswiring>,
    findings: &mut ScanFindings,
) -> Vec<Wanted> {
    let Some(cluster) = &install.gitops else {
        return Vec::new();
    };
    let (mut checks, mut wanted) = (cluster.checks(manifests), Vec::new());
    wiring.extend(checks.refusals.iter().filter_map(Miswiring::of_warning));
    form.limits = cluster.limits();
    form.has_controllers = true;
    form.deliveries.extend(
        cluster
            .deliveries
            .iter()
            .zip(checks.users)
            .map(|(it, user)| Delivered {
                kind: it.deliverer.kind().0,
                namespace: it.namespace.clone(),
                name: it.name.clone(),
                user,
                paths: it
                    .content
                    .paths
                    .iter()
                    .map(|it| it.display().to_string())
                    .collect(),
                remote: it.content.remote.clone(),
            }),
    );
    for check in &checks.calls {
        let (missing, fix) = missing(check).unwrap_or_else(|why| {
            let error = Diagnostic::error(format!(
                "the calls for {} cannot be checked: {why}",
                check.title
            ))
            .at(&check.span);
            checks
                .unchecked
                .entry("calls".to_owned())
                .or_default()
                .push(error);
            (Vec::new(), None)
        });
        let known = wanted.len();
        for missing in &missing {
            let occasion = missing.refusal.task.as_deref().and_then(Check::occasion);
            let when = check.when.as_deref().or(occasion);
            let spans = Vec::from_iter(
                missing
                    .refusal
                    .span
                    .iter()
                    .filter(|it| !it.file().starts_with('<') && **it != check.span)
                    .chain([&check.span])
                    .cloned(),
            );
            let facts = CallFacts {
                spans: &spans,
                libraries: &[],
                when,
                off_by: None,
                set_aside: None,
                is_of_variant: false,
                purpose: Some(&check.title),
            };
            if form.lacks(missing, &facts, None, &findings.acceptances)
                && (when.is_none() || findings.is_strict)
            {
                wanted.push(Wanted {
                    user: missing.user.clone(),
                    permission: missing.permission.clone(),
                    file: String::new(),
                });
            }
        }
        if let Some(fix) = fix.filter(|_| wanted.len() > known) {
            form.fix(&labelled(fix, check));
        }
    }
    findings.causes.extend(
        checks
            .unchecked
            .iter()
            .filter_map(|(kind, all)| causes::not_modelled(install, kind, all)),
    );
    wanted
}

/// What a check lacks and the objects that grant it, or why that is not known.
fn missing(check: &Check) -> Result<(Vec<Missing>, Option<Fix>), String> {
    let mut found = Checker::new(&check.existing)
        .check(&check.draft)
        .map_err(|error| error.message().to_owned())?;
    if found.missing.iter().all(|it| it.effect != Effect::Blocks)
        && found.verdict() != Verdict::Proved
    {
        let runs = found.judgements.iter().flat_map(|it| &it.counterexample);
        let mut events = runs
            .flat_map(|run| found.model.narrate(&run.actions))
            .filter(|it| {
                it.code.is_some_and(|code| code >= 400)
                    && it.call.as_ref().is_some_and(|it| it.verb.has_body())
            });
        let doubt = found
            .model
            .undecided()
            .or(found.model.doubts().first())
            .map(|it| it.message().to_owned());
        return Err(events
            .next()
            .map(|it| it.message)
            .or(doubt)
            .unwrap_or_else(|| "they do not finish".to_owned()));
    }
    let fix = found.fix.take();
    let mut missing = with_hints(found);
    missing
        .iter_mut()
        .for_each(|it| it.hints.retain(|hint| !is_assumed(&hint.span)));
    // The review stands for the server's own check.
    missing
        .iter_mut()
        .filter(|it| it.permission.verb == "impersonate")
        .for_each(|it| it.need = Need::Call);
    if check.lists_every_kind
        && missing
            .iter()
            .filter(|it| it.effect == Effect::Blocks)
            .count()
            > MAX_KINDS
    {
        missing.dedup_by(|a, b| a.effect == b.effect);
        for it in &mut missing {
            (it.permission.api_group, it.permission.resource, it.hints) =
                ("*".to_owned(), "*".to_owned(), Vec::new());
        }
    }
    Ok((missing, fix))
}

/// Kyverno's roles aggregate, so a ClusterRole with its label takes the place of one with a binding.
fn labelled(mut fix: Fix, check: &Check) -> Fix {
    let Some(objects) = Manifests::from_sources([Source::new("", &fix.yaml)], None)
        .ok()
        .filter(|_| !check.labels.is_empty())
    else {
        return fix;
    };
    let mut all = objects.rbac().to_vec();
    for (user, label) in &check.labels {
        let bindings = Vec::from_iter(all.extract_if(.., |it| {
            it.kind == Kind::ClusterRoleBinding && it.names(&User::named(user))
        }));
        for role in all.iter_mut().filter(|it| {
            bindings
                .iter()
                .any(|binding| binding.role_ref.name == it.name)
        }) {
            role.labels.insert(label.clone(), "true".to_owned());
        }
    }
    let policy = check.existing.including(all.clone()).policy();
    if fix
        .grants
        .iter()
        .all(|it| policy.allows(&User::named(&it.user), &it.permission))
    {
        fix.yaml = all
            .into_iter()
            .map(|it: Object| format!("\n---\n{}", Draft::from(it).to_yaml().trim_end()))
            .collect::<String>()
            + "\n";
    }
    fix
}

//! Checks one install form: its wiring, each call as a protocol of its own, and the order of each task.

use rbacproof_code::Repository;
use rbacproof_install::Install;
use rbacproof_model::start_failures;
use rbacproof_properties::{Effect, Findings};
use rbacproof_rbac::Request;
use rbacproof_rbac::hint::{self, Miswiring};
use rbacproof_source::Span;
use rbacproof_traces::{CallFacts, FormFindings, ScanFindings};

use crate::checker::Checker;
use crate::variants::Variants;
use crate::{Call, Scan, causes, gitops, order, protocol};

const GUESSED: &str = "this account runs the program, which is only a guess";
const IN_PART: &str = "the part of these manifests that could not be read does not grant it";

/// A permission that a fix is to grant.
pub(crate) struct Wanted {
    pub user: String,
    pub permission: Request,
    /// The file of a call that needs it.
    pub file: String,
}

/// `of_variants` has a scan for each distinct variant of `install`.
pub(crate) fn check(
    install: &Install,
    scan: &Scan,
    of_variants: &[Scan],
    repository: Option<&Repository>,
    findings: &mut ScanFindings,
) -> Vec<Wanted> {
    let mut form = FormFindings::new(&install.name, install.kind, install.problem.as_ref());
    let Some(manifests) = &install.manifests else {
        findings.form(form);
        return Vec::new();
    };
    let callers = Vec::from_iter(
        scan.calls
            .iter()
            .filter(|call| !call.is_guess)
            .map(|call| call.user.as_str()),
    );
    let failures = start_failures(manifests, &callers);
    let mut wiring = Vec::from_iter(failures.iter().filter_map(Miswiring::of_warning));
    let mut references = hint::wiring(manifests);
    references.retain(|own| {
        wiring
            .iter()
            .all(|failure| failure.hint.span.to_string() != own.hint.span.to_string())
    });
    wiring.extend(references);
    let mut contents = install
        .gitops
        .iter()
        .flat_map(|it| &it.deliveries)
        .map(|it| &it.content);
    if install.problem.is_some() || contents.any(|it| it.remote.is_some() || it.problem.is_some()) {
        // What was not rendered might have mended it.
        wiring.iter_mut().for_each(|own| own.is_certain = false);
    }
    let mut wanted = gitops::check(install, manifests, &mut form, &mut wiring, findings);
    form.read(&wiring, &scan.unpaired);
    form.assumed.clone_from(&install.assumed);
    let tried = &install.variants;
    form.variants(tried.rendered, &tried.failed, &tried.left_out);
    let variants = Variants::new(&tried.distinct, of_variants);
    for pair in &scan.pairs {
        form.pair(&pair.program, &pair.args, &pair.user, &pair.reason);
    }
    count_sites(scan, findings);

    let mut checker = Checker::new(manifests);
    let (mut to_fix, mut in_doubt) = (Vec::new(), Vec::new());
    for call in &scan.calls {
        let mut missing = checker.missing(call).unwrap_or_else(|why| {
            call.spans
                .iter()
                .take(1)
                .for_each(|span| findings.site(span, Some(&why)));
            Vec::new()
        });
        missing.retain(|it| !variants.decide(call, &it.permission));
        let guess = (scan.pairs.iter())
            .find(|pair| call.is_guess && pair.is_guess && pair.user == call.user);
        let when = (call.when.as_ref().map(|when| when.words.as_str()))
            .or(guess.map(|_| GUESSED))
            .or(install.may_grant_more.then_some(IN_PART));
        let described = facts(call, when);
        for (permission, is_granted) in &call.permissions {
            form.needs(
                &call.user,
                permission,
                *is_granted,
                call.effect(permission),
                &described,
            );
        }
        let mut is_open = false;
        for missing in &missing {
            let marker = repository.and_then(|it| it.marker(&missing.permission));
            if form.lacks(missing, &described, marker, &findings.acceptances) {
                is_open = true;
                wanted.extend((when.is_none() || findings.is_strict).then(|| Wanted {
                    user: missing.user.clone(),
                    permission: missing.permission.clone(),
                    file: String::from_iter(call.spans.first().map(Span::file)),
                }));
            }
        }
        if is_open && (when.is_none() || findings.is_strict) {
            to_fix.push(call);
        }
        if is_open && call.when.is_none() && missing.iter().any(|own| own.effect == Effect::Blocks)
        {
            (findings.causes).extend(guess.map(|pair| causes::guessed_pair(install, pair)));
        }
        in_doubt.extend((is_open && call.when.is_some()).then_some(call));
    }
    for (option, call, missing) in variants.missing(scan, manifests) {
        let when = format!("the chart is installed with `{option}`");
        form.lacks(
            &missing,
            &CallFacts {
                is_of_variant: true,
                ..facts(call, Some(&when))
            },
            None,
            &findings.acceptances,
        );
    }
    (findings.causes).extend(causes::mostly_conditional(install, &scan.calls, &in_doubt));
    if !to_fix.is_empty()
        && let Ok(Findings { fix: Some(fix), .. }) = checker.check(&protocol::draft(to_fix))
    {
        form.fix(&fix);
    }
    let assumed = scan
        .calls
        .iter()
        .filter(|call| call.is_assumed_granted && call.when.is_none());
    form.assumes_granted(assumed.flat_map(|call| call.spans.first()));
    if !scan.order.plans.is_empty() || !scan.order.too_large.is_empty() {
        let checked = order::check(&scan.order, &scan.made, &mut checker, findings.faults);
        form.ordered(checked.tasks, checked.stuck);
        let unchecked = checked.unchecked.iter();
        findings.causes.extend(
            unchecked.map(|(task, at, why)| causes::unchecked_order(install, task, at, why)),
        );
    }
    findings.form(form);
    wanted
}

fn facts<'c>(call: &'c Call, when: Option<&'c str>) -> CallFacts<'c> {
    CallFacts {
        spans: &call.spans,
        libraries: &call.libraries,
        when,
        off_by: call.when.as_ref().and_then(|when| when.off_by.as_deref()),
        set_aside: call.set_aside.as_deref(),
        is_of_variant: false,
        purpose: None,
    }
}

pub(crate) fn count_sites(scan: &Scan, findings: &mut ScanFindings) {
    for site in &scan.sites {
        findings.site(&site.span, site.unknown);
    }
}

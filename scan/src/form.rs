//! Checks one install form: its wiring, each call as a protocol of its own, and the order of each task.

use rbacproof_code::Repository;
use rbacproof_install::Install;
use rbacproof_model::build::Draft;
use rbacproof_model::{Faults, Setup, start_failures};
use rbacproof_properties::{Effect, Findings, Missing, Options, Verdict};
use rbacproof_rbac::hint::{self, Miswiring, Proofreader, RefusedRequest};
use rbacproof_rbac::{Manifests, Policy, Request, User};
use rbacproof_source::{Diagnostic, Span};
use rbacproof_traces::{CallFacts, FormFindings, ScanFindings};

use crate::variants::Variants;
use crate::{Call, Scan, causes, order, protocol};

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
    if install.problem.is_some() {
        // What was not rendered might have mended it.
        wiring.iter_mut().for_each(|own| own.is_certain = false);
    }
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
    let (mut to_fix, mut in_doubt, mut wanted) = (Vec::new(), Vec::new(), Vec::new());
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
    }
}

pub(crate) fn count_sites(scan: &Scan, findings: &mut ScanFindings) {
    for site in &scan.sites {
        findings.site(&site.span, site.unknown);
    }
}

/// Checks protocols against one set of manifests, whose policy is built once.
pub(crate) struct Checker<'a> {
    manifests: &'a Manifests,
    setup: Option<Setup>,
    installed: Option<Policy>,
}

impl<'a> Checker<'a> {
    pub(crate) fn new(manifests: &'a Manifests) -> Self {
        Self {
            manifests,
            setup: None,
            installed: None,
        }
    }

    /// The policy of the manifests.
    pub(crate) fn installed(&mut self) -> &Policy {
        self.installed
            .get_or_insert_with(|| self.manifests.policy())
    }

    fn check(&mut self, draft: &Draft) -> Result<Findings, Diagnostic> {
        let policy = self.installed().clone();
        self.check_with(draft, &policy, Faults::NONE, &Options::default())
    }

    pub(crate) fn check_with(
        &mut self,
        draft: &Draft,
        policy: &Policy,
        faults: Faults,
        options: &Options,
    ) -> Result<Findings, Diagnostic> {
        let protocol = draft.protocol("<scan>")?;
        let setup = (self.setup)
            .get_or_insert_with(|| Setup::new(protocol.clone(), self.manifests.clone()));
        (setup.protocol, setup.policy, setup.faults) = (protocol, policy.clone(), faults);
        // A pod that cannot start is reported once, and must not hide what else it lacks.
        setup.actors_run = true;
        rbacproof_properties::check(setup, options)
    }

    /// What a call lacks, or why that is not known.
    pub(crate) fn missing(&mut self, call: &Call) -> Result<Vec<Missing>, String> {
        let is_granted = call.permissions.iter().all(|(_, is_granted)| *is_granted);
        // The escalation check has more to it than a list of permissions, so the model has the last word.
        if is_granted && (!call.writes_rbac || call.is_granted_by_program) {
            return Ok(Vec::new());
        }
        let mut found = self
            .check(&call.draft())
            .map_err(|error| format!("it cannot be checked: {}", error.message()))?;
        let is_made = |it: &Missing| {
            call.permissions
                .contains(&(it.permission.clone().named("").in_namespace(""), true))
        };
        found
            .missing
            .retain(|it| !(call.is_granted_by_program && is_made(it)));
        if !is_granted && found.missing.is_empty() && found.verdict() == Verdict::Unknown {
            let doubt = found.model.undecided().or(found.model.doubts().first());
            return Err(format!(
                "it cannot be checked: {}",
                doubt.map_or("the search gave up", Diagnostic::message)
            ));
        }
        let setup = found.model.setup();
        let mut proofreader = Proofreader::new(&setup.policy, &setup.manifests, &[]);
        // The model cannot see that the program asks first, and then starts no informer.
        for missing in found.missing.iter_mut().filter(|_| call.is_tolerated) {
            missing.effect = Effect::Degrades;
        }
        for missing in found.missing.iter_mut().filter(|own| own.hints.is_empty()) {
            let user = User::named(&missing.user);
            missing
                .hints
                .extend(proofreader.nearest(RefusedRequest::new(&user, &missing.permission)));
        }
        Ok(found.missing)
    }
}

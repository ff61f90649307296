//! Checks one protocol after another against the same manifests.

use indexmap::IndexMap;
use rbacproof_model::build::Draft;
use rbacproof_model::{Faults, Setup};
use rbacproof_properties::{Effect, Findings, Missing, Options, Preferences, Verdict, repair};
use rbacproof_rbac::hint::{Proofreader, RefusedRequest};
use rbacproof_rbac::{Manifests, Policy, User};
use rbacproof_source::Diagnostic;

use crate::Call;

/// A binding that takes more permissions than this is told as one finding: the `bind` on its role.
const MAX_TO_HOLD: usize = 16;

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

    pub(crate) fn check(&mut self, draft: &Draft) -> Result<Findings, Diagnostic> {
        let (policy, options) = (self.installed().clone(), Options::default());
        let setup = self.setup(draft, &policy, Faults::NONE)?;
        let found = repair(setup, &options, Preferences::default())?;
        let mut to_hold = IndexMap::<_, usize>::new();
        for missing in &found.missing {
            if let Some(bypass) = missing
                .bypass()
                .filter(|it| it.verb == "bind" && !it.name.is_empty())
            {
                // To hold everything would hide what else is missing.
                let is_everything =
                    missing.permission.verb == "*" && missing.permission.resource == "*";
                *to_hold.entry(bypass).or_default() +=
                    if is_everything { MAX_TO_HOLD + 1 } else { 1 };
            }
        }
        if to_hold.values().all(|it| *it <= MAX_TO_HOLD) {
            return Ok(found);
        }
        repair(
            setup,
            &options,
            Preferences {
                bind: true,
                ..Preferences::default()
            },
        )
    }

    pub(crate) fn check_with(
        &mut self,
        draft: &Draft,
        policy: &Policy,
        faults: Faults,
        options: &Options,
    ) -> Result<Findings, Diagnostic> {
        rbacproof_properties::check(self.setup(draft, policy, faults)?, options)
    }

    fn setup(
        &mut self,
        draft: &Draft,
        policy: &Policy,
        faults: Faults,
    ) -> Result<&Setup, Diagnostic> {
        let protocol = draft.protocol("<scan>")?;
        let setup = (self.setup)
            .get_or_insert_with(|| Setup::new(protocol.clone(), self.manifests.clone()));
        (setup.protocol, setup.policy, setup.faults) = (protocol, policy.clone(), faults);
        // A pod that cannot start is reported once, and must not hide what else it lacks.
        setup.actors_run = true;
        Ok(setup)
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
        // The model cannot see that the program asks first, and then starts no informer.
        for missing in found.missing.iter_mut().filter(|_| call.is_tolerated) {
            missing.effect = Effect::Degrades;
        }
        Ok(with_hints(found))
    }
}

/// What is missing. Each has a hint, if only at the nearest rule.
pub(crate) fn with_hints(mut found: Findings) -> Vec<Missing> {
    let setup = found.model.setup();
    let mut proofreader = Proofreader::new(&setup.policy, &setup.manifests, &[]);
    for missing in found.missing.iter_mut().filter(|own| own.hints.is_empty()) {
        let user = User::named(&missing.user);
        missing
            .hints
            .extend(proofreader.nearest(RefusedRequest::new(&user, &missing.permission)));
    }
    found.missing
}

//! Checks a protocol against the recorded runs: each verdict must match the real program's outcome.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use rbacproof_learn::recorded::{Fault, Study};
use rbacproof_model::{Faults, Model, Protocol, Setup};
use rbacproof_properties::{Options, PropertyKind, Verdict, check};
use rbacproof_rbac::{Kind, Manifests, Object, Request, Rule, Subject, User};
use rbacproof_source::Diagnostic;

/// The longest that one check may take.
const LIMIT: Duration = Duration::from_secs(30);

/// Where a protocol and the runs differ.
#[derive(Debug, Default)]
pub(super) struct Comparison {
    /// The protocol is proved though the program got stuck, or it lacks one of the program's calls.
    pub too_kind: Vec<String>,
    /// The protocol is not proved, though the program got ready.
    pub too_strict: Vec<String>,
    /// The program stuck, and the protocol has no verdict.
    pub undecided: Vec<String>,
    /// The faults under which the protocol is proved though the program got stuck.
    pub unexplained: Faults,
}

impl Comparison {
    /// Returns whether the program stuck and the check did not show why. A longer check may yet prove it.
    fn add(&mut self, case: &str, verdict: Verdict, is_ready: bool) -> bool {
        match (verdict, is_ready) {
            (Verdict::Proved, false) => self
                .too_kind
                .push(format!("{case} it is proved, but the program stuck")),
            (Verdict::Violated, true) => self
                .too_strict
                .push(format!("{case} it is violated, but the program got ready")),
            (Verdict::Unknown, true) => self.too_strict.push(format!(
                "{case} it has no verdict, but the program got ready"
            )),
            (Verdict::Unknown, false) => self
                .undecided
                .push(format!("{case} it has no verdict, and the program stuck")),
            (Verdict::Proved, true) | (Verdict::Violated, false) => {}
        }
        verdict != Verdict::Violated && !is_ready
    }
}

pub(super) fn compare(
    study: &Study,
    manifests: &Manifests,
    protocol: &Protocol,
    interrupt: &Arc<AtomicBool>,
) -> Result<Comparison, Diagnostic> {
    let judge = Judge::new(manifests, protocol, interrupt)?;
    let mut comparison = Comparison::default();
    let unaccounted = study.log().drift(protocol.clone())?.unaccounted;
    let is_complete = unaccounted.is_empty();
    let lines = unaccounted
        .iter()
        .map(|call| format!("it has no step for: {call}"));
    comparison.too_kind.extend(lines);
    comparison.add(
        "with every permission",
        judge.verdict(None, Faults::NONE)?,
        true,
    );

    // Calls that need the same permission are all refused without it.
    let permission = |call: Request| Request::resource(call.verb, call.api_group, call.resource);
    let permissions: Vec<_> = study
        .calls()
        .iter()
        .map(|call| permission(call.request()))
        .collect();
    for taken in BTreeSet::from_iter(&permissions)
        .into_iter()
        .filter(|it| !it.resource.is_empty())
    {
        let numbers = (0..permissions.len()).filter(|number| permissions[*number] == *taken);
        let trials: Vec<_> = numbers
            .map(|number| study.trial(Fault::Refused, number))
            .collect();
        let is_ready = trials.iter().flatten().all(|trial| trial.is_ready);
        if !is_ready || trials.iter().all(Option::is_some) {
            comparison.add(
                &format!("without `{taken}`"),
                judge.verdict(Some(taken), Faults::NONE)?,
                is_ready,
            );
        }
    }

    for kind in [Fault::Failed, Fault::Killed].map(Fault::kind) {
        let trials = study.trials.iter().filter(|trial| {
            trial.struck.is_some() && trial.fault.is_some_and(|(fault, _)| fault.kind() == kind)
        });
        let trials: Vec<_> = trials.collect();
        if trials.is_empty() {
            continue;
        }
        let case = format!("under `--faults {}`", String::from_iter(kind.names()));
        let is_ready = trials.iter().all(|trial| trial.is_ready);
        let mut is_unexplained = comparison.add(&case, judge.verdict(None, kind)?, is_ready);
        let mut lacking = BTreeSet::new();
        for trial in trials.iter().filter(|trial| trial.is_ready && is_complete) {
            let calls = study.unaccounted(trial, protocol)?.into_iter();
            lacking.extend(calls.map(|call| call.to_string().replace(&trial.tenant, "$tenant")));
        }
        is_unexplained |= !lacking.is_empty();
        comparison.too_kind.extend(
            lacking
                .iter()
                .map(|call| format!("{case} it has no step for: {call}")),
        );
        comparison.unexplained.errors |= is_unexplained && kind.errors;
        comparison.unexplained.restarts |= is_unexplained && kind.restarts;
    }
    Ok(comparison)
}

/// Checks a protocol under a policy that allows all, or all but one permission.
struct Judge<'a> {
    protocol: &'a Protocol,
    interrupt: &'a Arc<AtomicBool>,
    /// The roles and bindings of the manifests, which the program may read, with no subjects.
    objects: Vec<Object>,
    /// The API group and resource of each call of the protocol.
    resources: BTreeSet<(String, String)>,
}

impl<'a> Judge<'a> {
    fn new(
        manifests: &Manifests,
        protocol: &'a Protocol,
        interrupt: &'a Arc<AtomicBool>,
    ) -> Result<Self, Diagnostic> {
        let mut objects = manifests.rbac().to_vec();
        objects
            .iter_mut()
            .for_each(|object| object.subjects.clear());
        let intents =
            Model::reduced(&Setup::new(protocol.clone(), Manifests::default()))?.intents();
        let requests = intents
            .into_iter()
            .flat_map(|it| it.insists_on.into_iter().chain([it.call.request()]));
        let resources = requests
            .filter(|it| !it.is_url())
            .map(|it| (it.api_group, it.resource))
            .collect();
        Ok(Self {
            protocol,
            interrupt,
            objects,
            resources,
        })
    }

    /// The verdict on the goals.
    fn verdict(&self, taken: Option<&Request>, faults: Faults) -> Result<Verdict, Diagnostic> {
        let rule = |verb: &str, group: &str, resource: &str| {
            Request::resource(verb, group, resource).to_rule()
        };
        let mut role = Object::new(Kind::ClusterRole, "", "rbacproof:record");
        role.rules = match taken {
            None => vec![rule("*", "*", "*")],
            Some(taken) => {
                let verbs = Rule::known_verbs().filter(|verb| *verb != taken.verb);
                let others = self.resources.iter().filter(|(group, resource)| {
                    (group, resource) != (&taken.api_group, &taken.resource)
                });
                let others = others.map(|(group, resource)| rule(&taken.verb, group, resource));
                verbs
                    .map(|verb| rule(verb, "*", "*"))
                    .chain(others)
                    .collect::<Vec<Rule>>()
            }
        };
        role.rules.push(Request::url("*", "*").to_rule());
        let mut everyone = Subject::of(&User::named("system:authenticated"));
        "Group".clone_into(&mut everyone.kind);
        let binding = Object::binding(&role, "", everyone);
        let objects = self.objects.iter().cloned().chain([role, binding]);
        let mut setup = Setup::new(
            self.protocol.clone(),
            Manifests::default().including(objects),
        );
        setup.faults = faults;
        let mut options = Options::default();
        (options.diagnosis, options.deadline) = (false, Some(Instant::now() + LIMIT));
        options.interrupt = Arc::clone(self.interrupt);

        let findings = check(&setup, &options)?;
        let goals = findings
            .judgements
            .iter()
            .filter(|it| it.kind == PropertyKind::Goal);
        let verdicts: Vec<_> = goals.map(|goal| goal.verdict).collect();
        let worst = [Verdict::Violated, Verdict::Unknown]
            .into_iter()
            .find(|it| verdicts.contains(it));
        Ok(worst.unwrap_or(Verdict::Proved))
    }
}

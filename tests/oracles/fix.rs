//! Take permissions away from a proved configuration: the fix restores the proof, minimally.

use std::sync::Arc;

use proptest::prelude::*;
use rbacproof_model::{Faults, Setup};
use rbacproof_properties::{Findings, Fix, Options, Preferences, Verdict, check, repair};
use rbacproof_rbac::{Kind, Manifests, Object, Subject, User};
use rbacproof_source::Source;

use crate::random::{Act, Case, Step, cases, config, series};

const MAX_STATES: usize = 3_000;

fn options(diagnosis: bool) -> Options {
    let mut options = Options::default();
    (options.diagnosis, options.max_states) = (diagnosis, Some(MAX_STATES));
    options
}

fn with_manifests(case: &Case, manifests: Manifests) -> Setup {
    let mut setup = case.setup();
    setup.policy = manifests.policy();
    setup.manifests = Arc::new(manifests);
    setup
}

/// A review that answers no is not a refusal, so what its own branch leads to is no grant's doing.
fn branches_on_a_review(steps: &[Step]) -> bool {
    steps.iter().any(|step| {
        let otherwise = step.otherwise.as_deref().unwrap_or_default();
        (matches!(step.act, Act::Review) && !otherwise.is_empty())
            || branches_on_a_review(otherwise)
    })
}

/// Whether the case is proved when its users hold every permission.
fn is_sound(case: &Case) -> bool {
    let mut whole = case.clone();
    whole
        .granted
        .iter_mut()
        .for_each(|granted| granted.fill(true));
    !case
        .tasks
        .iter()
        .any(|task| branches_on_a_review(&task.steps))
        && check(&whole.setup(), &options(false)).unwrap().verdict() == Verdict::Proved
}

/// Checks the case with each of the fix's permissions but one, granted without the fix's help.
fn without(case: &Case, fix: &Fix, left_out: usize) -> Findings {
    let mut setup = case.setup();
    for (index, grant) in fix
        .grants
        .iter()
        .enumerate()
        .filter(|(index, _)| *index != left_out)
    {
        let mut role = Object::new(Kind::ClusterRole, "", format!("grant-{index}"));
        role.rules.push(grant.permission.to_rule());
        let subject = Subject::of(&User::named(&grant.user));
        let binding = Object::binding(&role, &grant.permission.namespace, subject);
        setup.policy = setup.policy.with([role, binding]);
    }
    check(&setup, &options(true)).unwrap()
}

fn is_left_to_a_binding(findings: &Findings) -> bool {
    let writes = findings.model.rbac_writes();
    writes.iter().any(|object| object.kind.is_binding())
}

fn is_left_to_a_misdirected_binding(Findings { model, .. }: &Findings) -> bool {
    let mut step_permissions = model.step_permissions().into_iter();
    step_permissions
        .any(|it| model.provisions(&it.lack) && !model.misdirected_bindings(&it.lack).is_empty())
}

/// Returns how many permissions the fix grants.
fn assert_is_repaired(case: &Case, preferences: Preferences) -> usize {
    let findings = repair(&case.setup(), &options(true), preferences).unwrap();
    let context = || {
        format!(
            "{}\n{}\n{:?}",
            case.protocol(),
            case.manifests(),
            case.faults
        )
    };
    let verdict = (findings.fix.as_ref()).map_or(findings.verdict(), |fix| fix.verdict);
    let mut problems = findings.fix.iter().flat_map(|fix| &fix.problems);
    if findings.stop.or(findings.diagnosis_stop).is_some()
        || problems.any(|problem| problem.contains("reached its limit"))
    {
        return 0;
    }
    // A permission that the protocol grants, unless a fault stops it, does not count as missing.
    if verdict == Verdict::Violated
        && case.faults != Faults::NONE
        && is_left_to_a_binding(&findings)
    {
        let mut calm = case.clone();
        calm.faults = Faults::NONE;
        return assert_is_repaired(&calm, preferences);
    }
    // A binding to a role that nothing makes is the protocol's mistake, which no grant should hide.
    if verdict == Verdict::Violated && is_left_to_a_misdirected_binding(&findings) {
        return 0;
    }
    let Some(fix) = &findings.fix else {
        assert_eq!(findings.verdict(), Verdict::Proved, "{}", context());
        return 0;
    };
    assert_eq!(fix.verdict, Verdict::Proved, "{}\n{}", fix.yaml, context());

    let sources = [("a", case.manifests()), ("b", fix.yaml.clone())];
    let printed =
        Manifests::from_sources(sources.map(|(name, text)| Source::new(name, text)), None);
    let revisions = fix.revisions(&findings.model, &options(true)).unwrap();
    let written = findings.model.setup().manifests.revised(&revisions);
    for manifests in [printed, written] {
        let after = check(&with_manifests(case, manifests.unwrap()), &options(true)).unwrap();
        assert_eq!(after.verdict(), Verdict::Proved, "{}", context());
        assert!(
            preferences.required_only || after.missing.is_empty(),
            "{}",
            context()
        );
    }
    for index in 0..fix.grants.len() {
        let less = without(case, fix, index);
        let is_refused = !preferences.required_only && !less.missing.is_empty();
        assert!(
            less.verdict() == Verdict::Violated || is_refused,
            "{index} of {}\n{}",
            fix.yaml,
            context()
        );
    }
    fix.grants.len()
}

/// Sound cases, with about half of their permissions taken away.
fn deprived() -> impl Strategy<Value = Case> {
    let kept = || proptest::collection::vec(any::<bool>(), 16);
    (
        cases().prop_filter("not proved", is_sound),
        [kept(), kept()],
    )
        .prop_map(|(mut case, kept)| {
            for (granted, kept) in case.granted.iter_mut().flatten().zip(kept.concat()) {
                *granted &= kept;
            }
            case
        })
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 200, ..config(48, 5) })]

    #[test]
    fn the_fix_restores_the_proof_minimally(case in deprived(), choices in any::<[bool; 3]>()) {
        let mut preferences = Preferences::default();
        [preferences.required_only, preferences.bind, preferences.escalate] = choices;
        assert_is_repaired(&case, preferences);
    }
}

#[test]
fn users_who_hold_nothing_are_given_what_they_need() {
    let sizes = series(6).filter(is_sound).take(24).map(|mut case| {
        case.granted
            .iter_mut()
            .for_each(|granted| granted.fill(false));
        assert_is_repaired(&case, Preferences::default())
    });
    assert!(
        sizes.filter(|size| *size >= 3).count() >= 8,
        "the cases are too easy"
    );
}

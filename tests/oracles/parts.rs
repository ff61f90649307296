//! A check in parts gives the verdicts of a search of the whole, with real counterexamples.

use std::ops::Range;

use rbacproof_model::{Model, Setup, System};
use rbacproof_properties::{Findings, Options, PropertyKind, Verdict, check};

use crate::agreement::assert_is_a_fair_run;
use crate::controllers::with_controllers;
use crate::frameworks::framed_cases;
use crate::random::series_of;
use crate::sparse::sparse;
use crate::waking::waking;

const MAX_STATES: usize = 8_000;

/// `RBACPROOF_SEEDS=0..5000` asks for a longer run.
fn seeds(default: Range<u64>) -> Range<u64> {
    std::env::var("RBACPROOF_SEEDS").map_or(default, |range| {
        let (start, end) = range.split_once("..").unwrap();
        start.parse().unwrap()..end.parse().unwrap()
    })
}

fn options(reduction: bool) -> Options {
    let mut options = Options::default();
    (options.reduction, options.diagnosis, options.strict) = (reduction, false, true);
    options.whole_states = 0;
    options.max_states = Some(if reduction { 50 } else { 1 } * MAX_STATES);
    options
}

#[derive(Debug, Default)]
struct Tally {
    /// Whether to leave every violation to the parts.
    skips_first_run: bool,
    compared: usize,
    /// Protocols in which no search had all the tasks.
    cut: usize,
    /// Verdicts on those.
    proved: usize,
    violated: usize,
}

impl Tally {
    fn compare(&mut self, setup: &Setup, name: &str) {
        let whole = check(setup, &options(false)).unwrap();
        if whole.stop.is_some() {
            return;
        }
        let in_parts = Options {
            first_run: !self.skips_first_run,
            ..options(true)
        };
        let parted = check(setup, &in_parts).unwrap();
        assert_eq!(verdicts(&parted), verdicts(&whole), "{name}");
        if setup.tenants == 1 {
            assert_counterexamples_are_real(&parted, &whole.model);
        }
        self.compared += 1;
        let tasks = whole.model.task_count();
        if parted.parts.iter().all(|part| part.tasks.len() < tasks) {
            let count = |verdict| verdicts(&whole).iter().filter(|it| it.1 == verdict).count();
            self.cut += 1;
            self.proved += count(Verdict::Proved);
            self.violated += count(Verdict::Violated);
        }
    }
}

fn verdicts(findings: &Findings) -> Vec<(&str, Verdict)> {
    let judgements = findings.judgements.iter();
    judgements.map(|it| (&*it.name, it.verdict)).collect()
}

fn assert_counterexamples_are_real(findings: &Findings, model: &Model) {
    for judgement in &findings.judgements {
        let (Some(run), number) = (&judgement.counterexample, judgement.number) else {
            continue;
        };
        match judgement.kind {
            PropertyKind::Goal => assert_is_a_fair_run(model, run, |it| !model.meets(it, number)),
            PropertyKind::Invariant => {
                let states = model.replay(&run.actions);
                assert!(!model.keeps(&states[run.actions.len()], number));
            }
            _ => assert_is_a_fair_run(model, run, |it| !model.leftovers(it).is_empty()),
        }
    }
}

#[test]
fn no_cut_changes_a_verdict_where_tasks_share_little() {
    let mut tally = Tally::default();
    for seed in seeds(0..300) {
        if let Some(case) = sparse(seed) {
            tally.compare(&case.setup, &format!("seed {seed}: {}", case.protocol));
        }
    }
    println!("{tally:?}");
    // Agreement would be cheap if nothing were cut, or the verdicts were all alike.
    assert!(tally.cut > tally.compared / 2, "{tally:?}");
    assert!(
        tally.proved.min(tally.violated) > tally.compared / 2,
        "{tally:?}"
    );
}

#[test]
fn no_cut_changes_a_verdict_where_tasks_and_tenants_share_much() {
    let mut tally = Tally::default();
    let seeds = seeds(0..150);
    for (case, number) in series_of(framed_cases(), seeds.start).zip(seeds) {
        let mut setup = case.setup().unwrap();
        setup.tenants = 1 + number as usize % 2;
        tally.compare(&setup, &case.protocol());
    }
    println!("{tally:?}");
    assert!(tally.cut > tally.compared / 10, "{tally:?}");
}

#[test]
fn no_cut_changes_a_verdict_where_kubernetes_own_controllers_have_work() {
    let mut tally = Tally::default();
    for seed in seeds(0..200) {
        let (protocol, setup) = with_controllers(seed);
        tally.compare(&setup, &format!("seed {seed}: {protocol}"));
    }
    println!("{tally:?}");
    assert!(tally.cut > tally.compared / 10, "{tally:?}");
}

#[test]
fn no_cut_changes_a_verdict_where_tasks_wake_each_other_or_tear_down() {
    let mut tally = Tally {
        skips_first_run: true,
        ..Tally::default()
    };
    for (seed, (protocol, setup)) in seeds(0..600).filter_map(|seed| Some((seed, waking(seed)?))) {
        tally.compare(&setup, &format!("seed {seed}: {protocol}"));
    }
    println!("{tally:?}");
    assert!(
        tally.cut > tally.compared / 5 && tally.proved.min(tally.violated) > tally.cut / 4,
        "{tally:?}"
    );
}

#[test]
fn a_fix_that_is_found_in_parts_holds_on_the_whole() {
    let mut fixed = 0;
    for (seed, case) in seeds(1000..1150).filter_map(|seed| Some((seed, sparse(seed)?))) {
        let mut parted = options(true);
        (parted.diagnosis, parted.strict) = (true, false);
        let fix = check(&case.setup, &parted).unwrap().fix;
        let Some(fix) = fix.filter(|fix| fix.verdict == Verdict::Proved) else {
            continue;
        };
        let source = rbacproof_source::Source::new("fix.yaml", fix.yaml);
        let objects = rbacproof_rbac::Manifests::from_sources([source], None).unwrap();
        let (mut setup, mut whole) = (case.setup, options(false));
        setup.policy = setup.policy.with(objects.rbac().iter().cloned());
        whole.strict = false;
        let verdict = check(&setup, &whole).unwrap().verdict();
        assert_ne!(verdict, Verdict::Violated, "seed {seed}");
        fixed += usize::from(verdict == Verdict::Proved);
    }
    assert!(fixed > 0);
}

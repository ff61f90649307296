//! The server's answers to one step, as a short list of cases.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;

use super::variables::{Variables, all, one_of};
use crate::Model;
use crate::api::reply::{Effect, Outcome};
use crate::machine::program::Op;
use crate::machine::snapshot::Answer;

use crate::machine::system::{CallError, InjectedFaults};

/// All that comes of a call.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Consequence {
    pub outcome: Outcome,
    pub effect: Effect,
    /// The policy afterwards, if it is another.
    pub policy: Option<usize>,
}

impl Consequence {
    fn bare(outcome: Outcome) -> Self {
        Self {
            outcome,
            effect: Effect::None,
            policy: None,
        }
    }
}

/// What an answer can depend on: the policy, and then each fact of the call. One that makes no
/// difference is left out.
type Inputs = Vec<Option<usize>>;

/// When a step gets one answer.
pub(super) struct Case {
    facts: Vec<Option<usize>>,
    /// Empty if any policy will do.
    policies: Vec<usize>,
    pub answer: Consequence,
}

impl Case {
    pub(super) fn is_unconditional(&self) -> bool {
        self.policies.is_empty() && self.facts.iter().all(Option::is_none)
    }

    pub(super) fn condition(&self, op: &Op, variables: &Variables) -> String {
        let tests = op
            .exchange
            .iter()
            .flat_map(|exchange| exchange.facts.clone());
        let facts = tests.zip(&self.facts).filter_map(|(test, holds)| {
            Some(variables.test(&if (*holds)? == 1 { test } else { test.negated() }))
        });
        let policies = (!self.policies.is_empty()).then(|| one_of(self.policies.iter().copied()));
        all(facts.chain(policies))
    }
}

/// Each way in which the step has been seen to go wrong.
pub(super) fn call_faults(model: &Model, task: usize, op: &Op) -> BTreeSet<InjectedFaults> {
    let mut call_faults = BTreeSet::from_iter(op.stale_faults());
    for (_, _, answers) in known(model, op) {
        model.faults_given(answers, task, op, |injected| {
            call_faults.insert(injected);
        });
    }
    call_faults
}

/// The answers that the step gets with `injected`, under the fewest conditions that tell them apart.
pub(super) fn cases(model: &Model, task: usize, op: &Op, injected: InjectedFaults) -> Vec<Case> {
    let rows = known(model, op).map(|(policy, mut facts, answers)| {
        if let Some(stale) = op.stale_fact(injected) {
            facts[stale] ^= true;
        }
        let mut possible = injected == InjectedFaults::default() || injected.stale.is_some();
        model.faults_given(answers, task, op, |other| possible |= other == injected);
        let answer = answers.get(injected.reply).filter(|_| possible);
        let answer = answer.map(|answer| consequence(answer, policy, injected));
        let inputs = [policy]
            .into_iter()
            .chain(facts.into_iter().map(usize::from));
        (inputs.map(Some).collect(), answer)
    });
    let mut table: BTreeMap<Inputs, Option<Consequence>> = rows.collect();
    if op.exchange.is_none() {
        table.insert(vec![None], Some(Consequence::bare(Outcome::Success)));
    }
    for input in 0..table.keys().next().map_or(0, Vec::len) {
        table = without(&table, input).unwrap_or(table);
    }

    let mut cases: IndexMap<_, Vec<usize>> = IndexMap::new();
    for (inputs, answer) in table {
        if let Some(answer) = answer {
            cases
                .entry((inputs[1..].to_vec(), answer))
                .or_default()
                .extend(inputs[0]);
        }
    }
    let cases = cases.into_iter().map(|((facts, answer), policies)| Case {
        facts,
        policies,
        answer,
    });
    cases.collect()
}

fn known<'a>(
    model: &'a Model,
    op: &'a Op,
) -> impl Iterator<Item = (usize, Vec<bool>, &'a [Answer])> {
    let exchanges = op.exchange.iter();
    exchanges.flat_map(|exchange| model.snapshots.known_answers(exchange))
}

fn consequence(answer: &Answer, policy: usize, injected: InjectedFaults) -> Consequence {
    let plain = Consequence {
        outcome: answer.reply.outcome,
        effect: injected.effect(answer.reply.effect),
        policy: Some(answer.snapshot).filter(|after| *after != policy),
    };
    match injected.error {
        None => plain,
        Some(CallError::BeforeEffect) => Consequence::bare(Outcome::Failure),
        Some(CallError::AfterEffect) => Consequence {
            outcome: Outcome::Failure,
            ..plain
        },
    }
}

/// The table without one input, if the others decide the answer.
fn without<T: Copy + Eq>(table: &BTreeMap<Inputs, T>, input: usize) -> Option<BTreeMap<Inputs, T>> {
    let mut smaller = BTreeMap::new();
    for (inputs, answer) in table {
        let mut inputs = inputs.clone();
        inputs[input] = None;
        if smaller.entry(inputs).or_insert(*answer) != answer {
            return None;
        }
    }
    Some(smaller)
}

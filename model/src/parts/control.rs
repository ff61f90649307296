//! What decides where a step leads. For a step whose writes a slice does not see, nothing else matters.

use super::footprint::{Cell, fields};
use super::values::Values;
use crate::Model;
use crate::machine::program::{Exchange, Op};
use crate::machine::state::Test;

/// A call with more facts that can vary is not tried with each of their values.
const MAX_FACTS: usize = 6;

/// The reads of a step that can do without some.
pub(super) struct Control {
    /// What decides where it leads, apart from the object that it waits for.
    pub reads: Vec<Cell>,
    /// What tells whether it has waited long enough, if it waits for an object that can go.
    pub awaited: Vec<Cell>,
}

impl Control {
    /// Only objects that can go are left unread: one that stays has a stand-in.
    /// The step must read and write no role or binding.
    pub(super) fn of(model: &Model, op: &Op, values: &Values) -> Option<Self> {
        let can_go = |test: &Test| fields(test).any(|it| values.is_ever_cleared(it));
        let is_wait = op.awaits.is_some() && can_go(&op.guard);
        let idle = op
            .exchange
            .as_ref()
            .map(|it| idle_facts(model, op, it, can_go))
            .unwrap_or_default();
        if idle.is_empty() && !is_wait {
            return None;
        }
        let facts = op
            .exchange
            .iter()
            .flat_map(|it| it.facts.iter().enumerate());
        let facts = facts
            .filter(|(index, _)| !idle.contains(index))
            .map(|(_, fact)| fact);
        let stale = op
            .stale
            .iter()
            .filter(|it| it.fact.map_or(!is_wait, |fact| !idle.contains(&fact)));
        let tests = facts
            .chain(stale.map(|it| &it.when))
            .chain((!is_wait).then_some(&op.guard));
        let awaited = fields(&op.guard).filter(|_| is_wait);
        Some(Self {
            reads: tests.flat_map(fields).map(Cell::Field).collect(),
            awaited: awaited.map(Cell::Field).collect(),
        })
    }
}

/// The facts whose values never change where the step leads, or what it is refused.
fn idle_facts(
    model: &Model,
    op: &Op,
    exchange: &Exchange,
    is_worth_it: impl Fn(&Test) -> bool,
) -> Vec<usize> {
    let varying = Vec::from_iter(
        (0..exchange.facts.len()).filter(|it| !matches!(exchange.facts[*it], Test::Constant(_))),
    );
    if varying.len() > MAX_FACTS || !exchange.facts.iter().any(&is_worth_it) {
        return Vec::new();
    }
    let result = |values: usize| {
        let mut facts = Vec::from_iter(exchange.facts.iter().map(|it| *it == Test::TRUE));
        varying
            .iter()
            .enumerate()
            .for_each(|(bit, fact)| facts[*fact] = values >> bit & 1 == 1);
        let reply = model.snapshots.probe(exchange, &facts)?;
        let jump = op.jump(reply.outcome);
        Some((jump.to, jump.ends_pass(), reply.lacks))
    };
    let Some(results) = (0..1 << varying.len())
        .map(result)
        .collect::<Option<Vec<_>>>()
    else {
        return Vec::new();
    };
    let is_idle =
        |bit: usize| (0..results.len()).all(|values| results[values] == results[values ^ 1 << bit]);
    (0..varying.len())
        .filter(|bit| is_worth_it(&exchange.facts[varying[*bit]]) && is_idle(*bit))
        .map(|bit| varying[bit])
        .collect()
}

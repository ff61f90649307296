//! Builds a program's guards, as one circuit.
//!
//! A test has a guard for each of its outcomes, so no gate negates, and the circuit may have
//! cycles: its value is the least fixed point. The one exception is [`Gate::Unless`].

use std::mem;

use rbacproof_source::Span;
use rustc_hash::FxHashMap;

use super::{TermId, Terms};
use crate::table::{Table, id};

id! {
    /// When something may happen, in its [`Conditions`].
    pub Guard
}

impl Guard {
    pub(crate) const FALSE: Self = Self(0);
    pub(crate) const TRUE: Self = Self(1);
}

id!(pub(crate) TestId);

/// One outcome of a test in the source.
#[derive(Clone, Debug)]
pub(crate) struct Test {
    /// What a `switch` compares its cases with.
    pub subject: Option<Span>,
    pub condition: Span,
    pub outcome: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Gate {
    Constant(bool),
    /// The term may have this truth value.
    Literal(TermId, bool),
    /// An event's namespace is one that the program has picked out. A new namespace is not.
    Picked,
    /// The outer condition, and then the inner one.
    And(Guard, Guard),
    Or(Guard, Guard),
    /// Holds if any input does. It gains them after it is made.
    Any,
    /// As `Any`, for "this function is called".
    Called,
    /// Holds where its input cannot.
    Unless(Guard),
    /// Constant: whether its input depends on a setting, other than through `Called`.
    FromSetting(Guard),
    /// Its input, as the outcome of a test.
    Tested(Guard, TestId),
}

impl Gate {
    /// Whether it holds once one of its inputs does.
    pub(super) fn is_passed(self, holds: &Table<Guard, bool>) -> bool {
        match self {
            Self::And(outer, inner) => holds[outer] && holds[inner],
            gate => !matches!(gate, Self::Unless(_)),
        }
    }
}

/// A circuit that is being built. Until it is switched on, every guard that it makes is a constant.
#[derive(Debug)]
pub(crate) struct Circuit {
    pub terms: Terms,
    pub is_on: bool,
    gates: Table<Guard, Gate>,
    shared: FxHashMap<Gate, Guard>,
    /// Each `Any` or `Called` with one of its inputs.
    wires: Vec<(Guard, Guard)>,
    tests: Table<TestId, Test>,
}

impl Circuit {
    pub(crate) fn new() -> Self {
        let mut gates = Table::default();
        gates.push(Gate::Constant(false));
        gates.push(Gate::Constant(true));
        Self {
            terms: Terms::default(),
            is_on: false,
            gates,
            shared: FxHashMap::default(),
            wires: Vec::new(),
            tests: Table::default(),
        }
    }

    fn gate(&mut self, gate: Gate) -> Guard {
        if !self.is_on {
            return Guard::TRUE;
        }
        *(self.shared.entry(gate)).or_insert_with(|| self.gates.push(gate))
    }

    pub(crate) fn literal(&mut self, term: TermId, outcome: bool) -> Guard {
        self.gate(Gate::Literal(term, outcome))
    }

    pub(crate) fn picked(&mut self) -> Guard {
        self.gate(Gate::Picked)
    }

    pub(crate) fn and(&mut self, outer: Guard, inner: Guard) -> Guard {
        match (outer, inner) {
            (Guard::FALSE, _) | (_, Guard::TRUE) => outer,
            (Guard::TRUE, _) | (_, Guard::FALSE) => inner,
            _ if outer == inner => outer,
            _ => self.gate(Gate::And(outer, inner)),
        }
    }

    pub(crate) fn or(&mut self, left: Guard, right: Guard) -> Guard {
        match (left, right) {
            (Guard::TRUE, _) | (_, Guard::FALSE) => left,
            (Guard::FALSE, _) | (_, Guard::TRUE) => right,
            _ if left == right => left,
            _ => self.gate(Gate::Or(left, right)),
        }
    }

    pub(crate) fn unless(&mut self, guard: Guard) -> Guard {
        if guard == Guard::FALSE {
            return Guard::TRUE;
        }
        self.gate(Gate::Unless(guard))
    }

    pub(crate) fn depends_on_setting(&mut self, guard: Guard) -> Guard {
        if guard <= Guard::TRUE {
            return Guard::FALSE;
        }
        self.gate(Gate::FromSetting(guard))
    }

    /// Names the test that a guard is an outcome of.
    pub(crate) fn tested(&mut self, guard: Guard, test: impl FnOnce() -> Test) -> Guard {
        if guard <= Guard::TRUE {
            return guard;
        }
        self.gates
            .push(Gate::Tested(guard, self.tests.push(test())))
    }

    /// A guard that holds if any does that is later [connected](Self::connect) to it.
    pub(crate) fn any(&mut self) -> Guard {
        self.gates.push(Gate::Any)
    }

    /// As [`Self::any`], for the calls of a function.
    pub(crate) fn called(&mut self) -> Guard {
        self.gates.push(Gate::Called)
    }

    pub(crate) fn connect(&mut self, any: Guard, input: Guard) {
        if any > Guard::TRUE && input != Guard::FALSE {
            self.wires.push((any, input));
        }
    }

    /// The part of the circuit that these guards depend on. They are renumbered for it.
    pub(crate) fn finish<'g>(self, outputs: impl IntoIterator<Item = &'g mut Guard>) -> Conditions {
        let whole = Wiring::new(self.gates, &self.wires);
        let constants = whole.constants();
        let mut outputs = Vec::from_iter(outputs);
        let mut is_kept = whole.gates.parallel(false);
        let mut left = Vec::from_iter(outputs.iter().map(|guard| **guard));
        while let Some(guard) = left.pop() {
            if !mem::replace(&mut is_kept[guard], true) && constants[guard].is_none() {
                left.extend(whole.inputs.of(guard));
            }
        }

        let mut kept = Self::new();
        kept.is_on = true;
        let mut renamed = whole.gates.parallel(Guard::FALSE);
        for guard in whole.gates.ids().filter(|guard| is_kept[*guard]) {
            renamed[guard] = match whole.gates[guard] {
                _ if let Some(constant) = constants[guard] => constant,
                Gate::Constant(_) | Gate::FromSetting(_) => guard,
                Gate::Literal(term, outcome) => kept.literal(term, outcome),
                Gate::Picked => kept.picked(),
                Gate::And(outer, inner) => kept.and(renamed[outer], renamed[inner]),
                Gate::Or(left, right) => kept.or(renamed[left], renamed[right]),
                Gate::Any => kept.any(),
                Gate::Called => kept.called(),
                Gate::Unless(input) => kept.unless(renamed[input]),
                Gate::Tested(input, test) => {
                    kept.tested(renamed[input], || self.tests[test].clone())
                }
            };
        }
        for (any, input) in self.wires.iter().filter(|(any, _)| is_kept[*any]) {
            kept.connect(renamed[*any], renamed[*input]);
        }
        outputs
            .iter_mut()
            .for_each(|guard| **guard = renamed[**guard]);
        Conditions {
            terms: self.terms,
            tests: kept.tests,
            wiring: Wiring::new(kept.gates, &kept.wires),
        }
    }
}

/// The guards of one program.
#[derive(Debug)]
pub struct Conditions {
    pub(super) terms: Terms,
    pub(super) tests: Table<TestId, Test>,
    pub(super) wiring: Wiring,
}

impl Default for Conditions {
    fn default() -> Self {
        Circuit::new().finish([])
    }
}

/// Gates, with their wires in both directions.
#[derive(Debug)]
pub(super) struct Wiring {
    pub gates: Table<Guard, Gate>,
    /// The inner condition of an `And` comes first.
    pub inputs: Neighbours,
    pub users: Neighbours,
}

impl Wiring {
    fn new(gates: Table<Guard, Gate>, open: &[(Guard, Guard)]) -> Self {
        let mut wires = open.to_vec();
        for guard in gates.ids() {
            match gates[guard] {
                Gate::And(outer, inner) | Gate::Or(inner, outer) => {
                    wires.extend([(guard, inner), (guard, outer)]);
                }
                Gate::Unless(input) | Gate::Tested(input, _) => wires.push((guard, input)),
                _ => {}
            }
        }
        Self {
            inputs: Neighbours::new(&gates, wires.iter().copied()),
            users: Neighbours::new(&gates, wires.iter().map(|(user, input)| (*input, *user))),
            gates,
        }
    }

    /// The gates that are the same under all settings. Most are.
    fn constants(&self) -> Table<Guard, Option<Guard>> {
        let is_literal = |guard| matches!(self.gates[guard], Gate::Literal(..));
        let from_setting = self.spread(is_literal, |gate, _| gate != Gate::Called);
        let holds = |literals: bool, unless: &dyn Fn(Guard) -> bool| {
            let is_leaf = |guard| match self.gates[guard] {
                Gate::Constant(holds) => holds,
                Gate::Literal(..) | Gate::Picked => literals,
                Gate::FromSetting(input) => from_setting[input],
                Gate::Unless(input) => unless(input),
                _ => false,
            };
            self.spread(is_leaf, Gate::is_passed)
        };
        let may_hold = holds(true, &|_| true);
        let must_hold = holds(false, &|input| !may_hold[input]);
        let may_hold = holds(true, &|input| !must_hold[input]);
        let mut constants = self.gates.parallel(None);
        for guard in self.gates.ids() {
            let never = (!may_hold[guard]).then_some(Guard::FALSE);
            constants[guard] = never.or(must_hold[guard].then_some(Guard::TRUE));
        }
        constants
    }

    /// Marks the gates that `starts` names, and then each user of a marked gate that `passes`.
    pub(super) fn spread(
        &self,
        starts: impl Fn(Guard) -> bool,
        passes: impl Fn(Gate, &Table<Guard, bool>) -> bool,
    ) -> Table<Guard, bool> {
        let mut marks = self.gates.parallel(false);
        let mut left = Vec::from_iter(self.gates.ids().filter(|it| starts(*it)));
        left.iter().for_each(|guard| marks[*guard] = true);
        while let Some(guard) = left.pop() {
            for &user in self.users.of(guard) {
                if !marks[user] && passes(self.gates[user], &marks) {
                    marks[user] = true;
                    left.push(user);
                }
            }
        }
        marks
    }
}

/// A list of guards for each guard, all in one array.
#[derive(Debug)]
pub(super) struct Neighbours {
    ranges: Table<Guard, [u32; 2]>,
    all: Vec<Guard>,
}

impl Neighbours {
    fn new(
        gates: &Table<Guard, Gate>,
        pairs: impl Iterator<Item = (Guard, Guard)> + Clone,
    ) -> Self {
        let (mut ranges, mut total) = (gates.parallel([0; 2]), 0);
        pairs.clone().for_each(|(guard, _)| ranges[guard][1] += 1);
        for guard in gates.ids() {
            (ranges[guard], total) = ([total; 2], total + ranges[guard][1]);
        }
        let mut all = vec![Guard::FALSE; total as usize];
        for (guard, neighbour) in pairs {
            all[ranges[guard][1] as usize] = neighbour;
            ranges[guard][1] += 1;
        }
        Self { ranges, all }
    }

    pub(super) fn of(&self, guard: Guard) -> &[Guard] {
        let [start, end] = self.ranges[guard];
        &self.all[start as usize..end as usize]
    }
}

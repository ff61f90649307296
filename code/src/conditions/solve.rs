//! Evaluates a program's guards for one install, and says which test decides each.

use std::cell::OnceCell;
use std::collections::VecDeque;

use indexmap::IndexSet;
use rbacproof_rbac::Request;
use rustc_hash::FxHashSet;

use super::circuit::{Gate, TestId};
use super::launch::{Answer, Settings};
use super::{Conditions, Formula, Formulas, Guard, Launch, Operation, Term, TermId, Unknown};
use crate::table::Table;

/// How often defaults are looked at again. Each time follows one more link of a chain such as
/// "this flag overwrites that field, which decides whether another is overwritten".
const MAX_REFINEMENTS: usize = 4;

/// The most characters of a test that are quoted.
const MAX_QUOTED: usize = 120;

/// What an install makes of a guard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Truth {
    /// It holds only for another subcommand, or under no settings at all.
    Never,
    /// It would hold under other settings.
    Off,
    /// It holds where this formula does.
    Where(Formula),
}

/// Why a guard does not hold.
#[derive(Clone, Copy, Debug)]
struct Blame {
    /// The `Literal` or `Unless` that would have to change.
    cause: Guard,
    test: Option<TestId>,
    /// Whether a call lies behind that test. The tests in the callee then only pass the blame on.
    is_settled: bool,
}

/// The guards of a program, as one install starts it.
#[derive(Debug)]
pub struct Evaluation<'c> {
    conditions: &'c Conditions,
    /// Those that [`Truth::Where`] refers to.
    pub formulas: Formulas,
    values: Table<Guard, Formula>,
    blames: Table<Guard, Option<Blame>>,
    /// The guards that may hold for an event in a new namespace, once that is asked.
    in_new_namespace: OnceCell<Table<Guard, bool>>,
}

impl Conditions {
    /// Evaluates every guard.
    pub fn evaluate(&self, launch: &Launch) -> Evaluation<'_> {
        let gates = &self.wiring.gates;
        let mut evaluation = Evaluation {
            conditions: self,
            formulas: Formulas::new(),
            values: gates.parallel(Formula::FALSE),
            blames: gates.parallel(None),
            in_new_namespace: OnceCell::new(),
        };
        let mut settings = Settings::new(launch, &self.terms);
        let (mut leaves, mut negations) = (Vec::new(), Vec::new());
        for guard in gates.ids() {
            match gates[guard] {
                Gate::Constant(true) | Gate::Picked => leaves.push((guard, Formula::TRUE)),
                Gate::Literal(term, outcome) => match settings.may_be(term, outcome) {
                    Answer::Yes => leaves.push((guard, Formula::TRUE)),
                    Answer::No => {}
                    Answer::Unknown => {
                        leaves.push((guard, evaluation.formulas.literal(Unknown(term), outcome)));
                    }
                },
                Gate::Unless(input) => negations.push((guard, input)),
                _ => {}
            }
        }
        evaluation.solve(&leaves, &negations);
        evaluation.find_blames();
        evaluation
    }

    /// The arguments that choose a subcommand.
    pub fn subcommands(&self, launch: &Launch) -> Vec<String> {
        let gates = &self.wiring.gates;
        let compared = gates.ids().filter_map(|guard| match gates[guard] {
            Gate::Literal(term, true) if self.terms.chooses_command(term) => match self.terms[term]
            {
                Term::Apply(Operation::Equal | Operation::Contains, _, word) => {
                    Some(self.terms[word])
                }
                _ => None,
            },
            _ => None,
        });
        let compared = FxHashSet::from_iter(compared);
        let words = launch
            .words()
            .filter(|word| compared.contains(&Term::Text((*word).into())));
        IndexSet::<_>::from_iter(words)
            .into_iter()
            .map(String::from)
            .collect()
    }
}

impl Evaluation<'_> {
    /// The alternating fixed point (Van Gelder, 1989). Each `Unless` is taken from the solution
    /// before, so solutions hold too often and too seldom by turns. The last holds too often, if
    /// anything, so no call is lost.
    fn solve(&mut self, leaves: &[(Guard, Formula)], negations: &[(Guard, Guard)]) {
        let mut assumed =
            Vec::from_iter(negations.iter().map(|(guard, _)| (*guard, Formula::TRUE)));
        self.propagate(leaves, &assumed);
        for _ in 0..MAX_REFINEMENTS {
            let seldom = self.negated(negations);
            if seldom == assumed {
                return;
            }
            self.propagate(leaves, &seldom);
            let often = self.negated(negations);
            self.propagate(leaves, &often);
            if std::mem::replace(&mut assumed, often) == assumed {
                return;
            }
        }
    }

    fn negated(&mut self, negations: &[(Guard, Guard)]) -> Vec<(Guard, Formula)> {
        let negate =
            |&(guard, input): &(Guard, Guard)| (guard, self.formulas.not(self.values[input]));
        negations.iter().map(negate).collect()
    }

    /// The least fixed point, from these values of the gates that have no input.
    fn propagate(&mut self, leaves: &[(Guard, Formula)], negations: &[(Guard, Formula)]) {
        let wiring = &self.conditions.wiring;
        self.values = wiring.gates.parallel(Formula::FALSE);
        let mut grown = VecDeque::new();
        for (guard, value) in leaves.iter().chain(negations) {
            self.values[*guard] = *value;
            grown.push_back(*guard);
        }
        while let Some(input) = grown.pop_front() {
            for &user in wiring.users.of(input) {
                let more = match wiring.gates[user] {
                    Gate::Unless(_) => continue,
                    Gate::And(outer, inner) => {
                        self.formulas.and(self.values[outer], self.values[inner])
                    }
                    _ => self.values[input],
                };
                let value = self.formulas.or(self.values[user], more);
                if std::mem::replace(&mut self.values[user], value) != value {
                    grown.push_back(user);
                }
            }
        }
    }

    /// Spreads from the settings that could be otherwise, so each guard is blamed on the nearest.
    /// A default that is overridden comes second, since it names its setting less surely.
    fn find_blames(&mut self) {
        let terms = &self.conditions.terms;
        self.spread_blame(
            |gate| matches!(gate, Gate::Literal(term, _) if !terms.chooses_command(term)),
        );
        self.spread_blame(|gate| matches!(gate, Gate::Unless(_)));
    }

    fn spread_blame(&mut self, is_cause: impl Fn(Gate) -> bool) {
        let wiring = &self.conditions.wiring;
        let causes = wiring
            .gates
            .ids()
            .filter(|it| self.truth(*it) == Truth::Never && is_cause(wiring.gates[*it]));
        let mut blamed = VecDeque::from_iter(causes);
        for &cause in &blamed {
            self.blames[cause] = Some(Blame {
                cause,
                test: None,
                is_settled: false,
            });
        }
        while let Some(input) = blamed.pop_front() {
            for &user in wiring.users.of(input) {
                let mut blame = self.blames[input];
                match wiring.gates[user] {
                    _ if self.truth(user) != Truth::Never => continue,
                    Gate::And(outer, inner) => {
                        if [outer, inner]
                            .iter()
                            .any(|it| self.truth(*it) == Truth::Never)
                        {
                            continue;
                        }
                        // What lies under a test that fails is beside the point.
                        blame = self.blames[outer].or(blame);
                    }
                    Gate::Tested(_, test)
                        if let Some(blame) = &mut blame
                            && !blame.is_settled =>
                    {
                        blame.test = Some(test)
                    }
                    Gate::Called if let Some(blame) = &mut blame => {
                        blame.is_settled = blame.test.is_some()
                    }
                    _ => {}
                }
                self.blames[user] = blame;
                blamed.push_back(user);
            }
        }
    }

    /// What the install makes of a guard.
    pub fn truth(&self, guard: Guard) -> Truth {
        match (self.values[guard], self.blames[guard]) {
            (Formula::FALSE, None) => Truth::Never,
            (Formula::FALSE, Some(_)) => Truth::Off,
            (formula, _) => Truth::Where(formula),
        }
    }

    /// Whether a guard may hold, but only for the namespaces that a test picks out, and so for no new one.
    pub fn is_picked(&self, guard: Guard) -> bool {
        let may_hold = |guard| self.values[guard] != Formula::FALSE;
        let in_new_namespace = self.in_new_namespace.get_or_init(|| {
            let wiring = &self.conditions.wiring;
            let is_leaf = |guard| {
                matches!(
                    wiring.gates[guard],
                    Gate::Constant(_) | Gate::Literal(..) | Gate::Unless(_)
                ) && may_hold(guard)
            };
            wiring.spread(is_leaf, Gate::is_passed)
        });
        may_hold(guard) && !in_new_namespace[guard]
    }

    /// An unknown that some guards depend on, unless one of them holds for sure.
    pub fn first_unknown(&self, guards: &[Guard]) -> Option<Unknown> {
        let mut formulas = guards.iter().map(|guard| self.values[*guard]);
        if formulas.clone().any(|formula| formula == Formula::TRUE) {
            return None;
        }
        formulas.find_map(|formula| self.formulas.unknowns(formula).pop_last())
    }

    /// Where any of some guards holds.
    pub fn any_of(&mut self, guards: &[Guard]) -> Formula {
        guards.iter().fold(Formula::FALSE, |any, guard| {
            self.formulas.or(any, self.values[*guard])
        })
    }

    /// The permission that an unknown asks about, if it is the answer to an access review.
    pub fn review(&self, unknown: Unknown) -> Option<Request> {
        match self.conditions.terms[unknown.0] {
            Term::Allowed([verb, group, resource]) => {
                Some(Request::resource(&*verb, &*group, &*resource))
            }
            _ => None,
        }
    }

    /// The setting that turns a guard off, and its condition in words.
    pub fn why_off(&self, guard: Guard) -> Option<(String, String)> {
        let Blame { cause, test, .. } = self.blames[guard]?;
        let setting = self.nearest(cause, |_| true).map(|(term, _)| term);
        let setting = setting.map_or("configuration".to_owned(), |term| {
            self.conditions.terms.describe(term)
        });
        let words = match test.map(|test| self.quote(test)) {
            Some((test, outcome)) => {
                format!(
                    "`{test}` is {outcome} (this install's {setting} makes it {})",
                    !outcome
                )
            }
            None => format!("{setting} is set otherwise than in this install"),
        };
        Some((setting, words))
    }

    /// The condition of some guards that depend on an unknown, in words.
    pub fn why_unknown(&self, guards: &[Guard], unknown: Unknown) -> String {
        let depends = |guard| {
            self.formulas
                .unknowns(self.values[guard])
                .contains(&unknown)
        };
        let setting = self.conditions.terms.describe(unknown.0);
        if matches!(self.conditions.terms[unknown.0], Term::Whether(_)) {
            return setting;
        }
        let guard = guards.iter().find(|guard| depends(**guard));
        match guard
            .and_then(|it| self.nearest(*it, depends)?.1)
            .map(|test| self.quote(test))
        {
            Some((test, outcome)) => format!("`{test}` is {outcome} (from {setting})"),
            None => format!("{setting} turns it on"),
        }
    }

    /// The nearest setting behind a guard, through the inputs that `follows` allows, and the test
    /// that decides: the first on the way there in the last function that has one.
    fn nearest(
        &self,
        guard: Guard,
        follows: impl Fn(Guard) -> bool,
    ) -> Option<(TermId, Option<TestId>)> {
        let Conditions { terms, wiring, .. } = self.conditions;
        let (mut left, mut seen) = (VecDeque::from([(guard, None, true)]), FxHashSet::default());
        while let Some((guard, mut test, mut is_new_function)) = left.pop_front() {
            match wiring.gates[guard] {
                Gate::Literal(term, _) if !terms.chooses_command(term) => {
                    return Some((term, test));
                }
                Gate::Tested(_, own) if is_new_function => {
                    (test, is_new_function) = (Some(own), false)
                }
                Gate::Called => is_new_function = true,
                _ => {}
            }
            let inputs = wiring
                .inputs
                .of(guard)
                .iter()
                .filter(|input| seen.insert(**input) && follows(**input));
            left.extend(inputs.map(|input| (*input, test, is_new_function)));
        }
        None
    }

    /// A test on one line, without a leading `!`, and the outcome that is meant.
    fn quote(&self, test: TestId) -> (String, bool) {
        let test = &self.conditions.tests[test];
        let subject = test.subject.iter().flat_map(|it| [it.text(), "=="]);
        let words = subject
            .chain([test.condition.text()])
            .flat_map(str::split_whitespace);
        let text = Vec::from_iter(words).join(" ");
        let negated = text
            .strip_prefix('!')
            .filter(|rest| !rest.contains(['&', '|']));
        let quoted = format!("{:.MAX_QUOTED$}", negated.unwrap_or(&text));
        (quoted, test.outcome != negated.is_some())
    }
}

//! Runs statements, and joins the paths through branches.

use std::mem;

use super::functions::Ends;
use super::{Engine, Mark, Origin, Test, Value};
use crate::conditions::{self, Guard};
use crate::go::syntax::{Arm, Condition, Expression, Label, Statement};

/// The local variables at one point of a function.
#[derive(Clone, Debug, Default)]
pub(super) struct State<'a> {
    pub locals: Vec<Value<'a>>,
    /// When the point is reached, once the function is called.
    pub path: Guard,
}

impl State<'_> {
    pub(super) fn is_reachable(&self) -> bool {
        self.path != Guard::FALSE
    }
}

/// The paths that come out of the arms of one `if` or `switch`.
#[derive(Default)]
struct Arms<'a> {
    ends: Vec<State<'a>>,
    /// The arms that fail, each where its failure is no alternative to going on.
    excused: Vec<State<'a>>,
    /// Whether some path that went in does not come out.
    has_left: bool,
}

impl<'a> Engine<'a> {
    pub(super) fn block(&mut self, statements: &'a [Statement]) {
        self.depth += 1;
        for statement in statements {
            match statement {
                Statement::Target(label) => self.arrive(*label),
                _ if self.frame.state.is_reachable() => self.statement(statement),
                _ => {}
            }
        }
        self.depth -= 1;
    }

    fn statement(&mut self, statement: &'a Statement) {
        self.frame.is_exiting = false;
        match statement {
            Statement::Evaluate(expression) => {
                self.evaluate(expression);
                if self.frame.is_exiting {
                    self.mark(self.frame.call, Mark::Exit);
                    self.exit();
                }
            }
            Statement::Spawn(expression) => drop(self.evaluate(expression)),
            Statement::Declare(local, offset) => {
                let origin = Some(Origin::Made(*offset));
                let zero = self
                    .declared(*local)
                    .map(|written| self.zero(written, origin));
                let otherwise = mem::take(&mut self.frame.otherwise);
                self.assign_local(*local, zero.unwrap_or(Value::DATA));
                self.frame.otherwise = otherwise;
            }
            Statement::Assign(targets, sources, offset) => {
                let values = self.evaluate_into(sources, targets.len());
                for (index, (target, value)) in targets.iter().zip(values.0).enumerate() {
                    if let Expression::Select(owner, field) = target {
                        let at = self.place(&(*offset..offset + 1));
                        self.note_write(target);
                        self.note_assignment(owner, *field, sources.get(index), value, at);
                    }
                    self.assign(target, value);
                }
            }
            Statement::Return(sources) => self.leave(sources),
            Statement::Branches(arms) => self.branches(arms),
            Statement::Loop(repeated) => self.repeat(repeated),
            Statement::Jump(label) => {
                self.frame.jumps.push((*label, self.frame.state.clone()));
                self.frame.ends.successes += 1;
                self.frame.state.path = Guard::FALSE;
            }
            Statement::Target(_) => {}
        }
    }

    /// Goes on from here, and from each jump to here.
    pub(super) fn arrive(&mut self, label: Label) {
        let jumps = self.frame.jumps.extract_if(.., |(own, _)| *own == label);
        let mut states = Vec::from_iter(jumps.map(|(_, state)| state));
        if !states.is_empty() {
            states.extend(Some(mem::take(&mut self.frame.state)).filter(State::is_reachable));
            self.merge(states, Guard::TRUE);
        }
    }

    /// Goes on from any of these states. Their paths all start with `base`.
    fn merge(&mut self, mut states: Vec<State<'a>>, base: Guard) {
        let Some(mut merged) = states.pop() else {
            return self.frame.state.path = Guard::FALSE;
        };
        for slot in 0..merged.locals.len() {
            let own = merged.locals[slot];
            if states.iter().all(|state| state.locals[slot] == own) {
                continue;
            }
            let all = || {
                states
                    .iter()
                    .chain([&merged])
                    .filter(|it| !it.locals[slot].is_empty())
            };
            let is_alone = all().count() == 1;
            let mut joined = Value::None;
            for state in all() {
                let when = if is_alone || state.path == base {
                    Guard::TRUE
                } else {
                    state.path
                };
                let gated = self.values.gate(state.locals[slot], when);
                joined = self.values.join(joined, gated);
            }
            merged.locals[slot] = joined;
        }
        for state in &states {
            merged.path = self.values.circuit.or(state.path, merged.path);
        }
        self.frame.state = merged;
    }

    fn branches(&mut self, arms: &'a [Arm]) {
        let (entry, outer) = (self.frame.state.path, self.frame.otherwise);
        let (mut out, mut earlier, mut is_on_error) = (Arms::default(), outer, false);
        for arm in arms {
            let test = arm
                .condition
                .as_ref()
                .map_or(Test::TRUE, |it| self.named_test(it));
            is_on_error |= test.is_on_error;
            let mut rest = State::default();
            if test.if_false != Guard::FALSE {
                rest = self.frame.state.clone();
            }
            if test.if_true != Guard::FALSE {
                self.frame.otherwise = self.values.circuit.or(earlier, test.if_false);
                self.take(arm, test.if_true, true);
                self.arm(arm, is_on_error, &mut out);
            }
            if test.if_false == Guard::FALSE {
                break;
            }
            earlier = self.values.circuit.or(earlier, test.if_true);
            self.frame.state = rest;
            self.take(arm, test.if_false, false);
        }
        self.frame.otherwise = outer;
        let excuses = Vec::from_iter(out.excused.iter().map(|state| state.path));
        if out.ends.is_empty() {
            out.ends = out.excused;
        }
        self.merge(out.ends, entry);
        let path = &mut self.frame.state.path;
        *path = match out.has_left {
            true => excuses
                .into_iter()
                .fold(*path, |any, it| self.values.circuit.or(any, it)),
            false => entry,
        };
    }

    /// Goes on with one outcome of an arm's condition.
    fn take(&mut self, arm: &'a Arm, guard: Guard, outcome: bool) {
        self.frame.state.path = self.values.circuit.and(self.frame.state.path, guard);
        if let Some(condition) = &arm.condition {
            self.narrow(&condition.test, outcome);
        }
    }

    fn arm(&mut self, arm: &'a Arm, is_on_error: bool, out: &mut Arms<'a>) {
        let (start, before) = (self.frame.state.path, self.frame.ends);
        self.block(&arm.body);
        let mut end = mem::take(&mut self.frame.state);
        if end.is_reachable() {
            out.has_left |= end.path != start;
            return out.ends.push(end);
        }
        let excuse = self.excuse(before, is_on_error);
        out.has_left |= excuse != Guard::TRUE;
        end.path = self.values.circuit.and(start, excuse);
        out.excused.extend(Some(end).filter(State::is_reachable));
    }

    /// When an arm that has left is no alternative to what follows it. An install is taken to
    /// start, so a check that ends the program decides nothing. Nor does an error that is passed on.
    fn excuse(&self, before: Ends, is_on_error: bool) -> Guard {
        let now = self.frame.ends;
        let (fails, exits) = (now.failures > before.failures, now.exits > before.exits);
        if now.successes > before.successes || !(fails || exits) {
            Guard::FALSE
        } else if is_on_error {
            Guard::TRUE
        } else if now.effects > before.effects {
            Guard::FALSE
        } else if fails {
            self.contexts[self.frame.context].is_fatal
        } else {
            Guard::TRUE
        }
    }

    /// A test, with its place in the source for a report to quote.
    fn named_test(&mut self, condition: &'a Condition) -> Test {
        let test = self.test(&condition.test);
        if [test.if_true, test.if_false] != [Guard::TRUE; 2] {
            self.mark(condition.id(), Mark::Test([test.if_true, test.if_false]));
        }
        if condition.range.is_empty() || self.code.is_model(self.frame.file) {
            return test;
        }
        let source = &self.code.files[self.frame.file].source;
        let [if_true, if_false] =
            [(test.if_true, true), (test.if_false, false)].map(|(guard, outcome)| {
                self.values.circuit.tested(guard, || conditions::Test {
                    subject: condition.subject.clone().map(|range| source.span(range)),
                    condition: source.span(condition.range.clone()),
                    outcome,
                })
            });
        Test {
            if_true,
            if_false,
            ..test
        }
    }
}

//! Runs statements: assignments, branches and loops.

use std::hash::BuildHasher;
use std::mem;

use rustc_hash::FxBuildHasher;

use super::value::MAX_SIZE;
use super::{Atom, Cell, Guard, Level, Named, Run, Set, Value};
use crate::go::syntax::{Arm, Expression, RangeLoop, Statement};

/// Calls that a branch makes when it gives up on an error.
const GIVING_UP: [&str; 8] = [
    "panic", "Exit", "Fatal", "Fatalf", "Fatalln", "Error", "Errorf", "New",
];

/// After so many turns in one call of a function, each further loop in it takes a single turn.
const MAX_TURNS: usize = 256;
/// A loop with more rows than this takes one turn for each type of plain data.
const MAX_TURNS_FOR_DATA: usize = 8;

/// The local variables at one point of a function.
#[derive(Clone, Debug, Default)]
pub(super) struct State<'a> {
    pub locals: Vec<Value<'a>>,
    /// The strongest condition of this function that the point lies under.
    pub guard: Option<Guard<'a>>,
    pub is_unreachable: bool,
}

impl State<'_> {
    pub(super) fn is_off(&self) -> bool {
        Guard::level(self.guard) == Level::Off
    }
}

impl<'a> Run<'a> {
    pub(super) fn block(&mut self, statements: &'a [Statement]) {
        for statement in statements {
            if self.frame.state.is_unreachable {
                return;
            }
            self.statement(statement);
        }
    }

    fn statement(&mut self, statement: &'a Statement) {
        match statement {
            Statement::Evaluate(expression) => drop(self.evaluate(expression)),
            Statement::Declare(local, at) => {
                let zero = self
                    .declared(*local)
                    .map(|written| self.zero(written, self.place(&(*at..*at))));
                self.set_local(*local, zero.unwrap_or(Value::unknown()));
            }
            Statement::Assign(targets, sources) => {
                let values = self.evaluate_into(sources, targets.len());
                for (target, value) in targets.iter().zip(values) {
                    let value = self.chosen_here(value);
                    self.assign(target, value);
                }
            }
            Statement::Return(sources) => self.leave(sources),
            Statement::Branches(arms) => self.branches(arms),
            Statement::Switch(body) => self.breakable(|run| run.block(body)),
            Statement::Loop(body) => {
                self.breakable(|run| run.any_number_of(1, |run, _| run.turn(body)))
            }
            Statement::Range(range) => self.breakable(|run| run.range(range)),
            Statement::Break => {
                let state = self.stop();
                self.frame.breaks.push(state);
            }
            Statement::Continue => {
                let state = self.stop();
                self.frame.continues.push(state);
            }
        }
    }

    /// Takes the state away: what follows is not reached from here.
    pub(super) fn stop(&mut self) -> State<'a> {
        let unreachable = State {
            is_unreachable: true,
            ..State::default()
        };
        mem::replace(&mut self.frame.state, unreachable)
    }

    /// A `true` or `false` that is assigned under an option is itself an option.
    fn chosen_here(&mut self, value: Value<'a>) -> Value<'a> {
        match (&*value, self.frame.state.guard) {
            ([Atom::Bool(_)], Some(guard)) if guard.level >= Level::Option => {
                self.values.setting(guard.setting, Value::unknown())
            }
            _ => value,
        }
    }

    /// What may leave a branch that this install does not take: only what carries its condition.
    pub(super) fn conditional_part(&mut self, value: Value<'a>) -> Value<'a> {
        let keeps = |atom: &Atom| match atom {
            Atom::Object(id) => Guard::level(self.heap.object(*id).guard) >= Level::Option,
            Atom::Setting(_) | Atom::List(_) | Atom::Rows(_) | Atom::Handle(_) => true,
            _ => false,
        };
        self.values.set(value.atoms().filter(keeps))
    }

    /// Goes on from any of these states.
    fn merge(&mut self, states: impl IntoIterator<Item = State<'a>>) {
        let mut states = Vec::from_iter(states.into_iter().filter(|state| !state.is_unreachable));
        states.sort_by_key(|state| Guard::level(state.guard));
        let mut states = states.into_iter();
        let mut merged = states.next().unwrap_or_else(|| self.stop());
        for state in states {
            let is_off = state.is_off() && !merged.is_off();
            for (known, mut value) in merged.locals.iter_mut().zip(state.locals) {
                if *known != value {
                    if is_off {
                        value = self.conditional_part(value);
                    }
                    *known = self.values.join(*known, value);
                }
            }
        }
        self.frame.state = merged;
    }

    fn branches(&mut self, arms: &'a [Arm]) {
        let outer = self.frame.state.guard;
        let (mut ends, mut none_so_far, mut has_early_exit) = (Vec::new(), outer, false);
        for arm in arms {
            let mut guard = none_so_far;
            let mut is_last = true;
            if let Some(condition) = &arm.condition {
                let test = self.test(&condition.test);
                let under = |level, is_negated| {
                    let (condition, setting) = (&*condition.text, test.setting);
                    Guard::stronger(
                        guard,
                        Some(Guard {
                            level,
                            condition,
                            is_negated,
                            setting,
                        }),
                    )
                };
                if test.if_true.max(test.if_false) == Level::Off {
                    self.frame.decided_by = Some(test.setting);
                    if test.if_true == Level::Free {
                        self.note_choice(test.setting);
                    }
                }
                is_last = test.if_false == Level::Never;
                (guard, none_so_far) = (under(test.if_true, false), under(test.if_false, true));
                if test.if_true == Level::Never {
                    continue;
                }
            }
            let before = (!is_last).then(|| self.frame.state.clone());
            self.frame.state.guard = guard;
            self.block(&arm.body);
            has_early_exit |= self.frame.state.is_unreachable && !gives_up(&arm.body);
            ends.push(self.stop());
            let Some(before) = before else { break };
            self.frame.state = before;
        }
        self.merge(ends);
        // After `if !enabled { return }`, the rest of the function lies under the option.
        if !has_early_exit {
            self.frame.state.guard = outer;
        }
    }

    fn breakable(&mut self, body: impl FnOnce(&mut Self)) {
        let (outer, guard) = (mem::take(&mut self.frame.breaks), self.frame.state.guard);
        body(self);
        let mut ends = mem::replace(&mut self.frame.breaks, outer);
        if !ends.is_empty() {
            ends.push(self.stop());
            self.merge(ends);
            self.frame.state.guard = guard;
        }
    }

    fn turn(&mut self, body: &'a [Statement]) {
        let outer = mem::take(&mut self.frame.continues);
        self.block(body);
        let mut ends = mem::replace(&mut self.frame.continues, outer);
        if !ends.is_empty() {
            ends.push(self.stop());
            self.merge(ends);
        }
    }

    /// Runs each of `turns`, or skips it. A second round sees what the first assigned.
    fn any_number_of(&mut self, turns: usize, mut turn: impl FnMut(&mut Self, usize)) {
        let first = self.frame.state.locals.clone();
        for _ in 0..2 {
            for index in 0..turns {
                let skipped = self.frame.state.clone();
                turn(self, index);
                let taken = self.stop();
                self.merge([skipped, taken]);
            }
            let mut changed = first
                .iter()
                .zip(&self.frame.state.locals)
                .filter(|(old, new)| old != new);
            if self.fuel == 0 || !changed.any(|(old, _)| old.iter().any(Atom::is_constant)) {
                break;
            }
        }
    }

    fn range(&mut self, range: &'a RangeLoop) {
        let over = self.evaluate(&range.over);
        let outer = self.frame.turn;
        let turn = |run: &mut Self, row: [Value<'a>; 2]| {
            run.frame.turns_taken += 1;
            run.frame.turn = FxBuildHasher.hash_one((outer, row));
            for (target, value) in range.targets.iter().zip(row) {
                run.assign(target, value);
            }
            run.turn(&range.body);
        };
        let is_apart = self.fuel > 0 && self.frame.turns_taken < MAX_TURNS;
        match *over {
            [Atom::List(rows)] if is_apart => {
                for (index, row) in (0..).zip(rows) {
                    let index = self.values.one(Atom::Int(index));
                    if !self.frame.state.is_unreachable {
                        turn(self, [index, *row]);
                    }
                }
            }
            _ => {
                let rows = self.rows_of(over, range.targets.len(), is_apart);
                self.any_number_of(rows.len(), |run, index| turn(run, rows[index]));
            }
        }
        self.frame.turn = outer;
    }

    /// The keys and elements that a loop may see, one object at a time if they are to be kept apart.
    fn rows_of(&mut self, over: Value<'a>, targets: usize, is_apart: bool) -> Vec<[Value<'a>; 2]> {
        let mut rows = Vec::new();
        let unknown = Value::unknown();
        for atom in over.atoms() {
            match atom {
                Atom::List(elements) | Atom::Rows(elements) => {
                    rows.extend(elements.iter().map(|row| [unknown, *row]))
                }
                Atom::Object(map) => {
                    let mut entries = self.entries(map);
                    if entries
                        .iter()
                        .all(|[_, element]| element.iter().all(Atom::is_constant))
                    {
                        entries.push([unknown, self.heap.read(Cell::Element(map)).or(unknown)]);
                    }
                    // With one variable, this may be a channel, whose elements have no key.
                    let is_channel = |key| targets == 1 && key == unknown;
                    rows.extend(entries.into_iter().map(|[key, element]| {
                        [if is_channel(key) { element } else { key }, element]
                    }));
                }
                Atom::Typed(Named::Own(declared)) => {
                    rows.push([unknown, self.any_element(declared.0)])
                }
                Atom::Nil => {}
                _ => rows.push([unknown, unknown]),
            }
        }
        let rows = Set::from_iter(rows);
        if rows.is_empty() || rows.len() > MAX_SIZE || !is_apart {
            return vec![[0, 1].map(|part| self.values.join_all(rows.iter().map(|row| row[part])))];
        }
        let mut single = Vec::new();
        for [key, element] in rows {
            if element.objects().count() == element.len() {
                single.extend(element.objects().map(|id| [key, self.object(id)]));
            } else {
                single.push([key, element]);
            }
        }
        if single.len() <= MAX_TURNS_FOR_DATA {
            return single;
        }
        let rows = single
            .into_iter()
            .map(|row| row.map(|part| self.without_data(part)));
        Vec::from_iter(Set::from_iter(rows))
    }
}

/// Whether a branch that leaves does so for an error, and not because there is nothing to do.
fn gives_up(body: &[Statement]) -> bool {
    let is_failure = |expression: &Expression| {
        expression
            .last_name()
            .is_some_and(|name| GIVING_UP.contains(&name))
    };
    body.iter().any(|statement| match statement {
        Statement::Evaluate(call) => is_failure(call),
        Statement::Return(results) => results.last().is_some_and(is_failure),
        _ => false,
    })
}

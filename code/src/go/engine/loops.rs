//! Runs loops. A loop over a table takes each row by itself, so that the rows stay apart.

use super::statements::State;
use super::widen::MAX_NESTED_ROWS;
use super::{Atom, Cell, Engine, Mark, Ref, Value};
use crate::conditions::{Guard, Operation};
use crate::go::syntax::{Expression, Header, Label, Loop};

/// One iteration of a loop, or several that are not told apart.
#[derive(Clone, Copy, Default)]
struct Row<'a> {
    /// What the loop's variables get.
    parts: [Value<'a>; 2],
    guard: Guard,
}

impl<'a> Engine<'a> {
    pub(super) fn repeat(&mut self, repeated: &'a Loop) {
        let mut is_table = false;
        let rows = match &repeated.header {
            Header::Range(over, _) => {
                let over = self.evaluate(over);
                is_table = over
                    .atoms()
                    .any(|atom| self.is_distinctive(atom) && matches!(atom, Atom::Element(_)));
                self.rows(over)
            }
            Header::Endless | Header::While => vec![Row {
                guard: Guard::TRUE,
                ..Row::default()
            }],
        };
        let (entry, scope, outer_rows) =
            (self.frame.state.clone(), self.frame.scope, self.frame.rows);
        self.frame.rows *= rows.len().max(1);
        let (mut head, mut has_grown, mut ends) = (entry.clone(), true, Vec::new());
        while std::mem::take(&mut has_grown) {
            ends.clear();

            for slot in self
                .carried
                .get(&Ref(repeated))
                .cloned()
                .unwrap_or_default()
            {
                let cell = self.cell(Cell::Carried(scope, repeated.start, slot));
                self.put(cell, entry.locals[slot], Guard::TRUE);
                head.locals[slot] = self.peek(cell);
            }
            for row in &rows {
                self.frame.state.clone_from(&head);
                self.iterate(repeated, *row);
                self.frame.scope = scope;
                has_grown |= self.frame.state.is_reachable() && self.carry(repeated, &head.locals);
                if self.is_last_pass() && is_table && self.frame.state.is_reachable() {
                    ends.push((row.guard, self.frame.state.clone()));
                }
            }
        }
        self.frame.rows = outer_rows;
        let is_endless = matches!(repeated.header, Header::Endless);
        self.frame.state = head;
        self.frame.state.path = if is_endless { Guard::FALSE } else { entry.path };
        for (has_row, end) in ends {
            self.require_row(has_row, &entry, &end);
        }
        let is_whole = self.frame.state.path == entry.path;
        self.arrive(Label::Break(repeated.start));
        if is_whole {
            self.frame.state.path = entry.path;
        }
    }

    /// A loop over a table ends only if each row's iteration does, and what settings have a row
    /// overwrite is gone. That is what `if !allowed(verb) { return false }` relies on.
    fn require_row(&mut self, has_row: Guard, entry: &State<'a>, end: &State<'a>) {
        let is_kept = |engine: &mut Self, kept: Guard| {
            let circuit = &mut engine.values.circuit;
            let is_decided = circuit.depends_on_setting(kept);
            let both = circuit.and(has_row, is_decided);
            let otherwise = circuit.unless(both);
            circuit.or(otherwise, kept)
        };
        if end.path != self.values.circuit.and(entry.path, has_row) {
            let goes_on = is_kept(self, end.path);
            self.frame.state.path = self.values.circuit.and(self.frame.state.path, goes_on);
        }
        for (slot, first) in entry.locals.iter().enumerate() {
            if let Value::One(first @ (Atom::Bool(_) | Atom::Nil)) = *first
                && end.locals[slot] != first.into()
                && let kept = self.values.when(end.locals[slot], |atom| atom == first)
                && kept != Guard::FALSE
            {
                let kept = is_kept(self, kept);
                self.frame.state.locals[slot] =
                    self.map(self.frame.state.locals[slot], |engine, atom| {
                        engine
                            .values
                            .gate(atom.into(), if atom == first { kept } else { Guard::TRUE })
                    });
            }
        }
    }

    fn iterate(&mut self, repeated: &'a Loop, row: Row<'a>) {
        self.frame.state.path = self.values.circuit.and(self.frame.state.path, row.guard);
        let scope = self.row_scope(repeated, row.parts);
        let element = match row.parts {
            [Value::DATA, Value::One(atom)] if self.is_distinctive(atom) => Some(atom),
            _ => None,
        };
        self.mark(
            repeated.start,
            Mark::Row {
                scope,
                element,
                guard: row.guard,
            },
        );
        self.frame.scope = scope;
        let outer = self.frame.indices.len();
        if let Header::Range(_, targets) = &repeated.header {
            if let (Some(Expression::Local(index)), [Value::DATA, Value::One(atom)]) =
                (targets.first(), row.parts)
            {
                let element = self.element(atom);
                self.frame.indices.push((index.slot, element));
            }
            for (target, value) in targets.iter().zip(row.parts) {
                self.assign(target, value);
            }
        }
        self.block(&repeated.body);
        self.frame.indices.truncate(outer);
    }

    /// Hands what an iteration has changed to the next, and says whether that is anything new.
    fn carry(&mut self, repeated: &'a Loop, head: &[Value<'a>]) -> bool {
        let mut has_grown = false;
        for (slot, before) in head.iter().enumerate().take(repeated.first_slot) {
            let value = self.frame.state.locals[slot];
            if value != *before {
                let slots = self.carried.entry(Ref(repeated)).or_default();
                if !slots.contains(&slot) {
                    slots.push(slot);
                    has_grown = true;
                }
                let cell = self.cell(Cell::Carried(self.frame.scope, repeated.start, slot));
                has_grown |= self.put(cell, value, self.frame.state.path);
            }
        }
        has_grown
    }

    fn rows(&mut self, over: Value<'a>) -> Vec<Row<'a>> {
        let mut all = Vec::new();
        for (atom, guard) in self.through_pointers(over).cases() {
            self.rows_of(atom, guard, &mut all);
        }
        let has_room = all.len() * self.frame.rows <= MAX_NESTED_ROWS;
        let is_apart = |row: &Row| {
            let mut atoms = row.parts.iter().flat_map(|part| part.atoms());
            let is_data = |atom| match self.as_key(atom) {
                Atom::Typed(id) => !self.is_kind(id),
                Atom::Object(id) => self.objects.all[id].is_plain,
                _ => false,
            };
            has_room && atoms.any(|atom| self.is_distinctive(atom) && !is_data(atom))
        };
        let (mut apart, others): (Vec<_>, Vec<_>) = all.into_iter().partition(is_apart);
        if let [_] = others[..] {
            apart.extend(others);
        } else if !others.is_empty() {
            let guard = others.iter().fold(Guard::FALSE, |any, row| {
                self.values.circuit.or(any, row.guard)
            });
            let parts = [0, 1].map(|part| {
                let gated = Vec::from_iter(
                    others
                        .iter()
                        .map(|row| self.values.gate(row.parts[part], row.guard)),
                );
                self.values.join_all(&gated)
            });
            let together = Row { parts, guard };
            apart.push(together);
        }
        apart
    }

    fn rows_of(&mut self, atom: Atom, guard: Guard, all: &mut Vec<Row<'a>>) {
        let mut add = |engine: &mut Self, parts, when| {
            let guard = engine.values.circuit.and(guard, when);
            all.push(Row { parts, guard });
        };
        match atom {
            Atom::Object(map) if self.objects.all[map].missing.is_some() => {
                for key in self.gather(Cell::Keys(map)).atoms() {
                    for (element, when) in self.gather(Cell::Entry(map, key)).cases() {
                        let first = if self.objects.all[map].is_channel {
                            element
                        } else {
                            key
                        };
                        add(self, [first.into(), element.into()], when);
                    }
                }
            }
            Atom::Setting(_) => {
                let parts = [Operation::EachKey, Operation::Each]
                    .map(|it| self.compute_on(it, atom.into()));
                let has_rows = self.is_not_empty(atom.into()).if_true;
                add(self, parts, has_rows);
            }
            Atom::Function(iterator) => {
                self.call_later(iterator, &[], false);
                add(self, [Value::DATA; 2], Guard::TRUE);
            }
            _ if atom.is_unset() => {}
            _ => {
                let element = self.elements(atom.into());
                add(self, [Value::DATA, element], Guard::TRUE);
            }
        }
    }
}

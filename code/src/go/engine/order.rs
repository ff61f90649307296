//! The order of calls in each reconciler, handler and worker.
//!
//! The fixed point has found what each line calls. A [walk](walk) then goes through a task's
//! source once more, statement by statement, and follows only errors and flags. So it sees what
//! the task does after each answer.

mod calls;
mod facts;
mod walk;

use rbacproof_model::Verb;
use rustc_hash::{FxHashMap, FxHashSet};

use super::contexts::{ContextId, ScopeId};
use super::{Atom, Engine, Place, Ref, Value};
use crate::conditions::Guard;
use crate::table::Table;
use crate::{SubjectId, Task};

/// A place in a function, as one scope runs it: where a call ends, or where a loop starts.
pub(super) type Point = (ScopeId, usize);

/// What the last pass tells a walk about a point, other than its calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mark {
    /// When a test may be true, and when false.
    Test([Guard; 2]),
    /// A row of a loop, with its element if it comes from a table.
    Row {
        scope: ScopeId,
        element: Option<Atom>,
        guard: Guard,
    },
    /// The program ends.
    Exit,
    /// An item is put on a work queue.
    Enqueue,
    /// An item is taken from one.
    Dequeue,
}

/// A function that starts a task.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub context: ContextId,
    pub kind: EntryKind,
    pub subject: SubjectId,
    pub at: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EntryKind {
    /// It is run again if it returns an error, or asks for that.
    Reconciler,
    /// With the handler for updates, if there is one.
    Handler(Option<ContextId>),
    /// It is run again if it puts its item back.
    Worker,
}

/// Where each atom stands in the slices that were made: the slice's number, and its position.
type Positions = FxHashMap<Atom, Vec<[usize; 2]>>;

impl<'a> Engine<'a> {
    pub(crate) fn mark(&mut self, offset: usize, mark: Mark) {
        if self.is_last_pass() {
            self.frame
                .record
                .marks
                .push(((self.frame.scope, offset), mark));
        }
    }

    /// Notes that the present function is a worker.
    pub(crate) fn note_worker(&mut self, subject: SubjectId, at: Place) {
        self.mark(at.end, Mark::Dequeue);
        self.note_entry(Entry {
            context: self.frame.context,
            kind: EntryKind::Worker,
            subject,
            at,
        });
    }

    pub(crate) fn note_entry(&mut self, entry: Entry) {
        if self.is_last_pass() {
            self.library.entries.push(Entry {
                at: self.shown(entry.at),
                ..entry
            });
        }
    }

    /// Notes the order of a slice's elements, which its value does not keep.
    pub(crate) fn note_sequence(&mut self, elements: &[Value<'a>]) {
        if self.is_last_pass()
            && elements
                .iter()
                .filter(|it| !matches!(**it, Value::None | Value::DATA))
                .count()
                > 1
        {
            self.sequences.push(elements.to_vec());
        }
    }

    pub(super) fn tasks(&self) -> Vec<Task> {
        let mut positions = Positions::default();
        for (number, sequence) in self.sequences.iter().enumerate() {
            for (position, element) in sequence.iter().enumerate() {
                for atom in element.atoms() {
                    positions.entry(atom).or_default().push([number, position]);
                }
            }
        }
        let function = |entry: &Entry| Ref(self.contexts[entry.context].function);
        let is_known = |entry: &&Entry| entry.subject != SubjectId::default();
        let with_subject =
            FxHashSet::from_iter(self.library.entries.iter().filter(is_known).map(function));
        let mut seen = FxHashSet::default();
        let entries = (self.library.entries.iter())
            .filter(|it| is_known(it) || !with_subject.contains(&function(it)))
            .filter(|it| {
                self.contexts[it.context].has_effect && seen.insert((it.context, it.subject))
            });
        let creating = self.creating();
        let tasks = entries.map(|entry| {
            let whole = walk::task(self, &positions, None, entry);
            if whole.nodes.is_empty() {
                walk::task(self, &positions, Some(&creating), entry)
            } else {
                whole
            }
        });
        tasks.filter(|task| !task.calls.is_empty()).collect()
    }

    /// Whether a handler for updates may do a task's work again, or put its item on the queue again.
    fn is_repeated(&self, task: &Entry) -> bool {
        let acts_on_update = |entry: &Entry| matches!(entry.kind, EntryKind::Handler(Some(update)) if self.contexts[update].has_effect);
        let mut feeding = self
            .library
            .entries
            .iter()
            .filter(|it| it.subject == task.subject);
        acts_on_update(task) || task.kind == EntryKind::Worker && feeding.any(acts_on_update)
    }

    /// Whether each context, or what it calls, creates an object or puts an item on a queue.
    fn creating(&self) -> Table<ContextId, bool> {
        let creates = |id: &ContextId| {
            let record = &self.contexts[*id].record;
            record
                .notes
                .iter()
                .any(|it| matches!(it.note.action.verb(), Some(Verb::Create | Verb::Apply)))
                || record.marks.iter().any(|(_, mark)| *mark == Mark::Enqueue)
        };
        let (mut all, mut left) = (
            self.contexts.all.parallel(false),
            Vec::from_iter(self.contexts.all.ids().filter(creates)),
        );
        while let Some(id) = left.pop() {
            if !std::mem::replace(&mut all[id], true) {
                left.extend(&self.contexts[id].callers);
            }
        }
        all
    }
}

/// Sorts rows as their elements stand in a slice. Says whether that order is known.
fn sort_rows<T>(rows: &mut [(Option<Atom>, T)], positions: &Positions) -> bool {
    let of = |atom: Option<Atom>| atom.and_then(|it| positions.get(&it)).into_iter().flatten();
    let precedes = |first, second| {
        of(first)
            .any(|[slice, early]| of(second).any(|[other, late]| slice == other && early < late))
    };
    let elements = Vec::from_iter(rows.iter().map(|(element, _)| *element));
    rows.sort_by_cached_key(|(own, _)| elements.iter().filter(|it| precedes(**it, *own)).count());
    rows.iter().enumerate().all(|(index, (first, _))| {
        rows[index + 1..]
            .iter()
            .all(|(second, _)| precedes(*first, *second) && !precedes(*second, *first))
    })
}

//! What each step reads and writes. Every cut rests on this being complete.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Question;
use super::control::Control;
use super::grants::Grants;
use super::values::Values;
use crate::machine::change::Change;
use crate::machine::program::{Exchange, Op, Program};
use crate::machine::state::{Field, Test};
use crate::{Address, Model};

/// The smallest piece of a state that a step can read or write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Cell {
    Field(Field),
    /// The contents of a role or binding, by its number in [`Grants`].
    Rbac(usize),
}

/// A task, and a position in it.
pub(super) type Step = (usize, usize);

/// One way in which a cell can change.
pub(super) struct Write {
    pub task: usize,
    pub cause: Cause,
    /// The fields that decide whether it happens, beside those that decide the call's answer.
    pub conditions: Vec<Field>,
}

#[derive(Clone, Copy)]
pub(super) enum Cause {
    /// The task moves on, or starts over.
    Progress,
    /// The call at this position.
    Call(usize),
    /// The call at `position` creates the object in `slot`. Nothing deletes that, so it happens once.
    Creation { position: usize, slot: usize },
    /// The call at this position wakes a task, which it can do only once in a run.
    WakeUp(usize),
}

impl Cause {
    pub(super) fn created(self) -> Option<usize> {
        match self {
            Self::Creation { slot, .. } => Some(slot),
            Self::Progress | Self::Call(_) | Self::WakeUp(_) => None,
        }
    }
}

pub(super) struct Footprints<'m> {
    pub model: &'m Model,
    grants: Grants,
    /// By task and position: all that decides whether the step is enabled, and its answer.
    reads: Vec<Vec<Vec<Cell>>>,
    controls: FxHashMap<Step, Control>,
    writes: FxHashMap<Cell, Vec<Write>>,
    /// The slots whose objects can be created, and never go.
    lasting: Vec<bool>,
    values: Values,
    /// The field that wakes each task that can run again.
    woken: FxHashSet<Field>,
    /// See [`Program::history`].
    pub history: FxHashSet<Field>,
    /// The slot of each namespace.
    namespaces: FxHashMap<&'m str, usize>,
}

impl<'m> Footprints<'m> {
    pub(super) fn new(model: &'m Model) -> Self {
        let program = &model.program;
        let grants = Grants::new(model);
        let tasks = program.tasks.iter();
        let reads = tasks.map(|task| task.ops.iter().map(|op| reads(op, &grants)).collect());
        let (slots, values) = (program.slots.iter().enumerate(), Values::new(model));
        let mut footprints = Self {
            model,
            reads: reads.collect(),
            grants,
            controls: FxHashMap::default(),
            writes: FxHashMap::default(),
            lasting: program
                .slots
                .iter()
                .map(|it| !values.is_ever_cleared(it.present))
                .collect(),
            values,
            woken: program.tasks.iter().filter_map(|it| it.woken).collect(),
            history: program.history.iter().copied().collect(),
            namespaces: (slots.filter(|(_, slot)| slot.address.is_namespace()))
                .map(|(number, slot)| (slot.address.name.as_str(), number))
                .collect(),
        };
        for task in 0..program.tasks.len() {
            footprints.add_writes(task);
            footprints.add_controls(task);
        }
        footprints.add_permissions();
        footprints
    }

    /// What a read does to [`Program::history`] is left out: without it, there are only more faults.
    fn add_writes(&mut self, number: usize) {
        let task = &self.program().tasks[number];
        for field in [task.position].into_iter().chain(task.woken) {
            self.add(Cell::Field(field), number, Cause::Progress, &[]);
        }
        self.add_changes(&task.end_pass, number, Cause::Progress, &[]);
        for (position, op) in task.ops.iter().enumerate() {
            let call = Cause::Call(position);
            // A stale read also wakes the tasks that watch the object.
            for (field, _) in op.readings().flat_map(Change::writes) {
                if !self.history.contains(&field) {
                    self.add(Cell::Field(field), number, call, &[]);
                }
            }
            let Some(exchange) = &op.exchange else {
                continue;
            };
            let creation =
                (self.lasting_slot(op)).map_or(call, |slot| Cause::Creation { position, slot });
            let changes = &exchange.changes;
            for list in changes.lists() {
                let is_creation = std::ptr::eq(list, changes.create.as_slice());
                let cause = if is_creation { creation } else { call };
                self.add_changes(list, number, cause, &[]);
            }
            for object in self.grants.changed_by(&exchange.call) {
                self.add(Cell::Rbac(object), number, call, &[]);
            }
        }
    }

    fn add_controls(&mut self, number: usize) {
        let task = &self.program().tasks[number];
        for (position, op) in task.ops[..task.done()].iter().enumerate() {
            let reads_grants = self
                .reads((number, position))
                .iter()
                .any(|it| matches!(it, Cell::Rbac(_)));
            let writes_grants = op.exchange.iter().any(|it| {
                self.grants
                    .changed_by(&it.call)
                    .into_iter()
                    .next()
                    .is_some()
            });
            if !reads_grants
                && !writes_grants
                && let Some(control) = Control::of(self.model, op, &self.values)
            {
                self.controls.insert((number, position), control);
            }
        }
    }

    /// Absent for a step that needs all its reads.
    pub(super) fn control(&self, step: Step) -> Option<&Control> {
        self.controls.get(&step)
    }

    /// The field of a `can` is written by each call that can change whether it is allowed.
    fn add_permissions(&mut self) {
        for (field, user, request) in &self.program().permissions {
            for object in self.grants.deciding(user, request) {
                let writes = self.writes(Cell::Rbac(object)).iter();
                for (task, cause) in Vec::from_iter(writes.map(|write| (write.task, write.cause))) {
                    self.add(Cell::Field(*field), task, cause, &[]);
                }
            }
        }
    }

    fn add_changes(&mut self, changes: &[Change], task: usize, cause: Cause, outer: &[Field]) {
        for change in changes {
            match change {
                Change::Set(field, _) => self.add(Cell::Field(*field), task, cause, outer),
                Change::When(test, _) if !self.values.may_hold(test) => {}
                Change::When(test, inner) => {
                    let conditions: Vec<_> = outer.iter().copied().chain(fields(test)).collect();
                    let cause = match cause {
                        Cause::Call(position) if self.wakes_once(test, inner, changes) => {
                            Cause::WakeUp(position)
                        }
                        other => other,
                    };
                    self.add_changes(inner, task, cause, &conditions);
                }
            }
        }
    }

    /// Whether `inner` only wakes tasks, under a test of a mark that the changes `around` it set, and nothing clears.
    fn wakes_once(&self, test: &Test, inner: &[Change], around: &[Change]) -> bool {
        let Test::Is(mark, 0) = test else {
            return false;
        };
        let only_wakes = inner
            .iter()
            .all(|it| matches!(it, Change::Set(field, 1) if self.woken.contains(field)));
        only_wakes
            && !self.values.is_ever_cleared(*mark)
            && around
                .iter()
                .any(|it| matches!(it, Change::Set(field, 1) if field == mark))
    }

    fn add(&mut self, cell: Cell, task: usize, cause: Cause, conditions: &[Field]) {
        self.writes.entry(cell).or_default().push(Write {
            task,
            cause,
            conditions: conditions.to_vec(),
        });
    }

    /// The slot of the object that `op` may create, if it can be created only once.
    fn lasting_slot(&self, op: &Op) -> Option<usize> {
        let can_miss_it = op.stale.iter().any(|stale| stale.fact == Some(0));
        let exchange = op.exchange.as_ref().filter(|_| !can_miss_it)?;
        exchange.slot.filter(|slot| {
            let is_there = Test::Is(self.program().slots[*slot].present, 1);
            self.lasting[*slot]
                && exchange.call.may_create()
                && !exchange.call.is_dry_run
                && exchange.facts[0] == is_there
        })
    }

    pub(super) fn program(&self) -> &'m Program {
        &self.model.program
    }

    pub(super) fn reads(&self, (task, position): Step) -> &[Cell] {
        &self.reads[task][position]
    }

    pub(super) fn writes(&self, cell: Cell) -> &[Write] {
        self.writes.get(&cell).map_or(&[], Vec::as_slice)
    }

    /// Every cell that can change, with the ways in which it can.
    pub(super) fn all_writes(&self) -> impl Iterator<Item = &[Write]> {
        self.writes.values().map(Vec::as_slice)
    }

    /// The slot of the namespace without which `exchange` creates nothing.
    pub(super) fn namespace_of(&self, exchange: &Exchange) -> Option<usize> {
        let call = &exchange.call;
        let namespace = self.namespaces.get(call.address.namespace.as_str());
        namespace.copied().filter(|_| call.needs_namespace())
    }

    /// What a task's own part finds out for the other parts. [`Question::Done`] comes first.
    pub(super) fn about(&self, task: usize) -> Vec<Question> {
        let ops = &self.program().tasks[task].ops;
        let made = ops
            .iter()
            .filter_map(|op| self.lasting_slot(op).map(Question::Made));
        [Question::Done(task)].into_iter().chain(made).collect()
    }

    /// The questions into which the goals, the invariants and the check for leftovers split.
    pub(super) fn properties(&self) -> impl Iterator<Item = Question> {
        let program = self.program();
        let goals = program.goals.iter().enumerate().flat_map(|(number, goal)| {
            (0..goal.parts.len()).map(move |leaf| Question::Goal { number, leaf })
        });
        let invariants = program.invariants.iter().enumerate();
        let invariants = invariants.flat_map(|(number, invariant)| {
            (0..invariant.forbidden.len()).map(move |case| Question::Invariant { number, case })
        });
        let slots = program.slots.iter().enumerate();
        let leftovers = slots.filter(|(_, slot)| slot.can_be_left_over());
        (goals.chain(invariants)).chain(leftovers.map(|(slot, _)| Question::Leftover(slot)))
    }

    /// The cells that decide whether `question` holds in a state.
    pub(super) fn read_by(&self, question: Question) -> Vec<Cell> {
        let program = self.program();
        match question {
            Question::Goal { number, leaf } => {
                let test = &program.goals[number].parts[leaf].test;
                fields(test).map(Cell::Field).collect()
            }
            Question::Invariant { number, case } => {
                let (user, _) = &program.invariants[number].forbidden[case];
                self.grants.reaching(user).map(Cell::Rbac).collect()
            }
            Question::Leftover(slot) => {
                let slot = &program.slots[slot];
                let related = self.grants.related(&slot.address).into_iter();
                let copies = Vec::from_iter(fields(&slot.exists()).map(Cell::Field));
                related.map(Cell::Rbac).chain(copies).collect()
            }
            Question::Done(task) | Question::Passes(task, _) => {
                vec![Cell::Field(program.tasks[task].position)]
            }
            Question::Made(slot) => vec![Cell::Field(program.slots[slot].present)],
        }
    }

    /// The object that each of `cells` belongs to, for those that belong to one.
    pub(super) fn objects(&self, is_chosen: impl Fn(Cell) -> bool) -> Vec<&Address> {
        let slots = self.program().slots.iter().filter(|slot| {
            let woken = slot.watchers.iter().map(|(_, woken)| woken);
            let mut fields = slot.labels.iter().chain([&slot.present]).chain(woken);
            fields.any(|field| is_chosen(Cell::Field(*field)))
        });
        let rbac = self.grants.addresses().enumerate();
        let rbac = rbac.filter(|(number, _)| is_chosen(Cell::Rbac(*number)));
        (slots.map(|slot| &slot.address))
            .chain(rbac.map(|(_, address)| address))
            .collect()
    }
}

pub(super) fn fields(test: &Test) -> impl Iterator<Item = Field> + use<> {
    test.literals().into_iter().map(|(field, ..)| field)
}

fn reads(op: &Op, grants: &Grants) -> Vec<Cell> {
    let facts = op.exchange.iter().flat_map(|exchange| &exchange.facts);
    let tests = facts
        .chain([&op.guard])
        .chain(op.stale.iter().map(|stale| &stale.when));
    let rbac = op.exchange.iter().flat_map(|it| grants.read_by(it));
    let mut cells: Vec<_> = (tests.flat_map(fields).map(Cell::Field))
        .chain(rbac.map(Cell::Rbac))
        .collect();
    cells.sort_unstable();
    cells.dedup();
    cells
}

//! A cut as a system of its own. It runs the model's own steps, and keeps only the cut's fields.

mod extension;
mod stand_in;

use std::cell::RefCell;
use std::collections::BTreeSet;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::cut::Cut;
use super::footprint::{Cell, Footprints};
use super::{Parts, Precision, Question};
use crate::machine::reduction::Eager;
use crate::machine::state::{Field, Packing, SNAPSHOT};
use crate::{Action, Fault, InjectedFaults, Leftover, Model, Move, State, System, names};
pub use extension::Pace;
use stand_in::StandIn;

/// Some tasks of a model, with stand-ins for others. It has every run that the model has, as far
/// as its questions can tell, and perhaps more.
pub struct Slice<'a> {
    footprints: &'a Footprints<'a>,
    model: &'a Model,
    cut: Cut,
    precision: Precision,
    members: Vec<Member>,
    stand_ins: Vec<StandIn<'a>>,
    /// The fields of the members that a task outside may wake.
    woken: Vec<Field>,
    eager: Eager,
    packing: Packing,
    /// The bits of a packed state that stay set, so that no cache ever catches up.
    sticky: Option<State>,
    /// Where a state is unpacked to take a step. Nothing reads the other fields of it.
    whole: RefCell<State>,
    /// Whether an invariant holds for a tenant, by the number of the policy.
    kept: RefCell<FxHashMap<(Question, usize), bool>>,
}

/// A task of the slice.
struct Member {
    /// Its number in the model.
    task: usize,
    /// Whether this is the task's own part.
    is_own: bool,
    /// By position: the first one from there on whose step is not left out.
    onward: Vec<usize>,
    /// By position: the stand-ins whose objects the step looks at.
    looks_at: Vec<Vec<usize>>,
}

/// A transition that a run of a slice takes only finitely often.
#[derive(Clone, Copy, Debug)]
pub enum Detour {
    /// A fault, or a step that comes before an object that it looks at is made.
    Action(Action),
    /// A stand-in makes its object.
    Make {
        /// The stand-in's number.
        stand_in: usize,
        /// Which of the steps that it replaces.
        way: usize,
    },
    /// A task outside the slice wakes one in it. The number tells which.
    WakeUp(usize),
}

impl<'a> Slice<'a> {
    pub(super) fn new(
        parts: &'a Parts<'a>,
        cut: Cut,
        questions: &[Question],
        proved: &FxHashSet<Question>,
        precision: &Precision,
    ) -> Self {
        let footprints = &parts.footprints;
        let model = footprints.model;
        let stand_ins = StandIn::all(footprints, &cut, questions, proved);
        let member = |&task: &usize| {
            let written = &model.program.tasks[task];
            let onward = |position| {
                let mut path = std::iter::successors(Some(position), |at| Some(written.after(*at)));
                path.find(|at| cut.steps.contains(&(task, *at)))
            };
            let positions = 0..written.ops.len();
            let reads = positions.clone().map(|at| footprints.reads((task, at)));
            Member {
                task,
                is_own: questions.contains(&Question::Done(task)),
                onward: positions.map(|at| onward(at).unwrap_or(at)).collect(),
                looks_at: reads.map(|it| stand_in::seen_by(&stand_ins, it)).collect(),
            }
        };
        let fields = cut.cells.iter().filter_map(|cell| match cell {
            Cell::Field(field) => Some(*field),
            Cell::Rbac(_) => None,
        });
        let packing = Packing::of(fields.clone().chain([SNAPSHOT]));
        let history = fields.filter(|it| !precision.is_exact && footprints.history.contains(it));
        let has_invariant = (questions.iter()).any(|it| matches!(it, Question::Invariant { .. }));
        Self {
            footprints,
            model,
            precision: precision.clone(),
            members: cut.tasks.iter().map(member).collect(),
            eager: if has_invariant {
                Eager::default()
            } else {
                parts.eager.among(&model.program, &cut.tasks)
            },
            woken: Vec::from_iter(BTreeSet::from_iter(
                cut.wake_ups.values().flatten().map(|it| it.woken),
            )),
            sticky: packing.mask(history),
            packing,
            whole: RefCell::new(model.initial()),
            kept: RefCell::default(),
            stand_ins,
            cut,
        }
    }

    /// Lets `look` see `state` as a state of the model. Only what the slice reads is right in it.
    pub fn unpacked<R>(&self, state: &State, look: impl FnOnce(&State) -> R) -> R {
        let mut whole = self.whole.borrow_mut();
        self.packing.unpack(state, &mut whole);
        look(&whole)
    }

    /// The model's number for task number `member` of the slice, if this is its own part.
    pub fn own_task(&self, member: usize) -> Option<usize> {
        let member = &self.members[member];
        member.is_own.then_some(member.task)
    }

    /// Whether what `question` asks for is so in `state`.
    pub fn holds(&self, question: Question, state: &State) -> bool {
        let (model, program) = (self.model, &self.model.program);
        self.unpacked(state, |state| match question {
            Question::Goal { number, leaf } => program.goals[number].parts[leaf].test.holds(state),
            Question::Invariant { number, case } => {
                let mut kept = self.kept.borrow_mut();
                let known = kept.entry((question, model.policy_number(state)));
                let invariant = &program.invariants[number];
                *known.or_insert_with(|| invariant.breach_of(case, model.policy(state)).is_none())
            }
            Question::Leftover(slot) => model.leftover(&program.slots[slot], state).is_none(),
            Question::Done(task) => {
                let task = &program.tasks[task];
                state.get(task.position) == task.done()
            }
            Question::Passes(task, position) => state.get(program.tasks[task].position) != position,
            Question::Made(slot) => state.is_set(program.slots[slot].present),
        })
    }

    /// The leftover in `slot`, if there is one.
    pub fn leftover(&self, slot: usize, state: &State) -> Option<Leftover> {
        let slot = &self.model.program.slots[slot];
        self.unpacked(state, |state| self.model.leftover(slot, state))
    }

    /// The precision of a slice that is closer to the model, unless this one has only real runs.
    pub fn refined(&self) -> Option<Precision> {
        let mut precision = self.precision.clone();
        if self.sticky.is_some()
            || !self.cut.blind.is_empty()
            || self.members.iter().any(Member::is_shortened)
        {
            precision.is_exact = true;
            return Some(precision);
        }
        // An object that the slice can make by itself is the less likely cause, and has many makers.
        let is_suspect = |it: &&StandIn<'_>| self.cut.is_made_outside(it.slot);
        let mut suspects = Vec::from_iter(self.stand_ins.iter().filter(is_suspect));
        precision.is_exact = false;
        if suspects.is_empty() && !self.woken.is_empty() {
            precision.tasks.extend(self.cut.wake_ups.keys());
            return Some(precision);
        } else if suspects.is_empty() {
            suspects.push(self.stand_ins.first()?);
        }
        (precision.tasks).extend(suspects.iter().map(|stand_in| stand_in.ways[0].0));
        Some(precision)
    }

    /// Its tasks, as `actor.task`.
    pub fn task_names(&self) -> Vec<String> {
        let names = self.members.iter().map(|it| self.task_name(it.task));
        names.collect()
    }

    fn task_name(&self, task: usize) -> String {
        let program = &self.model.program;
        let task = &program.tasks[task];
        let name = format!("{}.{}", program.actors[task.actor].name, task.name);
        match program.tenants.len() {
            1 => name,
            _ => format!("{name} for {}", names::shown(&program.tenants[task.tenant])),
        }
    }

    /// What one of its tasks writes and another reads, in words.
    pub fn ties(&self) -> Vec<String> {
        let footprints = self.footprints;
        let mut shared = FxHashSet::default();
        for step @ (reader, _) in &self.cut.steps {
            shared.extend(footprints.reads(*step).iter().copied().filter(|cell| {
                let mut writers = footprints.writes(*cell).iter().map(|write| write.task);
                writers.any(|writer| writer != *reader && self.cut.tasks.contains(&writer))
            }));
        }
        let objects = footprints.objects(|cell| shared.contains(&cell));
        let objects = objects.iter().map(|it| names::shown(&it.to_string()));
        let position = |task: usize| Cell::Field(self.model.program.tasks[task].position);
        let awaited = (self.cut.tasks.iter()).filter(|task| shared.contains(&position(**task)));
        let ends = awaited.map(|task| format!("the end of {}", self.task_name(*task)));
        Vec::from_iter(IndexSet::<_>::from_iter(objects.chain(ends)))
    }

    /// Writes to `next` the state that `change` makes of `state`.
    fn make<R>(&self, state: &State, next: &mut State, change: impl FnOnce(&mut State) -> R) -> R {
        let mut whole = self.whole.borrow_mut();
        self.packing.unpack(state, &mut whole);
        let result = change(&mut whole);
        self.pack(&mut whole, next);
        if let Some(sticky) = &self.sticky {
            next.keep(state, sticky);
        }
        result
    }

    fn pack(&self, whole: &mut State, next: &mut State) {
        for member in &self.members {
            let position = self.model.program.tasks[member.task].position;
            whole.set(position, member.onward[whole.get(position)]);
        }
        self.packing.pack(whole, next);
    }

    /// The stand-ins that could make an object which the next step of `member` looks at.
    fn pending(&self, member: &Member, whole: &State) -> impl Iterator<Item = usize> {
        let position = whole.get(self.model.program.tasks[member.task].position);
        let seen = member.looks_at[position].iter().copied();
        seen.filter(move |number| self.stand_ins[*number].can_make(whole))
    }

    /// The stand-in that moves in place of `member`, so that it does not look too early for ever.
    fn due(&self, member: &Member, whole: &State) -> Option<usize> {
        (self.pending(member, whole)).find(|number| self.stand_ins[*number].is_certain)
    }

    fn is_let_pass(&self, whole: &State, task: usize) -> bool {
        self.cut
            .passed
            .contains(&(task, whole.get(self.model.program.tasks[task].position)))
    }

    fn is_enabled(&self, whole: &State, task: usize) -> bool {
        self.model.is_enabled(whole, task) || self.is_let_pass(whole, task)
    }

    /// The member whose step needs no other successor.
    fn eager_member(&self, state: &State) -> Option<usize> {
        if self.eager.is_empty() {
            return None;
        }
        self.unpacked(state, |whole| {
            let task = self.eager.task(self.model, whole)?;
            let number = self.members.iter().position(|it| it.task == task)?;
            let mut pending = self.pending(&self.members[number], whole);
            pending.next().is_none().then_some(number)
        })
    }

    fn detours(&self, whole: &State) -> SmallVec<[Detour; 8]> {
        let (model, mut detours) = (self.model, SmallVec::new());
        let mut makers: SmallVec<[usize; 4]> = (0..self.stand_ins.len())
            .filter(|it| self.stand_ins[*it].any_time && self.stand_ins[*it].can_make(whole))
            .collect();
        let mut actors: SmallVec<[usize; 4]> = SmallVec::new();
        for member @ &Member { task, .. } in &self.members {
            makers.extend(self.pending(member, whole));
            if self.due(member, whole).is_some() && self.is_enabled(whole, task) {
                detours.push(Detour::Action(Action::Step(task)));
            }
            model.fault_choices(whole, task, |injected| {
                detours.push(Detour::Action(Action::Fault(Fault::Call {
                    task,
                    injected,
                })));
            });
            let task = &model.program.tasks[task];
            if task.faults.restarts && !actors.contains(&task.actor) {
                actors.push(task.actor);
            }
        }
        let restarts = actors.into_iter().map(|actor| Fault::Restart { actor });
        detours.extend(restarts.map(|restart| Detour::Action(Action::Fault(restart))));
        detours.extend(
            (0..self.woken.len())
                .filter(|it| !whole.is_set(self.woken[*it]))
                .map(Detour::WakeUp),
        );
        for stand_in in makers {
            let ways = 0..self.stand_ins[stand_in].ways.len();
            detours.extend(ways.map(|way| Detour::Make { stand_in, way }));
        }
        detours
    }

    fn take(&self, whole: &mut State, detour: Detour) {
        match detour {
            Detour::Make { stand_in, way } => whole.change(self.stand_ins[stand_in].ways[way].1),
            Detour::WakeUp(number) => whole.set(self.woken[number], 1),
            Detour::Action(Action::Step(task)) => {
                self.model.advance(whole, task, InjectedFaults::default());
            }
            Detour::Action(Action::Fault(Fault::Call { task, injected })) => {
                self.model.advance(whole, task, injected);
            }
            Detour::Action(Action::Fault(Fault::Restart { actor })) => {
                let tasks = self.members.iter().map(|member| member.task);
                let tasks = tasks.filter(|task| self.model.program.tasks[*task].actor == actor);
                tasks.for_each(|task| self.model.restart_task(whole, task));
            }
        }
    }

    /// Takes the step of task number `member` of the slice, if it has one.
    fn step(&self, whole: &mut State, member: usize) -> Option<Move> {
        let mover = &self.members[member];
        let mut step = Move::of(member);
        if let Some(stand_in) = self.due(mover, whole) {
            self.take(whole, Detour::Make { stand_in, way: 0 });
        } else {
            self.is_enabled(whole, mover.task).then_some(())?;
            step.refused = (self
                .model
                .advance(whole, mover.task, InjectedFaults::default()))
            .refused;
        }
        Some(step)
    }
}

impl Member {
    fn is_shortened(&self) -> bool {
        (self.onward.iter().enumerate()).any(|(position, onward)| position != *onward)
    }
}

impl System for Slice<'_> {
    type State = State;
    type Fault = Detour;

    fn initial(&self) -> State {
        let mut initial = self.packing.blank();
        self.pack(&mut self.model.initial(), &mut initial);
        initial
    }

    fn task_count(&self) -> usize {
        self.members.len()
    }

    fn steps(&self, state: &State, mut visit: impl FnMut(Move, &State)) {
        let eager = self.eager_member(state);
        let mut next = state.clone();
        for member in eager.map_or(0..self.members.len(), |member| member..member + 1) {
            if let Some(step) = self.make(state, &mut next, |whole| self.step(whole, member)) {
                visit(step, &next);
            }
        }
    }

    fn faults(&self, state: &State, mut visit: impl FnMut(Detour, &State)) {
        if self.eager_member(state).is_some() {
            return;
        }
        let mut next = state.clone();
        for detour in self.unpacked(state, |whole| self.detours(whole)) {
            self.make(state, &mut next, |whole| self.take(whole, detour));
            visit(detour, &next);
        }
    }
}

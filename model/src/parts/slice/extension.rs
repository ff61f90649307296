//! From a run of a slice to a run of the whole model.

use std::collections::BTreeSet;

use super::{Detour, Member, Slice};
use crate::parts::Lasso;
use crate::parts::run::Runner;
use crate::{Action, Fault, InjectedFaults, State, System};

/// When the tasks that wake a slice's tasks run, in a run of the whole model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pace {
    /// As soon as they can, so that no late wake-up rescues a task that gives up.
    Early,
    /// Only when a wake-up is needed.
    Late,
}

impl Slice<'_> {
    /// The paces that are worth trying.
    pub fn paces(&self) -> &'static [Pace] {
        if self.woken.is_empty() {
            &[Pace::Late]
        } else {
            &[Pace::Early, Pace::Late]
        }
    }

    /// A way for the whole model to do what `actions` do in the slice. Real tasks do the work of
    /// the stand-ins, and may do more: the caller must check what the run shows.
    pub fn extend_path(
        &self,
        actions: &[Action<Detour>],
        pace: Pace,
        permit: &dyn Fn() -> bool,
    ) -> Option<Vec<Action>> {
        let mut plain = |_: &State, _| InjectedFaults::default();
        let mut runner = Runner::new(self.model, permit, &mut plain);
        self.follow(&mut runner, actions, pace)?;
        Some(runner.actions)
    }

    /// As [`Self::extend_path`], for a run that then repeats `cycle`. The other tasks take turns.
    pub fn extend_lasso(
        &self,
        way_in: &[Action<Detour>],
        cycle: &[Action<Detour>],
        pace: Pace,
        permit: &dyn Fn() -> bool,
    ) -> Option<Lasso> {
        let mut plain = |_: &State, _| InjectedFaults::default();
        let mut runner = Runner::new(self.model, permit, &mut plain);
        self.follow(&mut runner, way_in, pace)?;
        let cycle = cycle.iter().map(|action| match action {
            Action::Step(member) => Some(self.members[*member].task),
            Action::Fault(_) => None,
        });
        // A shortened task is done in the slice, and may have steps left in the model.
        let shortened = self.members.iter().filter(|it| it.is_shortened());
        let others = shortened.map(|member| member.task).chain(self.outsiders());
        runner.close(&Vec::from_iter(others), &cycle.collect::<Option<Vec<_>>>()?)
    }

    fn outsiders(&self) -> impl Iterator<Item = usize> {
        (0..self.model.task_count()).filter(|task| !self.cut.tasks.contains(task))
    }

    /// What `actions` are in terms of the model's tasks and the stand-ins.
    fn spell_out(&self, actions: &[Action<Detour>]) -> Vec<Detour> {
        let (mut state, mut next) = (self.initial(), self.initial());
        let detours = actions.iter().map(|action| {
            let detour = match *action {
                Action::Fault(detour) => detour,
                Action::Step(member) => {
                    let member = &self.members[member];
                    let due = self.unpacked(&state, |whole| self.due(member, whole));
                    let step = Detour::Action(Action::Step(member.task));
                    due.map_or(step, |stand_in| Detour::Make { stand_in, way: 0 })
                }
            };
            self.make(&state, &mut next, |whole| self.take(whole, detour));
            std::mem::swap(&mut state, &mut next);
            detour
        });
        detours.collect()
    }

    fn follow(
        &self,
        runner: &mut Runner<'_>,
        actions: &[Action<Detour>],
        pace: Pace,
    ) -> Option<()> {
        let wakers = Vec::from_iter(self.cut.wake_ups.keys().copied());
        let outsiders = Vec::from_iter(self.outsiders());
        let script = self.spell_out(actions);
        for (done, detour) in script.iter().enumerate() {
            (self.members.iter()).for_each(|it| self.catch_up(runner, it, &outsiders));
            if let Some(task) = detour
                .task()
                .filter(|it| self.is_let_pass(&runner.state, *it))
            {
                runner.bring_about(&[&outsiders], &|state| self.model.is_enabled(state, task));
            }
            if pace == Pace::Early {
                runner.bring_about(&[&wakers], &|_| false);
            }
            match *detour {
                Detour::WakeUp(number) => runner
                    .bring_about(&[&wakers, &outsiders], &|state| {
                        state.is_set(self.woken[number])
                    })
                    .unwrap_or_default(),
                // A task that had to help a maker may be past this step.
                Detour::Action(action) => runner.act(action).unwrap_or_default(),
                Detour::Make { stand_in, way } => {
                    // The maker may wait for tasks of the slice. Those with steps to come help last.
                    let mut movers = script[done..].iter().filter_map(Detour::task);
                    let (next, later) = (movers.next(), BTreeSet::from_iter(movers));
                    let members = self.cut.tasks.iter().filter(|task| Some(**task) != next);
                    let (busy, idle): (Vec<_>, Vec<_>) = members.partition(|it| later.contains(it));
                    let stand_in = &self.stand_ins[stand_in];
                    let groups = [&[stand_in.ways[way].0][..], &outsiders, &idle, &busy];
                    runner.bring_about(&groups, &|state| state.is_set(stand_in.present))?;
                }
            }
        }
        Some(())
    }

    /// Takes the steps of `member` that the slice leaves out, as far as it can for now.
    fn catch_up(&self, runner: &mut Runner<'_>, member: &Member, helpers: &[usize]) {
        let position = self.model.program.tasks[member.task].position;
        let is_kept = |state: &State| member.onward[state.get(position)] == state.get(position);
        runner.bring_about(&[&[member.task], helpers], &is_kept);
    }
}

impl Detour {
    fn task(&self) -> Option<usize> {
        match *self {
            Self::Action(Action::Step(task) | Action::Fault(Fault::Call { task, .. })) => {
                Some(task)
            }
            Self::Action(Action::Fault(Fault::Restart { .. }))
            | Self::Make { .. }
            | Self::WakeUp(_) => None,
        }
    }
}

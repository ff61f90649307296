//! Picks the refusals that call for a grant in the manifests.
//!
//! A refusal does not if the protocol creates the refused identity, if the protocol grants the
//! permission later, or if only a fault caused it.

use rbacproof_model::{Action, Event, Need, RequiredPermission};

use crate::Run;
use crate::search::{Search, Sighting};

/// A step that was refused, and the permissions that it lacked.
pub(crate) struct Refusal {
    pub lacks: Vec<RequiredPermission>,
    pub event: Event,
    /// Whether the task gets no further.
    pub stops: bool,
}

pub(crate) struct Refusals<'a> {
    search: &'a Search,
}

impl<'a> Refusals<'a> {
    pub(crate) fn new(search: &'a Search) -> Self {
        Self { search }
    }

    /// `may_pass` says that a fault may have caused the refusal, or that the run was not seen to its end.
    fn deserves_grant(&self, lack: &RequiredPermission, may_pass: bool) -> bool {
        let Search { model, outcome } = self.search;
        let mut policies = outcome.sightings.policies.values();
        let mut passes =
            || *lack.need() == Need::Bind || policies.any(|it| !model.still_lacks(it, lack));
        !(model.provisions(lack) || (may_pass && passes()))
    }

    /// The refusal in a counterexample to try a grant on next. `is_new` rules out what has been tried.
    pub(crate) fn earliest(
        &self,
        run: &Run,
        is_new: impl Fn(&RequiredPermission) -> bool,
    ) -> Option<Refusal> {
        let model = &self.search.model;
        let states = model.replay(&run.actions);
        let last = states.last()?;
        let first_fault = run
            .actions
            .iter()
            .position(|action| matches!(action, Action::Fault(_)));
        let candidates =
            run.actions
                .iter()
                .zip(&states)
                .enumerate()
                .filter_map(|(index, (action, state))| {
                    let Action::Step(task) = *action else {
                        return None;
                    };
                    let after_fault = first_fault.is_some_and(|fault| fault < index);
                    let is_worth_trying = |lack: &&RequiredPermission| {
                        *lack.need() != Need::Watch
                            && is_new(lack)
                            && self.deserves_grant(lack, after_fault)
                    };
                    let lacks: Vec<_> = model
                        .lacks(state, task)
                        .iter()
                        .filter(is_worth_trying)
                        .cloned()
                        .collect();
                    // A grant that comes too late matters if the call is not made again. And a binding's
                    // 404 is most often the consequence of another refusal.
                    let rank = (
                        !lacks.iter().any(|lack| model.still_lacks(last, lack)),
                        *lacks.first()?.need() == Need::Bind,
                        index,
                    );
                    Some((rank, lacks, !model.gets_past(state, task)))
                });
        let ((.., index), lacks, stops) = candidates.min_by_key(|(rank, ..)| *rank)?;
        Some(Refusal {
            lacks,
            event: model.tell(&states[index], run.actions[index]),
            stops,
        })
    }

    /// Every refusal after which a fair run can go on for ever without the permission.
    pub(crate) fn lasting(&self, is_new: impl Fn(&RequiredPermission) -> bool) -> Vec<Refusal> {
        let Search { model, outcome } = self.search;
        let refusal = |sighting: &Sighting| {
            let Sighting { state, task, .. } = sighting;
            let may_pass = sighting.after_fault || outcome.stop.is_some();
            let counts =
                |lack: &&RequiredPermission| is_new(lack) && self.deserves_grant(lack, may_pass);
            let lacks: Vec<_> = sighting.lacks.iter().filter(counts).cloned().collect();
            (!lacks.is_empty()).then(|| Refusal {
                lacks,
                event: model.tell(state, Action::Step(*task)),
                stops: !model.gets_past(state, *task),
            })
        };
        outcome
            .sightings
            .refusals
            .iter()
            .filter_map(refusal)
            .collect()
    }
}

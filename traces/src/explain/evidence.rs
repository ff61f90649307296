//! The rules behind each step of a run, the objects that it changes, and the permissions needed.

use indexmap::IndexMap;
use rbacproof_model::{
    Action, GrantingRule, Holding, Model, RequiredPermission, State, StepPermission, System,
};
use rbacproof_properties::{Findings, Missing};

use crate::{
    Decision, Grant, Location, NeededPermission, ObjectHistory, ObjectVersion, Permission, Reason,
    Use,
};

fn grant(model: &Model, state: &State, lack: &RequiredPermission) -> Option<Grant> {
    match model.granting_rule(state, lack)? {
        GrantingRule::Rule {
            binding,
            role,
            aggregated_into,
            rule,
            span,
            provisioned,
        } => Some(Grant::Rule {
            binding,
            role,
            aggregated_into,
            rule,
            location: span.as_ref().map(Location::from),
            provisioned,
        }),
        GrantingRule::Masters => Some(Grant::Masters),
    }
}

/// What the server decides when `action` happens in `state`.
pub(super) fn decisions(model: &Model, state: &State, action: Action) -> Vec<Decision> {
    let mut decisions: Vec<Decision> = Vec::new();
    for lack in model.asked(state, action) {
        let (reason, grant) = (Reason::from(lack.need()), grant(model, state, &lack));
        let requests = vec![lack.request().to_string()];
        let is_alike = |known: &&mut Decision| known.reason == reason && known.grant == grant;
        match decisions.iter_mut().find(is_alike) {
            Some(known) => known.requests.extend(requests),
            None => decisions.push(Decision {
                requests,
                reason,
                grant,
            }),
        }
    }
    decisions
}

/// What becomes of each object in a run that passes through `states`.
pub(super) fn histories(model: &Model, states: &[State]) -> Vec<ObjectHistory> {
    let version = |after, holding: Holding| ObjectVersion {
        after,
        copies: holding.copies,
        metadata: holding.metadata,
    };
    let first = model.contents(&model.initial()).into_iter();
    let mut histories = Vec::from_iter(first.map(|holding| ObjectHistory {
        object: holding.address.to_string(),
        versions: vec![version(0, holding)],
    }));
    for (after, pair) in (1..).zip(states.windows(2)) {
        for (index, holding) in model.changed_contents(&pair[0], &pair[1]) {
            histories[index].versions.push(version(after, holding));
        }
    }
    histories
}

/// Who needs which permission, in the order of the protocol's steps.
pub(super) fn needs(findings: &Findings) -> Vec<NeededPermission> {
    let model = &findings.model;
    let judgements = findings.judgements.iter();
    let runs = (findings.example.iter())
        .chain(judgements.filter_map(|judgement| judgement.counterexample.as_ref()));
    // One state for each policy, the first one first.
    let mut states = IndexMap::new();
    for state in
        std::iter::once(model.initial()).chain(runs.flat_map(|run| model.replay(&run.actions)))
    {
        states.entry(model.policy_number(&state)).or_insert(state);
    }

    let mut needs = IndexMap::new();
    for step_permission in model.step_permissions() {
        let (user, request) = (
            step_permission.lack.user(),
            step_permission.lack.permission(),
        );
        let need = entry(&mut needs, Permission::new(&user, &request));
        if need.uses.is_empty() {
            let mut grants = states
                .values()
                .map(|state| grant(model, state, &step_permission.lack));
            need.grant = grants.next().flatten();
            if need.grant.is_none() {
                let mut missing = findings.missing.iter();
                let missing = missing.find(|missing| missing.covers(&user, &request));
                need.effect = missing.map(|missing| missing.effect);
                need.grant = grants.flatten().next();
            }
        }
        let used = Use::from(&step_permission);
        if !need.uses.contains(&used) {
            need.uses.push(used);
        }
    }
    // Some permissions are needed only because of the order in which things happen.
    for missing in &findings.missing {
        let permission = Permission::new(&missing.user, &missing.permission);
        let need = entry(&mut needs, permission);
        need.effect = Some(missing.effect);
        if need.uses.is_empty() {
            need.uses.push(Use::from(missing));
        }
    }
    needs.into_values().collect()
}

fn entry(
    needs: &mut IndexMap<Permission, NeededPermission>,
    permission: Permission,
) -> &mut NeededPermission {
    needs
        .entry(permission)
        .or_insert_with_key(|permission| NeededPermission {
            permission: permission.clone(),
            uses: Vec::new(),
            grant: None,
            effect: None,
        })
}

impl From<&StepPermission> for Use {
    fn from(step_permission: &StepPermission) -> Self {
        Self {
            task: format!("{}.{}", step_permission.actor, step_permission.task),
            reason: step_permission.lack.need().into(),
            location: Some(Location::from(&step_permission.span)),
        }
    }
}

impl From<&Missing> for Use {
    fn from(Missing { refusal, need, .. }: &Missing) -> Self {
        let task = refusal.task.as_deref().unwrap_or_default();
        Self {
            task: format!("{}.{task}", refusal.actor),
            reason: need.into(),
            location: refusal.span.as_ref().map(Location::from),
        }
    }
}

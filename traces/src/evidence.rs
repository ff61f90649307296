//! What a reviewer asks of a report: which rule allowed a call, what existed at the time, and who
//! needs which permission.

use indexmap::IndexMap;
use rbacproof_model::{Action, Demand, Holding, Lack, Model, State, System, Warrant};
use rbacproof_properties::{Effect, Findings, Missing};
use serde::{Deserialize, Serialize};

use crate::{Location, Permission, Reason};

/// A permission that the server looked for, and what it found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Decision {
    /// What was asked, such as `get pods named web in shop`. One rule can answer several questions.
    pub requests: Vec<String>,
    /// Why it was asked.
    pub reason: Reason,
    /// What allows it. If absent: nothing does.
    pub grant: Option<Grant>,
}

/// What gives a user a permission.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "by", rename_all = "camelCase")]
#[non_exhaustive]
pub enum Grant {
    /// The user is in `system:masters`.
    Masters,
    /// A rule that the user holds through a binding.
    #[non_exhaustive]
    Rule {
        /// The binding's kind and name.
        binding: String,
        /// The kind and name of the role in which the rule was written.
        role: String,
        /// The role that the binding refers to, if that is another one, which aggregates the rule.
        #[serde(
            rename = "aggregatedInto",
            default,
            skip_serializing_if = "Option::is_none"
        )]
        aggregated_into: Option<String>,
        /// The rule, as one line of YAML.
        rule: String,
        /// Where the manifests state the rule, if they do.
        location: Option<Location>,
        /// Whether the protocol itself makes the binding.
        provisioned: bool,
    },
}

/// An object that the protocol touches, through a run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ObjectHistory {
    /// As a protocol writes it. A `*` stands for the generated part of a name.
    pub object: String,
    /// How it is at first, and after each step that changes that.
    pub versions: Vec<ObjectVersion>,
}

/// How an object is from some step on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ObjectVersion {
    /// How many steps have been taken.
    pub after: usize,
    /// How many copies exist: none, one, or under a generated name two, for two or more.
    pub copies: usize,
    /// The labels, finalizers, owners and deletion timestamp that the protocol has given it, in words.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub metadata: Vec<String>,
}

/// A permission that some step of the protocol takes, whether or not a run gets that far.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct NeededPermission {
    /// The narrowest grant that will do.
    #[serde(flatten)]
    pub permission: Permission,
    /// The steps that take it.
    pub uses: Vec<Use>,
    /// What gives it: at the start, or else in the course of a run. If absent: nothing does.
    pub grant: Option<Grant>,
    /// What comes of its absence, if it is missing. It can be, in spite of a grant that comes too
    /// late or does not last.
    pub effect: Option<Effect>,
}

/// A step that takes a permission.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Use {
    /// Whose step it is, as `actor.task`.
    pub task: String,
    /// Why it takes the permission.
    pub reason: Reason,
    /// The step in the protocol.
    pub location: Option<Location>,
}

fn grant(model: &Model, state: &State, lack: &Lack) -> Option<Grant> {
    Some(match model.warrant(state, lack)? {
        Warrant::Rule {
            binding,
            role,
            aggregated_into,
            rule,
            span,
            provisioned,
            ..
        } => Grant::Rule {
            binding,
            role,
            aggregated_into,
            rule,
            location: span.as_ref().map(Location::from),
            provisioned,
        },
        _ => Grant::Masters,
    })
}

/// What the server decides when `action` happens in `state`.
pub(crate) fn decisions(model: &Model, state: &State, action: Action) -> Vec<Decision> {
    let mut decisions: Vec<Decision> = Vec::new();
    for lack in model.asked(state, action) {
        let (reason, grant) = (Reason::from(lack.need()), grant(model, state, &lack));
        let request = lack.request().to_string();
        match decisions
            .iter_mut()
            .find(|known| known.reason == reason && known.grant == grant)
        {
            Some(known) => known.requests.push(request),
            None => decisions.push(Decision {
                requests: vec![request],
                reason,
                grant,
            }),
        }
    }
    decisions
}

/// What becomes of each object in a run that passes through `states`.
pub(crate) fn histories(model: &Model, states: &[State]) -> Vec<ObjectHistory> {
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
pub(crate) fn needs(findings: &Findings) -> Vec<NeededPermission> {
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
    for demand in model.demands() {
        let (user, request) = (demand.lack.user(), demand.lack.permission());
        let need = entry(&mut needs, Permission::new(&user, &request));
        if need.uses.is_empty() {
            let mut grants = states
                .values()
                .map(|state| grant(model, state, &demand.lack));
            need.grant = grants.next().flatten();
            if need.grant.is_none() {
                let mut missing = findings.missing.iter();
                let missing = missing.find(|missing| missing.covers(&user, &request));
                need.effect = missing.map(|missing| missing.effect);
                need.grant = grants.flatten().next();
            }
        }
        let used = Use::from(&demand);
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

impl From<&Demand> for Use {
    fn from(demand: &Demand) -> Self {
        Self {
            task: format!("{}.{}", demand.actor, demand.task),
            reason: demand.lack.need().into(),
            location: Some(Location::from(&demand.span)),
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

//! What a replay found, or would do. The JSON forms are a contract: fields may only be added.

mod findings;

use std::collections::BTreeSet;

use rbacproof_model::{Address, FaultKind};
use serde::Serialize;

use super::answer::Answer;
use super::plan::Plan;
use super::script::{Breach, Script, Step};
use crate::client::Client;

const SCHEMA: u32 = 1;

/// The model's answers and the server's, side by side.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    #[serde(flatten)]
    heading: Heading,
    agrees: bool,
    steps: Vec<PlayedStep>,
    objects: Vec<ComparedObject>,
    /// The controllers that the cluster does not run, and whose work the replay did.
    stands_in_for: BTreeSet<&'static str>,
}

/// An object at the end of the run. What is so of it is given in words, unless it is absent.
#[derive(Clone, Debug, Serialize)]
pub(super) struct ComparedObject {
    pub object: String,
    pub expected: Option<BTreeSet<String>>,
    pub observed: Option<BTreeSet<String>>,
    pub agrees: bool,
}

/// What a replay would do.
#[derive(Clone, Debug, Serialize)]
pub struct DryRun {
    #[serde(flatten)]
    heading: Heading,
    /// The namespaces whose deletion it waits for.
    awaits: Vec<String>,
    creates: Vec<String>,
    reuses: Vec<String>,
    steps: Vec<Prediction>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Heading {
    schema: u32,
    pub protocol: String,
    pub run: String,
    pub server: String,
}

/// A step, before any answer.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Prediction {
    /// Its place in the run, from 1.
    pub number: usize,
    pub actor: String,
    user: String,
    pub action: String,
    pub faults: Vec<FaultKind>,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PlayedStep {
    #[serde(flatten)]
    pub step: Prediction,
    /// It agrees only if its watch does too.
    #[serde(flatten)]
    pub call: Comparison,
    /// False for a fault.
    pub reproduced: bool,
    /// Whether an access review stood in for the call.
    pub authorization_only: bool,
    /// The watch that follows an informer's list.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub watch: Option<Comparison>,
}

#[derive(Clone, Debug, Serialize)]
pub(super) struct Comparison {
    pub expected: Answer,
    pub observed: Answer,
    pub agrees: bool,
}

impl Report {
    pub(super) fn new(
        client: &Client,
        script: &Script,
        steps: Vec<PlayedStep>,
        objects: Vec<ComparedObject>,
        stands_in_for: BTreeSet<&'static str>,
    ) -> Self {
        Self {
            heading: Heading::new(client, script),
            agrees: steps.iter().all(|step| step.call.agrees) && objects.iter().all(|it| it.agrees),
            steps,
            objects,
            stands_in_for,
        }
    }
}

impl DryRun {
    pub(super) fn new(client: &Client, script: &Script, plan: &Plan) -> Self {
        let creations = plan
            .creations
            .iter()
            .chain(plan.deferred.values().flatten());
        Self {
            heading: Heading::new(client, script),
            awaits: plan.terminating.keys().cloned().collect(),
            creates: creations
                .map(|creation| creation.address.to_string())
                .collect(),
            reuses: plan.reused.iter().map(Address::to_string).collect(),
            steps: script
                .steps
                .iter()
                .map(Prediction::from)
                .chain(script.breach.as_ref().map(Prediction::from))
                .collect(),
        }
    }
}

impl Heading {
    fn new(client: &Client, script: &Script) -> Self {
        Self {
            schema: SCHEMA,
            protocol: script.model.setup().protocol.name().to_owned(),
            run: script.title.clone(),
            server: client.server.clone(),
        }
    }
}

impl From<&Step> for Prediction {
    fn from(step: &Step) -> Self {
        Self {
            number: step.number,
            actor: step.event.actor.clone(),
            user: step.event.user.clone(),
            action: step.action(),
            faults: step.event.faults.clone(),
        }
    }
}

impl From<&Breach> for Prediction {
    fn from(breach: &Breach) -> Self {
        let user = breach.user.name();
        Self {
            number: breach.number,
            actor: "invariant".to_owned(),
            user: user.to_owned(),
            action: format!("{user} can {}", breach.request),
            faults: Vec::new(),
        }
    }
}

impl PlayedStep {
    pub(super) fn new(step: impl Into<Prediction>, call: Comparison) -> Self {
        Self {
            step: step.into(),
            call,
            reproduced: true,
            authorization_only: false,
            watch: None,
        }
    }

    pub(super) fn not_reproduced(step: &Step, expected: Answer) -> Self {
        let call = Comparison {
            expected,
            observed: Answer::default(),
            agrees: false,
        };
        Self {
            reproduced: false,
            ..Self::new(step, call)
        }
    }

    pub(super) fn only_authorized(step: impl Into<Prediction>, review: Comparison) -> Self {
        Self {
            authorization_only: true,
            ..Self::new(step, review)
        }
    }

    pub(super) fn add_watch(&mut self, watch: Comparison) {
        self.call.agrees &= watch.agrees;
        self.watch = Some(watch);
    }
}

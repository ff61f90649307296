//! Plays a run of the model on a real API server, and compares the answers and the objects at the end.
//!
//! The model decides only which step comes when. What is set up comes from the manifests and the
//! verdict's assumptions, and what is sent comes from the protocol.
//!
//! The `Script` is the run, with names that the server has free. The `Plan` is what must be
//! set up for it, found without writing. The `Stage` holds all that is written, and removes it.

mod answer;
mod bodies;
mod controllers;
mod objects;
mod plan;
mod report;
mod resources;
mod script;
mod stage;
mod stand_ins;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use rbacproof_model::Address;
use rbacproof_properties::Findings;
use rbacproof_source::Diagnostic;

use crate::Connection;
use crate::client::Client;
use objects::MARK;
use plan::Plan;
pub use report::{DryRun, Report};
use resources::Resources;
pub use script::Choice;
use script::Script;
use stage::Stage;

/// A replay that is known to change no object but its own.
pub struct Replay {
    client: Client,
    script: Script,
    resources: Resources,
    plan: Plan,
    /// The value of [`MARK`] on all that it creates.
    id: String,
    /// The options with which kubectl reaches the same cluster.
    kubectl_options: String,
}

/// How a replay ended.
#[derive(Debug)]
pub struct Played {
    /// The answers, or why there are none.
    pub report: Result<Report, Diagnostic>,
    /// Whether all that it created is gone or being deleted.
    pub cleanup: Result<(), Diagnostic>,
}

impl Replay {
    /// Works out what to do. Nothing is written.
    ///
    /// # Errors
    ///
    /// If the server cannot be read, or the replay would change an object that is already there.
    pub fn prepare(
        connection: &Connection,
        findings: &Findings,
        choice: &Choice,
    ) -> Result<Self, Diagnostic> {
        let client = Client::new(connection)?;
        plan::require_admin(&client)?;
        let script = Script::new(findings, choice, |name| {
            Ok(client.namespace(name)?.is_none())
        })?;
        let resources = Resources::new(&client, &script)?;
        let plan = Plan::new(&client, &script, &resources)?;
        let now = SystemTime::now().duration_since(UNIX_EPOCH);
        Ok(Self {
            id: format!(
                "{:x}-{:x}",
                now.unwrap_or_default().as_nanos(),
                std::process::id()
            ),
            kubectl_options: connection.kubectl_options(),
            client,
            script,
            resources,
            plan,
        })
    }

    /// What [`Replay::play`] would do.
    pub fn dry_run(&self) -> DryRun {
        DryRun::new(&self.client, &self.script, &self.plan)
    }

    /// Says how to delete all that [`Replay::play`] creates, for when it cannot clean up.
    pub fn removal_help(&self) -> String {
        let planned = self
            .plan
            .creations
            .iter()
            .chain(self.plan.deferred.values().flatten());
        let made = self.script.writes().filter(|call| call.may_create());
        let addresses = planned
            .map(|it| &it.address)
            .chain(made.map(|call| &call.address));
        // The objects of a stand-in go with its definition, and kubectl fails on a resource that is absent.
        let stand_ins = &self.resources.stand_ins;
        let served =
            addresses.filter(|it| !stand_ins.iter().any(|own| it.is(&own.group, &own.plural)));
        let kinds = served.map(|it| Address::new(&it.api_group, &it.resource, "", "").to_string());
        let kinds = BTreeSet::from_iter(kinds.chain(["namespaces".to_owned()]));
        format!(
            "to remove what is left, run: kubectl{} delete {} --all-namespaces --selector={MARK}={}",
            self.kubectl_options,
            Vec::from_iter(kinds).join(","),
            self.id
        )
    }

    /// Sets the cluster up, makes the calls, and cleans up, also after an error or an `interrupt`.
    /// `progress` is told what is going on.
    pub fn play(self, interrupt: &AtomicBool, progress: impl Fn(&str)) -> Played {
        let proceed = |doing: &str| {
            progress(doing);
            if interrupt.load(Ordering::Relaxed) {
                return Err(Diagnostic::error("the replay was interrupted"));
            }
            Ok(())
        };
        let mut stage = Stage::new(
            &self.client,
            &self.resources,
            &self.plan,
            &proceed,
            &self.id,
        );
        let report = stage.set_up().and_then(|()| {
            let played = self.script.steps.iter().map(|step| {
                proceed(&format!("step {}", step.number))?;
                stage.play(step)
            });
            let mut played = played.collect::<Result<Vec<_>, _>>()?;
            if let Some(breach) = &self.script.breach {
                played.push(stage.confirm(breach)?);
            }
            let objects = stage.compare_ending(&self.script.ending)?;
            let stands_in_for = stage.stands_in_for.clone();
            Ok(Report::new(
                &self.client,
                &self.script,
                played,
                objects,
                stands_in_for,
            ))
        });
        progress("cleaning up");
        Played {
            cleanup: stage.clean_up(&self.removal_help()),
            report,
        }
    }
}

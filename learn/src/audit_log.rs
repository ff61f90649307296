//! Learns a protocol from the audit log of one good run, and compares logs with protocols.
//!
//! ```
//! use rbacproof_learn::{Focus, Log};
//!
//! let event = r#"{"verb": "create", "user": {"username": "ops"}, "responseStatus": {"code": 201},
//!     "objectRef": {"resource": "secrets", "namespace": "shop", "name": "token"}}"#;
//! let log = Log::from_reader("audit.log", event.as_bytes(), Focus::new(["ops"], "shop"))?;
//! assert!(log.protocol()?.contains("- {create: secrets/token, in: $tenant}"));
//! # Ok::<(), rbacproof_rbac::Diagnostic>(())
//! ```

mod advice;
mod event;
mod managed;
mod reader;
mod records;

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use indexmap::IndexMap;
use rbacproof_model::{Model, Protocol, Setup};
use rbacproof_rbac::Manifests;
use rbacproof_source::{Diagnostic, ids, unreadable};

use crate::fold::{Onboarding, Run};
use crate::observed::Observed;
use crate::{Drift, Focus, drift};
use reader::Reader;

/// The distinct calls that some users made in a run, or in several.
pub struct Log {
    /// One for each tenant.
    runs: Vec<Run>,
    /// What the files lack: a start, an end, or reads.
    gaps: Vec<Diagnostic>,
}

impl Log {
    /// Reads files, in any order, and for `-` standard input.
    ///
    /// # Errors
    ///
    /// If a file is not an audit log, or the files show nothing of one of the users or of the tenant.
    pub fn read(paths: &[PathBuf], focus: Focus) -> Result<Self, Diagnostic> {
        let mut reader = Reader::new(focus);
        for path in paths {
            if path.as_os_str() == "-" {
                reader.read("<stdin>", io::stdin().lock())?;
            } else {
                let name = path.display().to_string();
                let file = File::open(path).map_err(|error| unreadable(&name, &error))?;
                reader.read(&name, file)?;
            }
        }
        reader.finish()
    }

    /// As [`read`](Self::read), from one stream. `name` is what errors call it.
    ///
    /// # Errors
    ///
    /// As for [`read`](Self::read).
    pub fn from_reader(name: &str, input: impl Read, focus: Focus) -> Result<Self, Diagnostic> {
        let mut reader = Reader::new(focus);
        reader.read(name, input)?;
        reader.finish()
    }

    pub(crate) fn onboarding(&self) -> Result<Onboarding<'_>, Diagnostic> {
        Onboarding::new(&self.runs).ok_or_else(advice::no_event)
    }

    /// What is wrong with the log, or missing from it.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let all = self.runs.iter().flat_map(advice::warnings);
        let all = self.gaps.iter().cloned().chain(all);
        let distinct: IndexMap<_, _> = all.map(|it| (it.message().to_owned(), it)).collect();
        distinct.into_values().collect()
    }

    /// Whether no call is known to be missing: the log is not cut, and has reads if a provider
    /// could have left them out.
    pub fn is_whole(&self) -> bool {
        self.gaps.is_empty()
    }

    /// Finds the calls that no step of `protocol` makes.
    ///
    /// # Errors
    ///
    /// If the protocol refers to something that cannot exist.
    pub fn drift(&self, protocol: Protocol) -> Result<Drift, Diagnostic> {
        let (mut calls, mut intents) = (Vec::new(), Vec::new());
        for run in &self.runs {
            intents = compile(protocol.clone(), run)?.intents();
            calls.extend(drift::unaccounted(run, &intents));
        }
        let bodies = self.runs.iter().filter_map(advice::unlogged_bodies);
        let gaps = self.gaps.iter().cloned().chain(bodies.take(1));
        Ok(Drift::new(calls, &intents, gaps.collect()))
    }

    /// A protocol that makes these calls, as YAML with comments.
    ///
    /// # Errors
    ///
    /// If no protocol can say what the log shows, as with a user name that no server would accept.
    pub fn protocol(&self) -> Result<String, Diagnostic> {
        let onboarding = self.onboarding()?;
        let mut draft = onboarding.draft(|_| {});
        draft
            .comments
            .splice(0..0, advice::HEADER.map(str::to_owned));
        if self.gaps.iter().any(|gap| gap.id() == Some(ids::CUT_LOG)) {
            let note = "The log was cut short, so calls may be missing.";
            draft.comments.push(note.to_owned());
        }
        if (self.gaps.iter()).any(|gap| gap.id() == Some(ids::UNLOGGED_READS)) {
            let note = "The log has no reads, so every `get`, `list` and `watch` is missing.";
            draft.comments.push(note.to_owned());
        }
        compile(draft.protocol("<learned>")?, onboarding.run)?;
        Ok(draft.to_yaml())
    }
}

fn compile(protocol: Protocol, run: &Run) -> Result<Model, Diagnostic> {
    let mut setup = Setup::new(protocol, Manifests::default());
    setup.tenant = Some(run.recording.focus.tenant.clone());
    Model::reduced(&setup)
}

/// The call of one event, as made by user number `user`.
pub(crate) fn call_of(user: usize, record: &[u8]) -> Option<Observed> {
    Some(event::Event::parse(record).ok()??.call(user, record))
}

//! Learns a protocol from the audit log of one good run, and compares logs with protocols.
//!
//! ```
//! use rbacproof_cluster::learn::{Focus, Log};
//!
//! let event = r#"{"verb": "create", "user": {"username": "ops"}, "responseStatus": {"code": 201},
//!     "objectRef": {"resource": "secrets", "namespace": "shop", "name": "token"}}"#;
//! let log = Log::from_reader("audit.log", event.as_bytes(), Focus::new(["ops"], "shop"))?;
//! assert!(log.protocol()?.contains("- {create: secrets/token, in: $tenant}"));
//! # Ok::<(), rbacproof_rbac::Diagnostic>(())
//! ```

mod advice;
mod body;
mod call;
mod drift;
mod event;
mod generated;
mod naming;
mod origins;
mod recording;
mod records;
mod steps;
mod timeline;

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use indexmap::IndexSet;
use rbacproof_model::{Model, Protocol, Setup};
use rbacproof_rbac::{Diagnostic, Kind, Manifests, Source, User, unreadable};

use crate::draft::{Actor, Draft};
use crate::wording::some_of;
pub use drift::{Drift, Unaccounted};
use naming::Naming;
use recording::Recording;
use steps::Planner;
use timeline::Timeline;

/// Whose calls to learn.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Focus {
    /// The users, as the log names them. A call made by or as one of them counts.
    pub users: Vec<String>,
    /// The namespace that was onboarded.
    pub tenant: String,
    /// Text that the user agent of a call must hold.
    pub user_agent: Option<String>,
    /// Who the first user is in production, if the run used another identity.
    pub identity: Option<String>,
}

impl Focus {
    /// All calls of `users`, in a run that onboarded the namespace `tenant`.
    pub fn new(
        users: impl IntoIterator<Item = impl Into<String>>,
        tenant: impl Into<String>,
    ) -> Self {
        Self {
            users: users.into_iter().map(Into::into).collect(),
            tenant: tenant.into(),
            user_agent: None,
            identity: None,
        }
    }
}

/// The distinct calls that some users made in a run.
pub struct Log {
    recording: Recording,
    timeline: Timeline,
}

impl Log {
    /// Reads files, in any order, and for `-` standard input.
    ///
    /// # Errors
    ///
    /// If a file is not an audit log, or the files show nothing of one of the users or of the tenant.
    pub fn read(paths: &[PathBuf], focus: Focus) -> Result<Self, Diagnostic> {
        let mut recording = Recording::new(focus);
        for path in paths {
            if path.as_os_str() == "-" {
                recording.read("<stdin>", io::stdin().lock())?;
            } else {
                let name = path.display().to_string();
                let file = File::open(path).map_err(|error| unreadable(&name, &error))?;
                recording.read(&name, file)?;
            }
        }
        Self::finish(recording)
    }

    /// As [`read`](Self::read), from one stream. `name` is what errors call it.
    ///
    /// # Errors
    ///
    /// As for [`read`](Self::read).
    pub fn from_reader(name: &str, input: impl Read, focus: Focus) -> Result<Self, Diagnostic> {
        let mut recording = Recording::new(focus);
        recording.read(name, input)?;
        Self::finish(recording)
    }

    fn finish(recording: Recording) -> Result<Self, Diagnostic> {
        let timeline = Timeline::new(&recording)?;
        advice::require_matches(&recording, &timeline)?;
        Ok(Self {
            recording,
            timeline,
        })
    }

    /// What is wrong with the log, or missing from it.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        advice::warnings(&self.recording, &self.timeline)
    }

    /// Finds the calls that no step of `protocol` makes.
    ///
    /// # Errors
    ///
    /// If the protocol refers to something that cannot exist.
    pub fn drift(&self, protocol: Protocol) -> Result<Drift, Diagnostic> {
        let intents = self.compile(protocol)?.intents();
        let calls = self.timeline.calls.iter();
        let found = calls.filter_map(|(call, history)| {
            drift::compare(self.identity(call.user), call, history, &intents)
        });
        let unaccounted = IndexSet::<_>::from_iter(found)
            .into_iter()
            .collect::<Vec<_>>();
        let is_actor = |user: &&String| intents.iter().any(|intent| intent.user.name() == *user);
        let users = unaccounted.iter().map(|call| &call.user);
        let strangers = users.filter(|user| !is_actor(user)).cloned().collect();
        Ok(Drift {
            unaccounted,
            strangers,
        })
    }

    /// A protocol that makes these calls, as YAML with comments.
    ///
    /// # Errors
    ///
    /// If no protocol can say what the log shows, as with a user name that no server would accept.
    pub fn protocol(&self) -> Result<String, Diagnostic> {
        let text = self.draft().to_yaml();
        self.compile(Protocol::parse(
            &Source::new("<learned>", text.as_str()),
            &[],
        )?)?;
        Ok(text)
    }

    fn compile(&self, protocol: Protocol) -> Result<Model, Diagnostic> {
        let mut setup = Setup::new(protocol, Manifests::default());
        setup.tenant = Some(self.recording.focus.tenant.clone());
        Model::reduced(&setup)
    }

    /// The name that user number `user` has in a protocol.
    fn identity(&self, user: usize) -> &str {
        let given = self.recording.focus.identity.as_ref().filter(|_| user == 0);
        let logged = self.recording.users.get_index(user).map(|(name, _)| name);
        given.or(logged).map_or("", String::as_str)
    }

    fn draft(&self) -> Draft {
        let Self {
            recording,
            timeline,
        } = self;
        let first = User::named(self.identity(0));
        let home = first.service_account().map(|(namespace, _)| namespace);
        let made = timeline
            .calls
            .iter()
            .filter(|(call, history)| call.creates() || (call.stores() && history.created));
        let naming = Naming {
            tenant: &recording.focus.tenant,
            home: home.filter(|home| !["kube-system", &recording.focus.tenant].contains(home)),
            made: made.map(|(call, _)| &call.target).collect(),
        };
        let mut planner = Planner::new(recording, timeline, &naming);
        let actors = (0..recording.users.len()).map(|user| Actor {
            steps: planner.user_steps(user),
            ..self.actor(user, &naming)
        });
        let actors = actors.filter(|actor| !actor.steps.is_empty()).collect();

        let mut header = advice::HEADER.map(str::to_owned).to_vec();
        let mut note = |text: &str, names: Vec<String>| {
            if !names.is_empty() {
                header.push(format!("{text}: {}.", some_of(names, advice::LISTED, ", ")));
            }
        };
        note(
            "So are the calls in namespaces that got the very same ones",
            Vec::from_iter(timeline.other_tenants.iter().cloned()),
        );
        let unused = planner.origins.objects.iter().filter(|(object, origin)| {
            !origin.is_needed && object.rbac_kind().is_some_and(Kind::is_binding)
        });
        note(
            "Others made these bindings in the namespace. Add them if production has them too",
            unused.map(|(object, _)| naming.name(object)).collect(),
        );
        if !recording.warnings.is_empty() {
            header.push("The log was cut short, so later calls may be missing.".to_owned());
        }
        Draft {
            header,
            namespace: naming.home.map(str::to_owned),
            tenant: planner.tenant_steps(),
            actors,
        }
    }

    /// An actor without steps.
    fn actor(&self, user: usize, naming: &Naming) -> Actor {
        let name = self.identity(user);
        let logged = self
            .recording
            .users
            .get_index(user)
            .filter(|(logged, _)| *logged == name);
        // Under such a group every protocol would be proved.
        let (admin, groups): (Vec<_>, Vec<_>) = logged
            .into_iter()
            .flat_map(|(_, groups)| groups)
            .partition(|group| advice::ADMIN_GROUPS.contains(&group.as_str()));
        let comment = |group| {
            format!("In the log this user is in {group}. Put the identity that production uses.")
        };
        Actor {
            user: User::named(name),
            written: naming.user(name),
            groups: groups.into_iter().map(|group| naming.text(group)).collect(),
            comments: admin.into_iter().map(comment).collect(),
            steps: Vec::new(),
        }
    }
}

//! The command that a check of a project runs, and the keys that each command takes.

use std::path::PathBuf;

use indexmap::IndexSet;
use rbacproof_source::Diagnostic;
use rbacproof_source::yaml::strict::{boolean, choice, entries, scalar};

use crate::{Reader, text};

/// The keys of every command.
#[rustfmt::skip]
const SHARED: &[&str] = &[
    "command", "manifests", "chart", "release", "valuesFiles", "values", "hooks", "namespace", "kubernetes", "expect",
];

/// Each command, with its own keys.
#[rustfmt::skip]
pub(crate) const COMMANDS: [(&str, &[&str]); 5] = [
    ("check", &["protocol", "params", "tenant", "tenants", "faults", "admission", "noAssumptions", "strict"]),
    ("scan", &["path", "faults", "admission", "strict", "accept"]),
    ("audit", &["protocol", "params", "tenant", "tenants", "faults", "admission", "noAssumptions", "accept", "failOn"]),
    ("can-install", &["as", "groups", "existing", "with", "wait", "createNamespace", "from"]),
    ("diff", &["from"]),
];

pub(crate) const SEVERITIES: [&str; 3] = ["low", "medium", "high"];
pub(crate) const INSTALLERS: [&str; 6] = [
    "helm4",
    "helm3",
    "kubectl",
    "kubectl-server-side",
    "flux",
    "argocd",
];

pub(crate) fn all_keys() -> Vec<&'static str> {
    let keys = SHARED
        .iter()
        .chain(COMMANDS.iter().flat_map(|(_, keys)| *keys));
    Vec::from_iter(keys.copied().collect::<IndexSet<_>>())
}

/// What a check asks. Its words are those of the command line.
#[derive(Clone, Debug)]
pub enum Question {
    /// Whether the protocol's goals hold.
    Check,
    /// What the Go source needs and the manifests lack.
    Scan {
        /// The repository.
        path: PathBuf,
        /// The file of reviewed findings and causes.
        accept: Option<PathBuf>,
    },
    /// Who can escalate, and which grants go unused.
    Audit {
        /// The file of reviewed findings.
        accept: Option<PathBuf>,
        /// The least severity that fails.
        fail_on: &'static str,
    },
    /// Whether a user can install the manifests.
    CanInstall(InstallQuestion),
    /// Whether anybody's permissions change.
    Diff {
        /// The older manifests.
        from: PathBuf,
    },
}

/// Who installs, and how.
#[derive(Clone, Debug)]
pub struct InstallQuestion {
    /// The user.
    pub user: String,
    /// Its further groups.
    pub groups: Vec<String>,
    /// What the cluster holds already.
    pub existing: Vec<PathBuf>,
    /// The installer, if it is not the default one.
    pub with: Option<&'static str>,
    /// Helm's `--wait`.
    pub wait: bool,
    /// Helm's `--create-namespace`.
    pub create_namespace: bool,
    /// An older version to upgrade from.
    pub from: Option<PathBuf>,
}

impl Reader<'_> {
    pub(crate) fn question(&self) -> Result<Question, Diagnostic> {
        let commands = COMMANDS.map(|command| (command.0, command));
        let command = self.read("command", |node| choice(node, "command", &commands))?;
        let (command, keys) = command.unwrap_or(COMMANDS[0]);
        // A default that this command does not take is ignored, but such a key in the check itself is an
        // error.
        for (key, _) in entries(self.own.node(), "a check")? {
            let name = scalar(key)?;
            if !SHARED.contains(&name) && !keys.contains(&name) {
                let message = format!("`{name}` has no effect on the command `{command}`");
                return Err(Diagnostic::error(message)
                    .at(key.span())
                    .help("remove it, or set `command`"));
            }
        }
        let path = |key| self.read(key, |node| self.path(node));
        Ok(match command {
            "scan" => Question::Scan {
                path: path("path")?.unwrap_or_else(|| self.folder.join(".")),
                accept: path("accept")?,
            },
            "audit" => Question::Audit {
                accept: path("accept")?,
                fail_on: self.word("failOn", &SEVERITIES)?.unwrap_or(SEVERITIES[0]),
            },
            "can-install" => {
                self.of("namespace").required("namespace")?;
                Question::CanInstall(InstallQuestion {
                    user: text(self.of("as").required("as")?)?,
                    groups: self.each("groups", text)?,
                    existing: self.each("existing", |node| self.path(node))?,
                    with: self.word("with", &INSTALLERS)?,
                    wait: self.read("wait", boolean)?.unwrap_or(false),
                    create_namespace: self.read("createNamespace", boolean)?.unwrap_or(false),
                    from: path("from")?,
                })
            }
            "diff" => Question::Diff {
                from: self.path(self.of("from").required("from")?)?,
            },
            _ => Question::Check,
        })
    }

    fn word(&self, key: &str, words: &[&'static str]) -> Result<Option<&'static str>, Diagnostic> {
        let options = Vec::from_iter(words.iter().map(|word| (*word, *word)));
        self.read(key, |node| choice(node, key, &options))
    }
}

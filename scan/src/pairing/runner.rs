//! The containers of an install, and what their names say of the program in each.

use std::collections::BTreeSet;

use rbacproof_code::{Launch, Repository};
use rbacproof_source::tree::file_name;

use crate::account::{Account, Cluster};

/// Commands that only wrap another one, which follows them on the command line.
const WRAPPERS: [&str; 10] = [
    "sh",
    "bash",
    "-c",
    "-ec",
    "exec",
    "env",
    "tini",
    "tini-static",
    "dumb-init",
    "--",
];

/// What kubebuilder calls every project's program.
const MANAGER: &str = "manager";

/// A reason to think that a container runs a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Clue {
    Command,
    Image,
    Manager,
    /// The image's name ends in the program's, or the container has that name.
    Resemblance,
    Permissions,
}

impl Clue {
    /// The strongest first.
    pub(super) const ALL: [Self; 5] = [
        Self::Command,
        Self::Image,
        Self::Manager,
        Self::Resemblance,
        Self::Permissions,
    ];
}

/// A container, or in an install with no workload, an account.
#[derive(Clone, Debug)]
pub(super) struct Runner {
    pub account: Account,
    pub launch: Launch,
    /// `Deployment ops/porter`
    pub workload: Option<String>,
    container: String,
    /// The last part of the image's name, or nothing.
    image: String,
    /// The last part of the command's path, or nothing.
    executable: String,
    /// Whether a shell script or `kubectl` runs there, which has to name any program that it starts.
    pub is_script: bool,
}

fn is_shell_file(path: &str) -> bool {
    path.ends_with(".sh")
}

/// Whether a program is named like a command-line tool. Such a tool runs as its user, and not as a
/// ServiceAccount.
pub(crate) fn is_for_people(name: &str) -> bool {
    let name = plain(name);
    name.starts_with("kubectl") || name.ends_with("ctl") || name.ends_with("cli")
}

/// Normalizes a name, so that a folder, a binary and an image can be compared.
fn plain(name: &str) -> String {
    name.chars()
        .filter(char::is_ascii_alphanumeric)
        .collect::<String>()
        .to_lowercase()
}

pub(super) fn share(allowed: usize, all: usize) -> String {
    format!("allows {allowed} of the program's {all} calls")
}

/// The service accounts that the manifests bind to something.
pub(super) fn bound_accounts(cluster: Cluster) -> Vec<Account> {
    let mut names = BTreeSet::new();
    for binding in cluster.manifests.rbac() {
        for subject in binding
            .subjects
            .iter()
            .filter(|subject| subject.kind == "ServiceAccount")
        {
            let namespace = if subject.namespace.is_empty() {
                &binding.namespace
            } else {
                &subject.namespace
            };
            names.insert((namespace, &subject.name));
        }
    }
    names
        .into_iter()
        .map(|(namespace, name)| Account::new(cluster, namespace, name))
        .collect()
}

pub(super) fn all(cluster: Cluster) -> Vec<Runner> {
    let mut runners = Vec::new();
    for workload in cluster.manifests.workloads() {
        let account = Account::new(cluster, workload.namespace, workload.service_account);
        for container in &workload.containers {
            let (path, arguments) = command_line(&container.command, &container.args);
            let executable = file_name(&path).to_owned();
            let image = file_name(container.image).split([':', '@']).next();
            let mut words = container.command.iter().chain(&container.args);
            let is_script = executable == "kubectl"
                || words.any(|word| ["-c", "-ec"].contains(word))
                    && container
                        .command
                        .first()
                        .is_some_and(|first| first.ends_with("sh"));
            runners.push(Runner {
                is_script,
                account: account.clone(),
                launch: Launch {
                    path: Some(path)
                        .filter(|path| !(path.is_empty() || is_script || is_shell_file(path))),
                    arguments: Some(arguments),
                    environment: container
                        .env
                        .iter()
                        .map(|(name, value)| ((*name).to_owned(), value.map(String::from)))
                        .collect(),
                },
                workload: Some(format!("{} {}", workload.kind, workload.name)),
                container: container.name.to_owned(),
                image: image.unwrap_or_default().to_owned(),
                executable,
            });
        }
    }
    if runners.is_empty() {
        runners.extend(bound_accounts(cluster).into_iter().map(|account| Runner {
            account,
            launch: Launch::default(),
            workload: None,
            container: String::new(),
            image: String::new(),
            executable: String::new(),
            is_script: false,
        }));
    }
    runners
}

/// The path of the executable, if the container gives one, and its arguments.
fn command_line(command: &[&str], args: &[&str]) -> (String, Vec<String>) {
    let mut words = Vec::from_iter([command, args].concat().into_iter().map(String::from));
    let is_wrapper = |word: &String| WRAPPERS.contains(&file_name(word));
    if words.first().is_some_and(is_wrapper) {
        let split = words
            .iter()
            .flat_map(|word| word.split_whitespace())
            .map(String::from);
        words = split.skip_while(is_wrapper).collect();
    }
    let has_executable = words
        .first()
        .is_some_and(|first| !command.is_empty() || first.starts_with('/'));
    let executable = if has_executable {
        words.remove(0)
    } else {
        String::new()
    };
    (executable, words)
}

impl Runner {
    /// The programs that a clue points to.
    pub(super) fn programs(&self, repository: &Repository, clue: Clue) -> Vec<usize> {
        let [executable, image, container] =
            [&self.executable, &self.image, &self.container].map(|name| plain(name));
        let programs = repository.programs().iter().enumerate();
        let is_of_module = self.is_of_module(repository);
        let pointed = programs.filter(|(index, program)| {
            let name = plain(&program.name);
            let words = self
                .launch
                .arguments
                .iter()
                .flatten()
                .chain([&self.executable]);
            let is_named = words
                .map(|word| plain(file_name(word)))
                .any(|word| word == name || word == MANAGER);
            match clue {
                _ if self.is_script && !is_named => false,
                // An entry point of the program's own image is paired by that image.
                Clue::Permissions => !is_shell_file(&self.executable) && !is_for_people(&name),
                _ if name.is_empty() => false,
                Clue::Command => executable == name,
                Clue::Image => image == name,
                Clue::Manager => {
                    // With no command, the image's entry point is what the container is named for.
                    let runs = if executable.is_empty() {
                        &container
                    } else {
                        &executable
                    };
                    runs == MANAGER && repository.needs(*index, &self.launch).has_manager
                }
                Clue::Resemblance => image.ends_with(&name) || container == name || is_of_module,
            }
        });
        pointed.map(|(index, _)| index).collect()
    }

    pub(super) fn has_workload(&self) -> bool {
        self.workload.is_some()
    }

    fn is_of_module(&self, repository: &Repository) -> bool {
        repository
            .module_names()
            .iter()
            .any(|module| plain(module) == plain(&self.image))
    }

    /// The same container, had it the account that was evidently meant for it.
    pub(super) fn with_account(&self, account: Account) -> Self {
        Self {
            account,
            ..self.clone()
        }
    }

    /// Whether both run the same executable of the same image.
    pub(super) fn starts_like(&self, other: &Self) -> bool {
        self.image == other.image
            && (self.executable == other.executable || self.executable.is_empty())
    }

    /// The percentage of a program's calls that the account must allow to confirm a clue. Manifests often
    /// include other projects, and those have a `manager` or a `controller` too.
    pub(super) fn least_share(&self, repository: &Repository, clue: Clue) -> usize {
        let is_own_image = repository
            .module_names()
            .iter()
            .any(|module| plain(&self.image).contains(&plain(module)));
        match clue {
            Clue::Command | Clue::Image | Clue::Manager if is_own_image => 0,
            Clue::Resemblance if !is_own_image => 50,
            Clue::Permissions => 50,
            _ => 15,
        }
    }

    pub(super) fn reason(&self, clue: Clue, allowed: usize, all: usize) -> String {
        let Self {
            executable,
            image,
            container,
            ..
        } = self;
        let fit = share(allowed, all);
        let Some(workload) = &self.workload else {
            return format!("the manifests have no workload, and this account {fit}");
        };
        match clue {
            Clue::Command => format!("{workload} runs `{executable}`"),
            Clue::Image => format!("{workload} runs the image `{image}`"),
            Clue::Manager => {
                format!("{workload} runs `{MANAGER}`, and the program starts a manager")
            }
            Clue::Resemblance => format!(
                "{workload} runs the image `{image}` as `{container}`, and its account {fit}"
            ),
            Clue::Permissions => format!("no name tells, but the account of {workload} {fit}"),
        }
    }
}

//! The containers of an install, and the evidence of which program runs in each.

use std::collections::BTreeSet;

use rbacproof_code::{Launch, Program};
use rbacproof_install::Build;
use rbacproof_source::tree::file_name;

use crate::account::{Account, Cluster};
use crate::process::Process;
use crate::{Programs, commands, launch};

/// What kubebuilder calls every project's program.
const MANAGER: &str = "manager";

/// What a build for one platform adds to an image's name.
const ARCHITECTURE: &str = "-amd64";

/// A reason to think that a container runs a program. The strongest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Clue {
    /// The command names the program's file or module.
    File,
    /// The image's path ends in the program's folder, as with `ko`.
    Path,
    /// A build file makes the image, with the program as its entry point.
    Build,
    /// The command is the program's name, or the name that a build file gives it.
    Command,
    /// The image has the program's name.
    Image,
    /// The container runs `manager`, and the program starts one.
    Manager,
    /// The image is named after the module, and a Dockerfile runs the program.
    EntryPoint,
    /// The image's name ends in the program's, or the container has that name.
    Resemblance,
    /// The image is named after the module.
    Module,
}

/// A container, or in an install with no workload, an account.
#[derive(Clone, Debug)]
pub(super) struct Runner {
    pub account: Account,
    pub launch: Launch,
    /// `Deployment porter`
    pub workload: Option<String>,
    container: String,
    /// Without its tag or digest.
    image: String,
    /// The last part of the command's path, or nothing.
    executable: String,
    /// Whether a shell script or `kubectl` runs there, which has to name any program that it starts.
    pub is_script: bool,
    /// The Python programs and the scripts that its command starts.
    pub started: Vec<usize>,
}

/// Whether a program is named like a command-line tool. Such a tool runs as its user, and not as a
/// ServiceAccount.
pub(crate) fn is_for_people(program: &Program) -> bool {
    let name = plain(&program.name);
    name.starts_with("kubectl") || name.ends_with("ctl") || name.ends_with("cli")
}

/// Normalizes a name, so that a folder, a binary and an image can be compared.
fn plain(name: &str) -> String {
    let letters = name.chars().filter(char::is_ascii_alphanumeric);
    letters.collect::<String>().to_lowercase()
}

/// The service accounts that the manifests bind to something.
pub(super) fn bound_accounts(cluster: Cluster) -> Vec<Account> {
    let mut names = BTreeSet::new();
    for binding in cluster.manifests.rbac() {
        for subject in binding
            .subjects
            .iter()
            .filter(|it| it.kind == "ServiceAccount")
        {
            let namespace = if subject.namespace.is_empty() {
                &binding.namespace
            } else {
                &subject.namespace
            };
            names.insert((namespace, &subject.name));
        }
    }
    let accounts = names
        .into_iter()
        .map(|(namespace, name)| Account::new(cluster, namespace, name));
    accounts.collect()
}

pub(super) fn all(cluster: Cluster, programs: Programs) -> Vec<Runner> {
    let (mut runners, shared) = (Vec::new(), launch::of_cluster(cluster.manifests));
    for workload in cluster.manifests.workloads() {
        let account = Account::new(cluster, workload.namespace, workload.service_account);
        for container in &workload.containers {
            let (path, arguments) = launch::command_line(container);
            let executable = file_name(&path).to_owned();
            let has_script = container
                .command
                .iter()
                .chain(&container.args)
                .any(|it| ["-c", "-ec"].contains(it));
            let is_shell = container
                .command
                .first()
                .is_some_and(|first| first.ends_with("sh"));
            let is_script = executable == "kubectl" || is_shell && has_script;
            let mut launch = Launch {
                path: Some(path)
                    .filter(|path| !(path.is_empty() || is_script || path.ends_with(".sh"))),
                arguments: Some(arguments),
                ..shared.clone()
            };
            launch::configure(&mut launch, cluster.manifests, &workload, container);
            let name_starts = container.image.len() - file_name(container.image).len();
            let tag_starts = container.image[name_starts..]
                .find([':', '@'])
                .map(|at| name_starts + at);
            runners.push(Runner {
                account: account.clone(),
                launch,
                workload: Some(format!("{} {}", workload.kind, workload.name)),
                container: container.name.to_owned(),
                image: container.image[..tag_starts.unwrap_or(container.image.len())].to_owned(),
                executable,
                is_script,
                started: commands::of_container(cluster.manifests, &workload, container)
                    .map(|it| programs.repository.started_by(&it).to_vec())
                    .unwrap_or_default(),
            });
        }
    }
    if runners.is_empty() {
        runners.extend(bound_accounts(cluster).into_iter().map(|account| Runner {
            account,
            launch: shared.clone(),
            workload: None,
            container: String::new(),
            image: String::new(),
            executable: String::new(),
            is_script: false,
            started: Vec::new(),
        }));
    }
    runners
}

impl Runner {
    fn image_name(&self) -> &str {
        file_name(&self.image)
    }

    fn is_image_of(&self, build: &Build) -> bool {
        let names = build.images.iter().map(|image| file_name(image));
        names
            .map(|name| name.trim_end_matches(ARCHITECTURE))
            .any(|name| name == self.image_name())
    }

    /// The build that says how the container's image starts a program.
    pub(super) fn build<'p>(&self, programs: Programs<'p>, number: usize) -> Option<&'p Build> {
        let mut entry_points = programs
            .builds_of(number)
            .filter(|build| build.is_entry_point);
        let named = entry_points.clone().find(|build| self.is_image_of(build));
        named.or_else(|| {
            entry_points
                .next()
                .filter(|_| entry_points.next().is_none())
        })
    }

    /// The strongest reason to think that the container runs this program.
    pub(super) fn clue(&self, programs: Programs, number: usize) -> Option<Clue> {
        let program = &programs.repository.programs()[number];
        if program.is_of_workload
            || self
                .started
                .iter()
                .any(|it| !programs.repository.programs()[*it].is_of_workload)
        {
            return (!program.is_of_workload && self.started.contains(&number))
                .then_some(Clue::File);
        }
        let [executable, image, container] =
            [&*self.executable, self.image_name(), &self.container].map(plain);
        let folder = Some(file_name(&program.folder)).filter(|name| *name != "cmd");
        let names = Vec::from_iter(
            folder
                .into_iter()
                .chain([&*program.name])
                .map(plain)
                .filter(|it| !it.is_empty()),
        );
        let built = programs
            .builds_of(number)
            .filter_map(|build| build.executable.as_deref());
        let executables = Vec::from_iter(built.map(plain).chain(names.clone()));

        let words = self
            .launch
            .arguments
            .iter()
            .flatten()
            .chain([&self.executable]);
        let mut words = words.map(|word| plain(file_name(word)));
        if self.workload.is_none()
            || self.is_script && !words.any(|word| executables.contains(&word) || word == MANAGER)
        {
            return None;
        }
        // With no command, or with a script as one, the image decides what runs.
        let is_default = self.launch.path.is_none();
        let may_be_entry = is_default || executables.contains(&executable);
        let runs = if executable.is_empty() {
            &container
        } else {
            &executable
        };
        let mut modules = programs.repository.module_names().iter();
        let is_of_module = modules.any(|module| plain(module) == image);
        let clues = [
            (
                Clue::Path,
                may_be_entry
                    && program.folder.contains('/')
                    && self.image.ends_with(&format!("/{}", program.folder)),
            ),
            (
                Clue::Build,
                may_be_entry
                    && programs
                        .builds_of(number)
                        .any(|build| self.is_image_of(build)),
            ),
            (Clue::Command, executables.contains(&executable)),
            (Clue::Image, names.contains(&image)),
            (
                Clue::Manager,
                runs == MANAGER && programs.repository.needs(number).has_manager,
            ),
            (
                Clue::EntryPoint,
                is_default
                    && is_of_module
                    && programs.builds_of(number).any(|build| build.is_entry_point),
            ),
            (
                Clue::Resemblance,
                names
                    .iter()
                    .any(|name| image.ends_with(name) || container == *name),
            ),
            (Clue::Module, is_of_module),
        ];
        clues
            .into_iter()
            .find_map(|(clue, holds)| holds.then_some(clue))
    }

    /// Whether the image is evidently the repository's. Manifests often include other projects,
    /// and those have a `manager` or a `controller` too.
    pub(super) fn has_own_image(&self, programs: Programs) -> bool {
        let (image, mut modules) = (
            plain(&self.image),
            programs.repository.module_names().iter(),
        );
        modules.any(|module| image.contains(&plain(module)))
            || programs.builds.iter().any(|it| self.is_image_of(it))
    }

    /// Whether the container gives the repository's image a subcommand that this program has.
    pub(super) fn starts_subcommand(&self, programs: Programs, process: &Process) -> bool {
        self.has_own_image(programs) && !process.subcommands().is_empty()
    }

    /// How many of a program's folders the image or the workload is named after.
    pub(super) fn likeness(&self, program: &Program) -> usize {
        let names = plain(&format!(
            "{}{}",
            self.image_name(),
            self.workload.as_deref().unwrap_or_default()
        ));
        program
            .folder
            .split('/')
            .map(plain)
            .filter(|it| !it.is_empty() && names.contains(it))
            .count()
    }

    /// Whether nothing rules out that the container runs one of the programs, though no name says so.
    pub(super) fn may_run_any(&self) -> bool {
        !self.is_script && !self.executable.ends_with(".sh")
    }

    /// Whether both run the same executable of the same image.
    pub(super) fn starts_like(&self, other: &Self) -> bool {
        self.image == other.image
            && (self.executable == other.executable || self.executable.is_empty())
    }

    pub(super) fn reason(&self, clue: Clue, build: Option<&Build>) -> String {
        let Self {
            executable,
            container,
            ..
        } = self;
        let (workload, image) = (
            self.workload.as_deref().unwrap_or_default(),
            self.image_name(),
        );
        match (clue, build) {
            (Clue::Path, _) => format!("{workload} runs the image `{}`", self.image),
            (Clue::File, _) => format!("the command of {workload} starts it"),
            (Clue::Command, _) => format!("{workload} runs `{executable}`"),
            (Clue::Manager, _) => {
                format!("{workload} runs `{MANAGER}`, and the program starts a manager")
            }
            (Clue::Build | Clue::EntryPoint, Some(Build { file, .. })) => {
                format!(
                    "{workload} runs the image `{image}`, and `{file}` makes the program its entry point"
                )
            }
            (Clue::Resemblance, _) => {
                format!("{workload} runs the image `{image}` as `{container}`")
            }
            _ => format!("{workload} runs the image `{image}`"),
        }
    }
}

//! Dockerfiles and `docker build`.

use std::collections::BTreeSet;

use rbacproof_source::tree::file_name;

use super::shell::{self, Arguments, Machine, PATH, Scope, assignment, destination, substitute};
use super::{
    Build, Found, Programs, ROOT, Repository, UNKNOWN, Variables, image_name, join, known, parent,
};

/// The options of `docker build` that take no value.
#[rustfmt::skip]
const SWITCHES: [&str; 11] = [
    "pull", "push", "load", "rm", "force-rm", "no-cache", "q", "quiet", "squash", "compress", "layers",
];

/// The arguments that Docker sets itself. Any one platform will do.
#[rustfmt::skip]
const PLATFORM: [(&str, &str); 3] = [
    ("TARGETOS", "linux"), ("TARGETARCH", "amd64"), ("TARGETPLATFORM", "linux/amd64"),
];

/// The init processes that run the command after their `--`.
const INITS: [&str; 3] = ["tini", "dumb-init", "catatonit"];

pub(super) fn is_dockerfile(name: &str) -> bool {
    let name = name.to_lowercase();
    let is_kind = |part| ["dockerfile", "containerfile"].contains(&part);
    name.split(['.', '-', '_']).any(is_kind)
        && ![".dockerignore", ".md", ".go"]
            .iter()
            .any(|end| name.ends_with(end))
}

/// One way in which a Dockerfile is built.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Image {
    pub names: Vec<String>,
    pub arguments: Variables,
    file: String,
    context: String,
    target: Option<String>,
}

impl Image {
    /// Reads the words after `docker build`. `input` is the file that is piped to it.
    pub(super) fn new(words: &[&str], folder: &str, input: Option<String>) -> Option<Self> {
        let arguments = Arguments::new(words, |name| !SWITCHES.contains(&name));
        let contexts = Vec::from_iter(arguments.operands.iter().filter(|word| **word != UNKNOWN));
        let [context] = contexts[..] else { return None };
        let context = join(folder, context);
        let file = match arguments.last(&["f", "file"]) {
            Some("-") => input?,
            Some(file) => join(folder, file),
            None => join(&context, "Dockerfile"),
        };
        let argument = |word: &str| assignment(word).unwrap_or((word.into(), UNKNOWN.into()));
        Some(Self {
            names: arguments
                .all(&["t", "tag"])
                .filter_map(image_name)
                .collect(),
            arguments: arguments.all(&["build-arg"]).map(argument).collect(),
            target: arguments.last(&["target"]).map(str::to_lowercase),
            file,
            context,
        })
    }
}

/// Reads the images that other files ask for, and each Dockerfile whose last stage none asks for.
pub(super) fn read(repository: &Repository, dockerfiles: &[String], found: &Found) -> Vec<Build> {
    let (mut builds, mut done, mut last) = (Vec::new(), BTreeSet::new(), "");
    let mut images = Vec::from_iter(BTreeSet::from_iter(&found.images));
    images.sort_by_key(|image| &image.file);
    for image in images {
        // All builds of a Dockerfile share one allowance.
        if std::mem::replace(&mut last, &image.file) != image.file {
            repository.work.set(0);
        }
        let stages = stages(repository, image, found).unwrap_or_default();
        let stage = stages
            .iter()
            .rfind(|stage| image.target.is_none() || stage.name == image.target);
        let own = stage
            .map(|stage| stage.builds(repository, image))
            .unwrap_or_default();
        done.extend(
            (image.target.is_none() && own.iter().any(|it| !it.program.is_empty()))
                .then_some(&image.file),
        );
        builds.extend(own);
    }
    for file in dockerfiles.iter().filter(|file| !done.contains(file)) {
        repository.work.set(0);
        // Go needs the whole module, so that is the context unless a command says otherwise.
        let context = repository.module(parent(file)).unwrap_or(ROOT).into();
        let image = Image {
            file: file.clone(),
            context,
            ..Image::default()
        };
        let stages = stages(repository, &image, found).unwrap_or_default();
        for (index, stage) in stages.iter().enumerate() {
            // An earlier stage with an entry point is an image too, for `--target`.
            if index + 1 == stages.len() || (stage.entry_point.is_some() && !stage.is_base) {
                builds.extend(stage.builds(repository, &image));
            }
        }
    }
    builds
}

#[derive(Clone, Default)]
struct Stage {
    name: Option<String>,
    /// Whether a later stage starts from this one.
    is_base: bool,
    machine: Machine,
    /// WORKDIR, with both ARG and ENV.
    scope: Scope,
    environment: Variables,
    entry_point: Option<Vec<String>>,
    /// Whether ENTRYPOINT is in shell form, which ignores CMD.
    ignores_command: bool,
    command: Vec<String>,
    has_own_command: bool,
}

/// Each instruction's keyword and text, with continued lines joined. A here-document is the text of
/// a `RUN` that has nothing else, and is otherwise left out.
fn instructions(text: &str) -> Vec<(String, String)> {
    let lines = text.lines().map(str::trim_end);
    let text = Vec::from_iter(
        lines.filter(|line| !line.is_empty() && !line.trim_start().starts_with('#')),
    );
    let text = text.join("\n").replace("\\\n", "");
    let (mut lines, mut instructions) = (text.lines().map(str::trim), Vec::new());
    while let Some(line) = lines.next() {
        let (keyword, rest) = line.split_once([' ', '\t']).unwrap_or((line, ""));
        let mut rest = rest.trim().to_owned();
        if let Some((before, after)) = rest
            .split_once("<<")
            .filter(|(_, after)| !after.starts_with(['<', ' ']))
        {
            let end = after
                .split(' ')
                .next()
                .unwrap_or(after)
                .trim_matches(['-', '"', '\'']);
            let body = Vec::from_iter(lines.by_ref().take_while(|line| *line != end));
            if before.split_whitespace().all(|word| word.starts_with("--")) && !after.contains(' ')
            {
                rest = format!("{before}{}", body.join("\n"));
            }
        }
        instructions.push((keyword.to_uppercase(), rest));
    }
    instructions
}

fn stages(repository: &Repository, image: &Image, found: &Found) -> Option<Vec<Stage>> {
    let mut globals = Variables::from(PLATFORM.map(|(name, value)| (name.into(), value.into())));
    let mut stages = Vec::<Stage>::new();
    for (keyword, text) in instructions(&repository.text(&image.file)?) {
        repository
            .spend(16 * stages.len() + stages.last().map_or(0, |stage| stage.scope.size()))
            .then_some(())?;
        let variables = stages
            .last()
            .filter(|_| keyword != "FROM")
            .map_or(&globals, |stage| &stage.scope.variables);
        let words = serde_json::from_str(&text)
            .ok()
            .or_else(|| shlex::split(&substitute(repository, &text, variables)));
        let words: Vec<String> = words.unwrap_or_else(|| vec![UNKNOWN.into()]);
        let borrowed = Vec::from_iter(words.iter().map(String::as_str));
        let arguments = Arguments::new(&borrowed, |_| false);
        if keyword == "FROM" {
            let stage = Stage::start(repository, &mut stages, &arguments.operands)?;
            stages.push(stage);
        } else if keyword == "ARG" {
            for word in &words {
                let (name, default) = assignment(word)
                    .map_or((word.clone(), None), |(name, value)| (name, Some(value)));
                let value = image
                    .arguments
                    .get(&name)
                    .or(default.as_ref())
                    .or(globals.get(&name));
                let value = value.filter(|value| repository.spend(value.len())).cloned();
                match stages.last_mut() {
                    Some(stage) if stage.environment.contains_key(&name) => {}
                    Some(stage) => stage.scope.variables.extend(Some(name).zip(value)),
                    None => globals.extend(Some(name).zip(value)),
                }
            }
        } else if let Some((stage, earlier)) = stages.split_last_mut() {
            match keyword.as_str() {
                "COPY" | "ADD" => drop(stage.copy(repository, &arguments, earlier, image, found)),
                "RUN" => stage.run(repository, &text, &arguments, image),
                _ => stage.set(&keyword, &text, words),
            }
        }
    }
    repository.spend(0).then_some(stages)
}

impl Stage {
    fn start(repository: &Repository, earlier: &mut [Self], words: &[&str]) -> Option<Self> {
        let base = words.first()?.to_lowercase();
        let mut stage = Self::default();
        stage.scope.folder = if file_name(&base).starts_with("golang:") {
            "/go"
        } else {
            "/"
        }
        .into();
        if let Some(base) = earlier
            .iter_mut()
            .rfind(|stage| stage.name.as_ref() == Some(&base))
        {
            base.machine.made.clear();
            let paths = base
                .machine
                .executables
                .0
                .keys()
                .map(|path| path.len() + 16)
                .sum::<usize>();
            let words = base
                .entry_point
                .iter()
                .flatten()
                .chain(&base.command)
                .map(|word| word.len() + 16)
                .sum::<usize>();
            repository.spend(paths + words + shell::size(&base.machine.sources));
            stage = Self {
                is_base: false,
                has_own_command: false,
                ..base.clone()
            };
            base.is_base = true;
        }
        stage.name = words.get(2).map(|name| name.to_lowercase());
        Some(stage)
    }

    fn set(&mut self, keyword: &str, text: &str, mut words: Vec<String>) {
        let is_shell = !text.starts_with('[');
        match keyword {
            "WORKDIR" => self.scope.folder = join(&self.scope.folder, &words.join(" ")),
            "ENV" => {
                let pairs = match words.split_first() {
                    Some((name, value)) if !name.contains('=') => {
                        vec![(name.clone(), value.join(" "))]
                    }
                    _ => words.iter().filter_map(|word| assignment(word)).collect(),
                };
                self.scope.variables.extend(pairs.clone());
                self.environment.extend(pairs);
            }
            "ENTRYPOINT" | "CMD" => {
                if is_shell && text.contains([';', '&', '|', '<', '>', '`']) {
                    words = vec![UNKNOWN.into()];
                } else if is_shell && text.contains('$') {
                    // The shell expands these when the container starts, in its own environment.
                    words = shlex::split(&shell::expand(text, |_, _| None)).unwrap_or(words);
                }
                if is_shell && words.first().is_some_and(|word| word == "exec") {
                    words.remove(0);
                }
                if keyword == "CMD" {
                    (self.command, self.has_own_command) = (words, true);
                } else {
                    (self.entry_point, self.ignores_command) = (Some(words), is_shell);
                    self.command.retain(|_| self.has_own_command);
                }
            }
            _ => {}
        }
    }

    fn run(
        &mut self,
        repository: &Repository,
        mut script: &str,
        arguments: &Arguments,
        image: &Image,
    ) {
        for mount in arguments.all(&["mount"]) {
            let fields = Variables::from_iter(mount.split(',').filter_map(assignment));
            let field = |names: &[&str]| {
                names
                    .iter()
                    .find_map(|name| fields.get(*name))
                    .map(String::as_str)
            };
            if let (None | Some("bind"), None, Some(target)) = (
                field(&["type"]),
                field(&["from"]),
                field(&["target", "dst"]),
            ) {
                let source = join(
                    &image.context,
                    &format!("./{}", field(&["source", "src"]).unwrap_or(".")),
                );
                self.machine
                    .sources
                    .insert(join(&self.scope.folder, target), source);
            }
        }
        while script.starts_with("--") {
            script = script
                .split_once([' ', '\t'])
                .map_or("", |(_, rest)| rest.trim_start());
        }
        let words = serde_json::from_str::<Vec<String>>(script).ok();
        let joined = words.and_then(|words| shlex::try_join(words.iter().map(String::as_str)).ok());
        self.machine.run(
            repository,
            joined.as_deref().unwrap_or(script),
            &self.scope,
            0,
        );
    }

    fn copy(
        &mut self,
        repository: &Repository,
        arguments: &Arguments,
        earlier: &[Self],
        image: &Image,
        found: &Found,
    ) -> Option<()> {
        let (to, sources) = arguments.operands.split_last()?;
        let folder = self.scope.folder.clone();
        for source in sources
            .iter()
            .take_while(|_| repository.spend(folder.len() + to.len() + 16 * earlier.len()))
        {
            let (path, name) = (
                join(&image.context, &format!("./{source}")),
                file_name(source),
            );
            let mut copies = Programs::default();
            if let Some(from) = arguments.last(&["from"]).map(str::to_lowercase) {
                let named = earlier
                    .iter()
                    .rfind(|stage| stage.name.as_ref() == Some(&from));
                let stage = named.or_else(|| earlier.get(from.parse::<usize>().ok()?))?;
                copies = shell::copies(
                    repository,
                    &stage.machine.executables,
                    &join("/", source),
                    to,
                    &folder,
                );
            } else if repository.is_file(&path) {
                let copy = destination(&folder, to, name);
                // A package may be copied file by file.
                if name.ends_with(".go") {
                    shell::settle(
                        &mut self.machine.sources,
                        join(parent(&copy), "*.go"),
                        join(parent(&path), "*.go"),
                    );
                }
                self.machine.sources.insert(copy, path);
            } else if repository.locate(&path).is_some() {
                // A copy of the whole context is for its code, not for what may have been built in it.
                if path != image.context {
                    copies = shell::copies(repository, &found.executables, &path, to, &folder);
                }
                self.machine.sources.insert(join(&folder, to), path);
            } else if name == "*" || name == "*.go" {
                copies = shell::copies(repository, &found.executables, &path, to, &folder);
                self.machine
                    .sources
                    .insert(join(&folder, to), parent(&path).into());
            } else {
                copies = shell::copies(repository, &found.executables, &path, to, &folder);
                // Release tools move an executable to a folder of their own, but keep its name.
                if copies.0.is_empty() && known(name).is_some() {
                    copies.add(&destination(&folder, to, name), found.executables.get(name));
                }
            }
            // Whatever else lands on an executable replaces it.
            self.machine
                .executables
                .0
                .remove(&destination(&folder, to, name));
            self.machine.executables.0.extend(copies.0);
        }
        Some(())
    }

    /// One build for each executable in the stage, and one with no program if its entry point is something else.
    fn builds(&self, repository: &Repository, image: &Image) -> Vec<Build> {
        let entry_point = match self.entry_point.as_deref().unwrap_or_default() {
            [init, dashes, rest @ ..] if dashes == "--" && INITS.contains(&file_name(init)) => rest,
            whole => whole,
        };
        let (command, entry, default) = match (entry_point, self.command.as_slice()) {
            ([command, entry @ ..], _) if self.ignores_command => {
                (command.as_str(), entry, &[][..])
            }
            ([command, entry @ ..], default) => (command.as_str(), entry, default),
            ([], [command, default @ ..]) => (command.as_str(), &[][..], default),
            ([], []) => (UNKNOWN, &[][..], &[][..]),
        };
        let executables = &self.machine.executables;
        let path = if command.contains('/') {
            Some(join(&self.scope.folder, command))
        } else {
            let folders = self
                .environment
                .get("PATH")
                .into_iter()
                .flat_map(|path| path.split(':'));
            folders
                .chain(PATH)
                .map(|folder| join(folder, command))
                .find(|path| executables.0.contains_key(path))
        };
        let is_known = |word: &&String| !word.contains(UNKNOWN);
        let build = |(executable, program): (&String, &Option<String>)| {
            let mut build = Build::new(program.as_ref()?, executable, &image.file);
            if path.as_ref() == Some(executable) {
                build.is_entry_point = true;
                build.images.clone_from(&image.names);
                build.entry_arguments = entry.iter().take_while(is_known).cloned().collect();
                build.default_arguments = default.iter().take_while(is_known).cloned().collect();
            }
            build.environment.clone_from(&self.environment);
            build
                .environment
                .retain(|name, value| is_known(&name) && is_known(&&*value));
            Some(build)
        };
        let built = executables
            .0
            .iter()
            .take_while(|_| repository.spend(self.scope.size()));
        let mut all = Vec::from_iter(built.filter_map(build));
        if all.iter().all(|it| !it.is_entry_point) && known(command).is_some() {
            let (name, program) = (command.to_owned(), Some(String::new()));
            all.extend(build((&name, &program)).map(|it| Build {
                is_entry_point: true,
                images: image.names.clone(),
                entry_arguments: entry.to_vec(),
                default_arguments: default.to_vec(),
                ..it
            }));
        }
        all
    }
}

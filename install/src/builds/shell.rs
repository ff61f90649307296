//! The shell commands of a recipe or a `RUN`, and the executables that they leave behind.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use rbacproof_source::tree::file_name;
use regex::{Captures, Regex};

use super::{
    Build, Programs, Repository, UNKNOWN, Variables, ancestors, docker, go, join, ko, make,
};

/// The folders that exist in most images, and in which a bare command is looked up.
pub(super) const PATH: [&str; 7] = [
    "/go/bin",
    "/usr/local/sbin",
    "/usr/local/bin",
    "/usr/sbin",
    "/usr/bin",
    "/sbin",
    "/bin",
];

/// The words that may stand before a command.
const PREFIXES: [&str; 9] = [
    "if", "then", "else", "do", "{", "env", "exec", "time", "export",
];

/// A command and the operator that ends it. `shlex` splits words, but knows no operators.
static COMMAND: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"(?s)((?:'[^']*'|"(?:\\.|[^"\\])*"|\\.|>&|[^;&|()\n])*)(.?)"#).ok()
});

/// A `for` loop over plain words: its variable, its words and its body.
static LOOP: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"(?s)\bfor (\w+) in ([\w\s./-]+);\s*do\s(.*?;)\s*done\b").ok());

/// Replaces each `$NAME`, `${…}` and `$(…)` by what `value` makes of its bracket and its inside.
pub(super) fn expand(
    mut text: &str,
    mut value: impl FnMut(Option<char>, &str) -> Option<String>,
) -> String {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once('$') {
        let bracket = rest.chars().next().filter(|first| "({".contains(*first));
        let (inside, end) = if bracket.is_some() {
            let mut depth = 0;
            let close = rest.find(|next| {
                depth += i64::from("({".contains(next)) - i64::from(")}".contains(next));
                depth == 0
            });
            close.map_or((UNKNOWN, rest.len()), |close| (&rest[1..close], close + 1))
        } else {
            let name = rest.find(|next| !is_in_name(next)).unwrap_or(rest.len());
            let end = name.max(rest.chars().next().map_or(0, char::len_utf8));
            (&rest[..end], end)
        };
        expanded.extend([before, value(bracket, inside).as_deref().unwrap_or(UNKNOWN)]);
        text = &rest[end..];
    }
    expanded + text
}

/// Expands `$NAME`, `${NAME}` and `${NAME:-default}`, as a shell and Docker do.
pub(super) fn substitute(repository: &Repository, text: &str, variables: &Variables) -> String {
    expand(text, |_, inside| {
        let value = match inside.split_once(":-") {
            Some((name, default)) => variables
                .get(name)
                .filter(|value| !value.is_empty())
                .map_or(default, String::as_str),
            None => variables.get(inside)?,
        };
        (repository.spend(value.len()) && !value.contains('$')).then(|| value.into())
    })
}

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

/// The two sides of `NAME=value`.
pub(super) fn assignment(word: &str) -> Option<(String, String)> {
    let (name, value) = word.split_once('=')?;
    name.chars()
        .all(is_in_name)
        .then(|| (name.into(), value.into()))
}

/// The bytes that a copy of `variables` takes.
pub(super) fn size(variables: &Variables) -> usize {
    variables
        .iter()
        .map(|(name, value)| name.len() + value.len() + 16)
        .sum()
}

/// The arguments of a command, told apart.
#[derive(Default)]
pub(super) struct Arguments<'a> {
    options: Vec<(&'a str, &'a str)>,
    pub operands: Vec<&'a str>,
}

impl<'a> Arguments<'a> {
    /// `takes_value` says whether an option, without its dashes, takes the next word.
    pub(super) fn new(words: &[&'a str], takes_value: impl Fn(&str) -> bool) -> Self {
        let (mut words, mut arguments) = (words.iter().copied(), Self::default());
        while let Some(word) = words.next() {
            let name = word.trim_start_matches('-');
            match name.split_once('=') {
                _ if name == word => arguments.operands.push(word),
                Some(option) => arguments.options.push(option),
                None if takes_value(name) => arguments
                    .options
                    .push((name, words.next().unwrap_or(UNKNOWN))),
                None => arguments.options.push((name, "true")),
            }
        }
        arguments
    }

    pub(super) fn all(&self, names: &[&str]) -> impl Iterator<Item = &'a str> {
        self.options
            .iter()
            .filter(|(name, _)| names.contains(name))
            .map(|(_, value)| *value)
    }

    pub(super) fn last(&self, names: &[&str]) -> Option<&'a str> {
        self.all(names).last()
    }
}

/// Where a command runs.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Scope {
    pub folder: String,
    pub variables: Variables,
    /// The variables on the command line of `make`, which win over those of a Makefile.
    pub overrides: Variables,
}

impl Scope {
    pub(super) fn size(&self) -> usize {
        self.folder.len() + size(&self.variables) + size(&self.overrides)
    }
}

/// The developer's machine or a stage of an image, after some commands.
#[derive(Clone, Default)]
pub(super) struct Machine {
    /// Where in the repository each copied file or folder comes from.
    pub sources: Variables,
    pub executables: Programs,
    /// The images that `docker` is asked for, and those that `ko` builds.
    pub images: Vec<docker::Image>,
    pub ko_builds: Vec<Build>,
    /// The targets of `make` that need not be made again.
    pub made: BTreeSet<(String, Scope)>,
}

impl Machine {
    /// The path in the repository that `path` is a copy of.
    pub(super) fn source(&self, path: &str) -> Option<String> {
        ancestors(path).find_map(|folder| {
            Some(join(
                self.sources.get(folder)?,
                &format!("./{}", path.strip_prefix(folder)?),
            ))
        })
    }

    pub(super) fn run(
        &mut self,
        repository: &Repository,
        script: &str,
        scope: &Scope,
        depth: usize,
    ) -> Option<()> {
        repository.spend(script.len()).then_some(())?;
        // The operators inside `$(…)` must not end the command around it.
        let script = expand(script, |bracket, inside| {
            (bracket != Some('(')).then(|| format!("${{{inside}}}"))
        });
        let script = LOOP.as_ref()?.replace_all(&script, |found: &Captures| {
            let (_, [name, words, body]) = found.extract();
            let words = words
                .split_whitespace()
                .take_while(|word| repository.spend(word.len().saturating_mul(body.len())));
            String::from_iter(words.map(|word| body.replace(&format!("${{{name}}}"), word)))
        });
        let (mut scope, mut outer, mut piped) = (scope.clone(), Vec::new(), None);
        for command in COMMAND.as_ref()?.captures_iter(&script) {
            let (_, [text, operator]) = command.extract();
            repository.spend(text.len() + scope.size()).then_some(())?;
            let words = shlex::split(&substitute(repository, text, &scope.variables))?;
            let words = words.iter().map(String::as_str);
            let words =
                Vec::from_iter(words.take_while(|word| {
                    !word.trim_start_matches(['1', '2']).starts_with(['<', '>'])
                }));
            let is_prefix = |word: &str| PREFIXES.contains(&word) || assignment(word).is_some();
            let (prefix, words) =
                words.split_at(words.iter().take_while(|word| is_prefix(word)).count());
            let mut own = scope.clone();
            own.variables
                .extend(prefix.iter().filter_map(|word| assignment(word)));
            let input = piped.take();
            match words {
                // An assignment may lie in a branch, so only a first one is believed.
                [] => {
                    for (name, value) in own.variables {
                        settle(&mut scope.variables, name, value);
                    }
                }
                ["for", name, ..] => drop(scope.variables.insert((*name).into(), UNKNOWN.into())),
                ["cd" | "pushd", folder] if *folder != "-" => {
                    scope.folder = join(&scope.folder, folder)
                }
                ["cd" | "pushd" | "popd", ..] => scope.folder = join("/", UNKNOWN),
                ["cat", file] if operator == "|" => piped = Some(join(&scope.folder, file)),
                [tool, rest @ ..] => match (file_name(tool), rest) {
                    // `xx-go` is the wrapper of `go` that Docker recommends for cross-compiling.
                    ("go" | "xx-go", ["build" | "install", ..]) => {
                        go::build(repository, self, rest, &own)
                    }
                    ("ko", ["build" | "publish", rest @ ..]) => {
                        self.ko_builds.extend(ko::build(repository, rest, &own))
                    }
                    ("make", _) => drop(make::run(repository, self, rest, &own, depth)),
                    ("cp" | "mv" | "ln" | "install", _) => {
                        let arguments =
                            Arguments::new(rest, |name| ["m", "o", "g", "t"].contains(&name));
                        if let [from, to] = arguments.operands[..] {
                            let copies = copies(
                                repository,
                                &self.executables,
                                &join(&own.folder, from),
                                to,
                                &own.folder,
                            );
                            self.add(copies);
                        }
                    }
                    (
                        "docker" | "podman" | "buildah" | "nerdctl" | UNKNOWN,
                        ["build" | "bud", rest @ ..] | ["buildx" | "image", "build", rest @ ..],
                    ) => {
                        // Only a tag tells that an unknown tool builds an image.
                        let image = docker::Image::new(rest, &own.folder, input);
                        self.images.extend(
                            image.filter(|image| *tool != UNKNOWN || !image.names.is_empty()),
                        );
                    }
                    _ => {}
                },
            }
            match operator {
                "(" => outer.push(scope.clone()),
                // A pattern of `case` has no opening bracket.
                ")" => scope = outer.pop().unwrap_or(scope),
                "'" | "\"" => return None,
                _ => {}
            }
        }
        Some(())
    }

    pub(super) fn add(&mut self, executables: Programs) {
        for (path, program) in executables.0 {
            self.executables.add(&path, program.as_deref());
        }
    }
}

/// Sets a variable, which is unknown from then on if it had another value.
pub(super) fn settle(variables: &mut Variables, name: String, value: String) {
    let old = variables.entry(name).or_insert_with(|| value.clone());
    if *old != value {
        *old = UNKNOWN.into();
    }
}

/// The path of the file `name` once it is written to `to`, which may be a file or a folder.
pub(super) fn destination(folder: &str, to: &str, name: &str) -> String {
    let path = join(folder, to);
    if ["", ".", ".."].contains(&file_name(to)) || path == folder || PATH.contains(&path.as_str()) {
        join(&path, name)
    } else {
        path
    }
}

/// The executables that result from copying `from`: a file, a folder, or a pattern that ends in `*`.
pub(super) fn copies(
    repository: &Repository,
    executables: &Programs,
    from: &str,
    to: &str,
    folder: &str,
) -> Programs {
    let (prefix, mut copies) = (from.trim_end_matches('*'), Programs::default());
    for (path, program) in executables
        .starting_with(prefix)
        .take_while(|(path, _)| repository.spend(path.len() + to.len() + folder.len()))
    {
        let copy = match path[prefix.len()..].split_once('/') {
            None if prefix != from || path == from => destination(folder, to, file_name(path)),
            Some(("", inner)) => join(&join(folder, to), inner),
            _ => continue,
        };
        copies.add(&copy, program);
    }
    copies
}

//! Runs a container's command as a shell script, with the scripts that it starts.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use rbacproof_source::tree::file_name;
use rbacproof_source::{Source, Span};

use super::{command_lines, is_kubectl, run, syntax};
use crate::conditions::Term;
use crate::flow::spelling::{UNKNOWN, is_constant};
use crate::flow::tree::{self, Place};
use crate::flow::{
    self, Analysis, Arguments, Atom, Code, Invocation, Item, Language, Machine, Owner, Value,
};
use crate::{Command, Gap};

/// The most scripts that one command is followed into.
const MAX_SCRIPTS: usize = 32;

const SHELLS: [&str; 7] = ["sh", "bash", "ash", "dash", "zsh", "source", "."];

/// The commands that run the one in their arguments.
const WRAPPERS: [&str; 11] = [
    "exec",
    "env",
    "timeout",
    "xargs",
    "sudo",
    "nohup",
    "time",
    "eval",
    "tini",
    "dumb-init",
    "nice",
];

/// The files of a repository that an image may hold.
pub(crate) struct Files<'f> {
    pub root: &'f Path,
    /// From the root.
    pub paths: &'f [PathBuf],
}

impl Files<'_> {
    /// The file whose path ends most like one in an image.
    fn read(&self, path: &str) -> Option<Source> {
        let likeness = |own: &Path| {
            own.iter()
                .rev()
                .zip(path.rsplit('/'))
                .take_while(|(a, b)| a == b)
                .count()
        };
        let best = self
            .paths
            .iter()
            .filter(|it| it.ends_with(file_name(path)))
            .max_by_key(|it| (likeness(it), Reverse(it.iter().count())))?;
        Source::read_as(&self.root.join(best), best.to_string_lossy()).ok()
    }
}

struct Shell<'s> {
    command: &'s Command,
    files: &'s Files<'s>,
    /// For each script, the name that it is run by, and the manifest that has its text.
    scripts: Vec<(String, Option<Span>)>,
}

/// The script of `sh -c SCRIPT`, or else the words as one line.
fn script_of(words: &[String]) -> String {
    let is_option = |it: &&String| it.starts_with('-') && !it.starts_with("--") && it.contains('c');
    let after_shell = words
        .iter()
        .skip_while(|it| !SHELLS.contains(&file_name(it)));
    if let Some(script) = after_shell
        .skip_while(|it| !is_option(it))
        .find(|it| !it.starts_with('-') && *it != "pipefail")
    {
        return script.clone();
    }
    // The kubelet fills `$(NAME)` in.
    let quoted = |word: &String| match word
        .split_once("$(")
        .and_then(|(before, rest)| Some((before, rest.split_once(')')?)))
    {
        Some((before, (name, after))) if !word.contains('\'') => {
            format!("'{before}'\"${{{name}}}\"'{after}'")
        }
        _ => format!("'{}'", word.replace('\'', "'\"'\"'")),
    };
    Vec::from_iter(words.iter().map(quoted)).join(" ")
}

/// The calls of kubectl that a command leads to, and the other commands that it runs. Also gives the first script's name.
pub(crate) fn analyse(command: &Command, files: &Files) -> (Analysis, Option<String>) {
    let mut shell = Shell {
        command,
        files,
        scripts: vec![(String::new(), Some(command.at.clone()))],
    };
    let mut sources = vec![Source::new(command.at.file(), script_of(&command.words))];
    let mut next = 0;
    while let Some(source) = sources.get(next).cloned() {
        for word in source
            .text()
            .split(|it: char| it.is_whitespace() || "'\";()".contains(it))
            .filter(|it| !it.is_empty())
        {
            let name = file_name(word);
            let may_be_script = name.ends_with(".sh")
                || command.files.contains_key(name)
                || next == 0 && command.words[0] == word && !is_kubectl(word);
            if may_be_script
                && sources.len() < MAX_SCRIPTS
                && shell.scripts.iter().all(|it| it.0 != name)
                && let Some((script, origin)) = shell
                    .read(word)
                    .filter(|it| name.ends_with(".sh") || is_script(it.0.text()))
            {
                shell.scripts.push((name.to_owned(), origin));
                sources.push(script);
            }
        }
        next += 1;
    }
    let code = Code::new(
        sources
            .iter()
            .enumerate()
            .map(|(number, it)| syntax::lower(it, number))
            .collect(),
    );
    let name = shell.scripts.get(1).map(|(name, origin)| {
        if origin.is_some() {
            name
        } else {
            code.name_of(1)
        }
        .to_owned()
    });
    (flow::analyse(&code, &shell, &[Item::top_of(0)], &[]), name)
}

fn is_script(text: &str) -> bool {
    text.lines()
        .next()
        .is_some_and(|it| it.starts_with("#!") && it.contains("sh"))
}

impl Shell<'_> {
    /// A file that a ConfigMap holds, with where that is written, or else one of the repository.
    fn read(&self, path: &str) -> Option<(Source, Option<Span>)> {
        match self.command.files.get(file_name(path)) {
            Some((text, at)) => Some((Source::new(at.file(), text), Some(at.clone()))),
            None => Some((
                self.files
                    .read(path)
                    .filter(|_| !path.contains("://") && !path.ends_with('/'))?,
                None,
            )),
        }
    }

    /// A command in a manifest is found there by its first line.
    fn locate(&self, machine: &Machine, at: Place) -> Span {
        let own = machine.span(at);
        let Some(origin) = &self.scripts[at.file as usize].1 else {
            return own;
        };
        let (start, line) = (
            origin.range().start,
            own.text().lines().next().unwrap_or_default(),
        );
        let found = origin.source().text()[start..]
            .find(line)
            .map(|it| origin.source().span(start + it..start + it + line.len()));
        found.unwrap_or_else(|| origin.clone())
    }

    fn command(&self, machine: &mut Machine, words: &[String], input: &Value, at: Place) -> Value {
        let Some((first, rest)) = words.split_first() else {
            return Value::data();
        };
        let name = file_name(first);
        let script = self
            .scripts
            .iter()
            .skip(1)
            .position(|it| it.0 == name)
            .map(|it| Item::top_of(it as u32 + 1));
        if let Some(function) = machine
            .code
            .nearest(machine.code.functions_named(name.into()), machine.file())
            .filter(|it| !(is_kubectl(name) && machine.function() == *it))
            .or(script)
        {
            let arguments = Arguments::of(rest.iter().map(|it| machine.unspelt(it)).collect());
            return machine.invoke(function, None, &arguments);
        }
        match (name, rest) {
            _ if is_kubectl(name) => {
                let piped = machine
                    .spelt(input)
                    .pop()
                    .map(|it| it.0)
                    .filter(|it| it != UNKNOWN);
                let read = |path: &str| {
                    if path == "-" {
                        piped.clone()
                    } else {
                        Some(self.read(path)?.0.text().to_owned())
                    }
                };
                run(machine, rest, &read, &self.locate(machine, at))
            }
            (_, [option, script, ..]) if SHELLS.contains(&name) && option == "-c" => {
                if script.contains("kubectl") {
                    machine.note_gap(self.locate(machine, at), Gap::Function);
                }
                Value::data()
            }
            _ if WRAPPERS.contains(&name)
                || SHELLS.contains(&name)
                || name == "command" && rest.first().is_some_and(|it| it != "-v") =>
            {
                let is_option = |it: &&String| {
                    it.starts_with('-')
                        || it.contains('=')
                        || it.starts_with(|it: char| it.is_ascii_digit())
                        || *it == "{}"
                        || !is_constant(it) && rest.iter().any(|it| is_kubectl(it))
                };
                let inner = rest
                    .iter()
                    .skip_while(is_option)
                    .map(|it| it.replace("{}", UNKNOWN));
                let inner =
                    Vec::from_iter(inner.chain((name == "xargs").then(|| UNKNOWN.to_owned())));
                self.command(machine, &inner, input, at)
            }
            ("cat", [path]) if path == crate::NAMESPACE_FILE => machine.own_namespace(),
            ("cat", [path]) => self
                .read(path)
                .map_or_else(Value::data, |it| machine.text(it.0.text())),
            ("echo", _) => machine.unspelt(&rest.join(" ")),
            ("cat" | "envsubst" | "tee" | "sed", _) => input.clone(),
            // A variable may hold the path of kubectl.
            _ if !is_constant(first)
                && self
                    .locate(machine, at)
                    .text()
                    .to_lowercase()
                    .trim_start_matches(['"', '$', '{'])
                    .starts_with("kubectl") =>
            {
                self.command(
                    machine,
                    &[&["kubectl".to_owned()], rest].concat(),
                    input,
                    at,
                )
            }
            _ => {
                machine.outcome.commands.push(words.to_vec());
                Value::data()
            }
        }
    }
}

impl Language for Shell<'_> {
    fn global(&self, machine: &mut Machine, path: &tree::Path) -> Value {
        let (name, mut all) = (path.last(), Value::default());
        for file in 0..self.scripts.len() as u32 {
            let own = machine.load(Owner::Module(file), name);
            machine.add(&mut all, &own, crate::Guard::TRUE);
        }
        match name.as_str() {
            syntax::RUN => Value::library(syntax::RUN),
            _ if all.is_empty() => machine.term(Term::Variable(name)),
            _ => all,
        }
    }

    fn call(&self, machine: &mut Machine, call: &Invocation) -> Option<Value> {
        let words = call
            .arguments
            .all
            .iter()
            .filter(|(name, _)| *name != syntax::INPUT);
        let words =
            Vec::from_iter(words.map(|(name, value)| (value.clone(), *name != syntax::SPLIT)));
        let (input, mut output) = (
            call.arguments
                .named(syntax::INPUT)
                .cloned()
                .unwrap_or(Atom::Data.into()),
            Value::default(),
        );
        for (line, guard) in command_lines(machine, &words) {
            let own = machine.under(guard, |machine| {
                self.command(machine, &line, &input, call.at)
            });
            machine.add(&mut output, &own, guard);
        }
        Some(output)
    }
}

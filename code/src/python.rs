//! Reads the API calls of Python programs: those of kopf, of the official clients, and over plain HTTP.

mod client;
mod kopf;
mod modules;
mod standard;
mod syntax;

use rayon::prelude::*;
use rbacproof_source::Source;
use rbacproof_source::tree::file_name;
use ustr::Ustr;

use crate::flow::tree::{Path, Place};
use crate::flow::{
    self, Analysis, Atom, Code, Invocation, Item, Language, Machine, Owner, Type, Value,
};
use modules::Modules;

/// The libraries whose values keep their path when they are called.
const FOLLOWED: [&str; 7] = [
    "kubernetes",
    "kopf",
    "argparse",
    "logging",
    "requests",
    "httpx",
    "aiohttp",
];

/// The Python source of a repository.
pub(crate) struct Python {
    pub code: Code,
    modules: Modules,
    /// Each console script of a `pyproject.toml`, with its module and function.
    scripts: Vec<(String, String)>,
    /// The major and minor version of kopf, if a file pins it.
    kopf: Option<(u32, u32)>,
}

/// How a program is entered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub files: Vec<u32>,
    /// Whether they are run as `__main__`, and not imported.
    is_main: bool,
    /// The function that a console script calls.
    function: Option<Ustr>,
}

impl Python {
    /// `projects` are the files that list dependencies.
    pub(crate) fn read(sources: &[Source], projects: &[Source]) -> Self {
        let files = sources
            .par_iter()
            .enumerate()
            .map(|(number, it)| syntax::lower(it, number));
        let code = Code::new(files.collect());
        let mut scripts = Vec::new();
        for project in projects
            .iter()
            .filter_map(|it| it.text().parse::<toml::Table>().ok())
        {
            let tables = [
                project.get("project"),
                project.get("tool").and_then(|it| it.get("poetry")),
            ];
            let entries = tables
                .into_iter()
                .filter_map(|it| it?.get("scripts")?.as_table())
                .flatten();
            scripts.extend(
                entries.filter_map(|(name, it)| Some((name.clone(), it.as_str()?.to_owned()))),
            );
        }
        Self {
            modules: Modules::new(&code),
            code,
            scripts,
            kopf: projects.iter().find_map(|it| kopf::version_in(it.text())),
        }
    }

    /// Whether a command may start Python.
    pub(crate) fn may_start(words: &[String]) -> bool {
        words.iter().any(|it| {
            it.ends_with(".py")
                || ["-m", "--pym", "kopf"].contains(&file_name(it))
                || it.starts_with("--module")
        })
    }

    /// What a command line enters, if that is in the repository.
    pub(crate) fn entry_of(&self, words: &[String]) -> Option<Entry> {
        let is_kopf = words.iter().any(|it| file_name(it) == "kopf");
        let mut files = Vec::new();
        for (index, word) in words.iter().enumerate() {
            let is_module = index > 0 && ["-m", "--module", "--pym"].contains(&&*words[index - 1]);
            // A server such as uvicorn is given `MODULE:OBJECT`.
            let served = word.split_once(':').filter(|_| {
                ["uvicorn", "gunicorn", "hypercorn"]
                    .iter()
                    .any(|it| words.iter().any(|own| file_name(own) == *it))
            });
            match word
                .strip_prefix("--module=")
                .or(is_module.then_some(word))
                .or(served.map(|it| it.0))
            {
                Some(name) => files.extend(
                    self.modules
                        .absolute(&self.code, &format!("{name}.__main__"), None)
                        .filter(|_| !is_kopf)
                        .or_else(|| self.modules.absolute(&self.code, name, None)),
                ),
                None if word.ends_with(".py") => {
                    files.extend(self.modules.at_path(&self.code, word))
                }
                None => {}
            }
        }
        files.truncate(if is_kopf { usize::MAX } else { 1 });
        if !files.is_empty() {
            return Some(Entry {
                files,
                is_main: !is_kopf,
                function: None,
            });
        }
        let (_, target) = self
            .scripts
            .iter()
            .find(|(name, _)| words.iter().take(3).any(|it| file_name(it) == name))?;
        let (module, function) = target.split_once(':')?;
        Some(Entry {
            files: vec![self.modules.absolute(&self.code, module, None)?],
            is_main: false,
            function: Some(function.into()),
        })
    }

    /// The entries that the source itself suggests: kopf's handlers, as one for each folder at the top, or else each script.
    pub(crate) fn likely_entries(&self) -> Vec<Entry> {
        let with = |words: &[&str]| {
            let files = (0..).zip(&self.code.files);
            Vec::from_iter(
                files
                    .filter(|(_, it)| {
                        words.iter().any(|word| it.source.text().contains(word))
                            || words[0] == "__main__" && it.source.name().ends_with("__main__.py")
                    })
                    .map(|it| it.0),
            )
        };
        match with(&["@kopf."]) {
            files if files.is_empty() => with(&["__main__"])
                .into_iter()
                .map(|it| Entry {
                    files: vec![it],
                    is_main: true,
                    function: None,
                })
                .collect(),
            files => {
                let top = |file: &u32| self.code.name_of(*file).split_once('/').map(|it| it.0);
                files
                    .chunk_by(|a, b| top(a) == top(b))
                    .map(|it| Entry {
                        files: it.to_vec(),
                        is_main: false,
                        function: None,
                    })
                    .collect()
            }
        }
    }

    pub(crate) fn analyse(&self, entry: &Entry) -> Analysis {
        let mut entries = Vec::from_iter(
            entry
                .files
                .iter()
                .flat_map(|it| self.modules.with_packages(&self.code, *it))
                .map(Item::top_of),
        );
        entries.extend(entry.function.and_then(|name| {
            self.code
                .nearest(self.code.functions_named(name), entry.files[0])
        }));
        flow::analyse(
            &self.code,
            &Run {
                python: self,
                entry,
            },
            &entries,
            &[],
        )
    }
}

/// Python, as it runs one program.
struct Run<'p> {
    python: &'p Python,
    entry: &'p Entry,
}

impl Language for Run<'_> {
    fn global(&self, machine: &mut Machine, path: &Path) -> Value {
        let (name, file) = (path.last(), machine.file());
        if name == syntax::IS_MAIN {
            return machine.term(crate::conditions::Term::Bool(
                self.entry.is_main && self.entry.files.contains(&file),
            ));
        }
        let value = modules::variable(machine, file, name, 0);
        if value.is_empty() {
            Value::library(&name)
        } else {
            value
        }
    }

    fn instance(&self, machine: &mut Machine, declared: &Path) -> Value {
        // `Optional[T]` and `list[T]` stand for what they hold.
        if let [inner] = &declared.arguments[..] {
            return self.instance(machine, inner);
        }
        let Some((first, rest)) = declared.parts.split_first() else {
            return Value::data();
        };
        let start = self.global(machine, &Path::of(first));
        let named = rest.iter().fold(start, |value, name| {
            machine.map(&value, |machine, it| {
                machine.member(it, *name, Place::default())
            })
        });
        machine.map(&named, |_, atom| match atom {
            Atom::Type(own @ Type::Own(_)) => Atom::Object(own, None).into(),
            Atom::Library(path)
                if is_followed(&path) || ["str", "dict", "int"].contains(&&*path) =>
            {
                atom.into()
            }
            _ => Value::data(),
        })
    }

    fn member(&self, machine: &mut Machine, object: Atom, name: Ustr, at: Place) -> Option<Value> {
        match object {
            Atom::Module(file) => Some(self.python.modules.member(machine, file, name)),
            Atom::Object(_, Some(subject)) => kopf::of_event(machine, object, subject, &name),
            _ => standard::member(machine, object, name)
                .or_else(|| client::method(machine, object, name, at)),
        }
    }

    fn call(&self, machine: &mut Machine, call: &Invocation) -> Option<Value> {
        let path = match (call.callee, call.method) {
            (Atom::Library(path), Some(method)) => format!("{path}.{method}"),
            (Atom::Library(path), None) => path.to_string(),
            _ => String::new(),
        };
        if [syntax::IMPORT, "importlib.import_module"].contains(&&*path) {
            return Some(self.python.modules.import(machine, call));
        }
        let known = kopf::call(machine, &path, call)
            .or_else(|| client::call(machine, &path, call))
            .or_else(|| standard::call(machine, &path, call));
        known.or_else(|| (is_followed(&path) && path.len() < 120).then(|| Value::library(&path)))
    }

    fn finish(&self, machine: &mut Machine) {
        kopf::machinery(machine, self.python.kopf);
    }
}

fn is_followed(path: &str) -> bool {
    FOLLOWED.iter().any(|it| path.starts_with(it))
}

/// What the library has stored under a name, or data.
fn remembered(machine: &mut Machine, name: &str) -> Value {
    machine.load(Owner::Library, name.into()).or_data()
}

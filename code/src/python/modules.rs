//! Which file a module is, and what importing it does.

use std::cmp::Reverse;
use std::path::Path;

use rbacproof_source::tree::file_name;
use rustc_hash::FxHashMap;
use ustr::Ustr;

use crate::ForeignClient;
use crate::flow::{Arguments, Atom, Code, Invocation, Item, Machine, Owner, Value};

/// How many `from … import *` are followed, one behind the other.
const MAX_STARS: usize = 4;

/// The clients whose calls are not read.
const OTHER_CLIENTS: [&str; 6] = [
    "kr8s",
    "pykube",
    "lightkube",
    "openshift",
    "hikaru",
    "easykube",
];

pub(super) struct Modules {
    /// By the path without `.py` or `/__init__.py`.
    by_path: FxHashMap<String, u32>,
    by_last_part: FxHashMap<String, Vec<u32>>,
}

fn stem(file: &str) -> &str {
    file.strip_suffix("/__init__.py")
        .or(file.strip_suffix(".py"))
        .unwrap_or(file)
}

fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |it| it.0)
}

fn joined(folder: &str, dotted: &str) -> String {
    format!("{folder}/{}", dotted.replace('.', "/"))
        .trim_matches('/')
        .to_owned()
}

/// A variable of a module. It is empty if there is none.
pub(super) fn variable(machine: &mut Machine, file: u32, name: Ustr, depth: usize) -> Value {
    let own = machine.load(Owner::Module(file), name);
    if !own.is_empty() || depth == MAX_STARS {
        return own;
    }
    let starred = machine.load(Owner::Module(file), "*".into());
    machine.map(&starred, |machine, atom| match atom {
        Atom::Module(other) => variable(machine, other, name, depth + 1),
        _ => Value::default(),
    })
}

impl Modules {
    pub(super) fn new(code: &Code) -> Self {
        let mut modules = Self {
            by_path: FxHashMap::default(),
            by_last_part: FxHashMap::default(),
        };
        for (number, file) in (0..).zip(&code.files) {
            let path = stem(file.source.name());
            modules.by_path.insert(path.to_owned(), number);
            modules
                .by_last_part
                .entry(file_name(path).to_owned())
                .or_default()
                .push(number);
        }
        modules
    }

    /// A module on Python's path. That has the folder of a script, and any folder that is no package.
    pub(super) fn absolute(&self, code: &Code, dotted: &str, importer: Option<u32>) -> Option<u32> {
        let tail = joined("", dotted);
        let fits = |file: &&u32| {
            let root = stem(code.name_of(**file))
                .strip_suffix(&tail)
                .filter(|it| it.is_empty() || it.ends_with('/'))
                .map(|it| it.trim_end_matches('/'));
            root.is_some_and(|root| {
                !self.by_path.contains_key(root)
                    || importer.is_none_or(|it| {
                        Path::new(code.name_of(it)).starts_with(root)
                            && it != **file
                            && !super::is_followed(dotted)
                    })
            })
        };
        let candidates = self.by_last_part.get(file_name(&tail))?.iter().filter(fits);
        candidates
            .max_by_key(|it| {
                (
                    importer.map(|own| code.closeness(own, **it)),
                    Reverse(code.name_of(**it).len()),
                )
            })
            .copied()
    }

    /// The file whose path ends most like one in an image.
    pub(super) fn at_path(&self, code: &Code, path: &str) -> Option<u32> {
        let likeness = |file: u32| {
            code.name_of(file)
                .rsplit('/')
                .zip(path.rsplit('/'))
                .take_while(|(a, b)| a == b)
                .count()
        };
        let candidates = self
            .by_last_part
            .get(file_name(stem(path)))?
            .iter()
            .copied();
        candidates.max_by_key(|it| (likeness(*it), Reverse(code.name_of(*it).len())))
    }

    /// The packages that a module is in, outermost first, and then the module.
    pub(super) fn with_packages(&self, code: &Code, file: u32) -> Vec<u32> {
        let above = |file: &u32| {
            self.by_path
                .get(parent(stem(code.name_of(*file))))
                .copied()
                .filter(|it| it != file)
        };
        let mut all = Vec::from_iter(std::iter::successors(Some(file), above));
        all.reverse();
        all
    }

    fn load(&self, machine: &mut Machine, file: u32) -> Value {
        for module in self.with_packages(machine.code, file) {
            machine.invoke(Item::top_of(module), None, &Arguments::default());
        }
        Atom::Module(file).into()
    }

    pub(super) fn member(&self, machine: &mut Machine, file: u32, name: Ustr) -> Value {
        let own = variable(machine, file, name, 0).only(|it| it != Atom::Data);
        match self
            .by_path
            .get(&joined(stem(machine.code.name_of(file)), &name))
        {
            Some(inner) if own.is_empty() => self.load(machine, *inner),
            _ => variable(machine, file, name, 0).or_data(),
        }
    }

    /// The first argument names a module, and the second a member that may be a module too.
    pub(super) fn import(&self, machine: &mut Machine, call: &Invocation) -> Value {
        let member = call
            .arguments
            .named("member")
            .and_then(|it| machine.only_text(it));
        machine.map(&call.arguments.at(0), |machine, atom| {
            let Some(name) = machine.text_of(atom) else {
                return Value::data();
            };
            // A folder with no `__init__.py` is a package too.
            let whole = |member| {
                self.find(
                    machine,
                    &if name.ends_with('.') {
                        format!("{name}{member}")
                    } else {
                        format!("{name}.{member}")
                    },
                )
            };
            let module = match (self.find(machine, &name), member.and_then(whole)) {
                (Some(file), _) => self.load(machine, file),
                (None, Some(inner)) => return self.load(machine, inner),
                (None, None) => {
                    if OTHER_CLIENTS.contains(&name.split('.').next().unwrap_or_default()) {
                        machine.outcome.clients.push(ForeignClient {
                            language: "Python",
                            span: machine.span(call.at),
                        });
                    }
                    Value::library(&name)
                }
            };
            member.map_or(module.clone(), |member| {
                machine.map(&module, |machine, it| machine.member(it, member, call.at))
            })
        })
    }

    fn find(&self, machine: &Machine, name: &str) -> Option<u32> {
        let (dotted, file) = (name.trim_start_matches('.'), machine.file());
        match name.len() - dotted.len() {
            0 => self.absolute(machine.code, dotted, Some(file)),
            dots => self
                .by_path
                .get(&joined(
                    (0..dots).fold(machine.code.name_of(file), |path, _| parent(path)),
                    dotted,
                ))
                .copied(),
        }
    }
}

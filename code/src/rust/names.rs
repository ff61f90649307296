//! What a path means: an item of the program, a kind, or something of a library.
//!
//! Items are found by name. Of several, that whose file fits the path best is meant.

use rbacproof_rbac::Catalog;
use ustr::Ustr;

use super::Rust;
use crate::Target;
use crate::conditions::Term;
use crate::flow::tree::{Path, Role};
use crate::flow::{Arguments, Atom, Item, Machine, Type, Value, type_in};
use crate::groups::{built_in_group, is_version};

/// How many aliases are followed, one behind the other.
const MAX_ALIASES: usize = 4;

/// The types of kube-rs that are no kinds.
const OF_LIBRARY: [&str; 5] = ["Client", "Recorder", "Params", "DynamicObject", "Discovery"];

/// The names of the modules that a file is in.
pub(super) fn modules(file: &str) -> impl Iterator<Item = &str> {
    file.trim_end_matches(".rs").split('/')
}

impl Rust {
    /// A path with its first part as `use` has it, and whether it may be of the program's own.
    fn expanded(&self, parts: &[Ustr], file: u32) -> (Vec<Ustr>, bool) {
        let Some((first, rest)) = parts.split_first() else {
            return (Vec::new(), false);
        };
        let used = self.code.files[file as usize]
            .uses
            .iter()
            .find(|(name, _)| name == first);
        let whole = used.map_or_else(|| parts.to_vec(), |(_, path)| [path, rest].concat());
        let is_own = self.roots.contains(&whole[0])
            || used.is_none() && (rest.is_empty() || !self.code.classes_named(*first).is_empty());
        (whole, is_own)
    }

    fn best(&self, items: &[Item], path: &[Ustr], file: u32) -> Option<Item> {
        if let [only] = items {
            return Some(*only);
        }
        let fit = |item: &&Item| {
            let named = modules(self.code.name_of(item.file)).filter(|module| {
                path[..path.len() - 1]
                    .iter()
                    .any(|it| it.replace('_', "-") == module.replace('_', "-"))
            });
            (
                named.count(),
                path.len() == 1 || item.file != file,
                self.code.closeness(item.file, file),
            )
        };
        items.iter().rev().max_by_key(fit).copied()
    }

    /// The program's own class that a path names, or else the library's whole path.
    fn class(&self, parts: &[Ustr], file: u32) -> Result<Item, Vec<Ustr>> {
        let (whole, is_own) = self.expanded(parts, file);
        let Some(name) = whole.last().filter(|_| is_own) else {
            return Err(whole);
        };
        self.best(self.code.classes_named(*name), &whole, file)
            .ok_or_else(|| self.passed_on(whole, file))
    }

    /// The path in a library of what another module passes on, as with `use super::*`.
    fn passed_on(&self, whole: Vec<Ustr>, file: u32) -> Vec<Ustr> {
        let users = whole
            .last()
            .and_then(|it| self.uses.get(it))
            .into_iter()
            .flatten();
        let outside = users
            .filter(|(_, path)| !self.roots.contains(&path[0]))
            .max_by_key(|(user, _)| self.code.closeness(*user, file));
        outside.map_or(whole, |(_, path)| path.clone())
    }

    fn group(&self, whole: &[Ustr], file: u32) -> Option<&'static str> {
        let of = |path: &[Ustr]| {
            let version = path
                .iter()
                .position(|it| is_version(it))
                .filter(|_| path.iter().any(|it| it == "k8s_openapi"))?;
            built_in_group(path.get(version.checked_sub(1)?)?)
        };
        let globs = self.code.files[file as usize]
            .uses
            .iter()
            .filter(|(name, _)| *name == "*" && whole.len() == 1);
        of(whole).or_else(|| {
            globs
                .filter_map(|(_, path)| of(path))
                .find(|group| Catalog::shared().by_kind(group, &whole[0]).is_some())
        })
    }

    /// Some value of a type. A wrapper or a collection stands for what it holds.
    pub(super) fn object(
        &self,
        machine: &mut Machine,
        declared: &Path,
        file: u32,
        depth: usize,
    ) -> Value {
        if let Some(generic) = declared
            .parts
            .first()
            .and_then(|it| machine.variable(*it))
            .filter(|_| declared.parts[0].starts_with(char::is_uppercase))
        {
            return type_in(generic)
                .filter(|_| declared.parts.len() == 1)
                .map_or(Atom::Data, |it| Atom::Object(it, None))
                .into();
        }
        let inner = |machine: &mut Machine, index: usize| {
            declared
                .arguments
                .get(index)
                .map_or_else(Value::data, |it| self.object(machine, it, file, depth))
        };
        let whole = match self
            .class(&declared.parts, file)
            .map(|it| (it, &self.code.class(it).alias))
        {
            Ok((class, None)) => {
                machine.make_live(class);
                return Atom::Object(Type::Own(class), None).into();
            }
            Ok((class, Some(alias))) if declared.arguments.is_empty() && depth < MAX_ALIASES => {
                return self.object(machine, alias, class.file, depth + 1);
            }
            Ok((_, Some(alias))) => alias.parts.clone(),
            Err(whole) => whole,
        };
        match whole.last().map(Ustr::as_str) {
            None => Value::data(),
            Some("Api") => Atom::Api(type_in(&inner(machine, 0)), None).into(),
            Some(name) if OF_LIBRARY.iter().any(|it| name.ends_with(it)) || name == "Patch" => {
                Value::library(&joined(&whole))
            }
            Some(name) if !declared.arguments.is_empty() => {
                inner(machine, usize::from(name.ends_with("Map")))
            }
            Some(name) => Atom::Object(
                machine.kind(Target::kind(self.group(&whole, file), name)),
                None,
            )
            .into(),
        }
    }

    pub(super) fn value(&self, machine: &mut Machine, path: &Path) -> Value {
        let (file, code) = (machine.file(), &self.code);
        let (whole, is_own) = self.expanded(&path.parts, file);
        let Some((name, before)) = whole.split_last() else {
            return Value::data();
        };
        if *name == "None" {
            return machine.term(Term::Null);
        }
        let extensions = |owner: Option<&Ustr>| {
            let methods = code.methods_named(*name).iter().filter(|(class, it)| {
                class.is_none() && (owner.is_none() || code.function(*it).owner.as_ref() == owner)
            });
            Vec::from_iter(methods.map(|it| it.1))
        };
        let functions = match before.last() {
            Some(owner) if owner.starts_with(char::is_uppercase) => {
                let owner = Path {
                    parts: if path.parts.len() > 1 {
                        path.parts[..path.parts.len() - 1].to_vec()
                    } else {
                        before.to_vec()
                    },
                    arguments: Vec::new(),
                };
                let object = self.object(machine, &owner, file, 0);
                let first = object.atoms().next();
                match first {
                    Some(Atom::Object(Type::Own(class), _)) => {
                        let own = code.method(&code.ancestors(class), *name).iter();
                        let all = Vec::from_iter(
                            own.chain(
                                code.descendants(class)[1..]
                                    .iter()
                                    .flat_map(|it| code.method(&[*it], *name)),
                            )
                            .copied(),
                        );
                        let all = if all.is_empty() {
                            extensions(None)
                        } else {
                            all
                        };
                        // A variant, or a function that a macro derives.
                        if all.is_empty() {
                            return object;
                        }
                        all
                    }
                    Some(Atom::Api(of, _)) => {
                        return Atom::Handler(*name, of, crate::flow::tree::Place::default())
                            .into();
                    }
                    Some(Atom::Object(..))
                        if ["default", "new"].contains(&name.as_str())
                            && whole.iter().any(|it| it == "k8s_openapi") =>
                    {
                        return object;
                    }
                    // A type parameter that is not known may be any type with such a function.
                    Some(Atom::Data) => code.methods_named(*name).iter().map(|it| it.1).collect(),
                    _ => extensions(before.last().filter(|it| machine.variable(**it).is_none())),
                }
            }
            _ => Vec::from_iter(
                self.best(code.functions_named(*name), &whole, file)
                    .filter(|_| is_own),
            ),
        };
        if functions.is_empty() {
            return match self.class(&path.parts, file) {
                Ok(_) => self.object(machine, path, file, 0),
                Err(whole) => Value::library(&joined(&whole)),
            };
        }
        let mut all = Value::default();
        for function in functions {
            let is_constant = code.function(function).role == Role::Getter;
            let value = if is_constant {
                machine.invoke(function, None, &Arguments::default())
            } else {
                Atom::Function(function, None).into()
            };
            machine.add(&mut all, &value, crate::Guard::TRUE);
        }
        all
    }
}

fn joined(parts: &[Ustr]) -> String {
    Vec::from_iter(parts.iter().map(Ustr::as_str)).join("::")
}

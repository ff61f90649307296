//! Reads the API calls of Rust programs that use kube-rs.

mod kube;
mod names;
mod standard;
mod syntax;

use std::path::Path as FilePath;

use rayon::prelude::*;
use rbacproof_source::Source;
use rbacproof_source::tree::tidy;
use rustc_hash::{FxHashMap, FxHashSet};
use ustr::Ustr;

use crate::Program;
use crate::flow::tree::{File, Path, Place};
use crate::flow::{self, Analysis, Atom, Code, Invocation, Item, Language, Machine, Value};

/// The Rust source of a repository.
pub(crate) struct Rust {
    pub code: Code,
    /// The names of its packages.
    pub packages: Vec<String>,
    /// Each binary, and its `main`.
    pub programs: Vec<(Program, Item)>,
    /// The names that a path to one of its own items can start with.
    roots: FxHashSet<Ustr>,
    /// By the name that they are used under: each path, and the file that uses it.
    uses: FxHashMap<Ustr, Vec<(u32, Vec<Ustr>)>>,
    /// The major and minor version of kube.
    version: Option<(u32, u32)>,
}

impl Rust {
    /// `projects` are each `Cargo.toml` and `Cargo.lock`.
    pub(crate) fn read(sources: &[Source], projects: &[Source]) -> Self {
        let mut files: Vec<File> = sources
            .par_iter()
            .enumerate()
            .map(|(number, it)| syntax::lower(it, number))
            .collect();
        empty_test_modules(&mut files);
        let tables = Vec::from_iter(
            projects
                .iter()
                .filter_map(|it| Some((it.name(), it.text().parse::<toml::Table>().ok()?))),
        );
        let mut rust = Self {
            code: Code::new(files),
            packages: Vec::new(),
            programs: Vec::new(),
            roots: ["crate", "self", "super"]
                .map(Ustr::from)
                .into_iter()
                .collect(),
            uses: FxHashMap::default(),
            version: kube::version_in(tables.iter().map(|it| &it.1)),
        };
        for (number, file) in (0..).zip(&rust.code.files) {
            rust.roots.extend(
                names::modules(file.source.name()).map(|it| Ustr::from(&it.replace('-', "_"))),
            );
            file.uses.iter().for_each(|(name, path)| {
                rust.uses
                    .entry(*name)
                    .or_default()
                    .push((number, path.clone()))
            });
        }
        for (name, table) in &tables {
            rust.add_package(FilePath::new(name).parent().unwrap_or("".as_ref()), table);
        }
        rust.roots
            .retain(|it| !["kube", "k8s_openapi", "std"].contains(&it.as_str()));
        rust
    }

    fn add_package(&mut self, folder: &FilePath, table: &toml::Table) {
        let text = |value: &'_ toml::Value, key| {
            value
                .get(key)
                .and_then(toml::Value::as_str)
                .map(String::from)
        };
        let Some(package) = table.get("package").and_then(|it| text(it, "name")) else {
            return;
        };
        self.roots.extend(
            [package.replace('-', "_")]
                .into_iter()
                .chain(table.get("lib").and_then(|it| text(it, "name")))
                .map(|it| Ustr::from(&it)),
        );
        let declared = table
            .get("bin")
            .and_then(toml::Value::as_array)
            .into_iter()
            .flatten();
        let declared = Vec::from_iter(
            declared
                .filter_map(|it| Some((tidy(&folder.join(text(it, "path")?)), text(it, "name")?))),
        );
        for main in self.code.functions_named("main".into()) {
            let file = FilePath::new(self.code.name_of(main.file));
            let parts = Vec::from_iter(
                file.strip_prefix(folder)
                    .into_iter()
                    .flatten()
                    .filter_map(|it| it.to_str()),
            );
            let name = match (declared.iter().find(|it| it.0 == file), &parts[..]) {
                (Some((_, name)), _) => name,
                (_, ["src", "main.rs"]) => &*package,
                (_, ["src", "bin", name] | ["src", "bin", name, "main.rs"]) => {
                    name.trim_end_matches(".rs")
                }
                _ => continue,
            };
            self.programs
                .push((Program::new(self.code.name_of(main.file), name), *main));
        }
        self.packages.push(package);
    }

    pub(crate) fn analyse(&self, main: Item) -> Analysis {
        flow::analyse(&self.code, self, &[main], &[])
    }
}

/// The body of `#[cfg(test)] mod x;` is another file.
fn empty_test_modules(files: &mut [File]) {
    let mut tests = Vec::new();
    for file in &*files {
        let path = FilePath::new(file.source.name());
        let is_root = ["mod.rs", "lib.rs", "main.rs"]
            .iter()
            .any(|it| path.ends_with(it));
        let folder = if is_root {
            path.with_file_name("")
        } else {
            path.with_extension("")
        };
        tests.extend(file.test_modules.iter().map(|it| folder.join(&**it)));
    }
    for (number, file) in files.iter_mut().enumerate() {
        if tests
            .iter()
            .any(|it| FilePath::new(file.source.name().trim_end_matches(".rs")).starts_with(it))
        {
            *file = flow::lower::Lowering::new(&file.source, number).file;
        }
    }
}

impl Language for Rust {
    fn global(&self, machine: &mut Machine, path: &Path) -> Value {
        self.value(machine, path)
    }

    fn instance(&self, machine: &mut Machine, declared: &Path) -> Value {
        self.object(machine, declared, machine.file(), 0)
    }

    fn member(&self, machine: &mut Machine, object: Atom, name: Ustr, _: Place) -> Option<Value> {
        kube::of_event(machine, object, &name)
    }

    fn call(&self, machine: &mut Machine, call: &Invocation) -> Option<Value> {
        standard::call(machine, call).or_else(|| kube::call(machine, call, self.version))
    }
}

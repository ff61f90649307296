//! Finds the forms that are the roots of clusters. What their controllers apply is no form of its own.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rbacproof_rbac::Other;
use rbacproof_source::tree::tidy;
use rbacproof_source::{Diagnostic, Source};
use serde_json::Value;

use super::{FormReader, Install, Recipe};
use crate::discover::{self, Form, may_deliver};
use crate::gitops::{GitOps, Repository};

/// The folder that `flux bootstrap` adds to the root of a cluster.
const BOOTSTRAP: &str = "flux-system";

/// The root of the cluster that was bootstrapped in `folder`, or that `folder` is the bootstrap of.
pub(super) fn bootstrapped(folder: &Path) -> Option<PathBuf> {
    let folder = if folder.is_file() {
        folder.parent()?
    } else {
        folder
    };
    let root = if folder.ends_with(BOOTSTRAP) {
        folder.parent()?
    } else {
        folder
    };
    let has = |name| root.join(BOOTSTRAP).join(name).is_file();
    (has("gotk-sync.yaml") || has("gotk-components.yaml")).then(|| tidy(root))
}

/// The generators of an ApplicationSet that are not worked out. No path in such a file is followed.
const UNKNOWN_GENERATORS: [&str; 6] = [
    "clusters:",
    "merge:",
    "scmProvider:",
    "pullRequest:",
    "clusterDecisionResource:",
    "files:",
];

/// For each form that has deliveries, the folders that they name, as far as its files tell.
pub(super) fn paths_named(forms: &[Form], root: &Path) -> Vec<Option<Vec<PathBuf>>> {
    let in_file = |file: &PathBuf| {
        let source = Source::read(file).ok().filter(|_| may_deliver(file))?;
        let lines = source
            .text()
            .lines()
            .map(|line| line.trim_start_matches([' ', '-']));
        let is_unknown = source.text().contains("ApplicationSet")
            && lines
                .clone()
                .any(|line| UNKNOWN_GENERATORS.iter().any(|it| line.starts_with(it)));
        let values = lines.filter_map(|line| {
            line.split_once(": ")
                .filter(|(key, _)| !is_unknown && ["path", "chart"].contains(key))
        });
        let fixed = values.filter_map(|(_, value)| {
            value
                .trim_matches([' ', '"', '\''])
                .trim_start_matches('/')
                .split(['*', '{', '$'])
                .next()
                .filter(|it| !it.is_empty())
        });
        Some(Vec::from_iter(fixed.map(|it| tidy(&root.join(it)))))
    };
    let files = BTreeSet::from_iter(forms.iter().flat_map(Form::files));
    let named: HashMap<_, _> = files
        .into_par_iter()
        .filter_map(|file| Some((file, in_file(file)?)))
        .collect();
    let of_form = |form: &Form| {
        let own = Vec::from_iter(form.files().iter().filter_map(|it| named.get(it).cloned()));
        (!own.is_empty()).then(|| own.concat())
    };
    forms.iter().map(of_form).collect()
}

impl FormReader<'_> {
    /// The repository that a path lies in: the nearest with a `.git`, or else the current folder if it is in that, or else the path itself.
    pub(crate) fn repository_of(&self, path: &Path) -> Repository<'_> {
        let folder = tidy(if path.is_dir() {
            path
        } else {
            path.parent().unwrap_or(path)
        });
        let depth = folder.canonicalize().map_or(0, |it| {
            it.ancestors()
                .position(|it| it.join(".git").exists())
                .unwrap_or(usize::MAX)
        });
        let is_below = folder.is_relative() && !folder.starts_with("..");
        let root = match (depth, bootstrapped(&folder)) {
            (usize::MAX, None) => folder,
            (usize::MAX, Some(root)) => root
                .ancestors()
                .find(|it| it.ends_with("clusters"))
                .and_then(Path::parent)
                .map_or(if is_below { ".".into() } else { root.clone() }, tidy),
            (depth, _) => tidy(&folder.join("../".repeat(depth))),
        };
        Repository::new(&root, self.base, self.loader)
    }

    /// Every form in a folder, if one of them is a cluster. Otherwise nothing.
    ///
    /// # Errors
    ///
    /// If no thread can be started.
    pub fn clusters_in(&self, folder: &Path) -> Result<Vec<Install>, Diagnostic> {
        let is_delivery = |file: PathBuf| {
            file.extension()
                .is_some_and(|it| it == "yaml" || it == "yml")
                && may_deliver(&file)
        };
        if !folder.is_dir() || crate::is_chart(folder) || !discover::files(folder).any(is_delivery)
        {
            return Ok(Vec::new());
        }
        let forms = discover::find(folder).forms;
        let installs =
            super::threads()?.install(|| self.read_all(forms, &self.repository_of(folder)));
        Ok(if installs.iter().any(Install::is_cluster) {
            installs
        } else {
            Vec::new()
        })
    }

    /// Reads the roots of clusters first, and then the forms that those do not reach.
    pub(super) fn read_all(&self, mut forms: Vec<Form>, repository: &Repository) -> Vec<Install> {
        for form in &mut forms {
            if let Form::Kustomization(kustomization) = form {
                kustomization.drops_schemas = true;
                kustomization.builds = self.loader.builds.clone();
            }
        }
        let root = &repository.root;
        let named = paths_named(&forms, root);
        let all_named = BTreeSet::from_iter(named.iter().flatten().flatten().map(PathBuf::as_path));
        let is_named = |form: &Form| {
            form.path()
                .ancestors()
                .any(|it| all_named.contains(it) && it != root)
        };
        // Of forms that name each other, the one that names the most is likely the root.
        let mut below = HashMap::<PathBuf, usize>::new();
        forms
            .iter()
            .flat_map(|it| it.path().ancestors())
            .for_each(|it| *below.entry(it.to_owned()).or_default() += 1);
        let turns = Vec::from_iter(forms.iter().zip(&named).map(|(form, paths)| {
            match paths {
                Some(_) if !is_named(form) => Reverse(usize::MAX),
                Some(paths) => Reverse(
                    1 + BTreeSet::from_iter(paths)
                        .into_iter()
                        .filter_map(|it| below.get(it))
                        .sum::<usize>(),
                ),
                None => Reverse(0),
            }
        }));
        let mut forms = Vec::from_iter(forms.into_iter().zip(turns));

        let mut roots = Vec::from_iter(
            forms
                .iter()
                .filter_map(|(form, _)| bootstrapped(form.path())),
        );
        roots.sort();
        roots.dedup();
        forms.retain(|(form, _)| {
            !roots
                .iter()
                .any(|it| form.path().starts_with(it) || *it == Path::new("."))
        });
        let mut installs: Vec<_> = roots
            .par_iter()
            .map(|it| self.read_root(it, repository))
            .collect();
        // An operator's own forms are checked by themselves, also if an example delivers them.
        let keeps_forms = root.join("go.mod").exists();
        let is_reached = |installs: &[Install], path: &Path| {
            let mut others = installs
                .iter()
                .filter(|it| Path::new(&it.name) != path)
                .flat_map(|it| &it.gitops);
            !keeps_forms && others.any(|it| it.reaches(path))
        };
        for turn in BTreeSet::from_iter(forms.iter().map(|(_, turn)| *turn)) {
            let mut due = Vec::from_iter(forms.extract_if(.., |(_, own)| *own == turn));
            due.retain(|(form, _)| !is_reached(&installs, form.path()));
            let read = due.par_iter().map(|(form, _)| {
                let mut install = self.read(form, root);
                self.follow(&mut install, repository);
                install
            });
            installs.append(&mut read.collect());
        }
        // Two roots may apply each other, and then the first stays.
        for index in (0..installs.len()).rev() {
            if is_reached(&installs, Path::new(&installs[index].name)) {
                installs.remove(index);
            }
        }
        installs.sort_by(|a, b| Path::new(&a.name).cmp(b.name.as_ref()));
        installs
    }

    /// The cluster that Flux was bootstrapped for in `folder`.
    fn read_root(&self, folder: &Path, repository: &Repository) -> Install {
        let kustomization = repository.kustomization(folder, &Value::Null, usize::MAX);
        let is_assumed = !kustomization.stand_ins.is_empty();
        let mut install = self.read(&Form::Kustomization(kustomization.into()), &repository.root);
        self.follow(&mut install, repository);
        install
            .gitops
            .iter_mut()
            .filter(|_| is_assumed)
            .for_each(|it| it.assumed.insert(0, "Flux"));
        install
    }

    /// Adds what the controllers apply for a form's objects.
    pub(crate) fn follow(&self, install: &mut Install, repository: &Repository) {
        let Some(own) = install
            .manifests
            .take_if(|it| it.others().iter().any(Other::is_applied_by_controller))
        else {
            return;
        };
        let cluster = GitOps::follow(repository, own);
        if cluster.has_local_part() {
            (install.kind, install.recipe, install.variants) = (
                "cluster",
                Recipe::Texts(Vec::new()),
                super::Variants::default(),
            );
        }
        (install.manifests, install.gitops) = (Some(cluster.manifests()), Some(cluster));
    }
}

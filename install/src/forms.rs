//! Reading each install form of a repository, as far as it can be read.

mod change;
mod clusters;
mod namespace;
mod partial;
mod recipe;
mod variants;

use std::path::{Path, PathBuf};

use rayon::{ThreadPool, ThreadPoolBuilder};
use rbacproof_rbac::{Manifests, Other};
use rbacproof_source::tree::tidy;
use rbacproof_source::yaml::{self, Node};
use rbacproof_source::{Cause, Diagnostic, Source, ids};

use crate::discover::{self, Form, Found};
use crate::gitops::Repository;
use crate::load::Loader;
use crate::{GitOps, helm};
pub use change::Change;
pub use recipe::Edits;
use recipe::Recipe;
pub use variants::{Variant, Variants};

/// One install form, read.
pub struct Install {
    /// Its path, or those that the user gave.
    pub name: String,
    /// `Helm chart`
    pub kind: &'static str,
    /// `None` if none of it can be read.
    pub manifests: Option<Manifests>,
    /// Why it cannot be rendered. With `manifests`, those are what could be read all the same.
    pub problem: Option<Diagnostic>,
    /// What was given or left out so that it renders.
    pub assumed: Vec<String>,
    /// What it includes from elsewhere, as that is written. If this is all that is unread, its own objects are exact.
    pub remote: Option<Vec<String>>,
    /// Whether what could not be read could change the answer.
    pub is_incomplete: bool,
    /// Whether it could grant more, so that no missing permission is certain.
    pub may_grant_more: bool,
    /// What it installs with other values, if it is a chart.
    pub variants: Variants,
    /// What its controllers apply and generate, if it has objects that ask for that. `manifests` then has all of it.
    pub gitops: Option<GitOps>,
    recipe: Recipe,
}

impl Install {
    /// Whether it is the root of a cluster, to which a controller applies more of the repository.
    pub fn is_cluster(&self) -> bool {
        self.gitops.as_ref().is_some_and(GitOps::has_local_part)
    }

    /// Why a part of it that is in the repository was not read, with the name of that part.
    pub fn unread(&self) -> Vec<Cause> {
        let own = self
            .problem
            .iter()
            .filter(|_| self.is_incomplete)
            .map(|it| (self.name.clone(), it));
        let deliveries = self
            .gitops
            .iter()
            .flat_map(|it| &it.deliveries)
            .map(|it| &it.content);
        let delivered = deliveries.filter_map(|it| {
            Some((
                it.paths.first()?.display().to_string(),
                it.problem.as_ref()?,
            ))
        });
        own.chain(delivered)
            .map(|(name, problem)| Cause::new(ids::UNREAD_MANIFESTS, &name, problem))
            .collect()
    }

    /// Whether it is a Helm chart.
    pub fn is_chart(&self) -> bool {
        matches!(self.recipe, Recipe::Chart(..))
    }

    fn new(name: String, kind: &'static str, recipe: Recipe) -> Self {
        Self {
            name,
            kind,
            manifests: None,
            problem: None,
            assumed: Vec::new(),
            is_incomplete: false,
            may_grant_more: false,
            variants: Variants::default(),
            gitops: None,
            remote: None,
            recipe,
        }
    }
}

/// What a repository installs.
#[derive(Default)]
pub struct Installs {
    /// The forms, by name.
    pub all: Vec<Install>,
    /// The names of the forms that belong to earlier releases.
    pub left_out: Vec<String>,
    /// What could hold another form, and cannot be read.
    pub unread: Vec<Cause>,
}

/// What a project says of its forms. Paths start at the repository's root.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// The forms that it names, each with its parts. These take the place of the forms found in them.
    pub named: Vec<(String, Vec<PathBuf>)>,
    /// The files and folders in which nothing is a form.
    pub left_out: Vec<PathBuf>,
}

/// Reads install forms.
pub struct FormReader<'a> {
    /// How charts are rendered.
    pub loader: &'a Loader,
    /// What the forms are laid over.
    pub base: &'a Manifests,
    /// Where to install. If absent: where each form expects its accounts.
    pub namespace: Option<&'a str>,
    /// Whether a chart that is given no values is also rendered with others.
    pub has_variants: bool,
}

impl FormReader<'_> {
    /// The manifests that the user names, as one form. Any fault in them is an error.
    pub fn given(&self, paths: &[PathBuf]) -> Result<Install, Diagnostic> {
        let is_chart = paths.iter().all(|path| helm::is_chart(path));
        let manifests = self
            .placed(paths.iter().any(|path| helm::is_chart(path)), |namespace| {
                self.loader.sources(self.base, paths, Some(namespace))
            })?;
        let names = Vec::from_iter(paths.iter().map(|path| path.display().to_string()));
        let recipe = match paths {
            [only] if let Some(form) = Form::at(only) => Recipe::of(&form, self.loader),
            _ => Recipe::Texts(manifests.sources().to_vec()),
        };
        let mut install = Install::new(
            names.join(", "),
            if is_chart { "Helm chart" } else { "manifests" },
            recipe,
        );
        install.manifests = Some(manifests);
        threads()?.install(|| {
            self.add_variants(&mut install);
            self.follow(&mut install, &self.repository_of(&paths[0]));
        });
        Ok(install)
    }

    /// Every form under `root` that bears on a scan.
    pub fn found(&self, root: &Path, selection: &Selection) -> Result<Installs, Diagnostic> {
        let Found {
            mut forms,
            left_out,
            mut unread,
        } = discover::find(root);
        let taken = selection
            .named
            .iter()
            .flat_map(|(_, parts)| parts)
            .chain(&selection.left_out);
        let taken = Vec::from_iter(taken.map(|path| tidy(&root.join(path))));
        if let Some(absent) = taken.iter().find(|path| !path.exists()) {
            return Err(Diagnostic::error(format!(
                "the project file names `{}`, which is not there",
                absent.display()
            )));
        }
        let is_free = |path: &Path| !taken.iter().any(|it| path.starts_with(it));
        let mut named = Vec::new();
        for (name, parts) in &selection.named {
            let parts = Vec::from_iter(parts.iter().map(|path| tidy(&root.join(path))));
            parts
                .iter()
                .try_for_each(|part| discover::refuse_outside(root, part))?;
            named.push(Install {
                name: name.clone(),
                ..self.given(&parts)?
            });
        }
        let has_chart = forms.iter().any(|form| matches!(form, Form::Chart(_)));
        self.loader.check_values(has_chart)?;
        forms.retain(|form| is_free(form.path()));
        unread.retain(|cause| {
            cause
                .id
                .split_once('/')
                .is_none_or(|(_, path)| is_free(Path::new(path)))
        });
        named.append(&mut self.read_found(forms, root)?);
        Ok(Installs {
            all: named,
            left_out: left_out
                .iter()
                .map(|form| form.path().display().to_string())
                .collect(),
            unread,
        })
    }

    /// Leaves out the forms that turn out to install nothing that matters.
    fn read_found(&self, forms: Vec<Form>, root: &Path) -> Result<Vec<Install>, Diagnostic> {
        let repository = Repository::new(root, self.base, self.loader);
        let mut installs = threads()?.install(|| self.read_all(forms, &repository));
        let matters = |own: &Manifests| {
            !own.rbac().is_empty()
                || !own.workloads().is_empty()
                || own.others().iter().any(Other::is_applied_by_controller)
        };
        installs.retain(|install| {
            install.manifests.as_ref().is_none_or(matters) || install.is_incomplete
        });
        Ok(installs)
    }

    fn read(&self, form: &Form, root: &Path) -> Install {
        let name = form.path().display().to_string();
        (self.loader.progress)(&format!("reading {name}"));
        let mut install = Install::new(name.clone(), form.noun(), Recipe::of(form, self.loader));
        let problem = |error| Some(Cause::new(ids::UNREAD_MANIFESTS, &name, &error).diagnostic);
        if let Err(error) = form.refuse_outside(root) {
            (install.problem, install.is_incomplete) = (problem(error), true);
            return install;
        }
        if let Recipe::Chart(chart, _) = &mut install.recipe {
            // People mostly name a release after its chart, and names in the report then look real.
            let own_name = || Some(helm::about(form.path())?["name"].as_str()?.to_lowercase());
            chart.release = chart.release.take().or_else(own_name);
        }
        let whole = self.placed(matches!(form, Form::Chart(_)), |namespace| {
            let sources = install.recipe.render(self.base, namespace)?;
            // With its own values, a chart may rightly render nothing.
            let is_blank = |source: &Source| {
                !source.text().contains("apiVersion")
                    && yaml::parse(source).is_ok_and(|all| all.iter().all(Node::is_null))
            };
            Ok(if sources.iter().all(is_blank) {
                Vec::new()
            } else {
                sources
            })
        });
        match whole {
            Ok(manifests) => install.manifests = Some(manifests),
            Err(error) => {
                install.problem = problem(error);
                self.read_in_part(form, &mut install);
            }
        }
        self.add_variants(&mut install);
        install
    }

    fn add_variants(&self, install: &mut Install) {
        let chart = &self.loader.chart;
        if self.has_variants
            && chart.values_files.is_empty()
            && chart.values.is_none()
            && !install.may_grant_more
        {
            install.variants = self.variants(install);
        }
    }
}

/// Each form that is read at once takes a thread's address space, and often a run of Helm.
fn threads() -> Result<ThreadPool, Diagnostic> {
    const MAX_FORMS_AT_ONCE: usize = 4;
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let threads = ThreadPoolBuilder::new().num_threads(cores.min(MAX_FORMS_AT_ONCE));
    threads
        .build()
        .map_err(|error| Diagnostic::error(format!("cannot start a thread: {error}")))
}

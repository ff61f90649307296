//! Reading each install form of a repository, as far as it can be read.

use std::cell::Cell;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use rbacproof_rbac::{GROUP, Manifests, Object};
use rbacproof_source::yaml::{self, Node};
use rbacproof_source::{Cause, Diagnostic, Source, ids};

use crate::Chart;
use crate::discover::{self, Form, Found};
use crate::helm;
use crate::helm::lone_chart::LoneChart;
use crate::load::Loader;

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
    /// Whether what could not be read could change the answer.
    pub is_incomplete: bool,
    /// Whether it could grant more, so that no missing permission is certain.
    pub may_grant_more: bool,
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

/// The readable part of a form that does not render as it is.
struct Partial {
    sources: Vec<Source>,
    loss: Loss,
}

/// How a partial reading differs from the whole form.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Loss {
    /// It is the same, as with a kustomization that only joins files.
    None,
    /// Some objects are absent: those of a subchart, or of a remote entry of `resources`.
    Objects,
    /// Any object may differ, since patches were dropped or values made up.
    Unknown,
}

/// Reads install forms.
pub struct FormReader<'a> {
    /// How charts are rendered.
    pub loader: &'a Loader,
    /// What the forms are laid over.
    pub base: &'a Manifests,
    /// Where to install. If absent: where each form expects its accounts.
    pub namespace: Option<&'a str>,
}

impl FormReader<'_> {
    /// The manifests that the user names, as one form. Any fault in them is an error.
    pub fn given(&self, paths: &[PathBuf]) -> Result<Install, Diagnostic> {
        let is_chart = paths.iter().all(|path| helm::is_chart(path));
        let manifests = self.placed(is_chart, |namespace| {
            self.loader.sources(self.base, paths, Some(namespace))
        })?;
        let names = Vec::from_iter(paths.iter().map(|path| path.display().to_string()));
        let kind = if is_chart { "Helm chart" } else { "manifests" };
        Ok(Install {
            name: names.join(", "),
            kind,
            manifests: Some(manifests),
            problem: None,
            is_incomplete: false,
            may_grant_more: false,
        })
    }

    /// Every form under `root` that bears on a scan.
    pub fn found(&self, root: &Path) -> Result<Installs, Diagnostic> {
        let Found {
            mut forms,
            left_out,
            unread,
        } = discover::find(root);
        for form in &mut forms {
            if let Form::Kustomization(kustomization) = form {
                kustomization.drops_schemas = true;
            }
        }
        self.loader
            .check_values(forms.iter().any(|form| matches!(form, Form::Chart(_))))?;
        let mut installs: Vec<_> =
            threads()?.install(|| forms.par_iter().map(|form| self.read(form, root)).collect());
        let matters = |own: &Manifests| {
            !own.rbac().is_empty()
                || !own.workloads().is_empty()
                || own.others().iter().any(discover::is_applied_by_controller)
        };
        installs.retain(|install| {
            install.manifests.as_ref().is_none_or(matters) || install.is_incomplete
        });
        Ok(Installs {
            all: installs,
            left_out: left_out
                .iter()
                .map(|form| form.path().display().to_string())
                .collect(),
            unread,
        })
    }

    fn read(&self, form: &Form, root: &Path) -> Install {
        let mut install = Install {
            name: form.path().display().to_string(),
            kind: form.noun(),
            manifests: None,
            problem: None,
            is_incomplete: false,
            may_grant_more: false,
        };
        let name = install.name.clone();
        let problem = |error| Some(Cause::new(ids::UNREAD_MANIFESTS, &name, &error).diagnostic);
        if let Err(error) = form.refuse_outside(root) {
            (install.problem, install.is_incomplete) = (problem(error), true);
            return install;
        }
        let mut loader = self.loader.clone();
        if let Form::Chart(path) = form {
            // People mostly name a release after its chart, and names in the report then look real.
            let own_name = || Some(helm::about(path)?["name"].as_str()?.to_lowercase());
            loader.chart.release = loader.chart.release.or_else(own_name);
        }
        let is_chart = matches!(form, Form::Chart(_));
        let whole = self.placed(is_chart, |namespace| {
            let sources = loader.render(form, self.base, Some(namespace))?;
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
                self.read_in_part(form, &loader, &mut install);
            }
        }
        install
    }

    /// Reads what is valid of a form that does not render, or that renders to something invalid.
    fn read_in_part(&self, form: &Form, loader: &Loader, install: &mut Install) {
        let (loss, has_invalid, drops_rbac) =
            (Cell::new(Loss::Unknown), Cell::new(false), Cell::new(false));
        let render = |namespace: &str| {
            let partial = self.render_in_part(form, loader, namespace)?;
            let is_valid = |source: &Source| {
                Manifests::from_sources([source.clone()], Some(namespace)).is_ok()
            };
            let is_blank = |source: &Source| !source.text().contains("apiVersion");
            let sources = Vec::from_iter(partial.sources.into_iter().filter(|it| !is_blank(it)));
            let (valid, invalid): (Vec<_>, Vec<_>) =
                sources.iter().map(discover::as_v1).partition(is_valid);
            loss.set(partial.loss);
            // Only a source that `as_v1` rewrote has yet to be parsed as it is written.
            let mut rewritten = sources.iter().filter(|it| discover::as_v1(it) != **it);
            has_invalid.set(!invalid.is_empty() || !rewritten.all(is_valid));
            drops_rbac.set(invalid.iter().any(|source| source.text().contains(GROUP)));
            Ok(valid)
        };
        let read = self.placed(matches!(form, Form::Chart(_)), render).ok();
        install.manifests = read.filter(|own| !own.sources().is_empty());
        let is_changed = match (loss.get(), &install.manifests) {
            (Loss::None, Some(_)) => false,
            (Loss::Objects, Some(manifests)) => !is_self_contained(manifests),
            _ => true,
        };
        install.is_incomplete = is_changed || has_invalid.get();
        install.may_grant_more = is_changed || drops_rbac.get();
    }

    fn render_in_part(
        &self,
        form: &Form,
        loader: &Loader,
        namespace: &str,
    ) -> Result<Partial, Diagnostic> {
        if let Ok(sources) = loader.render(form, self.base, Some(namespace)) {
            return Ok(Partial {
                sources,
                loss: Loss::None,
            });
        }
        let (files, loss) = match form {
            Form::Chart(path) => return self.render_alone(&loader.chart_at(path), namespace),
            Form::Kustomization(own) if own.transforms || own.obstacle.is_some() => {
                let local = own
                    .remote_resource
                    .as_ref()
                    .and_then(|_| own.render_local().ok());
                if let Some(sources) = local {
                    return Ok(Partial {
                        sources,
                        loss: Loss::Objects,
                    });
                }
                (&own.files, Loss::Unknown)
            }
            Form::Kustomization(own) if own.remote_resource.is_some() => {
                (&own.files, Loss::Objects)
            }
            Form::Kustomization(own) => (&own.files, Loss::None),
            Form::Bundle { files, .. } | Form::Plain { files, .. } => (files, Loss::None),
        };
        let sources = Vec::from_iter(files.iter().flat_map(Source::read));
        let is_short = sources.len() < files.len();
        let loss = if is_short { Loss::Unknown } else { loss };
        Ok(Partial { sources, loss })
    }

    /// Renders a chart without its dependencies, and if that fails, with placeholders for what it lacks.
    fn render_alone(&self, chart: &Chart, namespace: &str) -> Result<Partial, Diagnostic> {
        let copy = LoneChart::copy(&chart.path)
            .ok_or_else(|| Diagnostic::error("the chart cannot be copied"))?;
        let render = |loss| {
            let sources =
                helm::render_at(copy.path(), chart, Some(namespace), self.base.release())?;
            Ok(Partial { sources, loss })
        };
        render(if copy.is_whole {
            Loss::Objects
        } else {
            Loss::Unknown
        })
        .or_else(|error: Diagnostic| {
            copy.add_stand_ins().ok_or(error)?;
            render(Loss::Unknown)
        })
    }

    /// Reads what `render` gives for a namespace: the one that is asked for, or else the one that the
    /// manifests themselves expect. Only a chart has to be rendered again for that.
    fn placed(
        &self,
        is_chart: bool,
        render: impl Fn(&str) -> Result<Vec<Source>, Diagnostic>,
    ) -> Result<Manifests, Diagnostic> {
        let read =
            |sources, namespace| Manifests::from_sources_over(self.base, sources, Some(namespace));
        let namespace = self.namespace.unwrap_or("default");
        let first = read(render(namespace)?, namespace)?;
        match expected_namespace(&first).filter(|_| self.namespace.is_none()) {
            Some(expected) if is_chart => read(render(expected)?, expected),
            Some(expected) => read(first.sources().to_vec(), expected),
            None => Ok(first),
        }
    }
}

/// Whether further objects could not change what the workloads may do: their accounts are bound here,
/// to roles that are here, and none of those aggregates.
fn is_self_contained(manifests: &Manifests) -> bool {
    let (policy, workloads) = (manifests.policy(), manifests.workloads());
    let is_for_a_workload = |binding: &&Object| {
        let mut subjects = binding.subjects.iter();
        subjects.any(|subject| {
            workloads
                .iter()
                .any(|own| own.service_account == subject.name)
        })
    };
    let has_plain_role = |binding: &Object| {
        let kind = binding.role_ref.role_kind();
        let role =
            kind.and_then(|kind| policy.get(kind, &binding.namespace, &binding.role_ref.name));
        role.is_some_and(|role| role.aggregation.is_none())
    };
    let mut bindings = manifests.rbac().iter().filter(is_for_a_workload).peekable();
    bindings.peek().is_some() && bindings.all(has_plain_role)
}

/// Where the objects that went to `default` belong, if the references to accounts agree on it.
fn expected_namespace(manifests: &Manifests) -> Option<&str> {
    let accounts = manifests
        .others()
        .iter()
        .filter(|own| own.kind == "ServiceAccount");
    let accounts = Vec::from_iter(accounts.map(|own| (&*own.namespace, &*own.name)));
    let users = manifests
        .workloads()
        .into_iter()
        .map(|own| (own.namespace, own.service_account));
    let (unplaced, placed): (Vec<_>, Vec<_>) = users.partition(|own| own.0 == "default");
    let subjects = manifests
        .rbac()
        .iter()
        .flat_map(|binding| &binding.subjects);
    let subjects = subjects.map(|own| (&*own.namespace, &*own.name));

    // The real namespaces of the accounts that workloads in `default` use and do not find there.
    let is_sought =
        |name| unplaced.contains(&("default", name)) && !accounts.contains(&("default", name));
    let sought = accounts.iter().copied().filter(|own| is_sought(own.1));
    // The namespaces in which bindings and workloads expect the accounts that went to `default`.
    let references = subjects
        .chain(placed)
        .filter(|own| !own.0.is_empty() && accounts.contains(&("default", own.1)));

    let evidence = [
        Vec::from_iter(sought),
        Vec::from_iter(references),
        accounts.clone(),
    ];
    let best = evidence.into_iter().find(|own| !own.is_empty())?;
    let (first, _) = *best.first()?;
    (first != "default" && best.iter().all(|own| own.0 == first)).then_some(first)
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

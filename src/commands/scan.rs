//! `rbacproof scan`.

use std::env;
use std::path::{Path, PathBuf};

use rbacproof_project::{NamedCheck, Project};
use rbacproof_rbac::Release;
use rbacproof_scan::{Libraries, Scanner};
use rbacproof_source::{Diagnostic, Source, tree, unreadable};
use rbacproof_traces::{Acceptance, Answer};

use super::output::{Review, acceptances};
use crate::exit::Exit;
use crate::input::{charts::Charts, cluster, problem};
use crate::{console, file};

/// Find the permissions that an operator's Go code needs and its manifests lack
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rbacproof scan
  rbacproof scan operator/ -f operator/charts/operator --values production.yaml

Exit codes: 0 nothing certainly blocks, 1 a permission blocks, a task is stuck or the wiring is broken,
2 bad input or usage, 3 something that could change the answer was not read.")]
pub(crate) struct Args {
    /// The repository, or one file of manifests
    #[arg(default_value = ".")]
    path: PathBuf,

    /// Check these manifests, in place of those that the repository holds
    #[arg(short = 'f', long = "filename", value_name = "MANIFESTS", num_args = 1..)]
    files: Vec<PathBuf>,

    /// The namespace to install in [default: the one that the bindings expect, or `default`]
    #[arg(short, long, value_name = "NS")]
    namespace: Option<String>,

    /// Fail on every finding, also on those that may not block
    #[arg(long)]
    strict: bool,

    /// Faults that each reconciler and handler must get over: any of `errors,restarts,lag,stale`, or `all`
    #[arg(long, value_name = "LIST")]
    faults: Vec<String>,

    /// A folder of Go files that say what your libraries do. Can be repeated
    #[arg(long, value_name = "DIR")]
    models: Vec<PathBuf>,
    /// List every permission that the programs need, granted or not, with the lines that need it
    #[arg(long, help_heading = "Output")]
    needs: bool,

    /// Save the install as a protocol for `check`, in a new file
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    save_protocol: Option<PathBuf>,

    /// The version of Kubernetes, 1.30 or later, such as 1.36 or 1.36.2 [default: 1.35]
    #[arg(long, value_name = "VERSION", value_parser = cluster::release)]
    kubernetes: Option<Release>,

    #[command(flatten)]
    charts: Charts,

    #[command(flatten)]
    review: Review,
}

/// What a check of a project asks for.
pub(super) fn of_check(
    check: &NamedCheck,
    path: &Path,
    accept: Option<&Path>,
    strict: bool,
    project: &Project,
) -> Result<Answer, Diagnostic> {
    let (files, charts) = Charts::of_project(check.chart.as_ref(), &check.manifests);
    let mut args = Args {
        path: path.to_owned(),
        files,
        namespace: check.namespace.clone(),
        strict: strict || check.strict,
        faults: check.faults.names().map(str::to_owned).collect(),
        models: Vec::new(),
        needs: false,
        save_protocol: None,
        kubernetes: Some(check.kubernetes),
        charts,
        review: Review::default(),
    };
    args.prepare()?;
    args.scan(Some(project), &acceptances(accept)?)
}

impl Args {
    pub(crate) fn run(mut self) -> Result<Exit, Diagnostic> {
        self.prepare()?;
        self.review
            .answer(&self.files, |reviewed| self.scan(None, reviewed))
    }

    /// Without `project`, the repository's own project file counts.
    fn scan(
        &self,
        project: Option<&Project>,
        reviewed: &[Acceptance],
    ) -> Result<Answer, Diagnostic> {
        let own = if project.is_none() {
            project_in(&self.path)?
        } else {
            None
        };
        let project = project.or(own.as_ref());
        let mut libraries = Libraries::default();
        libraries.module_cache = module_cache();
        for folder in project.iter().flat_map(|it| &it.models).chain(&self.models) {
            libraries.add_models(folder)?;
        }
        let scanner = Scanner {
            libraries,
            loader: self.charts.loader(),
            kubernetes: self.kubernetes.unwrap_or_default(),
            namespace: self.namespace.clone(),
            is_strict: self.strict,
            lists_needs: self.needs,
            faults: problem::faults(&self.faults)?,
            saves_protocol: self.save_protocol.is_some(),
            acceptances: reviewed.to_vec(),
        };
        let given = (!self.files.is_empty()).then(|| scanner.read(&self.files));
        let scanned = match given.transpose()? {
            Some(install) if !self.path.is_dir() => scanner.manifests(install)?,
            given => within(&self.path, || {
                scanner.repository(Path::new("."), given, project.map_or(&[], |it| &it.pairs))
            })?,
        };
        console::warn(&scanned.warnings);
        match (&self.save_protocol, scanned.protocol) {
            (Some(path), Some(protocol)) => {
                file::write(path, &protocol.to_yaml())?;
                console::note(&format!("saved the protocol in `{}`", path.display()));
            }
            (Some(_), None) => console::note("no protocol was saved, since no call was checked"),
            (None, _) => {}
        }
        Ok(scanned.answer)
    }

    fn prepare(&mut self) -> Result<(), Diagnostic> {
        if !self.path.is_dir() {
            self.files.insert(0, self.path.clone());
        }
        for values in &mut self.charts.values {
            let error = |error| unreadable(&values.display().to_string(), &error);
            *values = values
                .metadata()
                .and_then(|_| std::path::absolute(&*values))
                .map_err(error)?;
        }
        file::probe_protocol(self.save_protocol.as_deref())
    }
}

/// Runs `work` in `folder`, so that every file is named from there, as code scanning needs.
fn within<T>(folder: &Path, work: impl FnOnce() -> Result<T, Diagnostic>) -> Result<T, Diagnostic> {
    let failed = |error| unreadable(&folder.display().to_string(), &error);
    let start = env::current_dir().map_err(failed)?;
    env::set_current_dir(folder).map_err(failed)?;
    let outcome = work();
    env::set_current_dir(start).map_err(failed)?;
    outcome
}

/// The project file of a repository, if it has one. That may be a stranger's, so it names nothing outside.
fn project_in(root: &Path) -> Result<Option<Project>, Diagnostic> {
    let file = tree::tidy(&root.join(Project::FILE));
    if !file.is_file() {
        return Ok(None);
    }
    tree::refuse_outside(root, &file)?;
    let project = Project::parse(&Source::read(&file)?)?;
    project
        .models
        .iter()
        .try_for_each(|folder| tree::refuse_outside(root, folder))?;
    Ok(Some(project))
}

/// Where Go keeps the modules that it has downloaded.
fn module_cache() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|it| !it.is_empty());
    let workspace = variable("GOPATH")
        .and_then(|all| env::split_paths(&all).next())
        .or_else(|| Some(env::home_dir()?.join("go")));
    variable("GOMODCACHE")
        .map(PathBuf::from)
        .or(workspace.map(|it| it.join("pkg/mod")))
}

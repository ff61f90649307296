//! `rbacproof scan`.

mod adopt;

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use rbacproof_model::Plugin;
use rbacproof_project::{NamedCheck, Project, ScanSettings};
use rbacproof_rbac::Release;
use rbacproof_scan::{Libraries, Scanned, Scanner};
use rbacproof_source::{Diagnostic, Source, ids, tree, unreadable};
use rbacproof_traces::{Acceptance, Answer, Roots};
use walkdir::WalkDir;

use super::output::{Review, acceptances};
use crate::exit::Exit;
use crate::input::{charts::Charts, cluster, problem};
use crate::{console, file};

/// The most warnings that are shown in full without `--all`.
const MAX_WARNINGS: usize = 2;

/// Find the permissions that an operator's code needs and its manifests lack
#[derive(clap::Args, Default)]
#[command(after_help = "Examples:
  rbacproof scan
  rbacproof scan --fix --write
  rbacproof scan --write-accept accepted.yaml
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

    /// An admission plugin that the cluster enables: `OwnerReferencesPermissionEnforcement`
    #[arg(long, value_name = "PLUGIN", value_delimiter = ',')]
    admission: Vec<Plugin>,

    /// Check each chart only with its own values, and not also with each switch flipped
    #[arg(long)]
    no_variants: bool,

    /// Add today's findings to an accept file, so that with `--accept` only new ones fail
    #[arg(long, value_name = "FILE", conflicts_with = "fix")]
    write_accept: Option<PathBuf>,

    /// Print the edits that grant what is missing, as a diff
    #[arg(long, conflicts_with = "format")]
    fix: bool,

    /// With `--fix`: make the edits, and scan again
    #[arg(long, requires = "fix", conflicts_with = "save_protocol")]
    write: bool,

    /// A folder of Go files that say what your libraries do. Can be repeated
    #[arg(long, value_name = "DIR")]
    models: Vec<PathBuf>,

    /// Give a long report in full
    #[arg(long, help_heading = "Output")]
    all: bool,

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
        admission: check.admission.clone(),
        kubernetes: Some(check.kubernetes),
        charts,
        ..Args::default()
    };
    args.prepare()?;
    let reviewed = acceptances(accept.or(project.scan.accept.as_deref()))?;
    let scanned = args.scan(&args.scanner(&project.scan, reviewed)?, &project.scan)?;
    console::warn(&scanned.warnings);
    Ok(scanned.answer)
}

impl Args {
    pub(crate) fn run(mut self) -> Result<Exit, Diagnostic> {
        self.prepare()?;
        let settings = settings_in(&self.path)?;
        let is_yet_to_be_written = |path: &PathBuf| self.write_accept.is_some() && !path.exists();
        let accept = self.review.accept.take().or(settings.accept.clone());
        self.review.accept = accept.filter(|it| !is_yet_to_be_written(it));
        let (mut sink, mut reviewed) = self
            .review
            .open(self.files.iter().chain(&self.write_accept))?;
        let written = self
            .write_accept
            .as_deref()
            .filter(|it| it.exists())
            .map(Source::read)
            .transpose()?;
        if let Some(file) = &written {
            let mut own = Acceptance::parse(file)?;
            own.retain(|it| reviewed.iter().all(|known| known.id != it.id));
            reviewed.extend(own);
        }
        let mut scanner = self.scanner(&settings, reviewed)?;
        let mut scanned = self.scan(&scanner, &settings)?;
        if let Some(path) = &self.write_accept {
            adopt::write_accept(path, written.as_ref(), &scanned.accepted)?;
        }
        if self.fix {
            sink.uses_stderr = true;
            if adopt::fix(&self.path, &scanned, self.write)? {
                scanner.fixes = false;
                scanned = self.scan(&scanner, &settings)?;
            }
        }
        match (&self.save_protocol, &scanned.protocol) {
            (Some(path), Some(protocol)) => {
                file::write(path, &protocol.to_yaml())?;
                console::note(&format!("saved the protocol in `{}`", path.display()));
            }
            (Some(_), None) => console::note("no protocol was saved, since no call was checked"),
            (None, _) => {}
        }
        self.warn(&scanned);
        sink.answer(scanned.answer)
    }

    fn scanner(
        &self,
        settings: &ScanSettings,
        acceptances: Vec<Acceptance>,
    ) -> Result<Scanner, Diagnostic> {
        let mut libraries = Libraries::default();
        libraries.module_cache = module_cache();
        for folder in settings.models.iter().chain(&self.models) {
            libraries.add_models(folder)?;
        }
        Ok(Scanner {
            libraries,
            loader: self.charts.loader(),
            kubernetes: self.kubernetes.unwrap_or_default(),
            namespace: self.namespace.clone(),
            is_strict: self.strict,
            lists_needs: self.needs,
            faults: problem::faults(&self.faults)?,
            saves_protocol: self.save_protocol.is_some(),
            admission: [&settings.admission[..], &self.admission].concat(),
            skips_variants: self.no_variants,
            forms: settings.forms.clone(),
            unfolds: self.all,
            fixes: self.fix,
            acceptances,
            accepts_all: self.write_accept.is_some(),
        })
    }

    fn scan(&self, scanner: &Scanner, settings: &ScanSettings) -> Result<Scanned, Diagnostic> {
        let mut scanned = console::with_progress(|| {
            let given = (!self.files.is_empty()).then(|| scanner.read(&self.files));
            match given.transpose()? {
                Some(install) if !self.path.is_dir() => scanner.manifests(install),
                given => file::within(&self.path, || {
                    scanner.repository(Path::new("."), given, &settings.pairs)
                }),
            }
        })?;
        scanned.answer.roots = roots(&self.path, &self.files);
        Ok(scanned)
    }

    /// Warnings come before the report, so that they must not push a long one off the screen.
    fn warn(&self, scanned: &Scanned) {
        let of_files = Vec::from_iter(
            scanned
                .warnings
                .iter()
                .filter(|it| it.id() != Some(ids::STALE_ACCEPTANCE)),
        );
        let is_long = scanned.answer.is_folded() || of_files.len() > MAX_WARNINGS;
        if self.all || !is_long {
            return console::warn(of_files);
        }
        let kinds = Vec::from_iter(BTreeSet::from_iter(
            of_files.iter().filter_map(|it| it.id()),
        ));
        if !kinds.is_empty() {
            console::note(&format!("`--all` shows the warnings: {}", kinds.join(", ")));
        }
    }

    fn prepare(&mut self) -> Result<(), Diagnostic> {
        if self.fix && !self.files.is_empty() && tree::tidy(&self.path) != Path::new(".") {
            return Err(
                Diagnostic::error("`--fix` with `-f` edits only the current folder")
                    .help("run it in the repository, without a path"),
            );
        }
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
        self.write_accept.as_deref().map_or(Ok(()), file::probe)?;
        file::probe_protocol(self.save_protocol.as_deref())
    }
}

/// Where the scanned folder and the current one are in their repository. With no repository, the current one is the root.
fn roots(scanned: &Path, given: &[PathBuf]) -> Roots {
    let scanned = if scanned.is_dir() {
        scanned
    } else {
        Path::new(".")
    };
    let (real, current) = (
        scanned.canonicalize().unwrap_or_default(),
        Path::new(".").canonicalize().unwrap_or_default(),
    );
    let root = real
        .ancestors()
        .find(|it| it.join(".git").exists())
        .unwrap_or(&current);
    let from_root = |folder: &Path| {
        folder
            .strip_prefix(root)
            .map(Path::to_owned)
            .unwrap_or_default()
    };
    let files = WalkDir::new(scanned)
        .max_depth(1)
        .sort_by_file_name()
        .into_iter()
        .flatten()
        .filter(|it| it.file_type().is_file());
    let mut names = Vec::from_iter(files.map(|it| it.file_name().to_string_lossy().into_owned()));
    names.sort_by_key(|it| {
        (
            !["go.mod", "Cargo.toml", "pyproject.toml", "README.md"].contains(&it.as_str()),
            it.starts_with('.'),
        )
    });
    Roots {
        main_file: names.into_iter().next(),
        folder: from_root(&real),
        others: given
            .iter()
            .map(|it| (tree::tidy(it), from_root(&current)))
            .collect(),
    }
}

/// What the project file of a repository tells `scan`. That may be a stranger's, so it names nothing outside.
fn settings_in(root: &Path) -> Result<ScanSettings, Diagnostic> {
    let file = tree::tidy(&root.join(Project::FILE));
    if !file.is_file() {
        return Ok(ScanSettings::default());
    }
    tree::refuse_outside(root, &file)?;
    let settings = Project::parse(&Source::read(&file)?)?.scan;
    let mut named = settings.models.iter().chain(&settings.accept);
    named.try_for_each(|path| tree::refuse_outside(root, path))?;
    Ok(settings)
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

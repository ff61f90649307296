//! `rbacproof scan`.

mod causes;
mod form;

use std::path::{Path, PathBuf};

use rbacproof_learn::go::{self, Pairing, Repository, Scan};
use rbacproof_model::{NamedCheck, ProgramAccount, Project};
use rbacproof_properties::audit::Acceptance;
use rbacproof_rbac::{Manifests, Release};
use rbacproof_source::{Diagnostic, Source, ids, tree, unreadable};
use rbacproof_traces::{Answer, ScanFindings};

use super::output::Output;
use crate::exit::Exit;
use crate::input::installs::{Install, Installer, Installs};
use crate::input::{cluster, load::Loader};
use crate::{console, file};

/// Warnings about manifests that do not bear on a scan, or that its wiring check gives in full.
const IRRELEVANT: [&str; 4] = [
    ids::HELM_HOOK,
    ids::NO_RBAC,
    ids::OLM_TARGET_NAMESPACES,
    ids::UNKNOWN_RESOURCE,
];

/// Find the permissions that an operator's Go code needs and its manifests lack
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rbacproof scan
  rbacproof scan operator/ -f operator/charts/operator --values production.yaml

Exit codes: 0 nothing certainly blocks, 1 a permission blocks or the wiring is broken,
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

    /// A file of reviewed findings and causes: `accept: [{id: ID, reason: WHY}]`
    #[arg(long, value_name = "FILE")]
    accept: Option<PathBuf>,

    /// Save the calls as a draft protocol for `check`, in a new file
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    save_protocol: Option<PathBuf>,

    /// The version of Kubernetes, 1.30 or later, such as 1.36 or 1.36.2 [default: 1.35]
    #[arg(long, value_name = "VERSION", value_parser = cluster::release)]
    kubernetes: Option<Release>,

    #[command(flatten)]
    loader: Loader,

    #[command(flatten)]
    output: Output,
}

/// What a check of a project asks for.
pub(super) fn of_check(
    check: &NamedCheck,
    path: &Path,
    accept: Option<&Path>,
    strict: bool,
    pairs: &[ProgramAccount],
) -> Result<Answer, Diagnostic> {
    let (files, loader) = Loader::of_check(check);
    let mut args = Args {
        path: path.to_owned(),
        files,
        namespace: check.namespace.clone(),
        strict: strict || check.strict,
        accept: accept.map(PathBuf::from),
        save_protocol: None,
        kubernetes: Some(check.kubernetes),
        loader,
        output: Output::default(),
    };
    args.prepare()?;
    args.scan(Some(pairs))
}

impl Args {
    pub(crate) fn run(mut self) -> Result<Exit, Diagnostic> {
        self.prepare()?;
        self.output
            .answer(self.files.iter().chain(&self.accept), || self.scan(None))
    }

    /// Without `pairs`, those in the repository's own project file count.
    fn scan(&self, pairs: Option<&[ProgramAccount]>) -> Result<Answer, Diagnostic> {
        let release = self.kubernetes.unwrap_or_default();
        let base = Manifests::from_sources_over(
            &Manifests::of_release(release),
            [],
            self.namespace.as_deref(),
        )?;
        let installer = Installer {
            loader: &self.loader,
            base: &base,
            namespace: self.namespace.as_deref(),
        };
        let given = (!self.files.is_empty())
            .then(|| installer.given(&self.files))
            .transpose()?;

        let mut findings = ScanFindings::default();
        findings.is_strict = self.strict;
        if let Some(path) = &self.accept {
            findings.acceptances = Acceptance::parse(&Source::read(path)?)?;
        }
        let scans = if self.path.is_dir() {
            within(&self.path, || {
                scan_repository(&installer, given, &pairings(pairs)?, &mut findings)
            })?
        } else {
            check_all(given.as_slice(), None, &[], &mut findings)?
        };
        if let Some(path) = &self.save_protocol {
            save(path, &scans)?;
        }
        let (report, stale) = findings.report(release);
        console::warn(stale.iter());
        Ok(Answer::Scan(report).for_release(release))
    }

    fn prepare(&mut self) -> Result<(), Diagnostic> {
        if !self.path.is_dir() {
            self.files.insert(0, self.path.clone());
        }
        for values in &mut self.loader.values {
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
    let start = std::env::current_dir().map_err(failed)?;
    std::env::set_current_dir(folder).map_err(failed)?;
    let outcome = work();
    std::env::set_current_dir(start).map_err(failed)?;
    outcome
}

fn scan_repository(
    installer: &Installer,
    given: Option<Install>,
    pairings: &[Pairing],
    findings: &mut ScanFindings,
) -> Result<Vec<Scan>, Diagnostic> {
    let root = Path::new(".");
    let installs = match given {
        Some(install) => Installs {
            all: vec![install],
            ..Installs::default()
        },
        None => installer.found(root)?,
    };
    let repository = Repository::read(root)?;
    warn(repository.warnings().iter(), findings);
    findings.left_out = installs.left_out;
    findings.causes.extend(installs.unread);
    findings.causes.extend_from_slice(repository.unread());
    if installs
        .all
        .iter()
        .all(|install| install.manifests.is_none())
    {
        // The sites can be counted all the same.
        form::count_sites(&repository.scan(installer.base, &[])?, findings);
    }
    let scans = check_all(&installs.all, Some(&repository), pairings, findings)?;
    causes::of_source(root, &repository, &scans, findings);
    Ok(scans)
}

fn check_all(
    installs: &[Install],
    repository: Option<&Repository>,
    pairings: &[Pairing],
    findings: &mut ScanFindings,
) -> Result<Vec<Scan>, Diagnostic> {
    let has_markers = repository.is_some_and(Repository::uses_markers);
    let scan = |install: &Install| match repository.zip(install.manifests.as_ref()) {
        Some((repository, manifests)) => repository.scan(manifests, pairings),
        None => Ok(Scan::default()),
    };
    let mut scans = installs.iter().map(scan).collect::<Result<Vec<_>, _>>()?;
    go::drop_guesses(&mut scans);
    findings
        .causes
        .extend(installs.is_empty().then(causes::no_manifests));
    let has_rbac = |install: &Install| {
        install
            .manifests
            .as_ref()
            .is_some_and(|own| !own.rbac().is_empty())
    };
    let any_has_rbac = installs.iter().any(has_rbac);
    let mut checked = Vec::new();
    for (install, scan) in installs.iter().zip(scans) {
        let causes = causes::of_form(install);
        // Beside a real install, a workload with no RBAC counts only if its names say that it runs one of the programs.
        if any_has_rbac
            && !has_rbac(install)
            && causes.is_empty()
            && !scan.pairs.iter().any(|pair| pair.is_named)
        {
            continue;
        }
        findings.causes.extend(causes);
        let warnings = install.manifests.iter().flat_map(Manifests::warnings);
        warn(
            warnings.filter(|own| own.id().is_none_or(|id| !IRRELEVANT.contains(&id))),
            findings,
        );
        form::check(install, &scan, has_markers, findings);
        checked.push(scan);
    }
    Ok(checked)
}

fn warn<'a>(warnings: impl Iterator<Item = &'a Diagnostic>, findings: &mut ScanFindings) {
    console::warn(warnings.inspect(|warning| findings.warn(warning)));
}

fn pairings(given: Option<&[ProgramAccount]>) -> Result<Vec<Pairing>, Diagnostic> {
    let pairs = match given {
        None if Path::new(Project::FILE).is_file() => {
            tree::refuse_outside(Path::new("."), Path::new(Project::FILE))?;
            Project::parse(&Source::read(Project::FILE)?)?.pairs
        }
        _ => given.unwrap_or_default().to_vec(),
    };
    let pairing = |pair: ProgramAccount| Pairing::new(&pair.program, pair.args, &pair.account);
    Ok(pairs.into_iter().map(pairing).collect())
}

/// Saves the calls of the first form that runs the most.
fn save(path: &Path, scans: &[Scan]) -> Result<(), Diagnostic> {
    let with_calls = scans.iter().rev().filter(|scan| !scan.calls.is_empty());
    match with_calls.max_by_key(|scan| scan.calls.len()) {
        Some(scan) => {
            file::write(path, &scan.draft("scan").to_yaml())?;
            console::note(&format!("saved the calls in `{}`", path.display()));
        }
        None => console::note("no protocol was saved, since no call was checked"),
    }
    Ok(())
}

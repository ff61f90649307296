//! A whole scan: every form, and the outcome.

use std::path::{Path, PathBuf};

use rbacproof_code::{Libraries, Repository};
use rbacproof_install::{FormReader, Install, Installs, Loader};
use rbacproof_model::Faults;
use rbacproof_model::build::Draft;
use rbacproof_rbac::{Manifests, Release};
use rbacproof_source::{Diagnostic, ids};
use rbacproof_traces::{Acceptance, Answer, ScanFindings};

use crate::{Pairing, Programs, Scan, causes, form};

/// Warnings about manifests that do not bear on a scan, or that its wiring check gives in full.
const IRRELEVANT: [&str; 4] = [
    ids::HELM_HOOK,
    ids::NO_RBAC,
    ids::OLM_TARGET_NAMESPACES,
    ids::UNKNOWN_RESOURCE,
];

/// How to scan.
#[derive(Clone, Default)]
pub struct Scanner {
    /// How charts are rendered.
    pub loader: Loader,
    /// What is known of the libraries that the programs import.
    pub libraries: Libraries,
    /// The version of Kubernetes.
    pub kubernetes: Release,
    /// Where to install. If absent: where each form expects its accounts.
    pub namespace: Option<String>,
    /// Whether every finding fails the scan.
    pub is_strict: bool,
    /// Whether the text lists every permission that is needed.
    pub lists_needs: bool,
    /// The faults that each task must get over.
    pub faults: Faults,
    /// Whether the result has a protocol.
    pub saves_protocol: bool,
    /// The findings and causes that the user has reviewed.
    pub acceptances: Vec<Acceptance>,
}

/// The result of a scan.
pub struct Scanned {
    /// The findings and the outcome.
    pub answer: Answer,
    /// The answer's warnings, with their lines.
    pub warnings: Vec<Diagnostic>,
    /// A protocol of the form with the most calls, if that was asked for and any call was checked.
    pub protocol: Option<Draft>,
}

impl Scanner {
    /// Reads the manifests that a user names, as one form.
    ///
    /// # Errors
    ///
    /// If they cannot be read or rendered.
    pub fn read(&self, paths: &[PathBuf]) -> Result<Install, Diagnostic> {
        self.reader(&self.base()?).given(paths)
    }

    /// Checks one form's wiring, with no source.
    ///
    /// # Errors
    ///
    /// If the namespace is not valid.
    pub fn manifests(&self, install: Install) -> Result<Scanned, Diagnostic> {
        let mut run = self.start();
        run.check(&[install], None, &[])?;
        Ok(run.finish(self.kubernetes))
    }

    /// Scans the repository at `root`, against `given` or else against every form that it holds.
    ///
    /// # Errors
    ///
    /// If `root` or a file of values cannot be read, or a pairing names no program.
    pub fn repository(
        &self,
        root: &Path,
        given: Option<Install>,
        pairings: &[Pairing],
    ) -> Result<Scanned, Diagnostic> {
        let base = self.base()?;
        let is_given = given.is_some();
        let mut installs = match given {
            Some(install) => Installs {
                all: vec![install],
                ..Installs::default()
            },
            None => self.reader(&base).found(root)?,
        };
        let repository = Repository::read_with(
            root,
            &self.libraries,
            self.faults != Faults::NONE || self.saves_protocol,
        )?;
        if !is_given {
            leave_out_carried(&mut installs, repository.carried());
        }
        let files = Vec::from_iter(rbacproof_install::files(root));
        let folders = Vec::from_iter(repository.programs().iter().map(|it| it.folder.as_str()));
        let builds = rbacproof_install::builds(root, &files, &folders);
        let programs = Programs {
            repository: &repository,
            builds: &builds,
            orders_all: self.faults != Faults::NONE,
            drafts: self.saves_protocol,
        };
        let mut run = self.start();
        run.warnings.extend_from_slice(repository.warnings());
        run.findings.left_out = installs.left_out;
        run.findings.causes.extend(installs.unread);
        run.findings.causes.extend_from_slice(repository.unread());
        if installs
            .all
            .iter()
            .all(|install| install.manifests.is_none())
        {
            // With no readable form nothing can be checked, but the call sites are still counted.
            for scan in Scan::of_forms(programs, &[&base], &[])? {
                form::count_sites(&scan, &mut run.findings);
            }
        }
        run.check(&installs.all, Some(programs), pairings)?;
        causes::of_source(&files, &repository, &run.scans, &mut run.findings);
        Ok(run.finish(self.kubernetes))
    }

    fn base(&self) -> Result<Manifests, Diagnostic> {
        let defaults = Manifests::of_release(self.kubernetes);
        Manifests::from_sources_over(&defaults, [], self.namespace.as_deref())
    }

    fn reader<'a>(&'a self, base: &'a Manifests) -> FormReader<'a> {
        FormReader {
            loader: &self.loader,
            base,
            namespace: self.namespace.as_deref(),
        }
    }

    fn start(&self) -> Run {
        let mut run = Run::default();
        run.findings.faults = self.faults;
        run.findings.is_strict = self.is_strict;
        run.findings.lists_needs = self.lists_needs;
        run.findings.acceptances.clone_from(&self.acceptances);
        run
    }
}

/// A template that a program fills in is not meant to be read as it is. It is checked with the call that applies it.
fn leave_out_carried(installs: &mut Installs, carried: &[String]) {
    let holds_any = |name: &str| carried.iter().any(|file| Path::new(file).starts_with(name));
    installs.unread.retain(|cause| {
        !cause
            .id
            .split_once('/')
            .is_some_and(|(_, name)| holds_any(name))
    });
    let is_template = |install: &Install| {
        let mut warnings = install.manifests.iter().flat_map(Manifests::warnings);
        let has_actions = install.problem.is_some()
            || warnings.any(|it| it.id() == Some(ids::UNRENDERED_TEMPLATE));
        has_actions && install.kind == "manifests" && holds_any(&install.name)
    };
    installs.all.retain(|install| !is_template(install));
}

/// A scan that is under way.
#[derive(Default)]
struct Run {
    findings: ScanFindings,
    warnings: Vec<Diagnostic>,
    /// One for each form that was checked.
    scans: Vec<Scan>,
}

impl Run {
    fn check(
        &mut self,
        installs: &[Install],
        programs: Option<Programs>,
        pairings: &[Pairing],
    ) -> Result<(), Diagnostic> {
        let forms = Vec::from_iter(
            installs
                .iter()
                .filter_map(|install| install.manifests.as_ref()),
        );
        let scans = programs.map(|programs| Scan::of_forms(programs, &forms, pairings));
        let mut scans = scans.transpose()?.unwrap_or_default().into_iter();
        (self.findings.causes).extend(installs.is_empty().then(causes::no_manifests));
        let has_rbac =
            |install: &Install| install.manifests.iter().any(|own| !own.rbac().is_empty());
        let any_has_rbac = installs.iter().any(has_rbac);
        for install in installs {
            let scan = install
                .manifests
                .as_ref()
                .and_then(|_| scans.next())
                .unwrap_or_default();
            let causes = causes::of_form(install);
            // Beside a real install, a workload with no RBAC counts only if its names say that it runs one of the programs.
            let is_stray =
                any_has_rbac && !has_rbac(install) && !scan.pairs.iter().any(|pair| pair.is_named);
            if is_stray && causes.is_empty() {
                continue;
            }
            self.findings.causes.extend(causes);
            let warnings = install.manifests.iter().flat_map(Manifests::warnings);
            let is_relevant =
                |own: &&Diagnostic| own.id().is_none_or(|id| !IRRELEVANT.contains(&id));
            self.warnings.extend(warnings.filter(is_relevant).cloned());
            form::check(
                install,
                &scan,
                programs.map(|it| it.repository),
                &mut self.findings,
            );
            self.scans.push(scan);
        }
        Ok(())
    }

    fn finish(mut self, kubernetes: Release) -> Scanned {
        self.warnings
            .iter()
            .for_each(|warning| self.findings.warn(warning));
        let answer = self.findings.answer(kubernetes);
        let stale = Vec::from_iter(answer.stale_acceptances().cloned());
        let with_calls = self
            .scans
            .iter()
            .rev()
            .filter(|scan| !scan.calls.is_empty());
        Scanned {
            answer,
            warnings: [self.warnings, stale].concat(),
            protocol: with_calls
                .max_by_key(|scan| scan.calls.len())
                .and_then(|scan| scan.protocol.clone()),
        }
    }
}

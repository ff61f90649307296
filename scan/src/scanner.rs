//! A whole scan: every form, and the outcome.

use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use rbacproof_code::{Libraries, Repository};
use rbacproof_install::{Edits, FormReader, Install, Installs, Loader, Selection, Variants};
use rbacproof_model::build::Draft;
use rbacproof_model::{Faults, Plugin};
use rbacproof_rbac::{Manifests, Release};
use rbacproof_source::{Diagnostic, ids, some_of};
use rbacproof_traces::{Acceptance, Answer, ScanFindings};

use crate::edits::Editor;
use crate::form::Wanted;
use crate::{Pairing, Programs, Scan, causes, commands, form};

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
    /// Admission plugins beyond the default ones.
    pub admission: Vec<Plugin>,
    /// Whether a chart is checked only with its own values.
    pub skips_variants: bool,
    /// The forms that the project names or leaves out.
    pub forms: Selection,
    /// Whether a long report is given in full.
    pub unfolds: bool,
    /// Whether the result has the edits that grant what is missing.
    pub fixes: bool,
    /// The findings and causes that the user has reviewed.
    pub acceptances: Vec<Acceptance>,
    /// Whether all others that keep the scan from passing are accepted too.
    pub accepts_all: bool,
}

/// The result of a scan.
pub struct Scanned {
    /// The findings and the outcome.
    pub answer: Answer,
    /// The answer's warnings, with their lines.
    pub warnings: Vec<Diagnostic>,
    /// A protocol of the form with the most calls, if that was asked for and any call was checked.
    pub protocol: Option<Draft>,
    /// The edits that grant what is missing, if those were asked for.
    pub edits: Edits,
    /// What a second scan, with those edits, still finds missing: a line for each user and form.
    pub unplaced: Vec<String>,
    /// The ids that were accepted because all are.
    pub accepted: Vec<String>,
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

    /// Checks one form with no source: its wiring, and the kubectl that its containers run.
    ///
    /// # Errors
    ///
    /// If the namespace is not valid.
    pub fn manifests(&self, install: Install) -> Result<Scanned, Diagnostic> {
        let (mut run, mut repository, installs) = (self.start(), Repository::default(), [install]);
        commands::follow(&mut repository, &installs, Vec::new())?;
        let programs = Programs {
            repository: &repository,
            builds: &[],
            orders_all: false,
            drafts: self.saves_protocol,
        };
        run.check(
            &installs,
            Some(programs).filter(|_| !repository.programs().is_empty()),
            &[],
        )?;
        Ok(run.finish(self))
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
            None => self.reader(&base).found(root, &self.forms)?,
        };
        (self.loader.progress)("reading the source");
        let mut repository = Repository::read_with(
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
        let builds = commands::follow(&mut repository, &installs.all, builds)?;
        if self
            .admission
            .contains(&Plugin::OwnerReferencesPermissionEnforcement)
        {
            repository.enforce_owner_references();
        }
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
        (self.loader.progress)("checking the calls");
        let has_chart = is_given || installs.all.iter().any(Install::is_chart);
        run.findings.chart_elsewhere =
            rbacproof_install::chart_elsewhere(root).filter(|_| !has_chart);
        let wanted = run.check(&installs.all, Some(programs), pairings)?;
        causes::of_source(&files, &repository, &run.scans, &mut run.findings);
        let mut scanned = run.finish(self);
        if self.fixes {
            let mut editor = Editor {
                base: &base,
                root,
                repository: &repository,
                edits: Edits::new(),
            };
            for (install, wanted) in wanted.iter().filter(|(_, wanted)| !wanted.is_empty()) {
                (self.loader.progress)(&format!("placing the fix in {}", install.name));
                editor.grant(install, wanted);
            }
            scanned.unplaced = self.still_missing(installs.all, &editor, programs, pairings)?;
            scanned.edits = editor.edits;
        }
        Ok(scanned)
    }

    /// Scans the forms again as the edits leave them.
    fn still_missing(
        &self,
        mut installs: Vec<Install>,
        editor: &Editor,
        programs: Programs,
        pairings: &[Pairing],
    ) -> Result<Vec<String>, Diagnostic> {
        for install in &mut installs {
            install.variants = Variants::default();
            if install.manifests.is_some()
                && install
                    .files()
                    .iter()
                    .any(|file| editor.edits.contains_key(file))
            {
                install.manifests = Some(install.with_edits(editor.base, &editor.edits)?);
            }
        }
        let wanted = self.start().check(&installs, Some(programs), pairings)?;
        let mut by_user = IndexMap::<_, IndexSet<_>>::new();
        for (install, all) in &wanted {
            for it in all {
                by_user
                    .entry((&it.user, &install.name))
                    .or_default()
                    .insert(format!("`{}`", it.permission));
            }
        }
        Ok(Vec::from_iter(by_user.into_iter().map(
            |((user, form), all)| format!("{} for {user} in {form}", some_of(all, 3, ", ")),
        )))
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
            has_variants: !self.skips_variants,
        }
    }

    fn start(&self) -> Run {
        let mut run = Run::default();
        run.findings.faults = self.faults;
        run.findings.is_strict = self.is_strict;
        run.findings.lists_needs = self.lists_needs;
        run.findings.unfolds = self.unfolds;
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
    /// Gives what a fix of each form is to grant.
    fn check<'i>(
        &mut self,
        installs: &'i [Install],
        programs: Option<Programs>,
        pairings: &[Pairing],
    ) -> Result<Vec<(&'i Install, Vec<Wanted>)>, Diagnostic> {
        let forms = Vec::from_iter(installs.iter().flat_map(|it| &it.manifests));
        let variants = Vec::from_iter(
            installs
                .iter()
                .flat_map(|it| &it.variants.distinct)
                .map(|it| &it.manifests),
        );
        let scans =
            programs.map(|programs| Scan::with_variants(programs, &forms, &variants, pairings));
        let mut scans = scans.transpose()?.unwrap_or_default();
        let mut of_variants = scans.split_off(forms.len().min(scans.len())).into_iter();
        let (mut scans, mut wanted) = (scans.into_iter(), Vec::new());
        let elsewhere = self.findings.chart_elsewhere.clone();
        (self.findings.causes).extend(
            installs
                .is_empty()
                .then(|| causes::no_manifests(elsewhere.as_ref())),
        );
        let has_rbac =
            |install: &Install| install.manifests.iter().any(|own| !own.rbac().is_empty());
        let any_has_rbac = installs.iter().any(has_rbac);
        for install in installs {
            let scan = install
                .manifests
                .as_ref()
                .and_then(|_| scans.next())
                .unwrap_or_default();
            let of_variants =
                Vec::from_iter(of_variants.by_ref().take(install.variants.distinct.len()));
            let causes = install.unread();
            // Beside a real install, a workload with no RBAC counts only if its names say that it runs one of the programs.
            let is_stray =
                any_has_rbac && !has_rbac(install) && !scan.pairs.iter().any(|pair| pair.is_named);
            if is_stray && causes.is_empty() && install.gitops.is_none() {
                continue;
            }
            self.findings.causes.extend(causes);
            let warnings = install.manifests.iter().flat_map(Manifests::warnings);
            let is_relevant =
                |own: &&Diagnostic| own.id().is_none_or(|id| !IRRELEVANT.contains(&id));
            self.warnings.extend(warnings.filter(is_relevant).cloned());
            let repository = programs.map(|it| it.repository);
            wanted.push((
                install,
                form::check(install, &scan, &of_variants, repository, &mut self.findings),
            ));
            self.scans.push(Scan {
                run_by_variants: of_variants.into_iter().flat_map(|it| it.pairs).collect(),
                ..scan
            });
        }
        Ok(wanted)
    }

    fn finish(mut self, scanner: &Scanner) -> Scanned {
        self.warnings
            .iter()
            .for_each(|warning| self.findings.warn(warning));
        let accepted = if scanner.accepts_all {
            self.findings.accept_all()
        } else {
            Vec::new()
        };
        let answer = self.findings.answer(scanner.kubernetes);
        let stale = Vec::from_iter(answer.stale_acceptances().cloned());
        let with_calls = self
            .scans
            .iter()
            .rev()
            .filter(|scan| !scan.calls.is_empty());
        Scanned {
            answer,
            accepted,
            edits: Edits::new(),
            unplaced: Vec::new(),
            warnings: [self.warnings, stale].concat(),
            protocol: with_calls
                .max_by_key(|scan| scan.calls.len())
                .and_then(|scan| scan.protocol.clone()),
        }
    }
}

//! `rbacproof can-install`.

mod role;

use std::path::PathBuf;

use clap::ValueEnum;
use clap::builder::NonEmptyStringValueParser;
use rbacproof_install::{Installation, Installer};
use rbacproof_install::{Rollout, Target};
use rbacproof_model::Setup;
use rbacproof_project::NamedCheck;
use rbacproof_properties::{Findings, Preferences, Verdict, repair};
use rbacproof_rbac::{MASTERS, Manifests};
use rbacproof_source::{Diagnostic, Source, ids, yaml};
use rbacproof_traces::{Report, warnings};

use super::output::Output;
use super::search::Search;
use crate::exit::Exit;
use crate::input::charts::Charts;
use crate::input::cluster::Cluster;
use crate::input::one_stdin;
use crate::{console, file};

/// What `helm template` calls a release that has no name.
const RELEASE: &str = "release-name";

/// Ask whether an account can install, upgrade and uninstall a chart, and with what least role
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rbacproof can-install ./chart --as system:serviceaccount:ci:deployer -n shop -f deployer.yaml
  rbacproof can-install ./chart --as system:serviceaccount:ci:deployer -n shop --fix > deployer.yaml

Exit codes: 0 it can (with `--fix`: with the objects printed), 1 it cannot, 2 bad input or usage,
3 unknown.")]
pub(crate) struct Args {
    /// What to install: a chart, a kustomization, a file or folder of manifests, or `-`
    #[arg(value_name = "CHART|MANIFESTS", required = true)]
    manifests: Vec<PathBuf>,

    /// Who installs; a ServiceAccount is `system:serviceaccount:NAMESPACE:NAME`
    #[arg(long = "as", value_parser = NonEmptyStringValueParser::new())]
    user: String,

    /// A further group of the user; repeatable
    #[arg(long = "as-group", value_name = "GROUP")]
    groups: Vec<String>,

    /// The namespace of the release, and of the objects that name none
    #[arg(short, long, value_name = "NS", value_parser = NonEmptyStringValueParser::new())]
    namespace: String,

    /// What the cluster holds already, such as the user's roles
    #[arg(short = 'f', long = "filename", value_name = "EXISTING", num_args = 1..)]
    existing: Vec<PathBuf>,

    /// The program that installs [default: helm4 for a chart, and else kubectl]
    #[arg(long, value_enum, value_name = "INSTALLER")]
    with: Option<With>,

    /// Give each of Helm's commands `--wait`
    #[arg(long)]
    wait: bool,

    /// Give `helm install` `--create-namespace`
    #[arg(long)]
    create_namespace: bool,

    /// Give each of Helm's commands `--take-ownership`
    #[arg(long)]
    take_ownership: bool,

    /// Do not check a chart's values against its schema
    #[arg(long)]
    skip_schema_validation: bool,

    /// Install this older version first, and upgrade from it
    #[arg(long, value_name = "OLD")]
    from: Option<PathBuf>,

    /// Print the least roles and bindings with which it can, in place of the report
    #[arg(long, conflicts_with_all = ["format", "outputs", "baseline"], help_heading = "What to grant")]
    fix: bool,

    /// To hand out a role, grant `bind` on its name and not what is in it
    #[arg(long, help_heading = "What to grant")]
    bind: bool,

    /// To write and hand out a role, grant `escalate` and `bind` and not what is in it
    #[arg(long, help_heading = "What to grant")]
    escalate: bool,

    /// Write the installer's calls to this file, as a protocol
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    save_protocol: Option<PathBuf>,

    #[command(flatten)]
    cluster: Cluster,

    #[command(flatten)]
    output: Output,

    /// Show every step of a run, not only those that bear on the failure
    #[arg(long)]
    all_steps: bool,

    #[command(flatten)]
    search: Search,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum With {
    #[value(aliases = ["helm", "helm-4"])]
    Helm4,
    #[value(alias = "helm-3")]
    Helm3,
    /// Client-side apply
    #[value(aliases = ["kubectl-client-side", "client-side"])]
    Kubectl,
    #[value(aliases = ["kubectl-ssa", "server-side"])]
    KubectlServerSide,
    /// helm-controller for a chart, and else kustomize-controller
    Flux,
    /// The sync of Argo CD
    #[value(name = "argocd", alias = "argo-cd")]
    ArgoCd,
}

/// What was asked, and the answer.
pub(super) struct Checked {
    pub report: Report,
    installation: Installation,
    chart: Manifests,
    findings: Findings,
}

impl Args {
    /// The arguments that a check of a project stands for.
    pub(super) fn of_check(
        check: &NamedCheck,
        how: &rbacproof_project::InstallQuestion,
        search: &Search,
    ) -> Self {
        let (manifests, charts) = Charts::of_project(check.chart.as_ref(), &check.manifests);
        Self {
            manifests,
            user: how.user.clone(),
            groups: how.groups.clone(),
            namespace: check.namespace.clone().unwrap_or_default(),
            existing: how.existing.clone(),
            with: how.with.and_then(|name| With::from_str(name, false).ok()),
            wait: how.wait,
            create_namespace: how.create_namespace,
            take_ownership: false,
            skip_schema_validation: false,
            from: how.from.clone(),
            fix: false,
            bind: false,
            escalate: false,
            save_protocol: None,
            cluster: Cluster::new(check.kubernetes, charts),
            output: Output::default(),
            all_steps: false,
            search: search.clone(),
        }
    }

    pub(crate) fn run(self) -> Result<Exit, Diagnostic> {
        let inputs = self
            .manifests
            .iter()
            .chain(&self.existing)
            .chain(&self.from);
        one_stdin(inputs.clone())?;
        file::probe_protocol(self.save_protocol.as_deref())?;
        if self.fix {
            return role::print(&self.check()?);
        }
        let suite = self
            .output
            .run(inputs, self.all_steps, || Ok(self.check()?.report.into()))?;
        Ok(suite.outcome().into())
    }

    pub(super) fn check(&self) -> Result<Checked, Diagnostic> {
        let (existing, namespace) = self.existing()?;
        let mut new = self.read(&self.manifests, &existing)?;
        let older = self.from.as_ref();
        let mut older = older
            .map(|path| self.read(std::slice::from_ref(path), &existing))
            .transpose()?;
        let mut installation = self.installation(&existing, new.has_chart)?;
        if !installation.installer.is_helm() {
            new.keep_only_objects();
            older.iter_mut().for_each(Rollout::keep_only_objects);
        }
        let (first, next) = (&older.as_ref().unwrap_or(&new).install, new.upgraded());
        if let Some(path) = &self.save_protocol {
            file::write(path, &installation.draft(first, next).to_yaml())?;
        }

        // An admission policy can read any field.
        installation.redacts = false;
        let check = |installation: &Installation, preferences| {
            let protocol = installation.draft(first, next).protocol("<installer>")?;
            let setup = Setup::new(protocol, existing.clone());
            self.search
                .run(|options| repair(&setup, &options, preferences))
        };
        let mut preferences = Preferences::default();
        (preferences.bind, preferences.escalate) = (self.bind, self.escalate);
        preferences.aggregation = true;
        let findings = check(&installation, preferences)?;
        let is_stuck = findings.verdict() == Verdict::Violated && !findings.curable;
        let mut admin = installation.clone();
        admin.groups.push(MASTERS.to_owned());
        let as_admin = is_stuck.then(|| check(&admin, preferences)).transpose()?;

        warnings(&findings).iter().for_each(console::report);
        let mut report = Report::of_installation(&findings, as_admin.as_ref(), self.fix);
        let installed = self.manifests.iter().map(|it| it.display().to_string());
        report.coverage.manifests.splice(..0, installed);
        for (command, cause) in installation.obstacles(first, next) {
            report.refuse(command, &cause);
        }
        let rollouts = || older.iter().chain([&new]);
        rollouts()
            .flat_map(|it| &it.causes)
            .for_each(|cause| report.doubt(cause));
        if rollouts().any(|it| it.asks_cluster) {
            report.assume(Rollout::ASSUMPTION);
        }
        if let Some(fix) = &mut report.fix {
            fix.yaml.insert_str(0, &namespace);
        }
        Ok(Checked {
            report,
            installation,
            chart: next.manifests.clone(),
            findings,
        })
    }

    /// What the cluster holds. A Role cannot be applied before its namespace, so with `--fix`, a
    /// namespace that Helm is to create comes with the role: its manifest is the second result.
    fn existing(&self) -> Result<(Manifests, String), Diagnostic> {
        let (base, namespace) = (self.cluster.base()?, Some(self.namespace.as_str()));
        // `--release` and `--values` are for what is installed.
        let existing = Charts::default()
            .loader()
            .load(&base, &self.existing, namespace)?;
        console::warn(existing.warnings());
        if !(self.fix && self.create_namespace) || existing.namespaces().contains(&*self.namespace)
        {
            return Ok((existing, String::new()));
        }
        let name = yaml::write::string(&self.namespace, "");
        let manifest = format!("---\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: {name}\n");
        let sources = existing
            .sources()
            .iter()
            .cloned()
            .chain([Source::new("<fix>", &manifest)]);
        Ok((
            Manifests::from_sources_over(&base, sources, namespace)?,
            manifest,
        ))
    }

    fn read(&self, paths: &[PathBuf], existing: &Manifests) -> Result<Rollout, Diagnostic> {
        let base = Manifests::of_release(existing.release());
        let target = Target {
            existing,
            checks_schema: !self.skip_schema_validation,
            ..Target::new(&base, Some(&self.namespace))
        };
        let rollout = Rollout::read(&self.cluster.charts.loader(), paths, &target)?;
        // Here a hook runs when Helm would run it, and nothing has to be a role.
        let applies = |it: &&Diagnostic| !matches!(it.id(), Some(ids::HELM_HOOK | ids::NO_RBAC));
        console::warn(rollout.warnings().filter(applies));
        Ok(rollout)
    }

    fn installation(
        &self,
        existing: &Manifests,
        has_chart: bool,
    ) -> Result<Installation, Diagnostic> {
        let installer = match self.with {
            Some(With::Helm4) => Installer::Helm4,
            Some(With::Helm3) => Installer::Helm3,
            Some(With::KubectlServerSide) => Installer::KubectlServerSide,
            Some(With::Flux) if has_chart => Installer::FluxHelm,
            Some(With::Flux) => Installer::FluxKustomize,
            Some(With::ArgoCd) => Installer::ArgoCd,
            None if has_chart => Installer::Helm4,
            Some(With::Kubectl) | None => Installer::Kubectl,
        };
        if matches!(installer, Installer::Kubectl | Installer::KubectlServerSide)
            && (self.wait || self.create_namespace || self.take_ownership)
        {
            return Err(Diagnostic::error(
                "`--wait`, `--create-namespace` and `--take-ownership` are Helm's, and the installer is kubectl",
            )
            .help(
                "if these manifests are a rendered chart, add `--with helm4` or `--with helm3`",
            ));
        }
        let mut installation = Installation::new(installer, &self.user, &self.namespace);
        installation.groups.clone_from(&self.groups);
        installation.release = self
            .cluster
            .charts
            .release
            .as_deref()
            .unwrap_or(RELEASE)
            .to_owned();
        installation.waits = self.wait || installer == Installer::FluxHelm;
        installation.creates_namespace = self.create_namespace;
        installation.takes_ownership = self.take_ownership || installer == Installer::FluxHelm;
        installation.starts_from_older = self.from.is_some();
        installation.existing = existing.clone();
        Ok(installation)
    }
}

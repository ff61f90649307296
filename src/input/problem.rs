//! The arguments that say what to check. Every command that runs a protocol shares them.

use std::path::PathBuf;

use rbacproof_install::Chart;
use rbacproof_install::{Loader, Rollout, Target};
use rbacproof_model::{Faults, Protocol, Setup};
use rbacproof_project::NamedCheck;
use rbacproof_rbac::Manifests;
use rbacproof_source::Diagnostic;

use super::charts::Charts;
use super::cluster::Cluster;
use super::situations::Situations;
use super::{assignment, positive, protocol, warn};

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Problem {
    /// Files, folders, charts, or `-` for standard input, laid over Kubernetes' default policy
    #[arg(value_name = "MANIFESTS", required_unless_present = "cluster")]
    pub manifests: Vec<PathBuf>,

    /// A protocol file, or the name of a built-in protocol
    #[arg(short, long, value_name = "NAME|FILE", required = true)]
    pub protocol: Option<PathBuf>,

    /// Set a parameter of the protocol
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = assignment)]
    pub parameters: Vec<(String, String)>,

    /// The namespace of the objects that name none
    #[arg(short, long, value_name = "NS")]
    pub namespace: Option<String>,

    /// The namespace being onboarded [default: any new one]
    #[arg(long, value_name = "NS")]
    pub tenant: Option<String>,

    /// Onboard this many namespaces at once
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = positive)]
    pub tenants: usize,

    /// Faults to survive: any of `errors,restarts,lag,stale`, or `all`
    #[arg(long, value_name = "LIST")]
    pub faults: Vec<String>,

    /// Model an admission plugin: `OwnerReferencesPermissionEnforcement`
    #[arg(long, value_name = "PLUGIN", value_delimiter = ',')]
    pub admission: Vec<String>,

    /// Give no proof that rests on an assumption, such as a CRD that the manifests lack
    #[arg(long)]
    pub no_assumptions: bool,

    #[command(flatten)]
    pub cluster: Cluster,

    /// A chart to lay the manifests over.
    #[arg(skip)]
    chart: Option<Chart>,
}

impl Problem {
    /// The arguments that a check of a project file stands for.
    pub(crate) fn of_check(check: NamedCheck) -> Self {
        Self {
            manifests: check.manifests,
            protocol: Some(check.protocol).filter(|it| !it.as_os_str().is_empty()),
            parameters: check.parameters,
            namespace: check.namespace,
            tenant: check.tenant,
            tenants: check.tenants,
            no_assumptions: check.no_assumptions,
            faults: check.faults.names().map(str::to_owned).collect(),
            admission: Vec::from_iter(check.admission.iter().map(|it| it.name().to_owned())),
            cluster: Cluster::new(check.kubernetes, Charts::default()),
            chart: check.chart,
        }
    }

    /// Reads everything, and shows the warnings about the manifests.
    pub(crate) fn setup(&self) -> Result<Setup, Diagnostic> {
        self.load().inspect(|setup| warn(&setup.manifests))
    }

    /// Reads the manifests alone, as they are installed and as they are upgraded, or each cluster of a repository.
    pub(crate) fn situations(&self) -> Result<Situations, Diagnostic> {
        let ((paths, loader), base) = (self.paths(), self.cluster.base()?);
        if let [folder] = &paths[..] {
            let clusters = crate::console::with_progress(|| {
                loader
                    .reader(&base, self.namespace.as_deref())
                    .clusters_in(folder)
            })?;
            if !clusters.is_empty() {
                return Ok(Situations::of_forms(&clusters, folder));
            }
        }
        let rollout = Rollout::read(
            &loader,
            &paths,
            &Target::new(&base, self.namespace.as_deref()),
        )?;
        crate::console::warn(rollout.warnings());
        Ok(Situations::of_rollout(&rollout))
    }

    /// What to read, with a project's chart first, and how to render it.
    fn paths(&self) -> (Vec<PathBuf>, Loader) {
        let (paths, charts) = match &self.chart {
            Some(chart) => Charts::of_project(Some(chart), &self.manifests),
            None => (self.manifests.clone(), self.cluster.charts.clone()),
        };
        (paths, charts.loader())
    }

    pub(crate) fn load(&self) -> Result<Setup, Diagnostic> {
        let protocol = self.read_protocol()?;
        self.setup_of(protocol, self.load_manifests()?)
    }

    pub(crate) fn read_protocol(&self) -> Result<Protocol, Diagnostic> {
        let Some(protocol) = &self.protocol else {
            return Err(Diagnostic::error("this needs `--protocol`").help("with no protocol, `rbacproof scan` reads the calls from the source and checks the wiring"));
        };
        protocol::read(protocol, &self.parameters)
    }

    pub(crate) fn setup_of(
        &self,
        protocol: Protocol,
        manifests: Manifests,
    ) -> Result<Setup, Diagnostic> {
        let faults = faults(&self.faults)?;
        let admission = self.admission.iter().map(|name| name.parse());
        let admission = admission.collect::<Result<_, _>>()?;
        let mut setup = Setup::new(protocol, manifests);
        setup.tenant.clone_from(&self.tenant);
        setup.tenants = self.tenants;
        setup.faults = faults;
        setup.no_assumptions = self.no_assumptions;
        setup.admission = admission;
        Ok(setup)
    }

    fn load_manifests(&self) -> Result<Manifests, Diagnostic> {
        let (paths, loader) = self.paths();
        loader.load(&self.cluster.base()?, &paths, self.namespace.as_deref())
    }
}

/// The faults that the values of `--faults` name.
pub(crate) fn faults(lists: &[String]) -> Result<Faults, Diagnostic> {
    match lists {
        [] => Ok(Faults::NONE),
        lists => lists.join(",").parse(),
    }
}

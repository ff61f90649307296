//! Reading manifests over a live cluster, or over the default policy.

use std::path::PathBuf;
use std::time::Duration;

use rbacproof_rbac::{Manifests, Release};
use rbacproof_source::Diagnostic;

use super::{charts::Charts, duration};

/// The arguments that say what manifests are laid over: a new cluster of some version, or a live one.
#[derive(clap::Args, Clone, Default)]
#[group(skip)]
pub(crate) struct Cluster {
    /// The version of Kubernetes, 1.30 or later, such as 1.36 or 1.36.2 [default: the cluster's, or else 1.35]
    #[arg(long, value_name = "VERSION", value_parser = release, help_heading = "Cluster")]
    pub kubernetes: Option<Release>,

    /// Read the policy from a live cluster, and lay any manifests over that
    #[arg(id = "cluster", long = "cluster", help_heading = "Cluster")]
    pub is_read: bool,

    /// The kubeconfig [default: those in $KUBECONFIG, or ~/.kube/config]
    #[arg(
        long,
        value_name = "FILE",
        requires = "cluster",
        help_heading = "Cluster"
    )]
    kubeconfig: Option<PathBuf>,

    /// The kubeconfig's context [default: its current one]
    #[arg(
        long,
        value_name = "NAME",
        requires = "cluster",
        help_heading = "Cluster"
    )]
    context: Option<String>,

    /// Give up on a request to the cluster, with its retries, after this long
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = request_timeout, help_heading = "Cluster")]
    request_timeout: Duration,

    #[command(flatten)]
    pub charts: Charts,
}

impl Cluster {
    /// A new cluster of this version.
    pub(crate) fn new(release: Release, charts: Charts) -> Self {
        Self {
            kubernetes: Some(release),
            charts,
            ..Self::default()
        }
    }

    /// Reads manifests, over the cluster if one is asked for.
    pub(crate) fn manifests(
        &self,
        paths: &[PathBuf],
        namespace: Option<&str>,
    ) -> Result<Manifests, Diagnostic> {
        self.charts.loader().load(&self.base()?, paths, namespace)
    }

    /// What manifests are laid over.
    pub(crate) fn base(&self) -> Result<Manifests, Diagnostic> {
        if self.is_read {
            return self.read();
        }
        Ok(Manifests::of_release(self.kubernetes.unwrap_or_default()))
    }

    #[cfg(feature = "cluster")]
    pub(crate) fn connection(&self) -> rbacproof_cluster::Connection {
        let mut connection = rbacproof_cluster::Connection::new(self.request_timeout);
        connection.kubeconfig.clone_from(&self.kubeconfig);
        connection.context.clone_from(&self.context);
        connection
    }

    #[cfg(feature = "cluster")]
    fn read(&self) -> Result<Manifests, Diagnostic> {
        rbacproof_cluster::read_as(&self.connection(), self.kubernetes)
    }

    #[cfg(not(feature = "cluster"))]
    fn read(&self) -> Result<Manifests, Diagnostic> {
        Err(not_built("--cluster"))
    }
}

#[cfg(not(feature = "cluster"))]
pub(crate) fn not_built(what: &str) -> Diagnostic {
    Diagnostic::error(format!("`{what}` is not in this build of rbacproof"))
        .help("build it with the feature `cluster`, which is on by default")
}

pub(crate) fn release(text: &str) -> Result<Release, String> {
    text.parse()
        .map_err(|error: Diagnostic| error.help_text().unwrap_or_default().to_owned())
}

fn request_timeout(text: &str) -> Result<Duration, String> {
    let allowed = Duration::from_millis(1)..=Duration::from_hours(24);
    Some(duration(text)?)
        .filter(|timeout| allowed.contains(timeout))
        .ok_or_else(|| "expected a time above zero and up to a day".to_owned())
}

//! Finding a cluster and its credentials, as kubectl does.
//!
//! The errors of `kube` can quote a kubeconfig, and so a credential. Those are
//! put into other words here.

use std::path::{Path, PathBuf};
use std::time::Duration;

use kube::Config;
use kube::config::{Kubeconfig, KubeconfigError};
use rbacproof_source::Diagnostic;

use super::config::{self, unusable};

/// How to reach a cluster.
#[derive(Clone, Debug)]
pub struct Connection {
    /// The kubeconfig. If absent: those in `KUBECONFIG`, or `~/.kube/config`, or a pod's own.
    pub kubeconfig: Option<PathBuf>,
    /// The context. If absent: the current one.
    pub context: Option<String>,
    /// How long one request may take, with its retries. A credential plugin gets as long.
    pub timeout: Duration,
}

impl Connection {
    /// The cluster that kubectl would talk to.
    pub fn new(timeout: Duration) -> Self {
        Self {
            kubeconfig: None,
            context: None,
            timeout,
        }
    }

    /// The options with which kubectl reaches the same cluster, quoted for a shell.
    pub(crate) fn kubectl_options(&self) -> String {
        let kubeconfig = self.kubeconfig.as_ref().map(|it| it.display().to_string());
        let options = [("kubeconfig", &kubeconfig), ("context", &self.context)];
        let given = options.into_iter().filter_map(|(option, value)| {
            Some(format!(
                " --{option}='{}'",
                value.as_ref()?.replace('\'', r"'\''")
            ))
        });
        given.collect()
    }

    pub(crate) fn config(&self) -> Result<Config, Diagnostic> {
        let mut config = match self.kubeconfigs()? {
            Some(kubeconfig) => self.select(kubeconfig)?,
            None => Config::incluster().map_err(|_| {
                Diagnostic::error("no kubeconfig was found")
                    .help("set `KUBECONFIG`, or give `--kubeconfig FILE`")
            })?,
        };
        config.default_retry = false;
        Ok(config)
    }

    fn kubeconfigs(&self) -> Result<Option<Kubeconfig>, Diagnostic> {
        if let Some(path) = &self.kubeconfig {
            return read(path).map(Some);
        }
        let paths: Vec<_> = match std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
            Some(list) => std::env::split_paths(&list).collect(),
            None => Vec::from_iter(std::env::home_dir().map(|home| home.join(".kube/config"))),
        };
        let mut merged = None::<Kubeconfig>;
        for path in paths.iter().filter(|path| path.exists()) {
            let next = merged.unwrap_or_default().merge(read(path)?);
            merged = Some(next.map_err(unusable)?);
        }
        Ok(merged)
    }

    fn select(&self, mut kubeconfig: Kubeconfig) -> Result<Config, Diagnostic> {
        let name =
            (self.context.clone().or(kubeconfig.current_context.take())).ok_or_else(|| {
                Diagnostic::error("the kubeconfig has no current context")
                    .help("give `--context NAME`")
            })?;
        let contexts = &kubeconfig.contexts;
        let found = contexts.iter().find(|context| context.name == name);
        let Some(context) = found.and_then(|named| named.context.as_ref()) else {
            let message = format!("the kubeconfig has no context `{name}`");
            return Err(
                Diagnostic::error(message).suggest(&name, contexts.iter().map(|it| &it.name))
            );
        };
        let cluster = (kubeconfig.clusters.iter()).find(|named| named.name == context.cluster);
        let cluster = (cluster.and_then(|named| named.cluster.as_ref()))
            .ok_or_else(|| unusable(format!("it has no cluster `{}`", context.cluster)))?;
        let user =
            (kubeconfig.auth_infos.iter()).find(|named| Some(&named.name) == context.user.as_ref());
        let user = user.and_then(|named| named.auth_info.clone());
        config::of(cluster, user.unwrap_or_default())
    }
}

fn read(path: &Path) -> Result<Kubeconfig, Diagnostic> {
    let name = path.display();
    // A merge takes the first current context that is set, and kubectl writes "" for none.
    let mut kubeconfig = Kubeconfig::read_from(path).map_err(|error| match error {
        KubeconfigError::ReadConfig(cause, _) => {
            Diagnostic::error(format!("cannot read the kubeconfig `{name}`: {cause}"))
        }
        KubeconfigError::Parse(cause) => {
            let line = cause
                .location()
                .map(|place| format!(": see line {}", place.line()));
            let line = line.unwrap_or_default();
            Diagnostic::error(format!("`{name}` is not a valid kubeconfig{line}"))
        }
        other => unusable(other),
    })?;
    kubeconfig.current_context.take_if(|name| name.is_empty());
    Ok(kubeconfig)
}

/// Why a client failed, without any credential.
pub(crate) fn cause(error: &kube::Error) -> String {
    match error {
        kube::Error::Auth(_) => "the kubeconfig's credential cannot be used".to_owned(),
        kube::Error::ProxyProtocolUnsupported { .. }
        | kube::Error::ProxyProtocolDisabled { .. } => {
            "the proxy's protocol is not supported".to_owned()
        }
        _ => {
            let first: &dyn std::error::Error = error;
            let deepest = std::iter::successors(Some(first), |error| error.source()).last();
            deepest.unwrap_or(first).to_string()
        }
    }
}

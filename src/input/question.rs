//! The arguments that `can-i` and `who-can` share.

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use rbacproof_rbac::query::{Question, Scope};
use rbacproof_rbac::{Manifests, Policy, Request};
use rbacproof_source::{Diagnostic, ids};

use super::{cluster::Cluster, warn};
use crate::console;

#[derive(clap::Args)]
#[group(id = "question")]
pub(crate) struct Args {
    /// A file or folder of manifests, or `-`, to lay over the default policy; repeatable
    #[arg(short = 'f', long = "filename", value_name = "MANIFESTS")]
    pub files: Vec<PathBuf>,

    /// The request's namespace [default: default]
    #[arg(short, long, value_name = "NS", value_parser = NonEmptyStringValueParser::new())]
    namespace: Option<String>,

    /// Ask at the cluster scope, which covers all namespaces
    #[arg(short = 'A', long)]
    all_namespaces: bool,

    /// A subresource, such as `log` or `scale`
    #[arg(long, value_name = "NAME")]
    subresource: Option<String>,

    /// The namespace of objects in the manifests that name none [default: default]
    #[arg(long, value_name = "NS")]
    manifest_namespace: Option<String>,

    #[command(flatten)]
    cluster: Cluster,
}

impl Args {
    pub(crate) fn manifests(&self) -> Result<Manifests, Diagnostic> {
        let namespace = self.manifest_namespace.as_deref();
        let manifests = self
            .cluster
            .manifests(&self.files, namespace)
            .inspect(warn)?;
        let (implied, doubts) =
            rbacproof_install::implied_rbac(&manifests, self.namespace.as_deref());
        console::warn(doubts.iter().map(|it| &it.diagnostic));
        Ok(manifests.including(implied))
    }

    pub(crate) fn scope(&self) -> Scope<'_> {
        match &self.namespace {
            _ if self.all_namespaces => Scope::All,
            Some(namespace) => Scope::Namespace(namespace),
            None => Scope::Default,
        }
    }

    /// The request that the arguments stand for. Shows any warnings about them.
    ///
    /// `pods/log` can be read in two ways. That is an error if `outcome` differs between them.
    pub(crate) fn request<T: PartialEq>(
        &self,
        verb: &str,
        target: &str,
        manifests: &Manifests,
        policy: &Policy,
        outcome: impl Fn(&Request) -> T,
    ) -> Result<Request, Diagnostic> {
        let question = Question {
            verb,
            target,
            subresource: self.subresource.as_deref(),
            scope: self.scope(),
        };
        let (request, warnings) = question.request(manifests.catalog(), policy)?;
        let is_ambiguous = |it: &Diagnostic| it.id() == Some(ids::NAME_IS_SUBRESOURCE);
        if let Some((word, part)) = target.split_once('/')
            && warnings.iter().any(is_ambiguous)
        {
            let other = Question {
                target: word,
                subresource: Some(part),
                ..question
            };
            if outcome(&other.request(manifests.catalog(), policy)?.0) != outcome(&request) {
                let message = format!(
                    "`{target}` has one answer as a subresource, and another as an object named `{part}`"
                );
                return Err(Diagnostic::error(message).help(format!(
                    "write `{word} --subresource {part}`, or for the object `{target} --subresource=`"
                )));
            }
        }
        warnings.iter().for_each(console::report);
        Ok(request)
    }
}

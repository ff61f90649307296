//! Which of Kubernetes' controllers a cluster runs. A replay waits for those, and does the work of the others.

use rbacproof_model::Event;
use rbacproof_source::Diagnostic;

use crate::client::Client;
use crate::client::list::METADATA;
use crate::client::request::Request;

/// The ServiceAccount of the garbage collector, in `kube-system`.
const COLLECTOR: &str = "generic-garbage-collector";

/// A controller that the model adds to a protocol as an actor.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Controller {
    Collector,
    /// It creates an object that is missing, such as a default one of a namespace.
    Maker,
    /// It deletes an object for another reason than its owners.
    Remover,
}

impl Controller {
    pub(super) fn of(event: &Event) -> Option<Self> {
        let call = event.call.as_ref().filter(|_| event.is_built_in)?;
        Some(match event.caller().service_account() {
            Some((_, COLLECTOR)) => Self::Collector,
            _ if call.removes() => Self::Remover,
            _ => Self::Maker,
        })
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct Controllers {
    pub garbage: bool,
    pub namespaces: bool,
    pub quotas: bool,
}

impl Controllers {
    /// Each controller has a ServiceAccount of its own. Where none has, all run or none does.
    pub(super) fn of(client: &Client) -> Result<Self, Diagnostic> {
        let request = Request::get("/api/v1/namespaces/kube-system/serviceaccounts");
        let accounts = (client.list(&request.accepting(METADATA))?)
            .map_err(|refusal| refusal.failure("list the ServiceAccounts of kube-system"))?;
        let names = (accounts.iter()).filter_map(|account| account["metadata"]["name"].as_str());
        let has = |wanted: &str| names.clone().any(|name| name == wanted);
        let all_run = has("default") && !has("service-account-controller");
        Ok(Self {
            garbage: all_run || has(COLLECTOR),
            namespaces: all_run || has("namespace-controller"),
            quotas: all_run || has("resourcequota-controller"),
        })
    }
}

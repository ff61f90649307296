//! Whether a workload's pod is admitted, and gets a token.

use std::sync::Arc;

use rbacproof_rbac::Status;
use rbacproof_source::Span;

use super::{Stage, Workload};
use crate::Address;
use crate::server::admission::cluster::{
    Attributes, Body, Objects, Operation, Pod, Refusal, View, items, text,
};
use crate::server::admission::{PURE_PLUGINS, Verdict, mutating_policy, service_account};

const TOKEN_FOLDER: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

impl Workload {
    pub(super) fn stage(&self, objects: &Objects) -> Stage {
        (objects.hook(&self.address)).map_or(Stage::Installed, |hook| Stage::Hooks(vec![hook]))
    }

    /// Whether the server takes a pod of it.
    pub(crate) fn admit(&self, view: &mut View<'_>) -> Verdict {
        let outer = view.standpoint.clone();
        view.standpoint.stage = self.stage(view.objects);
        (view.standpoint.starting).push((self.address.clone(), self.user.clone()));
        if self.replicas == 0 {
            view.assume(format!("something scales {self} up from no replicas"));
        }
        let request = self.attributes(view);
        let verdict = self.find_account(&request, view).and_then(|()| {
            let request = mutating_policy::mutate(&request, view)?;
            let mut plugins = PURE_PLUGINS.iter();
            plugins.try_for_each(|(_, plugin)| plugin(&request, view))
        });
        view.standpoint = outer;
        verdict
    }

    fn attributes(&self, view: &mut View<'_>) -> Attributes {
        let (user, call) = self.creation();
        let mut body = Body::clone(&self.template);
        let mut pod = Pod(body.json);
        pod.complete(self.token_is_off(view).is_none());
        body.json = pod.0;
        Attributes {
            body: Arc::new(body),
            workload: Some(self.address.clone()),
            ..Attributes::new(&user, &call, Operation::Create, &self.span)
        }
    }

    fn account(&self) -> (Address, &Span) {
        let pod = Pod(self.template.json.clone());
        let (name, pointer) = pod.account();
        let address = Address::core("serviceaccounts", &self.address.namespace, name);
        (address, self.template.place(pointer))
    }

    fn find_account(&self, request: &Attributes, view: &mut View<'_>) -> Verdict {
        let (account, place) = self.account();
        let is_given = account.is_seed() && !view.objects.is_created(&account);
        if is_given || view.finds(&account) {
            return Ok(());
        }
        let status = request.forbidden(&service_account::absence(&account));
        let stage = &view.standpoint.stage;
        let cause = format!("the ServiceAccount of {self} is not there");
        Err(match view.objects.written_at(&account) {
            Some(written) if !stage.has(&account, view.objects) => {
                stage.lacks(&account, written, status)
            }
            _ if view.objects.knows(&account) => {
                Refusal::new(status, place, cause, "have a step create it, and keep it")
            }
            _ => Refusal::new(
                status,
                place,
                cause,
                "add it to the manifests, or correct its name",
            ),
        })
    }

    /// Where `automountServiceAccountToken` is turned off. The pod's word beats its account's.
    fn token_is_off(&self, view: &mut View<'_>) -> Option<Span> {
        const FIELD: &str = "/spec/automountServiceAccountToken";
        let own = self
            .template
            .json
            .pointer(FIELD)
            .and_then(|it| it.as_bool());
        let (body, pointer) = match own {
            Some(_) => (&self.template, FIELD),
            None => (
                view.body(&self.account().0)?,
                "/automountServiceAccountToken",
            ),
        };
        (*body.json.pointer(pointer)? == false).then(|| body.place(pointer).clone())
    }

    /// Whether its pods get a token: from the server, or from a volume of their own.
    pub(super) fn mount_token(&self, view: &mut View<'_>) -> Verdict {
        let pod = Pod(self.template.json.clone());
        let volumes = items(&pod.spec()["volumes"]).iter();
        let mut sources = volumes.flat_map(|volume| items(&volume["projected"]["sources"]));
        let mut mounts = pod
            .containers()
            .flat_map(|(_, it)| items(&it["volumeMounts"]));
        let has_own = sources.any(|source| !source["serviceAccountToken"].is_null())
            || mounts.any(|mount| text(&mount["mountPath"]).starts_with(TOKEN_FOLDER));
        match self.token_is_off(view).filter(|_| !has_own) {
            None => Ok(()),
            Some(place) => Err(Refusal::new(
                Status::new(
                    401,
                    format!("open {TOKEN_FOLDER}/token: no such file or directory"),
                ),
                &place,
                format!("the pod of {self} gets no token, so it cannot call the API server"),
                "set `automountServiceAccountToken: true` in the pod, or mount a projected token",
            )),
        }
    }
}

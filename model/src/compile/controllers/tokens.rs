//! The token controller: it deletes a token Secret whose ServiceAccount is not there.

use rbacproof_rbac::User;

use super::{Job, known};
use crate::compile::bound::{Bound, Claim};
use crate::compile::situation::Situation;
use crate::notes::Notes;
use crate::{Address, Call, Setup, Verb, names};

const TYPE: &str = "kubernetes.io/service-account-token";
const ACCOUNT: &str = "kubernetes.io/service-account.name";

pub(super) fn add(setup: &Setup, bound: &mut Bound, notes: &mut Notes) {
    let is_secret = |it: &Address| it.is("", "secrets");
    let is_token = |it: &Call| it.body.as_ref().is_some_and(|body| body["type"] == TYPE);
    let calls = || bound.calls().map(|(_, sent, _)| &sent.call);
    // An account can also go with its owner.
    let can_lose_account = calls().any(|it| {
        it.address.is("", "serviceaccounts")
            && (it.removes() || it.owner.is_some() || !it.owner_references().is_empty())
    });
    if !can_lose_account && !calls().any(|it| is_secret(&it.address) && is_token(it)) {
        return;
    }
    for secret in known::objects(setup, bound, is_secret) {
        let name = secret.body["metadata"]["annotations"][ACCOUNT].as_str();
        let Some(name) = name.filter(|_| secret.body["type"] == TYPE) else {
            continue;
        };
        let account = Address::core("serviceaccounts", &secret.address.namespace, name);
        if names::is_generated(&secret.address.name) || names::is_generated(name) {
            let what = format!("{account} is there for as long as its token Secret is");
            notes.assume(&secret.span, &what);
        } else if can_lose_account || !secret.is_declared {
            let awaited = format!("a token Secret without {account}");
            let is_stray = vec![
                Situation::Active(secret.address.clone()),
                Situation::Absent(account),
            ];
            let job = Job {
                name: "revoke",
                tenant: secret.tenant,
                when: Claim::Due(Situation::All(is_stray), awaited),
                call: Call::new(Verb::Delete, secret.address),
                span: &secret.span,
            };
            let user = User::named("system:kube-controller-manager");
            job.give_to(bound, "token-controller", user);
        }
    }
}

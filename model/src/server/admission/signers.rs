//! CertificateApproval, CertificateSigning and ClusterTrustBundleAttest: to speak for a signer
//! takes a permission on it.

use rbacproof_rbac::{Request, go_format};

use super::Verdict;
use super::cluster::{Attributes, Operation, Refusal, View, text};
use crate::{Need, RequiredPermission};

pub(super) const GROUP: &str = "certificates.k8s.io";

pub(super) fn admit(request: &Attributes, view: &mut View<'_>) -> Verdict {
    let Some((verb, action)) = action(request) else {
        return Ok(());
    };
    let stored = view.objects.versions(&request.address).iter();
    let mut stated = stored
        .chain([&request.body])
        .map(|it| text(&it.json["spec"]["signerName"]));
    let signer = stated.find(|signer| !signer.is_empty()).unwrap_or_default();
    let on = |signer: &str| Request::resource(verb, GROUP, "signers").named(signer);
    let mut names = vec![signer.to_owned()];
    match signer.split_once('/') {
        Some((domain, _)) => names.push(format!("{domain}/*")),
        None => {
            // Whichever signer the manifests allow may be the one.
            let held = view.objects.policy.held(&request.user, "");
            for rule in held.filter_map(|grant| grant.rule()) {
                let allowed = rule.resource_names.iter().filter(|it| rule.allows(&on(it)));
                names.extend(allowed.cloned());
            }
        }
    }
    let permission = |name: &String| request.permission(on(name), Need::Admission);
    let permissions: Vec<RequiredPermission> = names.iter().map(permission).collect();
    if view.allows_any(&permissions) {
        if signer.is_empty() && names.len() > 1 {
            view.assume(format!("the signer is one that the caller may {verb} for"));
        }
        return Ok(());
    }
    if signer.is_empty() && verb == "attest" {
        view.assume("the ClusterTrustBundle names no signer".to_owned());
        return Ok(());
    }
    let reason = format!(
        "user not permitted to {action} signerName {}",
        go_format::quote(signer)
    );
    let cause = format!("the caller may not {verb} for the signer");
    let help = format!("grant `{}`", on(signer));
    let mut refusal = Refusal::new(
        request.forbidden(&reason),
        request.body.place(""),
        cause,
        help,
    );
    refusal.lacks.extend(permissions.into_iter().next());
    Err(refusal)
}

/// The verb that the call needs on its signer, and the server's words for what it does.
fn action(request: &Attributes) -> Option<(&'static str, &'static str)> {
    let status = &request.body.json["status"];
    let outcome = ["certificate", "certificateChain", "conditions"];
    let signs = status.is_null() || outcome.iter().any(|field| !status[field].is_null());
    let changes_bundle =
        request.operation == Operation::Create || !request.body.json["spec"].is_null();
    match (
        request.address.resource.as_str(),
        request.subresource.as_str(),
    ) {
        _ if request.address.api_group != GROUP || !request.sends_object() => None,
        ("certificatesigningrequests", "approval") => Some(("approve", "approve requests with")),
        ("certificatesigningrequests" | "podcertificaterequests", "status") if signs => {
            Some(("sign", "sign requests with"))
        }
        ("clustertrustbundles", "") if changes_bundle => Some(("attest", "attest for")),
        _ => None,
    }
}

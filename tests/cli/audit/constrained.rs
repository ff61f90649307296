//! What 1.36 adds: constrained impersonation, and mutating admission policies.

use super::{binding, grant, ids};
use crate::support::{Folder, Output, run_with_input};

const ACCOUNTS: &str = "impersonate:serviceaccount authentication.k8s.io serviceaccounts";

/// `eve` holds `rules` everywhere, beside a ServiceAccount and a user who are cluster-admin.
fn audit(rules: &[&str], version: &str) -> Output {
    let manifests = grant("own", "eve", "", rules)
        + &binding("ops:root", "", "ClusterRole", "cluster-admin")
        + &grant("clerk", "shop:clerk", "shop", &["get - services"])
        + &grant("ann", "ann", "", &["get - nodes"]);
    let args = ["audit", "-", "--format=json", "--kubernetes", version];
    run_with_input(&args, &manifests)
}

fn hers(rules: &[&str], version: &str) -> Vec<String> {
    let findings = audit(rules, version).json()["findings"].take();
    let hers = ids(&findings).into_iter().filter(|id| id.contains("/eve/"));
    hers.map(|id| id.replace("/eve/", " ")).collect()
}

#[test]
fn an_identity_gives_only_what_the_requests_on_it_allow() {
    const ADMIN: &[&str] = &["impersonate cluster-admin"];
    let on = |rest: &str| format!("impersonate-on:serviceaccount:{rest}");
    let clerk = &format!("{ACCOUNTS} clerk");
    let cases: [(&[&str], &[&str]); 7] = [
        (&[ACCOUNTS], &[]),
        (&[&on("create rbac clusterrolebindings")], &[]),
        (&[ACCOUNTS, &on("create rbac clusterrolebindings")], ADMIN),
        (&[ACCOUNTS, &on("create - serviceaccounts/token")], ADMIN),
        (
            &[ACCOUNTS, &on("list - configmaps")],
            &["impersonate system:serviceaccount:ops:root"],
        ),
        (
            &[clerk, &on("get - services")],
            &["impersonate system:serviceaccount:shop:clerk"],
        ),
        (&[clerk, &on("get - secrets")], &[]),
    ];
    for (rules, expected) in cases {
        let mut found = hers(rules, "1.36");
        // Kubernetes' own controllers can list ConfigMaps too.
        found.retain(|id| !id.contains("kube-"));
        assert_eq!(found, expected, "{rules:?}");
        assert_eq!(hers(rules, "1.35"), [""; 0]);
    }
}

#[test]
fn the_modes_do_not_mix_and_none_reaches_system_masters() {
    let user = "impersonate:user-info authentication.k8s.io users ann";
    let masters = "impersonate:user-info authentication.k8s.io groups system:masters";
    let as_user = "impersonate-on:user-info:get,impersonate-on:user-info:create * *";
    assert_eq!(hers(&[user, masters, as_user], "1.36"), ["impersonate ann"]);
    assert_eq!(hers(&[ACCOUNTS, as_user], "1.36"), [""; 0]);
}

#[test]
fn the_api_group_of_the_identities_is_no_mistake() {
    let nodes = "impersonate:associated-node authentication.k8s.io nodes";
    for version in ["1.35", "1.36"] {
        let output = audit(
            &[ACCOUNTS, nodes, "* authentication.k8s.io serviceaccounts"],
            version,
        );
        assert!(output.json()["wiring"].is_null(), "{output:#?}");
        assert_eq!(output.stderr, "");
        let says_later = output.stdout.contains("pass `--kubernetes 1.36`");
        assert_eq!(says_later, version == "1.35");
    }
}

#[test]
fn an_invariant_against_impersonation_covers_the_constrained_kind() {
    let protocol = "protocol: p
actors: {a: {as: eve, tasks: {t: [{create: selfsubjectreviews.authentication.k8s.io}]}}}
goals: {g: {done: a.t}}
invariants: {i: {as: eve, cannot: impersonate serviceaccounts, in: default}}";
    let manifests = grant("own", "eve", "", &[ACCOUNTS]);
    let folder = Folder::with(&[("m.yaml", &manifests), ("p.yaml", protocol)]);
    for (version, code) in [("1.35", 0), ("1.36", 1)] {
        let output = folder.run(&["check", "m.yaml", "-p", "p.yaml", "--kubernetes", version]);
        assert_eq!(output.code, code, "{output:#?}");
    }
}

#[test]
fn a_mutating_policy_is_a_say_in_what_others_write() {
    let rules = ["patch admissionregistration.k8s.io mutatingadmissionpolicies"];
    assert_eq!(hers(&rules, "1.36"), ["webhook mutating-policies"]);
    assert_eq!(hers(&rules, "1.35"), [""; 0]);
}

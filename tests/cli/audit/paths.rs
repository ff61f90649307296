//! Each kind of move, beside the nearest grants that do not allow it.

use serde_json::{Value, json};

use super::{binding, grant, ids, object};
use crate::support::run_with_input;

fn audit(manifests: &str) -> Value {
    run_with_input(&["audit", "-", "--format", "json"], manifests).json()["findings"].take()
}

/// Each case is the namespace in which `eve` holds some rules, and her findings without her name.
#[track_caller]
fn expect(others: &str, cases: &[(&str, &[&str], &[&str])]) {
    for (namespace, rules, expected) in cases {
        let findings = audit(&(grant("own", "eve", namespace, rules) + others));
        let hers = ids(&findings).into_iter().filter(|id| id.contains("/eve/"));
        let hers: Vec<_> = hers.map(|id| id.replace("/eve/", " ")).collect();
        assert_eq!(hers, *expected, "{rules:?} in `{namespace}`");
    }
}

/// A ServiceAccount in `shop` that holds something harmless, which `eve` does not.
fn clerk() -> String {
    grant("clerk", "shop:clerk", "shop", &["get - services"])
}

#[test]
fn the_default_policy_is_no_finding_but_additions_to_it_are() {
    let collector = "kube-system:generic-garbage-collector";
    assert_eq!(
        audit(&grant("r", collector, "", &["create - events"])),
        json!([])
    );
    let everybody = binding("@system:authenticated", "", "ClusterRole", "cluster-admin");
    let id = "holds/group:system:authenticated/cluster-admin";
    assert!(ids(&audit(&everybody)).contains(&id));
}

#[test]
fn a_service_account_can_be_taken_over_only_within_reach() {
    const CLERK: &str = "system:serviceaccount:shop:clerk";
    let [token, workload, secret, exec, mask] =
        ["token", "workload", "token-secret", "exec", "impersonate"]
            .map(|it| format!("{it} {CLERK}"));
    expect(
        &clerk(),
        &[
            ("shop", &["create - serviceaccounts/token"], &[&token]),
            ("shop", &["create - serviceaccounts/token clerk"], &[&token]),
            ("shop", &["create - serviceaccounts/token other"], &[]),
            ("shop", &["create - serviceaccounts"], &[]),
            ("shop", &["impersonate - serviceaccounts"], &[&mask]),
            ("shop", &["create batch jobs"], &[&workload]),
            ("shop", &["patch apps deployments web"], &[&workload]),
            ("shop", &["create apps deployments web"], &[]),
            ("shop", &["patch batch jobs"], &[]),
            ("shop", &["create,patch batch jobs migrate"], &[&workload]),
            ("shop", &["list - secrets"], &[]),
            ("shop", &["create,list - secrets"], &[&secret]),
            ("shop", &["create,patch,get - secrets own"], &[&secret]),
            ("shop", &["create,get - secrets own"], &[]),
            ("shop", &["get - secrets licence"], &[]),
            ("shop", &["create - pods/exec"], &[&exec]),
            ("other", &["create - pods"], &[]),
            // He has nothing that she lacks.
            ("shop", &["create - pods", "get - services"], &[]),
            (
                "kube-system",
                &["create - pods"],
                &["workload cluster-admin"],
            ),
            // The controllers there do not run in pods of their own.
            ("kube-system", &["create - pods/exec"], &[]),
        ],
    );
}

#[test]
fn reading_secrets_is_sure_only_with_creating_them() {
    let severity = |rule| audit(&grant("r", "eve", "", &[rule]))[0]["severity"].take();
    assert_eq!(severity("get - secrets"), "medium");
    assert_eq!(severity("get,create - secrets"), "high");
}

#[test]
fn the_manifests_own_pods_and_tokens_settle_a_condition() {
    let admin = binding("shop:web", "", "ClusterRole", "cluster-admin");
    let pod = |spec: &str| {
        format!("---\n{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web, namespace: shop}},
        spec: {{template: {{spec: {{{spec}}}}}}}}}\n")
    };
    let token = "---\n{apiVersion: v1, kind: Secret, type: kubernetes.io/service-account-token,
        metadata: {name: key, namespace: shop, annotations: {kubernetes.io/service-account.name: web}}}\n";
    for (rule, other, severity) in [
        (
            "create - pods/exec",
            pod("serviceAccountName: web"),
            json!("high"),
        ),
        (
            "create - pods/exec",
            pod("serviceAccountName: other"),
            json!("medium"),
        ),
        (
            "create - pods/exec",
            pod("serviceAccountName: web, automountServiceAccountToken: false"),
            json!("medium"),
        ),
        ("patch apps deployments web", pod(""), json!("high")),
        ("patch apps deployments other", pod(""), json!("medium")),
        ("get - secrets key", token.to_owned(), json!("high")),
        ("get - secrets", pod(""), Value::Null),
    ] {
        let findings = audit(&[grant("r", "eve", "shop", &[rule]), admin.clone(), other].concat());
        let hers = findings
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["user"] == "eve");
        assert_eq!(
            hers.map_or(&Value::Null, |it| &it["severity"]),
            &severity,
            "{rule}"
        );
    }
}

#[test]
fn grave_grants_are_said_plainly() {
    let webhook = |verb: &str| {
        format!("{verb} admissionregistration.k8s.io validatingwebhookconfigurations own")
    };
    expect(
        "",
        &[
            ("", &["list - secrets"], &["secrets every-secret"]),
            ("", &["get - secrets licence"], &[]),
            ("", &[&webhook("patch")], &["webhook webhooks"]),
            ("", &[&webhook("create,get")], &[]),
            ("", &["get - nodes/proxy"], &["kubelet kubelets"]),
            ("shop", &["get - nodes/proxy,secrets"], &[]),
        ],
    );
}

#[test]
fn escalate_on_one_name_is_enough_with_a_binding_to_write() {
    let (role, binding) = (
        "escalate,patch,create rbac clusterroles app",
        "patch,create rbac clusterrolebindings app",
    );
    let admin = &["escalate cluster-admin"];
    expect(
        "",
        &[
            ("", &[role, binding], admin),
            (
                "",
                &[
                    "escalate,create rbac clusterroles",
                    "bind rbac clusterroles app",
                    binding,
                ],
                admin,
            ),
            ("", &[role, "create rbac clusterrolebindings"], admin),
            ("", &[role, "patch,create rbac rolebindings app"], admin),
            (
                "",
                &[
                    "escalate,patch rbac clusterroles cluster-admin",
                    "patch rbac clusterrolebindings cluster-admin",
                ],
                admin,
            ),
            (
                "",
                &[role, "create rbac clusterrolebindings app"],
                &["escalate rules-of:ClusterRole:app"],
            ),
            ("", &["escalate,create rbac clusterroles app", binding], &[]),
            (
                "shop",
                &[
                    "escalate,patch,create rbac roles app",
                    "patch,create rbac rolebindings app",
                ],
                &["escalate admin-in:shop"],
            ),
            (
                "",
                &["bind rbac clusterroles cluster-admin", binding],
                &["bind cluster-admin"],
            ),
        ],
    );
}

#[test]
fn a_group_cannot_be_impersonated_without_a_user() {
    let groups = "impersonate - groups system:masters";
    let admin = &["impersonate cluster-admin"];
    expect(
        "",
        &[
            ("", &[groups], &[]),
            ("", &["impersonate - users nobody"], &[]),
            ("", &[groups, "impersonate - users nobody"], admin),
            ("", &["impersonate - users"], admin),
            ("shop", &["impersonate - users,groups"], &[]),
        ],
    );
}

#[test]
fn a_certificate_takes_all_three_grants() {
    let rules = [
        "create certificates.k8s.io certificatesigningrequests",
        "update certificates.k8s.io certificatesigningrequests/approval",
        "approve certificates.k8s.io signers kubernetes.io/kube-apiserver-client",
    ];
    let admin = &["certificate cluster-admin"];
    expect(
        "",
        &[
            ("", &rules, admin),
            ("", &rules[..2], &[]),
            ("", &rules[1..], &[]),
        ],
    );
}

#[test]
fn bind_takes_a_binding_to_write() {
    let (bind, create) = ("bind rbac clusterroles", "create rbac rolebindings");
    let admin = &["bind cluster-admin"];
    expect(
        "",
        &[
            ("", &[bind], &[]),
            ("", &["create rbac rolebindings,clusterrolebindings"], &[]),
            ("", &[bind, "create rbac clusterrolebindings"], admin),
            (
                "",
                &[bind, "patch rbac clusterrolebindings cluster-admin"],
                admin,
            ),
            ("", &[bind, create], admin),
            ("shop", &[bind, create], &["bind admin-in:shop"]),
            ("", &["bind rbac clusterroles edit", create], admin),
            (
                "",
                &["bind rbac clusterroles view", create],
                &["bind ClusterRole:view@any-namespace"],
            ),
        ],
    );
}

#[test]
fn escalate_takes_a_role_to_write() {
    let admin = &["escalate cluster-admin"];
    expect(
        &clerk(),
        &[
            ("", &["escalate rbac clusterroles"], &[]),
            ("", &["escalate,update rbac clusterroles"], admin),
            ("", &["escalate,patch rbac clusterroles own"], admin),
            ("", &["escalate,create,delete rbac clusterroles own"], &[]),
            (
                "",
                &[
                    "escalate,create,patch rbac roles",
                    "create rbac rolebindings",
                ],
                admin,
            ),
            ("shop", &["update rbac roles"], &[]),
            (
                "other",
                &["escalate,update rbac roles"],
                &["escalate admin-in:other"],
            ),
            (
                "shop",
                &["escalate,update rbac roles clerk"],
                &["escalate rules-of:Role:shop:clerk"],
            ),
        ],
    );
}

#[test]
fn an_aggregated_role_is_written_through_its_sources() {
    let fields = json!({
        "metadata": {"labels": {"rbac.authorization.k8s.io/aggregate-to-view": "true"}},
        "rules": [],
    });
    let others =
        object("ClusterRole", "", "part", fields) + &binding("eve", "", "ClusterRole", "view");
    let (admin, pass_on) = (
        "aggregation cluster-admin",
        "aggregation holders-of:ClusterRole:admin",
    );
    expect(
        &others,
        &[
            ("", &["escalate,create rbac clusterroles"], &[admin]),
            ("", &["create rbac clusterroles"], &[pass_on]),
            (
                "",
                &["patch rbac clusterroles part"],
                &["aggregation holders-of:ClusterRole:view"],
            ),
            ("", &["patch rbac clusterroles own"], &[]),
        ],
    );
}

#[test]
fn a_path_is_shortest_and_does_not_lead_back_through_its_start() {
    let token = |name| format!("create - serviceaccounts/token {name}");
    let manifests = [
        grant("a", "x:a", "x", &[&token("b,c")]),
        grant("b", "x:b", "x", &[&token("a,c")]),
        grant("c", "x:c", "x", &[&token("d")]),
        binding("x:d", "", "ClusterRole", "cluster-admin"),
        grant("e", "y:e", "y", &["impersonate - serviceaccounts"]),
        grant("f", "y:e", "x", &[&token("d")]),
    ];
    let findings = audit(&manifests.concat());
    let path = |id: &str| {
        let finding = findings
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["id"] == id);
        let hops = finding.map(|it| it["path"].as_array().unwrap().iter());
        hops.map(|hops| Vec::from_iter(hops.map(|hop| hop["to"].as_str().unwrap())))
    };
    let [c, d] = ["c", "d"].map(|name| format!("system:serviceaccount:x:{name}"));
    assert_eq!(
        path("token/system:serviceaccount:x:a/cluster-admin"),
        Some(vec![&c, &d, "cluster-admin"])
    );
    assert_eq!(
        path("impersonate/system:serviceaccount:y:e/cluster-admin"),
        None
    );
}

#[test]
fn a_grant_to_a_namespaces_accounts_goes_to_any_pod_there() {
    let all = binding(
        "@system:serviceaccounts:ci",
        "",
        "ClusterRole",
        "cluster-admin",
    );
    expect(
        &all,
        &[("ci", &["create - pods"], &["workload cluster-admin"])],
    );
}

#[test]
fn many_accounts_of_one_namespace_are_one_finding() {
    let clerks = |count| {
        String::from_iter((0..count).map(|it| {
            grant(
                &format!("clerk-{it}"),
                &format!("shop:clerk-{it}"),
                "shop",
                &["get - services"],
            )
        }))
    };
    let eve = grant("own", "eve", "shop", &["create batch jobs"]);
    assert_eq!(ids(&audit(&(clerks(20) + &eve))).len(), 20);
    assert_eq!(
        ids(&audit(&(clerks(21) + &eve))),
        ["workload/eve/accounts-in:shop"]
    );
    // The way to cluster-admin is never folded.
    let admin = binding("shop:clerk-7", "", "ClusterRole", "cluster-admin");
    assert!(ids(&audit(&(clerks(21) + &eve + &admin))).contains(&"workload/eve/cluster-admin"));
}

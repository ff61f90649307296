//! What each object is, where it goes, and how objects bear on one another.

use super::*;

const WIDGETS: &str = "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgetries.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {plural: widgetries, kind: Widget, shortNames: [wd]}
  versions: [{name: v1alpha1}, {name: v1, storage: true, subresources: {status: {}}}]
";

fn other(api_version: &str, kind: &str, metadata: &str) -> String {
    format!("---\napiVersion: {api_version}\nkind: {kind}\nmetadata: {{{metadata}}}\n")
}

fn binding(name: &str, role: &str) -> String {
    manifest(
        "ClusterRoleBinding",
        &format!("name: {name}"),
        &format!("roleRef: {{kind: ClusterRole, name: {role}}}"),
    )
}

#[test]
fn rejects_a_misspelled_kind() {
    rejects(
        &manifest("clusterrole", "name: a", ""),
        2,
        &[
            "no matches for kind `clusterrole`",
            "did you mean `ClusterRole`?",
        ],
    );
}

#[test]
fn rejects_any_other_version_of_rbac() {
    for version in [
        "rbac.authorization.k8s.io/v1beta1",
        "rbac.authorization.k8s.io",
        "v1",
        "rbac/v1",
        "authorization.k8s.io/v1",
        "rbac.authorization.k8s.oi/v1",
    ] {
        let text = role("a").replace(V1, &format!("apiVersion: {version}"));
        rejects(&text, 1, &["no matches for kind `ClusterRole`", V1]);
    }
}

#[test]
fn does_not_take_another_groups_role_for_rbac() {
    let text = role("a") + &other("iam.example.com/v1", "Role", "name: b");
    let manifests = read(&text);
    assert_eq!(names(&manifests), ["a"]);
    assert_eq!(manifests.others()[0].api_group, "iam.example.com");
    assert_eq!(
        names(&read_warning(&(text + GET_PODS), &[("not-rbac", 6)])),
        ["a"]
    );
}

#[test]
fn places_only_the_objects_that_name_no_namespace() {
    let text = [
        manifest("Role", "name: a", ""),
        manifest("Role", "name: b, namespace: store", ""),
        manifest("ClusterRole", "name: c, namespace: Ignored", ""),
    ];
    let manifests = read(&text.join("---\n"));
    let placed: Vec<_> = manifests.rbac().iter().map(Object::to_string).collect();
    assert_eq!(placed, ["Role shop/a", "Role store/b", "ClusterRole c"]);
}

#[test]
fn warns_once_when_objects_fall_into_default() {
    let body = "roleRef: {kind: Role, name: a}\nsubjects: [{kind: ServiceAccount, name: a, namespace: platform}]";
    let text = [
        manifest("Role", "name: a", ""),
        manifest("RoleBinding", "name: a", body),
    ]
    .join("---\n");
    let manifests = try_read(&text, None).unwrap();
    assert!(
        manifests
            .rbac()
            .iter()
            .all(|object| object.namespace == "default")
    );
    assert_eq!(warnings(&manifests), [("default-namespace", 1)]);
    assert!(
        manifests.warnings()[0]
            .help_text()
            .unwrap()
            .contains("`-n platform`")
    );
}

#[test]
fn rejects_an_invalid_default_namespace() {
    let error = try_read(&role("a"), Some("My Shop")).unwrap_err();
    assert_eq!(error.message(), "`My Shop` is not a valid namespace");
}

#[test]
fn keeps_the_last_of_two_objects_with_one_name() {
    let second = role("a").replace("pods", "secrets");
    let manifests = read_warning(
        &format!("{}---\n{second}", role("a")),
        &[("duplicate-object", 6)],
    );
    assert_eq!(only(&manifests).rules.len(), 1);
    assert_eq!(only(&manifests).rules[0].resources, ["secrets"]);
    assert!(manifests.warnings()[0].message().contains("in.yaml:1"));

    assert_eq!(names(&read(&[role("a"), role("a")].join("---\n"))), ["a"]);
}

#[test]
fn rejects_a_changed_role_ref() {
    rejects(
        &[binding("a", "view"), binding("a", "edit")].join("---\n"),
        9,
        &["in.yaml:1", "`roleRef` cannot change"],
    );
    rejects(&binding("cluster-admin", "view"), 4, &["is built in"]);
    read(&binding("cluster-admin", "cluster-admin"));
}

#[test]
fn counts_helm_hooks_and_warns_of_those_that_do_not_last() {
    let hook = |name: &str, annotations: &str| {
        manifest(
            "Role",
            &format!("name: {name}, annotations: {{{annotations}}}"),
            GET_PODS,
        )
    };
    let text = [
        hook("stays", "helm.sh/hook: pre-install"),
        hook(
            "goes",
            "helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded",
        ),
        hook("later", "helm.sh/hook: pre-upgrade"),
    ];
    let manifests = read_warning(&text.join("---\n"), &[("helm-hook", 6)]);
    assert_eq!(names(&manifests), ["stays", "goes", "later"]);
    assert!(
        manifests.warnings()[0]
            .message()
            .ends_with("Role `goes` and 1 more")
    );
}

#[test]
fn warns_of_a_role_name_that_kustomize_left_without_its_prefix() {
    let binder = |name| {
        let rule = format!(
            "{{apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [bind], resourceNames: [{name}]}}"
        );
        manifest(
            "ClusterRole",
            "name: shop-binder",
            &format!("rules: [{rule}]"),
        )
    };
    let text = |name| [binder(name), role("shop-tenant-reader"), role("shop-view")].join("---\n");
    let manifests = read_warning(&text("tenant-reader"), &[("stale-role-name", 4)]);
    assert!(
        manifests.warnings()[0]
            .help_text()
            .unwrap()
            .contains("`shop-tenant-reader`")
    );
    read(&text("shop-tenant-reader"));
    read(&text("view"));
}

#[test]
fn lists_other_objects_with_their_resource_and_scope() {
    let text = [
        role("a"),
        other("v1", "ServiceAccount", "name: app, labels: {a: b}"),
        other("v1", "Namespace", "name: store, namespace: ignored"),
        other("example.com/v1", "Widget", "name: w, namespace: ignored"),
        other("example.org/v1", "Policy", "name: p, namespace: yard"),
        other("batch/v1", "Job", "generateName: once-"),
        other("v1", "ServiceAccount", "name: app, labels: {a: c}"),
        format!("---\n{WIDGETS}"),
    ];
    let manifests = read(&text.concat());
    let others = manifests.others();
    let found: Vec<_> = others
        .iter()
        .map(|o| (&*o.resource, &*o.namespace, &*o.name))
        .collect();
    let definition = ("customresourcedefinitions", "", "widgetries.example.com");
    assert_eq!(
        found,
        [
            ("serviceaccounts", "shop", "app"),
            ("namespaces", "", "store"),
            ("widgetries", "", "w"),
            ("policies", "yard", "p"),
            ("jobs", "shop", "once-xxxx1"),
            definition
        ]
    );
    assert_eq!(others[0].labels["a"], "c");
    assert!(manifests.namespaces().into_iter().eq([
        "default",
        "kube-node-lease",
        "kube-public",
        "kube-system",
        "shop",
        "store",
        "yard"
    ]));
}

#[test]
fn learns_resources_from_definitions() {
    let manifests = read_warning(WIDGETS, &[("no-rbac", 0)]);
    for word in ["wd", "widget", "Widget", "widgetries.example.com"] {
        let widgets = manifests.catalog().resolve(word).unwrap();
        assert_eq!(
            (&*widgets.plural, &*widgets.version, widgets.namespaced),
            ("widgetries", "v1", false)
        );
        assert_eq!(widgets.subresources, ["status"]);
    }
    rejects(
        &WIDGETS.replace("plural", "plurals"),
        1,
        &["has no `spec.names.plural`"],
    );
}

#[test]
fn names_what_can_refuse_a_call_and_is_not_modelled() {
    let admission = "admissionregistration.k8s.io/v1";
    let text = [
        role("a"),
        other(admission, "ValidatingAdmissionPolicy", "name: p"),
        other(admission, "ValidatingAdmissionPolicyBinding", "name: p"),
        other(admission, "MutatingAdmissionPolicy", "name: m"),
        other(admission, "MutatingWebhookConfiguration", "name: w"),
        other("v1", "ResourceQuota", "name: q"),
        other(
            "v1",
            "Namespace",
            "name: strict, labels: {pod-security.kubernetes.io/enforce: restricted}",
        ),
        other("v1", "Namespace", "name: plain"),
        other("kyverno.io/v1", "ClusterPolicy", "name: k"),
    ];
    let expected = ["ClusterPolicy/k", "MutatingAdmissionPolicy/m"];
    assert_eq!(read(&text.concat()).not_modelled(), expected);
}

#[test]
fn counts_warnings_past_the_tenth() {
    let roles: Vec<_> = (0..13)
        .map(|n| role(&format!("r{n}")).replace("[get]", "[GET]"))
        .collect();
    let manifests = try_read(&roles.join("---\n"), None).unwrap();
    assert_eq!(manifests.warnings().len(), 11);
    assert_eq!(
        manifests.warnings()[10].message(),
        "3 more of these, not shown"
    );
}

//! The roles and bindings that a program writes, and where its calls are put.

use crate::*;

/// The protocol of a scan, without its spacing.
fn text(scan: &Scan) -> String {
    rbacproof_scan::draft(&scan.calls)
        .to_yaml()
        .replace([' ', '\n', '"'], "")
}

#[test]
fn rules_from_a_table_stay_rows() {
    let body = r#"
        var rules []rbacv1.PolicyRule
        for _, w := range []struct{ res, verb string }{{"pods", "get"}, {"events", "create"}} {
            rules = append(rules, rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{w.res}, Verbs: []string{w.verb}})
        }
        cs.RbacV1().Roles(ns).Create(ctx, &rbacv1.Role{Rules: rules}, opts)"#;
    let written = text(&scan(body, ""));
    assert!(
        written.contains("resources:[pods],verbs:[get]"),
        "{written}"
    );
    assert!(
        written.contains("resources:[events],verbs:[create]"),
        "{written}"
    );
}

#[test]
fn rules_may_be_set_in_the_mutation() {
    let body = r#"
        role := &rbacv1.Role{}
        controllerutil.CreateOrUpdate(ctx, c, role, func() error {
            role.Rules = []rbacv1.PolicyRule{{APIGroups: []string{appsv1.GroupName}, Resources: []string{"daemonsets"}, Verbs: []string{rbacv1.VerbAll}}}
            return nil
        })"#;
    let scan = scan(body, "");
    assert_eq!(
        text(&scan)
            .matches("apiGroups:[apps],resources:[daemonsets],verbs:[*]")
            .count(),
        2
    );
    assert_eq!(unknown(&scan), [""; 0]);
}

#[test]
fn a_binding_names_its_role_or_is_unknown() {
    let bind = |name| {
        format!(
            r#"c.Create(ctx, &rbacv1.RoleBinding{{RoleRef: rbacv1.RoleRef{{Kind: "ClusterRole", Name: {name}}}}})"#
        )
    };
    let known = scan(&bind("\"view\""), "");
    assert!(text(&known).contains("kind:ClusterRole,name:view"));
    assert_eq!(unknown(&known), [""; 0]);
    assert_eq!(unknown(&scan(&bind("fromSpec"), "")).len(), 1);
    assert_eq!(
        unknown(&scan("c.Create(ctx, &rbacv1.Role{Rules: fromSpec})", "")).len(),
        1
    );
}

#[test]
fn a_call_is_put_where_it_is_granted() {
    let rule = "{apiGroups: [''], resources: [secrets], resourceNames: [token], verbs: [get]}";
    let scan = scan_started(
        "cs.CoreV1().Secrets(ns).Get(ctx, n, o)",
        "",
        "args: []",
        &grant("Role", "r", "shop", rule),
    );
    assert!(
        text(&scan).contains("get:secrets/token,in:ops"),
        "{}",
        text(&scan)
    );
}

#[test]
fn a_cache_is_cluster_wide_unless_an_option_may_confine_it() {
    let role = grant(
        "Role",
        "r",
        "shop",
        "{apiGroups: [''], resources: [pods], verbs: [list, watch]}",
    );
    let reach = |options| {
        let body = format!(
            "o := ctrl.Options{{}}; {options}; m, _ := ctrl.NewManager(cfg, o); m.GetClient().Get(ctx, k, &corev1.Pod{{}})"
        );
        text(&scan_started(&body, "", "args: []", &role))
    };
    assert!(reach("_ = o").contains("cached:cluster"));
    assert!(reach("o.Cache.DefaultNamespaces = some").contains("in:ops,cached:namespace"));
}

#[test]
fn the_role_for_leader_election_covers_only_its_namespace() {
    let roles = grant(
        "Role",
        "leader-election",
        "shop",
        "{apiGroups: [''], resources: [configmaps], verbs: [delete]}",
    ) + &grant(
        "ClusterRole",
        "r",
        "shop",
        "{apiGroups: [''], resources: [pods], verbs: [watch]}",
    );
    let scan = scan_started("c.Delete(ctx, &corev1.ConfigMap{})", "", "args: []", &roles);
    assert_calls(&scan, "delete configmaps?");
}

#[test]
fn an_apply_may_create_what_is_granted_by_name() {
    let rule =
        "{apiGroups: [''], resources: [secrets], resourceNames: [token], verbs: [create, patch]}";
    let body = "c.Patch(ctx, &corev1.Secret{}, client.Apply)";
    let scan = scan_started(body, "", "args: []", &grant("Role", "r", "shop", rule));
    assert!(
        text(&scan).contains("apply:secrets/token,in:ops"),
        "{}",
        text(&scan)
    );
}

#[test]
fn an_account_that_writes_everywhere_needs_its_grants_everywhere() {
    let role = grant(
        "ClusterRole",
        "r",
        "shop",
        "{apiGroups: [''], resources: [pods], verbs: [create]}",
    );
    let scan = scan_started("c.Create(ctx, &corev1.Secret{})", "", "args: []", &role);
    assert!(text(&scan).contains("in:$tenant"), "{}", text(&scan));
}

#[test]
fn a_name_that_is_not_known_in_a_rule_is_one_that_the_account_holds() {
    let body = r#"c.Create(ctx, &rbacv1.Role{Rules: []rbacv1.PolicyRule{
        {APIGroups: []string{""}, Resources: []string{"secrets"}, ResourceNames: []string{name}, Verbs: []string{"get"}},
    }})"#;
    let held = grant(
        "ClusterRole",
        "r",
        "shop",
        "{apiGroups: [''], resources: [secrets], resourceNames: [key], verbs: [get]}",
    );
    assert!(text(&scan_started(body, "", "args: []", &held)).contains("resourceNames:[key]"));
    assert!(!text(&scan(body, "")).contains("resourceNames"));
}

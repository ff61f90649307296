//! The fields of roles and bindings.

use rbacproof_rbac::GROUP;

use super::*;

/// A Role whose one rule is on line 5.
fn with_rule(rule: &str) -> String {
    manifest("Role", "name: a", &format!("rules:\n- {rule}"))
}

fn with_labels(labels: &str) -> String {
    manifest("Role", &format!("name: a, labels: {{{labels}}}"), "")
}

fn with_selector(selector: &str) -> String {
    manifest(
        "ClusterRole",
        "name: a",
        &format!("aggregationRule: {{clusterRoleSelectors: [{selector}]}}"),
    )
}

/// A binding whose one subject is on line 5.
fn with_subject(kind: &str, subject: &str) -> String {
    manifest(
        kind,
        "name: a",
        &format!("roleRef: {{kind: ClusterRole, name: view}}\nsubjects: [{subject}]"),
    )
}

#[test]
fn rejects_unknown_fields() {
    for field in ["resourceName", "ResourceNames"] {
        let rule = format!("{{apiGroups: [''], resources: [pods], verbs: [get], {field}: [a]}}");
        rejects(
            &with_rule(&rule),
            5,
            &[
                &format!("unknown field `{field}`"),
                "did you mean `resourceNames`?",
            ],
        );
    }
    rejects(
        &role("a").replace("rules", "Rules"),
        4,
        &["did you mean `rules`?"],
    );
    rejects(
        &manifest("Role", "name: a", "aggregationRule: {}"),
        4,
        &["unknown field"],
    );
    rejects(
        &manifest("Role", "name: a, namespce: b", ""),
        3,
        &["did you mean `namespace`?"],
    );
    rejects(
        &with_subject("RoleBinding", "{kind: User, Name: a}"),
        5,
        &["did you mean `name`?"],
    );
    rejects(
        &with_selector("{matchLabel: {a: b}}"),
        4,
        &["did you mean `matchLabels`?"],
    );
}

#[test]
fn drops_an_unknown_field_that_is_null() {
    assert_eq!(names(&read(&manifest("Role", "name: a", "status:"))), ["a"]);
}

#[test]
fn rejects_strings_that_yaml_reads_as_something_else() {
    for (value, found) in [
        ("true", "a boolean"),
        ("yes", "a boolean"),
        ("1.0", "a number"),
    ] {
        rejects(
            &with_labels(&format!("a: {value}")),
            3,
            &[found, &format!("quotes: \"{value}\"")],
        );
    }
    rejects(
        &with_selector("{matchLabels: {a: true}}"),
        4,
        &["must be a string"],
    );
    rejects(
        &with_rule("{apiGroups: [''], resources: [pods], verbs: [get], resourceNames: [123]}"),
        5,
        &["`resourceNames`", "a number"],
    );
    rejects(
        &manifest("Role", "name: a, annotations: {weight: 1}", ""),
        3,
        &["annotation `weight`"],
    );
}

#[test]
fn keeps_dates_and_quoted_values_as_strings() {
    let manifests = read(&with_labels(
        "a: 2024-01-02, b: 'true', c: !!str 1, d: 1.2.3",
    ));
    assert!(
        only(&manifests)
            .labels
            .values()
            .eq(["2024-01-02", "true", "1", "1.2.3"])
    );
}

#[test]
fn stores_label_keys_as_kubectl_does() {
    let manifests = read_warning(&with_labels("on: a, 1: b"), &[("non-string-key", 3); 2]);
    assert!(only(&manifests).labels.keys().eq(["1", "true"]));
}

#[test]
fn drops_a_label_with_no_value() {
    let manifests = read_warning(&with_labels("a: , b: ''"), &[("empty-label", 3)]);
    assert!(only(&manifests).labels.keys().eq(["b"]));
}

#[test]
fn rejects_invalid_labels_and_selectors() {
    rejects(
        &with_labels("a: b c"),
        3,
        &["`b c` is not a valid label value"],
    );
    rejects(
        &with_labels("a/b/c: d"),
        3,
        &["`a/b/c` is not a valid label key"],
    );
    let expression = |text| with_selector(&format!("{{matchExpressions: [{{key: a, {text}}}]}}"));
    rejects(
        &expression("operator: in, values: [b]"),
        4,
        &["did you mean `In`?"],
    );
    rejects(
        &expression("operator: NotIn"),
        4,
        &["values: Required value"],
    );
    rejects(
        &expression("operator: Exists, values: [b]"),
        4,
        &["values: Forbidden"],
    );
    rejects(&with_selector(""), 4, &["at least one clusterRoleSelector"]);
}

#[test]
fn accepts_a_role_with_no_rules() {
    for rules in ["rules: null", "rules: []", ""] {
        assert_eq!(only(&read(&manifest("Role", "name: a", rules))).rules, []);
    }
}

#[test]
fn clears_a_built_in_roles_rules_only_when_told_to() {
    let rules = |body| {
        let policy = read(&manifest("ClusterRole", "name: 'system:heapster'", body)).policy();
        policy
            .get(rbacproof_rbac::Kind::ClusterRole, "", "system:heapster")
            .unwrap()
            .rules
            .len()
    };
    assert_eq!((rules(""), rules("rules: null")), (2, 0));
}

#[test]
fn rejects_a_scalar_in_place_of_a_list() {
    rejects(
        &with_rule("{apiGroups: [''], resources: [pods], verbs: get}"),
        5,
        &["`verbs` must be a list", "brackets"],
    );
}

#[test]
fn rejects_an_unquoted_wildcard() {
    for verbs in ["verbs: [*]", "verbs:\n  - *"] {
        let line = 5 + verbs.matches('\n').count();
        rejects(&with_rule(verbs), line, &["put a wildcard in quotes"]);
    }
}

#[test]
fn keeps_odd_verbs_as_written() {
    let rule =
        "{apiGroups: [''], resources: [pods], verbs: ['get,list', GET, wacth, read, use, sync]}";
    let manifests = read_warning(&with_rule(rule), &[("unknown-verb", 5); 4]);
    assert_eq!(only(&manifests).rules[0].verbs[..2], ["get,list", "GET"]);
    assert_eq!(
        manifests.warnings()[2].help_text(),
        Some("did you mean `watch`?")
    );

    read(&manifest(
        "ClusterRole",
        "name: a",
        "rules: [{nonResourceURLs: [/a], verbs: [post, head]}]",
    ));
}

#[test]
fn warns_of_resources_that_only_kubectl_would_understand() {
    let rule =
        "{apiGroups: [''], resources: [pod/log, Secrets, cm, 'a,b', users, '*'], verbs: [get]}";
    let manifests = read_warning(&with_rule(rule), &[("unknown-resource", 5); 4]);
    assert_eq!(
        manifests.warnings()[0].help_text(),
        Some("did you mean `pods/log`?")
    );
}

#[test]
fn reads_a_bare_dash_as_the_core_group() {
    let manifests = read(&with_rule(
        "apiGroups:\n  -\n  resources: [pods]\n  verbs: [get]",
    ));
    assert_eq!(only(&manifests).rules[0].api_groups, [""]);
    rejects(
        &with_rule("resources: [pods]\n  apiGroups: []\n  verbs: [get]"),
        6,
        &["at least one api group", "core group"],
    );
}

#[test]
fn rejects_urls_in_a_role() {
    rejects(
        &with_rule("{nonResourceURLs: [/healthz], verbs: [get]}"),
        5,
        &["namespaced rules cannot apply to non-resource URLs"],
    );
}

#[test]
fn fills_in_api_groups() {
    let manifests = read(&with_subject(
        "RoleBinding",
        "{kind: User, name: a}, {kind: Group, name: b}",
    ));
    let binding = only(&manifests);
    let groups = [
        &binding.role_ref.api_group,
        &binding.subjects[0].api_group,
        &binding.subjects[1].api_group,
    ];
    assert_eq!(groups, [GROUP; 3]);

    let account = format!("{{kind: ServiceAccount, name: a, apiGroup: {GROUP}}}");
    rejects(
        &with_subject("RoleBinding", &account),
        5,
        &["subjects[0].apiGroup: Unsupported value"],
    );
}

#[test]
fn needs_an_accounts_namespace_only_at_cluster_scope() {
    let account = "{kind: ServiceAccount, name: app}";
    assert!(app_gets(
        &read(&with_subject("RoleBinding", account)),
        "pods",
        "shop"
    ));
    rejects(
        &with_subject("ClusterRoleBinding", account),
        5,
        &["subjects[0].namespace: Required value", "even with `-n`"],
    );
}

#[test]
fn rejects_a_binding_with_no_role() {
    rejects(
        &manifest("RoleBinding", "name: a", ""),
        1,
        &["RoleBinding `a` has no `roleRef`"],
    );
}

#[test]
fn rejects_an_object_with_no_name() {
    rejects(
        &manifest("Role", "generateName: a-", ""),
        3,
        &["`generateName` cannot be applied"],
    );
    rejects(
        &manifest("Role", "", ""),
        3,
        &["metadata.name: Required value"],
    );
}

#[test]
fn stores_quoted_placeholders_as_written() {
    let manifests = read_warning(&role("'{{ x }}'"), &[("unrendered-template", 3)]);
    assert_eq!(names(&manifests), ["{{ x }}"]);
    for namespace in ["{{ x }}", "${NAMESPACE}", "$(NAMESPACE)", "$NAMESPACE"] {
        let account = format!("{{kind: ServiceAccount, name: a, namespace: '{namespace}'}}");
        let manifests = read_warning(
            &with_subject("RoleBinding", &account),
            &[("unrendered-template", 5)],
        );
        assert_eq!(only(&manifests).subjects[0].namespace, namespace);
    }
    rejects(
        &manifest("Role", "name: a, namespace: '${NS}'", ""),
        3,
        &["not a valid namespace", "render the template"],
    );
}

#[test]
fn records_where_each_part_is_written() {
    let rules = "rules:\n- apiGroups: ['']\n  resources: [pods]\n  verbs:\n  - get # read\n\n# more\n- {apiGroups: [a], resources: [b], verbs: [get]}";
    let manifests = read(&format!(
        "# top\n{}# end\n",
        manifest("Role", "name: a", rules)
    ));
    let origin = &only(&manifests).origin;
    let (first, second) = (origin.rule(0).unwrap(), origin.rule(1).unwrap());
    assert_eq!(
        first.text(),
        "apiGroups: ['']\n  resources: [pods]\n  verbs:\n  - get"
    );
    assert_eq!(
        (second.file(), second.line(), second.column()),
        ("in.yaml", 12, 3)
    );
    assert_eq!(
        origin.object.as_ref().unwrap().text(),
        manifest("Role", "name: a", rules).trim_end()
    );
}

#[test]
fn warns_of_entries_that_only_look_right() {
    let rule = "{apiGroups: [''], resources: ['pods '], verbs: [ｇｅｔ]}";
    read_warning(
        &with_rule(rule),
        &[("unknown-verb", 5), ("unknown-resource", 5)],
    );
}

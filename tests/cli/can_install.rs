//! `rbacproof can-install`.

mod obstacles;
mod real;

use serde_json::Value;

use crate::support::{Folder, Output, assert_refused, run};

const CHART: &str = "examples/installer/v1";
const ADMIN: &str = "--as-group=system:masters";

const SETTINGS: &str =
    "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {price: $5}}\n";
const READER: &str = "---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: web},
 roleRef: {kind: Role, name: web}, subjects: [{kind: ServiceAccount, name: web}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: web},
 rules: [{apiGroups: [''], resources: [pods], verbs: [list]}]}
";

fn hook(annotations: &str, account: &str) -> String {
    format!("---\n{{apiVersion: batch/v1, kind: Job, metadata: {{name: migrate, annotations: {{{annotations}}}}},
        spec: {{template: {{spec: {{serviceAccountName: {account}, restartPolicy: Never, containers: [{{name: c, image: c}}]}}}}}}}}\n")
}

fn ask(files: &[(&str, &str)], args: &[&str]) -> Output {
    Folder::with(files).run(&[&["can-install", "app.yaml", "--as=ci", "-n=shop"], args].concat())
}

/// What `ci` lacks with no role at all, sorted, each as `verb resource[/name]`.
#[track_caller]
fn missing(app: &str, args: &[&str]) -> Vec<String> {
    let report = ask(&[("app.yaml", app)], &[args, &["--format=json"]].concat()).json();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let missing = report["missing"].as_array().unwrap().iter().map(|it| {
        let line = format!(
            "{} {}/{}",
            text(&it["verb"]),
            text(&it["resource"]),
            text(&it["name"])
        );
        line.trim_end_matches('/').to_owned()
    });
    let mut missing = Vec::from_iter(missing);
    missing.sort();
    missing
}

#[track_caller]
fn missing_for(resource: &str, app: &str, args: &[&str]) -> String {
    let mut missing = missing(app, args);
    missing.retain(|line| line.contains(resource));
    missing.join(", ")
}

#[test]
fn the_report_covers_what_is_installed_and_no_tenant() {
    let files = [("app.yaml", SETTINGS), ("held.yaml", READER)];
    let report = ask(&files, &["-f=held.yaml", "--format=json"]).json();
    let manifests = &report["coverage"]["manifests"];
    assert_eq!(*manifests, serde_json::json!(["app.yaml", "held.yaml"]));
    let text = ask(&files, &[]).stdout;
    assert!(
        text.contains("Covered") && !text.contains("tenant"),
        "{text}"
    );
}

/// With more than a few permissions missing, they are granted in bulk.
#[test]
fn a_large_chart_in_one_namespace_needs_nothing_outside_it() {
    let settings = (1..=12).map(|n| SETTINGS.replace("settings", &format!("settings-{n}")));
    for rule in [
        "resources: [pods], verbs: [list]",
        "resources: ['*'], verbs: ['*']",
    ] {
        let role = READER.replace("resources: [pods], verbs: [list]", rule);
        let app = String::from_iter(settings.clone()) + &role;
        for with in ["--with=kubectl", "--with=helm4"] {
            for choice in [&[][..], &["--bind"], &["--escalate"]] {
                let args = [&[with, "--format=json"], choice].concat();
                let report = ask(&[("app.yaml", &app)], &args).json();
                let missing = report["missing"].as_array().unwrap();
                assert!(!missing.is_empty(), "{rule} {args:?}");
                for it in missing {
                    assert_eq!(it["namespace"], "shop", "{rule} {args:?}: {it:#}");
                }
            }
        }
    }
}

#[test]
fn each_installer_needs_its_own_verbs() {
    for (with, expected) in [
        (
            "helm4",
            "create configmaps/settings, delete configmaps/settings, get configmaps/settings, patch configmaps/settings",
        ),
        (
            "helm3",
            "create configmaps, delete configmaps/settings, get configmaps/settings, patch configmaps/settings",
        ),
        (
            "kubectl",
            "create configmaps, delete configmaps/settings, get configmaps/settings, patch configmaps/settings",
        ),
        (
            "kubectl-server-side",
            "create configmaps/settings, delete configmaps/settings, patch configmaps/settings",
        ),
    ] {
        assert_eq!(
            missing_for("configmaps", SETTINGS, &["--with", with]),
            expected,
            "{with}"
        );
    }
    assert_eq!(missing_for("secrets", SETTINGS, &[]), "");
}

#[test]
fn no_grant_names_a_revision_of_the_release() {
    for with in ["helm3", "helm4"] {
        let expected = "create secrets, delete secrets, get secrets, list secrets, update secrets";
        assert_eq!(
            missing_for("secrets", SETTINGS, &["--with", with]),
            expected
        );
    }
}

#[test]
fn the_charts_roles_face_the_escalation_check_in_the_installers_order() {
    assert_eq!(missing_for("pods", READER, &["--with=helm4"]), "list pods");
    assert_eq!(missing_for("bind ", READER, &["--with=helm4"]), "");
    // kubectl keeps the order of the file, in which the binding comes first.
    assert_eq!(missing_for("bind ", READER, &[]), "bind roles/web");
    assert_eq!(
        missing_for("pods", READER, &["--with=helm4", "--escalate"]),
        ""
    );
    assert_eq!(
        missing_for("escalate", READER, &["--with=helm4", "--escalate"]),
        "escalate roles/web"
    );
}

#[test]
fn hooks_are_replaced_and_waited_for_and_tests_are_not_run() {
    let job = hook("helm.sh/hook: pre-install", "default");
    let jobs = |with| missing_for("jobs", &job, &["--with", with]);
    assert_eq!(
        jobs("helm4"),
        "create jobs/migrate, delete jobs/migrate, list jobs, patch jobs/migrate, watch jobs"
    );
    assert_eq!(
        jobs("helm3"),
        "create jobs, delete jobs/migrate, get jobs/migrate, list jobs/migrate, watch jobs/migrate"
    );
    assert_eq!(
        missing_for(
            "jobs",
            &hook("helm.sh/hook: test", "default"),
            &["--with=helm4"]
        ),
        ""
    );
}

#[test]
fn what_helm_keeps_is_never_deleted() {
    let kept = SETTINGS.replace(
        "name: settings",
        "name: settings, annotations: {helm.sh/resource-policy: keep}",
    );
    assert_eq!(
        missing_for("delete configmaps", &kept, &["--with=helm4"]),
        ""
    );
    let definition = include_str!("../../examples/installer/v1/crds/greetings.yaml");
    let from = |path| {
        missing_for(
            "delete custom",
            &format!("---\n# Source: {path}\n{definition}"),
            &["--with=helm4"],
        )
    };
    assert_eq!(from("app/charts/sub/crds/a.yaml"), "");
    assert_ne!(from("app/templates/crds/a.yaml"), "");
}

#[test]
fn helms_options_take_more() {
    let web = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}";
    let more = |with, option| {
        let before = missing(web, &["--with", with]);
        let mut after = missing(web, &["--with", with, option]);
        after.retain(|line| !before.contains(line));
        after.join(", ")
    };
    assert_eq!(
        more("helm4", "--wait"),
        "list deployments, list pods, list replicasets, watch deployments"
    );
    assert_eq!(more("helm3", "--wait"), "list replicasets");
    assert_eq!(more("helm3", "--create-namespace"), "create namespaces");
    assert_refused(&ask(&[("app.yaml", web)], &["--wait"]), &["--with helm4"]);
}

#[test]
fn the_printed_role_is_enough_and_says_where_it_leads() {
    let admin = "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: app},
        rules: [{apiGroups: [''], resources: [nodes], verbs: [get]}]}
---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: app},
        roleRef: {kind: ClusterRole, name: app}, subjects: [{kind: ServiceAccount, name: app, namespace: shop}]}\n";
    let app = [SETTINGS, READER, admin].concat();
    for with in ["helm3", "helm4", "kubectl", "kubectl-server-side"] {
        for more in [&[][..], &["--bind"], &["--escalate"]] {
            let role = ask(
                &[("app.yaml", &app)],
                &[&["--fix", "--with", with], more].concat(),
            );
            assert_eq!(role.code, 0, "{role:#?}");
            assert_eq!(
                role.stderr.contains("way to cluster-admin"),
                more == ["--escalate"],
                "{role:#?}"
            );
            let again = ask(
                &[("app.yaml", &app), ("ci.yaml", &role.stdout)],
                &["--with", with, "-f", "ci.yaml"],
            );
            assert_eq!(again.code, 0, "{again:#?}");
            assert!(!again.stdout.contains("Missing"), "{again:#?}");
        }
    }
}

#[test]
fn a_role_for_a_new_namespace_can_be_applied() {
    let role = ask(
        &[("app.yaml", SETTINGS)],
        &["--with=helm4", "--create-namespace", "--fix"],
    );
    assert_eq!(role.code, 0, "{role:#?}");
    assert!(
        role.stdout.find("kind: Namespace").unwrap() < role.stdout.find("kind: Role\n").unwrap()
    );
}

#[test]
fn an_aggregated_role_gets_escalate_on_its_name_alone() {
    let app = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: all},
        aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: all}}]}}";
    let role = ask(&[("app.yaml", app)], &["--with=helm4", "--fix"]);
    assert_eq!(role.code, 0, "{role:#?}");
    assert!(
        role.stdout.contains("escalate") && !role.stdout.contains('*'),
        "{role:#?}"
    );
}

#[test]
fn what_no_permission_mends_is_named() {
    let renamed = READER.replace("kind: Role, name: web", "kind: ClusterRole, name: view");
    let account = "---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}\n";
    let early = hook("helm.sh/hook: pre-install", "web") + account;
    let twice = hook(
        "helm.sh/hook: 'pre-install,pre-upgrade', helm.sh/hook-delete-policy: hook-failed",
        "default",
    );
    for (app, args, advice) in [
        (
            &renamed,
            &["--with=helm4", "--from=old.yaml"][..],
            "Give the binding a new name",
        ),
        (&renamed, &["--from=old.yaml"], "cannot change roleRef"),
        (&early, &["--with=helm4"], "needs serviceaccounts/web"),
        (&twice, &["--with=helm3"], "before-hook-creation"),
    ] {
        for who in [&[ADMIN][..], &[], &["--fix"]] {
            let output = ask(
                &[("app.yaml", app), ("old.yaml", READER)],
                &[args, who].concat(),
            );
            let said = output.stdout.clone() + &output.stderr;
            assert!(output.code == 1 && said.contains(advice), "{output:#?}");
            assert!(
                !said.contains("in the protocol") && !said.contains("rbacproof fix"),
                "{said}"
            );
        }
    }
}

#[test]
fn an_upgrade_removes_what_is_gone_and_a_second_one_patches_what_is_new() {
    let new = SETTINGS.replace("settings", "options");
    let output = ask(
        &[("app.yaml", &new), ("old.yaml", SETTINGS)],
        &["--with=helm3", "--from=old.yaml"],
    );
    assert!(
        output.stdout.contains("delete configmaps named settings"),
        "{output:#?}"
    );
    assert!(
        output
            .stdout
            .contains("patch, delete configmaps named options"),
        "{output:#?}"
    );
}

#[test]
fn the_saved_protocol_holds_no_secret_and_can_be_checked() {
    let app = "---
{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {password: hunter2}}
---
{apiVersion: example.com/v1, kind: Database, metadata: {name: db}, spec: {password: hunter2}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: w},
 webhooks: [{name: w.example.com, clientConfig: {url: 'https://example.com/hunter2'}}]}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {
  metadata: {annotations: {key: hunter2}},
  spec: {hostPID: true, volumes: [{name: v, csi: {volumeAttributes: {key: hunter2}}}],
    containers: [{name: c, image: c, args: [hunter2], env: [{name: KEY, value: hunter2}],
      livenessProbe: {httpGet: {httpHeaders: [{name: Key, value: hunter2}]}}}]}}}}
";
    let folder = Folder::with(&[
        ("app.yaml", app),
        (
            "none.yaml",
            "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}",
        ),
    ]);
    let args = [
        "can-install",
        "app.yaml",
        "--as=ci",
        "-n=shop",
        ADMIN,
        "--with=helm4",
        "--save-protocol=p.yaml",
    ];
    assert_eq!(folder.run(&args).code, 0);
    assert_refused(&folder.run(&args), &["would overwrite"]);
    let saved = std::fs::read_to_string(folder.path().join("p.yaml")).unwrap();
    assert!(!saved.contains("hunter2"), "{saved}");
    assert!(
        saved.contains("hostPID") && saved.contains("csi"),
        "{saved}"
    );
    assert_eq!(folder.run(&["check", "none.yaml", "-p=p.yaml"]).code, 0);
}

#[test]
fn can_i_says_which_kinds_it_only_authorized() {
    let folder = Folder::with(&[("app.yaml", &[SETTINGS, READER].concat())]);
    let output = folder.run(&["can-i", "apply", "--object=app.yaml", "--as=ci", ADMIN]);
    assert_eq!(output.code, 0);
    assert!(
        output.stderr.contains("not admission: ConfigMap") && output.stderr.contains("can-install")
    );
}

#[test]
#[ignore = "needs helm"]
fn a_chart_is_installed_with_helm_4_and_its_templates_are_named() {
    let output = run(&["can-install", CHART, "--as=ci", "-n=shop", "--format=json"]).json();
    let missing = output["missing"].as_array().unwrap();
    let on =
        |resource: &str| Vec::from_iter(missing.iter().filter(|it| it["resource"] == resource));
    assert_eq!(
        on("greetings")[0]["location"]["file"],
        format!("{CHART}/templates/rbac.yaml")
    );
    let verbs = on("customresourcedefinitions")
        .into_iter()
        .map(|it| it["verb"].as_str().unwrap());
    assert_eq!(Vec::from_iter(verbs), ["patch", "create"]);
    let upgrade = run(&[
        "can-install",
        "examples/installer/v2",
        "--from",
        CHART,
        "--as=ci",
        "-n=shop",
        ADMIN,
    ]);
    assert!(
        upgrade.code == 1 && upgrade.stdout.contains("cannot change roleRef"),
        "{upgrade:#?}"
    );
}

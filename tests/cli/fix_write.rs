//! `fix --write` and `fix --diff` change what they must, and nothing else.

use std::fs;

use serde_json::{Value, json};

use crate::fix::{ACCOUNT, protocol};
use crate::support::{Folder, Output, command, finish};

const HEAD: &str = "# The operator's own role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: operator   # keep in step with the chart
";
const RULES: &str = "rules:\n- apiGroups: ['']\n  resources: [nodes]\n  verbs: [get] # why\n";
const BINDING: &str = "
# Its binding.
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: operator}
subjects: [{kind: ServiceAccount, name: operator, namespace: ops}]
";
const COMMENT: &str = "# operator.run calls `list pods`.";
const WRITE: [&str; 5] = ["fix", "m.yaml", "-p", "p.yaml", "--write"];

fn folder(manifests: impl AsRef<[u8]>, steps: &str) -> Folder {
    let folder = Folder::with(&[("p.yaml", &protocol(steps, ""))]);
    fs::write(folder.path().join("m.yaml"), manifests).unwrap();
    folder
}

fn read(folder: &Folder) -> Vec<u8> {
    fs::read(folder.path().join("m.yaml")).unwrap()
}

/// The file after a write, which must make the check pass and leave a second write nothing to do.
fn written_bytes(manifests: impl AsRef<[u8]>, steps: &str) -> Vec<u8> {
    let folder = folder(manifests, steps);
    let output = folder.run(&WRITE);
    assert_eq!(
        (output.code, output.stdout.as_str()),
        (0, ""),
        "{output:#?}"
    );
    assert_eq!(folder.run(&["check", "m.yaml", "-p", "p.yaml"]).code, 0);
    let once = read(&folder);
    assert_eq!((folder.run(&WRITE).code, &read(&folder)), (0, &once));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    once
}

fn written(manifests: &str) -> String {
    String::from_utf8(written_bytes(manifests, "{list: pods}")).unwrap()
}

fn usual() -> String {
    format!("{HEAD}{RULES}{BINDING}")
}

#[test]
fn a_rule_joins_the_users_role_in_the_style_of_its_neighbours() {
    let block = |indent: &str, dash: &str| {
        let inner = format!("{indent}{}", " ".repeat(dash.len()));
        format!(
            "{indent}{COMMENT}\n{indent}{dash}apiGroups: [\"\"]\n{inner}resources: [pods]\n{inner}verbs: [list]\n"
        )
    };
    let flow = "{apiGroups: [\"\"], resources: [pods], verbs: [list]}";
    let old = "{apiGroups: [''], resources: [nodes], verbs: [get]}";
    let appended = |rules: &str, added: String| (rules.to_owned(), format!("{rules}{added}"));
    let afresh = |rules: &str| (rules.to_owned(), format!("rules:\n{}", block("  ", "- ")));
    let cases = [
        appended(RULES, block("", "- ")),
        appended(
            "rules: &all\n    -   apiGroups:\n          - ''\n        resources:\n          - nodes\n        verbs:\n          - get\n",
            block("    ", "-   "),
        ),
        appended(
            "rules:\n  - # all - of them\n    apiGroups: ['']\n    resources: [nodes]\n    verbs: [get]\n",
            block("  ", "- "),
        ),
        appended(
            &format!("rules:\n  - {old}\n"),
            format!("  {COMMENT}\n  - {flow}\n"),
        ),
        (
            format!("rules: [{old}] # all\n"),
            format!("rules: [{old}, {flow}] # all\n"),
        ),
        (
            format!("rules: [\n  {old},\n ]\n"),
            format!("rules: [\n  {old},\n  {flow},\n ]\n"),
        ),
        afresh("rules: []\n"),
        afresh("rules: null\n"),
        afresh("rules:\n"),
        afresh(""),
    ];
    for (before, after) in cases {
        assert_eq!(
            written(&format!("{HEAD}{before}{BINDING}")),
            format!("{HEAD}{after}{BINDING}")
        );
    }
}

#[test]
fn a_comment_on_an_empty_list_is_kept() {
    assert!(written(&format!("{HEAD}rules: [] # none yet\n{BINDING}")).contains("# none yet\n"));
}

#[test]
fn a_role_that_reaches_anyone_else_is_left_alone() {
    let shared = usual().replace("subjects: [", "subjects: [{kind: User, name: ann}, ");
    let bound_twice = usual()
        + &BINDING
            .replace("{name: operator}", "{name: ann}")
            .replace("ServiceAccount", "User");
    let label = "metadata:\n  labels: {rbac.authorization.k8s.io/aggregate-to-view: 'true'}\n";
    let aggregated = usual().replace("metadata:\n", label);
    for before in [shared, bound_twice, aggregated] {
        let after = written(&before);
        assert!(
            after.starts_with(&usual()[..60]) && after.contains(&format!("{RULES}\n")),
            "{after}"
        );
        assert!(after.contains("name: operator-setup\n"), "{after}");
    }
}

#[test]
fn a_rule_for_one_namespace_does_not_join_a_cluster_role() {
    let after = String::from_utf8(written_bytes(usual(), "{list: pods, in: ops}")).unwrap();
    let added = after.strip_prefix(&usual()).unwrap();
    assert!(added.starts_with("---\napiVersion: rbac.authorization.k8s.io/v1\nkind: Role\n"));
}

#[test]
fn rules_that_an_alias_shares_are_left_alone() {
    let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole";
    let before = format!(
        "apiVersion: v1\nkind: List\nitems:
- {role}, metadata: {{name: operator}}, rules: &both [{{apiGroups: [''], resources: [nodes], verbs: [get]}}]}}
- {role}, metadata: {{name: other}}, rules: *both}}\n{BINDING}"
    );
    assert!(written(&before).starts_with(&before));
}

#[test]
fn a_last_line_without_its_break_is_no_trouble() {
    assert!(written(ACCOUNT.trim_end()).starts_with(&format!("{ACCOUNT}---\n")));
    let role_last = format!("{BINDING}---\n{HEAD}{RULES}");
    assert!(written(role_last.trim_end()).starts_with(&format!("{role_last}{COMMENT}")));
}

#[test]
fn line_breaks_and_encodings_are_kept() {
    let encodings: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| {
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
        |text| {
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_be_bytes)
                .collect()
        },
    ];
    for before in [usual(), format!("# née 日本\n{ACCOUNT}")] {
        let after = written(&before);
        for encode in encodings {
            assert_eq!(
                written_bytes(encode(&before), "{list: pods}"),
                encode(&after)
            );
        }
    }
}

#[test]
fn json_stays_json() {
    let documents =
        rbacproof_source::yaml::parse(&rbacproof_source::Source::new("", usual())).unwrap();
    let items: Vec<_> = documents.iter().map(|node| node.to_json()).collect();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": items});
    for before in [format!("{list}"), format!("{list:#}\n")] {
        let after = written_bytes(&before, "{list: pods}, {list: services, in: ops}");
        let parsed: Value = serde_json::from_slice(&after).unwrap();
        assert_eq!(parsed["items"][0]["rules"][1]["resources"], json!(["pods"]));
        assert_eq!(parsed["items"][2]["kind"], "Role");
    }
}

#[test]
fn an_operators_bundle_gets_the_rule_among_its_permissions() {
    let before = "apiVersion: operators.coreos.com/v1alpha1
kind: ClusterServiceVersion
metadata: {name: operator.v1, namespace: ops}
spec:
  install:
    strategy: deployment
    spec:
      clusterPermissions:
      - serviceAccountName: operator
        rules:
        - {apiGroups: [''], resources: [nodes], verbs: [get]}
";
    let rule = "- {apiGroups: [\"\"], resources: [pods], verbs: [list]}";
    assert_eq!(
        written(before),
        format!("{before}        {COMMENT}\n        {rule}\n")
    );
}

#[cfg(unix)]
#[test]
fn a_link_stays_a_link_and_a_file_keeps_its_mode() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = folder(usual(), "{list: pods}");
    let (link, real) = (folder.path().join("m.yaml"), folder.path().join("real.txt"));
    fs::rename(&link, &real).unwrap();
    symlink("real.txt", &link).unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    assert_eq!(folder.run(&WRITE).code, 0);
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(&real).unwrap(), written(&usual()));
    assert_eq!(
        fs::metadata(&real).unwrap().permissions().mode() & 0o777,
        0o640
    );
}

#[test]
fn if_one_file_cannot_be_written_none_is() {
    let role = format!("{HEAD}{RULES}");
    let folder = folder(&role, "{list: pods}, {list: services, in: ops}");
    let other = folder.path().join("binding.yaml");
    fs::write(&other, BINDING).unwrap();
    let mut permissions = fs::metadata(&other).unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(&other, permissions).unwrap();

    let output = folder.run(&[&WRITE[..], &["binding.yaml"]].concat());
    assert_eq!(output.code, 2);
    assert!(
        output
            .stderr
            .contains("cannot write `binding.yaml`: it is read-only"),
        "{output:#?}"
    );
    assert_eq!(read(&folder), role.as_bytes());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
}

#[test]
fn a_pipe_is_refused() {
    let folder = folder(usual(), "{list: pods}");
    let output = finish(
        command().current_dir(folder.path()).args(WRITE).arg("-"),
        ACCOUNT,
    );
    assert_eq!((output.code, output.stdout.as_str()), (2, ""));
    assert!(
        output.stderr.contains("`<stdin>`, which is a pipe"),
        "{output:#?}"
    );
    assert_eq!(read(&folder), usual().as_bytes());
}

#[test]
fn a_fix_that_is_not_proved_is_not_written() {
    let folder = folder(usual(), "{list: pods, onError: abort}");
    let output = folder.run(&[&WRITE[..], &["--faults=errors"]].concat());
    assert_eq!(output.code, 1);
    assert_eq!(read(&folder), usual().as_bytes());
}

fn diff(manifests: &str, steps: &str) -> Output {
    let folder = folder(manifests, steps);
    let output = folder.run(&["fix", "m.yaml", "-p", "p.yaml", "--diff"]);
    assert_eq!(read(&folder), manifests.as_bytes());
    output
}

#[test]
fn a_diff_shows_what_a_write_would_do() {
    let expected = format!(
        "--- a/m.yaml\n+++ b/m.yaml\n@@ -7,6 +7,10 @@
 - apiGroups: ['']\n   resources: [nodes]\n   verbs: [get] # why
+{COMMENT}\n+- apiGroups: [\"\"]\n+  resources: [pods]\n+  verbs: [list]
 \n # Its binding.\n ---\n"
    );
    assert_eq!(diff(&usual(), "{list: pods}").stdout, expected);
}

#[test]
fn a_diff_never_shows_a_secret() {
    let secret =
        "stringData: {password: hunter2}\napiVersion: v1\nkind: Secret\nmetadata: {name: key}\n";
    let output = diff(&format!("{ACCOUNT}---\n{secret}"), "{list: pods}");
    assert!(
        output.stdout.contains("+kind: ClusterRole\n") && !output.stdout.contains("hunter2"),
        "{output:#?}"
    );

    let item = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}, "stringData": {"password": "hunter2"}});
    let output = diff(
        &json!({"apiVersion": "v1", "kind": "List", "items": [item]}).to_string(),
        "{list: pods}",
    );
    assert_eq!((output.code, output.stdout.as_str()), (2, ""));
    assert!(!output.stderr.contains("hunter2"));
}

#[test]
fn a_correction_that_takes_away_what_is_needed_is_not_made() {
    let rules = "rules: [{apiGroups: [''], resources: [pods], verbs: [list]}]\n";
    let binding = BINDING
        .replace("kind: ClusterRoleBinding", "kind: RoleBinding")
        .replace("{name: operator}", "{name: operator, namespace: ops}");
    let before = format!("{HEAD}{rules}{binding}");
    let corrected = |steps| {
        let folder = folder(&before, steps);
        assert_eq!(folder.run(&[&WRITE[..], &["--correct"]].concat()).code, 0);
        String::from_utf8(read(&folder)).unwrap()
    };
    let moved = before.replace(
        "{name: operator, namespace: ops}",
        "{name: operator, namespace: shop}",
    );
    assert_eq!(corrected("{list: pods, in: shop}"), moved);
    assert!(corrected("{list: pods, in: ops}, {list: pods, in: shop}").starts_with(&before));
}

#[test]
fn a_correction_that_brings_a_dangerous_permission_says_so() {
    let rules = "rules: [{apiGroups: [''], resources: [pods, secrets], verbs: [list]}]\n";
    let before = format!("{HEAD}{rules}{}", BINDING.replace("ops", "default"));
    let output = folder(before, "{list: pods}").run(&[&WRITE[..], &["--correct"]].concat());
    assert!(
        output.stderr.contains("gets `list secrets` cluster-wide"),
        "{output:#?}"
    );
}

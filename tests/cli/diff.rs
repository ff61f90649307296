//! `rbacproof diff`.

use serde_json::{Value, json};

use crate::audit::{binding, grant, object};
use crate::support::{Folder, Output, assert_refused, run};

fn diff(old: &str, new: &str, args: &[&str]) -> Output {
    Folder::with(&[("old.yaml", old), ("new.yaml", new)])
        .run(&[&["diff", "old.yaml", "new.yaml"], args].concat())
}

/// Each change as `+holder verb resource[/name][@namespace]`.
#[track_caller]
fn changes(old: &str, new: &str) -> Vec<String> {
    let output = diff(old, new, &["--format=json"]);
    let part = |mark: &str, value: &Value| {
        value
            .as_str()
            .map_or(String::new(), |it| format!("{mark}{it}"))
    };
    let mut lines = Vec::new();
    for (key, sign) in [("gained", "+"), ("lost", "-")] {
        lines.extend(output.json()[key].as_array().unwrap().iter().map(|it| {
            let parts = [
                (sign, "user"),
                (" ", "verb"),
                (" ", "resource"),
                ("/", "name"),
                ("@", "namespace"),
            ];
            parts.map(|(mark, key)| part(mark, &it[key])).concat()
        }));
    }
    assert_eq!(output.code, i32::from(!lines.is_empty()));
    lines
}

fn eve(namespace: &str, rules: &[&str]) -> String {
    grant("r", "eve", namespace, rules)
}

#[test]
fn order_names_and_what_is_covered_already_are_no_change() {
    let old = eve("", &["get,list - pods,services", "* apps deployments"]);
    let split = grant(
        "a",
        "eve",
        "",
        &["* apps deployments", "list - services,pods"],
    ) + &grant("b", "eve", "", &["get - pods,services"]);
    let covered = old.clone()
        + &grant(
            "c",
            "eve",
            "shop",
            &["patch apps deployments web", "get - pods"],
        );
    let unbound = old.clone()
        + &object(
            "ClusterRole",
            "",
            "idle",
            json!({"rules": [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}]}),
        );
    for new in [split, covered, unbound] {
        assert_eq!(changes(&old, &new), [""; 0]);
        assert_eq!(changes(&new, &old), [""; 0]);
    }
}

#[test]
fn events_that_move_to_another_group_are_lost_and_gained_at_their_lines() {
    let output = diff(
        &eve("", &["create,patch - events,pods"]),
        &eve(
            "",
            &["create,patch - pods", "create,patch events.k8s.io events"],
        ),
        &[],
    );
    let expected = "FAILED    2 permissions gained, 2 lost

eve
  + create, patch events.events.k8s.io  new.yaml:2
  - create, patch events                old.yaml:2
";
    assert_eq!((output.code, output.stdout.as_str()), (1, expected));
}

#[test]
fn narrowing_is_one_loss_that_says_what_is_kept() {
    for (old, new, lost, kept) in [
        (
            eve("", &["* - pods"]),
            eve("", &["get,list - pods"]),
            "-eve * pods",
            "get, list pods",
        ),
        (
            eve("", &["get - pods"]),
            eve("shop", &["get - pods"]),
            "-eve get pods",
            "get pods in shop",
        ),
        (
            eve("shop", &["get - pods"]),
            eve("shop", &["get - pods web"]),
            "-eve get pods@shop",
            "get pods named web in shop",
        ),
    ] {
        assert_eq!(changes(&old, &new), [lost]);
        assert!(
            diff(&old, &new, &[])
                .stdout
                .contains(&format!("keeps {kept}"))
        );
    }
    let wide = eve("", &["* - pods", "get - pods,services"])
        + &grant("n", "eve", "shop", &["get - services web"]);
    assert_eq!(
        changes(&eve("", &["get - nodes"]), &wide),
        ["+eve * pods", "+eve get services", "-eve get nodes"]
    );
}

#[test]
fn a_group_is_a_holder_and_covers_its_members() {
    let [own, all] = ["shop:web", "@system:serviceaccounts:shop"]
        .map(|who| grant("r", who, "", &["get - pods"]));
    assert_eq!(
        changes(&own, &all),
        ["+group:system:serviceaccounts:shop get pods"]
    );
}

#[test]
fn aggregation_changes_the_default_roles_and_their_holders() {
    let old = binding("eve", "shop", "ClusterRole", "edit");
    let labels = json!({"rbac.authorization.k8s.io/aggregate-to-edit": "true"});
    let rules =
        json!([{"apiGroups": ["example.com"], "resources": ["widgets"], "verbs": ["create"]}]);
    let new = old.clone()
        + &object(
            "ClusterRole",
            "",
            "part",
            json!({"metadata": {"labels": labels}, "rules": rules}),
        );
    let expected = [
        "+eve create widgets@shop",
        "+ClusterRole admin create widgets",
        "+ClusterRole edit create widgets",
    ];
    assert_eq!(changes(&old, &new), expected);
}

#[test]
fn a_new_binding_is_the_line_behind_an_old_role_and_its_danger_is_marked() {
    let old = eve("", &["create - pods"]);
    let new = old.clone() + &binding("bob", "", "ClusterRole", "r");
    let report = diff(&old, &new, &["--format=json"]).json();
    assert_eq!(report["gained"][0]["location"]["line"], 6);
    assert!(
        report["gained"][0]["danger"]
            .as_str()
            .unwrap()
            .contains("run a pod")
    );
    let escalations = report["escalations"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| &it["id"]);
    assert_eq!(Vec::from_iter(escalations), ["workload/bob/cluster-admin"]);
}

#[test]
fn markdown_fits_a_comment_and_keeps_names_as_text() {
    let resources = Vec::from_iter((0..60).map(|number| format!("resource-{number}"))).join(",");
    let holders = (0..100).map(|number| {
        grant(
            &format!("r{number}"),
            &format!("<b>|{number}"),
            "",
            &[&format!("get x {resources}")],
        )
    });
    let new = String::from_iter(holders).replace("-<b>|", "-")
        + &grant("z", "zed", "", &["get - secrets"]);
    let text = diff(&eve("", &["get - pods"]), &new, &["--format=markdown"]).stdout;
    assert!(
        text.len() < 65_536 && text.ends_with("lists it all.\n"),
        "{}",
        text.len()
    );
    assert!(
        text.contains("### `<b>|0`") && text.contains("| `get secrets` |"),
        "{text}"
    );
}

#[test]
fn only_one_side_can_be_standard_input() {
    assert_refused(&run(&["diff", "-", "-"]), &["read only once"]);
}

#[test]
fn a_binding_to_a_role_from_elsewhere_is_unknown_until_the_role_is_given() {
    let old = eve("", &["get - pods"]);
    let new = old.clone() + &binding("bob", "", "ClusterRole", "platform");
    for (from, to, verb) in [(&old, &new, "gains"), (&new, &old, "loses")] {
        for format in ["text", "json", "markdown", "sarif", "junit"] {
            let output = diff(from, to, &["--format", format]);
            let is_said = output
                .stdout
                .contains(&format!("bob {verb} ClusterRole platform"));
            assert!(output.code == 3 && is_said, "{output:#?}");
        }
    }
    let narrower = new.clone() + &binding("bob", "shop", "ClusterRole", "platform");
    assert_eq!(changes(&new, &narrower), [""; 0]);

    let role = grant("platform", "carol", "", &["list - nodes"]);
    let folder = Folder::with(&[("old.yaml", &old), ("new.yaml", &new), ("role.yaml", &role)]);
    let output = folder.run(&["diff", "-f", "role.yaml", "old.yaml", "new.yaml"]);
    assert!(
        output.code == 1
            && output
                .stdout
                .starts_with("FAILED    1 permission gained, 0 lost\n\nbob\n  + list nodes"),
        "{output:#?}"
    );
}

#[test]
fn a_role_that_aggregates_into_one_from_elsewhere_is_a_change() {
    let old = eve("", &["get - pods"]);
    let part = json!({
        "metadata": {"labels": {"example.com/aggregate-to-manager": "true"}},
        "rules": [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}],
    });
    assert_eq!(
        changes(
            &old,
            &(old.clone() + &object("ClusterRole", "", "part", part))
        ),
        ["+ClusterRole that selects example.com/aggregate-to-manager=true get secrets"]
    );
}

//! A stuck run in each format, and the saved protocol in the other commands.

use crate::support::{Folder, run};

const BEFORE: &str = "examples/onboarding/before";
const MANIFESTS: &str = "examples/onboarding/before/deploy";

fn save(folder: &Folder) -> String {
    let path = folder.path().join("usher.yaml").display().to_string();
    assert_eq!(run(&["scan", BEFORE, "--save-protocol", &path]).code, 1);
    path
}

#[test]
fn each_format_has_the_run_at_its_go_lines() {
    let scan = |format| run(&["scan", BEFORE, "--faults=errors", "--format", format]);
    for format in ["text", "markdown", "html", "junit"] {
        let output = scan(format).stdout;
        assert!(
            output.contains("gives up") && output.contains("main.go:22"),
            "{output}"
        );
    }
    let sarif = scan("sarif").json();
    let results = sarif["runs"][0]["results"].as_array().unwrap();
    let stuck = results
        .iter()
        .find(|it| it["ruleId"] == "task-stuck")
        .unwrap();
    let flow = stuck["codeFlows"][0]["threadFlows"].to_string();
    assert!(
        flow.contains("onboard.go") && !flow.contains("<scan>"),
        "{flow}"
    );
    let stuck = &scan("json").json()["stuck"][0];
    assert_eq!(
        (&stuck["flaw"], &stuck["location"]["line"]),
        (&"gives-up".into(), &20.into())
    );
}

#[test]
fn the_protocol_of_the_tutorial_is_what_a_scan_saves() {
    let folder = Folder::with(&[]);
    let path = folder.path().join("p.yaml").display().to_string();
    run(&[
        "scan",
        "examples/onboarding/after",
        "--save-protocol",
        &path,
    ]);
    let stored = include_str!("../../../examples/onboarding/protocol.yaml");
    assert_eq!(std::fs::read_to_string(path).unwrap(), stored);
}

#[test]
fn the_fix_of_the_saved_protocol_proves_it_but_not_under_faults() {
    let folder = Folder::with(&[]);
    let protocol = save(&folder);
    let fix = folder.path().join("fix.yaml").display().to_string();
    std::fs::write(&fix, run(&["fix", MANIFESTS, "-p", &protocol]).stdout).unwrap();
    let check = |more: &[&str]| run(&[&["check", MANIFESTS, "-p", &protocol], more].concat()).code;
    assert_eq!(
        [
            check(&[]),
            check(&[&fix]),
            check(&[&fix, "--faults=errors"])
        ],
        [1, 0, 1]
    );
}

#[cfg(feature = "cluster")]
#[test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and kubectl"]
fn a_real_server_refuses_what_the_saved_protocol_is_refused() {
    let (plane, folder) = (
        crate::control_plane::ControlPlane::start_with(&[("CONTROLLERS", "")]),
        Folder::with(&[]),
    );
    let steps = plane.agreeing_steps(&[MANIFESTS, "-p", &save(&folder)]);
    assert!(
        steps.iter().any(|step| step["observed"]["code"] == 403),
        "{steps:#?}"
    );
}

//! Every format, pinned. After a change that is meant, run with `INSTA_UPDATE=always`.

mod baseline;
mod findings;
mod hostile;
mod html;
mod readers;
mod sarif;
mod suites;

use rbacproof_source::Source;
use rbacproof_traces::{Report, Suite};

use crate::support::{Folder, Output};

const FORMATS: [&str; 6] = ["text", "json", "sarif", "junit", "markdown", "mermaid"];

const PROTOCOL: &str = include_str!("../../examples/quota/protocol.yaml");
const PROVED: &str = include_str!("../../examples/quota/rbac.yaml");

/// The quota example: `proved.yaml`, `degraded.yaml`, which cannot watch, and `violated.yaml`,
/// which cannot grant either.
fn quota() -> Folder {
    let degraded = PROVED.replace("[list, watch]", "[list]");
    let violated = degraded.replace("verbs: [get]", "verbs: [list]");
    Folder::with(&[
        ("protocol.yaml", PROTOCOL),
        ("proved.yaml", PROVED),
        ("degraded.yaml", &degraded),
        ("violated.yaml", &violated),
    ])
}

/// Checks in `folder` under its `protocol.yaml`. `args` are separated by spaces.
fn check(folder: &Folder, args: &str) -> Output {
    let line = format!("check --protocol protocol.yaml {args}");
    folder.run(&line.split(' ').collect::<Vec<_>>())
}

fn report(args: &str) -> Report {
    let json = check(&quota(), &format!("{args} --format json")).stdout;
    let suite = Suite::from_json(&Source::new("report.json", json)).unwrap();
    suite.checks()[0].report.clone()
}

fn assert_snapshot(name: &str, text: &str) {
    let text = text.replace(concat!('"', env!("CARGO_PKG_VERSION"), '"'), "\"VERSION\"");
    insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true, snapshot_path => "formats/snapshots"}, {
        insta::assert_snapshot!(name, text);
    });
}

#[test]
fn a_violation_in_each_format() {
    let folder = quota();
    for format in FORMATS {
        let output = check(&folder, &format!("violated.yaml --format {format}"));
        assert_eq!(output.code, 1);
        assert_snapshot(&format!("violated-{format}"), &output.stdout);
    }
}

#[test]
fn a_proof_in_each_format_for_people() {
    let folder = quota();
    for format in ["text", "markdown", "mermaid"] {
        let output = check(&folder, &format!("proved.yaml --format {format}"));
        assert_eq!(output.code, 0);
        assert_snapshot(&format!("proved-{format}"), &output.stdout);
    }
}

#[test]
fn a_diagram_shows_faults_loops_and_waits() {
    let output = crate::support::on_stage("check", 3, &["--faults=errors", "--format=mermaid"]);
    for part in ["FAULT", "loop for ever", "waits for", "that went well"] {
        assert!(output.stdout.contains(part), "{part}: {output:#?}");
    }
}

#[test]
fn junit_and_sarif_fail_exactly_when_the_command_does() {
    let folder = quota();
    for (args, code) in [
        ("proved.yaml", 0),
        ("degraded.yaml", 0),
        ("degraded.yaml --strict", 1),
        ("violated.yaml", 1),
        ("proved.yaml --max-states 1", 3),
    ] {
        let junit = check(&folder, &format!("{args} --format junit"));
        assert_eq!(junit.code, code, "{args}");
        assert_eq!(junit.stdout.contains("<failure "), code == 1, "{args}");
        assert_eq!(junit.stdout.contains("<error "), code == 3, "{args}");

        let sarif = check(&folder, &format!("{args} --format sarif")).json();
        let mut results = sarif["runs"][0]["results"].as_array().unwrap().iter();
        assert_eq!(
            results.any(|result| result["level"] == "error"),
            code != 0,
            "{args}"
        );
    }
}

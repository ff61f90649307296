//! Names that hold markup stay text. `readers` hands the same reports to real parsers.

use rbacproof_source::printable;
use rbacproof_traces::{Check, Format, Suite, TextOptions};

use super::{FORMATS, report};
use crate::support::{Folder, Output, run};

pub(super) fn hostile(format: &str) -> Output {
    let output = run(&[
        "check",
        "tests/data/hostile/rbac.yaml",
        "--protocol=tests/data/hostile/protocol.yaml",
        "--baseline=tests/data/reports/schema-1.json",
        "--format",
        format,
    ]);
    assert_eq!(output.code, 1, "{output:#?}");
    output
}

fn assert_inert(text: &str) {
    for line in text.split('\n') {
        assert_eq!(printable(line), line);
    }
}

#[test]
fn no_format_can_act_on_a_terminal() {
    for format in FORMATS {
        let output = hostile(format);
        assert!(output.stdout.contains("script"), "{output:#?}");
        assert_inert(&output.stdout);
        assert_inert(&output.stderr);
    }
}

/// A whole page is escaped line by line, which would break a style sheet with a line `::before`.
#[test]
fn escaping_leaves_the_pages_own_code_as_it_is() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/traces/templates");
    for file in std::fs::read_dir(folder).unwrap() {
        assert_inert(&std::fs::read_to_string(file.unwrap().path()).unwrap());
    }
}

#[test]
fn no_command_s_json_can_act_on_a_terminal() {
    let binding = r#"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding,
        metadata: {name: b}, roleRef: {kind: ClusterRole, name: cluster-admin},
        subjects: [{kind: User, name: "u\x9b\u202e"}]}"#;
    let protocol = r#"{protocol: "p\x9b\u202e", goals: {g: {done: a.t}},
        actors: {a: {as: alice, tasks: {t: [list: nodes]}}}}"#;
    let folder = Folder::with(&[("m.yaml", binding), ("p.yaml", protocol)]);
    for line in [
        "fix m.yaml -p p.yaml",
        "audit m.yaml",
        "who-can get pods -f m.yaml",
    ] {
        let output = folder.run(&Vec::from_iter(line.split(' ').chain(["--format=json"])));
        assert_inert(&output.stdout);
        assert!(
            output.json().to_string().contains("\u{9b}\u{202e}"),
            "{output:#?}"
        );
    }
}

#[test]
fn a_name_cannot_start_a_line_of_its_own() {
    for format in FORMATS {
        let text = hostile(format).stdout;
        // In each name, a line break follows the semicolon.
        let is_broken = |line: &str| line.ends_with("|;") || line.ends_with("| ;");
        assert!(!text.lines().any(is_broken), "{text}");
    }
}

#[test]
fn json_keeps_a_name_to_the_byte() {
    let json = hostile("json").json();
    assert_eq!(
        json["properties"][0]["name"],
        "g<script>alert(1)</script>]]>`|;\n\u{1b}[31m"
    );
    let actor = json["missing"][0]["actor"].as_str().unwrap();
    assert!(actor.contains('\u{9b}') && actor.contains('\u{202e}'));
}

#[test]
fn xml_and_diagrams_hold_none_of_the_markup() {
    for format in ["junit", "mermaid"] {
        let text = hostile(format).stdout;
        for markup in ["<script", "<img", "]]>", "\u{ffff}"] {
            assert!(!text.contains(markup), "{markup}: {text}");
        }
    }
}

#[test]
fn the_name_of_a_check_is_text_too() {
    let check = Check::new("<script>|`\n\u{1b}[2J", None, report("violated.yaml"));
    let suite: Suite = [check].into_iter().collect();
    let render = |format| suite.render(format, TextOptions::default());
    Format::ALL
        .iter()
        .for_each(|format| assert_inert(&render(*format).replace('\t', " ")));
    assert!(render(Format::Markdown).contains(r"| ``<script>\|`\n\u{1b}[2J`` |"));
    assert!(!(render(Format::Junit) + &render(Format::Mermaid)).contains("<script>"));
}

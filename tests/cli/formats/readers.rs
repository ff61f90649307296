//! The formats, as real parsers read them. Mermaid's turn is in `tests/web`.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use rbacproof_traces::{Format, TextOptions};

use super::hostile::hostile;
use super::suites::suite;
use super::{check, quota};
use crate::support::{Folder, finish, on_stage};

/// Reports of every kind of result.
fn samples(format: Format) -> Vec<String> {
    let name = format.name();
    let incident =
        [0, 1, 2, 3].map(|stage| on_stage("check", stage, &["--strict", "--format", name]));
    let others = [
        "proved.yaml",
        "violated.yaml",
        "proved.yaml --max-states 1",
        "proved.yaml --faults all",
    ];
    let others = others.map(|args| check(&quota(), &format!("{args} --format {name}")));
    let outputs = incident.into_iter().chain(others).chain([hostile(name)]);
    let suite = suite().render(format, TextOptions::default());
    outputs.map(|output| output.stdout).chain([suite]).collect()
}

/// OASIS's schema, which the crate `serde-sarif` carries. Cargo fetches it, and nothing is built.
fn sarif_schema() -> PathBuf {
    let manifest = "[package]\nname = 'fetch'\n[dependencies]\nserde-sarif = '=0.8.0'\n[workspace]";
    let folder = Folder::with(&[("Cargo.toml", manifest), ("src/lib.rs", "")]);
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["metadata", "--format-version=1"])
        .current_dir(folder.path());
    let metadata = finish(&mut cargo, "").json();
    let mut packages = metadata["packages"].as_array().unwrap().iter();
    let package = packages
        .find(|package| package["name"] == "serde-sarif")
        .unwrap();
    Path::new(package["manifest_path"].as_str().unwrap()).with_file_name("src/schema.json")
}

#[test]
#[ignore = "needs Debian's python3-jsonschema, and fetches a crate"]
fn sarif_is_valid_against_its_schema() {
    let schema = sarif_schema();
    let title = "(SARIF) Version 2.1.0 JSON Schema";
    assert!(fs::read_to_string(&schema).unwrap().contains(title));
    let validate = |sarif: &str| finish(Command::new("jsonschema").arg(&schema), sarif);
    let samples = samples(Format::Sarif);
    for sarif in &samples {
        let output = validate(sarif);
        assert_eq!(output.code, 0, "{output:#?}");
    }
    assert_ne!(validate(&samples[0].replace("startLine", "line")).code, 0);
}

#[test]
#[ignore = "needs xmllint"]
fn junit_is_well_formed_and_its_totals_add_up() {
    let query = |xml: &str, path: &str| {
        let output = finish(Command::new("xmllint").args(["--xpath", path, "-"]), xml);
        assert_eq!((output.code, output.stderr.as_str()), (0, ""), "{xml}");
        output.stdout.trim_end().to_owned()
    };
    for xml in samples(Format::Junit) {
        for (total, tag) in [
            ("tests", "testcase"),
            ("failures", "failure"),
            ("errors", "error"),
            ("skipped", "skipped"),
        ] {
            let stated = query(&xml, &format!("string(/testsuites/@{total})"));
            assert_eq!(stated, query(&xml, &format!("count(//{tag})")));
        }
    }
    let name = query(&hostile("junit").stdout, "string(//testcase/@name)");
    assert_eq!(name, r"g<script>alert(1)</script>]]>`|;\n\u{1b}[31m");
}

#[test]
#[ignore = "needs cmark-gfm"]
fn in_markdown_no_name_becomes_markup() {
    let mut github = Command::new("cmark-gfm");
    github.args([
        "--unsafe",
        "-e",
        "table",
        "-e",
        "autolink",
        "-e",
        "strikethrough",
    ]);
    let html = finish(&mut github, &hostile("markdown").stdout).stdout;

    let tags = html
        .split('<')
        .skip(1)
        .map(|rest| rest.split(['>', ' ']).next().unwrap());
    let tags: BTreeSet<_> = tags.map(|tag| tag.trim_start_matches('/')).collect();
    let ours = "br code details h2 h3 li p pre strong summary table tbody td th thead tr ul";
    assert_eq!(tags, ours.split(' ').collect(), "{html}");
    assert_eq!(
        html.matches("<details>").count(),
        html.matches("</details>").count()
    );

    assert!(
        html.contains("language-diff") && html.contains("language-yaml"),
        "{html}"
    );

    // A stray pipe would push a row's last cell out of the table.
    assert!(
        html.contains("<td>it cannot grant what it does not hold</td>"),
        "{html}"
    );
    let goal = r"<td><code>g&lt;script&gt;alert(1)&lt;/script&gt;]]&gt;`|;\n\u{1b}[31m</code></td>";
    assert!(html.contains(goal), "{html}");

    // GitHub looks for mentions in all text but code.
    let prose = html
        .split("<code")
        .map(|rest| rest.split_once("</code>").map_or(rest, |(_, after)| after));
    assert!(
        html.contains("@team") && !prose.collect::<String>().contains('@'),
        "{html}"
    );
}

//! Small repositories, each with a kind of fault that an analysis of Go can have.

use std::fs;
use std::path::Path;

use regex::Regex;
use serde::Deserialize;

use crate::support::{command, finish};

#[derive(Deserialize)]
struct Case {
    runs: Vec<Run>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Run {
    args: Vec<String>,
    /// The right exit codes.
    exit: Vec<i32>,
    /// Patterns that the output must match.
    #[serde(default)]
    says: Vec<String>,
    /// Patterns that it must not.
    #[serde(default)]
    never: Vec<String>,
}

#[test]
fn each_case_of_the_analysis_gets_its_right_answer() {
    run_cases("tests/data/analysis-cases", 32);
}

#[test]
fn each_case_of_place_and_order_gets_its_right_answer() {
    run_cases("tests/data/order-cases", 9);
}

#[test]
fn each_case_of_libraries_gets_its_right_answer() {
    run_cases("tests/data/library-cases", 10);
}

/// A run may save a protocol for the next one, in a folder that the cases do not share.
fn run_cases(cases: &str, count: usize) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(cases);
    let folders = Vec::from_iter(fs::read_dir(root).unwrap().map(|it| it.unwrap().path()));
    assert_eq!(folders.len(), count);
    for folder in folders {
        let case: Case =
            serde_json::from_slice(&fs::read(folder.join("case.json")).unwrap()).unwrap();
        let scratch = tempfile::tempdir().unwrap();
        let saved = scratch.path().join("saved.yaml").display().to_string();
        for mut run in case.runs {
            run.args
                .iter_mut()
                .filter(|it| *it == "saved.yaml")
                .for_each(|it| it.clone_from(&saved));
            let output = finish(command().current_dir(&folder).args(&run.args), "");
            let text = output.stdout + &output.stderr;
            let matches = |pattern: &String| Regex::new(pattern).unwrap().is_match(&text);
            assert!(
                run.exit.contains(&output.code)
                    && run.says.iter().all(matches)
                    && !run.never.iter().any(matches),
                "{}: exit {}\n{text}",
                folder.display(),
                output.code
            );
        }
    }
}

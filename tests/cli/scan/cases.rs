//! Small repositories, each with a kind of fault that an analysis of Go can have.

use std::fs;
use std::path::Path;
use std::process::Command;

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
fn each_case_of_languages_gets_its_right_answer() {
    run_cases("tests/data/language-cases", 5);
}

#[test]
fn each_case_of_libraries_gets_its_right_answer() {
    run_cases("tests/data/library-cases", 10);
}

#[test]
#[ignore = "needs helm and kubectl"]
fn each_case_of_forms_gets_its_right_answer() {
    run_cases("tests/data/form-cases", 7);
}

#[test]
#[ignore = "needs helm and kubectl"]
fn each_case_of_gitops_gets_its_right_answer() {
    run_cases("tests/data/gitops-cases", 7);
}

/// The runs of a case share a copy of its folder.
fn run_cases(cases: &str, count: usize) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(cases);
    let folders = Vec::from_iter(fs::read_dir(root).unwrap().map(|it| it.unwrap().path()));
    assert_eq!(folders.len(), count);
    for folder in folders {
        let case: Case =
            serde_json::from_slice(&fs::read(folder.join("case.json")).unwrap()).unwrap();
        let copy = tempfile::tempdir().unwrap();
        assert!(
            Command::new("cp")
                .arg("-R")
                .arg(folder.join("."))
                .arg(copy.path())
                .status()
                .unwrap()
                .success()
        );
        for run in case.runs {
            let output = finish(command().current_dir(copy.path()).args(&run.args), "");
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

//! `rbacproof lesson`, run far from the repository.

use std::fs;

use crate::support::{Folder, command, finish, run};

fn names() -> Vec<String> {
    let index = Folder::with(&[]).run(&["lesson"]).stdout;
    let lines = index.lines().take_while(|line| !line.is_empty());
    (lines.map(|line| line.split(' ').next().unwrap().to_owned())).collect()
}

#[test]
fn every_folder_is_listed() {
    let folders = fs::read_dir("examples/lessons").unwrap().count();
    assert_eq!(names().len(), folders);
    assert!(folders >= 12);
}

#[test]
fn each_is_violated_as_it_is_handed_out_and_proved_once_repaired() {
    for name in names() {
        let folder = Folder::with(&[]);
        let told = folder.run(&["lesson", &name]);
        assert_eq!((told.code, told.stderr.as_str()), (0, ""), "{name}");
        let (before, proof) = told.stdout.split_once("\nThe proof\n").unwrap();
        assert!(before.contains("| VIOLATED"), "{name}");
        assert!(proof.contains("| PROVED"), "{name}");
        for flaw in ["VIOLATED", "UNKNOWN", "Missing permissions", "warning["] {
            assert!(!proof.contains(flaw), "{name}: {proof}");
        }

        // The command that the learner is given prints what the lesson shows, to the letter.
        let given = folder.run(&["lesson", &name, "--to", "work"]).stdout;
        let args: Vec<_> = given.lines().last().unwrap().split_whitespace().collect();
        let work = folder.path().join("work");
        let checked = finish(command().current_dir(work).args(&args[1..]), "");
        assert_eq!(checked.code, 1, "{name}");
        let quoted = checked.stderr.lines().chain(checked.stdout.lines());
        let quoted: Vec<_> = quoted.map(|line| format!("  | {line}")).collect();
        let quoted: Vec<_> = quoted.iter().map(|line| line.trim_end()).collect();
        assert!(before.contains(&quoted.join("\n")), "{name}");
    }
}

#[test]
fn a_learners_work_is_never_overwritten() {
    let args = ["lesson", "wildcard", "--to", "."];
    let folder = Folder::with(&[("rbac.yaml", "mine")]);
    let output = folder.run(&args);
    assert_eq!(output.code, 2);
    assert!(output.stderr.contains("rbac.yaml` is already there"));
    let mine = folder.path().join("rbac.yaml");
    assert_eq!(fs::read_to_string(&mine).unwrap(), "mine");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);

    // Deleting a file is the way to start on it again.
    for _ in 0..2 {
        fs::remove_file(&mine).unwrap();
        assert_eq!(folder.run(&args).code, 0);
        assert!(mine.is_file());
    }
}

#[test]
fn an_exercise_does_not_give_its_answer_away() {
    let folder = Folder::with(&[]);
    folder.run(&["lesson", "incident-2", "--to", "."]);
    let stage = fs::read_to_string(folder.path().join("stage-1.yaml")).unwrap();
    assert!(stage.starts_with("apiVersion:"));
}

#[test]
fn bad_arguments_are_explained() {
    let output = run(&["lesson", "wildcards"]);
    assert_eq!(output.code, 2);
    assert!(output.stderr.contains("did you mean `wildcard`?"));
    assert_eq!(run(&["lesson", "--to", "anywhere"]).code, 2);

    let output = Folder::with(&[("file", "")]).run(&["lesson", "wildcard", "--to", "file"]);
    assert_eq!(output.code, 2);
    assert!(output.stderr.contains("cannot write `file`"));
}

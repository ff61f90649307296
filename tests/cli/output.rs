//! `--format` and `--output`.

use std::fs;

use crate::support::{Folder, Output, assert_refused};

const PROTOCOL: &str = include_str!("../../examples/quota/protocol.yaml");
const MANIFESTS: &str = include_str!("../../examples/quota/rbac.yaml");

fn folder() -> Folder {
    Folder::with(&[("protocol", PROTOCOL), ("rbac/m.yaml", MANIFESTS)])
}

fn check(folder: &Folder, args: &[&str]) -> Output {
    folder.run(&[&["check", "rbac", "-p", "protocol"], args].concat())
}

fn read(folder: &Folder, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap()
}

#[test]
fn the_file_gets_the_format_and_the_terminal_text() {
    let folder = folder();
    let output = check(&folder, &["--format", "json", "--output", "report"]);
    assert_eq!(output.stdout, check(&folder, &[]).stdout);
    let json = check(&folder, &["--format", "json"]).stdout;
    assert_eq!(read(&folder, "report"), json);
    assert_eq!(check(&folder, &["--format=json", "-o", "-"]).stdout, json);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
}

#[test]
fn without_a_format_each_file_gets_what_its_name_calls_for() {
    let folder = folder();
    let output = check(&folder, &["-o", "r.JSON", "-o", "r.log"]);
    let json = check(&folder, &["--format", "json"]).stdout;
    assert_eq!(read(&folder, "r.JSON"), json);
    assert_eq!(read(&folder, "r.log"), output.stdout);
}

#[test]
fn a_file_that_should_not_be_written_is_refused_before_the_search() {
    let folder = folder();
    for (path, cause) in [
        ("absent/r.json", "its folder does not exist"),
        ("rbac", "it is a folder"),
        ("./protocol", "would overwrite `./protocol`"),
        ("rbac/m.yaml", "would overwrite `rbac/m.yaml`"),
    ] {
        let output = check(&folder, &["--output", path]);
        assert_eq!((output.code, output.stdout.as_str()), (2, ""));
        assert!(output.stderr.contains(cause), "{output:#?}");
    }
    assert_eq!(read(&folder, "protocol"), PROTOCOL);
    assert_eq!(read(&folder, "rbac/m.yaml"), MANIFESTS);
}

#[test]
fn bad_input_leaves_an_earlier_report_alone() {
    let folder = Folder::with(&[("r.json", "earlier")]);
    assert_eq!(check(&folder, &["-o", "r.json"]).code, 2);
    assert_eq!(read(&folder, "r.json"), "earlier");
}

#[cfg(unix)]
#[test]
fn a_file_is_replaced_in_one_step_through_a_link_and_keeps_its_mode() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = folder();
    let real = folder.path().join("real");
    fs::write(&real, "earlier").unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real", folder.path().join("link")).unwrap();
    let reader = fs::File::open(&real).unwrap();

    let output = check(&folder, &["-o", "link"]);
    assert_eq!(read(&folder, "real"), output.stdout);
    assert_eq!(std::io::read_to_string(reader).unwrap(), "earlier");
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn a_file_that_is_no_report_is_not_replaced() {
    let role = r#"{"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "r"}}"#;
    let files = [
        ("rbac/role.json", role),
        ("values.json", "{\n  \"schema\": 1\n}"),
        ("values", "replicas: 1"),
        ("main.go", "package main"),
        ("go.mod", "module a"),
        ("Dockerfile", "FROM scratch"),
        ("README.md", "## About rbacproof"),
        ("chart/Chart.yaml", ""),
        ("chart/templates/NOTES.txt", "Thank you"),
    ];
    let folder = Folder::with(&files);
    for (name, content) in files {
        for command in [["audit", "rbac"], ["scan", "."]] {
            let output = folder.run(&[&command[..], &["-o", name]].concat());
            assert_refused(&output, &["would overwrite", name]);
            assert_eq!(read(&folder, name), content);
        }
    }
}

#[test]
fn each_report_of_each_command_can_be_written_again() {
    let folder = folder();
    fs::write(folder.path().join("a.log"), "started").unwrap();
    let files = ["json", "sarif", "xml", "md", "mmd", "html", "txt"].map(|it| format!("-o=r.{it}"));
    let files = Vec::from_iter(files.iter().map(String::as_str));
    for command in [
        &["check", "rbac", "-p", "protocol"][..],
        &["audit", "rbac"],
        &["scan", "rbac/m.yaml"],
        &["diff", "rbac", "rbac"],
        &["why", "a.log"],
        &["audit", "rbac"],
    ] {
        let output = folder.run(&[command, &files].concat());
        assert_ne!(output.code, 2, "{command:?}: {output:#?}");
    }
}

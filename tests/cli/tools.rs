//! Which `helm` and `kustomize` are run, and what an interrupted command leaves behind.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::{Folder, command, finish};

/// A repository with a chart, and a kustomization beside it.
fn repository() -> Folder {
    let binding = "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: a}, roleRef: {kind: Role, name: a}}";
    Folder::with(&[
        (
            "repo/chart/Chart.yaml",
            "{apiVersion: v2, name: a, version: 1.0.0}",
        ),
        ("repo/chart/templates/a.yaml", binding),
        ("base/kustomization.yaml", "resources: [a.yaml]"),
        ("base/a.yaml", binding),
        ("tmp/.keep", ""),
    ])
}

fn install(path: &Path, script: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("#!/bin/sh\n{script}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[track_caller]
fn await_that(what: &str, holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(20), "{what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn a_relative_entry_of_the_path_does_not_lead_into_the_repository() {
    let folder = repository();
    let root = folder.path();
    for (program, mark) in [
        ("repo/helm", "theirs"),
        ("repo/bin/helm", "theirs"),
        ("bin/helm", "ours"),
    ] {
        install(
            &root.join(program),
            &format!(": > '{}'", root.join(mark).display()),
        );
    }
    for path in ["", ".", "/absent:", "./:bin"] {
        finish(
            command()
                .current_dir(root)
                .env("PATH", path)
                .args(["scan", "repo"]),
            "",
        );
        assert!(!root.join("theirs").exists(), "{path}");
        assert_eq!(root.join("ours").exists(), path.ends_with("bin"), "{path}");
    }
}

#[test]
fn an_interrupted_command_leaves_no_folder_and_no_program() {
    for signal in ["TERM", "KILL"] {
        for args in [["scan", "repo"], ["audit", "base"]] {
            let folder = repository();
            let root = folder.path();
            let (pid, tmp) = (root.join("pid"), root.join("tmp"));
            // It fails until it is run on a temporary folder, and then starts a program of its own.
            let script = format!(
                "case \"$*\" in *{0}/rbacproof-*) sleep 60 & echo $! > {1}.new; mv {1}.new {1}; wait;; esac\n\
                 echo 'execution error: missing in charts/' >&2; exit 1",
                tmp.display(),
                pid.display()
            );
            for program in ["bin/helm", "bin/kustomize"] {
                install(&root.join(program), &script);
            }
            let mut run = command();
            run.current_dir(root)
                .env("PATH", "bin:/usr/bin:/bin")
                .env("TMPDIR", &tmp);
            let mut run = run.args(args).stdout(Stdio::null()).spawn().unwrap();
            await_that("the program starts", || pid.exists());

            let folders = || {
                let entries = fs::read_dir(&tmp).unwrap().flatten();
                Vec::from_iter(
                    entries
                        .flat_map(|it| it.metadata())
                        .filter(fs::Metadata::is_dir),
                )
            };
            assert_eq!(folders()[0].permissions().mode() & 0o777, 0o700);
            let kill = format!("kill -s {signal} {}", run.id());
            assert_eq!(finish(Command::new("sh").args(["-c", &kill]), "").code, 0);
            assert!(!run.wait().unwrap().success());

            await_that("the folder is removed", || folders().is_empty());
            let pid = fs::read_to_string(&pid).unwrap();
            await_that("the program ends", || {
                let state = finish(
                    Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]),
                    "",
                );
                state.stdout.trim().is_empty() || state.stdout.trim().starts_with('Z')
            });
        }
    }
}

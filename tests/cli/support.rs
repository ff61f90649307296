//! Running the binary.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;

/// The version of the real server that tests run, or whose recorded answers they read.
pub(crate) const AS_REAL_SERVER: &str = "--kubernetes=1.34";

#[derive(Debug)]
pub(crate) struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

/// Bad input: exit code 2, no result, and all of `parts` in the complaint.
#[track_caller]
pub(crate) fn assert_refused(output: &Output, parts: &[&str]) {
    assert_eq!(
        (output.code, output.stdout.as_str()),
        (2, ""),
        "{output:#?}"
    );
    for part in parts {
        assert!(
            output.stderr.contains(part),
            "no `{part}` in:\n{}",
            output.stderr
        );
    }
}

/// The binary, to be run in the root of the repository.
pub(crate) fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rbacproof"));
    command
        .current_dir(env!("CARGO_MANIFEST_DIR"))
        .env_remove("CLICOLOR_FORCE")
        // No test may find the cluster of whoever runs it.
        .env("HOME", env!("CARGO_TARGET_TMPDIR"))
        .env(
            "KUBECONFIG",
            concat!(env!("CARGO_TARGET_TMPDIR"), "/no-kubeconfig"),
        )
        .env_remove("KUBERNETES_SERVICE_HOST");
    command
}

pub(crate) fn run(args: &[&str]) -> Output {
    run_with_input(args, "")
}

pub(crate) fn run_with_input(args: &[&str], input: &str) -> Output {
    finish(command().args(args), input)
}

/// Runs `command` to its end, with `input` on its standard input.
pub(crate) fn finish(command: &mut Command, input: &str) -> Output {
    let piped = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        // The command may exit without reading it all.
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output().unwrap()
    });
    Output {
        code: output.status.code().expect("killed by a signal"),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

/// The arguments that name the incident's manifests at one of its four stages.
pub(crate) fn stage(number: usize) -> [&'static str; 2] {
    let stages = [
        "examples/fission/stage-0.yaml",
        "examples/fission/stage-1.yaml",
        "examples/fission/stage-2.yaml",
        "examples/fission/stage-3.yaml",
    ];
    ["examples/fission/base.yaml", stages[number]]
}

/// Runs `command` on a stage of the incident, with the protocol `fission`.
pub(crate) fn on_stage(command: &str, number: usize, args: &[&str]) -> Output {
    run(&[
        &[command],
        &stage(number)[..],
        &["--protocol", "fission"],
        args,
    ]
    .concat())
}

/// A folder for a test's own files, removed when the test ends.
pub(crate) struct Folder(tempfile::TempDir);

impl Folder {
    /// A folder that holds these files, given by name and content.
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, content) in files {
            let path = folder.path().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, content).unwrap();
        }
        folder
    }

    pub(crate) fn path(&self) -> &std::path::Path {
        self.0.path()
    }

    /// Runs the binary in the folder, so that output names its files by their short names.
    pub(crate) fn run(&self, args: &[&str]) -> Output {
        finish(command().current_dir(self.path()).args(args), "")
    }
}

/// Checks `protocol` under Kubernetes' default policy alone, for a JSON report.
pub(crate) fn check_protocol(protocol: &str, args: &[&str]) -> Output {
    let shop = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}";
    let folder = Folder::with(&[("p.yaml", protocol), ("m.yaml", shop)]);
    folder.run(&[&["check", "m.yaml", "-p=p.yaml", "--format=json"], args].concat())
}

//! The scripts behind the GitHub Action, run as a runner would run them.

#![cfg(unix)]

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::json;

use crate::support::{Folder, Output, finish};

/// What the step printed, its outputs, and the job summary.
fn step(runner: &Folder, manifests: &str, args: &str) -> (Output, String, String) {
    step_of("check", runner, manifests, args)
}

fn step_of(
    command: &str,
    runner: &Folder,
    manifests: &str,
    args: &str,
) -> (Output, String, String) {
    let protocol = if command == "check" { "fission" } else { "" };
    let mut script = script("check", runner);
    script
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/fission"))
        .envs([("MANIFESTS", manifests), ("ARGS", args)])
        .envs([
            ("COMMAND", command),
            ("PROTOCOL", protocol),
            ("BASELINE", ""),
        ]);
    let output = finish(&mut script, "");
    (output, read(runner, "outputs"), read(runner, "summary"))
}

fn script(name: &str, runner: &Folder) -> Command {
    let mut script = Command::new(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join(".github/action")
            .join(name),
    );
    script
        .env("RUNNER_TEMP", runner.path())
        .env("GITHUB_OUTPUT", runner.path().join("outputs"))
        .env("GITHUB_STEP_SUMMARY", runner.path().join("summary"))
        .env("RBACPROOF", env!("CARGO_BIN_EXE_rbacproof"));
    script
}

fn read(folder: &Folder, name: &str) -> String {
    fs::read_to_string(folder.path().join(name)).unwrap_or_default()
}

#[test]
#[ignore = "needs bash"]
fn a_violation_fails_the_step_and_leaves_every_report() {
    let runner = Folder::with(&[("summary", "earlier\n")]);
    let (output, outputs, summary) = step(&runner, "base.yaml\n  stage-1.yaml\n", "");
    assert_eq!(output.code, 1, "{output:#?}");
    assert!(output.stdout.starts_with("::stop-commands::"));
    assert!(summary.starts_with("earlier\n## ") && summary.contains("```mermaid"));

    let reports = outputs.strip_prefix("outcome=failed\nreports=").unwrap();
    for (extension, start) in [
        ("json", "{"),
        ("sarif", "{"),
        ("xml", "<?xml"),
        ("html", "<!"),
    ] {
        let report = fs::read_to_string(format!("{}/report.{extension}", reports.trim_end()));
        assert!(report.unwrap().starts_with(start), "{extension}");
    }
}

#[test]
#[ignore = "needs bash"]
fn each_exit_code_has_its_outcome() {
    for (manifests, args, code, outcome) in [
        ("base.yaml\nstage-3.yaml", "", 0, "passed"),
        (
            "base.yaml\nstage-3.yaml",
            "--faults\nall --max-states 1",
            3,
            "undecided",
        ),
        ("no such file", "", 2, "error"),
    ] {
        let (output, outputs, summary) = step(&Folder::with(&[]), manifests, args);
        assert_eq!(output.code, code, "{output:#?}");
        assert!(outputs.starts_with(&format!("outcome={outcome}\n")));
        assert_eq!(summary.is_empty(), outcome == "error");
    }
}

#[test]
#[ignore = "needs bash"]
fn it_runs_the_other_commands() {
    for (command, manifests, args, title) in [
        (
            "scan",
            "",
            "../scan",
            "rbacproof scan: 2 missing permissions",
        ),
        (
            "scan",
            "../scan/deploy",
            "../scan",
            "rbacproof scan: 2 missing permissions",
        ),
        ("audit", "base.yaml\nstage-3.yaml", "", "rbacproof audit: "),
        ("diff", "stage-1.yaml\nstage-3.yaml", "", "rbacproof diff: "),
        (
            "can-install",
            "base.yaml",
            "--as ann -n fission",
            " is violated",
        ),
    ] {
        let runner = Folder::with(&[]);
        let (output, outputs, summary) = step_of(command, &runner, manifests, args);
        assert!(
            summary.lines().next().is_some_and(|it| it.contains(title)),
            "{summary}\n{output:#?}"
        );
        let reports = outputs.strip_prefix("outcome=failed\nreports=").unwrap();
        let sarif = fs::read_to_string(format!("{}/report.sarif", reports.trim_end()));
        assert!(sarif.unwrap().contains(r#""level": "error""#), "{command}");
    }
}

#[test]
#[ignore = "needs bash"]
fn with_no_command_it_scans_unless_there_is_something_to_check() {
    let example = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/scan");
    let project = json!({"version": 1, "checks": {"named": {"command": "scan", "path": example}}})
        .to_string();
    let fission = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/fission");
    let incident = format!("--protocol fission {fission}/base.yaml {fission}/stage-1.yaml");
    for (project, args, title) in [
        ("", example, "rbacproof scan: 2 missing"),
        (
            "version: 1\n# checks: none\nscan: {leaveOut: []}",
            example,
            "rbacproof scan: 2 missing",
        ),
        (&project, "", "named"),
        ("", &incident, "invocable"),
    ] {
        let runner = Folder::with(&Vec::from_iter(
            (!project.is_empty()).then_some(("rbacproof.yaml", project)),
        ));
        let mut script = script("check", &runner);
        script.current_dir(runner.path()).env("ARGS", args);
        let output = finish(
            script.envs(["COMMAND", "MANIFESTS", "PROTOCOL", "BASELINE"].map(|it| (it, ""))),
            "",
        );
        let summary = read(&runner, "summary");
        assert!(
            output.code == 1 && summary.contains(title),
            "{summary}\n{output:#?}"
        );
    }
}

const ARCHIVE: &str = "rbacproof-v1.2.3-x86_64-unknown-linux-musl.tar.gz";

/// A folder with the archive and the sums of the release `v1.2.3`. Its binary only prints a word.
fn release() -> Folder {
    let folder = Folder::with(&[("binary", "#!/bin/sh\necho released\n")]);
    let commands =
        format!(r#"chmod +x binary && "$0" ./binary {ARCHIVE} && sha256sum {ARCHIVE} >SHA256SUMS"#);
    let mut pack = Command::new("bash");
    pack.args([
        "-c",
        &commands,
        concat!(env!("CARGO_MANIFEST_DIR"), "/.github/archive"),
    ]);
    assert_eq!(finish(pack.current_dir(folder.path()), "").code, 0);
    folder
}

/// Runs the download against a server on loopback.
fn download(release: &Folder, tag: &str, runner: &Folder) -> Output {
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let mut script = script("download", runner);
    let url = format!("http://{}", server.server_addr());
    script.envs([
        ("RUNNER_OS", "Linux"),
        ("RUNNER_ARCH", "X64"),
        ("TAG", tag),
        ("RELEASES", &url),
        ("no_proxy", "*"),
    ]);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            for request in server.incoming_requests() {
                let file = request
                    .url()
                    .strip_prefix("/v1.2.3/")
                    .and_then(|it| fs::read(release.path().join(it)).ok());
                let code = if file.is_some() { 200 } else { 404 };
                request
                    .respond(
                        tiny_http::Response::from_data(file.unwrap_or_default())
                            .with_status_code(code),
                    )
                    .unwrap();
            }
        });
        let output = finish(&mut script, "");
        server.unblock();
        output
    })
}

#[test]
#[ignore = "needs bash, curl and openssl"]
fn the_binary_of_a_tag_is_downloaded_and_any_other_is_left_to_the_build() {
    let release = release();
    for (tag, outputs) in [
        ("v1.2.3", "found=true\n"),
        ("v9.9.9", ""),
        ("main", ""),
        ("", ""),
    ] {
        let runner = Folder::with(&[]);
        let output = download(&release, tag, &runner);
        assert_eq!(
            (output.code, &*read(&runner, "outputs")),
            (0, outputs),
            "{output:#?}"
        );
        assert_eq!(
            read(&runner, "rbacproof/bin/rbacproof").contains("released"),
            tag == "v1.2.3"
        );
    }
}

#[test]
#[ignore = "needs bash, curl and openssl"]
fn an_archive_that_does_not_match_its_sum_is_refused() {
    for (file, text) in [(ARCHIVE, "changed"), ("SHA256SUMS", "")] {
        let (release, runner) = (release(), Folder::with(&[]));
        fs::write(release.path().join(file), text).unwrap();
        let output = download(&release, "v1.2.3", &runner);
        assert!(
            output.code == 1 && output.stdout.contains("does not have the sum"),
            "{output:#?}"
        );
        assert!(!runner.path().join("rbacproof").exists());
    }
}

#[test]
#[ignore = "needs bash"]
fn the_krew_manifest_has_each_archive_with_its_sum() {
    let sums = read(&release(), "SHA256SUMS");
    let mut script = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/.github/krew"));
    let output = finish(
        script.args(["https://example.com/r", "v1.2.3"]),
        &format!("{sums}0 other.whl\n"),
    );
    let platform = format!(
        "  platforms:\n    - selector: {{matchLabels: {{os: linux, arch: amd64}}}}\n      uri: https://example.com/r/releases/download/v1.2.3/{ARCHIVE}\n      sha256: \"{}\"\n      bin: rbacproof\n",
        &sums[..64]
    );
    assert!(output.stdout.ends_with(&platform), "{output:#?}");
}

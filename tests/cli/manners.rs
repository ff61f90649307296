//! What is expected of any command: help, a version, completions, colour, and pipes.

use std::process::Stdio;

use crate::support::{command, finish, run, stage};

fn commands() -> Vec<String> {
    let help = run(&["--help"]).stdout;
    let lines = help.lines().take_while(|line| *line != "Options:");
    let names = lines.filter_map(|line| line.strip_prefix("  ")?.split_whitespace().next());
    let names: Vec<_> = names.map(str::to_owned).collect();
    assert!(names.len() > 3, "{help}");
    names
}

#[test]
fn the_help_of_each_command_has_an_example_of_it() {
    for name in commands() {
        let help = run(&[&name, "--help"]).stdout;
        let (_, examples) = help.split_once("\nExample").unwrap_or_default();
        assert!(examples.contains(&format!("rbacproof {name}")), "{help}");
    }
}

#[test]
fn the_version_names_the_kubernetes_that_is_modelled() {
    let start = concat!(
        "rbacproof ",
        env!("CARGO_PKG_VERSION"),
        " (models Kubernetes 1.35"
    );
    assert!(run(&["--version"]).stdout.starts_with(start));
}

#[test]
fn each_shell_learns_every_command() {
    let names = commands();
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = run(&["completions", shell]).stdout;
        assert!(script.contains("max-states"), "{shell}");
        assert!(names.iter().all(|name| script.contains(name)), "{shell}");
    }
}

#[test]
fn no_color_wins_and_files_are_never_in_colour() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("report.txt");
    let coloured = |no_color: &str| {
        let mut check = command();
        check
            .arg("check")
            .args(stage(3))
            .args(["-p", "fission", "--faults", "restarts", "-o"])
            .arg(&file);
        let output = finish(
            check.env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color),
            "",
        );
        [
            output.stdout,
            output.stderr,
            std::fs::read_to_string(&file).unwrap(),
        ]
        .map(|text| text.contains('\u{1b}'))
    };
    assert_eq!(coloured(""), [true, true, false]);
    assert_eq!(coloured("1"), [false, false, false]);
}

#[test]
fn a_closed_pipe_is_passed_over_in_silence_and_the_verdict_stands() {
    let check = [&["check", "-p", "fission"], &stage(1)[..]].concat();
    for (args, code) in [
        (&check[..], 1),
        (&["completions", "zsh"], 0),
        (&["--help"], 0),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = command()
            .args(args)
            .stdin(Stdio::null())
            .stdout(writer)
            .output()
            .unwrap();
        assert_eq!(
            (output.status.code(), output.stderr),
            (Some(code), Vec::new()),
            "{args:?}"
        );
    }
}

#[cfg(unix)]
#[test]
fn under_its_other_name_it_is_a_plugin_of_kubectl() {
    use std::os::unix::process::CommandExt;

    let help = finish(
        command()
            .arg0("/bin/kubectl-rbacproof")
            .args(["check", "-h"]),
        "",
    );
    assert!(
        help.stdout.contains("Usage: kubectl rbacproof check"),
        "{help:#?}"
    );
}

//! A search that is cut short is unknown, and never proved.

use std::process::{Command, Stdio};

use crate::support::{check_protocol, command, on_stage, stage};

/// Far more states than any test waits for.
const HUGE: [&str; 3] = ["--tenants=6", "--no-reduction", "--faults=restarts"];

#[test]
fn the_bound_on_states_is_exact() {
    let states = on_stage("check", 3, &["--format=json"]).json()["states"].take();
    let states = states.as_u64().unwrap();
    let bounded = |bound: u64| on_stage("check", 3, &[&format!("--max-states={bound}")]);
    assert_eq!(bounded(states).code, 0);
    let output = bounded(states - 1);
    assert_eq!(output.code, 3);
    assert!(output.stdout.starts_with("UNKNOWN"), "{output:?}");
    assert!(output.stdout.contains("`--max-states`"), "{output:?}");
}

#[test]
fn a_timeout_is_unknown() {
    let output = on_stage("check", 3, &[&HUGE[..], &["--timeout=50ms"]].concat());
    assert_eq!(output.code, 3);
    assert!(output.stdout.contains("ran out of time"), "{output:?}");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs `sh`, to send the signal"]
fn ctrl_c_is_unknown() {
    let mut check = command();
    check
        .args(["check", "-p=fission"])
        .args(stage(3))
        .args(HUGE);
    let child = check.stdout(Stdio::piped()).spawn().unwrap();
    // Until the handler is there, the signal would kill the process.
    let is_caught = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        let caught = status.lines().find_map(|it| it.strip_prefix("SigCgt:"));
        u64::from_str_radix(caught.unwrap().trim(), 16).unwrap() & 0b10 != 0
    };
    while !is_caught() {
        std::thread::yield_now();
    }
    let kill = format!("kill -INT {}", child.id());
    assert!(
        Command::new("sh")
            .args(["-c", &kill])
            .status()
            .unwrap()
            .success()
    );
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(3));
    assert!(String::from_utf8_lossy(&output.stdout).contains("interrupted"));
}

#[test]
fn a_violation_found_before_the_bound_is_reported() {
    let protocol = "protocol: early
actors:
  bob: {as: bob, tasks: {look: [{list: pods, in: shop}]}}
  admin:
    as: admin
    groups: ['system:masters']
    tasks:
      work: [{create: secrets/a-$random, in: shop}, {create: secrets/b-$random, in: shop}]
goals: {looked: {done: bob.look}, worked: {done: admin.work}}";
    let output = check_protocol(protocol, &["--faults=all", "--max-states=8"]);
    let report = output.json();
    let verdicts = [0, 1].map(|index| report["properties"][index]["verdict"].clone());
    assert_eq!(verdicts, ["violated", "unknown"]);
    assert_eq!(output.code, 1);
}

#[test]
fn an_export_is_whole_or_absent() {
    let whole = on_stage("export", 3, &["--to=promela"]);
    assert_eq!(whole.code, 0);
    assert!(whole.stdout.contains("never goal0_invocable"));
    let cut = on_stage("export", 3, &["--to=promela", "--max-states=10"]);
    assert_eq!((cut.code, cut.stdout.as_str()), (3, ""));
}

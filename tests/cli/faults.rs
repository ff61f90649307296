//! Retries, errors, restarts and lag, and what they leave behind.

use serde_json::Value;

use crate::support::{Output, check_protocol, on_stage, run, stage};

fn faulty_steps(output: &Output) -> Vec<Value> {
    let steps = output.json()["properties"][0]["trace"]["steps"].take();
    let steps = steps.as_array().unwrap().iter();
    let faulty = steps.filter(|step| !step["faults"].as_array().unwrap().is_empty());
    faulty.cloned().collect()
}

#[test]
fn a_retry_loop_is_proved_only_if_something_ends_it() {
    let protocol = |helper: &str| {
        format!(
            "protocol: retry
actors:
  admin:
    as: admin
    groups: ['system:masters']
    tasks:
      wait: [{{get: configmaps/flag, in: shop}}]
      help: [{{{helper}: configmaps/other, in: shop, onError: abort}}, {{create: configmaps/flag, in: shop}}]
      late: [{{after: admin.help}}, {{create: configmaps/other, in: shop}}]
goals: {{seen: {{done: admin.wait}}}}"
        )
    };
    assert_eq!(check_protocol(&protocol("delete"), &[]).code, 0);
    let stuck = check_protocol(&protocol("get"), &[]);
    let trace = &stuck.json()["properties"][0]["trace"];
    let looping = &trace["steps"][trace["loopsFrom"].as_u64().unwrap() as usize];
    assert_eq!(stuck.code, 1);
    assert_eq!(looping["message"], "configmaps \"flag\" not found");
}

#[test]
fn stage_three_survives_restarts_and_lag() {
    for faults in ["--faults=restarts", "--faults=lag"] {
        assert_eq!(on_stage("check", 3, &[faults]).code, 0, "{faults}");
    }
}

#[test]
fn one_error_ends_provisioning_for_good() {
    let output = on_stage("check", 3, &["--faults=all", "--format=json"]);
    let [step] = faulty_steps(&output).try_into().unwrap();
    assert_eq!((output.code, &step["task"]), (1, &"provision".into()));
    assert_eq!(
        (&step["code"], &step["then"]),
        (&500.into(), &"aborts".into())
    );

    let text = on_stage("check", 3, &["--faults=errors"]).stdout;
    assert_eq!(text.matches("FAULT").count(), 1, "{text}");
    assert!(text.contains("No permission is missing"), "{text}");
    assert!(text.contains("should retry"), "{text}");
}

#[test]
fn the_hardened_protocol_survives_everything_and_leaves_nothing_behind() {
    let args = ["check", "-p=fission-hardened", "--faults=all", "--strict"];
    let output = run(&[&args[..], &stage(3)].concat());
    assert_eq!((output.code, output.stderr.as_str()), (0, ""));
}

#[test]
fn a_role_left_by_a_restart_is_a_warning_unless_strict() {
    let lenient = on_stage("check", 3, &["--faults=restarts"]);
    assert_eq!(lenient.code, 0);
    assert!(lenient.stderr.contains("warning[leftover]"));
    assert!(lenient.stderr.contains("fission-fetcher-role-*"));
    let strict = |faults| on_stage("check", 3, &[faults, "--strict"]).code;
    assert_eq!(
        [strict("--faults=restarts"), strict("--faults=none")],
        [1, 0]
    );
}

#[test]
fn a_write_can_take_effect_and_still_fail() {
    let protocol = "protocol: once
actors:
  admin:
    as: admin
    groups: ['system:masters']
    tasks:
      make: [{create: configmaps/a, in: shop, onExists: error}]
goals: {made: {done: admin.make}}";
    assert_eq!(check_protocol(protocol, &[]).code, 0);
    let output = check_protocol(protocol, &["--faults=errors"]);
    assert_eq!((output.code, faulty_steps(&output).len()), (1, 1));
    let reliable = protocol.replace("    tasks:", "    reliable: true\n    tasks:");
    assert_eq!(check_protocol(&reliable, &["--faults=all"]).code, 0);
}

#[test]
fn a_new_grant_may_not_count_at_once() {
    let protocol = "protocol: hasty
actors:
  admin:
    as: admin
    groups: ['system:masters']
    reliable: true
    tasks:
      grant:
        - create: rolebindings.rbac.authorization.k8s.io/view
          in: shop
          object: {roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: User, name: bob}]}
  bob:
    as: bob
    tasks:
      look: [{after: admin.grant}, {list: pods, in: shop, onError: abort}]
goals: {looked: {done: bob.look}}";
    assert_eq!(check_protocol(protocol, &["--faults=restarts"]).code, 0);
    let output = check_protocol(protocol, &["--faults=lag"]);
    let [step] = faulty_steps(&output).try_into().unwrap();
    assert_eq!((output.code, &step["code"]), (1, &403.into()));
    assert_eq!(output.json()["missing"], Value::Array(Vec::new()));
    let patient = protocol.replace("abort", "retry");
    assert_eq!(check_protocol(&patient, &["--faults=lag"]).code, 0);
}

#[test]
fn an_unknown_fault_is_bad_input() {
    let output = on_stage("check", 3, &["--faults=restart"]);
    assert_eq!((output.code, output.stdout.as_str()), (2, ""));
    assert!(output.stderr.contains("`restarts`"), "{output:?}");
}

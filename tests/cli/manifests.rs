//! What the reader's results look like from the command line.

use crate::support::{Output, run_with_input};

const BINDING: &str = "apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: viewer}
roleRef: {kind: ClusterRole, name: view}
subjects: [{kind: User, name: app}]
";

fn can_app_get_pods(input: &str) -> Output {
    let args = [
        "can-i", "get", "pods", "--as", "app", "-n", "default", "-f", "-",
    ];
    run_with_input(&args, input)
}

#[test]
fn reads_standard_input_and_warns_on_standard_error() {
    let output = can_app_get_pods(BINDING);
    assert_eq!(output.code, 0, "{output:#?}");
    assert!(output.stdout.starts_with("yes") && !output.stdout.contains("warning"));
    assert!(
        output.stderr.contains("warning[default-namespace]") && output.stderr.contains("<stdin>:1")
    );
}

#[test]
fn bad_input_is_exit_code_2() {
    for (input, cause) in [
        ("", "no objects in standard input"),
        (&BINDING.replace("subjects", "subject"), "<stdin>:5:1"),
    ] {
        let output = can_app_get_pods(input);
        assert_eq!((output.code, &*output.stdout), (2, ""));
        assert!(output.stderr.contains(cause), "{output:#?}");
    }
}

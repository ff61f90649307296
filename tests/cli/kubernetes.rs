//! `--kubernetes`, and the key `kubernetes` of a project file.

use crate::support::Folder;

const MANIFESTS: &str = "
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: b}
roleRef: {kind: ClusterRole, name: view}
subjects: [{kind: User, name: a}]";

/// `view` has these from 1.35.
const PROTOCOL: &str = "
protocol: p
actors: {a: {as: a, tasks: {t: [{list: events.events.k8s.io}]}}}
goals: {g: {done: a.t}}";

const PROJECT: &str = "
version: 1
defaults: {protocol: p.yaml, manifests: [m.yaml]}
checks:
  old: {kubernetes: 1.30, expect: violated}
  new: {kubernetes: '1.35'}";

fn folder() -> Folder {
    Folder::with(&[
        ("m.yaml", MANIFESTS),
        ("p.yaml", PROTOCOL),
        ("empty.log", "nothing was refused\n"),
        ("rbacproof.yaml", PROJECT),
    ])
}

#[test]
fn a_verdict_is_for_the_version_that_it_names() {
    let folder = folder();
    for (version, code) in [("1.30", 1), ("1.34", 1), ("1.35", 0), ("1.37", 0)] {
        let output = folder.run(&["check", "m.yaml", "-p", "p.yaml", "--kubernetes", version]);
        assert_eq!(output.code, code, "{output:#?}");
        assert!(
            output.stdout.contains(&format!("  {version}")),
            "{output:#?}"
        );
        assert_eq!(output.stdout.contains("no server of it was run"), code == 0);
        let question = [
            "can-i",
            "list",
            "events.events.k8s.io",
            "--as=a",
            "-f=m.yaml",
        ];
        let answer = folder.run(&[&question[..], &["--kubernetes", version]].concat());
        assert_eq!(answer.code, code, "{answer:#?}");
    }
    let output = folder.run(&["check", "m.yaml", "-p", "p.yaml", "--kubernetes=1.29"]);
    assert!(
        output.code == 2 && output.stderr.contains("1.30 or a later version"),
        "{output:#?}"
    );
}

#[test]
fn each_check_of_a_project_has_its_own_version() {
    let output = folder().run(&["check", "--format=json"]);
    assert_eq!(output.code, 0, "{output:#?}");
    assert!(
        output.stdout.contains(r#""kubernetes": "1.30""#),
        "{output:#?}"
    );
}

#[test]
fn every_report_lists_that_a_later_version_is_assumed() {
    const ASSUMED: &str = "Kubernetes 1.40 behaves as 1.37";
    let folder = folder();
    for (command, list) in [
        ("check m.yaml -p p.yaml", "/coverage/assumed"),
        ("scan m.yaml", "/assumed"),
        ("audit m.yaml", "/limits"),
        ("diff m.yaml m.yaml", "/limits"),
        ("why empty.log -f m.yaml", "/assumed"),
    ] {
        let run = |more: &str| folder.run(&Vec::from_iter(format!("{command} {more}").split(' ')));
        let report = run("--kubernetes=1.40.2 --format=json").json();
        let listed = report.pointer(list).unwrap().to_string();
        assert!(listed.contains(ASSUMED), "{command}: {listed}");
        for format in ["text", "markdown"] {
            let output = run(&format!("--kubernetes=1.40 --format={format}"));
            assert!(output.stdout.contains(ASSUMED), "{output:#?}");
        }
        assert!(!run("--kubernetes=1.37").stdout.contains("behaves as"));
    }
    let answer = folder.run(&[
        "can-i",
        "list",
        "pods",
        "--as=a",
        "-f=m.yaml",
        "--kubernetes=1.40",
    ]);
    assert!(
        answer.code == 0 && answer.stderr.contains(ASSUMED),
        "{answer:#?}"
    );
    let strict = [
        "check",
        "m.yaml",
        "-p",
        "p.yaml",
        "--no-assumptions",
        "--kubernetes=1.40",
    ];
    assert_eq!(folder.run(&strict).code, 3);
}

#[test]
#[ignore = "needs helm"]
fn a_chart_sees_the_patch() {
    let chart = "{apiVersion: v2, name: c, version: 1.0.0, kubeVersion: '>=1.35.2'}";
    let folder = Folder::with(&[("c/Chart.yaml", chart), ("c/templates/m.yaml", MANIFESTS)]);
    for (version, code) in [
        ("1.35", 2),
        ("1.35.2", 0),
        ("v1.35.3-eks-1", 0),
        ("1.40", 0),
    ] {
        let output = folder.run(&[
            "can-i",
            "list",
            "pods",
            "--as=a",
            "-f=c",
            "--kubernetes",
            version,
        ]);
        assert_eq!(output.code, code, "{output:#?}");
    }
}

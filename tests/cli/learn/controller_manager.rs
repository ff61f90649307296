//! Learning a program that we did not write.

use std::time::Duration;

use super::*;
use crate::control_plane::ControlPlane;

const CONTROLLERS: [&str; 3] = [
    "system:serviceaccount:kube-system:deployment-controller",
    "system:serviceaccount:kube-system:replicaset-controller",
    "system:serviceaccount:kube-system:service-account-controller",
];

#[test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and kubectl"]
fn the_controllers_of_kubernetes_need_what_their_roles_allow() {
    let plane = ControlPlane::start_with(&[("AUDIT", "1"), ("CONTROLLERS", "*")]);
    plane.kubectl(&["create", "namespace", "shop"], "");
    plane.kubectl(
        &[
            "-n",
            "shop",
            "create",
            "deployment",
            "web",
            "--image=web",
            "--replicas=3",
        ],
        "",
    );
    let has_pods = (0..600).any(|_| {
        std::thread::sleep(Duration::from_millis(200));
        plane.kubectl(
            &[
                "-n",
                "shop",
                "get",
                "deployment",
                "web",
                "-o=jsonpath={.status.replicas}",
            ],
            "",
        ) == "3"
    });
    assert!(has_pods, "the controllers never made the pods");
    let role = plane.kubectl(
        &[
            "get",
            "clusterrole",
            "system:controller:replicaset-controller",
            "-o=json",
        ],
        "",
    );
    let log = std::fs::read_to_string(plane.path().join("audit.log")).unwrap();
    drop(plane);

    let mut weakened: Value = role.parse().unwrap();
    for rule in weakened["rules"].as_array_mut().unwrap() {
        if rule["resources"] == json!(["pods"]) {
            rule["verbs"]
                .as_array_mut()
                .unwrap()
                .retain(|verb| verb != "create");
        }
    }
    let folder = Folder::with(&[
        ("audit.log", &log),
        ("default.json", &role),
        ("weakened.json", &weakened.to_string()),
    ]);
    let learn = |args: &[&str]| {
        folder.run(
            &[
                &["learn", "audit.log", "--tenant", "shop", "--user"],
                &CONTROLLERS[..],
                args,
            ]
            .concat(),
        )
    };
    let protocol = learn(&[]).stdout;
    assert!(
        protocol.contains("- {create: pods/web-$random, in: $tenant}")
            && protocol.lines().count() < 70,
        "{protocol}"
    );
    assert!(!protocol.contains("exists: events"), "{protocol}");
    std::fs::write(folder.path().join("protocol.yaml"), &protocol).unwrap();
    assert_eq!(learn(&["--against", "protocol.yaml"]).code, 0);

    let check = |role| {
        folder
            .run(&["check", role, "-p", "protocol.yaml", "--format", "json"])
            .json()
    };
    let report = check("default.json");
    assert_eq!(
        (&report["verdict"], missing(&report).len()),
        (&json!("proved"), 0),
        "{protocol}"
    );
    let report = check("weakened.json");
    assert_eq!(report["verdict"], "violated");
    assert_eq!(missing(&report), ["create pods blocks"]);
    assert_eq!(report["missing"][0]["user"], CONTROLLERS[1]);
}

//! Kubernetes' own controllers, in the model and in a real kube-controller-manager.
//!
//! kubectl plays each sequence in a namespace of its own, and nothing stands in for a controller.
//! An object that the model proves to stay must then be there, and one that it proves to go must not.

mod stories;

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::control_plane::ControlPlane;
use crate::support::Folder;
use stories::{Action, POLICIES, Story, api_service, stories};

const SEQUENCES_PER_STORY: u64 = 6;
const PATIENCE: Duration = Duration::from_secs(120);
/// The namespace controller starts 5 s after a delete. What is to stay must outlast that.
const SETTLING: Duration = Duration::from_secs(15);

/// An object or a collection as a protocol names it, and what the model proves of it.
struct Probe {
    namespace: String,
    target: &'static str,
    is_there: bool,
}

#[derive(Debug, Default)]
struct Tally {
    sequences: usize,
    calls: usize,
    stay: usize,
    go: usize,
    /// The model has runs with either ending, or no verdict.
    open: usize,
}

/// The step of a protocol, and the arguments and input of kubectl.
fn spell(action: &Action, namespace: &str) -> (Value, Vec<String>, String) {
    let (verb, target, object) = match action {
        Action::Create(target, object) => ("create", target, Some(object)),
        Action::Delete(target) => ("delete", target, None),
    };
    let target = target.replace("HOME", namespace);
    let mut step = json!({verb: target, "onError": "ignore"});
    if !is_cluster_scoped(&target) {
        step["in"] = namespace.into();
    }
    let Some(object) = object else {
        step["propagationPolicy"] = "Background".into();
        // No kubelet is there to finish a pod.
        let args = ["delete", &target, "--wait=false", "--force"];
        return (step, args.map(String::from).into(), String::new());
    };
    let mut object: Value =
        serde_json::from_str(&object.to_string().replace("HOME", namespace)).unwrap();
    object["metadata"]["name"] = target.split_once('/').unwrap().1.into();
    step["object"] = object.clone();
    let args = [
        "create",
        "--validate=false",
        "-f-",
        "-o=jsonpath={.metadata.uid}",
    ];
    (step, args.map(String::from).into(), object.to_string())
}

fn is_cluster_scoped(target: &str) -> bool {
    target.starts_with("namespaces/") || target.starts_with("apiservices.")
}

/// Plays `actions` on the server, and returns what the model proves of the story's objects.
fn play(
    plane: &ControlPlane,
    story: &Story,
    actions: &[&Action],
    namespace: &str,
    tally: &mut Tally,
) -> Vec<Probe> {
    let elsewhere = format!("{namespace}-other");
    let mut steps = Vec::new();
    let mut uid = "none".to_owned();
    let mut take = |action: &Action, namespace: &str| {
        let (step, args, input) = spell(action, namespace);
        let args = Vec::from_iter(args.iter().map(String::as_str).chain(["-n", namespace]));
        let output = plane.try_kubectl(&args, &input.replace("OWNER", &uid));
        if step["create"] == "configmaps/owner" && output.code == 0 {
            uid = output.stdout;
        }
        steps.push(step);
    };
    let home =
        json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"labels": story.labels}});
    let home = Action::Create("namespaces/HOME", home);
    take(&home, namespace);
    for action in &story.elsewhere {
        take(&home, &elsewhere);
        take(action, &elsewhere);
    }
    // Without faults, the model has a namespace come with its account.
    let _ = plane.try_kubectl(
        &[
            "wait",
            "--for=create",
            "sa/default",
            "--timeout=3s",
            "-n",
            namespace,
        ],
        "",
    );
    actions.iter().for_each(|action| take(action, namespace));
    tally.sequences += 1;
    tally.calls += steps.len();

    let mut goals = json!({});
    for target in story.probes {
        for claim in ["exists", "gone"] {
            let mut leaf = json!({claim: target.replace("HOME", namespace)});
            if !is_cluster_scoped(target) {
                leaf["in"] = namespace.into();
            }
            goals[goal_name(claim, target)] = json!({"all": [{"done": "root.run"}, leaf]});
        }
    }
    let actor = json!({"as": "root", "groups": ["system:masters"], "tasks": {"run": steps}});
    let protocol = json!({"protocol": "p", "actors": {"root": actor}, "goals": goals}).to_string();
    let folder = Folder::with(&[("p.json", &protocol), ("m.yaml", POLICIES)]);
    let output = folder.run(&[
        "check",
        "m.yaml",
        "-p",
        "p.json",
        "--format=json",
        "--kubernetes=1.34",
    ]);
    assert_ne!(output.code, 2, "{output:#?}");
    let report = output.json();
    let properties = report["properties"].as_array().unwrap().iter();
    let proved = BTreeMap::from_iter(
        properties.map(|it| (it["name"].as_str().unwrap(), it["verdict"] == "proved")),
    );
    let probes = story.probes.iter().filter_map(|target| {
        let [stays, goes] =
            ["exists", "gone"].map(|claim| proved[goal_name(claim, target).as_str()]);
        assert!(!(stays && goes), "{protocol}");
        tally.stay += usize::from(stays);
        tally.go += usize::from(goes);
        tally.open += usize::from(stays == goes);
        (stays != goes).then(|| Probe {
            namespace: namespace.to_owned(),
            target,
            is_there: stays,
        })
    });
    probes.collect()
}

fn goal_name(claim: &str, target: &str) -> String {
    format!("{claim}-{}", target.replace(['/', '.'], "-").to_lowercase())
}

/// Waits until the server has been as the model proves for a while.
fn assert_agreement(plane: &ControlPlane, probes: &[Probe]) {
    let resource = |probe: &Probe| probe.target.split('/').next().unwrap();
    let (start, mut agreed_since) = (Instant::now(), Instant::now());
    while agreed_since.elapsed() < SETTLING {
        let mut listed = BTreeMap::new();
        let differing = probes.iter().filter(|probe| {
            let list = listed.entry(resource(probe)).or_insert_with(|| {
                let columns = r#"-o=jsonpath={range .items[*]}{.metadata.namespace}/{.metadata.name}{"\n"}{end}"#;
                plane.kubectl(&["get", resource(probe), "-A", columns], "")
            });
            let home = if is_cluster_scoped(probe.target) { "" } else { &probe.namespace };
            let name = probe.target.split_once('/').map(|(_, name)| name.replace("HOME", &probe.namespace));
            let mut objects = list.lines().filter_map(|line| line.split_once('/'));
            objects.any(|it| it.0 == home && name.as_ref().is_none_or(|name| name == it.1)) != probe.is_there
        });
        let differing =
            differing.map(|it| format!("{} in {}: model {}", it.target, it.namespace, it.is_there));
        let differing = Vec::from_iter(differing);
        if !differing.is_empty() {
            assert!(start.elapsed() < PATIENCE, "{differing:#?}");
            agreed_since = Instant::now();
        }
        std::thread::sleep(Duration::from_secs(2));
    }
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and kubectl"]
fn objects_end_up_as_the_model_proves_with_every_controller_running() {
    let plane = ControlPlane::start_with(&[("CONTROLLERS", "*")]);
    let node = "{apiVersion: v1, kind: Node, metadata: {name: first}}";
    plane.kubectl(&["create", "-f-"], &format!("{POLICIES}\n---\n{node}"));
    // The server compiles admission policies once a second.
    std::thread::sleep(Duration::from_secs(2));
    let (mut tally, mut probes) = (Tally::default(), Vec::new());
    for story in stories() {
        for seed in 0..SEQUENCES_PER_STORY {
            // The first has the creates alone, and the second every action.
            let mut rng = Rng::with_seed(seed);
            let actions = story.actions.iter().filter(|action| match (seed, action) {
                (0, Action::Delete(_)) => false,
                (0 | 1, _) => true,
                (_, Action::Create(..)) => rng.u8(..5) > 0,
                (_, Action::Delete(_)) => rng.bool(),
            });
            let (actions, namespace) = (Vec::from_iter(actions), format!("{}-{seed}", story.name));
            probes.extend(play(&plane, &story, &actions, &namespace, &mut tally));
        }
    }
    assert_agreement(&plane, &probes);

    // An APIService holds up every namespace, so these come last and one by one.
    let story = api_service();
    for count in [story.actions.len(), story.actions.len() - 1] {
        let (actions, namespace) = (
            Vec::from_iter(&story.actions[..count]),
            format!("api-{count}"),
        );
        assert_agreement(
            &plane,
            &play(&plane, &story, &actions, &namespace, &mut tally),
        );
    }
    println!("{tally:?}");
    assert!(tally.open * 10 < tally.stay + tally.go, "{tally:?}");
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and kubectl"]
fn a_replay_shows_what_the_controllers_do() {
    let plane = ControlPlane::start();
    let manifests = plane.file("m.yaml", POLICIES);
    let pod = "{create: pods/p, in: $tenant, object: {spec: {volumes: [{name: v, persistentVolumeClaim: {claimName: c}}]}}}";
    let claim = "persistentvolumeclaims/c, in: $tenant";
    let template = "{metadata: {labels: {app: web}}, spec: {containers: [{name: c, image: i}]}}";
    for (label, steps, goal, shown) in [
        (
            "plain",
            "{create: configmaps/o, in: default}, {create: secrets/s, in: $tenant, owner: configmaps/o}".to_owned(),
            "{exists: secrets/s, in: $tenant}".to_owned(),
            "garbage-collector",
        ),
        (
            "plain",
            "{create: secrets/s, in: $tenant, labels: {keep: x}}, {delete: namespaces/$tenant}".into(),
            "{gone: namespaces/$tenant}".into(),
            "namespace-controller",
        ),
        ("strict", "{create: pods/p, in: $tenant}".into(), String::new(), "service-account-controller"),
        ("plain", format!("{{create: {claim}}}, {pod}, {{delete: {claim}}}"), format!("{{gone: {claim}}}"), "a deletion timestamp"),
        (
            "plain",
            format!("{{create: deployments.apps/web, in: $tenant, object: {{spec: {{replicas: 1, template: {template}}}}}}}"),
            "{exists: pods, in: $tenant}".into(),
            "replicaset-controller",
        ),
    ] {
        let steps = format!("{{create: namespaces/$tenant, labels: {{{label}: x}}}}, {steps}");
        let actor = format!("{{as: root, groups: ['system:masters'], tasks: {{all: [{steps}]}}}}");
        let protocol = format!("{{protocol: p, actors: {{a: {actor}}}, goals: {{g: {{all: [{{done: a.all}}, {goal}]}}}}}}");
        let protocol = plane.file("p.yaml", &protocol);
        let output = plane.replay(&[&manifests, "-p", &protocol, "--format=json"]);
        assert!(output.code == 0 && output.stdout.contains(shown), "{output:#?}");
    }
}

//! Large searches, beside Spin and beside stateright's safety-only breadth-first search.

use std::time::Instant;

use rbacproof_model::{Model, Protocol, Setup};
use rbacproof_rbac::Manifests;
use rbacproof_source::Source;
use serde_json::{Map, Value, json};
use stateright::{Checker, Model as _};

use crate::process::{RBACPROOF, measure, median};
use crate::verifier::{Verifier, claims};

/// The argument that makes this program stateright's contestant.
pub(crate) const BREADTH_FIRST: &str = "breadth-first";
const MANIFESTS: [&str; 2] = [
    "examples/fission/base.yaml",
    "examples/fission/stage-3.yaml",
];
const RUNS: usize = 3;

pub(crate) fn bench() {
    println!(
        "| Model | States | `--no-reduction` | Bytes a state | Spin | stateright BFS | With reductions |\n\
         | --- | --- | --- | --- | --- | --- | --- |"
    );
    row("stage 3, two tenants", "model/protocols/fission.yaml", "2");
    let folder = tempfile::tempdir().unwrap();
    for (workers, calls) in [(6, 9), (6, 10)] {
        let file = folder.path().join("ring.json");
        std::fs::write(&file, ring(workers, calls).to_string()).unwrap();
        let name = format!("ring, {workers} workers of {calls} calls");
        row(&name, file.to_str().unwrap(), "1");
    }
}

/// Each worker creates its objects, and then gets its neighbour's first one until it is there.
fn ring(workers: usize, calls: usize) -> Value {
    let call = |verb: &str, worker: usize, object: usize| json!({verb: format!("configmaps/w{worker}-{object}"), "in": "default"});
    let actor = |worker: usize| {
        let creates = (1..calls).map(|object| call("create", worker, object));
        let steps: Vec<_> = creates
            .chain([call("get", (worker + 1) % workers, 1)])
            .collect();
        let actor = json!({"as": "admin", "groups": ["system:masters"], "tasks": {"run": steps}});
        (format!("w{worker}"), actor)
    };
    let done = (0..workers).map(|worker| json!({"done": format!("w{worker}.run")}));
    json!({
        "protocol": "ring",
        "actors": (0..workers).map(actor).collect::<Map<_, _>>(),
        "goals": {"finished": {"all": done.collect::<Vec<_>>()}},
    })
}

fn row(name: &str, protocol: &str, tenants: &str) {
    let problem = [&MANIFESTS[..], &["-p", protocol, "--tenants", tenants]].concat();
    let ours = |args: &[&str]| measure(RBACPROOF, &[args, &problem].concat());
    let promela = ours(&["export", "--to=promela"]).stdout;
    let verifier = Verifier::build(&promela, &[], &["-O2"]);
    let this = std::env::current_exe().unwrap();

    let (mut whole, mut reduced, mut bfs, mut spin) = (vec![], vec![], vec![], vec![]);
    for _ in 0..RUNS {
        whole.push(ours(&["check", "--format=json", "--no-reduction"]));
        reduced.push(ours(&["check", "--format=json"]));
        let args = [BREADTH_FIRST, protocol, tenants];
        bfs.push(measure(this.to_str().unwrap(), &args));
        let started = Instant::now();
        let search = verifier.check(claims(&promela)[0], &[]);
        spin.push(started.elapsed());
        assert!(search.holds && search.states > 0);
    }
    spin.sort();
    let [whole, reduced, bfs] = [whole, reduced, bfs].map(median);
    let report: Value = serde_json::from_str(&whole.stdout).unwrap();
    assert_eq!(report["verdict"], "proved");
    assert_eq!(report["states"].to_string(), bfs.stdout.trim());

    let states = report["states"].as_f64().unwrap();
    let [time, reduced, bfs, spin] =
        [whole.time, reduced.time, bfs.time, spin[RUNS / 2]].map(|time| time.as_secs_f64());
    println!(
        "| {name} | {states} | {time:.2} s | {:.0} | {spin:.1} s ({:.1}×) | {bfs:.2} s ({:.1}×) | {reduced:.3} s (Spin: {:.0}×) |",
        whole.peak_bytes as f64 / states,
        spin / time,
        bfs / time,
        spin / reduced,
    );
}

/// Visits every state on one thread, and prints how many there are.
pub(crate) fn breadth_first(args: &[String]) {
    let read = |path: &str| Source::read(path).unwrap();
    let manifests = Manifests::from_sources(MANIFESTS.map(read), None).unwrap();
    let mut setup = Setup::new(Protocol::parse(&read(&args[0]), &[]).unwrap(), manifests);
    setup.tenants = args[1].parse().unwrap();
    let checker = Model::new(&setup).unwrap().checker().spawn_bfs().join();
    println!("{}", checker.unique_state_count());
}

//! Random sequences of calls from the whole protocol language, on the model and on a real server.
//!
//! Each has namespaces, users and roles of its own, so that many run on one server at once.
//! `RBACPROOF_SEEDS=1000..6000` tries other seeds.

mod dice;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use rbacproof_cluster::Connection;
use rbacproof_cluster::replay::{Choice, Replay};
use rbacproof_model::{Protocol, Setup};
use rbacproof_properties::{Options, Verdict, check};
use rbacproof_rbac::{Manifests, Release};
use rbacproof_source::{Diagnostic, Source};
use serde_json::{Value, json};

use crate::control_plane::ControlPlane;
use dice::{Sequence, shared_definitions};

const PLUGIN: &str = "OwnerReferencesPermissionEnforcement";
/// A sequence mostly waits for caches.
const THREADS: usize = 12;
/// Each meets a case that few do, such as a reference to an owner that is gone. They always run.
const RARE: [u64; 15] = [
    2112, 2134, 2346, 2601, 2765, 2798, 3587, 3808, 3906, 4842, 5132, 5290, 6245, 6624, 11227,
];

/// The report of a replay, unless the model says that it cannot tell.
fn play(
    sequence: &Sequence,
    connection: &Connection,
    release: Release,
) -> Result<Option<Value>, Diagnostic> {
    let protocol = Protocol::parse(&Source::new("protocol.json", &sequence.protocol), &[])?;
    let source = Source::new("manifests.json", &sequence.manifests);
    let manifests = Manifests::from_sources_over(&Manifests::of_release(release), [source], None)?;
    let mut setup = Setup::new(protocol, manifests);
    setup.admission = vec![PLUGIN.parse()?];
    let mut options = Options::default();
    // A sequence has next to no interleavings.
    (options.diagnosis, options.reduction) = (false, false);
    let findings = check(&setup, &options)?;
    let is_unknown = (findings.judgements.iter()).any(|it| it.verdict == Verdict::Unknown);
    let Some(choice) = Choice::new(&findings, None)?.filter(|_| !is_unknown) else {
        return Ok(None);
    };
    let played =
        Replay::prepare(connection, &findings, &choice)?.play(&AtomicBool::new(false), |_| {});
    played.cleanup?;
    Ok(Some(json!(played.report?)))
}

#[derive(Default)]
struct Tally {
    sequences: usize,
    unknown: usize,
    calls: usize,
    objects: usize,
    codes: BTreeMap<u64, usize>,
    differing: Vec<u64>,
}

impl Tally {
    /// Returns the first difference.
    fn add(&mut self, report: &Value) -> Option<String> {
        let [steps, objects] = ["steps", "objects"].map(|key| report[key].as_array().unwrap());
        self.sequences += 1;
        self.calls += steps.len();
        self.objects += objects.len();
        for code in steps
            .iter()
            .filter_map(|step| step["observed"]["code"].as_u64())
        {
            *self.codes.entry(code).or_default() += 1;
        }
        let first = steps
            .iter()
            .chain(objects)
            .find(|it| it["agrees"] != true)?;
        Some(first.to_string())
    }
}

/// Keeps a sequence that differs, for `rbacproof replay`.
fn keep(seed: u64, sequence: &Sequence) -> String {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("sequence-{seed}"));
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join("manifests.json"), &sequence.manifests).unwrap();
    std::fs::write(folder.join("protocol.json"), &sequence.protocol).unwrap();
    folder.display().to_string()
}

#[test]
#[ignore = "needs etcd, kube-apiserver, kube-controller-manager and kubectl"]
fn the_whole_language_gets_the_same_answers_and_leaves_the_same_objects() {
    let seeds = std::env::var("RBACPROOF_SEEDS").unwrap_or("0..200".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let seeds = first.parse::<u64>().unwrap()..end.parse().unwrap();
    let seeds = Mutex::new(RARE.into_iter().chain(seeds));
    let plane =
        ControlPlane::start_with(&[("CONTROLLERS", "garbagecollector"), ("ADMISSION", PLUGIN)]);
    let definitions = json!({"apiVersion": "v1", "kind": "List", "items": shared_definitions()});
    plane.kubectl(
        &["create", "--validate=false", "-f-"],
        &definitions.to_string(),
    );
    plane.kubectl(&["wait", "--for=condition=Established", "crd", "--all"], "");
    let mut connection = Connection::new(Duration::from_secs(60));
    connection.kubeconfig = Some(plane.kubeconfig().into());
    let release = rbacproof_cluster::release(&connection).unwrap();

    let tally = Mutex::new(Tally::default());
    let next_seed = || seeds.lock().unwrap().next();
    let work = || {
        while let Some(seed) = next_seed() {
            let sequence = Sequence::new(seed);
            let outcome = play(&sequence, &connection, release);
            let mut tally = tally.lock().unwrap();
            let difference = match outcome {
                Ok(Some(report)) => tally.add(&report),
                Ok(None) => {
                    tally.unknown += 1;
                    None
                }
                Err(error) => Some(error.message().to_owned()),
            };
            if let Some(difference) = difference {
                println!("{}: {difference}", keep(seed, &sequence));
                tally.differing.push(seed);
            }
        }
    };
    std::thread::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(work))));

    let Tally {
        sequences,
        unknown,
        calls,
        objects,
        codes,
        differing,
    } = tally.into_inner().unwrap();
    println!(
        "{sequences} sequences, {calls} calls, {objects} objects, {unknown} more with no verdict; codes: {codes:?}"
    );
    assert!(differing.is_empty(), "these seeds differ: {differing:?}");
    assert!(unknown * 5 < sequences, "too many have no verdict");
    for code in [200, 201, 401, 403, 404, 405, 409, 422] {
        assert!(codes.contains_key(&code), "no call got {code}");
    }
}

//! Seeded random programs, and what must hold for each of them.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::*;

const SEEDS: u64 = 40;
const KINDS: [&str; 5] = ["Pod", "Secret", "Service", "ConfigMap", "Node"];
const METHODS: [&str; 4] = ["Create", "Delete", "Update", "Get"];
const CONTAINER: &str = "image: shop, args: [--f0], env: [{name: E0, value: x}], envFrom: [{secretRef: {name: absent}}]";

/// Names that look like an option, and names that do not.
const NAMES: [&str; 8] = [
    "enabled",
    "missing",
    "unavailable",
    "isOpenShift",
    "opts",
    "useJobs",
    "x",
    "disable",
];

/// The functions of a program. `LOCAL` stands for a local's name, and `NOTE` for a comment.
fn functions(rng: &mut Rng) -> Vec<String> {
    let count = rng.usize(2..6);
    let function = |number| {
        let body = String::from_iter(
            (0..rng.usize(1..4)).map(|_| statement(rng, number + 1..count + 1, 2)),
        );
        format!(
            "NOTE\nfunc f{number}(c client.Client, o client.Object) error {{\n{body}return nil\n}}\n"
        )
    };
    let mut all = Vec::from_iter((0..count).map(function));
    all.push(format!(
        "func f{count}(c client.Client, o client.Object) error {{ return c.Create(ctx, o) }}\n"
    ));
    all.extend((0..2).map(|n| format!("var flag{n} = flag.Bool(\"f{n}\", false, \"\")\n")));
    all
}

fn statement(rng: &mut Rng, callees: std::ops::Range<usize>, depth: usize) -> String {
    let object = format!("&corev1.{}{{}}", KINDS[rng.usize(..KINDS.len())]);
    let which = rng.usize(..2);
    let test = match rng.usize(..3) {
        0 => format!("*flag{which}"),
        1 => format!("os.Getenv(\"E{which}\") != \"\""),
        _ => "o.GetGeneration() > 1".to_owned(),
    };
    match rng.usize(..if depth == 0 { 2 } else { 5 }) {
        0 => match METHODS[rng.usize(..METHODS.len())] {
            "Get" => format!("NOTE\nc.Get(ctx, key, {object})\n"),
            method => format!("c.{method}(ctx, {object}) NOTE\n"),
        },
        1 => format!("f{}(c, {object})\n", rng.usize(callees)),
        2 => format!("if LOCAL := {test}; !LOCAL {{ NOTE\nreturn nil\n}}\n"),
        _ => {
            let [then, otherwise] = [(); 2].map(|()| statement(rng, callees.clone(), depth - 1));
            format!("if LOCAL := {test}; LOCAL {{\n{then}}} else {{\n{otherwise}}}\n")
        }
    }
}

fn source(functions: &[String], local: &str, note: &str) -> Repository {
    let declarations = functions
        .concat()
        .replace("LOCAL", local)
        .replace("NOTE", note);
    let body = "var pod corev1.Pod; c.Get(ctx, key, &pod); f0(c, &pod)";
    let repository = repository(&[("main.go", &program(body, &declarations))]);
    assert_eq!(repository.unread(), []);
    repository
}

/// Each permission that is needed: whether it is certain, and whether it is granted.
type Needed = BTreeMap<(String, String), (bool, bool)>;

fn needed<'a>(
    repository: &Repository,
    granted: impl Iterator<Item = &'a (String, String)>,
) -> Needed {
    let rules = granted.map(|(verb, resource)| {
        format!("{{apiGroups: [''], resources: [{resource}], verbs: [{verb}]}}")
    });
    let role = grant(
        "ClusterRole",
        "r",
        "shop",
        &Vec::from_iter(rules).join(", "),
    );
    let mut all = Needed::new();
    for call in scan_with(repository, &(workload("shop", CONTAINER) + &role)).calls {
        for (request, is_granted) in call.permissions {
            let need = all
                .entry((request.verb, request.resource))
                .or_insert((false, true));
            *need = (need.0 || call.when.is_none(), need.1 && is_granted);
        }
    }
    all
}

#[test]
fn names_comments_and_the_order_of_declarations_change_no_finding() {
    let mut kinds_of_finding = BTreeSet::new();
    for seed in 0..SEEDS {
        let mut rng = Rng::with_seed(seed);
        let mut functions = functions(&mut rng);
        let plain = source(&functions, "v", "");
        let mut granted = needed(&plain, [].iter());
        granted.retain(|_, _| rng.bool());
        let expected = needed(&plain, granted.keys());
        kinds_of_finding.extend(expected.values().copied());

        let renamed = source(&functions, NAMES[rng.usize(..NAMES.len())], "");
        let commented = source(&functions, "v", "// only if opts.Enabled; c.Delete(ctx, o)");
        rng.shuffle(&mut functions);
        for changed in [renamed, commented, source(&functions, "v", "")] {
            assert_eq!(needed(&changed, granted.keys()), expected, "seed {seed}");
        }
    }
    assert_eq!(
        kinds_of_finding.len(),
        4,
        "certain or not, and granted or not"
    );
}

#[test]
fn taking_away_a_granted_need_gives_the_finding_that_was_foretold() {
    for seed in 0..SEEDS {
        let repository = source(&functions(&mut Rng::with_seed(seed)), "v", "");
        let all = needed(&repository, [].iter());
        let foretold = needed(&repository, all.keys());
        for (taken, (is_certain, is_granted)) in &foretold {
            let found = needed(&repository, all.keys().filter(|it| *it != taken));
            let missing = found.iter().filter(|(_, (_, is_granted))| !is_granted);
            assert!(is_granted, "seed {seed}");
            assert_eq!(
                Vec::from_iter(missing),
                [(taken, &(*is_certain, false))],
                "seed {seed}"
            );
        }
    }
}

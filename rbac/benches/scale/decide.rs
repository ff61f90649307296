//! Decisions and changes on the dump of a large cluster.

use std::cell::LazyCell;
use std::hint::black_box;

use criterion::{Criterion, Throughput};
use rbacproof_rbac::{Kind, Manifests, Object, Policy, Request, RoleRef, Subject, User};

use crate::dump;

/// Every ServiceAccount asks three things, in an order that defeats the processor's caches.
fn questions() -> Vec<(User, Request)> {
    let teams = dump::OBJECTS / 20;
    let accounts = (0..teams * 9).map(|n| (n * 617 % teams, n % 9));
    let each = |verb: &'static str, group: &'static str, resource: &'static str| {
        accounts.clone().map(move |(team, app)| {
            let user = User::named(format!("system:serviceaccount:team-{team}:app-{app}"));
            let request = Request::resource(verb, group, resource).named(format!("app-{app}"));
            (user, request.in_namespace(format!("team-{team}")))
        })
    };
    (each("get", "", "pods").chain(each("patch", "apps", "deployments")))
        .chain(each("delete", "", "secrets"))
        .collect()
}

fn new_binding() -> Object {
    let mut binding = Object::new(Kind::RoleBinding, "tenant", "viewer");
    binding.role_ref = RoleRef::new(Kind::ClusterRole, "view");
    binding.subjects.push(Subject::of(&User::named("alice")));
    binding
}

pub(crate) fn bench(criterion: &mut Criterion) {
    let policy = LazyCell::new(|| {
        let manifests = Manifests::from_sources([dump::source(dump::OBJECTS)], None);
        manifests.expect("a valid dump").policy()
    });
    let questions = questions();
    let ask_all = |policy: &Policy| {
        let allowed = questions
            .iter()
            .filter(|(user, request)| policy.allows(user, request));
        assert_eq!(allowed.count(), questions.len() / 3 * 2);
    };

    let mut group = criterion.benchmark_group("decide");
    group.throughput(Throughput::Elements(questions.len() as u64));
    group.bench_function("indexed", |bencher| {
        let policy = &*policy;
        bencher.iter(|| ask_all(policy));
    });
    group.bench_function("after-a-write", |bencher| {
        let policy = policy.put(new_binding());
        bencher.iter(|| ask_all(&policy));
    });
    group.finish();

    criterion.bench_function("put/binding", |bencher| {
        let (policy, binding) = (&*policy, new_binding());
        bencher.iter(|| policy.put(black_box(binding.clone())));
    });
}

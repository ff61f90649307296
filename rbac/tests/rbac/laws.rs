//! What must hold for any policy. The vocabulary is small, so that things often match.

use std::hash::{BuildHasher, RandomState};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::test_runner::RngSeed;
use rbacproof_rbac::{Kind, Object, Policy, Request, RoleRef, Rule, Subject, User};

use crate::objects::{alice, binding, labelled, role, selecting};

const VERBS: &[&str] = &["get", "list", "*"];
const GROUPS: &[&str] = &["", "apps", "*"];
const RESOURCES: &[&str] = &["pods", "pods/log", "jobs/log", "*/log", "*"];
const NAMES: &[&str] = &["", "a", "*"];
const URLS: &[&str] = &["/a", "/a/b", "/a*", "/a/*", "*"];
const NAMESPACES: &[&str] = &["", "x", "y"];
const ROLES: &[&str] = &["r", "s", "t"];

fn users() -> [User; 3] {
    [
        alice(),
        User::new("bob", ["staff"]),
        User::named("system:serviceaccount:x:robot"),
    ]
}

/// Every request of the vocabulary.
fn requests(namespace: &str) -> Vec<Request> {
    let mut requests = Vec::new();
    for &verb in VERBS {
        requests.extend(URLS.iter().map(|&url| Request::url(verb, url)));
        for &group in GROUPS {
            for &resource in RESOURCES {
                let request = Request::resource(verb, group, resource).in_namespace(namespace);
                requests.extend(NAMES.iter().map(|&name| request.clone().named(name)));
            }
        }
    }
    requests
}

fn some(words: &'static [&'static str], at_least: usize) -> impl Strategy<Value = Vec<String>> {
    subsequence(words, at_least..=2).prop_map(|words| words.into_iter().map(String::from).collect())
}

fn any_rule() -> impl Strategy<Value = Rule> {
    let resources = (
        some(VERBS, 1),
        some(GROUPS, 1),
        some(RESOURCES, 1),
        prop_oneof![Just(vec![]), some(NAMES, 0)],
    )
        .prop_map(|(verbs, api_groups, resources, resource_names)| Rule {
            verbs,
            api_groups,
            resources,
            resource_names,
            ..Rule::default()
        });
    let urls = (some(VERBS, 1), some(URLS, 1)).prop_map(|(verbs, non_resource_urls)| Rule {
        verbs,
        non_resource_urls,
        ..Rule::default()
    });
    prop_oneof![3 => resources, 1 => urls]
}

fn any_role() -> impl Strategy<Value = Object> {
    (
        select(NAMESPACES),
        select(ROLES),
        vec(any_rule(), 0..3),
        subsequence(ROLES, 0..3),
        subsequence(ROLES, 0..2),
    )
        .prop_map(|(namespace, name, rules, labels, selected)| {
            let role = labels
                .into_iter()
                .fold(role(namespace, name, rules), labelled);
            selected
                .into_iter()
                .filter(|_| namespace.is_empty())
                .fold(role, selecting)
        })
}

fn any_binding() -> impl Strategy<Value = Object> {
    let group = |name: &str| Subject {
        kind: "Group".into(),
        name: name.into(),
        ..Subject::default()
    };
    let mut subjects = users().map(|user| Subject::of(&user)).to_vec();
    subjects.extend([group("staff"), group("system:serviceaccounts:x")]);
    subjects.push(Subject {
        kind: "ServiceAccount".into(),
        name: "robot".into(),
        ..Subject::default()
    });
    (
        select(NAMESPACES),
        select(ROLES),
        any::<bool>(),
        subsequence(subjects, 1..4),
    )
        .prop_map(|(namespace, role, local, subjects)| {
            let mut binding = binding(namespace, role);
            if local && !namespace.is_empty() {
                binding.role_ref = RoleRef::new(Kind::Role, role);
            }
            binding.subjects = subjects;
            binding
        })
}

/// Objects with distinct names.
fn any_objects() -> impl Strategy<Value = Vec<Object>> {
    vec(prop_oneof![any_role(), any_binding()], 0..20).prop_map(|mut objects| {
        objects.sort_by_key(Object::to_string);
        objects.dedup_by_key(|object| object.to_string());
        objects
    })
}

fn decisions(policy: &Policy) -> Vec<bool> {
    let requests: Vec<_> = NAMESPACES
        .iter()
        .flat_map(|namespace| requests(namespace))
        .collect();
    users()
        .iter()
        .flat_map(|user| requests.iter().map(|request| policy.allows(user, request)))
        .collect()
}

fn holding(rules: Vec<Rule>) -> Policy {
    Policy::empty().with([role("", "held", rules), binding("", "held")])
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn adding_a_binding_never_turns_a_yes_into_a_no(objects in any_objects(), mut added in any_binding()) {
        added.name = "added".into();
        let policy = Policy::empty().with(objects);
        let (before, after) = (decisions(&policy), decisions(&policy.put(added)));
        prop_assert!(before.iter().zip(after).all(|(&before, after)| after || !before));
    }

    #[test]
    fn rules_that_cover_others_allow_all_that_those_allow(held in vec(any_rule(), 0..12), others in vec(any_rule(), 1..6)) {
        let policy = holding(held);
        for other in others {
            let lacks = policy.uncovered(&alice(), "", std::slice::from_ref(&other));
            let completed = policy.with([role("", "rest", Vec::from_iter(lacks.iter().map(Request::to_rule))), binding("", "rest")]);
            prop_assert_eq!(completed.uncovered(&alice(), "", std::slice::from_ref(&other)), []);
            for request in requests("").iter().filter(|request| other.allows(request)) {
                prop_assert!(completed.allows(&alice(), request), "{}", request);
            }
        }
    }

    #[test]
    fn the_order_of_documents_does_not_matter(
        (objects, shuffled) in any_objects().prop_flat_map(|objects| (Just(objects.clone()), Just(objects).prop_shuffle()))
    ) {
        let (one, other) = (Policy::empty().with(objects), Policy::empty().with(shuffled));
        prop_assert!(one.objects().eq(other.objects()));
        prop_assert_eq!(decisions(&one), decisions(&other));
    }

    #[test]
    fn changes_decide_as_a_fresh_index_does(base in any_objects(), put in any_objects(), removed in any_objects()) {
        let policy = put.into_iter().fold(Policy::empty().with(base), |policy, object| policy.put(object));
        let policy = removed.iter().take(4).fold(policy, |policy, object| policy.remove(object.kind, &object.namespace, &object.name));
        let policy = policy.remove_namespace("y");
        prop_assert!(policy.objects().all(|object| object.namespace != "y"));
        prop_assert_eq!(decisions(&policy), decisions(&policy.with([])));
    }

    #[test]
    fn undoing_a_change_gives_an_equal_policy(objects in any_objects(), changed in any_binding()) {
        let policy = Policy::empty().with(objects);
        let Object { kind, namespace, name, .. } = &changed;
        let undone = match policy.get(*kind, namespace, name) {
            Some(original) => policy.put(changed.clone()).put(original.clone()),
            None => policy.put(changed.clone()).remove(*kind, namespace, name),
        };
        let hasher = RandomState::new();
        prop_assert_eq!(hasher.hash_one(&undone), hasher.hash_one(&policy));
        prop_assert_eq!(undone, policy);
    }

    #[test]
    fn allows_explain_and_who_can_agree(objects in any_objects(), changed in vec(any_binding(), 0..3)) {
        let policy = changed.into_iter().fold(Policy::empty().with(objects), |policy, object| policy.put(object));
        for request in requests("x") {
            let subjects = policy.subjects_allowed(&request);
            for user in users() {
                let allowed = policy.allows(&user, &request);
                prop_assert_eq!(policy.explain(&user, &request).is_some(), allowed);
                prop_assert_eq!(subjects.iter().any(|allowed| allowed.subject.names(&user, "")), allowed);
            }
        }
    }
}

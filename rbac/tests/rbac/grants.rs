//! Why a request is allowed, and who may make it.

use rbacproof_rbac::{MASTERS, Manifests, Policy, Request, Subject, User};
use rbacproof_source::Source;

use crate::objects::{alice, binding, role, rule};

fn get_pods() -> Request {
    Request::resource("get", "", "pods").in_namespace("shop")
}

#[test]
fn a_grant_names_its_binding_and_the_line_of_its_rule() {
    let text = "\
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: reader}
rules:
  - {apiGroups: [''], resources: [secrets], verbs: [get]}
  - {apiGroups: [''], resources: [pods], verbs: [list]}
  - {apiGroups: [''], resources: [pods], verbs: [get]}
";
    let manifests = Manifests::from_sources([Source::new("role.yaml", text)], None).unwrap();
    let policy = manifests.policy().with([binding("shop", "reader")]);
    let grant = policy.explain(&alice(), &get_pods()).unwrap();
    assert_eq!(grant.binding(), Some(&binding("shop", "reader")));
    assert_eq!(grant.index(), Some(2));
    assert_eq!(grant.span().unwrap().line(), 7);
}

#[test]
fn a_master_needs_no_binding() {
    let (policy, master) = (Policy::empty(), User::new("root", [MASTERS]));
    let grant = policy.explain(&master, &get_pods()).unwrap();
    assert!(grant.binding().is_none());
}

#[test]
fn a_subject_is_listed_once_for_each_binding() {
    let bob = Subject::of(&User::named("bob"));
    let mut twice = binding("shop", "reader");
    twice.subjects.extend([Subject::of(&alice()), bob]);
    let reader = role("", "reader", [rule("get", "", "pods")]);
    let policy = Policy::empty().with([reader, twice, binding("", "reader")]);
    let allowed = policy.subjects_allowed(&get_pods());
    let mut listed = Vec::from_iter(allowed.iter().map(|allowed| {
        let binding = allowed.grant.binding().unwrap();
        (allowed.subject.name.as_str(), binding.namespace.as_str())
    }));
    listed.sort_unstable();
    assert_eq!(listed, [("alice", ""), ("alice", "shop"), ("bob", "shop")]);
}

#[test]
fn a_rule_is_shown_as_a_line_of_yaml() {
    let shown = rule("get,list", "", "pods").to_string();
    let expected = r#"{apiGroups: [""], resources: ["pods"], verbs: ["get", "list"]}"#;
    assert_eq!(shown, expected);
}

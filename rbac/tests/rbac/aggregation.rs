//! ClusterRole aggregation as objects come and go.

use rbacproof_rbac::{Kind, Policy, Request, Rule};

use crate::objects::{alice, binding, labelled, role, rule, selecting};

const TO_VIEW: &str = "rbac.authorization.k8s.io/aggregate-to-view";

fn rules<'a>(policy: &'a Policy, name: &str) -> &'a [Rule] {
    &policy.get(Kind::ClusterRole, "", name).unwrap().rules
}

#[test]
fn a_source_reaches_admin_through_view_and_edit_but_not_at_once() {
    let base = Policy::bootstrap().with([binding("", "admin")]);
    let source = labelled(
        role("", "widgets", [rule("get", "x.io", "widgets")]),
        TO_VIEW,
    );
    let request = Request::resource("get", "x.io", "widgets");
    assert!(
        !base
            .put_unaggregated(source.clone())
            .allows(&alice(), &request)
    );

    let policy = base.put(source);
    let grant = policy.explain(&alice(), &request).unwrap();
    assert_eq!(grant.role().unwrap().name, "admin");
    assert_eq!(grant.source().unwrap().0.name, "widgets");

    assert!(
        policy
            .remove_unaggregated(Kind::ClusterRole, "", "widgets")
            .allows(&alice(), &request)
    );
    assert_eq!(policy.remove(Kind::ClusterRole, "", "widgets"), base);
}

#[test]
fn written_rules_stay_until_something_is_gathered_and_do_not_come_back() {
    let (written, gathered) = (rule("get", "", "pods"), rule("get", "", "secrets"));
    let policy = Policy::empty().with([selecting(role("", "all", [written.clone()]), "part")]);
    assert_eq!(rules(&policy, "all"), [written]);

    let policy = policy.put(labelled(role("", "source", [gathered.clone()]), "part"));
    assert_eq!(rules(&policy, "all"), std::slice::from_ref(&gathered));
    assert_eq!(
        rules(&policy.remove(Kind::ClusterRole, "", "source"), "all"),
        []
    );
    assert_eq!(
        rules(&policy.put(role("", "source", [gathered])), "all"),
        []
    );
}

#[test]
fn a_cycle_shares_what_flows_in_and_keeps_it_when_the_source_goes() {
    let inflow = rule("get", "", "pods");
    let member = |name, next| {
        labelled(
            selecting(role("", name, [rule("get", "", name)]), next),
            name,
        )
    };
    let source = labelled(role("", "source", [inflow.clone()]), "a");
    let policy =
        Policy::empty().with([member("a", "b"), member("b", "c"), member("c", "a"), source]);
    for policy in [&policy, &policy.remove(Kind::ClusterRole, "", "source")] {
        for name in ["a", "b", "c"] {
            assert_eq!(rules(policy, name), std::slice::from_ref(&inflow));
        }
    }
}

#[test]
fn thousands_of_roles_that_all_select_each_other_settle() {
    let members = (0..5_000).map(|n| {
        labelled(
            selecting(role("", &format!("member-{n}"), []), "all"),
            "all",
        )
    });
    let sources = (0..5_000).map(|n| {
        labelled(
            role(
                "",
                &format!("source-{n}"),
                [rule("get", "", &n.to_string())],
            ),
            "all",
        )
    });
    let policy = Policy::empty().with(members.chain(sources));
    assert_eq!(rules(&policy, "member-4999").len(), 5_000);
}

#[test]
fn applying_over_a_default_role_keeps_what_the_manifest_leaves_out() {
    let name = "system:aggregate-to-view";
    let mut label_only = labelled(role("", name, []), "mine");
    label_only.origin.omits_list = true;
    let bootstrap = Policy::bootstrap();
    assert_eq!(
        rules(&bootstrap.with([label_only]), "view"),
        rules(&bootstrap, "view")
    );

    let only = rule("get", "", "pods");
    assert_eq!(
        rules(&bootstrap.with([role("", name, [only.clone()])]), "view"),
        [only]
    );
}

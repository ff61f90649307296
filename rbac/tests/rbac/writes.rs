//! Writes that the corpus does not record: server-side apply, terminating namespaces, a lagging
//! authorizer and enormous rules.

use rbacproof_rbac::NamespaceState::{Active, Terminating};
use rbacproof_rbac::WriteVerb::{Apply, Create, Patch, Update};
use rbacproof_rbac::{
    Cause, GROUP, NamespaceState, Object, Policy, Refusal, Request, Rule, Write, WriteVerb,
};

use crate::objects::{alice, binding, role, rule};

fn holding(rules: impl Into<Vec<Rule>>) -> Policy {
    Policy::empty().with([role("", "held", rules), binding("", "held")])
}

fn write(
    policy: &Policy,
    verb: WriteVerb,
    object: &Object,
    namespace: NamespaceState,
) -> Result<u16, Box<Refusal>> {
    let write = Write {
        verb,
        object,
        namespace,
    };
    Ok(policy.write(&alice(), write, &mut |request| {
        policy.allows(&alice(), request)
    })?)
}

fn secret_reader() -> Object {
    role("shop", "reader", [rule("get", "", "secrets")])
}

fn on_reader(verb: &str) -> Request {
    Request::resource(verb, GROUP, "roles")
        .named("reader")
        .in_namespace("shop")
}

#[test]
fn apply_creates_with_rights_that_are_limited_by_name() {
    let named = |verbs: &[&str]| {
        holding(Vec::from_iter(
            verbs.iter().map(|verb| on_reader(verb).to_rule()),
        ))
    };
    let (policy, object) = (named(&["patch", "create", "escalate"]), secret_reader());
    assert_eq!(write(&policy, Apply, &object, Active), Ok(201));
    assert_eq!(
        write(&policy, Create, &object, Active)
            .unwrap_err()
            .status
            .code,
        403
    );
    assert_eq!(
        write(&policy, Patch, &object, Active).unwrap_err().cause,
        Cause::Absent
    );

    let cause = |verbs| {
        write(&named(verbs), Apply, &object, Active)
            .unwrap_err()
            .cause
    };
    assert_eq!(
        cause(&["create", "escalate"]),
        Cause::Unauthorized(on_reader("patch"))
    );
    assert_eq!(
        cause(&["patch", "escalate"]),
        Cause::Unauthorized(on_reader("create"))
    );
    let lacks = vec![Request::resource("get", "", "secrets").in_namespace("shop")];
    assert_eq!(
        cause(&["patch", "create"]),
        Cause::Escalation {
            lacks,
            bypass: on_reader("escalate")
        }
    );
}

#[test]
fn an_identical_apply_is_not_checked_for_escalation() {
    let policy = holding([rule("patch", GROUP, "roles")]).put(secret_reader());
    assert_eq!(write(&policy, Apply, &secret_reader(), Active), Ok(200));
}

#[test]
fn a_terminating_namespace_takes_updates_but_no_new_objects() {
    let policy = holding([rule("*", "*", "*")]);
    for verb in [Create, Update, Apply] {
        assert_eq!(
            write(&policy, verb, &secret_reader(), Terminating)
                .unwrap_err()
                .status
                .message,
            "roles.rbac.authorization.k8s.io \"reader\" is forbidden: unable to create new content \
             in namespace shop because it is being terminated"
        );
    }
    for verb in [Update, Patch, Apply] {
        assert_eq!(
            write(
                &policy.put(secret_reader()),
                verb,
                &secret_reader(),
                Terminating
            ),
            Ok(200)
        );
    }
}

#[test]
fn only_the_authorizer_lags() {
    let before = holding([rule("create", GROUP, "rolebindings")]).put(role(
        "",
        "pods",
        [rule("get", "", "pods")],
    ));
    let object = binding("shop", "pods");
    let lagging = |now: Policy| {
        let write = Write {
            verb: Create,
            object: &object,
            namespace: Active,
        };
        now.write(&alice(), write, &mut |request| {
            before.allows(&alice(), request)
        })
        .map_err(|refusal| refusal.status.code)
    };
    assert_eq!(lagging(before.put(binding("", "pods"))), Ok(201));

    let may_bind = role("", "bind", [rule("bind", GROUP, "clusterroles")]);
    assert_eq!(
        lagging(before.put(may_bind).put(binding("", "bind"))),
        Err(403)
    );
}

/// Eight billion atoms.
fn enormous() -> Rule {
    let list = |prefix| Vec::from_iter((0..300).map(|n| format!("{prefix}{n}")));
    Rule {
        verbs: list("v"),
        api_groups: list("g"),
        resources: list("r"),
        resource_names: list("n"),
        ..Rule::default()
    }
}

#[test]
fn billions_of_atoms_are_covered_by_several_rules_together() {
    let (mut first, mut second) = (enormous(), enormous());
    second.resource_names = first.resource_names.split_off(150);
    assert_eq!(
        holding([first, second]).uncovered(&alice(), "", &[enormous()]),
        []
    );
}

#[test]
fn the_one_uncovered_atom_among_billions_is_found() {
    let mut held = [enormous(), enormous(), enormous(), enormous()];
    held[0].verbs.pop();
    held[1].api_groups.pop();
    held[2].resources.pop();
    held[3].resource_names.pop();
    let last = Request::resource("v299", "g299", "r299").named("n299");
    assert_eq!(holding(held).uncovered(&alice(), "", &[enormous()]), [last]);
}

#[test]
fn billions_of_uncovered_atoms_give_a_refusal_of_bounded_size() {
    let policy = holding([rule("create", GROUP, "roles")]);
    let status = write(&policy, Create, &role("shop", "huge", [enormous()]), Active)
        .unwrap_err()
        .status;
    assert_eq!(status.code, 403);
    assert!(status.message.ends_with("(rbacproof cut this list short)"));
    assert!(status.message.len() < 8 << 20);
}

#[test]
fn long_words_cut_the_list_of_uncovered_atoms_shorter() {
    let listed = |lengthen: fn(&mut Rule) -> &mut Vec<String>| {
        let mut wanted = enormous();
        let words = lengthen(&mut wanted).iter_mut();
        words.for_each(|word| *word = format!("{word:x<4000}"));
        Policy::empty().uncovered(&alice(), "", &[wanted]).len()
    };
    let counts = [
        listed(|rule| &mut rule.api_groups),
        listed(|rule| &mut rule.resources),
        listed(|rule| &mut rule.verbs),
        listed(|rule| &mut rule.resource_names),
    ];
    // Four megabytes, at a little over 4,000 bytes each.
    assert!(
        counts.iter().all(|count| (1000..1050).contains(count)),
        "{counts:?}"
    );
}

//! Grants that a protocol does not use.

use rbacproof_model::{Faults, Protocol, Setup};
use rbacproof_properties::audit::{Audit, Substance};
use rbacproof_properties::{Options, Verdict, check};
use rbacproof_rbac::{Kind, Manifests, Object, Policy, Request, RoleRef, Source, User};
use serde_json::{Value, json};

use super::{binding, grant, ids};
use crate::support::{Folder, on_stage, stage};

/// The unused permissions of a report, each as `VERB RESOURCE`.
fn unused(report: &Value) -> Vec<String> {
    let findings = report["findings"].as_array().unwrap().iter();
    let grants = findings.filter_map(|finding| finding["unused"].as_array());
    let word = |value: &Value| value.as_str().unwrap().to_owned();
    let grants = grants.flatten();
    (grants.map(|it| word(&it["verb"]) + " " + &word(&it["resource"]))).collect()
}

/// Audits a protocol in which `eve` takes these steps.
fn audit(steps: &str, manifests: &str) -> Value {
    let protocol = format!(
        "{{protocol: p, actors: {{a: {{as: eve, tasks: {{t: [{steps}]}}}}}}, goals: {{g: {{done: a.t}}}}}}"
    );
    let folder = Folder::with(&[("p.yaml", &protocol), ("m.yaml", manifests)]);
    (folder.run(&["audit", "m.yaml", "-p", "p.yaml", "--format", "json"])).json()
}

fn hers(rules: &[&str]) -> String {
    grant("own", "eve", "", rules)
}

#[test]
fn what_the_escalation_check_needs_is_used_unless_bind_skips_it() {
    let step = "{create: rolebindings.rbac.authorization.k8s.io/b, in: shop, \
        object: {roleRef: {kind: ClusterRole, name: reader}}}";
    let reader = grant("reader", "bob", "", &["get - pods"]);
    let rules = [
        "create rbac rolebindings",
        "get,list - pods",
        "bind rbac clusterroles reader",
    ];
    assert_eq!(
        unused(&audit(step, &(hers(&rules[..2]) + &reader))),
        ["list pods"]
    );
    assert_eq!(
        unused(&audit(step, &(hers(&rules) + &reader))),
        ["get pods", "list pods"]
    );
}

#[test]
fn questions_that_a_step_asks_on_the_side_count() {
    let steps = "{await: pods/web, in: shop}, {apply: services/web, in: shop}";
    let rules = hers(&["get,list,watch - pods", "patch,create,update - services"]);
    assert_eq!(
        unused(&audit(steps, &rules)),
        ["get pods", "update services"]
    );
}

#[test]
fn a_grant_for_another_name_or_namespace_is_unused() {
    let manifests = hers(&["get - pods web,db"]) + &grant("r", "eve", "other", &["get - pods"]);
    let report = audit("{get: pods/web, in: shop}", &manifests);
    assert_eq!(unused(&report).len(), 2);
    assert_eq!(report["findings"][0]["unused"][0]["name"], "db");
    assert_eq!(report["findings"][1]["unused"][0]["namespace"], "other");
}

#[test]
fn a_wildcard_comes_with_the_part_that_is_needed() {
    let report = audit("{get: services/web, in: shop}", &hers(&["* - services"]));
    assert_eq!(
        report["findings"][0]["unused"][0]["needed"],
        json!([{"apiGroups": [""], "resources": ["services"], "verbs": ["get"]}])
    );
}

#[test]
fn a_built_in_role_is_marked_as_shared() {
    let view = binding("eve", "shop", "ClusterRole", "view");
    assert_eq!(
        audit("{list: pods, in: shop}", &view)["findings"][0]["shared"],
        true
    );
}

#[test]
fn an_id_follows_the_permissions_and_not_their_order() {
    let id = |rule| ids(&audit("{list: pods, in: shop}", &hers(&[rule]))["findings"]).concat();
    assert_eq!(id("list,get,watch - pods"), id("watch,get,list - pods"));
    assert_ne!(id("list,get,watch - pods"), id("list,get,delete - pods"));
}

#[test]
fn a_step_counts_if_a_fault_leads_to_it_or_a_refusal_hides_it() {
    let has = |number, args: &[&str], permission: &str| {
        let output = on_stage("audit", number, &[args, &["--format", "json"]].concat());
        unused(&output.json()).iter().any(|it| it == permission)
    };
    assert!(has(3, &[], "update deployments"));
    assert!(!has(3, &["--faults", "restarts"], "update deployments"));
    assert!(has(0, &[], "delete pods"));
    assert!(!has(0, &[], "patch pods"));
}

/// Takes from the incident's last stage all that the audit calls unused, and then one thing more.
#[test]
fn all_that_is_unused_can_go_and_nothing_else() {
    let source = Protocol::builtin_source("fission-hardened").unwrap();
    let files = stage(3).map(|file| Source::read(file).unwrap());
    let manifests = Manifests::from_sources(files, None).unwrap();
    let mut setup = Setup::new(Protocol::parse(&source, &[]).unwrap(), manifests.clone());
    setup.faults = "restarts".parse::<Faults>().unwrap();
    let audit = Audit::of_protocol(&setup, &Options::default()).unwrap();

    let mut kept: Vec<(&Object, Request)> = Vec::new();
    for binding in manifests.rbac().iter().filter(|it| it.kind.is_binding()) {
        let role = setup
            .policy
            .get(Kind::ClusterRole, "", &binding.role_ref.name);
        let all = Policy::empty().uncovered(&User::named("x"), "", &role.unwrap().rules);
        let is_unused = |permission: &Request| {
            audit.findings.iter().any(|finding| {
                matches!(&finding.substance, Substance::Unused { binding: name, grants, .. }
                    if *name == binding.to_string()
                        && grants.iter().any(|it| it.permission == *permission))
            })
        };
        kept.extend(
            all.into_iter()
                .filter(|it| !is_unused(it))
                .map(|it| (binding, it)),
        );
    }

    let passes_without = |dropped: Option<usize>| {
        let kept = kept.iter().enumerate();
        let kept = kept.filter(|(index, _)| Some(*index) != dropped);
        let objects = kept.flat_map(|(index, (original, permission))| {
            let mut role = Object::new(Kind::ClusterRole, "", format!("r{index}"));
            role.rules.push(permission.to_rule());
            let mut binding = Object::new(Kind::ClusterRoleBinding, "", &role.name);
            binding.role_ref = RoleRef::new(role.kind, &role.name);
            binding.subjects.clone_from(&original.subjects);
            [role, binding]
        });
        let mut setup = setup.clone();
        setup.policy = Policy::bootstrap().with(objects);
        let findings = check(&setup, &Options::default()).unwrap();
        findings.verdict() == Verdict::Proved && findings.missing.is_empty()
    };
    assert!(passes_without(None));
    for (index, (binding, permission)) in kept.iter().enumerate() {
        assert!(
            !passes_without(Some(index)),
            "{binding} can do without {permission}"
        );
    }
}

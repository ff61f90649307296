//! Grants that a protocol does not use.

use rbacproof_audit::{Audit, Substance};
use rbacproof_model::{Plugin, Protocol, Setup};
use rbacproof_properties::{Options, Verdict, check};
use rbacproof_rbac::{Kind, Manifests, Object, Policy, RoleRef, Rule, User};
use rbacproof_source::Source;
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

#[test]
fn a_long_list_is_cut_in_text_only() {
    let protocol = "{protocol: p, actors: {a: {as: eve, tasks: {t: [{list: pods, in: shop}]}}}, \
        goals: {g: {done: a.t}}}";
    let edit = binding("eve", "shop", "ClusterRole", "edit");
    let folder = Folder::with(&[("p.yaml", protocol), ("m.yaml", &edit)]);
    let text = folder.run(&["audit", "m.yaml", "-p", "p.yaml"]).stdout;
    assert!(
        text.contains("watch secrets in shop") && text.contains("... and more"),
        "{text}"
    );
    assert!(text.lines().count() < 50);
    assert!(unused(&audit("{list: pods, in: shop}", &edit)).len() > 300);
}

fn setup(protocol: &Source, manifests: &[&str]) -> Setup {
    let files = manifests.iter().map(|file| Source::read(file).unwrap());
    let manifests = Manifests::from_sources(files, None).unwrap();
    Setup::new(Protocol::parse(protocol, &[]).unwrap(), manifests)
}

/// What the manifests' bindings grant, one permission at a time, less all that is called unused.
fn kept(setup: &Setup) -> Vec<(&Object, Rule)> {
    let audit = Audit::of_protocol(setup, &Options::default()).unwrap();
    let mut kept = Vec::new();
    for binding in setup.manifests.rbac() {
        let RoleRef { name, .. } = &binding.role_ref;
        let kind = binding.role_ref.role_kind();
        let Some(role) = kind.and_then(|kind| setup.policy.get(kind, &binding.namespace, name))
        else {
            continue;
        };
        let unused = audit.findings.iter().find_map(|it| match &it.substance {
            Substance::Unused {
                binding: name,
                grants,
                ..
            } if *name == binding.to_string() => Some(&grants[..]),
            _ => None,
        });
        for permission in
            Policy::empty().uncovered(&User::named("x"), &binding.namespace, &role.rules)
        {
            let unused = unused
                .unwrap_or_default()
                .iter()
                .find(|it| it.permission == permission);
            let rules = unused.map_or(vec![permission.to_rule()], |it| it.needed.clone());
            kept.extend(rules.into_iter().map(|rule| (binding, rule)));
        }
    }
    kept
}

/// Whether all is well if these are the only grants beyond the default ones.
fn suffices(setup: &Setup, grants: &[(&Object, Rule)]) -> bool {
    let roles = setup
        .manifests
        .rbac()
        .iter()
        .filter(|it| !it.kind.is_binding());
    let grants = grants
        .iter()
        .enumerate()
        .flat_map(|(index, (original, rule))| {
            let mut role = Object::new(Kind::ClusterRole, "", format!("kept-{index}"));
            role.rules.push(rule.clone());
            let mut binding = Object::new(original.kind, &original.namespace, &role.name);
            binding.role_ref = RoleRef::new(role.kind, &role.name);
            binding.subjects.clone_from(&original.subjects);
            [role, binding]
        });
    let mut setup = setup.clone();
    setup.policy = Policy::bootstrap().with(roles.cloned().chain(grants).collect::<Vec<_>>());
    let findings = check(&setup, &Options::default()).unwrap();
    findings.verdict() == Verdict::Proved && findings.missing.is_empty()
}

#[test]
fn in_the_incident_all_that_is_unused_can_go_and_nothing_else() {
    let mut setup = setup(
        &Protocol::builtin_source("fission-hardened").unwrap(),
        &stage(3),
    );
    setup.faults = "restarts".parse().unwrap();
    let kept = kept(&setup);
    assert!(suffices(&setup, &kept));
    for (index, (binding, rule)) in kept.iter().enumerate() {
        let fewer = [&kept[..index], &kept[index + 1..]].concat();
        assert!(!suffices(&setup, &fewer), "{binding} can do without {rule}");
    }
}

#[test]
fn in_every_field_case_all_that_is_unused_can_go() {
    let entries = std::fs::read_dir("tests/data/field-cases").unwrap();
    let cases = entries.map(|entry| entry.unwrap().path());
    let cases: Vec<_> = cases.filter(|case| case.is_dir()).collect();
    assert!(cases.len() >= 16);
    for case in cases {
        let protocol = Source::read(case.join("protocol.yaml")).unwrap();
        let mut setup = setup(&protocol, &[case.join("fixed.yaml").to_str().unwrap()]);
        setup.tenant = Some("tenant-a".into());
        setup.admission = vec![Plugin::OwnerReferencesPermissionEnforcement];
        assert!(suffices(&setup, &kept(&setup)), "{}", case.display());
    }
}

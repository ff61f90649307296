//! What differs between versions of Kubernetes.

use std::collections::BTreeSet;

use rbacproof_rbac::{KUBERNETES_VERSION, Kind, Manifests, Object, Release, Request, Route, User};
use rbacproof_source::Source;
use serde_json::Value;

fn release(version: &str) -> Release {
    version.parse().unwrap()
}

#[test]
fn versions_are_read_as_people_and_servers_write_them() {
    assert_eq!(Release::default().to_string(), KUBERNETES_VERSION);
    for version in [
        "1.31",
        "v1.31",
        "1.31.4",
        "v1.31.6+rke2r1",
        "v1.31.2-eks-7f9249a",
    ] {
        assert_eq!(release(version).minor(), 31);
    }
    for version in ["1.3", "1.29", "2.31", "31", "1.31x", ""] {
        assert!(version.parse::<Release>().is_err(), "{version}");
    }
    assert_eq!(Release::nearest("v1.27.1"), Some(release("1.30")));
    assert_eq!(Release::nearest("v1.400.0"), Some(release("1.400")));
    assert_eq!(Release::nearest("unknown"), None);
}

#[test]
fn a_patch_is_kept_and_a_later_version_is_the_newest_by_assumption() {
    assert_eq!(release("v1.35.4-gke.1").with_patch(), "v1.35.4");
    assert_eq!(release("1.35").with_patch(), "v1.35.0");
    assert_eq!(release("1.37.9").assumption(), None);
    let later = release("1.40.1");
    assert!(later.assumption().unwrap().contains("1.40 behaves as 1.37"));
    assert_eq!(Manifests::of_release(later).release(), later);
    assert!(later.catalog().iter().eq(release("1.37").catalog().iter()));
    assert!(
        later
            .policy()
            .objects()
            .eq(release("1.37").policy().objects())
    );
}

/// The rows of a data file that this release has.
fn rows(file: &str, release: Release) -> impl Iterator<Item = &str> {
    let lines = file.lines().filter(|line| !line.starts_with('#'));
    let minor = release.to_string();
    let own = lines.filter(move |line| (&line[..4]..=&line[5..9]).contains(&minor.as_str()));
    own.map(|line| &line[10..])
}

#[test]
fn every_row_is_read() {
    for own in Release::all() {
        let recorded = own.min(release("1.34"));
        let resources = rows(include_str!("../../data/resources.txt"), recorded).chain(rows(
            include_str!("../../data/unrecorded/resources.txt"),
            own,
        ));
        assert_eq!(own.catalog().iter().count(), resources.count());

        let (policy, mut names) = (own.policy(), BTreeSet::new());
        let objects = rows(include_str!("../../data/policy.txt"), recorded)
            .chain(rows(include_str!("../../data/unrecorded/policy.txt"), own));
        for row in objects {
            let json: Value = serde_json::from_str(row).unwrap();
            let kind = Kind::from_name(json["kind"].as_str().unwrap()).unwrap();
            let row = Object::from_json(kind, &json).unwrap();
            let read = policy.get(kind, &row.namespace, &row.name).unwrap();
            assert!(
                row.rules.iter().all(|rule| read.rules.contains(rule)),
                "{row}"
            );
            names.insert(row.to_string());
        }
        assert!(names.len() > 100);
        assert_eq!(policy.objects().count(), names.len());
    }
}

#[test]
fn later_versions_bring_resources_and_roles() {
    let serves = |version, group, plural| release(version).catalog().get(group, plural).is_some();
    let (admission, certificates) = ("admissionregistration.k8s.io", "certificates.k8s.io");
    assert!(!serves("1.35", admission, "mutatingadmissionpolicies"));
    assert!(serves("1.36", admission, "mutatingadmissionpolicies"));
    assert!(!serves("1.36", certificates, "clustertrustbundles"));
    assert!(serves("1.37", certificates, "clustertrustbundles"));

    let allows = |version, user, request| {
        release(version)
            .policy()
            .allows(&User::named(user), request)
    };
    let bind = Request::resource("update", "resource.k8s.io", "resourceclaims/binding");
    assert!(!allows("1.35", "system:kube-scheduler", &bind));
    assert!(allows("1.36", "system:kube-scheduler", &bind));
    let bundles = Request::resource("list", certificates, "clustertrustbundles");
    assert!(!allows("1.36", "system:serviceaccount:a:b", &bundles));
    assert!(allows("1.37", "system:serviceaccount:a:b", &bundles));
}

#[test]
fn a_route_depends_on_the_release() {
    for (version, group, plural, subresource, verb, route) in [
        (
            "1.32",
            "",
            "pods",
            Some("resize"),
            "patch",
            Route::NoSubresource,
        ),
        ("1.33", "", "pods", Some("resize"), "patch", Route::Served),
        (
            "1.33",
            "resource.k8s.io",
            "deviceclasses",
            None,
            "get",
            Route::NoResource,
        ),
        (
            "1.35",
            "resource.k8s.io",
            "deviceclasses",
            None,
            "get",
            Route::Served,
        ),
        (
            "1.34",
            "",
            "namespaces",
            Some("finalize"),
            "patch",
            Route::NoVerb,
        ),
        (
            "1.34",
            "authentication.k8s.io",
            "tokenreviews",
            None,
            "list",
            Route::NoVerb,
        ),
        (
            "1.34",
            "policy",
            "podsecuritypolicies",
            None,
            "list",
            Route::NoResource,
        ),
        (
            "1.34",
            "gateway.networking.k8s.io",
            "gateways",
            None,
            "get",
            Route::Unknown,
        ),
    ] {
        let found = release(version)
            .catalog()
            .route(group, plural, subresource, verb);
        assert_eq!(found, route, "{verb} {plural} in {version}");
    }
}

#[test]
fn a_definition_serves_what_its_served_versions_have() {
    for (versions, own, status) in [
        (
            "{name: v1, served: true}",
            Route::Served,
            Route::NoSubresource,
        ),
        (
            "{name: v1, served: true, subresources: {status: {}}}",
            Route::Served,
            Route::Served,
        ),
        (
            "{name: v1, served: false, subresources: {status: {}}}",
            Route::NoResource,
            Route::NoResource,
        ),
        (
            "{name: v1, served: false, subresources: {status: {}}}, {name: v2, served: true}",
            Route::Served,
            Route::NoSubresource,
        ),
    ] {
        let text = format!(
            "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: ws.a.io}},
              spec: {{group: a.io, names: {{plural: ws, kind: W}}, versions: [{versions}]}}}}"
        );
        let manifests = Manifests::from_sources([Source::new("crd.yaml", text)], None).unwrap();
        let route = |subresource| {
            manifests
                .catalog()
                .route("a.io", "ws", subresource, "update")
        };
        assert_eq!(
            (route(None), route(Some("status"))),
            (own, status),
            "{versions}"
        );
    }
}

#[test]
fn from_1_35_a_stream_needs_create_and_view_has_both_groups_of_events() {
    let exec = Request::resource("get", "", "pods/exec").named("p");
    assert_eq!(release("1.34").also_needs(&exec), None);
    let create = release("1.35").also_needs(&exec).unwrap();
    assert_eq!(
        create,
        Request::resource("create", "", "pods/exec").named("p")
    );
    let refusal = (release("1.35").policy()).refusal_of_create(&User::named("a"), &create);
    assert_eq!(refusal.message, "pods \"p\" is forbidden: ");

    let events = Request::resource("list", "events.k8s.io", "events");
    for (version, is_granted) in [("1.34", false), ("1.35", true)] {
        let policy = release(version).policy();
        let view = policy.get(Kind::ClusterRole, "", "view").unwrap();
        assert_eq!(
            view.rules.iter().any(|rule| rule.allows(&events)),
            is_granted
        );
    }
}

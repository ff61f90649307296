//! Reading manifests. The expected results are those of kubectl and kube-apiserver 1.34.

mod bodies;
mod catalog;
mod diagnostics;
mod documents;
mod fields;
mod files;
mod limits;
mod mutations;
mod objects;
mod olm;
mod yaml;

use rbacproof_rbac::{Manifests, Object, Request, User};
use rbacproof_source::{Diagnostic, Source};

const V1: &str = "apiVersion: rbac.authorization.k8s.io/v1";
const GET_PODS: &str = r#"rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]"#;

/// A document whose `body` starts on line 4.
fn manifest(kind: &str, metadata: &str, body: &str) -> String {
    format!("{V1}\nkind: {kind}\nmetadata: {{{metadata}}}\n{body}\n")
}

/// A ClusterRole of four lines.
fn role(name: &str) -> String {
    manifest("ClusterRole", &format!("name: {name}"), GET_PODS)
}

fn json_role(name: &str) -> String {
    let head = r#""apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole""#;
    format!(r#"{{{head}, "metadata": {{"name": "{name}"}}}}"#)
}

fn try_read(text: &str, namespace: Option<&str>) -> Result<Manifests, Diagnostic> {
    Manifests::from_sources([Source::new("in.yaml", text)], namespace)
}

/// Reads `text` with `-n shop`, and checks the id and line of every warning.
#[track_caller]
fn read_warning(text: &str, expected: &[(&str, usize)]) -> Manifests {
    let manifests =
        try_read(text, Some("shop")).unwrap_or_else(|error| panic!("{}", error.render(false)));
    assert_eq!(warnings(&manifests), expected);
    manifests
}

/// Reads `text` with `-n shop`, and checks that there is no warning.
#[track_caller]
fn read(text: &str) -> Manifests {
    read_warning(text, &[])
}

#[track_caller]
fn only(manifests: &Manifests) -> &Object {
    assert_eq!(manifests.rbac().len(), 1);
    &manifests.rbac()[0]
}

/// Each warning's id and line, which is 0 if it has none.
fn warnings(manifests: &Manifests) -> Vec<(&str, usize)> {
    let line = |warning: &Diagnostic| warning.span().map_or(0, |span| span.line());
    let warnings = manifests.warnings().iter();
    warnings
        .map(|warning| (warning.id().unwrap(), line(warning)))
        .collect()
}

fn names(manifests: &Manifests) -> Vec<&str> {
    manifests
        .rbac()
        .iter()
        .map(|object| object.name.as_str())
        .collect()
}

/// Checks that `text` is refused on `line`, and that the message or the help holds each of `words`.
#[track_caller]
fn rejects(text: &str, line: usize, words: &[&str]) {
    let error = try_read(text, Some("shop")).expect_err("an error");
    let shown = error.render(false);
    assert_eq!(error.span().map_or(0, |span| span.line()), line, "{shown}");
    let said = format!(
        "{}\n{}",
        error.message(),
        error.help_text().unwrap_or_default()
    );
    for word in words {
        assert!(said.contains(word), "no {word:?} in\n{shown}");
    }
}

/// Whether the ServiceAccount `shop/app` may get a core resource.
fn app_gets(manifests: &Manifests, resource: &str, namespace: &str) -> bool {
    let request = Request::resource("get", "", resource).in_namespace(namespace);
    manifests
        .policy()
        .allows(&User::named("system:serviceaccount:shop:app"), &request)
}

//! A bad protocol gets its file, its line and a suggestion, and never a verdict.

use super::{BASE, Scenario};
use crate::support::{Folder, Output, assert_refused};

const PROTOCOL: &str = include_str!("../../../examples/quota/protocol.yaml");
const MANIFESTS: &str = include_str!("../../../examples/quota/rbac.yaml");

fn check(protocol: impl AsRef<[u8]>, args: &[&str]) -> Output {
    let folder = Folder::with(&[("m.yaml", MANIFESTS)]);
    std::fs::write(folder.path().join("p.yaml"), protocol).unwrap();
    folder.run(&[&["check", "m.yaml", "--protocol"], args].concat())
}

#[test]
fn a_slip_in_the_file_is_pointed_at() {
    #[rustfmt::skip]
    let slips = [
        ("{done: operator.provision}", "{done: operator.provision", 26, "error: "),
        ("      provision:", "\tprovision:", 16, "tab"),
        ("goals:", "gaols:", 25, "did you mean `goals`?"),
        ("reliable:", "relaible:", 8, "did you mean `reliable`?"),
        ("- get:", "- gte:", 18, "did you mean `get`?"),
        ("- get:", "- fetch:", 18, "a step needs one of: get, list"),
        ("onNotFound:", "onNotfound:", 20, "did you mean `onNotFound`?"),
        ("onNotFound:", "onExists:", 20, "unknown key `onExists` in a step with `get`"),
        ("onError: abort", "onError: abrot", 24, "did you mean `abort`?"),
        ("onError: abort", "onError:", 24, "`onError` has no value"),
        ("onError: abort", "in: other", 24, "written twice"),
        ("onError: abort", "get: pods/a", 24, "make them two items of a list"),
        ("$namespace:", "$namspace:", 14, "did you mean `namespace`?"),
        ("$namespace:", "", 14, "`system:serviceaccount:NAMESPACE:NAME`"),
        ("operator.provision", "operator.provison", 26, "did you mean `operator.provision`?"),
        ("get: serviceaccounts", "get: serviceaccount", 18, "did you mean `serviceaccounts`?"),
        ("roles.rbac.authorization.k8s.io", "roles", 21, "did you mean `roles.rbac.authorization.k8s.io`?"),
        ("verbs: [get]", "verb: [get]", 21, "did you mean `verbs`?"),
        ("{rules:", "{kind: ClusterRole, rules:", 21, "expected `Role`"),
        ("{rules:", "{kind: $tenant, rules:", 21, "cannot be `tenant`"),
        ("resources: [pods]", "resources: [$tenant]", 21, "`tenant` in a rule depends on the tenant"),
        ("{rules:", "{apiVersion: rbac.authorization.k8s.io/v1beta1, rules:", 21, "expected `rbac.authorization.k8s.io/v1`"),
        ("goals:\n  ready: {done: operator.provision}", "", 2, "add one, such as"),
        ("  ready: {done: operator.provision}", "", 2, "add one, such as"),
        ("{done: operator.provision}", "{all: []}", 26, "would hold whatever happens"),
    ];
    for (right, wrong, line, help) in slips {
        assert!(PROTOCOL.contains(right), "{right}");
        let output = check(PROTOCOL.replace(right, wrong), &["p.yaml"]);
        assert_refused(&output, &[&format!("p.yaml:{line}:"), help]);
    }
}

#[test]
fn a_slip_on_the_command_line_gets_a_suggestion() {
    let refused = |args: &[&str], parts: &[&str]| assert_refused(&check(PROTOCOL, args), parts);
    refused(&["absent.yaml"], &["cannot read `absent.yaml`", "help: "]);
    refused(
        &["p.yml"],
        &["cannot read `p.yml`", "did you mean `p.yaml`?"],
    );
    refused(&["fision"], &["did you mean `fission`?"]);
    refused(
        &["m.yaml"],
        &["m.yaml:1:", "manifests go before `--protocol`"],
    );
    refused(
        &["p.yaml", "--set", "namspace=a"],
        &["p.yaml:3:", "did you mean `namespace`?"],
    );
    refused(&["p.yaml", "--set", "tenant=a"], &["`--tenant`"]);
    assert_refused(&check("", &["p.yaml"]), &["p.yaml:1", "empty"]);
}

#[test]
fn an_invariant_that_nothing_could_break_is_refused() {
    for (cannot, help) in [
        ("gte secrets", "did you mean `get`?"),
        ("read secrets", "`get`, `list` and `watch`"),
        ("apply secrets", "`patch` and `create`"),
        ("'* secrets'", "one invariant for each"),
        ("get *", "one invariant for each"),
        ("get secret", "did you mean `secrets`?"),
    ] {
        let protocol = format!("{PROTOCOL}invariants:\n  safe: {{as: someone, cannot: {cannot}}}");
        assert_refused(&check(protocol, &["p.yaml"]), &["p.yaml:28:", help]);
    }
}

#[test]
fn what_is_not_modelled_is_refused() {
    for (task, cause) in [
        (
            "[{get: pods/a, in: b, onDeleting: []}]",
            "needs a cached read",
        ),
        (
            "[{get: pods/a, in: b, subresource: log, cached: cluster}]",
            "cannot have `cached`",
        ),
        (
            "[{update: pods/a, in: b, subresource: status, addFinalizer: f}]",
            "cannot have `addFinalizer`",
        ),
        (
            "[{update: pods, in: b, addFinalizer: f}]",
            "needs the name of an object",
        ),
        (
            "[{create: pods/a, in: b, owner: secrets}]",
            "an owner needs a fixed name",
        ),
        (
            "[{create: pods, in: b, owner: secrets/s}, {delete: secrets/s, in: b}]",
            "give the dependent a fixed name",
        ),
        (
            "[{create: pods/$random, in: b, addFinalizer: f}, {delete: namespaces/b}]",
            "are not modelled",
        ),
    ] {
        assert_refused(&Scenario { task, ..BASE }.output(), &["p.yaml:4:", cause]);
    }
}

#[test]
fn a_likely_mistake_gets_a_warning() {
    for (task, id) in [
        ("[{create: pods/exec, in: b}]", "subresource-as-name"),
        (
            "[{update: widgets.example.com/status, in: b}]",
            "subresource-as-name",
        ),
        (
            "[{get: pods/a, in: b, subresource: logs}]",
            "unknown-resource",
        ),
        ("[{get: secrtes/a, in: b}]", "unknown-resource"),
        ("[{get: pods/a}]", "no-namespace"),
        ("[{deletecollection: pods}]", "no-namespace"),
        (
            "[{await: namespaces/$tenant, deleting: true}]",
            "no-finalizer",
        ),
    ] {
        assert_eq!(
            Scenario {
                task,
                grants: "* *.*",
                ..BASE
            }
            .warnings(),
            [id],
            "{task}"
        );
    }
}

#[test]
fn byte_order_marks_crlf_and_utf16_read_like_clean_files() {
    let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        text.encode_utf16().flat_map(bytes).collect()
    };
    let args = ["p.yaml", "--set", "namespace=elsewhere", "--format", "json"];
    for (text, code) in [
        (PROTOCOL.to_owned(), 1),
        (PROTOCOL.replace("abort", "abrot"), 2),
    ] {
        let clean = check(&text, &args);
        assert_eq!(clean.code, code);
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        for bytes in [
            format!("\u{feff}{text}").into_bytes(),
            text.replace('\n', "\r\n").into_bytes(),
            utf16(&windows, u16::to_le_bytes),
            utf16(&windows, u16::to_be_bytes),
        ] {
            let output = check(bytes, &args);
            assert_eq!(
                (&output.stdout, &output.stderr),
                (&clean.stdout, &clean.stderr)
            );
        }
    }
}

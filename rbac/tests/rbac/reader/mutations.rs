//! Damaged input gets an answer or a clear error: never a panic, and never a Secret's data.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::*;

const PASSWORD: &str = "hunter2";

const PIECES: &[&str] = &[
    "\n",
    "\r",
    "\r\n",
    "\t",
    " ",
    "  ",
    "---",
    "\n---\n",
    "\n...\n",
    "- ",
    ": ",
    "? ",
    ",",
    "#",
    "[",
    "]",
    "{",
    "}",
    "{{",
    "'",
    "\"",
    "\\",
    "|",
    ">",
    "&a ",
    "*a",
    "<<: ",
    "!!int ",
    "!",
    "%",
    "~",
    "0x",
    "1e999",
    "null",
    "on",
    "é",
    "😀",
    "\u{feff}",
    "\u{85}",
    "\u{2028}",
    "\u{1b}[2J",
    "\0",
    "List",
    "items: ",
    "NAME: a\nHOOKS:\n",
];

#[derive(Clone, Debug)]
enum Edit {
    Insert(&'static str),
    Delete(usize),
    Copy(Index, usize),
    SetByte(u8),
    Truncate,
}

fn edits(count: usize) -> impl Strategy<Value = Vec<(Index, Edit)>> {
    let edit = prop_oneof![
        8 => select(PIECES).prop_map(Edit::Insert),
        4 => (1..12usize).prop_map(Edit::Delete),
        2 => (any::<Index>(), 1..80usize).prop_map(|(from, length)| Edit::Copy(from, length)),
        1 => any::<u8>().prop_map(Edit::SetByte),
        1 => Just(Edit::Truncate),
    ];
    prop::collection::vec((any::<Index>(), edit), 1..=count)
}

fn damage(text: &str, edits: &[(Index, Edit)]) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for (at, edit) in edits {
        let size = bytes.len();
        let at = at.index(size + 1);
        let (removed, added) = match edit {
            Edit::Insert(piece) => (0, piece.as_bytes().to_vec()),
            Edit::Delete(length) => (*length, Vec::new()),
            Edit::Copy(from, length) => (
                0,
                bytes[from.index(size + 1)..]
                    .iter()
                    .take(*length)
                    .copied()
                    .collect(),
            ),
            Edit::SetByte(byte) => (1, vec![*byte]),
            Edit::Truncate => (size, Vec::new()),
        };
        bytes.splice(at..size.min(at + removed), added);
    }
    bytes
}

/// Everything that the user would see on standard error.
fn complaints(bytes: Vec<u8>) -> String {
    let read = Source::from_bytes("in.yaml", bytes)
        .and_then(|source| Manifests::from_sources([source], None));
    match read {
        Ok(manifests) => {
            assert!(
                manifests
                    .rbac()
                    .iter()
                    .all(|object| object.validate().is_ok())
            );
            manifests
                .warnings()
                .iter()
                .map(|warning| warning.render(false))
                .collect()
        }
        Err(error) => {
            let shown = error.render(false);
            assert!(
                shown.starts_with("error: ") && shown.contains("in.yaml"),
                "{shown}"
            );
            shown
        }
    }
}

fn samples() -> Vec<String> {
    let binding = "roleRef:\n  kind: Role\n  name: a\nsubjects:\n- &a\n  kind: ServiceAccount\n  name: app\n- <<: *a\n  name: \"b\"";
    let aggregation = "aggregationRule:\n  clusterRoleSelectors:\n  - matchExpressions: [{key: a, operator: Exists}]";
    vec![
        [role("a"), manifest("RoleBinding", "name: b", binding)].join("---\n"),
        manifest("ClusterRole", "name: a, labels: {a: b}", aggregation),
        format!(
            r#"{{"apiVersion": "v1", "kind": "List", "items": [{}]}}{}"#,
            json_role("a"),
            json_role("b")
        ),
        format!("NAME: a\nMANIFEST:\n---\n{}NOTES:\nhello", role("a")),
        olm::CSV.into(),
    ]
}

fn secrets() -> Vec<String> {
    let json = format!(
        r#"{{"apiVersion":"v1","data":{{"key":"{PASSWORD}"}},"kind":"Secret","metadata":{{"name":"s"}}}}"#
    );
    vec![
        format!(
            "apiVersion: v1\nkind: Secret\nmetadata:\n  name: s\nstringData:\n  key: {PASSWORD}\n  file: |\n    {PASSWORD}\n---\n{}",
            role("a")
        ),
        format!(
            "apiVersion: v1\ndata:\n  key: {PASSWORD}\nkind: Secret\nmetadata:\n  name: s\n  labels:\n    a: b\ntype: Opaque\n"
        ),
        format!(
            "apiVersion: v1\nkind: Secret\nmetadata:\n  name: s\n  labels:\n    a: b\ndata:\n  key: {PASSWORD}\n"
        ),
        format!(
            r#"{{"apiVersion":"v1","items":[{},{json}],"kind":"List"}}"#,
            json_role("a")
        ),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: std::env::var("PROPTEST_CASES").map_or(3000, |cases| cases.parse().unwrap()),
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn damaged_manifests_are_read_or_refused(text in select(samples()), edits in edits(4)) {
        let shown = complaints(damage(&text, &edits));
        prop_assert!(!shown.contains(|c: char| c.is_control() && c != '\n'), "{shown:?}");
    }

    #[test]
    fn a_damaged_secret_is_not_shown(text in select(secrets()), edits in edits(1)) {
        // Copying can move the password anywhere, and then it is no longer a Secret's data.
        if matches!(edits[0].1, Edit::Copy(..)) {
            return Ok(());
        }
        let bytes = damage(&text, &edits);
        let input = String::from_utf8_lossy(&bytes).into_owned();
        let shown = complaints(bytes);
        prop_assert!(!shown.contains(PASSWORD), "{input}\n{shown}");
    }
}

//! The parser that manifests and protocols share.

use rbacproof_source::Source;
use rbacproof_source::yaml::{self, Node};
use serde_json::json;

fn parse(text: &str) -> Node {
    yaml::parse(&Source::new("a.yaml", text)).unwrap().remove(0)
}

#[test]
fn resolves_scalars_as_kubectl_does() {
    let node = parse(
        "[~, Yes, off, n, 0x1f, 010, 1_000, -3, 08, 1e3, .5, 1.2.3, 12:30, 2024-01-02, '1', -x, yEs]",
    );
    let expected = json!([
        null,
        true,
        false,
        false,
        31,
        8,
        1000,
        -3,
        8.0,
        1000.0,
        0.5,
        "1.2.3",
        "12:30",
        "2024-01-02",
        "1",
        "-x",
        "yEs"
    ]);
    assert_eq!(node.to_json(), expected);
}

#[test]
fn keeps_scalars_as_written() {
    let node = parse("on: 1.0\nb: &x yes\nc: *x\nd:\ne: []\n");
    let written = ["on", "b", "c", "d", "e"].map(|key| node.get(key).unwrap().scalar_text());
    assert_eq!(
        written,
        [Some("1.0"), Some("yes"), Some("yes"), Some(""), None]
    );
}

#[test]
fn leaves_out_empty_documents() {
    let documents =
        yaml::parse(&Source::new("a.yaml", "---\n---\na: b\n--- c\n---\nnull\n")).unwrap();
    assert_eq!(
        documents.iter().map(Node::describe).collect::<Vec<_>>(),
        ["a mapping", "a string"]
    );
}

#[test]
fn finds_a_duplicate_key_at_any_depth() {
    let node = parse("a:\n- b: 1\n  b: 2\n");
    assert_eq!(node.duplicate_key().unwrap().span().line(), 3);
    assert_eq!(node.to_json(), json!({"a": [{"b": 2}]}));
}

#[test]
fn merges_with_the_first_mapping_winning() {
    let node = parse("a: &a {p: 1, q: 1}\nb: &b {q: 2, r: 2}\nc: {<<: [*a, *b], p: 3, '<<': 4}\n");
    assert_eq!(
        node.get("c").unwrap().to_json(),
        json!({"p": 3, "q": 1, "r": 2, "<<": 4})
    );
    assert!(node.duplicate_key().is_none());
}

//! Separators, lists, JSON, encodings and the output of other tools.

use super::*;

#[test]
fn skips_empty_documents() {
    let text = format!(
        "---\n# a comment\n--- # note\nnull\n---\n\n---#x\n{}---\n~\n",
        role("a")
    );
    assert_eq!(names(&read(&text)), ["a"]);
}

#[test]
fn rejects_input_with_no_objects() {
    for text in [
        "",
        "# nothing\n---\nnull\n",
        "[]",
        "{apiVersion: v1, kind: List, items: []}",
    ] {
        rejects(text, 0, &["no objects in `in.yaml`"]);
    }
}

#[test]
fn accepts_an_empty_file_among_others() {
    let sources = [Source::new("a.yaml", ""), Source::new("b.yaml", role("b"))];
    assert_eq!(
        names(&Manifests::from_sources(sources, None).unwrap()),
        ["b"]
    );
}

#[test]
fn rejects_what_is_not_an_object() {
    rejects("{}", 1, &["has no `kind`"]);
    rejects(
        "\nError: chart not found, sorry",
        2,
        &["has no `kind`", "leave the file out"],
    );
    rejects("some words", 1, &["must be a mapping, but is a string"]);
    rejects("kind: Role\n", 1, &["has no `apiVersion`"]);
    rejects(
        &role("a").replace("kind", "Kind"),
        1,
        &["is `Kind` meant to be `kind`?"],
    );
}

#[test]
fn rejects_content_on_the_separator_line() {
    rejects(
        &format!("{}--- {}\n", role("a"), json_role("b")),
        5,
        &["invalid document separator"],
    );
    rejects(
        &format!("{}-----\n{}", role("a"), role("b")),
        5,
        &["invalid document separator"],
    );
}

#[test]
fn reads_only_up_to_a_document_end_marker() {
    let text = format!("{}...\n{}---\n{}", role("a"), role("b"), role("c"));
    assert_eq!(
        names(&read_warning(&text, &[("ignored-document", 6)])),
        ["a", "c"]
    );

    let text = format!("{}...\n# fine\n---\n{}...\n", role("a"), role("b"));
    assert_eq!(names(&read(&text)), ["a", "b"]);
}

#[test]
fn says_when_line_ends_hide_a_separator() {
    let blames_cr = |text: String| {
        let manifests = read_warning(&text, &[("ignored-document", 6)]);
        assert_eq!(names(&manifests), ["a"]);
        manifests.warnings()[0].render(false).contains("CR alone")
    };
    let joined = |marker| format!("{}{marker}\n{}", role("a"), role("b"));
    assert!(blames_cr(joined("---").replace('\n', "\r")));
    assert!(!blames_cr(joined("...").replace('\n', "\r\n")));
}

#[test]
fn keeps_the_last_of_two_joined_files() {
    let manifests = read_warning(&(role("a") + &role("b")), &[("duplicate-key", 5)]);
    assert_eq!(names(&manifests), ["b"]);
}

#[test]
fn blames_the_missing_separator_when_joined_files_are_invalid() {
    let binding = manifest("RoleBinding", "name: b", "roleRef: {kind: Role, name: a}");
    rejects(
        &(role("a") + &binding),
        5,
        &["no `---` between them", "unknown field `rules`"],
    );
}

fn list(kind: &str, items: &str) -> String {
    let version = if kind == "List" { "apiVersion: v1" } else { V1 };
    format!("{version}\nkind: {kind}\nitems:\n{items}\n")
}

#[test]
fn reads_the_items_of_a_list() {
    let items = format!("- {}\n- {}", json_role("a"), json_role("b"));
    assert_eq!(names(&read(&list("List", &items))), ["a", "b"]);
    rejects(
        &list("List", "- metadata: {name: a}"),
        4,
        &["has no `kind`"],
    );
    rejects(
        &list("List", "- {apiVersion: v1, kind: List, items: []}"),
        4,
        &["another List"],
    );
}

#[test]
fn gives_the_items_of_a_typed_list_its_type() {
    let manifests = read(&list("ClusterRoleList", "- metadata: {name: a}"));
    assert_eq!(only(&manifests).to_string(), "ClusterRole a");
}

#[test]
fn reads_json() {
    let (a, b) = (json_role("a"), json_role("b"));
    let tabbed = a.replace('{', "{\n\t").replace(", ", ",\n\t");
    for text in [
        format!("{a}{b}"),
        format!("{tabbed}\n{b}\n"),
        format!("{a}\n---\n{b}"),
        format!("---\n{tabbed}\n---\n{b}"),
        format!("{a}\n---\n{}", role("b")),
        format!("[{a}, {b}]"),
        format!("[{a},{b}]").replace(' ', ""),
    ] {
        assert_eq!(names(&read(&text)), ["a", "b"], "{text}");
    }
    assert_eq!(names(&read(&json_role(r"\u003c\ud83d\ude00"))), ["<😀"]);
    rejects(
        &format!("{a}\n{}", b.replace("}}", "}")),
        2,
        &["invalid YAML"],
    );
}

#[test]
fn reads_byte_order_marks_and_crlf() {
    let (a, b) = (role("a"), role("b"));
    for text in [
        format!("\u{feff}{a}---\n\u{feff}{b}"),
        format!("\u{feff}{}{}", json_role("a"), json_role("b")),
        format!("{a}---\n{b}").replace('\n', "\r\n"),
    ] {
        assert_eq!(names(&read(&text)), ["a", "b"], "{text}");
    }
    rejects(
        &format!("{a}---\n{b}x: y").replace('\n', "\r\n"),
        10,
        &["unknown field `x`"],
    );
}

#[test]
fn reads_utf16_with_a_byte_order_mark() {
    for order in [u16::to_le_bytes, u16::to_be_bytes] {
        let text = format!("\u{feff}{}", role("é").replace('\n', "\r\n"));
        let bytes: Vec<u8> = text.encode_utf16().flat_map(order).collect();
        let source = Source::from_bytes("in.yaml", bytes.as_slice()).unwrap();
        assert_eq!(
            names(&Manifests::from_sources([source], None).unwrap()),
            ["é"]
        );

        let message = |bytes: &[u8]| {
            Source::from_bytes("in.yaml", bytes)
                .unwrap_err()
                .to_string()
        };
        let unmarked = Vec::from_iter(role("a").encode_utf16().flat_map(order));
        assert_eq!(
            message(&unmarked),
            "`in.yaml` has a NUL character, so it is not text"
        );
        assert_eq!(message(&bytes[..9]), "`in.yaml` is not valid UTF-16");
    }
}

#[test]
fn names_the_line_that_is_not_utf8() {
    let error = Source::from_bytes("in.yaml", b"a: b\n# caf\xe9\n").unwrap_err();
    assert_eq!(error.message(), "`in.yaml` is not valid UTF-8 on line 2");
}

#[test]
fn allows_tabs_except_as_indentation() {
    assert_eq!(
        names(&read(&role("a").replace(": ", ":\t").replace('\n', "\t\n"))),
        ["a"]
    );
    rejects(
        &format!("{V1}\nkind: Role\nmetadata:\n\tname: a\n"),
        4,
        &["indent with spaces"],
    );
}

#[test]
fn expands_anchors_within_one_document() {
    let rules = "rules:\n- &pods {apiGroups: [''], resources: [pods], verbs: [get]}\n- <<: *pods\n  verbs: [list]";
    let text = manifest("Role", "name: a", rules);
    let manifests = read(&text);
    let merged = &only(&manifests).rules[1];
    assert_eq!((&*merged.resources[0], &*merged.verbs[0]), ("pods", "list"));

    rejects(
        &format!(
            "{text}---\n{}",
            manifest("Role", "name: b", "rules: [*pods]")
        ),
        12,
        &["no such anchor"],
    );
}

#[test]
fn lets_a_merge_override_the_key_before_it() {
    let rules = "rules:\n- &pods {apiGroups: [''], resources: [pods], verbs: [get]}\n- verbs: [list]\n  <<: *pods";
    let manifests = read_warning(
        &manifest("Role", "name: a", rules),
        &[("merge-overrides-key", 6)],
    );
    assert_eq!(only(&manifests).rules[1].verbs, ["get"]);
}

#[test]
fn keeps_the_last_of_duplicate_keys() {
    let rules = "rules:\n- apiGroups: ['']\n  resources: [pods]\n  verbs: [get]\n  verbs: [list]";
    let manifests = read_warning(&manifest("Role", "name: a", rules), &[("duplicate-key", 8)]);
    assert_eq!(only(&manifests).rules[0].verbs, ["list"]);

    let json = json_role(r#"a", "name": "b"#);
    assert_eq!(names(&read_warning(&json, &[("duplicate-key", 1)])), ["b"]);
}

#[test]
fn rejects_an_unrendered_template() {
    let words = ["this is a template", "helm template"];
    rejects(
        &format!("{{{{- if .Values.rbac }}}}\n{}{{{{- end }}}}\n", role("a")),
        1,
        &words,
    );
    for name in ["{{ .Release.Name }}", "{{ include \"a.name\" . }}-reader"] {
        rejects(
            &format!("{V1}\nkind: Role\nmetadata:\n  name: {name}\n"),
            4,
            &words,
        );
    }
}

#[test]
fn names_a_merge_conflict() {
    rejects(
        &format!("{}<<<<<<< HEAD\na: b\n=======\n", role("a")),
        5,
        &["merge conflict"],
    );
}

#[test]
fn reads_the_output_of_a_helm_dry_run() {
    let header = "Release \"shop\" does not exist. Installing it now.\nNAME: shop\nLAST DEPLOYED: Mon Jan  5 10:00:00 2026\n\
        NAMESPACE: store\nSTATUS: pending-install\nREVISION: 1\n";
    let (a, b) = (role("a"), manifest("Role", "name: b", GET_PODS));
    let notes = "NOTES:\nThanks: run: this\n--- and this ---\n";
    let text =
        format!("{header}HOOKS:\n---\n{a}MANIFEST:\n---\n# Source: shop/b.yaml\n{b}\n{notes}");
    for text in [text.replace('\n', "\r\n"), text] {
        let manifests = try_read(&text, None).unwrap();
        assert_eq!(names(&manifests), ["a", "b"]);
        assert_eq!(manifests.rbac()[1].namespace, "store");
        assert_eq!(
            manifests.rbac()[1].origin.object.as_ref().unwrap().line(),
            16
        );
        assert_eq!(warnings(&manifests), []);
    }
}

#[test]
fn skips_helms_note_of_a_pulled_chart() {
    let text = format!(
        "Pulled: example.com/shop:1\nDigest: sha256:00\n---\n{}",
        role("a")
    );
    assert_eq!(names(&read(&text)), ["a"]);
}

#[test]
fn reads_a_dump() {
    let text = r#"apiVersion: v1
items:
- apiVersion: rbac.authorization.k8s.io/v1
  kind: Role
  metadata:
    annotations:
      kubectl.kubernetes.io/last-applied-configuration: |
        {"apiVersion":"rbac.authorization.k8s.io/v1","kind":"Role","metadata":{"name":"old"}}
    creationTimestamp: "2025-01-02T03:04:05Z"
    managedFields:
    - fieldsV1:
        f:metadata: {f:annotations: {.: {}}}
      manager: kubectl
    name: a
    namespace: store
    resourceVersion: "7"
    uid: 5f0c8a52-6c1d-4b7e-9a35-0d2f7c41e9b8
  rules: null
kind: List
metadata:
  resourceVersion: ""
"#;
    assert_eq!(only(&read(text)).to_string(), "Role store/a");
}

#[test]
fn rejects_a_tab_after_spaces() {
    for metadata in ["  \tname: a", "  finalizers:\n  - \torphan"] {
        let line = 4 + metadata.matches('\n').count();
        rejects(
            &format!("{V1}\nkind: Role\nmetadata:\n{metadata}\n"),
            line,
            &["indent with spaces"],
        );
    }
    read(&manifest("Role", "name: a,\n \tannotations: {a: b}", ""));
    read(&format!(
        "{V1}\nkind: Role\nmetadata:\n  name: a\n  annotations:\n    a: |\n      b\n      \tc\n"
    ));
}

#[test]
fn rejects_rbac_that_kubectl_would_read_differently() {
    let rule = "rules:\n- apiGroups: ['']\n  resources: [pods]\n  verbs: [get]";
    let hidden = format!("{rule} # note\u{2028}  resourceNames: [one]");
    rejects(
        &manifest("Role", "name: a", &hidden),
        7,
        &["invisible character"],
    );
    rejects(&role("!!binary YQ=="), 3, &["`!!binary` is not supported"]);
    rejects(&role("!!int a"), 3, &["not a `!!int`"]);

    let other = "{apiVersion: v1, kind: ConfigMap, data: {a: 'b\u{2028}c', d: !!binary YQ==}}";
    assert_eq!(names(&read(&format!("{other}\n---\n{}", role("a")))), ["a"]);
}

#[test]
fn names_what_was_pasted_in() {
    rejects(&format!("```yaml\n{}```\n", role("a")), 1, &["code fence"]);
    rejects(
        &role("a").replace("kind: ", "kind:\u{a0}"),
        2,
        &["no-break space"],
    );
    rejects(
        &format!("// roles\n{}", json_role("a")),
        1,
        &["`//` comment"],
    );
}

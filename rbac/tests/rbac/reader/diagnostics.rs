//! What an error looks like, and what it must not show.

use super::*;

fn shown(text: &str) -> String {
    try_read(text, None).unwrap_err().render(false)
}

#[test]
fn shows_file_line_cause_and_help() {
    let expected = "\
error: unknown field `Rules`
 --> in.yaml:4:1
  |
4 | Rules: []
  | ^^^^^
  |
  = help: did you mean `rules`?";
    assert_eq!(shown(&manifest("Role", "name: a", "Rules: []")), expected);
}

#[test]
fn shows_a_warnings_id_and_label() {
    let span = Source::new("a.yaml", "é: b\r\n").span(4..5);
    let warning = Diagnostic::warning("odd", "it is odd")
        .at(&span)
        .label("here");
    let expected = "warning[odd]: it is odd\n --> a.yaml:1:4\n  |\n1 | é: b\n  |    ^ here";
    assert_eq!(warning.render(false), expected);
    assert!(warning.render(true).contains('\u{1b}'));
}

#[test]
fn lists_candidates_when_none_is_close() {
    let help = |candidates: &[&str]| {
        Diagnostic::error("")
            .suggest("zebra", candidates)
            .help_text()
            .map(String::from)
    };
    assert_eq!(
        help(&["get", "list", "watch"]).unwrap(),
        "expected `get`, `list` or `watch`"
    );
    assert_eq!(help(&["get"; 13]), None);
    assert_eq!(help(&[]), None);
}

#[test]
fn cuts_a_long_line_and_keeps_its_column() {
    let text = format!(
        "[{}{{\"kind\": 7}}]",
        format!("{},", json_role("a")).repeat(500)
    );
    let shown = shown(&text);
    assert!(shown.len() < 600, "{shown}");
    assert!(
        shown.contains(&format!("in.yaml:1:{}", text.len() - 2)),
        "{shown}"
    );
}

#[test]
fn escapes_what_a_terminal_would_obey() {
    let text = manifest("Role", "name: a", "\"\\e[2J\\n::error\": a # \u{202e}");
    let error = Manifests::from_sources([Source::new("\u{1b}]0;a.yaml", text)], None).unwrap_err();
    for shown in [error.render(false), error.to_string()] {
        assert!(!shown.contains(['\u{1b}', '\u{202e}']), "{shown:?}");
        assert!(shown.contains(r"`\u{1b}[2J\n::error`"), "{shown}");
    }
}

#[test]
fn never_shows_a_secrets_data() {
    let head = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\n";
    for text in [
        format!("{head}stringData:\n  key: \"hunter2\n"),
        format!("{head}stringData:\n  key: hunter2: x\n"),
        format!("{head}stringData:\n  key: *hunter2\n"),
        format!("{head}stringData:\n  key: |\n---\nhunter2\n"),
        format!("{head}stringData:\n  key: |\n-----hunter2\n"),
        "apiVersion: v1\ndata:\n  key: [hunter2\n".into(),
        r#"{"apiVersion":"v1","data":{"key":"hunter2"},"kind":"Secret","metadata":{"name":7}}"#.into(),
        r#"{"apiVersion":"v1","kind":"SecretList","items":[{"metadata":{"name":7},"data":{"key":"hunter2"}}]}"#.into(),
    ] {
        let error = try_read(&text, None).unwrap_err();
        let shown = format!("{} {error} {error:?}", error.render(false));
        assert!(!shown.contains("hunter2"), "{shown}");
        assert!(shown.contains("--> in.yaml:") && shown.contains("may hold a Secret"), "{shown}");
    }
    let manifests = try_read(&format!("{head}stringData: {{key: hunter2}}"), None).unwrap();
    assert!(!format!("{manifests:?}").contains("hunter2"));
}

#[test]
fn shows_the_documents_around_a_secret() {
    let secret = "---\napiVersion: v1\nkind: Secret\nmetadata: {name: s}\ndata: {key: aGk=}\n---\n";
    let broken = manifest(
        "Role",
        "name: a",
        "rules: [{resources: [secrets], verb: [get]}]",
    );
    assert!(shown(&format!("{secret}{broken}{secret}")).contains("verb: [get]"));
}

#[test]
fn shows_no_line_of_a_document_too_large_to_search() {
    let text = format!(
        "a: hunter2: b\n{}kind: Secret\n",
        "# filler\n".repeat(200_000)
    );
    let shown = shown(&text);
    assert!(
        !shown.contains("hunter2") && shown.contains("too large to search"),
        "{shown}"
    );
}

//! Logs and lines that `why` cannot read are no pass.

use serde_json::json;

use super::{GRANTING, refusal, why};
use crate::audit::grant;
use crate::support::{Folder, assert_refused, run_with_input};

fn everything() -> String {
    grant("r", "eve", "", &["* * *"])
}

#[test]
fn what_is_empty_or_not_text_is_bad_input() {
    for log in ["", "\n \r\n"] {
        assert_refused(
            &run_with_input(&["why", "-"], log),
            &["<stdin>", "is empty"],
        );
    }
    let folder = Folder::with(&[]);
    for (bytes, line) in [
        (&b"PK\x03\x04\x14\0\0\0"[..], "line 1"),
        (b"BZh91AY&SY\xc1\x80\x03\xe2", "line 1"),
        (b"start\r\nI\0n\0f\0o\0", "line 2"),
    ] {
        std::fs::write(folder.path().join("log"), bytes).unwrap();
        assert_refused(&folder.run(&["why", "log"]), &["is not text", line]);
    }
    std::fs::write(folder.path().join("log"), b"caf\xe9 is open").unwrap();
    assert_eq!(folder.run(&["why", "log"]).code, 0);
}

#[test]
fn a_line_that_says_forbidden_and_is_not_understood_is_unknown() {
    let allowed = refusal("lock", "shop");
    for line in [
        "GET /api/v1/pods: 403 Forbidden token=hunter2",
        "smoking is forbidden: see the sign",
        r#"pods is forbidden: User "eve" cannot list resou..."#,
        "pods is forbidden: Us",
        "pods is forbidden:",
        r#"cannot list resource "pods" in API group "" at the cluster scope"#,
        &allowed.replace('"', ""),
        &allowed.replace("\"eve", "\"e\nve"),
        &GRANTING[..GRANTING.len() - 9],
        &GRANTING.replace("configmaps", "config\nmaps"),
    ] {
        let log = format!("{allowed}\n{line}\n{allowed}\n");
        let output = why(&log, &everything(), &["--format=json"]);
        assert_eq!(output.code, 3, "{line}: {output:#?}");
        assert_eq!(output.json()["unread"]["locations"][0]["line"], 2, "{line}");
        assert!(!output.stdout.contains("hunter2"));
        assert_eq!(why(&log, "", &[]).code, 1);
    }
    for format in ["text", "markdown", "junit", "html", "sarif"] {
        let text = why("a\nForbidden", "", &["--format", format]).stdout;
        assert!(
            text.contains("pod.log") && text.contains("cut off or reworded"),
            "{text}"
        );
    }
}

#[test]
fn the_reason_beside_a_refusal_is_part_of_it() {
    let message = refusal("lock", "shop");
    let status = json!({"message": message, "reason": "Forbidden", "code": 403});
    for log in [
        format!("{status:#}"),
        format!("Error from server (Forbidden): {message}"),
        format!("Reason: Forbidden\nHTTP response headers: {{}}\nHTTP response body: {status}"),
    ] {
        assert_eq!(why(&log, &everything(), &[]).code, 0, "{log}");
    }
}

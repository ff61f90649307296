//! The forms in which a log arrives, and logs that are of no use.

use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use super::*;
use crate::support::run_with_input;

const RECORDED: &str = include_str!("../../../examples/tutorial/audit.log");

fn learn_files(files: &[&[u8]]) -> Output {
    let folder = Folder::with(&[]);
    let names = &["a.log", "b.log"][..files.len()];
    for (name, bytes) in names.iter().zip(files) {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    folder.run(&[&["learn"], names, &FOCUS].concat())
}

fn recorded() -> Vec<Value> {
    RECORDED.lines().map(|line| line.parse().unwrap()).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn halves() -> (&'static [u8], &'static [u8]) {
    let middle = RECORDED.match_indices('\n').nth(7).unwrap().0;
    RECORDED.as_bytes().split_at(middle + 1)
}

#[test]
fn every_form_gives_the_same_protocol() {
    let utf16 = |unit: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{RECORDED}")
            .encode_utf16()
            .flat_map(unit)
            .collect::<Vec<_>>()
    };
    let list = |items: &[Value]| json!({"apiVersion": "audit.k8s.io/v1", "items": items, "kind": "EventList", "metadata": {}});
    let each = |write: &dyn Fn(&Value) -> String| {
        recorded()
            .iter()
            .map(write)
            .collect::<String>()
            .into_bytes()
    };
    let on_arrival = |event: &Value| {
        let mut event = with(event.clone(), "stage", json!("RequestReceived"));
        event
            .as_object_mut()
            .unwrap()
            .retain(|key, _| !["requestObject", "responseStatus"].contains(&key.as_str()));
        if event["verb"] == "create" {
            event["objectRef"]["name"] = json!("");
        }
        event
    };
    let (first, second) = halves();
    let mark = "\u{feff}".as_bytes();
    let forms = [
        ("gzip", gzip(RECORDED.as_bytes())),
        ("joined gzip", [gzip(first), gzip(second)].concat()),
        ("byte order marks", [mark, first, mark, second].concat()),
        (
            "CRLF and blank lines",
            RECORDED.replace('\n', "\r\n\r\n").into(),
        ),
        ("no last line break", RECORDED.trim_end().into()),
        (
            "times with an offset",
            RECORDED.replace("Z\"", "+05:30\"").into(),
        ),
        ("UTF-16LE", utf16(u16::to_le_bytes)),
        ("UTF-16BE in gzip", gzip(&utf16(u16::to_be_bytes))),
        ("EventList", list(&recorded()).to_string().into()),
        (
            "laid-out EventList",
            format!("{:#}", list(&recorded())).into(),
        ),
        (
            "webhook batches",
            each(&|event| format!("{}\n{}\n", list(std::slice::from_ref(event)), list(&[]))),
        ),
        ("array", json!(recorded()).to_string().into()),
        ("laid-out events", each(&|event| format!("{event:#}\n"))),
        (
            "two stages",
            each(&|event| format!("{}\n{event}\n", on_arrival(event))),
        ),
        (
            "stages out of order",
            each(&|event| format!("{event}\n{}\n", on_arrival(event))),
        ),
    ];
    let expected = learn_files(&[RECORDED.as_bytes()]).stdout;
    assert!(expected.contains("- create: rolebindings"));
    let outputs = forms
        .iter()
        .map(|(form, bytes)| (*form, learn_files(&[bytes])));
    let others = [
        (
            "rotated files, the newest first",
            learn_files(&[second, &gzip(first)]),
        ),
        (
            "standard input",
            run_with_input(&[&["learn", "-"], &FOCUS[..]].concat(), RECORDED),
        ),
    ];
    for (form, output) in outputs.chain(others) {
        assert_eq!(
            (&*output.stdout, &*output.stderr),
            (&*expected, ""),
            "{form}"
        );
    }
}

#[test]
fn a_cut_last_line_is_a_warning() {
    let whole = gzip(RECORDED.as_bytes());
    let cut = &RECORDED[..RECORDED.len() - 40];
    for bytes in [
        cut.as_bytes(),
        format!("{cut}\n").as_bytes(),
        &whole[..whole.len() - 12],
    ] {
        let output = learn_files(&[bytes]);
        assert!(
            output
                .stderr
                .contains("warning[cut-log]: a.log:13: the log is cut short here"),
            "{output:#?}"
        );
        assert!(
            output.stdout.contains("- create: rolebindings")
                && output.stdout.contains("# The log was cut short")
        );
    }
}

#[test]
fn a_line_that_is_broken_off_anywhere_before_the_last_is_an_error() {
    let lines = log(&events(&[
        "201 create shop secrets/a",
        "201 create shop secrets/b",
        "201 create shop secrets/c",
    ]));
    let [first, second, third] = lines.lines().collect::<Vec<_>>()[..] else {
        panic!()
    };
    for length in 1..second.len() {
        let text = format!("{first}\n{}\n{third}\n", &second[..length]);
        let focus = rbacproof_learn::Focus::new([OPERATOR], "shop");
        let error = rbacproof_learn::Log::from_reader("a.log", text.as_bytes(), focus).err();
        assert!(
            error.is_some_and(|error| error.message().starts_with("a.log:2: ")),
            "{text}"
        );
    }
}

#[test]
fn a_call_without_an_answer_is_kept() {
    let protocol = learned(&[with(
        event("200 get shop secrets/db"),
        "stage",
        json!("RequestReceived"),
    )]);
    assert_eq!(
        task(&protocol, "reconcile")[1..],
        [
            "# The log has no answer to this call.",
            "- {get: secrets/db, in: $tenant, onNotFound: []}"
        ]
    );
}

#[test]
fn what_is_not_a_log_is_refused_with_its_line_and_without_its_text() {
    let cases = [
        ("", "the log holds no audit event"),
        (
            "\n\nI0131 CANARY",
            "a.log:3: this is not an audit event in JSON",
        ),
        (
            r#"{"verb": "get", "user": "CANARY"}"#,
            "a.log:1: a field of this audit event has the wrong type",
        ),
        (r#"{"verb": CANARY}"#, "a.log:1: this is not valid JSON"),
        (
            r#"{"items": [{"apiVersion": "v1", "kind": "Event"}]}"#,
            "a.log:1: this is not an audit event",
        ),
        (
            r#"{"verb": "get", "requestReceivedTimestamp": "CANARY"}"#,
            "a.log:1: `requestReceivedTimestamp` is not a time",
        ),
    ];
    for (text, message) in cases {
        let output = learn_files(&[text.as_bytes()]);
        assert_eq!((output.code, &*output.stdout), (2, ""));
        assert!(
            output.stderr.contains(message) && !output.stderr.contains("CANARY"),
            "{output:#?}"
        );
    }
}

#[test]
fn a_user_or_tenant_that_the_log_lacks_is_an_error_that_lists_the_others() {
    let output = learn(
        &[
            by("ann", "200 get shop pods/a"),
            by("bob\n\u{1b}[2J", "200 get shop pods/a"),
        ],
        &[],
    );
    assert_eq!(output.code, 2);
    assert!(
        output.stderr.contains("ann (1)") && output.stderr.contains(r"bob\n\u{1b}[2J (1)"),
        "{output:#?}"
    );
    assert_eq!(
        learn(&events(&["200 get shop pods/a"]), &["--user", "ann"]).code,
        2
    );

    let output = learn(&events(&["200 get bakery pods/a"]), &[]);
    assert!(
        output.code == 2 && output.stderr.contains("bakery"),
        "{output:#?}"
    );
}

#[test]
fn more_calls_than_anyone_would_read_are_an_error() {
    let many: Vec<_> = (0..2001)
        .map(|number| event(&format!("200 get shop secrets/n{number}")))
        .collect();
    let output = learn(&many, &[]);
    assert!(
        output.code == 2 && output.stderr.contains("2001 different calls"),
        "{output:#?}"
    );
}

#[test]
fn the_logs_of_managed_clusters_give_the_same_protocol() {
    let wrapped = |wrap: &dyn Fn(&Value) -> Value| Vec::from_iter(recorded().iter().map(wrap));
    let lines = |records: Vec<Value>| String::from_iter(records.iter().map(|it| format!("{it}\n")));
    let mut cloudwatch = wrapped(&|event| json!({"timestamp": 1, "message": event.to_string()}));
    cloudwatch.push(json!({"logStreamName": "authenticator", "message": "level=info"}));
    let monitor = wrapped(
        &|event| json!({"category": "kube-audit", "properties": {"log": event.to_string()}}),
    );
    let table = wrapped(&|event| {
        let text = |key: &str| event.get(key).map_or("None".to_owned(), Value::to_string);
        json!({
            "AuditId": event["auditID"], "Stage": event["stage"], "RequestUri": event["requestURI"], "Verb": event["verb"],
            "User": text("user"), "ObjectRef": text("objectRef"), "ResponseStatus": text("responseStatus"),
            "RequestObject": text("requestObject"), "RequestReceivedTime": event["requestReceivedTimestamp"],
        })
    });
    let led =
        |lead: &str| String::from_iter(RECORDED.lines().map(|line| format!("{lead} {line}\n")));
    let expected = learn_files(&[RECORDED.as_bytes()]).stdout;
    for (form, text) in [
        (
            "EKS",
            format!(
                "{:#}",
                json!({"events": cloudwatch, "searchedLogStreams": []})
            ),
        ),
        ("EKS in S3", led("2025-01-31T12:00:00.000Z")),
        ("AKS, Event Hubs", json!({"records": monitor}).to_string()),
        ("AKS, storage", lines(monitor)),
        (
            "AKS, AzureDiagnostics",
            json!(wrapped(&|event| json!({"log_s": event.to_string()}))).to_string(),
        ),
        ("AKS, AKSAudit", json!(table).to_string()),
        ("OpenShift", led("master-0.example.com")),
    ] {
        let output = learn_files(&[text.as_bytes()]);
        assert_eq!(
            (&*output.stdout, &*output.stderr),
            (&*expected, ""),
            "{form}"
        );
    }
}

#[test]
fn an_entry_of_gke_is_read_from_its_method_and_resource_name() {
    let entry = |method: &str, name: &str, code: u8| {
        json!({"protoPayload": {
            "serviceName": "k8s.io", "methodName": method, "resourceName": name, "status": {"code": code},
            "authenticationInfo": {"principalEmail": OPERATOR},
        }})
    };
    let entries = [
        entry(
            "io.k8s.core.v1.secrets.get",
            "core/v1/namespaces/shop/secrets/db",
            5,
        ),
        entry(
            "io.k8s.core.v1.secrets.create",
            "core/v1/namespaces/shop/secrets/db",
            0,
        ),
        entry(
            "io.k8s.apps.v1.deployments.status.update",
            "apps/v1/namespaces/shop/deployments/web/status",
            0,
        ),
        entry(
            "io.k8s.core.v1.namespaces.patch",
            "core/v1/namespaces/shop/namespaces/shop",
            0,
        ),
        entry("io.k8s.get", "version", 0),
    ];
    let output = learn_files(&[json!(entries).to_string().as_bytes()]);
    let expected = [
        "- get: secrets/db",
        "  in: $tenant",
        "  onNotFound: [{create: secrets/db, in: $tenant}]",
        "- {update: deployments.apps/web, in: $tenant, subresource: status}",
        "- patch: namespaces/$tenant",
    ];
    assert_eq!(task(&output.stdout, "reconcile")[1..], expected);
    let writes = learn_files(&[json!(entries[1..4]).to_string().as_bytes()]);
    assert!(
        writes.code == 3 && writes.stderr.contains("warning[unlogged-reads]"),
        "{writes:#?}"
    );
}

#[test]
fn a_log_that_starts_anywhere_in_a_line_is_like_one_that_ends_so() {
    let first = RECORDED.find('\n').unwrap();
    for start in 1..first {
        let focus = rbacproof_learn::Focus::new([OPERATOR], "shop");
        let log = rbacproof_learn::Log::from_reader("a.log", &RECORDED.as_bytes()[start..], focus);
        let warnings = log
            .unwrap_or_else(|error| panic!("{start}: {error}"))
            .warnings();
        assert_eq!(
            warnings[0].message(),
            "a.log:1: the log starts in the middle of an event"
        );
    }
}

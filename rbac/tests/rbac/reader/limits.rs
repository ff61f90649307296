//! Input that would otherwise take all the stack or memory.

use super::*;

#[test]
fn refuses_deep_nesting() {
    let words = ["nested deeper than the limit of 200 levels"];
    rejects(&"[".repeat(100_000), 1, &words);
    rejects(&("[".repeat(100_000) + &"]".repeat(100_000)), 1, &words);
    rejects(&"- ".repeat(100_000), 1, &words);
}

#[test]
fn reads_nesting_up_to_the_limit() {
    let nested = "[".repeat(199) + &"]".repeat(199);
    read(&format!(
        "{}---\napiVersion: example.com/v1\nkind: Deep\nspec: {nested}",
        role("a")
    ));
}

#[test]
fn counts_nesting_through_aliases() {
    let (open, close) = ("[".repeat(150), "]".repeat(150));
    rejects(
        &format!("a: &a {open}{close}\nb: {open}*a{close}"),
        2,
        &["nested deeper"],
    );
}

#[test]
fn refuses_an_alias_inside_its_own_anchor() {
    rejects("a: &a [*a]", 1, &["inside its own anchor"]);
}

#[test]
fn refuses_aliases_that_multiply() {
    let mut text = String::from("l0: &l0 x\n");
    for level in 1..12 {
        text += &format!(
            "l{level}: &l{level} [{}]\n",
            format!("*l{},", level - 1).repeat(10)
        );
    }
    rejects(
        &text,
        7,
        &["aliases expand to more than the limit of 64 MiB"],
    );
}

#[test]
fn shares_the_alias_limit_between_files() {
    let text = format!(
        "{{apiVersion: v1, kind: Pod, a: &a {}, b: [{}]}}",
        "x".repeat(100_000),
        "*a,".repeat(400)
    );
    let read = |count| Manifests::from_sources(vec![Source::new("a.yaml", &*text); count], None);
    assert!(read(1).is_ok());
    assert!(read(2).unwrap_err().message().contains("aliases expand"));
}

#[test]
fn refuses_a_huge_file_without_reading_it() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len((512 << 20) + 1).unwrap();
    assert!(
        Source::read(file.path())
            .unwrap_err()
            .message()
            .ends_with("larger than the limit of 512 MiB")
    );
}

#[test]
fn reads_a_rule_of_a_trillion_combinations() {
    let list = |prefix: &str| {
        (0..1000)
            .map(|n| format!("{prefix}{n},"))
            .collect::<String>()
    };
    let rule = format!(
        "{{apiGroups: [{}], resources: [{}], resourceNames: [{}], verbs: [{}]}}",
        list("g"),
        list("r"),
        list("n"),
        list("verb")
    );
    let manifests = read(&manifest(
        "ClusterRole",
        "name: a",
        &format!("rules: [{rule}]"),
    ));
    assert_eq!(only(&manifests).rules[0].verbs.len(), 1000);
}

#[test]
fn refuses_an_operator_that_multiplies_by_its_targets() {
    let names = (0..3000)
        .map(|n| format!("n{n}"))
        .collect::<Vec<_>>()
        .join(",");
    let text = olm::CSV
        .replace(
            "namespace: placeholder",
            &format!("annotations: {{olm.targetNamespaces: '{names}'}}"),
        )
        .replace("[pods]", &format!("[{names}]"));
    rejects(&text, 3, &["limit of 5000000 entries"]);
}

#[test]
fn refuses_a_type_that_no_server_could_have() {
    rejects(
        &format!(
            "apiVersion: v1\nkind: {}List\nitems: [{{}}]",
            "A".repeat(400)
        ),
        1,
        &["limit of 317 bytes"],
    );
}

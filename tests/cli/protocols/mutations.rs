//! A damaged protocol gets an answer or a clear error, and never a panic.
//!
//! The damage is done word by word and line by line, so that much of it gets past the YAML reader,
//! which has such a test of its own.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};
use rbacproof_model::{Faults, Plugin, Protocol, Setup};
use rbacproof_properties::{Options, Verdict, check};
use rbacproof_rbac::Manifests;
use rbacproof_source::{Diagnostic, Source};
use rbacproof_traces::{Format, Report, Suite, TextOptions};

use super::schema::{Validator, files_with};

#[rustfmt::skip]
const WORDS: &[&str] = &[
    "", "null", "[]", "{}", "0", "true", "error", "self", "\"\"", "'*'", "'a/b/c'", "é", "\"\\e[2J\"", "\u{f8f0}",
    "$", "$$", "'${'", "$random", "$otherTenant", "$tenant-$random", "pods", "pods/$random", "namespaces",
    "namespaces/$random", "events", "clusterroles.rbac.authorization.k8s.io", "roles.rbac.authorization.k8s.io/$random",
    "tokenreviews.authentication.k8s.io", "apply", "delete", "deletecollection", "update", "owner", "addFinalizer",
    "subresource", "eviction", "object", "gone", "deleting", "abort", "ignore", "requeue",
];

#[derive(Clone, Debug)]
enum Edit {
    Put(&'static str),
    /// Puts in another word of the same file that stands in the same position: a key for a key.
    Borrow(Index),
    DeleteLine,
    CopyLine(Index),
    Truncate,
}

fn edits() -> impl Strategy<Value = Vec<(Index, Edit)>> {
    let edit = prop_oneof![
        6 => select(WORDS).prop_map(Edit::Put),
        8 => any::<Index>().prop_map(Edit::Borrow),
        6 => Just(Edit::DeleteLine),
        3 => any::<Index>().prop_map(Edit::CopyLine),
        1 => Just(Edit::Truncate),
    ];
    let edits = |count| prop::collection::vec((any::<Index>(), edit.clone()), count);
    // Few short protocols survive two edits, and only those that survive reach the checker.
    prop_oneof![3 => edits(1), 1 => edits(2)]
}

fn damage(text: &str, (at, edit): &(Index, Edit)) -> String {
    let words = text.split([' ', '\n', ',', '{', '}', '[', ']']);
    let words: Vec<_> = words.filter(|word| word.len() > 1).collect();
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    if words.is_empty() {
        return text.to_owned();
    }
    let (word, line) = (*at.get(&words), *at.get(&lines));
    let is_key = word.ends_with(':');
    let (old, new) = match edit {
        Edit::Put(new) if is_key => (word, format!("{new}:")),
        Edit::Put(new) => (word, (*new).to_owned()),
        Edit::Borrow(from) => {
            let alike: Vec<_> = words
                .iter()
                .filter(|it| it.ends_with(':') == is_key)
                .collect();
            (word, from.get(&alike).to_string())
        }
        Edit::DeleteLine => (line, String::new()),
        Edit::CopyLine(from) => (line, [*from.get(&lines), line].concat()),
        Edit::Truncate => return text[..word.as_ptr().addr() - text.as_ptr().addr()].to_owned(),
    };
    let start = old.as_ptr().addr() - text.as_ptr().addr();
    [&text[..start], &new, &text[start + old.len()..]].concat()
}

fn report(setup: &Setup) -> Result<String, Diagnostic> {
    let mut options = Options {
        max_states: Some(150),
        ..Options::default()
    };
    let report = Report::new(&check(setup, &options)?);
    // These protocols have finalizers and owners, which the oracles' random ones lack.
    if report.verdict == Verdict::Proved {
        options.reduction = false;
        let whole = Report::new(&check(setup, &options)?);
        assert_ne!(whole.verdict, Verdict::Violated);
    }
    Ok(Suite::from(report).render(Format::Text, TextOptions::default()))
}

#[test]
fn a_damaged_protocol_is_checked_or_refused() {
    let validator = Validator::of("protocol");
    let samples = files_with("actors:");
    let grants = Source::new("m.yaml", super::role("get,list,create,update,delete *.*"));
    let manifests = Manifests::from_sources([grants], None).unwrap();
    let answers = std::cell::Cell::new(0);
    let cases = std::env::var("PROPTEST_CASES").map_or(1000, |cases| cases.parse().unwrap());
    let mut runner = TestRunner::new(ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    });
    let test = |(sample, edits, harder): (Source, Vec<_>, bool)| {
        let text = edits
            .iter()
            .fold(sample.text().to_owned(), |text, edit| damage(&text, edit));
        let source = Source::new("p.yaml", text);
        let result = Protocol::parse(&source, &[]).and_then(|protocol| {
            validator.check(&source).unwrap();
            let mut setup = Setup::new(protocol, manifests.clone());
            if harder {
                (setup.tenants, setup.faults) = (2, Faults::ALL);
                setup.admission = vec![Plugin::OwnerReferencesPermissionEnforcement];
            }
            report(&setup)
        });
        answers.set(answers.get() + u32::from(result.is_ok()));
        let shown = result.unwrap_or_else(|error| {
            assert!(error.to_string().starts_with("p.yaml:"), "{error}");
            error.render(false)
        });
        prop_assert!(
            !shown.contains(|c: char| c.is_control() && c != '\n'),
            "{shown:?}"
        );
        // The tag that keeps a tenant or a generated name apart from what users write.
        prop_assert!(!shown.contains("q0z9hidden"), "{shown}");
        Ok(())
    };
    runner
        .run(&(select(samples), edits(), any::<bool>()), test)
        .unwrap();
    assert!(
        (cases / 5..cases * 4 / 5).contains(&answers.get()),
        "{answers:?}"
    );
}

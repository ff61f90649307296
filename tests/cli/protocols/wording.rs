//! What a report says beside its verdict.

use super::{BASE, Scenario};

#[test]
fn a_grant_is_not_said_to_prove_what_stays_unknown() {
    let scenario = Scenario {
        task: "[{list: pods}, {list: widgets.example.com}]",
        grants: "list widgets.example.com",
        ..BASE
    };
    assert_eq!(scenario.report()["curable"], true);
    let doubted = Scenario {
        args: "--no-assumptions",
        ..scenario
    };
    let report = doubted.report();
    assert_eq!(report["verdict"], "violated");
    assert_eq!(report["curable"], false);
    assert_eq!(report["fix"]["verdict"], "unknown");
}

#[test]
fn a_curly_quote_gets_a_warning_in_a_name_and_none_in_free_text() {
    let warns = |task, goal| {
        let scenario = Scenario {
            task,
            goal,
            grants: "* *.*",
            ..BASE
        };
        scenario.warnings().contains(&"curly-quote".to_owned())
    };
    assert!(warns("[{get: secrets/“key”, in: default}]", BASE.goal));
    assert!(warns("[{list: secrets, in: ‘default’}]", BASE.goal));
    assert!(!warns(
        "[{create: configmaps/c, in: default, object: {data: {motto: it’s fine}}}]",
        "{done: operator.run, symptom: it’s stuck}"
    ));
}

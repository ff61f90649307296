//! The HTML report, as text. `tests/web` tries it in a browser.

use rbacproof_traces::{Format, TextOptions};

use super::hostile::hostile;
use super::{assert_snapshot, check, quota, suites};

/// Without the style and the script, which are the same on every page.
fn content(page: &str) -> &str {
    &page[page.find("<header").unwrap()..page.rfind("<script").unwrap()]
}

#[test]
fn a_violation() {
    let folder = quota();
    assert_eq!(check(&folder, "violated.yaml -o report.html").code, 1);
    let page = std::fs::read_to_string(folder.path().join("report.html")).unwrap();
    assert!(page.starts_with("<!doctype html>") && page.ends_with("</html>\n"));
    assert_snapshot("violated-html", content(&page));
}

#[test]
fn in_a_suite_only_the_checks_that_fail_start_open() {
    let page = suites::suite().render(Format::Html, TextOptions::default());
    let checks = page.split("<details class=\"check\"").skip(1);
    let open: Vec<_> = checks.map(|check| check.starts_with(" open")).collect();
    assert_eq!(open, [false, false, true]);
    assert!(page.contains("<h1>3 checks: 1 failed, 2 passed</h1>"));
}

#[test]
fn names_stay_text() {
    let page = hostile("html").stdout;
    assert!(page.contains("&#60;script&#62;"));
    assert_eq!(page.matches("<script").count(), 1);
    let is_hidden = |character: char| character.is_control() || character == '\u{202e}';
    assert!(!page.lines().any(|line| line.contains(is_hidden)));
}

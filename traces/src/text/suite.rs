//! A suite as text: the reports that need reading, then a line for each check.

use super::TextOptions;
use super::page::{BAD, BOLD, GOOD, PLAIN, Page, WARN};
use crate::{Check, Outcome, Suite};

pub(crate) fn render(suite: &Suite, options: TextOptions) -> String {
    if let Some(check) = suite.lone() {
        return check.report.to_text(options);
    }
    let mut text = String::new();
    for check in suite.checks() {
        if options.all_steps || !check.fails_as_expected() {
            text += &title(check, options);
            text += &check.report.to_text(options);
            text.push('\n');
        }
    }
    text + &summary(suite, options)
}

fn title(check: &Check, options: TextOptions) -> String {
    let mut page = Page::new(options.colour);
    page.line(0, &[(BOLD, &format!("== {}", check.name))]);
    page.finish()
}

fn summary(suite: &Suite, options: TextOptions) -> String {
    let mut page = Page::new(options.colour);
    page.line(0, &[(BOLD, &suite.tally())]);
    for check in suite.checks() {
        let outcome = check.outcome();
        let style = match outcome {
            Outcome::Passed => GOOD,
            Outcome::Undecided => WARN,
            Outcome::Failed => BAD,
        };
        page.line(
            2,
            &[
                (style, &format!("{:<11}", outcome.word().to_uppercase())),
                (BOLD, &check.name),
                (PLAIN, &format!(": {}", check.summary())),
            ],
        );
    }
    page.finish()
}

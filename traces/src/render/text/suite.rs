//! A suite as text: the reports that need reading, then a line for each check.

use super::TextOptions;
use super::page::{BOLD, PLAIN, Page, WARN};
use crate::render::tone::Tone;
use crate::report::answer::NamedAnswer;
use crate::report::baseline::News;
use crate::report::changes::{Changes, Line};
use crate::{Check, Suite};

pub(crate) fn render(suite: &Suite, options: TextOptions) -> String {
    let checks = suite
        .checks()
        .iter()
        .map(|it| (&it.name, it.is_worth_reading(), body(it, options)));
    let answers = suite
        .answers
        .iter()
        .map(|it| (&it.name, it.is_worth_reading(), answer(it, options)));
    let mut text = String::new();
    for (name, is_worth_reading, body) in checks.chain(answers) {
        if suite.is_lone() {
            return body;
        } else if options.all_steps || is_worth_reading {
            text += &(title(name, options) + &body + "\n");
        }
    }
    text + &summary(suite, options)
}

/// The report, and then what changed since the baseline.
pub(crate) fn body(check: &Check, options: TextOptions) -> String {
    check.report.to_text(options) + &changes(check.changes.as_ref().map(Changes::lines), options)
}

/// As [`body`].
pub(crate) fn answer(named: &NamedAnswer, options: TextOptions) -> String {
    let report = super::answer::render(&named.answer, options);
    report + &changes(named.news.as_ref().map(News::lines), options)
}

fn changes(lines: Option<Vec<Line>>, options: TextOptions) -> String {
    let Some(lines) = lines else {
        return String::new();
    };
    let mut page = Page::new(options.colour);
    page.heading("Since the baseline", "");
    if lines.is_empty() {
        page.line(2, &[(PLAIN, "nothing changed")]);
    }
    for line in lines {
        let style = Tone::of_trend(&line.trend).style();
        let label = format!("{:<19}", line.label);
        let colon = if line.note.is_empty() { "" } else { ": " };
        page.line(
            2,
            &[
                (style, &label),
                (BOLD, &line.subject),
                (PLAIN, colon),
                (PLAIN, &line.note),
            ],
        );
    }
    page.finish()
}

fn title(name: &str, options: TextOptions) -> String {
    let mut page = Page::new(options.colour);
    page.line(0, &[(BOLD, &format!("== {name}"))]);
    page.finish()
}

fn summary(suite: &Suite, options: TextOptions) -> String {
    let mut page = Page::new(options.colour);
    page.line(0, &[(BOLD, &suite.tally())]);
    for member in suite.members() {
        let style = Tone::of_outcome(member.outcome).style();
        let word = format!("{:<11}", member.outcome.word().to_uppercase());
        let summary = format!(": {}", member.summary);
        page.line(2, &[(style, &word), (BOLD, member.name), (PLAIN, &summary)]);
    }
    for name in &suite.dropped {
        let note = ": in the baseline, and no longer checked";
        page.line(2, &[(WARN, "DROPPED    "), (BOLD, name), (PLAIN, note)]);
    }
    page.finish()
}

//! The report for a terminal: the verdict first, then the causes, then the evidence.

mod audit;
mod hints;
mod lesson;
mod page;
mod run;
pub(crate) mod suite;

use rbacproof_properties::{Effect, Verdict};

use self::page::{BAD, BOLD, DIM, GOOD, PLAIN, Page, WARN};
use crate::{MissingPermission, PropertyReport, Report, wording};

/// How to lay out the text.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct TextOptions {
    /// Use ANSI colours.
    pub colour: bool,
    /// Show the steps that do not bear on the verdict too.
    pub all_steps: bool,
}

impl Report {
    /// The report as text for people. Warnings are left out: they belong on standard error.
    pub fn to_text(&self, options: TextOptions) -> String {
        let mut page = Page::new(options.colour);
        self.properties
            .iter()
            .for_each(|property| headline(&mut page, property));
        for run in self.counterexamples() {
            run::refusals(&mut page, run.trace, &self.missing);
            run::story(&mut page, &run, options.all_steps);
        }
        missing(&mut page, self);
        hints::hints(&mut page, self);
        advice(&mut page, self);
        coverage(&mut page, self);
        page.finish()
    }
}

fn headline(page: &mut Page, property: &PropertyReport) {
    let style = match property.verdict {
        Verdict::Proved => GOOD,
        Verdict::Violated => BAD,
        Verdict::Unknown => WARN,
    };
    let verdict = wording::verdict(property.verdict).to_uppercase();
    page.line(
        0,
        &[
            (style, &format!("{verdict:<10}")),
            (BOLD, &property.name),
            (PLAIN, ": "),
            (PLAIN, property.meaning()),
        ],
    );
    if let Some(symptom) = &property.symptom {
        page.line(2, &[(DIM, "symptom "), (BOLD, symptom)]);
    }
    for (index, problem) in property.problems.iter().enumerate() {
        page.line(
            2,
            &[
                (DIM, if index == 0 { "because " } else { "        " }),
                (PLAIN, problem),
            ],
        );
    }
}

fn missing(page: &mut Page, report: &Report) {
    if report.missing.is_empty() {
        return;
    }
    page.heading("Missing permissions", report.prospect());
    let mut users: Vec<&str> = Vec::new();
    for MissingPermission { permission, .. } in &report.missing {
        if !users.contains(&permission.user.as_str()) {
            users.push(&permission.user);
        }
    }
    for user in users {
        page.line(2, &[(PLAIN, user)]);
        for missing in report
            .missing
            .iter()
            .filter(|missing| missing.permission.user == user)
        {
            let style = if missing.effect == Effect::Blocks {
                BAD
            } else {
                WARN
            };
            let effect = format!("{:<10}", wording::effect(missing.effect));
            let why = missing
                .reason
                .explanation()
                .map(|why| format!("  ({why})"))
                .unwrap_or_default();
            page.line(
                4,
                &[
                    (style, &effect),
                    (BOLD, &missing.permission.request().to_string()),
                    (DIM, &why),
                ],
            );
        }
    }
}

fn advice(page: &mut Page, report: &Report) {
    let mut advice = report.advice();
    if report
        .fix
        .as_ref()
        .is_some_and(|fix| fix.verdict == Verdict::Proved)
    {
        let has_edits = report
            .hints()
            .iter()
            .any(|(hint, _)| !hint.edits.is_empty());
        advice.push(if has_edits {
            "Make these edits, or run `rbacproof fix --correct --diff` in place of `check` to have them checked."
        } else {
            "Run `rbacproof fix` in place of `check` for the least objects that grant what is missing."
        });
    }
    if !advice.is_empty() {
        page.heading("What to do", "");
    }
    for sentence in advice {
        page.line(2, &[(PLAIN, sentence)]);
    }
}

fn coverage(page: &mut Page, report: &Report) {
    page.heading("Covered", "");
    let explored = format!(
        "{}, {} explored",
        report.protocol,
        wording::count(report.states, "state")
    );
    for (heading, lines) in [("protocol", vec![explored])]
        .into_iter()
        .chain(report.coverage.rows())
    {
        for (index, line) in lines.iter().enumerate() {
            page.line(
                2,
                &[
                    (
                        DIM,
                        &format!("{:<14}", if index == 0 { heading } else { "" }),
                    ),
                    (PLAIN, line),
                ],
            );
        }
    }
}

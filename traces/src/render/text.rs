//! The report for a terminal: the verdict first, then the causes, then the evidence.

pub(crate) mod answer;
mod brief;
mod hints;
mod lesson;
mod page;
mod run;
pub(crate) mod suite;

use indexmap::IndexMap;
use rbacproof_properties::{Effect, Verdict};

use self::page::{BOLD, DIM, PLAIN, Page};
use super::tone::Tone;
use crate::report::wording;
use crate::{PropertyReport, Report};

/// How to lay out the text.
#[derive(Clone, Copy, Debug, Default)]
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
            .for_each(|property| headline(&mut page, self, property));
        for run in self.counterexamples() {
            run::refusals(&mut page, run.trace, &self.missing);
            run::steps(&mut page, &run, options.all_steps);
        }
        missing(&mut page, self);
        hints::hints(&mut page, &self.missing);
        advice(&mut page, self);
        coverage(&mut page, self);
        page.finish()
    }
}

fn headline(page: &mut Page, report: &Report, property: &PropertyReport) {
    let style = Tone::of_verdict(&property.verdict).style();
    let verdict = format!("{:<10}", wording::verdict(property.verdict).to_uppercase());
    let (name, meaning) = (&property.name, format!(": {}", report.meaning(property)));
    page.line(0, &[(style, &verdict), (BOLD, name), (PLAIN, &meaning)]);
    if let Some(symptom) = &property.symptom {
        page.line(2, &[(DIM, "symptom "), (BOLD, symptom)]);
    }
    page.labelled(2, (DIM, "because "), PLAIN, &property.problems);
}

fn missing(page: &mut Page, report: &Report) {
    if report.missing.is_empty() {
        return;
    }
    page.heading("Missing permissions", report.effect_of_granting());
    for (user, permissions) in report.missing_by_user() {
        page.line(2, &[(PLAIN, user)]);
        // An installer can lack thousands, so those share lines.
        let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
        for (index, it) in permissions.into_iter().enumerate() {
            let key = (
                it.effect == Effect::Blocks,
                it.reason.explanation(),
                (!report.is_installation).then_some(index),
            );
            groups.entry(key).or_default().push(it);
        }
        for alike in groups.values() {
            let style = Tone::of_effect(&alike[0].effect).style();
            let effect = format!("{:<10}", wording::effect(alike[0].effect));
            let why = alike[0].reason.explanation();
            let why = why.map_or_else(String::new, |why| format!("  ({why})"));
            for line in wording::folded(alike.iter().map(|it| it.permission.request())) {
                page.line(4, &[(style, &effect), (BOLD, &line), (DIM, &why)]);
            }
        }
    }
}

fn advice(page: &mut Page, report: &Report) {
    let mut advice = report.advice();
    if !report.is_installation && report.fix.iter().any(|fix| fix.verdict == Verdict::Proved) {
        let has_edits = report.hints().iter().any(|(it, _)| !it.edits.is_empty());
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
    let states = wording::count(report.states, "state");
    let protocol = (
        "protocol",
        vec![format!("{}, {states} explored", report.protocol)],
    );
    for (heading, lines) in [protocol].into_iter().chain(report.coverage.rows()) {
        page.labelled(2, (DIM, &format!("{heading:<14}")), PLAIN, &lines);
    }
}

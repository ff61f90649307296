//! The report as one page that needs nothing else: for a design review, a browser or a printer.

mod explorer;
mod needs;
mod run;

use askama::Template;
use rbacproof_properties::{Effect, Verdict};
use rbacproof_source::{printable, some_of};

pub use self::explorer::explorer_page;
use self::needs::Holder;
use self::run::Run;
use super::tone::Tone;
use crate::report::suite::Member;
use crate::report::wording;
use crate::{Check, Grant, Outcome, Permission, Reason, Suite};

const THEME: &str = include_str!("../../templates/theme.css");
const STYLE: [&str; 4] = [
    THEME,
    include_str!("../../templates/report.css"),
    include_str!("../../templates/diagram.css"),
    include_str!("../../templates/inspector.css"),
];
const SCRIPT: &str = include_str!("../../templates/report.js");

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    suite: &'a Suite,
    /// Its only member, if it is not a project's.
    lone: Option<Member<'a>>,
    sections: Vec<Section<'a>>,
    /// The level of the headings in a section.
    level: usize,
    all_steps: bool,
}

/// All that is shown of one check.
struct Section<'a> {
    check: &'a Check,
    runs: Vec<Run<'a>>,
    holders: Vec<Holder<'a>>,
}

/// The most permissions, or files, that the first screen names.
const MAX_NAMED: usize = 6;

impl Section<'_> {
    /// The verdict, unless that alone would mislead about whether the check passes.
    fn headline(&self) -> &'static str {
        let check = self.check;
        if check.expects_proof() && !check.fails_on_degradation() {
            wording::verdict(check.report.verdict)
        } else {
            check.outcome().word()
        }
    }

    /// The permissions that block, each with its user, and how many more there are.
    fn blockers(&self) -> (Vec<&Permission>, usize) {
        let missing = self.check.report.missing.iter();
        let blocking = missing.filter(|it| it.effect == Effect::Blocks);
        let mut permissions = Vec::from_iter(blocking.map(|it| &it.permission));
        let more = permissions.len().saturating_sub(MAX_NAMED);
        permissions.truncate(MAX_NAMED);
        (permissions, more)
    }

    fn manifests(&self) -> String {
        match self.check.report.coverage.manifests.as_slice() {
            [] => "none".to_owned(),
            files => some_of(files.to_vec(), MAX_NAMED, ", "),
        }
    }
}

pub(crate) fn render(suite: &Suite, all_steps: bool) -> String {
    let sections = suite.checks().iter().map(|check| Section {
        check,
        runs: Run::all(&check.report),
        holders: Holder::all(&check.report),
    });
    finish(&Page {
        suite,
        lone: suite.members().find(|_| suite.is_lone()),
        sections: sections.collect(),
        level: if suite.is_lone() { 2 } else { 3 },
        all_steps,
    })
}

/// Templates escape markup. This escapes what is left: marks that hide or reorder text.
fn finish(page: &impl Template) -> String {
    // Only a `Display` that fails can fail a template, and none of ours does.
    let html = page.render().unwrap_or_default();
    let lines = html.lines().map(|line| printable(line).into_owned() + "\n");
    lines.collect()
}

/// The pieces of a sentence, and whether each is in backticks. Those stay, since a name may hold some.
fn pieces(sentence: &str) -> Vec<(bool, &str)> {
    let (mut pieces, mut rest) = (Vec::new(), sentence);
    while let Some(start) = rest.find('`')
        && let Some(length) = rest[start + 1..].find('`')
    {
        let (piece, after) = rest.split_at(start + length + 2);
        pieces.extend([(false, &piece[..start]), (true, &piece[start..])]);
        rest = after;
    }
    pieces.push((false, rest));
    pieces
}

impl Reason {
    /// What a step takes the permission for.
    fn purpose(self) -> &'static str {
        match self {
            Self::Call => "to make the call",
            Self::Watch => "to see changes at once",
            Self::Escalation => "to pass the escalation check",
            Self::Bind => "to bind a role that does not exist yet",
            Self::OwnerReference => "to set an owner reference",
            Self::Review => "for the user under review",
            Self::Admission => "to get past admission",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_backtick_is_dropped() {
        assert_eq!(
            pieces("a `b`c`"),
            [(false, "a "), (true, "`b`"), (false, "c`")]
        );
    }
}

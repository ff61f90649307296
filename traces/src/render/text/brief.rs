//! Findings that do not fail a command, in a line for each condition.

use anstyle::Style;
use indexmap::{IndexMap, IndexSet};
use rbacproof_source::some_of;

use super::page::{BOLD, DIM, PLAIN, Page};
use crate::render::tone::Tone;
use crate::report::wording;
use crate::{Confidence, Finding, Title};

const MAX_LINES: usize = 11;
const MAX_PERMISSIONS: usize = 2;

/// Those that an install may well meet come first, and those that a setting turns off last.
pub(super) fn findings(page: &mut Page, mut findings: Vec<&Finding>) {
    findings.sort_by_key(|it| {
        (
            it.listing.folded_under.is_some(),
            it.confidence == Confidence::Doubtful,
            std::cmp::Reverse(it.severity),
        )
    });
    let mut alike = IndexMap::<_, Vec<_>>::new();
    for finding in findings {
        let when = match &finding.listing.folded_under {
            Some(setting) => Some(format!(
                "  with another {}",
                setting.trim_start_matches("the ")
            )),
            None => finding.condition.as_ref().map(|it| format!("  when {it}")),
        };
        let kind = (finding.confidence == Confidence::Doubtful).then_some(finding.rule.id);
        alike.entry((when, kind)).or_default().push(finding);
    }
    let line = |((when, _), all): ((Option<String>, _), Vec<&Finding>)| {
        let (mut requests, mut others) = (IndexSet::new(), IndexSet::new());
        for finding in &all {
            match &finding.listing.title {
                Title::Permission(request) => requests.insert(request.clone().in_namespace("")),
                Title::Phrase(text) => others.insert(text.clone()),
                Title::Message => others.insert(finding.message.clone()),
            };
        }
        let most = if others.is_empty() {
            MAX_PERMISSIONS
        } else {
            1
        };
        let title = some_of(
            wording::folded(requests).into_iter().chain(others),
            most,
            "; ",
        );
        let place = String::from_iter(all[0].location().map(|it| format!("  {it}")));
        vec![
            (
                Tone::of_finding(all[0]).style(),
                format!("{:<10}", all[0].listing.label),
            ),
            (BOLD, title),
            (PLAIN, when.unwrap_or_default()),
            (DIM, place),
        ]
    };
    if !alike.is_empty() {
        page.heading("Minor or conditional", "");
    }
    lines(page, alike.into_iter().map(line).collect(), MAX_LINES);
}

/// At most `most` lines, of which the last may count the rest.
pub(super) fn lines(page: &mut Page, mut all: Vec<Vec<(Style, String)>>, most: usize) {
    if all.len() > most {
        let rest = all.split_off(most - 1).len();
        all.push(vec![(DIM, format!("and {rest} more"))]);
    }
    for line in &all {
        page.line(
            2,
            &Vec::from_iter(line.iter().map(|(style, text)| (*style, text.as_str()))),
        );
    }
}

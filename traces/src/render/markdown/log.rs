//! The refusals in a log as a comment on an issue or a pull request.

use super::{Page, block, code, prose};
use crate::LogReport;
use crate::report::log::Unread;

pub(super) fn write(page: &mut Page, report: &LogReport) {
    let rows = report.refusals.iter().map(|it| {
        let state = if it.stands { "**refused**" } else { "allowed" };
        let what = if it.needs.is_empty() {
            it.message.clone()
        } else {
            it.headline()
        };
        let note = it.note.as_deref().map(prose).unwrap_or_default();
        [state.to_owned(), code(&what), prose(&it.sightings()), note]
    });
    if !report.refusals.is_empty() {
        page.table(["Now", "Refusal", "Seen", "Note"], rows);
    }
    if let Some(places) = report.unread.places() {
        page.blocks.push(format!(
            "Not understood: {}. {}",
            prose(&places),
            Unread::ADVICE
        ));
    }
    page.blocks.push(LogReport::CAVEAT.to_owned());
    page.hints(&report.missing);
    if let Some(fix) = &report.fix {
        page.heading("The fix");
        page.blocks.push(block("yaml", &fix.yaml));
    }
}

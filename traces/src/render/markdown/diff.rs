//! A diff as a pull-request comment: the dangerous changes first, and never too long to post.

use rbacproof_source::some_of;

use super::{Page, code, prose};
use crate::DiffReport;

const MAX_HOLDERS: usize = 5;

pub(super) fn write(page: &mut Page, report: &DiffReport) {
    super::audit::unknown(page, &report.unknown);
    if !report.escalations.is_empty() {
        page.heading("⚠️ New in `rbacproof audit`");
        super::audit::findings(page, &report.escalations);
    }
    for (holders, rows) in report.sections() {
        page.heading(&some_of(holders.into_iter().map(code), MAX_HOLDERS, ", "));
        let rows = rows.into_iter().map(|row| {
            let danger = row.danger.map(|danger| format!("⚠️ {danger}"));
            let notes = Vec::from_iter(danger.into_iter().chain(row.note.as_deref().map(prose)));
            let change = if row.is_gain { "**gains**" } else { "loses" };
            [
                change.to_owned(),
                code(&row.permissions),
                code(&row.origin),
                notes.join("<br>"),
            ]
        });
        page.table(["Change", "Permission", "From", "Note"], rows);
    }
    page.blocks.extend(report.limits.iter().map(|it| prose(it)));
}

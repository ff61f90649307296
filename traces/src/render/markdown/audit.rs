//! An audit, for a pull-request comment or a job summary.

use super::{Page, block, code, prose};
use crate::AuditReport;
use crate::report::audit::Entry;
use crate::report::doubt::Unknown;
use crate::report::wording;

pub(super) fn write(page: &mut Page, report: &AuditReport) {
    findings(page, &report.findings);
    super::scan::wiring(page, &report.wiring);
    if let Some(replacement) = report.replacement.iter().find(|it| !it.yaml.is_empty()) {
        page.heading(&prose(&format!(
            "In place of {}",
            wording::list(&replacement.bindings)
        )));
        page.fold("The objects", |page| {
            page.blocks.push(block("yaml", &replacement.yaml))
        });
    }
    unknown(page, &report.unknown);
    let accepted =
        (report.acceptances()).map(|(id, reason)| format!("{}: {}", code(id), prose(reason)));
    page.list("Accepted", accepted);
    page.blocks.extend(report.caveats().map(prose));
}

pub(super) fn findings(page: &mut Page, entries: &[Entry]) {
    let rows = entries.iter().map(|it| {
        [
            format!("**{}**", it.severity.name()),
            format!("{}. {}.", prose(&it.message), prose(&it.how())),
            String::from_iter(it.location().map(|place| code(&place.to_string()))),
            code(&it.id),
        ]
    });
    if !entries.is_empty() {
        page.table(["Severity", "Finding", "From", "Id"], rows);
    }
}

pub(super) fn unknown(page: &mut Page, unknown: &[Unknown]) {
    let rows = unknown.iter().map(|it| {
        [
            prose(&format!("{}. {}", it.message, it.help)),
            String::from_iter(it.location.iter().map(|place| code(&place.to_string()))),
            code(&it.id),
        ]
    });
    if !unknown.is_empty() {
        page.table(["Unknown", "From", "Id"], rows);
    }
}

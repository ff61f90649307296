//! A diff for a terminal: each holder's gains and losses, then the new ways to escalate.

use super::page::{ADDED, BOLD, DIM, PLAIN, Page, REMOVED, WARN};
use crate::report::wording;
use crate::{DiffReport, TextOptions};

/// A longer permission pushes only its own line out.
const MAX_WIDTH: usize = 72;

impl DiffReport {
    /// The report as text for people.
    pub(crate) fn to_text(&self, options: TextOptions) -> String {
        let mut page = Page::new(options.colour);
        for (holders, rows) in self.sections() {
            holders.iter().for_each(|it| page.line(0, &[(BOLD, it)]));
            let widths = rows.iter().map(|row| row.permissions.chars().count());
            let width = widths.max().unwrap_or_default().min(MAX_WIDTH);
            for row in rows {
                let (style, sign) = if row.is_gain {
                    (ADDED, '+')
                } else {
                    (REMOVED, '-')
                };
                let text = format!("{sign} {:<width$}  ", row.permissions);
                page.line(2, &[(style, &text), (DIM, &row.origin)]);
                page.labelled(6, (WARN, "dangerous: "), WARN, row.danger.as_slice());
                page.labelled(6, (DIM, ""), DIM, row.note.as_slice());
            }
            page.line(0, &[]);
        }
        if !self.escalations.is_empty() {
            page.line(0, &[(BOLD, "New in `rbacproof audit`")]);
        }
        for entry in &self.escalations {
            super::audit::finding(&mut page, entry);
            page.line(0, &[]);
        }
        for unknown in &self.unknown {
            super::audit::unknown(&mut page, unknown);
            page.line(0, &[]);
        }
        page.line(0, &[(BOLD, &wording::sentence(self.tally()))]);
        self.limits
            .iter()
            .for_each(|it| page.line(0, &[(PLAIN, it)]));
        page.finish()
    }
}

//! The refusals in a log for a terminal: each with its evidence, then the causes and the fix.

use super::page::{BAD, BOLD, DIM, GOOD, PLAIN, Page, WARN};
use crate::report::log::Unread;
use crate::{LogReport, TextOptions};

impl LogReport {
    /// The report as text for people.
    pub(crate) fn to_text(&self, options: TextOptions) -> String {
        let mut page = Page::new(options.colour);
        page.line(0, &[(BOLD, &self.tally())]);
        for refusal in &self.refusals {
            let label = if refusal.stands {
                (BAD, "REFUSED   ")
            } else {
                (GOOD, "ALLOWED   ")
            };
            page.line(0, &[]);
            page.line(0, &[label, (BOLD, &refusal.headline())]);
            page.line(2, &[(DIM, "seen    "), (PLAIN, &refusal.sightings())]);
            page.line(2, &[(DIM, "server  "), (PLAIN, &refusal.message)]);
            page.labelled(2, (DIM, "policy  "), PLAIN, &refusal.evidence);
            page.labelled(2, (DIM, "note    "), WARN, refusal.note.as_slice());
        }
        if let Some(places) = self.unread.places() {
            page.line(0, &[]);
            page.line(0, &[(WARN, "UNKNOWN   "), (BOLD, &places)]);
            page.line(2, &[(DIM, "note    "), (PLAIN, Unread::ADVICE)]);
        }
        super::hints::hints(&mut page, &self.missing);
        if let Some(fix) = &self.fix {
            page.heading("The fix", "");
            page.yaml(&fix.yaml);
        }
        page.line(0, &[]);
        page.line(0, &[(PLAIN, Self::CAVEAT)]);
        page.finish()
    }
}

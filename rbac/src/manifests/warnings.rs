//! Warnings, kept few enough to read.

use indexmap::IndexMap;
use rbacproof_source::Diagnostic;

/// The most warnings of one id that are kept. A cluster's dump can repeat a mistake in every namespace.
const MAX_PER_ID: usize = 10;

#[derive(Default)]
pub(super) struct Warnings {
    kept: Vec<Diagnostic>,
    counts: IndexMap<&'static str, usize>,
}

impl Warnings {
    pub(super) fn push(&mut self, warning: Diagnostic) {
        // An alias repeats its anchor's mistakes.
        if self.kept.contains(&warning) {
            return;
        }
        let count = self
            .counts
            .entry(warning.id().unwrap_or_default())
            .or_default();
        *count += 1;
        if *count <= MAX_PER_ID {
            self.kept.push(warning);
        }
    }

    /// The warnings that were kept, and then a count of those that were not.
    pub(super) fn finish(mut self) -> Vec<Diagnostic> {
        for (id, count) in self.counts {
            if count > MAX_PER_ID {
                let message = format!("{} more of these, not shown", count - MAX_PER_ID);
                self.kept.push(Diagnostic::warning(id, message));
            }
        }
        self.kept
    }
}

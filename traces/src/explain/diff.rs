//! From the difference between two sets of manifests to its report.

use rbacproof_audit::diff::{self, Diff};
use rbacproof_properties::Danger;

use crate::report::diff::Change;
use crate::report::{SCHEMA, wording};
use crate::{DiffReport, Location, Permission};

impl DiffReport {
    /// Explains a diff.
    pub fn new(diff: &Diff) -> Self {
        let gained = diff
            .gained
            .iter()
            .map(|it| change(it, Danger::of(&it.permission)));
        Self {
            schema: SCHEMA,
            gained: gained.collect(),
            lost: diff.lost.iter().map(|it| change(it, None)).collect(),
            escalations: diff.escalations.iter().map(super::audit::entry).collect(),
            unknown: diff.doubts.iter().map(Into::into).collect(),
            limits: Vec::new(),
        }
    }

    /// Adds what the comparison takes to be so, each as a sentence.
    #[must_use]
    pub fn assuming(mut self, sentences: impl IntoIterator<Item = String>) -> Self {
        self.limits.extend(sentences);
        self
    }
}

fn change(change: &diff::Change, danger: Option<Danger>) -> Change {
    Change {
        permission: Permission::new(&change.holder, &change.permission),
        role: change.role.clone(),
        location: change.span.as_ref().map(Location::from),
        danger: danger.map(|danger| danger.to_string()),
        in_both: wording::folded(change.in_both.iter().cloned()),
    }
}

//! Explains what rbacproof found.
//!
//! A proof gives a [`Report`] on its properties. Every other command gives an [`Answer`], which is
//! a list of [`Finding`]s. `explain` builds the data in `report`, and `render` writes that in each
//! [`Format`].

mod explain;
mod render;
mod report;

pub use explain::log::{LogFindings, Logged};
pub use explain::scan::{CallFacts, Delivered, FormFindings, ScanFindings, Stuck};
pub use explain::{diff::FailOn, fix::FixSummary, lesson::Lesson, warnings::warnings};
pub use render::{Format, html::explorer_page, text::TextOptions};
pub use report::accept::Acceptance;
pub use report::answer::{Answer, Roots, Table};
pub use report::baseline::Baseline;
pub use report::changes::{Changes, Flip};
pub use report::evidence::{Decision, Grant, NeededPermission, ObjectHistory, ObjectVersion, Use};
pub use report::finding::{
    Confidence, Finding, Listing, Objects, Place, Remedy, Row, Status, Title,
};
pub use report::outcome::Outcome;
pub use report::remedy::{Edit, Excerpt, Fix, Hint};
pub use report::suite::{Check, Suite};
pub use report::{
    Assumption, Coverage, Location, MissingPermission, Permission, PropertyReport, Reason, Report,
    Step, Trace, Wait, Warning, rules,
};

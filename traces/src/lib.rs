//! Explains what rbacproof found: one [`Report`] behind every output format.

mod advice;
mod audit;
mod changes;
mod evidence;
mod explain;
mod fixing;
mod format;
mod html;
mod json;
mod junit;
mod lesson;
mod markdown;
mod mermaid;
mod outline;
mod remedy;
mod report;
mod sarif;
mod story;
mod suite;
mod text;
mod warnings;
mod wording;

pub use audit::AuditReport;
pub use changes::{Changes, Flip};
pub use evidence::{Decision, Grant, NeededPermission, ObjectHistory, ObjectVersion, Use};
pub use fixing::FixSummary;
pub use format::Format;
pub use html::explorer_page;
pub use lesson::Lesson;
pub use remedy::{Edit, Excerpt, Fix, Hint};
pub use report::{
    Coverage, Location, MissingPermission, Permission, PropertyReport, Reason, Report, Step, Trace,
    Wait, Warning,
};
pub use suite::{Check, Outcome, Suite};
pub use text::TextOptions;
pub use warnings::warnings;

//! Explains what rbacproof found: one [`Report`] behind every output format.

mod advice;
mod evidence;
mod explain;
mod format;
mod outline;
mod report;
mod story;
mod suite;
mod text;
mod warnings;
mod wording;

pub use evidence::{Decision, Grant, NeededPermission, ObjectHistory, ObjectVersion, Use};
pub use format::Format;
pub use report::{
    Coverage, Location, MissingPermission, Permission, PropertyReport, Reason, Report, Step, Trace,
    Wait, Warning,
};
pub use suite::{Check, Outcome, Suite};
pub use text::TextOptions;
pub use warnings::warnings;

//! Explains what rbacproof found: one [`Report`] behind every output format.

mod advice;
mod explain;
mod report;
mod story;
mod text;
mod warnings;
mod wording;

pub use report::{
    Coverage, Location, MissingPermission, Permission, PropertyReport, Reason, Report, Step, Trace,
    Wait, Warning,
};
pub use text::TextOptions;
pub use warnings::warnings;

//! What keeps a diff or an audit from passing, though it is no finding.

use rbacproof_audit::Doubt;
use serde::Serialize;

use crate::Location;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Unknown {
    pub id: String,
    pub message: String,
    pub help: String,
    pub location: Option<Location>,
    /// Why it was accepted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl From<&Doubt> for Unknown {
    fn from(doubt: &Doubt) -> Self {
        Self {
            id: doubt.id.clone(),
            message: doubt.message.clone(),
            help: doubt.help.clone(),
            location: doubt.span.as_ref().map(Location::from),
            reason: None,
        }
    }
}

/// As in `2 things are unknown`.
pub(crate) fn tally(unknown: &[Unknown]) -> String {
    match unknown.len() {
        1 => "1 thing is unknown".to_owned(),
        count => format!("{count} things are unknown"),
    }
}

//! Why a command cannot tell.

use crate::Diagnostic;

/// Something that could change the answer, and was not read or is not modelled.
/// It keeps a run from passing, unless the user accepts it by its id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cause {
    /// `KIND/SUBJECT`. It holds no line number, so it survives edits.
    pub id: String,
    /// What happened, where, and the remedy. Its id is the kind.
    pub diagnostic: Diagnostic,
}

impl Cause {
    /// A cause of one of the kinds in [`ids`](crate::ids), about a file, a form or a program.
    pub fn new(kind: &'static str, subject: &str, what: &Diagnostic) -> Self {
        let diagnostic = Diagnostic::warning(kind, what.message()).at_some(what.span());
        Self {
            id: format!("{kind}/{subject}"),
            diagnostic: match what.help_text() {
                Some(help) => diagnostic.help(help),
                None => diagnostic,
            },
        }
    }
}

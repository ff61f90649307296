//! The model, written out for another checker.

use rbacproof_model::Setup;
use rbacproof_source::Diagnostic;

use crate::Options;
use crate::search::{Search, Until};

/// A model in another checker's language, or why there is none.
#[derive(Clone, Debug)]
pub enum Export {
    /// The text.
    Whole(String),
    /// It could not be worked out within the bounds.
    Unknown(Diagnostic),
}

/// The model in Promela, for Spin, without reductions.
///
/// The export holds the API server's answers as a table, and it takes a whole search to learn which
/// are needed. So the bounds in `options` apply.
///
/// # Errors
///
/// If `setup` does not compile to a model.
pub fn promela(setup: &Setup, options: &Options) -> Result<Export, Diagnostic> {
    let options = Options {
        reduction: false,
        diagnosis: false,
        ..options.clone()
    };
    let Search { model, outcome } = Search::run(setup, &options, Until::Complete)?;
    let doubt = model.undecided().or(model.doubts().first());
    Ok(match (outcome.stop, doubt) {
        (Some(stop), _) => Export::Unknown(
            Diagnostic::error(format!("cannot export the model: {stop}"))
                .help("raise `--max-states` or `--timeout`, or ask for fewer tenants or faults"),
        ),
        (None, Some(doubt)) => Export::Unknown(doubt.clone()),
        (None, None) => Export::Whole(model.to_promela()),
    })
}

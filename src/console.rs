//! Results go to standard output, and all else to standard error.

use std::collections::BTreeSet;
use std::io::{ErrorKind, Write};
use std::sync::{Mutex, PoisonError};

use std::time::Duration;

use anstream::{AutoStream, ColorChoice};
use indicatif::ProgressBar;
use rbacproof_source::{Diagnostic, printable};
use rbacproof_traces::TextOptions;

/// Results are in colour on a terminal, unless `NO_COLOR` is set.
pub(crate) fn options() -> TextOptions {
    TextOptions {
        colour: AutoStream::choice(&std::io::stdout()) != ColorChoice::Never,
        all_steps: false,
    }
}

/// Writes a result as it is. A reader that has gone away, as `head` does, is no error.
pub(crate) fn print(text: &str) -> Result<(), Diagnostic> {
    let mut stdout = std::io::stdout().lock();
    let written = stdout.write_all(text.as_bytes());
    match written.and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Diagnostic::error(format!(
            "cannot write to standard output: {error}"
        ))),
        _ => Ok(()),
    }
}

/// Shows an error or a warning.
pub(crate) fn report(diagnostic: &Diagnostic) {
    let colour = AutoStream::choice(&std::io::stderr()) != ColorChoice::Never;
    let text = diagnostic.render(colour);
    // If standard error cannot be written to, there is nowhere left to say so.
    let _ = writeln!(std::io::stderr(), "{}\n", text.trim_end());
}

/// Shows the warnings that have not been shown: the checks of a project share files.
pub(crate) fn warn<'a>(warnings: impl IntoIterator<Item = &'a Diagnostic>) {
    static SHOWN: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let mut shown = SHOWN.lock().unwrap_or_else(PoisonError::into_inner);
    let unseen = warnings
        .into_iter()
        .filter(|it| shown.insert(it.to_string()));
    unseen.for_each(report);
}

/// Says something that is neither a result nor a warning.
pub(crate) fn note(text: &str) {
    let _ = writeln!(std::io::stderr(), "note: {}", printable(text));
}

/// The line that says what is being done. It is drawn only on a terminal.
static PROGRESS: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Runs `work`, during which [`progress`] shows.
pub(crate) fn with_progress<T>(work: impl FnOnce() -> T) -> T {
    let spinner = ProgressBar::new_spinner();
    spinner.enable_steady_tick(Duration::from_millis(200));
    let set = |bar| *PROGRESS.lock().unwrap_or_else(PoisonError::into_inner) = bar;
    set(Some(spinner.clone()));
    let result = work();
    set(None);
    spinner.finish_and_clear();
    result
}

/// Says what is being done, until the next such call.
pub(crate) fn progress(text: &str) {
    if let Some(spinner) = &*PROGRESS.lock().unwrap_or_else(PoisonError::into_inner) {
        spinner.set_message(printable(text).to_string());
    }
}

/// Shows a report, already escaped, beside a result that has standard output to itself.
pub(crate) fn summary(text: &str) {
    let _ = write!(std::io::stderr(), "\n{text}");
}

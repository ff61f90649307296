//! Results go to standard output, and all else to standard error.

use std::io::{ErrorKind, Write};

use anstream::{AutoStream, ColorChoice};
use rbacproof_rbac::{Diagnostic, printable};

/// Whether results should be in colour: on a terminal, unless `NO_COLOR` is set.
pub(crate) fn colour() -> bool {
    AutoStream::choice(&std::io::stdout()) != ColorChoice::Never
}

/// Writes a result as it is. A reader that has gone away, as `head` does, is no error.
pub(crate) fn print(text: &str) -> Result<(), Diagnostic> {
    let mut stdout = std::io::stdout().lock();
    match stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Diagnostic::error(format!(
            "cannot write to standard output: {error}"
        ))),
        _ => Ok(()),
    }
}

/// Shows an error or a warning.
pub(crate) fn report(diagnostic: &Diagnostic) {
    let colour = AutoStream::choice(&std::io::stderr()) != ColorChoice::Never;
    // If standard error cannot be written to, there is nowhere left to say so.
    let _ = writeln!(
        std::io::stderr(),
        "{}\n",
        diagnostic.render(colour).trim_end()
    );
}

/// Says something that is neither a result nor a warning.
pub(crate) fn note(text: &str) {
    let _ = writeln!(std::io::stderr(), "note: {}", printable(text));
}

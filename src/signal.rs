//! Ctrl-C and `SIGTERM`: the first asks the work to stop, and a later one ends the process.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

use rbacproof_source::Diagnostic;

use crate::console;
use crate::exit::Exit;

/// Signals this close together are one: `timeout` signals the process, and then its group.
const ECHO: Duration = Duration::from_millis(500);

/// What to tell a user who ends the process by force.
pub(crate) static LAST_WORDS: OnceLock<Diagnostic> = OnceLock::new();

/// A flag that the first signal sets.
pub(crate) fn interrupt() -> Arc<AtomicBool> {
    static FLAG: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
        let mut first = None;
        // Without a handler, Ctrl-C still ends the process, only with no report.
        let _ = ctrlc::set_handler(move || {
            FLAG.store(true, Ordering::Relaxed);
            if first.get_or_insert_with(Instant::now).elapsed() > ECHO {
                LAST_WORDS.get().into_iter().for_each(console::report);
                std::process::exit(Exit::Unknown as i32);
            }
        });
        Arc::default()
    });
    Arc::clone(&FLAG)
}

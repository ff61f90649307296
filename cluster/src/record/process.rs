//! Child processes that cannot outlive this one, however it ends.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use rbacproof_source::guard::watch_over;
use rbacproof_source::{Diagnostic, printable};

use crate::client::poll;

/// How much of a process's output is kept. It stays in memory, as it may hold a secret.
const KEPT_BYTES: usize = 4096;
const SHOWN_LINES: usize = 10;

/// A thread that panicked has left nothing half done in what these locks guard.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// It is killed when it is dropped, with all that it has started.
pub(super) struct Process {
    guard: Child,
    child: Child,
    output: Arc<Mutex<VecDeque<u8>>>,
    reader: JoinHandle<()>,
}

impl Process {
    pub(super) fn start(command: Command) -> Result<Self, Diagnostic> {
        let name = command.get_program().display().to_string();
        Self::spawn(command)
            .map_err(|error| Diagnostic::error(format!("cannot start `{name}`: {error}")))
    }

    fn spawn(mut command: Command) -> io::Result<Self> {
        let guard = watch_over(&mut command)?;
        let (mut pipe, writer) = io::pipe()?;
        let child = command
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;
        let output = Arc::new(Mutex::new(VecDeque::new()));
        let kept = Arc::clone(&output);
        let reader = std::thread::spawn(move || {
            let mut chunk = [0; KEPT_BYTES];
            while let Ok(length @ 1..) = pipe.read(&mut chunk) {
                let mut kept = lock(&kept);
                kept.extend(&chunk[..length]);
                let surplus = kept.len().saturating_sub(KEPT_BYTES);
                kept.drain(..surplus);
            }
        });
        Ok(Self {
            guard,
            child,
            output,
            reader,
        })
    }

    /// `None` while it runs.
    pub(super) fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().ok().flatten()
    }

    /// The end of its output under a line that names it as `who`, for the help of an error.
    pub(super) fn last_words(&self, who: &str) -> String {
        // The output of one that has just ended may still be in the pipe.
        let _ = poll(Duration::from_millis(200), || Ok(self.reader.is_finished()));
        let bytes = Vec::from(lock(&self.output).clone());
        let text = String::from_utf8_lossy(&bytes);
        let lines: Vec<_> = text.trim().lines().map(printable).collect();
        match &lines[lines.len().saturating_sub(SHOWN_LINES)..] {
            [] => format!("{who} printed nothing"),
            last => format!("{who} printed:\n  {}", last.join("\n  ")),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // `wait` closes the guard's input first. The child may have left the group.
        let _ = self.guard.wait();
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

//! Child processes and temporary folders that do not outlive this process, however it ends.
//!
//! A guard is a shell that waits on a pipe from here, and cleans up once that closes.

use std::io;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use tempfile::{Builder, TempDir};

/// A program that writes to the folder may be dying at the same moment, so this tries twice.
/// `command -p` does not depend on the user's `PATH`.
const REMOVE: &str = r#"command -p rm -rf -- "$1"; command -p sleep 1; command -p rm -rf -- "$1""#;

/// Starts a shell, in a new process group, that runs `script` once its input closes.
fn guard(script: &str, argument: &Path) -> io::Result<Child> {
    let mut shell = Command::new("/bin/sh");
    join_group(&mut shell, 0)?;
    shell
        .args([
            "-c",
            &format!("trap '' HUP INT TERM; read -r _; {script}"),
            "rbacproof-guard",
        ])
        .arg(argument)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
}

#[cfg(unix)]
fn join_group(command: &mut Command, group: u32) -> io::Result<()> {
    std::os::unix::process::CommandExt::process_group(command, group.cast_signed());
    Ok(())
}

#[cfg(not(unix))]
fn join_group(_: &mut Command, _: u32) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Starts a guard that kills `command`, and all that it starts, once the guard is waited for or dropped.
///
/// # Errors
///
/// If the system has no shell or no process groups.
pub fn watch_over(command: &mut Command) -> io::Result<Child> {
    let guard = guard("kill -s KILL 0", Path::new(""))?;
    join_group(command, guard.id())?;
    Ok(guard)
}

/// A temporary folder that only this user can read, and that is removed also after a crash.
#[derive(Debug)]
pub struct Folder {
    folder: TempDir,
    /// Absent on a system with no shell.
    guard: Option<Child>,
}

impl Folder {
    /// Makes an empty one.
    ///
    /// # Errors
    ///
    /// If the system's folder for temporary files cannot be written to.
    pub fn new() -> io::Result<Self> {
        let mut builder = Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.prefix("rbacproof-").tempdir()?;
        let guard = guard(REMOVE, folder.path()).ok();
        Ok(Self { folder, guard })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        // The guard stays until the folder is gone, in case a signal comes in between.
        let _ = std::fs::remove_dir_all(self.path());
        if let Some(guard) = &mut self.guard {
            let _ = guard.kill().and_then(|()| guard.wait());
        }
    }
}

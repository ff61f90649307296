//! What the releases promised: their command lines, and that their files still open.
//!
//! Nothing here is ever regenerated or edited to get a change through. A later release adds to it.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod command_line;
mod files;

use std::process::{Command, Output};

/// Runs the binary in the folder of the stored files.
fn run(args: &[&str]) -> Output {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/released");
    let mut command = Command::new(env!("CARGO_BIN_EXE_rbacproof"));
    command.current_dir(folder).args(args).output().unwrap()
}

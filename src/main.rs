//! The `rbacproof` command: arguments, files, exit codes and progress.

mod cli;
mod commands;
mod console;
mod exit;
mod file;
mod input;
mod signal;

use std::process::ExitCode;

use clap::Parser;

use crate::exit::Exit;

// Compiling a model and wording a report make many small strings.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    rbacproof_install::pin_search_path();
    let exit = cli::Cli::parse().command.run().unwrap_or_else(|error| {
        console::report(&error);
        Exit::BadInput
    });
    ExitCode::from(exit as u8)
}

//! The time that it takes to analyse real repositories, as a ratio to `gofmt` on the same files:
//! `cargo bench -p rbacproof-scan --bench go -- CHECKOUT...`, with absolute paths.

#![expect(clippy::print_stdout, reason = "the figures are the result")]

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, io};

use rbacproof_code::Repository;

fn main() -> Result<(), Box<dyn Error>> {
    let checkouts = env::args().skip(1).filter(|it| !it.starts_with("--"));
    for root in checkouts.map(PathBuf::from) {
        let formatting = gofmt(&root)?;
        let started = Instant::now();
        let repository = Repository::read(&root)?;
        let analysis = started.elapsed();
        println!(
            "{}: {} programs in {analysis:.2?}, {:.1} times gofmt's {formatting:.2?}",
            root.display(),
            repository.programs().len(),
            analysis.div_duration_f64(formatting),
        );
    }
    Ok(())
}

/// How long `gofmt` takes to parse and print the Go that is neither a test nor vendored.
fn gofmt(root: &Path) -> io::Result<Duration> {
    let started = Instant::now();
    let files = [
        "-name",
        "*.go",
        "!",
        "-name",
        "*_test.go",
        "!",
        "-path",
        "*/vendor/*",
    ];
    let mut find = Command::new("find");
    find.arg(root)
        .args(files)
        .args(["-exec", "gofmt", "-l", "{}", "+"]);
    let output = find.output()?;
    if !output.status.success() {
        return Err(io::Error::other(String::from_utf8_lossy(&output.stderr)));
    }
    Ok(started.elapsed())
}

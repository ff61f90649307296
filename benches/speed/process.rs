//! The time and memory of a whole process.

use std::process::Command;
use std::time::{Duration, Instant};

pub(crate) const RBACPROOF: &str = env!("CARGO_BIN_EXE_rbacproof");

pub(crate) struct Measurement {
    pub time: Duration,
    pub peak_bytes: usize,
    pub stdout: String,
}

pub(crate) fn measure(program: &str, args: &[&str]) -> Measurement {
    let mut command = Command::new("time");
    command.args(["--format=%M", program]).args(args);
    let started = Instant::now();
    let output = command.output().unwrap();
    let time = started.elapsed();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(matches!(output.status.code(), Some(0 | 1 | 3)), "{stderr}");
    let kilobytes: usize = stderr.lines().last().unwrap().parse().unwrap();
    Measurement {
        time,
        peak_bytes: kilobytes * 1024,
        stdout: String::from_utf8(output.stdout).unwrap(),
    }
}

pub(crate) fn median(mut runs: Vec<Measurement>) -> Measurement {
    runs.sort_by_key(|run| run.time);
    runs.swap_remove(runs.len() / 2)
}

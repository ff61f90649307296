//! The commands that people wait for, on the incident.

use crate::process::{RBACPROOF, measure, median};

const RUNS: usize = 21;

pub(crate) fn bench() {
    println!("| Command | Stage | Time | Peak memory |\n| --- | --- | --- | --- |");
    for command in ["check", "fix"] {
        (0..4).for_each(|stage| row(&format!("{command} -p fission"), stage));
    }
    row("check -p fission --faults restarts", 3);
    row("check -p fission-hardened --faults all --tenants 1000", 3);
    println!();
}

fn row(command: &str, stage: usize) {
    let files = format!("examples/fission/base.yaml examples/fission/stage-{stage}.yaml");
    let args: Vec<_> = command.split(' ').chain(files.split(' ')).collect();
    let run = median((0..RUNS).map(|_| measure(RBACPROOF, &args)).collect());
    println!(
        "| `{command}` | {stage} | {:.1} ms | {:.1} MB |",
        run.time.as_secs_f64() * 1e3,
        run.peak_bytes as f64 / 1e6
    );
}

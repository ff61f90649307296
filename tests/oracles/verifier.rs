//! Builds and runs the verifier that Spin makes of an exported model. The benchmarks use it too.

use std::process::Command;

use tempfile::TempDir;

pub(crate) struct Verifier(TempDir);

/// What one search by the verifier came to.
#[derive(Debug)]
pub(crate) struct Search {
    pub holds: bool,
    pub states: usize,
}

impl Verifier {
    /// Compiles `promela` with the definitions that its first comment asks for, and `flags`.
    pub(crate) fn build(promela: &str, spin_flags: &[&str], flags: &[&str]) -> Self {
        let verifier = Self(tempfile::tempdir().unwrap());
        std::fs::write(verifier.0.path().join("model.pml"), promela).unwrap();
        let preamble = promela.split("*/").next().unwrap().split_whitespace();
        let definitions: Vec<_> = preamble.filter(|word| word.starts_with("-D")).collect();
        verifier.run("spin", &[spin_flags, &["-a", "model.pml"]].concat());
        let files = ["-w", "-o", "pan", "pan.c"];
        verifier.run("cc", &[flags, &definitions, &files].concat());
        verifier
    }

    /// Looks for a weakly fair run that the claim accepts.
    pub(crate) fn check(&self, claim: &str, flags: &[&str]) -> Search {
        self.search(&[&["-a", "-f", "-N", claim], flags].concat())
    }

    pub(crate) fn search(&self, flags: &[&str]) -> Search {
        let pan = self.0.path().join("pan");
        let log = self.run(pan.to_str().unwrap(), &[&["-n"], flags].concat());
        let holds = log.contains("errors: 0");
        let found = log.contains("acceptance cycle (at") || log.contains("end state in claim");
        // Spin counts running out of room as no error, and a failed assertion as a violation.
        let cut_short = log.contains("too small") || log.contains("out of memory");
        assert!(holds != found && !cut_short, "{log}");
        let stored = log.lines().find(|line| line.contains("states, stored"));
        let states = stored.unwrap().split_whitespace().next().unwrap();
        Search {
            holds,
            states: states.parse().unwrap(),
        }
    }

    fn run(&self, program: &str, args: &[&str]) -> String {
        let mut command = Command::new(program);
        let output = command.args(args).current_dir(self.0.path()).output();
        let output = output.unwrap_or_else(|error| panic!("cannot run {program}: {error}"));
        let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success(), "{program} {args:?}: {log}");
        log
    }
}

/// The names of the claims in `promela`: those of the goals, and then of the invariants.
pub(crate) fn claims(promela: &str) -> Vec<&str> {
    let headers = promela.lines().filter_map(|it| it.strip_prefix("never "));
    headers.map(|rest| rest.trim_end_matches(" {")).collect()
}

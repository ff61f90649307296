//! What a recording found, for a terminal.

use std::fmt;

use rbacproof_learn::recorded::{Fault, Study};
use rbacproof_rbac::printable;

use super::verify::Comparison;

/// The result of a recording. It displays as a report on the runs.
#[derive(Debug)]
pub struct Recorded {
    protocol: String,
    /// Each call, with whether the tenant got ready under each fault that struck it.
    rows: Vec<(String, [Option<bool>; 4])>,
    /// Each passing fault under which the program stuck, with the calls that it was repeating.
    stuck: Vec<(Fault, String, Vec<String>)>,
    /// How many faults never struck, because the call was not made in that run.
    missed: usize,
    own: Comparison,
    against: Option<Comparison>,
}

impl Recorded {
    pub(super) fn new(
        study: &Study,
        protocol: String,
        own: Comparison,
        against: Option<Comparison>,
    ) -> Self {
        let (mut rows, mut stuck) = (Vec::new(), Vec::new());
        for (number, call) in study.calls().iter().enumerate() {
            let trials = Fault::ALL.map(|fault| study.trial(fault, number));
            rows.push((call.to_string(), trials.map(|trial| Some(trial?.is_ready))));
            for (fault, trial) in Fault::ALL.into_iter().zip(trials) {
                if let Some(trial) =
                    trial.filter(|trial| !trial.is_ready && fault != Fault::Refused)
                {
                    stuck.push((fault, call.to_string(), study.repeated(trial)));
                }
            }
        }
        let missed = study.trials.iter().filter(|it| it.struck.is_none()).count();
        Self {
            protocol,
            rows,
            stuck,
            missed,
            own,
            against,
        }
    }

    /// The protocol, as YAML with comments.
    pub fn protocol(&self) -> &str {
        &self.protocol
    }

    /// Whether the tenant got ready under every passing fault, and the protocol that the runs were
    /// compared with, if any, promises no more than they showed.
    pub fn passes(&self) -> bool {
        self.stuck.is_empty() && self.against.iter().all(|it| it.too_kind.is_empty())
    }

    /// Whether the protocol that the runs were compared with, if any, has a verdict wherever the
    /// program stuck.
    pub fn is_decided(&self) -> bool {
        self.against.iter().all(|it| it.undecided.is_empty())
    }
}

impl fmt::Display for Recorded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cells = |words: [&str; 4]| String::from_iter(words.map(|word| format!("{word:9}")));
        writeln!(f, "  {}call", cells(Fault::ALL.map(Fault::name)))?;
        for (call, outcomes) in &self.rows {
            let words = outcomes
                .map(|it| it.map_or("-", |is_ready| if is_ready { "ready" } else { "stuck" }));
            writeln!(f, "  {}{}", cells(words), printable(call))?;
        }
        writeln!(f)?;
        for (fault, call, repeated) in &self.stuck {
            let call = printable(call);
            match fault {
                Fault::Refused | Fault::Failed => writeln!(f, "STUCK  after `{call}` failed once"),
                Fault::Lost => writeln!(f, "STUCK  after the answer to `{call}` was lost"),
                Fault::Killed => {
                    writeln!(f, "STUCK  after the program was killed just after `{call}`")
                }
            }?;
            if repeated.is_empty() {
                writeln!(
                    f,
                    "  it repeated no call: it gave up, or waits longer than `--patience`"
                )?;
            }
            for call in repeated {
                writeln!(f, "  it kept repeating {}", printable(call))?;
            }
        }
        let passing = self
            .rows
            .iter()
            .flat_map(|(_, outcomes)| &outcomes[1..])
            .flatten();
        match (passing.count(), self.stuck.len()) {
            (0, _) => writeln!(f, "No passing fault was tried."),
            (tried, 0) => writeln!(
                f,
                "The tenant got ready under every passing fault ({tried} tried)."
            ),
            (tried, stuck) => writeln!(
                f,
                "\nThe program stuck under {stuck} of {tried} passing faults."
            ),
        }?;
        if self.missed > 0 {
            writeln!(
                f,
                "Faults that never struck, as their call was not made in that run: {}.",
                self.missed
            )?;
        }
        differences(f, "The recorded protocol", &self.own)?;
        self.against
            .iter()
            .try_for_each(|it| differences(f, "The protocol of `--against`", it))
    }
}

fn differences(f: &mut fmt::Formatter<'_>, name: &str, comparison: &Comparison) -> fmt::Result {
    let lines: Vec<_> = comparison
        .too_kind
        .iter()
        .chain(&comparison.too_strict)
        .chain(&comparison.undecided)
        .collect();
    if lines.is_empty() {
        return writeln!(f, "{name} agrees with the runs.");
    }
    writeln!(f, "{name} differs from the runs:")?;
    lines
        .iter()
        .try_for_each(|line| writeln!(f, "  {}", printable(line)))
}

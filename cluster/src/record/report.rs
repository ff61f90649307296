//! What a recording found: where the program stuck, and where a protocol differs from the runs.

use rbacproof_learn::recorded::{Fault, Study};
use rbacproof_source::digest;
use rbacproof_traces::{Acceptance, Answer, Confidence, Finding, Row, Status, Table, Title, rules};
use serde_json::json;

use super::verify::Comparison;

/// The result of a recording.
#[derive(Debug)]
pub struct Recorded {
    protocol: String,
    /// Each call, with whether the tenant got ready under each fault that struck it.
    calls: Vec<(String, [Option<bool>; 4])>,
    findings: Vec<Finding>,
    notes: Vec<String>,
}

impl Recorded {
    pub(super) fn new(
        study: &Study,
        protocol: String,
        own: Comparison,
        against: Option<Comparison>,
    ) -> Self {
        let mut recorded = Self {
            protocol,
            calls: Vec::new(),
            findings: Vec::new(),
            notes: Vec::new(),
        };
        for (number, call) in study.calls().iter().enumerate() {
            let (call, trials) = (
                call.to_string(),
                Fault::ALL.map(|it| study.trial(it, number)),
            );
            for (fault, trial) in Fault::ALL.into_iter().zip(trials) {
                if let Some(trial) = trial.filter(|it| !it.is_ready && fault != Fault::Refused) {
                    (recorded.findings).push(stuck(fault, &call, &study.repeated(trial)));
                }
            }
            (recorded.calls).push((call, trials.map(|trial| Some(trial?.is_ready))));
        }
        let missed = study.trials.iter().filter(|it| it.struck.is_none()).count();
        recorded.notes.extend((missed > 0).then(|| {
            format!("Faults that never struck, as their call was not made in that run: {missed}.")
        }));
        recorded.compare("The recorded protocol", &own, false);
        if let Some(against) = &against {
            recorded.compare("The protocol of `--against`", against, true);
        }
        recorded
    }

    /// Only a protocol that the user has given can keep the recording from passing.
    fn compare(&mut self, name: &str, comparison: &Comparison, is_given: bool) {
        let before = self.findings.len();
        for (lines, status) in [
            (&comparison.too_kind, Status::Fails),
            (&comparison.too_strict, Status::Tolerated),
            (&comparison.undecided, Status::Undecided),
        ] {
            for line in lines {
                let message = format!("{name} differs from the runs: {line}");
                let id = format!("differs/{}", digest([&message]));
                let mut finding = Finding::new(rules::MODEL_DIFFERS, id, "", message);
                if status == Status::Undecided {
                    finding.confidence = Confidence::Unknown;
                }
                finding.status = if is_given {
                    status.clone()
                } else {
                    Status::Tolerated
                };
                finding.listing.section = format!("{name} differs from the runs");
                finding.listing.title = Title::Phrase(line.clone());
                finding.listing.is_brief = true;
                self.findings.push(finding);
            }
        }
        if self.findings.len() == before {
            self.notes.push(format!("{name} agrees with the runs."));
        }
    }

    /// The protocol, as YAML with comments.
    pub fn protocol(&self) -> &str {
        &self.protocol
    }

    /// It passes if the tenant got ready under every transient fault, and the protocol that the runs
    /// were compared with, if any, promises no more than they showed.
    pub fn answer(self, reviewed: &[Acceptance]) -> Answer {
        let passing = self.calls.iter().flat_map(|(_, it)| &it[1..]).flatten();
        let (tried, stuck) = (passing.clone().count(), passing.filter(|it| !**it).count());
        let mut answer = Answer::new("record", self.findings, reviewed);
        answer.summary = match (tried, stuck) {
            (0, _) => "no transient fault was tried".to_owned(),
            (_, 0) => format!("the tenant got ready under every transient fault ({tried} tried)"),
            _ => format!("the program stuck under {stuck} of {tried} transient faults"),
        };
        let counts =
            |it: &Finding| it.rule == rules::MODEL_DIFFERS && it.status != Status::Tolerated;
        if answer.open().any(counts) {
            answer.summary += "; the protocol of `--against` differs from the runs";
        }
        let rows = self.calls.iter().map(|(call, outcomes)| {
            let words = outcomes.map(|it| it.map_or("-", |it| if it { "ready" } else { "stuck" }));
            Row::new(words.into_iter().chain([call.as_str()]), Vec::new())
        });
        answer.tables.push(Table {
            title: "The runs".to_owned(),
            head: Vec::from_iter(Fault::ALL.map(Fault::name).into_iter().chain(["call"])),
            rows: rows.collect(),
        });
        answer.notes = self.notes;
        let json = json!({"findings": answer.list("findings")});
        answer.with_json(json)
    }
}

/// `repeated` are the calls that the program was making when it was given up on.
fn stuck(fault: Fault, call: &str, repeated: &[String]) -> Finding {
    let when = match fault {
        Fault::Refused | Fault::Failed => format!("after `{call}` failed once"),
        Fault::Lost => format!("after the answer to `{call}` was lost"),
        Fault::Killed => format!("after the program was killed just after `{call}`"),
    };
    let id = format!("stuck/{}/{call}", fault.name());
    let message = format!("the program stuck {when}");
    let mut finding = Finding::new(rules::PROGRAM_STUCK, id, "STUCK", message);
    let mut lines = Vec::from_iter(repeated.iter().map(|it| format!("it kept repeating {it}")));
    if lines.is_empty() {
        lines.push("it repeated no call: it gave up, or waits longer than `--patience`".to_owned());
    }
    finding
        .trace
        .extend(lines.iter().map(|line| Row::new([line], Vec::new())));
    finding.listing.title = Title::Phrase(when);
    finding.listing.is_brief = true;
    finding
}

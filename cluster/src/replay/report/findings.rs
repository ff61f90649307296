//! A replay as findings: each step and object that is not as the model predicted.

use std::collections::BTreeSet;

use rbacproof_traces::{Acceptance, Answer, Confidence, Finding, Row, Table, rules};
use serde_json::json;

use super::{ComparedObject, Comparison, DryRun, Heading, PlayedStep, Report};

impl Heading {
    fn title(&self) -> String {
        format!("{}: {} (protocol {})", self.server, self.run, self.protocol)
    }
}

impl Report {
    /// It passes if every step was reproduced and got the model's answer, and the objects ended as
    /// in the model.
    pub fn answer(&self, reviewed: &[Acceptance]) -> Answer {
        let steps = self.steps.iter().filter(|it| !it.call.agrees);
        let objects = self.objects.iter().filter(|it| !it.agrees);
        let share = |all: usize, differing: usize| format!("{} of {all}", all - differing);
        let step_share = share(self.steps.len(), steps.clone().count());
        let object_share = share(self.objects.len(), objects.clone().count());

        let findings = steps.map(of_step).chain(objects.map(of_object));
        let mut answer = Answer::new("replay", findings.collect(), reviewed);
        answer.summary = format!(
            "{step_share} steps get the answer that the model predicts, and {object_share} objects end as in the model"
        );
        answer.tables.push(Table {
            title: format!("Replayed on {}", self.heading.title()),
            head: vec!["step", "actor", "predicted", "observed", "result", "call"],
            rows: self.steps.iter().flat_map(rows).collect(),
        });
        answer
            .notes
            .extend(self.stands_in_for.iter().map(|controller| {
                format!("The cluster runs no {controller}, so the replay did its work.")
            }));
        let mut json = json!(self);
        json["findings"] = answer.list("findings");
        answer.with_json(json)
    }
}

fn of_step(played: &PlayedStep) -> Finding {
    let (number, actor, action) = (played.step.number, &played.step.actor, &played.step.action);
    let (kind, message) = if played.reproduced {
        ("differs", format!("step {number}, {actor}: {action}"))
    } else {
        let why = "a server cannot be made to show this";
        (
            "untested",
            format!("step {number}, {actor}: {action} ({why})"),
        )
    };
    let id = format!("{kind}/{actor}/{action}");
    let mut finding = Finding::new(rules::MODEL_DIFFERS, id, &kind.to_uppercase(), message);
    if !played.reproduced {
        finding.confidence = Confidence::Unknown;
    }
    finding.listing.is_brief = true;
    "Differences".clone_into(&mut finding.listing.section);
    finding
}

fn of_object(compared: &ComparedObject) -> Finding {
    let side = |own: &Option<BTreeSet<String>>, other: &Option<BTreeSet<String>>| {
        let Some(own) = own else {
            return "absent".to_owned();
        };
        let shared = |fact: &&String| other.as_ref().is_some_and(|other| other.contains(*fact));
        let only_own = own.iter().filter(|fact| !shared(fact));
        only_own.fold("there".to_owned(), |text, fact| {
            format!("{text}, with {fact}")
        })
    };
    let (object, expected, observed) = (&compared.object, &compared.expected, &compared.observed);
    let (id, message) = (format!("differs/{object}"), format!("at the end: {object}"));
    let mut finding = Finding::new(rules::MODEL_DIFFERS, id, "DIFFERS", message);
    finding.facts = vec![
        ("model", side(expected, observed)),
        ("server", side(observed, expected)),
    ];
    finding.listing.is_brief = true;
    "Differences".clone_into(&mut finding.listing.section);
    finding
}

fn rows(played: &PlayedStep) -> Vec<Row> {
    let step = &played.step;
    let row = |number: &str, action: &str, comparison: &Comparison| {
        let verdict = match (played.reproduced, comparison.agrees) {
            (false, _) => "fault, not reproduced",
            (true, true) => "agrees",
            (true, false) => "DIFFERS",
        };
        let (expected, observed) = (brief(&comparison.expected), brief(&comparison.observed));
        let cells: [&str; 6] = [number, &step.actor, &expected, &observed, verdict, action];
        Row::new(cells, messages(comparison))
    };
    let mut action = step.action.clone();
    action.extend(played.authorization_only.then_some(" (authorization only)"));
    let call = row(&step.number.to_string(), &action, &played.call);
    // A watch is worth a row only if it is refused, or should have been.
    let watch = (played.watch.iter()).filter(|it| !it.agrees || !it.observed.is_success());
    let watch = watch.map(|watch| row("", "and then watch them", watch));
    std::iter::once(call).chain(watch).collect()
}

fn brief(answer: &super::Answer) -> String {
    match (answer.allowed, answer.code) {
        (Some(true), _) => "allowed".to_owned(),
        (Some(false), _) => "denied".to_owned(),
        (None, Some(code)) => code.to_string(),
        (None, None) => "-".to_owned(),
    }
}

fn messages(comparison: &Comparison) -> Vec<String> {
    let (expected, observed) = (&comparison.expected, &comparison.observed);
    let labelled = if comparison.agrees || observed.code.is_none() {
        vec![("", observed)]
    } else {
        vec![("predicted: ", expected), ("observed:  ", observed)]
    };
    let lines = labelled.into_iter().flat_map(|(label, answer)| {
        let lines = answer.message.lines().enumerate();
        lines.map(move |(index, text)| {
            format!(
                "{:1$}{text}",
                if index == 0 { label } else { "" },
                label.len()
            )
        })
    });
    lines.collect()
}

impl DryRun {
    /// What would be done, with no findings.
    pub fn answer(&self) -> Answer {
        let list = |title, items: &[String]| {
            Table::new(title, items.iter().map(|item| Row::new([item], Vec::new())))
        };
        let steps = self.steps.iter().map(|step| {
            let mut call = format!("{}: {}", step.actor, step.action);
            let is_fault = !step.faults.is_empty();
            call.extend(is_fault.then_some(" (a fault, which cannot be reproduced)"));
            Row::new([step.number.to_string(), call], Vec::new())
        });
        let mut answer = Answer::new("replay", Vec::new(), &[]);
        (answer.is_dry_run, answer.summary) = (true, format!("on {}", self.heading.title()));
        answer.tables = vec![
            list(
                "It would wait for these namespaces to be deleted",
                &self.awaits,
            ),
            list("It would use these as they are", &self.reuses),
            list("It would create", &self.creates),
            Table::new("It would play these steps, each as its actor", steps),
        ];
        let note = "Then it would delete all that it created. Nothing has been written.";
        answer.notes.push(note.to_owned());
        let mut json = json!(self);
        json["findings"] = json!([]);
        // It has tried nothing, so it has no outcome.
        json["outcome"] = json!(null);
        answer.with_json(json)
    }
}

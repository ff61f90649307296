//! The Explorer's page.
//!
//! stateright's own says "Liveness holds" of a search that has not begun.
use askama::Template;
use rbacproof_model::{Action, Actors};
use rbacproof_properties::{Findings, Run, Verdict};

use super::{THEME, Tone, finish};
use crate::report::wording;
use crate::{Coverage, Report};

const STYLE: &str = include_str!("../../../templates/explorer.css");
const SCRIPT: &str = include_str!("../../../templates/explorer.js");

#[derive(Template)]
#[template(path = "explorer.html")]
struct Page<'a> {
    protocol: &'a str,
    verdicts: Vec<Judged>,
    example: Option<String>,
    coverage: Coverage,
}

struct Judged {
    name: String,
    verdict: Verdict,
    counterexample: Option<Counterexample>,
}

struct Counterexample {
    address: String,
    /// The number of the first choice that repeats for ever, or 0.
    loops_from: usize,
    /// What is wrong at its end.
    ending: String,
}

/// The page through which stateright's Explorer shows [`Actors::readable`], with links to the runs
/// in `findings`.
pub fn explorer_page(actors: &Actors, findings: &Findings) -> String {
    let choices = |actions: &[Action]| actors.choices_for(&findings.model.narrate(actions));
    let address = |run: &Run| {
        let choices = String::from_iter(choices(&run.actions)?.iter().map(|it| format!("/{it}")));
        Some(format!("#/steps/0{choices}"))
    };
    let report = Report::new(findings);
    let verdicts =
        findings
            .judgements
            .iter()
            .zip(report.properties)
            .map(|(judgement, property)| {
                let counterexample = judgement.counterexample.as_ref().and_then(|run| {
                    let way_in = run
                        .loops_from
                        .and_then(|start| choices(&run.actions[..start]));
                    let loops_from = way_in.map_or(0, |it| it.len() + 1);
                    let mut ending = format!(
                        "This run breaks {}: {}.",
                        property.name,
                        property.problems.join("; ")
                    );
                    if loops_from > 0 {
                        ending += &format!(" The steps from {loops_from} on repeat for ever.");
                    }
                    Some(Counterexample {
                        address: address(run)?,
                        loops_from,
                        ending,
                    })
                });
                Judged {
                    name: property.name,
                    verdict: property.verdict,
                    counterexample,
                }
            });
    finish(&Page {
        protocol: findings.model.setup().protocol.name(),
        verdicts: verdicts.collect(),
        example: findings.example.as_ref().and_then(address),
        coverage: report.coverage,
    })
}

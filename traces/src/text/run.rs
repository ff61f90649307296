//! A counterexample as text: what is refused in it, and its story.

use super::page::{BAD, BOLD, DIM, PLAIN, Page, WARN};
use crate::outline::{Beat, Counterexample};
use crate::wording::count;
use crate::{MissingPermission, Permission, Step, Trace};

/// An escalation can lack hundreds of permissions. The full list comes later.
const MAX_LINES: usize = 6;

pub(super) fn refusals(page: &mut Page, trace: &Trace, missing: &[MissingPermission]) {
    let refusals = trace.refusals();
    if refusals.is_empty() {
        return;
    }
    page.heading("Refused", "");
    for (index, step) in refusals {
        page.line(
            2,
            &[
                (BOLD, &step.actor),
                (PLAIN, ": "),
                (PLAIN, &step.action),
                (DIM, &format!(" (step {})", index + 1)),
            ],
        );
        let code = format!("{:<6}", step.code.unwrap_or_default());
        abridged(
            page,
            (BAD, &code),
            PLAIN,
            step.message.lines().map(str::to_owned).collect(),
        );
        let why = |lack: &Permission| {
            missing
                .iter()
                .find(|missing| missing.permission == *lack)?
                .reason
                .explanation()
        };
        let lacks = step.lacks.iter().map(|lack| {
            format!(
                "{}{}",
                lack.request(),
                why(lack).map(|why| format!(": {why}")).unwrap_or_default()
            )
        });
        if step.consequence {
            page.line(
                4,
                &[(
                    DIM,
                    "      a consequence of an earlier failure: it needs no grant of its own",
                )],
            );
        } else {
            abridged(page, (WARN, "lacks "), BOLD, lacks.collect());
        }
    }
}

fn abridged(
    page: &mut Page,
    label: (anstyle::Style, &str),
    style: anstyle::Style,
    lines: Vec<String>,
) {
    let shown = if lines.len() > MAX_LINES + 1 {
        MAX_LINES
    } else {
        lines.len()
    };
    for (index, line) in lines[..shown].iter().enumerate() {
        page.line(
            4,
            &[
                if index == 0 { label } else { (PLAIN, "      ") },
                (style, line),
            ],
        );
    }
    if shown < lines.len() {
        page.line(10, &[(DIM, &format!("and {} more", lines.len() - shown))]);
    }
}

pub(super) fn story(page: &mut Page, run: &Counterexample<'_>, all_steps: bool) {
    let trace = run.trace;
    let beats = trace.beats(all_steps);
    let folds = beats.iter().any(|beat| matches!(beat, Beat::Folded(_)));
    page.heading(
        &format!("The run that breaks {}", run.names),
        if folds {
            " (`--all-steps` unfolds it)"
        } else {
            ""
        },
    );

    let label = |step: &Step| trace.label(step.who(), step.tenant.as_ref());
    let widths = beats.iter().map(|beat| match beat {
        Beat::Step(_, step) => label(step).chars().count(),
        Beat::Folded(_) => 0,
    });
    let width = widths.max().unwrap_or(0);

    for beat in beats {
        let (index, step) = match beat {
            Beat::Step(index, step) => (index, step),
            Beat::Folded(steps) => {
                let note = format!("... {} that went well", count(steps, "step"));
                page.line(7, &[(DIM, &note)]);
                continue;
            }
        };
        if trace.loops_from == Some(index) {
            page.line(2, &[(BAD, "and then for ever:")]);
        }
        let bar = if trace.loops_from.is_some_and(|start| index >= start) {
            "|"
        } else {
            " "
        };
        let result = step
            .result()
            .map(|result| format!(" -> {result}"))
            .unwrap_or_default();
        let fault = step
            .fault()
            .map(|fault| format!("  FAULT: {fault}"))
            .unwrap_or_default();
        page.line(
            2,
            &[
                (BAD, bar),
                (DIM, &format!("{:>3} ", index + 1)),
                (PLAIN, &format!("{:<width$}  {}", label(step), step.deed())),
                (if step.is_setback() { BAD } else { DIM }, &result),
                (WARN, &fault),
            ],
        );
    }
    if let Some(ending) = run.ending() {
        page.line(2, &[(BAD, ending)]);
    }
    for wait in trace.waits() {
        page.line(2, &[(DIM, &wait)]);
    }
}

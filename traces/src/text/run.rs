//! A counterexample as text: what is refused in it, and its story.

use rbacproof_properties::PropertyKind;

use super::page::{BAD, BOLD, DIM, PLAIN, Page, WARN};
use crate::wording::{count, list};
use crate::{MissingPermission, Permission, Step, Trace};

/// An escalation can lack hundreds of permissions. The full list comes later.
const MAX_LINES: usize = 6;

pub(super) fn refusals(page: &mut Page, trace: &Trace, missing: &[MissingPermission]) {
    let mut refusals: Vec<(usize, &Step)> = Vec::new();
    for (index, step) in trace.steps.iter().enumerate() {
        let is_repeat = refusals
            .iter()
            .any(|(_, known)| (&known.actor, &known.message) == (&step.actor, &step.message));
        if step.is_setback() && step.faults.is_empty() && !is_repeat {
            refusals.push((index, step));
        }
    }
    if refusals.is_empty() {
        return;
    }
    page.heading("Refused", "");
    // Causes before their consequences.
    refusals.sort_by_key(|(_, step)| step.consequence);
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

pub(super) fn story(
    page: &mut Page,
    trace: &Trace,
    kind: PropertyKind,
    names: &str,
    all_steps: bool,
) {
    let steps = &trace.steps;
    let is_relevant = |index: usize| steps.get(index).is_none_or(|step| step.relevant);
    // To fold a single step would save no room.
    let is_shown = |index: usize| {
        all_steps
            || is_relevant(index)
            || (is_relevant(index.wrapping_sub(1)) && is_relevant(index + 1))
    };
    let folds = !(0..steps.len()).all(is_shown);
    page.heading(
        &format!("The run that breaks {names}"),
        if folds {
            " (`--all-steps` unfolds it)"
        } else {
            ""
        },
    );

    let has_many_tenants = steps
        .iter()
        .filter_map(|step| step.tenant.as_ref())
        .any(|tenant| Some(tenant) != steps.iter().find_map(|step| step.tenant.as_ref()));
    let who = |who: String, tenant: Option<&String>| match tenant.filter(|_| has_many_tenants) {
        Some(tenant) => format!("{who} [{tenant}]"),
        None => who,
    };
    let labels: Vec<_> = steps
        .iter()
        .map(|step| who(step.who(), step.tenant.as_ref()))
        .collect();
    let width = (0..steps.len())
        .filter(|index| is_shown(*index))
        .map(|index| labels[index].chars().count())
        .max()
        .unwrap_or(0);

    let mut index = 0;
    while let Some(step) = steps.get(index) {
        let folded = (index..steps.len())
            .take_while(|index| !is_shown(*index))
            .count();
        if folded > 0 {
            page.line(
                7,
                &[(
                    DIM,
                    &format!("... {} that went well", count(folded, "step")),
                )],
            );
            index += folded;
            continue;
        }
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
                (
                    PLAIN,
                    &format!("{:<width$}  {}", labels[index], step.deed()),
                ),
                (if step.is_setback() { BAD } else { DIM }, &result),
                (WARN, &fault),
            ],
        );
        index += 1;
    }
    if trace.loops_from.is_none() && kind != PropertyKind::Invariant {
        page.line(2, &[(BAD, "and then nothing more happens")]);
    } else if steps.is_empty() {
        page.line(2, &[(BAD, "no step is needed: the manifests grant it")]);
    }
    let mut waits: Vec<(&str, Vec<String>)> = Vec::new();
    for wait in &trace.waiting {
        let name = who(format!("{}.{}", wait.actor, wait.task), Some(&wait.tenant));
        match waits.iter_mut().find(|(awaits, _)| *awaits == wait.awaits) {
            Some((_, names)) => names.push(name),
            None => waits.push((&wait.awaits, vec![name])),
        }
    }
    for (awaits, names) in waits {
        let verb = if names.len() == 1 { "waits" } else { "wait" };
        page.line(
            2,
            &[(DIM, &format!("while {} {verb} for {awaits}", list(names)))],
        );
    }
}

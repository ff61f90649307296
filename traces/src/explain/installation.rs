//! The report on an installer's protocol. Its reader wrote no protocol, and cannot change one.

use rbacproof_properties::{Findings, Run, Verdict};
use rbacproof_source::{Cause, Diagnostic};

use super::advice;
use crate::{Assumption, Location, Report, Step, Trace};

impl Report {
    /// As [`Report::new`], with a fix whose rules are merged.
    pub(super) fn merged(findings: &Findings) -> Self {
        let mut report = Self::new(findings);
        if let (Some(shown), Some(fix)) = (&mut report.fix, &findings.fix) {
            shown.yaml = fix.merged_yaml();
        }
        report
    }

    /// Explains the check of an installation. `as_admin` is the same check for a user who may do
    /// anything, which shows what no permission would mend. With `is_fixing`, the user has asked
    /// for the role already.
    pub fn of_installation(
        findings: &Findings,
        as_admin: Option<&Findings>,
        is_fixing: bool,
    ) -> Self {
        let mut report = Self::merged(findings);
        report.is_installation = true;
        // An installer onboards no tenant.
        report.coverage.namespaces = Some(Vec::new());
        let mut advice = as_admin.and_then(obstacles).unwrap_or_default();
        if !report.missing.is_empty() && !is_fixing {
            advice.push("Add `--fix` for the least role that grants what is missing.".to_owned());
        }
        for property in &mut report.properties {
            if property.verdict != Verdict::Unknown {
                property.advice = std::mem::take(&mut advice);
            }
            if property.verdict == Verdict::Violated {
                property.problems.clear();
            }
        }
        report
    }

    /// Notes that the installer gives up on `command` by itself, whatever the server would allow.
    /// The commands after it never run.
    pub fn refuse(&mut self, command: &str, cause: &Diagnostic) {
        let location = cause.span().map(Location::from);
        let properties = self.properties.iter_mut();
        for property in properties.skip_while(|it| it.name != command) {
            if property.verdict == Verdict::Unknown {
                property.problems.clear();
            }
            property.verdict = Verdict::Violated;
            if property.name == command {
                property
                    .problems
                    .push(placed(cause.message(), location.as_ref()));
                property.advice.extend(cause.help_text().map(str::to_owned));
                property.location.clone_from(&location);
            }
        }
        (self.verdict, self.curable, self.example) = (Verdict::Violated, false, None);
        self.fix
            .iter_mut()
            .for_each(|fix| fix.verdict = Verdict::Violated);
    }

    /// Takes back each proof, since the installer may do more than was checked.
    pub fn doubt(&mut self, Cause { diagnostic, .. }: &Cause) {
        let location = diagnostic.span().map(Location::from);
        for property in self
            .properties
            .iter_mut()
            .filter(|it| it.verdict != Verdict::Violated)
        {
            property.verdict = Verdict::Unknown;
            property
                .problems
                .push(placed(diagnostic.message(), location.as_ref()));
            property
                .advice
                .extend(diagnostic.help_text().map(str::to_owned));
        }
        let of_fix = self.fix.iter_mut().map(|fix| &mut fix.verdict);
        for verdict in of_fix
            .chain([&mut self.verdict])
            .filter(|it| **it == Verdict::Proved)
        {
            *verdict = Verdict::Unknown;
        }
        self.example = None;
    }

    /// Lists something that the verdict takes to be so.
    pub fn assume(&mut self, what: &str) {
        self.coverage.assumed.push(what.to_owned());
        self.coverage.assumptions.push(Assumption {
            what: what.to_owned(),
            steps: Vec::new(),
        });
    }
}

/// What stops the first command that fails, and what to do about it.
fn obstacles(findings: &Findings) -> Option<Vec<String>> {
    let mut judgements = findings.judgements.iter();
    let (judgement, run) = judgements.find_map(|it| Some((it, it.counterexample.as_ref()?)))?;
    let trace = Trace::of_counterexample(findings, run, judgement.kind);
    let (name, obstacle) = (&judgement.name, obstacle(findings, run, &trace));
    let lead = format!("No permission would let `{name}` finish: {obstacle}");
    Some([vec![lead], advice::causes(findings, run)].concat())
}

fn placed(message: &str, location: Option<&Location>) -> String {
    location.map_or_else(|| message.to_owned(), |it| format!("{message} ({it})"))
}

fn obstacle(findings: &Findings, run: &Run, trace: &Trace) -> String {
    let Some((index, step)) = trace.refusals().pop() else {
        let wait = trace.waiting.first().map_or("", |wait| &wait.awaits);
        return format!(
            "it needs {wait}, which the chart creates too late. Make that an earlier hook, or move a definition to `crds/`."
        );
    };
    let Step {
        action,
        message,
        location,
        ..
    } = step;
    let place = String::from_iter(location.iter().map(|it| format!(" ({it})")));
    let call = findings.model.narrate(&run.actions).swap_remove(index).call;
    let kind = call.and_then(|call| call.address.rbac_kind());
    let remedy = match step.code {
        // A binding was found valid when it was read, so all that is left is a change of its role.
        Some(422) if kind.is_some_and(|kind| kind.is_binding()) => {
            " Give the binding a new name, or delete it before the upgrade."
        }
        Some(409) => " Give the hook the delete policy `before-hook-creation`.",
        _ => "",
    };
    format!("`{action}`{place} is refused: {message}.{remedy}")
}

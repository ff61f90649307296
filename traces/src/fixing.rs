//! What `fix` says on standard error, beside the objects.

use rbacproof_properties::{Findings, Verdict};
use rbacproof_rbac::Diagnostic;

use crate::Report;

/// The most hints that are repeated from `check`.
const MAX_HINTS: usize = 3;

/// The warnings about the protocol, and those about what the fix grants.
pub fn fix_warnings(findings: &Findings) -> Vec<Diagnostic> {
    let model = &findings.model;
    let cautions = findings.fix.iter().flat_map(|fix| &fix.cautions);
    let cautions = cautions.map(|caution| {
        Diagnostic::warning("dangerous-fix", caution)
            .help("grant it only if the program cannot do without; `rbacproof audit` shows where it leads")
    });
    let about_protocol = model.warnings().iter().chain(model.doubts());
    let about_protocol = about_protocol.chain(model.undecided()).cloned();
    about_protocol.chain(cautions).collect()
}

/// The fix's limits and alternatives, and the slips that might be corrected in its place.
pub fn fix_notes(findings: &Findings) -> Vec<String> {
    let mut notes = Vec::from_iter(findings.fix.iter().flat_map(|fix| fix.notes.clone()));
    if findings
        .fix
        .as_ref()
        .is_some_and(|fix| !fix.grants.is_empty())
    {
        let report = Report::new(findings);
        let hints = report.hints().into_iter().take(MAX_HINTS);
        notes.extend(hints.map(|(hint, _)| {
            format!(
                "`check` sees a likely cause at {}: {}",
                hint.location, hint.message
            )
        }));
    } else if fix_failure(findings).is_none() {
        notes.push(if findings.missing.is_empty() {
            "nothing to fix: the check passes, and no permission is missing".to_owned()
        } else {
            "nothing to fix: the check passes, though some calls are refused".to_owned()
        });
    }
    notes
}

/// Why there is no fix that is proved, if there is none: violated, or unknown.
pub fn fix_failure(findings: &Findings) -> Option<(Verdict, Diagnostic)> {
    let stop = findings.diagnosis_stop.or(findings.stop);
    let (verdict, message) = match (&findings.fix, stop) {
        (Some(fix), _) if fix.grants.is_empty() => (
            fix.verdict,
            format!("no fix was found: {}", fix.problems.join("; ")),
        ),
        (Some(fix), _) => (
            fix.verdict,
            format!(
                "with the missing permissions granted, {}",
                fix.problems.join("; ")
            ),
        ),
        (None, Some(stop)) => (Verdict::Unknown, format!("no fix was found: {stop}")),
        (None, None) if findings.verdict() == Verdict::Unknown => (
            Verdict::Unknown,
            "no permission is known to be missing, but there is no proof".to_owned(),
        ),
        (None, None) => (
            findings.verdict(),
            "the check fails, and no permission is missing".to_owned(),
        ),
    };
    let help = match (verdict, &findings.fix) {
        (Verdict::Proved, _) => return None,
        (Verdict::Unknown, _) => "`rbacproof check` says what to try",
        (Verdict::Violated, Some(fix)) if !fix.grants.is_empty() => {
            "add the objects that `fix` prints to the manifests, and `rbacproof check` shows the run that still fails"
        }
        (Verdict::Violated, _) => "`rbacproof check` shows the run that fails",
    };
    Some((verdict, Diagnostic::error(message).help(help)))
}

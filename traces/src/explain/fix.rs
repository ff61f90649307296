//! What `fix` says on standard error, beside the objects.

use indexmap::IndexSet;
use rbacproof_properties::{Corrections, Findings, Verdict};
use rbacproof_source::{Diagnostic, ids};

/// The most hints that are repeated from `check`.
const MAX_HINTS: usize = 3;

/// All that there is to say about a fix, apart from the fix itself.
#[derive(Clone, Debug)]
pub struct FixSummary {
    /// Those about the protocol, then those about what the fix grants.
    pub warnings: Vec<Diagnostic>,
    /// What was corrected, the fix's limits, and the alternatives to it.
    pub notes: Vec<String>,
    /// The verdict with the fix and the reason for it, unless that is "proved".
    pub failure: Option<(Verdict, Diagnostic)>,
}

impl FixSummary {
    /// `corrections` were made before `findings` were.
    pub fn new(findings: &Findings, corrections: &Corrections) -> Self {
        let corrected = &corrections.followed;
        let failure = failure(findings);
        let mut notes: Vec<_> = corrected
            .iter()
            .map(|hint| format!("corrects `{}`: {}", hint.span.file(), hint.message))
            .collect();
        if !corrected.is_empty() {
            notes
                .push("a corrected rule or binding may grant more than this protocol needs".into());
        }
        notes.extend(findings.fix.iter().flat_map(|fix| fix.all_notes()));
        if findings.fix.iter().any(|fix| !fix.grants.is_empty()) {
            notes.extend(likely_causes(findings));
        } else if failure.is_none() && corrected.is_empty() {
            let rest = match findings.missing.as_slice() {
                [] => "and no permission is missing",
                _ => "though some calls are refused",
            };
            notes.push(format!("nothing to fix: the check passes, {rest}"));
        }
        Self {
            warnings: warnings(findings, corrections),
            notes,
            failure,
        }
    }
}

fn warnings(findings: &Findings, corrections: &Corrections) -> Vec<Diagnostic> {
    let model = &findings.model;
    let cautions = findings.fix.iter().flat_map(|fix| &fix.cautions);
    let cautions = corrections.cautions.iter().chain(cautions).map(|caution| {
        Diagnostic::warning(ids::DANGEROUS_FIX, caution)
            .help("grant it only if the program cannot do without; `rbacproof audit` shows where it leads")
    });
    let about_protocol = model.warnings().iter().chain(model.doubts());
    let about_protocol = about_protocol.chain(model.undecided()).cloned();
    about_protocol.chain(cautions).collect()
}

fn likely_causes(findings: &Findings) -> Vec<String> {
    let hints = findings.missing.iter().flat_map(|missing| &missing.hints);
    let notes: IndexSet<_> = hints
        .map(|hint| {
            let option = if hint.revisions.is_empty() {
                ""
            } else {
                " (see `--correct`)"
            };
            format!(
                "a likely cause is at {}: {}{option}",
                hint.span, hint.message
            )
        })
        .collect();
    notes.into_iter().take(MAX_HINTS).collect()
}

fn failure(findings: &Findings) -> Option<(Verdict, Diagnostic)> {
    let stop = findings.diagnosis_stop.or(findings.stop);
    let (verdict, message) = match (&findings.fix, stop) {
        (Some(fix), _) => {
            let lead = match fix.grants.as_slice() {
                [] => "no fix was found:",
                _ => "with the missing permissions granted,",
            };
            (fix.verdict, format!("{lead} {}", fix.problems.join("; ")))
        }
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

//! The warnings that a check gives rise to.

use rbacproof_model::Leftover;
use rbacproof_properties::Findings;
use rbacproof_source::{Diagnostic, ids};

/// Those about the protocol and the search. The manifests have their own.
pub fn warnings(findings: &Findings) -> Vec<Diagnostic> {
    let model = &findings.model;
    let mut warnings = [model.warnings(), model.doubts()].concat();
    warnings.extend(model.undecided().cloned());
    warnings.extend(findings.leftovers.iter().map(|leftover| {
        let help = match leftover {
            Leftover::DanglingBinding(_) => "create the role too, or delete the binding with it",
            Leftover::Duplicate(_) | Leftover::UnboundRole(_) => "a fixed name lets a second pass find what the first one made; `--strict` shows the run",
        };
        Diagnostic::warning(ids::LEFTOVER, format!("a run can leave behind {leftover}")).help(help)
    }));
    let is_violated = (findings.judgements.iter()).any(|it| it.counterexample.is_some());
    if let Some(stop) = findings.diagnosis_stop
        && (is_violated || findings.stop.is_none())
    {
        let text = format!("the list of missing permissions may be incomplete or too long: {stop}");
        warnings.push(Diagnostic::warning(ids::INCOMPLETE_DIAGNOSIS, text));
    }
    warnings
}

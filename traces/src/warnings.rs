//! The warnings that a check gives rise to.

use rbacproof_model::Leftover;
use rbacproof_properties::Findings;
use rbacproof_rbac::Diagnostic;

/// Those about the protocol and the search. The manifests have their own.
pub fn warnings(findings: &Findings) -> Vec<Diagnostic> {
    let model = &findings.model;
    let mut warnings = [model.warnings(), model.doubts()].concat();
    warnings.extend(model.undecided().cloned());
    warnings.extend(findings.leftovers.iter().map(|leftover| {
        let help = match leftover {
            Leftover::DanglingBinding(_) => "create the role too, or delete the binding with it",
            _ => "a fixed name lets a second pass find what the first one made; `--strict` shows the run",
        };
        Diagnostic::warning("leftover", format!("a run can leave behind {leftover}")).help(help)
    }));
    warnings.extend(
        findings
            .diagnosis_stop
            .filter(|_| {
                findings
                    .judgements
                    .iter()
                    .any(|judgement| judgement.counterexample.is_some())
                    || findings.stop.is_none()
            })
            .map(|stop| {
                Diagnostic::warning(
                    "incomplete-diagnosis",
                    format!(
                        "the list of missing permissions may be incomplete or too long: {stop}"
                    ),
                )
            }),
    );
    warnings
}

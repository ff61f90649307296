//! References between manifests that lead nowhere, as findings.

use rbacproof_audit::Severity;
use rbacproof_rbac::hint::Miswiring;
use rbacproof_source::digest;
use serde_json::json;

use crate::report::rules::Rule;
use crate::report::wording::{list, some};
use crate::{Answer, Confidence, Finding, Hint, Status};

/// `forms` are the install forms that have it, where there can be several.
pub(super) fn finding(found: &Miswiring, forms: &[String], fails: bool) -> Finding {
    let (kind, hint) = (found.hint.id, Hint::new(&found.hint));
    let id = format!("{kind}/{}@{}", digest([&hint.message]), hint.location.file);
    // The entry's `id` is the hint's, which is only its kind.
    let mut entry = json!(hint);
    entry["findingId"] = json!(id);
    entry["certain"] = json!(found.is_certain);

    let mut finding = Finding::new(Rule::of_warning(kind), id, "broken", hint.message.clone());
    if found.is_certain {
        finding.severity = Severity::Medium;
    } else {
        finding.confidence = Confidence::Doubtful;
        "doubtful".clone_into(&mut finding.listing.label);
    }
    finding.listing.is_brief = !found.is_certain && !fails;
    if finding.listing.is_brief {
        finding.fix.help = Some(hint.help.clone());
    } else if !forms.is_empty() {
        finding.facts.push(("in", list(forms)));
    }
    if !forms.is_empty() {
        entry["forms"] = json!(forms);
    }
    "Wiring".clone_into(&mut finding.listing.section);
    finding.listing.aside = format!("[{kind}]");
    finding.status = Status::failing_if(fails);
    finding.places.push(hint.location.clone().into());
    finding.fix.hints.push(hint);
    finding.view = Some(("wiring", entry));
    finding
}

/// How many references are broken and how many doubtful, in words, if any are.
pub(super) fn tally(answer: &Answer) -> [Option<String>; 2] {
    let kinds = [
        (Confidence::Certain, "broken reference"),
        (Confidence::Doubtful, "doubtful reference"),
    ];
    kinds.map(|(confidence, noun)| {
        let all = answer.open_in("wiring");
        some(all.filter(|it| it.confidence == confidence).count(), noun)
    })
}

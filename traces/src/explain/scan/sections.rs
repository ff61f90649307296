//! Puts a permission that several forms lack under one heading, and the certain findings first.

use indexmap::{IndexMap, IndexSet};
use rbacproof_source::some_of;

use crate::report::wording::list;
use crate::{Finding, Title};

/// The most forms that a heading names.
const MAX_FORMS: usize = 4;

/// Each missing permission comes with its form for a section.
pub(super) fn arrange(findings: &mut [Finding]) {
    let key = |it: &Finding| match &it.listing.title {
        Title::Permission(request) => Some((
            request.clone().in_namespace(""),
            it.location().cloned(),
            it.condition.clone(),
            it.rule.id,
        )),
        Title::Message | Title::Phrase(_) => None,
    };
    // A permission that only degrades stays beside the one that blocks the same call.
    let call = |it: &Finding| {
        (
            it.listing.section.clone(),
            it.location().cloned(),
            it.condition.clone(),
        )
    };
    let failing = IndexSet::<_>::from_iter(findings.iter().filter(|it| it.counts()).map(call));
    let mut forms = IndexMap::<_, IndexSet<_>>::new();
    for finding in findings.iter().filter(|it| it.reason().is_none()) {
        forms
            .entry(key(finding))
            .or_default()
            .insert(finding.listing.section.clone());
    }
    for finding in findings.iter_mut().filter(|it| it.reason().is_none()) {
        if let Some(forms) = key(finding).and_then(|it| forms.get(&Some(it))) {
            let lead = if failing.contains(&call(finding)) {
                "Missing permissions"
            } else {
                "Minor or conditional"
            };
            let names = if forms.len() > MAX_FORMS {
                some_of(forms.iter().cloned(), MAX_FORMS - 1, ", ")
            } else {
                list(forms)
            };
            finding.listing.section = format!("{lead} in {names}");
        }
    }
}

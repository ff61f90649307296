//! A scan for a terminal: the result, each form's missing permissions, the wiring, what was read.

use indexmap::IndexMap;
use rbacproof_source::some_of;

use super::hints;
use super::page::{BAD, BOLD, DIM, GOOD, PLAIN, Page, WARN};
use crate::report::scan::{Form, Lacking, Wiring};
use crate::report::wording::{count, list};
use crate::{Outcome, ScanReport, TextOptions, Warning};

/// The most places that are shown for one permission, one cause of not knowing or one doubt.
const MAX_SITES: usize = 3;

pub(crate) fn render(report: &ScanReport, options: TextOptions) -> String {
    let mut page = Page::new(options.colour);
    let label = match report.outcome {
        Outcome::Passed => (GOOD, "PASSED    "),
        Outcome::Failed => (BAD, "FAILED    "),
        Outcome::Undecided => (WARN, "UNKNOWN   "),
    };
    page.line(0, &[label, (BOLD, &report.summary())]);
    let mut told = Vec::new();
    for form in &report.forms {
        missing(&mut page, report, form, &mut told);
    }
    if !report.wiring.is_empty() {
        page.heading("Wiring", "");
        wiring(&mut page, 2, &report.wiring);
    }
    causes(&mut page, report);
    if !report.set_aside.is_empty() || !report.accepted.is_empty() {
        page.heading("Set aside", "");
    }
    for lacking in &report.set_aside {
        let request = lacking.permission.request();
        let why = format!(
            " in {}: {}",
            lacking.form,
            lacking.comment.as_deref().unwrap_or_default()
        );
        page.line(2, &[(BOLD, &request.to_string()), (PLAIN, &why)]);
    }
    for own in &report.accepted {
        page.line(2, &[(BOLD, &own.id), (PLAIN, ": "), (PLAIN, &own.reason)]);
    }
    unknown(&mut page, report);
    page.heading("Covered", &format!(" (Kubernetes {})", report.kubernetes));
    report
        .forms
        .iter()
        .for_each(|form| covered(&mut page, form, report));
    if !report.left_out.is_empty() {
        let names = some_of(report.left_out.iter().cloned(), MAX_SITES, ", ");
        page.line(
            2,
            &[(DIM, &format!("Left out, as earlier releases: {names}"))],
        );
    }
    page.line(2, &[(PLAIN, &report.limits())]);
    page.finish()
}

fn causes(page: &mut Page, report: &ScanReport) {
    if !report.causes.is_empty() {
        page.heading(
            "Not checked",
            " (to pass all the same, give each id and a reason in `--accept FILE`)",
        );
    }
    for cause in &report.causes {
        let place = cause.location.as_ref().map(|place| format!("{place}: "));
        page.line(
            2,
            &[(PLAIN, &place.unwrap_or_default()), (BOLD, &cause.message)],
        );
        let help = cause.help.iter().flat_map(|help| help.lines());
        help.for_each(|line| page.line(4, &[(PLAIN, line)]));
        page.line(4, &[(DIM, "id "), (DIM, &cause.id)]);
    }
}

/// `told` has the findings of the forms before this one.
fn missing<'a>(page: &mut Page, report: &'a ScanReport, form: &Form, told: &mut Vec<&'a Lacking>) {
    let mut by_user = IndexMap::<_, Vec<_>>::new();
    for lacking in report.missing.iter().filter(|own| own.form == form.name) {
        by_user
            .entry(&lacking.permission.user)
            .or_default()
            .push(lacking);
    }
    if !by_user.is_empty() {
        page.heading(
            "Missing permissions",
            &format!(" in {} ({})", form.name, form.kind),
        );
    }
    for (user, all) in by_user {
        page.line(2, &[(PLAIN, user)]);
        // A cached read lacks `list` and `watch` alike: say the rest once, below the last of them.
        let mut by_call = IndexMap::<_, Vec<_>>::new();
        for lacking in all {
            let place = lacking.calls.first().map(|call| call.location.to_string());
            by_call
                .entry((place, &lacking.when))
                .or_default()
                .push(lacking);
        }
        for alike in by_call.into_values() {
            permissions(page, &alike, told);
            told.extend(alike);
        }
    }
    if let Some(fix) = &form.fix {
        page.line(0, &[]);
        page.line(2, &[(BOLD, "The fix")]);
        fix.yaml
            .lines()
            .for_each(|line| page.line(4, &[(PLAIN, line)]));
        fix.notes
            .iter()
            .for_each(|note| page.line(4, &[(WARN, "# "), (PLAIN, note)]));
    }
}

fn permissions(page: &mut Page, alike: &[&Lacking], told: &[&Lacking]) {
    for lacking in alike {
        let style = if lacking.is_certain() { BAD } else { WARN };
        let why = lacking.reason.explanation().map(|why| format!("  ({why})"));
        let (label, request) = (
            format!("{:<10}", lacking.label()),
            lacking.permission.request().to_string(),
        );
        page.line(
            4,
            &[
                (style, &label),
                (BOLD, &request),
                (DIM, &why.unwrap_or_default()),
            ],
        );
    }
    let first = alike[0];
    page.labelled(6, (DIM, "when    "), PLAIN, first.when.as_slice());
    let is_told = |own: &&Lacking| {
        told.iter().any(|old| {
            (&old.calls, &old.marker) == (&own.calls, &own.marker) && old.form != own.form
        })
    };
    if alike.iter().all(is_told) {
        let place = first
            .calls
            .first()
            .map(|call| format!("{}, as above", call.location));
        page.labelled(6, (DIM, "at      "), PLAIN, place.as_slice());
    } else {
        calls(page, alike);
    }
    let ids = Vec::from_iter(
        alike
            .iter()
            .filter(|own| own.is_certain())
            .map(|own| &own.id),
    );
    page.labelled(6, (DIM, "id      "), DIM, &ids);
    let mut shown = Vec::from_iter(told.iter().flat_map(|own| &own.hints));
    for hint in alike.iter().flat_map(|own| &own.hints) {
        if !shown.contains(&hint) {
            hints::one(page, 6, (WARN, "hint"), hint, None);
            shown.push(hint);
        }
    }
}

fn calls(page: &mut Page, alike: &[&Lacking]) {
    let first = alike[0];
    let mut calls = Vec::from_iter(first.calls.iter().take(MAX_SITES).map(
        |call| match &call.excerpt {
            Some(line) => format!(
                "{}  {}",
                call.location,
                format!("{}{}{}", line.before, line.marked, line.after).trim()
            ),
            None => call.location.to_string(),
        },
    ));
    let more = first.calls.len().saturating_sub(MAX_SITES);
    calls.extend((more > 0).then(|| format!("and {more} more")));
    page.labelled(6, (DIM, "at      "), PLAIN, &calls);
    page.labelled(
        6,
        (DIM, "marker  "),
        PLAIN,
        &Vec::from_iter(alike.iter().flat_map(|own| &own.marker)),
    );
}

/// What certainly fails comes with its line and its edit, and the rest in short.
pub(super) fn wiring(page: &mut Page, indent: usize, all: &[Wiring]) {
    let mut doubts = IndexMap::<_, Vec<_>>::new();
    for own in all {
        if own.certain {
            let forms = Some(("in: ", list(&own.forms))).filter(|_| !own.forms.is_empty());
            hints::one(page, indent, (BAD, "error"), &own.hint, forms);
            page.line(indent + 2, &[(DIM, "id "), (DIM, &own.id)]);
        } else {
            doubts
                .entry((&own.hint.id, &own.hint.help))
                .or_default()
                .push(&own.hint);
        }
    }
    for ((id, help), alike) in doubts {
        let title = format!("warning[{id}]");
        for hint in alike.iter().take(MAX_SITES) {
            page.line(
                indent,
                &[(WARN, &title), (PLAIN, ": "), (PLAIN, &hint.message)],
            );
            page.line(indent + 2, &[(DIM, &format!("{}: {help}", hint.location))]);
        }
        if alike.len() > MAX_SITES {
            let more = alike.len() - MAX_SITES;
            let text = format!(": and {more} more like these (`--format json` lists them)");
            page.line(indent, &[(WARN, &title), (PLAIN, &text)]);
        }
    }
}

fn unknown(page: &mut Page, report: &ScanReport) {
    let mut by_reason = IndexMap::<_, Vec<_>>::new();
    for site in &report.unknown {
        by_reason
            .entry(&site.reason)
            .or_default()
            .push(site.location.to_string());
    }
    if !by_reason.is_empty() {
        page.heading("Not known", " (`--format json` lists every site)");
    }
    for (reason, sites) in by_reason {
        page.line(
            2,
            &[(PLAIN, &format!("{}: {reason}", count(sites.len(), "site")))],
        );
        sites
            .iter()
            .take(MAX_SITES)
            .for_each(|site| page.line(4, &[(DIM, site)]));
    }
}

fn covered(page: &mut Page, form: &Form, report: &ScanReport) {
    let state = match (&form.problem, form.read) {
        (None, _) => "",
        (Some(_), true) => ", read only in part",
        (Some(_), false) => ", NOT read",
    };
    page.line(
        2,
        &[
            (BOLD, &form.name),
            (PLAIN, &format!(" ({})", form.kind)),
            (WARN, state),
        ],
    );
    let is_told = |problem: &&Warning| {
        report
            .causes
            .iter()
            .any(|cause| cause.message == problem.message)
    };
    if let Some(problem) = form.problem.as_ref().filter(|problem| !is_told(problem)) {
        let place = problem
            .location
            .as_ref()
            .map(|place| format!("{place}: "))
            .unwrap_or_default();
        page.line(4, &[(PLAIN, &place), (PLAIN, &problem.message)]);
        let help = problem.help.iter().flat_map(|help| help.lines());
        help.for_each(|line| page.line(6, &[(DIM, line)]));
    }
    for pair in &form.pairs {
        page.line(
            4,
            &[(PLAIN, &format!("{} runs as {}", pair.command(), pair.user))],
        );
        page.line(6, &[(DIM, &pair.reason)]);
    }
    if !form.unpaired.is_empty() {
        page.line(
            4,
            &[(
                DIM,
                &format!(
                    "nothing here runs {}",
                    list(form.unpaired.iter().map(|own| format!("`{own}`")))
                ),
            )],
        );
    }
}

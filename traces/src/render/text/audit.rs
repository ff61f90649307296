//! An audit for a terminal: each finding with its evidence, the gravest first.

use rbacproof_audit::Severity;

use super::page::{BAD, BOLD, DIM, GOOD, PLAIN, Page, WARN};
use crate::report::audit::{Entry, Evidence, Granted, PathStep, Replacement, UnusedGrant};
use crate::report::doubt::Unknown;
use crate::report::wording;
use crate::{AuditReport, Permission, TextOptions};

/// The most lines of unused permissions in one finding. A built-in role would fill pages.
const MAX_LINES: usize = 16;

impl AuditReport {
    /// The report as text for people.
    pub fn to_text(&self, options: TextOptions) -> String {
        let mut page = Page::new(options.colour);
        for entry in &self.findings {
            finding(&mut page, entry);
            page.line(0, &[]);
        }
        if let Some(Replacement { bindings, yaml }) = &self.replacement {
            let rest = if yaml.is_empty() {
                "without any other role."
            } else {
                "with these objects:"
            };
            let text = format!(
                "In place of {}, the protocol is proved {rest}",
                wording::list(bindings)
            );
            page.line(0, &[(BOLD, &text)]);
            page.yaml(yaml);
            page.line(0, &[]);
        }
        if !self.wiring.is_empty() {
            super::scan::wiring(&mut page, 0, &self.wiring);
            page.line(0, &[]);
        }
        for it in &self.unknown {
            unknown(&mut page, it);
            page.line(2, &[(DIM, "id "), (DIM, &it.id)]);
            page.line(0, &[]);
        }
        for (id, reason) in self.acceptances() {
            page.line(0, &[(GOOD, "ACCEPTED  "), (PLAIN, id)]);
            page.line(10, &[(DIM, reason)]);
        }
        if self.acceptances().next().is_some() {
            page.line(0, &[]);
        }
        let mut tally = wording::sentence(self.tally());
        if !self.findings.is_empty() {
            tally += " `--accept FILE` sets aside those that were reviewed.";
        }
        page.line(0, &[(BOLD, &tally)]);
        self.caveats().for_each(|it| page.line(0, &[(PLAIN, it)]));
        page.finish()
    }
}

pub(super) fn unknown(page: &mut Page, unknown: &Unknown) {
    page.line(0, &[(WARN, "UNKNOWN   "), (BOLD, &unknown.message)]);
    if let Some(location) = &unknown.location {
        page.line(2, &[(DIM, &location.to_string())]);
    }
    page.line(2, &[(PLAIN, &unknown.help)]);
}

pub(super) fn finding(page: &mut Page, entry: &Entry) {
    let style = match entry.severity {
        Severity::High => BAD,
        Severity::Medium => WARN,
        Severity::Low => BOLD,
    };
    let severity = format!("{:<10}", entry.severity.name().to_uppercase());
    let kind = match entry.evidence {
        Evidence::Escalation { .. } => format!(" [{}]", entry.kind),
        Evidence::Unused { .. } => String::new(),
    };
    page.line(
        0,
        &[(style, &severity), (BOLD, &entry.message), (DIM, &kind)],
    );
    match &entry.evidence {
        Evidence::Escalation { path, .. } => {
            for (index, hop) in path.iter().enumerate() {
                path_step(page, index + 1, hop);
            }
        }
        Evidence::Unused {
            binding,
            role,
            shared,
            unused,
        } => {
            let note = if *shared {
                ", which others hold too"
            } else {
                ""
            };
            page.line(2, &[(PLAIN, &format!("{binding} binds {role}{note}"))]);
            unused_grant(page, unused);
        }
    }
    page.line(2, &[(DIM, "id "), (PLAIN, &entry.id)]);
}

fn path_step(page: &mut Page, number: usize, hop: &PathStep) {
    let condition = hop.assumes.map(|it| format!(", if {it}"));
    let number = format!("{number}  ");
    let condition = condition.as_deref().unwrap_or_default();
    page.line(
        2,
        &[(DIM, &number), (PLAIN, &hop.action), (WARN, condition)],
    );
    let origin = |grant: &Granted| match &grant.location {
        Some(location) => format!("from {} ({location})", grant.role),
        None => format!("from {} (built in)", grant.role),
    };
    for grants in hop.grants.chunk_by(|a, b| origin(a) == origin(b)) {
        for grant in grants {
            let permission = grant.permission.request().to_string();
            page.line(5, &[(DIM, "with "), (PLAIN, &permission)]);
        }
        page.line(5, &[(DIM, &origin(&grants[0]))]);
    }
}

/// One line for each rule and resource, with its verbs.
fn unused_grant(page: &mut Page, unused: &[UnusedGrant]) {
    let verbless = |it: &UnusedGrant| Permission {
        verb: String::new(),
        ..it.permission.clone()
    };
    let lines = unused.chunk_by(|a, b| {
        (verbless(a), &a.location, notes(a)) == (verbless(b), &b.location, notes(b))
    });
    let mut lines: Vec<_> = lines
        .map(|alike| {
            let verbs: Vec<_> = alike.iter().map(|it| it.permission.verb.as_str()).collect();
            let mut request = alike[0].permission.request();
            request.verb = verbs.join(", ");
            (request.to_string(), &alike[0])
        })
        .collect();
    let is_cut = lines.len() > MAX_LINES;
    if is_cut {
        lines.sort_by_key(|(_, first)| first.needed.is_empty() && first.danger.is_none());
        lines.truncate(MAX_LINES);
    }
    let widths = lines.iter().map(|(text, _)| text.chars().count());
    let width = widths.max().unwrap_or_default().min(72);
    for (text, first) in lines {
        let place = first.location.as_ref().map(|it| format!("  {it}"));
        let text = format!("{text:<width$}");
        page.line(4, &[(PLAIN, &text), (DIM, &place.unwrap_or_default())]);
        for note in notes(first) {
            page.line(6, &[(WARN, &note)]);
        }
    }
    if is_cut {
        page.line(4, &[(DIM, "... and more: `--format json` lists them all")]);
    }
}

fn notes(unused: &UnusedGrant) -> Vec<String> {
    let needed = unused
        .needed
        .iter()
        .map(|rule| format!("still needed: {rule}"));
    let unreached = unused.unreached_step.iter().map(|step| {
        format!("the step at {step} needs it, but no explored run gets there (see `--faults`)")
    });
    (unused.danger.iter().cloned())
        .chain(needed)
        .chain(unreached)
        .collect()
}

//! A scan, for a pull-request comment or a job summary.

use super::Page;
use super::inline::{block, code, prose};
use crate::ScanReport;
use crate::report::scan::{Form, Lacking, Wiring};

pub(super) fn write(page: &mut Page, report: &ScanReport) {
    report
        .forms
        .iter()
        .for_each(|form| missing(page, report, form));
    wiring(page, &report.wiring);
    let set_aside = report.set_aside.iter().map(|own| {
        let why = own.comment.as_deref().unwrap_or_default();
        format!(
            "{} in {}: {}",
            code(&own.permission.request().to_string()),
            code(&own.form),
            prose(why)
        )
    });
    let causes = report.causes.iter().map(|cause| {
        let help = cause
            .help
            .iter()
            .map(|help| format!(" Help: {}.", prose(help)));
        format!(
            "{}.{} Id: {}",
            prose(&cause.message),
            String::from_iter(help),
            code(&cause.id)
        )
    });
    page.list("Not checked", causes);
    let accepted = report
        .accepted
        .iter()
        .map(|own| format!("{}: {}", code(&own.id), prose(&own.reason)));
    page.list("Set aside", set_aside.chain(accepted));
    page.warnings(
        report
            .forms
            .iter()
            .flat_map(|form| &form.problem)
            .chain(&report.warnings),
    );
    page.blocks.push(report.limits());
    page.fold("What this scan covers", |page| {
        let pairs = report.forms.iter().flat_map(|form| {
            form.pairs.iter().map(|pair| {
                [
                    code(&form.name),
                    prose(&pair.command()),
                    code(&pair.user),
                    prose(&pair.reason),
                ]
            })
        });
        page.table(["Install form", "Program", "Runs as", "Why"], pairs);
        let unknown = report.unknown.iter().map(|site| {
            format!(
                "{}: {}",
                code(&site.location.to_string()),
                prose(&site.reason)
            )
        });
        page.list("Not known", unknown);
    });
}

pub(super) fn wiring(page: &mut Page, all: &[Wiring]) {
    let items = all.iter().map(|Wiring { hint, certain, .. }| {
        let label = if *certain { "**Broken**" } else { "Doubtful" };
        let place = code(&hint.location.to_string());
        format!(
            "{label}, at {place}: {}. Help: {}.",
            prose(&hint.message),
            prose(&hint.help)
        )
    });
    page.list("Wiring", items);
}

fn missing(page: &mut Page, report: &ScanReport, form: &Form) {
    let own = Vec::from_iter(report.missing.iter().filter(|own| own.form == form.name));
    if own.is_empty() {
        return;
    }
    page.heading(&format!("Missing permissions in {}", code(&form.name)));
    page.table(
        ["Effect", "Who", "Permission", "Call", "Note"],
        own.into_iter().map(row),
    );
    if let Some(fix) = &form.fix {
        page.fold("The fix", |page| page.blocks.push(block("yaml", &fix.yaml)));
    }
}

fn row(lacking: &Lacking) -> [String; 5] {
    let when = lacking
        .when
        .iter()
        .map(|when| prose(&format!("When {when}.")));
    let why = lacking
        .reason
        .explanation()
        .map(|why| format!("Needed since {why}."));
    let hints = lacking.hints.iter().map(|hint| {
        format!(
            "At {}, {}.",
            code(&hint.location.to_string()),
            prose(&hint.message)
        )
    });
    let notes = when
        .chain(why)
        .chain(hints)
        .chain(lacking.marker.as_deref().map(code));
    [
        lacking.label().to_owned(),
        code(&lacking.permission.user),
        code(&lacking.permission.request().to_string()),
        lacking
            .calls
            .first()
            .map(|call| code(&call.location.to_string()))
            .unwrap_or_default(),
        Vec::from_iter(notes).join("<br>"),
    ]
}

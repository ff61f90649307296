//! `can-install --fix`: the role, and what its reviewer should know.

use rbacproof_audit::{Audit, Substance, Target};
use rbacproof_properties::{Findings, Verdict};
use rbacproof_rbac::Manifests;
use rbacproof_source::yaml::write::comment;
use rbacproof_source::{Diagnostic, Source, ids};

use super::Checked;
use crate::console;
use crate::exit::Exit;

pub(super) fn print(checked: &Checked) -> Result<Exit, Diagnostic> {
    let Checked {
        report,
        installation,
        chart,
        findings,
    } = checked;
    let user = &installation.user;
    let of_fix = report.fix.as_ref().map(|fix| fix.verdict);
    let verdict = of_fix.unwrap_or(report.verdict);
    if let Some(fix) = &report.fix {
        let mut header = comment(&match verdict {
            Verdict::Proved => {
                format!("With these objects, {user} can install, upgrade and uninstall.")
            }
            _ => format!("These objects are NOT shown to be enough for {user}."),
        });
        if let Some(way) = way_to_cluster_admin(user, chart, findings, &fix.yaml)? {
            header += &comment(&format!("Caution: {way}."));
            let help = "guard the account as you would an administrator; `rbacproof audit` shows each step";
            console::report(&Diagnostic::warning(ids::DANGEROUS_FIX, way).help(help));
        }
        console::print(&(header + &fix.yaml))?;
    } else if verdict == Verdict::Proved {
        console::note(&format!(
            "nothing to fix: {user} can install, upgrade and uninstall"
        ));
    }
    if findings.fix.iter().any(|fix| !fix.bind_notes.is_empty()) {
        console::note(
            "the account must hold all that the chart grants; with `--escalate` the role is shorter, and no safer",
        );
    }
    let notes = findings.fix.iter().flat_map(|fix| &fix.notes);
    notes.for_each(|note| console::note(note));
    if verdict == Verdict::Proved {
        return Ok(Exit::Yes);
    }
    let advice = report
        .properties
        .iter()
        .flat_map(|it| it.problems.iter().chain(&it.advice));
    let advice = Vec::from_iter(advice.map(String::as_str));
    let error = Diagnostic::error("no role was shown to be enough");
    console::report(&if advice.is_empty() {
        error
    } else {
        error.help(advice.join("\n"))
    });
    Ok(if verdict == Verdict::Unknown {
        Exit::Unknown
    } else {
        Exit::No
    })
}

/// The chart's own accounts count, since the installer can run pods as them.
fn way_to_cluster_admin(
    user: &str,
    chart: &Manifests,
    findings: &Findings,
    role: &str,
) -> Result<Option<String>, Diagnostic> {
    let role = Manifests::from_sources([Source::new("<fix>", role)], None)?;
    let installed = [chart.rbac(), role.rbac()].concat();
    let audit = Audit::of_policy(&findings.model.setup().policy.with(installed));
    let paths = audit.findings.iter().filter(|it| it.user == user);
    let mut paths = paths.filter_map(|finding| match &finding.substance {
        Substance::Escalation(hops) => Some((hops.first()?, hops.last()?, hops)),
        Substance::Unused { .. } => None,
    });
    let way = paths.find(|(_, last, _)| last.target == Target::ClusterAdmin);
    Ok(way.map(|(first, _, hops)| {
        let certainty = if hops.iter().all(|hop| hop.assumes.is_none()) {
            "is"
        } else {
            "may be"
        };
        let means = Vec::from_iter(first.means.iter().map(|it| format!("`{}`", it.request)));
        format!(
            "this role {certainty} a way to cluster-admin, starting with {}",
            means.join(" and ")
        )
    }))
}

//! An audit as data. Its JSON form is a contract: fields may be added, and none may change.

use rbacproof_audit::Severity;
use rbacproof_rbac::Rule;
use serde::Serialize;

use super::doubt::{self, Unknown};
use super::wording;
use crate::{Location, Outcome, Permission};

/// The result of an audit, ready to be shown or stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct AuditReport {
    pub(crate) schema: u32,
    pub(crate) findings: Vec<Entry>,
    pub(crate) accepted: Vec<Entry>,
    pub(crate) stale: Vec<Stale>,
    /// What may hide a finding.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) unknown: Vec<Unknown>,
    #[serde(rename = "acceptedUnknown", skip_serializing_if = "Vec::is_empty")]
    pub(crate) accepted_unknown: Vec<Unknown>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) replacement: Option<Replacement>,
    /// What the audit did not look at.
    pub(crate) limits: Vec<String>,
    /// The references between the manifests that lead nowhere.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) wiring: Vec<super::scan::Wiring>,
    /// The least severity that fails the audit.
    #[serde(skip)]
    pub(crate) fail_on: Severity,
    #[serde(skip)]
    pub(crate) is_cut_short: bool,
}

impl AuditReport {
    const CAVEAT: &str = "The program may do more than its protocol says: check before you remove.";

    pub(crate) fn outcome(&self) -> Outcome {
        let mut findings = self.findings.iter();
        let mut wiring = self.wiring.iter();
        if findings.any(|it| it.severity >= self.fail_on) || wiring.any(|it| self.fails_on(it)) {
            Outcome::Failed
        } else if self.is_cut_short || !self.unknown.is_empty() {
            Outcome::Undecided
        } else {
            Outcome::Passed
        }
    }

    /// A broken reference counts as a finding of medium severity.
    pub(crate) fn fails_on(&self, wiring: &super::scan::Wiring) -> bool {
        wiring.certain && self.fail_on <= Severity::Medium
    }

    /// As in `3 findings: 1 high and 2 low`.
    pub(crate) fn tally(&self) -> String {
        let counts = [Severity::High, Severity::Medium, Severity::Low].map(|severity| {
            let alike = self.findings.iter().filter(|it| it.severity == severity);
            (alike.count(), severity.name())
        });
        let counts = counts.iter().filter(|(count, _)| *count > 0);
        let counts = wording::list(counts.map(|(count, name)| format!("{count} {name}")));
        let broken = self.wiring.iter().filter(|own| own.certain).count();
        match (self.findings.len(), self.acceptances().count()) {
            (0, _) if broken > 0 => format!(
                "{} in the wiring",
                wording::count(broken, "broken reference")
            ),
            (0, _) if !self.unknown.is_empty() => {
                format!("no findings, but {}", doubt::tally(&self.unknown))
            }
            (0, 0) if !self.wiring.is_empty() => format!(
                "{} in the wiring, and no other finding",
                wording::count(self.wiring.len(), "doubtful reference")
            ),
            (0, 0) => "no findings".to_owned(),
            (0, accepted) => format!("no findings but the {accepted} accepted"),
            (open, _) => format!("{}: {counts}", wording::count(open, "finding")),
        }
    }

    /// The id of each finding or unknown that was accepted, and the reason.
    pub(crate) fn acceptances(&self) -> impl Iterator<Item = (&str, &str)> {
        let findings = self.accepted.iter().map(|it| (&it.id, &it.reason));
        let unknown = self.accepted_unknown.iter().map(|it| (&it.id, &it.reason));
        (findings.chain(unknown))
            .map(|(id, reason)| (id.as_str(), reason.as_deref().unwrap_or_default()))
    }

    /// What its reader should keep in mind.
    pub(crate) fn caveats(&self) -> impl Iterator<Item = &str> {
        let is_unused = |entry: &Entry| matches!(entry.evidence, Evidence::Unused { .. });
        let caveat = self.findings.iter().any(is_unused).then_some(Self::CAVEAT);
        caveat
            .into_iter()
            .chain(self.limits.iter().map(String::as_str))
    }
}

impl Entry {
    /// The evidence in one sentence, without its full stop.
    pub(crate) fn how(&self) -> String {
        match &self.evidence {
            Evidence::Escalation { path, .. } => {
                let actions = Vec::from_iter(path.iter().map(PathStep::deed));
                format!("It {}", actions.join(", and then "))
            }
            Evidence::Unused {
                binding, unused, ..
            } => {
                let lines = wording::folded(unused.iter().map(|it| it.permission.request()));
                let quoted = lines.iter().map(|line| format!("`{line}`"));
                format!(
                    "{binding} gives it {}",
                    rbacproof_source::some_of(quoted, 5, "; ")
                )
            }
        }
    }

    /// The first line of the manifests that it rests on.
    pub(crate) fn location(&self) -> Option<&Location> {
        match &self.evidence {
            Evidence::Escalation { path, .. } => {
                let mut grants = path.iter().flat_map(|step| &step.grants);
                grants.find_map(|it| it.location.as_ref())
            }
            Evidence::Unused { unused, .. } => unused.iter().find_map(|it| it.location.as_ref()),
        }
    }
}

impl PathStep {
    fn deed(&self) -> String {
        match self.assumes {
            Some(condition) => format!("{}, if {condition}", self.action),
            None => self.action.clone(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Entry {
    pub id: String,
    pub user: String,
    pub kind: &'static str,
    pub severity: Severity,
    pub message: String,
    #[serde(flatten)]
    pub evidence: Evidence,
    /// Why it was accepted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub(crate) enum Evidence {
    Escalation {
        target: String,
        path: Vec<PathStep>,
    },
    Unused {
        binding: String,
        role: String,
        shared: bool,
        unused: Vec<UnusedGrant>,
    },
}

/// One hop of a path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct PathStep {
    pub technique: &'static str,
    pub action: String,
    pub to: String,
    pub assumes: Option<&'static str>,
    pub grants: Vec<Granted>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Granted {
    #[serde(flatten)]
    pub permission: Permission,
    pub role: String,
    pub location: Option<Location>,
}

/// One unused permission.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct UnusedGrant {
    #[serde(flatten)]
    pub permission: Permission,
    pub location: Option<Location>,
    pub danger: Option<String>,
    pub needed: Vec<Rule>,
    pub unreached_step: Option<Location>,
}

/// Narrow roles in place of those with wildcards.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Replacement {
    pub bindings: Vec<String>,
    pub yaml: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Stale {
    pub id: String,
    pub location: Location,
}

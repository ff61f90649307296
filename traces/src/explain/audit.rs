//! From an audit's findings to its report.

use rbacproof_audit::{
    Acceptance, Audit, Finding, Hop, Severity, Substance, Target, Technique, Unused,
};
use rbacproof_properties::Exploration;
use rbacproof_source::{Diagnostic, ids, json};

use crate::report::audit::{Entry, Evidence, Granted, PathStep, Replacement, Stale, UnusedGrant};
use crate::report::doubt::Unknown;
use crate::report::{SCHEMA, wording};
use crate::{AuditReport, Location, Permission};

impl AuditReport {
    /// Explains what an audit found.
    pub fn new(audit: &Audit) -> Self {
        let accepted = audit.accepted.iter().map(|(finding, acceptance)| Entry {
            reason: Some(acceptance.reason.clone()),
            ..entry(finding)
        });
        let stale = audit.stale.iter().map(|acceptance| Stale {
            id: acceptance.id.clone(),
            location: Location::from(&acceptance.span),
        });
        let accepted_unknown = audit
            .accepted_doubts
            .iter()
            .map(|(doubt, acceptance)| Unknown {
                reason: Some(acceptance.reason.clone()),
                ..doubt.into()
            });
        Self {
            schema: SCHEMA,
            findings: audit.findings.iter().map(entry).collect(),
            accepted: accepted.collect(),
            stale: stale.collect(),
            unknown: audit.doubts.iter().map(Into::into).collect(),
            accepted_unknown: accepted_unknown.collect(),
            wiring: Vec::new(),
            fail_on: Severity::Low,
            is_cut_short: matches!(audit.exploration, Some(Exploration::Stopped(_))),
            replacement: audit.replacement.clone().map(|it| Replacement {
                bindings: it.bindings,
                yaml: it.yaml,
            }),
            limits: limit(audit.exploration).into_iter().collect(),
        }
    }

    /// Adds what the check of the manifests' wiring found.
    #[must_use]
    pub fn with_wiring(self, found: &[rbacproof_rbac::hint::Miswiring]) -> Self {
        let wiring = found.iter().map(crate::report::scan::Wiring::new).collect();
        Self { wiring, ..self }
    }

    /// Adds what the audit takes to be so, each as a sentence.
    #[must_use]
    pub fn assuming(mut self, sentences: impl IntoIterator<Item = String>) -> Self {
        self.limits.extend(sentences);
        self
    }

    /// Lets the findings below `severity` pass.
    #[must_use]
    pub fn failing_on(self, severity: Severity) -> Self {
        Self {
            fail_on: severity,
            ..self
        }
    }

    /// The report as JSON.
    pub fn to_json(&self) -> String {
        json::pretty(self)
    }

    /// A warning for each acceptance that matches no finding.
    pub fn warnings(audit: &Audit) -> impl Iterator<Item = Diagnostic> {
        audit.stale.iter().map(|Acceptance { id, span, .. }| {
            let stem = |id: &str| id.rsplit_once('/').map(|(stem, _)| stem.to_owned());
            let mut findings = audit.findings.iter();
            let help = match findings.find(|finding| stem(&finding.id) == stem(id)) {
                Some(successor) => {
                    format!("if it has changed, review it again as `{}`", successor.id)
                }
                None => "if the finding is gone, delete this entry".to_owned(),
            };
            Diagnostic::warning(ids::STALE_ACCEPTANCE, "no finding has this id")
                .at(span)
                .help(help)
        })
    }
}

fn limit(exploration: Option<Exploration>) -> Option<String> {
    let why = match exploration {
        None => return Some("Unused grants were not looked for: that takes `--protocol`.".into()),
        Some(Exploration::Stopped(stop)) => stop.to_string(),
        Some(Exploration::Unproved) => "the goals are not proved (see `rbacproof check`)".into(),
        Some(_) => return None,
    };
    Some(format!("Every step counts as reached, since {why}."))
}

pub(super) fn entry(finding: &Finding) -> Entry {
    let user = &finding.user;
    let (kind, message, evidence) = match &finding.substance {
        Substance::Escalation(hops) => escalation(user, hops),
        Substance::Unused {
            binding,
            role,
            shared,
            grants,
            ..
        } => (
            "unused",
            format!(
                "{user} has {} unused by this protocol",
                wording::count(grants.len(), "permission")
            ),
            Evidence::Unused {
                binding: binding.clone(),
                role: role.clone(),
                shared: *shared,
                unused: grants.iter().map(|it| unused_grant(user, it)).collect(),
            },
        ),
    };
    Entry {
        id: finding.id.clone(),
        user: user.clone(),
        kind,
        severity: finding.severity(),
        message,
        evidence,
        reason: None,
    }
}

fn escalation(user: &str, hops: &[Hop]) -> (&'static str, String, Evidence) {
    let technique = hops.first().map_or(Technique::Holds, |hop| hop.technique);
    let target = hops.last().map_or(&Target::ClusterAdmin, |hop| &hop.target);
    let message = if technique == Technique::Holds {
        format!("{user} is cluster-admin")
    } else if hops.iter().any(|hop| hop.assumes.is_some()) {
        format!("{user} may be able to {target}")
    } else {
        format!("{user} can {target}")
    };
    let mut caller = user.to_owned();
    let path = hops.iter().map(|hop| {
        let path_step = path_step(&caller, hop);
        if matches!(hop.target, Target::User(_) | Target::Group(_)) {
            caller = hop.target.id();
        }
        path_step
    });
    let evidence = Evidence::Escalation {
        target: target.id(),
        path: path.collect(),
    };
    (technique.name(), message, evidence)
}

fn path_step(caller: &str, hop: &Hop) -> PathStep {
    let grants = hop.means.iter().map(|means| Granted {
        permission: Permission::new(caller, &means.request),
        role: means.role.clone(),
        location: means.span.as_ref().map(Location::from),
    });
    PathStep {
        technique: hop.technique.name(),
        action: action(hop),
        to: hop.target.id(),
        assumes: hop.assumes,
        grants: grants.collect(),
    }
}

fn action(hop: &Hop) -> String {
    let (who, role) = (hop.target.id(), hop.role.as_deref().unwrap_or_default());
    match (hop.technique, &hop.target) {
        (Technique::Holds, _) => "holds every permission".to_owned(),
        (Technique::Escalate, Target::AnyRuleIn(_)) => format!("writes any rule into {role}"),
        (Technique::Escalate, _) => {
            format!("writes `*` into {role}, bound to it {}", hop.target.place())
        }
        (Technique::Bind, _) => format!("binds itself to {role} {}", hop.target.place()),
        (Technique::Aggregation, Target::HoldersOf(_)) => {
            format!("writes what it holds into a ClusterRole that {role} aggregates")
        }
        (Technique::Aggregation, _) => {
            format!("writes `*` into a ClusterRole that {role} aggregates")
        }
        (Technique::Impersonate, _) if hop.is_constrained() => {
            format!("impersonates {who}, for the requests that `impersonate-on` allows")
        }
        (Technique::Impersonate, _) => format!("impersonates {who}"),
        (Technique::Token, _) if hop.means.is_empty() => {
            format!("uses that to get a token of {who}")
        }
        (Technique::Token, _) => format!("asks for a token of {who}"),
        (Technique::Workload, _) => format!("runs a pod as {who}"),
        (Technique::TokenSecret, _) => format!("reads from a Secret the token of {who}"),
        (Technique::Exec, _) => format!("runs code in a pod of {who}"),
        (Technique::Certificate, _) => format!("approves its own certificate for {who}"),
        (Technique::Secrets, _) => {
            "reads the keys and passwords of all namespaces, and any token that is kept in a Secret"
                .to_owned()
        }
        (Technique::Webhook, Target::Mutations) => {
            "has the server alter what others write, roles and bindings included".to_owned()
        }
        (Technique::Webhook, _) => {
            "has the server send it what others write, Secrets included, to refuse or alter"
                .to_owned()
        }
        (Technique::Kubelet, _) => {
            "runs commands in a node's pods, past admission and the audit log".to_owned()
        }
        (_, target) => format!("goes on to {target}"),
    }
}

fn unused_grant(user: &str, unused: &Unused) -> UnusedGrant {
    UnusedGrant {
        permission: Permission::new(user, &unused.permission),
        location: unused.span.as_ref().map(Location::from),
        danger: unused.danger().map(|danger| danger.to_string()),
        needed: unused.needed.clone(),
        unreached_step: unused.unreached.as_ref().map(Location::from),
    }
}

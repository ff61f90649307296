//! The refusals in a log, and a check of what they lacked, as findings.

use std::sync::Arc;

use rbacproof_audit::Severity;
use rbacproof_properties::Findings;
use rbacproof_rbac::{Policy, Request, User, query};
use rbacproof_source::{digest, ids, some_of};
use serde_json::json;

use crate::report::wording::{self, count};
use crate::{
    Acceptance, Answer, Finding, Location, Objects, Permission, Place, Reason, Report, Status,
    rules,
};

const CAVEAT: &str = "A refusal may hide others, since a program stops at its first. \
    `rbacproof scan` or `rbacproof check` finds them all.";

const UNREAD: &str = "A line that says forbidden may be a refusal that is cut off or reworded. \
    Pass the server's whole message, or filter the line out if it is not from Kubernetes.";

/// What some logs hold.
#[derive(Clone, Debug)]
pub struct LogFindings {
    /// Each distinct refusal.
    pub refusals: Vec<Logged>,
    /// Whether the logs have more distinct refusals than were kept.
    pub overflows: bool,
    /// How many lines speak of a refusal and were not understood.
    pub unread: usize,
    /// The file and number of the first of those. Their text may hold a secret.
    pub first_unread: Vec<(String, usize)>,
}

/// Refusals with one cause, as a log shows them.
#[derive(Clone, Debug)]
pub struct Logged {
    /// The server's words.
    pub message: String,
    /// The first log that has them.
    pub file: String,
    /// Their first line there.
    pub line: usize,
    /// How many times they are there.
    pub count: u64,
    /// Who was refused, if the message says.
    pub user: Option<User>,
    /// The permissions that would let the calls pass.
    pub needs: Vec<Request>,
    /// Whether they are needed in order to grant them.
    pub is_escalation: bool,
    /// Whether the policy would refuse them again.
    pub stands: bool,
    /// What else the reader should know.
    pub note: Option<String>,
}

impl LogFindings {
    /// `check` is that of a protocol that needs what the standing refusals lacked. With the
    /// `policy` of some manifests, each refusal gets its nearest miss, or the grant that allows it.
    pub fn answer(
        &self,
        check: Option<&Findings>,
        policy: Option<&Policy>,
        reviewed: &[Acceptance],
    ) -> Answer {
        let report = check.map(Report::merged);
        let (mut missing, fix) = report.map(|it| (it.missing, it.fix)).unwrap_or_default();
        let objects = fix.as_ref().map(|fix| {
            Arc::new(Objects {
                title: "The fix".to_owned(),
                yaml: fix.yaml.clone(),
                cautions: fix.cautions.clone(),
            })
        });
        let mut findings = Vec::from_iter(self.refusals.iter().map(|it| it.finding(policy)));
        let mut standing = Vec::from_iter(self.refusals.iter().zip(&mut findings));
        standing.retain(|(refusal, _)| refusal.stands && !refusal.needs.is_empty());
        for (_, finding) in &mut standing {
            finding.fix.objects.clone_from(&objects);
        }
        for it in &mut missing {
            let (user, request) = (&it.permission.user, it.permission.request());
            let is_cause = |own: &Logged| own.user_name() == user && own.needs.contains(&request);
            let at = standing.iter().position(|(own, _)| is_cause(own));
            let cause = at.map(|at| standing[at].0);
            it.location = cause.map(|cause| Location::of_line(&cause.file, cause.line));
            it.reason = if cause.is_some_and(|cause| cause.is_escalation) {
                Reason::Escalation
            } else {
                Reason::Call
            };
            // A permission that is wider than any one refusal needs is explained under the first.
            if let Some((_, finding)) = standing.get_mut(at.unwrap_or(0)) {
                finding.fix.hints.extend_from_slice(&it.hints);
            }
        }
        let unread = self.first_unread.iter();
        let unread = Vec::from_iter(unread.map(|(file, line)| Location::of_line(file, *line)));
        findings.extend(self.gaps(&unread));

        let mut answer = Answer::new("why", findings, reviewed);
        answer.summary = self.summary();
        answer.notes.push(CAVEAT.to_owned());
        let json = json!({
            "refusals": answer.list("refusals"),
            "missing": missing,
            "fix": fix,
            "unread": {"count": self.unread, "locations": unread},
        });
        answer.with_json(json)
    }

    /// What the logs hold besides the refusals that are listed.
    fn gaps(&self, unread: &[Location]) -> impl Iterator<Item = Finding> + use<> {
        let overflow = self.overflows.then(|| {
            let message = "the logs have more distinct refusals than are listed".to_owned();
            let id = ids::TOO_MANY_REFUSALS.to_owned();
            Finding::new(rules::CALL_REFUSED, id, "REFUSED", message)
        });
        let unread = self.unread_lines().map(|message| {
            let mut finding = Finding::unknown("unread-lines".to_owned(), message);
            finding
                .places
                .extend(unread.iter().cloned().map(Place::from));
            finding.fix.help = Some(UNREAD.to_owned());
            finding
        });
        overflow.into_iter().chain(unread)
    }

    fn unread_lines(&self) -> Option<String> {
        wording::some(self.unread, "line").map(|lines| format!("{lines} not understood"))
    }

    /// As in `2 distinct refusals: 1 standing, 1 now allowed`.
    fn summary(&self) -> String {
        let standing = self.refusals.iter().filter(|it| it.stands).count();
        let total = count(self.refusals.len(), "distinct refusal");
        let understood = match self.refusals.len() - standing {
            0 => total,
            allowed => format!("{total}: {standing} standing, {allowed} now allowed"),
        };
        match (self.refusals.is_empty(), self.unread_lines()) {
            (true, None) => "0 refusals in the log".to_owned(),
            (true, Some(unread)) => unread,
            (false, None) => understood,
            (false, Some(unread)) => format!("{understood}; {unread}"),
        }
    }
}

impl Logged {
    /// The id of its finding: the permission if it needs just one, and else a digest.
    pub fn id(&self) -> String {
        let needs = Vec::from_iter(self.needs().iter().map(Permission::id));
        match needs.as_slice() {
            [] => format!("refused/{}", digest([&self.message])),
            [only] => format!("refused/{only}"),
            all => format!("refused/{}/{}", self.user_name(), digest(all)),
        }
    }

    fn user_name(&self) -> &str {
        self.user.as_ref().map_or("", User::name)
    }

    fn needs(&self) -> Vec<Permission> {
        let needs = self.needs.iter();
        Vec::from_iter(needs.map(|it| Permission::new(self.user_name(), it)))
    }

    fn finding(&self, policy: Option<&Policy>) -> Finding {
        let mut finding = Finding::new(rules::CALL_REFUSED, self.id(), "REFUSED", self.headline());
        if !self.stands {
            (finding.status, finding.severity) = (Status::Resolved, Severity::Low);
            "ALLOWED".clone_into(&mut finding.listing.label);
        }
        let location = Location::of_line(&self.file, self.line);
        let evidence = self.evidence(policy).unwrap_or_default();
        let entry = json!({
            "id": finding.id,
            "stands": self.stands,
            "count": self.count,
            "location": location,
            "message": self.message,
            "needs": self.needs(),
            "escalation": self.is_escalation,
            "evidence": evidence,
            "note": self.note,
        });
        finding.view = Some(("refusals", entry));
        let times = count(usize::try_from(self.count).unwrap_or(usize::MAX), "time");
        let text = (self.count > 1).then(|| format!("the first of {times}"));
        finding.places.push(Place { location, text });
        finding.facts.push(("server", self.message.clone()));
        (finding.facts).extend(evidence.into_iter().map(|line| ("policy", line)));
        (finding.facts).extend(self.note.clone().map(|note| ("note", note)));
        finding
    }

    /// As in `ann cannot list pods in shop`.
    fn headline(&self) -> String {
        let needs = some_of(wording::folded(self.needs.iter().cloned()), 3, "; ");
        match (self.user_name(), self.stands, self.is_escalation) {
            _ if self.needs.is_empty() => "the message names no permission".to_owned(),
            ("", ..) => format!("the controller cannot {needs}"),
            (user, true, false) => format!("{user} cannot {needs}"),
            (user, true, true) => format!("{user} grants what it does not hold: {needs}"),
            (user, false, false) => format!("{user} can now {needs}"),
            (user, false, true) => format!("{user} can now grant {needs}"),
        }
    }

    /// The nearest miss, or the grant that now allows it, line by line.
    fn evidence(&self, policy: Option<&Policy>) -> Option<Vec<String>> {
        let answer = query::can_i(policy?, self.user.as_ref()?, self.needs.first()?);
        // A "no" starts with the server's message, which the log has already.
        let lines = answer.reason.lines().skip(usize::from(!answer.allowed));
        let lines = lines.map(|line| line.strip_prefix("  ").unwrap_or(line).to_owned());
        (answer.allowed != self.stands).then(|| lines.collect())
    }
}

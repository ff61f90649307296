//! From the refusals in a log, and a check of what they lacked, to their report.

use rbacproof_properties::Findings;
use rbacproof_rbac::{Policy, Request, User, query};

use crate::report::SCHEMA;
use crate::report::log::{Refused, Unread};
use crate::{Location, LogReport, Permission, Reason, Report};

/// Refusals with one cause, as a log shows them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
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

impl LogReport {
    /// `findings` are those of a protocol that needs what the standing refusals lacked. With the
    /// `policy` of some manifests, each refusal gets its nearest miss, or the grant that allows it.
    pub fn new(logged: Vec<Logged>, findings: Option<&Findings>, policy: Option<&Policy>) -> Self {
        let refusals = Vec::from_iter(logged.into_iter().map(|it| refused(it, policy)));
        let (mut missing, fix) = match findings.map(Report::merged) {
            Some(report) => (report.missing, report.fix),
            None => (Vec::new(), None),
        };
        for it in &mut missing {
            let mut standing = refusals.iter().filter(|refusal| refusal.stands);
            let cause = standing.find(|refusal| refusal.needs.contains(&it.permission));
            it.location = cause.map(|cause| cause.location.clone());
            it.reason = if cause.is_some_and(|cause| cause.escalation) {
                Reason::Escalation
            } else {
                Reason::Call
            };
        }
        Self {
            schema: SCHEMA,
            assumed: Vec::new(),
            refusals,
            missing,
            fix,
            unread: Unread::default(),
            overflows: false,
        }
    }
}

fn refused(logged: Logged, policy: Option<&Policy>) -> Refused {
    let evidence = || {
        let answer = query::can_i(policy?, logged.user.as_ref()?, logged.needs.first()?);
        // A "no" starts with the server's message, which the log has already.
        let lines = answer.reason.lines().skip(usize::from(!answer.allowed));
        let lines = lines.map(|line| line.strip_prefix("  ").unwrap_or(line).to_owned());
        (answer.allowed != logged.stands).then(|| lines.collect())
    };
    let user = logged.user.as_ref().map_or("", User::name);
    Refused {
        stands: logged.stands,
        count: logged.count,
        needs: logged
            .needs
            .iter()
            .map(|it| Permission::new(user, it))
            .collect(),
        escalation: logged.is_escalation,
        evidence: evidence().unwrap_or_default(),
        location: Location {
            file: logged.file,
            line: logged.line,
            column: 1,
        },
        message: logged.message,
        note: logged.note,
    }
}

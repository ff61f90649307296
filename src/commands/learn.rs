//! `rbacproof learn`.

use std::path::PathBuf;

use rbacproof_learn::{Drift, Focus, Log};
use rbacproof_source::{Diagnostic, digest};
use rbacproof_traces::{Acceptance, Answer, Finding, Status, Title, rules};
use serde_json::json;

use super::output::Review;
use crate::console;
use crate::exit::Exit;
use crate::input::{assignment, protocol};

/// Turn the audit log of one good run into a protocol, or list the calls that a protocol lacks
#[derive(clap::Args)]
#[command(
    mut_args(|arg| match arg.get_long() {
        Some("accept" | "format" | "output" | "baseline") => arg.requires("against"),
        _ => arg,
    }),
    after_help = "Examples:
  rbacproof learn audit.log --user system:serviceaccount:platform:operator --tenant shop > protocol.yaml
  rbacproof learn audit.log --user system:serviceaccount:platform:operator --tenant shop --against protocol.yaml

Exit codes: 0 printed, or every call is accounted for; 1 the protocol of `--against` lacks calls;
2 bad input or usage; 3 the log is cut short or lacks what is needed.")]
pub(crate) struct Args {
    /// Audit logs in JSON, plain or gzip, also as EKS, AKS, GKE and OpenShift give them, or `-` for standard input
    #[arg(value_name = "AUDIT.log", required = true)]
    logs: Vec<PathBuf>,

    /// The users whose calls to learn, as the log names them
    #[arg(long = "user", value_name = "USER", required = true, num_args = 1..)]
    users: Vec<String>,

    /// The namespace that the run onboarded. Repeat it for each onboarding in the logs
    #[arg(long = "tenant", value_name = "NS", required = true)]
    tenants: Vec<String>,

    /// Only the calls whose user agent holds this text, where a test and its program share a user
    #[arg(long, value_name = "TEXT")]
    user_agent: Option<String>,

    /// Who the first user is in production, where the run used an admin's credentials
    #[arg(long = "as", value_name = "USER")]
    identity: Option<String>,

    /// List the calls that this protocol does not account for, and exit 1 if there are any
    #[arg(long, value_name = "NAME|FILE")]
    against: Option<PathBuf>,

    /// Set a parameter of that protocol
    #[arg(long = "set", value_name = "KEY=VALUE", value_parser = assignment, requires = "against")]
    parameters: Vec<(String, String)>,

    #[command(flatten)]
    review: Review,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit, Diagnostic> {
        // A mistake in the protocol should not have to wait for a long log.
        let read = |path| protocol::read(path, &self.parameters);
        let protocol = self.against.as_deref().map(read).transpose()?;
        let (sink, reviewed) = self.review.open(self.logs.iter().chain(&self.against))?;

        let mut tenants = self.tenants.into_iter();
        let mut focus = Focus::new(self.users, tenants.next().unwrap_or_default());
        focus.more_tenants = tenants.collect();
        focus.user_agent = self.user_agent;
        focus.identity = self.identity;
        let log = Log::read(&self.logs, focus)?;
        log.warnings().iter().for_each(console::report);

        let Some(protocol) = protocol else {
            console::print(&log.protocol()?)?;
            return Ok(if log.is_whole() {
                Exit::Yes
            } else {
                Exit::Unknown
            });
        };
        sink.answer(answer(&log.drift(protocol)?, &reviewed))
    }
}

fn answer(drift: &Drift, reviewed: &[Acceptance]) -> Answer {
    let gaps = drift.gaps.iter().map(|gap| {
        let id = format!("not-compared/{}", gap.id().unwrap_or_default());
        Finding::unknown(id, format!("not compared: {}", gap.message()))
    });
    let calls = drift.unaccounted.iter().map(|call| {
        let user = &call.user;
        let id = format!("unaccounted/{user}/{}", digest([call.to_string()]));
        let message = format!("the protocol has no step in which {user} does this: {call}");
        let mut finding = Finding::new(rules::CALL_UNACCOUNTED, id, "", message);
        finding.listing.who.clone_from(user);
        if drift.strangers.contains(user) {
            finding.listing.who += " (no actor makes calls as this user)";
        }
        finding.listing.title = Title::Phrase(call.to_string());
        finding.listing.is_brief = true;
        finding
    });
    let mut answer = Answer::new("learn", gaps.chain(calls).collect(), reviewed);
    let calls = answer
        .open()
        .filter(|it| it.status == Status::Fails)
        .count();
    answer.summary = match calls {
        0 if answer.open().next().is_none() => "the protocol accounts for every call".to_owned(),
        0 => "the protocol may not account for every call".to_owned(),
        1 => "the protocol does not account for 1 call".to_owned(),
        _ => format!("the protocol does not account for {calls} calls"),
    };
    let json = json!({"findings": answer.list("findings")});
    answer.with_json(json)
}

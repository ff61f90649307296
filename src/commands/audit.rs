//! `rbacproof audit`.

use std::collections::HashSet;
use std::path::Path;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use rbacproof_audit::{Audit, Severity, dormant_impersonation};
use rbacproof_project::NamedCheck;
use rbacproof_rbac::{Manifests, hint};
use rbacproof_source::Diagnostic;
use rbacproof_traces::{Acceptance, Answer};

use super::output::{Review, acceptances};
use super::search::Search;
use crate::exit::Exit;
use crate::input::problem::Problem;

/// Find the ways in which an identity could get more than it holds, and grants that go unused
#[derive(clap::Args)]
#[command(
    mut_arg("protocol", |protocol| protocol
        .required(false)
        .help("Also find the grants to this protocol's actors that it does not use")),
    mut_args(|arg| match arg.get_long() {
        Some("set" | "tenant" | "tenants" | "faults" | "admission") => arg.requires("protocol"),
        _ => arg,
    }),
    after_help = "Examples:
  rbacproof audit deploy/
  rbacproof audit deploy/ --protocol onboarding.yaml --accept accepted.yaml

Exit codes: 0 no findings, 1 findings, 2 bad input or usage, 3 unknown."
)]
pub(crate) struct Args {
    #[command(flatten)]
    problem: Problem,

    /// Exit with 1 only for a finding at least this grave
    #[arg(
        long,
        value_name = "SEVERITY",
        default_value = "low",
        value_parser = PossibleValuesParser::new(["low", "medium", "high"])
            .try_map(|name| name.parse::<Severity>())
    )]
    fail_on: Severity,

    #[command(flatten)]
    review: Review,

    #[command(flatten)]
    search: Search,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit, Diagnostic> {
        let inputs = self.problem.manifests.iter().chain(&self.problem.protocol);
        self.review.answer(inputs, |reviewed| {
            audit(&self.problem, reviewed, self.fail_on, &self.search)
        })
    }
}

pub(super) fn of_check(
    check: &NamedCheck,
    accept: Option<&Path>,
    fail_on: &str,
    search: &Search,
) -> Result<Answer, Diagnostic> {
    let fail_on = fail_on.parse().map_err(Diagnostic::error)?;
    let problem = Problem::of_check(check.clone());
    audit(&problem, &acceptances(accept)?, fail_on, search)
}

fn audit(
    problem: &Problem,
    reviewed: &[Acceptance],
    fail_on: Severity,
    search: &Search,
) -> Result<Answer, Diagnostic> {
    let protocol = problem
        .protocol
        .as_ref()
        .map(|_| problem.read_protocol())
        .transpose()?;
    let situations = problem.situations()?;
    let audit_of = |manifests: &Manifests| match &protocol {
        Some(protocol) => {
            let setup = problem.setup_of(protocol.clone(), manifests.clone())?;
            search.run(|options| Audit::of_protocol(&setup, &options))
        }
        None => Ok(Audit::of_manifests(manifests)),
    };
    let (mut audit, mut wiring) = (Audit::default(), Vec::new());
    let mut limits = situations.limits;
    for (_, manifests) in &situations.all {
        audit.include(audit_of(manifests)?);
        let known = HashSet::<_>::from_iter(
            wiring
                .iter()
                .map(|it: &hint::Miswiring| it.hint.message.clone()),
        );
        let found = hint::wiring(manifests)
            .into_iter()
            .filter(|it| !known.contains(&it.hint.message));
        // What is not in the repository might mend it.
        wiring.extend(found.map(|it| hint::Miswiring {
            is_certain: it.is_certain && situations.remote.is_empty(),
            ..it
        }));
        let dormant = dormant_impersonation(manifests)
            .into_iter()
            .filter(|it| !limits.contains(it));
        limits.extend(Vec::from_iter(dormant));
    }
    audit
        .causes
        .extend(situations.causes.into_iter().chain(situations.doubts));
    let release = situations
        .all
        .first()
        .map(|it| it.1.release())
        .unwrap_or_default();
    Ok(Answer::of_audit(&audit, &wiring, fail_on, reviewed)
        .assuming(limits)
        .for_release(release))
}

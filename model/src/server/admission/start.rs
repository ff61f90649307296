//! Whether an actor runs at all: the pod that runs as its ServiceAccount must be admitted, and get
//! a token.

mod absent;
mod hook;
mod pod;
mod stage;
mod workload;

use std::collections::BTreeMap;
use std::sync::Arc;

use rbacproof_rbac::{Manifests, User};
use rbacproof_source::{Diagnostic, Span, ids};

use super::cluster::{Objects, Question, Standpoint, View};
use super::survey::{Rule, Survey};
use super::{Phase, Planner, Verdict, line};
use crate::{Address, Call, Setup};
pub(crate) use absent::Absent;
pub(crate) use hook::{Hook, has_hooks};
pub(crate) use stage::Stage;
pub(crate) use workload::{Workload, pod_source};

/// One thing that must go right before an actor's first step.
pub(crate) struct Start {
    /// What that is, for a trace.
    pub action: String,
    /// The call that makes the pod, and its caller. Mounting a token takes none.
    pub creation: Option<(User, Call)>,
    /// The workload, if a step has to create it first.
    pub awaited: Option<Address>,
    pub span: Span,
    pub survey: Survey,
}

impl Start {
    pub(crate) fn plan(&self, planner: &mut Planner<'_>) {
        if let Some(check) = self.survey.clone().plan(planner) {
            planner.check(Phase::Authorized, check);
        }
    }
}

/// The workloads that stand for the actor that calls as `user`. Where a Deployment shares its
/// account with a Job, a hook or a test, the Deployment is the actor.
fn workloads<'a>(objects: &'a Objects, user: &str) -> Vec<&'a Workload> {
    let rank = |workload: &Workload| {
        let hook = objects.hook(&workload.address).map(|hook| hook.is_test());
        (workload.maker.is_some(), hook, !workload.is_lasting())
    };
    let all = objects.workloads.iter();
    let mut own =
        Vec::from_iter(all.filter(|it| it.user == user && it.maker.as_deref() != Some(user)));
    let best = own.iter().map(|workload| rank(workload)).min();
    own.retain(|workload| Some(rank(workload)) == best);
    own
}

/// When the actor that calls as `user` runs.
fn stage(objects: &Objects, user: &str) -> Stage {
    let workloads = workloads(objects, user);
    let hooks = workloads.iter().filter_map(|it| objects.hook(&it.address));
    match Vec::from_iter(hooks) {
        hooks if hooks.is_empty() => Stage::Installed,
        hooks => Stage::Hooks(hooks),
    }
}

impl Setup {
    /// The annotations that a new role or binding needs if `user` is to hold it. There are some only
    /// if the user runs in a Helm hook that does not find a chart's ordinary objects.
    pub fn hook_annotations(&self, user: &str) -> BTreeMap<String, String> {
        stage(&Objects::new(&self.manifests, &self.policy, &[]), user).annotations()
    }
}

/// Each of an actor's workloads must be admitted, and one of them must have a token.
pub(super) fn starts(objects: &Arc<Objects>, user: &str) -> Vec<Start> {
    let workloads = workloads(objects, user);
    let start = |workload: &Workload, action, creation, rule: Rule| Start {
        action,
        creation,
        awaited: workload.maker.as_ref().map(|_| workload.address.clone()),
        span: workload.span.clone(),
        survey: Survey::new(objects, Standpoint::default(), rule),
    };
    let admitted = workloads.iter().map(|workload| {
        let own = Workload::clone(workload);
        let rule = Box::new(move |view: &mut View<'_>| own.admit(view));
        start(
            workload,
            format!("start {workload}"),
            Some(workload.creation()),
            rule,
        )
    });
    let mounted = workloads.first().map(|first| {
        let all = Vec::from_iter(workloads.iter().copied().cloned());
        let rule = Box::new(move |view: &mut View<'_>| mount_token(&all, view));
        start(first, format!("mount a token in {first}"), None, rule)
    });
    admitted.chain(mounted).collect()
}

fn mount_token(workloads: &[Workload], view: &mut View<'_>) -> Verdict {
    let verdicts = workloads.iter().map(|workload| workload.mount_token(view));
    verdicts.reduce(Result::or).unwrap_or(Ok(()))
}

/// The message and help for an actor whose account none of the manifests' workloads runs as.
pub(super) fn no_workload(objects: &Objects, user: &User) -> Option<(String, String)> {
    let (namespace, name) = user.service_account()?;
    let mut declared = objects
        .workloads
        .iter()
        .filter(|it| it.maker.is_none())
        .peekable();
    declared.peek()?;
    if namespace == "kube-system" || objects.workloads.iter().any(|it| it.user == user.name()) {
        return None;
    }
    let is_likely = |it: &&Workload| {
        it.address.namespace == namespace && it.user.ends_with(":default")
            || it.user.ends_with(&format!(":{name}"))
    };
    let help = match declared.find(is_likely) {
        Some(workload) => format!(
            "{workload} ({}) runs as {}: if it is this actor, give it `serviceAccountName: {name}` in `{namespace}`",
            line(&workload.span),
            workload.user
        ),
        None => "check `serviceAccountName` in the workloads, or add the one that runs this actor"
            .to_owned(),
    };
    let message = format!("no workload in the manifests runs as ServiceAccount {namespace}/{name}");
    Some((message, help))
}

/// Each workload of the manifests that cannot start, with the server's reason, the line that causes
/// it and what to change.
///
/// A pod needs a token only if it calls the API server, so `callers` names the users that do.
pub fn start_failures(manifests: &Manifests, callers: &[&str]) -> Vec<Diagnostic> {
    let objects = Objects::new(&Arc::new(manifests.clone()), &manifests.policy(), &[]);
    // With no steps, only the authorizer is left to ask.
    let mut ask = |question| match question {
        Question::Allowed(it) => objects.policy.allows(&it.user, &it.request),
        _ => true,
    };
    let mut view = View::new(&objects, Standpoint::default(), &mut ask);
    let mut failures = Vec::new();
    for workload in &objects.workloads {
        let own = Vec::from_iter(workloads(&objects, &workload.user).into_iter().cloned());
        let is_caller = callers.contains(&workload.user.as_str())
            && own
                .first()
                .is_some_and(|first| first.address == workload.address);
        let verdict = workload.admit(&mut view).and_then(|()| match is_caller {
            true => mount_token(&own, &mut view),
            false => Ok(()),
        });
        failures.extend(verdict.err().map(|refusal| {
            let message = format!("{workload} cannot start: {}", refusal.status.message);
            let (cause, help) = (
                &refusal.cause,
                refusal.cause.help_text().unwrap_or_default(),
            );
            let warning = Diagnostic::warning(ids::CANNOT_START, message).at_some(cause.span());
            warning.label(cause.message()).help(help)
        }));
    }
    failures
}

//! The calls that client-go and controller-runtime make for a program, written out as plain steps.

use rbacproof_source::yaml::Node;
use rbacproof_source::yaml::strict::{Fields, choice};
use rbacproof_source::{Diagnostic, Span};

use super::step::Options;
use super::text::Variables;
use super::{
    Action, Branch, Claim, End, Mark, OnError, Selector, Step, Task, TaskName, Text, Verb,
};
use crate::api::reply::Outcome;

pub(super) const ELECTION: &[&str] = &["lease", "in"];

pub(super) fn call(verb: Verb, target: Selector) -> Action {
    Action::Call {
        verb,
        target,
        subresource: None,
        body: None,
        cached: None,
        options: Options::default(),
    }
}

pub(super) fn status(verb: Verb, target: Selector) -> Action {
    Action::Call {
        verb,
        target,
        subresource: Some("status".to_owned()),
        body: None,
        cached: None,
        options: Options::default(),
    }
}

/// `recordEvent` in client-go's `tools/record` and `tools/events` creates an event, and patches it
/// when it recurs. Nobody waits for the answer.
pub(super) fn event(
    about: &Node,
    fields: &Fields<'_>,
    variables: Variables<'_>,
) -> Result<[Step; 2], Diagnostic> {
    let groups = [("core", ""), ("events.k8s.io", "events.k8s.io")];
    let group = fields.read("group", |node| choice(node, "group", &groups))?;
    let about = Selector::parse(about, fields, variables)?;
    let namespace = if about.namespace.is_empty() || about.is_namespace() {
        Text::from_expanded("default")
    } else {
        about.namespace
    };
    let (group, span) = (group.unwrap_or_default(), fields.node().span());
    Ok([Verb::Create, Verb::Patch].map(|verb| record(verb, group, &namespace, span)))
}

fn record(verb: Verb, group: &str, namespace: &Text, span: &Span) -> Step {
    let events = Selector::new(group, "events", Text::default(), namespace.clone(), span);
    Step::new(call(verb, events), OnError::Ignore, span)
}

/// A look in the cache for the object with a deletion timestamp, and then `get` if there is none.
pub(super) fn on_deleting(
    get: Step,
    (teardown, end): (Branch, Option<End>),
) -> Result<Step, Diagnostic> {
    let Action::Call {
        target,
        cached: cached @ Some(_),
        ..
    } = &get.action
    else {
        return Err(Diagnostic::error("`onDeleting` needs a cached read")
            .at(&get.span)
            .help("add `cached: cluster`, or wait with `await` and `deleting: true`"));
    };
    let look = Action::Call {
        verb: Verb::Get,
        target: target.with_marks(vec![(Mark::Deleting, true)]),
        subresource: None,
        body: None,
        cached: *cached,
        options: Options::default(),
    };
    let mut look = Step::new(look, get.on_error, &get.span);
    look.ends.extend(end.map(|end| (Outcome::Success, end)));
    Ok(look
        .with_branch(Outcome::Success, teardown)
        .with_branch(Outcome::NotFound, Branch::Steps(vec![get])))
}

/// Adds the task of client-go's `tools/leaderelection`, and makes the actor's other tasks wait for it.
///
/// That includes the first renewal: a leader that cannot renew exits within seconds.
pub(super) fn elect_leader(
    actor: &str,
    tasks: &mut Vec<Task>,
    node: &Node,
    variables: Variables<'_>,
) -> Result<(), Diagnostic> {
    let fields = Fields::new(node, "`leaderElection`", ELECTION)?;
    let name = variables.text(fields.required("lease")?)?;
    let namespace = variables.text(fields.required("in")?)?;
    let span = node.span();
    let lease = Selector::new("coordination.k8s.io", "leases", name, namespace, span);
    // After any failure, `tryAcquireOrRenew` starts again from the read.
    let step = |verb| Step::new(call(verb, lease.clone()), OnError::Requeue, span);
    let create = step(Verb::Create).with_branch(Outcome::Exists, Branch::Error);
    let steps = vec![
        step(Verb::Get).with_branch(Outcome::NotFound, Branch::Steps(vec![create])),
        step(Verb::Update),
        record(Verb::Create, "", &lease.namespace, span),
    ];
    run_first(
        actor,
        tasks,
        Task::new("leader-election".to_owned(), steps, span),
    );
    Ok(())
}

/// Adds `first` to the actor's tasks, and makes the others wait until it is done.
pub(super) fn run_first(actor: &str, tasks: &mut Vec<Task>, first: Task) {
    let span = &first.span;
    for task in tasks.iter_mut() {
        let is_done = Claim::Done(TaskName {
            text: format!("{actor}.{}", first.name),
            span: span.clone(),
        });
        match task.steps.first_mut() {
            // A pass begins with its first step, so that must stay the wait for its object.
            Some(step)
                if matches!(step.action, Action::Await { .. } | Action::Until(_))
                    && step.only_when.is_none() =>
            {
                step.only_when = Some(is_done.into());
            }
            _ => task.steps.insert(
                0,
                Step::new(Action::Until(is_done.into()), OnError::Retry, span),
            ),
        }
    }
    tasks.insert(0, first);
}

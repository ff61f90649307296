//! What to do about a verdict, where granting a permission is not the answer.

use indexmap::IndexSet;
use rbacproof_model::{Continuation, FaultKind, Faults};
use rbacproof_properties::{
    DEFAULT_MAX_STATES, Effect, Findings, Judgement, PropertyKind, Run, Stop,
};
use rbacproof_rbac::{Object, RoleRef};
use rbacproof_source::{Span, closest, some_of};

use crate::report::wording::list;
use crate::{Location, Step, Trace};

const RENAME: &str =
    "Give such names a prefix that nothing else has, or keep that name from being used.";

pub(crate) fn on_violation(
    findings: &Findings,
    judgement: &Judgement,
    run: &Run,
    trace: &Trace,
) -> Vec<String> {
    if !judgement.namesakes.is_empty() {
        let (who, _) = namesakes(judgement);
        return vec![format!(
            "It holds for most names, but not for {who}: a name that is made from `$tenant` is then also another's. {RENAME}"
        )];
    }
    if judgement.kind == PropertyKind::Invariant {
        return Vec::from_iter(on_breach(findings, judgement, run));
    }
    if judgement.kind != PropertyKind::Goal || findings.curable || findings.diagnosis_stop.is_some()
    {
        return Vec::new();
    }
    let is_blocked = (findings.missing.iter()).any(|it| it.effect == Effect::Blocks);
    let causes = causes(findings, run);
    if !causes.is_empty() {
        return causes;
    }
    let faults = findings.model.setup().faults;
    let opening = match (is_blocked, findings.missing.is_empty()) {
        (false, true) => "No permission is missing: the fault is in the protocol.".to_owned(),
        (false, false) => {
            "No permission is missing that would help: the fault is in the protocol.".to_owned()
        }
        (true, _) if faults == Faults::NONE => {
            "The missing permissions are not enough: there is also a fault in the protocol."
                .to_owned()
        }
        (true, _) => format!(
            "The missing permissions are not enough against {}: grant them, and check again.",
            list(faults.names())
        ),
    };
    let mut advice = vec![opening];
    let steps = trace.steps.iter().enumerate();
    advice.extend(steps.filter_map(|(index, step)| {
        should_retry(index, step).or_else(|| went_by_stale(index, step))
    }));
    if !is_blocked && advice.len() == 1 {
        let (in_manifests, in_protocol) = never_granted(findings, judgement.number, run);
        if !in_manifests.is_empty() && in_protocol.is_empty() {
            advice.clear();
        }
        advice.extend(in_manifests.into_iter().chain(in_protocol));
    }
    advice
}

/// Which rule and which binding give the forbidden permission.
fn on_breach(findings: &Findings, judgement: &Judgement, run: &Run) -> Option<String> {
    let last = findings.model.replay(&run.actions).pop()?;
    let name = &judgement.name;
    let Some([(role, rule), (binding, subject)]) =
        findings.model.breach_origin(&last, judgement.number)
    else {
        return Some(format!(
            "`{name}` cannot hold for a member of `system:masters`: take the user out of that group."
        ));
    };
    let place = |span: Option<Span>| {
        String::from_iter(span.map(|it| format!(" ({})", Location::from(&it))))
    };
    Some(format!(
        "To keep `{name}`, take the permission out of {role}{}, or have {binding}{} give a narrower role or name other subjects.",
        place(rule),
        place(subject)
    ))
}

/// Why calls of the run fail where neither a permission nor a fault is the reason.
pub(crate) fn causes(findings: &Findings, run: &Run) -> Vec<String> {
    let events = findings.model.narrate(&run.actions).into_iter();
    let causes = events
        .filter(|event| event.faults.is_empty())
        .filter_map(|event| event.cause);
    let sentences = causes.map(|cause| {
        let place = cause.span().map(|it| format!(" ({})", Location::from(it)));
        let help = cause
            .help_text()
            .map(|help| format!(" To mend it, {help}."));
        let (place, help) = (place.unwrap_or_default(), help.unwrap_or_default());
        format!(
            "No permission would help: {}{place}.{help}",
            cause.message()
        )
    });
    Vec::from_iter(sentences.collect::<IndexSet<_>>())
}

fn went_by_stale(index: usize, step: &Step) -> Option<String> {
    let place = step.location.as_ref().map(|it| format!(" ({it})"));
    (step.faults.contains(&FaultKind::Stale) && step.then == Continuation::Proceeds).then(|| {
        format!(
            "At step {}, {} goes on from an answer that is out of date{}. Have the program ask the server and not its cache, wait for what it needs, or run again on a change; then change the protocol to match.",
            index + 1,
            step.who(),
            place.unwrap_or_default()
        )
    })
}

fn should_retry(index: usize, step: &Step) -> Option<String> {
    let reaction = match step.then {
        Continuation::Aborts => "gives up",
        Continuation::Ignores => "goes on regardless",
        Continuation::Proceeds
        | Continuation::Retries
        | Continuation::Requeues
        | Continuation::Reruns => return None,
    };
    let cause = match step.faults.last() {
        Some(FaultKind::Lag) => "a refusal that would have been over in milliseconds",
        Some(FaultKind::Stale) => "an answer that was a moment out of date",
        Some(_) => "one passing error",
        None if step.then == Continuation::Aborts && step.lacks.is_empty() => {
            "an error that may pass"
        }
        None => return None,
    };
    let place = step.location.as_ref().map(|it| format!(" ({it})"));
    let place = place.unwrap_or_default();
    Some(format!(
        "At step {}, {} {reaction} after {cause}. `{}`{place} should retry: change the program so that it does, and then give the step `onError: retry` or `requeue`.",
        index + 1,
        step.who(),
        step.action
    ))
}

/// Permissions that the identities which the protocol sets up never get: first those to add to a
/// role in the manifests, then those to add to the protocol.
fn never_granted(
    findings: &Findings,
    goal: usize,
    run: &Run,
) -> (IndexSet<String>, IndexSet<String>) {
    let model = &findings.model;
    let (mut in_manifests, mut in_protocol) = (IndexSet::new(), IndexSet::new());
    let Some(last) = model.replay(&run.actions).pop() else {
        return (in_manifests, in_protocol);
    };
    let events = model.narrate(&run.actions).into_iter();
    let lacks = events.flat_map(|event| event.lacks);
    let owed = lacks.filter(|lack| model.provisions(lack) && model.still_lacks(&last, lack));
    for lack in owed.chain(model.unmet_permissions(&last, goal)) {
        let (user, request) = (lack.user(), lack.request());
        if let Some(binding) = model.misdirected_bindings(&lack).first() {
            in_protocol.insert(misdirected(findings, &user, binding));
            continue;
        }
        let mut roles = model.roles_handed_out(&last, &lack).into_iter();
        match roles.find_map(|role| Some((role, role.origin.object.as_ref()?))) {
            Some((role, place)) => in_manifests.insert(format!(
                "The protocol binds {user} to {role} ({place}), which does not allow `{request}`. Add to its rules: {}",
                lack.permission().to_rule()
            )),
            None if !model.provisions(&lack) => in_protocol.insert(format!(
"No binding gives {user} `{request}` in the end. Have the program write one, and add that step to the protocol."
)),
None => in_protocol.insert(format!(
                "The protocol provisions {user}, so it should also grant it `{request}`."
            )),
        };
    }
    (in_manifests, in_protocol)
}

/// The tenants in words, and the name of the first.
fn namesakes(judgement: &Judgement) -> (String, &str) {
    let first = judgement.namesakes.first().map_or("", String::as_str);
    let others = judgement
        .namesakes
        .iter()
        .skip(1)
        .map(|name| format!(" beside `{name}`"));
    (
        format!("a tenant called `{first}`{}", String::from_iter(others)),
        first,
    )
}

fn misdirected(findings: &Findings, user: &str, binding: &Object) -> String {
    let RoleRef { kind, name, .. } = &binding.role_ref;
    let (policy, written) = (&findings.model.setup().policy, findings.model.rbac_writes());
    let in_reach = |role: &&Object| {
        !role.kind.is_binding() && ["", &binding.namespace].contains(&role.namespace.as_str())
    };
    let roles = Vec::from_iter(policy.objects().chain(&written).filter(in_reach));
    let meant = closest(name, roles.iter().map(|role| role.name.as_str()));
    let meant = roles
        .iter()
        .find(|role| role.name == *name)
        .or(roles.iter().find(|role| Some(role.name.as_str()) == meant));
    let guess = meant.map(|role| format!(" Did you mean {} `{}`?", role.kind, role.name));
    let place = binding
        .origin
        .object
        .as_ref()
        .map(|it| format!(" ({})", Location::from(it)));
    format!(
        "The protocol binds {user} to {kind} `{name}`{}, which does not exist.{} Correct the `roleRef` in the program and then in the protocol, or add that role to the manifests.",
        place.unwrap_or_default(),
        guess.unwrap_or_default()
    )
}

/// Why there is no verdict, and what to try.
pub(crate) fn on_unknown(findings: &Findings, judgement: &Judgement) -> (Vec<String>, Vec<String>) {
    if !judgement.namesakes.is_empty() {
        let (who, first) = namesakes(judgement);
        let reason = format!("it holds for most names, but is not proved for {who}");
        return (
            vec![reason],
            vec![format!("See why with `--tenant {first}`. {RENAME}")],
        );
    }
    let model = &findings.model;
    let doubts = model.undecided().into_iter().chain(model.doubts());
    let mut reasons: Vec<_> = findings.stop.iter().map(ToString::to_string).collect();
    reasons.extend(findings.stop.and_then(|_| tangle(findings)));
    let smaller = findings.stop.map(|stop| smaller_search(findings, stop));
    let mut advice = smaller.unwrap_or_default();
    for doubt in doubts {
        let place = doubt.span().map(|it| format!(" ({})", Location::from(it)));
        let (place, help) = (place.unwrap_or_default(), doubt.help_text());
        reasons.push(format!("{}{place}", doubt.message()));
        advice.extend(help.map(|help| format!("To get a verdict, {help}{place}.")));
    }
    (reasons, advice)
}

/// The tasks of the part that was too large, and what ties them.
fn tangle(findings: &Findings) -> Option<String> {
    const MAX_LISTED: usize = 12;
    let stopped = findings.parts.iter().filter(|part| !part.ties.is_empty());
    let part = stopped.max_by_key(|part| part.states)?;
    let [tasks, ties] = [&part.tasks, &part.ties].map(|it| some_of(it.clone(), MAX_LISTED, ", "));
    Some(format!(
        "{tasks} could not be checked apart, because they share {ties}"
    ))
}

/// Each task of a part multiplies its states by ten or so. With more than these, no bound that fits in memory helps.
const FEW_TASKS: usize = 4;

fn smaller_search(findings: &Findings, stop: Stop) -> Vec<String> {
    let setup = findings.model.setup();
    let is_exploding = findings
        .parts
        .iter()
        .any(|it| it.stop.is_some() && it.tasks.len() > FEW_TASKS);
    let more = match stop {
        Stop::States(DEFAULT_MAX_STATES..) | Stop::Memory if is_exploding => None,
        Stop::States(_) | Stop::Memory => {
            Some("raise `--max-states`: a state takes about 150 bytes, more with many tenants.")
        }
        Stop::Timeout => Some("allow more time with `--timeout`."),
        Stop::Interrupt => Some("let it run to the end."),
    };
    let mut advice = Vec::from_iter(more);
    if findings.model.tenants().len() > 1 {
        advice.push("check fewer `--tenants`: most collisions show with two.");
    }
    if setup.faults.each().count() > 1 {
        advice.push("check the kinds of `--faults` one at a time.");
    }
    advice.push(if findings.parts.is_empty() {
        "split the protocol, and leave out tasks that no goal depends on."
    } else {
        "untie the tasks: they are checked apart if one only reads what another makes and nothing deletes."
    });
    let (initial, rest) = advice[0].split_at(1);
    let others = advice[1..].iter().map(|it| format!("Or {it}"));
    [initial.to_uppercase() + rest]
        .into_iter()
        .chain(others)
        .collect()
}

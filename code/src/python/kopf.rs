//! kopf: what its handlers need, and what it does by itself.

use rbacproof_model::Verb;
use ustr::Ustr;

use crate::conditions::{Arity, Guard, Operation, SubjectId, Term};
use crate::flow::tree::Place;
use crate::flow::{Arguments, Atom, Invocation, Machine, Owner, Type, Value};
use crate::needs::OWNERS_ARE_CHECKED;
use crate::{Action, Gap, Need, Target};

const LIBRARY: Option<&str> = Some("kopf");
const SETTINGS: &str = "kopf.OperatorSettings";

/// The handlers whose progress or finalizer kopf writes to the object.
const WITH_STATE: [&str; 7] = [
    "create", "update", "field", "resume", "delete", "timer", "daemon",
];
const WATCHING: [&str; 2] = ["event", "index"];

/// From this version on, a handler's log lines are no longer posted as events.
const QUIET: (u32, u32) = (1, 44);

/// The version that a line such as `kopf==1.44.6` pins.
pub(super) fn version_in(text: &str) -> Option<(u32, u32)> {
    let mut numbers = text
        .lines()
        .find_map(|it| it.split_once("kopf")?.1.split_once("=="))?
        .1
        .trim()
        .split(|it: char| !it.is_ascii_digit());
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

/// A part of the `body` or the `meta` that a handler is given.
pub(super) fn of_event(
    machine: &mut Machine,
    object: Atom,
    subject: SubjectId,
    name: &str,
) -> Option<Value> {
    match name {
        "metadata" | "meta" => Some(object.into()),
        "namespace" => Some(machine.term(Term::Namespace(subject))),
        "name" => Some(machine.term(Term::Name(subject))),
        _ => None,
    }
}

pub(super) fn call(machine: &mut Machine, path: &str, call: &Invocation) -> Option<Value> {
    if let Atom::Handler(name, of, at) = call.callee {
        let function = call.arguments.at(0);
        machine.map(&function, |machine, it| handle(machine, &name, of, it, at));
        return Some(function);
    }
    let name = path.strip_prefix("kopf.")?;
    let at = machine.span(call.at);
    match name
        .strip_prefix("on.")
        .or(["timer", "daemon", "index"].contains(&name).then_some(name))
    {
        Some(handler) if WITH_STATE.contains(&handler) || WATCHING.contains(&handler) => {
            let targets = targets(machine, call.arguments);
            let mut all = Value::default();
            for target in targets.iter().flatten() {
                let handler =
                    Atom::Handler(handler.into(), Some(machine.kind(target.clone())), call.at);
                machine.add(&mut all, &handler.into(), Guard::TRUE);
            }
            if targets.contains(&None) {
                machine.note_gap(at, Gap::Kind);
                machine.add(
                    &mut all,
                    &Atom::Handler(handler.into(), None, call.at).into(),
                    Guard::TRUE,
                );
            }
            Some(all)
        }
        Some(handler) => Some(Atom::Handler(handler.into(), None, call.at).into()),
        None => {
            match name {
                "event" | "info" | "warn" | "exception" => remember(machine, "posts", call.at),
                "run" | "operator" | "spawn_tasks" => embed(machine, call),
                "adopt" | "append_owner_reference" if call.arguments.get(1, "owner").is_none() => {
                    for owner in machine
                        .variable(OWNER.into())
                        .cloned()
                        .unwrap_or_default()
                        .atoms()
                        .filter_map(|it| crate::flow::type_in(&it.into()))
                    {
                        let need = machine.need(
                            at.clone(),
                            Action::Call(Verb::Update),
                            machine.target(owner),
                        );
                        machine.note(Need {
                            subresource: "finalizers".into(),
                            only_if: Some(OWNERS_ARE_CHECKED),
                            library: LIBRARY,
                            ..need
                        });
                    }
                }
                _ => {}
            }
            None
        }
    }
}

/// A parameter that every Python function is given, and in which a handler gets the object that `adopt` takes for the owner.
pub(super) const OWNER: &str = "%owner";

fn remember(machine: &mut Machine, what: &'static str, at: Place) {
    let guard = machine.guard();
    machine.outcome.notes.push((what, at, guard));
}

/// `kopf.run` takes as arguments what the command takes as flags.
fn embed(machine: &mut Machine, call: &Invocation) {
    let [everywhere, standalone] = ["clusterwide", "standalone"].map(|it| {
        call.arguments
            .named(it)
            .map_or([Guard::FALSE, Guard::TRUE], |it| machine.truth(it))
    });
    let listed = call
        .arguments
        .named("namespaces")
        .map(|it| machine.elements(it));
    let (all, some) = (
        machine.text(""),
        listed
            .or(call.arguments.named("namespace").cloned())
            .unwrap_or_else(Value::data),
    );
    let scope = machine.either(everywhere, &all, &some);
    machine.store(Owner::Library, "kopf scope".into(), &scope);
    if standalone[1] == Guard::FALSE {
        remember(machine, "standalone", call.at);
    }
}

/// The resources that a decorator names. One that is not known is `None`.
fn targets(machine: &mut Machine, arguments: &Arguments) -> Vec<Option<Target>> {
    let positional = Vec::from_iter(arguments.positional());
    let keyword = ["plural", "kind", "singular", "shortcut"]
        .iter()
        .find_map(|it| arguments.named(it));
    let Some(names) = keyword.or(positional.last().copied()) else {
        return vec![None];
    };
    let qualifier = arguments.named("group").or(positional
        .first()
        .copied()
        .filter(|_| positional.len() > usize::from(keyword.is_none())));
    let group = qualifier.map(|it| {
        machine.only_text(it).map(|it| {
            if it == "v1" {
                ""
            } else {
                it.as_str().split('/').next().unwrap_or_default()
            }
        })
    });
    let named = |name: Ustr| match group {
        Some(Some("")) | None => Target::named(&name),
        Some(Some(group)) => Target::named(&format!("{name}.{group}")),
        Some(None) => Target {
            is_custom: true,
            ..Target::resource(None, &name)
        },
    };
    names
        .atoms()
        .map(|it| machine.text_of(it).map(named))
        .collect()
}

/// The namespaces that are watched.
fn scope(machine: &mut Machine) -> Value {
    let embedded = machine.load(Owner::Library, "kopf scope".into());
    if !embedded.is_empty() {
        return embedded;
    }
    let mut some = Value::data();
    for flag in ["n", "namespace"] {
        let list = machine.term(Term::Flag(flag.into(), Arity::Many));
        let (is_given, each) = (machine.presence(&list), machine.elements(&list));
        some = machine.either(is_given, &each, &some);
    }
    let (is_everywhere, all) = (
        has_flag(machine, &["A", "all-namespaces"]),
        machine.text(""),
    );
    machine.either(is_everywhere, &all, &some)
}

fn has_flag(machine: &mut Machine, names: &[&str]) -> [Guard; 2] {
    names
        .iter()
        .fold([Guard::FALSE, Guard::TRUE], |[any, none], name| {
            let flag = machine.term(Term::Flag((*name).into(), Arity::Switch));
            let [is_given, is_absent] = machine.presence(&flag);
            [
                machine.circuit.or(any, is_given),
                machine.circuit.and(none, is_absent),
            ]
        })
}

fn handle(
    machine: &mut Machine,
    handler: &str,
    of: Option<Type>,
    function: Atom,
    at: Place,
) -> Value {
    remember(machine, "runs", at);
    let mut arguments = Arguments::unknown();
    arguments
        .all
        .push(("settings".into(), Value::library(SETTINGS)));
    if let Some(of) = of {
        let (subject, target, scope) = (machine.subject(of), machine.target(of), scope(machine));
        let (name, namespace, object) = (
            machine.term(Term::Name(subject)),
            machine.term(Term::Namespace(subject)),
            Value::from(Atom::Object(of, Some(subject))),
        );
        let base = Need {
            library: LIBRARY,
            ..machine.need(machine.span(at), Action::Informer, target)
        };
        let (watched, all) = (machine.names(&scope), machine.text(""));
        let whole = machine.names(&all);
        machine.note(Need {
            namespace: watched,
            name: whole,
            is_controlled: true,
            ..base.clone()
        });
        let patch = Need {
            action: Action::Call(Verb::Patch),
            namespace: machine.names(&namespace),
            name: machine.names(&name),
            ..base
        };
        if WITH_STATE.contains(&handler) {
            machine.note(patch.clone());
        }
        if matches!(function, Atom::Function(item, _) if machine.code.function(item).reports)
            && !["index", "delete"].contains(&handler)
        {
            machine.note(Need {
                subresource: "status".into(),
                target: Target {
                    is_optional: true,
                    ..patch.target.clone()
                },
                ..patch
            });
        }
        arguments.all.extend(
            [
                ("name", name),
                ("namespace", namespace),
                ("body", object.clone()),
                ("meta", object.clone()),
                (OWNER, object),
            ]
            .map(|(key, it)| (key.into(), it)),
        );
    }
    machine.call_atom(function, &arguments, at)
}

/// The calls that the operator makes whatever its handlers do.
pub(super) fn machinery(machine: &mut Machine, version: Option<(u32, u32)>) {
    let notes = std::mem::take(&mut machine.outcome.notes);
    let noted = |what: &'static str| {
        notes
            .iter()
            .filter(move |it| it.0 == what)
            .map(|it| (it.1, it.2))
    };
    let Some((first, _)) = noted("runs").next() else {
        return;
    };
    let runs = noted("runs").fold(Guard::FALSE, |any, (_, guard)| {
        machine.circuit.or(any, guard)
    });
    let settings = std::mem::take(&mut machine.outcome.settings);
    let setting = |name: &str| {
        settings
            .iter()
            .find(|(path, _)| path.strip_prefix(SETTINGS) == Some(name))
            .map(|(_, is_off)| *is_off)
    };
    let add = |machine: &mut Machine, (at, guard): (Place, Guard), action, target, is_tolerated| {
        let need = machine.need(machine.span(at), action, target);
        machine.note(Need {
            guard,
            is_tolerated,
            library: LIBRARY,
            ..need
        });
    };

    let logs = version
        .is_some_and(|it| it < QUIET)
        .then_some((first, runs));
    for place in noted("posts")
        .chain(logs)
        .filter(|_| setting(".posting.enabled") != Some(true))
    {
        add(
            machine,
            place,
            Action::Call(Verb::Create),
            Target::resource(Some(""), "events"),
            true,
        );
    }
    if setting(".scanning.disabled").is_none_or(|is_off| is_off) {
        add(
            machine,
            (first, runs),
            Action::Informer,
            Target::resource(Some("apiextensions.k8s.io"), "customresourcedefinitions"),
            true,
        );
        let (scope, all) = (scope(machine).only(|it| it != Atom::Data), machine.text(""));
        let is_confined = scope
            .cases()
            .filter(|(atom, _)| !all.contains(*atom))
            .fold(Guard::FALSE, |any, (_, guard)| {
                machine.circuit.or(any, guard)
            });
        let guard = machine.circuit.and(runs, is_confined);
        add(
            machine,
            (first, guard),
            Action::Informer,
            Target::resource(Some(""), "namespaces"),
            true,
        );
    }
    if setting(".admission.managed") == Some(false) {
        for (resource, verb) in [
            "validatingwebhookconfigurations",
            "mutatingwebhookconfigurations",
        ]
        .into_iter()
        .flat_map(|it| [(it, Verb::Create), (it, Verb::Patch)])
        {
            add(
                machine,
                (first, runs),
                Action::Call(verb),
                Target::resource(Some("admissionregistration.k8s.io"), resource),
                false,
            );
        }
    }
    if noted("standalone").next().is_none()
        && setting(".peering.standalone").is_none_or(|is_off| is_off)
    {
        let ([_, has_peers], scope, all) = (
            has_flag(machine, &["standalone"]),
            scope(machine),
            machine.text(""),
        );
        let [is_everywhere, _] =
            machine.compare(Operation::Equal, &scope.only(|it| all.contains(it)), &all);
        let guard = [has_peers, is_everywhere]
            .into_iter()
            .fold(runs, |all, it| machine.circuit.and(all, it));
        for (group, action) in ["kopf.dev", "zalando.org"]
            .into_iter()
            .flat_map(|it| [(it, Action::Informer), (it, Action::Call(Verb::Patch))])
        {
            add(
                machine,
                (first, guard),
                action,
                Target {
                    is_optional: true,
                    ..Target::resource(Some(group), "clusterkopfpeerings")
                },
                false,
            );
        }
    }
}

//! kube-rs: `Api`, the controller runtime, events and leader election. No client of it has a cache.

use rbacproof_model::Verb;

use crate::conditions::Term;
use crate::flow::tree::Place;
use crate::flow::{Arguments, Atom, Invocation, Machine, Type, Value, type_in};
use crate::{Action, ForeignClient, Gap, Need, Target};

/// From this version on, an event that repeats is patched.
const PATCHES_EVENTS: (u32, u32) = (0, 98);

/// The crates that hide most calls behind a client of their own.
const WRAPPER_CRATES: [&str; 2] = ["stackable_operator", "kubert"];

const CONTROLLER: &str = "Controller";
const APPLY: &str = "kube::api::Patch::Apply";

/// The version of kube in a `Cargo.lock`, or else in a `Cargo.toml`.
pub(super) fn version_in<'t>(
    mut tables: impl Iterator<Item = &'t toml::Table> + Clone,
) -> Option<(u32, u32)> {
    let mut packages = tables
        .clone()
        .filter_map(|it| it.get("package")?.as_array())
        .flatten();
    let locked = packages
        .find(|it| it.get("name").and_then(toml::Value::as_str) == Some("kube"))
        .and_then(|it| it.get("version")?.as_str());
    let wanted = |table: &'t toml::Table| {
        let kube = table
            .get("workspace")
            .and_then(|it| it.get("dependencies"))
            .or(table.get("dependencies"))?
            .get("kube")?;
        kube.get("version").unwrap_or(kube).as_str()
    };
    let mut numbers = locked
        .or_else(|| tables.find_map(wanted))?
        .trim_start_matches(|it: char| !it.is_ascii_digit())
        .split('.');
    Some((
        numbers.next()?.parse().ok()?,
        numbers
            .next()
            .and_then(|it| it.parse().ok())
            .unwrap_or_default(),
    ))
}

/// A field or a method of the object that is reconciled.
pub(super) fn of_event(machine: &mut Machine, object: Atom, name: &str) -> Option<Value> {
    let Atom::Object(_, Some(subject)) = object else {
        return None;
    };
    match name {
        "metadata" | "meta" => Some(object.into()),
        "namespace" => Some(machine.term(Term::Namespace(subject))),
        "name" | "name_any" | "name_unchecked" => Some(machine.term(Term::Name(subject))),
        _ => None,
    }
}

/// The verb and the subresource of a method of `Api`. One that its first argument names is `*`.
fn meaning(method: &str) -> Option<(Verb, &str)> {
    Some(match method {
        "get" | "get_opt" | "get_with" | "get_metadata" | "get_metadata_opt"
        | "get_metadata_with" | "entry" => (Verb::Get, ""),
        "list" | "list_metadata" => (Verb::List, ""),
        "watch" | "watch_metadata" => (Verb::Watch, ""),
        "create" => (Verb::Create, ""),
        "replace" => (Verb::Update, ""),
        "patch" | "patch_metadata" | "restart" | "cordon" | "uncordon" => (Verb::Patch, ""),
        "delete" => (Verb::Delete, ""),
        "delete_collection" => (Verb::DeleteCollection, ""),
        "logs" | "log_stream" => (Verb::Get, "log"),
        // These are WebSockets.
        "exec" | "attach" | "portforward" => (Verb::Get, method),
        "evict" => (Verb::Create, "eviction"),
        "create_token_request" => (Verb::Create, "token"),
        _ => {
            let (verb, part) = method.split_once('_')?;
            let verb = [
                ("get", Verb::Get),
                ("patch", Verb::Patch),
                ("replace", Verb::Update),
                ("create", Verb::Create),
            ]
            .into_iter()
            .find(|it| it.0 == verb)?
            .1;
            match part {
                "status" | "scale" | "resize" | "approval" => (verb, part),
                "ephemeral_containers" => (verb, "ephemeralcontainers"),
                "subresource" => (verb, "*"),
                _ => return None,
            }
        }
    })
}

pub(super) fn is_method(name: &str) -> bool {
    meaning(name).is_some()
}

pub(super) fn call(
    machine: &mut Machine,
    call: &Invocation,
    version: Option<(u32, u32)>,
) -> Option<Value> {
    let (arguments, at) = (call.arguments, call.at);
    let Some(method) = call.method else {
        return function(machine, call);
    };
    let has_parameters = arguments
        .positional()
        .any(|it| it.is_library(|path| path.contains("Params")));
    let is_event = || {
        type_in(&arguments.at(0))
            .is_some_and(|it| machine.target(it).kind.as_deref() == Some("Event"))
    };
    match (call.callee, &*method) {
        (Atom::Api(of, _), _) => {
            let namespace = namespaces(machine, &arguments.callee, of);
            request(machine, of, &namespace, &method, call)
        }
        (Atom::Handler(_, Some(of), _), "run") => {
            let mut given = Arguments::unknown();
            given.all.push((
                "".into(),
                Atom::Object(of, Some(machine.subject(of))).into(),
            ));
            Some(
                machine
                    .map(&arguments.at(0), |machine, it| {
                        machine.call_atom(it, &given, at)
                    })
                    .only(|_| false),
            )
        }
        (Atom::Handler(..), name) => {
            if ["owns", "owns_with", "watches", "watches_with"].contains(&name) {
                watch(machine, call, false);
            }
            Some(call.callee.into())
        }
        (receiver, "publish")
            if matches!(receiver, Atom::Library(path) if path.contains("Recorder"))
                || receiver == Atom::Data && is_event() =>
        {
            let verbs = [Verb::Create].into_iter().chain(
                version
                    .is_none_or(|it| it >= PATCHES_EVENTS)
                    .then_some(Verb::Patch),
            );
            for verb in verbs {
                let need = machine.need(
                    machine.span(at),
                    Action::Call(verb),
                    Target::resource(Some("events.k8s.io"), "events"),
                );
                machine.note(need);
            }
            None
        }
        (Atom::Library(path), name) if path.starts_with("kube::") => match name {
            _ if !path.contains("Client") => Some(Value::library(if name == "streaming_lists" {
                "kube::streaming_lists"
            } else {
                &path
            })),
            "get" | "list" => request(machine, None, &Value::data(), name, call),
            "list_api_groups" | "list_api_group_resources" | "list_core_api_resources" => {
                Some(machine.discovered())
            }
            "default_namespace" => Some(machine.own_namespace()),
            _ if name.starts_with("request") => unknown_kind(machine, at),
            _ => None,
        },
        (Atom::Data | Atom::Object(..), name)
            if has_parameters && !call.may_be_own && is_method(name) =>
        {
            request(machine, None, &Value::data(), name, call)
        }
        _ => of_event(machine, call.callee, &method),
    }
}

/// The namespaces that a value's clients for one type may be for. A call is made in one of them.
fn namespaces(machine: &mut Machine, clients: &Value, of: Option<Type>) -> Value {
    machine.map(clients, |_, atom| match atom {
        Atom::Api(own, namespace) if own == of => namespace.map_or(Atom::Data, Atom::Term).into(),
        _ => Value::default(),
    })
}

fn unknown_kind(machine: &mut Machine, at: Place) -> Option<Value> {
    machine.note_gap(machine.span(at), Gap::Kind);
    None
}

fn function(machine: &mut Machine, call: &Invocation) -> Option<Value> {
    let (arguments, at) = (call.arguments, machine.span(call.at));
    let path = match call.callee {
        Atom::Handler(name, of, _) => {
            return Some(api(
                machine,
                &name,
                of.or(arguments.types.first().and_then(type_in)),
                arguments,
            ));
        }
        Atom::Library(path) => path,
        _ => return None,
    };
    let (parts, has_api) = (
        Vec::from_iter(path.split("::")),
        arguments
            .at(0)
            .atoms()
            .any(|it| matches!(it, Atom::Api(..))),
    );
    let is_of_kube = has_api || ["kube", "kube_runtime"].contains(&parts[0]);
    match parts[..] {
        [.., "Patch", "Apply"] => {
            return Some(machine.either(
                [crate::Guard::TRUE; 2],
                &Value::library(APPLY),
                &arguments.at(0),
            ));
        }
        [.., "Controller", "new" | "new_with"] if is_of_kube => {
            watch(machine, call, true);
            return Some(machine.map(&arguments.at(0), |_, it| {
                Atom::Handler(CONTROLLER.into(), type_in(&it.into()), call.at).into()
            }));
        }
        [.., "Controller", _] if is_of_kube => {
            return Some(Atom::Handler(CONTROLLER.into(), None, call.at).into());
        }
        [
            ..,
            "watcher" | "metadata_watcher" | "watch_object" | "await_condition",
        ] if is_of_kube => watch(machine, call, false),
        [.., "finalizer"] if is_of_kube => on_apis(machine, call, |machine, need| {
            machine.note(Need {
                action: Action::Call(Verb::Patch),
                ..need
            })
        }),
        [.., "delete_and_finalize"] if is_of_kube => {
            on_apis(machine, call, |machine, need| {
                machine.note(Need {
                    action: Action::Call(Verb::Delete),
                    ..need
                })
            });
            watch(machine, call, false);
        }
        [.., "Discovery", "new"] => return Some(machine.discovered()),
        ["kube_leader_election", .., "LeaseLock", "new"] => lock(
            machine,
            &[Verb::Get, Verb::Create, Verb::Patch],
            &arguments.at(1),
            call.at,
        ),
        ["kubert", .., "LeaseManager", "init"] => {
            lock(machine, &[Verb::Get, Verb::Patch], &Value::data(), call.at)
        }
        [name, ..] if WRAPPER_CRATES.contains(&name) && !parts.contains(&"kube") => {
            machine.outcome.clients.push(ForeignClient {
                language: "Rust",
                span: at,
            })
        }
        ["kube" | "kube_runtime" | "kube_client" | "kube_core", ..] => {
            return Some(Value::library(&format!("kube::{}", parts[1..].join("::"))));
        }
        [_, _, ..]
            if !["std", "tokio", "futures"].contains(&parts[0])
                && (has_api
                    || arguments.positional().any(|it| {
                        it.is_library(|path| path.starts_with("kube::") && path.contains("Client"))
                    })) =>
        {
            machine.note_gap(at, Gap::Library)
        }
        _ => {}
    }
    None
}

fn api(machine: &mut Machine, constructor: &str, of: Option<Type>, arguments: &Arguments) -> Value {
    let namespace = match constructor.trim_end_matches("_with") {
        "all" => machine.text(""),
        "namespaced" => arguments.at(1),
        "default_namespaced" => machine.own_namespace(),
        _ => Value::data(),
    };
    machine.map(&namespace, |_, it| {
        Atom::Api(
            of,
            if let Atom::Term(term) = it {
                Some(term)
            } else {
                None
            },
        )
        .into()
    })
}

/// Gives `work` an informer for each `Api` that the first argument may be.
fn on_apis(machine: &mut Machine, call: &Invocation, work: impl Fn(&mut Machine, Need)) {
    let apis = call.arguments.at(0);
    let known = apis.clone().only(|it| matches!(it, Atom::Api(Some(_), _)));
    if known.is_empty() {
        unknown_kind(machine, call.at);
    }
    machine.map(&known, |machine, atom| {
        if let Atom::Api(Some(of), _) = atom {
            let need = machine.need(machine.span(call.at), Action::Informer, machine.target(of));
            let namespace = namespaces(machine, &known, Some(of));
            let namespace = machine.names(&namespace);
            work(machine, Need { namespace, ..need });
        }
        Value::default()
    });
}

fn watch(machine: &mut Machine, call: &Invocation, is_controlled: bool) {
    let is_streaming = call
        .arguments
        .at(1)
        .is_library(|it| it.ends_with("streaming_lists"));
    on_apis(machine, call, |machine, need| {
        machine.note(Need {
            action: if is_streaming {
                Action::Call(Verb::Watch)
            } else {
                Action::Informer
            },
            is_controlled,
            ..need
        })
    });
}

fn lock(machine: &mut Machine, verbs: &[Verb], namespace: &Value, at: Place) {
    for verb in verbs {
        let need = machine.need(
            machine.span(at),
            Action::Lock(*verb),
            Target::resource(Some("coordination.k8s.io"), "leases"),
        );
        let namespace = machine.names(namespace);
        machine.note(Need { namespace, ..need });
    }
}

fn request(
    machine: &mut Machine,
    of: Option<Type>,
    namespace: &Value,
    method: &str,
    call: &Invocation,
) -> Option<Value> {
    let ((verb, subresource), arguments) = (meaning(method)?, call.arguments);
    let body = arguments.positional().last().cloned().unwrap_or_default();
    let inferred = if verb.has_body() {
        type_in(&body)
    } else {
        arguments.types.first().and_then(type_in)
    };
    let named = if subresource == "*" {
        machine.only_text(&arguments.at(0)).map(|it| it.as_str())
    } else {
        Some(subresource)
    };
    let (Some(of), Some(part)) = (of.or(inferred.filter(|_| subresource.is_empty())), named) else {
        return unknown_kind(machine, call.at);
    };
    let name = if verb.is_on_collection() || method == "create" {
        Value::data()
    } else {
        arguments.at(usize::from(subresource == "*"))
    };
    let mut need = machine.need(
        machine.span(call.at),
        Action::Call(verb),
        machine.target(of),
    );
    (need.subresource, need.namespace, need.name) = (
        part.to_owned(),
        machine.names(namespace),
        machine.names(&name),
    );
    if method == "patch"
        && body.is_library(|it| it == APPLY)
        && need.target.kind.as_deref() != Some("Node")
    {
        // An object that the program reconciles is mostly there already.
        let only_if = machine
            .is_subject(of)
            .then_some("the object is not there yet");
        machine.note_write(
            Need {
                action: Action::Call(Verb::Apply),
                only_if,
                ..need.clone()
            },
            &body,
        );
        if only_if.is_none() {
            return Some(Atom::Object(of, None).into());
        }
    }
    if method == "entry" {
        // What its `commit` sends depends on what is there.
        machine.note_gap(need.at.clone(), Gap::Function);
    }
    machine.note_write(need, &body);
    part.is_empty()
        .then(|| Atom::Object(of, None).into())
        .filter(|_| !verb.is_on_collection())
}

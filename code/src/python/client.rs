//! The official clients, sync and async, and requests that a program sends by itself.

use std::sync::LazyLock;

use rbacproof_model::Verb;
use rbacproof_rbac::ResourcePath;
use rustc_hash::FxHashMap;
use ustr::Ustr;

use crate::conditions::{Guard, Term};
use crate::flow::spelling::is_constant;
use crate::flow::tree::Place;
use crate::flow::{Arguments, Atom, Invocation, Machine, Value};
use crate::{Action, Gap, Need, Target};

/// The HTTP method and the path of each of the client's methods. Those for events have two paths, and the core group's is the first.
/// `tools/python-methods` generates the file.
static METHODS: LazyLock<FxHashMap<&str, Vec<(&str, &str)>>> = LazyLock::new(|| {
    let mut all = FxHashMap::<_, Vec<_>>::default();
    for (name, rest) in include_str!("methods.txt")
        .lines()
        .filter_map(|it| it.split_once(' '))
    {
        all.entry(name).or_default().extend(rest.split_once(' '));
    }
    all
});

fn plain(name: &str) -> &str {
    name.trim_end_matches("_with_http_info")
}

pub(super) fn is_method(name: &str) -> bool {
    METHODS.contains_key(plain(name)) || name.contains("_custom_object") && verb_of(name).is_some()
}

fn verb_of(method: &str) -> Option<Verb> {
    Some(match method.split('_').next()? {
        "delete" if method.starts_with("delete_collection") => Verb::DeleteCollection,
        "get" | "read" => Verb::Get,
        "replace" => Verb::Update,
        other => [Verb::List, Verb::Create, Verb::Patch, Verb::Delete]
            .into_iter()
            .find(|it| it.name() == other)?,
    })
}

/// A method of a client as a value. Its name alone says what it does, so the client need not be known.
pub(super) fn method(machine: &Machine, object: Atom, name: Ustr, at: Place) -> Option<Value> {
    let may_be_own = object == Atom::Data && !machine.code.methods_named(name).is_empty();
    let is_of_events = matches!(object, Atom::Library(path) if path.contains("EventsV1"));
    let name = if is_of_events {
        format!("{} events", plain(&name))
    } else {
        plain(&name).to_owned()
    };
    (is_method(name.trim_end_matches(" events")) && !may_be_own)
        .then(|| Atom::Method(name.into(), at).into())
}

pub(super) fn call(machine: &mut Machine, path: &str, call: &Invocation) -> Option<Value> {
    let own = match call.method {
        Some(name) if !call.may_be_own => method(
            machine,
            if call.callee == Atom::Data {
                Atom::Library(Ustr::default())
            } else {
                call.callee
            },
            name,
            call.at,
        ),
        _ => Some(call.callee.into()),
    };
    if let Some(Atom::Method(name, at)) = own.and_then(|it| it.atoms().next()) {
        send(machine, &name, call.arguments, false, at);
        return Some(Value::data());
    }
    // A helper such as `Watch().stream`, `stream` or `partial` calls a method with the arguments after it.
    let last = call
        .method
        .map_or(path.rsplit('.').next().unwrap_or(path), |it| it.as_str());
    for (index, (_, value)) in call.arguments.all.iter().enumerate() {
        let rest = Arguments {
            all: call.arguments.all[index + 1..].to_vec(),
            ..call.arguments.clone()
        };
        machine.map(value, |machine, atom| {
            if let Atom::Method(name, at) = atom {
                send(machine, &name, &rest, last == "stream", at);
            }
            Value::default()
        });
    }
    let at = machine.span(call.at);
    match (path.starts_with("kubernetes"), last) {
        (
            true,
            "DynamicClient"
            | "create_from_yaml"
            | "create_from_dict"
            | "create_from_directory"
            | "call_api",
        ) => machine.note_gap(at, Gap::Kind),
        (false, "getattr")
            if call
                .arguments
                .at(0)
                .is_library(|it| it.starts_with("kubernetes") && it.ends_with("Api"))
                && call
                    .arguments
                    .at(1)
                    .atoms()
                    .any(|it| machine.text_of(it).is_none()) =>
        {
            machine.note_gap(at, Gap::Kind)
        }
        (true, "get_api_versions" | "get_api_resources" | "get_api_group") => {
            return Some(machine.discovered());
        }
        (true, "ConfigMapLock" | "LeaseLock") => {
            let target = if last == "LeaseLock" {
                Target::resource(Some("coordination.k8s.io"), "leases")
            } else {
                Target::resource(Some(""), "configmaps")
            };
            let [name, namespace] = [(0, "name"), (1, "namespace")].map(|(position, name)| {
                machine.names(call.arguments.get(position, name).unwrap_or(&Value::data()))
            });
            for verb in [Verb::Get, Verb::Create, Verb::Update] {
                let need = machine.need(at.clone(), Action::Lock(verb), target.clone());
                machine.note(Need {
                    name: name.clone(),
                    namespace: namespace.clone(),
                    ..need
                });
            }
        }
        _ => request(machine, path, last, call),
    }
    None
}

fn send(machine: &mut Machine, method: &str, arguments: &Arguments, is_watch: bool, at: Place) {
    let (method, row) = method
        .strip_suffix(" events")
        .map_or((method, 0), |it| (it, 1));
    let is_watch = is_watch
        || arguments
            .named("watch")
            .is_some_and(|it| machine.truth(it)[1] == Guard::FALSE);
    let Some((http, path)) = METHODS
        .get(method)
        .and_then(|all| all.get(row).or(all.first()))
    else {
        return custom_object(machine, method, arguments, is_watch, at);
    };
    let Some(path) = ResourcePath::parse(path) else {
        return;
    };
    let parameters = Vec::from_iter(
        [("name", path.name), ("namespace", path.namespace)]
            .into_iter()
            .filter(|it| !it.1.is_empty())
            .map(|it| it.0)
            .chain(["body"]),
    );
    let verb = verb_for(http, &path, is_watch).unwrap_or(Verb::Get);
    let target = Target::resource(Some(path.api_group), path.resource);
    note(
        machine,
        verb,
        target,
        path.subresource,
        (arguments, &parameters),
        at,
    );
}

fn verb_for(http: &str, path: &ResourcePath, is_watch: bool) -> Option<Verb> {
    Some(match (http, path.name.is_empty()) {
        ("GET", true) if is_watch => Verb::Watch,
        ("GET", true) => Verb::List,
        ("GET" | "HEAD", false) => Verb::Get,
        ("POST", _) => Verb::Create,
        ("PUT", _) => Verb::Update,
        ("PATCH", _) => Verb::Patch,
        ("DELETE", true) => Verb::DeleteCollection,
        ("DELETE", false) => Verb::Delete,
        _ => return None,
    })
}

fn custom_object(
    machine: &mut Machine,
    method: &str,
    arguments: &Arguments,
    is_watch: bool,
    at: Place,
) {
    let Some(verb) = verb_of(method).map(|it| {
        if it == Verb::List && is_watch {
            Verb::Watch
        } else {
            it
        }
    }) else {
        return;
    };
    let mut parameters = vec!["group", "version", "namespace", "plural", "name", "body"];
    parameters.retain(|it| {
        (*it != "namespace" || method.contains("_namespaced_"))
            && (*it != "name" || !(verb.is_on_collection() || verb == Verb::Create))
    });
    let subresource = ["status", "scale"]
        .into_iter()
        .find(|it| method.ends_with(it))
        .unwrap_or_default();
    let [groups, plurals] = ["group", "plural"].map(|name| {
        argument(arguments, &parameters, name)
            .or(arguments
                .named("resource_plural")
                .filter(|_| name == "plural")
                .cloned())
            .unwrap_or_else(Value::data)
    });
    machine.map(&plurals, |machine, plural| {
        machine.map(&groups, |machine, group| {
            match (machine.text_of(group), machine.text_of(plural)) {
                // Several of each cannot be paired up here, so the manifests do it.
                (Some(group), Some(plural))
                    if groups.atoms().count() == 1 || plurals.atoms().count() == 1 =>
                {
                    note(
                        machine,
                        verb,
                        Target::resource(Some(&group), &plural),
                        subresource,
                        (arguments, &parameters),
                        at,
                    )
                }
                (_, Some(plural)) => note(
                    machine,
                    verb,
                    Target {
                        is_custom: true,
                        ..Target::resource(None, &plural)
                    },
                    subresource,
                    (arguments, &parameters),
                    at,
                ),
                _ => machine.note_gap(machine.span(at), Gap::Kind),
            }
            Value::default()
        })
    });
}

fn argument(arguments: &Arguments, parameters: &[&str], name: &str) -> Option<Value> {
    arguments
        .get(parameters.iter().position(|it| *it == name)?, name)
        .cloned()
}

fn note(
    machine: &mut Machine,
    verb: Verb,
    target: Target,
    subresource: &str,
    (arguments, parameters): (&Arguments, &[&str]),
    at: Place,
) {
    let [namespace, name, body] = ["namespace", "name", "body"]
        .map(|it| argument(arguments, parameters, it).unwrap_or_else(Value::data));
    let namespace = if parameters.contains(&"namespace") {
        namespace
    } else {
        machine.text("")
    };
    let is_apply = arguments
        .named("_content_type")
        .and_then(|it| machine.only_text(it))
        .is_some_and(|it| it.contains("apply-patch"));
    let verb = if is_apply && subresource.is_empty() {
        Verb::Apply
    } else {
        verb
    };
    let need = machine.need(machine.span(at), Action::Call(verb), target);
    let need = Need {
        subresource: subresource.to_owned(),
        namespace: machine.names(&namespace),
        name: machine.names(&name),
        ..need
    };
    machine.note_write(need, &body);
}

/// A request over plain HTTP, if its URL has the path of a resource.
fn request(machine: &mut Machine, path: &str, last: &str, call: &Invocation) {
    let is_urllib = ["urllib.request.Request", "urllib.request.urlopen"].contains(&path);
    if !is_urllib
        && !["requests", "httpx", "aiohttp"]
            .iter()
            .any(|it| path.starts_with(it))
    {
        return;
    }
    let arguments = call.arguments;
    let nothing = machine.term(Term::Null);
    let body = arguments
        .named("json")
        .or(arguments.get(1, "data"))
        .unwrap_or(&nothing);
    let named = arguments
        .get(if last == "request" { 0 } else { usize::MAX }, "method")
        .and_then(|it| machine.only_text(it));
    let methods = match named {
        None if is_urllib => ["POST", "GET"]
            .map(String::from)
            .into_iter()
            .zip(machine.presence(body))
            .collect(),
        _ => vec![(
            named.map_or(last, |it| it.as_str()).to_uppercase(),
            Guard::TRUE,
        )],
    };
    for (url, guard) in machine.spelt(
        arguments
            .get(usize::from(last == "request"), "url")
            .unwrap_or(&nothing),
    ) {
        let (url, query) = url.split_once('?').unwrap_or((&url, ""));
        let Some(path) = ["/api/v1/", "/apis/"]
            .iter()
            .find_map(|it| ResourcePath::parse(&url[url.find(it)?..]))
        else {
            continue;
        };
        // Many other servers have an `/api/v1`.
        let is_core = rbacproof_rbac::Catalog::shared()
            .get("", path.resource)
            .is_some()
            && (!path.namespace.is_empty() || url.contains("kubernetes") || !is_constant(url));
        for (http, when) in methods
            .iter()
            .filter(|_| is_core || !path.api_group.is_empty())
        {
            let Some(verb) = verb_for(http, &path, query.contains("watch=")) else {
                continue;
            };
            let guard = machine.circuit.and(guard, *when);
            machine.under(guard, |machine| {
                match [path.api_group, path.resource, path.subresource]
                    .into_iter()
                    .all(is_constant)
                {
                    _ if guard == Guard::FALSE => {}
                    true => {
                        let given = Arguments::of(vec![
                            machine.unspelt(path.namespace),
                            machine.unspelt(path.name),
                            body.clone(),
                        ]);
                        note(
                            machine,
                            verb,
                            Target::resource(Some(path.api_group), path.resource),
                            path.subresource,
                            (&given, &["namespace", "name", "body"]),
                            call.at,
                        );
                    }
                    false => machine.note_gap(machine.span(call.at), Gap::Kind),
                }
            });
        }
    }
}

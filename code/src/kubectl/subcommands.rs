//! The requests of each of kubectl's subcommands. A test holds them against the audit log of the real kubectl.

use rbacproof_model::Verb::{self, Apply, Create, Delete, Get, List, Patch, Update, Watch};
use rbacproof_rbac::GROUP;
use rbacproof_source::{Source, yaml};
use serde_json::{Value, json};

use crate::Target;
use crate::flow::spelling::{UNKNOWN, is_constant};

/// The flags that take the next word.
#[rustfmt::skip]
const WITH_VALUE: [&str; 46] = [
    "n", "namespace", "l", "selector", "f", "filename", "k", "kustomize", "o", "output", "p", "patch", "patch-file", "type", "c", "container", "context", "kubeconfig", "s", "server",
    "token", "for", "timeout", "request-timeout", "replicas", "field-selector", "field-manager", "subresource", "template", "sort-by", "grace-period", "pod-selector", "tail",
    "since", "from", "from-file", "from-literal", "image", "role", "clusterrole", "serviceaccount", "cert", "key", "v", "as", "certificate-authority",
];

/// The subcommands that need no permission.
const LOCAL: [&str; 10] = [
    "version",
    "config",
    "api-resources",
    "api-versions",
    "auth",
    "kustomize",
    "explain",
    "completion",
    "options",
    "cluster-info",
];

#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub verb: Verb,
    pub target: Target,
    pub subresource: String,
    /// Absent for the pod's own, and empty for all.
    pub namespace: Option<String>,
    /// Empty for a collection.
    pub name: String,
    pub body: Value,
    pub only_if: Option<&'static str>,
    pub is_tolerated: bool,
}

impl Request {
    fn with(&self, verb: Verb) -> Self {
        Self {
            verb,
            ..self.clone()
        }
    }

    fn on(&self, verb: Verb, subresource: &str) -> Self {
        Self {
            subresource: subresource.to_owned(),
            ..self.with(verb)
        }
    }

    /// How kubectl finds it.
    fn found(&self) -> Self {
        self.with(if self.name.is_empty() { List } else { Get })
    }

    /// One of those that were found.
    fn each(&self, verb: Verb) -> Self {
        Self {
            name: if self.name.is_empty() {
                UNKNOWN.to_owned()
            } else {
                self.name.clone()
            },
            ..self.with(verb)
        }
    }

    /// Any object of another resource, in the same namespace.
    fn other(&self, verb: Verb, resource: &str) -> Self {
        Self {
            target: Target::named(resource),
            name: UNKNOWN.to_owned(),
            ..self.on(verb, "")
        }
    }

    fn tolerated(self) -> Self {
        Self {
            is_tolerated: true,
            ..self
        }
    }
}

struct Line<'w> {
    flags: Vec<(&'w str, &'w str)>,
    operands: Vec<&'w str>,
}

impl<'w> Line<'w> {
    fn new(words: &'w [String]) -> Self {
        let mut line = Self {
            flags: Vec::new(),
            operands: Vec::new(),
        };
        let mut words = words
            .iter()
            .map(String::as_str)
            .take_while(|it| *it != "--");
        while let Some(word) = words.next() {
            let (name, is_long) = (word.trim_start_matches('-'), word.starts_with("--"));
            // `logs` has `-f` and `-p` as switches.
            let takes_value = |name| {
                WITH_VALUE.contains(&name)
                    && !(["f", "p"].contains(&name) && line.operands.first() == Some(&"logs"))
            };
            match (
                name.split_once('=').filter(|it| is_long || it.0.len() == 1),
                name.split_at_checked(1),
            ) {
                _ if name == word || name.is_empty() => line.operands.push(word),
                (Some(flag), _) => line.flags.push(flag),
                _ if takes_value(name) => line.flags.push((name, words.next().unwrap_or(UNKNOWN))),
                (_, Some((letter, value))) if !is_long && takes_value(letter) => {
                    line.flags.push((letter, value))
                }
                _ => line.flags.push((name, "true")),
            }
        }
        line
    }

    fn flag(&self, names: &[&str]) -> Option<&'w str> {
        self.flags
            .iter()
            .rfind(|(name, _)| names.contains(name))
            .map(|it| it.1)
    }

    fn is_on(&self, names: &[&str]) -> bool {
        self.flag(names).is_some_and(|it| it != "false")
    }

    fn object(&self, resource: &str, name: &str) -> Option<Request> {
        let namespace = if self.is_on(&["A", "all-namespaces"]) {
            Some("")
        } else {
            self.flag(&["n", "namespace"])
        };
        (is_constant(resource) && resource != "all").then(|| Request {
            verb: Get,
            target: Target::named(resource),
            subresource: self.flag(&["subresource"]).unwrap_or_default().to_owned(),
            namespace: namespace.map(String::from),
            name: name.to_owned(),
            body: Value::Null,
            only_if: None,
            is_tolerated: false,
        })
    }

    /// What `TYPE NAME…`, `TYPE/NAME…` or `-f` names.
    fn objects(
        &self,
        operands: &[&str],
        read: &dyn Fn(&str) -> Option<String>,
    ) -> Option<Vec<Request>> {
        let files = Vec::from_iter(
            self.flags
                .iter()
                .filter(|(name, _)| ["f", "filename"].contains(name)),
        );
        if !files.is_empty() {
            return Some(
                files
                    .into_iter()
                    .map(|(_, path)| self.in_manifest(&read(path)?))
                    .collect::<Option<Vec<_>>>()?
                    .concat(),
            );
        }
        let (first, names) = operands.split_first()?;
        if first.contains('/') {
            return operands
                .iter()
                .filter_map(|it| it.split_once('/'))
                .map(|(resource, name)| self.object(resource, name))
                .collect();
        }
        let names = if names.is_empty() { &[""] } else { names };
        first
            .split(',')
            .flat_map(|resource| names.iter().map(move |name| self.object(resource, name)))
            .collect()
    }

    fn in_manifest(&self, text: &str) -> Option<Vec<Request>> {
        let documents = yaml::parse(&Source::new("", text)).ok()?;
        let objects = documents
            .iter()
            .filter(|it| !it.is_null())
            .map(yaml::Node::to_json)
            .flat_map(|it| it["items"].as_array().cloned().unwrap_or(vec![it]));
        let request = |body: Value| {
            let (kind, version) = (
                body["kind"].as_str()?,
                body["apiVersion"].as_str().filter(|it| is_constant(it))?,
            );
            let own = self.object(kind, body["metadata"]["name"].as_str().unwrap_or(UNKNOWN))?;
            let namespace = body["metadata"]["namespace"]
                .as_str()
                .map(String::from)
                .or(own.namespace.clone());
            Some(Request {
                target: Target::kind(Some(version.split_once('/').map_or("", |it| it.0)), kind),
                namespace,
                body: body.clone(),
                ..own
            })
        };
        objects.map(request).collect()
    }
}

/// The requests of a command line, and the manifest that it prints. `None` if they are not known.
pub(crate) fn requests(
    arguments: &[String],
    read: &dyn Fn(&str) -> Option<String>,
) -> Option<(Vec<Request>, Option<String>)> {
    let line = Line::new(arguments);
    let Some((&subcommand, operands)) = line
        .operands
        .split_first()
        .filter(|(name, _)| !LOCAL.contains(name))
    else {
        return Some((Vec::new(), None));
    };
    let is_local = line.is_on(&["local"])
        || line
            .flag(&["dry-run"])
            .is_some_and(|it| ["client", "true"].contains(&it));
    if line
        .flag(&["as", "kubeconfig", "context", "raw", "k", "kustomize"])
        .is_some()
        || line.is_on(&["prune"])
    {
        return None;
    }
    if subcommand == "create" && !operands.is_empty() {
        let (requests, manifest) = create(&line, operands)?;
        return Some((if is_local { Vec::new() } else { requests }, manifest));
    } else if is_local {
        return Some((Vec::new(), None));
    }
    let is_setting = |it: &&str| it.contains('=') || it.ends_with('-');
    let (action, operands) = match (subcommand, operands) {
        ("rollout" | "set", [action, rest @ ..]) => (*action, rest),
        _ => ("", operands),
    };
    let objects = match subcommand {
        "cordon" | "uncordon" | "drain" => vec![
            line.object(
                "nodes",
                operands
                    .first()
                    .map_or("", |it| it.trim_start_matches("node/")),
            )?,
        ],
        "exec" | "logs" if operands.first().is_none_or(|it| !it.contains('/')) => {
            vec![line.object("pods", operands.first().unwrap_or(&""))?]
        }
        "exec" | "logs" => line.objects(&operands[..1], &|_| None).or_else(|| {
            line.object(operands[0].split('/').next()?, UNKNOWN)
                .map(|it| vec![it])
        })?,
        _ => line.objects(
            &Vec::from_iter(operands.iter().copied().filter(|it| !is_setting(it))),
            read,
        )?,
    };
    let all = objects
        .iter()
        .map(|it| for_object(&line, (subcommand, action), it));
    Some((all.collect::<Option<Vec<_>>>()?.concat(), None))
}

fn for_object(line: &Line, command: (&str, &str), it: &Request) -> Option<Vec<Request>> {
    Some(match command {
        ("get", _) if line.is_on(&["w", "watch", "watch-only"]) => vec![it.found(), it.with(Watch)],
        ("get" | "describe", _) => vec![it.found()],
        ("create", _) => vec![it.with(Create)],
        ("apply", _) if line.is_on(&["server-side"]) => vec![it.with(Apply)],
        ("apply", _) => vec![
            it.with(Get),
            Request {
                only_if: Some("the object is not there yet"),
                ..it.with(Create)
            },
            Request {
                only_if: Some("the object is there already, and differs"),
                ..it.with(Patch)
            },
        ],
        ("replace", _) if !line.is_on(&["force"]) => vec![it.with(Get), it.with(Update)],
        ("delete", _) => {
            let waits = [it.each(Get), it.with(List), it.with(Watch)]
                .map(Request::tolerated)
                .into_iter()
                .filter(|_| line.flag(&["wait"]) != Some("false"));
            it.name
                .is_empty()
                .then(|| it.with(List))
                .into_iter()
                .chain([it.each(Delete)])
                .chain(waits)
                .collect()
        }
        ("patch" | "label" | "annotate" | "taint" | "cordon" | "uncordon" | "set", _)
        | ("rollout", "restart" | "pause" | "resume") => vec![it.found(), it.each(Patch)],
        ("wait", _) if line.flag(&["for"]) == Some("create") => vec![it.found()],
        ("wait", _) | ("rollout", "status") => vec![
            it.found(),
            it.with(List),
            Request {
                only_if: Some("kubectl has to wait"),
                ..it.with(Watch)
            },
        ],
        ("scale", _) => vec![it.found(), it.each(Patch).on(Patch, "scale")],
        ("exec" | "logs", _) => {
            let is_pod = it.target == Target::named("pods");
            let pod = if is_pod {
                it.each(Get)
            } else {
                it.other(List, "pods")
            };
            let last = if command.0 == "exec" {
                pod.on(Create, "exec")
            } else {
                pod.on(Get, "log")
            };
            [it.found()]
                .into_iter()
                .chain((!is_pod).then_some(pod))
                .chain([last])
                .collect()
        }
        ("drain", _) => {
            let pods = Request {
                namespace: Some(UNKNOWN.to_owned()),
                ..it.other(Get, "pods")
            };
            let removal = if line.is_on(&["disable-eviction"]) {
                pods.with(Delete)
            } else {
                pods.on(Create, "eviction")
            };
            vec![
                it.found(),
                it.each(Patch),
                Request {
                    namespace: Some(String::new()),
                    ..pods.with(List)
                },
                pods.other(Get, "daemonsets"),
                removal,
                pods,
            ]
        }
        _ => return None,
    })
}

/// `create TYPE NAME`, and the manifest of what it makes.
fn create(line: &Line, operands: &[&str]) -> Option<(Vec<Request>, Option<String>)> {
    let (resource, name) = (
        operands[0],
        operands.last().copied().filter(|_| operands.len() > 1)?,
    );
    if resource == "token" {
        return Some((
            vec![line.object("serviceaccounts", name)?.on(Create, "token")],
            None,
        ));
    }
    let known = rbacproof_rbac::Catalog::shared().resolve(resource)?;
    let mut body = json!({"apiVersion": format!("{}/v1", known.group).trim_start_matches('/'), "kind": known.kind, "metadata": {"name": name}});
    if let Some(namespace) = line.flag(&["n", "namespace"]) {
        body["metadata"]["namespace"] = namespace.into();
    }
    if let Some((kind, role)) = [("ClusterRole", "clusterrole"), ("Role", "role")]
        .into_iter()
        .find_map(|(kind, flag)| Some((kind, line.flag(&[flag])?)))
    {
        body["roleRef"] = json!({"apiGroup": GROUP, "kind": kind, "name": role});
    }
    let source = line
        .flag(&["from"])
        .and_then(|it| it.split_once('/'))
        .and_then(|(resource, name)| line.object(resource, name));
    let made = Request {
        body: body.clone(),
        ..line.object(resource, name)?.with(Create)
    };
    Some((
        source.into_iter().chain([made]).collect(),
        Some(body.to_string()),
    ))
}

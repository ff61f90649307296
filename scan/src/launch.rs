//! How a container starts its program: its arguments, its environment and its files.

use std::collections::{BTreeMap, BTreeSet};

use rbacproof_code::{Launch, NAMESPACE_FILE};
use rbacproof_install::Build;
use rbacproof_rbac::{Container, Manifests, Workload};
use rbacproof_source::tree::file_name;
use rbacproof_source::yaml::Node;

/// Commands that only wrap another one, which follows them on the command line.
const WRAPPERS: [&str; 10] = [
    "sh",
    "bash",
    "-c",
    "-ec",
    "exec",
    "env",
    "tini",
    "tini-static",
    "dumb-init",
    "--",
];

type Data = BTreeMap<String, String>;

/// What is the same for every program that some manifests install.
pub(crate) fn of_cluster(manifests: &Manifests) -> Launch {
    let mut served = BTreeSet::from_iter(["v1".to_owned()]);
    for resource in manifests.catalog().iter() {
        served.insert(resource.group.clone());
        for name in [&resource.kind, &resource.plural] {
            served.extend([name.clone(), format!("{name}.{}", resource.group)]);
        }
        let versions = resource.versions.iter();
        served.extend(versions.map(|version| format!("{}/{version}", resource.group)));
    }
    Launch {
        config_maps: data_of(manifests, "ConfigMap", "data"),
        served,
        ..Launch::default()
    }
}

fn data_of(manifests: &Manifests, kind: &str, field: &str) -> BTreeMap<String, Data> {
    let objects = manifests
        .others()
        .iter()
        .filter(|it| it.kind == kind && it.api_group.is_empty());
    let data = objects.filter_map(|object| {
        let body = object.body()?;
        // A Secret with encoded data is taken not to be held.
        if field != "data" && body.get("data").is_some() {
            return None;
        }
        let entries = body
            .get(field)
            .and_then(Node::as_map)
            .unwrap_or_default()
            .iter();
        let entries = entries.filter_map(|(key, value)| {
            Some((key.scalar_text()?.into(), value.scalar_text()?.into()))
        });
        Some((object.name.clone(), entries.collect()))
    });
    data.collect()
}

/// The path of the executable, if the container gives one, and its arguments.
pub(crate) fn command_line(container: &Container) -> (String, Vec<String>) {
    let all = container.command.iter().chain(&container.args);
    let mut words = Vec::from_iter(all.map(|word| (*word).to_owned()));
    let is_wrapper = |word: &String| WRAPPERS.contains(&file_name(word));
    if words.first().is_some_and(is_wrapper) {
        let split = words.iter().flat_map(|word| word.split_whitespace());
        words = split.map(String::from).skip_while(is_wrapper).collect();
    }
    let has_executable = words
        .first()
        .is_some_and(|first| !container.command.is_empty() || first.starts_with('/'));
    let executable = if has_executable {
        words.remove(0)
    } else {
        String::new()
    };
    (executable, words)
}

/// Adds a container's variables and mounted files.
pub(crate) fn configure(
    launch: &mut Launch,
    manifests: &Manifests,
    workload: &Workload,
    container: &Container,
) {
    launch
        .files
        .insert(NAMESPACE_FILE.to_owned(), workload.namespace.to_owned());
    let secrets = data_of(manifests, "Secret", "stringData");
    let config_maps = launch.config_maps.clone();
    // `reference` has the object under a key that starts with its kind.
    let held = |reference: &Node| {
        reference.as_map()?.iter().find_map(|(key, named)| {
            let objects = match key.as_str()? {
                key if key.starts_with("configMap") => &config_maps,
                key if key.starts_with("secret") => &secrets,
                _ => return None,
            };
            let name = text(named, "name").or(text(named, "secretName"))?;
            Some((objects.get(name), named.clone()))
        })
    };
    for source in items(container.node, "envFrom") {
        let prefix = text(source, "prefix").unwrap_or_default();
        match held(source) {
            Some((Some(data), _)) => {
                let variables = data
                    .iter()
                    .map(|(name, value)| (format!("{prefix}{name}"), Some(value.clone())));
                launch.environment.extend(variables);
            }
            _ => drop(launch.hidden_variables.insert(String::new())),
        }
    }
    for variable in items(container.node, "env") {
        let name = text(variable, "name").unwrap_or_default().to_owned();
        let value = match variable.get("valueFrom").map(|from| (from, held(from))) {
            None => Some(text(variable, "value").unwrap_or_default().to_owned()),
            Some((_, Some((data, named)))) => match data
                .zip(text(&named, "key"))
                .and_then(|(data, key)| data.get(key))
            {
                Some(value) => Some(value.clone()),
                None => {
                    launch.hidden_variables.insert(name);
                    continue;
                }
            },
            // An annotation or a label may be absent, as those that OLM sets are.
            Some((from, None)) if field_path(from).is_some_and(|it| it.contains('[')) => {
                launch.hidden_variables.insert(name);
                continue;
            }
            Some((from, None)) => field_path(from).and_then(|path| match path {
                "metadata.namespace" => Some(workload.namespace.to_owned()),
                "spec.serviceAccountName" => Some(workload.service_account.to_owned()),
                _ => None,
            }),
        };
        launch.environment.insert(name, value);
    }
    let volumes = workload
        .template
        .get("spec")
        .into_iter()
        .flat_map(|spec| items(spec, "volumes"));
    let volumes = BTreeMap::from_iter(volumes.map(|volume| (text(volume, "name"), volume)));
    for mount in items(container.node, "volumeMounts") {
        let Some(volume) = volumes.get(&text(mount, "name")) else {
            continue;
        };
        let projected = volume
            .get("projected")
            .into_iter()
            .flat_map(|it| items(it, "sources"));
        for (data, named) in projected.chain([*volume]).filter_map(held) {
            launch.files.extend(
                data.into_iter()
                    .flat_map(|data| mounted(data, &named, mount)),
            );
        }
    }
}

/// The files that a mount makes of a volume's data, each with its path.
fn mounted(data: &Data, volume: &Node, mount: &Node) -> Vec<(String, String)> {
    let chosen = items(volume, "items")
        .filter_map(|item| Some((text(item, "path")?, data.get(text(item, "key")?)?)));
    let mut files = Vec::from_iter(chosen);
    if files.is_empty() {
        files.extend(data.iter().map(|(key, text)| (key.as_str(), text)));
    }
    let folder = text(mount, "mountPath")
        .unwrap_or_default()
        .trim_end_matches('/');
    let placed = files
        .into_iter()
        .filter_map(|(name, content)| match text(mount, "subPath") {
            Some(only) if !only.is_empty() => {
                (name == only).then(|| (folder.to_owned(), content.clone()))
            }
            _ => Some((format!("{folder}/{name}"), content.clone())),
        });
    placed.collect()
}

/// Adds what the image gives a container that has no command of its own.
pub(crate) fn with_image(mut launch: Launch, build: &Build) -> Launch {
    if let Some(arguments) = launch.arguments.as_mut().filter(|_| launch.path.is_none()) {
        if arguments.is_empty() {
            arguments.clone_from(&build.default_arguments);
        }
        arguments.splice(..0, build.entry_arguments.iter().cloned());
    }
    for (name, value) in &build.environment {
        launch
            .environment
            .entry(name.clone())
            .or_insert(Some(value.clone()));
    }
    launch
}

fn field_path(source: &Node) -> Option<&str> {
    text(source.get("fieldRef")?, "fieldPath")
}

fn text<'n>(node: &'n Node, key: &str) -> Option<&'n str> {
    node.get(key)
        .filter(|value| !value.is_null())?
        .scalar_text()
}

fn items<'n>(node: &'n Node, key: &str) -> std::slice::Iter<'n, Node> {
    node.get(key)
        .and_then(Node::as_seq)
        .unwrap_or_default()
        .iter()
}

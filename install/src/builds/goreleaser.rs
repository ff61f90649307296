//! GoReleaser's `builds`, `dockers`, `dockers_v2` and `kos`.

use std::collections::BTreeMap;

use rbacproof_source::yaml::Node;

use super::docker::Image;
use super::shell::assignment;
use super::{Found, Repository, UNKNOWN, Variables, go, image_name, items, join, ko, parent};

pub(super) fn read(repository: &Repository, file: &str, found: &mut Found) {
    let Some(config) = repository.yaml(file) else {
        return;
    };
    let folder = parent(file);
    let environment = items(&config, "env")
        .iter()
        .filter_map(|entry| assignment(entry.as_str()?));
    let mut values =
        Variables::from_iter(environment.map(|(name, value)| (format!(".Env.{name}"), value)));
    let project = config
        .get("project_name")
        .and_then(Node::as_str)
        .unwrap_or(UNKNOWN);
    values.insert(".ProjectName".into(), project.into());
    let text = |node: &Node| Some(render(repository, node.as_str()?, &values));
    let field = |node: &Node, key: &str| text(node.get(key)?);
    let list = |node: &Node, key: &str| Vec::from_iter(items(node, key).iter().filter_map(text));
    let program = |dir: Option<String>, main: Option<String>| {
        let dir = join(folder, dir.as_deref().unwrap_or("."));
        go::program_at(repository, &join(&dir, main.as_deref().unwrap_or(".")))
    };

    let mut builds = BTreeMap::new();
    for build in items(&config, "builds") {
        let is_skipped = build.get("skip").and_then(Node::as_bool) == Some(true);
        if is_skipped || field(build, "builder").is_some_and(|builder| builder != "go") {
            continue;
        }
        let binary = field(build, "binary")
            .unwrap_or_else(|| render(repository, "{{.ProjectName}}", &values));
        found.add_executable(
            file,
            &binary,
            program(field(build, "dir"), field(build, "main")),
        );
        builds.insert(field(build, "id"), build);
    }
    for docker in items(&config, "dockers")
        .iter()
        .chain(items(&config, "dockers_v2"))
    {
        let flags = list(docker, "build_flag_templates");
        let dockerfile = field(docker, "dockerfile").unwrap_or("Dockerfile".into());
        let words =
            Vec::from_iter(
                flags
                    .iter()
                    .map(String::as_str)
                    .chain(["-f", &dockerfile, "."]),
            );
        let Some(mut image) = Image::new(&words, folder, None) else {
            continue;
        };
        let names = [list(docker, "image_templates"), list(docker, "images")].concat();
        image
            .names
            .extend(names.iter().filter_map(|name| image_name(name)));
        let arguments = docker
            .get("build_args")
            .and_then(Node::as_map)
            .unwrap_or_default();
        image.arguments.extend(
            arguments
                .iter()
                .filter_map(|(name, value)| text(name).zip(text(value))),
        );
        found.images.push(image);
    }
    for entry in items(&config, "kos") {
        let build = match field(entry, "build") {
            None if builds.len() == 1 => builds.values().next(),
            id => builds.get(&id),
        };
        let inherited = |own, key| field(entry, own).or_else(|| field(build?, key));
        let main = inherited("main", "main");
        let is_clear = main.is_some() || build.is_some() || builds.is_empty();
        let Some(program) = program(inherited("working_dir", "dir"), main).filter(|_| is_clear)
        else {
            continue;
        };
        let is_set = |[_, name]: [&str; 2]| {
            entry.get(&name.replace('-', "_")).and_then(Node::as_bool) == Some(true)
        };
        for registry in list(entry, "repositories")
            .into_iter()
            .chain(field(entry, "repository"))
        {
            found
                .builds
                .push(ko::image(repository, program, &registry, is_set, file));
        }
    }
}

/// Fills in a template's plain references. Any other action is unknown, and so is all after a branch.
fn render(repository: &Repository, template: &str, values: &Variables) -> String {
    let mut parts = template.split("{{");
    let mut rendered = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let action = part
            .split_once("}}")
            .map(|(action, rest)| (action.trim(), rest));
        let Some((action, rest)) = action.filter(|(action, _)| action.starts_with('.')) else {
            return rendered + UNKNOWN;
        };
        let value = values
            .get(action)
            .filter(|value| repository.spend(value.len()) && !value.contains("{{"));
        rendered.extend([value.map_or(UNKNOWN, String::as_str), rest]);
    }
    rendered
}

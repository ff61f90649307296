//! The commands that containers and images start, which say what their scripts and Python programs are.

use std::collections::BTreeMap;

use rbacproof_code::{Command, Program, Repository};
use rbacproof_install::{Build, Install};
use rbacproof_rbac::{Container, Manifests, Workload};
use rbacproof_source::tree::file_name;
use rbacproof_source::yaml::Node;
use rbacproof_source::{Diagnostic, Source};

pub(crate) fn of_container(
    manifests: &Manifests,
    workload: &Workload,
    container: &Container,
) -> Option<Command> {
    let mut words = Vec::from_iter(
        container
            .command
            .iter()
            .chain(&container.args)
            .map(|it| (*it).to_owned()),
    );
    let first = file_name(words.first()?);
    // An image that is named after kubectl has that as its entry point.
    if container.command.is_empty()
        && file_name(container.image).starts_with("kubectl")
        && !(first == "kubectl" || first.ends_with("sh"))
    {
        words.insert(0, "kubectl".to_owned());
    }
    let mut mounted = Vec::new();
    if let Some(volumes) = workload
        .template
        .get("spec")
        .and_then(|it| it.get("volumes"))
    {
        volumes.walk(&mut |node| {
            mounted.extend(
                node.get("configMap")
                    .and_then(|it| it.get("name")?.as_str()),
            )
        });
    }
    let maps = manifests
        .others()
        .iter()
        .filter(|_| !mounted.is_empty())
        .filter(|it| it.kind == "ConfigMap" && mounted.contains(&&*it.name));
    let entries = maps
        .filter_map(|it| it.body()?.get("data")?.as_map())
        .flatten();
    let files = BTreeMap::from_iter(entries.filter_map(|(name, text)| {
        Some((
            name.as_str()?.to_owned(),
            (text.as_str()?.to_owned(), name.span().clone()),
        ))
    }));
    let at = ["command", "args"]
        .iter()
        .find_map(|it| container.node.entry(it))
        .map_or(container.node, |it| &it.0);
    Some(Command {
        words,
        at: Node::span(at).clone(),
        files,
        workload: Some(format!("{} {}", workload.kind, workload.name)),
    })
}

fn of_image(build: &Build) -> Option<Command> {
    let words = Vec::from_iter(
        build
            .executable
            .iter()
            .chain(&build.entry_arguments)
            .chain(&build.default_arguments)
            .cloned(),
    );
    let line = Source::new(&build.file, words.join(" "));
    (build.program.is_empty() && !words.is_empty()).then(|| Command {
        words,
        at: line.span(0..line.text().len()),
        files: BTreeMap::new(),
        workload: None,
    })
}

/// Reads what the forms' containers and the images start. Gives the builds, in which each image that starts a program has that.
pub(crate) fn follow(
    repository: &mut Repository,
    installs: &[Install],
    builds: Vec<Build>,
) -> Result<Vec<Build>, Diagnostic> {
    let variants = installs
        .iter()
        .flat_map(|it| &it.variants.distinct)
        .map(|it| &it.manifests);
    let mut commands = Vec::from_iter(builds.iter().filter_map(of_image));
    for manifests in installs.iter().flat_map(|it| &it.manifests).chain(variants) {
        for workload in manifests.workloads() {
            commands.extend(
                workload
                    .containers
                    .iter()
                    .filter_map(|it| of_container(manifests, &workload, it)),
            );
        }
    }
    repository.follow(&commands)?;
    let mut all = Vec::new();
    for build in builds {
        let Some(command) = of_image(&build) else {
            all.push(build);
            continue;
        };
        let programs = repository.programs().iter().enumerate();
        // Cargo's builds are not followed, so a binary of Rust is known by its name.
        let is_binary = |it: &Program| {
            it.folder.ends_with(".rs") && build.executable.as_ref() == Some(&it.name)
        };
        let own = programs.filter(|(number, it)| {
            is_binary(it) || repository.started_by(&command).contains(number)
        });
        all.extend(own.map(|(_, it)| Build {
            program: it.folder.clone(),
            executable: None,
            ..build.clone()
        }));
    }
    Ok(all)
}

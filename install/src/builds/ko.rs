//! `.ko.yaml` and `ko build`.

use rbacproof_source::tree::file_name;

use super::shell::{Arguments, Scope};
use super::{Build, Found, Repository, UNKNOWN, go, image_name, items, join, parent};

/// The options that take a value which could be taken for a package.
const VALUED: [&str; 6] = [
    "t",
    "tags",
    "sbom-dir",
    "oci-layout-path",
    "image-refs",
    "tarball",
];

/// `.ko.yaml` says which programs are built, but the command line names their images.
pub(super) fn read(repository: &Repository, file: &str, found: &mut Found) {
    let Some(config) = repository.yaml(file) else {
        return;
    };
    for build in items(&config, "builds") {
        let field = |key| build.get(key).and_then(|node| node.as_str()).unwrap_or(".");
        let program = go::program_at(
            repository,
            &join(&join(parent(file), field("dir")), field("main")),
        );
        found
            .builds
            .extend(program.map(|program| Build::new(program, UNKNOWN, file)));
    }
}

/// What `ko build` builds when it is given `words`. The caller fills in the file.
pub(super) fn build(repository: &Repository, words: &[&str], scope: &Scope) -> Vec<Build> {
    let mut arguments = Arguments::new(words, |name| VALUED.contains(&name));
    if arguments.operands.is_empty() {
        arguments.operands.push(".");
    }
    let registry = scope
        .variables
        .get("KO_DOCKER_REPO")
        .map_or(UNKNOWN, String::as_str);
    let is_set = |names: [&str; 2]| arguments.last(&names) == Some("true");
    let build = |package: &&str| {
        let path = if package.starts_with(['.', '/']) {
            join(&scope.folder, package)
        } else {
            package.trim_start_matches("ko://").into()
        };
        Some(image(
            repository,
            go::program_at(repository, &path)?,
            registry,
            is_set,
            "",
        ))
    };
    arguments.operands.iter().filter_map(build).collect()
}

/// The image of `program` in `registry`. `is_set` is asked for an option by its short and long name.
pub(super) fn image(
    repository: &Repository,
    program: &str,
    registry: &str,
    is_set: impl Fn([&'static str; 2]) -> bool,
    file: &str,
) -> Build {
    let path = repository
        .import_paths
        .get(program)
        .map_or(UNKNOWN, String::as_str);
    let image = if is_set(["P", "preserve-import-paths"]) {
        format!("{registry}/{path}")
    } else if is_set(["B", "base-import-paths"]) {
        format!("{registry}/{}", file_name(path))
    } else if is_set(["bare", "bare"]) {
        registry.into()
    } else {
        // The default name ends in a hash.
        UNKNOWN.into()
    };
    Build {
        images: Vec::from_iter(image_name(&image.to_lowercase())),
        ..Build::new(program, path, file)
    }
}

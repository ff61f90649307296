//! `go build` and `go install`.

use rbacproof_source::tree::file_name;

use super::shell::{Arguments, Machine, Scope, destination};
use super::{Repository, UNKNOWN, join, known, parent};

/// The options that take a value, from `go help build`.
#[rustfmt::skip]
const VALUED: [&str; 19] = [
    "C", "o", "p", "asmflags", "buildmode", "compiler", "covermode", "coverpkg", "gccgoflags", "gcflags",
    "installsuffix", "ldflags", "mod", "modfile", "overlay", "pgo", "pkgdir", "tags", "toolexec",
];

pub(super) fn import_path(repository: &Repository, folder: &str) -> Option<String> {
    let module = repository.module(folder)?;
    let text = repository.text(&join(module, "go.mod"))?;
    let line = text.lines().find_map(|line| line.strip_prefix("module"))?;
    let name = line.split_whitespace().next()?.trim_matches('"');
    Some(format!("{name}{}", folder.strip_prefix(module)?))
}

/// The program of a folder or of a Go file.
pub(super) fn program_at<'a>(repository: &'a Repository, path: &str) -> Option<&'a str> {
    repository.programs.get(if path.ends_with(".go") {
        parent(path)
    } else {
        path
    })
}

/// The name that Go gives an executable: the end of the import path, before any major version.
fn default_name<'a>(repository: &'a Repository, program: &str) -> Option<&'a str> {
    let is_version = |part: &str| {
        part.strip_prefix('v')
            .and_then(|number| number.parse::<u32>().ok())
            > Some(1)
    };
    let path = repository.import_paths.get(program)?;
    Some(file_name(if is_version(file_name(path)) {
        parent(path)
    } else {
        path
    }))
}

/// Adds what `go` writes when it is given `words`.
pub(super) fn build(repository: &Repository, machine: &mut Machine, words: &[&str], scope: &Scope) {
    let mut arguments = Arguments::new(words, |name| VALUED.contains(&name));
    let folder = join(&scope.folder, arguments.last(&["C"]).unwrap_or("."));
    let is_install = arguments.operands.remove(0) == "install";
    let variable = |name: &str| scope.variables.get(name).map(String::as_str);
    let default_bin = format!("{}/bin", variable("GOPATH").unwrap_or("/go"));
    let bin = format!("{}/", variable("GOBIN").unwrap_or(&default_bin));
    let output = arguments.last(&["o"]);
    // Options come first, so an unknown word before a known package is an option, perhaps `-o`.
    let hidden = arguments
        .operands
        .iter()
        .take_while(|word| **word == UNKNOWN)
        .count();
    let packages = match &arguments.operands[hidden..] {
        [] if hidden == 0 => &["."],
        [] => &[UNKNOWN],
        _ if hidden > 0 && output.is_none() && !is_install => return,
        packages => packages,
    };
    // Several files are one program, which is named after the first.
    let packages = if packages.iter().all(|word| word.ends_with(".go")) {
        &packages[..1]
    } else {
        packages
    };
    let mut built = Vec::new();
    for package in packages {
        let is_path = package.starts_with(['.', '/']) || package.ends_with(".go");
        let is_folder = !package.ends_with(".go") && !package.ends_with("...");
        let files = join(
            &join(&folder, package),
            if is_folder { "*.go" } else { "." },
        );
        let path = if is_path {
            machine.source(&files)
        } else {
            Some((*package).into())
        };
        let path = path.unwrap_or(UNKNOWN.into());
        if let Some(prefix) = path.strip_suffix("...") {
            let below = repository
                .programs
                .starting_with(prefix)
                .filter_map(|(_, program)| program);
            let all = repository
                .programs
                .get(prefix.trim_end_matches('/'))
                .into_iter()
                .chain(below);
            let all = all.take_while(|program| repository.spend(program.len() + folder.len()));
            built.extend(all.map(|program| (Some(program), default_name(repository, program))));
        } else {
            let program = program_at(repository, &path);
            let stem = file_name(package)
                .strip_suffix(".go")
                .filter(|stem| !stem.contains('*'));
            built.push((
                program,
                stem.or_else(|| {
                    default_name(repository, program.filter(|_| !package.ends_with(".go"))?)
                }),
            ));
        }
    }
    let to = match output {
        _ if is_install => bin,
        Some(output) if built.len() > 1 => format!("{output}/"),
        Some(output) => output.into(),
        None if built.len() == 1 => ".".into(),
        // Without `-o`, Go only checks that several packages compile.
        None => return,
    };
    for (program, name) in built {
        let path = destination(&folder, &to, name.unwrap_or(UNKNOWN));
        if known(file_name(&path)).is_some() && path != "/dev/null" && repository.spend(path.len())
        {
            machine.executables.add(&path, program);
        }
    }
}

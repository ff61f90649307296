//! From the paths on a command line to texts.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use rbacproof_source::{Diagnostic, Source, shell_word, unreadable};

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];
const TOOL_FOLDERS: [&str; 5] = [".git", ".vscode", ".idea", ".history", "__MACOSX"];

/// The texts of `paths` in order. A path that is given twice is read once.
pub(super) fn sources(paths: &[PathBuf]) -> Result<Vec<Source>, Diagnostic> {
    let mut sources = Vec::new();
    for path in paths.iter().collect::<indexmap::IndexSet<_>>() {
        if path == Path::new("-") {
            sources.push(stdin()?);
        } else if path.is_dir() {
            let before = sources.len();
            walk(path, &mut HashSet::new(), &mut sources)?;
            if sources.len() == before {
                let folder = path.display();
                return Err(Diagnostic::error(format!(
                    "`{folder}` holds no `.yaml`, `.yml` or `.json` file"
                )));
            }
        } else if path.to_str().is_some_and(is_url) {
            let url = path.display().to_string();
            return Err(Diagnostic::error(format!("`{url}` is a URL, not a file"))
                .help(pipe_in(&format!("curl -fsSL {}", shell_word(&url)))));
        } else {
            let source = Source::read(path)?;
            refuse_unrendered(path)?;
            sources.push(source);
        }
    }
    Ok(sources)
}

fn is_url(path: &str) -> bool {
    path.starts_with("https://") || path.starts_with("http://")
}

fn stdin() -> Result<Source, Diagnostic> {
    if io::stdin().is_terminal() {
        return Err(
            Diagnostic::error("`-` reads standard input, but nothing is piped in")
                .help(pipe_in("helm template CHART")),
        );
    }
    Source::stdin()
}

/// Reads dot files, and follows links. `seen` has the real path of each folder that was entered.
fn walk(
    folder: &Path,
    seen: &mut HashSet<PathBuf>,
    sources: &mut Vec<Source>,
) -> Result<(), Diagnostic> {
    let cannot_read = |error| unreadable(&folder.display().to_string(), &error);
    let real = fs::canonicalize(folder).map_err(cannot_read)?;
    if !seen.insert(real.clone()) {
        return Ok(());
    }
    let entries = fs::read_dir(folder).and_then(|entries| {
        let paths = entries.map(|entry| Ok(entry?.path()));
        paths.collect::<io::Result<Vec<_>>>()
    });
    let mut entries = entries.map_err(cannot_read)?;
    entries.sort();
    for path in &entries {
        refuse_unrendered(path)?;
    }
    for path in entries {
        if path.is_dir() {
            let leads_up = fs::canonicalize(&path).is_ok_and(|target| real.starts_with(target));
            if !leads_up && !TOOL_FOLDERS.iter().any(|name| path.ends_with(name)) {
                walk(&path, seen, sources)?;
            }
        } else if has_manifest_extension(&path)
            && !is_litter(&path)
            && (path.is_file() || !path.exists())
        {
            // A link that leads nowhere is an error; a named pipe would wait for ever.
            sources.push(Source::read(&path)?);
        }
    }
    Ok(())
}

/// What macOS and editors leave beside a file: its metadata, a lock, or a copy.
fn is_litter(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    ["._", ".#", ".~"]
        .iter()
        .any(|start| name.starts_with(start))
}

fn has_manifest_extension(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    EXTENSIONS
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}

/// The raw files of a chart or a kustomization are not what reaches the cluster.
fn refuse_unrendered(file: &Path) -> Result<(), Diagnostic> {
    let (what, command) = match file.file_name().and_then(OsStr::to_str) {
        Some("Chart.yaml") => ("a Helm chart", "helm template --include-crds"),
        Some("kustomization.yaml" | "kustomization.yml" | "Kustomization") => {
            ("a kustomization", "kubectl kustomize")
        }
        _ => return Ok(()),
    };
    let folder = file.parent().filter(|folder| *folder != Path::new(""));
    let folder = folder.unwrap_or(Path::new(".")).display().to_string();
    let message = format!("`{folder}` is {what}, which has to be rendered first");
    Err(Diagnostic::error(message).help(pipe_in(&format!("{command} {}", shell_word(&folder)))))
}

/// Help that shows how to feed the output of `command` to the reader.
pub(super) fn pipe_in(command: &str) -> String {
    format!("pass `-` for the manifests, and pipe them in:\n{command} | rbacproof check - ...")
}

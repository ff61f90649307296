//! Rendering a chart.
//!
//! A chart or a project file may come from a stranger's pull request. So no shell is involved, the
//! arguments are fixed, and none of its text can pass for an option or an address.

pub(crate) mod choices;
pub(crate) mod contents;
pub(crate) mod lone_chart;
pub(crate) mod repair;
pub(crate) mod stand_in;
mod templates;
pub(crate) mod values;

use std::collections::{BTreeSet, HashMap};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use rbacproof_rbac::Release;
use rbacproof_source::{Diagnostic, Source, shell_word};
use walkdir::WalkDir;

use crate::Chart;
use crate::tool;

pub(crate) const CHART_FILE: &str = "Chart.yaml";

/// Without this, Helm fetches whatever a schema of values refers to.
pub(crate) const SKIP_SCHEMA: &str = "--skip-schema-validation";

/// What Helm prints above the output of each template, before its path.
const HEADER: &str = "---\n# Source: ";

/// Whether `path` is a chart's folder or archive.
pub fn is_chart(path: &Path) -> bool {
    path.join(CHART_FILE).is_file()
        || (path.is_file() && path.extension().is_some_and(|it| it == "tgz"))
}

/// What `helm template` prints for `chart`, as one source for each template.
pub(crate) fn render(
    chart: &Chart,
    namespace: Option<&str>,
    kubernetes: Release,
) -> Result<Vec<Source>, Diagnostic> {
    render_at(&chart.path, chart, namespace, kubernetes)
}

/// The contents of a chart's `Chart.yaml`.
pub(crate) fn about(folder: &Path) -> Option<serde_json::Value> {
    Some(values::read(&folder.join(CHART_FILE))).filter(|it| !it.is_null())
}

/// As [`render`], for the files at `path`.
pub(crate) fn render_at(
    path: &Path,
    chart: &Chart,
    namespace: Option<&str>,
    kubernetes: Release,
) -> Result<Vec<Source>, Diagnostic> {
    let mut helm = template();
    helm.arg("--skip-tests");
    helm.args(offline(kubernetes));
    helm.args(may_have_schema(path).then_some(SKIP_SCHEMA));
    run(helm, path, chart, namespace)
}

/// The start of every command that renders.
pub(crate) fn template() -> Command {
    let mut helm = Command::new("helm");
    helm.args(["template", "--include-crds"]);
    helm
}

/// The options that make Helm render as if for a new cluster of this version.
pub(crate) fn offline(kubernetes: Release) -> [String; 2] {
    [
        format!("--kube-version={}", kubernetes.with_patch()),
        format!("--api-versions={}", api_versions(kubernetes)),
    ]
}

/// Runs a command from [`template`] on the files at `path`.
pub(crate) fn run(
    mut helm: Command,
    path: &Path,
    chart: &Chart,
    namespace: Option<&str>,
) -> Result<Vec<Source>, Diagnostic> {
    // Helm would take a path that is not there for a chart in a repository, or for a URL.
    let mut paths = [&chart.path].into_iter().chain(&chart.values_files);
    if let Some(absent) = paths.find(|path| !path.exists()) {
        return Err(Diagnostic::error(format!("there is no `{}`", absent.display()))
            .help("a chart and its values are files on disk; in a project file, paths are relative to that file"));
    }
    helm.args((!chart.hooks).then_some("--no-hooks"));
    // Always given, or Helm would take it from the user's kubeconfig.
    helm.arg(format!("--namespace={}", namespace.unwrap_or("default")));
    for file in &chart.values_files {
        helm.arg("--values").arg(one_field(file));
    }
    helm.args(["--values", "-", "--"]).args(&chart.release);
    helm.arg(Path::new(".").join(path));

    let values = chart.values.as_ref().map(ToString::to_string);
    let output = tool::run(&mut helm, values.as_deref().unwrap_or("{}")).map_err(cannot_run)?;
    if !output.status.success() {
        return Err(failure(&chart.path, &tool::complaint(&output)));
    }
    let whole = Source::from_bytes(format!("<{}>", chart.path.display()), output.stdout)?;
    Ok(by_template(&chart.path, &whole))
}

fn failure(chart: &Path, complaint: &str) -> Diagnostic {
    let path = chart.display().to_string();
    let lines = complaint
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with("Use --debug"));
    let complaint = Vec::from_iter(lines).join("\n");
    let remedy = if complaint.contains("missing in charts/") {
        format!(
            "\nfetch them with `helm dependency build {}`",
            shell_word(&path)
        )
    } else if complaint.contains("template")
        || complaint.contains("execution error")
        || complaint.contains("schema")
    {
        "\nif the chart needs values, pass them with `--values FILE`".to_owned()
    } else {
        String::new()
    };
    Diagnostic::error(format!("`helm template` failed on `{path}`")).help(complaint + &remedy)
}

/// What `.Capabilities.APIVersions` holds on a cluster: each group's version, and each kind in it.
fn api_versions(kubernetes: Release) -> String {
    let resources = kubernetes.catalog().iter();
    let versions =
        resources.flat_map(|resource| resource.versions.iter().map(move |own| (resource, own)));
    let served = versions.flat_map(|(resource, version)| {
        let version = format!("{}/{version}", resource.group);
        let version = version.trim_start_matches('/');
        [version.to_owned(), format!("{version}/{}", resource.kind)]
    });
    Vec::from_iter(BTreeSet::from_iter(served)).join(",")
}

pub(crate) fn may_have_schema(chart: &Path) -> bool {
    let mut files = WalkDir::new(chart).into_iter().flatten();
    files.any(|file| {
        let name = file.file_name().to_string_lossy();
        name == "values.schema.json" || name.ends_with(".tgz") || file.path_is_symlink()
    })
}

fn by_template(chart: &Path, whole: &Source) -> Vec<Source> {
    let text = whole.text();
    let starts = text.match_indices(HEADER).map(|(at, _)| at);
    let mut starts = Vec::from_iter(starts.filter(|at| *at == 0 || text[..*at].ends_with('\n')));
    // Helm 4 prints an empty line first if a chart has only hooks.
    if !starts
        .first()
        .is_some_and(|at| text[..*at].trim().is_empty())
    {
        return vec![whole.clone()];
    }
    starts.push(text.len());
    let mut templates = HashMap::new();
    let pieces = starts.windows(2).map(|ends| {
        let piece = &text[ends[0] + HEADER.len()..ends[1]];
        let (name, piece) = piece.split_once('\n').unwrap_or((piece, ""));
        // The first part of the name is the chart's, which need not be its folder's.
        let inner: PathBuf = Path::new(name).components().skip(1).collect();
        let is_inside = inner
            .components()
            .all(|part| matches!(part, Component::Normal(_)));
        let path = rbacproof_source::tree::tidy(&chart.join(inner));
        let read = || Source::read(&path).ok();
        match templates
            .entry(name)
            .or_insert_with(|| (is_inside && path.is_file()).then(read).flatten())
        {
            Some(template) => Source::rendered(template, piece),
            None => Source::new(format!("<{}>", path.display()), piece),
        }
    });
    pieces.collect()
}

/// Helm reads `--values` as a row of CSV, so a comma in a path would start a second one.
fn one_field(path: &Path) -> String {
    let path = Path::new(".").join(path);
    format!("\"{}\"", path.to_string_lossy().replace('"', "\"\""))
}

fn cannot_run(error: io::Error) -> Diagnostic {
    if error.kind() == ErrorKind::NotFound {
        Diagnostic::error("a chart needs the program `helm`, which is not on the PATH")
            .help("install Helm, or render the chart first and pass the result as manifests")
    } else {
        Diagnostic::error(format!("cannot run `helm`: {error}"))
    }
}

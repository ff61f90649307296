//! Files and folders.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::*;

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn read_path(path: impl AsRef<Path>) -> Result<Manifests, Diagnostic> {
    Manifests::read(&[path.as_ref().into()], None)
}

#[test]
fn reads_a_folder_recursively_in_name_order() {
    let folder = folder(&[
        ("z.yml", &role("z")),
        ("m/deep/d.json", &json_role("d")),
        ("b.YAML", &role("b")),
        (".a.yaml", &role("a")),
        ("notes.txt", "not: [yaml"),
        (".git/x.json", "not json"),
        ("protocol.yaml", "protocol: p\nactors: {}\n"),
    ]);
    let manifests = read_path(&folder).unwrap();
    assert_eq!(names(&manifests), ["a", "b", "d", "z"]);
    let source = manifests.rbac()[3].origin.object.as_ref().unwrap().source();
    assert_eq!(source.path(), Some(&*folder.path().join("z.yml")));
}

#[test]
fn reads_a_named_file_whatever_its_extension() {
    let folder = folder(&[("roles.txt", &role("a"))]);
    assert_eq!(
        names(&read_path(folder.path().join("roles.txt")).unwrap()),
        ["a"]
    );
    assert!(
        read_path(&folder)
            .unwrap_err()
            .message()
            .contains("holds no `.yaml`")
    );
}

#[cfg(unix)]
#[test]
fn reads_a_linked_folder_once_and_no_folder_above() {
    use std::os::unix::fs::symlink;
    let (a, b, c) = (role("a"), role("b"), role("c"));
    let folder = folder(&[("app/a.yaml", &a), ("common/b.yaml", &b), ("c.yaml", &c)]);
    let app = folder.path().join("app");
    for (target, link) in [("../common", "one"), ("../common", "two"), ("..", "up")] {
        symlink(target, app.join(link)).unwrap();
    }
    let manifests = Manifests::read(&[app], None).unwrap();
    assert_eq!(names(&manifests), ["a", "b"]);
    assert_eq!(manifests.sources().len(), 2);
}

#[cfg(unix)]
#[test]
fn follows_links_to_files() {
    use std::os::unix::fs::symlink;
    let folder = folder(&[("role.txt", &role("a"))]);
    symlink(folder.path(), folder.path().join("loop.yaml")).unwrap();
    symlink("role.txt", folder.path().join("link.yaml")).unwrap();
    assert_eq!(names(&read_path(&folder).unwrap()), ["a"]);

    symlink("gone", folder.path().join("broken.yaml")).unwrap();
    assert!(
        read_path(&folder)
            .unwrap_err()
            .message()
            .contains("broken.yaml")
    );
}

#[test]
fn gives_the_command_that_renders_a_chart_or_kustomization() {
    for (file, command) in [
        ("Chart.yaml", "helm template --include-crds"),
        ("kustomization.yaml", "kubectl kustomize"),
    ] {
        let file = format!("my app/{file}");
        let folder = folder(&[(&file, "a: b"), ("my app/A.yaml", "{{ broken")]);
        let app = folder.path().join("my app");
        for path in [folder.path(), &app, &folder.path().join(&file)] {
            let error = read_path(path).unwrap_err();
            let pipe = format!("{command} '{}' | rbacproof", app.display());
            assert!(
                error.help_text().unwrap().contains(&pipe),
                "{}",
                error.render(false)
            );
        }
    }
    rejects(
        "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n",
        1,
        &["kubectl kustomize"],
    );
}

#[test]
fn says_why_a_path_cannot_be_read() {
    assert!(
        read_path("absent.yaml")
            .unwrap_err()
            .message()
            .starts_with("cannot read `absent.yaml`: ")
    );
    assert!(
        read_path("https://example.com/a.yaml")
            .unwrap_err()
            .message()
            .contains("is a URL")
    );
}

#[test]
fn no_paths_are_no_objects() {
    assert_eq!(Manifests::read(&[], None).unwrap().rbac(), []);
}

#[test]
#[ignore = "reads rendered charts from ../shared"]
fn reads_every_rendered_fission_chart() {
    let beside = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared");
    let shared = std::env::var_os("RBACPROOF_SHARED").map_or(beside, PathBuf::from);
    let entries = fs::read_dir(shared.join("fission/rendered")).unwrap();
    let paths = entries.map(|entry| entry.unwrap().path());
    let charts: Vec<_> = paths
        .filter(|path| path.extension().is_some_and(|end| end == "yaml"))
        .collect();
    assert_eq!(charts.len(), 11);
    for chart in charts {
        let manifests = Manifests::read(std::slice::from_ref(&chart), Some("fission")).unwrap();
        let text = fs::read_to_string(&chart).unwrap();
        let kinds = text.lines().filter_map(|line| line.strip_prefix("kind: "));
        let written = kinds.filter(|kind| rbacproof_rbac::Kind::from_name(kind).is_some());
        assert_eq!(
            manifests.rbac().len(),
            written.count(),
            "{}",
            chart.display()
        );
        let unexpected = warnings(&manifests)
            .into_iter()
            .filter(|(id, _)| *id != "helm-hook");
        assert_eq!(unexpected.collect::<Vec<_>>(), [], "{}", chart.display());
    }
}

//! Each command at a usual size of its input, and at ten times that.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::process::{RBACPROOF, measure, median};

const RBAC: &str = "rbac.authorization.k8s.io";

type Files = Vec<(String, String)>;

struct Row {
    job: &'static str,
    size: usize,
    /// `@` stands for the folder.
    command: &'static str,
    files: fn(usize) -> Files,
}

const fn row(
    job: &'static str,
    size: usize,
    command: &'static str,
    files: fn(usize) -> Files,
) -> Row {
    Row {
        job,
        size,
        command,
        files,
    }
}

const INSTALL: &str = "can-install @/new.yaml --as app -n ops -f @/old.yaml";

const ROWS: [Row; 15] = [
    row(
        "`why -f`, distinct refusals",
        100,
        "why @/log -f @/all.yaml",
        refusals,
    ),
    row("`can-install`, refused objects", 100, INSTALL, |size| {
        objects(size, "view")
    }),
    row("`can-install`, allowed objects", 100, INSTALL, |size| {
        objects(size, "cluster-admin")
    }),
    row(
        "`diff`, rules in one role",
        100,
        "diff @/old.yaml @/new.yaml",
        rules,
    ),
    row(
        "`diff`, one group in many namespaces",
        100,
        "diff @/old.yaml @/new.yaml",
        namespaces,
    ),
    row(
        "`who-can`, bindings",
        1000,
        "who-can get pods -n team-1 -f @/new.yaml",
        namespaces,
    ),
    row(
        "`audit`, accounts that create pods in one namespace",
        30,
        "audit @/all.yaml",
        accounts,
    ),
    row("`scan`, missing permissions", 30, "scan @", permissions),
    row("`scan`, broken references", 100, "scan @", references),
    row(
        "`scan`, programs and workloads that name none",
        5,
        "scan @",
        programs,
    ),
    row("`scan`, megabytes of a data file", 5, "scan @", data),
    row("`scan`, Flux tenants", 20, "scan @", tenants),
    row("`scan`, lines of Python", 20_000, "scan @", python),
    row("`scan`, lines of Rust", 20_000, "scan @", rust),
    row("`scan`, lines of a script", 5000, "scan @", script),
];

/// `only` is a part of the names of the rows to run.
pub(crate) fn bench(only: &str) {
    println!(
        "| Job | Size | Time | At ten times the size | Growth of time | Of memory | Of output |\n| --- | --- | --- | --- | --- | --- | --- |"
    );
    for row in ROWS.iter().filter(|it| it.job.contains(only)) {
        let [small, large] = [row.size, row.size * 10].map(|size| {
            let folder = tempfile::tempdir().unwrap();
            write(folder.path(), (row.files)(size));
            let command = row
                .command
                .replace('@', &folder.path().display().to_string());
            median(
                (0..3)
                    .map(|_| measure(RBACPROOF, &Vec::from_iter(command.split(' '))))
                    .collect(),
            )
        });
        let [before, after] = [&small, &large].map(|it| it.time.as_secs_f64());
        let [memory, output] = [
            (small.peak_bytes, large.peak_bytes),
            (small.stdout.len(), large.stdout.len()),
        ]
        .map(|(small, large)| large as f64 / small as f64);
        println!(
            "| {} | {} | {before:.2} s | {after:.2} s | {:.1}× | {memory:.1}× | {output:.1}× |",
            row.job,
            row.size,
            after / before
        );
    }
}

fn write(folder: &Path, files: Files) {
    for (name, text) in files {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
}

fn file(name: &str, objects: impl IntoIterator<Item = Value>) -> (String, String) {
    (
        name.to_owned(),
        objects
            .into_iter()
            .map(|it| format!("---\n{it}\n"))
            .collect(),
    )
}

fn lines(
    name: &str,
    start: &str,
    count: usize,
    line: impl Fn(usize) -> String,
    end: &str,
) -> (String, String) {
    (
        name.to_owned(),
        format!("{start}{}{end}", String::from_iter((0..count).map(line))),
    )
}

fn plain(kind: &str, namespace: &str, name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}})
}

fn role(name: &str, rules: impl IntoIterator<Item = (String, String, &'static str)>) -> Value {
    let rules = rules.into_iter().map(|(group, resource, verb)| json!({"apiGroups": [group], "resources": [resource], "verbs": [verb]}));
    json!({"apiVersion": format!("{RBAC}/v1"), "kind": "ClusterRole", "metadata": {"name": name}, "rules": Value::from_iter(rules)})
}

/// With no namespace, it is a ClusterRoleBinding.
fn binding(namespace: &str, role: &str, (kind, name): (&str, &str)) -> Value {
    let home = if namespace.is_empty() {
        "ops"
    } else {
        namespace
    };
    json!({"apiVersion": format!("{RBAC}/v1"), "kind": if namespace.is_empty() { "ClusterRoleBinding" } else { "RoleBinding" },
        "metadata": {"name": format!("{name}-{role}"), "namespace": namespace}, "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": kind, "name": name, "namespace": if kind == "ServiceAccount" { home } else { "" }}]})
}

/// An account with a role, and a pod that runs as it.
fn workload(name: &str, role: &str, command: &[&str]) -> [Value; 3] {
    let mut pod = plain("Pod", "ops", name);
    pod["spec"] = json!({"serviceAccountName": name, "containers": [{"name": name, "image": name, "command": command}]});
    [
        plain("ServiceAccount", "ops", name),
        binding("", role, ("ServiceAccount", name)),
        pod,
    ]
}

fn app(command: &[&str]) -> (String, String) {
    file("all.yaml", workload("app", "view", command))
}

fn refusals(size: usize) -> Files {
    let line = |it| {
        format!(
            "things{it}.example.com is forbidden: User \"system:serviceaccount:ops:app\" cannot list resource \"things{it}\" in API group \"example.com\" at the cluster scope\n"
        )
    };
    vec![app(&[]), lines("log", "", size, line, "")]
}

fn objects(size: usize, role: &str) -> Files {
    vec![
        file("old.yaml", [binding("", role, ("User", "app"))]),
        file(
            "new.yaml",
            (0..size).map(|it| plain("ConfigMap", "ops", &format!("map-{it}"))),
        ),
    ]
}

fn rules(size: usize) -> Files {
    let side = |name, verb| {
        file(
            name,
            [
                role(
                    "wide",
                    (0..size).map(|it| ("example.com".to_owned(), format!("things{it}"), verb)),
                ),
                binding("", "wide", ("User", "app")),
            ],
        )
    };
    vec![side("old.yaml", "get"), side("new.yaml", "list")]
}

fn namespaces(size: usize) -> Files {
    let side = |name, role: &'static str| {
        file(
            name,
            (0..size)
                .map(|it| binding(&format!("team-{it}"), role, ("Group", "all")))
                .chain(["a", "b"].map(|it| {
                    self::role(
                        it,
                        [(
                            String::new(),
                            "pods".to_owned(),
                            if it == "a" { "list" } else { "get" },
                        )],
                    )
                })),
        )
    };
    vec![side("old.yaml", "a"), side("new.yaml", "b")]
}

fn accounts(size: usize) -> Files {
    let names = (0..size).map(|it| format!("runner-{it}"));
    let each = names.flat_map(|name| {
        [
            plain("ServiceAccount", "ops", &name),
            binding("ops", "runs", ("ServiceAccount", &name)),
            // With nothing of its own, an account is not worth becoming.
            role(&name, [("example.com".to_owned(), name.clone(), "get")]),
            binding("ops", &name, ("ServiceAccount", &name)),
        ]
    });
    vec![file(
        "all.yaml",
        each.chain([role("runs", [(String::new(), "pods".to_owned(), "create")])]),
    )]
}

fn go(name: &str, calls: usize) -> (String, String) {
    let start = "package main\nimport (\n\"k8s.io/client-go/dynamic\"\n\"k8s.io/apimachinery/pkg/runtime/schema\"\n)\nfunc main() {\nc := dynamic.NewForConfigOrDie(nil)\n";
    lines(
        name,
        start,
        calls,
        |it| {
            format!(
                "c.Resource(schema.GroupVersionResource{{Group: \"example.com\", Resource: \"things{it}\"}}).List(nil, o)\n"
            )
        },
        "}\n",
    )
}

fn module() -> (String, String) {
    ("go.mod".to_owned(), "module example.com/app\n".to_owned())
}

fn permissions(size: usize) -> Files {
    vec![app(&[]), module(), go("main.go", size)]
}

fn references(size: usize) -> Files {
    let each = (0..size).flat_map(|it| {
        [
            role(&format!("reader-{it}-x"), []),
            binding("", &format!("reader-{it}-y"), ("User", "app")),
        ]
    });
    vec![file("all.yaml", each)]
}

fn programs(size: usize) -> Files {
    let rules = (0..3).flat_map(|it| [("example.com".to_owned(), format!("things{it}"), "list")]);
    let workloads = (0..size)
        .flat_map(|it| workload(&format!("pod{it}x"), "things", &[]))
        .chain([role("things", rules)]);
    (0..size)
        .map(|it| go(&format!("cmd/tool{it}y/main.go"), 3))
        .chain([module(), file("all.yaml", workloads)])
        .collect()
}

fn data(megabytes: usize) -> Files {
    let record = |it| {
        format!(
            "{{\"apiVersion\": \"{it:>8}\", \"kind\": \"sample\", \"values\": [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14]}},\n"
        )
    };
    vec![
        app(&[]),
        lines("data.json", "[\n", megabytes * 9_500, record, "{}]"),
    ]
}

fn tenants(size: usize) -> Files {
    let names = Vec::from_iter((0..size).map(|it| format!("team-{it}")));
    let tenant = |name: &String| {
        let sync = json!({"apiVersion": "kustomize.toolkit.fluxcd.io/v1", "kind": "Kustomization", "metadata": {"name": name, "namespace": name},
            "spec": {"path": format!("apps/{name}"), "serviceAccountName": "sync", "sourceRef": {"kind": "GitRepository", "name": "flux-system"}}});
        [
            plain("Namespace", "", name),
            plain("ServiceAccount", name, "sync"),
            binding(name, "admin", ("ServiceAccount", "sync")),
            sync,
        ]
    };
    let apps = names.iter().map(|name| {
        file(
            &format!("apps/{name}/all.yaml"),
            [plain("ConfigMap", name, "settings")],
        )
    });
    apps.chain([file("cluster/all.yaml", names.iter().flat_map(tenant))])
        .collect()
}

/// Each function has ten lines, and each file a hundred functions.
fn python(size: usize) -> Files {
    let function = |it| {
        format!(
            "def work{it}(name, items):\n    total = 0\n    for item in items:\n        if item.get('kind') == name:\n            total += len(item['parts'])\n        else:\n            print(f'skipped {{item}}')\n    core.read_namespace(name)\n    return total\nwork{it}('a', load())\n"
        )
    };
    let modules = (0..size / 1000).map(|it| {
        lines(
            &format!("part{it}.py"),
            "from kubernetes import client\ncore = client.CoreV1Api()\n",
            100,
            function,
            "",
        )
    });
    modules
        .chain([
            app(&["python", "main.py"]),
            lines(
                "main.py",
                "",
                size / 1000,
                |it| format!("import part{it}\n"),
                "",
            ),
        ])
        .collect()
}

fn rust(size: usize) -> Files {
    let function = |it| {
        format!(
            "fn work{it}(api: &Api<Pod>, items: &[Item]) {{\n    let mut total = 0;\n    for item in items {{\n        if item.kind == \"a\" {{\n            total += item.parts.len();\n        }}\n    }}\n    api.get(name);\n    work{}(api, items);\n}}\n",
            it + 1
        )
    };
    let uses = "use kube::Api;\nuse k8s_openapi::api::core::v1::Pod;\n";
    let modules =
        (0..size / 1000).map(|it| lines(&format!("src/part{it}.rs"), uses, 100, function, ""));
    let main = lines(
        "src/main.rs",
        &format!("{uses}fn main() {{\n"),
        size / 1000,
        |it| format!("part{it}::work0(&Api::all(client), items);\n"),
        "}\n",
    );
    modules
        .chain([
            app(&[]),
            main,
            (
                "Cargo.toml".to_owned(),
                "[package]\nname = \"app\"\n[dependencies]\nkube = \"1\"\n".to_owned(),
            ),
        ])
        .collect()
}

fn script(size: usize) -> Files {
    let part = |it| {
        format!(
            "NAME=part-{it}\nif [ -f \"/tmp/$NAME\" ]; then\n  echo \"skipping $NAME\"\n  kubectl get pods\nfi\n"
        )
    };
    vec![
        app(&["/run.sh"]),
        lines("run.sh", "#!/bin/sh\n", size / 5, part, ""),
    ]
}

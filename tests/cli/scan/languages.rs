//! Programs in Python and Rust, and scripts that run kubectl.

use serde_json::json;

use crate::support::{Folder, Output, run};

/// An account that is bound to a role with no rule, and a workload that runs `command` as it.
pub(super) fn install(command: &[&str]) -> String {
    let container = json!({"name": "app", "image": "app", "command": command, "env": [{"name": "ON", "value": "true"}, {"name": "HOME_NS", "value": "home"}]});
    let objects = [
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "app", "namespace": "ops"}}),
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "app"}, "rules": []}),
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": {"name": "app"},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "app"}, "subjects": [{"kind": "ServiceAccount", "name": "app", "namespace": "ops"}]}),
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "app", "namespace": "ops"}, "spec": {"serviceAccountName": "app", "containers": [container]}}),
    ];
    objects.map(|it| format!("---\n{it}\n")).concat()
}

fn scan(command: &[&str], files: &[(&str, &str)]) -> Output {
    Folder::with(&[&[("all.yaml", &*install(command))], files].concat())
        .run(&["scan", "--format", "json"])
}

/// Each missing permission. One with a condition ends in `?`, and one that only degrades in `~`.
fn missing(output: &Output) -> String {
    let report = output.json();
    let rows = report["missing"]
        .as_array()
        .unwrap_or_else(|| panic!("{output:#?}"))
        .iter()
        .map(|it| {
            let mark = if it["when"].is_string() {
                "?"
            } else if it["effect"] == "degrades" {
                "~"
            } else {
                ""
            };
            let place = it["namespace"]
                .as_str()
                .map(|it| format!(" in {it}"))
                .unwrap_or_default();
            format!(
                "{} {}{place}{mark}",
                it["verb"].as_str().unwrap(),
                it["resource"].as_str().unwrap()
            )
        });
    Vec::from_iter(std::collections::BTreeSet::from_iter(rows)).join(", ")
}

fn python(body: &str) -> String {
    let source = format!(
        "import os, sys\nfrom kubernetes import client, watch\ncore = client.CoreV1Api()\n{body}\n"
    );
    missing(&scan(
        &["python", "/app/main.py", "serve"],
        &[("main.py", &source)],
    ))
}

fn rust(items: &str) -> String {
    let source = format!(
        "use k8s_openapi::api::core::v1::{{Node, Pod, Secret as Key}};\nuse kube::{{Api, Client}};\n{items}\n"
    );
    missing(&scan(
        &["/app"],
        &[
            ("src/main.rs", &source),
            (
                "Cargo.toml",
                "[package]\nname = \"app\"\n[dependencies]\nkube = \"1\"",
            ),
        ],
    ))
}

fn shell(script: &str) -> String {
    missing(&scan(&["sh", "-ec", script], &[]))
}

fn assert_all(read: fn(&str) -> String, cases: &[(&str, &str)]) {
    let wrong = cases
        .iter()
        .map(|(source, right)| (source, read(source), right))
        .filter(|(_, found, right)| found != **right);
    let wrong = Vec::from_iter(
        wrong.map(|(source, found, right)| format!("{source}\n  gives {found}\n  not   {right}")),
    );
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn each_idiom_of_python() {
    assert_all(
        python,
        &[
            (
                "core.read_namespaced_pod_log('a', os.environ['HOME_NS'])",
                "get pods/log in home",
            ),
            (
                "for e in watch.Watch().stream(core.list_node): pass",
                "watch nodes",
            ),
            (
                "def retry(f, *args, **kw): return f(*args, **kw)\nretry(core.delete_namespaced_pod, name='a', namespace='b')",
                "delete pods in b",
            ),
            ("getattr(core, 'delete_node')('a')", "delete nodes"),
            (
                "G = 'a.example.com'\ndef get(plural): client.CustomObjectsApi().list_cluster_custom_object(G, 'v1', plural)\nget('cats')\nget('dogs')",
                "list cats, list dogs",
            ),
            (
                "def unused(): core.delete_node('a')\ncore.list_node()",
                "list nodes",
            ),
            (
                "class A:\n  def delete_node(self, n): pass\n  def go(self): self.delete_node(1); core.list_node()\nA().go()",
                "list nodes",
            ),
            (
                "if os.getenv('ON', 'false').lower() == 'true': core.list_node()\nif os.getenv('OFF'): core.delete_node('a')",
                "delete nodes?, list nodes",
            ),
            (
                "if sys.argv[1] == 'clean': core.delete_node('a')\nelif sys.argv[1] == 'serve': core.list_node()",
                "list nodes",
            ),
            (
                "try: core.list_node()\nexcept client.ApiException as e:\n  if e.status != 403: raise",
                "list nodes~",
            ),
            (
                "try: core.list_node()\nexcept Exception: print('oh')",
                "list nodes",
            ),
            (
                "done = False\nwhile True:\n  if done: core.list_node()\n  done = True",
                "list nodes",
            ),
            (
                "client.RbacAuthorizationV1Api().create_cluster_role(client.V1ClusterRole(rules=[client.V1PolicyRule(api_groups=[''], resources=['nodes'], verbs=['get'])]))",
                "create clusterroles, get nodes",
            ),
            (
                "import subprocess\nsubprocess.run(['kubectl', 'get', 'nodes'])",
                "list nodes",
            ),
        ],
    );
}

#[test]
fn each_idiom_of_rust() {
    assert_all(rust, &[
        ("async fn main() { let a: Api<Key> = Api::namespaced(c, \"b\"); a.get_opt(n).await?; }", "get secrets in b"),
        ("async fn list<K>(a: &Api<K>) { a.list(&p).await; } async fn main() { list(&Api::<Node>::all(c)).await; }", "list nodes"),
        ("async fn list<K>(c: Client) { Api::<K>::all(c).list(&p).await; } async fn main() { list::<Node>(c).await; }", "list nodes"),
        ("async fn main() { let n = Node::default(); Api::all(c).create(&p, &n).await?; }", "create nodes"),
        ("struct S { a: Api<Node> } impl S { fn go(&self) { self.a.cordon(n); } } fn main() { S { a: Api::all(c) }.go() }", "patch nodes"),
        ("async fn main() { let a = Api::<Node>::all(c); tokio::select! { x = a.list(&p) => {}, _ = a.delete(n, &p) => return } }", "delete nodes, list nodes"),
        ("fn main() { kube::runtime::watcher(Api::<Node>::all(c), config); }", "list nodes, watch nodes~"),
        ("fn main() { let a = Api::<Node>::all(c); a.list(&p); { let a = Api::<Pod>::all(c); } a.delete(n, &p); map.get(k); }", "delete nodes, list nodes"),
        ("fn main() { let a = Api::<Node>::all(c); a.list(&p); if std::env::var(\"OFF\").is_ok() { a.delete(n, &p); } }", "delete nodes?, list nodes"),
        ("struct A { #[arg(long, env)] on: bool, #[arg(long)] off: Option<String> }
          fn main() { let (args, a) = (A::parse(), Api::<Node>::all(c)); if args.on { a.list(&p); } match (args.off, x) { (Some(_), _) => a.delete(n, &p), _ => {} } }", "delete nodes?, list nodes"),
        ("fn go(r: kube::runtime::events::Recorder) { r.publish(e, o).await?; } fn main() { go(make()) }", "create events in ops, patch events in ops"),
        ("fn go(r: kube::runtime::events::Recorder) { let _ = r.publish(e, o).await; } fn main() { go(make()) }", "create events in ops~, patch events in ops~"),
        ("fn main() { match Api::<Node>::all(c).list(&p).await { Err(Api(e)) if e.code == 403 => {} _ => {} } }", "list nodes~"),
        ("fn work() { Api::<Node>::all(c).list(&p); } fn main() { spawn(wrapped!(work)); }", "list nodes"),
    ]);
}

#[test]
fn each_idiom_of_a_script() {
    assert_all(
        shell,
        &[
            (
                "kubectl -n \"$HOME_NS\" get po | grep a",
                "list pods in home",
            ),
            (
                "for kind in nodes pv; do kubectl get $kind; done",
                "list nodes, list persistentvolumes",
            ),
            (
                "retry() { until \"$@\"; do sleep 1; done; }\nretry kubectl get nodes",
                "list nodes",
            ),
            (
                "unused() { kubectl get pv; }\necho kubectl get ns\nN=$(kubectl get nodes)",
                "list nodes",
            ),
            (
                "if [ \"$ON\" = true ]; then kubectl get nodes; else kubectl get pv; fi",
                "list nodes, list persistentvolumes?",
            ),
            (
                "cat <<EOF | kubectl create -f -\napiVersion: v1\nkind: Secret\nmetadata: {name: a, namespace: $HOME_NS}\nEOF",
                "create secrets in home",
            ),
            (
                "kubectl create cm a --dry-run=client -o yaml | kubectl apply -f -",
                "create configmaps in ops?, get configmaps in ops, patch configmaps in ops?",
            ),
            (
                "kubectl get nodes -o name | xargs kubectl uncordon",
                "get nodes, list nodes, patch nodes",
            ),
        ],
    );
}

#[test]
fn a_client_that_is_not_read_keeps_a_scan_from_passing() {
    let source = "import pykube\nfrom kubernetes import client\nif __name__ == '__main__': pykube.Pod.objects(api)";
    let output = scan(&["python", "main.py"], &[("main.py", source)]);
    let cause = &output.json()["causes"][0];
    assert_eq!(
        (output.code, &cause["id"]),
        (3, &json!("unread-language/python"))
    );
    assert!(cause["message"].as_str().unwrap().contains("`pykube`"));
}

#[test]
fn source_that_does_not_parse_or_is_nested_without_end_is_unread() {
    for rest in [
        "def f(:\n  )) core.x(".to_owned(),
        format!("x = {}1{}", "(".repeat(5000), ")".repeat(5000)),
    ] {
        let output = scan(
            &["python", "main.py"],
            &[("main.py", &format!("from kubernetes import client\n{rest}"))],
        );
        assert!(
            output.code == 3 && output.stdout.contains("unread-source/main.py"),
            "{output:#?}"
        );
    }
}

#[test]
fn the_example_of_record_needs_what_its_recorded_protocol_uses() {
    let report = run(&["scan", "examples/record", "--format", "json"]).json();
    let mut needs = super::rows(&report["needs"], &["verb", "resource"]);
    needs.sort();
    assert_eq!(
        needs,
        [
            "create configmaps",
            "create roles",
            "get configmaps",
            "get pods",
            "list namespaces",
            "patch namespaces",
            "watch namespaces"
        ]
    );
}

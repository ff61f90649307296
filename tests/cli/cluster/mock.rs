//! An API server on loopback that answers as a test tells it to.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::support::{Folder, Output, command, finish};

pub(super) const TOKEN: &str = "s3cr3t-t0k3n";
/// A question that the objects of [`policy`] answer with yes.
pub(super) const QUESTION: [&str; 5] = ["can-i", "get", "pods", "--as=alice", "--cluster"];

pub(super) enum Reply {
    Json(u16, Value),
    /// The bytes of a response, after which the connection is closed.
    Raw(&'static str),
    Hang,
}

#[derive(Clone, Debug)]
pub(super) struct Seen {
    pub method: String,
    pub path: String,
    pub query: String,
    pub authorization: String,
    /// How many requests for this path came before.
    pub earlier: usize,
}

impl Seen {
    pub(super) fn is_for(&self, resource: &str) -> bool {
        self.path.ends_with(&format!("/{resource}"))
    }
}

pub(super) struct Mock {
    pub url: String,
    /// The home folder. It holds `config`, a kubeconfig with [`TOKEN`].
    pub folder: Folder,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Mock {
    /// Where `answer` gives nothing, it serves [`policy`].
    pub(super) fn start(answer: impl Fn(&Seen) -> Option<Reply> + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let seen = Arc::<Mutex<Vec<Seen>>>::default();
        let log = Arc::clone(&seen);
        std::thread::spawn(move || {
            let mut hanging = Vec::new();
            for mut stream in listener.incoming().flatten() {
                let Some(request) = read_request(&stream, &mut log.lock().unwrap()) else {
                    continue;
                };
                let text = match answer(&request).unwrap_or_else(|| policy(&request)) {
                    Reply::Json(code, body) => {
                        format!("HTTP/1.1 {code} X\r\nConnection: close\r\n\r\n{body}")
                    }
                    Reply::Raw(text) => text.to_owned(),
                    Reply::Hang => {
                        hanging.push(stream);
                        continue;
                    }
                };
                // The client may have given up.
                let _ = stream.write_all(text.as_bytes());
            }
        });
        let folder = Folder::with(&[("config", &kubeconfig(&url, &json!({"token": TOKEN})))]);
        Self { url, folder, seen }
    }

    pub(super) fn healthy() -> Self {
        Self::start(|_| None)
    }

    pub(super) fn write(&self, name: &str, content: &str) {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub(super) fn run(&self, args: &[&str]) -> Output {
        self.run_with("config", args)
    }

    /// Runs the binary in the folder with this `KUBECONFIG`, and sees that it prints no credential.
    pub(super) fn run_with(&self, kubeconfig: &str, args: &[&str]) -> Output {
        let mut command = command();
        let folder = self.folder.path();
        command
            .current_dir(folder)
            .env("HOME", folder)
            .env("KUBECONFIG", kubeconfig);
        let output = finish(command.args(args), "");
        assert!(!format!("{output:?}").contains(TOKEN), "{output:#?}");
        output
    }

    pub(super) fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }
}

fn read_request(stream: &TcpStream, log: &mut Vec<Seen>) -> Option<Seen> {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let mut words = head.first()?.split(' ');
    let (method, target) = (words.next()?, words.next()?);
    let (path, query) = target.split_once('?').unwrap_or((target, ""));
    let authorization = head
        .iter()
        .find_map(|line| line.strip_prefix("authorization: "));
    log.push(Seen {
        method: method.into(),
        path: path.into(),
        query: query.into(),
        authorization: authorization.unwrap_or_default().into(),
        earlier: log.iter().filter(|seen| seen.path == path).count(),
    });
    log.last().cloned()
}

pub(super) fn kubeconfig(server: &str, user: &Value) -> String {
    let config = json!({
        "current-context": "mock",
        "clusters": [{"name": "mock", "cluster": {"server": server}}],
        "contexts": [{"name": "mock", "context": {"cluster": "mock", "user": "me"}}],
        "users": [{"name": "me", "user": user}],
    });
    format!("{config:#}")
}

pub(super) fn page(items: &[Value], next: &str) -> Reply {
    Reply::Json(
        200,
        json!({"kind": "List", "metadata": {"continue": next}, "items": items}),
    )
}

pub(super) fn status(code: u16, message: &str) -> Reply {
    Reply::Json(
        code,
        json!({"kind": "Status", "code": code, "message": message}),
    )
}

pub(super) fn reader_role() -> Value {
    json!({
        "metadata": {"name": "reader", "labels": {"part": "yes"}},
        "rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}],
    })
}

/// A binding of alice.
pub(super) fn binding(name: &str, role: &str) -> Value {
    json!({
        "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding",
        "metadata": {"name": name},
        "roleRef": {"kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "User", "name": "alice"}],
    })
}

/// One role and one binding, and none of the defaults.
fn policy(request: &Seen) -> Reply {
    match request.path.rsplit('/').next().unwrap() {
        "clusterroles" => page(&[reader_role()], ""),
        "clusterrolebindings" => page(&[binding("readers", "reader")], ""),
        "version" => Reply::Json(200, json!({"gitVersion": "v1.33.1"})),
        _ => page(&[], ""),
    }
}

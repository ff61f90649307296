//! A stand-in for the cluster, for a chart whose templates ask about one.
//!
//! Without a server, Helm answers every `lookup` with nothing and does not say what was asked, and
//! `.Capabilities` has versions that no cluster serves. So Helm renders against a read-only server
//! on the loopback address, which has what the input has and notes each read.

mod api;

use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use rbacproof_model::Address;
use rbacproof_source::{Diagnostic, Source};
use regex::Regex;
use serde_json::json;

use crate::Chart;
use crate::tool;
pub(crate) use api::StandIn;

const MAX_REQUEST_BYTES: u64 = 64 << 10;
const MAX_WAIT: Duration = Duration::from_secs(60);

impl StandIn {
    /// What the chart renders to in this cluster with these options, and what Helm read.
    pub(crate) fn render(
        &self,
        chart: &Chart,
        namespace: Option<&str>,
        options: &[&str],
    ) -> Result<(Vec<Source>, Vec<Address>), Diagnostic> {
        let mut cluster = self.clone();
        let needs_validate = is_helm_3()?;
        loop {
            let mut helm = super::template();
            helm.args(options)
                .args(needs_validate.then_some("--validate"));
            helm.args([
                "--dry-run=server",
                "--disable-openapi-validation",
                "--take-ownership",
            ]);
            let (rendered, reads) = cluster
                .serve(helm, |helm| super::run(helm, &chart.path, chart, namespace))
                .map_err(|error| {
                    Diagnostic::error(format!(
                        "cannot serve Helm on the loopback address: {error}"
                    ))
                })?;
            match rendered {
                Ok(sources) => return Ok((sources, reads)),
                // Helm prints nothing if the cluster lacks a kind. Whether that matters is decided later.
                Err(error) if cluster.pretend_to_serve(unmatched_kinds(&error)) => {}
                Err(error) => return Err(error),
            }
        }
    }

    /// Answers requests while `run` runs `helm`.
    fn serve<T>(
        &self,
        mut helm: Command,
        run: impl FnOnce(Command) -> T,
    ) -> io::Result<(T, Vec<Address>)> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = listener.local_addr()?;
        // The objects may be Secrets, and other users of the machine can reach the port.
        let prefix = format!("/{:x}", RandomState::new().hash_one(address));
        let folder = tempfile::tempdir()?;
        connect(
            &mut helm,
            &format!("http://{address}{prefix}"),
            folder.path(),
        )?;

        let (is_over, (sender, reads)) = (AtomicBool::new(false), mpsc::channel());
        let result = std::thread::scope(|scope| {
            scope.spawn(|| {
                let streams = listener
                    .incoming()
                    .take_while(|_| !is_over.load(Ordering::SeqCst));
                for stream in streams.flatten() {
                    let (prefix, sender) = (&prefix, &sender);
                    // If a connection fails, Helm says so.
                    scope.spawn(move || self.reply(&stream, prefix, sender));
                }
            });
            let result = run(helm);
            is_over.store(true, Ordering::SeqCst);
            TcpStream::connect(address).map(|_| result)
        })?;
        let mut reads = Vec::from_iter(reads.try_iter());
        reads.sort();
        reads.dedup();
        Ok((result, reads))
    }

    fn reply(
        &self,
        mut stream: &TcpStream,
        prefix: &str,
        reads: &mpsc::Sender<Address>,
    ) -> io::Result<()> {
        stream.set_read_timeout(Some(MAX_WAIT))?;
        let lines = BufReader::new(stream.take(MAX_REQUEST_BYTES))
            .lines()
            .map_while(Result::ok);
        let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
        let path = head.first().and_then(|line| {
            line.strip_prefix("GET ")?
                .strip_prefix(prefix)?
                .split([' ', '?'])
                .next()
        });
        let (body, read) = path.map_or((None, None), |path| self.get(path));
        if let Some(read) = read {
            reads.send(read).map_err(io::Error::other)?;
        }
        let status = if body.is_some() {
            "200 OK"
        } else {
            "404 Not Found"
        };
        let body = body.unwrap_or_else(api::not_found).to_string();
        let headers = format!(
            "Content-Type: application/json\r\nContent-Length: {}\r\nConnection: close",
            body.len()
        );
        stream.write_all(format!("HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}").as_bytes())
    }
}

/// Points Helm at `server`, and away from every setting for the user's own cluster.
fn connect(helm: &mut Command, server: &str, folder: &Path) -> io::Result<()> {
    let config = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "stand-in",
        "clusters": [{"name": "stand-in", "cluster": {"server": server}}],
        "contexts": [{"name": "stand-in", "context": {"cluster": "stand-in"}}],
    });
    let (mut file, path) = tempfile::NamedTempFile::new_in(folder)?.keep()?;
    file.write_all(config.to_string().as_bytes())?;
    let names = std::env::vars_os().map(|(name, _)| name);
    for name in names.filter(|name| name.to_string_lossy().starts_with("HELM_KUBE")) {
        helm.env_remove(name);
    }
    helm.env("KUBECONFIG", path)
        .env("KUBECACHEDIR", folder.join("cache"));
    // The client would otherwise slow itself down, and a release would be sought in the user's own store.
    helm.env("HELM_QPS", "10000")
        .env("HELM_BURST_LIMIT", "10000")
        .env("HELM_DRIVER", "secret");
    Ok(())
}

/// Helm 3 takes `.Capabilities` from the server only with `--validate`, which Helm 4 refuses here.
fn is_helm_3() -> Result<bool, Diagnostic> {
    let output = tool::run(Command::new("helm").args(["version", "--short"]), "");
    Ok(output
        .map_err(super::cannot_run)?
        .stdout
        .starts_with(b"v3."))
}

/// Each `apiVersion` and kind that Helm found no resource for.
fn unmatched_kinds(error: &Diagnostic) -> Vec<(String, String)> {
    let regex = Regex::new(r#"no matches for kind "([^"]+)" in version "([^"]+)""#);
    let found = regex
        .iter()
        .flat_map(|it| it.captures_iter(error.help_text().unwrap_or_default()));
    found
        .map(|it| (it[2].to_owned(), it[1].to_owned()))
        .collect()
}

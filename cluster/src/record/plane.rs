//! An API server that is thrown away: etcd and kube-apiserver, with no controller and no node.

use std::io;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rbacproof_source::Diagnostic;
use rbacproof_source::guard::Folder;
use serde_json::{Value, json};

use super::Failure;
use super::process::Process;
use crate::Connection;
use crate::client::Client;
use crate::client::request::Request;

const START_LIMIT: Duration = Duration::from_secs(120);
const REQUEST_LIMIT: Duration = Duration::from_secs(30);

/// A socket in the private folder, since etcd asks nobody for a password. Its name must look like a host's.
const ETCD: &str = "unix://etcd:1";
const ETCD_PEER: &str = "unix://etcd:2";

pub(super) struct Plane {
    /// A client with an admin's credentials.
    pub client: Client,
    pub connection: Connection,
    _servers: [Process; 2],
    pub folder: Folder,
}

/// 128 random bits, in 32 hexadecimal digits.
pub(super) fn secret() -> Result<String, Diagnostic> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)
        .map_err(|error| Diagnostic::error(format!("cannot get random numbers: {error}")))?;
    Ok(format!("{:032x}", u128::from_be_bytes(bytes)))
}

pub(super) fn unprepared(error: io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot prepare the recording: {error}"))
}

pub(super) fn heed(interrupt: &AtomicBool) -> Result<(), Failure> {
    if interrupt.load(Ordering::Relaxed) {
        return Err(Failure::Undecided(Diagnostic::error(
            "the recording was interrupted",
        )));
    }
    Ok(())
}

/// Writes a kubeconfig with one context.
pub(super) fn write_kubeconfig(
    path: &Path,
    cluster: Value,
    token: &str,
    namespace: &str,
) -> Result<(), Diagnostic> {
    let name = "rbacproof";
    let config = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": name,
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": {"token": token}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": namespace}}],
    });
    std::fs::write(path, config.to_string()).map_err(unprepared)
}

/// The command for a server, which runs in `folder`.
fn server(name: &str, folder: &Path) -> Result<Command, Diagnostic> {
    let assets = std::env::var_os("KUBEBUILDER_ASSETS").map(PathBuf::from);
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut places = assets.into_iter().chain(std::env::split_paths(&path));
    let program = places.find_map(|place| {
        place
            .join(name)
            .canonicalize()
            .ok()
            .filter(|it| it.is_file())
    });
    let mut command = Command::new(program.ok_or_else(|| {
        Diagnostic::error(format!("`{name}` is neither in `KUBEBUILDER_ASSETS` nor on the `PATH`"))
            .help("`export KUBEBUILDER_ASSETS=$(setup-envtest use -p path)` gives both etcd and kube-apiserver")
    })?);
    // etcd reads its options from the environment too.
    command.current_dir(folder).env_clear();
    Ok(command)
}

impl Plane {
    pub(super) fn start(interrupt: &AtomicBool) -> Result<Self, Failure> {
        let folder = Folder::new().map_err(unprepared)?;
        let (path, token) = (folder.path(), secret()?);
        let (mut etcd, mut apiserver) = (server("etcd", path)?, server("kube-apiserver", path)?);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0));
        let address = listener
            .and_then(|it| it.local_addr())
            .map_err(unprepared)?;
        // Secrets reach the disk encrypted, under a key that is removed once the server has read it.
        let encryption = json!({
            "apiVersion": "apiserver.config.k8s.io/v1", "kind": "EncryptionConfiguration",
            "resources": [{"resources": ["secrets"], "providers": [{"aesgcm": {"keys": [{"name": "key", "secret": secret()?}]}}]}],
        });
        std::fs::write(path.join("encryption.json"), encryption.to_string()).map_err(unprepared)?;
        std::fs::write(
            path.join("tokens.csv"),
            format!("{token},admin,admin,system:masters\n"),
        )
        .map_err(unprepared)?;
        let cluster = json!({"server": format!("https://{address}"), "certificate-authority": path.join("certs/apiserver.crt")});
        let mut connection = Connection::new(REQUEST_LIMIT);
        write_kubeconfig(
            connection.kubeconfig.insert(path.join("admin")),
            cluster,
            &token,
            "default",
        )?;

        etcd.args([
            "--data-dir=data",
            "--unsafe-no-fsync",
            "--listen-client-urls",
            ETCD,
            "--advertise-client-urls",
            ETCD,
        ])
        .args([
            "--listen-peer-urls",
            ETCD_PEER,
            "--initial-advertise-peer-urls",
            ETCD_PEER,
        ])
        .arg(format!("--initial-cluster=default={ETCD_PEER}"));
        apiserver
            .args([
                format!("--etcd-servers={ETCD}"),
                format!("--secure-port={}", address.port()),
            ])
            .args([
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                "--service-cluster-ip-range=10.96.0.0/16",
                "--authorization-mode=RBAC",
                "--anonymous-auth=false",
                "--token-auth-file=tokens.csv",
                "--encryption-provider-config=encryption.json",
                // The server makes this key for TLS before it looks for one to sign tokens with.
                "--cert-dir=certs",
                "--service-account-key-file=certs/apiserver.key",
                "--service-account-signing-key-file=certs/apiserver.key",
                "--service-account-issuer=https://kubernetes.default.svc",
            ]);
        let mut servers = [Process::start(etcd)?, Process::start(apiserver)?];

        let started = Instant::now();
        let client = loop {
            heed(interrupt)?;
            for (name, server) in ["etcd", "kube-apiserver"].iter().zip(&mut servers) {
                if server.status().is_some() {
                    return Err(Diagnostic::error(format!("{name} stopped"))
                        .help(server.last_words("it"))
                        .into());
                }
            }
            if started.elapsed() > START_LIMIT {
                let message = format!("kube-apiserver was not ready after {START_LIMIT:?}");
                return Err(Diagnostic::error(message)
                    .help(servers[1].last_words("it"))
                    .into());
            }
            // The certificate is not there before the server listens.
            if TcpStream::connect(address).is_ok()
                && let Ok(client) = Client::new(&connection)
                && client
                    .send(&Request::get("/readyz"))
                    .is_ok_and(|it| it.is_success())
            {
                break client;
            }
            std::thread::sleep(Duration::from_millis(200));
        };
        std::fs::remove_file(path.join("encryption.json")).map_err(unprepared)?;
        Ok(Self {
            client,
            connection,
            _servers: servers,
            folder,
        })
    }
}

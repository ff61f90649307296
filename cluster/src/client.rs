//! Requests to an API server, each answered or given up within the timeout.

mod config;
pub(crate) mod connection;
pub(crate) mod discovery;
pub(crate) mod list;
pub(crate) mod live;
mod plugin;
pub(crate) mod request;

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use http::Method;
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER, USER_AGENT};
use rbacproof_source::Diagnostic;
use serde_json::Value;
use tokio::runtime::Runtime;

use connection::{Connection, cause};
use request::Request;

/// How often a read is tried while the server fails or cannot be reached.
const ATTEMPTS: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const POLL_INTERVAL: Duration = Duration::from_millis(50);

pub(crate) struct Client {
    /// Absent only while it is dropped.
    runtime: Option<Runtime>,
    /// It is replaced when the credential from a plugin expires.
    inner: Mutex<kube::Client>,
    /// The server's host and port. Its whole URL could hold a password.
    pub server: String,
    pub timeout: Duration,
    /// Whether the kubeconfig itself asks to act as someone else.
    pub impersonates: bool,
    config: kube::Config,
    /// Whether the credential is an actor's token and not the user's own. A 401 is then an ordinary answer,
    /// and no error.
    has_borrowed_token: bool,
}

pub(crate) struct Response {
    pub code: u16,
    /// Null unless it is JSON.
    pub body: Value,
    retry_after: Option<Duration>,
}

impl Response {
    pub(crate) fn is_success(&self) -> bool {
        (200..300).contains(&self.code)
    }

    /// The server's message, if the request failed. A proxy may echo a header in it.
    pub(crate) fn message(&self) -> String {
        if self.code == 404 && self.body.is_null() {
            // A path that no API group has gets plain text, which client-go puts in these words.
            return "the server could not find the requested resource".to_owned();
        }
        let message = self.body["message"].as_str().filter(|_| !self.is_success());
        let mut parts = message.unwrap_or_default().split("Bearer ");
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |text, part| {
            text + "Bearer …" + part.trim_start_matches(|c: char| !c.is_whitespace())
        })
    }

    /// An error that says what could not be done: "cannot `purpose`".
    pub(crate) fn failure(&self, purpose: &str) -> Diagnostic {
        let (code, message) = (self.code, self.message());
        let colon = if message.is_empty() { "" } else { ": " };
        Diagnostic::error(format!(
            "cannot {purpose}: the server answered {code}{colon}{message}"
        ))
    }

    /// The body of a success.
    pub(crate) fn into_body(self, purpose: &str) -> Result<Value, Diagnostic> {
        if self.is_success() {
            Ok(self.body)
        } else {
            Err(self.failure(purpose))
        }
    }
}

impl Client {
    pub(crate) fn new(connection: &Connection) -> Result<Self, Diagnostic> {
        Self::connect(connection.config()?, connection.timeout)
    }

    /// A client of the same server that has only this credential.
    pub(crate) fn with_token(&self, token: &str) -> Result<Self, Diagnostic> {
        let mut config = self.config.clone();
        config.auth_info = kube::config::AuthInfo::default();
        config.auth_info.token = Some(token.into());
        let mut client = Self::connect(config, self.timeout)?;
        client.has_borrowed_token = true;
        Ok(client)
    }

    fn connect(config: kube::Config, timeout: Duration) -> Result<Self, Diagnostic> {
        let authority = config
            .cluster_url
            .authority()
            .map_or("", |found| found.as_str());
        let server = authority.rsplit('@').next().unwrap_or_default().to_owned();
        let impersonates = config.auth_info.impersonate.is_some();
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build();
        let runtime = runtime.map_err(|error| unreachable(&server, &error.to_string()))?;
        let inner = Mutex::new(log_in(&runtime, &config, &server, timeout)?);
        Ok(Self {
            runtime: Some(runtime),
            inner,
            server,
            timeout,
            impersonates,
            config,
            has_borrowed_token: false,
        })
    }

    /// Sends a request once. Only a throttled one is sent again, since it has had no effect.
    pub(crate) fn send(&self, request: &Request) -> Result<Response, Diagnostic> {
        self.persist(request, 1)
    }

    /// Sends a request that does no harm if it is repeated, and repeats it if it fails.
    pub(crate) fn read(&self, request: &Request) -> Result<Response, Diagnostic> {
        self.persist(request, ATTEMPTS)
    }

    fn persist(&self, request: &Request, mut attempts: u32) -> Result<Response, Diagnostic> {
        let started = Instant::now();
        let time_left = || self.timeout.saturating_sub(started.elapsed());
        let mut backoff = FIRST_PAUSE;
        let mut can_renew = self.config.auth_info.exec.is_some();
        loop {
            let outcome = self.attempt(request, time_left());
            let pause = match &outcome {
                Ok(Response { code: 401, .. }) if std::mem::take(&mut can_renew) => {
                    self.renew()?;
                    Duration::ZERO
                }
                Ok(Response { code: 401, .. }) if !self.has_borrowed_token => {
                    return Err(self.rejected());
                }
                Ok(response) if response.code == 429 => {
                    let pause = response.retry_after.unwrap_or(backoff).max(FIRST_PAUSE);
                    if pause + FIRST_PAUSE >= time_left() {
                        return Err(self.throttled());
                    }
                    pause
                }
                Ok(Response { code: ..500, .. }) => return outcome,
                _ if attempts <= 1 || backoff * 2 >= time_left() => return outcome,
                _ => {
                    attempts -= 1;
                    backoff
                }
            };
            std::thread::sleep(pause);
            backoff = (backoff * 2).min(Duration::from_secs(2));
        }
    }

    fn renew(&self) -> Result<(), Diagnostic> {
        if let Some(runtime) = &self.runtime {
            let fresh = log_in(runtime, &self.config, &self.server, self.timeout)?;
            *self.inner.lock().unwrap_or_else(PoisonError::into_inner) = fresh;
        }
        Ok(())
    }

    fn attempt(&self, request: &Request, limit: Duration) -> Result<Response, Diagnostic> {
        let sent = encode(request).map_err(|error| {
            Diagnostic::error(format!(
                "cannot send a request to `{}`: {error}",
                request.path
            ))
        })?;
        let client = self
            .inner
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone();
        let exchange = async {
            let (head, body) = client.send(sent).await?.into_parts();
            // A watch that is granted has no end.
            let body = if request.streams && head.status.is_success() {
                Value::Null
            } else {
                serde_json::from_slice(&body.collect_bytes().await?).unwrap_or_default()
            };
            let seconds = head
                .headers
                .get(RETRY_AFTER)
                .and_then(|value| value.to_str().ok()?.parse::<u32>().ok());
            Ok(Response {
                code: head.status.as_u16(),
                body,
                retry_after: seconds.map(|seconds| Duration::from_secs(seconds.into())),
            })
        };
        let limited = async { tokio::time::timeout(limit, exchange).await.ok() };
        (self
            .runtime
            .as_ref()
            .and_then(|runtime| runtime.block_on(limited)))
        .ok_or_else(|| timed_out(&format!("the API server at {}", self.server), self.timeout))?
        .map_err(|error| unreachable(&self.server, &cause(&error)))
    }

    fn rejected(&self) -> Diagnostic {
        let server = &self.server;
        Diagnostic::error(format!(
            "the API server at {server} did not accept the credential"
        ))
        .help("it may have expired: log in again")
    }

    fn throttled(&self) -> Diagnostic {
        let (server, timeout) = (&self.server, self.timeout);
        let message =
            format!("the API server at {server} throttles requests for longer than {timeout:?}");
        Diagnostic::error(message).help(MORE_TIME)
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // A plain drop would wait for a name lookup that hangs.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

fn log_in(
    runtime: &Runtime,
    config: &kube::Config,
    server: &str,
    timeout: Duration,
) -> Result<kube::Client, Diagnostic> {
    let mut config = config.clone();
    config.auth_info = plugin::log_in(&config.auth_info, timeout)?;
    let _context = runtime.enter();
    kube::Client::try_from(config).map_err(|error| unreachable(server, &cause(&error)))
}

/// Whether `is_so` comes true within `limit`. It is asked at least once.
pub(crate) fn poll(
    limit: Duration,
    mut is_so: impl FnMut() -> Result<bool, Diagnostic>,
) -> Result<bool, Diagnostic> {
    let (started, mut pause) = (Instant::now(), POLL_INTERVAL);
    while !is_so()? {
        if started.elapsed() >= limit {
            return Ok(false);
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(POLL_INTERVAL * 8);
    }
    Ok(true)
}

fn encode(request: &Request) -> Result<http::Request<kube::client::Body>, http::Error> {
    let mut builder = http::Request::builder()
        .method(&request.method)
        .uri(request.uri())
        .header(USER_AGENT, concat!("rbacproof/", env!("CARGO_PKG_VERSION")))
        .header(ACCEPT, request.accept);
    if request.method != Method::GET {
        builder = builder.header(CONTENT_TYPE, request.content_type);
    }
    if let Some(user) = &request.user {
        builder = builder.header("impersonate-user", user.name().as_bytes());
        for group in user.groups() {
            builder = builder.header("impersonate-group", group.as_bytes());
        }
    }
    let body = request
        .body
        .as_ref()
        .map(Value::to_string)
        .unwrap_or_default();
    builder.body(body.into_bytes().into())
}

const MORE_TIME: &str = "try again, or allow more time with `--request-timeout`";

fn timed_out(who: &str, timeout: Duration) -> Diagnostic {
    Diagnostic::error(format!("{who} did not answer within {timeout:?}")).help(MORE_TIME)
}

fn unreachable(server: &str, cause: &str) -> Diagnostic {
    let error = Diagnostic::error(format!("cannot reach the API server at {server}: {cause}"));
    if cause.contains("certificate") {
        error.help("check the kubeconfig's `certificate-authority`, and that its certificates are still valid")
    } else {
        error
    }
}

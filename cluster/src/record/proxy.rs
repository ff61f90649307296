//! Stands between the program and the API server: it notes each request, and can give one a fault.
//!
//! client-go sends no token over plain HTTP, so a sender's secret is the first part of its path.

use std::collections::HashSet;
use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use http::header::{ACCEPT, ACCEPT_ENCODING, AUTHORIZATION, CONTENT_TYPE, HOST, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use kube::client::Body;
use rbacproof_learn::recorded::{Calls, Exchange, Fault, Sender, Trial};
use rbacproof_source::Diagnostic;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use super::plane::{secret, unprepared};
use super::process::lock;
use super::{install, wire};
use crate::Connection;
use crate::client::connection::cause;

/// Above the server's own limit of 3 MiB, so that it is the server that refuses.
const MAX_BODY_BYTES: usize = 16 << 20;
const JSON: HeaderValue = HeaderValue::from_static("application/json");

type Response = http::Response<Body>;
type Error = Box<dyn std::error::Error + Send + Sync>;

/// What the proxy has seen of one run.
#[derive(Default)]
pub(super) struct Tape {
    pub trial: Trial,
    /// What the number of the trial's call refers to.
    pub calls: Option<Arc<Calls>>,
    /// The paths of the objects that were made.
    pub created: Vec<String>,
    /// The different calls so far, each with its status.
    pub distinct: HashSet<(String, u16)>,
    /// When the last new call came, or the fault first struck.
    pub last_news: Option<Instant>,
    /// Whether the call that the fault struck has been answered since.
    pub is_retried: bool,
    /// Whether the program is about to be killed, and gets no more answers.
    pub is_doomed: bool,
}

impl Tape {
    /// Notes a request. Returns its place, and the fault that strikes it.
    fn begin(&mut self, exchange: Exchange) -> (usize, Option<Fault>) {
        let (place, trial) = (self.trial.exchanges.len(), &mut self.trial);
        let number = self
            .calls
            .as_ref()
            .and_then(|calls| calls.position(&exchange, &trial.tenant));
        let is_extra = |calls: &Arc<Calls>| calls.is_extra(&exchange, &trial.tenant);
        let is_barred = trial.refuses_extras && self.calls.as_ref().is_some_and(is_extra);
        trial.exchanges.push(exchange);
        let fault = trial
            .fault
            .filter(|(_, call)| number == Some(*call))
            .map(|(fault, _)| fault);
        if fault.is_none() {
            return (place, is_barred.then_some(Fault::Refused));
        }
        if trial.struck.is_some() {
            self.is_retried = true;
            return (place, fault.filter(|fault| *fault == Fault::Refused));
        }
        (trial.struck, self.last_news) = (Some(place), Some(Instant::now()));
        (place, fault)
    }

    fn end(&mut self, place: usize, code: StatusCode, body: &Value) {
        let exchange = &mut self.trial.exchanges[place];
        exchange.answer(code.as_u16(), body);
        if exchange
            .summary()
            .is_some_and(|call| self.distinct.insert((call, code.as_u16())))
        {
            self.last_news = Some(Instant::now());
        }
    }
}

struct Shared {
    upstream: kube::Client,
    secrets: [(Sender, String); 2],
    tape: Mutex<Arc<Mutex<Tape>>>,
}

/// It stops when it is dropped.
pub(super) struct Proxy {
    address: SocketAddr,
    shared: Arc<Shared>,
    _stop: oneshot::Sender<()>,
}

impl Proxy {
    pub(super) fn start(connection: &Connection) -> Result<Self, Diagnostic> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(unprepared)?;
        let upstream = {
            let _context = runtime.enter();
            kube::Client::try_from(connection.config()?)
                .map_err(|error| Diagnostic::error(cause(&error)))?
        };
        let listener = runtime.block_on(tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0)));
        let listener = listener.map_err(unprepared)?;
        let address = listener.local_addr().map_err(unprepared)?;
        let secrets = [(Sender::Program, secret()?), (Sender::Trigger, secret()?)];
        let shared = Arc::new(Shared {
            upstream,
            secrets,
            tape: Mutex::default(),
        });
        let (stop, stopped) = oneshot::channel();
        runtime.spawn(serve(listener, Arc::clone(&shared)));
        std::thread::spawn(move || runtime.block_on(stopped));
        Ok(Self {
            address,
            shared,
            _stop: stop,
        })
    }

    /// The server's URL, for one sender.
    pub(super) fn url(&self, sender: Sender) -> String {
        let own = self
            .shared
            .secrets
            .iter()
            .filter(|(whose, _)| *whose == sender);
        own.map(|(_, secret)| format!("http://{}/{secret}", self.address))
            .collect()
    }

    /// Notes all later requests on `tape`.
    pub(super) fn load(&self, tape: Tape) -> Arc<Mutex<Tape>> {
        let tape = Arc::new(Mutex::new(tape));
        *lock(&self.shared.tape) = Arc::clone(&tape);
        tape
    }
}

async fn serve(listener: tokio::net::TcpListener, shared: Arc<Shared>) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::task::yield_now().await;
            continue;
        };
        let _ = stream.set_nodelay(true);
        let shared = Arc::clone(&shared);
        let service = hyper::service::service_fn(move |request| {
            let shared = Arc::clone(&shared);
            async move {
                let failed = |_| {
                    status(
                        StatusCode::BAD_GATEWAY,
                        "InternalError",
                        "the request could not be passed on",
                    )
                };
                Ok::<_, Infallible>(shared.answer(request).await.unwrap_or_else(failed))
            }
        });
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
    }
}

impl Shared {
    async fn answer(self: Arc<Self>, request: http::Request<Incoming>) -> Result<Response, Error> {
        let (mut head, body) = request.into_parts();
        let whole = head
            .uri
            .path_and_query()
            .map_or("", |it| it.as_str())
            .to_owned();
        let found = self.secrets.iter().find_map(|(sender, secret)| {
            let uri = whole.strip_prefix('/')?.strip_prefix(secret)?;
            uri.starts_with('/').then_some((*sender, uri))
        });
        let Some((sender, uri)) = found else {
            return Ok(status(
                StatusCode::UNAUTHORIZED,
                "Unauthorized",
                "this proxy serves only the program that is recorded",
            ));
        };
        let body = Limited::new(body, MAX_BODY_BYTES)
            .collect()
            .await?
            .to_bytes();
        let mut exchange = Exchange::new(
            sender,
            head.method.as_str(),
            uri,
            &wire::decode(&body),
            impersonated(&head.headers),
        );
        if head
            .headers
            .get(CONTENT_TYPE)
            .is_some_and(|it| it.as_bytes().starts_with(b"application/apply-patch"))
        {
            exchange.applies();
        }
        head.uri = uri.parse()?;
        for name in [HOST, AUTHORIZATION, ACCEPT_ENCODING, TRANSFER_ENCODING] {
            head.headers.remove(name);
        }
        if exchange.writes_rbac() {
            head.headers.insert(ACCEPT, JSON);
        }

        let tape = Arc::clone(&lock(&self.tape));
        if sender == Sender::Program && lock(&tape).is_doomed {
            std::future::pending::<()>().await;
        }
        let (place, fault) = lock(&tape).begin(exchange);
        let failure = || {
            status(
                StatusCode::INTERNAL_SERVER_ERROR,
                "InternalError",
                "Internal error occurred: a fault from rbacproof record",
            )
        };
        // In a task of its own, so that what it creates is noted even if the sender has gone.
        let request = http::Request::from_parts(head, Body::from(body));
        let forward = || tokio::spawn(Arc::clone(&self).forward(request, Arc::clone(&tape)));
        let (response, body) = match fault {
            None => forward().await??,
            Some(Fault::Refused) => (
                status(
                    StatusCode::FORBIDDEN,
                    "Forbidden",
                    "forbidden: a fault from rbacproof record",
                ),
                Value::Null,
            ),
            Some(Fault::Failed) => (failure(), Value::Null),
            Some(Fault::Lost) => forward().await?.map(|_| (failure(), Value::Null))?,
            Some(Fault::Killed) => {
                forward().await??;
                lock(&tape).is_doomed = true;
                std::future::pending().await
            }
        };
        lock(&tape).end(place, response.status(), &body);
        Ok(response)
    }

    /// Sends a request on as the admin. The answer to a read is streamed, and any other is also decoded.
    async fn forward(
        self: Arc<Self>,
        request: http::Request<Body>,
        tape: Arc<Mutex<Tape>>,
    ) -> Result<(Response, Value), Error> {
        let (method, uri) = (request.method().clone(), request.uri().clone());
        let response = self.upstream.send(request).await?;
        if method == Method::GET {
            return Ok((response, Value::Null));
        }
        let (mut head, body) = response.into_parts();
        let bytes = body.collect_bytes().await?;
        let object = wire::decode(&bytes);
        let is_stored = head.status == StatusCode::CREATED
            && !uri.query().is_some_and(|it| it.contains("dryRun="));
        if let Some(name) = object["metadata"]["name"].as_str().filter(|_| is_stored) {
            let path = uri.path().trim_end_matches('/');
            let path = if method == Method::POST {
                format!("{path}/{name}")
            } else {
                path.to_owned()
            };
            let is_namespace = path == format!("/api/v1/namespaces/{name}");
            lock(&tape).created.push(path);
            for (path, seed) in install::seeds(name).filter(|_| is_namespace) {
                let name = seed["metadata"]["name"].as_str().unwrap_or_default();
                lock(&tape).created.push(format!("{path}/{name}"));
                let request = http::Request::post(path).header(CONTENT_TYPE, JSON);
                self.upstream
                    .send(request.body(seed.to_string().into_bytes().into())?)
                    .await?;
            }
        }
        head.headers.remove(TRANSFER_ENCODING);
        Ok((Response::from_parts(head, bytes.into()), object))
    }
}

/// The user that the `Impersonate-` headers ask for, or null.
fn impersonated(headers: &HeaderMap) -> Value {
    let all = |name: &str| {
        Vec::from_iter(
            headers
                .get_all(name)
                .iter()
                .map(|it| String::from_utf8_lossy(it.as_bytes())),
        )
    };
    let Some(user) = all("impersonate-user").pop() else {
        return Value::Null;
    };
    let extra = headers.keys().filter_map(|name| {
        let key =
            percent_encoding::percent_decode_str(name.as_str().strip_prefix("impersonate-extra-")?);
        Some((key.decode_utf8_lossy(), json!(all(name.as_str()))))
    });
    json!({"username": user, "groups": all("impersonate-group"), "uid": all("impersonate-uid").pop(), "extra": Value::from_iter(extra)})
}

fn status(code: StatusCode, reason: &str, message: &str) -> Response {
    let body = json!({
        "kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Failure",
        "message": message, "reason": reason, "code": code.as_u16(),
    });
    let mut response = Response::new(body.to_string().into_bytes().into());
    *response.status_mut() = code;
    response.headers_mut().insert(CONTENT_TYPE, JSON);
    response
}

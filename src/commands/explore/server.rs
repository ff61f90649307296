//! The Explorer's server. It gives the answers of stateright's, which would give them to any host.

use std::error::Error;
use std::fmt::Debug;
use std::hash::Hash;
use std::net::TcpListener;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rbacproof_model::ReadableAction;
use serde_json::{Value, json};
use stateright::{Checker, Model};
use tiny_http::{Header, Method, Request, Response, Server};

const POLL: Duration = Duration::from_millis(50);

pub(super) struct Site<C> {
    pub page: String,
    /// Differs between two servers if their inputs do.
    pub input: String,
    pub checker: C,
}

impl<C> Site<C> {
    pub(super) fn serve<M>(
        &self,
        listener: TcpListener,
        stop: &AtomicBool,
    ) -> Result<(), Box<dyn Error + Send + Sync>>
    where
        C: Checker<M>,
        M: Model<State: Clone + Debug + Hash + PartialEq, Action: ReadableAction>,
    {
        let server = Server::from_listener(listener, None)?;
        while !stop.load(Ordering::Relaxed) {
            let Some(request) = server.recv_timeout(POLL)? else {
                continue;
            };
            let data = |value: Value| (200, "application/json", value.to_string());
            let refusal = |code, text: &str| (code, "text/plain", format!("{text}\n"));
            let (code, kind, body) = match (request.method(), request.url()) {
                _ if !is_for_loopback(&request) => {
                    refusal(403, "The Explorer answers only to localhost.")
                }
                (Method::Get, "/") => (200, "text/html; charset=utf-8", self.page.clone()),
                (Method::Get, "/.status") => data(status(&self.checker, &self.input)),
                (Method::Post, "/.runtocompletion") => {
                    self.checker.run_to_completion();
                    data(Value::Null)
                }
                (_, url) if let Some(run) = url.strip_prefix("/.run") => {
                    data(steps_along(self.checker.model(), run).into())
                }
                (_, url) => (url.strip_prefix("/.states"))
                    .and_then(|run| steps_after(self.checker.model(), run))
                    .map_or_else(|| refusal(404, "There is no such page or run."), data),
            };
            let mut response = Response::from_string(body).with_status_code(code);
            let headers = [("Content-Type", kind), ("Cache-Control", "no-store")];
            let headers = headers
                .into_iter()
                .flat_map(|(name, value)| Header::from_bytes(name, value));
            headers.for_each(|header| response.add_header(header));
            // A browser that has gone away needs no answer.
            let _ = request.respond(response);
        }
        Ok(())
    }
}

/// A foreign page can point its own name at 127.0.0.1, and then read whatever answers to that name.
/// Any port will do, since a tunnel may change it.
fn is_for_loopback(request: &Request) -> bool {
    let host = request.headers().iter().find(|it| it.field.equiv("Host"));
    let host = host.map_or("", |it| it.value.as_str());
    let with_port = host
        .rsplit_once(':')
        .filter(|(_, port)| port.parse::<u16>().is_ok());
    let name = with_port.map_or(host, |(name, _)| name);
    ["localhost", "127.0.0.1", "[::1]"]
        .iter()
        .any(|own| own.eq_ignore_ascii_case(name))
}

fn status<M>(checker: &impl Checker<M>, input: &str) -> Value
where
    M: Model<State: Clone + Hash + PartialEq, Action: Clone + PartialEq>,
{
    let model = checker.model();
    let properties = model.properties().into_iter().map(|property| {
        let run = checker
            .discovery(property.name)
            .map(|path| path.encode(model));
        json!([property.expectation, property.name, run])
    });
    json!({
        "model": input,
        "done": checker.is_done(),
        "unique_state_count": checker.unique_state_count(),
        "properties": Value::from_iter(properties),
    })
}

/// The numbers in a run, which are those of a first state and of each choice, as in `/0/2/1`.
fn choices(run: &str) -> impl Iterator<Item = Option<usize>> {
    run.split_terminator('/').skip(1).map(|it| it.parse().ok())
}

fn actions<M: Model>(model: &M, state: &M::State) -> impl Iterator<Item = M::Action> + use<M> {
    let mut actions = Vec::new();
    model.actions(state, &mut actions);
    actions.into_iter()
}

fn start(state: &impl Debug, index: usize) -> Value {
    json!({"state": format!("{state:?}"), "actionIndex": index})
}

/// A step as the page shows it, and the state after it.
fn step<M: Model<State: Debug, Action: ReadableAction>>(
    model: &M,
    from: &M::State,
    action: M::Action,
    index: usize,
) -> Option<(Value, M::State)> {
    let next = model.next_state(from, action.clone())?;
    let step = json!({
        "action": model.format_action(&action),
        "fails": action.fails(),
        "outcome": model.format_step(from, action),
        "state": format!("{next:?}"),
        "actionIndex": index,
    });
    Some((step, next))
}

/// Each step of `run`, as far as there is such a run.
fn steps_along<M: Model<State: Debug, Action: ReadableAction>>(model: &M, run: &str) -> Vec<Value> {
    let (mut steps, mut state) = (Vec::new(), None);
    for index in choices(run).map_while(|it| it) {
        let next = match &state {
            None => model
                .init_states()
                .into_iter()
                .nth(index)
                .map(|it| (start(&it, index), it)),
            Some(from) => actions(model, from)
                .nth(index)
                .and_then(|it| step(model, from, it, index)),
        };
        let Some((step, next)) = next else { break };
        steps.push(step);
        state = Some(next);
    }
    steps
}

/// What can follow `run`.
fn steps_after<M: Model<State: Debug, Action: ReadableAction>>(
    model: &M,
    run: &str,
) -> Option<Value> {
    let (mut choices, mut starts) = (choices(run), model.init_states().into_iter());
    let Some(first) = choices.next() else {
        return Some(
            starts
                .zip(0..)
                .map(|(state, index)| start(&state, index))
                .collect(),
        );
    };
    let last = choices.try_fold(starts.nth(first?)?, |state, choice| {
        model.next_state(&state, actions(model, &state).nth(choice?)?)
    })?;
    let steps = actions(model, &last)
        .zip(0..)
        .filter_map(|(action, index)| step(model, &last, action, index));
    Some(steps.map(|(step, _)| step).collect())
}

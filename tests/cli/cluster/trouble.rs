//! A server in trouble gets a retry or a clear error, and a partly read policy no verdict.

use serde_json::json;

use super::assert_error;
use super::mock::{Mock, QUESTION, Reply, TOKEN, binding, kubeconfig, page, status};
use crate::support::Output;

/// The last list to be read. By then the answer to the question seems clear.
const LAST: &str = "rolebindings";

fn ask_briefly(mock: &Mock) -> Output {
    mock.run(&[&QUESTION[..], &["--request-timeout=3s"]].concat())
}

#[test]
fn passing_trouble_is_waited_out() {
    let mock = Mock::start(|seen| match seen.earlier {
        _ if !seen.is_for("clusterroles") => None,
        0 => Some(Reply::Raw(
            "HTTP/1.1 429 X\r\nRetry-After: 1\r\nConnection: close\r\n\r\n",
        )),
        1 => Some(status(503, "starting")),
        2 => Some(Reply::Raw("")),
        _ => None,
    });
    assert_eq!(mock.run(&QUESTION).code, 0);
}

#[test]
fn lasting_trouble_is_an_error() {
    type Trouble = fn() -> Reply;
    let troubles: [(Trouble, &str); 11] = [
        (
            || status(429, "slow down"),
            "throttles requests for longer than 3s",
        ),
        (
            || Reply::Raw("HTTP/1.1 429 X\r\nRetry-After: 4294967295\r\n\r\n"),
            "throttles requests",
        ),
        (|| Reply::Hang, "did not answer within 3s"),
        (|| status(401, TOKEN), "did not accept the credential"),
        (
            || status(403, "not for you"),
            "cannot list rolebindings: the server answered 403: not for you",
        ),
        (
            || status(410, "too old"),
            "the page token expired each time",
        ),
        (
            || status(502, &format!("no route for Bearer {TOKEN}")),
            "answered 502: no route for Bearer",
        ),
        (
            || Reply::Raw("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"),
            "cannot reach the API server",
        ),
        (
            || Reply::Raw("HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n<h1>Log in</h1>"),
            "is not a list",
        ),
        (|| page(&[], "again"), "has no last page"),
        (
            || page(&[json!({"metadata": {"name": "b"}, "unless": []})], ""),
            "RoleBinding `b`: unknown field `unless`",
        ),
    ];
    std::thread::scope(|scope| {
        for (reply, error) in troubles {
            let mock = Mock::start(move |seen| seen.is_for(LAST).then(reply));
            scope.spawn(move || assert_error(&ask_briefly(&mock), error));
        }
    });
}

#[test]
fn a_list_starts_over_when_its_page_token_expires() {
    let mock = Mock::start(|seen| match seen.earlier {
        _ if !seen.is_for("clusterrolebindings") => None,
        0 => Some(page(&[binding("since-deleted", "reader")], "old")),
        1 => Some(status(410, "too old")),
        2 => Some(page(&[binding("first", "reader")], "a+b=")),
        _ => Some(page(&[binding("second", "reader")], "")),
    });
    let listing = mock.run(&["who-can", "get", "pods", "--cluster"]).stdout;
    let found = ["since-deleted", "first", "second"].map(|name| listing.contains(name));
    assert_eq!(found, [false, true, true], "{listing}");
    let seen = mock
        .seen()
        .into_iter()
        .filter(|seen| seen.is_for("clusterrolebindings"));
    assert_eq!(
        Vec::from_iter(seen.map(|seen| seen.query)),
        [
            "limit=500",
            "limit=500&continue=old",
            "limit=500",
            "limit=500&continue=a%2Bb%3D"
        ]
    );
}

#[test]
fn a_server_that_is_gone_is_named_without_its_password() {
    let mock = Mock::healthy();
    // The port of a connection's own end is taken, and nothing listens there.
    let connection = std::net::TcpListener::bind("127.0.0.1:0")
        .and_then(|listener| std::net::TcpStream::connect(listener.local_addr()?));
    let address = connection.as_ref().unwrap().local_addr().unwrap();
    mock.write(
        "config",
        &kubeconfig(&format!("http://me:{TOKEN}@{address}"), &json!({})),
    );
    assert_error(
        &mock.run(&QUESTION),
        &format!("cannot reach the API server at {address}: Connection refused"),
    );
}

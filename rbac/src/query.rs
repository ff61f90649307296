//! Questions about a policy as people put them, and answers for people to read: the logic of
//! `rbacproof can-i` and `rbacproof who-can`.

mod answer;
mod batch;
mod listing;
pub(crate) mod miss;
mod namespaces;
mod question;

pub use answer::{Answer, can_i, can_i_write, writes_of};
pub use batch::{Reply, batch, batch_warnings};
pub use listing::{list, who_can, who_can_json};
pub use namespaces::Namespaces;
pub use question::{Question, Scope, select};

use rbacproof_source::{Source, Span, printable};

use crate::Object;

/// Where something was written. Without a span it is part of the default policy.
fn place(span: Option<&Span>) -> String {
    match span {
        None => "built in".to_owned(),
        Some(span) if span.file() == Source::CLUSTER => "in the cluster".to_owned(),
        Some(span) => span.to_string(),
    }
}

/// `Role shop/reader (rbac.yaml:12)`.
fn located(object: &Object) -> String {
    format!("{object} ({})", place(object.origin.object.as_ref()))
}

/// Joins lines, which may quote the user's text, into something that is safe to print.
fn text(lines: impl IntoIterator<Item: AsRef<str>>) -> String {
    lines
        .into_iter()
        .map(|line| printable(line.as_ref()).into_owned() + "\n")
        .collect()
}

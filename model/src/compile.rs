//! From a protocol to a [`Program`], in three passes: bind each tenant's copy of every step, take
//! stock of the objects that the steps touch, and link the steps to those objects.

mod bind;
mod bound;
mod changes;
mod contents;
mod controllers;
mod declared;
mod deletion;
mod flow;
mod inventory;
mod link;
mod managers;
mod resources;
mod situation;
mod slots;
mod stale;
mod start;
mod unread;
mod waking;

use rbacproof_source::{Diagnostic, ids};

use crate::machine::program::Program;
use crate::notes::Notes;
use crate::{Setup, names};

/// Far more than any search could finish with, but it keeps compilation itself bounded.
const MAX_COPIES: usize = 1000;

/// Compiles the protocol with `copies` of every task.
pub(crate) fn compile(setup: &Setup, copies: usize) -> Result<Program, Diagnostic> {
    if !(1..=MAX_COPIES).contains(&copies) {
        return Err(Diagnostic::error(format!("cannot check {copies} tenants side by side"))
            .help(format!("choose from 1 to {MAX_COPIES}; only tenants that cannot affect one another may be more")));
    }
    // An invariant across tenants needs a second name, even if that tenant runs no tasks here.
    let tenants = tenant_names(setup, copies.max(setup.tenants_needed().min(2)))?;
    let mut notes = Notes::default();
    for warning in &setup.protocol.0.curly_quotes {
        let place = warning.span().map_or(0, |span| span.range().start);
        (notes.warnings).insert((place, ids::CURLY_QUOTE), warning.clone());
    }
    if let Some(task) = setup.protocol.0.idle_task() {
        notes.warn(
            ids::PROVES_NOTHING,
            &task.span,
            "this protocol proves nothing about a program: its tasks only wait for the namespace",
            "write in the calls that the code makes, or take them from `scan --save-protocol`, `record` or `learn`",
        );
    }
    for (what, span) in &setup.protocol.0.assumes {
        notes.assume(span, what);
    }
    unread::assume_unlisted(setup, &mut notes);
    bind::protocol(setup, &tenants, copies, &mut notes)
        .and_then(|bound| link::program(setup, bound, notes))
        .map_err(|error| names::shown_diagnostic(&error))
}

fn tenant_names(setup: &Setup, count: usize) -> Result<Vec<String>, Diagnostic> {
    let first = setup.tenant.as_deref().unwrap_or("tenant");
    let allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    if !(1..=63).contains(&first.len())
        || !first.chars().all(allowed)
        || first.starts_with('-')
        || first.ends_with('-')
    {
        return Err(Diagnostic::error(format!(
            "the tenant `{first}` is not a valid namespace name"
        ))
        .help("use up to 63 lowercase letters and digits, with `-` between them"));
    }
    let name = |index: usize| {
        let shown = match (index, &setup.second_tenant) {
            (0, _) => first.to_owned(),
            (1, Some(second)) => second.clone(),
            _ => format!("{first}-{}", index + 1),
        };
        if setup.is_for_any_namespace() {
            names::any_tenant(&shown, index)
        } else {
            shown
        }
    };
    Ok((0..count).map(name).collect())
}

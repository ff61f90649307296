//! Tables: what one user may do, and who may do one thing.

use rbacproof_source::{Span, printable};
use serde_json::{Value, json};

use super::{located, place, text};
use crate::{Allowed, Grant, MASTERS, Object, Policy, Request, User};

/// The widest column. A wider cell shifts only its own row.
const MAX_COLUMN_WIDTH: usize = 80;
/// A rule with more pairs of group and resource than this gets one row for all.
const MAX_ROWS_PER_RULE: usize = 200;

/// The table of `kubectl auth can-i --list`, with one more column for where each rule comes from.
pub fn list(policy: &Policy, user: &User, namespace: &str) -> String {
    let bracketed = |items: &[String]| format!("[{}]", items.join(" "));
    let mut rows = vec![
        [
            "Resources",
            "Non-Resource URLs",
            "Resource Names",
            "Verbs",
            "From",
        ]
        .map(String::from),
    ];
    if user.is_master() {
        rows.push(["*.*", "[*]", "[]", "[*]", &format!("group {MASTERS}")].map(String::from));
    }
    for grant in policy.held(user, namespace) {
        let (Some(binding), Some(rule)) = (grant.binding(), grant.rule()) else {
            continue;
        };
        let from = format!("{binding} ({})", rule_place(grant));
        let row = |resource, urls: &[String]| {
            [
                resource,
                bracketed(urls),
                bracketed(&rule.resource_names),
                bracketed(&rule.verbs),
                from.clone(),
            ]
        };
        if rule.api_groups.len() * rule.resources.len() > MAX_ROWS_PER_RULE {
            rows.push(row(
                format!(
                    "{}.{}",
                    bracketed(&rule.resources),
                    bracketed(&rule.api_groups)
                ),
                &[],
            ));
        } else {
            for group in &rule.api_groups {
                let resources = rule.resources.iter();
                rows.extend(resources.map(|resource| {
                    row(
                        Request::resource("", group, resource).qualified_resource(),
                        &[],
                    )
                }));
            }
        }
        // A URL is asked about at the cluster scope, where RoleBindings do not count.
        if binding.counts_in("") {
            rows.extend(
                rule.non_resource_urls
                    .chunks(1)
                    .map(|url| row(String::new(), url)),
            );
        }
    }
    rows[1..].sort_by(|a, b| (a[0].is_empty(), a).cmp(&(b[0].is_empty(), b)));
    rows.dedup();
    table(&rows)
}

/// A table of the subjects that may make the request, each with its binding, role and rule.
pub fn who_can(policy: &Policy, request: &Request) -> String {
    let mut rows = vec![["Subject", "Binding", "Role", "Rule"].map(String::from)];
    let allowed = policy.subjects_allowed(request);
    for Allowed { subject, grant } in &allowed {
        let (Some(binding), Some(role)) = (grant.binding(), grant.role()) else {
            continue;
        };
        rows.push([
            subject.to_string(),
            located(binding),
            role.to_string(),
            rule_place(*grant),
        ]);
    }
    if !allowed
        .iter()
        .any(|allowed| allowed.subject.name == MASTERS)
    {
        rows.push([&format!("Group {MASTERS}"), "needs none", "", ""].map(String::from));
    }
    table(&rows)
}

/// [`who_can`] for scripts. It lists only subjects that a binding names.
pub fn who_can_json(policy: &Policy, request: &Request) -> Value {
    let at = |span: Option<&Span>| {
        (
            span.map(|span| span.file().to_owned()),
            span.map(Span::line),
        )
    };
    let object = |object: &Object| {
        let (file, line) = at(object.origin.object.as_ref());
        let namespace = Some(&object.namespace).filter(|namespace| !namespace.is_empty());
        json!({"kind": object.kind.name(), "namespace": namespace, "name": object.name, "file": file, "line": line})
    };
    let subjects =
        policy
            .subjects_allowed(request)
            .into_iter()
            .map(|Allowed { subject, grant }| {
                let (file, line) = at(grant.span());
                json!({
                    "kind": subject.kind,
                    "namespace": Some(&subject.namespace).filter(|namespace| !namespace.is_empty()),
                    "name": subject.name,
                    "binding": grant.binding().map(object),
                    "role": grant.role().map(object),
                    "rule": {"file": file, "line": line},
                })
            });
    json!({"schema": 1, "subjects": Vec::from_iter(subjects)})
}

fn rule_place(grant: Grant) -> String {
    place(
        grant
            .span()
            .or_else(|| grant.source()?.0.origin.object.as_ref()),
    )
}

fn table<const N: usize>(rows: &[[String; N]]) -> String {
    let widths: [usize; N] = std::array::from_fn(|column| {
        let widths = rows
            .iter()
            .map(|row| printable(&row[column]).chars().count());
        widths
            .filter(|&width| width <= MAX_COLUMN_WIDTH)
            .max()
            .unwrap_or(0)
    });
    text(rows.iter().map(|row| {
        let cells = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| format!("{:width$}", printable(cell)));
        Vec::from_iter(cells).join("   ").trim_end().to_owned()
    }))
}

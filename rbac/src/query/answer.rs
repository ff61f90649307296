//! Yes or no, and why.

use std::fmt;

use rbacproof_source::Diagnostic;

use super::{Namespaces, located, miss, place, text};
use crate::{
    Cause, Grant, MASTERS, Manifests, Object, Other, Policy, Refusal, Request, User, Write,
    WriteVerb,
};

/// The answer to `can-i`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Answer {
    /// Yes or no.
    pub allowed: bool,
    /// Why, as indented lines that are safe to print.
    pub reason: String,
}

impl Answer {
    fn new(allowed: bool, lines: Vec<String>) -> Self {
        Self {
            allowed,
            reason: text(indented(lines)),
        }
    }

    /// Adds the authorizer's answer to the `requests` that write `object`.
    #[must_use]
    pub fn and_authorized(
        mut self,
        policy: &Policy,
        user: &User,
        object: &Other,
        requests: &[Request],
    ) -> Self {
        let name = format!("{} {} ({})", object.kind, object.name, object.span);
        let refused = requests.iter().find(|it| !policy.allows(user, it));
        let lines = match refused {
            None => vec![format!("{name}: authorized")],
            Some(request) => vec![
                format!("{name}: refused (403)"),
                format!("  {}", policy.refusal(user, request).message),
            ],
        };
        self.allowed &= refused.is_none();
        self.reason += &text(indented(lines));
        self
    }
}

/// `yes` or `no` on a line of its own, then the reason.
impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}\n{}",
            if self.allowed { "yes" } else { "no" },
            self.reason
        )
    }
}

/// Asks the authorizer. A yes comes with every grant behind it, a no with the nearest miss.
pub fn can_i(policy: &Policy, user: &User, request: &Request) -> Answer {
    let grants: Vec<_> = policy.grants(user, request).collect();
    if grants.is_empty() {
        let mut lines = vec![policy.refusal(user, request).message];
        lines.extend(why_not(policy, user, request));
        return Answer::new(false, lines);
    }
    Answer::new(true, grants.into_iter().flat_map(chain).collect())
}

/// Writes the objects one after the other, through the authorizer, the escalation check and
/// validation. The answer is yes if the server would accept them all.
///
/// It is an error if some rules are too large to compare.
pub fn can_i_write(
    policy: &Policy,
    user: &User,
    verb: WriteVerb,
    objects: &[Object],
    namespaces: &Namespaces,
) -> Result<Answer, Diagnostic> {
    let mut policy = policy.clone();
    let (mut allowed, mut lines) = (true, Vec::new());
    for object in objects {
        let write = Write {
            verb,
            object,
            namespace: namespaces.state(&object.namespace),
        };
        let mut used = Vec::new();
        let outcome = policy.write(user, write, &mut |request| {
            let allowed = policy.allows(user, request);
            used.extend(allowed.then(|| request.clone()));
            allowed
        });
        match outcome {
            Ok(code) => {
                lines.push(format!("{}: accepted ({code})", located(object)));
                lines.extend(indented(why_accepted(&policy, user, &used)));
                policy = policy.put(object.clone());
            }
            Err(Refusal {
                status,
                cause: Cause::TooLarge,
            }) => return Err(Diagnostic::error(status.message)),
            Err(Refusal { status, cause }) => {
                allowed = false;
                lines.push(format!("{}: refused ({})", located(object), status.code));
                lines.extend(indented(status.message.lines().map(String::from)));
                lines.extend(indented(remedy(&policy, user, object, &cause)));
            }
        }
    }
    Ok(Answer::new(allowed, lines))
}

/// What the authorizer is asked when `object` is written to a cluster that holds `stored`.
/// `namespace` is where it goes if it needs one and names none.
pub fn writes_of(
    verb: WriteVerb,
    object: &Other,
    stored: &Manifests,
    namespace: &str,
) -> Vec<Request> {
    let known = stored.catalog().by_kind(&object.api_group, &object.kind);
    let resource = known.map_or(&object.resource, |known| &known.plural);
    let home = match known {
        Some(known) if !known.namespaced => "",
        Some(_) if object.namespace.is_empty() => namespace,
        _ => &object.namespace,
    };
    // A call on a Namespace by name is made inside it.
    let scope = if object.is_namespace() {
        &object.name
    } else {
        home
    };
    let request = |verb| Request::resource(verb, &object.api_group, resource);
    let named = |verb| request(verb).named(&object.name).in_namespace(scope);
    let is_it = |it: &Other| {
        (&it.api_group, &it.kind, &*it.namespace, &it.name)
            == (&object.api_group, &object.kind, home, &object.name)
    };
    match verb {
        WriteVerb::Create => vec![request("create").in_namespace(home)],
        WriteVerb::Update => vec![named("update")],
        WriteVerb::Apply if !stored.others().iter().any(is_it) => {
            vec![named("patch"), named("create")]
        }
        WriteVerb::Patch | WriteVerb::Apply => vec![named("patch")],
    }
}

fn why_accepted(policy: &Policy, user: &User, used: &[Request]) -> Vec<String> {
    let mut lines = Vec::new();
    for request in used {
        lines.push(format!("may {request}:"));
        lines.extend(indented(
            policy.explain(user, request).into_iter().flat_map(chain),
        ));
    }
    if !user.is_master()
        && !used
            .iter()
            .any(|request| matches!(&*request.verb, "bind" | "escalate"))
    {
        lines.push("the write grants nothing new that the writer does not hold".into());
    }
    lines
}

fn remedy(policy: &Policy, user: &User, object: &Object, cause: &Cause) -> Vec<String> {
    let help = match cause {
        Cause::Unauthorized(request) => return why_not(policy, user, request),
        Cause::Escalation { bypass, .. } => {
            format!("the writer must hold all that it grants, or be allowed to {bypass}")
        }
        Cause::RoleAbsent { bind } => format!(
            "it is {} `{}` that is absent; create it first, or allow the writer to {bind}",
            object.role_ref.kind, object.role_ref.name
        ),
        Cause::NamespaceAbsent => format!("if `{}` exists, declare it as a Namespace in the manifests", object.namespace),
        Cause::Exists => "the writer has the permissions, but the object is there already; ask about `update` or `apply`".into(),
        Cause::Absent => "only an object that exists can be patched; ask about `create` or `apply`".into(),
        Cause::NamespaceTerminating | Cause::Invalid | Cause::TooLarge => return Vec::new(),
    };
    vec![format!("help: {help}")]
}

fn why_not(policy: &Policy, user: &User, request: &Request) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(miss::Miss { grant, differences }) =
        miss::all(policy, user, request).into_iter().next()
        && let Some(binding) = grant.binding()
    {
        lines.push("nearest miss:".into());
        lines.extend(indented(chain(grant)));
        lines.extend(differences.iter().enumerate().map(|(index, difference)| {
            let word = if index == 0 { "but" } else { "and" };
            format!("  {word} {}", difference.describe(binding, user, request))
        }));
    } else {
        lines.push(format!("no rule bound to `{}` comes near", user.name()));
    }
    for binding in policy.dangling(user, request.scope()) {
        let role = &binding.role_ref;
        lines.push(format!(
            "{} refers to {} {}, which does not exist",
            located(binding),
            role.kind,
            role.name
        ));
    }
    if let Some(role) = miss::unbound_role(policy, request) {
        lines.push(format!(
            "{} would allow it, but nothing binds that role",
            located(role)
        ));
    }
    lines
}

/// From the binding to the rule.
fn chain(grant: Grant) -> Vec<String> {
    let (Some(binding), Some(role), Some((source, index)), Some(rule)) =
        (grant.binding(), grant.role(), grant.source(), grant.rule())
    else {
        return vec![format!("members of `{MASTERS}` may do anything")];
    };
    let mut lines = vec![located(binding), format!("  binds {}", located(role))];
    if source.key() != role.key() {
        lines.push(format!("  which aggregates {}", located(source)));
    }
    let place = place(grant.span().or(source.origin.object.as_ref()));
    lines.push(format!("  rule {} ({place}): {rule}", index + 1));
    lines
}

fn indented(lines: impl IntoIterator<Item = String>) -> impl Iterator<Item = String> {
    lines.into_iter().map(|line| format!("  {line}"))
}

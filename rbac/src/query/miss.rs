//! The rule that comes nearest to allowing a refused request.

use crate::api::subject::USER_GROUP;
use crate::{Catalog, Grant, Object, Policy, Request, Rule, Subject, User};

/// The distance of what looks like a typo.
const TYPO: u32 = 1;
/// The distance of a verb or API group that is simply another one.
const OTHER: u32 = 2;
/// At this distance or more, a rule is unrelated to the request.
const UNRELATED: u32 = 4;

/// A grant, and the ways in which it falls short.
pub(crate) struct Miss<'a> {
    pub(crate) grant: Grant<'a>,
    pub(crate) differences: Vec<Difference<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Difference<'a> {
    Subject(&'a Subject),
    Namespace(&'a str),
    Verb,
    Group,
    Resource,
    Name,
    Url,
}

/// Every grant that comes near, the nearest first. Among equals, one from the manifests comes
/// before one from the default policy.
pub(crate) fn all<'a>(policy: &'a Policy, user: &User, request: &Request) -> Vec<Miss<'a>> {
    let mut misses = Vec::new();
    for binding in policy.entries().map(|entry| entry.written()) {
        let Some(reach) = binding_differences(binding, user, request) else {
            continue;
        };
        let grants = policy
            .role_of(binding)
            .into_iter()
            .flat_map(|role| Grant::all(binding, role));
        let near = grants.filter_map(|grant| {
            let differences = [reach.clone(), rule_differences(grant.rule()?, request)].concat();
            let rank = (distance(&differences), binding.origin.object.is_none());
            let differences = differences.into_iter().map(|(difference, _)| difference);
            let differences = differences.collect();
            (rank.0 < UNRELATED).then_some((rank, Miss { grant, differences }))
        });
        misses.extend(near);
    }
    misses.sort_by_key(|(rank, _)| *rank);
    misses.into_iter().map(|(_, miss)| miss).collect()
}

/// A role of the manifests that would allow the request, but that no binding refers to.
pub(crate) fn unbound_role<'a>(policy: &'a Policy, request: &Request) -> Option<&'a Object> {
    policy.entries().map(|entry| entry.written()).find(|role| {
        role.origin.object.is_some()
            && (role.namespace.is_empty() || role.namespace == request.scope())
            && role.rules.iter().any(|rule| rule.allows(request))
            && !policy.is_in_use(role)
    })
}

type Differences<'a> = Vec<(Difference<'a>, u32)>;

fn distance(differences: &Differences) -> u32 {
    differences.iter().map(|(_, distance)| distance).sum()
}

/// `None` if the binding is for somebody else.
fn binding_differences<'a>(
    binding: &'a Object,
    user: &User,
    request: &Request,
) -> Option<Differences<'a>> {
    let mut differences = Vec::new();
    if !binding.names(user) {
        // The default policy's subjects have no mistakes in them.
        binding.origin.object.as_ref()?;
        let subject = binding
            .subjects
            .iter()
            .find(|subject| resembles(subject, user))?;
        differences.push((Difference::Subject(subject), TYPO));
    }
    if !binding.counts_in(request.scope()) {
        differences.push((Difference::Namespace(&binding.namespace), TYPO));
    }
    Some(differences)
}

/// The right name with the wrong kind or namespace, or a name that is nearly right.
fn resembles(subject: &Subject, user: &User) -> bool {
    let (namespace, name) = user.service_account().unwrap_or(("", user.name()));
    subject.name == name
        || subject.name == user.name()
        || subject.name.split_once(['/', ':']) == Some((namespace, name))
        || name.split_once(['/', ':']) == Some((&subject.namespace, &subject.name))
        || (subject.kind != USER_GROUP && user.groups().contains(&subject.name))
        || (subject.namespace == namespace && is_typo_of(&subject.name, name))
}

pub(crate) fn is_typo_of(written: &str, meant: &str) -> bool {
    written.len().abs_diff(meant.len()) <= 1
        && strsim::osa_distance(&written.to_lowercase(), &meant.to_lowercase()) <= 1
}

/// Whether `written` is the request's resource as kubectl or English would have it, or a typo.
pub(crate) fn misspells_resource(written: &str, request: &Request) -> bool {
    let (written, meant) = (written.to_lowercase(), request.base_resource());
    let name = written.split('.').next().unwrap_or_default();
    let stem = name.strip_suffix("ys").or(name.strip_suffix('y'));
    let known = Catalog::shared().get(&request.api_group, meant);
    is_typo_of(name, meant)
        || meant.strip_suffix("es") == Some(name)
        || (stem.is_some() && meant.strip_suffix("ies") == stem)
        || known.is_some_and(|known| known.has_short_name(name))
}

fn rule_differences(rule: &Rule, request: &Request) -> Differences<'static> {
    let mut differences = Vec::new();
    let mut check = |matches: bool, difference, is_typo: &dyn Fn() -> bool, otherwise| {
        if !matches {
            differences.push((difference, if is_typo() { TYPO } else { otherwise }));
        }
    };
    let Request {
        verb,
        api_group,
        resource,
        name,
        url,
        ..
    } = request;
    let verb_typo = || {
        rule.verbs
            .iter()
            .flat_map(|own| own.split(','))
            .any(|own| own.trim().eq_ignore_ascii_case(verb))
    };
    check(rule.has_verb(verb), Difference::Verb, &verb_typo, OTHER);
    if request.is_url() {
        let mistake = || {
            let mut urls = rule.non_resource_urls.iter();
            urls.any(|own| own.len() > 1 && url.starts_with(own.trim_end_matches('*')))
        };
        check(rule.has_url(url), Difference::Url, &mistake, UNRELATED);
        return differences;
    }
    let resource_typo = || {
        let mut bases = rule
            .resources
            .iter()
            .flat_map(|own| own.split([',', ' ']))
            .filter_map(|own| own.split('/').next());
        bases.any(|own| misspells_resource(own, request))
    };
    check(
        rule.has_resource(resource),
        Difference::Resource,
        &resource_typo,
        UNRELATED,
    );
    check(
        rule.has_group(api_group),
        Difference::Group,
        &|| rule.resources.contains(resource),
        OTHER,
    );
    check(rule.has_name(Some(name)), Difference::Name, &|| true, TYPO);
    differences
}

impl Difference<'_> {
    /// Completes "but ...".
    pub(crate) fn describe(self, binding: &Object, user: &User, request: &Request) -> String {
        match self {
            Self::Subject(subject) => {
                format!(
                    "the binding names {}, not {}",
                    subject.resolved(&binding.namespace),
                    Subject::of(user)
                )
            }
            Self::Namespace(own) if request.scope().is_empty() => {
                format!(
                    "the binding counts only in `{own}`, and this request needs a ClusterRoleBinding"
                )
            }
            Self::Namespace(own) => format!(
                "the binding counts only in `{own}`, not in `{}`",
                request.namespace
            ),
            Self::Verb => format!("the rule lacks the verb `{}`", request.verb),
            Self::Group if request.api_group.is_empty() => {
                "the rule lacks the core API group, `\"\"`".into()
            }
            Self::Group => format!("the rule lacks the API group `{}`", request.api_group),
            Self::Resource => format!("the rule lacks the resource `{}`", request.resource),
            Self::Name if request.name.is_empty() => {
                "the rule is limited to names, and this request shows none".into()
            }
            Self::Name => format!("the rule lacks the name `{}`", request.name),
            Self::Url => format!("the rule lacks the URL `{}`", request.url),
        }
    }
}

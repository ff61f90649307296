//! Aggregation that gathers less, or more, than its author expects.

use std::collections::BTreeMap;

use super::{Context, Mistake, RefusedRequest, allows};
use crate::query::miss::is_typo_of;
use crate::{Kind, Object, Selector};

type Labels = BTreeMap<String, String>;

/// The roles with an `aggregationRule` whose rules reach the user: those that are bound, then
/// those that they select.
fn aggregators<'a>(context: Context<'a>, wanted: RefusedRequest) -> Vec<&'a Object> {
    let bound = context
        .policy
        .bindings_of(wanted.user, wanted.permission.scope());
    let bound = bound
        .into_iter()
        .filter_map(|(_, role)| Some(role?.written()));
    let aggregates = |role: &&Object| !role.selectors().is_empty();
    let mut found: Vec<_> = bound.filter(aggregates).collect();
    let mut next = 0;
    while let Some(role) = found.get(next).copied() {
        let all = context.policy.entries_in(Kind::ClusterRole, "");
        let selected = all
            .map(|entry| entry.written())
            .filter(|other| aggregates(other) && selects(role, other) && !found.contains(other));
        found.extend(selected.collect::<Vec<_>>());
        next += 1;
    }
    found
}

fn selects(aggregator: &Object, role: &Object) -> bool {
    let mut selectors = aggregator.selectors().iter();
    selectors.any(|selector| selector.matches(&role.labels))
}

/// Labels that the selector matches, if it says which values it wants.
fn labels_for(selector: &Selector) -> Option<Labels> {
    let mut labels = selector.match_labels.clone();
    for requirement in &selector.match_expressions {
        let value = match requirement.operator.as_str() {
            "In" => requirement.values.first()?,
            "Exists" => "true",
            _ => continue,
        };
        labels
            .entry(requirement.key.clone())
            .or_insert(value.to_owned());
    }
    selector.matches(&labels).then_some(labels)
}

/// Rules written in a role whose rules the aggregation controller replaces.
pub(super) fn overwritten<'a>(context: Context<'a>, wanted: RefusedRequest) -> Option<Mistake<'a>> {
    let mut roles = aggregators(context, wanted).into_iter();
    let role =
        roles.find(|role| role.origin.object.is_some() && allows(role, wanted.permission))?;
    let message =
        format!("{role} has an `aggregationRule`, so the rules written in it are replaced");
    let mistake = Mistake::new("aggregation-overwrites", message, role, "rules");
    let mistake = mistake.help("move them to a ClusterRole that it selects");
    let mut part = Object::new(Kind::ClusterRole, "", format!("{}-rules", role.name));
    let labels = role.selectors().iter().find_map(labels_for);
    let Some(labels) = labels.filter(|_| context.policy.entry(part.key()).is_none()) else {
        return Some(mistake);
    };
    (part.labels, part.rules) = (labels, role.rules.clone());
    Some(
        mistake
            .changing(role, |role| role.rules.clear())
            .adding(part),
    )
}

/// A role that is nearly selected by one that the user holds.
pub(super) fn unselected<'a>(context: Context<'a>, wanted: RefusedRequest) -> Option<Mistake<'a>> {
    let aggregators = aggregators(context, wanted);
    let selectors = aggregators.iter().flat_map(|aggregator| {
        (aggregator.selectors().iter()).map(move |selector| (*aggregator, selector))
    });
    let parts = context.roles_allowing(wanted.permission);
    let parts = parts.filter(|role| role.kind == Kind::ClusterRole && !aggregators.is_empty());
    let parts: Vec<_> = parts.filter(|role| context.is_idle(role)).collect();
    selectors.into_iter().find_map(|(aggregator, selector)| {
        parts
            .iter()
            .find_map(|part| mislabelled(aggregator, selector, part))
    })
}

fn mislabelled<'a>(
    aggregator: &Object,
    selector: &Selector,
    part: &'a Object,
) -> Option<Mistake<'a>> {
    let wanted = labels_for(selector)?;
    let resembles = |own: &str, key: &str| {
        own.rsplit('/').next() == key.rsplit('/').next() || is_typo_of(own, key)
    };
    let own_key = |key: &String| {
        let mut keys = part.labels.keys();
        let exact = keys.clone().find(|own| *own == key);
        exact.or_else(|| keys.find(|own| resembles(own, key) && !wanted.contains_key(*own)))
    };
    let is_meant = |key| own_key(key).is_some() || part.annotations.contains_key(key);
    if !wanted.keys().any(is_meant) && !part.name.starts_with(&format!("{}-", aggregator.name)) {
        return None;
    }
    let wrong = wanted.iter();
    let wrong: Vec<_> = wrong
        .filter(|(key, value)| part.labels.get(*key) != Some(value))
        .collect();
    let (key, value) = wrong.first()?;
    let found = match own_key(key) {
        Some(own) => format!("has `{own}: {}`", part.labels[own]),
        None if part.annotations.contains_key(*key) => "has that as an annotation".to_owned(),
        None => "lacks that label".to_owned(),
    };
    let message = format!("{aggregator} selects `{key}: {value}`, and {part} {found}");
    let mut mistake = Mistake::new("aggregation-label", message, part, "metadata/labels");
    mistake.path.extend(own_key(key).cloned());
    let mut labels = part.labels.clone();
    labels.extend(
        wrong
            .into_iter()
            .map(|(key, value)| (key.clone(), value.clone())),
    );
    selector.matches(&labels).then(|| {
        let mistake = mistake.help("give it every label that the selector asks for");
        mistake.changing(part, |part| part.labels = labels)
    })
}

/// A role that the user hands out, and would hold but for what the manifests aggregate into it.
pub(super) fn grown<'a>(context: Context<'a>, wanted: RefusedRequest) -> Option<Mistake<'a>> {
    let RefusedRequest {
        user, permission, ..
    } = wanted;
    let (policy, namespace) = (context.policy, permission.scope());
    let bind = wanted.bypass.filter(|bypass| bypass.verb == "bind")?;
    let granted = policy.entry((bind.rbac_kind()?, "", &bind.name))?;
    let sources = (0..granted.rule_count()).map(|index| granted.source(index));
    let (part, _) = (sources.clone()).find(|(source, index)| {
        source.name != bind.name && source.rules[*index].allows(permission)
    })?;
    part.origin.object.as_ref()?;
    // Aggregation is the cause only if the user holds every built-in rule of the role.
    let (held, unheld): (Vec<_>, Vec<_>) = sources.partition(|(source, index)| {
        (policy.uncovered(user, namespace, &source.rules[*index..=*index])).is_empty()
    });
    if held.is_empty()
        || unheld
            .iter()
            .any(|(source, _)| source.origin.object.is_none())
    {
        return None;
    }
    let message = format!(
        "{part} is aggregated into `{}`, which now has more than {} holds",
        bind.name,
        user.name()
    );
    let mut mistake = Mistake::new("aggregation-growth", message, part, "metadata/labels");
    let is_selected_by = |(key, value): (&String, &String)| {
        let mut rest = Object::clone(part);
        rest.labels = Labels::from([(key.clone(), value.clone())]);
        policy.is_aggregation_source(&rest).then(|| key.clone())
    };
    mistake
        .path
        .extend(part.labels.iter().find_map(is_selected_by));
    let help = format!(
        "allow it to `bind` `{}`, which lasts when the role grows again",
        bind.name
    );
    let mistake = mistake.help(help);
    let bound = policy.bindings_of(user, namespace).into_iter();
    let mut own = bound.filter_map(|(binding, role)| {
        let role = role?.written();
        let is_own = binding.subjects.len() == 1 && role.aggregation.is_none();
        (is_own && role.origin.object.is_some() && !policy.is_aggregation_source(role))
            .then_some(role)
    });
    Some(match own.next() {
        Some(role) => mistake.changing(role, |role| role.rules.push(bind.to_rule())),
        None => mistake,
    })
}

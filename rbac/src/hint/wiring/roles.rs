//! Bindings to absent roles, rules for absent resources, and labels that nothing selects.

use rustc_hash::{FxHashMap, FxHashSet};

use super::is_alike;
use crate::api::rule::{ANY, OTHER_VERBS};
use crate::hint::binding::absent;
use crate::hint::{Context, Mistake};
use crate::query::miss::{is_typo_of, misspells_resource};
use crate::{Impersonation, Kind, Object, Release, Request, Resource, RoleRef, Rule};

/// The most absent roles for which one with a like name is sought. With more, the manifests are only a part of a larger install.
const MAX_ABSENT_ROLES: usize = 100;

/// Many charts set this label for a role that only OpenShift has.
const OPENSHIFT_READER: &str = "rbac.authorization.k8s.io/aggregate-to-cluster-reader";

pub(super) fn mistakes(context: Context<'_>) -> Vec<Mistake<'_>> {
    let objects = context.manifests.rbac();
    let bound: FxHashSet<_> = objects.iter().filter_map(Object::role_key).collect();
    let is_dangling =
        |own: &&Object| own.kind.is_binding() && context.policy.role_of(own).is_none();
    let roles = Vec::from_iter(context.policy.objects().filter(|it| !it.kind.is_binding()));
    let mut by_name = FxHashMap::<&str, Vec<_>>::default();
    for role in &roles {
        by_name.entry(&role.name).or_default().push(*role);
    }
    let dangling = objects.iter().filter(is_dangling).enumerate();
    let mut mistakes = Vec::from_iter(dangling.map(|(number, binding)| {
        let is_idle = |role: &Object| {
            !bound.contains(&role.key()) && !context.policy.is_aggregation_source(role)
        };
        let namesakes = by_name
            .get(&*binding.role_ref.name)
            .map_or(&[][..], Vec::as_slice);
        let candidates = if number < MAX_ABSENT_ROLES {
            &roles
        } else {
            namesakes
        };
        absent_role(context, binding, candidates, is_idle)
    }));
    // Each label that a selector asks for. An expression asks for its key with any value.
    let mut asked = FxHashSet::default();
    for selector in context.policy.aggregators().flat_map(|it| it.selectors()) {
        asked.extend((selector.match_labels.iter()).map(|(key, value)| (key, Some(value))));
        asked.extend((selector.match_expressions.iter()).map(|own| (&own.key, None)));
    }
    for role in objects {
        mistakes
            .extend((0..role.rules.len()).flat_map(|index| absent_resources(context, role, index)));
        if role.kind == Kind::ClusterRole {
            let unasked = role.labels.iter().filter(|&(key, value)| {
                !asked.contains(&(key, Some(value))) && !asked.contains(&(key, None))
            });
            mistakes.extend(unasked.filter_map(|label| unselected(context, role, label)));
        }
    }
    mistakes
}

fn absent_role<'a>(
    context: Context<'a>,
    binding: &'a Object,
    candidates: &[&'a Object],
    is_idle: impl Fn(&Object) -> bool,
) -> Mistake<'a> {
    let name = &binding.role_ref.name;
    let roles = || candidates.iter().copied();
    let in_reach =
        || roles().filter(|role| role.namespace.is_empty() || role.namespace == binding.namespace);
    let is_own = |role: &Object| role.origin.object.is_some();
    let is_spare = |role: &&Object| is_own(role) && is_idle(role);
    let meant = (in_reach().find(|role| role.name == *name))
        .or_else(|| {
            in_reach()
                .filter(is_spare)
                .find(|role| role.name == binding.name && !name.starts_with("system:"))
        })
        .or_else(|| {
            in_reach()
                .filter(is_spare)
                .find(|role| is_alike(&role.name, name))
        })
        .or_else(|| in_reach().find(|role| is_typo_of(&role.name, name)));
    let mistake = absent(binding);
    if let Some(role) = meant {
        let mut mistake = mistake.help(format!(
            "refer to {role}; a binding that is already applied has to be deleted first"
        ));
        if role.name == *name {
            (mistake.id, mistake.path) = ("role-ref-kind", vec!["roleRef".into(), "kind".into()]);
        }
        return mistake.changing(binding, |binding| {
            binding.role_ref = RoleRef::new(role.kind, &role.name)
        });
    }
    match roles().find(|role| role.name == *name) {
        Some(role) => {
            let mistake = mistake.help(format!(
                "the binding cannot reach {role}: a Role counts only in its own namespace"
            ));
            let is_placed = [role, binding]
                .iter()
                .all(|own| context.is_placed(&own.namespace));
            if is_own(role) && is_placed {
                mistake
            } else {
                mistake.uncertain()
            }
        }
        None => mistake
            .help("if something else installs that role, all is well; if not, add it")
            .uncertain(),
    }
}

/// The entries of a rule's `resources` that none of its groups has.
fn absent_resources<'a>(context: Context<'a>, role: &'a Object, index: usize) -> Vec<Mistake<'a>> {
    let (catalog, rule) = (context.manifests.catalog(), &role.rules[index]);
    let groups = &rule.api_groups;
    let is_real = |entry: &str| {
        let name = base(entry);
        // A rule may be there for another version of Kubernetes.
        let mut catalogs = Release::all()
            .map(Release::catalog)
            .map(|it| -> &crate::Catalog { it })
            .chain([catalog]);
        name == ANY || catalogs.any(|it| groups.iter().any(|group| it.get(group, name).is_some()))
    };
    // Such verbs go with resources that no server lists, such as `users` and `signers`.
    let is_virtual = rule
        .verbs
        .iter()
        .any(|verb| OTHER_VERBS.contains(&verb.as_str()) && verb != "bind");
    let is_known = |group: &String| catalog.in_group(group).next().is_some();
    if is_virtual || groups.iter().any(|group| group == ANY) {
        return Vec::new();
    }
    let entries = rule.resources.iter().enumerate();
    let is_identity = |entry: &str| {
        Impersonation::ALL.into_iter().any(|mode| {
            mode.resources().contains(&entry)
                && rule.has_verb(mode.verb())
                && rule.has_group(Impersonation::GROUP)
        })
    };
    let absent = entries.filter(|(_, entry)| {
        !is_real(entry) && !is_identity(entry) && !UNLISTED.contains(&base(entry))
    });
    let mistakes = absent.filter_map(|(position, entry)| {
        let is_typo = |own: &&Resource| {
            groups.contains(&own.group)
                && misspells_resource(base(entry), &Request::resource("", &own.group, &own.plural))
        };
        let elsewhere = |own: &&Resource| {
            own.plural == base(entry)
                && groups
                    .iter()
                    .all(|group| is_known(group) || misspells_group(group, &own.group))
        };
        let meant = catalog
            .iter()
            .find(is_typo)
            .or_else(|| catalog.iter().find(elsewhere));
        let path = format!("rules/{index}/resources/{position}");
        let message = format!(
            "there is no resource `{entry}` in the API group `{}`",
            Vec::from_iter(
                groups
                    .iter()
                    .map(|it| if it.is_empty() { "\"\"" } else { it })
            )
            .join("` or `")
        );
        let Some(meant) = meant else {
            let mistake = Mistake::new("absent-resource", message, role, &path).uncertain();
            return groups
                .iter()
                .all(is_known)
                .then(|| mistake.help("if no add-on serves it, correct or remove it"));
        };
        let resource = format!("{}{}", meant.plural, &entry[base(entry).len()..]);
        if is_granted_anyway(role, rule, &meant.group, &resource) {
            return None;
        }
        Some(if groups.contains(&meant.group) {
            let mistake = Mistake::new("misspelt-resource", message, role, &path)
                .help(format!("write `{resource}`"));
            let mistake = mistake.changing(role, |role| {
                role.rules[index].resources[position] = resource
            });
            // A custom resource's definition may be installed apart from its siblings'.
            if is_typo_only(entry, meant) {
                mistake
            } else {
                mistake.uncertain()
            }
        } else {
            let help = format!(
                "`{}` is in the API group `\"{}\"`",
                meant.plural, meant.group
            );
            let mistake = Mistake::new("wrong-api-group", message, role, &path).help(help);
            // Real charts carry such rules for built-in resources, left over and never needed.
            let is_defined_here = catalog
                .release()
                .catalog()
                .get(&meant.group, &meant.plural)
                .is_none();
            let is_misspelt = groups
                .iter()
                .any(|group| misspells_group(group, &meant.group));
            let is_dead = !rule.resources.iter().any(|entry| is_real(entry));
            if is_dead && (is_defined_here || is_misspelt) {
                mistake
            } else {
                mistake.uncertain()
            }
        })
    });
    mistakes.collect()
}

/// Rules name these, though no server lists them.
const UNLISTED: [&str; 6] = [
    "users",
    "groups",
    "uids",
    "userextras",
    "signers",
    "finalizers",
];

/// Whether `entry` cannot be the plural of some other resource.
fn is_typo_only(entry: &str, meant: &Resource) -> bool {
    let is_built_in = !meant.group.contains('.') || meant.group.ends_with(".k8s.io");
    is_built_in
        || !base(entry).ends_with('s')
        || base(entry).eq_ignore_ascii_case(&meant.plural)
        || base(entry).ends_with("ys")
}

fn misspells_group(written: &str, meant: &str) -> bool {
    let name = base(written);
    match meant {
        "" => ["core", "v1"].contains(&name),
        _ => is_typo_of(name, meant) || meant.starts_with(&format!("{name}.")),
    }
}

/// Whether another rule of the role grants some of what the entry was meant to, so that the entry is a
/// harmless leftover.
fn is_granted_anyway(role: &Object, rule: &Rule, group: &str, resource: &str) -> bool {
    let is_for_it = |own: &&Rule| own.has_group(group) && own.has_resource(resource);
    let mut rules = role.rules.iter().filter(is_for_it);
    rules.any(|own| {
        rule.verbs
            .iter()
            .any(|verb| verb == ANY || own.has_verb(verb))
    })
}

fn base(entry: &str) -> &str {
    entry.split('/').next().unwrap_or_default()
}

/// A label that asks for aggregation, and that no selector asks for.
fn unselected<'a>(
    context: Context<'a>,
    role: &'a Object,
    (key, value): (&String, &String),
) -> Option<Mistake<'a>> {
    let selectors = context.policy.aggregators().flat_map(|aggregator| {
        aggregator
            .selectors()
            .iter()
            .map(move |selector| (aggregator, selector))
    });
    let mut near = None;
    for (aggregator, selector) in selectors {
        let mut wanted = selector.match_labels.iter();
        let resembles = |(own, wanted): &(&String, &String)| match *own == key {
            true => is_typo_of(value, wanted) && !value.ends_with(char::is_numeric),
            false => {
                *wanted == value && (is_typo_of(key, own) || own.rsplit('/').next() == Some(key))
            }
        };
        if !selector.matches(&role.labels) && aggregator.name != role.name {
            near = near.or(wanted.find(resembles).map(|wanted| (aggregator, wanted)));
        }
    }
    let message = format!("no `aggregationRule` selects the label `{key}: {value}` of {role}");
    let mut mistake = Mistake::new("aggregation-label", message, role, "metadata/labels");
    mistake.path.push(key.clone());
    match near {
        Some((aggregator, (own, wanted))) => {
            let mistake = mistake.help(format!("{aggregator} selects `{own}: {wanted}`"));
            Some(mistake.changing(role, |role| {
                drop(role.labels.insert(own.clone(), wanted.clone()))
            }))
        }
        None => (key.contains("aggregate-to") && key != OPENSHIFT_READER && value != "false").then(
            || {
                mistake
                    .help("if something else installs the role that selects it, all is well")
                    .uncertain()
            },
        ),
    }
}

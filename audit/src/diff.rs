//! What a change to the manifests does to who can do what.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use indexmap::IndexMap;
use rbacproof_properties::covering::{Covering, is_wider};
use rbacproof_rbac::{Grant, Kind, Manifests, Object, Policy, Request, Rule, Subject, User};
use rbacproof_source::{Cause, Span};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::assignment::Assignment;
use crate::{Audit, Finding};

/// The default roles that other roles are aggregated into. Clusters bind people to them.
const DEFAULT_ROLES: [&str; 3] = ["admin", "edit", "view"];

/// By convention, the key of a label that aggregates a ClusterRole into another has this in it.
const AGGREGATE_TO: &str = "aggregate-to";

/// The difference between two sets of manifests, in effective permissions.
///
/// ```
/// use rbacproof_audit::diff::Diff;
/// use rbacproof_rbac::{Manifests, Source};
///
/// let bound_to = |role| Manifests::from_sources([Source::new("ci.yaml", format!("
///     apiVersion: rbac.authorization.k8s.io/v1
///     kind: RoleBinding
///     metadata: {{name: ci, namespace: shop}}
///     roleRef: {{kind: ClusterRole, name: {role}}}
///     subjects: [{{kind: User, name: ci}}]"))], None);
/// let diff = Diff::between(&bound_to("view")?, &bound_to("edit")?);
/// assert!(diff.lost.is_empty());
/// assert!(diff.gained.iter().any(|it| it.permission.to_string() == "get secrets in shop"));
/// # Ok::<(), rbacproof_rbac::Diagnostic>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Diff {
    /// What the new manifests allow and the old ones do not.
    pub gained: Vec<Change>,
    /// What the old manifests allow and the new ones do not.
    pub lost: Vec<Change>,
    /// The findings of an audit that are new, or graver than before.
    pub escalations: Vec<Finding>,
    /// What may change besides, such as a binding to a role that is installed elsewhere.
    pub causes: Vec<Cause>,
}

/// One permission that a holder has on one side only.
#[derive(Clone, Debug)]
pub struct Change {
    /// A user's name, `group:NAME`, or `ClusterRole NAME` for whoever is bound to a default role.
    pub holder: String,
    /// The permission. An empty name or namespace means any.
    pub permission: Request,
    /// The role in which it is written, as in `ClusterRole edit`.
    pub role: String,
    /// The rule; or the binding, if the role has that rule on both sides.
    pub span: Option<Span>,
    /// The parts of it that the other side allows too, if it is wider than they are.
    pub in_both: Vec<Request>,
}

impl Diff {
    /// Compares what each subject of a binding may do, and what the default roles allow.
    pub fn between(old: &Manifests, new: &Manifests) -> Self {
        let (before, after) = (Side::of(old), Side::of(new));
        let (gained, lost) = (after.beyond(&before), before.beyond(&after));
        let known = Audit::of_manifests(old).findings.into_iter();
        let known = FxHashMap::from_iter(known.map(|it| (it.id.clone(), it.severity())));
        let mut escalations = Audit::of_manifests(new).findings;
        escalations.retain(|it| known.get(&it.id) < Some(&it.severity()));
        Self {
            gained,
            lost,
            escalations,
            causes: [
                unknown_roles(new, old, "gains"),
                unknown_roles(old, new, "loses"),
            ]
            .concat(),
        }
    }

    /// Adds what `other` has and this lacks. It compares the same versions in another situation.
    pub fn include(&mut self, other: Self) {
        let change = |it: &Change| (it.holder.clone(), it.permission.clone());
        extend_by_key(&mut self.gained, other.gained, change);
        extend_by_key(&mut self.lost, other.lost, change);
        extend_by_key(&mut self.escalations, other.escalations, |it| {
            (it.id.clone(), it.severity().name())
        });
        extend_by_key(&mut self.causes, other.causes, |it| {
            it.diagnostic.message().to_owned()
        });
    }

    /// Whether everybody holds the same permissions as before.
    pub fn is_empty(&self) -> bool {
        self.gained.is_empty() && self.lost.is_empty() && self.causes.is_empty()
    }
}

pub(crate) fn extend_by_key<T, K: Eq + Hash>(
    items: &mut Vec<T>,
    more: Vec<T>,
    key: impl Fn(&T) -> K,
) {
    let mut known = FxHashSet::from_iter(items.iter().map(&key));
    items.extend(more.into_iter().filter(|it| known.insert(key(it))));
}

/// The roles with unknown rules that `side` gives to somebody, and `other` does not.
fn unknown_roles(side: &Manifests, other: &Manifests, verb: &str) -> Vec<Cause> {
    let theirs = Assignment::all(other);
    let mut own = Assignment::of_unknown_roles(side);
    own.retain(|it, _| {
        let everywhere = Assignment {
            namespace: String::new(),
            ..it.clone()
        };
        !theirs.contains_key(it) && !theirs.contains_key(&everywhere)
    });
    let help = "Pass the role with `-f`, or read it with `--cluster`.";
    Vec::from_iter(
        own.iter()
            .map(|(it, binding)| it.cause(binding, verb, help)),
    )
}

struct Side {
    policy: Policy,
    holders: BTreeMap<Holder, Holdings>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Holder {
    User(String),
    Group(String),
    DefaultRole(&'static str),
    /// The ClusterRoles from elsewhere that select this label, written as `key=value`.
    Aggregate(String),
}

/// The names of the bindings that name a holder itself, by namespace.
type Holdings = BTreeMap<String, BTreeSet<String>>;

impl Holder {
    fn name(&self) -> String {
        match self {
            Self::User(name) => name.clone(),
            Self::Group(name) => format!("group:{name}"),
            Self::DefaultRole(name) => format!("ClusterRole {name}"),
            Self::Aggregate(label) => format!("ClusterRole that selects {label}"),
        }
    }

    fn user(&self) -> User {
        match self {
            Self::User(name) => User::named(name),
            Self::Group(name) => crate::member_of(name),
            // No real user's name starts with a control character.
            Self::DefaultRole(_) | Self::Aggregate(_) => {
                User::with_all_groups(format!("\0{}", self.name()), Vec::new())
            }
        }
    }
}

impl Side {
    fn of(manifests: &Manifests) -> Self {
        let policy = manifests.policy();
        let mut holders: BTreeMap<_, Holdings> = BTreeMap::new();
        let mut add = |holder, binding: &Object| {
            let namespaces = holders.entry(holder).or_default();
            let names = namespaces.entry(binding.namespace.clone()).or_default();
            names.insert(binding.name.clone());
        };
        for binding in policy.objects() {
            for subject in &binding.subjects {
                let user = subject.user_name(&binding.namespace);
                add(
                    user.map_or_else(|| Holder::Group(subject.name.clone()), Holder::User),
                    binding,
                );
            }
        }
        let defaults = DEFAULT_ROLES.map(|name| {
            (
                Holder::DefaultRole(name),
                Object::new(Kind::ClusterRole, "", name),
            )
        });
        let defaults = defaults.iter().map(|(holder, role)| (holder.clone(), role));
        let stand_ins = defaults.chain(aggregates_elsewhere(manifests, &policy));
        let stand_ins = Vec::from_iter(stand_ins.enumerate().map(|(index, (holder, role))| {
            let mut binding = Object::binding(role, "", Subject::of(&holder.user()));
            // No real binding has a slash in its name.
            binding.name = format!("/{index}");
            binding.origin.object.clone_from(&role.origin.labels);
            add(holder, &binding);
            binding
        }));
        let policy = policy.with(stand_ins);
        Self { policy, holders }
    }

    /// What this side allows and `other` does not. What comes through a group is listed for that.
    fn beyond(&self, other: &Self) -> Vec<Change> {
        let mut changes = Vec::new();
        for (holder, holdings) in &self.holders {
            let user = holder.user();
            let mut found = IndexMap::new();
            for (namespace, bindings) in holdings {
                let theirs = other
                    .policy
                    .held(&user, namespace)
                    .filter_map(|it| it.rule());
                let theirs = FxHashSet::from_iter(theirs);
                let is_own =
                    |it: &Object| it.namespace == *namespace && bindings.contains(&it.name);
                for grant in self.policy.held(&user, namespace) {
                    let Some(rule) = grant.rule().filter(|rule| !theirs.contains(rule)) else {
                        continue;
                    };
                    if grant.binding().is_some_and(is_own) {
                        let new =
                            other
                                .policy
                                .uncovered(&user, namespace, std::slice::from_ref(rule));
                        // A URL is in no namespace, so a RoleBinding cannot grant it.
                        for permission in new.into_iter().filter(|it| it.namespace == *namespace) {
                            found.entry(permission).or_insert(grant);
                        }
                    }
                }
            }
            if found.is_empty() {
                continue;
            }
            let theirs = other.permissions(holder);
            let covering = Covering::new(found.keys().map(|it| ("", it)));
            for (permission, grant) in &found {
                if !covering.has_wider(("", permission)) {
                    changes.push(Change {
                        holder: holder.name(),
                        permission: permission.clone(),
                        role: String::from_iter(grant.source().map(|(role, _)| role.to_string())),
                        span: cause(grant, permission, &other.policy).cloned(),
                        in_both: Vec::from_iter(
                            theirs.iter().filter(|it| is_wider(permission, it)).cloned(),
                        ),
                    });
                }
            }
        }
        changes
    }

    /// All that the holder's own bindings grant.
    fn permissions(&self, holder: &Holder) -> BTreeSet<Request> {
        let user = holder.user();
        let holdings = self.holders.get(holder).into_iter().flatten();
        let permissions = holdings.flat_map(|(namespace, bindings)| {
            let is_own = |it: &Object| it.namespace == *namespace && bindings.contains(&it.name);
            let own = self
                .policy
                .held(&user, namespace)
                .filter(|it| it.binding().is_some_and(is_own));
            let rules: Vec<Rule> = own.filter_map(|it| it.rule().cloned()).collect();
            Policy::empty().uncovered(&user, namespace, &rules)
        });
        permissions.collect()
    }
}

/// Each ClusterRole with a label that is meant for aggregation, which no role of the input selects.
fn aggregates_elsewhere<'a>(
    manifests: &'a Manifests,
    policy: &Policy,
) -> Vec<(Holder, &'a Object)> {
    if manifests.cluster().is_some() {
        return Vec::new();
    }
    let selectors = policy
        .objects()
        .flat_map(|it| &it.aggregation)
        .flat_map(|it| &it.selectors);
    let selected = FxHashSet::from_iter(selectors.flat_map(|it| &it.match_labels));
    let roles = manifests
        .rbac()
        .iter()
        .filter(|it| it.kind == Kind::ClusterRole);
    let labels = roles.flat_map(|role| role.labels.iter().map(move |label| (label, role)));
    labels
        .filter(|(label, _)| {
            label.0.contains(AGGREGATE_TO) && label.1 != "false" && !selected.contains(label)
        })
        .map(|((key, value), role)| (Holder::Aggregate(format!("{key}={value}")), role))
        .collect()
}

fn cause<'a>(grant: &Grant<'a>, permission: &Request, other: &Policy) -> Option<&'a Span> {
    let role = grant.role()?;
    let same_role = other.get(role.kind, &role.namespace, &role.name);
    let binding = grant.binding()?.origin.object.as_ref();
    if same_role.is_some_and(|role| role.rules.iter().any(|rule| rule.allows(permission))) {
        binding
    } else {
        grant.span().or(binding)
    }
}

//! Judges each distinct refusal under a policy, and joins those that one rule would mend.

use indexmap::{IndexMap, IndexSet};
use rbacproof_rbac::{Catalog, GROUP, Kind, Policy, Request, plurals};

use super::cause::{Cause, Escalation, OnKind};
use super::{Refusal, Sightings};
use crate::generated;

/// A refusal with more names or namespaces than this is granted for all, since the program will probably need
/// yet another.
const MAX_LISTED: usize = 3;

const NO_NAMESPACE: &str =
    "The message does not say in which namespace. Holding these there is enough.";

pub(super) fn all(
    distinct: &IndexMap<Cause, Sightings>,
    policy: &Policy,
    catalog: &Catalog,
) -> Vec<Refusal> {
    let mut folded: IndexMap<_, Refusal> = IndexMap::new();
    for (cause, sightings) in distinct {
        let refusal = judged(cause, sightings.clone(), policy, catalog);
        let mut kind = cause.clone();
        kind.widen();
        (folded.entry((kind, refusal.stands)))
            .and_modify(|known| {
                known.sightings.count += sightings.count;
                known.needs.extend(refusal.needs.iter().cloned());
            })
            .or_insert(refusal);
    }
    let mut refusals = Vec::from_iter(folded.into_values());
    refusals.iter_mut().for_each(widen);
    refusals.sort_by_key(|refusal| (!refusal.stands, refusal.user.is_none()));
    refusals
}

fn judged(cause: &Cause, sightings: Sightings, policy: &Policy, catalog: &Catalog) -> Refusal {
    let mut refusal = Refusal {
        sightings,
        user: None,
        needs: Vec::new(),
        is_escalation: false,
        stands: true,
        note: None,
    };
    match cause {
        Cause::Unauthorized(user, request) => {
            refusal.user = Some(user.clone());
            refusal.needs.push(request.clone());
            refusal.stands = !policy.allows(user, request);
        }
        Cause::Escalation(it) => {
            let namespaces = it.namespaces(policy);
            let refused = namespaces
                .iter()
                .filter(|namespace| !it.is_skipped(policy, namespace));
            refusal
                .needs
                .extend(refused.flat_map(|at| policy.uncovered(&it.user, at, &it.rules)));
            refusal.stands = !refusal.needs.is_empty();
            if !refusal.stands {
                refusal.needs = Policy::empty().uncovered(&it.user, namespaces[0], &it.rules);
            } else if namespaces == [""] && it.kind.is_none_or(Kind::is_namespaced) {
                refusal.note = Some(NO_NAMESPACE.to_owned());
            }
            (refusal.user, refusal.is_escalation) = (Some(it.user.clone()), true);
        }
        Cause::OnKind(it) => {
            refusal.needs = it.requests(catalog);
            if let Some(user) = &it.user {
                refusal.stands = refusal.needs.iter().any(|need| !policy.allows(user, need));
                if refusal.stands {
                    refusal.needs.retain(|need| !policy.allows(user, need));
                }
            }
            (refusal.user, refusal.note) = (it.user.clone(), it.note(catalog));
        }
        Cause::Other { note, .. } => refusal.note = Some((*note).to_owned()),
    }
    refusal
}

impl OnKind {
    fn resource(&self, catalog: &Catalog) -> String {
        let [guess, ..] = plurals(&self.kind);
        let known = catalog.by_kind(&self.group, &self.kind);
        let plural = known.map_or(guess, |it| it.plural.clone());
        match self.subresource.as_str() {
            "" => plural,
            subresource => format!("{plural}/{subresource}"),
        }
    }

    fn requests(&self, catalog: &Catalog) -> Vec<Request> {
        let resource = self.resource(catalog);
        let request = |verb: &String| {
            Request::resource(verb, &self.group, &resource).in_namespace(&self.namespace)
        };
        self.verbs.iter().map(request).collect()
    }

    fn note(&self, catalog: &Catalog) -> Option<String> {
        let Self { group, kind, .. } = self;
        let rule = self.user.is_none().then(|| {
            format!(
                "The owner is taken to be the {kind} that was being reconciled. The log names no account, so add this \
                 to the controller's role: `{{apiGroups: [\"{group}\"], resources: [{}], verbs: [{}]}}`.",
                self.resource(catalog),
                self.verbs.join(", ")
            )
        });
        let guess = (catalog.by_kind(group, kind).is_none())
            .then(|| format!("The plural of {kind} is a guess: pass its CRD with `-f`."));
        let sentences = Vec::from_iter(rule.into_iter().chain(guess));
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }
}

impl Escalation {
    /// The namespaces in which the write may have been made: those where the authorizer allows it. An empty
    /// name means all.
    fn namespaces<'a>(&'a self, policy: &'a Policy) -> Vec<&'a str> {
        let (None, Some(kind)) = (&self.namespace, self.kind.filter(|it| it.is_namespaced()))
        else {
            return vec![self.namespace.as_deref().unwrap_or_default()];
        };
        let may_write = |namespace: &&str| {
            let mut verbs = ["create", "update", "patch"].into_iter();
            verbs.any(|verb| policy.allows(&self.user, &on(verb, kind, &self.name, namespace)))
        };
        let own = policy.objects().filter(|binding| binding.names(&self.user));
        let own = IndexSet::<_>::from_iter(own.map(|binding| binding.namespace.as_str()));
        let own = Vec::from_iter(own.into_iter().filter(may_write));
        if own.is_empty() || own.contains(&"") {
            vec![""]
        } else {
            own
        }
    }

    /// Whether `escalate` or `bind` now lets the write skip the check.
    fn is_skipped(&self, policy: &Policy, namespace: &str) -> bool {
        let allows = |verb, kind, name| policy.allows(&self.user, &on(verb, kind, name, namespace));
        let Some(kind) = self.kind else {
            return false;
        };
        if !kind.is_binding() {
            // Had it been a `create`, the authorizer would have seen no name.
            return allows("escalate", kind, "");
        }
        let role = policy
            .get(kind, namespace, &self.name)
            .map(|it| &it.role_ref);
        match role.and_then(|role| Some((role.role_kind()?, &role.name))) {
            Some((kind, name)) => allows("bind", kind, name),
            None => {
                allows("bind", Kind::ClusterRole, "")
                    && (!kind.is_namespaced() || allows("bind", Kind::Role, ""))
            }
        }
    }
}

fn on(verb: &str, kind: Kind, name: &str, namespace: &str) -> Request {
    let request = Request::resource(verb, GROUP, kind.resource());
    request.named(name).in_namespace(namespace)
}

/// Drops the names and namespaces that a rule should not list.
fn widen(refusal: &mut Refusal) {
    let needs = &refusal.needs;
    let is_open = |values: IndexSet<&String>| {
        values.len() > MAX_LISTED || values.iter().any(|it| it.is_empty())
    };
    let is_generated = |it: &Request| generated::by_looks(it.base_resource(), &it.name).is_some();
    // A role's rules say themselves which names they are for.
    let any_name = !refusal.is_escalation
        && (is_open(needs.iter().map(|it| &it.name).collect()) || needs.iter().any(is_generated));
    let placed = needs.iter().filter(|it| !it.is_url());
    let any_namespace = is_open(placed.map(|it| &it.namespace).collect());
    let widened = needs.iter().cloned().map(|mut need| {
        if any_name {
            need.name.clear();
        }
        if any_namespace {
            need.namespace.clear();
        }
        need
    });
    refusal.needs = IndexSet::<_>::from_iter(widened).into_iter().collect();
}

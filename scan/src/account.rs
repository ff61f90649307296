//! Where an account would make a call.
//!
//! Where the source does not tell a call's namespace or name, the call is put where the account
//! holds the most of what it needs, and only a refusal there is a finding.

use rbacproof_code::{Action, SOME_NAME};
use rbacproof_model::Verb;
use rbacproof_rbac::{Grant, Manifests, Policy, Request, Rule, User, service_account_user};

use crate::companions::Companions;
use crate::places::{Name, Namespace, Place};
use crate::resources::{Resolved, Resources};

/// A cluster in which one form is installed.
#[derive(Clone, Copy)]
pub(crate) struct Cluster<'m> {
    pub manifests: &'m Manifests,
    pub policy: &'m Policy,
    pub resources: &'m Resources<'m>,
    pub companions: &'m Companions,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Account {
    pub namespace: String,
    pub name: String,
    pub user: User,
    /// The namespaces in which it has bindings.
    bound_in: Vec<String>,
    /// Whether it has some namespaced resource, other than events, in all namespaces.
    is_cluster_wide: bool,
}

/// Where a call is made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Spot {
    pub namespace: Namespace,
    /// Absent unless a rule grants the call only for some names.
    pub name: Option<String>,
    /// How many of the call's requests are refused there.
    pub refused: usize,
    /// Whether the call may as well be made in another namespace, where it is granted.
    pub is_one_of_several: bool,
}

/// A call, as the authorizer will be asked about it.
#[derive(Clone, Copy)]
pub(crate) struct Asked<'n> {
    pub action: &'n Action,
    pub resource: &'n Resolved,
    pub subresource: &'n str,
    /// The rules of the role that it binds, which the account must hold there too.
    pub binds: &'n [Rule],
}

impl Asked<'_> {
    pub(crate) fn requests(&self) -> Vec<Request> {
        let verbs = match self.action {
            Action::Informer | Action::CachedGet => vec![Verb::List, Verb::Watch],
            Action::Event => vec![Verb::Create, Verb::Patch],
            Action::Call(Verb::Apply) => vec![Verb::Patch, Verb::Create],
            Action::Call(verb)
            | Action::Read(verb)
            | Action::Lock(verb)
            | Action::Grant(verb, ..)
            | Action::Bind(verb, ..) => vec![*verb],
        };
        let resource = match self.subresource {
            "" => self.resource.plural.clone(),
            subresource => format!("{}/{subresource}", self.resource.plural),
        };
        let ask =
            |verb: Verb| Request::resource(verb.authorized_as(), &self.resource.group, &resource);
        verbs.into_iter().map(ask).collect()
    }

    /// Whether the authorizer sees a name in the request, so that a rule with `resourceNames` can allow it.
    pub(crate) fn may_be_named(&self, request: &Request) -> bool {
        let is_unnamed = matches!(&*request.verb, "create" | "deletecollection")
            && self.subresource.is_empty()
            && *self.action != Action::Call(Verb::Apply);
        !is_unnamed && *self.action != Action::Event
    }
}

pub(crate) fn requests_of(rule: &Rule) -> impl Iterator<Item = Request> {
    rule.api_groups.iter().flat_map(move |group| {
        let of_resource = move |resource| {
            rule.verbs
                .iter()
                .map(move |verb| Request::resource(verb, group, resource))
        };
        rule.resources.iter().flat_map(of_resource)
    })
}

impl Account {
    pub(crate) fn new(cluster: Cluster, namespace: &str, name: &str) -> Self {
        let user = User::named(service_account_user(namespace, name));
        let bindings = cluster
            .manifests
            .rbac()
            .iter()
            .filter(|binding| binding.names(&user));
        let mut bound_in = Vec::from_iter(bindings.map(|binding| binding.namespace.clone()));
        bound_in.retain(|bound| !bound.is_empty());
        bound_in.sort_by_key(|bound| (bound != namespace, bound.clone()));
        bound_in.dedup();
        let catalog = cluster.manifests.catalog();
        let rules = cluster
            .policy
            .held(&user, "")
            .filter_map(|grant| grant.rule());
        let is_cluster_wide = rules.flat_map(requests_of).any(|request| {
            let known = catalog.get(&request.api_group, &request.resource);
            match known {
                Some(known) => known.namespaced && known.plural != "events",
                None => matches!(&*request.verb, "watch" | "list" | "*"),
            }
        });
        Self {
            namespace: namespace.to_owned(),
            name: name.to_owned(),
            user,
            bound_in,
            is_cluster_wide,
        }
    }

    /// Whether it holds a permission in some namespace, for some name.
    pub(crate) fn may_somewhere(&self, policy: &Policy, request: &Request) -> bool {
        let places = self.bound_in.iter().map(String::as_str).chain([""]);
        let mut rules = places
            .flat_map(|place| policy.held(&self.user, place))
            .filter_map(|grant| grant.rule());
        rules.any(|rule| {
            rule.allows(
                &request
                    .clone()
                    .named(rule.resource_names.first().cloned().unwrap_or_default()),
            )
        })
    }

    /// Whether it may do anything to a resource.
    pub(crate) fn holds_any(&self, policy: &Policy, resource: &Resolved) -> bool {
        Rule::call_verbs().any(|verb| {
            self.may_somewhere(
                policy,
                &Request::resource(verb, &resource.group, &resource.plural),
            )
        })
    }

    /// Replaces each unknown name in `rules` with a name for which the account holds the rule.
    pub(crate) fn naming(&self, policy: &Policy, rules: &[Rule]) -> Vec<Rule> {
        let places = self.bound_in.iter().map(String::as_str).chain([""]);
        let held = Vec::from_iter(places.flat_map(|place| policy.held(&self.user, place)));
        let name = |mut rule: Rule| {
            if rule.resource_names == [SOME_NAME] {
                let mut names = held
                    .iter()
                    .filter_map(Grant::rule)
                    .flat_map(|own| &own.resource_names);
                let is_held = |request: Request| held.iter().any(|grant| grant.allows(&request));
                let name = names.find(|name| requests_of(&rule).all(|it| is_held(it.named(*name))));
                rule.resource_names = Vec::from_iter(name.cloned());
            }
            rule
        };
        rules.iter().cloned().map(name).collect()
    }

    /// The namespaces where a call may be made, the likeliest first.
    fn namespaces(&self, asked: Asked) -> Vec<Namespace> {
        let bound = self.bound_in.iter().cloned().map(Namespace::Named);
        let home = Namespace::Named(self.namespace.clone());
        match asked.action {
            _ if !asked.resource.is_namespaced => vec![Namespace::All],
            Action::Lock(_) => [home].into_iter().chain(bound).collect(),
            Action::Informer if self.is_cluster_wide => {
                [Namespace::All].into_iter().chain(bound).collect()
            }
            _ if self.is_cluster_wide => [Namespace::New].into_iter().chain(bound).collect(),
            _ => bound.chain([home]).collect(),
        }
    }

    /// Where to check a call: where it is refused, if its place has such a namespace.
    pub(crate) fn locate(&self, policy: &Policy, asked: Asked, place: &Place) -> Spot {
        let best = || {
            let spots = self
                .namespaces(asked)
                .into_iter()
                .map(|it| self.spot(policy, asked, it, &place.name));
            spots
                .min_by_key(|spot| spot.refused)
                .unwrap_or_else(|| self.spot(policy, asked, Namespace::All, &place.name))
        };
        let spots = place.namespaces.iter().map(|namespace| match namespace {
            Namespace::Unknown => best(),
            known => self.spot(policy, asked, known.clone(), &place.name),
        });
        let (mut refused, mut granted): (Vec<_>, Vec<_>) = spots.partition(|spot| spot.refused > 0);
        if granted.is_empty() {
            return if place.namespaces.contains(&Namespace::Unknown) {
                best()
            } else {
                refused.remove(0)
            };
        }
        // An install that grants nothing in all namespaces shows that it is not meant to watch them all.
        refused.retain(|spot| spot.namespace != Namespace::All || self.is_cluster_wide);
        match refused.into_iter().next() {
            Some(spot) => Spot {
                is_one_of_several: true,
                ..spot
            },
            None => granted.remove(0),
        }
    }

    pub(crate) fn spot(
        &self,
        policy: &Policy,
        asked: Asked,
        namespace: Namespace,
        name: &Name,
    ) -> Spot {
        let held = Vec::from_iter(policy.held(&self.user, namespace.as_str()));
        let allows = |request: &Request| held.iter().any(|grant| grant.allows(request));
        let mut spot = Spot {
            namespace,
            name: None,
            refused: 0,
            is_one_of_several: false,
        };
        for request in asked
            .requests()
            .into_iter()
            .filter(|request| !allows(request))
        {
            let allows_named = |name: &&String| {
                asked.may_be_named(&request) && allows(&request.clone().named(*name))
            };
            let granted = held
                .iter()
                .filter_map(Grant::rule)
                .flat_map(|rule| &rule.resource_names)
                .find(allows_named);
            let used = match name {
                Name::None => None,
                Name::Given(own) => granted.and(Some(own)),
                Name::Unknown => granted,
            };
            spot.refused += usize::from(used.filter(allows_named).is_none());
            spot.name = spot.name.or(used.cloned());
        }
        let passed_on = match asked.action {
            Action::Grant(_, rules) => rules,
            _ => asked.binds,
        };
        spot.refused += policy
            .uncovered(&self.user, spot.namespace.as_str(), passed_on)
            .len();
        spot
    }

    /// Whether a call that is not for leader election is allowed only by the leader election role.
    pub(crate) fn borrows_from_election(&self, policy: &Policy, asked: Asked, spot: &Spot) -> bool {
        let (Namespace::Named(namespace), true) = (&spot.namespace, self.is_cluster_wide) else {
            return false;
        };
        let is_for_election = |grant: &Grant| {
            grant
                .role()
                .is_some_and(|role| role.name.contains("leader") || role.name.contains("election"))
        };
        let others = Vec::from_iter(
            policy
                .held(&self.user, namespace)
                .filter(|grant| !is_for_election(grant)),
        );
        let is_borrowed = |request: &Request| !others.iter().any(|grant| grant.allows(request));
        !matches!(asked.action, Action::Lock(_))
            && spot.refused == 0
            && spot.name.is_none()
            && asked.requests().iter().any(is_borrowed)
    }
}

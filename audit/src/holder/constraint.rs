//! The requests that an identity may make under constrained impersonation.

use rbacproof_rbac::{Impersonation, Manifests, Request, Rule};

use super::{Held, Holder, Scope};

/// The rules of the impersonator that have an `impersonate-on` verb of one mode.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Constraint<'a> {
    pub mode: Impersonation,
    rules: Vec<(Scope<'a>, &'a Rule)>,
}

impl<'a> Constraint<'a> {
    /// `None` if the holder may make no request in this mode.
    pub(crate) fn of(holder: &Holder<'a>, mode: Impersonation) -> Option<Self> {
        let verbs = Vec::from_iter(Rule::call_verbs().map(|verb| mode.on(verb)));
        let counts = |held: &&Held<'_>| {
            let mut own = held.rule.verbs.iter();
            own.any(|verb| verb == "*" || verbs.contains(verb))
        };
        let held = holder.held.iter().filter(counts);
        let rules = Vec::from_iter(held.map(|held| (held.scope, held.rule)));
        (!rules.is_empty()).then_some(Self { mode, rules })
    }

    pub(crate) fn scopes(&self) -> impl Iterator<Item = Scope<'a>> {
        self.rules.iter().map(|(scope, _)| *scope)
    }

    pub(crate) fn rules(&self) -> impl Iterator<Item = &'a Rule> {
        self.rules.iter().map(|(_, rule)| *rule)
    }

    /// Whether it lets the request through, everywhere in `scope`.
    pub(crate) fn allows(&self, request: &Request, scope: Scope<'_>) -> bool {
        let allows = |verb: &str| {
            let on = self.on(request, verb);
            (self.rules.iter()).any(|(own, rule)| own.contains(scope) && rule.allows(&on))
        };
        match request.verb.as_str() {
            "*" => Rule::call_verbs().all(allows),
            verb if Rule::call_verbs().any(|it| it == verb) => allows(verb),
            // Impersonation cannot be nested. Verbs such as `bind` are checked against the impersonated
            // identity alone.
            verb => !verb.starts_with("impersonate"),
        }
    }

    /// For each rule, a permission that it grants the impersonator, and where.
    pub(crate) fn examples(&self) -> impl Iterator<Item = (Request, Scope<'a>)> {
        self.rules.iter().filter_map(|(scope, rule)| {
            let mut requests = calls(&[rule]).into_iter().map(|it| self.on(&it, &it.verb));
            Some((requests.find(|it| rule.allows(it))?, *scope))
        })
    }

    /// The calls that `held` grants and this lets through, each in its namespace.
    pub(crate) fn shared_with(&self, held: &Held<'_>) -> Vec<Request> {
        let mut shared = Vec::new();
        for (own, rule) in &self.rules {
            let namespace = match (own.contains(held.scope), held.scope.contains(*own)) {
                (true, _) => held.scope.namespace(),
                (_, true) => own.namespace(),
                _ => continue,
            };
            let calls = calls(&[rule, held.rule]).into_iter();
            let calls =
                calls.filter(|it| held.rule.allows(it) && rule.allows(&self.on(it, &it.verb)));
            shared.extend(calls.map(|it| it.in_namespace(namespace)));
        }
        shared
    }

    fn on(&self, request: &Request, verb: &str) -> Request {
        let mut on = request.clone();
        on.verb = self.mode.on(verb);
        on
    }
}

/// A sentence, if the manifests grant constrained impersonation and their version does not have it yet.
pub fn dormant_impersonation(manifests: &Manifests) -> Option<String> {
    let rules = manifests.rbac().iter().flat_map(|role| &role.rules);
    let mut verbs = rules.flat_map(|rule| &rule.verbs);
    let verb = verbs.find(|verb| Impersonation::from_verb(verb).is_some())?;
    let release = manifests.release();
    (!release.has_constrained_impersonation()).then(|| {
        format!("`{verb}` grants nothing in Kubernetes {release}. To see what it will, pass `--kubernetes 1.36`.")
    })
}

/// Every call that is made up of the groups, resources and names in `rules`.
fn calls(rules: &[&Rule]) -> Vec<Request> {
    let names = rules.iter().flat_map(|rule| &rule.resource_names);
    let names = Vec::from_iter([""].into_iter().chain(names.map(String::as_str)));
    let mut calls = Vec::new();
    for group in rules.iter().flat_map(|rule| &rule.api_groups) {
        for resource in rules.iter().flat_map(|rule| &rule.resources) {
            for verb in Rule::call_verbs() {
                let call = Request::resource(verb, group, resource);
                calls.extend(names.iter().map(|name| call.clone().named(*name)));
            }
        }
    }
    calls
}

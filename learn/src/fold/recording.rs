//! Takes in observed calls one by one. Its size grows with the distinct calls alone.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;
use rbacproof_model::{Address, Verb};
use rbacproof_rbac::{Catalog, Policy, User};

use super::{Focus, belongs_to, concerns};
use crate::generated;
use crate::observed::{Answer, History, Observed, Time};

/// Far more than a protocol could hold, but it keeps memory bounded.
pub(crate) const MAX_CALLS: usize = 50_000;
/// The most groups of a user.
const MAX_GROUPS: usize = 1000;

/// The calls of the users in focus, and what others made for the tenant.
pub(crate) struct Recording {
    pub focus: Focus,
    /// The users to learn, and then those that they impersonated, each with its extra groups.
    pub users: IndexMap<String, BTreeSet<String>>,
    pub calls: IndexMap<Observed, History>,
    pub creations: IndexMap<Address, Creation>,
    /// Calls that the server received, and whose answer was not seen.
    pub unanswered: Vec<(Observed, Time)>,
    /// When others made each namespace.
    pub new_namespaces: HashMap<String, Time>,
    /// When a test deleted the tenant's namespace, or others one of its custom objects.
    pub removals: BTreeSet<Time>,
    default_policy: Policy,
}

/// An object of the tenant, created by a user who is not being learned.
pub(crate) struct Creation {
    pub by: String,
    pub call: Observed,
    pub time: Time,
}

impl Recording {
    pub(crate) fn new(focus: Focus) -> Self {
        let users = focus.users.iter().cloned();
        Self {
            users: users.map(|user| (user, BTreeSet::new())).collect(),
            focus,
            calls: IndexMap::new(),
            creations: IndexMap::new(),
            unanswered: Vec::new(),
            new_namespaces: HashMap::new(),
            removals: BTreeSet::new(),
            default_policy: Policy::bootstrap(),
        }
    }

    /// The user's number.
    pub(crate) fn enrol<'a>(
        &mut self,
        name: &str,
        groups: impl Iterator<Item = &'a String>,
    ) -> usize {
        let entry = self.users.entry(name.to_owned());
        let number = entry.index();
        let known = entry.or_default();
        known.extend(groups.take(MAX_GROUPS.saturating_sub(known.len())).cloned());
        number
    }

    /// Adds a call of a learned user, with its answer if one was seen.
    pub(crate) fn add(&mut self, mut call: Observed, time: Time, answer: Option<Answer>) {
        let is_open = || {
            self.default_policy
                .allows(&User::named("anyone"), &call.request())
        };
        if call.address.resource.is_empty() && is_open() {
            return;
        }
        let is_of = |tenant: &String| concerns(tenant, &call.address);
        if !is_of(&self.focus.tenant) && self.focus.more_tenants.iter().any(is_of) {
            return;
        }
        if let Some((caller, _)) = self.users.get_index(call.user) {
            self.fold_name(&mut call, caller);
        }
        let Some(answer) = answer else {
            return self.unanswered.push((call, time));
        };
        if answer.code < 300
            && call.removes()
            && call.address == Address::of_namespace(&self.focus.tenant)
        {
            self.note_removal(time);
        }
        let history = History::answered(&call, time, answer);
        self.calls.entry(call).or_insert(history).merge(history);
    }

    /// Adds a call by a user who is not being learned, which succeeded with `code`.
    pub(crate) fn add_other(&mut self, by: &str, mut call: Observed, time: Time, code: u16) {
        self.fold_name(&mut call, by);
        let object = &call.address;
        let is_custom = Catalog::shared()
            .get(&object.api_group, &object.resource)
            .is_none();
        if call.removes()
            && (object.is_namespace() || is_custom)
            && belongs_to(&self.focus.tenant, object)
            && !is_control_plane(by)
        {
            self.note_removal(time);
        }
        if code != 201 {
            return;
        }
        if call.stores() && object.is_namespace() && self.new_namespaces.len() < MAX_CALLS {
            self.new_namespaces.insert(object.name.clone(), time);
        }
        let known = self.creations.get(&call.address);
        if call.stores()
            && belongs_to(&self.focus.tenant, &call.address)
            && known.is_none_or(|known| time < known.time)
            && self.creations.len() < MAX_CALLS
        {
            let (by, call) = (by.to_owned(), call.with_verb(Verb::Create));
            self.creations
                .insert(call.address.clone(), Creation { by, call, time });
        }
    }

    fn note_removal(&mut self, time: Time) {
        if self.removals.len() < MAX_CALLS {
            self.removals.insert(time);
        }
    }

    /// Marks the name as generated, if it looks so.
    fn fold_name(&self, call: &mut Observed, caller: &str) {
        let verb = call.verb_name();
        if verb == "impersonate" || rbacproof_rbac::Impersonation::from_verb(verb).is_some() {
            return;
        }
        let (target, tenant) = (&mut call.address, &self.focus.tenant);
        if target.is_namespace() {
            // Tests often let the server name the tenant.
            if generated::if_suffixed(tenant).as_ref() == Some(&target.name) {
                target.name.clone_from(tenant);
            }
            return;
        }
        // A name with a hash is usually stable if it is in the program's own namespace, or at cluster scope.
        let is_own = User::named(caller)
            .service_account()
            .is_some_and(|(own, _)| own == target.namespace);
        let is_settled = (is_own || target.namespace.is_empty())
            && !matches!(&*target.resource, "pods" | "events");
        if !is_settled
            && !target.name.ends_with(tenant)
            && let Some(name) = generated::by_looks(&target.resource, &target.name)
        {
            target.name = name;
        }
    }
}

pub(super) fn is_control_plane(user: &str) -> bool {
    let name = user.strip_prefix("system:").unwrap_or_default();
    let starts = ["serviceaccount:kube-system:", "kube-", "node:", "apiserver"];
    starts.iter().any(|start| name.starts_with(start))
}

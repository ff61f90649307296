//! Whether workloads, ServiceAccounts and the subjects of bindings refer to the same accounts.

use indexmap::IndexSet;
use rbacproof_source::yaml::Node;

use super::{Miswiring, is_alike};
use crate::api::subject::{SERVICE_ACCOUNT, USER};
use crate::hint::{Context, Hint, Mistake};
use crate::{Object, Request, Subject, User, Workload, service_account_user};

/// A namespace and a name.
type Account<'a> = (&'a str, &'a str);

pub(super) struct Accounts<'a> {
    context: Context<'a>,
    workloads: Vec<Workload<'a>>,
    /// Those that the manifests create.
    made: IndexSet<Account<'a>>,
    /// Those that workloads run as.
    used: IndexSet<Account<'a>>,
    /// Those that bindings name.
    bound: IndexSet<Account<'a>>,
}

impl<'a> Accounts<'a> {
    pub(super) fn new(context: Context<'a>) -> Self {
        let manifests = context.manifests;
        let workloads = manifests.workloads();
        let made = manifests
            .others()
            .iter()
            .filter(|own| own.kind == SERVICE_ACCOUNT && own.api_group.is_empty());
        let subjects = manifests.rbac().iter().flat_map(|binding| {
            binding
                .subjects
                .iter()
                .filter_map(|subject| account(binding, subject))
        });
        Self {
            context,
            made: made.map(|own| (&*own.namespace, &*own.name)).collect(),
            used: workloads
                .iter()
                .map(|own| (own.namespace, own.service_account))
                .collect(),
            bound: subjects.collect(),
            workloads,
        }
    }

    /// The subjects that name an account which nothing makes or uses.
    pub(super) fn subjects(&self) -> Vec<Mistake<'a>> {
        let namespaces: IndexSet<_> = self.made.iter().map(|(namespace, _)| *namespace).collect();
        let all = self
            .context
            .manifests
            .rbac()
            .iter()
            .flat_map(|binding| (0..binding.subjects.len()).map(move |index| (binding, index)));
        all.filter_map(|(binding, index)| self.subject(binding, index, &namespaces))
            .collect()
    }

    fn subject(
        &self,
        binding: &'a Object,
        index: usize,
        namespaces: &IndexSet<&str>,
    ) -> Option<Mistake<'a>> {
        let named @ (namespace, name) = account(binding, &binding.subjects[index])?;
        if self.made.contains(&named) || self.used.contains(&named) {
            return None;
        }
        let is_listed = |own: &Account| {
            binding
                .subjects
                .iter()
                .any(|it| account(binding, it) == Some(*own))
        };
        let own = || {
            self.used
                .iter()
                .chain(&self.made)
                .filter(|own| !is_listed(own))
        };
        let is_unbound = |own: &Account| !self.bound.contains(own);
        // An account that may make others is not what a binding for one of those was meant to name.
        let may_make_it = |own: &Account| {
            let create = Request::resource("create", "", "serviceaccounts").in_namespace(namespace);
            !is_unbound(own)
                && self
                    .context
                    .policy
                    .allows(&User::named(service_account_user(own.0, own.1)), &create)
        };
        let own = || own().filter(|own| !may_make_it(own));
        // Every namespace has a `default`, so that name alone is weak evidence.
        let moved = own().find(|own| own.1 == name && (name != "default" || is_unbound(own)));
        let renamed = || {
            own().find(|own| {
                own.0 == namespace
                    && is_alike(own.1, name)
                    && (is_unbound(own) || crate::query::miss::is_typo_of(own.1, name))
            })
        };
        let message = format!(
            "the binding names ServiceAccount {namespace}/{name}, which the manifests do not create"
        );
        let mistake =
            |id, key| Mistake::new(id, message, binding, &format!("subjects/{index}/{key}"));
        let Some(&(home, meant)) = moved.or_else(renamed) else {
            let help = "if something else creates that account, all is well; if not, add it or correct the name";
            let is_at_home =
                namespaces.contains(namespace) && name != "default" && namespace != "kube-system";
            return is_at_home.then(|| mistake("subject-mismatch", "name").help(help).uncertain());
        };
        let mistake = match moved {
            Some(_) => mistake("subject-namespace", "namespace"),
            None => mistake("subject-mismatch", "name"),
        };
        let meant = Subject::of(&User::named(service_account_user(home, meant)));
        let mistake = mistake
            .help(format!("name {meant}"))
            .changing(binding, |binding| binding.subjects[index] = meant);
        let is_placed = moved.is_none() || self.context.is_placed(home);
        Some(if is_placed {
            mistake
        } else {
            mistake.uncertain().help(format!(
                "if the manifests are installed in `{namespace}`, pass `-n {namespace}`"
            ))
        })
    }

    /// The workloads whose account is not made, or is bound to nothing.
    pub(super) fn workloads(&self) -> impl Iterator<Item = Miswiring> {
        self.workloads
            .iter()
            .filter_map(|workload| self.absent(workload).or_else(|| self.unbound(workload)))
    }

    fn absent(&self, workload: &Workload) -> Option<Miswiring> {
        let used @ (namespace, name) = (workload.namespace, workload.service_account);
        if name == "default" || self.made.contains(&used) {
            return None;
        }
        let mut spare = self.made.iter().filter(|own| !self.used.contains(*own));
        let meant = spare.find(|own| {
            own.1 == name
                || (own.0 == namespace && (is_alike(own.1, name) || own.1 == workload.name))
        });
        let message = format!(
            "{} `{}` runs as ServiceAccount {namespace}/{name}, which the manifests do not create",
            workload.kind, workload.name
        );
        let help = match meant {
            Some((home, meant)) => format!(
                "they create {home}/{meant}, which nothing runs as; no pod starts without its account"
            ),
            None => "if something else creates that account, all is well; no pod starts without it"
                .to_owned(),
        };
        let is_placed = |home: &str| {
            home == namespace
                || [home, namespace]
                    .iter()
                    .all(|own| self.context.is_placed(own))
        };
        Some(Miswiring {
            hint: Hint::new("account-missing", message, workload.span.clone(), help),
            is_certain: meant.is_some_and(|(home, _)| is_placed(home)),
        })
    }

    fn unbound(&self, workload: &Workload) -> Option<Miswiring> {
        let used @ (namespace, name) = (workload.namespace, workload.service_account);
        let spec = workload.template.get("spec");
        let has_token = spec
            .and_then(|spec| spec.get("automountServiceAccountToken"))
            .and_then(Node::as_bool)
            != Some(false);
        let user = workload.user();
        let objects = self.context.manifests.rbac();
        // A subject that misses the account has been reported already.
        let is_missed = self.bound.iter().any(|own| {
            !self.made.contains(own)
                && !self.used.contains(own)
                && (own.1 == name || (own.0 == namespace && is_alike(own.1, name)))
        });
        if self.bound.contains(&used)
            || !has_token
            || is_missed
            || objects.iter().any(|binding| binding.names(&user))
        {
            return None;
        }
        let is_spare = |own: &&Account| self.bound.contains(*own) && !self.used.contains(*own);
        let is_for_it = |own: &&Account| {
            own.0 == namespace
                && (own.1 == workload.name
                    || (self.workloads.len() == 1 && is_alike(own.1, workload.name)))
        };
        let forgotten = self
            .made
            .iter()
            .filter(is_spare)
            .find(is_for_it)
            .filter(|_| name == "default");
        let mistaken = objects.iter().find(|binding| {
            binding
                .subjects
                .iter()
                .any(|own| own.kind == USER && own.name == name)
        });
        let is_named_for_it = |role: &&Object| {
            !role.kind.is_binding()
                && [name, &format!("{name}-role")].contains(&&*role.name)
                && self.context.is_idle(role)
        };
        let (help, is_certain) = match (forgotten, mistaken, objects.iter().find(is_named_for_it)) {
            (Some((_, meant)), ..) => (
                format!(
                    "set `serviceAccountName: {meant}`, which is bound and which nothing runs as"
                ),
                true,
            ),
            (_, Some(binding), _) => (
                format!("{binding} names a User `{name}`: make that subject a ServiceAccount"),
                true,
            ),
            (.., Some(role)) => (format!("bind it to {role}, which nothing binds"), true),
            _ if name == "default" || objects.is_empty() => return None,
            _ => (
                "if the program makes no API call, all is well".to_owned(),
                false,
            ),
        };
        let message = format!(
            "{} `{}` runs as ServiceAccount {namespace}/{name}, which no binding names",
            workload.kind, workload.name
        );
        let hint = Hint::new("account-unbound", message, workload.span.clone(), help);
        Some(Miswiring { hint, is_certain })
    }
}

fn account<'a>(binding: &'a Object, subject: &'a Subject) -> Option<Account<'a>> {
    let namespace = subject.account_namespace(&binding.namespace)?;
    (subject.kind == SERVICE_ACCOUNT).then_some((namespace, &subject.name))
}

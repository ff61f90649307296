//! The calls of a cluster's controllers, as protocols.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use rbacproof_model::build::{Actor, Condition, Draft, On, OnError, Step, literal};
use rbacproof_model::{Address, Verb};
use rbacproof_rbac::{MASTERS, Manifest, Manifests, Policy, Request, User};
use rbacproof_source::{Diagnostic, Span, ids};

use super::{Deliverer, Delivery, GitOps, argocd, flux, implied_rbac, items, kyverno, text};
use crate::installer::{INSTALL, UNINSTALL};
use crate::{Installation, Rendering};

/// A controller's workload.
pub(super) struct Controller {
    pub user: String,
    words: Vec<String>,
}

impl Controller {
    /// The first container for which `is_it` holds, given its image without the tag, and its command line.
    pub(super) fn find(
        manifests: &Manifests,
        is_it: impl Fn(&str, &[&str]) -> bool,
    ) -> Option<Self> {
        manifests.workloads().iter().find_map(|workload| {
            let mut lines = workload.containers.iter().map(|it| {
                (
                    it.image.split('@').next().unwrap_or_default(),
                    [&it.command[..], &it.args].concat(),
                )
            });
            let (_, words) = lines.find(|(image, words)| {
                is_it(
                    image
                        .rsplit_once(':')
                        .filter(|it| !it.1.contains('/'))
                        .map_or(image, |it| it.0),
                    words,
                )
            })?;
            Some(Self {
                user: workload.user().name().to_owned(),
                words: words.into_iter().map(String::from).collect(),
            })
        })
    }

    /// The last value of a flag, which is empty for one with no value.
    pub(super) fn flag(&self, name: &str) -> Option<&str> {
        self.words
            .iter()
            .enumerate()
            .rev()
            .find_map(
                |(index, word)| match word.strip_prefix("--")?.strip_prefix(name)? {
                    "" => Some(
                        self.words
                            .get(index + 1)
                            .filter(|it| !it.starts_with('-'))
                            .map_or("", String::as_str),
                    ),
                    rest => rest.strip_prefix('='),
                },
            )
    }
}

/// How a delivery is applied.
pub(super) struct Plan {
    pub how: Installation,
    /// The user of the controller, which impersonates that of `how` if that is another.
    pub controller: String,
    /// Whether it deletes the objects that it no longer applies.
    pub removes: bool,
}

/// Some calls of a controller.
pub struct Check {
    /// What they are for, as in `Kustomization shop/web`.
    pub title: String,
    /// Where that is written.
    pub span: Span,
    /// The calls.
    pub draft: Draft,
    /// What the cluster holds before them.
    pub existing: Manifests,
    /// What must also be so for a refusal to happen.
    pub when: Option<String>,
    /// The users whose permissions come from the ClusterRoles with a label, each with that label.
    pub labels: Vec<(String, String)>,
    /// Whether the calls list every kind, so that their refusals are best told as one.
    pub lists_every_kind: bool,
}

impl Check {
    /// What must happen for a task to run, unless it runs in any case.
    pub fn occasion(task: &str) -> Option<&'static str> {
        match task {
            UNINSTALL => Some("an object is removed"),
            _ if task.starts_with("upgrade") => Some("an object changes"),
            _ => None,
        }
    }
}

/// All that there is to check in a cluster.
#[derive(Default)]
pub struct Checks {
    /// The calls of each account that may not do everything.
    pub calls: Vec<Check>,
    /// The deliveries that a controller refuses by itself.
    pub refusals: Vec<Diagnostic>,
    /// What could not be checked, by `KIND.GROUP`.
    pub unchecked: BTreeMap<String, Vec<Diagnostic>>,
    /// The user that applies each delivery, if that is known.
    pub users: Vec<Option<String>>,
}

fn may_do_anything(policy: &Policy, user: &str) -> bool {
    policy.allows(&User::named(user), &Request::resource("*", "*", "*"))
}

/// The condition of a refusal, if the user is bound to a role that is installed elsewhere.
fn absent_role(policy: &Policy, user: &User, namespace: &str) -> Option<String> {
    let binding = policy.dangling(user, namespace).next()?;
    Some(format!(
        "the role `{}`, which is not in the repository, does not grant it",
        binding.role_ref.name
    ))
}

impl GitOps {
    /// `all` is [`Self::manifests`].
    pub fn checks(&self, all: &Manifests) -> Checks {
        let mut checks = Checks::default();
        let (settings, argo) = (argocd::Settings::of(self), argocd::controller(all));
        let of_flux =
            [Deliverer::Kustomization, Deliverer::HelmRelease].map(|it| flux::controller(all, it));
        let plans = Vec::from_iter(self.deliveries.iter().map(|delivery| {
            let plan = match (delivery.deliverer, &of_flux, &argo) {
                (Deliverer::Kustomization, [Some(it), _], _)
                | (Deliverer::HelmRelease, [_, Some(it)], _) => flux::plan(it, delivery).map(Some),
                (Deliverer::Application, _, Some(it)) => settings.plan(self, it, delivery),
                _ => Ok(None),
            };
            let refusal = |why| {
                Diagnostic::warning(
                    ids::NEVER_APPLIED,
                    format!("{} is never applied: {why}", delivery.title()),
                )
                .at(&delivery.span)
                .help("no permission helps")
            };
            plan.map_err(|why| checks.refusals.push(refusal(why)))
        }));
        checks.users = plans
            .iter()
            .map(|it| Some(it.as_ref().ok()?.as_ref()?.how.user.clone()))
            .collect();

        let implied = implied_rbac(all, None).0;
        let at_first = self
            .base
            .joined(&self.root, |it| matches!(it, Manifest::Rbac(_)))
            .policy();
        for (index, (delivery, plan)) in self.deliveries.iter().zip(plans).enumerate() {
            let (kind, group) = delivery.deliverer.kind();
            let mut doubt = |why: String| {
                checks
                    .unchecked
                    .entry(format!("{kind}.{group}"))
                    .or_default()
                    .push(
                        Diagnostic::error(format!("{} {why}", delivery.title())).at(&delivery.span),
                    )
            };
            let remote = delivery.content.remote.as_deref();
            let plan = match plan {
                Ok(Some(plan))
                    if !remote.is_some_and(|it| {
                        it.ends_with("cluster") || it.ends_with("known source")
                    }) =>
                {
                    plan
                }
                Ok(_) => {
                    doubt(format!(
                        "applies {} as an account that is not known",
                        remote.unwrap_or("its objects")
                    ));
                    continue;
                }
                Err(()) => continue,
            };
            let is_free = |policy: &Policy| {
                may_do_anything(policy, &plan.how.user) && may_do_anything(policy, &plan.controller)
            };
            if is_free(&at_first) {
                continue;
            }
            let existing = self
                .before(index, &plan, &checks.users)
                .including(implied.iter().cloned());
            if !is_free(&existing.policy()) {
                remote
                    .into_iter()
                    .for_each(|it| doubt(format!("applies {it} as {}", plan.how.user)));
                checks
                    .calls
                    .push(self.check_of(delivery, plan, existing, all));
            }
        }
        if let Some(controller) = argo.filter(|_| {
            self.deliveries
                .iter()
                .any(|it| it.deliverer == Deliverer::Application)
        }) {
            checks.calls.extend(self.cache(&settings, &controller, all));
        }
        self.add_policies(all, &mut checks);
        checks
    }

    /// The deliveries that cannot come before one: those that it applies, that depend on it, or whose account only such a one binds.
    fn after(&self, first: usize, users: &[Option<String>]) -> HashSet<usize> {
        let mut later = HashSet::from([first]);
        let mut open = vec![first];
        while let Some(index) = open.pop() {
            let earlier = &self.deliveries[index];
            let bound = Vec::from_iter(earlier.content.manifests.rbac().iter().flat_map(|it| {
                it.subjects
                    .iter()
                    .filter_map(|subject| subject.user_name(&it.namespace))
            }));
            for (number, delivery) in self.deliveries.iter().enumerate() {
                let is_on_it = |it| {
                    text(it, "/name") == Some(&earlier.name)
                        && text(it, "/namespace").unwrap_or(&delivery.namespace)
                            == earlier.namespace
                };
                let depends = delivery.deliverer == earlier.deliverer
                    && items(&delivery.spec["dependsOn"]).iter().any(is_on_it);
                let needs_grant = || {
                    users[number]
                        .as_ref()
                        .filter(|it| bound.contains(it))
                        .is_some_and(|user| {
                            let (user, others) = (
                                User::named(user),
                                self.deliveries
                                    .iter()
                                    .enumerate()
                                    .filter(|(it, _)| !later.contains(it)),
                            );
                            !self
                                .root
                                .iter()
                                .chain(others.map(|(_, it)| &it.content.manifests))
                                .flat_map(Manifests::rbac)
                                .any(|it| it.names(&user))
                        })
                };
                if !later.contains(&number)
                    && (delivery.parent == Some(index) || depends || needs_grant())
                {
                    later.insert(number);
                    open.push(number);
                }
            }
        }
        later
    }

    /// What can be there when a delivery is applied, as far as that bears on its permissions.
    fn before(&self, index: usize, plan: &Plan, users: &[Option<String>]) -> Manifests {
        let (later, delivery) = (self.after(index, users), &self.deliveries[index]);
        let earlier = self
            .deliveries
            .iter()
            .enumerate()
            .filter(|(it, _)| !later.contains(it));
        let own = &delivery.content.manifests;
        let mut namespaces = own.namespaces();
        namespaces.extend(
            ["", &delivery.namespace, &plan.how.namespace]
                .into_iter()
                .chain(plan.how.storage_namespace.as_deref()),
        );
        let user = User::named(&plan.how.user);
        namespaces.extend(user.service_account().map(|it| it.0));
        let applied = HashSet::<_>::from_iter(
            own.others()
                .iter()
                .map(|it| (&it.kind, &it.namespace, &it.name)),
        );
        self.base.joined(
            self.root
                .iter()
                .chain(earlier.map(|(_, it)| &it.content.manifests)),
            |it| match it {
                Manifest::Rbac(object) => namespaces.contains(&*object.namespace),
                Manifest::Other(it) => {
                    it.kind == "Namespace" && namespaces.contains(&*it.name)
                        || applied.contains(&(&it.kind, &it.namespace, &it.name))
                }
            },
        )
    }

    fn check_of(
        &self,
        delivery: &Delivery,
        Plan {
            mut how,
            controller,
            removes,
        }: Plan,
        existing: Manifests,
        all: &Manifests,
    ) -> Check {
        let rendering = Rendering {
            manifests: delivery.content.manifests.clone(),
            lookups: Vec::new(),
        };
        how.existing = self.base.joined([all], |_| false);
        let mut draft = how.draft_of(&rendering, &rendering, |task| removes || task != UNINSTALL);
        let user = User::named(&how.user);
        if let Some((namespace, name)) = user.service_account().filter(|_| how.user != controller) {
            let rule = Request::resource("impersonate", "", "serviceaccounts")
                .named(literal(name))
                .to_rule();
            let asks = Step::review(Some(&literal(&controller)), &literal(namespace), &[rule])
                .fails_on(On::Denied)
                .on_error(OnError::Abort);
            let mut server =
                Actor::new("api-server").with_task(INSTALL, vec![asks.at(&delivery.span)]);
            server.groups.push(MASTERS.to_owned());
            let name = draft.add_actor("impersonation", server);
            draft
                .goals
                .push((name.clone(), Condition::done(&name, INSTALL)));
        }
        let is_made = |(namespace, name)| {
            name == "default" || self.find("ServiceAccount", namespace, name).is_some()
        };
        let is_named = all.rbac().iter().any(|it| it.names(&user));
        let policy = existing.policy();
        let absent_role = absent_role(&policy, &user, &how.namespace);
        let elsewhere = (!is_named && !user.service_account().is_some_and(is_made))
            .then(|| "the account is granted nothing outside the repository".to_owned());
        let in_part = delivery
            .content
            .problem
            .as_ref()
            .map(|_| "the objects are as they were read, in part".to_owned());
        let is_defaulted = delivery.deliverer != Deliverer::Application
            && how.user != controller
            && delivery.text("/serviceAccountName").is_none();
        Check {
            title: delivery.title()
                + if is_defaulted {
                    ", which names no `serviceAccountName`"
                } else {
                    ""
                },
            span: delivery.span.clone(),
            draft,
            when: absent_role.or(elsewhere).or(in_part),
            existing,
            labels: Vec::new(),
            lists_every_kind: false,
        }
    }

    /// Argo CD lists every kind before it syncs anything, so one refusal stops every Application.
    fn cache(
        &self,
        settings: &argocd::Settings,
        controller: &Controller,
        all: &Manifests,
    ) -> Vec<Check> {
        let (policy, user) = (all.policy(), User::named(&controller.user));
        let confined = settings.confinement.as_ref();
        let mut refused = BTreeMap::<_, Vec<_>>::new();
        for resource in settings.cached(all) {
            let everywhere = BTreeSet::from([String::new()]);
            for namespace in confined
                .filter(|_| resource.namespaced)
                .map_or(&everywhere, |it| &it.1)
            {
                let is_allowed = |verb| {
                    policy.allows(
                        &user,
                        &Request::resource(verb, &resource.group, &resource.plural)
                            .in_namespace(namespace),
                    )
                };
                let address =
                    Address::new(&resource.group, &resource.plural, &literal(namespace), "");
                let steps = [(Verb::List, OnError::Retry), (Verb::Watch, OnError::Ignore)]
                    .into_iter()
                    .filter(|(verb, _)| !is_allowed(verb.name()));
                refused
                    .entry(namespace.clone())
                    .or_default()
                    .extend(steps.map(|(verb, then)| Step::new(verb, &address).on_error(then)));
            }
        }
        let first = self
            .deliveries
            .iter()
            .find(|it| it.deliverer == Deliverer::Application);
        let span = confined.map(|it| &it.0.span).or(first.map(|it| &it.span));
        let checks = refused
            .into_iter()
            .filter(|(_, steps)| !steps.is_empty())
            .filter_map(|(namespace, steps)| {
                let mut draft = Draft::new("cache");
                let name = draft.add_actor(
                    "argocd",
                    Actor::new(&literal(&controller.user)).with_task("cache", steps),
                );
                draft
                    .goals
                    .push(("synced".to_owned(), Condition::done(&name, "cache")));

                Some(Check {
                    title: "the cache of Argo CD, without which no Application is synced"
                        .to_owned(),
                    span: span?.clone(),
                    draft,
                    existing: self
                        .base
                        .joined([all], |it| matches!(it, Manifest::Rbac(_))),
                    when: absent_role(&policy, &user, &namespace),
                    labels: Vec::new(),
                    lists_every_kind: true,
                })
            });
        checks.collect()
    }

    fn add_policies(&self, all: &Manifests, checks: &mut Checks) {
        let mut doubt = |policy: &rbacproof_rbac::Other| {
            let message = format!(
                "{} {} generates objects that are not known before it runs",
                policy.kind, policy.name
            );
            checks
                .unchecked
                .entry(format!("{}.{}", policy.kind, policy.api_group))
                .or_default()
                .push(Diagnostic::error(message).at(&policy.span));
        };
        all.others()
            .iter()
            .filter(|it| it.kind.ends_with("GeneratingPolicy"))
            .for_each(&mut doubt);
        let Some(controllers) = kyverno::controllers(all) else {
            return;
        };
        let users = [
            ("background", Some(&controllers.0)),
            ("admission", controllers.1.as_ref()),
        ];
        for (policy, generations) in kyverno::policies(all) {
            let (draft, is_short) = kyverno::draft(all, policy, &generations, &controllers);
            if is_short {
                doubt(policy);
            }
            checks.calls.extend(draft.map(|draft| {
                Check {
                    title: format!(
                        "{} {}, which gives up after five tries",
                        policy.kind, policy.name
                    ),
                    span: policy.span.clone(),
                    draft,
                    existing: self
                        .base
                        .joined([all], |it| matches!(it, Manifest::Rbac(_))),
                    when: absent_role(&all.policy(), &User::named(&controllers.0.user), ""),
                    labels: users
                        .iter()
                        .filter_map(|(name, it)| Some(((*it)?.user.clone(), kyverno::label(name))))
                        .collect(),
                    lists_every_kind: false,
                }
            }));
        }
    }
}

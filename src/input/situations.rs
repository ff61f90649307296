//! The sets of manifests that one path stands for: an install and an upgrade, or each cluster of a repository.

use std::collections::BTreeMap;

use rbacproof_install::{GitOps, Install, Rollout, implied_rbac};
use rbacproof_rbac::Manifests;
use rbacproof_source::{Cause, Diagnostic, digest, ids};

/// What `audit` and `diff` look at.
#[derive(Default)]
pub(crate) struct Situations {
    /// By name. Each has the roles and bindings that controllers make for its objects.
    pub all: Vec<(String, Manifests)>,
    /// Why there may be more than they show.
    pub causes: Vec<Cause>,
    /// What is not known of some objects. An id changes with its object.
    pub doubts: Vec<Cause>,
    /// The same for what is not in the repository.
    pub remote: Vec<Cause>,
    /// What they rest on, each as a sentence.
    pub limits: Vec<String>,
}

/// The name of a situation that only some charts have.
pub(crate) const UPGRADE: &str = "upgrade";

impl Situations {
    pub(crate) fn of_rollout(rollout: &Rollout) -> Self {
        let mut all = Self {
            causes: rollout.causes.clone(),
            limits: Vec::from_iter(rollout.limit()),
            ..Self::default()
        };
        all.add("", &rollout.install.manifests);
        rollout
            .upgrade
            .iter()
            .for_each(|it| all.add(UPGRADE, &it.manifests));
        all
    }

    pub(crate) fn of_manifests(manifests: &Manifests) -> Self {
        let mut all = Self::default();
        all.add("", manifests);
        all
    }

    /// Their names start with `folder`, which is left out.
    pub(crate) fn of_forms(installs: &[Install], folder: &std::path::Path) -> Self {
        let mut all = Self::default();
        for install in installs {
            let name = std::path::Path::new(&install.name);
            let name = name
                .strip_prefix(folder)
                .unwrap_or(name)
                .display()
                .to_string();
            install.manifests.iter().for_each(|it| all.add(&name, it));
            all.limits
                .extend(install.gitops.iter().flat_map(GitOps::limits));
            let mut unread = install.unread();
            if let (Some(parts), Some(problem)) = (&install.remote, &install.problem) {
                unread.retain(|it| it.diagnostic.message() != problem.message());
                all.limits.push(format!(
                    "What `{}` includes from elsewhere is left out.",
                    install.name
                ));
                let error = Diagnostic::error(format!(
                    "what `{}` includes from elsewhere changes",
                    install.name
                ))
                .at_some(problem.span());
                all.remote.push(Cause::new(
                    ids::UNREAD_MANIFESTS,
                    &format!("{name}/{}", digest(parts)),
                    &error,
                ));
            }
            all.causes.append(&mut unread);
            for delivery in install.gitops.iter().flat_map(|it| &it.deliveries) {
                let subject = format!(
                    "{}/{}",
                    delivery.title().replace(' ', "/"),
                    digest([&delivery.content.origin])
                );
                let error = |what| {
                    Diagnostic::error(format!("{} changes, and applies {what}", delivery.title()))
                        .at(&delivery.span)
                };
                all.remote.extend(
                    delivery
                        .content
                        .remote
                        .as_ref()
                        .map(|what| Cause::new(ids::NOT_MODELLED, &subject, &error(what))),
                );
            }
        }
        all.limits = Vec::from_iter(std::collections::BTreeSet::from_iter(all.limits));
        all
    }

    fn add(&mut self, name: &str, manifests: &Manifests) {
        let (implied, mut doubts) = implied_rbac(manifests, None);
        self.doubts.append(&mut doubts);
        self.all
            .push((name.to_owned(), manifests.including(implied)));
    }

    /// What is not known on either side, and differs between them.
    pub(crate) fn changed_unknowns<'s>(&'s self, other: &'s Self) -> Vec<Cause> {
        let by_id = |side: &'s Self| {
            BTreeMap::from_iter(
                side.doubts
                    .iter()
                    .chain(&side.remote)
                    .map(|it| (&it.id, it)),
            )
        };
        let (own, theirs) = (by_id(self), by_id(other));
        let changed = own
            .iter()
            .chain(&theirs)
            .filter(|(id, _)| own.contains_key(*id) != theirs.contains_key(*id));
        let mut said = std::collections::HashSet::new();
        changed
            .map(|(_, it)| (*it).clone())
            .filter(|it| said.insert(it.diagnostic.message().to_owned()))
            .collect()
    }
}

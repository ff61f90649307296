//! `kubectl apply` and `kubectl delete`: every object in the order of the files, hooks or not.
//!
//! It also gets the namespace, and each object that it has deleted, but says nothing of a refusal.

use rbacproof_model::Verb;
use rbacproof_model::build::Step;

use super::{Commands, Installer, Item, Revision};

pub(super) struct Kubectl(pub Installer);

impl Commands for Kubectl {
    fn install(&self, items: &[Item]) -> Vec<Step> {
        self.upgrade(&[], items, Revision(1))
    }

    /// Nothing is pruned.
    fn upgrade(&self, _: &[Item], new: &[Item], revision: Revision) -> Vec<Step> {
        let apply = |item: &Item| match self.0 {
            Installer::KubectlServerSide => item.write(Verb::Apply, revision),
            _ => item.create_or_patch(revision),
        };
        named(new).map(apply).collect()
    }

    fn uninstall(&self, items: &[Item]) -> Vec<Step> {
        named(items).map(|item| item.call(Verb::Delete)).collect()
    }
}

/// kubectl makes no call for an object with a `generateName`: it refuses it.
fn named<'i, 'a>(items: &'i [Item<'a>]) -> impl Iterator<Item = &'i Item<'a>> {
    items.iter().filter(|item| !item.is_generated)
}

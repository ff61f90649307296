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
            _ if item.is_generated => item.write(Verb::Create, revision),
            Installer::KubectlServerSide => item.write(Verb::Apply, revision),
            _ => item.create_or_patch(revision),
        };
        new.iter().map(apply).collect()
    }

    fn uninstall(&self, items: &[Item]) -> Vec<Step> {
        let named = items.iter().filter(|item| !item.is_generated);
        named.map(|item| item.call(Verb::Delete)).collect()
    }
}

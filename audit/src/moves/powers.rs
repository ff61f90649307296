//! Grants that are dangerous in themselves, even if they lead to no other identity.

use rbacproof_properties::danger::{
    Access, ENTER_NODE, READ_SECRETS, WRITE_MUTATIONS, WRITE_WEBHOOKS,
};

use super::{Gain, Move};
use crate::holder::{Holder, Scope};
use crate::{Target, Technique};

pub(crate) fn moves<'a>(holder: &Holder<'a>) -> Vec<Move<'a>> {
    let for_any_name = |access: Access| {
        access
            .requests()
            .find_map(|it| holder.can(it, Scope::Cluster))
    };
    // One configuration that can be edited can be made to match everything.
    let for_some_name = |access: Access| {
        let mut means = access
            .requests()
            .flat_map(|it| holder.can_for_names(&it, Scope::Cluster));
        means.find(|it| it.request.name.is_empty() || it.request.verb != "create")
    };
    let powers = [
        (
            Technique::Secrets,
            Target::Secrets,
            for_any_name(READ_SECRETS),
        ),
        (
            Technique::Webhook,
            Target::Webhooks,
            for_some_name(WRITE_WEBHOOKS),
        ),
        (
            Technique::Webhook,
            Target::Mutations,
            for_some_name(WRITE_MUTATIONS).filter(|_| holder.release.has_mutating_policies()),
        ),
        (
            Technique::Kubelet,
            Target::Kubelets,
            for_some_name(ENTER_NODE),
        ),
    ];
    let moves = powers.into_iter().filter_map(|(technique, target, means)| {
        Some(Move::new(technique, vec![means?], Gain::Target(target)))
    });
    moves.collect()
}

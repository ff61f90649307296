//! The sync of Argo CD. In its gitops-engine: `pkg/sync/sync_context.go` and `pkg/utils/kube/resource_ops.go`.

use rbacproof_model::build::{On, Step, literal};
use rbacproof_model::{Address, Verb};

use super::{Commands, Installation, Item, Revision, must, order};

const OPTIONS: &str = "argocd.argoproj.io/sync-options";

pub(super) struct ArgoCd<'a>(pub &'a Installation);

impl Commands for ArgoCd<'_> {
    fn install(&self, items: &[Item]) -> Vec<Step> {
        self.upgrade(&[], items, Revision(1))
    }

    fn upgrade(&self, old: &[Item], new: &[Item], revision: Revision) -> Vec<Step> {
        let mut steps = Vec::new();
        if self.0.creates_namespace {
            let namespace = Address::of_namespace(&literal(&self.0.namespace));
            steps.push(
                must(Verb::Get, &namespace).on(On::NotFound, vec![must(Verb::Create, &namespace)]),
            );
        }
        let mut items = Vec::from_iter(
            new.iter()
                .filter(|it| !it.events().any(|event| event.starts_with("test"))),
        );
        items.sort_by_cached_key(|it| (wave(it), it.rank()));
        // Its dry run is on the client, so a binding may come with its role.
        steps.extend(
            items
                .iter()
                .filter(|it| !it.is_generated)
                .map(|it| it.look_up()),
        );
        steps.extend(items.iter().flat_map(|it| self.sync(it, revision)));
        steps.extend(
            order::objects_beyond(old, new)
                .iter()
                .map(|it| it.call(Verb::Delete)),
        );
        steps
    }

    fn uninstall(&self, items: &[Item]) -> Vec<Step> {
        order::objects_to_delete(items)
            .iter()
            .map(|it| it.call(Verb::Delete))
            .collect()
    }
}

impl ArgoCd<'_> {
    fn sync(&self, item: &Item, revision: Revision) -> Vec<Step> {
        let write = |verb| vec![item.write(verb, revision)];
        let create_or = |verb| {
            item.call(Verb::Get)
                .on(On::NotFound, write(Verb::Create))
                .on(On::Found, write(verb))
        };
        if item.is_generated {
            write(Verb::Create)
        } else if item.is_annotated(OPTIONS, "replace=true") {
            vec![create_or(Verb::Update)]
        } else if self.0.is_server_side == Some(true)
            || item.is_annotated(OPTIONS, "serversideapply=true")
        {
            write(Verb::Apply)
        } else if item.address.rbac_kind().is_some() {
            // `kubectl auth reconcile` comes before the apply.
            let home = Some(&item.address.namespace).filter(|it| !it.is_empty());
            let home = home.map(|it| must(Verb::Get, &Address::of_namespace(it)).at(item.span));
            [
                Vec::from_iter(home),
                vec![create_or(Verb::Update)],
                write(Verb::Patch),
            ]
            .concat()
        } else {
            vec![create_or(Verb::Patch)]
        }
    }
}

/// The phase, and the wave in it.
fn wave(item: &Item) -> (i8, i64) {
    let is_hook = |phase, event| {
        item.is_annotated("argocd.argoproj.io/hook", phase) || item.events().any(|it| it == event)
    };
    let number = item
        .annotation("argocd.argoproj.io/sync-wave")
        .next()
        .and_then(|it| it.parse().ok());
    (
        i8::from(is_hook("postsync", "post-install")) - i8::from(is_hook("presync", "pre-install")),
        number.unwrap_or_default(),
    )
}

//! Flux's kustomize-controller. In fluxcd/pkg: `ssa/manager_apply.go`, `manager_wait.go` and `sort.go`.

use rbacproof_model::build::{OnError, Step};
use rbacproof_model::{Address, Verb};

use super::item::DEFINITION;
use super::{Commands, Installation, Item, Revision, must, order};

/// Other kinds follow these, and the configurations of webhooks come last.
const ORDER: &str = "CustomResourceDefinition Namespace ClusterRole ClusterRoleBinding ResourceQuota ServiceAccount Role RoleBinding \
    ConfigMap Secret Service LimitRange Deployment StatefulSet CronJob PodDisruptionBudget";

pub(super) struct Flux<'a>(pub &'a Installation);

impl Commands for Flux<'_> {
    fn install(&self, items: &[Item]) -> Vec<Step> {
        self.upgrade(&[], items, Revision(1))
    }

    fn upgrade(&self, old: &[Item], new: &[Item], revision: Revision) -> Vec<Step> {
        let mut items = Vec::from_iter(new.iter().filter(|it| !it.is_generated));
        items.sort_by_key(|it| {
            (
                stage(it),
                it.kind.ends_with("WebhookConfiguration"),
                ORDER
                    .split(' ')
                    .position(|kind| kind == it.kind)
                    .unwrap_or(usize::MAX),
            )
        });
        let mut steps = Vec::new();
        for items in items.chunk_by(|a, b| stage(a) == stage(b)) {
            for item in items {
                steps.extend([
                    item.look_up().on_error(OnError::Ignore),
                    item.write(Verb::Apply, revision)
                        .dry_run()
                        .on_error(OnError::Requeue),
                ]);
            }
            steps.extend(
                items
                    .iter()
                    .map(|it| it.write(Verb::Apply, revision).on_error(OnError::Requeue)),
            );
            steps.extend(poll(if stage(items[0]) < LAST_STAGE {
                items
            } else {
                &[]
            }));
        }
        steps.extend(order::objects_beyond(old, new).into_iter().flat_map(prune));
        steps.extend(poll(if self.0.waits { &items } else { &[] }));
        steps
    }

    fn uninstall(&self, items: &[Item]) -> Vec<Step> {
        order::objects_to_delete(items)
            .into_iter()
            .flat_map(prune)
            .collect()
    }
}

const LAST_STAGE: u8 = 2;

/// A Role is in the last stage, with its binding.
fn stage(item: &Item) -> u8 {
    match item.kind {
        DEFINITION | "Namespace" | "ClusterRole" => 0,
        kind if kind.ends_with("Class") => 1,
        _ => LAST_STAGE,
    }
}

fn prune(item: &Item) -> Vec<Step> {
    let is_kept = item.is_annotated("kustomize.toolkit.fluxcd.io/prune", "disabled");
    if is_kept {
        Vec::new()
    } else {
        vec![item.look_up(), item.call(Verb::Delete)]
    }
}

/// How both of Flux's controllers wait: they get each object, list what a workload makes, and watch nothing.
pub(super) fn poll(items: &[&Item]) -> Vec<Step> {
    let steps = items.iter().flat_map(|item| {
        let children: &[_] = match item.kind {
            "Deployment" => &[("apps", "replicasets"), ("", "pods")],
            "StatefulSet" | "ReplicaSet" => &[("", "pods")],
            _ => &[],
        };
        let list = |(group, resource): &(&str, &str)| {
            must(
                Verb::List,
                &Address::new(group, resource, &item.address.namespace, ""),
            )
            .at(item.span)
        };
        [item.look_up()]
            .into_iter()
            .chain(children.iter().map(list))
    });
    steps.collect()
}

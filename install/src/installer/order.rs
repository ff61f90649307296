//! The parts of a Helm release, each in the order in which Helm goes through it.

use std::collections::HashSet;

use super::Item;

/// Other kinds follow these, in alphabetical order. Helm: `kind_sorter.go`.
const INSTALL_ORDER: &str = "PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange \
    PodSecurityPolicy PodDisruptionBudget ServiceAccount Secret ConfigMap StorageClass \
    PersistentVolume PersistentVolumeClaim CustomResourceDefinition ClusterRole \
    ClusterRoleBinding Role RoleBinding Service DaemonSet Pod ReplicationController ReplicaSet \
    Deployment HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService \
    MutatingWebhookConfiguration ValidatingWebhookConfiguration";

const HOOK: &str = "helm.sh/hook";

impl Item<'_> {
    /// The sort key: whether Helm does not know the kind, and then its position in Helm's order.
    pub(super) fn rank(&self) -> (bool, Option<usize>) {
        let place = INSTALL_ORDER.split(' ').position(|kind| kind == self.kind);
        (place.is_none(), place)
    }

    /// Whether it comes from a chart's folder `crds`. `helm template` gives the path in a comment.
    pub(super) fn is_in_crds(&self) -> bool {
        let before = self.span.source().text().get(..self.span.range().start);
        let comment = before.and_then(|text| text.rsplit_once("# Source: ")?.1.lines().next());
        is_in_crds(comment.unwrap_or(self.span.file()))
    }

    pub(super) fn is_hook(&self) -> bool {
        self.annotation(HOOK).next().is_some() && !self.is_in_crds()
    }

    /// The events that it is a hook of.
    pub(super) fn events(&self) -> impl Iterator<Item = String> {
        self.annotation(HOOK)
    }
}

/// Whether a file of a chart or subchart is in the folder `crds`, which Helm installs first.
pub(crate) fn is_in_crds(path: &str) -> bool {
    let in_chart = path
        .rsplit(['/', '\\'])
        .take_while(|folder| *folder != "charts");
    let folders = Vec::from_iter(in_chart);
    folders.contains(&"crds") && !folders.contains(&"templates")
}

pub(super) fn crds<'i, 'a>(items: &'i [Item<'a>]) -> Vec<&'i Item<'a>> {
    items.iter().filter(|item| item.is_in_crds()).collect()
}

/// The named objects that are neither hooks nor from `crds`.
pub(super) fn objects<'i, 'a>(items: &'i [Item<'a>]) -> Vec<&'i Item<'a>> {
    let mut objects = Vec::from_iter(items);
    objects.retain(|item| !item.is_hook() && !item.is_in_crds() && !item.is_generated);
    objects.sort_by_cached_key(|item| (item.rank(), item.kind));
    objects
}

/// Those of [`objects`] that `others` lacks.
pub(super) fn objects_beyond<'i, 'a>(items: &'i [Item<'a>], others: &[Item]) -> Vec<&'i Item<'a>> {
    let others = HashSet::<_>::from_iter(objects(others).into_iter().map(|item| &item.address));
    let mut objects = objects(items);
    objects.retain(|item| !others.contains(&item.address));
    objects
}

/// The known kinds backwards, and then the others.
pub(super) fn objects_to_delete<'i, 'a>(items: &'i [Item<'a>]) -> Vec<&'i Item<'a>> {
    let mut objects = objects(items);
    objects.sort_by_cached_key(|item| std::cmp::Reverse(item.rank().1));
    objects
}

/// The hooks of an event such as `pre-install`.
pub(super) fn hooks<'i, 'a>(items: &'i [Item<'a>], event: &str) -> Vec<&'i Item<'a>> {
    let mut hooks = Vec::from_iter(items);
    hooks.retain(|item| item.is_annotated(HOOK, event) && !item.is_in_crds());
    hooks.sort_by_cached_key(|item| {
        let weight = item.annotation("helm.sh/hook-weight").next();
        let weight = weight.and_then(|weight| weight.parse::<i64>().ok());
        (
            weight.unwrap_or_default(),
            item.address.name.clone(),
            item.rank(),
            item.kind,
        )
    });
    hooks
}

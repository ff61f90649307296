//! `helm install`, `upgrade` and `uninstall`. Helm: `pkg/action` and `pkg/kube`.

use indexmap::IndexMap;
use rbacproof_model::build::{Condition, On, OnError, Step, literal};
use rbacproof_model::{Address, Verb};
use serde_json::Value;

use super::item::DEFINITION;
use super::{Commands, Installation, Installer, Item, Revision, flux, must, order};

const DELETE_POLICY: &str = "helm.sh/hook-delete-policy";

pub(super) struct Helm<'a>(pub &'a Installation);

impl Commands for Helm<'_> {
    fn install(&self, items: &[Item]) -> Vec<Step> {
        let (crds, objects) = (order::crds(items), order::objects(items));
        let mut steps = vec![self.list_records()];
        steps.extend(crds.iter().map(|crd| self.create(crd)));
        // Helm 3 always waits for these, and Helm 4 only if asked to.
        if !self.is_4() || self.0.waits {
            steps.extend(self.wait(&crds));
        }
        steps.extend(definitions_needed(items, &objects));
        steps.extend(objects.iter().map(|item| item.look_up()));
        if self.0.creates_namespace {
            let namespace = Address::of_namespace(&literal(&self.0.namespace));
            steps.push(must(self.creation(), &namespace));
        }
        steps.push(must(Verb::Create, &self.record()));
        steps.extend(self.hooks(items, "pre-install"));
        steps.extend(objects.iter().map(|item| self.create(item)));
        steps.extend(self.wait_if_asked(&objects));
        steps.extend(self.hooks(items, "post-install"));
        steps.push(must(Verb::Update, &self.record()));
        steps
    }

    fn upgrade(&self, old: &[Item], new: &[Item], revision: Revision) -> Vec<Step> {
        let objects = order::objects(new);
        let mut steps = vec![self.list_records(), must(Verb::Create, &self.record())];
        steps.extend(self.hooks(new, "pre-upgrade"));
        for item in &objects {
            if self.is_4() {
                steps.extend([item.look_up(), item.write(Verb::Apply, revision)]);
            } else {
                steps.push(item.create_or_patch(revision));
            }
        }
        for item in order::objects_beyond(old, new) {
            if !is_kept(item) {
                // Helm 3 only logs that it could not remove an object.
                let on_error = if self.is_4() {
                    OnError::Abort
                } else {
                    OnError::Ignore
                };
                steps.push(item.call(Verb::Delete).on_error(on_error));
            }
        }
        steps.extend(self.wait_if_asked(&objects));
        steps.extend(self.hooks(new, "post-upgrade"));
        steps.push(must(Verb::Update, &self.record()));
        // helm-controller keeps five revisions.
        steps.extend(self.polls().then(|| must(Verb::Delete, &self.record())));
        steps
    }

    fn uninstall(&self, items: &[Item]) -> Vec<Step> {
        let mut objects = order::objects_to_delete(items);
        objects.retain(|item| !is_kept(item));
        let stand_in =
            "This stands for the stored revisions: a task knows only the names that it made.";
        let mut steps = vec![
            self.list_records(),
            must(Verb::Create, &self.record()).noting(stand_in),
        ];
        steps.extend(self.hooks(items, "pre-delete"));
        steps.extend(objects.iter().map(|item| item.call(Verb::Delete)));
        if self.0.waits {
            steps.extend(self.wait_until_gone(&objects));
        }
        steps.extend(self.hooks(items, "post-delete"));
        // The records are gone already if the release had their namespace among its objects.
        steps.push(must(Verb::Get, &self.record()).on(On::NotFound, Vec::new()));
        steps.push(must(Verb::Delete, &self.record()));
        steps
    }
}

impl Helm<'_> {
    fn is_4(&self) -> bool {
        self.0.installer == Installer::Helm4 || self.polls() && self.0.is_server_side != Some(false)
    }

    fn polls(&self) -> bool {
        self.0.installer == Installer::FluxHelm
    }

    fn creation(&self) -> Verb {
        if self.is_4() {
            Verb::Apply
        } else {
            Verb::Create
        }
    }

    fn create(&self, item: &Item) -> Step {
        let verb = if item.is_generated {
            Verb::Create
        } else {
            self.creation()
        };
        item.write(verb, Revision(1))
    }

    /// The Secret that holds a revision. Its name ends in a number that grows with each upgrade,
    /// so no grant can name it, just as with a generated name.
    fn record(&self) -> Address {
        let name = format!("sh.helm.release.v1.{}.v$random", literal(&self.0.release));
        Address::new(
            "",
            "secrets",
            &literal(
                self.0
                    .storage_namespace
                    .as_ref()
                    .unwrap_or(&self.0.namespace),
            ),
            &name,
        )
    }

    fn list_records(&self) -> Step {
        must(Verb::List, &self.record().named(""))
    }

    fn hooks(&self, items: &[Item], event: &str) -> Vec<Step> {
        let hooks = order::hooks(items, event);
        let mut steps = Vec::new();
        for hook in &hooks {
            if is_replaced(hook) {
                steps.extend(self.delete_hook(hook));
            }
            let create = self.create(hook);
            steps.push(if self.is_4() {
                create
            } else {
                create.fails_on(On::Exists)
            });
            steps.extend(account_needed(items, hook));
            steps.extend(self.wait_for_hook(hook));
        }
        for hook in hooks.iter().rev() {
            if is_deleted_after(hook) {
                steps.extend(self.delete_hook(hook));
            }
        }
        steps
    }

    fn delete_hook(&self, hook: &Item) -> Vec<Step> {
        if hook.kind == DEFINITION || hook.is_generated {
            return Vec::new();
        }
        let mut steps = vec![hook.call(Verb::Delete)];
        if !self.is_4() || self.0.waits {
            steps.extend(self.wait_until_gone(&[hook]));
        }
        steps
    }

    fn wait_for_hook(&self, hook: &Item) -> Vec<Step> {
        if self.polls() {
            flux::poll(&[hook])
        } else if self.is_4() {
            watch_kinds(&[hook])
        } else if matches!(hook.kind, "Job" | "Pod") {
            // Without `watch` it lists again and again, and so still sees the end.
            let watch = hook.call(Verb::Watch).on_error(OnError::Ignore);
            vec![hook.call(Verb::List), watch]
        } else {
            Vec::new()
        }
    }

    fn wait_until_gone(&self, items: &[&Item]) -> Vec<Step> {
        if self.is_4() && !self.polls() {
            return watch_kinds(items);
        }
        items.iter().map(|item| item.look_up()).collect()
    }

    fn wait_if_asked(&self, items: &[&Item]) -> Vec<Step> {
        self.wait(if self.0.waits { items } else { &[] })
    }

    /// Helm judges a workload by the objects that its controller makes.
    fn wait(&self, items: &[&Item]) -> Vec<Step> {
        const POLLED: &str = "CustomResourceDefinition DaemonSet Deployment PersistentVolumeClaim \
            Pod ReplicaSet ReplicationController Service StatefulSet";
        if self.polls() {
            return flux::poll(items);
        }
        let mut steps = if self.is_4() {
            watch_kinds(items)
        } else {
            let is_polled = |item: &&&Item| POLLED.split(' ').any(|kind| kind == item.kind);
            let polled = items.iter().filter(is_polled);
            polled.map(|item| item.call(Verb::Get)).collect()
        };
        for item in items {
            let (replica_sets, pods) = (("apps", "replicasets"), ("", "pods"));
            let children: &[_] = match (item.kind, self.is_4()) {
                ("Deployment", true) => &[replica_sets, pods],
                ("Deployment", false) => &[replica_sets],
                ("ReplicaSet", _) | ("StatefulSet", true) | ("ReplicationController", false) => {
                    &[pods]
                }
                _ => &[],
            };
            steps.extend(children.iter().map(|(group, resource)| {
                let all = Address::new(group, resource, &item.address.namespace, "");
                must(Verb::List, &all).at(item.span)
            }));
        }
        steps
    }
}

/// Helm 4 starts an informer for each kind and namespace, and gives up on any refusal of one.
fn watch_kinds(items: &[&Item]) -> Vec<Step> {
    let kinds = items.iter().map(|item| (item.address.named(""), item.span));
    let steps = IndexMap::<_, _>::from_iter(kinds).into_iter();
    let steps = steps
        .flat_map(|(all, span)| [Verb::List, Verb::Watch].map(|verb| must(verb, &all).at(span)));
    steps.collect()
}

/// Whether Helm deletes the hook before it creates it.
pub(super) fn is_replaced(hook: &Item) -> bool {
    hook.annotation(DELETE_POLICY).next().is_none()
        || hook.is_annotated(DELETE_POLICY, "before-hook-creation")
}

pub(super) fn is_deleted_after(hook: &Item) -> bool {
    hook.is_annotated(DELETE_POLICY, "hook-succeeded")
}

fn is_kept(item: &Item) -> bool {
    item.is_annotated("helm.sh/resource-policy", "keep")
}

fn until_exists(item: &Item) -> Step {
    Step::until(Condition::exists(&item.address, &Default::default()))
}

/// Helm waits for a hook's pod, which does not start without the account that the chart gives it.
fn account_needed(items: &[Item], hook: &Item) -> Option<Step> {
    let pod = match hook.kind {
        "Job" => &hook.body["spec"]["template"]["spec"],
        "Pod" => &hook.body["spec"],
        _ => return None,
    };
    let name = pod["serviceAccountName"].as_str()?;
    let address = Address::new("", "serviceaccounts", &hook.address.namespace, name);
    let account = items.iter().find(|item| item.address == address)?;
    Some(until_exists(account).at(hook.span))
}

/// Helm looks up every kind before it writes anything, so a definition among the templates comes
/// too late for an object beside it.
fn definitions_needed(items: &[Item], objects: &[&Item]) -> Vec<Step> {
    let definitions = items.iter().filter(|item| item.kind == DEFINITION);
    let steps = definitions.filter_map(|definition| {
        let text = |path| definition.body.pointer(path).and_then(Value::as_str);
        let (group, plural) = (text("/spec/group")?, text("/spec/names/plural")?);
        let user = objects.iter().find(|item| item.address.is(group, plural))?;
        Some(until_exists(definition).at(user.span))
    });
    steps.collect()
}

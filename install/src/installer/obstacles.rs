//! What an installer refuses by itself, before the server is asked for any permission.

use std::collections::{BTreeMap, HashMap};

use rbacproof_model::Address;
use rbacproof_rbac::Manifests;
use rbacproof_source::Diagnostic;

use super::{Installation, Installer, Item, helm, order};

type Metadata = BTreeMap<String, String>;

pub(super) fn find(how: &Installation, manifests: &Manifests, is_install: bool) -> Vec<Diagnostic> {
    let items = Item::all(manifests, how);
    let is_used = |item: &&Item| match how.installer.is_helm() {
        true if item.is_in_crds() => is_install,
        true if item.is_hook() => item.events().any(|event| match event.split_once('-') {
            Some(("pre" | "post", "install")) => is_install,
            Some(("pre" | "post", "upgrade" | "delete")) => !is_install,
            _ => false,
        }),
        _ => true,
    };
    let mut found = Vec::new();
    for item in items.iter().filter(is_used) {
        found.extend(unserved_version(how, manifests, item));
        found.extend(generated_name(how.installer, item));
    }
    if how.installer.is_helm() && !how.takes_ownership {
        found.extend(foreign_objects(how, &order::objects(&items)));
    }
    found
}

/// A resource that the cluster lacks in every version is refused by the model's server.
fn unserved_version(how: &Installation, manifests: &Manifests, item: &Item) -> Option<Diagnostic> {
    let Item {
        kind,
        name,
        version,
        address,
        ..
    } = item;
    let catalogs = [how.existing.catalog(), manifests.catalog()];
    let known = catalogs.map(|it| it.by_kind(&address.api_group, kind));
    let served = || known.iter().flatten().flat_map(|it| &it.versions);
    let instead = served()
        .next()
        .filter(|_| served().all(|it| it != version))?;
    let in_group = |version: &str| match address.api_group.as_str() {
        "" => version.to_owned(),
        group => format!("{group}/{version}"),
    };
    let message = format!(
        "{kind} {name} is written as `{}`, which the cluster does not serve",
        in_group(version)
    );
    let help = format!("Write {kind} {name} as `{}`.", in_group(instead));
    Some(Diagnostic::error(message).at(item.span).help(help))
}

/// Getting, applying or deleting an object needs its name. Only Helm 3 accepts a `generateName`, on a hook
/// that it never deletes.
fn generated_name(installer: Installer, item: &Item) -> Option<Diagnostic> {
    let is_only_created = installer == Installer::ArgoCd
        || installer == Installer::Helm3
            && item.is_hook()
            && !helm::is_replaced(item)
            && !helm::is_deleted_after(item);
    (item.is_generated && !is_only_created).then(|| {
        let Item { kind, name, .. } = item;
        let message =
            format!("{kind} {name} has a `generateName`, and the installer needs its name");
        Diagnostic::error(message)
            .at(item.span)
            .help(format!("Give {kind} {name} a `name`."))
    })
}

/// Helm takes over an object that exists only if it is marked as this release's. Helm: `checkOwnership`.
fn foreign_objects(how: &Installation, objects: &[&Item]) -> Vec<Diagnostic> {
    let Installation {
        release,
        namespace,
        existing,
        ..
    } = how;
    let is_own = |labels: &Metadata, annotations: &Metadata| {
        labels
            .get("app.kubernetes.io/managed-by")
            .is_some_and(|it| it == "Helm")
            && annotations.get("meta.helm.sh/release-name") == Some(release)
            && annotations.get("meta.helm.sh/release-namespace") == Some(namespace)
    };
    let mut namespaces = existing.namespaces();
    // Helm stores the release in the namespace, so the namespace exists before the chart's objects. Only Helm
    // 4 can apply over a namespace that it created itself.
    if !(how.creates_namespace && how.installer == Installer::Helm4) {
        namespaces.insert(namespace);
    }
    let implied = namespaces.into_iter().flat_map(|name| {
        Address::seeds(name)
            .into_iter()
            .chain([Address::of_namespace(name)])
    });
    let mut is_adoptable = HashMap::<_, _>::from_iter(implied.map(|address| (address, false)));
    for it in existing.policy().objects() {
        is_adoptable.insert(Address::of_rbac(it), is_own(&it.labels, &it.annotations));
    }
    for it in existing.others() {
        let address = Address::new(&it.api_group, &it.resource, &it.namespace, &it.name);
        is_adoptable.insert(address, is_own(&it.labels, &it.annotations));
    }
    let foreign = objects
        .iter()
        .filter(|item| is_adoptable.get(&item.address) == Some(&false));
    let help = format!(
        "Leave what exists out of the chart, or add `--take-ownership` here and to Helm. Helm adopts only an object with the label \
         `app.kubernetes.io/managed-by: Helm` and the annotations `meta.helm.sh/release-name: {release}` and `meta.helm.sh/release-namespace: {namespace}`."
    );
    Vec::from_iter(foreign.map(
        |Item {
             kind, name, span, ..
         }| {
            let message = format!(
                "{kind} {name} exists already, and does not belong to the release `{release}`"
            );
            Diagnostic::error(message).at(span).help(&help)
        },
    ))
}

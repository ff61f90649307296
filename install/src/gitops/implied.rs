//! Grants that are not written as bindings: those that a controller makes for an object.

use std::collections::BTreeMap;

use rbacproof_model::map_text;
use rbacproof_rbac::{GROUP, Kind, Manifests, Object, Other, Selector};
use rbacproof_source::{Cause, Diagnostic, ids};
use serde_json::{Value, json};

use super::generators::matches;
use super::{body, items, kyverno, text};

/// Stands for each namespace that is yet to be made.
const NEW: &str = "$tenant";

type Labels = BTreeMap<String, String>;

struct Implied<'m> {
    namespaces: Vec<(&'m str, Labels)>,
    objects: Vec<Object>,
    causes: Vec<Cause>,
}

/// The roles and bindings that rbac-manager, Capsule, Kyverno and Crossplane make for the objects of `manifests`, and why there may be more.
/// `asked` is a namespace that is taken to be there.
pub fn implied_rbac(manifests: &Manifests, asked: Option<&str>) -> (Vec<Object>, Vec<Cause>) {
    let declared = manifests
        .others()
        .iter()
        .filter(|it| it.kind == "Namespace");
    let mut namespaces = Vec::from_iter(declared.map(|it| (&*it.name, it.labels.clone())));
    namespaces.extend(
        asked
            .filter(|name| namespaces.iter().all(|it| it.0 != *name))
            .map(|name| (name, Labels::new())),
    );
    for (name, labels) in &mut namespaces {
        labels.insert("kubernetes.io/metadata.name".to_owned(), (*name).to_owned());
    }
    let mut implied = Implied {
        namespaces,
        objects: Vec::new(),
        causes: Vec::new(),
    };
    for object in manifests.others() {
        match (&*object.kind, &*object.api_group) {
            ("RBACDefinition", "rbacmanager.reactiveops.io") => implied.definition(object),
            ("Tenant", "capsule.clastix.io") => implied.tenant(object),
            ("Object", "kubernetes.crossplane.io" | "kubernetes.m.crossplane.io") => {
                implied.wrapped(object)
            }
            ("GeneratingPolicy", "policies.kyverno.io")
                if body(object)["spec"].to_string().contains("Role") =>
            {
                implied.doubt(object)
            }
            _ => {}
        }
    }
    for (policy, generations) in kyverno::policies(manifests) {
        generations
            .iter()
            .for_each(|it| implied.generated(manifests, policy, it));
    }
    (implied.objects, implied.causes)
}

impl Implied<'_> {
    fn add(&mut self, maker: &Other, kind: Kind, namespace: &str, name: &str, mut fields: Value) {
        fields["metadata"] =
            json!({"name": name, "namespace": namespace, "labels": fields["metadata"]["labels"]});
        match Object::from_json(kind, &fields) {
            Ok(mut object) => {
                object.origin.object = Some(maker.span.clone());
                object.origin.rules = vec![Some(maker.span.clone()); object.rules.len()];
                self.objects.push(object);
            }
            Err(_) => self.doubt(maker),
        }
    }

    fn doubt(&mut self, maker: &Other) {
        let error = Diagnostic::error(format!(
            "{} {} may grant what is not known before its controller runs",
            maker.kind, maker.name
        ))
        .at(&maker.span);
        self.causes.push(Cause::new(
            ids::NOT_MODELLED,
            &format!(
                "{}/{}/{}",
                maker.kind,
                maker.name,
                rbacproof_source::digest([body(maker).to_string()])
            ),
            &error,
        ));
    }

    fn bind(
        &mut self,
        maker: &Other,
        namespace: &str,
        (role_kind, role): (&str, &str),
        subjects: &[Value],
    ) {
        let kind = if namespace.is_empty() {
            Kind::ClusterRoleBinding
        } else {
            Kind::RoleBinding
        };
        let subjects = Value::from_iter(subjects.iter().map(
            |it| json!({"kind": it["kind"], "name": it["name"], "namespace": it["namespace"]}),
        ));
        let name = format!("{}:{}:{role}", maker.name, self.objects.len());
        self.add(maker, kind, namespace, &name, json!({"roleRef": {"apiGroup": GROUP, "kind": role_kind, "name": role}, "subjects": subjects}));
    }

    /// The namespaces that a selector chooses, and those that it will.
    fn selected(&self, selector: &Value) -> Vec<String> {
        let mut selector: Selector = serde_json::from_value(selector.clone()).unwrap_or_default();
        // Kyverno's selectors take wildcards.
        let (loose, exact) = selector
            .match_labels
            .into_iter()
            .partition::<Labels, _>(|(_, value)| value.contains(['*', '?']));
        selector.match_labels = exact;
        let is_chosen = |labels: &Labels| {
            selector.matches(labels)
                && loose.iter().all(|(key, pattern)| {
                    labels.get(key).is_some_and(|it| matches(pattern, it, true))
                })
        };
        self.namespaces
            .iter()
            .filter(|it| is_chosen(&it.1))
            .map(|it| it.0)
            .chain([NEW])
            .map(String::from)
            .collect()
    }

    fn definition(&mut self, definition: &Other) {
        for binding in items(&body(definition)["rbacBindings"]) {
            let subjects = items(&binding["subjects"]);
            for role in items(&binding["clusterRoleBindings"])
                .iter()
                .filter_map(|it| text(it, "/clusterRole"))
            {
                self.bind(definition, "", ("ClusterRole", role), subjects);
            }
            for entry in items(&binding["roleBindings"]) {
                let role = text(entry, "/clusterRole")
                    .map_or(("Role", text(entry, "/role").unwrap_or_default()), |it| {
                        ("ClusterRole", it)
                    });
                let namespaces = text(entry, "/namespace").map_or_else(
                    || self.selected(&entry["namespaceSelector"]),
                    |it| vec![it.to_owned()],
                );
                namespaces
                    .iter()
                    .for_each(|namespace| self.bind(definition, namespace, role, subjects));
            }
        }
    }

    fn tenant(&mut self, tenant: &Other) {
        let spec = body(tenant)["spec"].take();
        let mut namespaces =
            self.selected(&json!({"matchLabels": {"capsule.clastix.io/tenant": tenant.name}}));
        namespaces
            .iter_mut()
            .filter(|it| *it == NEW)
            .for_each(|it| *it = format!("{NEW}-of-{}", tenant.name));
        for namespace in &namespaces {
            for owner in items(&spec["owners"]) {
                let roles = Some(&owner["clusterRoles"])
                    .filter(|it| it.is_array())
                    .cloned()
                    .unwrap_or(json!(["admin"]));
                // Capsule names a ServiceAccount as a user.
                let subject = json!({"kind": if owner["kind"] == "Group" { "Group" } else { "User" }, "name": owner["name"]});
                for role in items(&roles).iter().filter_map(Value::as_str) {
                    self.bind(
                        tenant,
                        namespace,
                        ("ClusterRole", role),
                        std::slice::from_ref(&subject),
                    );
                }
            }
            for binding in items(&spec["additionalRoleBindings"]) {
                self.bind(
                    tenant,
                    namespace,
                    (
                        "ClusterRole",
                        text(binding, "/clusterRoleName").unwrap_or_default(),
                    ),
                    items(&binding["subjects"]),
                );
            }
        }
    }

    fn wrapped(&mut self, object: &Other) {
        let manifest = body(object)["spec"]["forProvider"]["manifest"].take();
        if let Some(kind) = text(&manifest, "/kind")
            .and_then(Kind::from_name)
            .filter(|_| text(&manifest, "/apiVersion").is_some_and(|it| it.starts_with(GROUP)))
        {
            let namespace = text(&manifest, "/metadata/namespace").unwrap_or("default");
            self.add(
                object,
                kind,
                if kind.is_namespaced() { namespace } else { "" },
                text(&manifest, "/metadata/name").unwrap_or(&object.name),
                manifest.clone(),
            );
        }
    }

    fn generated(
        &mut self,
        manifests: &Manifests,
        policy: &Other,
        generation: &kyverno::Generation,
    ) {
        if !text(&generation.target, "/kind")
            .is_some_and(|it| it.contains("{{") || Kind::from_name(it).is_some())
        {
            return;
        }
        let Some((kind, fields)) = generation.rbac_body(manifests).filter(|(_, it)| {
            !json!([it["roleRef"]["name"], it["rules"]])
                .to_string()
                .replace("{\"", "")
                .contains("{{")
        }) else {
            return self.doubt(policy);
        };
        let mut namespaces = std::collections::BTreeSet::from([NEW.to_owned()]);
        for trigger in generation.triggers().into_iter().filter(|it| {
            items(&it["kinds"])
                .iter()
                .any(|kind| kind == "Namespace" || kind == "v1/Namespace")
        }) {
            let is_named = |name: &String| {
                items(&trigger["names"]).is_empty()
                    || items(&trigger["names"])
                        .iter()
                        .any(|it| matches(it.as_str().unwrap_or_default(), name, true))
            };
            namespaces.extend(
                self.selected(&trigger["selector"])
                    .into_iter()
                    .filter(is_named),
            );
        }
        for namespace in namespaces {
            let fill = |text: &str| kyverno::filled(text, &namespace, "$someName");
            let [home, name] = ["/namespace", "/name"]
                .map(|it| fill(text(&generation.target, it).unwrap_or_default()));
            self.add(
                policy,
                kind,
                if kind.is_namespaced() { &home } else { "" },
                &name,
                map_text(&fields, &fill),
            );
        }
    }
}

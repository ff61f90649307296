//! What a default install of each controller grants, for a repository that does not hold the install itself.

use std::borrow::Cow;

use rbacproof_rbac::{GROUP, Manifest, Manifests};
use rbacproof_source::{Source, Span};
use serde_json::{Value, json};

use super::{Deliverer, GitOps, argocd, body, flux, items, kyverno, text};

/// How the name of an assumed install's text starts.
const ASSUMED: &str = "<default ";

/// What the background controller of Kyverno's chart 3.9 may write. It reads through `view`.
const KYVERNO_WRITES: [(&str, &[&str]); 4] = [
    ("", &["configmaps", "limitranges", "resourcequotas"]),
    (
        "networking.k8s.io",
        &["ingressclasses", "ingresses", "networkpolicies"],
    ),
    (GROUP, &["rolebindings", "roles"]),
    (
        "resource.k8s.io",
        &["resourceclaims", "resourceclaimtemplates"],
    ),
];

/// A workload with its account, which is bound to each of `roles`.
fn controller(
    namespace: &str,
    name: &str,
    image: &str,
    args: &[String],
    roles: &[&str],
) -> Vec<Value> {
    let metadata = json!({"name": name, "namespace": namespace, "labels": {"app.kubernetes.io/part-of": namespace.trim_end_matches("-system")}});
    let pod = json!({"serviceAccountName": name, "containers": [{"name": "manager", "image": image, "command": [name], "args": args}]});
    let bindings = roles.iter().map(|role| {
        json!({"apiVersion": format!("{GROUP}/v1"), "kind": "ClusterRoleBinding", "metadata": {"name": format!("{name}:{role}")},
            "roleRef": {"apiGroup": GROUP, "kind": "ClusterRole", "name": role}, "subjects": [{"kind": "ServiceAccount", "name": name, "namespace": namespace}]})
    });
    let own = [
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}),
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": {"template": {"spec": pod}}}),
    ];
    own.into_iter().chain(bindings).collect()
}

fn role(name: &str, labels: &Value, rules: &Value) -> Value {
    json!({"apiVersion": format!("{GROUP}/v1"), "kind": "ClusterRole", "metadata": {"name": name, "labels": labels}, "rules": rules})
}

fn documents(objects: &[Value]) -> String {
    objects.iter().map(|it| format!("---\n{it}\n")).collect()
}

/// `tenant` is the account that tenants get by default, if Flux is locked down.
pub(super) fn flux(tenant: Option<&str>) -> String {
    let mut args = vec!["--watch-all-namespaces=true".to_owned()];
    args.extend(tenant.into_iter().flat_map(|it| {
        [
            format!("--default-service-account={it}"),
            "--no-cross-namespace-refs=true".to_owned(),
        ]
    }));
    let groups = ["notification", "source", "helm", "image", "kustomize"]
        .map(|it| format!("{it}.toolkit.fluxcd.io"));
    let edit = role(
        "flux-edit",
        &json!({format!("{GROUP}/aggregate-to-edit"): "true", format!("{GROUP}/aggregate-to-admin"): "true"}),
        &json!([{"apiGroups": groups, "resources": ["*"], "verbs": ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"]}]),
    );
    let controllers = ["kustomize-controller", "helm-controller"].map(|name| {
        controller(
            "flux-system",
            name,
            &format!("fluxcd/{name}"),
            &args,
            &["cluster-admin"],
        )
    });
    documents(&[controllers.concat(), vec![edit]].concat())
}

fn kyverno(namespace: &str, values: &Value) -> String {
    let writes = KYVERNO_WRITES.map(|(group, resources)| json!({"apiGroups": [group], "resources": resources, "verbs": ["create", "update", "patch", "delete"]}));
    let reads = json!({"apiGroups": [GROUP], "resources": ["clusterrolebindings", "clusterroles", "rolebindings", "roles"], "verbs": ["get", "list", "watch"]});
    let mut all = Vec::new();
    for (part, image, mut rules) in [
        (
            "background",
            "kyverno/background-controller",
            writes.to_vec(),
        ),
        ("admission", "kyverno/kyverno", vec![reads]),
    ] {
        let (name, label) = (
            format!("kyverno:{part}-controller"),
            json!({kyverno::label(part): "true"}),
        );
        rules.extend_from_slice(items(
            &values[format!("{part}Controller")]["rbac"]["clusterRole"]["extraResources"],
        ));
        let mut whole = role(&name, &json!({}), &json!([]));
        whole["aggregationRule"] = json!({"clusterRoleSelectors": [{"matchLabels": label}]});
        all.extend([whole, role(&format!("{name}:core"), &label, &rules.into())]);
        all.extend(controller(
            namespace,
            &name.replace(':', "-"),
            image,
            &[],
            &[&name, "view"],
        ));
    }
    documents(&all)
}

/// The namespace and values with which a delivery installs a chart of this name from elsewhere.
fn release(cluster: &GitOps, chart: &str) -> Option<(String, Value)> {
    cluster
        .deliveries
        .iter()
        .filter(|it| it.content.paths.is_empty())
        .find_map(|it| match it.deliverer {
            Deliverer::HelmRelease
                if it.text("/chart/spec/chart").or(it.text("/chartRef/name")) == Some(chart) =>
            {
                Some((flux::target(it).to_owned(), flux::values_of(cluster, it).0))
            }
            Deliverer::Application => Some((
                argocd::target(it).to_owned(),
                argocd::values_of(argocd::sources(it).find(|it| it["chart"] == chart)?),
            )),
            _ => None,
        })
}

/// Adds the install of each controller that has work in the cluster and is not among its manifests.
pub(super) fn add(cluster: &mut GitOps) {
    let all = cluster.manifests();
    let first = |kinds: &[Deliverer]| {
        cluster
            .deliveries
            .iter()
            .find(|it| kinds.contains(&it.deliverer))
    };
    let mut texts = Vec::new();
    let flux_kinds = [Deliverer::Kustomization, Deliverer::HelmRelease];
    if first(&flux_kinds).is_some()
        && flux_kinds
            .iter()
            .all(|it| flux::controller(&all, *it).is_none())
    {
        let instance = cluster
            .objects("FluxInstance")
            .next()
            .map(|it| body(it)["spec"].take());
        let instance = instance
            .or_else(|| Some(release(cluster, "flux-instance")?.1["instance"].take()))
            .unwrap_or_default();
        let tenant = text(&instance, "/cluster/tenantDefaultServiceAccount").unwrap_or("default");
        texts.push((
            "Flux",
            flux((instance["cluster"]["multitenant"] == true).then_some(tenant)),
        ));
    }
    if let Some(application) = first(&[Deliverer::Application, Deliverer::ApplicationSet])
        .filter(|_| argocd::controller(&all).is_none())
    {
        texts.push((
            "Argo CD",
            documents(&controller(
                &application.namespace,
                "argocd-application-controller",
                "argoproj/argocd",
                &[],
                &["cluster-admin"],
            )),
        ));
    }
    if kyverno::policies(&all).next().is_some() && kyverno::controllers(&all).is_none() {
        // A binding of its account shows where it is installed.
        let mut subjects = all.rbac().iter().flat_map(|it| &it.subjects);
        let bound = subjects
            .find(|it| it.name == "kyverno-background-controller" && !it.namespace.is_empty());
        let (namespace, values) = release(cluster, "kyverno").unwrap_or_else(|| {
            (
                bound.map_or("kyverno", |it| &it.namespace).to_owned(),
                Value::Null,
            )
        });
        texts.push(("Kyverno", kyverno(&namespace, &values)));
    }
    for (name, text) in texts {
        cluster.assumed.push(name);
        cluster.root.extend(Manifests::from_sources_over(
            &cluster.base,
            [Source::new(format!("{ASSUMED}{name}>"), text)],
            None,
        ));
    }
}

/// Whether a place is in a default install that is assumed, and so in no file.
pub fn is_assumed(span: &Span) -> bool {
    span.file().starts_with(ASSUMED)
}

/// `own` with the default installs that only `other` assumes. That a controller gets work grants it nothing.
pub fn with_defaults_of<'m>(
    base: &Manifests,
    own: &'m Manifests,
    other: &Manifests,
) -> Cow<'m, Manifests> {
    let names = |side: &Manifests| {
        Vec::from_iter(
            side.sources()
                .iter()
                .map(Source::name)
                .filter(|it| it.starts_with(ASSUMED))
                .map(String::from),
        )
    };
    let (known, mut absent) = (names(own), names(other));
    absent.retain(|it| !known.contains(it));
    if absent.is_empty() {
        return Cow::Borrowed(own);
    }
    let is_absent = |span: &Span| absent.iter().any(|it| it == span.file());
    let defaults = base.joined([other], |it| match it {
        Manifest::Rbac(object) => object.origin.object.as_ref().is_some_and(is_absent),
        Manifest::Other(object) => is_absent(&object.span),
    });
    Cow::Owned(defaults.joined([own], |it| !matches!(it, Manifest::Rbac(object) if defaults.rbac().iter().any(|it| it.kind == object.kind && it.name == object.name))))
}

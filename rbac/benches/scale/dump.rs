//! A cluster's RBAC objects, as `kubectl get -A -o yaml` prints them.
//!
//! Every twenty objects are one team. Team `T` has the namespace `team-T` with nine Roles, each
//! bound there to the ServiceAccount `app-0` to `app-8`, and a ClusterRole that is bound to `app-0`.

use rbacproof_source::Source;

/// The size of a large cluster: about 10 MB.
pub(crate) const OBJECTS: usize = 20_000;

/// A `List` of `objects` roles and bindings.
pub(crate) fn source(objects: usize) -> Source {
    let mut text = String::from("apiVersion: v1\nitems:\n");
    for team in 0..objects / 20 {
        let namespace = format!("team-{team}");
        for app in 0..9 {
            text += &pair("", &namespace, &format!("app-{app}"), app);
        }
        text += &pair("Cluster", &namespace, &format!("{namespace}-operator"), 0);
    }
    text += "kind: List\nmetadata:\n  resourceVersion: \"\"\n";
    Source::new("dump.yaml", text)
}

/// A role and its binding. `scope` is `Cluster` or empty.
fn pair(scope: &str, namespace: &str, name: &str, app: usize) -> String {
    let placement = match scope {
        "" => format!("\n    namespace: {namespace}"),
        _ => String::new(),
    };
    let metadata = format!(
        r#"metadata:
    creationTimestamp: "2025-01-02T03:04:05Z"
    labels:
      app.kubernetes.io/name: {name}
    name: {name}{placement}
    resourceVersion: "1234567"
    uid: 5f0c8a52-6c1d-4b7e-9a35-0d2f7c41e9b8"#
    );
    format!(
        r#"- apiVersion: rbac.authorization.k8s.io/v1
  kind: {scope}Role
  {metadata}
  rules:
  - apiGroups:
    - ""
    resources:
    - configmaps
    - pods
    verbs:
    - get
    - list
    - watch
  - apiGroups:
    - apps
    resourceNames:
    - {name}
    resources:
    - deployments
    verbs:
    - patch
    - update
- apiVersion: rbac.authorization.k8s.io/v1
  kind: {scope}RoleBinding
  {metadata}
  roleRef:
    apiGroup: rbac.authorization.k8s.io
    kind: {scope}Role
    name: {name}
  subjects:
  - kind: ServiceAccount
    name: app-{app}
    namespace: {namespace}
"#
    )
}

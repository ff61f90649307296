# What `rbacproof learn` made of audit.log, with `onError` and `symptom` added. See docs/commands/learn.md.
protocol: operator
params: {namespace: platform}

actors:
  tenant:
    as: admin
    groups: ["system:masters"]
    reliable: true
    tasks:
      onboard:
        - {create: namespaces/$tenant, labels: {managed: "true"}}

  operator:
    as: system:serviceaccount:$namespace:operator
    tasks:
      reconcile:
        - {await: namespaces/$tenant, labels: {managed: "true"}}
        - {get: configmaps/defaults, in: $namespace}
        - {create: configmaps/settings, in: $tenant}
        - get: serviceaccounts/worker
          in: $tenant
          onNotFound: [{create: serviceaccounts/worker, in: $tenant}]
        - get: namespaces/$tenant
        - create: roles.rbac.authorization.k8s.io/worker
          in: $tenant
          object: {rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
          onError: requeue
        - create: rolebindings.rbac.authorization.k8s.io/worker
          in: $tenant
          object:
            roleRef: {kind: Role, name: worker}
            subjects: [{kind: ServiceAccount, name: worker, namespace: $tenant}]

goals:
  ready: {done: operator.reconcile, symptom: "the namespace never gets its worker"}

protocol: worker
actors:
  operator:
    as: system:serviceaccount:platform:operator
    tasks:
      onboard:
        - create: rolebindings.rbac.authorization.k8s.io/worker
          in: $tenant
          object:
            roleRef: {kind: Role, name: worker}
            subjects: [{kind: ServiceAccount, name: worker, namespace: $tenant}]
        - create: roles.rbac.authorization.k8s.io/worker
          in: $tenant
          object:
            rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
goals:
  ready: {done: operator.onboard, symptom: "the worker has no permissions"}

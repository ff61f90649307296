protocol: worker
actors:
  operator:
    as: system:serviceaccount:platform:operator
    tasks:
      onboard:
        - create: roles.rbac.authorization.k8s.io/worker
          in: $tenant
          object:
            rules:
              - {apiGroups: [""], resources: [pods], verbs: [get]}
              - {apiGroups: [""], resources: [events], verbs: [create]}
goals:
  ready: {done: operator.onboard, symptom: "the worker has no role"}

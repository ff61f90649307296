# Fission at 79d9a94c2: a FissionTenant is provisioned, and later deleted. One account stands for all.
protocol: offboarding
actors:
  tenant:
    as: admin
    groups: ["system:masters"]
    reliable: true
    tasks:
      come-and-go:
        - create: namespaces/$tenant
        - create: fissiontenants.fission.io/$tenant
        - delete: fissiontenants.fission.io/$tenant
  tenant-controller:
    as: system:serviceaccount:fission:fission-tenant-controller
    tasks:
      reconcile:
        rerunOn: [{changed: fissiontenants.fission.io/$tenant}]
        steps:
          - get: fissiontenants.fission.io/$tenant
            cached: cluster
            onNotFound: []
            onFound:
              - {update: fissiontenants.fission.io/$tenant, addFinalizer: teardown, onError: requeue}
              - {create: serviceaccounts/fission-fetcher, in: $tenant, labels: &ours {managed: "true"}, onError: requeue}
              - create: roles.rbac.authorization.k8s.io/fission-fetcher
                in: $tenant
                labels: *ours
                object: {rules: [{apiGroups: [fission.io], resources: [packages], verbs: [get]}]}
                onError: requeue
              - create: rolebindings.rbac.authorization.k8s.io/fission-fetcher
                in: $tenant
                labels: *ours
                object:
                  roleRef: {kind: Role, name: fission-fetcher}
                  subjects: [{kind: ServiceAccount, name: fission-fetcher, namespace: $tenant}]
                onError: requeue
            onDeleting:
              - {deletecollection: rolebindings.rbac.authorization.k8s.io, in: $tenant, labels: *ours, onError: requeue}
              - {deletecollection: roles.rbac.authorization.k8s.io, in: $tenant, labels: *ours, onError: requeue}
              - {deletecollection: serviceaccounts, in: $tenant, labels: *ours, onError: requeue}
              - {update: fissiontenants.fission.io/$tenant, removeFinalizer: teardown, onError: requeue}
goals:
  offboarded:
    all:
      - {done: tenant.come-and-go}
      - {gone: fissiontenants.fission.io/$tenant, symptom: "the FissionTenant keeps its finalizer"}
      - {gone: rolebindings.rbac.authorization.k8s.io/fission-fetcher, in: $tenant, symptom: "the grants stay"}

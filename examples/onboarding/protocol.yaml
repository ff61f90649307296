# Read from Go source by `rbacproof scan`. Each reconciler, handler and worker that makes
# something is a task, with its calls in order. `other-calls` has the rest, whose order
# does not matter or is not known.
protocol: scan
assumes:
  - "the programs make no call that the scan did not read"
  - "each task takes the path that its steps show, whatever the data"
  - "no event runs a task again once it has ended"
  - "each of `other-calls` is tried again until it succeeds"

actors:
  tenant:
    as: admin
    groups: ["system:masters"]
    reliable: true
    tasks:
      onboard:
        - create: namespaces/$tenant

  usher:
    as: system:serviceaccount:ops:usher
    tasks:
      on-namespaces:
        # main.go:29
        - await: namespaces/$tenant
        # onboard.go:21
        - {create: serviceaccounts/worker, in: $tenant, onError: requeue}
        # onboard.go:25
        - create: roles.rbac.authorization.k8s.io/worker
          in: $tenant
          object:
            rules:
              - {apiGroups: [""], resources: [configmaps], verbs: [get]}
              - {apiGroups: [""], resources: [events], verbs: [create]}
          onError: requeue
        # onboard.go:33
        - create: rolebindings.rbac.authorization.k8s.io/worker
          in: $tenant
          object:
            roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: worker}
            subjects: [{kind: ServiceAccount, name: worker, namespace: $tenant}]
          onError: requeue
      other-calls:
        - until: {done: tenant.onboard}
        # main.go:24
        - {list: namespaces, cached: cluster}

goals:
  usher.on-namespaces:
    all:
      - {done: usher.on-namespaces}
      - {exists: serviceaccounts/worker, in: $tenant}
      - {exists: roles.rbac.authorization.k8s.io/worker, in: $tenant}
      - {exists: rolebindings.rbac.authorization.k8s.io/worker, in: $tenant}
  usher.other-calls: {done: usher.other-calls}

# Recorded from the program. Each `onError` and `onExists` is what it did under a fault, and a step is
# in a task of its own if it was made while another was refused. The paths that no run took are missing,
# and so are the bodies of writes, except to roles and bindings.
protocol: operator
params: {namespace: platform}

actors:
  tenant:
    as: admin
    groups: ["system:masters"]
    reliable: true
    tasks:
      onboard:
        - create: namespaces/$tenant

  operator:
    as: system:serviceaccount:$namespace:operator
    guessed: [onError, onExists]
    tasks:
      reconcile:
        - await: namespaces/$tenant
        - {get: configmaps/defaults, in: $namespace, onError: retry}
        - {create: configmaps/settings, in: $tenant, onExists: error, onError: requeue}
        - create: roles.rbac.authorization.k8s.io/worker
          in: $tenant
          object: {rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
          onError: abort
        # The tenant got ready without this call.
        - {patch: namespaces/$tenant, onError: ignore}

goals:
  ready: {done: operator.reconcile}

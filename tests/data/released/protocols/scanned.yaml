# A draft, read from Go source. The source gives no order, and few names or namespaces:
# put the steps in the order of the program, and give the objects their real names.
protocol: scan

actors:
  tenant:
    as: admin
    groups: ["system:masters"]
    reliable: true
    tasks:
      onboard:
        - create: namespaces/$tenant

  porter:
    as: system:serviceaccount:ops:porter
    tasks:
      reconcile:
        - until: {done: tenant.onboard}
        # internal/controller/namespace.go:16
        - {list: namespaces, cached: cluster}
        # internal/controller/namespace.go:21
        - {list: configmaps, in: $tenant, cached: cluster}
        # internal/controller/namespace.go:33
        - {create: serviceaccounts/$someName-2, in: $tenant, onNotFound: []}
        # internal/controller/namespace.go:33
        - create: roles.rbac.authorization.k8s.io/$someName-3
          in: $tenant
          object: {rules: [{apiGroups: [""], resources: [events], verbs: [create]}]}

goals:
  ready: {done: porter.reconcile}

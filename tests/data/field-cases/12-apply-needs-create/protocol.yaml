protocol: applier
actors:
  tenant:
    as: admin
    groups: ["system:masters"]
    reliable: true
    tasks:
      onboard:
        - {patch: namespaces/$tenant, labels: {managed: "true"}}
  applier:
    as: system:serviceaccount:platform:applier
    tasks:
      provision:
        - {await: namespaces/$tenant, labels: {managed: "true"}}
        - apply: rolebindings.rbac.authorization.k8s.io/worker
          in: $tenant
          object:
            roleRef: {kind: ClusterRole, name: settings-reader}
            subjects: [{kind: ServiceAccount, name: worker, namespace: $tenant}]
goals:
  ready: {done: applier.provision}

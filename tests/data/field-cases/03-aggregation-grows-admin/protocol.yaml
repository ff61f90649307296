protocol: steward
actors:
  tenant:
    as: admin
    groups: ["system:masters"]
    reliable: true
    tasks:
      onboard:
        - {patch: namespaces/$tenant, labels: {managed: "true"}}
  steward:
    as: system:serviceaccount:platform:steward
    tasks:
      provision:
        - {await: namespaces/$tenant, labels: {managed: "true"}}
        - create: rolebindings.rbac.authorization.k8s.io/owners
          in: $tenant
          object:
            roleRef: {kind: ClusterRole, name: admin}
            subjects: [{kind: Group, name: $tenant-owners}]
goals:
  ready: {done: steward.provision}

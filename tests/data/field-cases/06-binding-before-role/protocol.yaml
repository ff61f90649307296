protocol: sorter
actors:
  tenant:
    as: admin
    groups: ["system:masters"]
    reliable: true
    tasks:
      onboard:
        - {patch: namespaces/$tenant, labels: {managed: "true"}}
  sorter:
    as: system:serviceaccount:platform:sorter
    tasks:
      provision:
        - {await: namespaces/$tenant, labels: {managed: "true"}}
        - {create: serviceaccounts/worker, in: $tenant}
        - create: rolebindings.rbac.authorization.k8s.io/worker
          in: $tenant
          object:
            roleRef: {kind: Role, name: worker}
            subjects: [{kind: ServiceAccount, name: worker, namespace: $tenant}]
        - create: roles.rbac.authorization.k8s.io/worker
          in: $tenant
          object:
            rules:
              - {apiGroups: [""], resources: [configmaps], verbs: [get, list]}
goals:
  ready: {done: sorter.provision}

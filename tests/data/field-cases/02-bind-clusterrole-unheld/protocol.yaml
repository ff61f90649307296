protocol: dispatcher
actors:
  tenant:
    as: admin
    groups: ["system:masters"]
    reliable: true
    tasks:
      onboard:
        - {patch: namespaces/$tenant, labels: {managed: "true"}}
  dispatcher:
    as: system:serviceaccount:platform:dispatcher
    tasks:
      provision:
        - {await: namespaces/$tenant, labels: {managed: "true"}}
        - {create: serviceaccounts/worker, in: $tenant}
        - create: rolebindings.rbac.authorization.k8s.io/worker
          in: $tenant
          object:
            roleRef: {kind: ClusterRole, name: task-runner}
            subjects: [{kind: ServiceAccount, name: worker, namespace: $tenant}]
goals:
  ready: {done: dispatcher.provision}

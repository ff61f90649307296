protocol: provisioner
actors:
  tenant:
    as: admin
    groups: ["system:masters"]
    reliable: true
    tasks:
      onboard:
        - {patch: namespaces/$tenant, labels: {managed: "true"}}
  provisioner:
    as: system:serviceaccount:platform:provisioner
    tasks:
      provision:
        - {await: namespaces/$tenant, labels: {managed: "true"}}
        - {create: serviceaccounts/worker, in: $tenant}
        - create: roles.rbac.authorization.k8s.io/worker
          in: $tenant
          object:
            rules:
              - {apiGroups: [""], resources: [configmaps], verbs: [get, list]}
              - {apiGroups: [batch], resources: [jobs], verbs: [get, create, delete]}
          onError: ignore
        - create: rolebindings.rbac.authorization.k8s.io/worker
          in: $tenant
          object:
            roleRef: {kind: Role, name: worker}
            subjects: [{kind: ServiceAccount, name: worker, namespace: $tenant}]
          onError: requeue
goals:
  ready: {done: provisioner.provision}

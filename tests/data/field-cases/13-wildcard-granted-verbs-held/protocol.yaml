protocol: warden
actors:
  tenant:
    as: admin
    groups: ["system:masters"]
    reliable: true
    tasks:
      onboard:
        - {patch: namespaces/$tenant, labels: {managed: "true"}}
  warden:
    as: system:serviceaccount:platform:warden
    tasks:
      provision:
        - {await: namespaces/$tenant, labels: {managed: "true"}}
        - {create: configmaps/settings, in: $tenant}
        - create: roles.rbac.authorization.k8s.io/settings-owner
          in: $tenant
          object:
            rules:
              - {apiGroups: [""], resources: [configmaps], verbs: ["*"]}
goals:
  ready: {done: warden.provision}

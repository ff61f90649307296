protocol: surveyor
actors:
  tenant:
    as: admin
    groups: ["system:masters"]
    reliable: true
    tasks:
      onboard:
        - {patch: namespaces/$tenant, labels: {managed: "true"}}
  surveyor:
    as: system:serviceaccount:platform:surveyor
    tasks:
      provision:
        - {await: namespaces/$tenant, labels: {managed: "true"}}
        - get: namespaces/$tenant
        - {patch: namespaces/$tenant, labels: {surveyed: "true"}}
        - {create: configmaps/settings, in: $tenant}
goals:
  ready: {done: surveyor.provision}

protocol: copier
actors:
  tenant:
    as: admin
    groups: ["system:masters"]
    reliable: true
    tasks:
      onboard:
        - {create: secrets/pull-credentials, in: platform}
        - {patch: namespaces/$tenant, labels: {managed: "true"}}
  copier:
    as: system:serviceaccount:platform:copier
    tasks:
      provision:
        - {await: namespaces/$tenant, labels: {managed: "true"}}
        - {await: secrets/pull-credentials, in: platform, scope: cluster}
        - {create: secrets/pull-credentials, in: $tenant}
goals:
  ready: {done: copier.provision}

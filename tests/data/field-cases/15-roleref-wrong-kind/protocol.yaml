protocol: stocker
actors:
  tenant:
    as: admin
    groups: ["system:masters"]
    reliable: true
    tasks:
      onboard:
        - {patch: namespaces/$tenant, labels: {managed: "true"}}
  stocker:
    as: system:serviceaccount:platform:stocker
    tasks:
      provision:
        - {await: namespaces/$tenant, labels: {managed: "true"}}
        - get: configmaps/settings
          in: $tenant
          onNotFound: [{create: configmaps/settings, in: $tenant}]
goals:
  ready: {done: stocker.provision}

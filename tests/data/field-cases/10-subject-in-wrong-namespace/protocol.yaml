protocol: greeter
actors:
  tenant:
    as: admin
    groups: ["system:masters"]
    reliable: true
    tasks:
      onboard:
        - {patch: namespaces/$tenant, labels: {managed: "true"}}
  greeter:
    as: system:serviceaccount:platform:greeter
    tasks:
      provision:
        - {await: namespaces/$tenant, labels: {managed: "true"}}
        - {create: limitranges/defaults, in: $tenant}
goals:
  ready: {done: greeter.provision}

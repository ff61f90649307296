protocol: settings
actors:
  tenant:
    as: admin
    groups: ["system:masters"]
    tasks:
      configure: [{create: configmaps/settings, in: $tenant}]
  operator:
    as: system:serviceaccount:platform:operator
    tasks:
      onboard:
        - {await: configmaps/settings, in: $tenant, scope: cluster}
goals:
  ready: {done: operator.onboard, symptom: "the operator hangs at its first read"}

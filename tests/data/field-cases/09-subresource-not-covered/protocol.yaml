protocol: minter
actors:
  tenant:
    as: admin
    groups: ["system:masters"]
    reliable: true
    tasks:
      onboard:
        - {patch: namespaces/$tenant, labels: {managed: "true"}}
  minter:
    as: system:serviceaccount:platform:minter
    tasks:
      provision:
        - {await: namespaces/$tenant, labels: {managed: "true"}}
        - {create: serviceaccounts/worker, in: $tenant}
        - {create: serviceaccounts/worker, subresource: token, in: $tenant}
        - {create: secrets/worker-kubeconfig, in: $tenant}
goals:
  ready: {done: minter.provision}

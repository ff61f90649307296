protocol: seeder
actors:
  tenant:
    as: admin
    groups: ["system:masters"]
    reliable: true
    tasks:
      onboard:
        - {patch: namespaces/$tenant, labels: {managed: "true"}}
  seeder:
    as: system:serviceaccount:platform:seeder
    tasks:
      provision:
        - {await: namespaces/$tenant, labels: {managed: "true"}}
        - {create: resourcequotas/budget, in: $tenant}
        - {create: networkpolicies.networking.k8s.io/deny-ingress, in: $tenant}
goals:
  ready: {done: seeder.provision}

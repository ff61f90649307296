protocol: usher
actors:
  tenant:
    as: admin
    groups: ["system:masters"]
    reliable: true
    tasks:
      onboard:
        - {patch: namespaces/$tenant, labels: {managed: "true"}}
  usher:
    as: system:serviceaccount:platform:usher
    tasks:
      provision:
        - get: leases.coordination.k8s.io/usher-lock
          in: platform
          onNotFound: [{create: leases.coordination.k8s.io/usher-lock, in: platform}]
        - {update: leases.coordination.k8s.io/usher-lock, in: platform}
        - {await: namespaces/$tenant, labels: {managed: "true"}}
        - {create: serviceaccounts/worker, in: $tenant}
goals:
  ready: {done: usher.provision}

protocol: courier
actors:
  tenant:
    as: admin
    groups: ["system:masters"]
    reliable: true
    tasks:
      onboard:
        - {patch: namespaces/$tenant, labels: {managed: "true"}}
  courier:
    as: system:serviceaccount:platform:courier
    tasks:
      provision:
        - {await: namespaces/$tenant, labels: {managed: "true"}}
        - {create: secrets/pull-credentials, in: $tenant}
        - create: rolebindings.rbac.authorization.k8s.io/courier
          in: $tenant
          object:
            roleRef: {kind: ClusterRole, name: courier-local}
            subjects: [{kind: ServiceAccount, name: courier, namespace: platform}]
        - {create: secrets/signing-key, in: $tenant}
        - {create: configmaps/trust-bundle, in: $tenant}
goals:
  ready: {done: courier.provision}

protocol: access
actors:
  operator:
    as: system:serviceaccount:platform:operator
    tasks:
      onboard:
        - create: rolebindings.rbac.authorization.k8s.io/developers
          in: $tenant
          object:
            roleRef: {kind: ClusterRole, name: log-reader}
            subjects: [{kind: Group, name: developers}]
goals:
  ready: {done: operator.onboard, symptom: "developers cannot read their logs"}

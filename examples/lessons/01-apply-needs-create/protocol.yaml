protocol: quota
actors:
  operator:
    as: system:serviceaccount:platform:operator
    tasks:
      onboard:
        - {apply: resourcequotas/budget, in: $tenant}
goals:
  ready: {done: operator.onboard, symptom: "the tenant has no quota"}

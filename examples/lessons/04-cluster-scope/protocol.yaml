protocol: discovery
actors:
  operator:
    as: system:serviceaccount:platform:operator
    tasks:
      onboard:
        - list: namespaces
goals:
  ready: {done: operator.onboard, symptom: "no tenant is ever found"}

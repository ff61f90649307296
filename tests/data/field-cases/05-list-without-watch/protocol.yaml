protocol: budgeter
actors:
  tenant:
    as: admin
    groups: ["system:masters"]
    reliable: true
    tasks:
      onboard:
        - {patch: namespaces/$tenant, labels: {managed: "true"}}
  budgeter:
    as: system:serviceaccount:platform:budgeter
    tasks:
      provision:
        - {await: namespaces/$tenant, labels: {managed: "true"}}
        # Plain calls, because an `await` whose watch is refused only degrades.
        - {list: resourcequotas, in: $tenant}
        - {watch: resourcequotas, in: $tenant}
        - {create: resourcequotas/budget, in: $tenant}
goals:
  ready: {done: budgeter.provision}

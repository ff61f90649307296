title: "`bind` is for bindings, `escalate` is for roles"
broken: [protocol.yaml, rbac.yaml]
repaired: [protocol.yaml, rbac-repaired.yaml]
situation: |
  An operator binds the ClusterRole `log-reader` to each tenant's developers. It has no
  business reading logs itself. Its binding was refused as an escalation, so somebody gave it
  the verb `escalate`.
question: |
  Does `escalate` get the binding through the escalation check?
answer: |
  No. For a binding the server never asks about `escalate`.
rule: |
  Two verbs skip the escalation check, each for one kind of write:

  - `escalate` on a role lets you write rules into it that you do not hold.
  - `bind` on a role lets you refer to it in a binding, though you do not hold its rules.

  Both are granted on the role, never on `rolebindings`, and neither helps with the other's
  write. So `escalate` does nothing here, except wait for the day when the operator may also
  update a ClusterRole, and can then give itself anything.
repair: |
  Holding the permission would do, as the checker says. `bind`, limited by name, says better
  what is meant: this operator hands out this one role. It could still hand it to itself.

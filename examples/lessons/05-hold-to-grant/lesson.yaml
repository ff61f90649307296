title: You cannot grant what you do not hold
broken: [protocol.yaml, rbac.yaml]
repaired: [protocol.yaml, rbac-repaired.yaml]
situation: |
  An operator gives each tenant a Role that lets a worker read pods and record events. It may
  create Roles anywhere. It reads pods itself, and it never records an event.
question: |
  `kubectl auth can-i create roles` says yes for the operator. Is this Role created?
answer: |
  No. The operator may create Roles, but not this one.
rule: |
  A write of a role passes two checks. The authorizer asks whether you may create Roles at
  all, and that is all that `can-i` asks. Then the escalation check asks whether you hold, in
  that namespace, every permission that the Role contains. Otherwise the right to create Roles
  would be the right to everything. A binding faces the same check, for the rules of the role
  that it refers to.

  The refusal lists only what you lack. Pods are not in it, because the operator holds those.
repair: |
  Give the operator the permission, though it will never use it. Say why in a comment, or the
  next clean-up will take it away again. `rbacproof audit` counts such a grant as used.

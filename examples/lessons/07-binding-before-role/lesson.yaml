title: A binding cannot come before its role
broken: [protocol.yaml, rbac.yaml]
repaired: [protocol-repaired.yaml, rbac.yaml]
situation: |
  An operator creates a RoleBinding and a Role, in that order, and tries each call until it
  succeeds. It may create both, and it holds all that the Role grants. The same two objects in
  the same order go in without trouble when an administrator applies them.
question: |
  Kubernetes allows a binding whose role does not exist. Does the operator finish?
answer: |
  No. It never gets past the binding.
rule: |
  To check a binding for escalation, the server has to read the rules of its role. If the role
  is absent it answers 404, and confusingly names `rolebindings` as what was not found. The
  operator retries that call, and so never gets to the step that would cure it.

  The administrator gets through because `bind` on the role skips the check, as does
  membership of `system:masters`. Testing as an administrator hides this whole class of
  faults.
repair: |
  `bind` would do, as the checker says, but no grant is needed: create the Role first.

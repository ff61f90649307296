title: The fix that makes you cluster-admin
broken: [protocol.yaml, rbac.yaml]
repaired: [protocol.yaml, rbac-repaired.yaml]
audit: true
situation: |
  An operator binds the built-in ClusterRole `view` in each tenant's namespace. That was
  refused as an escalation, and the quick fix was `bind` on ClusterRoles. Onboarding works
  now. The operator may create only RoleBindings, each of which stays within one namespace, so
  the fix looked safe.

  Besides its goal, this protocol has an invariant: a permission that must never be held.
question: |
  The operator cannot create a ClusterRoleBinding. Can it become cluster-admin?
answer: |
  Yes, in three moves. The goal is proved, and so no test of onboarding would show it.
rule: |
  `bind` without a name is the right to hand out any role, to anybody, oneself included. A
  RoleBinding to `cluster-admin` gives everything in one namespace, and the operator may pick
  `kube-system`. Whoever controls a namespace can act as each ServiceAccount in it, and those
  of the control plane live there.

  A goal says only that the operator has enough. To see that it has too much, state an
  invariant, or run `rbacproof audit`.
repair: |
  Limit `bind` to the role that is meant. The audit still has something to say, and rightly:
  the operator can give `view` to itself as well. That is the price of its job, to be accepted
  knowingly.

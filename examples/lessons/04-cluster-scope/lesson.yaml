title: A RoleBinding does not reach the cluster scope
broken: [protocol.yaml, rbac.yaml]
repaired: [protocol.yaml, rbac-repaired.yaml]
situation: |
  An operator lists the namespaces to find its tenants. Namespaces belong to no namespace, so
  its author put the rule in a ClusterRole, and bound that in `platform`, where the operator
  runs.
question: |
  The role is a ClusterRole and the subject is right. May the operator list namespaces?
answer: |
  No. The kind of the binding decides that, and not the kind of the role.
rule: |
  A role says what; the binding says where. A RoleBinding counts only for requests made in its
  own namespace, whatever kind of role it refers to. A request at the cluster scope is in no
  namespace, so only ClusterRoleBindings are consulted. The same goes for a list of pods
  across all namespaces.

  The server accepts the useless binding without a word. The clue is the end of its refusal:
  "at the cluster scope".
repair: |
  Make the binding a ClusterRoleBinding. That grants every rule of the role everywhere, so
  keep the rules that are meant for one namespace in a role of their own.

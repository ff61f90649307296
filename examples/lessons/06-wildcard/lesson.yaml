title: Every verb together does not cover `*`
broken: [protocol.yaml, rbac.yaml]
repaired: [protocol-repaired.yaml, rbac.yaml]
situation: |
  An operator gives each tenant's worker full control of ConfigMaps, written as
  `verbs: ["*"]`. Its author knows that it must hold what it grants, and dislikes wildcards,
  so the operator's own role spells out all eight verbs that ConfigMaps have.
question: |
  Is there any call on a ConfigMap that the worker could make and the operator could not? Is
  the Role created?
answer: |
  There is no such call, and the Role is refused all the same.
rule: |
  The escalation check compares words and knows nothing of which verbs a resource has. Verbs
  are an open set: `bind`, `use` and `approve` are verbs too, and an extension can make up
  more. So only `*` covers `*`. The same holds for resources and for API groups.
repair: |
  The checker names the permission that is missing, but granting it is not the only repair.
  Here it is better to change the program, and give the worker the verbs that it needs.

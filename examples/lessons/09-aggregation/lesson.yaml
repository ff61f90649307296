title: An aggregated role grows under you
broken: [protocol.yaml, rbac.yaml]
repaired: [protocol.yaml, rbac-repaired.yaml]
situation: |
  An operator binds the ClusterRole `developer` in each new namespace. It holds all that
  `developer` had on the day it was written, and onboarding has worked ever since. Yesterday
  another team installed a backup tool. Nobody has touched the operator, its role, or the
  manifest of `developer`.
question: |
  Is the next tenant onboarded? And do the tenants of last week still have their access?
answer: |
  The next tenant is refused. The old ones keep their access, and have gained some.
rule: |
  A ClusterRole with an `aggregationRule` has no rules of its own. A controller fills it with
  the rules of every ClusterRole that has the label, so any chart can make it grow. The
  built-in `admin`, `edit` and `view` work in this way, and many charts add to them.

  The escalation check is made when a binding is written, against the role as it is then. The
  old bindings stay, and now grant more. Each new one is refused.
repair: |
  Adding the missing permission would last until the next chart. `bind` on that one role does
  not depend on what is in it.

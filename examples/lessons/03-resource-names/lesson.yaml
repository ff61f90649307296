title: "`resourceNames` does not work with `create` or a plain `list`"
broken: [protocol.yaml, rbac.yaml]
repaired: [protocol.yaml, rbac-repaired.yaml]
situation: |
  An operator looks after one ConfigMap, `settings`, in each namespace. It lists the
  ConfigMaps, creates that one, and patches it. In the name of least privilege, a review has
  limited the whole rule to that name.
question: |
  The rule has all three verbs. Which of the three calls does it allow?
answer: |
  Only the `patch`.
rule: |
  The authorizer sees a request's URL and never its body. A `patch` has the name in its URL. A
  `create` is sent to the collection, with the name in the body, and a plain `list` has no
  name at all. A rule with `resourceNames` matches neither of those two.

  A `list` or `watch` does show a name if it carries the field selector
  `metadata.name=settings`. A plain `create` never shows one, though a server-side apply does.
repair: |
  Split the rule, and keep the name where it works. To limit what may be created takes an
  admission policy, which does see the body.

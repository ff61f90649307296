title: A cached `get` needs `list` and `watch`
broken: [protocol.yaml, rbac.yaml]
repaired: [protocol.yaml, rbac-repaired.yaml]
situation: |
  A tenant puts its settings in a ConfigMap, and an operator reads it. Its code says
  `client.Get(...)`, so its role says `get`. The client is controller-runtime's default one,
  which answers reads from a cache. A protocol writes such a read as `await`.
question: |
  Which request does the API server see when the code calls `Get`?
answer: |
  A `list`, and then a `watch`.
rule: |
  The server never sees a `get`. On the first read of a kind the client starts an informer,
  which lists every object of that kind, by default in all namespaces, and then watches for
  changes. `Get` waits for that list, so the operator hangs while the refusals go to its log.

  The two verbs fail differently. Without `list` the cache never fills, which blocks. Without
  `watch` the informer lists again and again, which only degrades: it sees changes late.
repair: |
  Grant what is sent: `list` and `watch`. Mind that `list` returns the contents of every
  object. For Secrets it is better to bypass the cache and keep `get`.

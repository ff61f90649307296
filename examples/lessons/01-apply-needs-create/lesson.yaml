title: A server-side apply needs `create` too
broken: [protocol.yaml, rbac.yaml]
repaired: [protocol.yaml, rbac-repaired.yaml]
situation: |
  An operator keeps a ResourceQuota in each tenant's namespace with server-side apply. On the
  wire that is an HTTP PATCH, so its author granted `patch`. It has worked for months in the
  namespaces whose quotas were first made by hand.

  The protocol below says which calls the operator makes and what should come true. `$tenant`
  is the namespace being onboarded, which a trace calls `tenant`.
question: |
  A new namespace has no quota yet. Does the apply succeed there?
answer: |
  No. It is refused for a verb that the operator never sends.
rule: |
  An apply is authorized as `patch`. If the object turns out to be absent, the server asks a
  second question, `create`, before it makes one. So `patch` alone works on every object that
  exists and fails on every new one, which is why the fault shows only at onboarding.

  Read the trace from the top: the refusal is the API server's own message, and the step that
  repeats for ever is the operator's retry. No retry cures a missing permission.
repair: |
  Grant `create` beside `patch`. The check below is a proof, not a test: the checker has tried
  every run that the protocol allows.

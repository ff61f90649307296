# A verdict is about all the manifests together, so a hook is not given the files that changed.
- id: rbacproof
  name: rbacproof
  description: Prove that onboarding finishes under the RBAC manifests. Builds rbacproof on first use.
  language: rust
  entry: rbacproof check
  types_or: [yaml, json]
  pass_filenames: false
  minimum_pre_commit_version: "2.9.2"

- id: rbacproof-system
  name: rbacproof
  description: The same, with the rbacproof that is on the path.
  language: system
  entry: rbacproof check
  types_or: [yaml, json]
  pass_filenames: false
  minimum_pre_commit_version: "2.9.2"

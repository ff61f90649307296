# An answer is about all the files together, and a chart can read any file, whatever it is called.
# So a hook runs on every commit, and is not given the files that changed.
# One whose id ends in `-system` uses the rbacproof on the path. The others build it on first use.
- &check
  id: rbacproof
  name: rbacproof
  description: Run the checks in rbacproof.yaml, or prove the protocol that `args` names
  entry: rbacproof check
  language: rust
  always_run: true
  pass_filenames: false
  minimum_pre_commit_version: "2.9.2"
- {<<: *check, id: rbacproof-system, language: system}

- &scan
  <<: *check
  id: rbacproof-scan
  name: rbacproof scan
  description: Find the permissions that the code needs and the manifests lack
  entry: rbacproof scan
- {<<: *scan, id: rbacproof-scan-system, language: system}

- &audit
  <<: *check
  id: rbacproof-audit
  name: rbacproof audit
  description: Find the ways to escalate in the manifests that `args` names
  entry: rbacproof audit
- {<<: *audit, id: rbacproof-audit-system, language: system}

- &can-install
  <<: *check
  id: rbacproof-can-install
  name: rbacproof can-install
  description: Ask whether an account can install the chart that `args` names
  entry: rbacproof can-install
- {<<: *can-install, id: rbacproof-can-install-system, language: system}

- &diff
  <<: *check
  id: rbacproof-diff
  name: rbacproof diff
  description: Show what changed in who can do what, between the manifests that `args` names
  entry: rbacproof diff
- {<<: *diff, id: rbacproof-diff-system, language: system}

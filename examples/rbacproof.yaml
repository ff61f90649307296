# rbacproof check --project examples/rbacproof.yaml
version: 1
defaults:
  protocol: fission
  manifests: [fission/base.yaml, fission/stage-3.yaml]
checks:
  repaired: {}
  hardened:
    protocol: fission-hardened
    faults: [all]
  incident:
    manifests: [fission/base.yaml, fission/stage-0.yaml]
    expect: violated

version: 1
scan:
  pairs: [{program: cmd, args: [], account: ops/porter}]
checks:
  source: {command: scan, path: repository, strict: true, expect: violated}
  powers: {command: audit, manifests: [manifests/quota.yaml], failOn: high}
  change: {command: diff, from: manifests/quota.yaml, manifests: [manifests/quota.yaml], kubernetes: "1.34"}
  deploy: {command: can-install, manifests: [manifests/quota.yaml], as: admin, groups: ["system:masters"], namespace: platform, with: kubectl}

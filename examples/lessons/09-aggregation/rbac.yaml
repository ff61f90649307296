apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: developer}
aggregationRule:
  clusterRoleSelectors: [{matchLabels: {example.com/developer: "true"}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: developer-pods, labels: {example.com/developer: "true"}}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get]}
---
# Installed later, by the chart of a backup tool.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: developer-backups, labels: {example.com/developer: "true"}}
rules:
  - {apiGroups: [backup.example.com], resources: [backups], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: operator}
rules:
  - {apiGroups: [rbac.authorization.k8s.io], resources: [rolebindings], verbs: [create]}
  - {apiGroups: [""], resources: [pods], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: operator}
roleRef: {kind: ClusterRole, name: operator}
subjects: [{kind: ServiceAccount, name: operator, namespace: platform}]

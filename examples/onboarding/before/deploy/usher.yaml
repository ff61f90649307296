apiVersion: v1
kind: ServiceAccount
metadata: {name: usher, namespace: ops}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: usher, namespace: ops}
spec:
  selector: {matchLabels: {app: usher}}
  template:
    metadata: {labels: {app: usher}}
    spec:
      serviceAccountName: usher
      containers: [{name: usher, image: "example.com/usher:1"}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: usher}
rules:
  - {apiGroups: [""], resources: [namespaces], verbs: [list, watch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: usher}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: usher}
subjects: [{kind: ServiceAccount, name: usher, namespace: ops}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: usher, namespace: ops}
rules:
  - {apiGroups: [""], resources: [serviceaccounts, events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: usher, namespace: ops}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: usher}
subjects: [{kind: ServiceAccount, name: usher, namespace: ops}]

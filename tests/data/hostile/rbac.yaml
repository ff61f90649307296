# Replaced by the next one, so that a warning quotes its name.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "c<script>]]>`|;\n```\e[31m"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "c<script>]]>`|;\n```\e[31m"
rules:
  - apiGroups: ["", rbac.authorization.k8s.io]
    resources: [namespaces, roles, "w<script>]]>`|;\n\e[31m"]
    verbs: [create, "v<script>]]>`|;\n\e[31m"]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [GET] # A hint quotes this line: ``` </details> <script> ]]> @team
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "b<script>]]>`|;\n\e[31m"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: "c<script>]]>`|;\n```\e[31m"
subjects:
  - kind: User
    apiGroup: rbac.authorization.k8s.io
    name: "u<script>alert(1)</script>]]>``|;\n```\e]0;x\a\\|[x](https://example.invalid)"

# Every name that may hold markup does. Each report must show it as text.
protocol: "p<script>alert(1)</script>]]>`|;\n# p\e[31m"
actors:
  "a<script>alert(1)</script>]]>`|;\nend\e[2J\x9b%%{init}%% #35; $$x$$ @team \u202e\uffff":
    as: "u<script>alert(1)</script>]]>``|;\n```\e]0;x\a\\|[x](https://example.invalid)"
    tasks:
      "t<img src=x onerror=alert(1)>|\n":
        - create: namespaces/$tenant
        - create: "roles.rbac.authorization.k8s.io/r<script>]]>`|;\n\e[0m"
          in: $tenant
          object:
            rules:
              - apiGroups: [""]
                resources: [secrets]
                resourceNames: ["s<script>]]>`|;\n\e[0m"]
                verbs: [get]
        - await: configmaps/never
          in: $tenant
goals:
  "g<script>alert(1)</script>]]>`|;\n\e[31m":
    exists: "roles.rbac.authorization.k8s.io/r<script>]]>`|;\n\e[0m"
    in: $tenant
    symptom: "</details><script>alert(1)</script> ]]> ` | ;\n# s\e[31m @team www.example.invalid *x* {0}"

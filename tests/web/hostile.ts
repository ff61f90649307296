// Input whose every name tries to become markup.

/** What the names hold. If any of it ran, a dialog would open; if it parsed, `#pwned` would exist. */
export const markup = `"'><img id=pwned src=x onerror=alert(1)><script>alert(1)<\\script>]]>\`|;&amp;`;

const name = (what: string): string => `${what}${markup}`;
const group = "rbac.authorization.k8s.io";
// A name with a slash in it is not a valid role's, but a user and a symptom may have one.
const closers = "</script></style></title></pre><!--\n\u001b[2J\u202e";
const user = name("user") + closers;

const protocol = {
  protocol: name("protocol"),
  actors: {
    [name("actor")]: {
      as: user,
      tasks: {
        [name("task")]: [
          { create: `roles.${group}/${name("made")}`, in: "shop", object: { rules: [] } },
          { get: `secrets/${name("secret")}`, in: "shop" },
        ],
      },
    },
  },
  goals: {
    [name("goal")]: {
      done: `${name("actor")}.${name("task")}`,
      symptom: name("symptom") + closers,
    },
  },
};

const manifests = [
  {
    apiVersion: `${group}/v1`,
    kind: "ClusterRole",
    metadata: { name: name("role") },
    rules: [{ apiGroups: [group], resources: ["roles", name("resource")], verbs: ["create"] }],
  },
  {
    apiVersion: `${group}/v1`,
    kind: "ClusterRoleBinding",
    metadata: { name: name("binding") },
    roleRef: { apiGroup: group, kind: "ClusterRole", name: name("role") },
    subjects: [{ kind: "User", name: user }],
  },
];

export const files = {
  "p.yaml": JSON.stringify(protocol),
  "m<b>.yaml": JSON.stringify({ apiVersion: "v1", kind: "List", items: manifests }),
};
export const args = ["m<b>.yaml", "-p", "p.yaml"];

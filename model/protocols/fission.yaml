# Onboarding a namespace without restarts, as a fork of Fission v1.22.0 does it.
# docs/getting-started/fission.md says which steps come from the source and which are assumed.
protocol: fission
description: A labelled namespace becomes invocable.
params:
  namespace: fission # where the executor and the router run

actors:
  tenant:
    as: admin
    groups: ["system:masters"]
    reliable: true
    tasks:
      onboard:
        - create: namespaces/$tenant
        - {patch: namespaces/$tenant, labels: {fission.io/managed: "true"}}
        - {create: environments.fission.io/nodejs, in: $tenant}
        - {create: packages.fission.io/hello, in: $tenant}
        - {create: functions.fission.io/hello, in: $tenant}
        - {create: httptriggers.fission.io/hello, in: $tenant}

  executor:
    as: system:serviceaccount:$namespace:fission-executor
    tasks:
      # Runs once for each namespace and process. Any error but a failed review ends it.
      provision:
        - {await: namespaces/$tenant, labels: {fission.io/managed: "true"}}
        - get: serviceaccounts/fission-fetcher
          in: $tenant
          onError: abort
          onNotFound:
            - {create: serviceaccounts/fission-fetcher, in: $tenant, onError: abort}
        - review: system:serviceaccount:$tenant:fission-fetcher
          in: $tenant
          rules: &fetcher-rules
            - {apiGroups: [""], resources: [pods, configmaps, secrets], verbs: [get]}
            - {apiGroups: [fission.io], resources: [packages], verbs: [get]}
            - {apiGroups: [""], resources: [events], verbs: [create]}
          onError: ignore
          onDenied:
            - create: roles.rbac.authorization.k8s.io/fission-fetcher-role-$random
              in: $tenant
              object: {rules: *fetcher-rules}
              onError: abort
            - create: rolebindings.rbac.authorization.k8s.io/fission-fetcher-rolebinding-$random
              in: $tenant
              object:
                roleRef: {kind: Role, name: fission-fetcher-role-$random}
                subjects: [{kind: ServiceAccount, name: fission-fetcher, namespace: $tenant}]
              onError: abort
      pool:
        - {await: namespaces/$tenant, labels: {fission.io/managed: "true"}}
        - {await: environments.fission.io/nodejs, in: $tenant}
        - get: deployments.apps/poolmgr
          in: $tenant
          onNotFound: [{create: deployments.apps/poolmgr, in: $tenant}]
          onFound: [{update: deployments.apps/poolmgr, in: $tenant}]
      claim:
        - {await: pods/poolmgr, in: $tenant}
        - {patch: pods/poolmgr, in: $tenant, labels: {functionName: hello}}

  replicaset-controller:
    as: system:serviceaccount:kube-system:replicaset-controller
    tasks:
      run:
        - until: {exists: deployments.apps/poolmgr, in: $tenant}
        - create: pods/poolmgr
          in: $tenant
          object: {spec: {serviceAccountName: fission-fetcher}}

  fetcher:
    as: system:serviceaccount:$tenant:fission-fetcher
    tasks:
      load:
        - until: {exists: pods/poolmgr, in: $tenant, labels: {functionName: hello}}
        - {get: packages.fission.io/hello, in: $tenant}

  router:
    as: system:serviceaccount:$namespace:fission-router
    tasks:
      route:
        - {await: namespaces/$tenant, labels: {fission.io/managed: "true"}}
        - {await: httptriggers.fission.io/hello, in: $tenant}
        - {await: functions.fission.io/hello, in: $tenant}

goals:
  invocable:
    all:
      - {done: router.route, symptom: "HTTP 404: the router has no route to the function"}
      - {done: fetcher.load, symptom: "HTTP 500 after a timeout: no pod has loaded the function"}

# Onboarding a namespace in upstream Fission at 920a4df07 with `tenancy.mode=dynamic`: the calls that
# gate a 200 from one poolmgr function. docs/getting-started/fission.md says what is left out.
protocol: fission-upstream
description: A namespace labelled fission.io/enabled becomes invocable.
params:
  namespace: fission # the release's
  static: default # the namespace that Fission serves from the start

actors:
  tenant:
    as: admin
    groups: ["system:masters"]
    reliable: true
    tasks:
      onboard:
        - {create: namespaces/$tenant, labels: {fission.io/enabled: "true"}}
        - {create: environments.fission.io/nodejs, in: $tenant}
        - {create: packages.fission.io/hello, in: $tenant}
        - {create: functions.fission.io/hello, in: $tenant}
        - {create: httptriggers.fission.io/hello, in: $tenant}

  tenant-controller:
    as: system:serviceaccount:$namespace:fission-tenant-controller
    tasks:
      # Any refusal ends the pass before the Secret, without which no pod starts.
      provision:
        - {await: namespaces/$tenant, labels: {fission.io/enabled: "true"}}
        - get: fissiontenants.fission.io/$tenant
          cached: cluster
          onNotFound: [{create: fissiontenants.fission.io/$tenant, onExists: error, onError: requeue}]
        - {update: fissiontenants.fission.io/$tenant, onError: requeue} # adds a finalizer
        - {create: serviceaccounts/fission-fetcher, in: $tenant, onError: requeue}
        - {create: serviceaccounts/fission-builder, in: $tenant, onError: requeue}
        - create: rolebindings.rbac.authorization.k8s.io/fission-fetcher
          in: $tenant
          object:
            roleRef: {kind: ClusterRole, name: fission-fetcher-tenant-workload}
            subjects: [{kind: ServiceAccount, name: fission-fetcher, namespace: $tenant}]
          onError: requeue
        - create: rolebindings.rbac.authorization.k8s.io/fission-builder
          in: $tenant
          object:
            roleRef: {kind: ClusterRole, name: fission-builder-tenant-workload}
            subjects: [{kind: ServiceAccount, name: fission-builder, namespace: $tenant}]
          onError: requeue
        - create: rolebindings.rbac.authorization.k8s.io/fission-fetcher-websocket
          in: $tenant
          object:
            roleRef: {kind: ClusterRole, name: fission-fetcher-websocket-tenant-workload}
            subjects: [{kind: ServiceAccount, name: fission-fetcher, namespace: $tenant}]
          onError: requeue
        - create: rolebindings.rbac.authorization.k8s.io/fission-executor-workload
          in: $tenant
          object:
            roleRef: {kind: ClusterRole, name: fission-executor-tenant-workload}
            subjects: [{kind: ServiceAccount, name: fission-executor, namespace: $namespace}]
          onError: requeue
        - create: rolebindings.rbac.authorization.k8s.io/fission-buildermgr-workload
          in: $tenant
          object:
            roleRef: {kind: ClusterRole, name: fission-buildermgr-tenant-workload}
            subjects: [{kind: ServiceAccount, name: fission-buildermgr, namespace: $namespace}]
          onError: requeue
        - create: rolebindings.rbac.authorization.k8s.io/fission-router-dataplane
          in: $tenant
          object:
            roleRef: {kind: ClusterRole, name: fission-router-dataplane-tenant}
            subjects: [{kind: ServiceAccount, name: fission-router, namespace: $namespace}]
          onError: requeue
        - {create: secrets/fission-internal-auth-keys, in: $tenant, onError: requeue}

  # The next three take a namespace for a tenant once its FissionTenant exists, and so race with the
  # controller. Each exits at start unless a probe succeeds and all of its caches sync.
  executor:
    as: system:serviceaccount:$namespace:fission-executor
    tasks:
      pool:
        - {list: functions.fission.io, in: $static}
        - {list: functionversions.fission.io, cached: cluster}
        - {list: functionaliases.fission.io, cached: cluster}
        - {list: pods, cached: cluster}
        - {list: services, cached: cluster}
        - {list: deployments.apps, cached: cluster}
        - {list: secrets, in: $static, cached: namespace}
        - {list: configmaps, in: $static, cached: namespace}
        - {list: replicasets.apps, in: $static, cached: namespace}
        - await: fissiontenants.fission.io/$tenant
        - {await: environments.fission.io/nodejs, in: $tenant, scope: cluster}
        - get: deployments.apps/poolmgr
          in: $tenant
          onNotFound: [{create: deployments.apps/poolmgr, in: $tenant}]
          onFound: [{update: deployments.apps/poolmgr, in: $tenant}]
      # The first request. One that fails is followed by another.
      claim:
        - after: executor.pool
        - {await: functions.fission.io/hello, in: $tenant, scope: cluster}
        - {get: packages.fission.io/hello, in: $tenant}
        - until:
            all:
              - {exists: pods/poolmgr, in: $tenant}
              - {exists: secrets/fission-internal-auth-keys, in: $tenant}
        - {patch: pods/poolmgr, in: $tenant, labels: {functionName: hello}}

  router:
    as: system:serviceaccount:$namespace:fission-router
    tasks:
      route:
        - {list: functions.fission.io, in: $static}
        - {list: functionversions.fission.io, cached: cluster}
        - {list: functionaliases.fission.io, cached: cluster}
        - await: fissiontenants.fission.io/$tenant
        - {await: httptriggers.fission.io/hello, in: $tenant, scope: cluster}
        - {await: functions.fission.io/hello, in: $tenant, scope: cluster}

  buildermgr:
    as: system:serviceaccount:$namespace:fission-buildermgr
    tasks:
      # The fetcher accepts no Package until it has a build status, even with nothing to build.
      accept:
        - {list: functions.fission.io, in: $static}
        - {list: environments.fission.io, cached: cluster}
        - {list: functions.fission.io, cached: cluster}
        - {list: functionversions.fission.io, cached: cluster}
        - {list: functionaliases.fission.io, cached: cluster}
        - await: fissiontenants.fission.io/$tenant
        - {await: packages.fission.io/hello, in: $tenant, scope: cluster}
        - {get: packages.fission.io/hello, in: $tenant}
        - {updateStatus: packages.fission.io/hello, in: $tenant}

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
        - until:
            all:
              - {exists: pods/poolmgr, in: $tenant, labels: {functionName: hello}}
              - {done: buildermgr.accept}
        - {get: packages.fission.io/hello, in: $tenant}

goals:
  invocable:
    all:
      - {done: router.route, symptom: "HTTP 404: the router has no route to the function"}
      - {done: fetcher.load, symptom: "HTTP 500 after a timeout: no pod has loaded the function"}

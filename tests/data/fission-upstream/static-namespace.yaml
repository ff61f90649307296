# Fission at d52c60216: a pod in an additional static namespace loads its function. The executor's own
# repair of the fetcher's grants is off (`executor.serviceAccountCheck.enabled=false`).
protocol: static-namespace
actors:
  fetcher:
    as: system:serviceaccount:$tenant:fission-fetcher
    tasks:
      load:
        - {get: packages.fission.io/hello, in: $tenant}
        - {get: secrets/hello, in: $tenant}
        - {get: configmaps/hello, in: $tenant}
        - {create: events, in: $tenant, onError: ignore} # websockets only
goals:
  invocable: {done: fetcher.load, symptom: "HTTP 500: the fetcher cannot load the function"}
invariants:
  isolated: {as: "system:serviceaccount:default:fission-fetcher", cannot: get secrets, in: $tenant}

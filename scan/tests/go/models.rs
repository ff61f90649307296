//! Each built-in model, used as its library's documentation shows.

use std::collections::BTreeSet;
use std::fs;

use super::{describe, program, repository, scan_with, unknown, workload};

const FILES: [(&str, &str); 4] = [
    (
        "things/account.yaml",
        "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}",
    ),
    (
        "channels/packages/shop/1.0/all.yaml",
        "{apiVersion: v1, kind: Service, metadata: {name: a}}",
    ),
    (
        "chart/Chart.yaml",
        "{apiVersion: v2, name: shop, version: 1.0.0}",
    ),
    (
        "chart/templates/map.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\n",
    ),
];

/// Scans a program that imports the libraries as `lib`, `lib2` and so on. In `expected`, `?` marks a condition.
#[track_caller]
fn check(imports: &[&str], body: &str, declarations: &str, expected: &str) {
    let named = imports.iter().enumerate().map(|(index, path)| match index {
        0 => format!("lib \"{path}\"\n"),
        _ => format!("lib{} \"{path}\"\n", index + 1),
    });
    let source = program(body, declarations).replacen(
        "import (",
        &format!("import (\n{}", String::from_iter(named)),
        1,
    );
    let repository = repository(&[&FILES[..], &[("main.go", &source)]].concat());
    assert_eq!(repository.unread(), []);
    let scan = scan_with(&repository, &workload("shop", "image: shop"));
    // A group adds nothing to what a resource's name says here.
    let short = |call: String| match call.split_once('.') {
        Some((name, group)) => format!("{name}{}", if group.ends_with('?') { "?" } else { "" }),
        None => call,
    };
    let mut found = BTreeSet::from_iter(scan.calls.iter().map(describe).map(short));
    found.extend(unknown(&scan).first().map(|_| "listed".to_owned()));
    assert_eq!(
        found,
        BTreeSet::from_iter(expected.split(',').map(|it| it.trim().to_owned()))
    );
}

/// Makes a test of each row, which has the name of its model.
macro_rules! models {
    ($($name:ident: $imports:expr, $body:expr, $declarations:expr => $expected:expr;)*) => {
        $(#[test] fn $name() { check(&$imports, $body, $declarations, $expected); })*

        #[test]
        fn each_model_has_a_test() {
            let files = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../code/src/go/models")).unwrap();
            let names = files.map(|it| it.unwrap().path().file_stem().unwrap().to_string_lossy().replace('-', "_"));
            assert_eq!(BTreeSet::from_iter(names), BTreeSet::from([$(stringify!($name).to_owned()),*]));
        }
    };
}

const EXEC_URL: &str = r#"func url(cs kubernetes.Interface, part string) any {
    return cs.CoreV1().RESTClient().Post().Resource("pods").Namespace("ops").Name("a").SubResource(part).URL() }"#;
const OPERATOR_CLIENT: &str = "type O struct{ c client.Client }
    func (o O) UpdateOperatorStatus(ctx, version, status any) { o.c.Status().Update(ctx, &shopv1.Cart{}) }";
const CART_KIND: &str = r#"var kind = shopv1.GroupVersion.WithKind("Cart")"#;

models! {
    apiserver_options: ["k8s.io/apiserver/pkg/server/options"],
        "lib.NewDelegatingAuthenticationOptions().ApplyTo(nil, nil, nil); lib.NewDelegatingAuthorizationOptions().ApplyTo(nil)", ""
        => "get configmaps, list+watch configmaps, create tokenreviews, create subjectaccessreviews";
    cert_controller_rotator: ["github.com/open-policy-agent/cert-controller/pkg/rotator"],
        r#"lib.AddRotator(mgr, &lib.CertRotator{Webhooks: []lib.WebhookInfo{{Name: "a", Type: lib.Mutating}}})"#, ""
        => "list+watch secrets, update secrets, list+watch mutatingwebhookconfigurations, update mutatingwebhookconfigurations";
    client_go_leaderelection: [],
        r#"leaderelection.NewCandidate(cs, "ops", "a", "lease", "1", "1", nil)"#, ""
        => "list+watch leasecandidates, get leasecandidates, create leasecandidates, update leasecandidates";
    client_go_remotecommand: ["k8s.io/client-go/tools/remotecommand"],
        r#"e, _ := lib.NewWebSocketExecutor(cfg, "GET", url(cs, "exec")); e.StreamWithContext(ctx, lib.StreamOptions{})"#, EXEC_URL
        => "get pods/exec";
    client_go_resourcelock: [],
        r#"resourcelock.New(resourcelock.LeasesResourceLock, "ops", "a", cs.CoreV1(), cs.CoordinationV1(), config)"#, ""
        => "get leases, create leases, update leases";
    client_go_retry: [],
        "retry.RetryOnConflict(retry.DefaultRetry, func() error { return c.Update(ctx, &corev1.Pod{}) })", ""
        => "update pods";
    client_go_scale: ["k8s.io/client-go/scale"],
        r#"s, _ := lib.NewForConfig(cfg, nil, nil, nil)
        s.Scales("ops").Update(ctx, schema.GroupResource{Group: "apps", Resource: "deployments"}, nil, metav1.UpdateOptions{})"#, ""
        => "update deployments/scale";
    client_go_spdy: ["k8s.io/client-go/transport/spdy"],
        r#"lib.NewDialer(nil, nil, "POST", url(cs, "portforward"))"#, EXEC_URL
        => "create pods/portforward";
    cloud_provider_app: ["k8s.io/cloud-provider/app"],
        "lib.NewCloudControllerManagerCommand(nil, func(any) any { return nil }, nil).Execute()", ""
        => "get leases, create leases, update leases, list+watch nodes, create+patch events, get nodes, update nodes, patch nodes,
            delete nodes, patch nodes/status, list+watch services?, patch services/status?";
    cluster_api_flags: ["sigs.k8s.io/cluster-api/util/flags"],
        "var o lib.ManagerOptions; lib.AddManagerOptions(pflag.CommandLine, &o); _, m, _ := lib.GetManagerOptions(o)
        ctrl.NewManager(cfg, ctrl.Options{Metrics: *m})", ""
        => "create tokenreviews?, create subjectaccessreviews?";
    cluster_api_util: ["sigs.k8s.io/cluster-api/util/secret", "sigs.k8s.io/cluster-api/util/finalizers"],
        r#"lib.Get(ctx, c, key, "kubeconfig"); lib2.EnsureFinalizer(ctx, c, &shopv1.Cart{}, "a")"#, ""
        => "list+watch secrets, patch carts";
    controller_runtime_controllerutil: [],
        "p := &corev1.Pod{}; controllerutil.CreateOrPatch(ctx, c, p, func() error { p.Status.Message = \"a\"; return nil })", ""
        => "list+watch pods, create pods, patch pods, patch pods/status";
    crossplane_managed: ["github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed", "github.com/crossplane/crossplane-runtime/v2/pkg/resource"],
        "lib.NewReconciler(mgr, lib2.ManagedKind(kind))", CART_KIND
        => "list+watch carts, update carts, update carts/status, patch carts?, list+watch secrets?, create secrets?, patch secrets?";
    crossplane_providerconfig: ["github.com/crossplane/crossplane-runtime/pkg/reconciler/providerconfig", "github.com/crossplane/crossplane-runtime/pkg/resource"],
        r#"lib.NewReconciler(mgr, lib2.ProviderConfigKinds{Config: kind, UsageList: shopv1.GroupVersion.WithKind("Usage")})"#, CART_KIND
        => "list+watch carts, update carts, update carts/status, list+watch usages, delete usages";
    crossplane_resource: ["github.com/crossplane/crossplane-runtime/pkg/resource"],
        "lib.NewAPIUpdatingApplicator(c).Apply(ctx, &corev1.Service{})", ""
        => "list+watch services, create services, update services";
    csi_lib_utils: ["github.com/kubernetes-csi/csi-lib-utils/leaderelection"],
        r#"lib.NewLeaderElection(cs, "a", func(ctx context.Context) { c.Delete(ctx, &corev1.Pod{}) }).Run()"#, ""
        => "get leases, create leases, update leases, create+patch events, delete pods";
    declarative_pattern: ["sigs.k8s.io/kubebuilder-declarative-pattern/pkg/patterns/declarative"],
        "r := &lib.Reconciler{}; r.Init(mgr, &shopv1.Cart{}); r.Reconcile(ctx, request)", ""
        => "list+watch carts, update carts/status, get services, patch services, patch+create services";
    external_provisioner: ["sigs.k8s.io/sig-storage-lib-external-provisioner/v11/controller"],
        r#"lib.NewProvisionController(ctx, cs, "a", &P{c}, lib.LeaderElection(false)).Run(ctx)"#,
        "type P struct{ c client.Client }
        func (p *P) Provision(ctx context.Context, options any) { p.c.Create(ctx, &corev1.Pod{}) }
        func (p *P) Delete(ctx context.Context, volume any) {}"
        => "list+watch persistentvolumeclaims, list+watch persistentvolumes, list+watch storageclasses, create+patch events, create pods,
            create persistentvolumes, delete persistentvolumes, get nodes?, update persistentvolumeclaims?";
    fairwinds_controller_utils: ["github.com/fairwindsops/controller-utils/pkg/controller"],
        r#"lib.Client{Dynamic: dynamic.NewForConfigOrDie(cfg)}.GetAllTopControllersSummary("ops")"#, ""
        => "list pods, list deployments, list replicasets, list daemonsets, list statefulsets, list jobs, list cronjobs, listed";
    flux_acl: ["github.com/fluxcd/pkg/runtime/acl"],
        "lib.NewAuthorization(c).HasAccessToRef(ctx, object, reference, nil)", ""
        => "list+watch namespaces";
    flux_auth: ["github.com/fluxcd/pkg/auth"],
        "lib.EnableObjectLevelWorkloadIdentity(); lib.WithClient(c)", ""
        => "list+watch serviceaccounts?, create serviceaccounts/token?";
    flux_client: ["github.com/fluxcd/pkg/runtime/client"],
        "k, _, _ := lib.NewImpersonator(c).GetClient(ctx); k.Delete(ctx, &corev1.Pod{})", ""
        => "list+watch secrets?, delete pods, listed";
    flux_controller: ["github.com/fluxcd/pkg/runtime/controller"],
        "lib.NewMetrics(mgr, nil); lib.NewControllerManagedBy(mgr, nil).For(&shopv1.Cart{}).Complete(nil)", ""
        => "list+watch carts";
    flux_events: ["github.com/fluxcd/pkg/runtime/events"],
        r#"r, _ := lib.NewRecorder(mgr, nil, "", "a"); r.Eventf(&shopv1.Cart{}, "Normal", "A", "a")"#, ""
        => "create+patch events";
    flux_leaderelection: ["github.com/fluxcd/pkg/runtime/leaderelection"],
        "var o lib.Options; o.BindFlags(pflag.CommandLine); if o.Enable { c.Delete(ctx, &corev1.Pod{}) } else { c.Create(ctx, &corev1.Pod{}) }", ""
        => "delete pods?, create pods";
    flux_secrets: ["github.com/fluxcd/pkg/runtime/secrets"],
        "lib.PullSecretsFromServiceAccountRef(ctx, c, key)", ""
        => "list+watch serviceaccounts, list+watch secrets";
    flux_ssa: ["github.com/fluxcd/pkg/ssa"],
        "lib.NewResourceManager(c, nil, owner).Apply(ctx, &corev1.Service{}, options)", ""
        => "list+watch services, patch services, patch+create services, delete services?";
    helm_action: ["helm.sh/helm/v3/pkg/action"],
        r#"a := new(lib.Configuration); a.Init(nil, "ops", "configmap", nil); lib.NewList(a).Run()"#, ""
        => "list configmaps";
    helm_loader: ["helm.sh/helm/v3/pkg/chart/loader", "helm.sh/helm/v3/pkg/action"],
        r#"a := new(lib2.Configuration); a.Init(nil, "ops", "", nil); chart, _ := lib.Load("chart"); lib2.NewInstall(a).Run(chart, nil)"#, ""
        => "list secrets, create secrets, update secrets, get configmaps, create configmaps";
    knative_certificates: ["knative.dev/pkg/webhook/certificates"],
        "lib.NewController(ctx, nil)", ""
        => "list+watch secrets, update secrets";
    knative_client: ["knative.dev/pkg/client/injection/kube/client"],
        r#"lib.Get(ctx).CoreV1().Pods("ops").Delete(ctx, "a", metav1.DeleteOptions{})"#, ""
        => "delete pods";
    knative_controller: ["knative.dev/pkg/controller"],
        "lib.NewContext(ctx, &K{c}, options)",
        "type K struct{ c client.Client }
        func (k *K) Reconcile(ctx context.Context, key string) error { return k.c.Delete(ctx, &corev1.Pod{}) }"
        => "delete pods";
    knative_defaulting: ["knative.dev/pkg/webhook/resourcesemantics/defaulting"],
        r#"lib.NewAdmissionController(ctx, "a", "/a", nil, nil, true)"#, ""
        => "list+watch secrets, get namespaces, list+watch mutatingwebhookconfigurations, update mutatingwebhookconfigurations";
    knative_informer: ["knative.dev/pkg/client/injection/kube/informers/apps/v1/deployment"],
        "lib.Get(ctx).Lister()", ""
        => "list+watch deployments";
    knative_informer_namespaced: ["knative.dev/pkg/injection/clients/namespacedkube/informers/core/v1/secret"],
        "lib.Get(ctx).Lister()", ""
        => "list+watch secrets";
    knative_reconciler: ["knative.dev/pkg/client/injection/kube/reconciler/core/v1/pod"],
        "lib.NewImpl(ctx, &K{c})",
        "type K struct{ c client.Client }
        func (k *K) ReconcileKind(ctx context.Context, pod *corev1.Pod) error { return k.c.Create(ctx, &corev1.Service{}) }"
        => "list+watch pods, create+patch events, create services, get pods?, update pods/status?";
    knative_sharedmain: ["knative.dev/pkg/injection/sharedmain"],
        r#"lib.Main("a", func(ctx, watcher any) any { return c.Delete(ctx, &corev1.Pod{}) })"#, ""
        => "get configmaps, list+watch configmaps, get leases, create leases, update leases, delete pods";
    knative_validation: ["knative.dev/pkg/webhook/resourcesemantics/validation"],
        r#"lib.NewAdmissionController(ctx, "a", "/a", nil, nil, true)"#, ""
        => "list+watch secrets, get namespaces, list+watch validatingwebhookconfigurations, update validatingwebhookconfigurations";
    kubectl_drain: ["k8s.io/kubectl/pkg/drain"],
        r#"h := &lib.Helper{Client: cs}; lib.RunCordonOrUncordon(h, node, true); lib.RunNodeDrain(h, "a")"#, ""
        => "patch nodes, list pods, get daemonsets, create pods/eviction, get pods";
    library_go_controllercmd: ["github.com/openshift/library-go/pkg/controller/controllercmd"],
        r#"command := lib.NewControllerCommandConfig("a", version, start); command.DisableServing = true; command.NewCommand().Execute()"#,
        r#"func start(ctx context.Context, given *lib.ControllerContext) error {
            return kubernetes.NewForConfigOrDie(given.KubeConfig).CoreV1().Nodes().Delete(ctx, "a", metav1.DeleteOptions{}) }"#
        => "create+patch events, get leases, create leases, update leases, get pods, get replicasets, get infrastructures, delete nodes";
    library_go_controllers: ["github.com/openshift/library-go/pkg/operator/staticresourcecontroller"],
        r#"lib.NewStaticResourceController("a", os.ReadFile, []string{"things/account.yaml"}, nil, O{c}, nil).Run(ctx, 1)"#, OPERATOR_CLIENT
        => "update carts/status, get serviceaccounts, create serviceaccounts, update serviceaccounts";
    library_go_resourceapply: ["github.com/openshift/library-go/pkg/operator/resource/resourceapply"],
        "lib.ApplySecret(ctx, cs.CoreV1(), nil, &corev1.Secret{})", ""
        => "get secrets, create secrets, update secrets, delete secrets?";
    library_go_v1helpers: ["github.com/openshift/library-go/pkg/operator/v1helpers"],
        r#"lib.NewKubeInformersForNamespaces(cs, "ops").InformersFor("ops").Core().V1().Pods().Informer(); lib.UpdateStatus(ctx, O{c})"#, OPERATOR_CLIENT
        => "list+watch pods, update carts/status";
    manifestival: ["github.com/manifestival/manifestival"],
        r#"m, _ := lib.NewManifest("things"); m.Apply()"#, ""
        => "get serviceaccounts, create serviceaccounts, update serviceaccounts";
    medik8s_lease: ["github.com/medik8s/common/pkg/lease"],
        r#"m, _ := lib.NewManager(c, "a"); m.RequestLease(ctx, node, 1)"#, ""
        => "list+watch namespaces, create namespaces, list+watch leases, create leases, update leases";
    multicluster_runtime: ["sigs.k8s.io/multicluster-runtime"],
        r#"m, _ := lib.NewManager(cfg, &provider{}, ctrl.Options{}); m.GetLocalManager().GetClient().Delete(ctx, &corev1.Pod{})
        other, _ := m.GetCluster(ctx, "a"); other.GetClient().Delete(ctx, &corev1.Node{})"#, "type provider struct{}"
        => "delete pods, listed";
    openshift_tls: ["github.com/openshift/controller-runtime-common/pkg/tls"],
        "lib.FetchAPIServerTLSProfile(ctx, mgr.GetAPIReader())", ""
        => "get apiservers";
    operator_lib: ["github.com/operator-framework/operator-lib/leader"],
        r#"lib.Become(ctx, "lock")"#, ""
        => "get pods, get configmaps, create configmaps, get nodes?, delete pods?, delete configmaps?";
    patch_helper: ["sigs.k8s.io/cluster-api/util/patch"],
        "p := &corev1.Pod{}; h, _ := lib.NewHelper(p, c); p.Status.Message = \"a\"; h.Patch(ctx, p)", ""
        => "patch pods, patch pods/status";
    wrangler_apply: ["github.com/rancher/wrangler/v3/pkg/apply"],
        r#"a, _ := lib.NewForConfig(cfg); a.WithSetID("a").WithNoDelete().ApplyObjects(&batchv1.Job{})"#, ""
        => "list jobs, create jobs, patch jobs, get jobs?";
    wrangler_controllers: ["github.com/rancher/wrangler/v3/pkg/generated/controllers/core"],
        "f, _ := lib.NewFactoryFromConfig(cfg); f.Core().V1().Node().Cache(); f.Core().V1().Pod().UpdateStatus(pod)", ""
        => "list+watch nodes, update pods/status";
    wrangler_generic: ["github.com/rancher/wrangler/v3/pkg/generic"],
        r#"f, _ := lib.NewFactoryFromConfigWithOptions(cfg, nil)
        lib.NewController[*shopv1.Cart, *shopv1.CartList](kind, "carts", true, f.ControllerFactory()).OnRemove(ctx, "a", nil)"#, CART_KIND
        => "list+watch carts, update carts";
    wrangler_helpers: ["github.com/rancher/wrangler/pkg/leader"],
        r#"lib.RunOrDie(ctx, "", "a", cs, func(ctx context.Context) { c.Delete(ctx, &corev1.Pod{}) })"#, ""
        => "get leases, create leases, update leases, delete pods";
}

//! What kind of call it is.

use crate::*;

#[test]
fn a_read_through_the_manager_starts_an_informer() {
    let body = "var cm corev1.ConfigMap; c.Get(ctx, key, &cm); c.List(ctx, &corev1.PodList{})";
    check(body, "", "list+watch configmaps, list+watch pods");
}

#[test]
fn some_reads_pass_the_cache_by() {
    let body = r#"
        mgr.GetAPIReader().Get(ctx, key, &corev1.Pod{})
        direct, _ := client.New(cfg, client.Options{})
        direct.List(ctx, &corev1.NodeList{})
        uncached := &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}}}
        other, _ := ctrl.NewManager(cfg, ctrl.Options{Client: client.Options{Cache: uncached}})
        other.GetClient().Get(ctx, key, &corev1.Secret{})
        other.GetClient().Get(ctx, key, &corev1.Service{})"#;
    check(
        body,
        "",
        "get pods, list nodes, get secrets, list+watch services",
    );
}

#[test]
fn a_client_of_unknown_origin_may_use_either_grant() {
    let body = "read(rotator.Client()); c.Delete(ctx, &corev1.Node{})";
    let read = "func read(c client.Reader) { c.Get(ctx, key, &corev1.Pod{}) }";
    for (verbs, expected) in [("get", "get pods"), ("list, watch", "list+watch pods")] {
        let rule = format!("{{apiGroups: [''], resources: [pods], verbs: [{verbs}]}}");
        let scan = scan_started(
            body,
            read,
            "args: []",
            &grant("ClusterRole", "r", "shop", &rule),
        );
        assert_calls(&scan, &format!("{expected}, delete nodes"));
    }
}

#[test]
fn writes_need_their_own_verbs() {
    let body = r#"
        c.Create(ctx, &corev1.Service{}); c.Update(ctx, &corev1.Pod{}); c.Delete(ctx, &corev1.Node{})
        c.Patch(ctx, &corev1.Secret{}, client.MergeFrom(old)); c.DeleteAllOf(ctx, &batchv1.Job{})
        c.Patch(ctx, &corev1.ConfigMap{}, client.Apply)"#;
    let expected = "create services, update pods, delete nodes, patch secrets, deletecollection jobs.batch, patch configmaps, patch+create configmaps";
    check(body, "", expected);
}

#[test]
fn an_event_has_the_group_of_its_recorder() {
    check(
        r#"mgr.GetEventRecorderFor("a").Eventf(o, "", "")"#,
        "",
        "create+patch events",
    );
    check(
        r#"mgr.GetEventRecorder("a").Eventf(o, nil, "")"#,
        "",
        "create+patch events.events.k8s.io",
    );
    check(r#"mgr.GetEventRecorderFor("unused")"#, "", "");
}

#[test]
fn a_controller_watches_and_its_reconciler_is_reached() {
    let body = r#"
        ctrl.NewControllerManagedBy(mgr).For(&shopv1.Cart{}).Owns(&appsv1.Deployment{}).
            Watches(&source.Kind{Type: &corev1.Secret{}}, h).
            WatchesRawSource(source.Kind(mgr.GetCache(), &corev1.Node{}, h)).Complete(&R{Client: c})
        mgr.GetFieldIndexer().IndexField(ctx, &corev1.Pod{}, "node", byNode)
        ctrl.NewWebhookManagedBy(mgr).For(&corev1.Service{}).Complete()"#;
    let declarations = "
        type R struct{ client.Client }
        func (r *R) Reconcile(ctx, req any) { r.Create(ctx, &batchv1.Job{}) }
        func (r *R) unused() { r.Delete(ctx, &batchv1.Job{}) }";
    let expected = "list+watch carts.shop.example.com, list+watch deployments.apps, list+watch secrets, list+watch nodes, list+watch pods, create jobs.batch";
    check_with_dead_code(body, declarations, expected, 1);
}

#[test]
fn a_typed_clientset_names_its_resource() {
    let body = r#"
        pods := cs.CoreV1().Pods(ns)
        pods.Get(ctx, name, opts); pods.GetLogs(name, nil); pods.EvictV1(ctx, e)
        pods.Patch(ctx, name, kind, data, opts, "status")
        cs.AppsV1().Deployments(ns).UpdateStatus(ctx, d, opts)
        cs.CoreV1().ServiceAccounts(ns).CreateToken(ctx, name, request, opts)"#;
    let expected = "get pods, get pods/log, create pods/eviction, patch pods/status, update deployments/status.apps, create serviceaccounts/token";
    check(body, "", expected);
}

#[test]
fn the_traps_of_typed_clientsets() {
    let body = r#"
        var k Kube
        k.Secrets(ns).Delete(ctx, name, opts)
        k.lister.Pods(ns).Get(name)
        versioned.NewForConfigOrDie(cfg).ShopV1().Carts(ns).List(ctx, opts)
        metrics.NewForConfigOrDie(cfg).MetricsV1beta1().PodMetricses(ns).List(ctx, opts)"#;
    let declarations = "type Kube struct { typedcore.PodsGetter; typedcore.SecretsGetter; lister listers.PodLister }";
    check(
        body,
        declarations,
        "delete secrets, list carts.shop.example.com, list pods.metrics.k8s.io",
    );
}

#[test]
fn an_owner_reference_needs_finalizers_on_some_clusters() {
    let set = "ctrl.SetControllerReference(&shopv1.Cart{}, dep, scheme)";
    check(set, "", "update carts/finalizers.shop.example.com?");
    check(
        "metav1.NewControllerRef(&corev1.Pod{}, gvk)",
        "",
        "update pods/finalizers?",
    );
    check(
        "ref := metav1.NewControllerRef(&corev1.Pod{}, gvk)\nref.BlockOwnerDeletion = &no",
        "",
        "",
    );
}

#[test]
fn the_first_object_names_a_subresource() {
    let body = r#"
        c.Status().Update(ctx, &shopv1.Mouse{})
        c.SubResource("eviction").Create(ctx, &corev1.Pod{}, &policyv1.Eviction{})"#;
    check(
        body,
        "",
        "update mice/status.shop.example.com, create pods/eviction",
    );
}

#[test]
fn create_or_update_may_never_create_what_was_just_read() {
    let body = r#"
        controllerutil.CreateOrUpdate(ctx, c, &corev1.Secret{}, func() error { return c.Delete(ctx, &corev1.Node{}) })
        pod := &corev1.Pod{}
        c.Get(ctx, key, pod)
        controllerutil.CreateOrPatch(ctx, c, pod, mutate)"#;
    let expected = "list+watch secrets, create secrets, update secrets, delete nodes, list+watch pods, create pods?, patch pods";
    check(body, "", expected);
}

const LEASES: &str = "get leases.coordination.k8s.io, create leases.coordination.k8s.io, update leases.coordination.k8s.io";

#[test]
fn the_lock_of_leader_election_depends_on_the_version() {
    let main = program(
        "ctrl.NewManager(cfg, ctrl.Options{LeaderElection: true})",
        "",
    );
    let maps = "get configmaps, create configmaps, update configmaps";
    for (version, locks) in [
        (6, maps.into()),
        (11, format!("{maps}, {LEASES}")),
        (12, LEASES.into()),
    ] {
        let go_mod = GO_MOD.replace("v0.22", &format!("v0.{version}"));
        let repository = repository(&[("go.mod", &go_mod), ("main.go", &main)]);
        let scan = scan_with(&repository, &workload("shop", "image: shop"));
        assert_calls(&scan, &format!("{locks}, create events"));
    }
}

#[test]
fn an_early_client_takes_the_list_after_its_options() {
    let body = "c.List(ctx, &client.ListOptions{}, &corev1.PodList{})";
    check(body, "", "list+watch pods");
}

#[test]
fn client_go_elects_with_the_lock_that_it_is_given() {
    check(
        "resourcelock.New(resourcelock.LeasesResourceLock, ns, name, a, b, config)",
        "",
        LEASES,
    );
    let literal = "leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{Lock: &resourcelock.LeaseLock{}})";
    check(literal, "", LEASES);
}

#[test]
fn the_dynamic_client_and_the_rest_builder_need_constant_names() {
    let body = r#"
        gvr := schema.GroupVersionResource{Group: "toys.example.com", Version: "v1", Resource: "kites"}
        dyn := dynamic.NewForConfigOrDie(cfg)
        dyn.Resource(gvr).Namespace(ns).Get(ctx, name, opts)
        dyn.Resource(appsv1.SchemeGroupVersion.WithResource("daemonsets")).List(ctx, opts)
        request := cs.CoreV1().RESTClient().Post().Resource("pods").Name(n).SubResource("exec")
        request.URL()"#;
    check(
        body,
        "",
        "get kites.toys.example.com, list daemonsets.apps, create pods/exec",
    );
}

#[test]
fn informers_list_and_watch() {
    let body = r#"
        f := informers.NewSharedInformerFactory(cs, resync)
        f.Core().V1().Nodes().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
            AddFunc: func(o any) { c.Update(ctx, o.(*corev1.Node)) },
        })
        apps := f.Apps().V1()
        apps.StatefulSets().Lister().StatefulSets(ns).Get(name)
        coreinformers.NewFilteredPodInformer(cs, ns, 0, nil, nil)
        cache.NewListWatchFromClient(cs.BatchV1().RESTClient(), "jobs", ns, selector)"#;
    check(
        body,
        "",
        "list+watch nodes, update nodes, list+watch statefulsets.apps, list+watch pods, list+watch jobs.batch",
    );
}

#[test]
fn what_cannot_be_known_is_listed_and_not_guessed() {
    let body = r#"
        var cart shopv1.Cart
        u := &unstructured.Unstructured{}
        u.SetAPIVersion("v1"); u.SetKind(cart.Spec.Kind)
        c.Get(ctx, key, u)
        rotator.Add(mgr)
        other := rest.CopyConfig(cfg)
        other.Impersonate.UserName = "somebody"
        theirs, _ := client.New(other, client.Options{})
        theirs.Create(ctx, &corev1.Pod{})
        far, _ := clientcmd.RESTConfigFromKubeConfig(bytes)
        kubernetes.NewForConfigOrDie(far).CoreV1().Nodes().List(ctx, opts)"#;
    let scan = scan(body, "");
    assert_calls(&scan, "");
    let starts = Vec::from_iter(unknown(&scan).into_iter().map(|why| &why[..9]));
    assert_eq!(starts, ["the kind ", "a library", "the clien", "the clien"]);
}

#[test]
fn an_option_to_impersonate_counts_only_where_it_is_set() {
    let body = r#"
        user := flag.String("as", "", "")
        cfg.Impersonate.UserName = *user
        kubernetes.NewForConfigOrDie(cfg).CoreV1().Nodes().List(ctx, opts)"#;
    assert_calls(&scan_started(body, "", "image: shop", ""), "list nodes");
    let container = "image: shop, args: [--as=somebody]";
    let as_somebody = scan_started(body, "", container, "");
    assert_calls(&as_somebody, "list nodes?");
    assert_eq!(unknown(&as_somebody), [Gap::OtherIdentity.reason()]);
}

#[test]
fn a_configuration_with_its_own_credentials_is_somebody_else() {
    let body = "kubernetes.NewForConfigOrDie(&rest.Config{Host: h, BearerToken: t}).CoreV1().Nodes().List(ctx, opts)";
    let scan = scan(body, "");
    assert_calls(&scan, "");
    assert_eq!(unknown(&scan).len(), 1);
}

#[test]
fn a_plural_comes_from_english_where_nothing_else_tells() {
    let create = |kind| {
        format!(
            "c.Create(ctx, &unstructured.Unstructured{{Object: map[string]any{{\"apiVersion\": \"a.io/v1\", \"kind\": \"{kind}\"}}}})\n"
        )
    };
    let body = String::from_iter(["Gateway", "Class", "Constraints"].map(create));
    check(
        &body,
        "",
        "create gateways.a.io, create classes.a.io, create constraints.a.io",
    );
}

#[test]
fn a_method_of_a_client_may_be_kept_as_a_value() {
    let body = "save := c.Create; if exists() { save = c.Update }; save(ctx, &corev1.Pod{})
        drop := cs.CoreV1().Secrets(ns).Delete; drop(ctx, name, opts)";
    check(body, "", "create pods, update pods, delete secrets");
}

#[test]
fn protected_metrics_need_reviews_once_they_are_scraped() {
    let body = "var metrics server.Options; metrics.FilterProvider = filters.WithAuthenticationAndAuthorization
        ctrl.NewManager(cfg, ctrl.Options{Metrics: metrics})";
    check(
        body,
        "",
        "create tokenreviews.authentication.k8s.io?, create subjectaccessreviews.authorization.k8s.io?",
    );
}

#[test]
fn create_or_update_does_not_update_what_nothing_changes() {
    for function in ["nil", "func() error { return nil }"] {
        let body = format!("controllerutil.CreateOrUpdate(ctx, c, &corev1.Pod{{}}, {function})");
        check(&body, "", "list+watch pods, create pods");
    }
}

#[test]
fn a_generated_client_of_another_group_is_not_taken_for_a_kind_of_the_same_name() {
    let scan = scan(
        "versioned.NewForConfigOrDie(cfg).CoreV1().Carts(ns).List(ctx, opts)",
        "",
    );
    assert_calls(&scan, "");
    assert_eq!(unknown(&scan), [Gap::Group.reason()]);
}

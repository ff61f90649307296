//! Where a call is made, and whether it is granted there.

use std::collections::BTreeSet;

use crate::{IMPORTS, blocking, grant, program, reconciler, scan_whole};

const CARTS: &str = r#"{apiGroups: [shop.example.com], resources: ["*"], verbs: ["*"]}, {apiGroups: [""], resources: [namespaces], verbs: ["*"]}"#;
const SECRETS: &str = r#"{apiGroups: [""], resources: [secrets], verbs: ["*"]}"#;
const FOR_CARTS: &str = "ctrl.NewControllerManagedBy(mgr).For(&shopv1.Cart{}).Complete(&R{c, cs})";

/// An account that has carts and namespaces everywhere, and Secrets only in its own namespace.
#[track_caller]
fn check_source(source: &str, expected: &[&str]) {
    let roles =
        grant("ClusterRole", "wide", "shop", CARTS) + &grant("Role", "own", "shop", SECRETS);
    let found = blocking(&scan_whole(source, &roles, "none"));
    assert_eq!(
        found,
        BTreeSet::from_iter(expected.iter().map(|it| (*it).to_owned())),
        "{}",
        &source[IMPORTS.len()..]
    );
}

#[track_caller]
fn check_cart(body: &str, helpers: &str, expected: &[&str]) {
    let read = "cart := &shopv1.Cart{}\n if err := r.Get(ctx, req.NamespacedName, cart); err != nil { return ctrl.Result{}, err }\n";
    check_source(
        &program(FOR_CARTS, &(reconciler(&format!("{read}{body}")) + helpers)),
        expected,
    );
}

#[test]
fn the_namespace_of_a_reconciled_object_may_be_a_new_one() {
    let helpers = r#"
        func meta(o client.Object) metav1.ObjectMeta { return metav1.ObjectMeta{Name: o.GetName() + "-key", Namespace: o.GetNamespace()} }
        func ensure(c client.Client, o client.Object) { c.Create(nil, o) }"#;
    for body in [
        "r.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: req.Namespace}})",
        "r.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: req.NamespacedName.Namespace}})",
        "r.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: cart.ObjectMeta.Namespace}})",
        "r.Create(ctx, &corev1.Secret{ObjectMeta: cart.ObjectMeta})",
        "ensure(r, &corev1.Secret{ObjectMeta: meta(cart.DeepCopy())})",
        "var s corev1.Secret; s.Namespace = cart.Namespace; r.Create(ctx, &s)",
        "s := &corev1.Secret{}; s.ObjectMeta.Namespace = cart.Namespace; r.Create(ctx, s)",
        "s := &corev1.Secret{}; s.SetNamespace(cart.GetNamespace()); ensure(r, s)",
        r#"u := &unstructured.Unstructured{}; u.SetAPIVersion("v1"); u.SetKind("Secret"); u.SetNamespace(req.Namespace); r.Create(ctx, u)"#,
        "r.cs.CoreV1().Secrets(cart.Namespace).Create(ctx, &corev1.Secret{}, metav1.CreateOptions{})",
    ] {
        check_cart(body, helpers, &["create secrets"]);
    }
}

#[test]
fn the_pods_own_namespace_and_a_constant_are_told_from_others() {
    let create = |namespace: &str| {
        format!(
            "r.cs.CoreV1().Secrets({namespace}).Create(ctx, &corev1.Secret{{}}, metav1.CreateOptions{{}})"
        )
    };
    let own = r#"func own() string {
        if data, err := os.ReadFile("/var/run/secrets/kubernetes.io/serviceaccount/namespace"); err == nil { return strings.TrimSpace(string(data)) }
        return "fallback"
    }"#;
    for namespace in [r#""ops""#, r#"os.Getenv("POD_NAMESPACE")"#, "own()"] {
        check_cart(&create(namespace), own, &[]);
    }
    check_cart(
        &create("metav1.NamespaceSystem"),
        "",
        &["create secrets in kube-system"],
    );
    check_cart(
        &create(r#"os.Getenv("POD_NAMESPACE") + "-vault""#),
        "",
        &["create secrets in ops-vault"],
    );
}

#[test]
fn an_object_stays_where_it_was_read() {
    let update =
        |key: &str| format!("var s corev1.Secret; direct().Get(ctx, {key}, &s); r.Update(ctx, &s)");
    let direct = "func direct() client.Client { c, _ := client.New(ctrl.GetConfigOrDie(), client.Options{}); return c }";
    check_cart(
        &update(r#"types.NamespacedName{Namespace: "ops", Name: cart.Name}"#),
        direct,
        &[],
    );
    check_cart(
        &update("client.ObjectKeyFromObject(cart)"),
        direct,
        &["get secrets", "update secrets"],
    );
    let delete = |options: &str| {
        format!(
            "var all corev1.SecretList; direct().List(ctx, &all{options}); for i := range all.Items {{ r.Delete(ctx, &all.Items[i]) }}"
        )
    };
    check_cart(&delete(r#", client.InNamespace("ops")"#), direct, &[]);
    check_cart(
        &delete(", client.InNamespace(req.Namespace)"),
        direct,
        &["delete secrets", "list secrets"],
    );
    check_cart(
        &delete(r#", client.MatchingLabels{"a": "b"}"#),
        direct,
        &["list secrets"],
    );
}

#[test]
fn an_address_that_a_helper_changes_is_not_known() {
    let body = "s := &corev1.Secret{ObjectMeta: cart.ObjectMeta}; home(s); r.Create(ctx, s)";
    check_cart(
        body,
        r#"func home(o client.Object) { o.SetNamespace("ops") }"#,
        &[],
    );
}

#[test]
fn a_field_of_a_spec_may_be_any_namespace() {
    let body = "r.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: cart.Spec.TargetNamespace}})";
    check_cart(body, "", &["create secrets?"]);
}

#[test]
fn a_test_or_a_predicate_on_the_namespace_narrows_it() {
    let create = "r.Create(ctx, &corev1.Secret{ObjectMeta: cart.ObjectMeta})";
    let after = |test: &str| format!("if {test} {{ return ctrl.Result{{}}, nil }}\n{create}");
    check_cart(
        &after(r#"req.Namespace != os.Getenv("POD_NAMESPACE")"#),
        "",
        &[],
    );
    check_cart(
        &after(r#"!slices.Contains([]string{"ops"}, cart.Namespace)"#),
        "",
        &[],
    );
    check_cart(
        &after(r#"req.Namespace == "kube-system""#),
        "",
        &["create secrets"],
    );
    let body = reconciler(
        "r.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: req.Namespace}})",
    );
    for (test, expected) in [("==", "create secrets?"), ("!=", "create secrets")] {
        let filter = format!(
            r#"predicate.NewPredicateFuncs(func(o client.Object) bool {{ return o.GetNamespace() {test} "ops" }})"#
        );
        for chain in [
            format!("For(&shopv1.Cart{{}}, builder.WithPredicates({filter}))"),
            format!("For(&shopv1.Cart{{}}).WithEventFilter({filter})"),
        ] {
            check_source(
                &program(
                    &format!("ctrl.NewControllerManagedBy(mgr).{chain}.Complete(&R{{c, cs}})"),
                    &body,
                ),
                &[expected],
            );
        }
    }
}

#[test]
fn a_reconciler_with_no_builder_is_for_what_it_reads_by_its_request() {
    let main = r#"k, _ := controller.New("carts", mgr, controller.Options{Reconciler: &R{c, cs}}); k.Watch(source.Kind(mgr.GetCache(), &shopv1.Cart{}))"#;
    let body = "var cart shopv1.Cart; r.Get(ctx, req.NamespacedName, &cart); r.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: req.Namespace}})";
    check_source(&program(main, &reconciler(body)), &["create secrets"]);
}

#[test]
fn a_reconciler_may_take_no_context() {
    let body =
        "r.Create(nil, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: req.Namespace}})";
    let old = reconciler(body).replace("ctx context.Context, ", "");
    check_source(&program(FOR_CARTS, &old), &["create secrets"]);
}

#[test]
fn a_key_is_followed_through_a_queue() {
    let main = |options: &str| {
        format!(
            r#"
        factory := informers.NewSharedInformerFactoryWithOptions(cs, 0{options})
        queue := workqueue.NewRateLimitingQueue(nil)
        factory.Core().V1().Secrets().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{{AddFunc: func(o any) {{
            key, _ := cache.MetaNamespaceKeyFunc(o)
            queue.Add(key)
            queue.Add(cache.MetaObjectToName(owners.Of(o)))
        }}}})
        factory.Start(nil)
        for {{
            key, _ := queue.Get()
            namespace, name, _ := cache.SplitMetaNamespaceKey(key.(string))
            cs.CoreV1().Secrets(namespace).Delete(nil, name, metav1.DeleteOptions{{}})
        }}"#
        )
    };
    check_source(
        &program(&main(r#", informers.WithNamespace("ops")"#), ""),
        &[],
    );
    check_source(
        &program(&main(", informers.WithTweakListOptions(nil)"), ""),
        &["delete secrets", "list secrets"],
    );
}

#[test]
fn a_factory_that_is_not_started_lists_nothing() {
    let main = r#"wide := flag.Bool("wide", false, ""); factory := informers.NewSharedInformerFactory(cs, 0)
        factory.Core().V1().Secrets().Informer()
        if *wide { factory.Start(nil) }
        cs.CoreV1().Secrets("ops").Get(nil, "token", metav1.GetOptions{})"#;
    check_source(&program(main, ""), &["list secrets?"]);
}

#[test]
fn the_scope_of_a_cache_is_decided_for_each_kind() {
    let in_ops = r#"map[string]crcache.Config{os.Getenv("POD_NAMESPACE"): {}}"#;
    let by_object = |kind: &str, options: &str| {
        format!("ByObject: map[client.Object]crcache.ByObject{{&corev1.{kind}{{}}: {{{options}}}}}")
    };
    for (options, expected) in [
        (format!("DefaultNamespaces: {in_ops}"), &[][..]),
        (by_object("Secret", &format!("Namespaces: {in_ops}")), &[]),
        (
            by_object(
                "Secret",
                r#"Field: fields.OneTermEqualSelector("metadata.namespace", "ops")"#,
            ),
            &[],
        ),
        (
            by_object(
                "Secret",
                r#"Field: fields.OneTermEqualSelector("type", "Opaque")"#,
            ),
            &["list secrets"],
        ),
        (
            by_object("Pod", &format!("Namespaces: {in_ops}")),
            &["list secrets"],
        ),
        (
            r#"DefaultNamespaces: map[string]crcache.Config{"ops": {}, "shop": {}}"#.to_owned(),
            &["list secrets in shop"],
        ),
        (
            r#"DefaultNamespaces: watched("POD_NAMESPACE")"#.to_owned(),
            &[],
        ),
        (
            r#"DefaultNamespaces: watched("WATCH_NAMESPACE")"#.to_owned(),
            &["list secrets"],
        ),
    ] {
        let source = format!(
            r#"{IMPORTS}func main() {{
                mgr, _ := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{{Cache: crcache.Options{{{options}}}}})
                ctrl.NewControllerManagedBy(mgr).For(&corev1.Secret{{}})
            }}
            func watched(variable string) map[string]crcache.Config {{
                if os.Getenv(variable) == "" {{ return nil }}
                all := map[string]crcache.Config{{}}
                for _, name := range strings.Split(os.Getenv(variable), ",") {{ all[name] = crcache.Config{{}} }}
                return all
            }}"#
        );
        check_source(&source, expected);
    }
}

#[test]
fn a_cache_that_the_program_makes_counts_only_under_its_setting() {
    for (variable, expected) in [
        ("WATCH_NAMESPACE", &["list secrets"][..]),
        ("POD_NAMESPACE", &[]),
    ] {
        let source = format!(
            r#"{IMPORTS}func main() {{
                options := ctrl.Options{{}}
                if name := os.Getenv("{variable}"); name != "" {{
                    options.NewCache = crcache.MultiNamespacedCacheBuilder([]string{{name}})
                }}
                mgr, _ := ctrl.NewManager(ctrl.GetConfigOrDie(), options)
                ctrl.NewControllerManagedBy(mgr).For(&corev1.Secret{{}})
            }}"#
        );
        check_source(&source, expected);
    }
}

#[test]
fn an_event_about_an_object_with_no_namespace_goes_to_default() {
    let main = r#"mgr.GetEventRecorderFor("shop").Event(&corev1.Namespace{}, "", "", "")
        ctrl.NewControllerManagedBy(mgr).For(&corev1.Namespace{}).Complete(&R{c, cs})"#;
    let events = grant(
        "Role",
        "own",
        "shop",
        r#"{apiGroups: [""], resources: [events], verbs: ["*"]}"#,
    );
    let roles = grant("ClusterRole", "wide", "shop", CARTS) + &events;
    let missing = scan_whole(&program(main, &reconciler("")), &roles, "none")
        .answer
        .list("missing");
    let places = Vec::from_iter(
        missing
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["namespace"].as_str()),
    );
    assert_eq!(places, [Some("default"); 2]);
}

#[test]
fn a_constant_name_is_held_against_resource_names() {
    let rule = r#"{apiGroups: [""], resources: [secrets], verbs: [get], resourceNames: [token]}"#;
    for (name, expected) in [
        (r#""token""#, None),
        (r#""other""#, Some("get secrets/other in ops")),
        ("unknown.Name()", None),
    ] {
        let source = program(
            &format!(r#"cs.CoreV1().Secrets("ops").Get(nil, {name}, metav1.GetOptions{{}})"#),
            "",
        );
        let found = blocking(&scan_whole(
            &source,
            &grant("Role", "own", "shop", rule),
            "none",
        ));
        assert_eq!(found, BTreeSet::from_iter(expected.map(String::from)));
    }
}

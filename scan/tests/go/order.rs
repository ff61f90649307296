//! The order of calls, the grants that a program makes, and what follows an error.

use rbacproof_model::Setup;
use rbacproof_properties::{Options, Verdict, check};
use rbacproof_scan::Scanned;

use crate::{blocking, grant, manifests, program, reconciler, scan_whole};

const FOR_NAMESPACES: &str =
    "ctrl.NewControllerManagedBy(mgr).For(&corev1.Namespace{}).Complete(&R{c, cs})";
/// It may bind `keys`, which grants Secrets, and holds no Secret itself.
const RULES: &str = r#"{apiGroups: [""], resources: [namespaces, serviceaccounts, configmaps, pods], verbs: ["*"]},
    {apiGroups: [rbac.authorization.k8s.io], resources: [roles, rolebindings], verbs: [get, list, watch, create, update]},
    {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [bind], resourceNames: [keys]}"#;
const KEYS: &str = r#"---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: keys}, rules: [{apiGroups: [""], resources: [secrets], verbs: [create]}]}
"#;
const OBJECTS: &str = r#"
    func meta(namespace, name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }
    func account(ns string) *corev1.ServiceAccount { return &corev1.ServiceAccount{ObjectMeta: meta(ns, "runner")} }
    func settings(ns string) *corev1.ConfigMap { return &corev1.ConfigMap{ObjectMeta: meta(ns, "settings")} }
    func secret(ns string) *corev1.Secret { return &corev1.Secret{ObjectMeta: meta(ns, "pull")} }
    func role(ns string) *rbacv1.Role {
        return &rbacv1.Role{ObjectMeta: meta(ns, "reader"), Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"get"}}}}
    }
    func bind(ns, kind, role string) *rbacv1.RoleBinding {
        return &rbacv1.RoleBinding{ObjectMeta: meta(ns, role), RoleRef: rbacv1.RoleRef{Kind: kind, Name: role},
            Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: os.Getenv("POD_NAMESPACE"), Name: "shop"}}}
    }
    func reader(ns string) *rbacv1.RoleBinding { return bind(ns, "Role", "reader") }
    func keys(ns string) *rbacv1.RoleBinding { return bind(ns, "ClusterRole", "keys") }
    func ensure(c client.Client, o client.Object) error {
        if err := c.Create(nil, o); err != nil && !apierrors.IsAlreadyExists(err) { return fmt.Errorf("cannot create: %w", err) }
        return nil
    }
"#;

fn roles() -> String {
    grant("ClusterRole", "shop", "shop", RULES) + KEYS
}

fn scan(main: &str, declarations: &str, faults: &str) -> Scanned {
    scan_whole(
        &program(main, &format!("{declarations}{OBJECTS}")),
        &roles(),
        faults,
    )
}

/// The flaw of each stuck task and each permission that blocks, with a `?` if it has a condition.
fn findings(scanned: &Scanned) -> String {
    let stuck = scanned.answer.list("stuck");
    let flaws = stuck.as_array().unwrap().iter().map(|it| {
        it["flaw"].as_str().unwrap().to_owned() + if it["when"].is_null() { "" } else { "?" }
    });
    Vec::from_iter(flaws.chain(blocking(scanned))).join(", ")
}

/// `TRY(call)` in `body` returns the call's error, and `ns` is the new namespace.
fn source(body: &str) -> String {
    let lines = body
        .lines()
        .map(|line| match line.trim().strip_prefix("TRY") {
            Some(call) => {
                format!("if err := {call}; err != nil {{ return ctrl.Result{{}}, err }}\n")
            }
            None => format!("{line}\n"),
        });
    reconciler(&format!("ns := req.Name\n{}", String::from_iter(lines)))
}

#[track_caller]
fn expect(body: &str, faults: &str, expected: &str) {
    let scanned = scan(FOR_NAMESPACES, &source(body), faults);
    assert_eq!(
        findings(&scanned),
        expected,
        "{body}\n{}",
        scanned.protocol.as_ref().unwrap().to_yaml()
    );
}

#[test]
fn the_rows_of_a_table_are_in_the_order_of_the_slice() {
    for (first, second, expected) in [
        ("role", "reader", ""),
        ("reader", "role", "binding-before-role"),
        ("keys", "secret", ""),
        ("secret", "keys", "grant-too-late"),
    ] {
        // The objects are made in the other order than they are listed in.
        let made = format!("b := {second}(ns)\na := {first}(ns)\n");
        for list in [
            "all := []client.Object{a, b}",
            "var all []client.Object; all = append(all, a); all = append(all, b)",
        ] {
            expect(
                &format!("{made}{list}\nfor _, o := range all {{\nTRY(ensure(r, o))\n}}"),
                "none",
                expected,
            );
        }
        let step = |make: &str| format!("func() error {{ return ensure(r, {make}(ns)) }}");
        expect(
            &format!(
                "for _, step := range []func() error{{{}, {}}} {{\nTRY(step())\n}}",
                step(first),
                step(second)
            ),
            "none",
            expected,
        );
    }
}

#[test]
fn an_order_that_is_not_known_raises_no_certain_alarm() {
    let each = "for _, o := range all {\nTRY(ensure(r, o))\n}";
    expect(
        &format!("all := []client.Object{{reader(ns), role(ns)}}; slices.Reverse(all)\n{each}"),
        "none",
        "",
    );
    expect(
        &format!("all := map[string]client.Object{{\"a\": secret(ns), \"b\": keys(ns)}}\n{each}"),
        "none",
        "create secrets?",
    );
}

#[test]
fn a_pass_that_goes_on_and_comes_back_gets_there_in_any_order() {
    let body = "var errs []error
        for _, o := range []client.Object{secret(ns), reader(ns), keys(ns), role(ns)} {
            if err := ensure(r, o); err != nil { errs = append(errs, err) }
        }
        return ctrl.Result{}, errors.Join(errs...)";
    expect(body, "all", "");
}

#[test]
fn a_grant_under_a_test_is_not_sure() {
    expect(
        "if unknown.Wanted() {\nTRY(ensure(r, keys(ns)))\n}\nTRY(ensure(r, secret(ns)))",
        "none",
        "create secrets?",
    );
    expect(
        "if unknown.Paused() { return ctrl.Result{}, nil }\nTRY(ensure(r, keys(ns)))\nTRY(ensure(r, secret(ns)))",
        "none",
        "",
    );
    expect(
        "if unknown.Ready() {\nTRY(ensure(r, secret(ns)))\n}\nTRY(ensure(r, keys(ns)))",
        "none",
        "grant-too-late?",
    );
}

#[test]
fn a_grant_counts_only_where_it_is_made() {
    expect(
        "TRY(ensure(r, keys(ns)))\nTRY(ensure(r, secret(\"vault\")))",
        "none",
        "create secrets in vault",
    );
}

#[test]
fn a_missing_permission_hides_no_stuck_run_and_makes_none() {
    expect(
        "TRY(ensure(r, secret(ns)))\nTRY(ensure(r, reader(ns)))\nTRY(ensure(r, role(ns)))",
        "none",
        "binding-before-role, create secrets",
    );
    expect(
        "TRY(ensure(r, secret(ns)))\nTRY(ensure(r, account(ns)))",
        "all",
        "create secrets",
    );
}

#[test]
fn the_first_object_is_no_sign_that_all_is_done() {
    let rest = "TRY(ensure(r, settings(ns)))";
    let read =
        "err := r.Get(ctx, client.ObjectKeyFromObject(account(ns)), &corev1.ServiceAccount{})";
    for body in [
        format!(
            "{read}\nif err == nil {{ return ctrl.Result{{}}, nil }}\nTRY(ensure(r, account(ns)))\n{rest}"
        ),
        format!(
            "{read}\nif apierrors.IsNotFound(err) {{\nTRY(ensure(r, account(ns)))\n{rest}\n}} else {{ return ctrl.Result{{}}, err }}"
        ),
        format!(
            "err := r.Create(ctx, account(ns))\nif apierrors.IsAlreadyExists(err) {{ return ctrl.Result{{}}, nil }}\nif err != nil {{ return ctrl.Result{{}}, err }}\n{rest}"
        ),
    ] {
        expect(&body, "none", "");
        expect(&body, "errors", "returns-early");
        expect(&body, "restarts", "returns-early");
    }
}

#[test]
fn the_usual_ways_to_ensure_an_object_get_over_every_fault() {
    let read = "err := r.Get(ctx, types.NamespacedName{Namespace: ns, Name: \"runner\"}, &corev1.ServiceAccount{})";
    let otherwise = "else if err != nil { return ctrl.Result{}, err }";
    for first in [
        "TRY(client.IgnoreAlreadyExists(r.Create(ctx, account(ns))))".to_owned(),
        "if _, err := controllerutil.CreateOrUpdate(ctx, r, account(ns), func() error { return nil }); err != nil { return ctrl.Result{}, err }".to_owned(),
        "TRY(r.Patch(ctx, account(ns), client.Apply))".to_owned(),
        format!("{read}\nif apierrors.IsNotFound(err) {{\nTRY(r.Create(ctx, account(ns)))\n}} {otherwise}"),
        format!("{read}\nif apierrors.IsNotFound(err) {{\nTRY(r.Create(ctx, account(ns)))\nreturn ctrl.Result{{Requeue: true}}, nil\n}} {otherwise}"),
        "TRY(retry.RetryOnConflict(retry.DefaultRetry, func() error { return ensure(r, account(ns)) }))".to_owned(),
        "if err := ensure(r, account(ns)); err != nil { log.Print(err); return ctrl.Result{RequeueAfter: time.Minute}, nil }".to_owned(),
        "var all corev1.ServiceAccountList; r.List(ctx, &all)\nif len(all.Items) == 0 {\nTRY(r.Create(ctx, account(ns)))\n}".to_owned(),
        "TRY(client.IgnoreNotFound(r.Delete(ctx, account(ns))))\nTRY(r.Create(ctx, account(ns)))".to_owned(),
    ] {
        expect(&format!("{first}\nTRY(ensure(r, settings(ns)))"), "all", "");
    }
}

#[test]
fn an_error_that_goes_nowhere_is_not_tried_again() {
    for body in [
        "if err := ensure(r, account(ns)); err != nil { log.Print(err); return ctrl.Result{}, nil }",
        "if err := ensure(r, account(ns)); err != nil { log.Print(err) }",
        "_ = ensure(r, account(ns))",
    ] {
        expect(
            &format!("{body}\nTRY(ensure(r, settings(ns)))"),
            "errors",
            "gives-up",
        );
    }
    // An error that is kept in a field may be acted on anywhere.
    expect("r.last = ensure(r, account(ns))", "errors", "");
}

#[test]
fn an_object_keeps_its_address_where_a_function_literal_shares_it() {
    let body = r#"var own corev1.Namespace
        TRY r.Get(ctx, req.NamespacedName, &own)
        made := settings(own.Name)
        controllerutil.CreateOrUpdate(ctx, r.Client, made, func() error { return controllerutil.SetControllerReference(&own, made, nil) })"#;
    let scanned = scan(FOR_NAMESPACES, &source(body), "errors");
    assert_eq!(scanned.answer.list("stuck")[0]["flaw"], "gives-up");
}

#[test]
fn the_branch_for_a_deleted_object_is_not_taken_for_a_new_one() {
    let body = "var n corev1.Namespace; r.Get(ctx, req.NamespacedName, &n)
        if !n.DeletionTimestamp.IsZero() { r.Create(ctx, settings(ns)); r.Create(ctx, role(ns)); return ctrl.Result{}, nil }
        TRY(ensure(r, account(ns)))";
    expect(body, "errors", "");
}

#[test]
fn a_handler_gives_up_unless_an_update_runs_it_again() {
    let main = |handlers: &str| {
        format!("add := func(o any) {{ if err := ensure(c, account(o.(*corev1.Namespace).Name)); err != nil {{ log.Print(err) }} }}
        informers.NewSharedInformerFactory(cs, 0).Core().V1().Namespaces().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{{{handlers}}})")
    };
    assert_eq!(
        findings(&scan(&main("AddFunc: add"), "", "errors")),
        "gives-up"
    );
    assert_eq!(
        findings(&scan(
            &main("AddFunc: add, UpdateFunc: func(_, o any) { add(o) }"),
            "",
            "errors"
        )),
        "gives-up?"
    );
    assert_eq!(findings(&scan(&main("AddFunc: add"), "", "restarts")), "");
}

#[test]
fn a_worker_tries_again_only_if_it_puts_its_item_back() {
    let main = "w := &Worker{c, workqueue.NewRateLimitingQueue(nil)}
        informers.NewSharedInformerFactory(cs, 0).Core().V1().Namespaces().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: w.add})
        for w.next() {}";
    let worker = |on_error: &str| {
        format!("type Worker struct {{ c client.Client; queue workqueue.RateLimitingInterface }}
        func (w *Worker) add(o any) {{ key, _ := cache.MetaNamespaceKeyFunc(o); w.queue.Add(key) }}
        func (w *Worker) next() bool {{
            key, stop := w.queue.Get()
            if stop {{ return false }}
            defer w.queue.Done(key)
            w.handle(ensure(w.c, account(key.(string))), key)
            return true
        }}
        func (w *Worker) handle(err error, key any) {{ if err == nil {{ w.queue.Forget(key); return }}; {on_error} }}")
    };
    assert_eq!(
        findings(&scan(main, &worker("w.queue.AddRateLimited(key)"), "all")),
        ""
    );
    assert_eq!(
        findings(&scan(main, &worker("log.Print(err)"), "errors")),
        "gives-up"
    );
    let resyncs = main.replace(
        "AddFunc: w.add",
        "AddFunc: w.add, UpdateFunc: func(_, o any) { w.add(o) }",
    );
    assert_eq!(
        findings(&scan(&resyncs, &worker("log.Print(err)"), "errors")),
        "gives-up?"
    );
}

#[test]
fn one_task_may_wait_for_the_grant_of_another_only_if_it_tries_again() {
    let binder = source("TRY(ensure(r, keys(ns)))");
    let handler = "informers.NewSharedInformerFactory(cs, 0).Core().V1().Namespaces().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
        AddFunc: func(o any) { ensure(c, secret(o.(*corev1.Namespace).Name)) }})";
    assert_eq!(
        findings(&scan(
            &format!("{FOR_NAMESPACES}\n{handler}"),
            &binder,
            "none"
        )),
        "grant-too-late"
    );
    let other = source("TRY(ensure(r, secret(ns)))")
        .replace(" R ", " S ")
        .replace("*R", "*S");
    let main = format!("{FOR_NAMESPACES}\n{}", FOR_NAMESPACES.replace("&R", "&S"));
    assert_eq!(findings(&scan(&main, &(binder + &other), "all")), "");
}

#[test]
fn a_helper_for_one_fixed_object_is_saved_once() {
    let body = r#"TRY ensure(r.Client, settings("ops"))
        TRY ensure(r.Client, account(ns))
        TRY ensure(r.Client, settings("ops"))"#;
    let saved = scan(FOR_NAMESPACES, &source(body), "none")
        .protocol
        .unwrap()
        .to_yaml();
    assert_eq!(
        saved.matches("create: configmaps/settings").count(),
        1,
        "{saved}"
    );
}

#[test]
fn the_saved_protocol_does_not_depend_on_what_is_granted() {
    let body = "TRY(ensure(r, keys(ns)))\nTRY(ensure(r, secret(ns)))\nr.cs.CoreV1().Pods(unknown.Namespace()).Delete(ctx, unknown.Name(), metav1.DeleteOptions{})";
    let source = program(FOR_NAMESPACES, &(source(body) + OBJECTS));
    let pods = r#"{apiGroups: [""], resources: [pods], verbs: [delete], resourceNames: [web]}"#;
    let narrow = roles().replace(", pods]", "]") + &grant("Role", "own", "shop", pods);
    let lacking = roles().replace(", pods]", "]");
    let mut texts = Vec::new();
    for (roles, verdict, assumptions) in [
        (roles(), Verdict::Proved, 0),
        (narrow, Verdict::Proved, 1),
        (lacking, Verdict::Violated, 0),
    ] {
        let draft = scan_whole(&source, &roles, "none").protocol.unwrap();
        let found = check(
            &Setup::new(draft.protocol("<saved>").unwrap(), manifests(&roles)),
            &Options::default(),
        )
        .unwrap();
        let guesses = found
            .model
            .assumed()
            .iter()
            .filter(|it| it.what.contains("$unknownNamespace"));
        assert_eq!((found.verdict(), guesses.count()), (verdict, assumptions));
        let yaml = draft.to_yaml();
        texts.push(Vec::from_iter(
            yaml.lines()
                .filter(|line| !line.contains("main.go"))
                .map(String::from),
        ));
    }
    assert!(texts.iter().all(|text| *text == texts[0]), "{texts:?}");
}

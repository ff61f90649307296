//! How an object's type reaches the call.

use crate::*;

#[test]
fn a_result_is_read_from_the_body() {
    let desired = "func desired() (client.Object, error) { return &appsv1.Deployment{}, nil }";
    check(
        "o, _ := desired(); c.Create(ctx, o)",
        desired,
        "create deployments.apps",
    );
}

#[test]
fn a_helper_has_the_kinds_of_its_reachable_callers_and_their_lines() {
    let declarations = "
        func ensure(c client.Client, o client.Object) { c.Create(ctx, o) }
        func unused(c client.Client) { ensure(c, &corev1.Pod{}) }";
    let scan = scan("ensure(c, &corev1.Secret{})", declarations);
    assert_calls(&scan, "create secrets");
    let lines = Vec::from_iter(scan.calls[0].spans.iter().map(|span| span.text()));
    assert_eq!(lines, ["Create(ctx, o)", "ensure(c, &corev1.Secret{})"]);
}

#[test]
fn a_copy_has_the_type_of_its_original() {
    let body = "
        c.Update(ctx, (&corev1.Pod{}).DeepCopyObject().(client.Object))
        c.Delete(ctx, reflect.New(reflect.TypeOf(&corev1.Node{}).Elem()).Interface().(client.Object))";
    check(body, "", "update pods, delete nodes");
}

#[test]
fn tables_of_one_type_stay_apart() {
    let body = "
        type entry struct{ obj client.Object; purge bool }
        watched := []entry{{&corev1.Pod{}, false}, {obj: &corev1.Node{}}, {&corev1.Secret{}, true}}
        expired := []entry{{obj: &batchv1.Job{}}}
        for _, e := range watched { c.Update(ctx, e.obj); if e.purge { c.Delete(ctx, e.obj) } }
        for i := range expired { c.Delete(ctx, expired[i].obj) }";
    check(
        body,
        "",
        "update pods, update nodes, update secrets, delete secrets, delete jobs.batch",
    );
}

#[test]
fn a_variable_follows_the_flow() {
    let body = "
        var o client.Object
        if a { o = &corev1.Pod{}; c.Create(ctx, o) } else { o = &corev1.Node{} }
        c.Delete(ctx, o)
        first := true
        for { if !first { c.Update(ctx, o) }; first = false }";
    check(
        body,
        "",
        "create pods, delete pods, delete nodes, update pods, update nodes",
    );
}

#[test]
fn an_unstructured_object_may_have_a_constant_kind() {
    let body = r#"
        u := &unstructured.Unstructured{}
        u.SetGroupVersionKind(schema.GroupVersionKind{Group: "cert-manager.io", Version: "v1", Kind: "Issuer"})
        c.Get(ctx, key, u)
        c.Create(ctx, &unstructured.Unstructured{Object: map[string]any{"apiVersion": "a.example.com/v1", "kind": "Policy"}})"#;
    check(
        body,
        "",
        "get issuers.cert-manager.io, create policies.a.example.com",
    );
}

#[test]
fn the_list_of_a_kind_that_is_not_set_is_no_resource() {
    let body = r#"
        var gvk schema.GroupVersionKind
        if c.Get(ctx, key, &corev1.Node{}) == nil { gvk = schema.GroupVersionKind{Version: "v1", Kind: "Pod"} }
        u := &unstructured.UnstructuredList{}
        u.SetGroupVersionKind(schema.GroupVersionKind{Group: gvk.Group, Kind: gvk.Kind + "List"})
        c.List(ctx, u)"#;
    check(body, "", "list+watch nodes, list pods");
}

#[test]
fn an_interface_has_the_types_that_the_program_makes() {
    let declarations = "
        type Builder interface{ Build() client.Object }
        type a struct{}; type b struct{}; type unused struct{}
        func (a) Build() client.Object { return &corev1.Pod{} }
        func (*b) Build() client.Object { return &corev1.Service{} }
        func (unused) Build() client.Object { return &corev1.Node{} }
        var registry = map[string]Builder{}
        func init() { registry[\"a\"] = a{}; registry[\"b\"] = &b{} }";
    check(
        "for _, b := range registry { c.Create(ctx, b.Build()) }",
        declarations,
        "create pods, create services",
    );
    check(
        "c.Delete(ctx, rotator.Any().(Builder).Build())",
        declarations,
        "delete pods, delete services",
    );
}

#[test]
fn a_switch_on_a_constant_or_a_type_takes_one_arm() {
    let declarations = r#"
        const (
            pods = iota
            secrets
        )
        func list(cs kubernetes.Interface, kind int) {
            switch kind {
            case pods: cs.CoreV1().Pods("").List(ctx, opts)
            default: cs.CoreV1().Secrets("").List(ctx, opts)
            }
        }
        func clean(c client.Client, o client.Object) {
            switch typed := o.(type) {
            case *corev1.Node: c.Delete(ctx, typed)
            case *batchv1.Job: c.Delete(ctx, typed)
            }
        }"#;
    check_with_dead_code(
        "list(cs, pods); clean(c, &batchv1.Job{})",
        declarations,
        "list pods, delete jobs.batch",
        2,
    );
}

#[test]
fn a_type_parameter_carries_the_kind() {
    let declarations = "
        func fetch[T any, P interface{ *T; client.Object }](c client.Client, k string) { c.Get(ctx, k, P(new(T))) }
        func drop[T client.Object](c client.Client, o T) { c.Delete(ctx, o) }
        type store[T any] struct{ c client.Client }
        func (s *store[T]) put() { var o T; s.c.Create(ctx, any(&o).(client.Object)) }";
    let body =
        "fetch[corev1.Secret](c, key); drop(c, &corev1.Pod{}); (&store[corev1.Node]{c}).put()";
    check(
        body,
        declarations,
        "list+watch secrets, delete pods, create nodes",
    );
}

#[test]
fn functions_are_values_and_see_later_writes() {
    let body = "
        var o client.Object
        w := &worker{}
        rotator.Later(func() { c.Create(ctx, o); w.step() })
        o, w.step = &corev1.Pod{}, func() { c.Delete(ctx, &corev1.Node{}) }";
    check(
        body,
        "type worker struct{ step func() }",
        "create pods, delete nodes",
    );
}

#[test]
fn new_takes_a_value() {
    let body = "c.Create(ctx, &appsv1.Deployment{Spec: appsv1.DeploymentSpec{Replicas: new(int32(3))}}); _ = new([]int)
        _, _ = new(map[string]struct{}), new(map[string]bool{})
        for _, o := range *new([]client.Object{&corev1.Pod{}}) { c.Delete(ctx, o) }";
    check(body, "", "create deployments.apps, delete pods");
}

#[test]
fn an_own_kind_may_be_copied_or_converted() {
    let body = "var cart shopv1.Cart; c.Update(ctx, cart.DeepCopy()); made := shopv1.Cart(Template{}); c.Create(ctx, &made)";
    check(
        body,
        "type Template shopv1.Cart",
        "update carts.shop.example.com, create carts.shop.example.com",
    );
}

#[test]
fn a_plural_is_that_of_the_generated_definition() {
    let api = "package v1\ntype Redis struct { metav1.TypeMeta }";
    let repository = repository(&[
        ("main.go", &program("c.Create(ctx, &shopv1.Redis{})", "")),
        ("api/v1/redis.go", api),
        ("config/crd/bases/shop.example.com_redis.yaml", ""),
    ]);
    let wrong = grant(
        "ClusterRole",
        "r",
        "shop",
        "{apiGroups: [shop.example.com], resources: [rediss], verbs: [create]}",
    );
    assert_calls(
        &scan_with(&repository, &(workload("shop", "image: shop") + &wrong)),
        "create redis.shop.example.com",
    );
}

#[test]
fn a_type_may_come_from_a_dot_import() {
    let main = program("c.Create(ctx, &CronJob{})", "");
    let main = main.replace("batchv1 \"", ". \"");
    let repository = repository(&[("main.go", &main)]);
    assert_calls(
        &scan_with(&repository, &workload("shop", "image: shop")),
        "create cronjobs.batch",
    );
}

#[test]
fn a_list_may_be_walked_backward() {
    let body = "for _, o := range slices.Backward([]client.Object{&corev1.Pod{}, &corev1.Secret{}}) { c.Delete(ctx, o) }";
    check(body, "", "delete pods, delete secrets");
}

#[test]
fn a_filtered_list_keeps_its_kinds() {
    let body = "
        var pods corev1.PodList
        for _, pod := range slices.DeleteFunc(pods.Items, isNew) { c.Delete(ctx, &pod) }";
    check(body, "", "delete pods");
}

#[test]
fn a_slice_that_is_made_empty_holds_only_what_is_appended() {
    let body = "
        c.Create(ctx, Row{Object: &corev1.Node{}}.Object)
        rows := make([]Row, 0, 4)
        rows = append(rows, Row{Object: &corev1.Pod{}})
        for _, row := range rows { c.Delete(ctx, row.Object) }";
    check(
        body,
        "type Row struct { Object client.Object }",
        "create nodes, delete pods",
    );
}

const VISIT: &str = "
    type listing[T any] interface { *T; client.ObjectList }
    func visit[T any, PT listing[T]](c client.Client, each func(PT)) { list(c, each) }
    func list[T any, PT listing[T]](c client.Client, each func(PT)) { all := PT(new(T)); c.List(ctx, all); each(all) }";

#[test]
fn a_type_parameter_may_be_inferred_from_a_function() {
    let body = "visit(c, func(all *corev1.PodList) { for range all.Items { c.Delete(ctx, &corev1.Node{}) } })";
    check(body, VISIT, "list+watch pods, delete nodes");
}

#[test]
fn a_call_whose_object_was_lost_is_listed() {
    for body in [
        "visit(c, elsewhere)",
        "var o client.Object; c.Create(ctx, o)",
    ] {
        assert_eq!(
            unknown(&scan(body, VISIT)).first(),
            Some(&Gap::Kind.reason()),
            "{body}"
        );
    }
}

#[test]
fn a_parameter_of_one_kind_holds_no_other() {
    // `Merged` stands for any helper in which the values of two callers meet.
    let declarations = "
        func pick(i int) *corev1.Pod { return registry[i] }
        var registry = Merged(&corev1.Pod{}, &corev1.Node{})
        func Merged[T any](all ...T) []T { return all }
        func remove(c client.Client, pod *corev1.Pod) { c.Delete(ctx, pod) }";
    check("remove(c, pick(n))", declarations, "delete pods");
}

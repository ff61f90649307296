//! Options, and the comment that sets a finding aside.

use rbacproof_rbac::Request;

use crate::*;

#[test]
fn a_flag_has_the_value_that_the_workload_gives_it() {
    let body = r#"
        var jobs bool
        flag.BoolVar(&jobs, "jobs", false, "")
        if jobs { c.Create(ctx, &batchv1.Job{}) }"#;
    assert_calls(
        &scan_started(body, "", "args: [--jobs]", ""),
        "create jobs.batch",
    );
    let when = scan(body, "").calls.remove(0).when.unwrap();
    assert_eq!(
        when,
        "`jobs` is true (this install's --jobs makes it false)"
    );
}

#[test]
fn so_has_a_variable_of_the_environment() {
    let declarations = r#"func wanted() bool { if v, _ := strconv.ParseBool(os.Getenv("JOBS")); v { return true }; return false }"#;
    let body = "if wanted() { c.Create(ctx, &batchv1.Job{}) }";
    assert_calls(
        &scan_started(body, declarations, "env: [{name: JOBS, value: 'true'}]", ""),
        "create jobs.batch",
    );
    check(body, declarations, "create jobs.batch?");
}

#[test]
fn an_option_may_show_only_in_its_name() {
    let body = "
        b, objects := ctrl.NewControllerManagedBy(mgr), []client.Object{&corev1.Pod{}}
        if opts.EnableJobs { b = b.Owns(&batchv1.Job{}); objects = append(objects, &corev1.Node{}) }
        for _, o := range objects { c.Delete(ctx, o) }";
    check(
        body,
        "",
        "list+watch jobs.batch?, delete pods, delete nodes?",
    );
}

#[test]
fn an_early_return_puts_the_rest_under_the_option_unless_it_is_an_error() {
    let declarations = r#"
        func optional(c client.Client) error { if !opts.Jobs { return nil }; return c.Create(ctx, &batchv1.Job{}) }
        func needed(c client.Client) error { if os.Getenv("NS") == "" { return fmt.Errorf("no NS") }; return c.Create(ctx, &corev1.Pod{}) }"#;
    check(
        "optional(c); needed(c)",
        declarations,
        "create jobs.batch?, create pods",
    );
}

#[test]
fn a_call_that_is_also_made_with_no_option_is_certain() {
    let create = "func create(c client.Client) { c.Create(ctx, &corev1.Pod{}) }";
    check(
        "if opts.EnablePods { create(c) }; create(c)",
        create,
        "create pods",
    );
}

#[test]
fn a_choice_in_a_spec_is_no_option() {
    check(
        "var cart shopv1.Cart; if cart.Spec.Enabled { c.Create(ctx, &corev1.Pod{}) }",
        "",
        "create pods",
    );
}

#[test]
fn leader_election_follows_its_flag() {
    let body =
        r#"ctrl.NewManager(cfg, ctrl.Options{LeaderElection: *flag.Bool("elect", false, "")})"#;
    let conditional = |args| {
        scan_started(body, "", args, "")
            .calls
            .iter()
            .filter(|call| call.when.is_some())
            .count()
    };
    assert_eq!(
        [
            conditional("args: [-elect]"),
            conditional("args: [--elect=false]")
        ],
        [0, 4]
    );
}

#[test]
fn a_comment_with_a_reason_sets_a_call_aside() {
    let body = "
        // rbacproof:ignore only in development
        c.Create(ctx, &corev1.Pod{})
        c.Create(ctx, &corev1.Node{}) //rbacproof:ignore never on a real cluster
        c.Create(ctx, &corev1.Secret{}) // rbacproof:ignore";
    let repository = repository(&[("main.go", &program(body, ""))]);
    let scan = scan_with(&repository, &workload("shop", "image: shop"));
    let reasons = Vec::from_iter(scan.calls.iter().map(|call| call.set_aside.as_deref()));
    assert_eq!(
        reasons,
        [
            Some("only in development"),
            Some("never on a real cluster"),
            None
        ]
    );
    assert_eq!(repository.warnings()[0].id(), Some("no-reason"));
}

#[test]
fn markers_are_noticed_and_written() {
    let line = r#"// +kubebuilder:rbac:groups="",resources=pods/log,verbs=get"#;
    let marker = |comment| {
        repository(&[("main.go", &program("", comment))])
            .marker(&Request::resource("get", "", "pods/log"))
    };
    assert_eq!(marker(line).as_deref(), Some(line));
    assert_eq!(marker(""), None);
}

#[test]
fn a_flag_may_be_bound_through_a_pointer() {
    let bind = r#"func bind(on *bool) { flag.BoolVar(on, "jobs", false, "") }"#;
    check(
        "var on bool; bind(&on); if on { c.Create(ctx, &batchv1.Job{}) }",
        bind,
        "create jobs.batch?",
    );
}

#[test]
fn an_option_may_be_a_mode_or_a_result() {
    let body = r#"if s.Config.Mode == "jobs" { c.Create(ctx, &batchv1.Job{}) }; if wanted() { c.Create(ctx, &corev1.Pod{}) }"#;
    check(
        body,
        "func wanted() bool { return s.Config.Pods }",
        "create jobs.batch?, create pods?",
    );
}

#[test]
fn any_comparison_of_an_option_is_one() {
    let body = r#"
        if r.config.Jobs == detect.Available { c.Create(ctx, &batchv1.Job{}) }
        if cfg.Handler != nil { c.Create(ctx, &corev1.Pod{}) }
        if strings.Contains(opts.Selector, ":") { c.Create(ctx, &corev1.Node{}) }
        if d.Status.AvailableReplicas == 0 { c.Create(ctx, &corev1.Secret{}) }"#;
    check(
        body,
        "",
        "create jobs.batch?, create pods?, create nodes?, create secrets",
    );
}

#[test]
fn a_value_that_may_be_one_of_several_variables_is_not_known() {
    let body = r#"
        v := os.Getenv("SET")
        if flip() { v = os.Getenv("UNSET") }
        if v != "" { c.Create(ctx, &batchv1.Job{}) }"#;
    assert_calls(
        &scan_started(body, "", "env: [{name: SET, value: x}]", ""),
        "create jobs.batch?",
    );
}

#[test]
fn a_variable_that_is_also_set_without_an_option_is_no_option() {
    let body = |more| {
        format!(
            "changed := false
            if opts.Jobs {{ changed = true }}
            {more}
            if changed {{ c.Update(ctx, &batchv1.Job{{}}) }}"
        )
    };
    check(&body(""), "", "update jobs.batch?");
    let more = "if len(pods) == 0 { changed = true }";
    check(&body(more), "", "update jobs.batch");
}

#[test]
fn a_field_of_a_spec_is_no_option_in_the_methods_of_that_spec() {
    let declarations = "
        type PoolSpec struct { MaxUnavailable int }
        func (s *PoolSpec) guard(c client.Client) { if s.MaxUnavailable > 0 { c.Create(ctx, &corev1.Pod{}) } }";
    check(
        "(&PoolSpec{MaxUnavailable: read()}).guard(c)",
        declarations,
        "create pods",
    );
}

#[test]
fn a_program_may_do_another_job_under_another_name() {
    for test in [
        r#"filepath.Base(os.Args[0]) == "upgrade""#,
        r#"strings.HasSuffix(os.Args[0], "/upgrade")"#,
    ] {
        let body = format!("if {test} {{ c.Create(ctx, &batchv1.Job{{}}) }}");
        for (container, expected) in [
            ("command: [/bin/upgrade]", "create jobs.batch"),
            ("command: [/bin/shop]", ""),
            ("command: [/start.sh]", "create jobs.batch?"),
            ("args: []", "create jobs.batch?"),
        ] {
            assert_calls(&scan_started(&body, "", container, ""), expected);
        }
    }
}

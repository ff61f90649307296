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
        when.words,
        "`jobs` is true (this install's --jobs makes it false)"
    );
}

#[test]
fn the_function_of_a_flag_runs_only_if_the_flag_is_given() {
    for define in [
        r#"flag.Func("jobs", "", add)"#,
        r#"flag.BoolFunc("jobs", "", add)"#,
        r#"flag.NewFlagSet("", 0).Func("jobs", "", add)"#,
    ] {
        let body = format!(
            "var all []string
            add := func(one string) error {{ all = append(all, one); return nil }}
            {define}
            if len(all) > 0 {{ c.Create(ctx, &batchv1.Job{{}}) }}"
        );
        check(&body, "", "create jobs.batch?");
        let given = scan_started(&body, "", "args: [--jobs=true]", "");
        assert_calls(&given, "create jobs.batch");
    }
}

#[test]
fn a_variable_of_the_environment_has_the_value_that_the_workload_gives_it() {
    let declarations = r#"func wanted() bool { if v, _ := strconv.ParseBool(os.Getenv("JOBS")); v { return true }; return false }"#;
    let body = "if wanted() { c.Create(ctx, &batchv1.Job{}) }";
    assert_calls(
        &scan_started(body, declarations, "env: [{name: JOBS, value: 'true'}]", ""),
        "create jobs.batch",
    );
    check(body, declarations, "create jobs.batch?");
}

#[test]
fn an_early_return_puts_the_rest_under_the_option_unless_it_ends_the_program() {
    let declarations = r#"
        func optional(c client.Client) error { if os.Getenv("JOBS") == "" { return nil }; return c.Create(ctx, &batchv1.Job{}) }
        func needed(c client.Client) error { if os.Getenv("NS") == "" { return fmt.Errorf("no NS") }; return c.Create(ctx, &corev1.Pod{}) }"#;
    check(
        "optional(c); if err := needed(c); err != nil { os.Exit(1) }",
        declarations,
        "create jobs.batch?, create pods",
    );
}

#[test]
fn a_call_that_is_also_made_with_no_option_is_certain() {
    let create = "func create(c client.Client) { c.Create(ctx, &corev1.Pod{}) }";
    check(
        r#"if *flag.Bool("pods", false, "") { create(c) }; create(c)"#,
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
fn a_value_that_data_chooses_is_each_of_its_choices_in_some_run() {
    let body = r#"
        v := os.Getenv("SET")
        if flip() { v = os.Getenv("UNSET") }
        if v != "" { c.Create(ctx, &batchv1.Job{}) }"#;
    assert_calls(
        &scan_started(body, "", "env: [{name: SET, value: x}]", ""),
        "create jobs.batch",
    );
    check(body, "", "create jobs.batch?");
}

#[test]
fn a_variable_that_is_also_set_without_an_option_is_no_option() {
    let body = |more| {
        format!(
            r#"changed := false
            if *flag.Bool("jobs", false, "") {{ changed = true }}
            {more}
            if changed {{ c.Update(ctx, &batchv1.Job{{}}) }}"#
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

#[test]
fn an_option_decides_what_a_builder_or_a_list_holds() {
    let body = r#"
        b, objects := ctrl.NewControllerManagedBy(mgr), []client.Object{&corev1.Pod{}}
        if *flag.Bool("jobs", false, "") { b = b.Owns(&batchv1.Job{}); objects = append(objects, &corev1.Node{}) }
        for _, o := range objects { c.Delete(ctx, o) }"#;
    check(
        body,
        "",
        "list+watch jobs.batch?, delete pods, delete nodes?",
    );
}

#[test]
fn an_option_is_followed_through_structs_and_helpers() {
    let declarations = r#"
        type Config struct { Mode string; Selector string; Pods bool }
        type Server struct { Config Config }
        func (s *Server) wanted() bool { return s.Config.Pods }"#;
    let body = r#"
        s := &Server{Config: Config{Mode: os.Getenv("MODE"), Selector: os.Getenv("SELECTOR"), Pods: *flag.Bool("pods", false, "")}}
        if s.Config.Mode == "jobs" { c.Create(ctx, &batchv1.Job{}) }
        if s.wanted() { c.Create(ctx, &corev1.Pod{}) }
        if strings.Contains(s.Config.Selector, ":") { c.Create(ctx, &corev1.Node{}) }"#;
    check(
        body,
        declarations,
        "create jobs.batch?, create pods?, create nodes?",
    );
    let container =
        "args: [--pods], env: [{name: MODE, value: jobs}, {name: SELECTOR, value: 'a:b'}]";
    assert_calls(
        &scan_started(body, declarations, container, ""),
        "create jobs.batch, create pods, create nodes",
    );
}

#[test]
fn a_name_does_not_make_an_option() {
    let body = "
        var pods corev1.PodList
        enabled, isOpenShift := len(pods.Items) > 0, len(pods.Items) > 1
        if enabled && isOpenShift { c.Create(ctx, &batchv1.Job{}) }";
    let body = body.replace("PodList", "PodList; mgr.GetAPIReader().List(ctx, &pods)");
    check(&body, "", "list pods, create jobs.batch");
}

#[test]
fn a_call_in_both_arms_has_no_condition() {
    let body = r#"
        if os.Getenv("A") == "" { c.Create(ctx, &corev1.Pod{}) } else { c.Create(ctx, &corev1.Pod{}) }"#;
    assert_calls(
        &scan_started(body, "", "envFrom: [{secretRef: {name: absent}}]", ""),
        "create pods",
    );
}

#[test]
fn the_condition_names_the_test_that_decides() {
    let body = r#"if *flag.Bool("outer", true, "") { if *flag.Bool("inner", false, "") { c.Create(ctx, &corev1.Pod{}) } }"#;
    let when = scan(body, "").calls.remove(0).when.unwrap();
    assert_eq!(when.off_by.as_deref(), Some("--inner"));
}

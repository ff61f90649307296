//! Which account runs which program.

use crate::*;

/// Each call, after the name of its account.
fn by_account(scan: &Scan) -> Vec<String> {
    let line = |call: &Call| {
        format!(
            "{}: {}",
            call.user.rsplit(':').next().unwrap(),
            describe(call)
        )
    };
    scan.calls.iter().map(line).collect()
}

const WORK: &str = "
    func route(c client.Client) { c.Create(ctx, &corev1.Service{}) }
    func run(c client.Client) { c.Create(ctx, &corev1.Pod{}) }";

/// Sees that `router` and `runner`, started with these arguments, each get their own call.
#[track_caller]
fn check_subcommands(body: &str, [router, runner]: [&str; 2]) {
    let repository = repository(&[("main.go", &program(body, WORK))]);
    let yaml = workload("router", &format!("image: shop, args: [{router}]"))
        + &workload("runner", &format!("image: shop, args: [{runner}]"));
    assert_eq!(
        by_account(&scan_with(&repository, &yaml)),
        ["router: create services", "runner: create pods"]
    );
}

#[test]
fn a_subcommand_may_be_the_first_argument() {
    check_subcommands(
        r#"switch os.Args[1] { case "route": route(c); case "run": run(c) }"#,
        ["route", "run"],
    );
}

#[test]
fn a_subcommand_may_be_a_flag() {
    let body =
        r#"switch *flag.String("mode", "", "") { case "route": route(c); case "run": run(c) }"#;
    check_subcommands(body, ["--mode=route", "--mode, run"]);
}

#[test]
fn a_subcommand_may_be_a_row_of_a_table() {
    let body = r#"
        port, runs := flag.Int("port", 0, ""), flag.Bool("run", false, "")
        for _, s := range []struct{ on func() bool; start func(client.Client) }{
            {func() bool { return *port != 0 }, route}, {func() bool { return *runs }, run},
        } {
            if s.on() { s.start(c); return }
        }"#;
    check_subcommands(body, ["--port, '80'", "--run"]);
}

#[test]
fn a_subcommand_may_be_one_of_cobra() {
    let body = r#"
        root := &cobra.Command{Use: "shop", Run: func() { run(c) }}
        root.AddCommand(&cobra.Command{Use: "route [flags]", RunE: func() { route(c) }})
        root.Execute()"#;
    check_subcommands(body, ["route, -v", "-v"]);
}

#[test]
fn many_commands_from_one_helper_stay_apart() {
    let others =
        String::from_iter((0..12).map(|n| format!(r#"command("other{n}", func() {{}}), "#)));
    let body = format!(
        r#"
        command := func(name string, work func()) *cobra.Command {{ return &cobra.Command{{Use: name, Run: work}} }}
        root := &cobra.Command{{Use: "shop"}}
        all := []*cobra.Command{{{others} command("route", func() {{ route(c) }}), command("run", func() {{ run(c) }})}}
        for _, each := range all {{ root.AddCommand(each) }}
        root.Execute()"#
    );
    check_subcommands(&body, ["route", "run"]);
}

fn two_programs() -> Repository {
    let [router, runner] = ["route(c)", "run(c)"].map(|body| program(body, WORK));
    repository(&[
        ("cmd/router/main.go", &router),
        ("cmd/runner/main.go", &runner),
        ("hack/main.go", &runner),
    ])
}

#[test]
fn a_command_or_an_image_names_the_program() {
    let yaml = workload("a", "image: all, command: [sh, -c, exec /bin/router -v]")
        + &workload("b", "image: 'example.com/runner:1'");
    let scan = scan_with(&two_programs(), &yaml);
    assert_eq!(by_account(&scan), ["a: create services", "b: create pods"]);
    let reasons = Vec::from_iter(scan.pairs.iter().map(|pair| &*pair.reason));
    assert_eq!(
        reasons,
        [
            "Deployment a runs `router`",
            "Deployment b runs the image `runner`"
        ]
    );
}

#[test]
fn a_container_called_manager_runs_the_program_that_starts_one() {
    let tool = format!(
        "{IMPORTS}func main() {{ c, _ := client.New(cfg, client.Options{{}}); route(c); run(c) }} {WORK}"
    );
    let repository = repository(&[
        ("main.go", &program("run(c)", WORK)),
        ("cmd/gather/main.go", &tool),
    ]);
    let rules = "{apiGroups: [''], resources: [pods, services], verbs: [create]}";
    let yaml = workload("a", "image: controller").replace("name: main", "name: manager")
        + &grant("ClusterRole", "r", "a", rules);
    let scan = scan_with(&repository, &yaml);
    assert_eq!(by_account(&scan), ["a: create pods"]);
    assert_eq!(scan.unpaired, ["cmd/gather"]);
}

#[test]
fn of_two_managers_the_larger_does_not_win_by_its_size() {
    let more = "route(c); run(c); c.Delete(ctx, &corev1.Node{}); c.Delete(ctx, &corev1.Secret{})";
    let repository = repository(&[
        ("core/main.go", &program(more, WORK)),
        ("bootstrap/main.go", &program("run(c)", WORK)),
    ]);
    let rules = "{apiGroups: [''], resources: [pods, services], verbs: [create]}";
    let yaml =
        workload("a", "image: x, command: [/manager]") + &grant("ClusterRole", "r", "a", rules);
    assert_eq!(
        by_account(&scan_with(&repository, &yaml)),
        ["a: create pods"]
    );
}

#[test]
fn with_no_name_the_permissions_tell() {
    let yaml = workload("a", "image: x")
        + &grant(
            "ClusterRole",
            "r",
            "a",
            "{apiGroups: [''], resources: [pods], verbs: [create]}",
        );
    let scan = scan_with(&two_programs(), &yaml);
    assert_eq!(by_account(&scan), ["a: create pods"]);
    assert_eq!(scan.unpaired, ["cmd/router"]);
}

#[test]
fn where_it_is_unclear_any_candidate_may_hold_a_permission() {
    let repository = repository(&[("main.go", &program("route(c); run(c)", WORK))]);
    let yaml = workload("a", "image: shop")
        + &workload("b", "image: shop")
        + &grant(
            "ClusterRole",
            "r",
            "b",
            "{apiGroups: [''], resources: [pods], verbs: [create]}",
        );
    let scan = scan_with(&repository, &yaml);
    assert_eq!(by_account(&scan), ["a: create services", "b: create pods"]);
    assert!(scan.pairs[0].reason.contains("2 accounts may run it"));
}

#[test]
fn arguments_that_were_not_followed_leave_it_unclear() {
    let body = r#"
        c.Create(ctx, &corev1.Secret{}); c.Create(ctx, &corev1.Node{}); route(c); run(c)
        if os.Getenv("JOBS") != "" { c.Create(ctx, &batchv1.Job{}) }"#;
    let repository = repository(&[("main.go", &program(body, WORK))]);
    let is_unclear = |args: &str| {
        let jobs = format!("image: shop, args: [{args}], env: [{{name: JOBS, value: x}}]");
        let yaml = workload("a", &jobs) + &workload("b", "image: shop, args: [--route]");
        let scan = scan_with(&repository, &yaml);
        scan.pairs[0].reason.contains("2 accounts may run it")
    };
    assert!(is_unclear("--run"));
    assert!(!is_unclear("--route"));
}

#[test]
fn a_tool_for_the_command_line_is_paired_only_by_its_name() {
    let rules = "{apiGroups: [''], resources: [pods], verbs: [create]}";
    for name in ["kubectl-shop", "shopctl", "shop-cli"] {
        let path = format!("cmd/{name}/main.go");
        let repository = repository(&[(&path, &program("run(c)", WORK))]);
        for (image, pairs) in [("x", 0), (name, 1)] {
            let yaml =
                workload("a", &format!("image: {image}")) + &grant("ClusterRole", "r", "a", rules);
            assert_eq!(scan_with(&repository, &yaml).pairs.len(), pairs, "{name}");
        }
    }
}

#[test]
fn a_guess_gives_way_to_a_form_that_names_the_program() {
    let repository = repository(&[("main.go", &program("run(c)", WORK))]);
    let calls = |forms: &[(&str, &str)]| {
        let form = |(account, image): &(&str, &str)| workload(account, &format!("image: {image}"));
        let forms = Vec::from_iter(forms.iter().map(form));
        let forms = Vec::from_iter(forms.iter().map(String::as_str));
        let scans = scan_forms(&repository, &forms, &[]).unwrap();
        Vec::from_iter(scans.iter().map(|scan| scan.calls.len()))
    };
    assert_eq!(calls(&[("prometheus", "x")]), [1]);
    assert_eq!(calls(&[("prometheus", "x"), ("shop", "shop")]), [0, 1]);
    assert_eq!(calls(&[("my-shop", "x"), ("shop", "shop")]), [0, 1]);
}

#[test]
fn the_user_has_the_last_word() {
    let repository = two_programs();
    let yaml = workload("a", "image: router") + &workload("b", "image: x");
    let scan = |program| {
        let pairing = Pairing::new(program, Vec::new(), "b");
        scan_forms(&repository, &[&yaml], &[pairing]).map(|mut scans| scans.remove(0))
    };
    assert!(by_account(&scan("./cmd/router/").unwrap()).contains(&"b: create services".into()));
    assert!(!by_account(&scan("cmd/router").unwrap()).contains(&"a: create services".into()));
    assert!(
        scan("cmd/ruter")
            .unwrap_err()
            .help_text()
            .unwrap()
            .contains("cmd/router")
    );
}

#[test]
fn a_script_runs_a_program_only_if_it_names_it() {
    let repository = repository(&[("main.go", &program("run(c)", WORK))]);
    let yaml = workload(
        "cleanup",
        "image: shop, command: [sh, -c], args: ['set -e; kubectl delete x']",
    ) + &workload(
        "runner",
        "image: shop, command: [sh, -c], args: ['cd /tmp && /bin/shop']",
    );
    let users = scan_with(&repository, &yaml)
        .pairs
        .into_iter()
        .map(|pair| pair.user);
    assert_eq!(Vec::from_iter(users), ["system:serviceaccount:ops:runner"]);
}

#[test]
fn a_shell_file_runs_a_program_only_in_its_image() {
    let repository = repository(&[("main.go", &program("run(c)", WORK))]);
    for (image, pairs) in [("shop", 1), ("tools", 0)] {
        let yaml = workload("hook", &format!("image: {image}, command: [/start.sh]"));
        assert_eq!(scan_with(&repository, &yaml).pairs.len(), pairs, "{image}");
    }
}

#[test]
fn where_the_bindings_miss_the_workload_their_account_stands_in() {
    let kinds = [
        "Pod",
        "Secret",
        "Service",
        "ConfigMap",
        "Node",
        "Namespace",
        "Endpoints",
    ];
    let calls = kinds.map(|kind| {
        format!("c.Create(ctx, &corev1.{kind}{{}}); c.Delete(ctx, &corev1.{kind}{{}})")
    });
    let repository = repository(&[("main.go", &program(&calls.join("\n"), ""))]);
    let yaml = workload("renamed", "image: controller, command: [/manager]")
        + &grant(
            "ClusterRole",
            "r",
            "meant",
            "{apiGroups: [''], resources: ['*'], verbs: [create]}, {apiGroups: [''], resources: [pods], verbs: [delete]}",
        );
    assert_eq!(
        scan_with(&repository, &yaml).pairs[0].user,
        "system:serviceaccount:ops:meant"
    );
}

#[test]
fn an_account_that_allows_nothing_is_still_checked() {
    let repository = repository(&[("main.go", &program("route(c); run(c)", WORK))]);
    let scan = scan_with(&repository, &workload("a", "image: shop"));
    assert_eq!(by_account(&scan), ["a: create services", "a: create pods"]);
    assert!(scan.calls.iter().all(|call| !call.is_guess));
}

#[test]
fn a_pair_with_no_evidence_is_a_guess() {
    let repository = repository(&[("main.go", &program("run(c)", WORK))]);
    let scan = scan_with(&repository, &workload("web", "image: httpbin"));
    assert!(scan.pairs[0].is_guess && scan.calls[0].is_guess);
}

#[test]
fn a_subcommand_shows_what_an_image_of_the_repository_runs() {
    let body = r#"switch os.Args[1] { case "route": route(c); default: run(c) }"#;
    let repository = repository(&[("cmd/all/main.go", &program(body, WORK))]);
    for (image, is_guess) in [
        ("example.com/shop/controller", false),
        ("example.com/other/controller", true),
    ] {
        let scan = scan_with(
            &repository,
            &workload("a", &format!("image: {image}, args: [route]")),
        );
        assert_eq!(scan.pairs[0].is_guess, is_guess, "{image}");
    }
}

//! Each source of a setting, turned off and then on.

use crate::*;

const JOB: &str = "c.Create(ctx, &batchv1.Job{})";

/// Sees that the call at `JOB` is conditional with the defaults, and certain in `container`.
#[track_caller]
fn check_switch(body: &str, declarations: &str, container: &str) {
    let [body, declarations] = [body, declarations].map(|text| text.replace("JOB()", JOB));
    assert_calls(&scan(&body, &declarations), "create jobs.batch?");
    assert_calls(
        &scan_started(&body, &declarations, container, ""),
        "create jobs.batch",
    );
}

#[test]
fn pflag() {
    check_switch(
        r#"if *pflag.BoolP("jobs", "j", false, "") { JOB() }"#,
        "",
        "args: [--jobs]",
    );
}

#[test]
fn a_repeated_flag_that_picks_from_a_map_of_constructors() {
    let body = r#"
        all := map[string]func(){"jobs": func() { JOB() }, "none": func() {}}
        for _, name := range *pflag.StringSlice("source", []string{"none"}, "") { all[name]() }"#;
    check_switch(body, "", "args: [--source=none, --source=jobs]");
}

#[test]
fn cobra() {
    let body = r#"
        var jobs bool
        root := &cobra.Command{Use: "shop", Run: func() { if jobs { JOB() } }}
        root.Flags().BoolVar(&jobs, "jobs", false, "")
        root.Execute()"#;
    check_switch(body, "", "args: [--jobs]");
}

#[test]
fn urfave_cli() {
    let body = r#"
        app := &cli.App{
            Flags: []cli.Flag{&cli.BoolFlag{Name: "jobs", EnvVars: []string{"JOBS"}}},
            Action: func(given *cli.Context) error { if given.Bool("jobs") { JOB() }; return nil },
        }
        app.Run(os.Args)"#;
    check_switch(body, "", "args: [--jobs]");
    check_switch(body, "", "env: [{name: JOBS, value: 'true'}]");
}

#[test]
fn kong() {
    let options = "var options struct { MakeJobs bool `help:\"Make jobs.\"` }";
    check_switch(
        "kong.Parse(&options); if options.MakeJobs { JOB() }",
        options,
        "args: [--make-jobs]",
    );
}

#[test]
fn kingpin() {
    let body = r#"if *kingpin.Flag("jobs", "").Default("false").Bool() { JOB() }"#;
    check_switch(body, "", "args: [--jobs]");
}

#[test]
fn viper() {
    let body = r#"
        pflag.Bool("jobs", false, ""); viper.BindPFlags(pflag.CommandLine)
        if viper.GetBool("jobs") { JOB() }"#;
    check_switch(body, "", "args: [--jobs]");
}

#[test]
fn a_feature_gate() {
    let gates = r#"
        const Jobs featuregate.Feature = "Jobs"
        var gates = featuregate.NewFeatureGate()
        func init() { gates.Add(map[featuregate.Feature]featuregate.FeatureSpec{Jobs: {Default: false}}) }"#;
    let body = "if gates.Enabled(Jobs) { JOB() }";
    check_switch(body, gates, "args: ['--feature-gates=Jobs=true']");
    check(
        &body.replace("JOB()", JOB),
        &gates.replace("false", "true"),
        "create jobs.batch",
    );
}

#[test]
fn discovery() {
    let body = format!(
        r#"if _, err := cs.Discovery().ServerResourcesForGroupVersion("GROUP/v1"); err == nil {{ {JOB} }}"#
    );
    check(&body.replace("GROUP", "batch"), "", "create jobs.batch");
    check(
        &body.replace("GROUP", "route.openshift.io"),
        "",
        "create jobs.batch?",
    );
}

#[test]
fn a_file_that_a_mounted_config_map_holds() {
    let body = format!(
        r#"var config Config
        text, _ := os.ReadFile("/etc/shop/config.yaml")
        yaml.Unmarshal(text, &config)
        if config.Jobs {{ {JOB} }}"#
    );
    let declarations = "type Config struct { Jobs bool `json:\"makeJobs\"` }";
    let repository = repository(&[("main.go", &program(&body, declarations))]);
    let mounts = workload(
        "shop",
        "image: shop, volumeMounts: [{name: v, mountPath: /etc/shop}]",
    )
    .replace(
        "containers:",
        "volumes: [{name: v, configMap: {name: shop}}], containers:",
    );
    for (value, expected) in [(true, "create jobs.batch"), (false, "create jobs.batch?")] {
        let head = "apiVersion: v1, kind: ConfigMap, metadata: {name: shop, namespace: ops}";
        let yaml = format!("{mounts}---\n{{{head}, data: {{config.yaml: 'makeJobs: {value}'}}}}");
        assert_calls(&scan_with(&repository, &yaml), expected);
    }
}

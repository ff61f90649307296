//! Source that is broken, odd or made to be slow.

use crate::*;

#[test]
fn a_file_that_does_not_parse_is_listed_and_the_rest_is_read() {
    let main = program("c.Create(ctx, &corev1.Pod{})", "");
    let deep = format!(
        "package main\nvar x = {}1{}",
        "(".repeat(5_000),
        ")".repeat(5_000)
    );
    let huge = format!("package main\n{}", "// padding\n".repeat(1_600_000));
    let files = [
        ("main.go", &*main),
        ("bad.go", "package main\nfunc ( {"),
        ("deep.go", &deep),
        ("huge.go", &huge),
    ];
    let repository = repository(&files);
    assert_eq!(repository.unread().len(), 3);
    assert_calls(
        &scan_with(&repository, &workload("shop", "image: shop")),
        "create pods",
    );
}

#[test]
fn recursion_ends() {
    let declarations = r#"
        type A struct{ *B }; type B struct{ *A }; type C = D; type D = C; type E F; type F E
        var x, y = y, x
        func grow(c client.Client, s string, l []any, f func()) { c.Create(ctx, &corev1.Pod{}); grow(c, s+s, []any{l, &A{}}, func() { f() }); grow(c, s+"a", l, f) }"#;
    check(
        r#"grow(c, "a", x, nil); var a A; a.Missing(); var d D; d.Missing(); var e E; e.Missing()"#,
        declarations,
        "create pods",
    );
}

#[test]
fn a_long_chain_of_calls_is_followed_to_its_end() {
    let link = |n| {
        format!(
            "func f{n}(c client.Client, o client.Object) {{ f{0}(c, o); f{0}(c, o) }}\n",
            n + 1
        )
    };
    let chain = String::from_iter((0..1_000).map(link))
        + "func f1000(c client.Client, o client.Object) { c.Create(ctx, o) }";
    check("f0(c, &corev1.Pod{})", &chain, "create pods");
}

#[test]
fn nested_loops_over_tables_end() {
    let body = format!(
        "t := []int{{1, 2, 3, 4, 5, 6}}\n{} c.Create(ctx, &corev1.Pod{{}}) {}",
        "for range t {".repeat(30),
        "}".repeat(30)
    );
    check(&body, "", "create pods");
}

#[test]
#[cfg(unix)]
fn a_repository_needs_no_module_and_may_have_a_cycle_of_links() {
    let root = tempfile::tempdir().unwrap();
    let work = IMPORTS.replace("package main", "package work")
        + "func Do(c client.Client) { c.Create(ctx, &corev1.Pod{}) }";
    let main =
        "package main\nimport \"example.com/old/pkg/work\"\nfunc main() { work.Do(connect()) }";
    fs::create_dir_all(root.path().join("pkg/work")).unwrap();
    fs::write(root.path().join("pkg/work/work.go"), work).unwrap();
    fs::write(root.path().join("main.go"), main).unwrap();
    std::os::unix::fs::symlink(root.path(), root.path().join("pkg/loop")).unwrap();
    let repository = Repository::read(root.path()).unwrap();
    assert_calls(
        &scan_with(&repository, &workload("old", "image: old")),
        "create pods",
    );
}

#[test]
fn a_map_of_slices_that_many_callers_append_to_keeps_its_keys_apart() {
    let declarations = "
        type Registry struct { byKind map[string][]client.Object }
        func (r *Registry) add(kind string, o client.Object) { r.byKind[kind] = append(r.byKind[kind], o) }";
    let add = |n| format!(r#"r.byKind["pods"] = append(r.byKind["pods"], &corev1.Pod{{}}) // {n}"#);
    let body = format!(
        r#"r := &Registry{{byKind: map[string][]client.Object{{}}}}
        r.add("nodes", &corev1.Node{{}})
        {}
        r.add("jobs", &batchv1.Job{{}})
        for _, o := range r.byKind["jobs"] {{ c.Delete(ctx, o) }}"#,
        Vec::from_iter((0..150).map(add)).join("\n")
    );
    assert_calls(&scan(&body, declarations), "delete jobs.batch");
}

#[test]
fn a_loop_over_many_objects_still_sees_each_kind() {
    let pods = "&corev1.Pod{}, ".repeat(40);
    let body = format!(
        "for _, o := range []client.Object{{{pods} &batchv1.Job{{}}}} {{ c.Create(ctx, o) }}"
    );
    assert_calls(&scan(&body, ""), "create jobs.batch, create pods");

    // A list of unknown length is the one whose rows are merged.
    let body = format!(
        "all := []client.Object{{{pods}}}
        if more {{ all = append(all, &batchv1.Job{{}}) }}
        for _, o := range all {{ c.Create(ctx, o) }}"
    );
    assert_calls(&scan(&body, ""), "create jobs.batch, create pods");
}

#[test]
fn a_file_for_another_build_does_not_hide_the_program() {
    let other = |tags, body| format!("{tags}\n\n{}", program(body, ""));
    let files = [
        ("a.go", other("//go:build special", "")),
        (
            "b.go",
            other("// +build generate", "c.Delete(ctx, &corev1.Node{})"),
        ),
        ("c_windows.go", other("", "c.Delete(ctx, &corev1.Secret{})")),
        ("main.go", other("", "c.Create(ctx, &corev1.Pod{})")),
    ];
    let files = Vec::from_iter(files.iter().map(|(name, text)| (*name, text.as_str())));
    let scan = scan_with(&repository(&files), &workload("shop", "image: shop"));
    assert_calls(&scan, "create pods");
}

//! What an installer refuses by itself.

use super::{ADMIN, READER, SETTINGS, ask, hook, missing_for};
use crate::support::Output;

#[track_caller]
fn assert_violated(output: &Output, cause: &str) {
    let is_said = output.stdout.contains(cause) && !output.stdout.contains("PROVED");
    assert!(output.code == 1 && is_said, "{output:#?}");
}

#[test]
fn a_version_that_is_not_served_is_refused_in_every_format() {
    let app = "{apiVersion: policy/v1beta1, kind: PodDisruptionBudget, metadata: {name: web}}";
    for option in [
        "--with=helm4",
        "--with=kubectl",
        "--format=sarif",
        "--format=markdown",
        "--format=junit",
        "--format=html",
    ] {
        assert_violated(
            &ask(&[("app.yaml", app)], &[ADMIN, option]),
            "policy/v1beta1",
        );
    }
    let role = ask(&[("app.yaml", app)], &["--fix"]);
    assert!(
        role.code == 1 && role.stderr.contains("`policy/v1`"),
        "{role:#?}"
    );
    assert_eq!(
        ask(&[("app.yaml", &app.replace("v1beta1", "v1"))], &[ADMIN]).code,
        0
    );
}

#[test]
fn helm_adopts_only_what_is_marked_as_the_releases() {
    let marked = SETTINGS.replace(
        "name: settings",
        "name: settings, labels: {app.kubernetes.io/managed-by: Helm},
         annotations: {meta.helm.sh/release-name: web, meta.helm.sh/release-namespace: shop}",
    );
    let install = |app: &str, held: &str, args: &[&str]| {
        ask(
            &[("app.yaml", app), ("held.yaml", held)],
            &[&[ADMIN, "-f=held.yaml"], args].concat(),
        )
    };
    let account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}";
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}";
    for (app, held) in [
        (SETTINGS, SETTINGS),
        (SETTINGS, &marked),
        (READER, READER),
        (account, READER),
        (namespace, namespace),
    ] {
        assert_violated(&install(app, held, &["--with=helm3"]), "exists already");
        assert_eq!(
            install(app, held, &["--with=helm4", "--take-ownership"]).code,
            0
        );
    }
    assert_eq!(
        install(SETTINGS, &marked, &["--with=helm3", "--release=web"]).code,
        0
    );
    assert_violated(
        &install(namespace, READER, &["--with=helm3"]),
        "exists already",
    );
    assert_eq!(install(SETTINGS, SETTINGS, &["--with=kubectl"]).code, 0);
}

#[test]
fn only_helm_3_takes_a_generated_name_and_only_on_a_hook_that_stays() {
    let job = |annotations| {
        hook(annotations, "default").replace("name: migrate", "generateName: migrate-")
    };
    let stays = job("helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-failed");
    for (app, with) in [
        (&job(""), "helm3"),
        (&job(""), "kubectl"),
        (&job("helm.sh/hook: pre-install"), "helm3"),
        (&stays, "helm4"),
    ] {
        assert_violated(
            &ask(&[("app.yaml", app)], &[ADMIN, "--with", with]),
            "generateName",
        );
    }
    assert_eq!(
        ask(&[("app.yaml", &stays)], &[ADMIN, "--with=helm3"]).code,
        0
    );
    assert_eq!(
        missing_for("jobs", &stays, &["--with=helm3"]),
        "create jobs, list jobs, watch jobs"
    );
}

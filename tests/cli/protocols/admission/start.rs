//! Whether an actor's pod starts, and what a Helm hook finds.

use super::{ALLOWED, assert_has, deployment, in_ops, ops};
use crate::protocols::{BASE, Scenario};

const NO_ACCOUNT: &str = r#"serviceaccount "operator" not found"#;

fn with(manifests: &str) -> Scenario<'_> {
    Scenario {
        manifests,
        ..ALLOWED
    }
}

fn account(rest: &str) -> String {
    in_ops("ServiceAccount", "operator", rest)
}

#[test]
fn an_account_is_assumed_only_in_a_namespace_that_the_manifests_do_not_create() {
    assert_has(
        &with(&deployment("")).assumed(),
        "serviceaccounts/operator in ops exists",
    );
    let manifests = ops("") + &deployment("");
    assert_has(&with(&manifests).refusal(), NO_ACCOUNT);
    assert_has(&with(&manifests).advice(), "m.yaml:18");
}

#[test]
fn the_pod_starts_once_another_actor_has_made_its_account() {
    let manifests = &(ops("") + &deployment(""));
    let create = "[{create: serviceaccounts/operator, in: ops}]";
    let task = "[{list: pods}]";
    assert_eq!(
        Scenario {
            admin: create,
            task,
            args: "--faults all",
            ..with(manifests)
        }
        .says(),
        "proved"
    );
    assert_has(
        &Scenario {
            task: create,
            ..with(manifests)
        }
        .refusal(),
        NO_ACCOUNT,
    );
}

#[test]
fn a_task_that_reruns_or_aborts_does_so_after_its_start() {
    let manifests = &(ops("") + &deployment(""));
    let admin = "[{create: serviceaccounts/operator, in: ops}, {create: secrets/s, in: ops}]";
    let steps = "steps: [{get: secrets/s, in: ops, onError: abort}]";
    let says = |task: &str| {
        Scenario {
            admin,
            task,
            ..with(manifests)
        }
        .says()
    };
    assert_eq!(says(&format!("{{{steps}}}")), "violated");
    assert_eq!(
        says(&format!(
            "{{{steps}, rerunOn: [{{changed: secrets, in: ops}}]}}"
        )),
        "proved"
    );
}

#[test]
fn the_pod_needs_a_token() {
    let off = "automountServiceAccountToken: false";
    let projected =
        "volumes: [{name: t, projected: {sources: [{serviceAccountToken: {path: token}}]}}]";
    let says = |of_account, of_pod| with(&(account(of_account) + &deployment(of_pod))).says();
    assert_eq!(says(off, ""), "violated");
    assert_eq!(says("", off), "violated");
    assert_eq!(says(off, "automountServiceAccountToken: true"), "proved");
    assert_eq!(says(off, projected), "proved");
}

#[test]
fn a_workload_that_a_step_creates_is_admitted_too() {
    let admin = "[{create: deployments.apps/operator, in: ops, object: {spec: {template: {spec: {
        serviceAccountName: operator, hostNetwork: true, containers: [{name: c}]}}}}}]";
    let manifests = &(ops("pod-security.kubernetes.io/enforce: baseline") + &account(""));
    assert_has(
        &Scenario {
            admin,
            ..with(manifests)
        }
        .refusal(),
        "hostNetwork=true",
    );
    let admin = &admin.replace("true", "false");
    assert_eq!(
        Scenario {
            admin,
            ..with(manifests)
        }
        .says(),
        "proved"
    );
}

#[test]
fn a_job_that_shares_the_account_of_a_deployment_is_not_the_actor() {
    let job =
        deployment("hostPID: true").replace("apps/v1\nkind: Deployment", "batch/v1\nkind: Job");
    let alone = ops("pod-security.kubernetes.io/enforce: baseline") + &account("") + &job;
    assert_eq!(with(&alone).says(), "violated");
    assert_eq!(with(&(alone + &deployment(""))).says(), "proved");
}

/// A chart whose Job reads a Secret. Each argument is the `EVENT WEIGHT [POLICY]` of a hook, or empty.
fn chart(job: &str, account: &str, grant: &str, secret: &str) -> String {
    let metadata = |name: &str, hook: &str| {
        let keys = [
            "helm.sh/hook",
            "helm.sh/hook-weight",
            "helm.sh/hook-delete-policy",
        ];
        let annotations = keys
            .iter()
            .zip(hook.split_whitespace())
            .map(|(key, value)| format!("{key}: '{value}'"));
        format!(
            "metadata: {{name: {name}, namespace: ops, annotations: {{{}}}}}",
            Vec::from_iter(annotations).join(", ")
        )
    };
    let rbac = format!(
        "apiVersion: rbac.authorization.k8s.io/v1, {}",
        metadata("a", grant)
    );
    format!(
        "{{apiVersion: batch/v1, kind: Job, {}, spec: {{template: {{spec: {{serviceAccountName: operator, containers: [{{name: c}}]}}}}}}}}\n---
{{apiVersion: v1, kind: ServiceAccount, {}}}\n---
{{apiVersion: v1, kind: Secret, {}}}\n---
{{{rbac}, kind: Role, rules: [{{apiGroups: [''], resources: [secrets], verbs: [get]}}]}}\n---
{{{rbac}, kind: RoleBinding, roleRef: {{kind: Role, name: a}}, subjects: [{{kind: ServiceAccount, name: operator}}]}}",
        metadata("migrate", job),
        metadata("operator", account),
        metadata("a", secret),
    )
}

fn hook(manifests: &str) -> Scenario<'_> {
    Scenario {
        task: "[{get: secrets/a, in: ops}]",
        manifests,
        ..BASE
    }
}

const PRE: &str = "pre-install 0";
const EARLY: &str = "pre-install -1";
const PASSING: &str = "pre-install -1 hook-succeeded";

#[test]
fn an_actor_with_no_workload_gets_nothing_from_a_hook_that_is_deleted() {
    let without_job = |grant| {
        let chart = chart(PRE, "", grant, "");
        chart.split_once("---\n").unwrap().1.to_owned()
    };
    assert_eq!(hook(&without_job(EARLY)).says(), "proved");
    assert_eq!(hook(&without_job(PASSING)).says(), "violated");
}

#[test]
fn a_hook_finds_only_what_comes_before_it() {
    assert_eq!(hook(&chart(PRE, EARLY, EARLY, EARLY)).says(), "proved");
    assert_eq!(
        hook(&chart("post-install 0", "", EARLY, "")).says(),
        "proved"
    );
    assert_has(&hook(&chart(PRE, "", EARLY, EARLY)).refusal(), NO_ACCOUNT);
    assert_has(
        &hook(&chart(PRE, EARLY, EARLY, "")).refusal(),
        r#"secrets "a" not found"#,
    );
    assert_has(
        &hook(&chart("post-delete 0", "", "", "")).refusal(),
        NO_ACCOUNT,
    );
    // Of equal weights, Helm takes the first name: `a` comes before `migrate`, and `operator` after.
    assert_eq!(hook(&chart(PRE, EARLY, PRE, PRE)).says(), "proved");
    assert_has(&hook(&chart(PRE, PRE, PRE, PRE)).refusal(), NO_ACCOUNT);
}

#[test]
fn a_grant_that_comes_too_late_for_a_hook_is_not_missing() {
    let manifests = chart(PRE, EARLY, "", EARLY);
    assert_has(
        &hook(&manifests).refusal(),
        r#"cannot get resource "secrets""#,
    );
    assert_eq!(hook(&manifests).says(), "violated");
    assert_has(
        &hook(&manifests).advice(),
        "annotate it with `helm.sh/hook: pre-install`",
    );
}

#[test]
fn a_hook_that_is_deleted_serves_its_own_event_and_nothing_later() {
    let correct = chart(PRE, PASSING, PASSING, PASSING);
    assert_eq!(hook(&correct).says(), "proved");
    assert_eq!(hook(&correct).warnings(), [""; 0]);
    for later in ["post-install 0", ""] {
        assert_has(
            &hook(&chart(later, "", PASSING, "")).refusal(),
            "cannot get",
        );
    }
}

#[test]
fn the_fix_for_a_hook_is_an_earlier_hook() {
    let manifests = chart(PRE, EARLY, EARLY, EARLY).replace("verbs: [get]", "verbs: [list]");
    let fix = &hook(&manifests).report()["fix"];
    assert_eq!(fix["verdict"], "proved", "{fix:#}");
    assert_has(&fix.to_string(), "helm.sh/hook-weight");
}

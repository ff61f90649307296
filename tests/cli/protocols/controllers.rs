//! What Kubernetes' own controllers make, hold and delete.

use super::{BASE, Scenario, text};

const UNKNOWN: &str = "unknown";
const PROVED: &str = "proved";
const VIOLATED: &str = "violated";

const POD: &str = "containers: [{name: c, image: i}]";
const MOUNT: &str = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]";
const NAMESPACE_GOES: &str = "{gone: namespaces/$tenant}";
const LEAVE: &str = "{delete: namespaces/$tenant}";

/// The verdict on `steps` and then `claim`. It is the same with and without reductions.
#[track_caller]
fn verdict_with(manifests: &str, args: &str, steps: &str, claim: &str) -> String {
    let scenario = Scenario {
        task: &format!("[{{after: admin.run}}, {steps}]"),
        goal: &format!("{{all: [{{done: operator.run}}, {claim}]}}"),
        grants: "* *.*",
        manifests,
        args,
        ..BASE
    };
    let report = scenario.report();
    let args = &format!("{args} --no-reduction");
    assert_eq!(
        Scenario { args, ..scenario }.report()["verdict"],
        report["verdict"]
    );
    if report["verdict"] == UNKNOWN {
        assert!(
            scenario.warnings().contains(&"built-in-controller".into()),
            "{report:#}"
        );
    }
    text(&report["verdict"]).to_owned()
}

#[track_caller]
fn verdict(steps: &str, claim: &str) -> String {
    verdict_with("", "", steps, claim)
}

#[track_caller]
fn finishes(steps: &str) -> String {
    verdict(steps, "")
}

fn policy(rule: &str, expression: &str) -> String {
    let head = "apiVersion: admissionregistration.k8s.io/v1\nmetadata: {name: p}";
    format!(
        "{head}\nkind: ValidatingAdmissionPolicy
spec:
  matchConstraints: {{resourceRules: [{{apiGroups: ['*'], apiVersions: ['*'], {rule}}}]}}
  validations: [{{expression: \"{expression}\"}}]
---\n{head}\nkind: ValidatingAdmissionPolicyBinding\nspec: {{policyName: p, validationActions: [Deny]}}"
    )
}

/// The step that creates the workload `web`, with more keys in its `spec` and in that of its pods.
fn workload(resource: &str, spec: &str, pod: &str) -> String {
    let template = format!("{{metadata: {{labels: {{app: web}}}}, spec: {{{POD}, {pod}}}}}");
    format!(
        "{{create: {resource}/web, in: $tenant, object: {{spec: {{template: {template}, {spec}}}}}}}"
    )
}

#[test]
fn an_owner_counts_only_in_the_namespace_of_its_dependent() {
    let dependent = "{create: secrets/s, in: $tenant, owner: configmaps/o}";
    let (stays, goes) = (
        "{exists: secrets/s, in: $tenant}",
        "{gone: secrets/s, in: $tenant}",
    );
    let after = |owner: &str| format!("{owner}, {dependent}");
    assert_eq!(
        verdict(&after("{create: configmaps/o, in: $tenant}"), stays),
        PROVED
    );
    for owner in [
        "{create: configmaps/o, in: ops}",
        "{get: configmaps/o, in: ops}",
        "{list: pods}",
    ] {
        assert_eq!(verdict(&after(owner), stays), VIOLATED, "{owner}");
        assert_eq!(verdict(&after(owner), goes), PROVED, "{owner}");
    }
    let in_shop = dependent.replace("$tenant", "shop");
    let stays = "{exists: secrets/s, in: shop}";
    let declared = "{apiVersion: v1, kind: ConfigMap, metadata: {name: o, namespace: ops}}";
    assert_eq!(verdict(&in_shop, stays), PROVED);
    assert_eq!(verdict_with(declared, "", &in_shop, stays), VIOLATED);
}

#[test]
fn a_namespace_stays_while_admission_keeps_something_in_it() {
    let secrets = "operations: [DELETE], resources: [secrets]";
    let labelled = policy(
        secrets,
        "!has(oldObject.metadata.labels) || !('keep' in oldObject.metadata.labels)",
    );
    let make = "{create: secrets/s, in: $tenant, labels: {keep: x}}";
    let leaves = |manifests: &str, steps: &str| verdict_with(manifests, "", steps, NAMESPACE_GOES);
    let plain = &format!("{make}, {LEAVE}");
    assert_eq!(leaves(&labelled, plain), VIOLATED);
    let unlabel = "{patch: secrets/s, in: $tenant, labels: {keep: null}}";
    assert_eq!(leaves(&labelled, &format!("{plain}, {unlabel}")), PROVED);
    let exempt = "request.userInfo.username.endsWith(':namespace-controller')";
    assert_eq!(leaves(&policy(secrets, exempt), plain), PROVED);
    // The controller deletes a collection, which has no name.
    let named = format!("{secrets}, resourceNames: [s]");
    assert_eq!(leaves(&policy(&named, "false"), plain), PROVED);
    let maps = "operations: [DELETE], resources: [configmaps]";
    assert_eq!(
        leaves(&policy(maps, "has(oldObject.metadata.labels)"), LEAVE),
        VIOLATED
    );
    let roles = policy("operations: [DELETE], resources: [roles]", "false");
    let role = "{create: roles.rbac.authorization.k8s.io/r, in: $tenant, object: {rules: []}}";
    assert_eq!(leaves(&roles, &format!("{role}, {LEAVE}")), UNKNOWN);
}

#[test]
fn a_namespace_stays_if_it_takes_along_the_webhook_that_must_admit_its_deletes() {
    let hook = "{create: validatingwebhookconfigurations.admissionregistration.k8s.io/w, object: {webhooks: [{name: w.example.com,
        clientConfig: {service: {name: hook, namespace: $tenant}},
        rules: [{apiGroups: [''], apiVersions: [v1], operations: [DELETE], resources: [secrets]}]}]}}";
    let steps = format!(
        "{{create: services/hook, in: $tenant}}, {{create: secrets/s, in: $tenant}}, {hook}, {LEAVE}"
    );
    assert_eq!(verdict(&steps, NAMESPACE_GOES), VIOLATED);
    let unhook = "{delete: validatingwebhookconfigurations.admissionregistration.k8s.io/w}";
    assert_eq!(
        verdict(&format!("{steps}, {unhook}"), NAMESPACE_GOES),
        PROVED
    );
}

#[test]
fn no_namespace_goes_while_an_api_service_has_nothing_behind_it() {
    let api = "apiservices.apiregistration.k8s.io/v1.example.com";
    let register = |home| {
        format!(
            "{{create: services/api, in: {home}, object: {{spec: {{selector: {{app: web}}}}}}}},
             {{create: {api}, object: {{spec: {{service: {{name: api, namespace: {home}}}}}}}}}"
        )
    };
    let leaves = |steps: String| verdict(&steps, NAMESPACE_GOES);
    let (inside, outside) = (register("$tenant"), register("ops"));
    assert_eq!(leaves(format!("{inside}, {LEAVE}")), VIOLATED);
    assert_eq!(
        leaves(format!("{inside}, {LEAVE}, {{delete: {api}}}")),
        PROVED
    );
    assert_eq!(leaves(format!("{outside}, {LEAVE}")), PROVED);
    assert_eq!(
        leaves(format!(
            "{outside}, {{delete: services/api, in: ops}}, {LEAVE}"
        )),
        VIOLATED
    );
    let server = workload("deployments.apps", "", "").replace("$tenant", "ops");
    let stop = "{delete: deployments.apps/web, in: ops}";
    assert_eq!(
        leaves(format!("{server}, {outside}, {stop}, {LEAVE}")),
        VIOLATED
    );
}

#[test]
fn what_a_namespace_comes_with_passes_admission() {
    let labelled = "has(object.metadata.labels)";
    let exempt = "request.userInfo.username.startsWith('system:serviceaccount:kube-system:')";
    for (resource, step) in [
        ("serviceaccounts", "{create: pods/p, in: $tenant}"),
        (
            "configmaps",
            "{get: configmaps/kube-root-ca.crt, in: $tenant}",
        ),
    ] {
        let rule = format!("operations: [CREATE], resources: [{resource}]");
        assert_eq!(
            verdict_with(&policy(&rule, labelled), "", step, ""),
            VIOLATED
        );
        assert_eq!(verdict_with(&policy(&rule, exempt), "", step, ""), PROVED);
    }
}

#[test]
fn a_token_secret_goes_without_its_account() {
    let token =
        "{create: secrets/t, in: $tenant, object: {type: kubernetes.io/service-account-token,
        metadata: {annotations: {kubernetes.io/service-account.name: ci}}}}";
    let account = "{create: serviceaccounts/ci, in: $tenant}";
    let (stays, goes) = (
        "{exists: secrets/t, in: $tenant}",
        "{gone: secrets/t, in: $tenant}",
    );
    assert_eq!(verdict(&format!("{account}, {token}"), stays), PROVED);
    assert_eq!(verdict(&format!("{token}, {account}"), stays), VIOLATED);
    let revoke = format!("{account}, {token}, {{delete: serviceaccounts/ci, in: $tenant}}");
    assert_eq!(verdict(&revoke, goes), PROVED);
}

#[test]
fn a_claim_stays_while_a_pod_uses_it() {
    let make = "{create: persistentvolumeclaims/data, in: $tenant}";
    let delete = "{delete: persistentvolumeclaims/data, in: $tenant}";
    let wait = "{await: persistentvolumeclaims/data, in: $tenant, gone: true}";
    let pod = format!("{{create: pods/web, in: $tenant, object: {{spec: {{{POD}, {MOUNT}}}}}}}");
    let deployment = workload("deployments.apps", "", MOUNT);
    for (resource, user) in [("pods", pod), ("deployments.apps", deployment)] {
        let stop = format!("{{delete: {resource}/web, in: $tenant}}");
        assert_eq!(
            finishes(&format!("{make}, {user}, {delete}, {wait}, {stop}")),
            VIOLATED
        );
        assert_eq!(
            finishes(&format!("{make}, {user}, {delete}, {stop}, {wait}")),
            PROVED
        );
        assert_eq!(
            finishes(&format!("{make}, {user}, {delete}, {LEAVE}, {wait}")),
            PROVED
        );
    }
    // A Job leaves its pods behind.
    let (job, stop) = (
        workload("jobs.batch", "", MOUNT),
        "{delete: jobs.batch/web, in: $tenant}",
    );
    assert_eq!(
        finishes(&format!("{make}, {job}, {stop}, {delete}, {wait}")),
        VIOLATED
    );
}

#[test]
fn a_volume_stays_while_its_claim_does() {
    let steps = "{create: persistentvolumes/$tenant},
        {create: persistentvolumeclaims/data, in: $tenant, object: {spec: {volumeName: $tenant}}},
        {delete: persistentvolumes/$tenant}";
    let goes = "{gone: persistentvolumes/$tenant}";
    assert_eq!(verdict(steps, goes), VIOLATED);
    assert_eq!(verdict(&format!("{steps}, {LEAVE}"), goes), PROVED);
}

#[test]
fn a_workload_gets_its_pods_if_they_are_admitted() {
    let wait = "{await: pods, in: $tenant, labels: {app: web}}";
    for resource in [
        "deployments.apps",
        "statefulsets.apps",
        "daemonsets.apps",
        "jobs.batch",
    ] {
        let with =
            |spec, pod, wait: &str| finishes(&format!("{}, {wait}", workload(resource, spec, pod)));
        assert_eq!(with("", "", wait), PROVED, "{resource}");
        assert_eq!(
            with("", "", &wait.replace("app:", "tier:")),
            VIOLATED,
            "{resource}"
        );
        assert_eq!(
            with("", "serviceAccountName: absent", wait),
            VIOLATED,
            "{resource}"
        );
    }
    let idle = workload("deployments.apps", "replicas: 0", "");
    assert_eq!(finishes(&format!("{idle}, {wait}")), VIOLATED);
    assert_eq!(
        finishes(&format!(
            "{{create: deployments.apps/web, in: $tenant}}, {wait}"
        )),
        PROVED
    );
    let log = "{get: pods/$someName, subresource: log, in: $tenant}";
    assert_eq!(
        finishes(&format!(
            "{}, {wait}, {log}",
            workload("jobs.batch", "", "")
        )),
        PROVED
    );
}

#[test]
fn pods_come_back_until_their_workload_goes() {
    let deployment = workload("deployments.apps", "", "");
    let gone = "{gone: pods, in: $tenant, labels: {app: web}}";
    assert_eq!(
        verdict(
            &format!("{deployment}, {{deletecollection: pods, in: $tenant}}"),
            gone
        ),
        VIOLATED
    );
    let delete = "{delete: deployments.apps/web, in: $tenant}";
    assert_eq!(verdict(&format!("{deployment}, {delete}"), gone), PROVED);
    let declared = format!(
        "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web, namespace: shop}},
          spec: {{template: {{metadata: {{labels: {{app: web}}}}, spec: {{{POD}}}}}}}}}"
    );
    let [delete, gone] = [delete, gone].map(|it| it.replace("$tenant", "shop"));
    assert_eq!(verdict_with(&declared, "", &delete, &gone), PROVED);
    assert_eq!(verdict_with(&declared, "", "{list: pods}", &gone), VIOLATED);
}

#[test]
fn a_stateful_set_names_its_pods_and_leaves_its_claims() {
    let set = workload(
        "statefulsets.apps",
        "replicas: 2, volumeClaimTemplates: [{metadata: {name: data}}]",
        "",
    );
    assert_eq!(
        finishes(&format!("{set}, {{get: pods/web-1, in: $tenant}}")),
        PROVED
    );
    assert_eq!(
        finishes(&format!("{set}, {{get: pods/web-2, in: $tenant}}")),
        VIOLATED
    );
    let claim = "persistentvolumeclaims/data-web-0, in: $tenant";
    let steps =
        format!("{set}, {{await: {claim}}}, {{delete: statefulsets.apps/web, in: $tenant}}");
    assert_eq!(verdict(&steps, &format!("{{exists: {claim}}}")), PROVED);
}

#[test]
fn a_service_with_a_selector_gets_endpoints() {
    let service =
        |spec| format!("{{create: services/web, in: $tenant, object: {{spec: {{{spec}}}}}}}");
    for wait in [
        "{await: endpoints/web, in: $tenant}",
        "{await: endpointslices.discovery.k8s.io, in: $tenant, labels: {kubernetes.io/service-name: web}}",
    ] {
        assert_eq!(
            finishes(&format!("{}, {wait}", service("selector: {app: web}"))),
            PROVED
        );
        assert_eq!(
            finishes(&format!("{}, {wait}", service("clusterIP: None"))),
            VIOLATED
        );
    }
}

#[test]
fn what_a_controller_does_beyond_the_model_is_unknown() {
    let wait = "{await: pods, in: $tenant}";
    let idle = workload("deployments.apps", "replicas: 0", "");
    let expiring = workload("jobs.batch", "ttlSecondsAfterFinished: 0", "");
    let evict = "{create: pods/p, in: $tenant, labels: {app: web}},
        {create: poddisruptionbudgets.policy/b, in: $tenant, object: {spec: {selector: {matchLabels: {app: web}}}}},
        {create: pods/p, subresource: eviction, in: $tenant}";
    for (steps, claim) in [
        (
            format!(
                "{idle}, {{patch: deployments.apps/web, subresource: scale, in: $tenant}}, {wait}"
            ),
            "",
        ),
        (
            format!(
                "{idle}, {{patch: deployments.apps/web, in: $tenant, object: {{spec: {{replicas: 1}}}}}}, {wait}"
            ),
            "",
        ),
        (
            "{create: cronjobs.batch/c, in: $tenant}, {await: jobs.batch, in: $tenant}".into(),
            "",
        ),
        (expiring.clone(), "{exists: jobs.batch/web, in: $tenant}"),
        (expiring.clone(), "{gone: jobs.batch/web, in: $tenant}"),
        (
            format!("{expiring}, {{create: secrets/s, in: $tenant, owner: jobs.batch/web}}"),
            "{exists: secrets/s, in: $tenant}",
        ),
        (evict.into(), ""),
    ] {
        assert_eq!(verdict(&steps, claim), UNKNOWN, "{steps}");
    }
    assert_eq!(finishes(&expiring), PROVED);
    assert_eq!(finishes(&evict.replacen("app: web", "app: db", 1)), PROVED);
}

/// `steps` fail under `stale`, unless they retry.
#[track_caller]
fn assert_needs_a_retry(admin: &str, steps: &str) {
    for (handling, args, expected) in [
        ("abort", "", PROVED),
        ("abort", "--faults stale", VIOLATED),
        ("retry", "--faults stale", PROVED),
    ] {
        let scenario = Scenario {
            admin: &format!("[{{create: namespaces/$tenant}}, {admin}]"),
            task: &format!(
                "[{{after: admin.run}}, {}]",
                steps.replace("HANDLING", handling)
            ),
            grants: "* *.*",
            args,
            ..BASE
        };
        assert_eq!(scenario.says(), expected, "{handling} {args}: {steps}");
    }
}

#[test]
fn the_delays_of_the_server_follow_a_reliable_actor_too() {
    assert_needs_a_retry("", "{create: pods/p, in: $tenant, onError: HANDLING}");
    assert_needs_a_retry(
        "",
        "{get: configmaps/kube-root-ca.crt, in: $tenant, onError: HANDLING}",
    );
    let crd = "customresourcedefinitions.apiextensions.k8s.io/moons.example.com";
    for wait in [
        format!("{{await: {crd}}}"),
        format!("{{until: {{exists: {crd}}}}}"),
    ] {
        let steps = format!("{wait}, {{list: moons.example.com, onError: HANDLING}}");
        assert_needs_a_retry(&format!("{{create: {crd}}}"), &steps);
    }
}

#[test]
fn a_quota_gets_its_room_back_late() {
    let quota =
        "{create: resourcequotas/q, in: $tenant, object: {spec: {hard: {count/secrets: '2'}}}},
        {create: secrets/a, in: $tenant}, {create: secrets/b, in: $tenant}";
    let (first, second) = (
        "{delete: secrets/a, in: $tenant}",
        "{delete: secrets/b, in: $tenant}",
    );
    for name in ["a", "c"] {
        let create = format!("{{create: secrets/{name}, in: $tenant, onError: HANDLING}}");
        assert_needs_a_retry(quota, &format!("{first}, {create}"));
        assert_needs_a_retry(quota, &format!("{first}, {second}, {create}"));
    }
}

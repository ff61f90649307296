//! Each kind of refusal, as a real server answers the controller's call.

use std::time::Duration;

use crate::control_plane::ControlPlane;
use crate::support::{AS_REAL_SERVER, run};

struct Refusal {
    case: &'static str,
    /// The files with the account's roles.
    grants: &'static [&'static str],
    account: &'static str,
    /// kubectl's arguments for the controller's call. `CASE` stands for the folder.
    call: &'static str,
    /// What the server says, and what the scan says.
    answer: &'static str,
    finding: &'static str,
}

const REFUSALS: [Refusal; 5] = [
    Refusal {
        case: "flux-kustomization",
        grants: &["tenants/bakery.yaml"],
        account: "bakery:reconciler",
        call: "apply --server-side --dry-run=server -n bakery -f CASE/apps/bakery/quota.yaml",
        answer: "cannot patch resource \"resourcequotas\"",
        finding: "patch resourcequotas",
    },
    Refusal {
        case: "flux-dry-run-of-binding",
        grants: &["tenants/ferry.yaml"],
        account: "ferry:applier",
        call: "apply --server-side --dry-run=server -n ferry -f CASE/apps/timetable/all.yaml",
        answer: "\"settings\" not found",
        finding: "bind roles",
    },
    Refusal {
        case: "flux-helmrelease",
        grants: &["tenants/orchard.yaml"],
        account: "orchard:releaser",
        call: "get role absent --ignore-not-found -n orchard",
        answer: "cannot get resource \"roles\"",
        finding: "get roles",
    },
    Refusal {
        case: "kyverno-generate",
        grants: &["platform/kyverno.yaml", "platform/team-access.yaml"],
        account: "kyverno:kyverno-background-controller",
        call: "create rolebinding team --clusterrole edit --group team -n default",
        answer: "not currently held",
        finding: "bind clusterroles",
    },
    Refusal {
        case: "argocd-application",
        grants: &["install/argocd.yaml", "install/tenants.yaml"],
        account: "delivery:argocd-application-controller",
        call: "get podtemplates -n weaving",
        answer: "cannot list resource \"podtemplates\"",
        finding: "list *.* in weaving",
    },
];

#[test]
#[ignore = "needs helm, etcd, kube-apiserver, kube-controller-manager and kubectl"]
fn the_server_refuses_each_call_that_a_scan_names_until_it_is_mended() {
    let plane = ControlPlane::start();
    for refusal in REFUSALS {
        for (state, code) in [("broken", 1), ("mended", 0)] {
            let folder = format!("tests/data/gitops-cases/{}/{state}", refusal.case);
            let scan = run(&["scan", AS_REAL_SERVER, &folder]);
            assert_eq!(
                (scan.code, scan.stdout.contains(refusal.finding)),
                (code, code == 1),
                "{scan:#?}"
            );
            // The server does not know the controllers' own kinds, and applies the rest.
            for file in refusal.grants {
                plane.try_kubectl(&["apply", "-f", &format!("{folder}/{file}")], "");
            }
            let call = format!(
                "{} --as system:serviceaccount:{}",
                refusal.call.replace("CASE", &folder),
                refusal.account
            );
            // Roles take a moment to aggregate.
            let answers = (0..50).map(|_| {
                std::thread::sleep(Duration::from_millis(200));
                plane.try_kubectl(&Vec::from_iter(call.split(' ')), "")
            });
            let mut agreeing = answers
                .filter(|it| it.code == code && it.stderr.contains(refusal.answer) == (code == 1));
            assert!(
                agreeing.next().is_some(),
                "{folder}: {:#?}",
                plane.try_kubectl(&Vec::from_iter(call.split(' ')), "")
            );
        }
    }
}

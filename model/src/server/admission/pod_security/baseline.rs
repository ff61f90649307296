//! The checks of the baseline standard.

use std::collections::BTreeSet;

use rbacproof_rbac::go_format::quote;
use serde_json::Value;

use super::{Check, Culprits, Subject, Violation, counted, fault_if, outside, plural, quoted};
use crate::server::admission::cluster::{APP_ARMOR, entries, items, text, texts};

/// In the server's order, each with the version from which a restricted check replaces it.
pub(super) const CHECKS: &[(Check, Option<u32>)] = &[
    (app_armor, None),
    (capabilities, Some(22)),
    (host_namespaces, None),
    (host_paths, Some(0)),
    (host_ports, None),
    (probe_hosts, None),
    (privileged, None),
    (proc_mount_outside_user_namespace, Some(35)),
    (se_linux, None),
    (seccomp, Some(19)),
    (sysctls, None),
    (host_process, None),
];

const CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

/// Each with the version from which it is allowed.
const SYSCTLS: [(&str, u32); 14] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
    ("net.ipv4.tcp_notsent_lowat", 37),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
];

const SE_LINUX_TYPES: [(&str, u32); 5] = [
    ("", 0),
    ("container_t", 0),
    ("container_init_t", 0),
    ("container_kvm_t", 0),
    ("container_engine_t", 31),
];

impl Subject<'_> {
    fn allowed(&self, table: &[(&'static str, u32)]) -> Vec<&'static str> {
        let rows = table.iter().filter(|(_, since)| *since <= self.version);
        rows.map(|(name, _)| *name).collect()
    }

    /// The annotations at fault, as `key="value"`, in order.
    fn annotations(&self, is_at_fault: impl Fn(&str, &str) -> bool) -> BTreeSet<String> {
        let all = entries(&self.pod.0["metadata"]["annotations"]);
        all.filter(|(key, value)| is_at_fault(key, text(value)))
            .map(|(key, value)| format!("{key}={}", quote(text(value))))
            .collect()
    }

    /// The volumes in which `faults` finds some.
    pub(super) fn volumes(&self, faults: impl Fn(&Value) -> Vec<String>) -> Culprits {
        let mut culprits = Culprits::default();
        for (index, volume) in items(&self.pod.spec()["volumes"]).iter().enumerate() {
            if culprits.add(format!("/spec/volumes/{index}"), faults(volume)) {
                culprits.names.push(text(&volume["name"]).to_owned());
            }
        }
        culprits
    }
}

/// The type of an AppArmor or seccomp profile that confines nothing.
fn unconfined(profile: &Value) -> Vec<String> {
    outside(&["RuntimeDefault", "Localhost"], profile["type"].as_str())
}

fn app_armor(subject: &Subject<'_>) -> Option<Violation> {
    let mut culprits = subject.setters("appArmorProfile", unconfined);
    let annotations = subject.annotations(|key, value| {
        key.starts_with(APP_ARMOR)
            && !matches!(value, "" | "runtime/default")
            && !value.starts_with("localhost/")
    });
    let mut who = vec![culprits.who()];
    if !annotations.is_empty() {
        who.push(plural("annotation", annotations.len()));
        (culprits.pointer).get_or_insert_with(|| "/metadata/annotations".to_owned());
    }
    who.retain(|part| !part.is_empty());
    let values = Vec::from_iter(culprits.values.iter().chain(&annotations));
    let reason = match values.len() {
        1 => "forbidden AppArmor profile",
        _ => "forbidden AppArmor profiles",
    };
    let (who, values) = (who.join(" and "), quoted(values));
    culprits.violation(
        reason,
        format!("{who} must not set AppArmor profile type to {values}"),
    )
}

/// The containers that add a capability other than `allowed`, and the server's words for them.
pub(super) fn added(subject: &Subject<'_>, allowed: &[&str]) -> (Culprits, String) {
    let pointer = "/securityContext/capabilities/add";
    let culprits = subject.containers(pointer, |added| outside(allowed, texts(added)));
    let (who, values) = (culprits.who(), quoted(&culprits.values));
    let detail = format!("{who} must not include {values} in securityContext.capabilities.add");
    (culprits, detail)
}

fn capabilities(subject: &Subject<'_>) -> Option<Violation> {
    let (culprits, detail) = added(subject, &CAPABILITIES);
    culprits.violation("non-default capabilities", detail)
}

fn host_namespaces(subject: &Subject<'_>) -> Option<Violation> {
    let fields = ["hostNetwork", "hostPID", "hostIPC"].into_iter();
    let set = Vec::from_iter(fields.filter(|field| subject.pod.spec()[field] == true));
    Some(Violation {
        pointer: format!("/spec/{}", set.first()?),
        reason: "host namespaces",
        detail: format!("{}=true", set.join("=true, ")),
    })
}

fn host_paths(subject: &Subject<'_>) -> Option<Violation> {
    let culprits = subject.volumes(|volume| fault_if(!volume["hostPath"].is_null()));
    culprits.violation("hostPath volumes", counted("volume", &culprits.names))
}

fn host_ports(subject: &Subject<'_>) -> Option<Violation> {
    let culprits = subject.containers("/ports", |ports| {
        let numbers = items(ports).iter().filter_map(|it| it["hostPort"].as_u64());
        (numbers
            .filter(|number| *number != 0)
            .map(|it| it.to_string()))
        .collect()
    });
    let ports = Vec::from_iter(culprits.values.iter().cloned()).join(", ");
    let detail = format!("{} {} {ports}", culprits.who(), culprits.use_of("hostPort"));
    culprits.violation("hostPort", detail)
}

fn probe_hosts(subject: &Subject<'_>) -> Option<Violation> {
    const REASON: &str = "probe or lifecycle host";
    let mut culprits = subject.containers("", |container| {
        let probes = ["livenessProbe", "readinessProbe", "startupProbe"].map(|it| &container[it]);
        let hooks = ["postStart", "preStop"].map(|it| &container["lifecycle"][it]);
        let handlers = probes.into_iter().chain(hooks);
        let hosts = handlers.flat_map(|it| [&it["httpGet"]["host"], &it["tcpSocket"]["host"]]);
        outside(&[""], hosts.map(text))
    });
    culprits.names.sort();
    let (who, hosts) = (culprits.who(), quoted(&culprits.values));
    let detail = format!("{who} {} {hosts}", culprits.use_of(REASON));
    (culprits.violation(REASON, detail)).filter(|_| subject.version >= 34)
}

fn privileged(subject: &Subject<'_>) -> Option<Violation> {
    let culprits = subject.containers("/securityContext/privileged", |it| fault_if(*it == true));
    let detail = format!(
        "{} must not set securityContext.privileged=true",
        culprits.who()
    );
    culprits.violation("privileged", detail)
}

fn proc_mount_outside_user_namespace(subject: &Subject<'_>) -> Option<Violation> {
    proc_mount(subject).filter(|_| !subject.has_user_namespace())
}

pub(super) fn proc_mount(subject: &Subject<'_>) -> Option<Violation> {
    let unmasked = |mount: &Value| outside(&["Default"], mount.as_str());
    let culprits = subject.containers("/securityContext/procMount", unmasked);
    let (who, values) = (culprits.who(), quoted(&culprits.values));
    let detail = format!("{who} must not set securityContext.procMount to {values}");
    culprits.violation("procMount", detail)
}

fn se_linux(subject: &Subject<'_>) -> Option<Violation> {
    let allowed = subject.allowed(&SE_LINUX_TYPES);
    let of = |fields: &[&str]| {
        subject.setters("seLinuxOptions", |options| {
            let faults = fields.iter().flat_map(|field| {
                let allowed = if *field == "type" {
                    &allowed[..]
                } else {
                    &[""]
                };
                outside(allowed, [text(&options[field])])
            });
            faults.collect()
        })
    };
    let types = Vec::from_iter(of(&["type"]).values);
    let mut faults = Vec::from_iter((!types.is_empty()).then(|| counted("type", &types)));
    let set = ["user", "role"].into_iter();
    let set = set.filter(|field| of(&[field]).pointer.is_some());
    faults.extend(set.map(|field| format!("{field} may not be set")));
    let culprits = of(&["type", "user", "role"]);
    let (who, faults) = (culprits.who(), faults.join("; "));
    let detail = format!("{who} set forbidden securityContext.seLinuxOptions: {faults}");
    culprits.violation("seLinuxOptions", detail)
}

pub(super) fn seccomp(subject: &Subject<'_>) -> Option<Violation> {
    if subject.version < 19 {
        return seccomp_annotations(subject);
    }
    let culprits = subject.setters("seccompProfile", unconfined);
    let (who, values) = (culprits.who(), quoted(&culprits.values));
    let detail = format!("{who} must not set securityContext.seccompProfile.type to {values}");
    culprits.violation("seccompProfile", detail)
}

fn seccomp_annotations(subject: &Subject<'_>) -> Option<Violation> {
    let is_container = |name: &str| subject.pod.containers().any(|(_, it)| it["name"] == name);
    let annotations = Vec::from_iter(subject.annotations(|key, value| {
        let container = key.strip_prefix("container.seccomp.security.alpha.kubernetes.io/");
        (key == "seccomp.security.alpha.kubernetes.io/pod" || container.is_some_and(is_container))
            && !matches!(value, "runtime/default" | "docker/default")
            && !value.starts_with("localhost/")
    }));
    let noun = plural("annotation", annotations.len());
    (!annotations.is_empty()).then(|| Violation {
        reason: "seccompProfile",
        detail: format!("forbidden {noun} {}", annotations.join(", ")),
        pointer: "/metadata/annotations".to_owned(),
    })
}

fn sysctls(subject: &Subject<'_>) -> Option<Violation> {
    let set = items(&subject.pod.spec()["securityContext"]["sysctls"]).iter();
    let forbidden = outside(&subject.allowed(&SYSCTLS), set.map(|it| text(&it["name"])));
    (!forbidden.is_empty()).then(|| Violation {
        reason: "forbidden sysctls",
        detail: forbidden.join(", "),
        pointer: "/spec/securityContext/sysctls".to_owned(),
    })
}

fn host_process(subject: &Subject<'_>) -> Option<Violation> {
    let culprits = subject.setters("windowsOptions/hostProcess", |it| fault_if(*it == true));
    let who = culprits.who();
    let detail = format!("{who} must not set securityContext.windowsOptions.hostProcess=true");
    culprits.violation("hostProcess", detail)
}

//! No two Services in a cluster have the same node port or cluster IP.

use std::net::IpAddr;

use indexmap::IndexSet;
use rbacproof_source::Diagnostic;
use serde_json::Value;

use super::{ELIDED, invalid_object};
use crate::api::contents::{Contents, FieldValues, NODE_PORTS, port_number};
use crate::api::reply::Reply;
use crate::server::admission::items;
use crate::server::plan::Phase;
use crate::server::{Planner, Query};
use crate::{Address, Verb};

const CLUSTER_IP: &str = "/spec/clusterIP";

/// A port or an address that a write asks for.
struct Claim {
    /// Where [`Contents`] has it.
    pointer: &'static str,
    value: Value,
    /// What it is, in words.
    name: String,
    /// What the server says if it is taken.
    message: String,
}

pub(super) fn plan(planner: &mut Planner<'_>) {
    let Planner {
        setup, calls, call, ..
    } = *planner;
    let is_service = |address: &Address| address.is("", "services");
    let body = call.contents().filter(|_| is_service(&call.address));
    let claims = body.map_or_else(Vec::new, |body| claims(&body["spec"]));
    if claims.is_empty() {
        return;
    }
    planner.assume("each node port and cluster IP is in the server's range, and no Service that the input lacks has it");
    let declared = setup.manifests.others().iter().map(Address::of_other);
    let services = declared
        .chain(calls.addresses().cloned())
        .filter(is_service);
    // The server allocates before it looks for the name, so a repeated create gets 422 and not 409.
    let rivals = services.filter(|it| *it != call.address || call.verb == Verb::Create);
    for rival in IndexSet::<Address>::from_iter(rivals) {
        let stored = Contents::all(setup, &rival, calls.to(&rival));
        for claim in &claims {
            let values = stored.iter().filter_map(|it| it.at(claim.pointer));
            let has_it = |it: &&Value| **it == claim.value || items(it).contains(&claim.value);
            let taken = FieldValues {
                address: rival.clone(),
                pointer: claim.pointer.to_owned(),
                values: values.filter(has_it).cloned().collect(),
            };
            if !taken.values.is_empty() {
                let is_free = planner.fact(Query::HasNone(taken));
                let refusal = refusal(planner, claim, &rival);
                planner.require(Phase::Metadata, is_free, refusal);
            }
        }
    }
}

fn claims(spec: &Value) -> Vec<Claim> {
    let ports = items(&spec["ports"]).iter().enumerate();
    let ports = ports.map(|(index, port)| (format!("ports[{index}].nodePort"), &port["nodePort"]));
    let health = (
        "healthCheckNodePort".to_owned(),
        &spec["healthCheckNodePort"],
    );
    let ports = ports.chain([health]).filter_map(|(path, port)| {
        let port = port_number(port)?;
        Some(Claim {
            pointer: NODE_PORTS,
            value: port.into(),
            name: format!("the node port {port}"),
            message: format!(
                "spec.{path}: Invalid value: {port}: provided port is already allocated"
            ),
        })
    });
    let address = spec["clusterIP"]
        .as_str()
        .filter(|it| it.parse::<IpAddr>().is_ok());
    let address = address.map(|ip| Claim {
        pointer: CLUSTER_IP,
        value: ip.into(),
        name: format!("the cluster IP {ip}"),
        message: format!(
            "spec.clusterIPs: Invalid value: {ELIDED}: failed to allocate IP {ip}: provided IP is already allocated"
        ),
    });
    address.into_iter().chain(ports).collect()
}

fn refusal(planner: &Planner<'_>, claim: &Claim, rival: &Address) -> Reply {
    let help = if *rival == planner.call.address {
        "have the program `get` the Service first or `apply` it, since a second create gets 422 and not 409"
    } else {
        "have the program leave it out, so that the server picks a free one"
    };
    let cause = Diagnostic::error(format!("{rival} has {} already", claim.name));
    Reply::from(invalid_object(planner, &claim.message)).because(cause.at(planner.span).help(help))
}

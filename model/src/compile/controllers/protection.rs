//! The controllers that keep a deleted object for as long as another uses it.

use serde_json::Value;

use super::known::{self, Known, Looking};
use super::{Removal, unfollowed};
use crate::compile::bound::{Bound, Hold};
use crate::compile::situation::Situation;
use crate::notes::Notes;
use crate::server::items;
use crate::{Address, Setup, names};

pub(super) const CLAIMS: &str = "persistentvolumeclaims";
pub(super) const VOLUMES: &str = "persistentvolumes";
const PROTECTED: [(&str, &str); 5] = [
    ("", CLAIMS),
    ("", VOLUMES),
    ("networking.k8s.io", "servicecidrs"),
    ("resource.k8s.io", "resourceclaims"),
    ("storage.k8s.io", "volumeattributesclasses"),
];

fn is_protected(address: &Address) -> bool {
    (PROTECTED.iter()).any(|(group, resource)| address.is(group, resource))
}

pub(super) fn add(setup: &Setup, bound: &mut Bound, removals: &[Removal], notes: &mut Notes) {
    let removals = Vec::from_iter(removals.iter().filter(|(it, ..)| is_protected(it)));
    if removals.is_empty() {
        return;
    }
    let removal_of = |object: &Address| removals.iter().find(|(it, ..)| it.collects(object));
    for look in known::looks(bound, is_protected) {
        let object = &look.pattern.address;
        let mut removed = removals.iter().map(|(it, ..)| it);
        if look.purpose == Looking::Gone
            && removed.any(|it| it.collects(object) || object.collects(it))
        {
            let what = format!("nothing that the input does not show uses {object}");
            notes.assume(&look.pattern.span, &what);
        }
    }
    let is_wanted = |it: &Address| ["pods", CLAIMS, VOLUMES].iter().any(|own| it.is("", own));
    for known in known::objects(setup, bound, is_wanted) {
        for (user, object) in uses(&known) {
            let Some((.., step)) = removal_of(&object) else {
                continue;
            };
            if names::is_generated(&object.name) {
                let message = format!("{user} holds {object}, which has a generated name");
                notes.doubt(step, unfollowed(message, "give it a fixed name"));
                continue;
            }
            if user.is("", "pods") && known.body["spec"]["nodeName"].is_null() {
                notes.assume(step, &format!("{user} is scheduled at once"));
            }
            let reason = format!("{user} uses it");
            let both = [user, object.clone()].map(Situation::Exists);
            bound.controlled.holds.push(Hold {
                object,
                during: Situation::All(both.into()),
                reason,
                span: step.clone(),
            });
        }
    }
}

/// The pairs of a user and a protected object that the body of `known` shows.
pub(super) fn uses(known: &Known) -> Vec<(Address, Address)> {
    let (address, spec) = (&known.address, &known.body["spec"]);
    let used = match address.resource.as_str() {
        "pods" => used_by_pod(&address.namespace, spec),
        CLAIMS => {
            let class = spec["volumeAttributesClassName"].as_str();
            let class =
                class.map(|it| Address::new("storage.k8s.io", "volumeattributesclasses", "", it));
            let volume = (spec["volumeName"].as_str()).map(|it| Address::core(VOLUMES, "", it));
            class.into_iter().chain(volume).collect()
        }
        _ => {
            let [namespace, name] = ["namespace", "name"].map(|key| spec["claimRef"][key].as_str());
            let claim = (namespace.zip(name)).map(|(home, it)| Address::core(CLAIMS, home, it));
            return Vec::from_iter(claim.map(|claim| (claim, address.clone())));
        }
    };
    Vec::from_iter(used.into_iter().map(|object| (address.clone(), object)))
}

/// The claims that a pod with this `spec` holds. One that is kept from being scheduled holds none.
pub(super) fn used_by_pod(namespace: &str, spec: &Value) -> Vec<Address> {
    if !items(&spec["schedulingGates"]).is_empty() {
        return Vec::new();
    }
    let volumes = items(&spec["volumes"])
        .iter()
        .filter_map(|it| it["persistentVolumeClaim"]["claimName"].as_str())
        .map(|name| Address::core(CLAIMS, namespace, name));
    let devices = items(&spec["resourceClaims"])
        .iter()
        .filter_map(|it| it["resourceClaimName"].as_str())
        .map(|name| Address::new("resource.k8s.io", "resourceclaims", namespace, name));
    volumes.chain(devices).collect()
}

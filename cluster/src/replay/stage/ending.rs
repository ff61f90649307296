//! Sets the objects that the server holds at the end of the run beside the model's.

use std::collections::BTreeSet;

use rbacproof_model::{Address, Holding};
use rbacproof_rbac::Object;
use rbacproof_source::Diagnostic;
use serde_json::{Value, json};

use super::Stage;
use crate::client::list::decode;
use crate::client::poll;
use crate::replay::objects::{MARK, finalizers, is_terminating};
use crate::replay::report::ComparedObject;
use crate::replay::script::Ending;

/// Facts about one object, in words. Two objects agree if their facts are equal.
type Facts = BTreeSet<String>;

const DELETING: &str = "a deletion timestamp";

impl Stage<'_> {
    pub(crate) fn compare_ending(
        &mut self,
        ending: &Ending,
    ) -> Result<Vec<ComparedObject>, Diagnostic> {
        if ending.is_at_rest {
            self.come_to_rest()?;
        }
        let mut compared = Vec::new();
        for holding in &ending.objects {
            let address = &holding.address;
            // Skip objects that the run does not touch: the model and the cluster may differ on those from
            // the start.
            if !self.plan.in_play.contains(address) && !self.created.contains(address) {
                continue;
            }
            (self.proceed)(&format!("comparing {address}"))?;
            let rbac = (address.rbac_kind())
                .and_then(|kind| ending.policy.get(kind, &address.namespace, &address.name))
                // No step has said what this binding holds.
                .filter(|object| !object.kind.is_binding() || !object.role_ref.name.is_empty());
            let expected = (holding.copies > 0).then(|| predicted(holding, rbac, ending));
            let mut observed = None;
            poll(self.lag_left(), || {
                let stored = self.resources.stored(self.client, address)?;
                observed = stored
                    .map(|it| self.observed(holding, rbac, &it))
                    .transpose()?;
                Ok(observed == expected)
            })?;
            compared.push(ComparedObject {
                object: address.to_string(),
                agrees: expected == observed,
                expected,
                observed,
            });
        }
        Ok(compared)
    }

    /// Lets the controllers do all that is left for them, whether or not the model foresaw it.
    fn come_to_rest(&mut self) -> Result<(), Diagnostic> {
        let mut is_busy = true;
        while std::mem::take(&mut is_busy) {
            for address in self.dependents.clone() {
                is_busy |= self.collect(&address)?;
            }
        }
        let namespaces = self
            .created
            .iter()
            .filter(|it| it.is_namespace() && self.plan.removes);
        for Address { name, .. } in Vec::from_iter(namespaces.cloned()) {
            self.restore_seeds(&name)?;
        }
        Ok(())
    }

    /// What is so of `stored`, as far as the model follows it in `holding`.
    fn observed(
        &self,
        holding: &Holding,
        rbac: Option<&Object>,
        stored: &Value,
    ) -> Result<Facts, Diagnostic> {
        let labels = holding
            .labels
            .keys()
            .filter_map(|key| Some((key.as_str(), stored["metadata"]["labels"][key].as_str()?)));
        let finalizers = finalizers(stored).filter(|name| holding.finalizers.contains_key(*name));
        let owners = self.known_owners(&holding.address, stored)?;
        let owners = (owners.iter())
            .filter(|(owner, is_there)| *is_there && holding.owners.contains_key(owner))
            .map(|(owner, _)| owner);
        let mut facts = metadata(labels, finalizers, owners);
        facts.extend(is_terminating(stored).then(|| DELETING.to_owned()));
        if let Some(predicted) = rbac {
            facts.extend(grants(&decode(predicted.kind, stored)?));
        }
        Ok(facts)
    }
}

fn predicted(holding: &Holding, rbac: Option<&Object>, ending: &Ending) -> Facts {
    let is_there =
        |owner: &Address| (ending.objects.iter()).all(|it| it.address != *owner || it.copies > 0);
    let labels = holding.labels.iter();
    let mut facts = metadata(
        labels.filter_map(|(key, value)| Some((key.as_str(), value.as_deref()?))),
        (holding.finalizers.iter()).filter_map(|(name, has)| has.then_some(name.as_str())),
        (holding.owners.iter())
            .filter_map(|(owner, has)| (*has && is_there(owner)).then_some(owner)),
    );
    facts.extend(holding.deleting.then(|| DELETING.to_owned()));
    facts.extend(rbac.into_iter().flat_map(grants));
    facts
}

fn metadata<'a, 'b>(
    labels: impl Iterator<Item = (&'a str, &'a str)>,
    finalizers: impl Iterator<Item = &'a str>,
    owners: impl Iterator<Item = &'b Address>,
) -> Facts {
    (labels.map(|(key, value)| label(key, value)))
        .chain(finalizers.map(|name| format!("finalizer {name}")))
        .chain(owners.map(|owner| format!("owner {owner}")))
        .collect()
}

fn label(key: &str, value: &str) -> String {
    format!("label {key}={value}")
}

/// All of a role or binding that bears on who may do what.
fn grants(object: &Object) -> Facts {
    let labels = object.labels.iter().filter(|(key, _)| *key != MARK);
    (labels.map(|(key, value)| label(key, value)))
        .chain(
            object
                .rules
                .iter()
                .map(|rule| format!("rule {}", json!(rule))),
        )
        .chain(
            object
                .subjects
                .iter()
                .map(|it| format!("subject {}", json!(it))),
        )
        .chain(
            object
                .aggregation
                .iter()
                .map(|it| format!("aggregationRule {}", json!(it))),
        )
        .chain(
            object
                .kind
                .is_binding()
                .then(|| format!("roleRef {}", json!(object.role_ref))),
        )
        .collect()
}

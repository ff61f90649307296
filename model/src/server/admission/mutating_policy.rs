//! MutatingAdmissionPolicy: the later plugins see the object as the policies leave it.
//!
//! The state holds the object as its step sends it. So a change to what the state holds, or to what
//! later calls are judged by, makes the verdict unknown.

mod patch;

use std::borrow::Cow;

use rbacproof_rbac::Status;
use rbacproof_source::{Diagnostic, Span, ids};
use serde_json::Value;

use super::cel::{Evaluator, Failure, Parameter};
use super::cluster::{Attributes, Refusal, View, items, text};
use super::policy::{self, Bound, Kind};
use super::{Verdict, is_configuration};
use patch::Change;

const KIND: Kind = Kind {
    name: "MutatingAdmissionPolicy",
    policies: "mutatingadmissionpolicies",
    bindings: "mutatingadmissionpolicybindings",
};

/// The request once each policy that matches it has changed its object.
pub(super) fn mutate<'r>(
    request: &'r Attributes,
    view: &mut View<'_>,
) -> Result<Cow<'r, Attributes>, Box<Refusal>> {
    let mut mutated = Cow::Borrowed(request);
    if request.sends_object() && view.objects.manifests.release().has_mutating_policies() {
        policy::for_each_match(&KIND, request, view, |bound, view| {
            let mutator = Mutator(bound);
            match bound.parameters(view) {
                Ok(parameters) => (parameters.iter())
                    .try_for_each(|parameter| mutator.run(mutated.to_mut(), parameter, view)),
                Err(error) => {
                    let error = format!("failed to configure binding: {error}");
                    let help = "create the parameter first, or correct the binding's `paramRef`";
                    mutator.fail(&error, bound.binding.place("/spec/paramRef"), help)
                }
            }
        })?;
    }
    Ok(mutated)
}

struct Mutator<'a>(&'a Bound<'a>);

impl Mutator<'_> {
    fn run(&self, request: &mut Attributes, parameter: &Parameter, view: &mut View<'_>) -> Verdict {
        let spec = &self.0.policy.json["spec"];
        let mut cel = Evaluator::new(request, view, parameter.clone(), &spec["variables"]);
        let is_sure = match cel.conditions(&spec["matchConditions"]) {
            Ok(true) => true,
            Ok(false) => return Ok(()),
            Err(Failure::LeftOut) => false,
            Err(failure) => return self.settle(failure, "/spec/matchConditions", view),
        };
        for (index, mutation) in items(&spec["mutations"]).iter().enumerate() {
            let pointer = format!("/spec/mutations/{index}");
            match self.change(mutation, request, parameter, view) {
                Ok(change) => {
                    self.note(&change, request, &pointer, view);
                    if is_sure {
                        change.make(request);
                    }
                }
                Err(Failure::Error(_)) if !is_sure => {}
                Err(failure) => self.settle(failure, &pointer, view)?,
            }
        }
        if !is_sure {
            self.assume_harmless(view);
        }
        Ok(())
    }

    fn change(
        &self,
        mutation: &Value,
        request: &Attributes,
        parameter: &Parameter,
        view: &mut View<'_>,
    ) -> Result<Change, Failure> {
        let variables = &self.0.policy.json["spec"]["variables"];
        let mut cel = Evaluator::new(request, view, parameter.clone(), variables);
        if mutation["patchType"] == "JSONPatch" {
            let operations = cel.json(text(&mutation["jsonPatch"]["expression"]))?;
            Change::of_json_patch(request, operations, view)
        } else {
            let fields = cel.json(text(&mutation["applyConfiguration"]["expression"]))?;
            Ok(Change::of_apply(request, &fields, view))
        }
    }

    /// Says what it means for the verdict that the stored object differs from the one that was sent.
    fn note(&self, change: &Change, request: &Attributes, pointer: &str, view: &mut View<'_>) {
        let name = self.0.name;
        match unfollowed(change, request, view) {
            Some(part) => {
                let message = format!(
                    "MutatingAdmissionPolicy {name} changes {part} of {}, which the model cannot follow",
                    request.address
                );
                let doubt = Diagnostic::warning(ids::UNKNOWN_ADMISSION, message)
                    .at(self.0.policy.place(pointer))
                    .help("write the step with the object as the policy leaves it");
                view.doubt.get_or_insert(doubt);
            }
            None if change.is_empty() || request.workload.is_some() => {}
            None => view.assume(format!(
                "what MutatingAdmissionPolicy {name} changes matters to no later call"
            )),
        }
    }

    /// What follows from an expression that has no value.
    fn settle(&self, failure: Failure, pointer: &str, view: &mut View<'_>) -> Verdict {
        let place = self.0.policy.place(pointer);
        match failure {
            Failure::Error(error) => {
                let help =
                    "keep the expression from failing, such as by testing for a field with `has()`";
                return self.fail(&error, place, help);
            }
            Failure::LeftOut => self.assume_harmless(view),
            Failure::Unsupported(_) => {
                failure.record(&format!("{} {}", KIND.name, self.0.name), place, view);
            }
        }
        Ok(())
    }

    fn assume_harmless(&self, view: &mut View<'_>) {
        view.assume(format!(
            "given what the input leaves out, MutatingAdmissionPolicy {} allows the call and changes nothing that matters",
            self.0.name
        ));
    }

    fn fail(&self, error: &str, place: &Span, help: &str) -> Verdict {
        if !self.0.fails_closed() {
            return Ok(());
        }
        let (policy, binding) = (self.0.name, self.0.binding_name);
        let message = format!("policy '{policy}' with binding '{binding}' denied request: {error}");
        let cause = format!("MutatingAdmissionPolicy {policy} refuses the call");
        Err(Refusal::new(Status::new(403, message), place, cause, help))
    }
}

/// A part of the change that the state would have to hold, in words.
fn unfollowed(change: &Change, request: &Attributes, view: &View<'_>) -> Option<String> {
    // The pods of a workload are admitted, and never stored.
    if request.workload.is_some() {
        return None;
    }
    let (address, objects) = (&request.address, view.objects);
    let is_rbac = address.rbac_kind().is_some();
    let is_matched =
        |key: &&String| is_rbac || address.is_namespace() || objects.matched_labels.contains(*key);
    if let Some(key) = change.labels().iter().find(is_matched) {
        return Some(format!("the label `{key}`"));
    }
    let mut lifetime = ["finalizers", "ownerReferences"].into_iter();
    if let Some(field) = lifetime.find(|field| change.has_metadata(field)) {
        return Some(format!("`metadata.{field}`"));
    }
    let is_read = is_rbac
        || is_configuration(&address.api_group, &address.resource)
        || address.is("apiextensions.k8s.io", "customresourcedefinitions")
        || objects
            .workloads
            .iter()
            .any(|it| it.object == *address && !address.is("", "pods"));
    let field = change.fields().next().filter(|_| is_read)?;
    Some(format!("`{field}`"))
}

//! ValidatingAdmissionPolicy: each policy that a binding enforces must pass for a call it matches.

use rbacproof_rbac::Status;
use rbacproof_source::Span;
use serde_json::Value;

use super::Verdict;
use super::cel::{Evaluator, Failure, Parameter};
use super::cluster::{Attributes, Refusal, View, items, text, texts};
use super::policy::{self, Bound, Kind};

const KIND: Kind = Kind {
    name: "ValidatingAdmissionPolicy",
    policies: "validatingadmissionpolicies",
    bindings: "validatingadmissionpolicybindings",
};

pub(super) fn admit(request: &Attributes, view: &mut View<'_>) -> Verdict {
    policy::for_each_match(&KIND, request, view, |bound, view| bound.check(view))
}

impl Bound<'_> {
    fn check(&self, view: &mut View<'_>) -> Verdict {
        let parameters = match self.parameters(view) {
            Ok(parameters) => parameters,
            // This refuses even under a binding that only warns.
            Err(error) if self.fails_closed() => {
                let place = self.binding.place("/spec/paramRef");
                let message = format!("failed to configure binding: {error}");
                let help = "create the parameter first, or correct the binding's `paramRef`";
                return Err(self.denial("", &message, place, help));
            }
            Err(_) => return Ok(()),
        };
        let actions = &self.binding.json["spec"]["validationActions"];
        if !texts(actions).any(|action| action == "Deny") {
            return Ok(());
        }
        (parameters.into_iter()).try_for_each(|parameter| self.validate(parameter, view))
    }

    fn validate(&self, parameter: Parameter, view: &mut View<'_>) -> Verdict {
        let spec = &self.policy.json["spec"];
        let mut cel = Evaluator::new(self.request, view, parameter, &spec["variables"]);
        let conditions = cel.conditions(&spec["matchConditions"]);
        let mut undecided = Vec::new();
        match conditions {
            Ok(true) => {}
            Ok(false) => return Ok(()),
            Err(Failure::Error(_)) if !self.fails_closed() => return Ok(()),
            Err(Failure::Error(error)) => return Err(self.error(&error, "/spec/matchConditions")),
            Err(ref failure) => undecided.push((failure.clone(), "/spec/matchConditions".into())),
        }
        let mut may_deny = false;
        for (index, validation) in items(&spec["validations"]).iter().enumerate() {
            let pointer = format!("/spec/validations/{index}/expression");
            let refusal = match cel.test(text(&validation["expression"])) {
                Ok(true) => continue,
                Ok(false) => self.failure(validation, &pointer, &mut cel),
                Err(Failure::Error(_)) if !self.fails_closed() => continue,
                Err(Failure::Error(error)) => self.error(&error, &pointer),
                Err(failure) => {
                    undecided.push((failure, pointer));
                    may_deny = true;
                    continue;
                }
            };
            if conditions.is_ok() {
                return Err(refusal);
            }
            may_deny = true;
        }
        // Whether the conditions hold makes no difference to a call that passes anyway.
        for (failure, pointer) in undecided.into_iter().filter(|_| may_deny) {
            let what = format!("ValidatingAdmissionPolicy {}", self.name);
            failure.record(&what, self.policy.place(&pointer), view);
        }
        Ok(())
    }

    /// The refusal for a validation that is false.
    fn failure(&self, validation: &Value, at: &str, cel: &mut Evaluator<'_, '_>) -> Box<Refusal> {
        let lacks = cel.take_refused();
        let messages = [
            cel.message(text(&validation["messageExpression"])),
            text(&validation["message"]).trim().to_owned(),
            format!(
                "failed expression: {}",
                text(&validation["expression"]).trim()
            ),
        ];
        let message = messages
            .iter()
            .find(|it| !it.is_empty())
            .map_or("", String::as_str);
        let help = "change the call to meet this rule, or have the policy exempt it";
        let reason = text(&validation["reason"]);
        let mut refusal = self.denial(reason, message, self.policy.place(at), help);
        refusal.lacks = lacks;
        refusal
    }

    fn error(&self, error: &str, pointer: &str) -> Box<Refusal> {
        let help = "keep the expression from failing, such as by testing for a field with `has()`";
        self.denial("", error, self.policy.place(pointer), help)
    }

    fn denial(&self, reason: &str, message: &str, place: &Span, help: &str) -> Box<Refusal> {
        let (policy, binding) = (self.name, self.binding_name);
        let status = self.request.forbidden(&format!(
            "ValidatingAdmissionPolicy '{policy}' with binding '{binding}' denied request: {message}"
        ));
        let code = match reason {
            "Unauthorized" => 401,
            "Forbidden" => 403,
            "RequestEntityTooLarge" => 413,
            _ => 422,
        };
        let cause = format!("ValidatingAdmissionPolicy {policy} refuses the call");
        Refusal::new(Status { code, ..status }, place, cause, help)
    }
}

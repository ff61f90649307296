//! Admission webhooks. What one answers is assumed. Whether it can be reached is modelled.

use rbacproof_rbac::{Status, go_format::quote};
use rbacproof_source::{Diagnostic, Span};
use serde_json::Value;

use super::cel::{Evaluator, Failure, Parameter};
use super::cluster::{Attributes, Body, Refusal, View, entries, items, text};
use super::{GROUP, Verdict, matching};
use crate::Address;

pub(super) fn mutate(request: &Attributes, view: &mut View<'_>) -> Verdict {
    call_all("mutatingwebhookconfigurations", request, view)
}

pub(super) fn validate(request: &Attributes, view: &mut View<'_>) -> Verdict {
    call_all("validatingwebhookconfigurations", request, view)
}

fn call_all(resource: &str, request: &Attributes, view: &mut View<'_>) -> Verdict {
    if matching::is_exempt(request) {
        return Ok(());
    }
    for address in view.objects.all(GROUP, resource, "") {
        let Some(body) = view.body(address) else {
            continue;
        };
        if body.json["webhooks"].is_null() && view.objects.written_at(address).is_none() {
            view.assume(format!("the webhooks of {} allow the call", address.name));
        }
        for (index, json) in items(&body.json["webhooks"]).iter().enumerate() {
            if matching::has_rule(json, "rules", request, view)
                && view.exists(address)
                && matching::selects(json, request, view)
            {
                let pointer = format!("/webhooks/{index}");
                Webhook {
                    json,
                    body,
                    pointer,
                }
                .call(request, view)?;
            }
        }
    }
    Ok(())
}

struct Webhook<'a> {
    json: &'a Value,
    /// Its configuration, and where it is in that.
    body: &'a Body,
    pointer: String,
}

impl Webhook<'_> {
    fn call(&self, request: &Attributes, view: &mut View<'_>) -> Verdict {
        let what = format!("webhook {}", text(&self.json["name"]));
        let fails_closed = self.json["failurePolicy"] != "Ignore";
        let place = self.place("/matchConditions");
        let mut cel = Evaluator::new(request, view, Parameter::None, &Value::Null);
        match cel.conditions(&self.json["matchConditions"]) {
            Ok(false) => return Ok(()),
            Err(Failure::Error(_)) if !fails_closed => return Ok(()),
            Err(Failure::Error(error)) => {
                let cause = format!("a condition of {what} fails");
                let help = "test for an optional field with `has()` before reading it";
                return Err(Refusal::new(request.forbidden(&error), place, cause, help));
            }
            _ if !fails_closed => {}
            Ok(true) => self.reach(view)?,
            Err(failure) => {
                if self.reach(view).is_err() {
                    failure.record(&what, place, view);
                }
            }
        }
        view.assume(format!(
            "{what} allows the call, and changes nothing that matters"
        ));
        Ok(())
    }

    /// One behind a URL, or behind a Service whose pods the input does not show, is taken to answer.
    fn reach(&self, view: &mut View<'_>) -> Verdict {
        let reference = &self.json["clientConfig"]["service"];
        let [namespace, name] = ["namespace", "name"].map(|key| text(&reference[key]));
        if name.is_empty() {
            return Ok(());
        }
        let service = Address::core("services", namespace, name);
        if !view.finds(&service) {
            let cause = Diagnostic::error(format!(
                "the webhook's Service {namespace}/{name} is not there"
            ));
            let cause = cause.at(self.place("/clientConfig/service"));
            let cause = cause.help("create the Service first, or correct the reference");
            let error = format!("service {} not found", quote(name));
            return Err(self.unreachable(&error, cause));
        }
        let Some(body) = view.body(&service) else {
            return Ok(());
        };
        let selector = &body.json["spec"]["selector"];
        let mut cause = None;
        for workload in &view.objects.workloads {
            let labels = &workload.template.json["metadata"]["labels"];
            if workload.address.namespace != namespace
                || entries(selector).next().is_none()
                || entries(selector).any(|(key, value)| labels[key] != *value)
            {
                continue;
            }
            let mut starting = view.standpoint.starting.iter();
            let here = |message| Diagnostic::error(message).at(self.place("/name"));
            cause = Some(
                if starting.any(|(address, _)| *address == workload.address) {
                    here(format!("the webhook must admit the pod of {workload}, which is what serves it"))
                    .help(format!("leave out namespace `{namespace}` with a `namespaceSelector`, or set `failurePolicy: Ignore`"))
                } else if !view.exists(&workload.object) {
                    here(format!("{workload} serves the webhook, and is not there"))
                        .help("create it first")
                } else {
                    match workload.admit(view) {
                        Ok(()) => return Ok(()),
                        Err(refusal) if refusal.status.code == 500 => refusal.cause,
                        Err(refusal) => {
                            let message = format!(
                                "{workload} serves the webhook, and cannot start: {}",
                                refusal.status.message
                            );
                            let cause = Diagnostic::error(message).at_some(refusal.cause.span());
                            cause.help(refusal.cause.help_text().unwrap_or_default())
                        }
                    }
                },
            );
        }
        let error = format!("no endpoints available for service {}", quote(name));
        cause.map_or(Ok(()), |cause| Err(self.unreachable(&error, cause)))
    }

    fn place(&self, field: &str) -> &Span {
        self.body.place(&format!("{}{field}", self.pointer))
    }

    fn unreachable(&self, error: &str, cause: Diagnostic) -> Box<Refusal> {
        let service = &self.json["clientConfig"]["service"];
        let [namespace, name, path] = ["namespace", "name", "path"].map(|key| text(&service[key]));
        let port = service["port"].as_u64().unwrap_or(443);
        let seconds = self.json["timeoutSeconds"].as_u64().unwrap_or(10);
        let path = if path.is_empty() { "/" } else { path };
        let url = format!("https://{name}.{namespace}.svc:{port}{path}?timeout={seconds}s");
        let message = format!(
            "Internal error occurred: failed calling webhook {}: failed to call webhook: Post {}: {error}",
            quote(text(&self.json["name"])),
            quote(&url)
        );
        Box::new(Refusal {
            status: Status::new(500, message),
            cause,
            lacks: Vec::new(),
        })
    }
}

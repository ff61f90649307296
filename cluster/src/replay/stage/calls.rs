//! From a call of the model to a request, and from the response to an answer.

use http::Method;
use rbacproof_model::{Address, Call, Review, Verb};
use rbacproof_rbac::User;
use rbacproof_source::Diagnostic;
use serde_json::{Value, json};

use super::Stage;
use crate::client::request::Request;
use crate::replay::answer::Answer;
use crate::replay::bodies::{Body, Occasion};
use crate::replay::objects::{MARK, finalizers, selector};
use crate::replay::script::Step;

/// The query of each verb. Options in the body of a deletion would override it, `dryRun` included.
const OPTIONS: [(Verb, &str, &str); 3] = [
    (Verb::List, "limit", "1"),
    (Verb::Watch, "watch", "true"),
    (Verb::Watch, "timeoutSeconds", "1"),
];

impl Stage<'_> {
    /// Makes a call of `step` as `user`, or else as the admin. Unless the step writes, it is a dry
    /// run: the server goes through all of it but the storing, so an unexpected success changes nothing.
    pub(super) fn call(
        &mut self,
        step: &Step,
        call: &Call,
        user: Option<&User>,
    ) -> Result<Answer, Diagnostic> {
        let mut request = self.request(step, call)?;
        // Such a call has no dry run.
        let finds_no_pod = self.resources.reaches_out(call) && step.event.code == Some(404);
        if step.event.writes {
            if call.may_create() {
                self.note(&call.address);
            }
            if call.removes() {
                self.note_account_tokens()?;
            }
            if let Some(body) = &request.body {
                let added = call.finalizers.keys().map(String::as_str);
                let listed = call.body.iter().flat_map(finalizers);
                self.finalizers
                    .extend(added.chain(listed).map(String::from));
                if !body["metadata"]["ownerReferences"].is_null() {
                    self.dependents.insert(call.address.clone());
                }
            }
        } else if request.method != Method::GET && !call.is_review() && !finds_no_pod {
            request = request.param("dryRun", "All");
        }
        let response = self.send_as(user, request)?;
        Ok(Answer::new(response.code, &response.message()))
    }

    fn request(&self, step: &Step, call: &Call) -> Result<Request, Diagnostic> {
        let (verb, address) = (call.verb, &call.address);
        let subresource = call.subresource.as_deref().unwrap_or_default();
        let path = if subresource.is_empty() && (verb.is_on_collection() || verb == Verb::Create) {
            self.resources.path(&address.named(""), "")
        } else {
            self.resources.path(address, subresource)
        };
        let mut request = Request::get(path);
        let method = verb.http_method().parse();
        request.method = method.map_err(|_| Diagnostic::error(format!("cannot send `{call}`")))?;
        if verb.is_on_collection() {
            let mut labels = selector(call);
            if verb == Verb::DeleteCollection && !self.is_own_namespace(&address.namespace)? {
                labels = format!("{MARK}={},{labels}", self.id);
            }
            if !address.name.is_empty() {
                request =
                    request.param("fieldSelector", &format!("metadata.name={}", address.name));
            }
            request = request.param("labelSelector", labels.trim_end_matches(','));
        }
        if verb.has_body() {
            // A field manager's name has at most 128 bytes.
            let actor = call.field_manager.as_ref().unwrap_or(&step.event.actor);
            let manager = &actor[..actor.floor_char_boundary(128)];
            let method = request.method.clone();
            request = request.sending(method, self.body(step, call, manager)?);
            request = request.param("fieldManager", manager);
        } else if verb == Verb::Delete {
            self.target(call, step.event.writes)?;
        }
        if verb == Verb::Apply {
            request.content_type = "application/apply-patch+yaml";
            request = request.param("force", &call.force.to_string());
        }
        let propagation = json!(call.propagation);
        request = request.param(
            "propagationPolicy",
            propagation.as_str().unwrap_or_default(),
        );
        request.streams = verb == Verb::Watch;
        let options = OPTIONS.iter().filter(|(of, ..)| *of == verb);
        Ok(options.fold(request, |request, (_, key, value)| {
            request.param(key, value)
        }))
    }

    /// The object that a call is sent to. Someone else may have made it since the plan was made.
    fn target(&self, call: &Call, writes: bool) -> Result<Option<Value>, Diagnostic> {
        let address = &call.address;
        if call.is_review() {
            return Ok(None);
        }
        let stored = self.resources.stored(self.client, address)?;
        let is_foreign = stored.as_ref().is_some_and(|stored| !self.is_own(stored));
        if writes && is_foreign && !self.is_own_namespace(&address.namespace)? {
            return Err(Diagnostic::error(format!(
                "the replay stopped, because someone else has created {address}"
            )));
        }
        Ok(stored)
    }

    fn body(&self, step: &Step, call: &Call, manager: &str) -> Result<Value, Diagnostic> {
        let stored = self.target(call, step.event.writes)?;
        let stored = stored.as_ref();
        let occasion = Occasion {
            manager,
            step: step.number,
            stored,
        };
        let mut body = Body::of_call(self.resources, call, occasion);
        if !call.stores() {
            return Ok(body.finish());
        }
        if let Some(owners) = self.owners(call, stored)? {
            body = body.owned_by(owners);
        }
        // One more label would be a change, and so subject the write to the escalation check.
        if stored.is_none_or(|stored| self.is_own(stored)) {
            body = body.marked(self.id);
        }
        Ok(body.finish())
    }

    /// Sends a review for each request. The answer is the first refusal, or whether all are allowed.
    pub(super) fn review(
        &self,
        address: &Address,
        caller: &User,
        review: &Review,
    ) -> Result<Answer, Diagnostic> {
        let subject = (address.resource != "selfsubjectaccessreviews").then_some(&review.user);
        let mut answer = Answer::default();
        for request in &review.requests {
            answer = self.ask(address, Some(caller), subject, request)?;
            if answer.allowed != Some(true) {
                break;
            }
        }
        Ok(answer)
    }

    /// Sends a self-review as `user`, which any authenticated user may do.
    pub(super) fn authentication(&self, user: &User, call: &Call) -> Result<Answer, Diagnostic> {
        let address = Address::new("authorization.k8s.io", "selfsubjectaccessreviews", "", "");
        self.ask(&address, Some(user), None, &call.request())
    }

    /// Asks, as the admin, whether `user` may make a request.
    pub(super) fn authorization(
        &self,
        user: &User,
        request: &rbacproof_rbac::Request,
    ) -> Result<Answer, Diagnostic> {
        let address = Address::new("authorization.k8s.io", "subjectaccessreviews", "", "");
        self.ask(&address, None, Some(user), request)
    }

    fn ask(
        &self,
        address: &Address,
        caller: Option<&User>,
        subject: Option<&User>,
        asked: &rbacproof_rbac::Request,
    ) -> Result<Answer, Diagnostic> {
        let (resource, subresource) = asked
            .resource
            .split_once('/')
            .unwrap_or((&asked.resource, ""));
        let mut spec = if asked.is_url() {
            json!({"nonResourceAttributes": {"verb": asked.verb, "path": asked.url}})
        } else {
            json!({"resourceAttributes": {
                "verb": asked.verb, "group": asked.api_group, "resource": resource, "subresource": subresource,
                "namespace": asked.namespace, "name": asked.name,
            }})
        };
        if let Some(user) = subject {
            spec["user"] = user.name().into();
            spec["groups"] = user.groups().into();
        }
        let request = Request::get(self.resources.path(address, ""))
            .sending(Method::POST, json!({"spec": spec}));
        let response = self.send_as(caller, request)?;
        Ok(Answer {
            allowed: response.body["status"]["allowed"].as_bool(),
            ..Answer::new(response.code, &response.message())
        })
    }
}

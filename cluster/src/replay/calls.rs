//! From a call of the model to a request, and from the response to an answer.

use http::Method;
use rbacproof_model::{Address, Call, Review, Verb};
use rbacproof_rbac::{Diagnostic, User};
use serde_json::{Value, json};

use super::MARK;
use super::bodies::Body;
use super::report::Answer;
use super::stage::Stage;
use crate::request::Request;

/// The `uid` of an owner that is not there.
const NO_UID: &str = "00000000-0000-4000-8000-000000000000";

impl Stage<'_> {
    /// Makes a call as `user`, or else as the admin. Unless it `writes`, it is a dry run: the server
    /// goes through all of it but the storing, so that an unexpected success changes nothing.
    pub(super) fn call(
        &mut self,
        call: &Call,
        user: Option<&User>,
        writes: bool,
    ) -> Result<Answer, Diagnostic> {
        let mut request = self.request(call, writes)?;
        if !writes && request.method != Method::GET && !call.is_review() {
            request = request.param("dryRun", "All");
        }
        if call.verb == Verb::Apply {
            // A field manager's name has at most 128 characters, and a user's ends in what is its own.
            let name = user.map_or(MARK, User::name);
            request = request.param(
                "fieldManager",
                &name[name.ceil_char_boundary(name.len().saturating_sub(128))..],
            );
        }
        if writes && call.may_create() {
            self.note(&call.address);
        }
        self.finalizers.extend(call.finalizers.keys().cloned());
        request.user = user.cloned();
        let response = self.client.send(&request)?;
        Ok(Answer::new(response.code, &response.message()))
    }

    fn request(&self, call: &Call, writes: bool) -> Result<Request, Diagnostic> {
        let subresource = call.subresource.as_deref().unwrap_or_default();
        let at_object = Request::get(self.resources.path(&call.address, subresource));
        let mut collection = call.address.clone();
        let name = std::mem::take(&mut collection.name);
        let at_collection = Request::get(self.resources.path(&collection, ""));
        let by_name = if name.is_empty() {
            name
        } else {
            format!("metadata.name={name}")
        };
        let selecting = |labels: &str| {
            at_collection
                .clone()
                .param("fieldSelector", &by_name)
                .param("labelSelector", labels)
        };
        // Options in the body of a deletion would override those in its query, `dryRun` included.
        let deleting = |mut request: Request| {
            request.method = Method::DELETE;
            request.param("propagationPolicy", "Background")
        };
        Ok(match call.verb {
            Verb::Get => at_object,
            Verb::List => selecting(&selector(call)).param("limit", "1"),
            Verb::Watch => {
                let mut watch = selecting(&selector(call))
                    .param("watch", "true")
                    .param("timeoutSeconds", "1");
                watch.streams = true;
                watch
            }
            Verb::DeleteCollection if self.is_own_namespace(&collection.namespace)? => {
                deleting(selecting(&selector(call)))
            }
            Verb::DeleteCollection => {
                let own = format!("{MARK}={},{}", self.id, selector(call));
                deleting(selecting(own.trim_end_matches(',')))
            }
            Verb::Delete => self.target(call, writes).map(|_| deleting(at_object))?,
            Verb::Create if subresource.is_empty() => {
                at_collection.sending(Method::POST, self.body(call, writes)?)
            }
            Verb::Create => at_object.sending(Method::POST, self.body(call, writes)?),
            Verb::Update => at_object.sending(Method::PUT, self.body(call, writes)?),
            Verb::Apply => {
                let mut apply = at_object.sending(Method::PATCH, self.body(call, writes)?);
                apply.content_type = "application/apply-patch+yaml";
                apply.param("force", "true")
            }
            _ => at_object.sending(Method::PATCH, self.body(call, writes)?),
        })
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

    fn body(&self, call: &Call, writes: bool) -> Result<Value, Diagnostic> {
        let stored = self.target(call, writes)?;
        let body = Body::of_call(self.resources, call, stored.as_ref());
        if !call.stores() {
            return Ok(body.finish());
        }
        let owners = self.resources.owners(call).into_iter();
        let owners = owners.map(|(reference, owner)| self.with_uid(&reference, owner));
        let body = body.owned_by(owners.collect::<Result<_, _>>()?);
        // One more label would be a change, and so subject the write to the escalation check.
        let keeps_mark = stored.is_none_or(|stored| self.is_own(&stored));
        Ok(if keeps_mark {
            body.marked(&self.id)
        } else {
            body
        }
        .finish())
    }

    /// With any other `uid`, the garbage collector would delete the object that is owned.
    fn with_uid(&self, reference: &Value, address: Option<Address>) -> Result<Value, Diagnostic> {
        let owner = address
            .map(|address| self.resources.stored(self.client, &address))
            .transpose()?
            .flatten();
        let mut reference = reference.as_object().cloned().unwrap_or_default();
        if let Some(owner) = owner {
            reference.insert("uid".into(), owner["metadata"]["uid"].clone());
        }
        reference.entry("uid").or_insert(NO_UID.into());
        Ok(reference.into())
    }

    /// Sends a review for each request. The answer is the first refusal, or whether all are allowed.
    pub(super) fn review(
        &self,
        address: &Address,
        caller: &User,
        review: &Review,
    ) -> Result<Answer, Diagnostic> {
        let is_of_caller = address.resource == "selfsubjectaccessreviews";
        let mut answer = Answer::default();
        for request in &review.requests {
            answer = self.ask(
                address,
                Some(caller),
                (!is_of_caller).then_some(&review.user),
                request,
            )?;
            if answer.allowed != Some(true) {
                break;
            }
        }
        Ok(answer)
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
        let mut request = Request::get(self.resources.path(address, ""))
            .sending(Method::POST, json!({"spec": spec}));
        request.user = caller.cloned();
        let response = self.client.send(&request)?;
        Ok(Answer {
            allowed: response.body["status"]["allowed"].as_bool(),
            ..Answer::new(response.code, &response.message())
        })
    }
}

/// The label selector of a call on a collection.
pub(super) fn selector(call: &Call) -> String {
    let terms = call.labels.iter().map(|(key, value)| match value {
        Some(value) => format!("{key}={value}"),
        None => format!("!{key}"),
    });
    terms.collect::<Vec<_>>().join(",")
}

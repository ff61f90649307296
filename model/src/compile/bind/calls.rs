//! The call that each kind of step sends.

use rbacproof_rbac::{Kind, Object, Policy, Request, User};
use rbacproof_source::{Diagnostic, Span, ids};
use serde_json::{Value, json};

use super::{Binder, user};
use crate::api::pattern::{Mark, Pattern};
use crate::api::reply::Outcome;
use crate::compile::bound::{Claim, Leaf, Sent};
use crate::compile::resources::{self, Extent};
use crate::machine::program::Purpose;
use crate::protocol::{Action, Branch, Reach, Selector, Step, Text};
use crate::{Address, Call, Verb, names};

impl Binder<'_> {
    /// What a step waits for, and what it sends. `anonymous` names an object that it creates without
    /// giving a name.
    pub(super) fn step(
        &mut self,
        step: &Step,
        caller: &User,
        anonymous: String,
    ) -> Result<(Vec<Leaf>, Option<Sent>), Diagnostic> {
        let mut guard = match &step.only_when {
            Some(condition) => self.leaves(condition, None)?,
            None => Vec::new(),
        };
        let sent = match &step.action {
            Action::Until(condition) => {
                guard.extend(self.leaves(condition, None)?);
                None
            }
            Action::Await {
                target,
                reach,
                gone,
            } => {
                let pattern = self.pattern(target, Extent::Collection)?;
                let sent = informer(&pattern, *reach);
                let claim = if *gone { Claim::Gone } else { Claim::Exists }(pattern);
                guard.push(Leaf {
                    claim,
                    symptom: None,
                });
                Some(sent)
            }
            Action::Call {
                verb,
                target,
                cached: Some(reach),
                ..
            } => {
                let mut pattern = self.pattern(target, extent(*verb))?;
                if *reach == Reach::Namespace {
                    self.settle(&mut pattern.address, Verb::List, None, caller, &step.span);
                }
                let mut sent = informer(&pattern, *reach);
                sent.sought = (*verb == Verb::Get).then_some(pattern);
                Some(sent)
            }
            Action::Call {
                verb,
                target,
                subresource,
                body,
                options,
                ..
            } => {
                let mut pattern = self.pattern(target, extent(*verb))?;
                self.settle(
                    &mut pattern.address,
                    *verb,
                    subresource.as_deref(),
                    caller,
                    &step.span,
                );
                // The only other body is `object: unknown`.
                let known = body.as_ref().filter(|body| body.is_object());
                let mut call = Call {
                    subresource: subresource.clone(),
                    labels: pattern.labels,
                    body: known.map(|body| self.scope().fill_json(body)),
                    field_manager: (*verb == Verb::Apply).then(|| self.actor.clone()),
                    force: options.force.unwrap_or(true),
                    is_dry_run: options.is_dry_run,
                    propagation: options.propagation,
                    ..Call::new(*verb, pattern.address)
                };
                for (mark, is_set) in &pattern.marks {
                    match mark {
                        Mark::Finalizer(name) => call.finalizers.extend([(name.clone(), *is_set)]),
                        Mark::Owner(owner) => call.owner = Some(owner.clone()),
                        Mark::Deleting => {}
                    }
                }
                // Nobody counts events, so they need no name to be told apart by.
                if call.creates()
                    && call.address.name.is_empty()
                    && call.address.resource != "events"
                {
                    call.address.name = anonymous;
                }
                self.check_call(&call, target, &step.span)?;
                if call.body.is_none() && (call.creates() || body.is_some()) {
                    self.doubt_unknown_body(&call, &step.span);
                }
                Some(Sent {
                    marks: call.marks(self.setup.manifests.catalog()),
                    ..Sent::new(call, Purpose::Plain)
                })
            }
            Action::Review {
                user,
                groups,
                namespace,
                rules,
            } => {
                let subject = user
                    .as_ref()
                    .map(|name| self.reviewed(name, groups.as_deref()));
                let sent = self.review(step, caller, subject, namespace, rules)?;
                if let (
                    Purpose::Review {
                        user: subject,
                        requests,
                        ..
                    },
                    Some(_),
                    None,
                ) = (&sent.purpose, user, groups)
                {
                    self.assume_groups(subject, requests, &step.span);
                }
                Some(sent)
            }
        };
        Ok((guard, sent))
    }

    fn check_call(
        &mut self,
        call: &Call,
        target: &Selector,

        span: &Span,
    ) -> Result<(), Diagnostic> {
        let catalog = self.setup.manifests.catalog();
        resources::check_subresource(target, call.subresource.as_deref(), catalog, self.notes);
        resources::check_body(call, catalog).map_err(|error| error.at(span))?;
        let is_rbac = call.address.rbac_kind().is_some();
        let changes_state = !call.labels.is_empty()
            || !target.marks.is_empty()
            || is_rbac
            || call.address.is_namespace()
            || call.verb == Verb::Apply;
        let single = call.verb != Verb::Create && (call.stores() || call.verb == Verb::Delete);
        if single && changes_state && target.name.is_empty() {
            return Err(Diagnostic::error(format!(
                "this `{}` needs the name of an object",
                call.verb.name()
            ))
            .at(&target.span));
        }
        if call.verb == Verb::DeleteCollection && call.address.is_namespace() {
            return Err(
                Diagnostic::error("namespaces can only be deleted one by one").at(&target.span),
            );
        }
        let Some(kind) = call.stored_kind() else {
            return Ok(());
        };
        let object = call.resulting_object(kind, None);
        check_rules(&object.map_err(|error| decode_error(&error, span))?, span)
    }

    fn doubt_unknown_body(&mut self, call: &Call, span: &Span) {
        if let Some(kind) = call.stored_kind() {
            let message = format!(
                "the {kind} has no `object`, so what it grants and whether it may be granted are unknown"
            );
            let doubt = Diagnostic::warning(ids::UNKNOWN_BODY, message);
            self.notes.doubt(
                span,
                doubt.help("give its rules, or its `roleRef` and subjects"),
            );
        }
    }

    /// The server takes the groups of a review as they are sent, and adds none.
    fn reviewed(&self, name: &Text, groups: Option<&[Text]>) -> User {
        match groups {
            Some(groups) => User::with_all_groups(
                name.fill(self.scope()),
                groups
                    .iter()
                    .map(|group| group.fill(self.scope()))
                    .collect(),
            ),
            None => user(name, &[], self.scope()),
        }
    }

    /// A step that does not say is taken to send the groups that come with the name.
    fn assume_groups(&mut self, subject: &User, requests: &[Request], step: &Span) {
        let (policy, alone) = (
            &self.setup.policy,
            User::with_all_groups(subject.name(), Vec::new()),
        );
        let binds_group = |step: &&Step| match &step.action {
            Action::Call {
                body: Some(body), ..
            } => body["subjects"]
                .as_array()
                .into_iter()
                .flatten()
                .any(|it| it["kind"] == "Group"),
            _ => false,
        };
        if requests
            .iter()
            .any(|request| policy.allows(subject, request) != policy.allows(&alone, request))
            || self.setup.protocol.0.steps().iter().any(binds_group)
        {
            self.notes.assume(
                step,
                &format!("the review of {} sends that user's groups", subject.name()),
            );
        }
    }

    fn review(
        &self,
        step: &Step,
        caller: &User,
        subject: Option<User>,
        namespace: &Text,
        rules: &Value,
    ) -> Result<Sent, Diagnostic> {
        let namespace = namespace.fill(self.scope());
        let rules = self.scope().fill_json(rules);
        let role = Object::from_json(Kind::ClusterRole, &json!({ "rules": rules }))
            .map_err(|error| decode_error(&error, &step.span))?;
        check_rules(&role, &step.span)?;
        let requests = Policy::empty().uncovered(&User::named("nobody"), &namespace, &role.rules);
        if requests.is_empty() {
            return Err(Diagnostic::error("the review asks about no permission")
                .at(&step.span)
                .help("each rule needs `apiGroups`, `resources` and `verbs`"));
        }
        let (resource, sent_to) = match (&subject, namespace.as_str()) {
            (None, _) => ("selfsubjectaccessreviews", ""),
            (Some(_), "") => ("subjectaccessreviews", ""),
            (Some(_), namespace) => ("localsubjectaccessreviews", namespace),
        };
        let address = Address::new("authorization.k8s.io", resource, sent_to, "");
        let reviewed = subject.unwrap_or_else(|| caller.clone());
        let insists = step
            .branches
            .iter()
            .any(|branch| matches!(branch, (Outcome::Denied, Branch::Error)));
        Ok(Sent::new(
            Call::new(Verb::Create, address),
            Purpose::Review {
                user: reviewed,
                requests,
                insists,
            },
        ))
    }
}

fn extent(verb: Verb) -> Extent {
    if matches!(verb, Verb::List | Verb::Watch) {
        Extent::Collection
    } else {
        Extent::Object
    }
}

/// The list with which an informer fills its cache.
fn informer(pattern: &Pattern, reach: Reach) -> Sent {
    let mut address = pattern.address.clone();
    address.name.clear();
    if reach == Reach::Cluster {
        address.namespace.clear();
    }
    Sent::new(Call::new(Verb::List, address), Purpose::Informer)
}

/// A missing permission can leave a name open, but no other part of a rule.
fn check_rules(role: &Object, span: &Span) -> Result<(), Diagnostic> {
    let lists = role.rules.iter().flat_map(|rule| {
        [
            &rule.verbs,
            &rule.api_groups,
            &rule.resources,
            &rule.non_resource_urls,
        ]
    });
    match lists.flatten().find(|entry| names::is_hidden(entry)) {
        Some(entry) => Err(Diagnostic::error(format!(
            "`{entry}` in a rule depends on the tenant, which can be any namespace"
        ))
        .at(span)
        .help("keep `$tenant` to `resourceNames`, or name one namespace with `--tenant`")),
        None => Ok(()),
    }
}

fn decode_error(error: &rbacproof_rbac::DecodeError, span: &Span) -> Diagnostic {
    let diagnostic = Diagnostic::error(error.to_string()).at(span);
    match error {
        rbacproof_rbac::DecodeError::UnknownField { path, known } => {
            diagnostic.suggest(path.rsplit('.').next().unwrap_or(path), *known)
        }
        _ => diagnostic,
    }
}

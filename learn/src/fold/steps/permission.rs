//! Calls that the language has no step for.

use indexmap::IndexMap;
use rbacproof_model::build::onboarding::OFFBOARD;
use rbacproof_model::build::{On, OnError, Step, literal};
use rbacproof_model::{Address, Verb};
use rbacproof_rbac::{Catalog, GROUP, Kind, Request, Rule};

use super::Planner;
use crate::generated::{self, SOME};
use crate::observed::{Form, Observed};

impl Planner<'_> {
    pub(super) fn knows_name(&self, call: &Observed) -> bool {
        match generated::stem(&call.address.name) {
            None => !call.address.name.is_empty(),
            Some(stem) => !stem.is_empty() && self.origins.creates(call.user, &call.address),
        }
    }

    pub(super) fn can_write(&self, call: &Observed) -> bool {
        let target = &call.address;
        let is_tracked =
            target.rbac_kind().is_some() || target.is_namespace() || call.verb == Verb::Apply;
        let needs_name = !call.verb.is_on_collection()
            && (call.removes()
                || call.verb == Verb::Delete
                || (call.verb != Verb::Create && call.stores() && is_tracked));
        has_step(call) && (!needs_name || self.knows_name(call))
    }

    /// The permission of a call, as a protocol writes it.
    fn rule(&self, call: &Observed) -> Rule {
        let mut rule = call.request().to_rule();
        for list in [
            &mut rule.verbs,
            &mut rule.api_groups,
            &mut rule.resources,
            &mut rule.non_resource_urls,
        ] {
            list.iter_mut().for_each(|word| *word = literal(word));
        }
        rule.resource_names
            .iter_mut()
            .for_each(|name| *name = self.naming.name(&call.address));
        if call.verb == Verb::Apply {
            rule.verbs.push("create".to_owned());
        }
        rule
    }

    /// A task that asks for the permissions of a user's calls during the clean-up, once its other
    /// `tasks` are done. To make the calls would undo what the goal is about.
    pub(in crate::fold) fn offboarding(
        &self,
        user: usize,
        actor: &str,
        tasks: &[(String, Vec<Step>)],
    ) -> Option<Vec<Step>> {
        let mut rules = IndexMap::<_, Vec<_>>::new();
        for call in self
            .onboarding
            .offboarding
            .iter()
            .filter(|call| call.user == user)
        {
            let (known, rule) = (
                rules.entry(call.request().namespace).or_default(),
                self.rule(call),
            );
            if !known.contains(&rule) {
                known.push(rule);
            }
        }
        let reviews = rules.iter().map(|(namespace, rules)| {
            Step::review(None, &self.naming.namespace(namespace), rules)
                .fails_on(On::Denied)
                .on_error(OnError::Abort)
        });
        let waits = tasks.iter().map(|(task, _)| Step::after(actor, task));
        let mut steps: Vec<_> = waits.chain(reviews).collect();
        steps.get_mut(tasks.len())?.comment = Some(format!(
            "Made during the test's clean-up. To require these too, add the goal `{{done: {actor}.{OFFBOARD}}}`."
        ));
        Some(steps)
    }

    /// A step that needs the permission of a call which the language has no step for.
    pub(super) fn permission(&self, call: &Observed) -> Step {
        let request = call.request();
        let mut rules = vec![self.rule(call)];
        if call.body.is_some() {
            // With no body to check, only the right to grant anything at all is sure to be enough.
            let is_binding = call.address.rbac_kind().is_some_and(Kind::is_binding);
            let verb = if is_binding { "bind" } else { "escalate" };
            let mut rule = Request::resource(verb, GROUP, Kind::Role.resource()).to_rule();
            rule.resources.push(Kind::ClusterRole.resource().to_owned());
            rules.push(rule);
        }
        let what = if request.is_url() {
            request.url.clone()
        } else {
            self.naming
                .address(&call.address)
                .in_namespace("")
                .to_string()
        };
        let kind = if call.form == Form::DryRun {
            "a dry run of "
        } else {
            ""
        };
        let verb = call.verb_name();
        let note = format!("Stands for {kind}`{verb} {what}`: only the permission is checked.");
        let review = Step::review(None, &self.naming.namespace(&request.namespace), &rules);
        let habit = self.onboarding.habits.get(call);
        let on_error = habit.and_then(|habit| {
            if habit.is_optional {
                Some(OnError::Ignore)
            } else {
                habit.on_error
            }
        });
        on_error
            .into_iter()
            .fold(review.fails_on(On::Denied).noting(note), Step::on_error)
    }
}

/// Whether the language has a step for such a call, and the model would take it as it is meant.
pub(super) fn has_step(call: &Observed) -> bool {
    let (address, catalog) = (&call.address, Catalog::shared());
    let is_plain = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    let spans_namespaces = [Verb::List, Verb::Watch].contains(&call.verb);
    let is_served = match catalog.get(&address.api_group, &address.resource) {
        Some(known) => !known.namespaced || !address.namespace.is_empty() || spans_namespaces,
        None => catalog
            .resolve(&address.named("").in_namespace("").to_string())
            .is_none(),
    };
    call.form == Form::Plain
        && is_served
        && is_plain(&address.resource)
        && address.api_group.split('.').all(is_plain)
        && call.subresource.as_deref().is_none_or(is_plain)
        && !address.name.contains('/')
        && (!call.verb.is_on_collection() || call.subresource.is_none())
        && !(call.verb == Verb::DeleteCollection && address.is_namespace())
        // The model assumes that `$someNamespace` always exists.
        && !(*address == Address::of_namespace(SOME) && (call.creates() || call.removes()))
}

//! What a role or a binding that the program writes would grant.

use rbacproof_model::Verb;
use rbacproof_rbac::{GROUP, Rule};

use super::notes::Request;
use crate::go::run::{Atom, Cell, Guard, Level, ObjectId, Run, Value};
use crate::{Action, Gap, SOME_NAME, Target};

impl<'a> Run<'a> {
    /// Notes a request, with the body that the escalation check will see if it has one.
    pub(super) fn note_with_body(
        &mut self,
        request: Request<'a>,
        target: Target,
        object: Atom<'a>,
    ) {
        let is_rbac = target.group.as_deref() == Some(GROUP);
        let verb = match request.action {
            Action::Call(Verb::Apply) => Verb::Create,
            Action::Call(verb @ (Verb::Create | Verb::Update | Verb::Patch)) => verb,
            _ => return self.note(request, target, Some(object)),
        };
        let name = target.kind.as_ref().or(target.plural.as_ref());
        let requests = match name.filter(|_| is_rbac) {
            Some(name) if name.to_lowercase().contains("binding") => {
                self.bindings(verb, &request, object)
            }
            Some(_) => self.grants(verb, &request, object),
            None => vec![request],
        };
        for request in requests {
            self.note(request, target.clone(), Some(object));
        }
    }

    /// One request for the rules that are always there, and one for each that an option adds.
    fn grants(&mut self, verb: Verb, request: &Request<'a>, role: Atom<'a>) -> Vec<Request<'a>> {
        let role = self.values.one(role);
        let name = self.stored(role, &["ObjectMeta", "Name"]).text();
        let grant = |rules, guard| Request {
            action: Action::Grant(verb, name.map(String::from), rules),
            guard,
            ..request.clone()
        };
        let listed = self.stored(role, &["Rules"]);
        let mut is_whole = listed.rows().next().is_some();
        let (mut always, mut optional) = (Vec::new(), Vec::new());
        for atom in listed.rows().flat_map(Value::atoms) {
            let rule = if let Atom::Object(id) = atom {
                self.rule(id).zip(Some(id))
            } else {
                None
            };
            match rule.map(|(rule, id)| (rule, self.heap.object(id).guard)) {
                Some((rule, guard)) if Guard::level(guard) >= Level::Option => {
                    optional.push(grant(vec![rule], guard))
                }
                Some((rule, _)) if always.contains(&rule) => {}
                Some((rule, _)) => always.push(rule),
                None => is_whole = false,
            }
        }
        if !is_whole {
            self.notes.gap(request.at, Gap::Rules);
        }
        optional.insert(0, grant(always, None));
        optional
    }

    /// Nothing, if some list of it has no known entry.
    fn rule(&mut self, id: ObjectId) -> Option<Rule> {
        let mut list = |field, unknown: Option<&str>| {
            let rows = self.heap.read(Cell::Field(id, field));
            let mut texts = Vec::from_iter(rows.rows().flat_map(Value::texts).map(String::from));
            if texts.is_empty() && !rows.is_empty() {
                texts.extend(unknown.map(String::from));
            }
            texts
        };
        let rule = Rule {
            api_groups: list("APIGroups", None),
            resources: list("Resources", None),
            resource_names: list("ResourceNames", Some(SOME_NAME)),
            non_resource_urls: list("NonResourceURLs", None),
            verbs: list("Verbs", None),
        };
        let has_resources = !rule.api_groups.is_empty() && !rule.resources.is_empty();
        (!rule.verbs.is_empty() && has_resources == rule.non_resource_urls.is_empty())
            .then_some(rule)
    }

    fn bindings(
        &mut self,
        verb: Verb,
        request: &Request<'a>,
        binding: Atom<'a>,
    ) -> Vec<Request<'a>> {
        let binding = self.values.one(binding);
        let bind = |kind: Option<&str>, name: Option<&str>| Request {
            action: Action::Bind(verb, kind.map(String::from), name.map(String::from)),
            ..request.clone()
        };
        let mut requests = Vec::new();
        for reference in self.stored(binding, &["RoleRef"]).objects() {
            let [kind, names] =
                ["Kind", "Name"].map(|field| self.heap.read(Cell::Field(reference, field)));
            requests.extend(names.texts().map(|name| bind(kind.text(), Some(name))));
            if names.texts().next().is_none() {
                requests.push(bind(kind.text(), None));
            }
        }
        if requests.is_empty() {
            requests.push(bind(None, None));
        }
        requests
    }
}

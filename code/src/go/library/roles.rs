//! What a role or a binding that the program writes would grant.

use std::collections::BTreeMap;

use rbacproof_model::Verb;
use rbacproof_rbac::{GROUP, Rule};

use crate::conditions::Guard;
use crate::go::engine::{Atom, Engine, Note};
use crate::{Action, Gap, Grantee, SOME_NAME, Target};

/// The lists of a rule. An entry that is not known is left out, unless it is a name.
const LISTS: [&str; 5] = [
    "APIGroups",
    "Resources",
    "ResourceNames",
    "NonResourceURLs",
    "Verbs",
];

impl<'a> Engine<'a> {
    /// Notes a call, with the body that the escalation check will see if it has one.
    pub(super) fn note_with_body(&mut self, note: &Note, target: Target, object: Atom) {
        let name = target.kind.as_ref().or(target.plural.as_ref());
        let name = name
            .filter(|_| target.group.as_deref() == Some(GROUP))
            .map(|it| it.to_lowercase());
        let mut grantees = Vec::new();
        let actions = match (&note.action, name) {
            (
                Action::Call(verb @ (Verb::Apply | Verb::Create | Verb::Update | Verb::Patch)),
                Some(name),
            ) => {
                let verb = if *verb == Verb::Apply {
                    Verb::Create
                } else {
                    *verb
                };
                if name.contains("binding") {
                    grantees = self.grantees(object);
                    self.bindings(verb, object)
                } else {
                    self.grants(verb, note, object)
                }
            }
            _ => return self.note(note, target, Some(object)),
        };
        for (action, guard) in actions {
            let note = Note {
                action,
                grantees: grantees.clone(),
                ..note.clone()
            };
            self.under(guard, |engine| {
                engine.note(&note, target.clone(), Some(object))
            });
        }
    }

    /// The write of a role, and one more for each of its rules, since each has its own guard.
    fn grants(&mut self, verb: Verb, note: &Note, role: Atom) -> Vec<(Action, Guard)> {
        let mut all = vec![(Action::Grant(verb, Vec::new()), Guard::TRUE)];
        let listed = self.stored(role.into(), &["Rules"]);
        for (atom, is_listed) in self.elements(listed).or(Atom::Data).cases() {
            let rules = self.rules(atom);
            if rules.is_empty() {
                self.under(is_listed, |engine| engine.note_gap(note.at, Gap::Rules));
            }
            for (rule, guard) in rules {
                all.push((
                    Action::Grant(verb, vec![rule]),
                    self.values.circuit.and(is_listed, guard),
                ));
            }
        }
        all
    }

    /// A `PolicyRule`, split where the entries of a list have different guards.
    fn rules(&mut self, rule: Atom) -> Vec<(Rule, Guard)> {
        let mut all = vec![(Vec::new(), Guard::TRUE)];
        for field in LISTS {
            let mut longer = Vec::new();
            for (guard, entries) in self.entries(rule, field) {
                for (lists, so_far) in &all {
                    let lists = [&lists[..], std::slice::from_ref(&entries)].concat();
                    longer.push((lists, self.values.circuit.and(*so_far, guard)));
                }
            }
            all = longer;
        }
        let rules = all.into_iter().filter_map(|(lists, guard)| {
            let [
                api_groups,
                resources,
                resource_names,
                non_resource_urls,
                verbs,
            ] = <[Vec<String>; 5]>::try_from(lists).ok()?;
            let has_resources = !api_groups.is_empty() && !resources.is_empty();
            let is_whole = !verbs.is_empty() && has_resources == non_resource_urls.is_empty();
            is_whole.then_some((
                Rule {
                    api_groups,
                    resources,
                    resource_names,
                    non_resource_urls,
                    verbs,
                },
                guard,
            ))
        });
        rules.collect()
    }

    /// The known entries of one list of a rule, by their guard.
    fn entries(&mut self, rule: Atom, field: &str) -> BTreeMap<Guard, Vec<String>> {
        let list = self.stored(rule.into(), &[field]);
        let (entries, mut all) = (self.elements(list), BTreeMap::<_, Vec<_>>::new());
        for (atom, guard) in entries.cases() {
            if let Atom::Text(entry) = atom {
                all.entry(guard).or_default().push(entry.to_string());
            }
        }
        if all.is_empty() {
            let is_named = field == "ResourceNames" && !entries.is_empty();
            all.insert(
                Guard::TRUE,
                Vec::from_iter(is_named.then(|| SOME_NAME.to_owned())),
            );
        }
        all
    }

    fn grantees(&mut self, binding: Atom) -> Vec<Grantee> {
        let listed = self.stored(binding.into(), &["Subjects"]);
        let grantees = self
            .elements(listed)
            .cases()
            .filter_map(|(subject, guard)| {
                let [kind, namespace, name] = ["Kind", "Namespace", "Name"]
                    .map(|field| self.stored(subject.into(), &[field]));
                Some(Grantee {
                    kind: kind.text()?.as_str(),
                    namespace: self.alternatives(namespace),
                    name: self.alternatives(name),
                    guard,
                })
            });
        grantees.collect()
    }

    fn bindings(&mut self, verb: Verb, binding: Atom) -> Vec<(Action, Guard)> {
        let references = self.stored(binding.into(), &["RoleRef"]);
        let known = self
            .values
            .filter(references, |atom| matches!(atom, Atom::Object(_)));
        let mut all = Vec::new();
        for (reference, is_there) in known.or(Atom::Data).cases() {
            let [kind, names] =
                ["Kind", "Name"].map(|field| self.stored(reference.into(), &[field]));
            let texts = self.values.filter(names, |atom| atom != Atom::text(""));
            for (name, guard) in texts.or(Atom::Data).cases() {
                let (kind, name) = (
                    kind.text().map(|text| text.to_string()),
                    self.name_expression(name),
                );
                all.push((
                    Action::Bind(verb, kind, name),
                    self.values.circuit.and(is_there, guard),
                ));
            }
        }
        all
    }
}

//! The calls for objects that were decoded from manifests, or converted from another type.

use rbacproof_model::Verb;
use rbacproof_rbac::GROUP;
use serde_json::Value as Json;

use super::contents::Content;
use crate::conditions::{Guard, Operation, Term};
use crate::go::engine::{Atom, Engine, Note, Value};
use crate::go::manifests::{self, FILLED_IN, Manifest};
use crate::{Action, Alternatives, Gap, Grantee, Target};

const IN_A_BLOCK: &str = "the template's condition around it holds";
const ONE_OF_THE_FILES: &str =
    "the file that the program reads, by a name that is not known, is this one";

impl<'a> Engine<'a> {
    /// Notes a call for each object of these contents. With `only`, the others are left out.
    /// Says whether there was any.
    pub(super) fn note_contents(
        &mut self,
        note: &Note,
        contents: Value<'a>,
        only: Option<&Target>,
    ) -> bool {
        let (code, mut is_any) = (self.code, false);
        self.for_each(contents, |engine, atom| {
            let in_text;
            let (all, doubt) = match engine.content_of(atom) {
                Some(Content::Object(object)) if only.is_none() => {
                    return is_any |= engine.note_converted(note, object);
                }
                Some(Content::Text(text)) => {
                    in_text = manifests::read(&text, None);
                    (Vec::from_iter(&in_text), None)
                }
                Some(content @ (Content::Files(id) | Content::SomeOf(id))) => {
                    let files = &engine.library.files[id];
                    let is_unsure = content == Content::SomeOf(id) && files.len() > 1;
                    (
                        files
                            .iter()
                            .flat_map(|file| code.manifests.objects(*file))
                            .collect(),
                        is_unsure.then_some(ONE_OF_THE_FILES),
                    )
                }
                _ => return,
            };
            for manifest in all {
                match (target_of(manifest), only) {
                    (Some(target), Some(only)) if !is_same(&target, only) => continue,
                    (Some(target), _) => engine.note_manifest(
                        &note.clone().only_if(note.only_if.or(doubt)),
                        manifest,
                        target,
                        atom,
                    ),
                    (None, _) => engine.note_gap(note.at, Gap::Kind),
                }
                is_any = true;
            }
        });
        is_any
    }

    /// Says whether the object that another was converted from has a known kind.
    fn note_converted(&mut self, note: &Note, object: Atom) -> bool {
        let targets = self.targets_of(object);
        let address = self.address_of(object.into());
        let own = self.located(note.clone(), address);
        let note = with_address(note, own.namespace, own.name);
        for (target, guard) in &targets {
            self.under(*guard, |engine| match target {
                Some(target) => engine.note_with_body(&note, target.clone(), object),
                None => engine.note_gap(note.at, Gap::Kind),
            });
        }
        !targets.is_empty()
    }

    fn note_manifest(&mut self, note: &Note, manifest: &Manifest, target: Target, content: Atom) {
        let metadata = &manifest.fields["metadata"];
        // A namespace in a manifest is mostly a stand-in for one that the program sets.
        let mut note = with_address(note, Vec::new(), self.spelled(&metadata["name"]));
        let unless = |is_sure: bool| note.only_if.or((!is_sure).then_some(IN_A_BLOCK));
        let mut actions = vec![(note.action.clone(), unless(manifest.is_sure))];
        let kind = target
            .kind
            .as_deref()
            .filter(|_| target.group.as_deref() == Some(GROUP) && note.subresource.is_empty());
        if let (Action::Call(verb), Some(kind)) = (&note.action, kind)
            && verb.has_body()
        {
            let verb = if *verb == Verb::Apply {
                Verb::Create
            } else {
                *verb
            };
            if kind.ends_with("Binding") {
                let role = &manifest.fields["roleRef"];
                let name = self.spelled(&role["name"]).pop().map(|(name, _)| name);
                actions[0].0 = Action::Bind(verb, role["kind"].as_str().map(String::from), name);
                note.grantees = self.subjects_in(&manifest.fields["subjects"]);
            } else {
                actions[0].0 = Action::Grant(verb, Vec::new());
                let rules = manifest.rules.iter();
                actions.extend(rules.map(|(rule, is_sure)| {
                    (Action::Grant(verb, vec![rule.clone()]), unless(*is_sure))
                }));
                if manifest.has_other_rules {
                    self.note_gap(note.at, Gap::Rules);
                }
            }
        }
        note.manifest.clone_from(&manifest.at);
        for (action, only_if) in actions {
            self.note(
                &Note {
                    action,
                    only_if,
                    ..note.clone()
                },
                target.clone(),
                Some(content),
            );
        }
    }

    fn subjects_in(&mut self, subjects: &Json) -> Vec<Grantee> {
        let grantees = subjects
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(|subject| {
                Some(Grantee {
                    kind: ["ServiceAccount", "User", "Group"]
                        .into_iter()
                        .find(|kind| subject["kind"] == *kind)?,
                    namespace: self.spelled(&subject["namespace"]),
                    name: self.spelled(&subject["name"]),
                    guard: Guard::TRUE,
                })
            });
        grantees.collect()
    }

    /// A name in a manifest. All that is filled in is taken to be one random text.
    fn spelled(&mut self, name: &Json) -> Alternatives {
        let Some(name) = name.as_str() else {
            return Vec::new();
        };
        let mut parts = name
            .split(FILLED_IN)
            .map(|part| Value::from(Atom::text(part)));
        let (first, random) = (
            parts.next().unwrap_or_default(),
            Atom::Name(self.term(Term::Random)).into(),
        );
        let whole = parts
            .flat_map(|part| [random, part])
            .fold(first, |whole, part| {
                self.compute(Operation::Concatenate, whole, part)
            });
        self.alternatives(whole)
    }
}

/// A note with the parts of another address where its own are not known.
fn with_address(note: &Note, namespace: Alternatives, name: Alternatives) -> Note {
    let mut note = note.clone();
    if note.action != Action::Informer {
        for (own, other) in [(&mut note.namespace, namespace), (&mut note.name, name)] {
            if own.is_empty() {
                *own = other;
            }
        }
    }
    note
}

fn target_of(manifest: &Manifest) -> Option<Target> {
    let (version, kind) = (
        manifest.fields["apiVersion"].as_str()?,
        manifest.fields["kind"].as_str()?,
    );
    let group = version
        .split_once('/')
        .map_or(version.starts_with('v').then_some(""), |(group, _)| {
            Some(group)
        })?;
    (!group.contains(FILLED_IN) && !kind.contains(FILLED_IN))
        .then(|| Target::kind(Some(group), kind))
}

/// Whether a manifest's kind is that of a typed object or client.
fn is_same(own: &Target, other: &Target) -> bool {
    let mut plurals = own
        .kind
        .iter()
        .flat_map(|kind| rbacproof_rbac::plurals(kind));
    own.kind == other.kind
        || other
            .plural
            .as_ref()
            .is_some_and(|plural| plurals.any(|it| it == *plural))
}

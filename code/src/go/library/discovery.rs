//! What a program learns from the cluster and then relies on: discovery, ConfigMaps with fixed
//! names, and reviews of its own access.

use super::Handle;
use crate::Target;
use crate::conditions::{Operation, Term};
use crate::go::engine::{
    Atom, Cell, Engine, Failure, Invocation, Named, Place, Results, TypeId, Value,
};

/// The kinds whose objects are settings when they are read by a fixed name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fixed {
    ConfigMap,
    Definition,
}

impl Fixed {
    /// `name` is that of a kind, or of a typed client's method.
    pub(super) fn of(name: &str) -> Option<Self> {
        match name.trim_end_matches('s') {
            "ConfigMap" | "configmap" => Some(Self::ConfigMap),
            "CustomResourceDefinition" | "customresourcedefinition" => Some(Self::Definition),
            _ => None,
        }
    }
}

impl<'a> Engine<'a> {
    /// A method of the discovery client or of a REST mapper, whose names nothing else has.
    pub(super) fn discovery_method(&mut self, call: Invocation<'a, '_>) -> Option<Results<'a>> {
        let listed = Atom::Setting(self.term(Term::Discovery)).into();
        let results = match call.name.as_str() {
            "ServerGroups"
            | "ServerResources"
            | "ServerPreferredResources"
            | "ServerPreferredNamespacedResources" => [listed, Value::DATA],
            "ServerGroupsAndResources" => [listed, listed],
            "ServerResourcesForGroupVersion" => {
                let error = self.map(call.argument(0), |engine, name| match name {
                    Atom::Text(name) => engine.error_unless_served(&name, call.at),
                    _ => {
                        let answer = engine.untold("discovery", call.at);
                        engine.error_unless(answer, call.at)
                    }
                });
                [listed, error]
            }
            "ServerVersion" => {
                let version = self.term(Term::Untold("the cluster's version".into()));
                [Atom::Setting(version).into(), Value::DATA]
            }
            "RESTMapping" | "RESTMappings" | "KindFor" | "KindsFor" | "ResourceFor" => {
                let error = self.map(call.argument(0), |engine, schema| {
                    match engine.schema_of(schema).target(Target::kind) {
                        Some(Target {
                            kind: Some(kind),
                            group,
                            ..
                        }) => {
                            let name = format!("{kind}.{}", group.unwrap_or_default());
                            engine.error_unless_served(name.trim_end_matches('.'), call.at)
                        }
                        _ => Value::DATA,
                    }
                });
                [Value::DATA, error]
            }
            _ => return None,
        };
        Some(Results::from_iter(results))
    }

    fn error_unless_served(&mut self, name: &str, at: Place) -> Value<'a> {
        let is_served = Atom::Setting(self.term(Term::Serves(name.into())));
        self.error_unless(is_served, at)
    }

    fn error_unless(&mut self, is_served: Atom, at: Place) -> Value<'a> {
        let is_served = self.is_true(is_served.into());
        let failure = Atom::Error(Failure {
            call: None,
            is_not_served: true,
        });
        let error = self.values.of([
            (Atom::Nil, is_served.if_true),
            (failure, is_served.if_false),
        ]);
        self.error_of_call(error, at)
    }

    /// Every part of what discovery lists is one setting, which only a comparison asks something of.
    pub(crate) fn apply_to_discovery(
        &mut self,
        operation: Operation,
        left: Atom,
        right: Atom,
    ) -> Option<Atom> {
        let is_listed = |atom| matches!(atom, Atom::Setting(term) if self.values.circuit.terms[term] == Term::Discovery);
        let (listed, other) = match (is_listed(left), is_listed(right)) {
            (true, _) => (left, right),
            (_, true) => (right, left),
            _ => return None,
        };
        let is_search = matches!(
            operation,
            Operation::Equal
                | Operation::EqualIgnoringCase
                | Operation::Contains
                | Operation::HasPrefix
                | Operation::HasSuffix
        );
        Some(match (operation, other) {
            (Operation::Length | Operation::EachKey, _) => Atom::Data,
            _ if !operation.is_predicate() => listed,
            (_, Atom::Text(_) | Atom::Data) if is_search => {
                let name = self.term_of(other).unwrap_or_else(|| self.term(Term::Null));
                let listed = self.term(Term::Discovery);
                Atom::Setting(self.term(Term::Apply(Operation::Equal, listed, name)))
            }
            _ => Atom::Data,
        })
    }

    /// The object and the error of a `Get` of this name, if it reads a setting.
    pub(super) fn read_fixed(
        &mut self,
        kind: Fixed,
        name: Value<'a>,
        at: Place,
    ) -> Option<[Value<'a>; 2]> {
        if kind == Fixed::Definition {
            return Some([Value::DATA, self.error_unless_served(&name.text()?, at)]);
        }
        let config_map = self.type_id(Named::Library(
            "k8s.io/api/core/v1".into(),
            "ConfigMap".into(),
        ));
        let object = self.map(name, |engine, name| match engine.term_of(name) {
            Some(name) => Atom::Decoded(engine.term(Term::ConfigMap(name)), config_map).into(),
            None => Atom::Typed(config_map).into(),
        });
        object
            .has_setting()
            .then(|| [object, self.error_of_request(at)])
    }

    /// An object of one of the repository's kinds whose name is a setting: it is the program's configuration.
    pub(super) fn read_configuration(
        &mut self,
        kind: TypeId,
        name: Value<'a>,
    ) -> Option<Value<'a>> {
        let declared = self
            .declaration_of(Atom::Typed(kind))
            .filter(|_| name.has_setting())?;
        let words = format!("the {} that configures it", declared.name);
        let configuration = Atom::Decoded(self.term(Term::Untold(words.as_str().into())), kind);
        Some(self.map(name, |_, name| {
            if name == Atom::Data {
                Atom::Typed(kind)
            } else {
                configuration
            }
            .into()
        }))
    }

    /// Fills in the status of each review of the program's own access that is being created.
    pub(super) fn answer_reviews(&mut self, objects: Value<'a>, at: Place) {
        for review in objects.objects() {
            // A user whose name comes from the environment is the program itself.
            let is_about_itself = match self.library_type_of(Atom::Object(review)) {
                Some((_, "SubjectAccessReview")) => self
                    .stored(Atom::Object(review).into(), &["Spec", "User"])
                    .has_setting(),
                of_type => of_type.is_some_and(|(_, name)| name == "SelfSubjectAccessReview"),
            };
            if !is_about_itself {
                continue;
            }
            let asked = self.stored(Atom::Object(review).into(), &["Spec", "ResourceAttributes"]);
            let [verb, group, resource, subresource] = ["Verb", "Group", "Resource", "Subresource"]
                .map(|field| self.stored(asked, &[field]).or(Atom::text("")).text());
            let answer = match (verb, group, resource, subresource) {
                (Some(verb), Some(group), Some(resource), Some(subresource))
                    if !verb.is_empty() =>
                {
                    let resource = format!("{resource}/{subresource}");
                    self.term(Term::Allowed([
                        verb,
                        group,
                        resource.trim_end_matches('/').into(),
                    ]))
                }
                _ => {
                    let untold = self.untold("the access review", at);
                    self.term_of(untold).unwrap_or_default()
                }
            };
            let (status, cell) = (
                self.handle(Handle::Review(answer)),
                self.cell(Cell::Field(review, "Status".into())),
            );
            self.initialize(cell, status.into());
        }
    }
}

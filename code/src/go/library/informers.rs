//! client-go's informers, and those that are generated like them.

use super::Handle;
use super::clientset::{Group, group_word, plural_of};
use crate::go::engine::{Atom, Engine, Invocation, Note, Place, Value};
use crate::go::syntax::Name;
use crate::{Action, Scope};

impl<'a> Engine<'a> {
    /// A constructor of an informer or of a factory.
    pub(super) fn informer_function(
        &mut self,
        package: Name,
        call: Invocation<'a, '_>,
    ) -> Option<Atom> {
        match call.name.as_str() {
            "NewSharedInformerFactory" | "NewDynamicSharedInformerFactory" => {
                return Some(self.handle(Handle::Factory(package, Scope::Cluster)));
            }
            name if name.contains("SharedInformerFactory") => {
                return Some(self.handle(Handle::Factory(package, Scope::Unknown)));
            }
            "NewListWatchFromClient" | "NewFilteredListWatchFromClient" => {
                let group =
                    call.argument(0)
                        .atoms()
                        .find_map(|atom| match self.handle_of(atom)? {
                            Handle::Rest(request) => Some(request.group),
                            _ => None,
                        });
                let note = Note::new(Action::Informer(Scope::Unknown), call.at);
                self.for_each(call.argument(1), |engine, name| {
                    engine.note_named(&note, group.unwrap_or_default(), name)
                });
            }
            "NewFilteredDynamicInformer" => {
                self.dynamic_informer(call.argument(1), Scope::Unknown, call.at)
            }
            name if package.contains("informers/") => {
                let kind = name
                    .strip_prefix("New")?
                    .trim_start_matches("Filtered")
                    .strip_suffix("Informer")?;
                self.start_informer(
                    Group::of_package(package)?,
                    plural_of(kind),
                    Scope::Unknown,
                    call.at,
                );
            }
            _ => return None,
        }
        Some(self.handle(Handle::Inert))
    }

    fn dynamic_informer(&mut self, resources: Value<'a>, scope: Scope, at: Place) {
        self.for_each(resources, |engine, resource| {
            if let Some(target) = engine.dynamic_target(resource, at) {
                engine.note(
                    &Note::new(Action::Informer(scope), at),
                    target,
                    Some(resource),
                );
            }
        });
    }

    fn start_informer(&mut self, group: Group, resource: Name, scope: Scope, at: Place) {
        if let Some(target) = self.resource_of(group, resource) {
            self.note(&Note::new(Action::Informer(scope), at), target, None);
        }
    }

    pub(super) fn informer_method(
        &mut self,
        link: Handle,
        call: Invocation<'a, '_>,
    ) -> Option<Atom> {
        let next = match (link, call.name.as_str()) {
            (Handle::Factory(_, scope), "ForResource") => {
                self.dynamic_informer(call.argument(0), scope, call.at);
                Handle::Inert
            }
            _ if !call.arguments.is_empty() => return None,
            (Handle::Factory(package, scope), _) => Handle::InformerGroup(
                Group {
                    package,
                    word: call.name,
                },
                scope,
            ),
            (Handle::InformerGroup(..), version) if group_word(version) == Some("") => link,
            (Handle::InformerGroup(group, scope), _) => Handle::Informer(group, call.name, scope),
            (Handle::Informer(group, resource, scope), "Informer" | "Lister") => {
                self.start_informer(group, resource, scope, call.at);
                Handle::Inert
            }
            _ => return None,
        };
        Some(self.handle(next))
    }
}

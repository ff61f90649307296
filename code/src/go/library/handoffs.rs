//! Lists each place where a library that is not modelled may make calls, and reads what it may call back.

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::Handle;
use super::tables::Reach;
use super::unknown::only_reads;
use crate::Gap;
use crate::conditions::Term;
use crate::go::engine::{Atom, ContextId, Engine, Invocation, Named, Place, TypeId, Value};
use crate::go::syntax::{Expression, Literal, Name, is_exported};

/// The methods of a manager or a client that make no call, beyond those in what they are given.
const HARMLESS: [&str; 12] = [
    "Add",
    "Start",
    "Elected",
    "Scheme",
    "RESTMapper",
    "GroupVersionKindFor",
    "IsObjectNamespaced",
    "WaitForCacheSync",
    "Discovery",
    "Server",
    "Remove",
    "Get",
];

/// The values of the repository's types that libraries are handed.
#[derive(Default)]
pub(super) struct Handed {
    values: IndexSet<(Atom, ContextId), FxBuildHasher>,
    /// The methods of their types that the repository never calls itself.
    methods: FxHashSet<(TypeId, Name)>,
}

impl<'a> Engine<'a> {
    /// Whether a library can call the API with an atom.
    fn is_client(&self, atom: Atom) -> bool {
        use Handle::{
            Client, Clientset, Config, Context, Dynamic, Factory, Group, Manager, Resource, Rest,
        };
        matches!(
            self.handle_of(self.innermost(atom)),
            Some(
                Config
                    | Manager(_)
                    | Client(_)
                    | Clientset(_)
                    | Group(_)
                    | Resource(..)
                    | Dynamic(..)
                    | Rest(_)
                    | Factory(..)
                    | Context
            )
        )
    }

    pub(crate) fn is_given_client(&self, call: Invocation<'a, '_>) -> bool {
        call.arguments
            .iter()
            .flat_map(|it| it.atoms())
            .any(|atom| self.is_client(atom) && self.handle_of(atom) != Some(Handle::Context))
    }

    fn has_client(&mut self, values: &[Value<'a>]) -> bool {
        let mut atoms = values.iter().flat_map(|it| it.atoms());
        atoms.any(|atom| {
            self.is_client(atom)
                || self
                    .wrapped_client(atom)
                    .atoms()
                    .any(|it| self.is_client(it))
        })
    }

    /// A function of `context`. What it gives holds all that it is given.
    pub(super) fn derived_context(&mut self, call: Invocation<'a, '_>) -> Value<'a> {
        self.hand_over_arguments(call);
        // Only who has the key can take a value out of a context.
        let is_of_library = |key| match key {
            Atom::Library(_) | Atom::Data => true,
            _ => self
                .type_of(key)
                .is_some_and(|id| matches!(self.named(id), Named::Library(..))),
        };
        if call.name == "WithValue" && call.argument(1).atoms().any(is_of_library) {
            self.note_field(call.argument(2), call.at);
        }
        let holder = self
            .has_client(call.arguments)
            .then(|| self.handle(Handle::Context));
        self.values.set(holder.into_iter().chain([Atom::Data]))
    }

    /// A call of a function that is not modelled.
    pub(super) fn note_function(&mut self, reach: Reach, call: Invocation<'a, '_>) {
        if reach == Reach::None {
            return;
        }
        let takes_context = || {
            call.syntax
                .arguments
                .first()
                .is_some_and(|it| self.is_context(it))
        };
        let is_listed = match reach {
            Reach::Kubernetes => takes_context() || self.has_client(call.arguments),
            _ => self.is_given_client(call),
        };
        if is_listed {
            self.note_gap(call.at, Gap::Library);
        }
        if reach != Reach::Client {
            call.arguments
                .iter()
                .for_each(|argument| self.hand_over_methods(*argument));
        }
    }

    /// A call of a method that is not modelled.
    pub(super) fn note_unknown_method(&mut self, receivers: Value<'a>, call: Invocation<'a, '_>) {
        let is_followed = |value: &Value| {
            value.atoms().any(|atom| {
                self.handle_of(self.innermost(atom)).is_some() || self.is_of_model(atom)
            })
        };
        if !is_followed(&receivers) && !call.arguments.iter().any(is_followed)
            || only_reads(&call.name)
        {
            return;
        }
        let is_harmless = HARMLESS.iter().any(|start| call.name.starts_with(start))
            && !call.name.contains("Informer");
        let is_of_client = |atom| {
            matches!(
                self.handle_of(atom),
                Some(
                    Handle::Manager(_)
                        | Handle::Client(_)
                        | Handle::Resource(..)
                        | Handle::Dynamic(..)
                )
            )
        };
        let is_listed = match receivers.atoms().any(is_of_client) {
            true => !is_harmless,
            false => {
                receivers.atoms().any(|it| self.is_of_model(it))
                    || self.is_given_client(call)
                        && receivers.atoms().all(|it| self.handle_of(it).is_none())
            }
        };
        if is_listed {
            self.note_gap(call.at, Gap::Library);
        }
    }

    /// A model need not declare the methods that only set an option.
    pub(super) fn is_setter_of_model(&self, receiver: Atom, method: &str) -> bool {
        self.is_of_model(receiver) && (method.starts_with("With") || method.starts_with("Set"))
    }

    /// The literal of a struct.
    pub(crate) fn note_literal(
        &mut self,
        of: TypeId,
        literal: &'a Literal,
        fields: &[(Name, Value<'a>)],
        at: Place,
    ) {
        let Named::Library(_, name) = self.named(of) else {
            return;
        };
        if name == "Container" {
            self.note_container(literal, fields, at);
        }
        for ((field, value), (_, source)) in fields.iter().zip(&literal.elements) {
            if name.starts_with("OwnerReference") {
                self.owner_field(field, Some(source), *value, at);
            } else if self.library.facts[of].reach > Reach::Client && !self.is_kind(of) {
                self.note_field(*value, at);
            }
        }
    }

    /// `owner.field = source`
    pub(crate) fn note_assignment(
        &mut self,
        owner: &'a Expression,
        field: Name,
        source: Option<&'a Expression>,
        value: Value<'a>,
        at: Place,
    ) {
        self.owner_field(&field, source, value, at);
        if value.atoms().any(|atom| self.is_client(atom))
            && !matches!(owner, Expression::Call(_))
            && self.import(owner).is_none()
        {
            let owners = self.evaluate(owner);
            if owners
                .atoms()
                .all(|atom| matches!(atom, Atom::Data | Atom::Zero))
            {
                self.note_field(value, at);
            }
        }
    }

    fn note_field(&mut self, value: Value<'a>, at: Place) {
        if value
            .atoms()
            .any(|atom| self.is_client(atom) && self.handle_of(atom) != Some(Handle::Context))
        {
            self.note_gap(at, Gap::Library);
        }
        self.hand_over_methods(value);
    }

    /// Takes it that a library may call each exported method of a value that the repository does not.
    fn hand_over_methods(&mut self, value: Value<'a>) {
        self.for_each(value, |engine, atom| {
            let own = engine.declaration_of(atom).filter(|it| {
                engine.code.library_of(it.file).is_none() && !engine.is_api_object(atom)
            });
            let (Some(declared), Some(id)) = (own, engine.type_of(atom)) else {
                return;
            };
            engine
                .library
                .handed
                .values
                .insert((atom, engine.context_id()));
            for method in engine.code.methods(declared) {
                if engine.library.handed.methods.contains(&(id, method.name)) {
                    let clause = format!(
                        "a library calls `{}.{}`, as it may",
                        declared.name, method.name
                    );
                    let term = engine.term(Term::Whether(clause.as_str().into()));
                    let (is_called, methods) = (
                        engine.test_term(term).if_true,
                        engine.own_methods(atom, method.name),
                    );
                    engine.under(is_called, |engine| {
                        engine.call_all_later(methods, &[], false)
                    });
                }
            }
        });
    }

    /// At a fixed point, finds the methods that only a library can be calling. Says whether there are new ones.
    pub(crate) fn find_methods_for_libraries(&mut self) -> bool {
        let mut stale = Vec::new();
        for &(atom, context) in &self.library.handed.values {
            let (Some(declared), Some(id)) = (self.declaration_of(atom), self.type_of(atom)) else {
                continue;
            };
            let idle = self
                .code
                .methods(declared)
                .filter(|it| is_exported(it.name) && !self.is_called(it));
            stale.extend(
                idle.map(|it| (context, (id, it.name)))
                    .filter(|(_, method)| !self.library.handed.methods.contains(method)),
            );
        }
        for (context, method) in &stale {
            self.library.handed.methods.insert(*method);
            self.make_stale(*context);
        }
        !stale.is_empty()
    }
}

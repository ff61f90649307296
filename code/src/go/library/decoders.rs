//! Structs that a library fills in: from a file, from flags and variables, or from run-time data.
//!
//! A struct remembers its source, and a field takes its value from there when it is read.

use super::Handle;
use crate::conditions::{Arity, Guard, Operation, Term, TermId};
use crate::go::engine::{
    Atom, Cell, Engine, Invocation, Named, ObjectId, Origin, Results, Sort, Value, Written, fields,
};
use crate::go::syntax::{Expression, Field, Name, Type};

/// The keys of tags that name a field in a file.
const FILE_TAGS: [&str; 2] = ["json", "yaml"];
/// Those that name a flag or a key, and those that name a variable.
const KEY_TAGS: [&str; 4] = ["mapstructure", "koanf", "long", "name"];
const VARIABLE_TAGS: [&str; 2] = ["env", "envconfig"];
const DEFAULT_TAGS: [&str; 3] = ["default", "envDefault", "env-default"];

/// The first of these tags that a field has, up to a comma.
fn tag<'f>(field: &'f Field, keys: &[&str]) -> Option<&'f str> {
    let mut values = keys
        .iter()
        .filter_map(|key| field.tagged(key)?.split(',').next());
    values.find(|value| !value.is_empty())
}

impl<'a> Engine<'a> {
    /// A call of a library that is not modelled, which may write through its arguments.
    pub(super) fn decode(&mut self, call: Invocation<'a, '_>) -> Option<Results<'a>> {
        let is_decoder = ["Unmarshal", "Decode"]
            .iter()
            .any(|it| call.name.contains(it));
        if is_decoder {
            let input = call
                .arguments
                .iter()
                .find(|it| it.atoms().any(|atom| matches!(atom, Atom::Setting(_))));
            return self.decode_from(input.copied().unwrap_or(Value::DATA), call);
        }
        for argument in call.raw {
            // What a library is handed for its methods, it does not fill in.
            let is_data = |(atom, _): &(Atom, Guard)| self.callbacks(*atom, false).is_empty();
            let data = Vec::from_iter(argument.cases().filter(is_data));
            let data = self.values.of(data);
            self.fill(data, Atom::Data);
        }
        None
    }

    /// Decodes `input` into the other arguments of a call, or else into its result.
    pub(super) fn decode_from(
        &mut self,
        input: Value<'a>,
        call: Invocation<'a, '_>,
    ) -> Option<Results<'a>> {
        let decoded = self.map(input, |engine, atom| match atom {
            Atom::Setting(_) => engine.compute_on(Operation::Decode, atom.into()),
            _ => Value::DATA,
        });
        self.for_each(decoded, |engine, source| {
            engine.fill_arguments(call, source)
        });
        // apimachinery's `Decode(data, defaults, into)` gives the object, and the others an error.
        let gives_object = call.name == "Decode" && call.arguments.len() > 1;
        Some(if gives_object { decoded } else { Value::DATA }.into())
    }

    /// A library that fills a struct from the flags and the environment, by its tags.
    pub(super) fn configure(&mut self, call: Invocation<'a, '_>) -> Option<Results<'a>> {
        let prefix = call
            .argument(0)
            .text()
            .filter(|_| call.name == "UnmarshalKey");
        let keys = self.term(Term::Key(prefix.unwrap_or_default(), Arity::One));
        self.fill_arguments(call, Atom::Setting(keys));
        let root = call.argument(0).objects().next().map(Atom::Object);
        Some(
            root.map_or(Atom::Data, |root| self.handle(Handle::Grammar(root)))
                .into(),
        )
    }

    fn fill_arguments(&mut self, call: Invocation<'a, '_>, source: Atom) {
        for (argument, written) in call.raw.iter().zip(&call.syntax.arguments) {
            self.fill(*argument, source);
            // An API object has no cells, so its variable is what changes.
            if let (Atom::Setting(term), Value::One(Atom::Built(id, _) | Atom::Typed(id))) =
                (source, *argument)
                && matches!(self.named(id), Named::Own(_))
                && matches!(written, Expression::Address(_) | Expression::Local(_))
            {
                self.assign(written, Atom::Decoded(term, id).into());
            }
        }
    }

    /// Whether a struct's tags give defaults, as those of a configuration do.
    pub(super) fn has_defaults(&self, atom: Atom) -> bool {
        let all = self.declaration_of(atom).map(fields).unwrap_or_default();
        all.iter().any(|field| tag(field, &DEFAULT_TAGS).is_some())
    }

    /// Has a library write into what a value points to.
    pub(super) fn fill(&mut self, targets: Value<'a>, source: Atom) {
        self.for_each(targets, |engine, target| match target {
            Atom::Pointer(cell) if source == Atom::Data => {
                let here = engine.here();
                engine.overwrite(cell, Value::DATA, here, Guard::TRUE);
            }
            Atom::Pointer(cell) => engine.bind(cell, source.into()),
            Atom::Object(map) if engine.is_map(map) => {
                engine.add_entry(map, Value::DATA, Value::DATA, false)
            }
            Atom::Object(id) if engine.declaration_of(target).is_some() => {
                engine.add(Cell::Source(id), source.into())
            }
            _ => {}
        });
    }

    /// Gives a field of an object what the object's sources have for it.
    pub(crate) fn decode_field(
        &mut self,
        object: ObjectId,
        declared: Written<'a>,
        field: &'a Field,
    ) {
        let sources = self.gather(Cell::Source(object));
        if sources.is_empty()
            || matches!(declared.0, Type::Function(_))
            || field.tagged("json") == Some("-")
        {
            return;
        }
        let (cell, of_type) = (
            self.cell(Cell::Field(object, field.name)),
            self.resolve(declared),
        );
        let own_sort = of_type
            .filter(|id| matches!(self.named(*id), Named::Own(_)))
            .map(|id| self.sort(id));
        let is_pointer = matches!(declared.0, Type::Pointer(_));
        for (source, when) in sources.cases() {
            let value = match (source, of_type, own_sort) {
                (_, _, Some(Sort::Interface)) => continue,
                (_, Some(id), _) if self.is_client_type(id) => continue,
                (Atom::Data, _, Some(Sort::Struct)) if is_pointer && field.tag.is_none() => {
                    continue;
                }
                (_, Some(id), Some(Sort::Struct)) => {
                    let (inner, is_there) = self.inner_source(source, field);
                    let made = self.allocate(id, Origin::Inside(object, field.name));
                    let made = self.values.gate(made.into(), is_there);
                    let all = self.read(cell);
                    for nested in all.objects().chain(made.objects().filter(|_| is_pointer)) {
                        let nested = self.cell(Cell::Source(nested));
                        self.overwrite(nested, inner.into(), when, Guard::TRUE);
                    }
                    if is_pointer { made } else { continue }
                }
                (Atom::Setting(term), ..) => self.field_setting(term, declared, field, Value::None),
                _ => self.any(declared),
            };
            self.overwrite(cell, value, when, Guard::FALSE);
        }
    }

    /// A field of a setting that is a struct with no cells.
    pub(crate) fn decoded_field(
        &mut self,
        term: TermId,
        declared: Written<'a>,
        field: &'a Field,
    ) -> Value<'a> {
        if field.is_embedded {
            return self.inner_source(Atom::Setting(term), field).0.into();
        }
        let zero = self.zero(declared, None);
        self.field_setting(term, declared, field, zero)
    }

    /// The source of a struct within another, and when it is there.
    fn inner_source(&mut self, outer: Atom, field: &'a Field) -> (Atom, Guard) {
        let Atom::Setting(term) = outer else {
            return (outer, Guard::TRUE);
        };
        if let Term::Key(prefix, _) = self.values.circuit.terms[term] {
            let is_flat = field.is_embedded
                || ["cmd", "embed", "group"]
                    .iter()
                    .any(|it| field.tagged(it).is_some());
            let key = if is_flat {
                prefix
            } else {
                key_of(prefix, field)
            };
            return (
                Atom::Setting(self.term(Term::Key(key, Arity::One))),
                Guard::TRUE,
            );
        } else if field.is_embedded && tag(field, &FILE_TAGS).is_none() {
            return (outer, Guard::TRUE);
        }
        let inner = self.in_file(term, field);
        (
            inner,
            self.compare(Operation::IsPresent, inner.into(), Atom::Nil.into())
                .if_true,
        )
    }

    fn in_file(&mut self, outer: TermId, field: &Field) -> Atom {
        let key = Atom::text(tag(field, &FILE_TAGS).unwrap_or(&field.name));
        let inner = self.compute(Operation::Index, Atom::Setting(outer).into(), key.into());
        inner.atoms().next().unwrap_or(Atom::Data)
    }

    fn field_setting(
        &mut self,
        outer: TermId,
        declared: Written<'a>,
        field: &'a Field,
        mut default: Value<'a>,
    ) -> Value<'a> {
        let arity = match self.underlying(declared).0 {
            Type::Named { name, .. } if *name == "bool" => Arity::Switch,
            Type::List(_) | Type::Map(_) => Arity::Many,
            _ => Arity::One,
        };
        let Term::Key(prefix, _) = self.values.circuit.terms[outer] else {
            return match self.in_file(outer, field) {
                Atom::Setting(term) => self.setting(term, arity, default),
                lost => lost.into(),
            };
        };
        // sethvargo/go-envconfig writes `env:"NAME, default=value"`.
        let inline = || {
            field
                .tagged("env")?
                .split_once("default=")
                .map(|(_, value)| value)
        };
        let written = DEFAULT_TAGS
            .iter()
            .find_map(|key| field.tagged(key))
            .or_else(inline);
        default = match (written, arity) {
            (None, _) => default,
            (Some(text), _) if text.contains('$') => Value::DATA,
            (Some(text), Arity::Switch) => Atom::Bool(text == "true").into(),
            (Some(text), Arity::Many) => self.compute(
                Operation::Split,
                Atom::text(text).into(),
                Atom::text(",").into(),
            ),
            (Some(text), Arity::One) => Atom::text(text).into(),
        };
        let variable = tag(field, &VARIABLE_TAGS).map(Name::from);
        for key in variable.into_iter().chain([key_of(prefix, field)]) {
            let term = self.term(Term::Key(key, arity));
            default = self.setting(term, arity, default);
        }
        default
    }
}

fn key_of(prefix: Name, field: &Field) -> Name {
    let own = tag(field, &KEY_TAGS).unwrap_or(&field.name);
    format!("{prefix}.{own}").trim_start_matches('.').into()
}

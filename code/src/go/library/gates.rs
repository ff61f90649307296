//! Feature gates, with their defaults.

use super::Handle;
use crate::conditions::{Arity, Term};
use crate::go::engine::{Atom, Cell, Engine, Invocation, Results, Value};
use crate::go::syntax::Name;

impl<'a> Engine<'a> {
    /// A function of a package for feature gates, or a method of its registry.
    pub(super) fn gates_method(&mut self, call: Invocation<'a, '_>) -> Results<'a> {
        let first = call.argument(0);
        Results::from(match call.name.as_str() {
            "Enabled" => self.map(first, |engine, name| match name {
                Atom::Text(name) => engine.feature_gate(name),
                _ => engine.untold("the feature gate", call.at).into(),
            }),
            "Feature" | "Flag" => first,
            "Enable" => {
                first.texts().for_each(|name| self.enable(name));
                Value::DATA
            }
            "Register" | "MustRegister" if let Some(name) = first.text() => {
                let is_on = call
                    .argument(1)
                    .texts()
                    .any(|stage| stage == "StageBeta" || stage == "StageStable");
                self.add(Cell::GateDefault(name), Atom::Bool(is_on).into());
                self.handle(Handle::FeatureGate(name)).into()
            }
            "Add" | "AddVersioned" | "SupportedFeatures" => {
                for map in first.objects() {
                    for name in self.gather(Cell::Keys(map)).texts() {
                        let default = self.gather(Cell::Entry(map, Atom::Text(name)));
                        self.add(Cell::GateDefault(name), default);
                    }
                }
                Value::DATA
            }
            name if name.starts_with("Set") || name.starts_with("AddFlag") => Value::DATA,
            _ => self.handle(Handle::FeatureGates).into(),
        })
    }

    /// A gate that the program turns on itself is off wherever it does not.
    fn enable(&mut self, name: Name) {
        let cell = self.cell(Cell::GateDefault(name));
        self.initialize(cell, Atom::Bool(false).into());
        self.store(cell, Atom::Bool(true).into());
    }

    pub(super) fn feature_gate(&mut self, name: Name) -> Value<'a> {
        let words = format!("feature gate {name}");
        let untold = Atom::Setting(self.term(Term::Untold(words.as_str().into())));
        let (gate, default) = (
            self.term(Term::FeatureGate(name)),
            self.gather(Cell::GateDefault(name)),
        );
        self.setting(gate, Arity::Switch, default.or(untold))
    }
}

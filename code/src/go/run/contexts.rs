//! Which calls of a function are read apart, and which share one reading.

use super::functions::Callable;
use super::{Atom, Cell, Guard, Level, Named, Ref, Run, Value};
use crate::go::library;
use crate::go::syntax::{Function, Local, Type};

/// After this many tuples of arguments a function is told less of each, and after the second
/// number only their types.
const LIMITS: [usize; 2] = [3, 12];
/// The same for a function that has been seen to matter.
const LIMITS_IF_IT_MATTERS: [usize; 2] = [48, 200];

/// A function with one tuple of arguments.
#[derive(Debug)]
pub(super) struct Context<'a> {
    pub function: &'a Function,
    pub parent: Option<usize>,
    pub result: Value<'a>,
    /// The last pass that read it, and under how weak a condition.
    pub read: (usize, Level),
    /// Whether it, or what it calls, reaches the API or builds a rule.
    pub has_effect: bool,
    /// The flags that it binds to what its parameters point to, by slot.
    pub flags: Vec<(usize, Value<'a>)>,
}

/// What is known of all of a function's contexts.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Summary {
    contexts: usize,
    first: usize,
    /// Whether it has an effect, or a result that can decide one.
    matters: bool,
}

/// How much of an argument is forgotten.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Detail {
    /// Constants, and which object it is where only its type can matter.
    Data,
    AllButTypes,
}

impl<'a> Run<'a> {
    pub(super) fn context(&mut self, callable: Callable<'a>, arguments: &[Value<'a>]) -> usize {
        let function = callable.function.0;
        let mut inputs = Vec::from_iter(
            callable
                .receiver
                .into_iter()
                .chain(arguments.iter().copied()),
        );
        inputs.resize(function.parameters, Value::unknown());
        inputs.splice(..0, self.type_arguments(callable, &inputs));
        // Messages would make a context of each caller.
        for input in &mut inputs {
            if input.texts().any(|text| text.contains(' ')) {
                *input = Value::unknown();
            }
        }
        let mut parent = callable.parent;
        let key = self.key(function, parent, &inputs);
        if let Some(known) = self.context_keys.get_index_of(&key) {
            return known;
        }
        let summary = self.summary(function);
        let [exact, detailed] = if summary.matters || parent.is_some() {
            LIMITS_IF_IT_MATTERS
        } else {
            LIMITS
        };
        if summary.contexts >= detailed || self.fuel == 0 {
            inputs
                .iter_mut()
                .for_each(|input| *input = self.widen(*input, Detail::AllButTypes));
        } else if summary.contexts >= exact {
            inputs
                .iter_mut()
                .for_each(|input| *input = self.widen(*input, Detail::Data));
        }
        if summary.contexts >= 2 * LIMITS_IF_IT_MATTERS[1] {
            inputs.fill(Value::unknown());
            parent = parent.map(|parent| self.summary(self.contexts[parent].function).first);
        }
        let key = self.key(function, parent, &inputs);
        let (context, is_new) = self.context_keys.insert_full(key);
        if is_new {
            let first = Summary {
                first: context,
                ..Summary::default()
            };
            self.summaries
                .entry(Ref(function))
                .or_insert(first)
                .contexts += 1;
            self.contexts.push(Context {
                function,
                parent,
                result: Value::none(),
                read: (0, Level::Free),
                has_effect: false,
                flags: Vec::new(),
            });
        }
        context
    }

    fn key(
        &mut self,
        function: &'a Function,
        parent: Option<usize>,
        inputs: &[Value<'a>],
    ) -> Key<'a> {
        Key {
            function: Ref(function),
            parent,
            inputs: self.values.sequence(inputs),
        }
    }

    fn summary(&self, function: &'a Function) -> Summary {
        self.summaries
            .get(&Ref(function))
            .copied()
            .unwrap_or_default()
    }

    /// Notes that the function which is being read has an effect.
    pub(crate) fn note_effect(&mut self) {
        if let Some(context) = self.contexts.get_mut(self.frame.context) {
            context.has_effect = true;
        }
    }

    /// Keeps what a context has given.
    pub(super) fn finish(&mut self, context: usize, results: &[Value<'a>]) {
        let decides = |result: &Value<'a>| {
            let mut atoms = result.atoms().chain(result.rows().flat_map(Value::atoms));
            matches!(
                **result,
                [Atom::Bool(_) | Atom::Int(_) | Atom::Text(_) | Atom::Setting(_)]
            ) || atoms.any(|atom| self.is_kept(atom))
        };
        let matters = self.contexts[context].has_effect || results.iter().any(decides);
        self.contexts[context].result = self.values.tuple(results);
        if let Some(summary) = self
            .summaries
            .get_mut(&Ref(self.contexts[context].function))
        {
            summary.matters |= matters;
        }
    }

    /// Whether it can matter which object or function this is.
    fn is_kept(&self, atom: Atom<'a>) -> bool {
        let Atom::Object(id) = atom else {
            return matches!(atom, Atom::Function(_));
        };
        match self.heap.object(id).named {
            Some(Named::Library(package, _)) => library::reads_fields(package),
            Some(own) => !own.is_data(),
            None => false,
        }
    }

    fn widen(&mut self, value: Value<'a>, detail: Detail) -> Value<'a> {
        let mut widened = Vec::new();
        for atom in value.atoms() {
            widened.push(match atom {
                Atom::Function(_) | Atom::Handle(_) | Atom::Typed(_) => atom,
                _ if detail == Detail::Data
                    && (self.is_kept(atom) || self.is_optional_kind(atom)) =>
                {
                    atom
                }
                Atom::List(rows) | Atom::Rows(rows) => {
                    let elements = rows.iter().flat_map(|row| row.atoms());
                    let flat = elements.map(|atom| {
                        if atom.rows().is_some() {
                            Atom::Unknown
                        } else {
                            atom
                        }
                    });
                    let element = self.values.set(flat);
                    let element = self.widen(element, detail);
                    self.values.rows([element])[0]
                }
                _ => self.type_of(atom).map_or(Atom::Unknown, Atom::Typed),
            });
        }
        self.values.set(widened)
    }

    /// The value, with only the type of each struct that is only data.
    pub(super) fn without_data(&mut self, value: Value<'a>) -> Value<'a> {
        let atoms = Vec::from_iter(value.atoms().map(|atom| match self.type_of(atom) {
            Some(named) if named.is_data() && !self.is_optional_kind(atom) => Atom::Typed(named),
            _ => atom,
        }));
        self.values.set(atoms)
    }

    fn is_optional_kind(&self, atom: Atom<'a>) -> bool {
        matches!(atom, Atom::Object(id) if Guard::level(self.heap.object(id).guard) >= Level::Option)
            && self.is_api_object(atom)
    }

    /// Those in brackets, then those of the receiver's type, then those that the arguments imply.
    fn type_arguments(&mut self, callable: Callable<'a>, inputs: &[Value<'a>]) -> Vec<Value<'a>> {
        let (variables, count) = (
            &callable.function.0.variables,
            callable.function.0.type_parameters,
        );
        let mut types = callable.type_arguments.to_vec();
        types.resize(count, Value::none());
        for (index, bound) in types.iter_mut().enumerate() {
            let receivers = callable.receiver.unwrap_or_default().objects();
            let stored = receivers.map(|id| self.heap.read(Cell::TypeArgument(id, index)));
            *bound = bound.or(self.values.join_all(stored));
        }
        for (variable, input) in variables[count..]
            .iter()
            .zip(inputs)
            .take_while(|_| count > 0)
        {
            let (declared, example) = match variable.declared.as_ref().map(Type::pointee) {
                Some(Type::List(element)) => {
                    (Some(element.pointee()), self.values.join_all(input.rows()))
                }
                declared => (declared, *input),
            };
            if let Some(Type::Parameter(Local { depth: 0, slot })) = declared {
                types[*slot] = types[*slot].or(self.as_type(example));
            }
        }
        for (slot, variable) in variables[..count].iter().enumerate() {
            if let Some(Type::Parameter(same)) = variable.declared {
                types[slot] = types[slot].or(types[same.slot]);
                types[same.slot] = types[same.slot].or(types[slot]);
            }
        }
        types
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Key<'a> {
    function: Ref<'a, Function>,
    parent: Option<usize>,
    /// The type arguments, the receiver and the arguments.
    pub inputs: &'a [Value<'a>],
}

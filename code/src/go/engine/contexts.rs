//! Which calls of a function are analysed apart, and which share one context.

use std::ops::{Index, IndexMut};

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::origins::OriginId;
use super::outcome::Record;
use super::widen::{Detail, MAX_ROWS, named_contexts, object_contexts};
use super::{AddressId, Atom, Cell, CellId, Engine, Place, Ref, Value, Written};
use crate::conditions::Guard;
use crate::go::syntax::{Function, Local, Loop, Type};
use crate::table::{Interner, Table, id};

id!(pub(crate) ContextId);
id!(pub(crate) ScopeId);
id!(pub(crate) CallableId);

pub(super) type Inputs<'a> = SmallVec<[Value<'a>; 6]>;

/// A function as a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Callable<'a> {
    pub function: Ref<'a, Function>,
    /// The scope that a function literal was made in.
    pub parent: Option<ScopeId>,
    pub receiver: Option<Atom>,
    pub type_arguments: Vec<Value<'a>>,
}

impl<'a> Callable<'a> {
    pub(super) fn new(function: &'a Function) -> Self {
        Self {
            function: Ref(function),
            parent: None,
            receiver: None,
            type_arguments: Vec::new(),
        }
    }
}

/// A context, or one row of a table that a loop in it goes through.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scope<'a> {
    pub context: ContextId,
    /// The scope around a row.
    pub outer: Option<ScopeId>,
    /// How many loops lie around it.
    pub depth: usize,
    /// Those of its arguments and rows that may say which resource a call is about.
    pub names: Value<'a>,
}

#[derive(Debug)]
pub(super) struct Context<'a> {
    pub function: &'a Function,
    pub parent: Option<ScopeId>,
    pub origin: OriginId,
    pub scope: ScopeId,
    /// The first of its cells: its inputs, its results, and what it writes through its receiver.
    cells: CellId,
    /// When it is called.
    pub called: Guard,
    /// When an error that it returns ends the program.
    pub is_fatal: Guard,
    /// How often it has been analysed.
    pub analyses: u32,
    pub is_stale: bool,
    pub is_running: bool,
    pub is_root: bool,
    /// Whether some path through it ends the program, and whether all do.
    pub may_exit: bool,
    pub must_exit: bool,
    /// Whether it, or what it calls, calls the API.
    pub has_effect: bool,
    /// Whether it changes the address of an object that it is given.
    pub moves_argument: bool,
    pub callers: Vec<ContextId>,
    rows: usize,
    pub record: Record,
}

impl Context<'_> {
    pub(super) fn input_count(&self) -> usize {
        self.function.type_parameters + self.function.parameters
    }

    pub(super) fn input(&self, index: usize) -> CellId {
        self.cells.plus(index)
    }

    /// A global's initializer has the global as its result.
    pub(super) fn result(&self, index: usize) -> CellId {
        self.cells.plus(self.input_count() + 1 + index)
    }

    pub(super) fn receiver(&self) -> CellId {
        self.cells.plus(self.input_count())
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Key<'a> {
    function: Ref<'a, Function>,
    parent: Option<ScopeId>,
    origin: OriginId,
    inputs: Inputs<'a>,
    /// The call, if a helper is to hand back a boolean. Its guards alone tell it from another's.
    at: Option<Place>,
}

/// How many contexts a function has.
#[derive(Debug, Default)]
struct Counts {
    all: usize,
    with_objects: usize,
    /// Those that only names tell apart, which are not among the others.
    with_names: usize,
}

#[derive(Debug, Default)]
pub(super) struct Contexts<'a> {
    pub all: Table<ContextId, Context<'a>>,
    pub scopes: Table<ScopeId, Scope<'a>>,
    pub callables: Interner<CallableId, Callable<'a>>,
    by_key: FxHashMap<Key<'a>, ContextId>,
    counts: FxHashMap<(Ref<'a, Function>, OriginId), Counts>,
    rows: FxHashMap<(ScopeId, usize, [Value<'a>; 2]), ScopeId>,
    /// Each callee with each of its callers.
    edges: FxHashSet<[ContextId; 2]>,
}

impl<'a> Index<ContextId> for Contexts<'a> {
    type Output = Context<'a>;

    fn index(&self, id: ContextId) -> &Context<'a> {
        &self.all[id]
    }
}

impl IndexMut<ContextId> for Contexts<'_> {
    fn index_mut(&mut self, id: ContextId) -> &mut Self::Output {
        &mut self.all[id]
    }
}

impl<'a> Contexts<'a> {
    pub(super) fn is_called(&self, function: &'a Function) -> bool {
        self.counts.contains_key(&(Ref(function), OriginId::OWN))
    }

    pub(super) fn note_caller(&mut self, callee: ContextId, caller: ContextId) {
        if self.all[callee].callers.last() != Some(&caller) && self.edges.insert([callee, caller]) {
            self.all[callee].callers.push(caller);
        }
    }
}

impl<'a> Engine<'a> {
    pub(super) fn function_atom(&mut self, callable: Callable<'a>) -> Atom {
        Atom::Function(self.contexts.callables.intern(callable))
    }

    /// The context for a call. `inputs` are widened as far as that context needs.
    pub(super) fn context(
        &mut self,
        function: &'a Function,
        parent: Option<ScopeId>,
        origin: OriginId,
        inputs: &mut Inputs<'a>,
        at: Option<Place>,
    ) -> ContextId {
        let is_open = |input: &Value| {
            [true, false]
                .iter()
                .all(|it| input.contains(Atom::Bool(*it)))
        };
        let at = at.filter(|_| function.results.len() == 1 && inputs.iter().any(is_open));
        let mut key = Key {
            function: Ref(function),
            parent,
            origin,
            inputs: Inputs::new(),
            at,
        };
        if inputs
            .iter()
            .flat_map(|it| it.atoms())
            .any(|atom| self.has_name(atom))
        {
            key.inputs
                .extend(inputs.iter().map(|input| self.distinctive(*input)));
            if let Some(known) = self.contexts.by_key.get(&key) {
                return *known;
            }
            let counts = self
                .contexts
                .counts
                .entry((Ref(function), origin))
                .or_default();
            if counts.with_names < named_contexts(function) {
                counts.with_names += 1;
                return self.new_context(key);
            }
        }
        for (detail, limit) in Detail::levels(function) {
            key.inputs.clear();
            key.at = at.filter(|_| detail == Detail::Exact);
            for input in inputs.iter_mut().filter(|_| detail != Detail::Nothing) {
                if detail == Detail::Kinds {
                    *input = self.map(*input, |engine, atom| engine.widen(atom, false).into());
                }
                let nameless = self.without_names(*input);
                let told = self.distinctive(nameless);
                let is_told = |atom: &Atom| detail == Detail::Exact || !self.may_be_shared(*atom);
                let kept = SmallVec::<[_; 8]>::from_iter(told.atoms().filter(is_told));
                key.inputs.push(if kept.len() == told.len() {
                    told
                } else {
                    self.values.set(kept)
                });
            }
            if let Some(known) = self.contexts.by_key.get(&key) {
                return *known;
            }
            let has_objects = key
                .inputs
                .iter()
                .flat_map(|it| it.atoms())
                .any(|it| self.may_be_shared(it));
            let counts = self
                .contexts
                .counts
                .entry((Ref(function), origin))
                .or_default();
            if counts.all < limit
                && !(has_objects && counts.with_objects >= object_contexts(function))
            {
                counts.all += 1;
                counts.with_objects += usize::from(has_objects);
                break;
            }
        }
        self.new_context(key)
    }

    fn new_context(&mut self, key: Key<'a>) -> ContextId {
        let function = key.function.0;
        let cells =
            function.type_parameters + function.parameters + 1 + function.results.len().max(1);
        let id = self.contexts.all.push(Context {
            function,
            parent: key.parent,
            origin: key.origin,
            scope: ScopeId::default(),
            cells: self.heap.new_cells(cells),
            called: Guard::TRUE,
            is_fatal: Guard::TRUE,
            analyses: 0,
            is_stale: true,
            is_running: false,
            is_root: false,
            may_exit: false,
            must_exit: false,
            has_effect: false,
            moves_argument: false,
            callers: Vec::new(),
            rows: 0,
            record: Record::default(),
        });
        let names = self.names_in(key.parent, &key.inputs);
        self.contexts[id].scope = self.contexts.scopes.push(Scope {
            names,
            context: id,
            outer: None,
            depth: 0,
        });
        self.contexts.by_key.insert(key, id);
        if self.is_last_pass() {
            self.open_guards(id);
        }
        id
    }

    fn names_in(&mut self, outer: Option<ScopeId>, values: &[Value<'a>]) -> Value<'a> {
        let inherited = outer
            .map(|outer| self.contexts.scopes[outer].names)
            .unwrap_or_default();
        let mut own = Vec::from_iter(
            values
                .iter()
                .flat_map(|it| it.atoms())
                .filter(|atom| self.is_name(*atom)),
        );
        own.iter_mut()
            .for_each(|atom| *atom = self.without_name(*atom));
        self.values.set(inherited.atoms().chain(own))
    }

    fn open_guards(&mut self, id: ContextId) {
        let (context, circuit) = (&mut self.contexts[id], &mut self.values.circuit);
        if !context.is_root {
            (context.called, context.is_fatal) = (circuit.called(), circuit.any());
        }
    }

    /// Has each context analysed once more if it is still called, now with guards.
    pub(super) fn start_last_pass(&mut self) {
        self.values.circuit.is_on = true;
        let mut left = Vec::from_iter(
            self.contexts
                .all
                .ids()
                .filter(|id| self.contexts[*id].has_effect),
        );
        while let Some(id) = left.pop() {
            for caller in self.contexts[id].callers.clone() {
                if !std::mem::replace(&mut self.contexts[caller].has_effect, true) {
                    left.push(caller);
                }
            }
        }
        for id in self.contexts.all.ids() {
            self.contexts[id].is_stale = true;
            self.open_guards(id);
        }
    }

    /// The atoms of a value that make a context of their own. Callers share one for the rest.
    pub(super) fn distinctive(&mut self, value: Value<'a>) -> Value<'a> {
        match value {
            Value::One(atom) if self.is_distinctive(atom) => self.as_key(atom).into(),
            Value::Many(_) => {
                let kept = value
                    .atoms()
                    .filter(|atom| self.is_distinctive(*atom))
                    .map(|atom| self.as_key(atom));
                let kept = SmallVec::<[_; 8]>::from_iter(kept);
                self.values.set(kept)
            }
            _ => Value::None,
        }
    }

    pub(super) fn is_distinctive(&self, atom: Atom) -> bool {
        match atom {
            Atom::Error(failure) => failure.is_not_served,
            Atom::Data | Atom::Lost | Atom::Library(_) | Atom::Key(AddressId::UNKNOWN) => false,
            Atom::Element(element) => match self.values.elements[element] {
                Atom::Object(id) if self.objects.all[id].is_plain => false,
                Atom::Typed(id) => self.is_kind(id),
                inner => self.is_distinctive(inner),
            },
            _ => !atom.is_unset(),
        }
    }

    /// Whether callers that differ in such an atom lose little by sharing a context.
    fn may_be_shared(&self, atom: Atom) -> bool {
        match atom {
            Atom::Element(element) => self.may_be_shared(self.values.elements[element]),
            Atom::Object(_) => !self.is_api_object(atom),
            Atom::Typed(id) => !self.is_kind(id),
            _ => matches!(
                atom,
                Atom::Function(_) | Atom::Bool(_) | Atom::Pointer(_) | Atom::Key(_)
            ),
        }
    }

    /// The scope for one row of a loop, which is the present one if there have been too many.
    pub(super) fn row_scope(&mut self, repeated: &Loop, row: [Value<'a>; 2]) -> ScopeId {
        let (outer, context) = (self.frame.scope, self.frame.context);
        let row = row.map(|part| self.distinctive(part));
        let names = self.names_in(Some(outer), &row);
        let Contexts {
            rows, scopes, all, ..
        } = &mut self.contexts;
        if let Some(known) = rows.get(&(outer, repeated.start, row)) {
            return *known;
        } else if row == [Value::None; 2] || all[context].rows >= MAX_ROWS {
            return outer;
        }
        all[context].rows += 1;
        let scope = scopes.push(Scope {
            context,
            outer: Some(outer),
            depth: repeated.depth,
            names,
        });
        rows.insert((outer, repeated.start, row), scope);
        scope
    }

    /// Those in brackets, then those of the receiver's type, then those that the arguments imply.
    pub(super) fn type_arguments(
        &mut self,
        callable: &Callable<'a>,
        arguments: &[Value<'a>],
    ) -> Inputs<'a> {
        let Function {
            variables,
            type_parameters: count,
            ..
        } = callable.function.0;
        let mut types = Inputs::from_slice(&callable.type_arguments);
        types.resize(*count, Value::None);
        if let Some(Atom::Object(receiver)) = callable.receiver {
            for (index, bound) in types.iter_mut().enumerate() {
                let stored = self.gather(Cell::TypeArgument(receiver, index));
                *bound = bound.or(self.types_of(stored));
            }
        }
        for (variable, argument) in variables[*count..].iter().zip(arguments) {
            if let Some(Type::Function(parameters)) = &variable.declared {
                for (index, parameter) in parameters.iter().enumerate() {
                    if let Type::Parameter(Local { depth: 0, slot }) = parameter.pointee() {
                        types[*slot] = types[*slot].or(self.parameter_types(*argument, index));
                    }
                }
            }
            let (declared, example) = match variable.declared.as_ref().map(Type::pointee) {
                Some(Type::List(element)) => (Some(element.pointee()), self.elements(*argument)),
                declared => (declared, *argument),
            };
            if let Some(Type::Parameter(Local { depth: 0, slot })) = declared {
                types[*slot] = types[*slot].or(self.types_of(example));
            }
        }
        for (slot, variable) in variables[..*count].iter().enumerate() {
            if let Some(Type::Parameter(same)) = variable.declared {
                types[slot] = types[slot].or(types[same.slot]);
                types[same.slot] = types[same.slot].or(types[slot]);
            }
        }
        types
            .into_iter()
            .map(|bound| bound.or(Atom::Data))
            .collect()
    }

    /// The types with which some functions declare one of their parameters.
    fn parameter_types(&mut self, functions: Value<'a>, index: usize) -> Value<'a> {
        let examples = self.map(functions, |engine, atom| {
            let Atom::Function(id) = atom else {
                return Value::None;
            };
            let callable = &engine.contexts.callables[id];
            let function = callable.function.0;
            let first = function.type_parameters + usize::from(callable.receiver.is_some());
            match function
                .variables
                .get(first + index)
                .and_then(|it| it.declared.as_ref())
                .map(Type::pointee)
            {
                Some(declared @ Type::Named { .. }) => engine.any(Written(declared, function.file)),
                _ => Value::None,
            }
        });
        self.types_of(examples)
    }
}

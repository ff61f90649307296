//! Calls of the repository's own functions.

use std::mem;

use super::contexts::{Callable, CallableId, ContextId, Inputs, ScopeId};
use super::outcome::{Edge, Record};
use super::statements::State;
use super::{AddressId, Atom, Engine, Place, Results, Value, Written};
use crate::conditions::Guard;
use crate::go::syntax::{Expression, FileId, Function, Label, Local, Type};

/// A call that is nested deeper than this waits on the worklist, so that the stack stays small.
const MAX_DEPTH: usize = 400;

/// A context that keeps growing waits on the worklist too, to take in several callers at once.
const MAX_EAGER_ANALYSES: u32 = 3;

/// How many paths have left a function so far, and how.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Ends {
    /// Also the jumps out of a block.
    pub successes: usize,
    /// With an error.
    pub failures: usize,
    /// By ending the program.
    pub exits: usize,
    /// The calls so far that reach the API.
    pub effects: usize,
}

/// A context that is being analysed.
#[derive(Debug, Default)]
pub(super) struct Frame<'a> {
    pub context: ContextId,
    /// The number of this analysis of it.
    pub analysis: u32,
    pub file: FileId,
    pub scope: ScopeId,
    pub state: State<'a>,
    /// When the branches around the present point may not be taken.
    pub otherwise: Guard,
    /// The states that wait at a label further on.
    pub jumps: Vec<(Label, State<'a>)>,
    /// The slot of each running loop's index, with the element that it stands at.
    pub indices: Vec<(usize, Atom)>,
    /// The product of the rows of the loops that are running.
    pub rows: usize,
    pub ends: Ends,
    /// Whether the present statement ends the program.
    pub is_exiting: bool,
    /// What the last method that was called has written through its receiver.
    pub written_receiver: Value<'a>,
    /// Whether the last function that was called has changed the address of an argument.
    pub has_moved_argument: bool,
    /// The offset at which the present call ends.
    pub call: usize,
    pub record: Record,
}

impl<'a> Engine<'a> {
    /// Calls `main`, an `init` or a global's initializer.
    pub(super) fn call_root(&mut self, function: &'a Function) -> ContextId {
        let origin = self.origin_of_root(function);
        let id = self.context(function, None, origin, &mut Inputs::new(), None);
        let context = &mut self.contexts[id];
        (context.is_root, context.called, context.is_fatal) = (true, Guard::TRUE, Guard::TRUE);
        self.analyse_if_stale(id);
        id
    }

    /// `arguments` has a slice in the place of a variadic parameter.
    pub(crate) fn call_function(
        &mut self,
        id: CallableId,
        arguments: &[Value<'a>],
        at: Place,
    ) -> Results<'a> {
        let callable = self.contexts.callables[id].clone();
        let mut arguments = self.fit(&callable, arguments);
        // Each kind has its own context, so that what a helper derives from one stays with it.
        let has_kinds = |value: &Value| {
            let mut kinds = value
                .atoms()
                .filter(|it| self.is_api_object(*it))
                .map(kind_of);
            kinds
                .next()
                .is_some_and(|first| kinds.any(|other| other != first))
        };
        let Some(index) = arguments.iter().position(has_kinds) else {
            return self.call_context(&callable, &arguments, at);
        };
        let mut all = Results::none();
        if self.code.library_of(callable.function.0.file).is_some() {
            arguments[index] = self
                .values
                .filter(arguments[index], |atom| !atom.is_unset());
        }
        for (alike, guard) in self.by_kind(arguments[index]) {
            arguments[index] = alike;
            let results = self.under(guard, |engine| {
                engine.call_context(&callable, &arguments, at)
            });
            self.join_results(&mut all, &results, guard);
        }
        all
    }

    /// The atoms of a value, each with when it is there. Objects that differ only in their address stay together.
    pub(crate) fn by_kind(&mut self, value: Value<'a>) -> Vec<(Value<'a>, Guard)> {
        let mut cases = Vec::from_iter(value.cases());
        cases.sort_by_key(|(atom, _)| kind_of(*atom));
        let alike = cases.chunk_by(|(first, _), (second, _)| kind_of(*first) == kind_of(*second));
        Vec::from_iter(alike.map(|alike| match alike {
            [(only, guard)] => ((*only).into(), *guard),
            _ => {
                let together = self.values.of(alike.iter().copied());
                (together, self.values.when(together, |_| true))
            }
        }))
    }

    fn call_context(
        &mut self,
        callable: &Callable<'a>,
        arguments: &[Value<'a>],
        at: Place,
    ) -> Results<'a> {
        let id = self.pass(callable, arguments, Some(at));
        if self.contexts[id].analyses < MAX_EAGER_ANALYSES || self.is_last_pass() {
            self.analyse_if_stale(id);
        }
        let function = callable.function.0;
        let count = function.results.len();
        let mut results =
            Results::from_iter((0..count).map(|index| self.read(self.contexts[id].result(index))));
        if returns_error(function) {
            results.0[count - 1] = self.error_of_call(results.0[count - 1], at);
        }
        if callable
            .receiver
            .is_some_and(|receiver| !matches!(receiver, Atom::Object(_)))
        {
            let written = self.read(self.contexts[id].receiver());
            self.frame.written_receiver = self.values.join(self.frame.written_receiver, written);
        }
        self.frame.is_exiting |= self.contexts[id].must_exit;
        self.frame.has_moved_argument |=
            self.contexts[id].moves_argument && !self.code.is_model(function.file);
        results
    }

    /// Has a library call a function with any arguments. `is_fatal` says that its error ends the program.
    pub(crate) fn call_later(
        &mut self,
        id: CallableId,
        arguments: &[Value<'a>],
        is_fatal: bool,
    ) -> ContextId {
        let callable = self.contexts.callables[id].clone();
        let arguments = self.fit(&callable, arguments);
        let id = self.pass(&callable, &arguments, None);
        if is_fatal {
            self.values
                .circuit
                .connect(self.contexts[id].is_fatal, Guard::TRUE);
        }
        self.worklist
            .extend(self.contexts[id].is_stale.then_some(id));
        id
    }

    pub(crate) fn function_of(&self, atom: Atom) -> Option<&'a Function> {
        let Atom::Function(id) = atom else {
            return None;
        };
        Some(self.contexts.callables[id].function.0)
    }

    /// How many arguments a function takes.
    pub(crate) fn arity(&self, function: Atom) -> Option<usize> {
        let Atom::Function(id) = function else {
            return None;
        };
        let callable = &self.contexts.callables[id];
        Some(callable.function.0.parameters - usize::from(callable.receiver.is_some()))
    }

    /// The receiver and one value for each parameter, with what their declared types add.
    fn fit(&mut self, callable: &Callable<'a>, arguments: &[Value<'a>]) -> Inputs<'a> {
        let function = callable.function.0;
        let mut all = Inputs::from_iter(callable.receiver.map(Value::from));
        all.extend_from_slice(arguments);
        all.resize(function.parameters, Value::DATA);
        for (value, variable) in all
            .iter_mut()
            .zip(&function.variables[function.type_parameters..])
        {
            // A type parameter means something only within the call.
            if let Some(declared) = variable.declared.as_ref().filter(|it| !has_parameter(it)) {
                let declared = Written(declared, function.file);
                let refined = self.refine(*value, declared);
                *value = self.as_declared_kind(refined, declared);
            }
        }
        all
    }

    /// Finds the context of a call, and gives it the arguments.
    fn pass(
        &mut self,
        callable: &Callable<'a>,
        arguments: &[Value<'a>],
        at: Option<Place>,
    ) -> ContextId {
        let function = callable.function.0;
        let mut inputs = match function.type_parameters {
            0 => Inputs::new(),
            _ => self.type_arguments(callable, arguments),
        };
        inputs.extend(arguments.iter().map(|argument| self.keep_errors(*argument)));
        let origin = self.origin_of_call(function, callable.parent, at);
        let id = self.context(function, callable.parent, origin, &mut inputs, at);
        let here = self.here();
        for (index, input) in inputs.into_iter().enumerate() {
            self.put(self.contexts[id].input(index), input, here);
        }
        self.contexts.note_caller(id, self.frame.context);
        if self.contexts[id].may_exit && function.results.is_empty() {
            // Such as `must(err)`.
            arguments
                .iter()
                .for_each(|argument| self.note_fate(*argument, |fate| fate.exits = true));
        }
        if self.is_last_pass() {
            self.values.circuit.connect(self.contexts[id].called, here);
            self.frame.ends.effects += usize::from(self.contexts[id].has_effect);
            self.frame.record.edges.push(Edge {
                callee: id,
                at,
                guard: here,
                point: (self.frame.scope, self.frame.call),
            });
        }
        id
    }

    pub(crate) fn make_stale(&mut self, id: ContextId) {
        if !mem::replace(&mut self.contexts[id].is_stale, true) {
            self.worklist.push(id);
        }
    }

    pub(super) fn analyse_if_stale(&mut self, id: ContextId) {
        let context = &mut self.contexts[id];
        if !context.is_stale {
            return;
        } else if context.is_running || self.depth > MAX_DEPTH {
            return self.worklist.push(id);
        }
        (context.is_stale, context.is_running) = (false, true);
        context.analyses += 1;
        let function = context.function;
        let frame = Frame {
            context: id,
            analysis: context.analyses,
            file: function.file,
            scope: context.scope,
            state: State {
                locals: vec![Value::None; function.variables.len()],
                path: Guard::TRUE,
            },
            rows: 1,
            ..Frame::default()
        };
        let caller = Box::new(mem::replace(&mut self.frame, frame));
        for slot in 0..self.contexts[id].input_count() {
            let input = self.read(self.contexts[id].input(slot));
            self.assign_local(Local { depth: 0, slot }, input);
        }
        self.block(&function.body);
        self.note_fatal_calls();
        let frame = mem::replace(&mut self.frame, *caller);
        self.finish(id, frame);
    }

    fn finish(&mut self, id: ContextId, frame: Frame<'a>) {
        let context = &mut self.contexts[id];
        let Ends {
            successes,
            failures,
            exits,
            ..
        } = frame.ends;
        let returns = successes + failures > 0 || frame.state.is_reachable();
        // Once it has been seen to return, it always may.
        let must_exit = exits > 0 && !returns && (context.must_exit || context.analyses == 1);
        let now_returns = context.must_exit && !must_exit;
        (context.is_running, context.record) = (false, frame.record);
        (context.may_exit, context.must_exit) = (exits > 0, must_exit);
        if now_returns {
            self.make_callers_stale(id);
        }
    }

    pub(super) fn make_callers_stale(&mut self, id: ContextId) {
        for caller in self.contexts[id].callers.clone() {
            self.make_stale(caller);
        }
    }

    /// `return`
    pub(super) fn leave(&mut self, sources: &'a [Expression]) {
        let id = self.frame.context;
        let function = self.contexts[id].function;
        let mut values = match sources {
            [] => Results::from_iter(
                function
                    .named_results
                    .iter()
                    .map(|local| self.local(*local)),
            ),
            _ => self.evaluate_into(sources, function.results.len().max(1)),
        };
        for (value, declared) in values.0.iter_mut().zip(&function.results) {
            *value = self.refine(*value, self.written(declared));
        }
        let is_failure = match (values.0.last_mut(), &function.results[..]) {
            (Some(error), _) if returns_error(function) => {
                *error = self.returned_error(*error);
                let is_failure = !error.contains(Atom::Nil);
                // A model leaves out most ways to fail.
                if self.code.is_model(function.file) {
                    *error = self.values.join(*error, Atom::ERROR.into());
                }
                is_failure
            }
            // A status for `os.Exit`.
            (Some(Value::One(Atom::Int(status))), [_]) => *status != 0,
            _ => false,
        };
        for (index, value) in values
            .0
            .into_iter()
            .enumerate()
            .take(function.results.len().max(1))
        {
            let cell = self.contexts[id].result(index);
            if self.contexts[id].is_root {
                self.initialize(cell, value);
            } else {
                let value = self.keep_errors(value);
                self.put(cell, value, self.frame.state.path);
            }
        }
        if self.contexts[id].is_root && function.name == "main" {
            return self.exit();
        } else if is_failure {
            self.note_fate_of_failed_calls(|fate| fate.is_returned = true);
            self.frame.ends.failures += 1;
        } else {
            self.frame.ends.successes += 1;
        }
        self.frame.state.path = Guard::FALSE;
    }
}

/// An atom without its address.
fn kind_of(atom: Atom) -> Atom {
    match atom {
        Atom::Built(kind, _) => Atom::Built(kind, AddressId::UNKNOWN),
        Atom::Found(kind, _) => Atom::Typed(kind),
        _ => atom,
    }
}

pub(super) fn returns_error(function: &Function) -> bool {
    matches!(function.results.last(), Some(Type::Named { package: None, name, .. }) if *name == "error")
}

fn has_parameter(declared: &Type) -> bool {
    match declared {
        Type::Parameter(_) => true,
        Type::Pointer(inner) | Type::List(inner) | Type::Channel(inner) => has_parameter(inner),
        Type::Map(parts) => has_parameter(&parts[1]),
        _ => false,
    }
}

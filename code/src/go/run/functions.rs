//! Calls of the repository's own functions.

use std::mem;

use super::statements::State;
use super::types::Written;
use super::{Atom, Cell, Guard, Level, Place, Ref, Run, Value};
use crate::go::library::Invocation;
use crate::go::syntax::{Expression, FileId, Function, Local, Type, Variable};

/// A deeper call is read later, from an empty stack.
const MAX_CALL_DEPTH: usize = 64;

/// A function as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Callable<'a> {
    pub function: Ref<'a, Function>,
    /// The context that a function literal was made in.
    pub parent: Option<usize>,
    pub receiver: Option<Value<'a>>,
    pub type_arguments: &'a [Value<'a>],
}

impl<'a> Callable<'a> {
    pub(super) fn new(function: &'a Function) -> Self {
        Self {
            function: Ref(function),
            parent: None,
            receiver: None,
            type_arguments: &[],
        }
    }
}

#[derive(Debug)]
pub(super) struct Deferred<'a> {
    context: usize,
    guard: Option<Guard<'a>>,
}

/// A call that is being read.
#[derive(Debug, Default)]
pub(super) struct Frame<'a> {
    pub context: usize,
    pub file: FileId,
    pub state: State<'a>,
    pub breaks: Vec<State<'a>>,
    pub continues: Vec<State<'a>>,
    /// Tells the turns of the loops that are running apart.
    pub turn: u64,
    pub turns_taken: usize,
    /// A setting that has decided a branch, and so perhaps the result.
    pub decided_by: Option<&'a str>,
    /// The condition that the call lies under.
    guard: Option<Guard<'a>>,
    called_at: Option<Place>,
    results: Vec<Value<'a>>,
}

impl<'a> Run<'a> {
    /// The strongest condition that the present point lies under.
    pub(crate) fn guard(&self) -> Option<Guard<'a>> {
        Guard::stronger(self.frame.guard, self.frame.state.guard)
    }

    /// The outermost call that handed `atom` down to the present function.
    pub(crate) fn handed_down_from(&self, atom: Atom<'a>) -> Option<Place> {
        let frames = [&self.frame].into_iter().chain(self.callers.iter().rev());
        let was_given = |frame: &&Frame<'a>| {
            let arguments = self.context_keys[frame.context].inputs;
            frame.called_at.is_some() && arguments.iter().any(|argument| argument.contains(&atom))
        };
        frames.take_while(was_given).last()?.called_at
    }

    /// The text of the function that is being read.
    pub(crate) fn function_text(&self) -> &'a str {
        let text = self.code.files[self.frame.file].source.text();
        let rest = text
            .get(self.contexts[self.frame.context].function.start..)
            .unwrap_or_default();
        rest.split("\n}").next().unwrap_or(rest)
    }

    pub(super) fn function_value(&mut self, callable: Callable<'a>) -> Value<'a> {
        let (id, _) = self.callables.insert_full(callable);
        self.values.one(Atom::Function(id))
    }

    /// The context that declares a variable.
    fn owner(&self, local: Local) -> Option<usize> {
        (0..local.depth).try_fold(self.frame.context, |context, _| {
            self.contexts[context].parent
        })
    }

    fn variable(&self, local: Local) -> Option<(usize, &'a Variable)> {
        let owner = self.owner(local)?;
        Some((
            owner,
            self.contexts[owner].function.variables.get(local.slot)?,
        ))
    }

    pub(super) fn name_of(&self, local: Local) -> &'a str {
        self.variable(local)
            .map_or("", |(_, variable)| &variable.name)
    }

    pub(super) fn declared(&self, local: Local) -> Option<Written<'a>> {
        Some(self.here(self.variable(local)?.1.declared.as_ref()?))
    }

    pub(super) fn local(&mut self, local: Local) -> Value<'a> {
        match self.variable(local) {
            Some((owner, variable)) if variable.is_captured => {
                self.heap.read(Cell::Captured(owner, local.slot))
            }
            _ => self
                .frame
                .state
                .locals
                .get(local.slot)
                .copied()
                .unwrap_or_default(),
        }
    }

    pub(super) fn set_local(&mut self, local: Local, value: Value<'a>) {
        match self.variable(local) {
            Some((owner, variable)) if variable.is_captured => {
                self.write(Cell::Captured(owner, local.slot), value)
            }
            _ => self
                .frame
                .state
                .locals
                .get_mut(local.slot)
                .into_iter()
                .for_each(|slot| *slot = value),
        }
    }

    pub(super) fn call_unconditionally(&mut self, function: &'a Function) -> Value<'a> {
        let context = self.context(Callable::new(function), &[]);
        self.enter(context, None, None)
    }

    /// `arguments` has a list in the place of a variadic parameter.
    pub(super) fn call_function(
        &mut self,
        callable: Callable<'a>,
        arguments: &[Value<'a>],
        call: Invocation<'a, '_>,
    ) -> Value<'a> {
        let context = self.context(callable, arguments);
        let guard = self.guard_of(callable);
        let result = self.enter(context, guard, Some(call.at));
        if self.contexts[context].has_effect {
            self.note_effect();
        }
        let declared =
            callable.function.0.type_parameters + usize::from(callable.receiver.is_some());
        for (slot, flag) in self.contexts[context].flags.clone() {
            let pointer = slot
                .checked_sub(declared)
                .and_then(|index| call.syntax.arguments.get(index));
            pointer
                .into_iter()
                .for_each(|pointer| self.bind_flag(pointer, flag));
        }
        result
    }

    /// Makes a flag the value of what `pointer` points to, which may be a caller's variable.
    pub(crate) fn bind_flag(&mut self, pointer: &'a Expression, flag: Value<'a>) {
        if let Expression::Local(Local { depth: 0, slot }) = pointer {
            let flags = &mut self.contexts[self.frame.context].flags;
            flags.retain(|(other, _)| other != slot);
            flags.push((*slot, flag));
        }
        self.assign(pointer, flag);
    }

    /// Calls a function once `main` is through, with any arguments.
    pub(crate) fn call_later(&mut self, function: usize) {
        self.note_effect();
        let callable = self.callables[function];
        let (context, guard) = (self.context(callable, &[]), self.guard_of(callable));
        self.deferred.push_back(Deferred { context, guard });
    }

    pub(super) fn call_deferred(&mut self) {
        while let Some(Deferred { context, guard }) = self.deferred.pop_front() {
            self.enter(context, guard, None);
        }
    }

    /// The methods of an object that is only made under an option run only under it.
    fn guard_of(&self, callable: Callable<'a>) -> Option<Guard<'a>> {
        let receivers = callable.receiver.unwrap_or_default().objects();
        let made_under = receivers
            .map(|id| self.heap.object(id).guard)
            .reduce(Guard::weaker);
        Guard::stronger(self.guard(), made_under.flatten())
    }

    /// Reads a context, unless this pass has done so under a condition that is no stronger.
    fn enter(
        &mut self,
        context: usize,
        guard: Option<Guard<'a>>,
        called_at: Option<Place>,
    ) -> Value<'a> {
        let (known, level) = (&mut self.contexts[context], Guard::level(guard));
        if known.read.0 == self.heap.pass && known.read.1 <= level {
            return known.result.or(Value::unknown());
        }
        if self.callers.len() >= MAX_CALL_DEPTH {
            self.deferred.push_back(Deferred { context, guard });
            return known.result.or(Value::unknown());
        }
        known.read = (self.heap.pass, level);
        let function = known.function;
        let mut frame = Frame {
            context,
            file: function.file,
            guard,
            called_at,
            results: vec![Value::none(); function.results.len().max(1)],
            ..Frame::default()
        };
        frame.state.locals = vec![Value::none(); function.variables.len()];
        self.callers.push(mem::replace(&mut self.frame, frame));
        for (slot, input) in self.context_keys[context].inputs.iter().enumerate() {
            let local = Local { depth: 0, slot };
            let declared = self
                .declared(local)
                .filter(|_| slot >= function.type_parameters);
            let input = declared.map_or(*input, |declared| self.refine(*input, declared));
            self.set_local(local, input);
        }
        self.block(&function.body);
        let mut results = mem::take(&mut self.frame.results);
        for (result, declared) in results.iter_mut().zip(&function.results) {
            *result = self.refine(*result, self.here(declared));
        }
        self.frame = self.callers.pop().unwrap_or_default();
        self.finish(context, &results);
        self.contexts[context].result
    }

    /// `return`
    pub(super) fn leave(&mut self, sources: &'a [Expression]) {
        let function = self.contexts[self.frame.context].function;
        let values = match (sources, function.results.as_slice()) {
            ([], _) => function
                .named_results
                .iter()
                .map(|local| self.local(*local))
                .collect(),
            // What is named like an option stays one when a function gives it.
            ([only], [Type::Named { name, .. }]) if &**name == "bool" => {
                let test = self.test(only);
                vec![self.truth(test)]
            }
            _ => self.evaluate_into(sources, self.frame.results.len()),
        };
        let state = self.stop();
        let under_option = state.guard.filter(|guard| guard.level == Level::Option);
        for (index, value) in values
            .into_iter()
            .enumerate()
            .take(self.frame.results.len())
        {
            let value = match (&*value, self.frame.decided_by, under_option) {
                _ if state.is_off() => self.conditional_part(value),
                ([Atom::Bool(_)], _, Some(guard)) => {
                    self.values.setting(guard.setting, Value::unknown())
                }
                ([Atom::Bool(_)], Some(setting), _) => self.values.setting(setting, value),
                _ => value.or(Value::unknown()),
            };
            self.frame.results[index] = self.values.join(self.frame.results[index], value);
        }
    }
}

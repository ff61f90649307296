//! Runs a program from `main` on sets of possible values, and notes each API call that it meets.
//!
//! This is an abstract interpretation, in these terms:
//!
//! - An *atom* is one possibility: a constant, a setting, an object, a function, or run-time data.
//! - A *value* is a set of atoms, each with the [guard](crate::conditions) under which it is there.
//! - A *cell* holds a value that outlives a statement's flow: a field, a global, a parameter. It
//!   only gains atoms.
//! - A *context* is a function with one tuple of arguments. So a helper has the kinds of its
//!   reachable callers, and a `switch` on a constant takes one arm.
//!
//! A context is analysed again whenever a cell that it has read grows, until none does. That ends,
//! because atoms and contexts are finite: [`widen`] is the one place that gives up precision for it.
//! Guards do not change which atoms there are, so they are left out until the fixed point, and one
//! more pass then builds them. A library with a model is read as the repository is. Any other is the
//! business of [`library`](super::library).

mod addresses;
mod assignments;
mod built_ins;
mod calls;
mod collections;
mod comparisons;
mod contexts;
mod errors;
mod expressions;
mod functions;
mod heap;
mod literals;
mod loops;
mod members;
mod objects;
mod order;
mod origins;
mod outcome;
mod statements;
mod statuses;
mod types;
mod value;
mod variables;
mod widen;

use std::mem;

use bumpalo::Bump;
use rustc_hash::{FxHashMap, FxHashSet};

pub(super) use addresses::{Address, AddressId, Subject, variable_in};
pub(super) use calls::{Invocation, Results};
pub(super) use comparisons::Test;
pub(super) use heap::{Cell, CellId};
pub(super) use members::fields;
pub(super) use objects::{ObjectId, Origin};
pub(super) use order::{Entry, EntryKind, Mark};
pub(super) use outcome::{Analysis, Note};
pub(super) use types::{Named, Sort, TypeId, Written};
pub(super) use value::{Atom, Failure, Ref, Value};

pub(super) use super::code::Place;
use super::code::{Code, MainPackage};
use super::library::Library;
use super::syntax::{Function, Loop};
use crate::conditions::Guard;
use addresses::Addresses;
pub(super) use contexts::ContextId;
use contexts::Contexts;
use functions::Frame;
use heap::Heap;
use objects::Objects;
use origins::Origins;
use types::Types;
use value::Values;

pub(super) struct Engine<'a> {
    pub code: &'a Code,
    pub program: &'a MainPackage,
    pub values: Values<'a>,
    pub library: Library,
    pub addresses: Addresses<'a>,
    heap: Heap<'a>,
    objects: Objects<'a>,
    types: Types<'a>,
    contexts: Contexts<'a>,
    origins: Origins<'a>,
    frame: Frame<'a>,
    /// How deep the statements and expressions under way are nested, through all calls.
    depth: usize,
    /// The contexts that are to be analysed.
    worklist: Vec<ContextId>,
    /// The slots of the variables that each loop changes.
    carried: FxHashMap<Ref<'a, Loop>, Vec<usize>>,
    /// The contexts that write to the status of each kind.
    status_writers: FxHashSet<(TypeId, ContextId)>,
    /// The calls that the last pass has made.
    reached: FxHashSet<Place>,
    /// The elements of each slice that the last pass has made, in their order.
    sequences: Vec<Vec<Value<'a>>>,
}

/// What a program asks of the API server, however it is started.
pub(super) fn analyse(code: &Code, program: &MainPackage, with_tasks: bool) -> Analysis {
    let Some(main) = program.package else {
        return Analysis::default();
    };
    let is_named = |function: &Function, name| function.name == name && function.receiver.is_none();
    let packages = code.with_imports(main);
    let files = || packages.iter().flat_map(|package| code.files_of(*package));
    let globals = files().flat_map(|file| &file.syntax.globals);
    let initializers = globals
        .filter(|global| global.has_call)
        .map(|global| &global.initializer);
    let inits = files()
        .flat_map(|file| &file.syntax.functions)
        .filter(|it| is_named(it, "init"));
    // Build tags may choose among several.
    let mains = code.files_of(main).flat_map(|file| &file.syntax.functions);
    let mains = mains.filter(|function| is_named(function, "main"));
    let roots = Vec::from_iter(initializers.chain(inits).chain(mains));

    let arena = Bump::new();
    let mut engine = Engine {
        code,
        program,
        values: Values::new(&arena),
        library: Library::default(),
        addresses: Addresses::default(),
        heap: Heap::default(),
        objects: Objects::default(),
        types: Types::default(),
        contexts: Contexts::default(),
        origins: Origins::default(),
        status_writers: FxHashSet::default(),
        frame: Frame::default(),
        depth: 0,
        worklist: Vec::new(),
        carried: FxHashMap::default(),
        reached: FxHashSet::default(),
        sequences: Vec::new(),
    };
    engine.run_to_fixed_point(&roots);
    while engine.find_methods_for_libraries() {
        engine.run_to_fixed_point(&[]);
    }
    engine.start_last_pass();
    engine.run_to_fixed_point(&roots);
    engine.into_analysis(with_tasks)
}

impl<'a> Engine<'a> {
    fn run_to_fixed_point(&mut self, roots: &[&'a Function]) {
        for function in roots {
            self.call_root(function);
        }
        while !self.worklist.is_empty() {
            let mut round = mem::take(&mut self.worklist);
            // A callee is newer than its caller, which should wait for its results.
            round.sort_unstable_by(|a, b| b.cmp(a));
            round
                .into_iter()
                .for_each(|context| self.analyse_if_stale(context));
        }
    }

    /// Whether values have settled, so that guards are built and calls are noted.
    pub(super) fn is_last_pass(&self) -> bool {
        self.values.circuit.is_on
    }

    /// When the present point of the program is reached.
    pub(super) fn here(&mut self) -> Guard {
        let called = self.contexts[self.frame.context].called;
        self.values.circuit.and(called, self.frame.state.path)
    }

    /// Does something on the paths where `guard` holds as well.
    pub(super) fn under<T>(&mut self, guard: Guard, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.frame.state.path;
        self.frame.state.path = self.values.circuit.and(outer, guard);
        let result = work(self);
        self.frame.state.path = outer;
        result
    }

    /// Joins what `f` gives for each atom, where that atom is there.
    pub(super) fn map(
        &mut self,
        value: Value<'a>,
        mut f: impl FnMut(&mut Self, Atom) -> Value<'a>,
    ) -> Value<'a> {
        if let Value::One(atom) = value {
            return f(self, atom);
        }
        let mut cases = value::Cases::new();
        for (atom, guard) in value.cases() {
            for (result, inner) in f(self, atom).cases() {
                cases.push((result, self.values.circuit.and(guard, inner)));
            }
        }
        self.values.of(cases)
    }

    /// Does something for each atom, on the paths where that atom is there.
    pub(super) fn for_each(&mut self, value: Value<'a>, mut f: impl FnMut(&mut Self, Atom)) {
        for (atom, guard) in value.cases() {
            self.under(guard, |engine| f(engine, atom));
        }
    }

    /// The present context.
    pub(super) fn context_id(&self) -> ContextId {
        self.frame.context
    }

    /// Whether some context is of this function.
    pub(super) fn is_called(&self, function: &'a Function) -> bool {
        self.contexts.is_called(function)
    }

    pub(super) fn place(&self, range: &std::ops::Range<usize>) -> Place {
        Place {
            file: self.frame.file,
            start: range.start,
            end: range.end,
        }
    }
}

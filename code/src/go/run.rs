//! Runs a program from `main` on sets of possible values, and notes each API call that it meets.
//!
//! This is an abstract interpretation. A function is read once for each tuple of arguments, so a
//! helper has the kinds of its reachable callers, and a switch on a constant takes one arm. A
//! loop is read once for each row of its table. Local variables follow the flow; fields, globals
//! and captured variables only gain values, so the program is run again until they stop growing.
//! Source that is not in the repository is the business of [`library`](super::library).

mod calls;
mod conditions;
mod contexts;
mod expressions;
mod functions;
mod heap;
mod members;
mod statements;
mod types;
mod value;

use std::collections::VecDeque;

use bumpalo::Bump;
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

pub(super) use conditions::{Guard, Level, Test};
pub(super) use heap::{Cell, ObjectId};
pub(super) use value::{Atom, Named, Ref, Value};

pub(super) use super::code::Place;
use super::code::{Code, MainPackage, PackageId};
use super::library::Notes;
use super::syntax::{Expression, Function};
use crate::Launch;
use crate::Needs;
use conditions::Wording;
use contexts::{Context, Key, Summary};
use functions::{Callable, Deferred, Frame};
use heap::Heap;
use value::Values;

/// The most passes over the program. If values still grow after the last, the scan is undecided.
const MAX_PASSES: usize = 8;

/// How many expressions a pass may read for each byte of source, before it stops telling a
/// function's callers apart. That keeps the time linear in the program's size.
const FUEL_PER_BYTE: usize = 3;
const MIN_FUEL: usize = 200_000;

type Set<T> = IndexSet<T, FxBuildHasher>;

pub(super) struct Run<'a> {
    pub code: &'a Code,
    pub program: &'a MainPackage,
    pub launch: &'a Launch,
    pub values: Values<'a>,
    pub heap: Heap<'a>,
    pub notes: Notes<'a>,
    callables: Set<Callable<'a>>,
    /// `contexts` is in the same order.
    context_keys: Set<Key<'a>>,
    contexts: Vec<Context<'a>>,
    summaries: FxHashMap<Ref<'a, Function>, Summary>,
    /// What the names in each condition say of it.
    wordings: FxHashMap<Ref<'a, Expression>, Wording<'a>>,
    frame: Frame<'a>,
    callers: Vec<Frame<'a>>,
    /// Functions that a library was handed, and will call once `main` has set everything up.
    deferred: VecDeque<Deferred<'a>>,
    fuel: usize,
}

/// What the program asks of the API server when it is started in this way.
pub(super) fn needs(code: &Code, program: &MainPackage, launch: &Launch) -> Needs {
    let Some(main) = program.package else {
        return Needs::default();
    };
    let arena = Bump::new();
    let mut run = Run {
        code,
        program,
        launch,
        values: Values::new(&arena),
        heap: Heap::default(),
        notes: Notes::default(),
        callables: Set::default(),
        context_keys: Set::default(),
        contexts: Vec::new(),
        summaries: FxHashMap::default(),
        wordings: FxHashMap::default(),
        frame: Frame::default(),
        callers: Vec::new(),
        deferred: VecDeque::new(),
        fuel: 0,
    };
    let packages = code.with_imports(main);
    for _ in 0..MAX_PASSES {
        run.pass(&packages, main);
        if !run.heap.grew_after_read() {
            break;
        }
    }
    Needs {
        is_unsettled: run.heap.grew_after_read(),
        ..run.into_needs()
    }
}

impl<'a> Run<'a> {
    fn pass(&mut self, packages: &[PackageId], main: PackageId) {
        let code = self.code;
        let files = packages.iter().flat_map(|package| code.files_of(*package));
        let bytes: usize = files.clone().map(|file| file.source.text().len()).sum();
        self.fuel = MIN_FUEL + bytes * FUEL_PER_BYTE;
        self.heap.start_pass();
        self.notes.start_pass();
        for file in files {
            let blank = file
                .syntax
                .globals
                .iter()
                .filter(|global| &*global.name == "_");
            let functions = file.syntax.functions.iter();
            let inits = functions
                .filter(|function| &*function.name == "init" && function.receiver.is_none());
            for function in blank.map(|global| &global.initializer).chain(inits) {
                self.call_unconditionally(function);
            }
        }
        // Build tags may choose among several.
        for function in code.files_of(main).flat_map(|file| &file.syntax.functions) {
            if &*function.name == "main" && function.receiver.is_none() {
                self.call_unconditionally(function);
            }
        }
        self.call_deferred();
    }

    pub(super) fn place(&self, range: &std::ops::Range<usize>) -> Place {
        Place {
            file: self.frame.file,
            start: range.start,
            end: range.end,
        }
    }
}

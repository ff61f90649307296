//! The analysis that Python, Rust and shell scripts share.
//!
//! Each language is lowered to one small [`tree`], which is run on sets of possible values. A function is run once for
//! each tuple of arguments. Fields and globals are in one heap, and the program is run again until that stays the same.
//! What a language means by a name, and what its libraries do, is in its [`Language`].

mod calls;
mod code;
mod evaluate;
pub(crate) mod lower;
mod outcome;
mod settings;
pub(crate) mod spelling;
pub(crate) mod tree;
mod value;

use rbacproof_source::Span;
use rustc_hash::{FxHashMap, FxHashSet};
use ustr::Ustr;

use crate::Target;
use crate::conditions::{Circuit, Guard, SubjectId};
use crate::table::{Interner, id};
pub(crate) use calls::{Arguments, Invocation, type_in};
pub(crate) use code::{Code, Item};
pub(crate) use outcome::{Analysis, Outcome};
use tree::{Fate, Path, Place};
pub(crate) use value::{Atom, Type, Value};

/// Each pass carries a value through one more field that is read before it is written.
const MAX_PASSES: usize = 8;

id!(pub(crate) KindId);
id!(pub(crate) RecordId);

/// What differs between the languages.
pub(crate) trait Language: Sync {
    /// What a name stands for that is no local variable.
    fn global(&self, machine: &mut Machine, path: &Path) -> Value;

    /// The value of a call into a library, if the library is known.
    fn call(&self, machine: &mut Machine, call: &Invocation) -> Option<Value>;

    /// Some value of a declared type.
    fn instance(&self, _: &mut Machine, _: &Path) -> Value {
        Value::data()
    }

    /// The value of a member that is not the program's own, if it is known.
    fn member(&self, _: &mut Machine, _: Atom, _: Ustr, _: Place) -> Option<Value> {
        None
    }

    /// Adds the calls that a library makes by itself, once the program has run.
    fn finish(&self, _: &mut Machine) {}
}

/// Whose field a cell of the heap is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Owner {
    Class(Item),
    Module(u32),
    Library,
}

/// What one pass finds, and the next one starts from.
#[derive(Default)]
struct Facts {
    heap: FxHashMap<(Owner, Ustr), Value>,
    /// The classes that may have an instance.
    live: FxHashSet<Item>,
}

/// A function that is being run.
#[derive(Default)]
struct Frame {
    function: Item,
    /// The file in which names are looked up.
    file: u32,
    /// When it is called.
    called: Guard,
    /// When it gets from its start to the present point.
    here: Guard,
    /// The innermost is the last.
    variables: Vec<(Ustr, Value)>,
    result: Value,
    fate: Fate,
    /// Whether the present path has failed. It then gives no value.
    has_failed: bool,
}

/// The analysis of one program.
pub(crate) struct Machine<'c> {
    pub code: &'c Code,
    language: &'c dyn Language,
    pub circuit: Circuit,
    kinds: Interner<KindId, Target>,
    subjects: Interner<SubjectId, Target>,
    records: Interner<RecordId, Vec<(Ustr, Value)>>,
    /// The guard of each outcome of a test, so that it is the same in every pass.
    tested: FxHashMap<(Guard, Place, bool), Guard>,
    earlier: Facts,
    facts: Facts,
    contexts: calls::Contexts,
    frame: Frame,
    /// How many expressions are being evaluated, in all frames.
    depth: usize,
    pub outcome: Outcome,
}

/// Runs a program from its `entries`, each of which is given these constant arguments.
pub(crate) fn analyse(
    code: &Code,
    language: &dyn Language,
    entries: &[Item],
    arguments: &[String],
) -> Analysis {
    let mut machine = Machine {
        code,
        language,
        circuit: Circuit::new(),
        kinds: Interner::default(),
        subjects: Interner::default(),
        records: Interner::default(),
        tested: FxHashMap::default(),
        earlier: Facts::default(),
        facts: Facts::default(),
        contexts: calls::Contexts::default(),
        frame: Frame::default(),
        depth: 0,
        outcome: Outcome::default(),
    };
    machine.circuit.is_on = true;
    let arguments = Arguments::of(Vec::from_iter(arguments.iter().map(|it| machine.text(it))));
    for pass in 1.. {
        machine.frame = Frame {
            called: Guard::TRUE,
            here: Guard::TRUE,
            ..Frame::default()
        };
        for entry in entries {
            machine.invoke(*entry, None, &arguments);
        }
        machine.run_deferred();
        language.finish(&mut machine);
        let is_covered = machine.earlier.covers(&machine.facts);
        // A value that was read too early is data in one pass, and gone from a later one.
        if is_covered && machine.facts.covers(&machine.earlier) || pass == MAX_PASSES {
            machine.outcome.is_settled = is_covered;
            break;
        }
        machine.earlier = std::mem::take(&mut machine.facts);
        machine.contexts.start_pass();
        machine.outcome = Outcome::default();
    }
    machine.into_analysis()
}

impl Facts {
    fn covers(&self, other: &Self) -> bool {
        let has = |(cell, value): (_, &Value)| {
            self.heap
                .get(cell)
                .is_some_and(|own: &Value| value.atoms().all(|atom| own.contains(atom)))
        };
        other.live.is_subset(&self.live) && other.heap.iter().all(has)
    }
}

impl Machine<'_> {
    /// The file that is being run.
    pub(crate) fn file(&self) -> u32 {
        self.frame.file
    }

    pub(crate) fn function(&self) -> Item {
        self.frame.function
    }

    /// The class of the method that is being run.
    pub(crate) fn class(&self) -> Option<Item> {
        let owner = self.code.function(self.frame.function).owner?;
        self.code
            .nearest(self.code.classes_named(owner), self.file())
    }

    pub(crate) fn span(&self, at: Place) -> Span {
        self.code.span(at)
    }

    /// When the program gets to the present point.
    pub(crate) fn guard(&mut self) -> Guard {
        self.circuit.and(self.frame.called, self.frame.here)
    }

    /// Does something only where `guard` holds.
    pub(crate) fn under<T>(&mut self, guard: Guard, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.frame.here;
        self.frame.here = self.circuit.and(before, guard);
        let result = work(self);
        self.frame.here = before;
        result
    }

    pub(crate) fn variable(&self, name: Ustr) -> Option<&Value> {
        self.frame
            .variables
            .iter()
            .rfind(|(own, _)| *own == name)
            .map(|(_, value)| value)
    }

    /// It is empty if nothing has been stored.
    pub(crate) fn load(&mut self, owner: Owner, name: Ustr) -> Value {
        let [earlier, mut now] = [&self.earlier, &self.facts]
            .map(|it| it.heap.get(&(owner, name)).cloned().unwrap_or_default());
        self.add(&mut now, &earlier, Guard::TRUE);
        now
    }

    pub(crate) fn store(&mut self, owner: Owner, name: Ustr, value: &Value) {
        let mut all = self.facts.heap.remove(&(owner, name)).unwrap_or_default();
        let mut own = Value::default();
        self.add(&mut own, value, self.frame.here);
        let own = self.changeable(&own);
        self.add(&mut all, &own, Guard::TRUE);
        self.facts.heap.insert((owner, name), all);
    }

    fn is_live(&self, class: Item) -> bool {
        self.facts.live.contains(&class) || self.earlier.live.contains(&class)
    }
}

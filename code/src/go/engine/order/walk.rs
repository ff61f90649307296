//! Walks through the statements and expressions of one task, and makes its graph.

use std::mem;

use rustc_hash::{FxHashMap, FxHashSet};

use super::calls::Site;
use super::facts::{self, Fact, Path, Variable};
use super::{Entry, EntryKind, Mark, Point, Positions, sort_rows};
use crate::conditions::Guard;
use crate::go::engine::contexts::{ContextId, ScopeId};
use crate::go::engine::{Engine, Place};
use crate::go::syntax::{
    Arm, Expression, Function, Header, Label, Literal, Local, Loop, Operator, Statement, Type,
};
use crate::table::Table;
use crate::{Ending, Node, Task};

/// A task is given up after this many statements, each counted once for each path to it.
const FUEL: usize = 60_000;
/// The order of a table with more rows is not looked for.
const MAX_ROWS: usize = 32;

pub(super) type Paths = Vec<Path>;

/// A function that is being walked.
pub(super) struct Frame<'a> {
    pub context: ContextId,
    pub function: &'a Function,
    pub scope: ScopeId,
    /// The paths that have returned, each with its results as operands.
    returned: Paths,
    jumps: Vec<(Label, Path)>,
    /// The start of each loop around the present statement.
    loops: Vec<usize>,
}

pub(super) struct Walk<'e, 'a> {
    pub engine: &'e Engine<'a>,
    positions: &'e Positions,
    /// In a task that is too large to walk whole, the functions that are walked all the same.
    pub only: Option<&'e Table<ContextId, bool>>,
    pub task: Task,
    pub frames: Vec<Frame<'a>>,
    /// What happens at each point of the contexts in `indexed`.
    pub sites: FxHashMap<Point, Site<'e>>,
    pub indexed: FxHashSet<ContextId>,
    /// The number of each call, by its first note.
    pub numbers: FxHashMap<(Point, usize), usize>,
    fuel: usize,
}

pub(super) fn task(
    engine: &Engine,
    positions: &Positions,
    only: Option<&Table<ContextId, bool>>,
    entry: &Entry,
) -> Task {
    let context = &engine.contexts[entry.context];
    let function = context.function;
    let task = Task {
        name: function.receiver.unwrap_or(function.name).to_string(),
        at: engine.code.span(entry.at),
        subject: entry.subject,
        guard: context.called,
        is_repeated: engine.is_repeated(entry),
        is_whole: only.is_none(),
        calls: Vec::new(),
        nodes: vec![Node::End(Ending::Unknown)],
    };
    let mut walk = Walk {
        engine,
        positions,
        only,
        task,
        frames: Vec::new(),
        sites: FxHashMap::default(),
        indexed: FxHashSet::default(),
        numbers: FxHashMap::default(),
        fuel: FUEL,
    };
    let [start, _] = walk.choose(Path::default(), None, [Guard::TRUE, Guard::FALSE]);
    for mut path in walk.function(entry.context, vec![start]) {
        let ending = match (entry.kind, &path.known.take(function.results.len())[..]) {
            (
                EntryKind::Reconciler,
                [.., Fact::Failure(_)] | [Fact::Set, Fact::Zero | Fact::Unknown],
            ) => Ending::Requeue,
            (EntryKind::Reconciler, [.., Fact::Set]) => Ending::OwnError,
            (EntryKind::Reconciler, [Fact::Unknown | Fact::Lost, _] | [.., Fact::Lost]) => {
                Ending::Unknown
            }
            // Whoever calls a worker may put the item back.
            (EntryKind::Worker, results) if Fact::holding(results) == Fact::Lost => Ending::Unknown,
            _ => Ending::Done,
        };
        walk.end(path, ending);
    }
    if walk.fuel == 0 {
        walk.task.nodes.clear();
    } else {
        walk.task.compact();
    }
    walk.task
}

impl<'a> Walk<'_, 'a> {
    /// Adds a node at the end of a path, and gives the path after each of its edges.
    pub(super) fn add<const EDGES: usize>(&mut self, path: Path, node: Node) -> [Path; EDGES] {
        let number = self.task.nodes.len();
        self.task.nodes.push(node);
        for (from, edge) in path.edges {
            if let Some(next) = self.task.nodes[from].edges().nth(edge) {
                *next = number;
            }
        }
        std::array::from_fn(|edge| Path {
            known: path.known.clone(),
            edges: vec![(number, edge)],
        })
    }

    pub(super) fn choose(
        &mut self,
        path: Path,
        test: Option<Place>,
        guards: [Guard; 2],
    ) -> [Path; 2] {
        let code = self.engine.code;
        let test = test
            .filter(|it| !code.is_model(it.file))
            .map(|it| code.span(it));
        self.add(
            path,
            Node::Choice {
                test,
                guards,
                next: [Task::DEAD_END; 2],
            },
        )
    }

    pub(super) fn end(&mut self, path: Path, ending: Ending) {
        let ending = match ending {
            Ending::Done | Ending::Unknown if path.known.is_requeued => Ending::Requeue,
            Ending::Done if path.known.has_lost_error => Ending::Unknown,
            ending => ending,
        };
        self.add::<0>(path, Node::End(ending));
    }

    /// Walks a function whose parameters are set. Each path comes back with the results as operands.
    pub(super) fn function(&mut self, id: ContextId, mut paths: Paths) -> Paths {
        self.index(id);
        let context = &self.engine.contexts[id];
        self.frames.push(Frame {
            context: id,
            function: context.function,
            scope: context.scope,
            returned: Vec::new(),
            jumps: Vec::new(),
            loops: Vec::new(),
        });
        self.block(&context.function.body, &mut paths);
        self.leave(&[], &mut paths);
        let mut returned = self
            .frames
            .pop()
            .map(|frame| frame.returned)
            .unwrap_or_default();
        for path in &mut returned {
            path.known
                .variables
                .retain(|((depth, _), _)| *depth < self.frames.len());
        }
        facts::merge(&mut returned);
        returned
    }

    pub(super) fn frame(&mut self) -> &mut Frame<'a> {
        let last = self.frames.len() - 1;
        &mut self.frames[last]
    }

    fn block(&mut self, statements: &'a [Statement], paths: &mut Paths) {
        for statement in statements {
            self.fuel = self.fuel.saturating_sub(paths.len());
            match statement {
                _ if self.fuel == 0 => return paths.clear(),
                Statement::Target(label) => self.arrive(*label, paths),
                _ if paths.is_empty() => {}
                Statement::Evaluate(expression) => self.discard(expression, paths),
                Statement::Spawn(expression) => self.spawn(expression, paths),
                Statement::Declare(local, _) => {
                    // Only the zero value of an error, a flag or a result says anything.
                    let is_addressed = self.frame().function.variables[local.slot].is_addressed;
                    push(
                        paths,
                        if is_addressed {
                            Fact::Unknown
                        } else {
                            Fact::Zero
                        },
                    );
                    self.assign(&Expression::Local(*local), paths);
                }
                Statement::Assign(targets, sources, _) => {
                    self.evaluate_all(sources, targets.len(), paths);
                    targets
                        .iter()
                        .rev()
                        .for_each(|target| self.assign(target, paths));
                }
                Statement::Return(sources) => self.leave(sources, paths),
                Statement::Branches(arms) => self.branches(arms, paths),
                Statement::Loop(repeated) => self.repeat(repeated, paths),
                Statement::Jump(label) => self
                    .frame()
                    .jumps
                    .extend(paths.drain(..).map(|path| (*label, path))),
            }
            facts::merge(paths);
        }
    }

    fn arrive(&mut self, label: Label, paths: &mut Paths) {
        let jumps = self.frame().jumps.extract_if(.., |(own, _)| *own == label);
        paths.extend(jumps.map(|(_, path)| path));
    }

    fn leave(&mut self, sources: &'a [Expression], paths: &mut Paths) {
        let function = self.frame().function;
        if sources.is_empty() && !function.named_results.is_empty() {
            function
                .named_results
                .iter()
                .for_each(|local| self.read(*local, paths));
        } else {
            self.evaluate_all(sources, function.results.len(), paths);
        }
        self.frame().returned.append(paths);
    }

    fn branches(&mut self, arms: &'a [Arm], paths: &mut Paths) {
        let mut rest = mem::take(paths);
        for arm in arms {
            let mut taken = match &arm.condition {
                None => mem::take(&mut rest),
                Some(condition) => {
                    self.evaluate(&condition.test, &mut rest);
                    let guards = self.marks(condition.id()).find_map(|mark| match mark {
                        Mark::Test(guards) => Some(guards),
                        _ => None,
                    });
                    let place = Place {
                        file: self.frame().function.file,
                        start: condition.range.start,
                        end: condition.range.end,
                    };
                    let [taken, others] = self.split(
                        rest,
                        &condition.test,
                        place,
                        guards.unwrap_or([Guard::TRUE; 2]),
                    );
                    rest = others;
                    taken
                }
            };
            self.block(&arm.body, &mut taken);
            paths.append(&mut taken);
        }
    }

    /// Parts the paths on which a test is true from those on which it is false.
    fn split(
        &mut self,
        paths: Paths,
        test: &Expression,
        at: Place,
        guards: [Guard; 2],
    ) -> [Paths; 2] {
        let mut sides = [Vec::new(), Vec::new()];
        for mut path in paths {
            match (path.known.pop().is_set(), guards) {
                (Some(false), _) | (None, [Guard::FALSE, _]) => sides[1].push(path),
                (Some(true), _) | (None, [_, Guard::FALSE]) => sides[0].push(path),
                (None, _) => {
                    let both = self.choose(path, Some(at).filter(|it| it.start < it.end), guards);
                    for (side, mut path) in both.into_iter().enumerate() {
                        self.narrow(test, side == 0, &mut path);
                        sides[side].push(path);
                    }
                }
            }
        }
        sides
    }

    /// After `err != nil`, an error that is not from an API call is known to be there.
    fn narrow(&self, test: &Expression, outcome: bool, path: &mut Path) {
        match test {
            Expression::Not(inner) => self.narrow(inner, !outcome, path),
            Expression::Binary(Operator::Equal, operands)
                if !outcome
                    && let [Expression::Local(local), Expression::Nil] = &**operands
                    && let Some(variable) = self.variable(*local)
                    && path.known.get(variable) == Fact::Unknown =>
            {
                path.known.set(variable, Fact::Set)
            }
            _ => {}
        }
    }

    fn repeat(&mut self, repeated: &'a Loop, paths: &mut Paths) {
        if let Header::Range(over, _) = &repeated.header {
            self.discard(over, paths);
        }
        let mut rows = Vec::new();
        for mark in self.marks(repeated.start) {
            if let Mark::Row {
                scope,
                element,
                guard,
            } = mark
                && rows.iter().all(|(_, (own, _))| *own != scope)
            {
                rows.push((element, (scope, guard)));
            }
        }
        if rows.len() > MAX_ROWS || !sort_rows(&mut rows, self.positions) {
            rows.clear();
        }
        let outer = self.frame().scope;
        self.frame().loops.push(repeated.start);
        for (element, (scope, guard)) in rows {
            // A loop over run-time data may have no row at all.
            let is_sure = element.is_some() || matches!(repeated.header, Header::Endless);
            let guards = [guard, if is_sure { Guard::FALSE } else { Guard::TRUE }];
            let mut inside = Vec::new();
            for path in mem::take(paths) {
                let [taken, skipped] = self.choose(path, None, guards);
                inside.push(taken);
                paths.extend(Some(skipped).filter(|_| guards != [Guard::TRUE, Guard::FALSE]));
            }
            let had_item = inside.iter().any(|path| path.known.has_item);
            self.frame().scope = scope;
            self.block(&repeated.body, &mut inside);
            self.frame().scope = outer;
            for path in inside {
                match repeated.header {
                    _ if path.known.has_item && !had_item => self.end(path, Ending::Done),
                    Header::Range(..) => paths.push(path),
                    Header::Endless => self.end(path, Ending::Repeat),
                    Header::While => {
                        let [done, again] = self.choose(path, None, [Guard::TRUE; 2]);
                        self.end(again, Ending::Repeat);
                        paths.push(done);
                    }
                }
            }
            facts::merge(paths);
        }
        self.frame().loops.pop();
        self.arrive(Label::Break(repeated.start), paths);
    }

    /// Forgets the variables that nothing after this offset names, so that more paths merge.
    pub(super) fn forget_before(&mut self, offset: usize, paths: &mut Paths) {
        let (depth, frame) = (self.frames.len() - 1, self.frame());
        let is_dead = |slot: usize| {
            let variable = &frame.function.variables[slot];
            // A later iteration may name it again.
            let from = frame
                .loops
                .get(variable.loop_depth)
                .copied()
                .unwrap_or(offset);
            !variable.is_captured
                && variable.last_use.is_none_or(|last| last < from)
                && frame
                    .function
                    .named_results
                    .iter()
                    .all(|result| result.slot != slot)
        };
        for path in paths.iter_mut() {
            path.known
                .variables
                .retain(|((own, slot), _)| *own != depth || !is_dead(*slot));
        }
        facts::merge(paths);
    }

    /// A variable, unless the function that declares it has returned.
    fn variable(&self, local: Local) -> Option<Variable> {
        let contexts = &self.engine.contexts;
        let mut context = self.frames.last()?.context;
        for _ in 0..local.depth {
            context = contexts.scopes[contexts[context].parent?].context;
        }
        Some((
            self.frames
                .iter()
                .rposition(|frame| frame.context == context)?,
            local.slot,
        ))
    }

    fn read(&self, local: Local, paths: &mut Paths) {
        let variable = self.variable(local);
        for Path { known, .. } in paths {
            known
                .operands
                .push(variable.map(|it| known.get(it)).unwrap_or_default());
        }
    }

    fn assign(&self, target: &Expression, paths: &mut Paths) {
        for Path { known, .. } in paths {
            let fact = known.pop();
            match target {
                Expression::Unknown => {}
                Expression::Local(local) if let Some(variable) = self.variable(*local) => {
                    known.set(variable, fact)
                }
                Expression::Select(owner, field)
                    if let Expression::Local(local) = **owner
                        && let Some(variable) = self.variable(local)
                        && asks_again(field) =>
                {
                    known.set(variable, Fact::Set)
                }
                _ => {
                    known.has_lost_error |= fact.may_be_failure();
                    // What holds the target is no longer zero.
                    if let Expression::Select(owner, _) | Expression::Index(owner, _) = target
                        && let Expression::Local(local) = **owner
                        && let Some(variable) = self.variable(local)
                        && known.get(variable) == Fact::Zero
                    {
                        known.set(variable, Fact::Unknown);
                    }
                }
            }
        }
    }

    fn discard(&mut self, expression: &'a Expression, paths: &mut Paths) {
        self.evaluate(expression, paths);
        paths.iter_mut().for_each(|path| drop(path.known.take(1)));
    }

    /// Leaves `count` operands on each path.
    fn evaluate_all(&mut self, sources: &'a [Expression], count: usize, paths: &mut Paths) {
        if let [Expression::Call(call)] = sources {
            return self.call(call, count, paths);
        }
        sources
            .iter()
            .take(count)
            .for_each(|source| self.evaluate(source, paths));
        (sources.len()..count).for_each(|_| push(paths, Fact::Unknown));
    }

    /// Leaves one operand on each path.
    pub(super) fn evaluate(&mut self, expression: &'a Expression, paths: &mut Paths) {
        match expression {
            Expression::Nil | Expression::Bool(false) | Expression::Int(0) => {
                push(paths, Fact::Zero)
            }
            Expression::Bool(true) => push(paths, Fact::Set),
            Expression::Local(local) => self.read(*local, paths),
            // The object is new, so nobody has deleted it.
            _ if matches!(
                expression.last_name().as_deref(),
                Some("DeletionTimestamp" | "GetDeletionTimestamp")
            ) =>
            {
                push(paths, Fact::Zero)
            }
            Expression::Call(call) => self.call(call, 1, paths),
            Expression::Literal(literal) => self.literal(literal, paths),
            Expression::Not(inner) => self.unary(inner, paths, Fact::negated),
            Expression::Address(inner) => self.unary(inner, paths, |_| Fact::Set),
            Expression::Select(inner, field) => {
                self.unary(inner, paths, |fact| {
                    if fact == Fact::Zero && asks_again(field) {
                        fact
                    } else {
                        Fact::holding(&[fact])
                    }
                });
            }
            Expression::Pointee(inner)
            | Expression::Assert(inner, _)
            | Expression::Slice(inner, _)
            | Expression::Index(inner, _) => {
                self.unary(inner, paths, |fact| Fact::holding(&[fact]));
            }
            Expression::Binary(operator @ (Operator::And | Operator::Or), operands) => {
                self.short_circuit(operands, *operator == Operator::Or, paths)
            }
            Expression::Binary(operator, operands) => {
                operands
                    .iter()
                    .for_each(|operand| self.evaluate(operand, paths));
                for Path { known, .. } in paths {
                    let result = match (operator, known.pop(), known.pop()) {
                        (Operator::Equal, right, left) => left.equals(right),
                        (Operator::Greater, Fact::Zero, left) => left.negated().negated(),
                        _ => Fact::Unknown,
                    };
                    known.operands.push(result);
                }
            }
            _ => push(paths, Fact::Unknown),
        }
    }

    fn unary(&mut self, operand: &'a Expression, paths: &mut Paths, apply: impl Fn(Fact) -> Fact) {
        self.evaluate(operand, paths);
        let results = paths
            .iter_mut()
            .filter_map(|path| path.known.operands.last_mut());
        results.for_each(|fact| *fact = apply(*fact));
    }

    /// `decisive` is the value of one operand that decides the whole.
    fn short_circuit(&mut self, operands: &'a [Expression; 2], decisive: bool, paths: &mut Paths) {
        self.evaluate(&operands[0], paths);
        let is_open = |path: &mut Path| {
            path.known.operands.last().and_then(|it| it.is_set()) != Some(decisive)
        };
        let mut open = Vec::from_iter(paths.extract_if(.., is_open));
        self.evaluate(&operands[1], &mut open);
        for Path { known, .. } in &mut open {
            let (second, first) = (known.pop(), known.pop());
            let is_known = first.is_set().is_some() || second.is_set() == Some(decisive);
            known
                .operands
                .push(if is_known { second } else { Fact::Unknown });
        }
        paths.append(&mut open);
    }

    fn literal(&mut self, literal: &'a Literal, paths: &mut Paths) {
        literal
            .elements
            .iter()
            .for_each(|(_, element)| self.evaluate(element, paths));
        let is_result =
            matches!(literal.declared, Some(Type::Named { name, .. }) if name == "Result");
        let is_list = matches!(literal.declared, Some(Type::List(_)));
        for Path { known, .. } in paths {
            let parts = known.take(literal.elements.len());
            known.operands.push(match Fact::holding(&parts) {
                Fact::Lost if is_list => facts::of_library("append", &parts),
                Fact::Unknown if is_result => {
                    Fact::of(parts.iter().any(|part| *part != Fact::Zero))
                }
                _ if is_list && parts.is_empty() => Fact::Zero,
                fact => fact,
            });
        }
    }
}

fn push(paths: &mut Paths, fact: Fact) {
    paths
        .iter_mut()
        .for_each(|path| path.known.operands.push(fact));
}

/// Whether a field of a reconciler's `Result` has it run again.
fn asks_again(field: &str) -> bool {
    matches!(field, "Requeue" | "RequeueAfter")
}

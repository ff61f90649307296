//! Picks one path through a task's graph, and writes it as steps.
//!
//! Where the source leaves a doubt, the step gets the kinder meaning, so that it raises no alarm.

use std::collections::BTreeSet;

use rbacproof_code::{Action, Answers, Ending, Node, Task};
use rbacproof_model::build::{End, OnError};
use rbacproof_model::{Address, Verb};
use rbacproof_source::Span;
use rustc_hash::FxHashMap;

use super::{Branch, OnExists, Operation, Ordered, flatten, for_each};
use crate::places::Places;

/// A task with more calls to keep in order, or whose path has more steps, is given up.
const MAX_CALLS: usize = 128;
const MAX_STEPS: usize = 200;
/// The most characters of a test that are quoted.
const MAX_QUOTED: usize = 80;

/// A set of the calls that are kept, one bit for each.
type Calls = u128;

/// The steps of a task.
pub(super) struct Found {
    pub steps: Vec<Ordered>,
    pub apart: Vec<Ordered>,
    pub early: Vec<Span>,
}

/// What may follow a node, if no further call fails.
#[derive(Clone, Default)]
struct Ahead {
    calls: Calls,
    endings: BTreeSet<Ending>,
    /// The most creates on one path, whether that path ends well, and its other calls.
    best: (usize, bool, usize),
}

struct Graph<'g> {
    task: &'g Task,
    /// The calls that are kept. A call's bit is its position here.
    kept: Vec<&'g Operation>,
    /// The position of each of the task's calls in `kept`.
    positions: Vec<Option<usize>>,
    creates: Calls,
    /// The calls on the object that the task is for.
    on_subject: Calls,
    /// The nodes that may follow each.
    next: Vec<Vec<usize>>,
    ahead: Vec<Ahead>,
    /// Whether a call on an object that the task does not make is a step.
    is_grantee: bool,
    known: FxHashMap<usize, Option<Vec<Ordered>>>,
}

/// `operations` has an entry for each of the task's calls. Nothing is found in a task that is too large.
pub(super) fn follow(
    places: &Places,
    task: &Task,
    operations: &[Option<Operation>],
    subject: Option<&Address>,
    is_grantee: bool,
) -> Option<Found> {
    let made = Vec::from_iter(
        operations
            .iter()
            .flatten()
            .filter(|it| it.creates())
            .map(|it| &it.call.address),
    );
    let is_kept = |operation: &&Operation| {
        let address = &operation.call.address;
        let is_subject = Some(address) == subject;
        // The subject and its namespace are there already.
        let is_there = is_subject
            || address.is_namespace() && subject.is_some_and(|it| it.namespace == address.name);
        match operation.call.verb {
            _ if operation.creates() => !is_there,
            Verb::Get | Verb::Delete if is_there => false,
            _ => {
                is_grantee && !address.namespace.is_empty()
                    || is_subject
                    || !address.name.is_empty() && made.contains(&address)
            }
        }
    };
    let mut kept = Vec::new();
    let positions = Vec::from_iter(operations.iter().map(|operation| {
        let operation = operation.as_ref().filter(is_kept)?;
        kept.iter().position(|it| *it == operation).or_else(|| {
            kept.push(operation);
            Some(kept.len() - 1)
        })
    }));
    if kept.is_empty() {
        return Some(Found {
            steps: Vec::new(),
            apart: Vec::new(),
            early: Vec::new(),
        });
    } else if task.nodes.is_empty() || kept.len() > MAX_CALLS {
        return None;
    }
    let (creates, on_subject) = (
        among(&kept, Operation::creates),
        among(&kept, |it| Some(&it.call.address) == subject),
    );
    let next = task
        .nodes
        .iter()
        .map(|node| successors(places, task, node))
        .collect();
    let mut graph = Graph {
        task,
        kept,
        positions,
        creates,
        on_subject,
        next,
        ahead: Vec::new(),
        is_grantee,
        known: FxHashMap::default(),
    };
    graph.look_ahead();
    let mut steps = graph.steps_from(Task::START)?;
    drop_doubtful_collisions(places, &mut steps);
    let early = graph.early(&steps);
    let comes_back = |step: &mut Ordered| {
        flatten(std::slice::from_ref(step))
            .iter()
            .any(|it| it.comes_back)
    };
    let mut apart = Vec::from_iter(steps.extract_if(.., comes_back));
    for_each(&mut apart, &mut |step| {
        (step.on_error, step.on_exists) = (Some(OnError::Requeue), None);
        step.branches
            .iter_mut()
            .flatten()
            .for_each(|branch| branch.end = None);
    });
    Some(Found {
        steps,
        apart,
        early,
    })
}

fn among(kept: &[&Operation], is_meant: impl Fn(&Operation) -> bool) -> Calls {
    let meant = kept.iter().enumerate().filter(|(_, it)| is_meant(it));
    meant.map(|(position, _)| 1 << position).sum()
}

/// The nodes that may follow one if no call fails. A get may or may not find its object.
fn successors(places: &Places, task: &Task, node: &Node) -> Vec<usize> {
    match node {
        Node::Call { call, next } if task.calls[*call][0].action.verb() == Some(Verb::Get) => {
            vec![next.success, next.miss]
        }
        Node::Call { next, .. } => vec![next.success],
        Node::Choice { guards, next, .. } => {
            match guards.map(|guard| places.process.may_hold(guard)) {
                [true, true] => next.to_vec(),
                [true, false] => vec![next[0]],
                [false, _] => vec![next[1]],
            }
        }
        Node::End(_) => Vec::new(),
    }
}

/// AlreadyExists is taken to be harmless where a test before the create may have seen the object,
/// and where two creates have one address only because their names are not told apart.
fn drop_doubtful_collisions(places: &Places, steps: &mut [Ordered]) {
    let mut made = Vec::new();
    for_each(steps, &mut |step| {
        let address = &step.operation.call.address;
        let mut others = places.needs_at(address).iter();
        let is_read = others.any(|it| {
            it.action == Action::Informer
                || matches!(
                    it.action.verb(),
                    Some(Verb::Get | Verb::List | Verb::Delete | Verb::DeleteCollection)
                )
        });
        if address.name.is_empty()
            || address.name.contains("random")
            || made.contains(address)
            || step.is_tested && is_read
        {
            step.on_exists = None;
        }
        made.extend(step.operation.creates().then(|| address.clone()));
    });
}

impl Graph<'_> {
    fn bit(&self, node: usize) -> Calls {
        match self.task.nodes[node] {
            Node::Call { call, .. } => self.positions[call].map_or(0, |position| 1 << position),
            Node::Choice { .. } | Node::End(_) => 0,
        }
    }

    fn bit_of(&self, step: &Ordered) -> Calls {
        among(&self.kept, |it| *it == step.operation)
    }

    fn look_ahead(&mut self) {
        self.ahead = vec![Ahead::default(); self.task.nodes.len()];
        for node in [Task::DEAD_END]
            .into_iter()
            .chain((Task::START..self.task.nodes.len()).rev())
        {
            let mut own = Ahead {
                calls: self.bit(node),
                ..Ahead::default()
            };
            if let Node::End(ending) = self.task.nodes[node] {
                own.endings.insert(ending);
                own.best.1 = matches!(ending, Ending::Done | Ending::Requeue);
            }
            for next in self.next[node].iter().map(|it| &self.ahead[*it]) {
                own.calls |= next.calls;
                own.endings.extend(&next.endings);
                own.best = own.best.max(next.best);
            }
            own.best.0 += usize::from(self.bit(node) & self.creates != 0);
            own.best.2 += usize::from(self.bit(node) != 0);
            self.ahead[node] = own;
        }
    }

    fn creates_after(&self, node: usize) -> Calls {
        self.ahead[node].calls & self.creates
    }

    /// How a pass may end from a node. An error of the program's own counts only where nothing else can happen.
    fn endings(&self, node: usize) -> BTreeSet<Ending> {
        let mut endings = self.ahead[node].endings.clone();
        if endings.remove(&Ending::OwnError) && endings.is_empty() {
            endings.insert(Ending::Requeue);
        }
        endings
    }

    /// The steps on the best path from a node, unless they are too many.
    fn steps_from(&mut self, start: usize) -> Option<Vec<Ordered>> {
        if let Some(known) = self.known.get(&start) {
            return known.clone();
        }
        let steps = self
            .find_steps(start)
            .filter(|steps| flatten(steps).len() <= MAX_STEPS);
        self.known.insert(start, steps.clone());
        steps
    }

    fn find_steps(&mut self, mut node: usize) -> Option<Vec<Ordered>> {
        // Each test on the way: how many steps come before it, its node, and the node that is not taken.
        let (mut steps, mut tests) = (Vec::new(), Vec::new());
        while let Some(&best) = self.next[node]
            .iter()
            .rev()
            .max_by_key(|it| self.ahead[**it].best)
        {
            if let Node::Call { call, next } = self.task.nodes[node]
                && let Some(position) = self.positions[call]
            {
                let step = self.step(self.kept[position], next);
                if self.is_own_get(&step.operation, next) {
                    steps.extend(self.branch(step, next)?);
                    break;
                }
                steps.extend(
                    (step.operation.call.verb != Verb::Get || self.is_grantee).then_some(step),
                );
            }
            tests.extend(
                self.next[node]
                    .iter()
                    .filter(|it| **it != best)
                    .map(|other| (steps.len(), node, *other)),
            );
            node = best;
        }
        for (before, node, other) in tests {
            self.note_test(&mut steps[before..], node, other);
        }
        Some(steps)
    }

    /// Marks the steps that lie behind a test whose other outcome leads to `other`.
    fn note_test(&self, steps: &mut [Ordered], test: usize, other: usize) {
        let Ahead { calls, endings, .. } = &self.ahead[other];
        if *calls == 0 && endings.iter().eq([&Ending::OwnError]) {
            return;
        }
        let mut later: Calls = flatten(steps)
            .into_iter()
            .fold(0, |all, step| all | self.bit_of(step));
        for_each(steps, &mut |step| {
            let own = self.bit_of(step);
            later &= !own;
            step.is_tested = true;
            let relying = later
                & if step.operation.call.address.rbac_kind().is_some() {
                    !self.on_subject
                } else {
                    self.creates
                };
            if calls & own == 0 && calls & relying != 0 {
                step.only_if.get_or_insert_with(|| self.words(test, other));
            }
        });
    }

    /// The outcome of a test that does not lead to `other`.
    fn words(&self, test: usize, other: usize) -> String {
        match &self.task.nodes[test] {
            Node::Choice {
                test: Some(test),
                next,
                ..
            } => {
                let text = Vec::from_iter(test.text().split_whitespace()).join(" ");
                format!("`{text:.MAX_QUOTED$}` is {}", next[0] != other)
            }
            _ => "the program takes this path".to_owned(),
        }
    }

    /// Whether a get leads to the create of its object if that is absent.
    fn is_own_get(&self, get: &Operation, next: Answers) -> bool {
        get.call.verb == Verb::Get
            && !get.call.address.name.is_empty()
            && self.creates_of(get) & self.creates_after(next.miss) != 0
    }

    fn creates_of(&self, get: &Operation) -> Calls {
        among(&self.kept, |it| it.call.address == get.call.address) & self.creates
    }

    fn step(&self, operation: &Operation, next: Answers) -> Ordered {
        let later = self.creates_after(next.success);
        let (endings, goes_on) = (
            self.endings(next.failure),
            self.creates_after(next.failure) & later != 0,
        );
        let is_final = endings.iter().eq([&Ending::Done]);
        let is_get = operation.call.verb == Verb::Get;
        let on_error = match () {
            // Any error is taken for NotFound, and the create then finds out.
            () if is_get && self.creates_of(operation) & self.creates_after(next.failure) != 0 => {
                None
            }
            () if is_final && (goes_on || later == 0 && !operation.creates() && !is_get) => {
                Some(OnError::Ignore)
            }
            () if is_final => Some(OnError::Abort),
            () if endings.contains(&Ending::Repeat) => Some(OnError::Retry),
            () if endings.iter().eq([&Ending::Requeue]) || !endings.contains(&Ending::Unknown) => {
                Some(OnError::Requeue)
            }
            () => None,
        };
        Ordered {
            operation: operation.clone(),
            on_error,
            comes_back: goes_on && !is_final && !endings.contains(&Ending::Repeat),
            on_exists: self
                .on_exists(next, on_error)
                .filter(|_| operation.call.verb == Verb::Create),
            branches: None,
            is_tested: false,
            only_if: None,
        }
    }

    fn on_exists(&self, next: Answers, on_error: Option<OnError>) -> Option<OnExists> {
        let later = self.creates_after(next.success);
        let endings = Vec::from_iter(self.endings(next.miss));
        let is_harmless = later == 0 && self.endings(next.success).iter().eq(&endings);
        match (&endings[..], on_error) {
            _ if is_harmless || self.creates_after(next.miss) != 0 => None,
            ([Ending::Requeue], Some(OnError::Requeue))
            | ([Ending::Done], Some(OnError::Abort))
                if later != 0 || endings == [Ending::Requeue] =>
            {
                Some(OnExists::Error)
            }
            ([Ending::Requeue], _) => Some(OnExists::Ends(End::Requeue)),
            ([Ending::Done], _) if later != 0 => Some(OnExists::Ends(End::Return)),
            _ => None,
        }
    }

    /// A get of the task's own object with its two branches, and the steps after them.
    fn branch(&mut self, mut get: Ordered, next: Answers) -> Option<Vec<Ordered>> {
        let (mut found, mut absent) = (self.steps_from(next.success)?, self.steps_from(next.miss)?);
        let position = |step: &Ordered| found.iter().position(|it| it.operation == step.operation);
        let meeting = absent
            .iter()
            .enumerate()
            .find_map(|(index, step)| Some((index, position(step)?)));
        let creates = |steps: &[Ordered]| {
            flatten(steps)
                .iter()
                .filter(|it| it.operation.creates())
                .count()
        };
        let (mut ends, mut rest) = ([None; 2], Vec::new());
        match meeting {
            Some((in_absent, in_found)) => {
                found.truncate(in_found);
                rest = absent.split_off(in_absent);
            }
            // It creates one object in each pass, and the create has it run again.
            None if creates(&found) > 0 => {
                (ends[1], rest) = (Some(End::Requeue), std::mem::take(&mut found))
            }
            None if absent.len() > 1 && creates(&absent) > 1 => {
                (ends[0], rest) = (Some(End::Return), std::mem::take(&mut absent))
            }
            None => {}
        }
        get.branches = Some([
            Branch {
                steps: found,
                end: ends[0],
            },
            Branch {
                steps: absent,
                end: ends[1],
            },
        ]);
        Some([vec![get], rest].concat())
    }

    /// The calls that are not steps, and that come before the last binding in the source's order.
    fn early(&self, steps: &[Ordered]) -> Vec<Span> {
        let steps = flatten(steps);
        let bindings = steps
            .iter()
            .filter(|it| it.operation.role().is_some())
            .fold(0, |all, it| all | self.bit_of(it));
        let is_step = |at: &Span| steps.iter().any(|step| step.operation.at == *at);
        let calls = self.task.nodes.iter().filter_map(|node| match node {
            Node::Call { call, next } if self.ahead[next.success].calls & bindings != 0 => {
                Some(&self.task.calls[*call][0].at)
            }
            _ => None,
        });
        calls.filter(|at| !is_step(at)).cloned().collect()
    }
}

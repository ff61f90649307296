//! What a walk does at a call: of the API, of the repository's own function, or of a library.

use std::mem;

use rbacproof_model::Verb;

use super::Mark;
use super::facts::{self, Fact, Path, Reason};
use super::walk::{Paths, Walk};
use crate::conditions::Guard;
use crate::go::engine::contexts::ContextId;
use crate::go::engine::functions::returns_error;
use crate::go::engine::outcome::{Edge, Noted};
use crate::go::syntax::{Call, Expression};
use crate::{Action, Answers, Ending, Node};

/// A deeper call is not followed.
const MAX_DEPTH: usize = 24;
/// A function that calls no API is followed only if it is given an error, or is this small and returns one.
const SMALL: usize = 40;
/// What the last pass has found at one point.
#[derive(Clone, Default)]
pub(super) struct Site<'e> {
    edges: Vec<&'e Edge>,
    notes: Vec<&'e Noted>,
    marks: Vec<Mark>,
}

/// One thing that a call may turn out to be.
enum Callee<'e> {
    Function(ContextId),
    /// The notes for one object, each with its position among those of the site.
    Api(Vec<(usize, &'e Noted)>),
}

impl<'e, 'a> Walk<'e, 'a> {
    pub(super) fn index(&mut self, id: ContextId) {
        if !self.indexed.insert(id) {
            return;
        }
        let record = &self.engine.contexts[id].record;
        for edge in &record.edges {
            self.sites.entry(edge.point).or_default().edges.push(edge);
        }
        for noted in record.notes.iter().filter(|it| {
            is_answered(it) && !it.about.is_some_and(|atom| self.engine.is_content(atom))
        }) {
            self.sites.entry(noted.point).or_default().notes.push(noted);
        }
        for (point, mark) in &record.marks {
            self.sites.entry(*point).or_default().marks.push(*mark);
        }
    }

    fn site(&self, offset: usize) -> Option<&Site<'e>> {
        self.sites.get(&(self.frames.last()?.scope, offset))
    }

    pub(super) fn marks(&self, offset: usize) -> impl Iterator<Item = Mark> {
        self.site(offset)
            .into_iter()
            .flat_map(|site| &site.marks)
            .copied()
    }

    /// The calls under `go` or `defer` have no place in the order, but one may put an item back.
    pub(super) fn spawn(&self, expression: &Expression, paths: &mut Paths) {
        let Expression::Call(call) = expression else {
            return;
        };
        let callees = self
            .site(call.range.end)
            .into_iter()
            .flat_map(|site| &site.edges);
        let mut marks = callees.flat_map(|edge| &self.engine.contexts[edge.callee].record.marks);
        if marks.any(|(_, mark)| *mark == Mark::Enqueue) {
            paths
                .iter_mut()
                .for_each(|path| path.known.has_lost_error = true);
        }
    }

    /// Leaves `count` results on each path.
    pub(super) fn call(&mut self, call: &'a Call, count: usize, paths: &mut Paths) {
        let name = call.callee.last_name().unwrap_or_default();
        let receiver = match &call.callee {
            Expression::Select(receiver, _) if !matches!(**receiver, Expression::Name(_)) => {
                Some(&**receiver)
            }
            _ => None,
        };
        let operands = receiver.into_iter().chain(&call.arguments);
        operands
            .clone()
            .for_each(|operand| self.evaluate(operand, paths));
        let given = operands.count();
        let site = self.site(call.range.end).cloned().unwrap_or_default();
        if site.marks.contains(&Mark::Exit) {
            return mem::take(paths)
                .into_iter()
                .for_each(|path| self.end(path, Ending::Requeue));
        }
        let has_error = paths.iter().any(|path| {
            path.known
                .operands
                .iter()
                .rev()
                .take(given)
                .any(|it| it.may_be_failure())
        });
        let callees = self.callees(&site, has_error);
        if callees.is_empty() {
            let is_own = site.edges.iter().any(|edge| edge.at.is_some());
            for path in paths.iter_mut() {
                let given = path.known.take(given);
                let result = if is_own {
                    Fact::holding(&given)
                } else {
                    facts::of_library(&name, &given)
                };
                path.known.has_lost_error |= is_own && result == Fact::Lost;
                path.known.is_requeued |= site.marks.contains(&Mark::Enqueue);
                path.known.has_item |= site.marks.contains(&Mark::Dequeue);
                give(path, count, Fact::Unknown, result);
            }
            return;
        }
        self.forget_before(call.range.start, paths);
        let (mut rest, last) = (mem::take(paths), callees.len() - 1);
        for (index, (callee, guard)) in callees.into_iter().enumerate() {
            let mut taken = mem::take(&mut rest);
            if index < last {
                let both = taken
                    .into_iter()
                    .map(|path| self.choose(path, None, [guard, Guard::TRUE]).into());
                (taken, rest) = both.unzip();
            }
            match callee {
                Callee::Function(id) => {
                    paths.extend(self.enter(id, [given, call.arguments.len()], count, taken));
                }
                Callee::Api(notes) => {
                    for mut path in taken {
                        path.known.take(given);
                        paths.extend(self.request(&notes, count, path));
                    }
                }
            }
        }
    }

    fn callees(&self, site: &Site<'e>, has_error: bool) -> Vec<(Callee<'e>, Guard)> {
        let mut all = Vec::new();
        for (position, &noted) in site.notes.iter().enumerate() {
            let same = all.iter_mut().find_map(|(callee, _)| match callee {
                Callee::Api(notes)
                    if (notes[0].1.about, &notes[0].1.note.target)
                        == (noted.about, &noted.note.target) =>
                {
                    Some(notes)
                }
                _ => None,
            });
            match same {
                Some(notes) => notes.push((position, noted)),
                None => all.push((Callee::Api(vec![(position, noted)]), Guard::TRUE)),
            }
        }
        let edges = Vec::from_iter(site.edges.iter().filter(|edge| edge.at.is_some()));
        let matters = |edge: &&&Edge| {
            let context = &self.engine.contexts[edge.callee];
            let is_small = returns_error(context.function) && context.function.size <= SMALL;
            self.only
                .map_or(context.has_effect || is_small, |only| only[edge.callee])
                || has_error
        };
        let is_running =
            |edge: &&&Edge| self.frames.iter().any(|frame| frame.context == edge.callee);
        if edges.iter().any(matters)
            && !edges.iter().any(is_running)
            && self.frames.len() < MAX_DEPTH
        {
            for edge in edges {
                if !all
                    .iter()
                    .any(|(callee, _)| matches!(callee, Callee::Function(id) if *id == edge.callee))
                {
                    all.push((Callee::Function(edge.callee), edge.guard));
                }
            }
        }
        all
    }

    /// Walks a callee. Of the `given` operands, the last `arguments` go to its parameters.
    fn enter(
        &mut self,
        id: ContextId,
        [given, arguments]: [usize; 2],
        count: usize,
        mut paths: Paths,
    ) -> Paths {
        let function = self.engine.contexts[id].function;
        let first = function.type_parameters + usize::from(function.receiver.is_some());
        let last = (function.type_parameters + function.parameters).saturating_sub(1);
        for Path { known, .. } in &mut paths {
            let facts = known.take(given);
            for (slot, fact) in (first..).zip(&facts[given - arguments..]) {
                if slot < last || slot == last && !function.is_variadic || fact.may_be_failure() {
                    known.set((self.frames.len(), slot.min(last)), *fact);
                }
            }
        }
        let mut paths = self.function(id, paths);
        for Path { known, .. } in &mut paths {
            let results = known.take(function.results.len());
            if results.len() == count {
                known.operands.extend(results);
            } else {
                // All the results are the arguments of another call, or are dropped.
                known.operands.extend(vec![Fact::holding(&results); count]);
            }
        }
        paths
    }

    /// The paths after each answer to a call of the API.
    fn request(&mut self, notes: &[(usize, &Noted)], count: usize, path: Path) -> Paths {
        let is_create = |(_, it): &(usize, &Noted)| {
            matches!(it.note.action.verb(), Some(Verb::Create | Verb::Apply))
        };
        let creates = Vec::from_iter(notes.iter().copied().filter(is_create));
        let mut answers = match creates[..] {
            [] => self.send(notes, Reason::NotFound, path),
            _ => self.send(&creates, Reason::AlreadyExists, path),
        };
        // An apply takes over an object that is there.
        if (1..notes.len()).contains(&creates.len()) {
            answers[1].1 = Fact::Zero;
        }
        Vec::from_iter(answers.into_iter().map(|(mut path, error)| {
            give(
                &mut path,
                count,
                if error == Fact::Zero {
                    Fact::Set
                } else {
                    Fact::Unknown
                },
                error,
            );
            path
        }))
    }

    /// Adds the node of one request, and gives each path from it with its error.
    fn send(&mut self, notes: &[(usize, &Noted)], miss: Reason, path: Path) -> [(Path, Fact); 3] {
        let (position, first) = notes[0];
        let call = *self
            .numbers
            .entry((first.point, position))
            .or_insert_with(|| {
                let needs = notes
                    .iter()
                    .map(|(_, it)| self.engine.need(it.note.clone(), it.guard, None));
                self.task.calls.push(needs.collect());
                self.task.calls.len() - 1
            });
        let [success, missed, failed] = self.add(
            path,
            Node::Call {
                call,
                next: Answers::default(),
            },
        );
        [
            (success, Fact::Zero),
            (missed, Fact::Failure(miss)),
            (failed, Fact::Failure(Reason::Other)),
        ]
    }
}

/// Leaves `count` results on a path: `other` for each but the last.
fn give(path: &mut Path, count: usize, other: Fact, last: Fact) {
    let results = (1..=count).map(|number| if number == count { last } else { other });
    path.known.operands.extend(results);
}

/// Whether the program gets the answer to a call where it is noted.
fn is_answered(noted: &Noted) -> bool {
    let note = &noted.note;
    !matches!(
        note.action,
        Action::Informer | Action::Event | Action::Lock(_)
    ) && note.subresource != "finalizers"
}

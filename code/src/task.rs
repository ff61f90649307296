//! The order of a program's calls, and what follows each answer. These types know no language.

use indexmap::IndexSet;
use rbacproof_source::Span;
use rustc_hash::FxBuildHasher;

use crate::{Guard, Need, SubjectId};

/// What a reconciler, an informer's handler or a queue's worker does for one new object.
#[derive(Clone, Debug)]
pub struct Task {
    /// What the source calls it. A function literal has no name.
    pub name: String,
    /// Where it is registered, or takes its item from the queue.
    pub at: Span,
    /// The kind of the object.
    pub subject: SubjectId,
    /// When it runs.
    pub guard: Guard,
    /// Whether a handler for updates may do its work again.
    pub is_repeated: bool,
    /// Whether it has all its calls. A large one lacks those of the functions that create nothing.
    pub is_whole: bool,
    /// Its calls. One call may be several needs: a role has one for each rule.
    pub calls: Vec<Vec<Need>>,
    /// One pass through it. Each edge leads to a later node, or to [`Task::DEAD_END`].
    /// It is empty if the task is too large to follow.
    pub nodes: Vec<Node>,
}

impl Task {
    /// Where a path goes that was not followed.
    pub const DEAD_END: usize = 0;
    /// Where a pass begins.
    pub const START: usize = 1;

    /// Makes one node of those that lead to the same, and drops each choice that changes nothing.
    pub(crate) fn compact(&mut self) {
        // Numbers count from the end at first, since each edge leads to a later node.
        let mut distinct = IndexSet::<Node, FxBuildHasher>::from_iter([Node::End(Ending::Unknown)]);
        let mut numbers = vec![Self::DEAD_END; self.nodes.len()];
        for (old, mut node) in self.nodes.drain(..).enumerate().skip(Self::START).rev() {
            node.edges().for_each(|next| *next = numbers[*next]);
            numbers[old] = match node {
                Node::Choice {
                    next: [first, second],
                    ..
                } if first == second && old != Self::START => first,
                _ => distinct.insert_full(node).0,
            };
        }
        let count = numbers[Self::START] + 1;
        self.nodes.extend(distinct.into_iter().take(count));
        self.nodes[Self::START..].reverse();
        self.nodes
            .iter_mut()
            .flat_map(Node::edges)
            .for_each(|next| *next = (count - *next) % count);
    }

    pub(crate) fn guards(&mut self) -> impl Iterator<Item = &mut Guard> {
        let of_choices = self.nodes.iter_mut().flat_map(|node| match node {
            Node::Choice { guards, .. } => &mut guards[..],
            Node::Call { .. } | Node::End(_) => &mut [],
        });
        let of_calls = self.calls.iter_mut().flatten().flat_map(Need::guards);
        of_calls.chain(of_choices).chain([&mut self.guard])
    }
}

/// A point in a pass.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// A call of the API.
    Call {
        /// Its position in [`Task::calls`].
        call: usize,
        /// What follows it.
        next: Answers,
    },
    /// A test of settings or of run-time data.
    Choice {
        /// The test, if the source has one to quote.
        test: Option<Span>,
        /// When each outcome is possible, the true one first. If neither is, the second is taken.
        guards: [Guard; 2],
        /// The node that follows each.
        next: [usize; 2],
    },
    /// The end of the pass.
    End(Ending),
}

impl Node {
    pub(crate) fn edges(&mut self) -> impl Iterator<Item = &mut usize> {
        let all = match self {
            Self::Call {
                next:
                    Answers {
                        success,
                        miss,
                        failure,
                    },
                ..
            } => [Some(success), Some(miss), Some(failure)],
            Self::Choice {
                next: [first, second],
                ..
            } => [Some(first), Some(second), None],
            Self::End(_) => [None, None, None],
        };
        all.into_iter().flatten()
    }
}

/// The node that follows each answer to a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Answers {
    /// It succeeds.
    pub success: usize,
    /// AlreadyExists for a create, and NotFound for any other call.
    pub miss: usize,
    /// Any other error.
    pub failure: usize,
}

/// How a pass ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Ending {
    /// Nothing will run it again.
    Done,
    /// It asks to be run again, returns the error of an API call, or ends the program.
    Requeue,
    /// It returns an error of its own, and so is run again.
    OwnError,
    /// A loop goes round again.
    Repeat,
    /// It was not followed.
    Unknown,
}

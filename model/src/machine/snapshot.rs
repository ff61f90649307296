//! Each policy that a run reaches, numbered, with the server's answers under it.
//!
//! Few steps write RBAC objects, so millions of states share a handful of policies. A state holds
//! only the number, and a transition looks its answer up here instead of working it out.

use std::sync::{Mutex, OnceLock, PoisonError};

use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use rbacproof_rbac::{Kind, Policy, Request, User};
use rbacproof_source::Diagnostic;
use rustc_hash::FxHashMap;

use super::change::Change;
use super::program::{Exchange, Program};
use super::state::{SNAPSHOT, State, Test};
use crate::api::reply::{Effect, Reply};
use crate::server::{Archive, Handling};
use crate::{Need, RequiredPermission, names};

pub(crate) struct Snapshots {
    all: boxcar::Vec<Snapshot>,
    numbers: Mutex<FxHashMap<(Policy, FixedBitSet), usize>>,
    /// What the tasks that suffer lag can ask the authorizer.
    questions: IndexSet<(User, Request)>,
    exchange_count: usize,
    pub archive: Archive,
    /// Why some answer could not be worked out.
    pub undecided: OnceLock<Diagnostic>,
}

pub(crate) struct Snapshot {
    pub policy: Policy,
    /// The questions that have had both answers in this run. Lag depends on nothing else in
    /// the past, so runs that wrote in different orders can still reach the same state.
    changed: FixedBitSet,
    /// By exchange.
    answers: Box<[Tree]>,
    /// By task: the snapshot after it has ended a pass.
    after_pass: Box<[OnceLock<usize>]>,
    /// The invariants that the policy breaks.
    pub broken: FixedBitSet,
    /// Brings the fields of [`Program::permissions`] into line with the policy.
    pub granted: Vec<Change>,
}

/// The answers to one call, filled in as they are needed. Each fact that can vary is one level.
#[derive(Default)]
struct Tree {
    /// Where the next fact is false, and where it is true.
    branches: OnceLock<Box<[Tree; 2]>>,
    /// After the last fact: the true answer, and then those that only lag can give.
    answers: OnceLock<Box<[Answer]>>,
}

impl Tree {
    /// Each leaf that is filled in, with the value of each of `facts` that leads to it.
    fn leaves(&self, facts: &[Test]) -> Vec<(Vec<bool>, &[Answer])> {
        let below = match facts.first() {
            None => return Vec::from_iter(self.answers.get().map(|it| (Vec::new(), &**it))),
            Some(Test::Constant(value)) => vec![(*value, self)],
            Some(_) => [false, true]
                .into_iter()
                .zip(self.branches.get().into_iter().flat_map(|it| &**it))
                .collect(),
        };
        let leaves = below.into_iter().flat_map(|(value, tree)| {
            let leaves = tree.leaves(&facts[1..]).into_iter();
            leaves.map(move |(rest, answers)| ([vec![value], rest].concat(), answers))
        });
        leaves.collect()
    }
}

/// A reply, and the policy that it leaves.
pub(crate) struct Answer {
    pub reply: Reply,
    /// The snapshot in force afterwards.
    pub snapshot: usize,
}

impl Snapshots {
    /// Starts with `policy` as number zero.
    pub(crate) fn new(program: &Program, policy: &Policy) -> Self {
        let snapshots = Self {
            all: boxcar::Vec::new(),
            numbers: Mutex::default(),
            questions: lagging_questions(program),
            exchange_count: program.exchanges().count(),
            archive: Archive::default(),
            undecided: (program.undecided.clone()).map_or_else(OnceLock::new, OnceLock::from),
        };
        snapshots.number(
            program,
            policy.clone(),
            FixedBitSet::with_capacity(snapshots.questions.len()),
        );
        snapshots
    }

    #[inline]
    pub(crate) fn of(&self, state: &State) -> &Snapshot {
        &self.all[state.get(SNAPSHOT)]
    }

    /// Roughly the memory that the tables take.
    pub(crate) fn bytes(&self) -> usize {
        const POLICY: usize = 4096;
        const TREE: usize = 384;
        let table = self.exchange_count * TREE;
        self.all.count() * (table + POLICY)
    }

    /// The answers that `exchange` can get in `state`. The first is the true one.
    #[inline]
    pub(crate) fn answers(
        &self,
        program: &Program,
        state: &State,
        exchange: &Exchange,
        stale: Option<usize>,
    ) -> &[Answer] {
        let mut tree = &self.of(state).answers[exchange.index];
        for (index, fact) in exchange.facts.iter().enumerate() {
            if !matches!(fact, Test::Constant(_)) {
                let holds = fact.holds(state) != (stale == Some(index));
                tree = &tree.branches.get_or_init(Box::default)[usize::from(holds)];
            }
        }
        tree.answers
            .get_or_init(|| self.serve(program, state, exchange, &exchange.facts_in(state, stale)))
    }

    /// The reply under the first policy, for facts that no state need have. `None` if it is unknown, or changes the policy.
    pub(crate) fn probe(&self, exchange: &Exchange, facts: &[bool]) -> Option<Reply> {
        let policy = &self.all[0].policy;
        let mut authorizer = |it: &RequiredPermission| policy.allows(&it.user, &it.request);
        let mut handling = Handling {
            exchange,
            facts,
            policy: policy.clone(),
            archive: &self.archive,
            authorizer: &mut authorizer,
        };
        let reply = handling.reply();
        (reply.unknown.is_none() && handling.policy == *policy).then_some(reply)
    }

    /// Serves the call once for each way in which the authorizer can lag.
    #[cold]
    fn serve(
        &self,
        program: &Program,
        state: &State,
        exchange: &Exchange,
        facts: &[bool],
    ) -> Box<[Answer]> {
        let snapshot = self.of(state);
        let mut answers: Vec<Answer> = Vec::new();
        // Each entry lists which of the call's questions, counted as they come, get an old answer.
        let mut pending = vec![Vec::new()];
        while let Some(lagging) = pending.pop() {
            let mut asked = 0;
            let mut authorizer = |permission: &RequiredPermission| {
                asked += 1;
                if program.tasks[exchange.task].faults.lag
                    && lagging.last() < Some(&asked)
                    && self.may_lag(snapshot, permission)
                {
                    pending.push([lagging.as_slice(), &[asked]].concat());
                }
                snapshot
                    .policy
                    .allows(&permission.user, &permission.request)
                    != lagging.contains(&asked)
            };
            let mut handling = Handling {
                exchange,
                facts,
                policy: snapshot.policy.clone(),
                archive: &self.archive,
                authorizer: &mut authorizer,
            };
            let (mut reply, written) = (handling.reply(), handling.policy);
            if let Some(unknown) = &reply.unknown {
                self.undecided
                    .get_or_init(|| names::shown_diagnostic(unknown));
            }
            if !lagging.is_empty() {
                reply.lacks.clear();
            }
            let gist = |reply: &Reply| (reply.outcome, reply.effect);
            if !answers
                .iter()
                .any(|known| gist(&known.reply) == gist(&reply))
            {
                let snapshot = match reply.effect {
                    Effect::None => state.get(SNAPSHOT),
                    _ if !exchange.call.changes_policy() => state.get(SNAPSHOT),
                    _ => self.after_write(program, snapshot, written, exchange),
                };
                answers.push(Answer { reply, snapshot });
            }
        }
        answers.into()
    }

    fn may_lag(&self, snapshot: &Snapshot, permission: &RequiredPermission) -> bool {
        let index = self
            .questions
            .get_index_of(&(permission.user.clone(), permission.request.clone()));
        // An unforeseen question may get either answer: more faults never make a false proof.
        can_lag(permission) && index.is_none_or(|index| snapshot.changed[index])
    }

    fn after_write(
        &self,
        program: &Program,
        before: &Snapshot,
        written: Policy,
        exchange: &Exchange,
    ) -> usize {
        let settled = if exchange.call.address.rbac_kind() == Some(Kind::ClusterRole) {
            written.clone().aggregated()
        } else {
            written.clone()
        };
        let mut changed = before.changed.clone();
        for (index, (user, request)) in self.questions.iter().enumerate() {
            let answer = before.policy.allows(user, request);
            if [&written, &settled]
                .iter()
                .any(|policy| policy.allows(user, request) != answer)
            {
                changed.insert(index);
            }
        }
        self.number(program, settled, changed)
    }

    /// The snapshot in force once `task` has forgotten the names that it generated.
    pub(crate) fn after_pass(&self, program: &Program, state: &State, task: usize) -> usize {
        let snapshot = self.of(state);
        *snapshot.after_pass[task].get_or_init(|| {
            let addresses = program.tasks[task]
                .generated
                .iter()
                .map(|slot| &program.slots[*slot].address);
            let policy = addresses.fold(snapshot.policy.clone(), |policy, address| {
                self.archive.retire(&policy, address, task)
            });
            self.number(program, policy, snapshot.changed.clone())
        })
    }

    fn number(&self, program: &Program, policy: Policy, changed: FixedBitSet) -> usize {
        let mut numbers = self.numbers.lock().unwrap_or_else(PoisonError::into_inner);
        *numbers
            .entry((policy, changed))
            .or_insert_with_key(|(policy, changed)| {
                let invariants = program.invariants.iter().enumerate();
                self.all.push(Snapshot {
                    policy: policy.clone(),
                    changed: changed.clone(),
                    answers: empty_cells(self.exchange_count),
                    after_pass: empty_cells(program.tasks.len()),
                    granted: Vec::from_iter(program.permissions.iter().map(
                        |(field, user, request)| {
                            Change::Set(*field, usize::from(policy.allows(user, request)))
                        },
                    )),
                    broken: invariants
                        .filter(|(_, invariant)| invariant.breach(policy).is_some())
                        .map(|(index, _)| index)
                        .collect(),
                })
            })
    }
}

/// What has been worked out so far, for an export. Snapshots come in the order of their numbers.
impl Snapshots {
    pub(crate) fn count(&self) -> usize {
        self.all.count()
    }

    pub(crate) fn known_answers<'a>(
        &'a self,
        exchange: &'a Exchange,
    ) -> impl Iterator<Item = (usize, Vec<bool>, &'a [Answer])> {
        self.all.iter().flat_map(move |(number, snapshot)| {
            let leaves = snapshot.answers[exchange.index].leaves(&exchange.facts);
            leaves
                .into_iter()
                .map(move |(facts, answers)| (number, facts, answers))
        })
    }

    pub(crate) fn known_after_pass(&self, task: usize) -> impl Iterator<Item = (usize, usize)> {
        let all = self.all.iter();
        all.filter_map(move |(number, snapshot)| Some((number, *snapshot.after_pass[task].get()?)))
    }

    pub(crate) fn granted(&self, number: usize) -> &[Change] {
        &self.all[number].granted
    }

    pub(crate) fn breaking(&self, invariant: usize) -> impl Iterator<Item = usize> {
        let all = self.all.iter();
        all.filter_map(move |(number, snapshot)| snapshot.broken[invariant].then_some(number))
    }
}

fn empty_cells<T: Default>(count: usize) -> Box<[T]> {
    std::iter::repeat_with(T::default).take(count).collect()
}

/// An informer starts its watch again and again, so a passing refusal of that changes nothing.
fn can_lag(permission: &RequiredPermission) -> bool {
    permission.need != Need::Watch
}

fn lagging_questions(program: &Program) -> IndexSet<(User, Request)> {
    let exchanges = program.exchanges().filter(|(task, _)| task.faults.lag);
    let permissions = exchanges.flat_map(|(_, exchange)| exchange.plan.permissions());
    permissions
        .filter(|it| can_lag(it))
        .map(|it| (it.user.clone(), it.request.clone()))
        .collect()
}

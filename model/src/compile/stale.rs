//! The fault `stale`: a read that gives what was true a moment ago.
//!
//! For each thing that an actor reads from its cache, the state counts how often the answer has
//! changed since the oldest point at which that cache can still be. A read moves that point forward
//! no further than its answer shows, so a cache never goes back. The server's own delays are
//! counted in the same way, for all actors at once.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::bound::{self, Bound, Claim};
use super::slots::Slots;
use crate::api::pattern::Pattern;
use crate::machine::change::{Change, Changes};
use crate::machine::program::{Exchange, Purpose, Stale};
use crate::machine::state::{Field, Test};
use crate::server::{Plan, Query};
use crate::{Address, Call, Setup};

/// A count that gets this far stays there, and then a read can give either answer at any time.
const OFTEN: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    /// The informers of the actor with this number.
    Cache(usize),
    Server,
}

/// Whether some object matches, as one source has it.
struct View {
    source: Source,
    pattern: Pattern,
    test: Test,
    /// How many changes of the answer the source may not have seen.
    behind: Field,
    /// For a cache: the true answer, kept to notice a change.
    truth: Option<Field>,
}

impl View {
    /// Moves the source forward to the first point at which it gives this answer.
    fn catch_up(&self, answer: bool) -> Vec<Change> {
        let step = |from| {
            vec![Change::When(
                Test::Is(self.behind, from),
                vec![Change::Set(self.behind, from - 1)],
            )]
        };
        let mut changes = Change::when(self.test.clone().equals(answer), step(1));
        if self.source != Source::Server {
            changes.extend(Change::when(self.test.clone().equals(!answer), step(2)));
        }
        changes
    }

    /// What keeps the count when `call` has changed what the view reads.
    fn count(&self, call: &Call) -> Vec<Change> {
        let Some(truth) = self.truth else {
            let address = &self.pattern.address;
            let is_delayed = match () {
                () if address.is_namespace() => self.test.clone().negated(),
                () if call.address == *address && !address.is_seed()
                    || call.address.is_namespace() =>
                {
                    self.test.clone()
                }
                () => Test::Constant(false),
            };
            return [
                vec![Change::Set(self.behind, 0)],
                Change::when(is_delayed, vec![Change::Set(self.behind, 1)]),
            ]
            .concat();
        };
        let flips = [false, true].map(|now| {
            let has_flipped = Test::all(vec![
                self.test.clone().equals(now),
                Test::Is(truth, usize::from(!now)),
            ]);
            let counts = (0..OFTEN).rev().map(|n| {
                Change::When(
                    Test::Is(self.behind, n),
                    vec![Change::Set(self.behind, n + 1)],
                )
            });
            Change::when(
                has_flipped,
                counts
                    .chain([Change::Set(truth, usize::from(now))])
                    .collect(),
            )
        });
        flips.concat()
    }
}

/// One thing that a step reads.
struct Read {
    source: Source,
    pattern: Pattern,
    test: Test,
    /// The fact of the call that it is. A wait has none.
    fact: Option<usize>,
}

/// Empty unless some actor suffers the fault.
#[derive(Default)]
pub(super) struct Views {
    all: Vec<View>,
    /// The numbers of the views that read each field.
    by_field: FxHashMap<Field, Vec<usize>>,
    /// Their numbers by API group and resource, and then by the object or collection that they are of.
    by_address: FxHashMap<(String, String), FxHashMap<Address, Vec<usize>>>,
}

impl Views {
    pub(super) fn new(setup: &Setup, bound: &Bound, slots: &mut Slots<'_>) -> Self {
        let mut views = Self::default();
        let tasks = bound
            .tasks
            .iter()
            .filter(|task| setup.faults.stale && !bound.actors[task.actor].reliable);
        for task in tasks {
            for op in &task.ops {
                if let Some(pattern) = op.cached() {
                    views.add(Source::Cache(task.actor), pattern.clone(), slots);
                }
            }
        }
        for (_, sent, span) in bound.calls().filter(|_| setup.faults.stale) {
            let Call { address, .. } = &sent.call;
            let delayed = match (sent.call.creates(), address.is_namespace()) {
                (true, true) => Address::seeds(&address.name),
                (true, false) if address.is_definition() => vec![address.clone()],
                (false, true) if sent.call.removes() => vec![address.clone()],
                _ => continue,
            };
            for delayed in delayed {
                if slots.inventory.entries.contains_key(&delayed) {
                    views.add(Source::Server, Pattern::new(delayed, span), slots);
                }
            }
        }
        views
    }

    fn add(&mut self, source: Source, pattern: Pattern, slots: &mut Slots<'_>) {
        if self.find(source, &pattern).is_some() {
            return;
        }
        let test = slots.matching(&pattern).test;
        let is_true = usize::from(slots.layout.holds(&test));
        let (behind, truth) = match source {
            Source::Cache(_) => (
                slots.layout.field(OFTEN, 0),
                Some(slots.layout.field(1, is_true)),
            ),
            Source::Server => (slots.layout.field(1, 0), None),
        };
        let (number, address) = (self.all.len(), &pattern.address);
        for (field, ..) in test.literals() {
            self.by_field.entry(field).or_default().push(number);
        }
        let of_resource = self.by_address.entry(resource_of(address)).or_default();
        of_resource.entry(address.clone()).or_default().push(number);
        self.all.push(View {
            source,
            pattern,
            test,
            behind,
            truth,
        });
    }

    /// The views that read a field which `changes` may write.
    fn touched_by(&self, changes: &[Change]) -> impl Iterator<Item = &View> + use<'_> {
        let lists = Change::writes(changes).filter_map(|(field, _)| self.by_field.get(&field));
        let numbers: BTreeSet<_> = lists.flatten().copied().collect();
        numbers.into_iter().map(|number| &self.all[number])
    }

    /// At least the views whose address takes in `address`, or is taken in by it.
    fn near(&self, address: &Address) -> impl Iterator<Item = &View> + use<'_> {
        let mut numbers = BTreeSet::new();
        if let Some(views) = self.by_address.get(&resource_of(address)) {
            let is_cluster_wide = address.namespace.is_empty() && !address.is_namespace();
            if address.name.is_empty() || is_cluster_wide {
                numbers.extend(views.values().flatten());
            }
            for namespace in [&*address.namespace, ""] {
                for name in [&*address.name, ""] {
                    let wider =
                        Address::new(&address.api_group, &address.resource, namespace, name);
                    numbers.extend(views.get(&wider).into_iter().flatten());
                }
            }
        }
        numbers.into_iter().map(|number: usize| &self.all[number])
    }

    fn find(&self, source: Source, pattern: &Pattern) -> Option<&View> {
        self.near(&pattern.address).find(|view| {
            view.source == source && view.pattern.implies(pattern) && pattern.implies(&view.pattern)
        })
    }

    /// The counts. A lower one only ever allows fewer faults.
    pub(super) fn history(&self) -> Vec<Field> {
        self.all.iter().map(|view| view.behind).collect()
    }

    /// Has a call keep the counts.
    pub(super) fn count(&self, call: &Call, changes: &mut Changes) {
        for list in changes.lists_mut() {
            let counts = Vec::from_iter(self.touched_by(list).flat_map(|view| view.count(call)));
            list.extend(counts);
        }
    }

    /// What to add to the end of a pass: no cache has anything under the next generated name.
    pub(super) fn forget(&self, end_pass: &[Change]) -> Vec<Change> {
        let views = self.touched_by(end_pass);
        let resets = views.flat_map(|view| {
            let fields = [view.behind].into_iter().chain(view.truth);
            Change::when(
                view.test.clone().negated(),
                fields.map(|field| Change::Set(field, 0)).collect(),
            )
        });
        resets.collect()
    }

    /// For a step of `task` whose claims have the tests `guard`: what a true answer shows of the
    /// sources, and each stale answer that it can get.
    pub(super) fn of_step(
        &self,
        bound: &Bound,
        task: usize,
        (op, plan): (&bound::Op, Option<&Plan>),
        guard: &[Test],
        slots: &mut Slots<'_>,
    ) -> (Vec<Change>, Vec<Stale>) {
        let (mut observes, mut stale) = (Vec::new(), Vec::new());
        if self.all.is_empty() {
            return (observes, stale);
        }
        let actor = bound.tasks[task].actor;
        for read in reads(actor, op, plan, slots) {
            observes.extend(self.shows(&read, read.test.clone()));
            let mut when = guard.to_vec();
            match (read.fact, read.source) {
                (Some(_), _) => {}
                // The last claim is the informer's.
                (None, Source::Cache(_)) => {
                    let awaited = when.pop();
                    when.extend(awaited.map(Test::negated));
                }
                (None, Source::Server) => continue,
            }
            let can_vary = !bound.actors[actor].reliable && !matches!(read.test, Test::Constant(_));
            let Some(view) = self.find(read.source, &read.pattern).filter(|_| can_vary) else {
                continue;
            };
            when.push(Test::Is(view.behind, 0).negated());
            let mut changes = self.shows(&read, read.test.clone().negated());
            // The cache will catch up, and that wakes the task if it watches the object. The write
            // itself has woken all the others, which can take any time to run.
            for slot in slots
                .at(&read.pattern.address)
                .into_iter()
                .filter(|_| read.source != Source::Server)
            {
                changes.extend(slots.slots[slot].wake(|watcher| watcher == task));
            }
            stale.push(Stale {
                when: Test::all(when),
                fact: read.fact,
                changes,
            });
        }
        (observes, stale)
    }

    /// What follows for each view if `read` gives yes exactly when `answer` holds.
    fn shows(&self, read: &Read, answer: Test) -> Vec<Change> {
        // To see a CRD is not to see it served: only a call to its resource shows that.
        let shows_server = !read.pattern.address.is_definition()
            || (read.source == Source::Server && read.fact.is_some());
        let views = || {
            self.near(&read.pattern.address)
                .filter(|view| match view.source {
                    Source::Server => shows_server,
                    Source::Cache(_) => view.source == read.source,
                })
        };
        let yes = views()
            .filter(|view| read.pattern.implies(&view.pattern))
            .flat_map(|view| view.catch_up(true));
        let no = views()
            .filter(|view| view.pattern.implies(&read.pattern))
            .flat_map(|view| view.catch_up(false));
        [
            Change::when(answer.clone(), yes.collect()),
            Change::when(answer.negated(), no.collect()),
        ]
        .concat()
    }
}

/// The answers that a create can get while a quota still counts what has been deleted.
///
/// Nothing shows that the count is current again. A create that gets through may have taken the
/// only room that was given back so far.
pub(super) fn late_recounts(
    exchange: &Exchange,
    guard: &[Test],
    observes: &[Change],
) -> Vec<Stale> {
    let facts = || (1..).zip(&exchange.plan.facts);
    let recounts = facts().filter(|(_, query)| matches!(query, Query::Recounted));
    let stale = recounts.map(|(fact, _): (usize, _)| {
        let kept = facts().filter(|(_, query)| matches!(query, Query::NotDeleted(_)));
        let deleted = kept.map(|(fact, _)| exchange.facts[fact].clone().negated());
        let mut when = [guard, &[Test::any(deleted.collect())]].concat();
        if exchange.call.modifies() {
            when.push(exchange.facts[0].clone().negated());
        }
        Stale {
            when: Test::all(when),
            fact: Some(fact),
            changes: observes.to_vec(),
        }
    });
    stale.collect()
}

fn resource_of(address: &Address) -> (String, String) {
    (address.api_group.clone(), address.resource.clone())
}

fn reads(actor: usize, op: &bound::Op, plan: Option<&Plan>, slots: &mut Slots<'_>) -> Vec<Read> {
    let mut reads = Vec::new();
    let mut read = |source, pattern: &Pattern, fact| {
        let test = slots.matching(pattern).test;
        reads.push(Read {
            source,
            pattern: pattern.clone(),
            test,
            fact,
        });
    };
    match (&op.call, op.cached()) {
        (Some(sent), Some(pattern)) => read(
            Source::Cache(actor),
            pattern,
            sent.sought.as_ref().map(|_| 0),
        ),
        // A CRD is there at once. Only its resource is served late.
        (Some(sent), None)
            if matches!(sent.purpose, Purpose::Plain)
                && sent.call.is_on_object()
                && !sent.call.address.is_definition() =>
        {
            read(
                Source::Server,
                &Pattern::new(sent.call.address.clone(), &op.span),
                Some(0),
            );
        }
        (Some(_), None) => {}
        (None, _) => {
            let claims = op.guard.iter().map(|leaf| &leaf.claim);
            claims
                .filter_map(Claim::pattern)
                .for_each(|pattern| read(Source::Server, pattern, None));
        }
    }
    for (index, query) in plan.iter().flat_map(|plan| plan.facts.iter().enumerate()) {
        if let Query::Exists(pattern) = query {
            read(Source::Server, pattern, Some(index + 1));
        }
    }
    reads
}

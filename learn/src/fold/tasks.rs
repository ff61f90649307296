//! Splits an actor's steps into tasks, so that an order which was only the outcome of a race is not kept.

use rbacproof_model::Address;
use rbacproof_model::build::Step;

use super::{Entry, Onboarding};
use crate::observed::{Period, Time};

/// The steps for one call, or for a few that go together, such as a list and its watch.
pub(super) struct Unit<'a> {
    /// Its place in the order.
    pub time: Time,
    /// The first of its calls, and the one that ends it.
    pub calls: [&'a Entry; 2],
    pub steps: Vec<Step>,
    pub is_informer: bool,
    /// An object that exists, and stays, once the steps have passed.
    pub object: Option<Address>,
}

/// A part of a task.
pub(super) enum Item {
    /// The unit with this number.
    Unit(usize),
    /// A wait until the task with this number is done.
    After(usize),
    /// A wait until this object exists.
    Exists(Address),
}

struct Order<'a> {
    onboarding: &'a Onboarding<'a>,
    units: &'a [Unit<'a>],
    /// For each unit, when it was under way in each run.
    periods: Vec<Vec<Option<Period>>>,
}

impl Order<'_> {
    /// Whether unit `later` is never begun before unit `earlier` has ended.
    fn holds(&self, earlier: usize, later: usize) -> bool {
        let habit = self.onboarding.habits.get(&self.units[earlier].calls[1].0);
        if let Some(independent) = habit.and_then(|habit| habit.independent.as_ref()) {
            return !independent.contains(&self.units[later].calls[0].0);
        }
        let runs = self.periods[earlier].iter().zip(&self.periods[later]);
        let mut shared = runs.filter_map(|(first, second)| first.zip(*second));
        shared.all(|(first, second)| first.end < second.start)
    }

    /// Whether the unit can go in any task, since it blocks nothing and nothing depends on it.
    fn is_passive(&self, index: usize) -> bool {
        let unit = &self.units[index];
        let (call, seen) = unit.calls[1];
        if let Some(habit) = self.onboarding.habits.get(call) {
            return unit.is_informer || habit.is_optional;
        }
        let may_enable = |(later, other): (usize, &Unit)| {
            let (other, _) = other.calls[1];
            (other.changes_policy() || (other.creates() && other.address == call.address))
                && !self.holds(index, later)
        };
        let mut later = self.units.iter().enumerate().skip(index + 1);
        call.address.is_event()
            || !(call.stores() || call.removes() || seen.was_retried || later.any(may_enable))
    }
}

/// The tasks that make `units`, which are sorted by time. A task waits only for earlier units, so
/// no two can wait for each other.
pub(super) fn deal<'a>(onboarding: &'a Onboarding, units: &'a [Unit<'a>]) -> Vec<Vec<Item>> {
    let periods = units.iter().map(|unit| onboarding.periods(unit.calls));
    let order = Order {
        onboarding,
        units,
        periods: periods.collect(),
    };
    let is_passive: Vec<_> = (0..units.len())
        .map(|unit| order.is_passive(unit))
        .collect();

    let mut tasks: Vec<Vec<usize>> = vec![Vec::new()];
    for unit in 0..units.len() {
        let last_active =
            |task: &Vec<usize>| task.iter().copied().rfind(|other| !is_passive[*other]);
        let ends = tasks.iter().map(last_active).enumerate();
        let fitting = ends.filter(|(_, end)| end.is_none_or(|end| order.holds(end, unit)));
        match fitting.max_by_key(|(_, end)| *end) {
            Some((task, _)) => tasks[task].push(unit),
            None if is_passive[unit] => tasks[0].push(unit),
            None => tasks.push(vec![unit]),
        }
    }

    let items = |(number, task): (usize, &Vec<usize>)| {
        let mut items = Vec::new();
        // For each other task, how many of its units this one has waited for.
        let mut passed = vec![0; tasks.len()];
        for &unit in task {
            let others = tasks.iter().enumerate();
            for (other, theirs) in others.filter(|(other, _)| *other != number && !is_passive[unit])
            {
                let is_needed = |earlier: &usize| {
                    let counts = !is_passive[*earlier] || units[*earlier].is_informer;
                    *earlier < unit && counts && order.holds(*earlier, unit)
                };
                let count = theirs
                    .iter()
                    .rposition(is_needed)
                    .map_or(0, |place| place + 1);
                if count <= passed[other] {
                    continue;
                }
                let new = &theirs[std::mem::replace(&mut passed[other], count)..count];
                if count == theirs.len() {
                    items.push(Item::After(other));
                } else {
                    // A protocol cannot wait for a single step, but it can wait for the object that the step
                    // creates.
                    let needed = new.iter().rev().filter(|earlier| is_needed(earlier));
                    let mut objects = needed.filter_map(|earlier| units[*earlier].object.clone());
                    items.extend(objects.next().map(Item::Exists));
                }
            }
            items.push(Item::Unit(unit));
        }
        items
    };
    tasks.iter().enumerate().map(items).collect()
}

//! Config maps: their labels, finalizers and owners, who watches them, and what caches hold.

use rbacproof_rbac::Request;

use super::{Answer, Naive, TENANT, World, with_branches};
use crate::random::{Act, Habit, Map, USERS};

/// How many earlier states of a map a cache can still be at.
const CACHE_DEPTH: usize = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Stored {
    pub label: Option<&'static str>,
    finalizer: bool,
    pub deleting: bool,
    /// If it has an owner: whether that very object is still there.
    owner: Option<bool>,
}

impl Naive<'_> {
    pub(super) fn call_on_map(
        &self,
        world: &mut World,
        task: usize,
        call @ (verb, map, label): (&str, Map, Option<&'static str>),
        habit: Option<Habit>,
        ask: &mut dyn FnMut(&Request) -> bool,
    ) -> Answer {
        let request =
            |verb| Request::resource(verb, "", "configmaps").in_namespace(map.namespace(TENANT));
        if !ask(&request(if verb == "apply" { "patch" } else { verb })) {
            return Answer::Failed;
        }
        match (verb, world.maps.get(&map).copied()) {
            ("create", _) | ("apply", None) if map != Map::Shared && world.terminating => {
                return Answer::Failed;
            }
            ("list", _) | ("get" | "create", Some(_)) => {}
            ("deletecollection", _) if map != Map::Shared => self.delete(world, &[Map::A, Map::B]),
            ("deletecollection", _) | ("delete", Some(_)) => self.delete(world, &[map]),
            (_, Some(old)) => {
                let new = Stored {
                    label: self.manage(world, task, call, old.label),
                    finalizer: habit.map_or(old.finalizer, |it| it == Habit::AddFinalizer),
                    ..old
                };
                world.maps.insert(map, new);
                if self.is_new_write(world, task, call, habit) || new != old {
                    self.wake(world, map, Some(task).filter(|_| new == old));
                }
                if new.deleting && !new.finalizer {
                    self.delete(world, &[map]);
                }
            }
            ("create" | "apply", None) if map == Map::Shared || world.namespace => {
                if verb == "apply" && !ask(&request("create")) {
                    return Answer::Failed;
                }
                let has_owner = world.maps.contains_key(&Map::A) || self.may_get_lasting_owner();
                let new = Stored {
                    label,
                    finalizer: habit == Some(Habit::AddFinalizer),
                    deleting: false,
                    owner: (habit == Some(Habit::Owner)).then_some(has_owner),
                };
                world.maps.insert(map, new);
                self.manage(world, task, call, None);
                self.is_new_write(world, task, call, habit);
                self.wake(world, map, None);
            }
            (_, None) => return Answer::Otherwise,
        }
        Answer::Fine
    }

    fn acts_of(&self, task: usize) -> impl Iterator<Item = &Act> {
        with_branches(&self.case.tasks[task].steps).map(|step| &step.act)
    }

    /// The label after a write. Managers are kept only if some user applies with and without it.
    fn manage(
        &self,
        world: &mut World,
        task: usize,
        (verb, map, label): (&str, Map, Option<&'static str>),
        old: Option<&'static str>,
    ) -> Option<&'static str> {
        let applies = |user, has_label| {
            let tasks =
                (0..self.case.tasks.len()).filter(|task| self.case.tasks[*task].user == user);
            tasks.flat_map(|task| self.acts_of(task)).any(|act| matches!(act, Act::Call("apply", other, label) if *other == map && label.is_some() == has_label))
        };
        if !(0..USERS.len()).any(|user| applies(user, true) && applies(user, false)) {
            return label.or(old);
        }
        let manager = (map, (verb == "apply").then_some(self.case.tasks[task].user));
        if label.is_none() {
            let gives_up = verb == "apply" && world.managers.remove(&manager);
            return old
                .filter(|_| !gives_up || world.managers.iter().any(|(other, _)| *other == map));
        }
        if label != old {
            world.managers.retain(|(other, _)| *other != map);
        }
        if label != old || verb == "apply" {
            world.managers.insert(manager);
        }
        label
    }

    /// Two writes are the same if they are one step, or send the same things in the same way.
    fn is_new_write(
        &self,
        world: &mut World,
        task: usize,
        (verb, map, label): (&str, Map, Option<&str>),
        habit: Option<Habit>,
    ) -> bool {
        let mut tasks = self.case.tasks.iter().enumerate();
        let manager = (verb == "apply").then_some(self.case.tasks[task].user);
        let write = match (label, habit) {
            (None, None) => format!("{task} {:?}", world.places[task]),
            _ => format!("{verb} {label:?} {habit:?} {manager:?}"),
        };
        verb != "create"
            && tasks.any(|(other, it)| other != task && it.rerun_on == Some(map))
            && world.writes.insert((map, write))
    }

    /// An owner that some step creates and none deletes is taken to be there in time.
    fn may_get_lasting_owner(&self) -> bool {
        self.any_act(|act| matches!(act, Act::Call("create" | "apply", Map::A, _)))
            && !self.can_delete_owner()
    }

    fn can_delete_owner(&self) -> bool {
        self.any_step(|step| {
            matches!(
                step.act,
                Act::Call("delete", Map::A, _) | Act::Call("deletecollection", Map::A | Map::B, _)
            )
        })
    }

    /// A finalizer holds a map, and so does a map that is held its namespace.
    pub(super) fn delete(&self, world: &mut World, maps: &[Map]) {
        for map in maps {
            let Some(stored) = world.maps.get_mut(map) else {
                continue;
            };
            if stored.finalizer {
                if !std::mem::replace(&mut stored.deleting, true) {
                    self.wake(world, *map, None);
                }
                continue;
            }
            world.maps.remove(map);
            world.managers.retain(|(other, _)| other != map);
            world.writes.retain(|(other, _)| other != map);
            self.wake(world, *map, None);
            if let (Map::A, Some(dependent)) = (map, world.maps.get_mut(&Map::B)) {
                dependent.owner = dependent.owner.map(|_| false);
            }
        }
        if world.terminating && world.maps.keys().all(|map| *map == Map::Shared) {
            (world.namespace, world.terminating) = (false, false);
        }
    }

    /// The garbage collector's step.
    pub(super) fn collect(&self, world: &World) -> Option<World> {
        let dependent = world.maps.get(&Map::B)?;
        (dependent.owner == Some(false) && !dependent.deleting).then(|| {
            let mut next = world.clone();
            self.delete(&mut next, &[Map::B]);
            self.remember(world, &mut next);
            next
        })
    }

    /// Adds to each cache the states that a step from `world` to `next` has made old.
    pub(super) fn remember(&self, world: &World, next: &mut World) {
        for ((_, map), earlier) in &mut next.caches {
            let old = world.maps.get(map).copied();
            if old != next.maps.get(map).copied() {
                earlier.push(old);
                earlier.drain(..earlier.len().saturating_sub(CACHE_DEPTH));
            }
        }
    }

    /// What the cache of the task's actor has, at its earlier state number `age` or up to date.
    pub(super) fn read_cache(
        &self,
        world: &mut World,
        task: usize,
        map: Map,
        age: Option<usize>,
    ) -> Option<Option<Stored>> {
        let user = self.case.tasks[task].user;
        let earlier = world.caches.get_mut(&(user, map));
        let Some(age) = age else {
            earlier.into_iter().for_each(Vec::clear);
            return Some(world.maps.get(&map).copied());
        };
        let earlier = earlier.filter(|earlier| age < earlier.len())?;
        earlier.drain(..age);
        let seen = earlier[0];
        for (index, other) in self.case.tasks.iter().enumerate() {
            world.woken[index] |= other.rerun_on == Some(map) && other.user == user;
        }
        Some(seen)
    }

    fn wake(&self, world: &mut World, map: Map, except: Option<usize>) {
        for (index, task) in self.case.tasks.iter().enumerate() {
            world.woken[index] |= task.rerun_on == Some(map) && except != Some(index);
        }
    }
}

//! A deliberately naive checker, written from the definition of "proved" and sharing nothing with
//! the real one but the RBAC engine. It walks the syntax tree, keeps whole objects in its states,
//! remembers every earlier policy for lag, and finds components by plain reachability.

mod maps;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rbacproof_rbac::{Kind, NamespaceState, Object, Policy, Request, User, Write, WriteVerb};

use crate::random::{Act, Case, Claim, Habit, Map, RBAC, Step, USERS, binding, role};
use maps::Stored;

const TENANT: &str = "tenant";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Place {
    /// At a step, or at a step of its branch.
    At(usize, Option<usize>),
    /// Starting the informer of `rerunOn`.
    Listing,
    Done,
    Aborted,
}

/// Whether the role and the binding exist. With generated names: some such pair that belongs together.
type Rbac = (bool, bool);

/// What goes wrong in a step.
#[derive(Clone, Copy, Default, PartialEq)]
struct Fault {
    /// Bit `n` lets the past answer question `n`.
    lag: u8,
    /// Whether a call that gets a 500 takes effect.
    error: Option<bool>,
    /// Which of a cache's earlier states is read.
    age: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct World {
    admin_is_done: bool,
    namespace: bool,
    terminating: bool,
    maps: BTreeMap<Map, Stored>,
    /// By user and map: the earlier states that its cache can still be at, the oldest first.
    caches: BTreeMap<(usize, Map), Vec<Option<Stored>>>,
    /// Who has set the label of each map: a user by an apply, or anybody in another way.
    managers: BTreeSet<(Map, Option<usize>)>,
    /// The writes that each map has had, where another task watches it.
    writes: BTreeSet<(Map, String)>,
    rbac: Rbac,
    /// By task: whether there is a role under the name that this pass made up, and a binding to it.
    generated: Vec<Rbac>,
    past: BTreeSet<Rbac>,
    places: Vec<Place>,
    woken: Vec<bool>,
}

#[derive(Clone, Copy, PartialEq)]
enum Answer {
    Fine,
    /// A 404, or a review's no.
    Otherwise,
    Failed,
}

struct Naive<'a> {
    case: &'a Case,
    policies: BTreeMap<Rbac, Policy>,
}

/// The fewest faults, and then steps, that lead into a fair cycle that misses the goal.
pub(crate) fn violation(case: &Case) -> Option<(usize, usize)> {
    let naive = Naive::new(case);
    let mut worlds = vec![naive.initial()];
    let mut numbers = HashMap::from([(naive.initial(), 0)]);
    let (mut steps, mut faults): (Vec<Vec<Option<usize>>>, Vec<Vec<usize>>) =
        (Vec::new(), Vec::new());
    while let Some(world) = worlds.get(steps.len()).cloned() {
        let mut number = |next: World| {
            *numbers
                .entry(next)
                .or_insert_with_key(|next| (worlds.len(), worlds.push(next.clone())).0)
        };
        steps.push(
            naive
                .steps(&world)
                .into_iter()
                .map(|next| next.map(&mut number))
                .collect(),
        );
        faults.push(naive.faults(&world).into_iter().map(number).collect());
    }

    let reach = |start: usize| {
        let (mut seen, mut pending) = (BTreeSet::new(), vec![start]);
        while let Some(node) = pending.pop() {
            if seen.insert(node) {
                pending.extend(steps[node].iter().flatten());
            }
        }
        seen
    };
    let reaches: Vec<_> = (0..worlds.len()).map(reach).collect();
    let is_violating = |node: usize| {
        let component: Vec<_> = reaches[node]
            .iter()
            .copied()
            .filter(|other| reaches[*other].contains(&node))
            .collect();
        let is_treated_fairly = |task: usize| {
            component
                .iter()
                .any(|node| steps[*node][task].is_none_or(|next| component.contains(&next)))
        };
        (0..steps[0].len()).all(is_treated_fairly)
            && component
                .iter()
                .any(|node| !naive.meets_goal(&worlds[*node]))
    };

    let (mut queue, mut seen) = (BTreeSet::from([(0, 0, 0)]), BTreeSet::new());
    while let Some((fault_count, length, node)) = queue.pop_first() {
        if seen.insert(node) {
            if is_violating(node) {
                return Some((fault_count, length));
            }
            queue.extend(
                steps[node]
                    .iter()
                    .flatten()
                    .map(|next| (fault_count, length + 1, *next)),
            );
            queue.extend(
                faults[node]
                    .iter()
                    .map(|next| (fault_count + 1, length + 1, *next)),
            );
        }
    }
    None
}

fn with_branches(steps: &[Step]) -> impl Iterator<Item = &Step> {
    (steps.iter()).flat_map(|step| [step].into_iter().chain(step.otherwise.iter().flatten()))
}

/// The map that a step reads from a cache.
fn cached_map(step: &Step) -> Option<Map> {
    match (&step.act, step.habit) {
        (Act::Await(map, ..), _) | (Act::Call(_, map, _), Some(Habit::Cached)) => Some(*map),
        _ => None,
    }
}

fn object(kind: Kind) -> Object {
    let mut object = Object::from_json(
        kind,
        &if kind == Kind::Role {
            role()
        } else {
            binding("local")
        },
    )
    .unwrap();
    (object.namespace, object.name) = (TENANT.to_owned(), "local".to_owned());
    object
}

impl<'a> Naive<'a> {
    fn new(case: &'a Case) -> Self {
        let base = case.setup().policy;
        let policy = |(role, binding): Rbac| {
            base.with(
                [
                    role.then(|| object(Kind::Role)),
                    binding.then(|| object(Kind::RoleBinding)),
                ]
                .into_iter()
                .flatten(),
            )
        };
        Self {
            case,
            policies: [(false, false), (false, true), (true, false), (true, true)]
                .map(|rbac| (rbac, policy(rbac)))
                .into(),
        }
    }

    fn any_act(&self, test: impl Fn(&Act) -> bool) -> bool {
        self.any_step(|step| test(&step.act))
    }

    fn any_step(&self, test: impl Fn(&Step) -> bool) -> bool {
        (self.case.tasks.iter()).any(|task| with_branches(&task.steps).any(&test))
    }

    /// A config map that the protocol never names would only add states.
    fn is_mentioned(&self, map: Map) -> bool {
        let names = |act: &Act| match act {
            Act::Call("list" | "deletecollection", ..) => false,
            Act::Call(_, other, _) | Act::Await(other, ..) => *other == map,
            _ => false,
        };
        let in_goal = self.case.goal.iter().any(
            |claim| matches!(claim, Claim::Exists(other, _) | Claim::Gone(other) if *other == map),
        );
        in_goal
            || self.any_act(names)
            || (map == Map::A && self.any_step(|step| step.habit == Some(Habit::Owner)))
            || self
                .case
                .tasks
                .iter()
                .any(|task| task.rerun_on == Some(map))
    }

    fn initial(&self) -> World {
        let is_assumed = |map: &Map| {
            let is_created = self.any_act(
                |act| matches!(act, Act::Call("create" | "apply", other, _) if other == map),
            );
            self.is_mentioned(*map)
                && !is_created
                && (*map == Map::Shared || !self.case.creates_namespace)
        };
        World {
            admin_is_done: !self.case.creates_namespace,
            namespace: !self.case.creates_namespace,
            maps: [Map::A, Map::B, Map::Shared]
                .into_iter()
                .filter(is_assumed)
                .map(|map| (map, Stored::default()))
                .collect(),
            terminating: false,
            caches: (self.case.tasks.iter().filter(|_| self.case.faults.stale))
                .flat_map(|task| with_branches(&task.steps).map(|step| (task.user, step)))
                .filter_map(|(user, step)| Some(((user, cached_map(step)?), Vec::new())))
                .collect(),
            generated: vec![(false, false); self.case.tasks.len()],
            managers: BTreeSet::new(),
            writes: BTreeSet::new(),
            rbac: (false, false),
            past: BTreeSet::new(),
            places: (0..self.case.tasks.len())
                .map(|task| self.start(task))
                .collect(),
            woken: vec![false; self.case.tasks.len()],
        }
    }

    fn start(&self, task: usize) -> Place {
        self.case.tasks[task]
            .rerun_on
            .map_or(Place::At(0, None), |_| Place::Listing)
    }

    fn matches(&self, stored: Option<&Stored>, map: Map, label: Option<&str>) -> bool {
        let is_written =
            self.any_act(|act| matches!(act, Act::Call(_, other, Some(_)) if *other == map));
        stored.is_some_and(|it| label.is_none() || !is_written || it.label == label)
    }

    fn is_done(world: &World, task: usize) -> bool {
        world.places[task % world.places.len()] == Place::Done
    }

    fn meets_goal(&self, world: &World) -> bool {
        self.case.goal.iter().all(|claim| match claim {
            Claim::Done(task) => Self::is_done(world, *task),
            Claim::Exists(map, label) => self.matches(world.maps.get(map), *map, *label),
            Claim::Gone(map) => !world.maps.contains_key(map),
        })
    }

    fn steps(&self, world: &World) -> Vec<Option<World>> {
        let admin = (!world.admin_is_done).then(|| World {
            admin_is_done: true,
            namespace: true,
            ..world.clone()
        });
        (0..world.places.len())
            .map(|task| self.step(world, task, Fault::default()))
            .chain([admin, self.collect(world)])
            .collect()
    }

    fn faults(&self, world: &World) -> Vec<World> {
        let faults = self.case.faults;
        let errors: &[_] = if faults.errors {
            &[None, Some(false), Some(true)]
        } else {
            &[None]
        };
        let mut worlds = Vec::new();
        for task in 0..world.places.len() {
            let lags = 0..if faults.lag { 8 } else { 1 };
            let plain = lags.flat_map(|lag| {
                errors.iter().map(move |&error| Fault {
                    lag,
                    error,
                    age: None,
                })
            });
            let stale = [0, 1].map(|age| Fault {
                age: Some(age),
                ..Fault::default()
            });
            let faults = plain
                .chain(stale)
                .filter(|fault| *fault != Fault::default());
            worlds.extend(faults.filter_map(|fault| self.step(world, task, fault)));
        }
        for user in (0..USERS.len()).filter(|_| faults.restarts) {
            let mut next = world.clone();
            for task in (0..world.places.len()).filter(|task| self.case.tasks[*task].user == user) {
                (next.places[task], next.woken[task]) = (self.start(task), false);
                next.generated[task] = (false, false);
            }
            worlds.push(next);
        }
        worlds
    }

    fn step(&self, world: &World, task: usize, Fault { lag, error, age }: Fault) -> Option<World> {
        let definition = &self.case.tasks[task];
        let mut asked = 0;
        let mut ask = |user: &User, request: &Request| {
            let now = self.policies[&world.rbac].allows(user, request);
            asked += 1;
            now != (lag >> (asked - 1) & 1 == 1
                && world
                    .past
                    .iter()
                    .any(|past| self.policies[past].allows(user, request) != now))
        };
        let user = User::named(USERS[definition.user]);
        let list = |map: Map| {
            Request::resource("list", "", "configmaps").in_namespace(map.namespace(TENANT))
        };
        let mut next = world.clone();
        let (index, inner) = match world.places[task] {
            Place::At(index, inner) => (index, inner),
            _ if error.is_some() || age.is_some() => return None,
            Place::Done | Place::Aborted => {
                (next.places[task], next.generated[task]) = (Place::Listing, (false, false));
                return world.woken[task].then_some(next);
            }
            Place::Listing => {
                if ask(&user, &list(definition.rerun_on?)) {
                    next.places[task] = Place::At(0, None);
                }
                return Some(next);
            }
        };
        let outer = &definition.steps[index];
        let step: &Step = inner.map_or(outer, |inner| &outer.otherwise.as_ref().unwrap()[inner]);
        next.woken[task] &= (index, inner) != (0, None);
        let before = next.clone();

        let (mut answer, on_error) = match &step.act {
            _ if age.is_some() && cached_map(step).is_none() => return None,
            Act::After(_) | Act::Await(..) if error.is_some() => return None,
            Act::After(other) => (
                Self::is_done(world, *other).then_some(Answer::Fine)?,
                "retry",
            ),
            Act::Await(map, label, gone) => {
                let is_wanted = |stored: Option<Stored>| {
                    let stored = stored.filter(|it| it.deleting || step.habit.is_none());
                    self.matches(stored.as_ref(), *map, *label) != *gone
                };
                let is_true = is_wanted(world.maps.get(map).copied());
                let seen = self.read_cache(&mut next, task, *map, age)?;
                (is_wanted(seen) && age.is_some() != is_true).then_some(())?;
                let is_listed = ask(&user, &list(*map));
                (
                    if is_listed {
                        Answer::Fine
                    } else {
                        Answer::Failed
                    },
                    "retry",
                )
            }
            Act::Call(_, map, _) if step.habit == Some(Habit::Cached) => {
                let is_there = self.read_cache(&mut next, task, *map, age)?.is_some();
                (age.is_some() != (is_there == world.maps.contains_key(map))).then_some(())?;
                match (ask(&user, &list(*map)) && error.is_none(), is_there) {
                    (false, _) => (Answer::Failed, "retry"),
                    (true, true) => (Answer::Fine, step.on_error),
                    (true, false) => (Answer::Otherwise, step.on_error),
                }
            }
            _ => (
                self.call(&mut next, task, step, &user, &mut ask),
                step.on_error,
            ),
        };
        if let Some(takes_effect) = error {
            answer = Answer::Failed;
            next = if takes_effect { next } else { before };
        }
        self.remember(world, &mut next);
        if next.rbac != world.rbac && self.case.faults.lag {
            next.past.insert(world.rbac);
        }

        // A branch has one step at most.
        let end = inner.and(outer.end);
        let onward = match end {
            Some("requeue") => Place::At(0, None),
            None if index + 1 < definition.steps.len() => Place::At(index + 1, None),
            _ => Place::Done,
        };
        let is_review = matches!(step.act, Act::Review);
        let tolerates = is_review
            || matches!(
                step.act,
                Act::Call("delete", ..) | Act::DeleteBinding | Act::DeleteNamespace
            );
        let branch = step
            .otherwise
            .as_ref()
            .filter(|steps| !steps.is_empty())
            .map(|_| Place::At(index, Some(0)));
        next.places[task] = match (answer, branch, on_error) {
            (Answer::Fine, ..) => onward,
            (Answer::Otherwise, Some(branch), _) => branch,
            (Answer::Otherwise, ..) if tolerates && step.otherwise.is_none() => onward,
            (_, Some(branch), "ignore") if is_review => branch,
            (.., "ignore") => onward,
            (.., "requeue") => {
                next.generated[task] = (false, false);
                Place::At(0, None)
            }
            (.., "abort") => Place::Aborted,
            _ => world.places[task].clone(),
        };
        if end == Some("requeue") && next.places[task] == Place::At(0, None) {
            next.generated[task] = (false, false);
        }
        Some(next)
    }

    /// The policy as `task` names its objects. What others, or earlier passes, generated has other names.
    fn policy_for(&self, world: &World, task: usize) -> Policy {
        if !self.case.generated {
            return self.policies[&world.rbac].clone();
        }
        let mut earlier = [Kind::Role, Kind::RoleBinding].map(object);
        earlier
            .iter_mut()
            .for_each(|it| it.name = "earlier".to_owned());
        earlier[1].role_ref.name = "earlier".to_owned();
        let earlier = earlier.into_iter().filter(|_| world.rbac == (true, true));
        self.policies[&(world.generated[task].0, false)].with(earlier)
    }

    fn call(
        &self,
        world: &mut World,
        task: usize,
        Step { act, habit, .. }: &Step,
        user: &User,
        ask: &mut dyn FnMut(&User, &Request) -> bool,
    ) -> Answer {
        let here =
            |verb, group, resource| Request::resource(verb, group, resource).in_namespace(TENANT);
        let found = |found| {
            if found {
                Answer::Fine
            } else {
                Answer::Otherwise
            }
        };
        match act {
            Act::Call(verb, map, label) => {
                self.call_on_map(world, task, (verb, *map, *label), *habit, &mut |request| {
                    ask(user, request)
                })
            }
            Act::CreateRole | Act::CreateBinding => {
                let is_role = matches!(act, Act::CreateRole);
                let object = &object(if is_role {
                    Kind::Role
                } else {
                    Kind::RoleBinding
                });
                let namespace = if world.terminating {
                    NamespaceState::Terminating
                } else if world.namespace {
                    NamespaceState::Active
                } else {
                    NamespaceState::Absent
                };
                let write = Write {
                    verb: WriteVerb::Create,
                    object,
                    namespace,
                };
                match self
                    .policy_for(world, task)
                    .write(user, write, &mut |request| ask(user, request))
                    .unwrap_or_else(|refusal| refusal.status.code)
                {
                    201 | 409 => {
                        let is_generated = self.case.generated;
                        let made = if is_generated {
                            &mut world.generated[task]
                        } else {
                            &mut world.rbac
                        };
                        *(if is_role { &mut made.0 } else { &mut made.1 }) = true;
                        if *made == (true, true) {
                            world.rbac = (true, true);
                        }
                        Answer::Fine
                    }
                    404 => Answer::Otherwise,
                    _ => Answer::Failed,
                }
            }
            Act::DeleteBinding if ask(user, &here("delete", RBAC, "rolebindings")) => {
                found(!self.case.generated && std::mem::take(&mut world.rbac.1))
            }
            Act::Review
                if ask(
                    user,
                    &here(
                        "create",
                        "authorization.k8s.io",
                        "localsubjectaccessreviews",
                    ),
                ) =>
            {
                found(
                    ["get", "update"]
                        .iter()
                        .all(|verb| ask(&User::named("bob"), &here(verb, "", "configmaps"))),
                )
            }
            Act::DeleteNamespace if ask(user, &here("delete", "", "namespaces")) => {
                world.rbac = (false, false);
                world.generated.fill((false, false));
                world.terminating = world.namespace;
                let answer = found(world.namespace);
                self.delete(world, &[Map::A, Map::B]);
                answer
            }
            _ => Answer::Failed,
        }
    }
}

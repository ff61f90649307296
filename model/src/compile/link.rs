//! The third pass: operations and goals in terms of the fields of a state.

use rbacproof_rbac::{Request, User};
use rbacproof_source::{Diagnostic, ids};

use super::Notes;
use super::bound::{self, Bound, Claim, Leaf};
use super::inventory::Inventory;
use super::slots::Slots;
use super::stale::{self, Views};
use super::start;
use crate::api::pattern::{Mark, Pattern};
use crate::machine::program::{Actor, Exchange, Goal, GoalPart, Op, Program, Task};
use crate::machine::state::{Field, Layout, Test};
use crate::server::{Calls, Plan, Planner, Query};
use crate::{Address, Assumed, Faults, Need, RequiredPermission, Setup};

pub(super) fn program(
    setup: &Setup,
    mut bound: Bound,
    mut notes: Notes,
) -> Result<Program, Diagnostic> {
    let admission = start::add(setup, &mut bound, &mut notes);
    let calls: Vec<_> = bound.calls().map(|(_, sent, _)| &sent.call).collect();
    let sorted = Calls::new(&calls);
    let plans = bound.calls().map(|(task, sent, span)| {
        let user = &bound.tasks[task].user;
        Planner::new(setup, &sorted, user, &sent.call, span, &mut notes)
            .finish(&sent.purpose, admission.as_ref())
    });
    let plans = plans.collect::<Result<Vec<_>, _>>()?;
    let inventory = take_stock(setup, &bound, &plans)?;
    let mut layout = Layout::new();
    // Two more positions than there are steps: "done" and "aborted".
    let positions = bound
        .tasks
        .iter()
        .map(|task| {
            let position = layout.field(task.ops.len() + 1, task.start);
            (position, task.ops.len())
        })
        .collect();
    let mut slots = Slots::new(&inventory, layout);
    for (object, step) in bound.watched_by_controllers() {
        slots.assume_present(object, step);
    }
    let tasks = bound.tasks.iter().enumerate();
    let woken = tasks
        .map(|(index, task)| slots.watch(index, &task.triggers))
        .collect();
    slots.track_managers(setup, &calls);
    slots.track_contents(&plans);
    for (exchange, (task, sent, _)) in bound.calls().enumerate() {
        slots.track_write(exchange, task, &sent.call);
    }
    let mut linker = Linker {
        views: Views::new(setup, &bound, &mut slots),
        permissions: Vec::new(),
        setup,
        bound: &bound,
        positions,
        woken,
        slots,
        notes,
        plans: plans.into_iter().enumerate(),
    };

    let tasks = (0..bound.tasks.len())
        .map(|index| linker.task(index))
        .collect::<Result<Vec<_>, _>>()?;
    let goals = bound
        .goals
        .iter()
        .map(|leaves| Goal {
            parts: leaves.iter().map(|leaf| linker.goal_part(leaf)).collect(),
        })
        .collect();
    let actors = bound.actors.iter().enumerate().map(|(index, actor)| Actor {
        name: actor.name.clone(),
        tasks: (0..tasks.len())
            .filter(|task| tasks[*task].actor == index)
            .collect(),
    });
    let Linker {
        slots:
            Slots {
                slots,
                assumptions,
                layout,
                ..
            },
        views,
        permissions,
        notes,
        ..
    } = linker;
    let objects = assumptions.values().map(|(object, steps)| Assumed {
        what: object.to_string(),
        steps: steps.clone(),
    });
    let statements = notes
        .assumed
        .sorted_by(|a, _, b, _| a.cmp(b))
        .map(|(_, it)| it);
    let version = setup.manifests.release().assumption().map(|what| Assumed {
        what,
        steps: Vec::new(),
    });
    let assumed = Vec::from_iter(version.into_iter().chain(objects).chain(statements));
    let refused = assumed
        .iter()
        .filter(|_| setup.no_assumptions)
        .map(Assumed::as_doubt);
    Ok(Program {
        actors: actors.collect(),
        tasks,
        slots,
        fields: layout.fields.clone(),
        initial: layout.finish(),
        goals,
        patterns: bound.patterns().cloned().collect(),
        invariants: bound.invariants,
        permissions,
        history: views.history(),
        tenants: bound.tenants,
        assumptions: assumptions
            .into_values()
            .map(|(object, _)| object)
            .collect(),
        warnings: notes.warnings.into_values().collect(),
        doubts: notes.doubts.into_values().chain(refused).collect(),
        undecided: notes.undecided,
        assumed,
    })
}

fn take_stock<'a>(
    setup: &'a Setup,
    bound: &'a Bound,
    plans: &[Plan],
) -> Result<Inventory<'a>, Diagnostic> {
    let mut inventory = Inventory::new(setup, &bound.controlled);
    for ((task, sent, span), plan) in bound.calls().zip(plans) {
        for query in &plan.facts {
            match query {
                Query::Exists(pattern) | Query::Absent(pattern) => {
                    inventory.add(&pattern.address);
                }
                Query::NotDeleted(address) => inventory.add(address).remembers_deletion = true,
                Query::HasNone(values) => {
                    inventory.add(&values.address);
                }
                Query::NoOtherReference(owner) => {
                    inventory.add_marks(&sent.call.address, [&Mark::Owner(owner.clone())]);
                }
                Query::NewOwner(_)
                | Query::Recounted
                | Query::KeepsOwners
                | Query::Kept(_)
                | Query::Uncontested(_) => {}
            }
        }
        inventory.add_call(task, &sent.call, span)?;
        if let Some(sought) = &sent.sought {
            inventory.add_collection(&sought.address);
        }
    }
    for pattern in bound.patterns() {
        inventory.add_collection(&pattern.address);
    }
    for (object, _) in bound.watched_by_controllers() {
        inventory.add(object);
    }
    for owner in &bound.removable_owners {
        inventory.add(owner).is_removable_owner = true;
    }
    for (_, sent, _) in bound.calls() {
        let set = sent.marks.iter().filter(|(_, is_set)| *is_set);
        inventory.add_marks(&sent.call.address, set.map(|(mark, _)| mark));
    }
    for (address, marks) in &bound.declared {
        inventory.add_marks(address, marks);
    }
    Ok(inventory)
}

struct Linker<'a> {
    setup: &'a Setup,
    bound: &'a Bound,

    /// For each task, the field of its position and the value that means "done".
    positions: Vec<(Field, usize)>,
    woken: Vec<Option<Field>>,
    slots: Slots<'a>,
    views: Views,
    permissions: Vec<(Field, User, Request)>,
    notes: Notes,
    /// Those of the calls that are not linked yet, in order.
    plans: std::iter::Enumerate<std::vec::IntoIter<Plan>>,
}

impl Linker<'_> {
    fn task(&mut self, index: usize) -> Result<Task, Diagnostic> {
        let task = &self.bound.tasks[index];
        let mut ops = task
            .ops
            .iter()
            .map(|op| self.op(index, op))
            .collect::<Result<Vec<_>, _>>()?;

        let woken = self.woken[index];
        let changes: Vec<_> = task.triggers.iter().map(ToString::to_string).collect();
        let finished = || Op {
            guard: woken.map_or(Test::Constant(false), |woken| Test::Is(woken, 1)),
            awaits: Some(format!("a change to {}", changes.join(" or "))),
            exchange: None,
            observes: Vec::new(),
            stale: Vec::new(),
            jumps: task.wake_up,
            span: task.span.clone(),
        };
        ops.extend([finished(), finished()]);

        let slots = &self.slots.slots;
        let is_own = |slot: &usize| {
            slots[*slot]
                .generated
                .is_some_and(|generated| generated.task == index)
        };
        let generated: Vec<_> = (0..slots.len()).filter(is_own).collect();
        let mut end_pass = Vec::from_iter(generated.iter().flat_map(|slot| slots[*slot].retire()));
        end_pass.extend(self.views.forget(&end_pass));
        Ok(Task {
            actor: task.actor,
            tenant: task.tenant,
            name: task.name.clone(),
            user: task.user.clone(),
            faults: if self.bound.actors[task.actor].reliable {
                Faults::NONE
            } else {
                self.setup.faults
            },
            position: self.positions[index].0,
            ops,
            woken,
            end_pass,
            generated,
        })
    }

    fn op(&mut self, task: usize, op: &bound::Op) -> Result<Op, Diagnostic> {
        let sought = op.call.iter().flat_map(|sent| &sent.sought);
        let patterns = op.guard.iter().filter_map(|leaf| leaf.claim.pattern());
        patterns
            .chain(sought)
            .for_each(|pattern| self.check_deleting(pattern));
        let exchange = op
            .call
            .as_ref()
            .and_then(|sent| Some((sent, self.plans.next()?)));
        let exchange = exchange.map(|(sent, (index, plan))| {
            let (slot, found) = self.slots.target(sent, &op.span)?;
            let facts = plan
                .facts
                .iter()
                .map(|query| self.slots.fact(query, &sent.call, slot));
            let facts = [found].into_iter().chain(facts).collect();
            let mut changes = self.slots.changes((index, task), sent, slot, &op.span)?;
            self.slots.end_holds(&mut changes);
            self.views.count(&sent.call, &mut changes);
            Ok(Exchange {
                index,
                task,
                call: sent.call.clone(),
                purpose: sent.purpose.clone(),
                facts,
                plan,
                slot,
                changes,
            })
        });
        let exchange = exchange.transpose()?;
        let awaited = op.guard.iter().map(|leaf| match &leaf.claim {
            Claim::Done { name, .. } => format!("the end of {name}"),
            Claim::Exists(pattern) => pattern.to_string(),
            Claim::Gone(pattern) => {
                let holds = self.slots.holds_in_words(&pattern.address);
                format!("the removal of {pattern}{holds}")
            }
            Claim::Can(user, request, _) => format!("a grant of `{request}` to {}", user.name()),
            Claim::Orphaned(address) => format!("the removal of each owner of {address}"),
            Claim::Missing(address) => format!("the lack of {address}"),
            Claim::Due(_, awaited) => awaited.clone(),
        });
        let awaited = Vec::from_iter(awaited).join(" and ");
        let guard = Vec::from_iter(op.guard.iter().map(|leaf| self.test(&leaf.claim)));
        let plan = exchange.as_ref().map(|it| &it.plan);
        let (observes, mut stale) =
            self.views
                .of_step(self.bound, task, (op, plan), &guard, &mut self.slots);
        let is_reliable = self.bound.actors[self.bound.tasks[task].actor].reliable;
        if let Some(exchange) = exchange.as_ref().filter(|_| !is_reliable) {
            stale.extend(stale::late_recounts(exchange, &guard, &observes));
        }
        Ok(Op {
            observes,
            stale,
            awaits: (!op.guard.is_empty()).then_some(awaited),
            guard: Test::all(guard),
            exchange,
            jumps: op.jumps,
            span: op.span.clone(),
        })
    }

    fn check_deleting(&mut self, pattern: &Pattern) {
        let can_be_held = |slot: &usize| self.slots.mark_field(*slot, &Mark::Deleting).is_some();
        if pattern.marks.contains(&(Mark::Deleting, true))
            && !self.slots.at(&pattern.address).iter().any(can_be_held)
        {
            self.notes.warn(
                ids::NO_FINALIZER,
                &pattern.span,
                &format!("nobody can see {pattern}: it has no finalizer, so it goes at once"),
                "give it one with `addFinalizer`",
            );
        }
    }

    fn goal_part(&mut self, leaf: &Leaf) -> GoalPart {
        let unmet = match &leaf.claim {
            Claim::Done { name, task } if self.bound.tenants.len() > 1 => {
                format!(
                    "{name} is not done for {}",
                    self.bound.tenants[self.bound.tasks[*task].tenant]
                )
            }
            Claim::Done { name, .. } => format!("{name} is not done"),
            Claim::Exists(pattern) => format!("there is no {pattern}"),
            Claim::Gone(pattern) => {
                let holds = self.slots.holds_in_words(&pattern.address);
                format!("{pattern} is still there{holds}")
            }
            Claim::Can(user, request, _) => format!("{} cannot {request}", user.name()),
            Claim::Orphaned(_) | Claim::Missing(_) | Claim::Due(..) => String::new(),
        };
        let permission = match &leaf.claim {
            Claim::Can(user, request, _) => Some(RequiredPermission {
                user: user.clone(),
                request: request.clone(),
                need: Need::Call,
                target: Address::default(),
            }),
            _ => None,
        };
        GoalPart {
            permission,
            test: self.test(&leaf.claim),
            unmet,
            symptom: leaf.symptom.clone(),
        }
    }

    fn test(&mut self, claim: &Claim) -> Test {
        const HELP: &str =
            "if a step is meant to bring this about, check the spelling of names and labels";
        match claim {
            Claim::Done { task, .. } => {
                let (position, done) = self.positions[*task];
                Test::Is(position, done)
            }
            Claim::Can(user, request, _) => {
                let field = self
                    .slots
                    .layout
                    .field(1, usize::from(self.setup.policy.allows(user, request)));
                self.permissions
                    .push((field, user.clone(), request.clone()));
                Test::Is(field, 1)
            }
            Claim::Orphaned(address) => self.slots.is_orphaned(address),
            Claim::Missing(seed) => self.slots.is_missing(seed),
            Claim::Due(situation, _) => self.slots.test_of(situation),
            Claim::Exists(pattern) => {
                let found = self.slots.matching(pattern);
                if found.by_assumption {
                    self.notes.warn(
                        ids::MET_BY_ASSUMPTION,
                        &pattern.span,
                        &format!("{pattern} is only assumed to exist"),
                        HELP,
                    );
                }
                found.test
            }
            Claim::Gone(pattern) => {
                let found = self.slots.matching(pattern);
                if found.impossible {
                    self.notes.warn(
                        ids::MET_BY_ASSUMPTION,
                        &pattern.span,
                        &format!("{pattern} never exists, so it is gone from the start"),
                        HELP,
                    );
                }
                found.test.negated()
            }
        }
    }
}

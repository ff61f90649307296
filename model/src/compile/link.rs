//! The third pass: operations and goals in terms of the fields of a state.

use rbacproof_rbac::{Diagnostic, Request, Span};

use super::bind::{self, Bound, Fact, Leaf};
use super::inventory::Inventory;
use super::slots::Slots;
use super::{Notes, flow, resources};
use crate::program::{Actor, Exchange, Goal, GoalPart, Op, Program, Task};
use crate::state::{Field, Layout, Test};
use crate::store::Store;
use crate::{Call, Faults, Plugin, Setup};

pub(super) fn program(
    setup: &Setup,
    bound: Bound<'_>,
    notes: Notes,
) -> Result<Program, Diagnostic> {
    let inventory = take_stock(setup, &bound)?;
    let mut layout = Layout::new();
    // Two more positions than there are steps: "done" and "aborted".
    let positions = bound
        .tasks
        .iter()
        .map(|task| (layout.field(task.ops.len() + 1, 0), task.ops.len()))
        .collect();
    let slots = Slots::new(&inventory, &mut layout);
    let mut linker = Linker {
        setup,
        bound: &bound,
        inventory: &inventory,
        positions,
        layout,
        slots,
        notes,
        exchanges: 0,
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
    let actors = setup
        .protocol
        .0
        .actors
        .iter()
        .enumerate()
        .map(|(index, actor)| Actor {
            name: actor.name.clone(),
            tasks: (0..tasks.len())
                .filter(|task| tasks[*task].actor == index)
                .collect(),
        });
    let Linker {
        layout,
        slots: Slots {
            slots, assumptions, ..
        },
        notes,
        ..
    } = linker;
    Ok(Program {
        actors: actors.collect(),
        tasks,
        store: Store { slots },
        initial: layout.finish(),
        goals,
        invariants: bound.invariants,
        tenants: bound.tenants,
        assumptions: assumptions.into_values().collect(),
        warnings: notes.warnings.into_values().collect(),
        doubts: notes.doubts.into_values().collect(),
    })
}

fn take_stock<'a>(setup: &'a Setup, bound: &Bound<'_>) -> Result<Inventory<'a>, Diagnostic> {
    let mut inventory = Inventory::new(setup);
    for (index, task) in bound.tasks.iter().enumerate() {
        for op in &task.ops {
            if let Some((call, _)) = &op.call {
                inventory.add_call(index, call, &op.span)?;
            }
        }
    }
    let guards = bound
        .tasks
        .iter()
        .flat_map(|task| &task.ops)
        .flat_map(|op| &op.guard);
    for pattern in guards
        .chain(bound.goals.iter().flatten())
        .filter_map(|leaf| leaf.fact.pattern())
    {
        inventory.add_collection(&pattern.address);
    }
    for trigger in bound.tasks.iter().flat_map(|task| &task.triggers) {
        inventory.add_collection(&trigger.address);
    }
    Ok(inventory)
}

struct Linker<'a> {
    setup: &'a Setup,
    bound: &'a Bound<'a>,
    inventory: &'a Inventory<'a>,
    /// For each task, the field of its position and the value that means "done".
    positions: Vec<(Field, usize)>,
    layout: Layout,
    slots: Slots<'a>,
    notes: Notes,
    exchanges: usize,
}

impl Linker<'_> {
    fn task(&mut self, index: usize) -> Result<Task, Diagnostic> {
        let task = &self.bound.tasks[index];
        let mut ops = task
            .ops
            .iter()
            .map(|op| self.op(op))
            .collect::<Result<Vec<_>, _>>()?;

        let woken = (!task.triggers.is_empty()).then(|| self.layout.field(1, 0));
        let watched: Vec<_> = task
            .triggers
            .iter()
            .flat_map(|trigger| self.slots.at(&trigger.address))
            .collect();
        for slot in watched {
            self.slots.slots[slot]
                .watchers
                .extend(woken.map(|woken| (index, woken)));
        }
        let changes: Vec<_> = task.triggers.iter().map(ToString::to_string).collect();
        let finished = || Op {
            guard: woken.map_or(Test::Constant(false), |woken| Test::Is(woken, 1)),
            awaits: Some(format!("a change to {}", changes.join(" or "))),
            exchange: None,
            jumps: flow::wake_up(task.written),
            span: task.written.span.clone(),
        };
        ops.extend([finished(), finished()]);

        let slots = &self.slots.slots;
        let is_own = |slot: &usize| {
            slots[*slot]
                .generated
                .is_some_and(|generated| generated.task == index)
        };
        Ok(Task {
            actor: task.actor,
            tenant: task.tenant,
            name: task.written.name.clone(),
            user: task.user.clone(),
            faults: if self.setup.protocol.0.actors[task.actor].reliable {
                Faults::NONE
            } else {
                self.setup.faults
            },
            position: self.positions[index].0,
            ops,
            woken,
            generated: (0..slots.len()).filter(is_own).collect(),
        })
    }

    fn op(&mut self, op: &bind::Op) -> Result<Op, Diagnostic> {
        let exchange = op.call.as_ref().map(|(call, purpose)| {
            self.exchanges += 1;
            Ok(Exchange {
                index: self.exchanges - 1,
                call: call.clone(),
                purpose: purpose.clone(),
                owner_checks: self.owner_checks(call, &op.span)?,
                site: self.slots.site(call, &op.span)?,
            })
        });
        let exchange = exchange.transpose()?;
        let awaited = op.guard.iter().map(|leaf| match &leaf.fact {
            Fact::Done { name, .. } => format!("the end of {name}"),
            Fact::Exists(pattern) => pattern.to_string(),
            Fact::Gone(pattern) => format!("the removal of {pattern}"),
        });
        Ok(Op {
            awaits: (!op.guard.is_empty()).then(|| awaited.collect::<Vec<_>>().join(" and ")),
            guard: Test::all(op.guard.iter().map(|leaf| self.test(&leaf.fact)).collect()),
            exchange,
            jumps: op.jumps,
            span: op.span.clone(),
        })
    }

    fn owner_checks(
        &self,
        call: &Call,
        span: &Span,
    ) -> Result<Vec<(Request, &'static str)>, Diagnostic> {
        if !self
            .setup
            .admission
            .contains(&Plugin::OwnerReferencesPermissionEnforcement)
        {
            return Ok(Vec::new());
        }
        // The plugin looks only at references that change.
        let calls = self
            .bound
            .tasks
            .iter()
            .flat_map(|task| &task.ops)
            .filter_map(|op| Some(&op.call.as_ref()?.0));
        let mut makers = calls.filter(|other| other.may_create() && other.address == call.address);
        let made_here = self
            .inventory
            .entries
            .get(&call.address)
            .is_some_and(|entry| entry.created && entry.declared.is_none());
        if !call.may_create()
            && made_here
            && makers.all(|maker| maker.owner_references() == call.owner_references())
        {
            return Ok(Vec::new());
        }
        resources::owner_checks(call, self.setup.manifests.catalog())
            .map_err(|error| error.at(span))
    }

    fn goal_part(&mut self, leaf: &Leaf) -> GoalPart {
        let unmet = match &leaf.fact {
            Fact::Done { name, task } if self.bound.tenants.len() > 1 => {
                format!(
                    "{name} is not done for {}",
                    self.bound.tenants[self.bound.tasks[*task].tenant]
                )
            }
            Fact::Done { name, .. } => format!("{name} is not done"),
            Fact::Exists(pattern) => format!("there is no {pattern}"),
            Fact::Gone(pattern) => format!("{pattern} is still there"),
        };
        GoalPart {
            test: self.test(&leaf.fact),
            unmet,
            symptom: leaf.symptom.clone(),
        }
    }

    fn test(&mut self, fact: &Fact) -> Test {
        const HELP: &str =
            "if a step is meant to bring this about, check the spelling of names and labels";
        match fact {
            Fact::Done { task, .. } => {
                let (position, done) = self.positions[*task];
                Test::Is(position, done)
            }
            Fact::Exists(pattern) => {
                let found = self.slots.matching(pattern);
                if found.by_assumption {
                    self.notes.warn(
                        "met-by-assumption",
                        &pattern.span,
                        &format!("{pattern} is only assumed to exist"),
                        HELP,
                    );
                }
                found.test
            }
            Fact::Gone(pattern) => {
                let found = self.slots.matching(pattern);
                if found.impossible {
                    self.notes.warn(
                        "met-by-assumption",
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

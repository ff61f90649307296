//! The model as a Promela program, so that Spin can judge it independently.
//!
//! Tasks, objects and faults are written out as code. The API server is written as a table of its
//! answers, since RBAC itself is beyond Promela.

mod answers;
mod effects;
mod variables;

use std::fmt::{self, Display, Formatter};

use rbacproof_source::printable;

use self::variables::{Variables, identifier, one_of};
use crate::machine::program::Op;
use crate::machine::state::Test;
use crate::machine::system::{CallError, InjectedFaults};
use crate::{Faults, Model, Property, names};

impl Model {
    /// The model in Promela, with a `never` claim for each goal and invariant.
    ///
    /// It holds the server's answers to the calls that have been made so far, so every reachable
    /// state must have been visited first. Reductions are left out.
    pub fn to_promela(&self) -> String {
        let variables = Variables::of(self);
        Export {
            model: self,
            variables,
        }
        .to_string()
    }
}

struct Export<'a> {
    model: &'a Model,
    variables: Variables,
}

impl Display for Export<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.preamble(f)?;
        write!(f, "{}", self.variables)?;
        writeln!(f, "bit running = 1;")?;
        if self.has_faults() {
            writeln!(f, "bit calm = 0; /* The last fault is over. */")?;
        }
        for task in 0..self.model.program.tasks.len() {
            self.task(f, task)?;
        }
        if self.has_faults() {
            self.faults(f)?;
        }
        f.write_str(
            "\n/* Without this, Spin's fairness passes some runs in which every task is stuck. */\n\
             active proctype idle() {\n  do\n  :: running\n  od\n}\n",
        )?;
        self.claims(f)
    }
}

impl Export<'_> {
    fn has_faults(&self) -> bool {
        self.model.setup().faults != Faults::NONE
    }

    fn preamble(&self, f: &mut Formatter<'_>) -> fmt::Result {
        // Beside the tasks there are the faults, `idle` and the claim. Spin counts four to a byte.
        let processes = self.model.program.tasks.len() + 3;
        let fairness = (processes + 2).div_ceil(4).max(2);
        let vector = (self.variables.bytes() + 16 * processes).max(1024);
        let first = self.claim_names().next().unwrap_or_default();
        writeln!(
            f,
            "/* Written by rbacproof. A property holds if Spin finds no error in its claim:\n\n     \
             spin -a model.pml\n     \
             cc -O2 -DNFAIR={fairness} -DVECTORSZ={vector} -o pan pan.c\n     \
             ./pan -a -f -m1000000 -N {first}\n*/\n"
        )
    }

    /// One process for each task, because Spin's fairness is per process.
    fn task(&self, f: &mut Formatter<'_>, task: usize) -> fmt::Result {
        let name = self.variables.task(task);
        writeln!(f, "\nactive proctype {name}() {{\nend:\n  do")?;
        for (position, op) in self.steps(task) {
            let enabled = self.enabled(task, position, InjectedFaults::default());
            writeln!(f, "  :: d_step {{ {enabled} -> {}", describe(op))?;
            let cases = answers::cases(self.model, task, op, InjectedFaults::default());
            match cases.as_slice() {
                [only] if only.is_unconditional() => {
                    writeln!(
                        f,
                        "       {}",
                        self.perform(task, position, InjectedFaults::default(), only.answer)
                    )?;
                }
                _ => {
                    writeln!(f, "       if")?;
                    for case in &cases {
                        let condition = case.condition(op, &self.variables);
                        let body =
                            self.perform(task, position, InjectedFaults::default(), case.answer);
                        writeln!(f, "       :: {condition} -> {body}")?;
                    }
                    writeln!(f, "       :: else -> assert(false)\n       fi")?;
                }
            }
            writeln!(f, "     }}")?;
        }
        if self.steps(task).next().is_none() {
            writeln!(f, "  :: false")?;
        }
        writeln!(f, "  od\n}}")
    }

    /// No fairness forces `calm` to be set, so the claims speak only of the runs that set it.
    fn faults(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let program = &self.model.program;
        writeln!(f, "\nactive proctype faults() {{\nend:\n  do")?;
        writeln!(f, "  :: d_step {{ !calm -> calm = 1 }}")?;
        for task in 0..program.tasks.len() {
            for (position, op) in program.tasks[task].ops.iter().enumerate() {
                for injected in answers::call_faults(self.model, task, op) {
                    let enabled = self.enabled(task, position, injected);
                    for case in answers::cases(self.model, task, op, injected) {
                        writeln!(
                            f,
                            "  :: d_step {{ !calm && {enabled} && {} -> /* {} */\n       {}\n     }}",
                            case.condition(op, &self.variables),
                            name_of(injected),
                            self.perform(task, position, injected, case.answer),
                        )?;
                    }
                }
            }
        }
        for actor in self.model.restartable() {
            let what = comment(&format!("{} restarts", program.actors[actor].name));
            let body = self.restart(actor);
            writeln!(f, "  :: d_step {{ !calm -> {what}\n       {body}\n     }}")?;
        }
        writeln!(f, "  od\n}}")
    }

    fn claim_names(&self) -> impl Iterator<Item = String> {
        let named = |kind: &'static str| {
            move |(number, property): (usize, Property<'_>)| identifier(kind, number, property.name)
        };
        let goals = self.model.goals().enumerate().map(named("goal"));
        goals.chain(self.model.invariants().enumerate().map(named("invariant")))
    }

    /// Each claim accepts the runs in which its property is false again and again.
    fn claims(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let program = &self.model.program;
        let calm = if self.has_faults() { "calm && " } else { "" };
        let mut names = self.claim_names();
        for (goal, name) in program.goals.iter().zip(&mut names) {
            let parts = goal.parts.iter();
            let parts = parts.map(|part| self.variables.test(&part.test));
            let unmet = format!("{calm}!{}", variables::all(parts));
            writeln!(f, "\nnever {name} {{")?;
            for label in ["met", "accept_unmet"] {
                writeln!(
                    f,
                    "{label}:\n  if\n  :: {unmet} -> goto accept_unmet\n  :: else -> goto met\n  fi;"
                )?;
            }
            writeln!(f, "}}")?;
        }
        for (invariant, name) in names.enumerate() {
            let broken = one_of(self.model.snapshots.breaking(invariant));
            writeln!(
                f,
                "\nnever {name} {{\n  do\n  :: {broken} -> break\n  :: else\n  od\n}}"
            )?;
        }
        Ok(())
    }

    /// The positions of `task` at which it can ever move.
    fn steps(&self, task: usize) -> impl Iterator<Item = (usize, &Op)> {
        let ops = self.model.program.tasks[task].ops.iter().enumerate();
        ops.filter(|(_, op)| op.guard != Test::Constant(false))
    }

    fn enabled(&self, task: usize, position: usize, injected: InjectedFaults) -> String {
        let task = &self.model.program.tasks[task];
        let here = Test::Is(task.position, position);
        let test = Test::all(vec![here, task.ops[position].guard_for(injected).clone()]);
        self.variables.test(&test)
    }
}

fn describe(op: &Op) -> String {
    match (&op.exchange, &op.awaits) {
        (Some(exchange), _) => comment(&exchange.call.to_string()),
        (None, awaits) => comment(awaits.as_deref().unwrap_or("goes on")),
    }
}

fn name_of(injected: InjectedFaults) -> &'static str {
    match (injected.reply, injected.error) {
        _ if injected.stale.is_some() => "a stale answer",
        (_, Some(CallError::BeforeEffect)) => "an error",
        (0, _) => "an error after the write",
        (_, Some(CallError::AfterEffect)) => "lag, and an error after the write",
        (_, None) => "lag",
    }
}

/// Spin runs its input through the C preprocessor, so a user's text must not end its comment.
fn comment(text: &str) -> String {
    let text = printable(&names::shown(text)).replace("*/", "* /");
    format!("/* {} */", text.replace("/*", "/ *"))
}

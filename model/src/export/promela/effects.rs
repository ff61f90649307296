//! What a step does, as Promela statements. This mirrors `interpreter.rs`, and the tests hold the
//! two to the same number of states.

use super::Export;
use super::answers::Consequence;
use crate::InjectedFaults;
use crate::machine::change::Change;
use crate::machine::state::Field;

impl Export<'_> {
    pub(super) fn perform(
        &self,
        task: usize,
        position: usize,
        injected: InjectedFaults,
        answer: Consequence,
    ) -> String {
        let performer = &self.model.program.tasks[task];
        let op = &performer.ops[position];
        let jump = op.jump(answer.outcome);
        let woken = performer.woken.filter(|_| position == 0);
        let mut body = Vec::from_iter(woken.map(|woken| self.set(woken, 0)));
        body.extend(self.statements(op.reading(injected, answer.outcome)));
        if let Some(exchange) = &op.exchange {
            body.extend(self.statements(exchange.changes.of(answer.effect)));
        }
        if let Some(policy) = answer.policy {
            body.push(format!("policy = {policy}"));
            body.extend(self.statements(self.model.snapshots.granted(policy)));
        }
        if jump.ends_pass() {
            body.extend(self.end_pass(task));
        }
        body.push(self.set(performer.position, jump.to));
        body.join("; ")
    }

    pub(super) fn restart(&self, actor: usize) -> String {
        let program = &self.model.program;
        let mut body = Vec::new();
        for &task in &program.actors[actor].tasks {
            body.extend(self.end_pass(task));
            let task = &program.tasks[task];
            body.push(self.set(task.position, program.start(task)));
            body.extend(task.woken.map(|woken| self.set(woken, 0)));
        }
        body.join("; ")
    }

    fn end_pass(&self, task: usize) -> Vec<String> {
        let mut body = self.statements(&self.model.program.tasks[task].end_pass);
        let changes: String = (self.model.snapshots.known_after_pass(task))
            .filter(|(before, after)| before != after)
            .map(|(before, after)| format!("\n         :: policy == {before} -> policy = {after}"))
            .collect();
        if !changes.is_empty() {
            body.push(format!("if{changes}\n         :: else\n         fi"));
        }
        body
    }

    fn statements(&self, changes: &[Change]) -> Vec<String> {
        let each = changes.iter().map(|change| match change {
            Change::Set(field, value) => self.set(*field, *value),
            Change::When(test, inner) => {
                let (test, inner) = (self.variables.test(test), self.statements(inner));
                format!("if :: {test} -> {} :: else fi", inner.join("; "))
            }
        });
        each.collect()
    }

    fn set(&self, field: Field, value: usize) -> String {
        format!("{} = {value}", self.variables.name(field))
    }
}

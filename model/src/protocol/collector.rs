//! Kubernetes' garbage collector, which joins a protocol that deletes an owner.

use rbacproof_rbac::Diagnostic;

use super::{Action, Actor, Claim, Mark, OnError, Selector, Step, Task, Text, Verb, shorthand};

/// The collector, with a task for each dependent whose owner can go. `None` if there is no such.
pub(super) fn actor(steps: &[&Step]) -> Result<Option<Actor>, Diagnostic> {
    let mut removed: Vec<&Selector> = Vec::new();
    let mut owned: Vec<(&Selector, &Selector)> = Vec::new();
    for step in steps {
        let Action::Call {
            verb,
            target,
            subresource,
            ..
        } = &step.action
        else {
            continue;
        };
        if verb.removes(subresource.as_deref()) {
            removed.push(target);
        }
        owned.extend(target.owner().map(|owner| (target, owner)));
    }

    let mut tasks = Vec::new();
    // A collected object may be an owner in its turn.
    while let Some(index) = owned
        .iter()
        .position(|(_, owner)| removed.iter().any(|gone| gone.may_cover(owner)))
    {
        let (dependent, owner) = owned[index];
        owned.retain(|other| !(other.0.is_same(dependent) && other.1.is_same(owner)));
        removed.push(dependent);
        tasks.push(task(tasks.len() + 1, dependent, owner)?);
    }
    Ok((!tasks.is_empty()).then(|| Actor {
        name: "garbage-collector".to_owned(),
        user: Text::from_expanded("system:serviceaccount:kube-system:generic-garbage-collector"),
        groups: Vec::new(),
        reliable: true,
        tasks,
    }))
}

fn task(number: usize, dependent: &Selector, owner: &Selector) -> Result<Task, Diagnostic> {
    let span = &owner.span;
    if dependent.name.is_empty() || dependent.name.has_random() {
        return Err(Diagnostic::error(
            "garbage collection of an object with a generated name is not modelled",
        )
        .at(span)
        .label("some step deletes this owner")
        .help("give the dependent a fixed name"));
    }
    let marks = vec![
        (Mark::Owner(Box::new(owner.clone())), true),
        (Mark::Deleting, false),
    ];
    let orphaned = [
        Claim::Exists(dependent.with_marks(marks)),
        Claim::Gone(owner.clone()),
    ];
    let delete = shorthand::call(Verb::Delete, dependent.with_marks(Vec::new()));
    let step = Step {
        only_when: Some(Claim::All(orphaned.map(Into::into).into()).into()),
        ..Step::new(delete, OnError::Retry, span)
    };
    Ok(Task {
        endless: true,
        ..Task::new(format!("collect-{number}"), vec![step], span)
    })
}

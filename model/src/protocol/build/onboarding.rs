//! The frame that generated protocols share.

use super::{Actor, Condition, Draft, Step, actor_name};
use rbacproof_rbac::MASTERS;

const TENANT: &str = "tenant";
/// The first task of each other actor.
pub const TASK: &str = "reconcile";
/// The task that the goal leaves out.
pub const OFFBOARD: &str = "offboard";

/// The name of an actor's task, by its number from 0.
pub fn task_name(number: usize) -> String {
    match number {
        0 => TASK.to_owned(),
        _ => format!("{TASK}-{}", number + 1),
    }
}

/// A protocol in which an admin asks for a namespace, and whose goal is that the other actors get done.
#[derive(Default)]
pub struct Frame(Vec<(String, Actor)>);

impl Frame {
    /// A name for the actor of `user` that no other has.
    pub fn name_for(&self, user: &str) -> String {
        let is_taken = |name: &str| name == TENANT || self.0.iter().any(|(taken, _)| taken == name);
        actor_name(user.rsplit(':').next().unwrap_or(user), is_taken)
    }

    /// Adds an actor under a name from [`Self::name_for`].
    pub fn add(&mut self, name: String, actor: Actor) {
        self.0.push((name, actor));
    }

    /// `tenant` is what the admin does, and `home` the value of `$namespace`.
    pub fn draft(self, home: Option<&str>, tenant: Vec<Step>) -> Draft {
        let mut draft = Draft::new(match &self.0[..] {
            [(only, _)] => only,
            _ => "onboarding",
        });
        draft
            .params
            .extend(home.map(|home| ("namespace".into(), home.into())));
        if !tenant.is_empty() {
            let mut admin = Actor::new("admin").with_task("onboard", tenant);
            (admin.groups, admin.reliable) = (vec![MASTERS.into()], true);
            draft.add_actor(TENANT, admin);
        }
        let mut done = Vec::new();
        for (name, actor) in self.0 {
            let tasks = actor.tasks.iter().filter(|(task, _)| task != OFFBOARD);
            done.extend(tasks.map(|(task, _)| Condition::done(&name, task)));
            draft.add_actor(&name, actor);
        }
        draft.goals.push(("ready".into(), Condition::all(&done)));
        draft
    }
}

/// As [`Frame::draft`], for `actors` that each come with the user name that they are named after.
pub fn draft(home: Option<&str>, tenant: Vec<Step>, actors: Vec<(&str, Actor)>) -> Draft {
    let mut frame = Frame::default();
    for (user, actor) in actors {
        frame.add(frame.name_for(user), actor);
    }
    frame.draft(home, tenant)
}

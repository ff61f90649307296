//! The actors for stateright's Explorer, which shows states and actions by their `Debug` form.

use std::fmt::{self, Debug};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rbacproof_source::printable;
use stateright::Property;

use super::{Actors, ActorsState, Memory, Message};
use crate::api::reply::Outcome;
use crate::machine::program::Task;
use crate::{Action, Continuation, Event, Fault, FaultKind, State, System, names};

struct Readable(Arc<Actors>);

/// A state that can describe itself.
#[derive(Clone)]
struct Scene {
    actors: Arc<Actors>,
    state: ActorsState,
}

/// An action that can describe itself.
#[derive(Clone, PartialEq)]
struct Choice {
    from: Scene,
    action: Action,
}

/// An action of [`Actors::readable`].
pub trait ReadableAction: Clone + Debug + PartialEq + Send + Sync {
    /// Whether it is a call that fails in a way that its task has no plan for.
    fn fails(&self) -> bool;
}

impl ReadableAction for Choice {
    fn fails(&self) -> bool {
        self.from
            .actors
            .tell(&self.from.state, self.action)
            .is_some_and(|it| it.has_failed())
    }
}

impl Actors {
    /// The same model, with states and actions that print as people would say them.
    ///
    /// Its properties only find states worth a look. They decide no goal: stateright's
    /// `eventually` knows no fairness.
    pub fn readable(
        self,
    ) -> impl stateright::Model<
        State: Clone + Debug + Hash + PartialEq + Send + Sync,
        Action: ReadableAction,
    > + Send
    + Sync {
        Readable(Arc::new(self))
    }

    /// Which of the actions of [`Self::readable`] to choose, state after state, to go through a run
    /// of the fused model or of its reduction.
    pub fn choices_for(&self, run: &[Event]) -> Option<Vec<usize>> {
        let gist = |event: &Event| {
            let who = (
                event.actor.clone(),
                event.task.clone(),
                event.tenant.clone(),
            );
            let what = (event.code, event.writes, event.continuation);
            (who, what, event.faults.clone())
        };
        let (mut state, mut choices) = (self.initial(), Vec::new());
        let mut choose = |is_wanted: &dyn Fn(&ActorsState, Action) -> bool| {
            let mut possible = self.possible(&state).enumerate();
            let (index, action) = possible.find(|(_, action)| is_wanted(&state, *action))?;
            drop(possible);
            state = self.after(&state, action)?;
            choices.push(index);
            Some(action)
        };
        for event in run {
            let is_told = |state: &_, action| self.tell(state, action).map(|told| gist(&told));
            let request = choose(&|state, action| is_told(state, action) == Some(gist(event)))?;
            if let Action::Step(task) | Action::Fault(Fault::Call { task, .. }) = request {
                choose(&|_, reply| reply == Action::Step(task))?;
            }
        }
        Some(choices)
    }

    fn possible(&self, state: &ActorsState) -> impl Iterator<Item = Action> {
        let steps = (0..self.task_count()).map(Action::Step);
        let faults = self.possible_faults(state).into_iter().map(Action::Fault);
        (steps.chain(faults)).filter(|action| self.after(state, *action).is_some())
    }

    /// The cluster, with each task where its actor takes it to be.
    fn fused(&self, state: &ActorsState) -> State {
        let (program, mut fused) = (&self.model.program, self.cluster(state));
        for (actor, memory) in program.actors.iter().zip(&state.0.actor_states[1..]) {
            if let Memory::Client(positions) = memory.as_ref() {
                for (task, position) in actor.tasks.iter().zip(positions) {
                    fused.set(program.tasks[*task].position, *position);
                }
            }
        }
        fused
    }

    /// The answer that is on its way to `task`.
    fn answer(state: &ActorsState, task: usize) -> Option<Outcome> {
        match Self::envelope(state, task)?.msg {
            Message::Reply { outcome, .. } => Some(outcome),
            _ => None,
        }
    }

    /// What happens at the server. Nothing does when an answer is delivered.
    fn tell(&self, state: &ActorsState, action: Action) -> Option<Event> {
        match action {
            Action::Step(task) if Self::answer(state, task).is_some() => None,
            _ => Some(self.model.tell(&self.fused(state), action)),
        }
    }

    /// `actor.task`, with its tenant if there are several.
    fn who(&self, task: &Task) -> String {
        let program = &self.model.program;
        let who = format!("{}.{}", program.actors[task.actor].name, task.name);
        match &program.tenants[..] {
            [_] => who,
            tenants => format!("{who} [{}]", names::shown(&tenants[task.tenant])),
        }
    }
}

impl stateright::Model for Readable {
    type State = Scene;
    type Action = Choice;

    fn init_states(&self) -> Vec<Scene> {
        vec![Scene {
            actors: Arc::clone(&self.0),
            state: self.0.initial(),
        }]
    }

    fn actions(&self, scene: &Scene, choices: &mut Vec<Choice>) {
        choices.extend(self.0.possible(&scene.state).map(|action| Choice {
            from: scene.clone(),
            action,
        }));
    }

    fn next_state(&self, scene: &Scene, choice: Choice) -> Option<Scene> {
        Some(Scene {
            state: self.0.after(&scene.state, choice.action)?,
            ..choice.from
        })
    }

    /// The server's message, if the call fails.
    fn format_step(&self, scene: &Scene, choice: Choice) -> Option<String> {
        let message = self.0.tell(&scene.state, choice.action)?.message;
        let lines = Vec::from_iter(message.lines().map(printable));
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    fn properties(&self) -> Vec<Property<Self>> {
        let goals = Property::sometimes("every goal is met", |_, scene: &Scene| {
            let (model, cluster) = (&scene.actors.model, scene.actors.cluster(&scene.state));
            (0..model.goals().count()).all(|goal| model.meets(&cluster, goal))
        });
        let aborted = Property::sometimes("a task has given up", |_, scene: &Scene| {
            let fused = scene.actors.fused(&scene.state);
            let mut tasks = scene.actors.model.program.tasks.iter();
            tasks.any(|task| fused.get(task.position) > task.done())
        });
        let broken = Property::sometimes("an invariant is broken", |_, scene: &Scene| {
            let (model, cluster) = (&scene.actors.model, scene.actors.cluster(&scene.state));
            (0..model.invariants().count()).any(|invariant| !model.keeps(&cluster, invariant))
        });
        let has_goals = self.0.model.goals().next().is_some();
        let has_invariants = self.0.model.invariants().next().is_some();
        let properties = [
            has_goals.then_some(goals),
            Some(aborted),
            has_invariants.then_some(broken),
        ];
        properties.into_iter().flatten().collect()
    }
}

impl PartialEq for Scene {
    fn eq(&self, other: &Self) -> bool {
        self.state == other.state
    }
}

impl Hash for Scene {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.state.hash(hasher);
    }
}

impl Scene {
    /// What task number `index` is about.
    fn activity(&self, fused: &State, index: usize) -> String {
        let task = &self.actors.model.program.tasks[index];
        let (op, position) = (task.op(fused), fused.get(task.position));
        let awaits = names::shown(op.awaits.as_deref().unwrap_or_default());
        let call = op.exchange.as_ref();
        let call = call.map(|exchange| names::shown(&exchange.call.to_string()));
        let is_enabled = op.guard.holds(&self.actors.cluster(&self.state));
        match (Actors::answer(&self.state, index), call) {
            (Some(_), Some(call)) => format!("has an answer coming, to {call}"),
            (Some(_), None) => "is about to go on".to_owned(),
            _ if position > task.done() => "has given up".to_owned(),
            _ if position == task.done() && is_enabled => {
                "is done, and due to run again".to_owned()
            }
            _ if position == task.done() => "is done".to_owned(),
            (None, Some(call)) if is_enabled => format!("asks to {call}"),
            (None, None) if is_enabled => format!("is about to see {awaits}"),
            _ => format!("waits for {awaits}"),
        }
    }
}

impl Debug for Scene {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (actors, model) = (&self.actors, &self.actors.model);
        let (cluster, fused) = (actors.cluster(&self.state), actors.fused(&self.state));
        let goals = model.goals().enumerate().map(|(number, goal)| {
            let unmet = model.unmet(&cluster, number).into_iter();
            match Vec::from_iter(unmet.map(|(what, _)| what)).join("; ") {
                unmet if unmet.is_empty() => format!("{} is met", goal.name),
                unmet => format!("{} is not met: {unmet}", goal.name),
            }
        });
        let invariants = model.invariants().enumerate().map(|(number, invariant)| {
            match model.breach(&cluster, number) {
                Some(breach) => format!("{} is broken: {breach}", invariant.name),
                None => format!("{} holds", invariant.name),
            }
        });
        let tasks = model.program.tasks.iter().enumerate();
        let tasks = tasks
            .map(|(index, task)| format!("{} {}", actors.who(task), self.activity(&fused, index)));
        let contents = model.contents(&cluster);
        let objects = contents.iter().filter(|holding| holding.copies > 0);

        let sections: [(&str, Vec<_>); 3] = [
            ("Properties", goals.chain(invariants).collect()),
            ("\nTasks", tasks.collect()),
            ("\nObjects", objects.map(ToString::to_string).collect()),
        ];
        for (heading, lines) in sections {
            writeln!(f, "{heading}")?;
            if lines.is_empty() {
                writeln!(f, "  none")?;
            }
            for line in lines {
                writeln!(f, "  {}", printable(&line))?;
            }
        }
        Ok(())
    }
}

impl Choice {
    fn words(&self) -> String {
        let Scene { actors, state } = &self.from;
        let program = &actors.model.program;
        let index = match self.action {
            Action::Step(task) | Action::Fault(Fault::Call { task, .. }) => task,
            Action::Fault(Fault::Restart { actor }) => {
                return format!("FAULT: {} restarts", program.actors[actor].name);
            }
        };
        let task = &program.tasks[index];
        let who = actors.who(task);
        match Actors::answer(state, index) {
            Some(outcome) => {
                let continuation = task.op(&actors.fused(state)).jump(outcome).continuation;
                format!("{who} {}", reaction(continuation))
            }
            None => served(&who, &actors.model.tell(&actors.fused(state), self.action)),
        }
    }
}

fn reaction(continuation: Continuation) -> &'static str {
    match continuation {
        Continuation::Proceeds => "gets its answer, and goes on",
        Continuation::Ignores => "gets an error, and goes on",
        Continuation::Retries => "gets an error, and tries again",
        Continuation::Requeues => "gets an error, and starts over",
        Continuation::Aborts => "gets an error, and gives up",
        Continuation::Reruns => "runs again",
    }
}

fn served(who: &str, event: &Event) -> String {
    let detail = event.detail.as_deref();
    let (Some(call), Some(code)) = (&event.call, event.code) else {
        return format!("{who} sees {}", detail.unwrap_or("a change"));
    };
    let notes = event.faults.iter().map(|fault_kind| match fault_kind {
        FaultKind::LostReply => "it takes effect all the same",
        FaultKind::Lag => "the authorizer lags",
        FaultKind::Stale => "the answer is stale",
        FaultKind::Error | FaultKind::Restart => "it has no effect",
    });
    let notes = notes.chain(detail.filter(|_| code < 400));
    let notes = String::from_iter(notes.map(|note| format!(", {note}")));
    let label = if event.faults.is_empty() {
        ""
    } else {
        "FAULT: "
    };
    format!("{label}{who}: {call} → {code}{notes}")
}

impl Debug for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&self.words()))
    }
}

//! The message-passing driver: the API server and each actor of the protocol as stateright actors.
//!
//! It runs the same interpreter as the fused model, with a call and its answer as two messages.
//! The server also holds the done flags. A wait is a request that cannot be delivered while its
//! condition is false: a notification could arrive after the condition has turned false again.

mod readable;

use std::borrow::Cow;
use std::sync::Arc;

use stateright::Model as _;
use stateright::actor::{
    Actor, ActorModel, ActorModelAction, ActorModelState, Envelope, Id, Network, Out,
};

pub use self::readable::ReadableAction;
use crate::api::reply::Outcome;
use crate::machine::system::InjectedFaults;
use crate::{Action, Fault, Model, Move, State, System};

/// A [`Model`] as actors that exchange messages.
pub struct Actors {
    model: Arc<Model>,
    network: ActorModel<Node>,
}

/// What each actor knows, and the messages on their way.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ActorsState(ActorModelState<Node>);

/// The server has the first id, and the protocol's actors follow.
const SERVER: usize = 0;

struct Node {
    model: Arc<Model>,
    /// Its place among the protocol's actors. The server has none.
    actor: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Memory {
    /// The cluster. Of a task's position it knows only whether it is "done".
    Server(State),
    /// The position of each of the actor's tasks.
    Client(Vec<usize>),
}

/// Each task has exactly one request or reply on its way at any time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Message {
    Request {
        task: usize,
        position: usize,
        injected: InjectedFaults,
    },
    Reply {
        task: usize,
        outcome: Outcome,
    },
    Restart {
        actor: usize,
    },
}

impl Message {
    fn task(self) -> Option<usize> {
        match self {
            Self::Request { task, .. } | Self::Reply { task, .. } => Some(task),
            Self::Restart { .. } => None,
        }
    }
}

impl Node {
    fn tasks(&self) -> &[usize] {
        self.actor
            .map_or(&[], |actor| &self.model.program.actors[actor].tasks)
    }

    fn request(task: usize, position: usize, out: &mut Out<Self>) {
        out.send(
            Id::from(SERVER),
            Message::Request {
                task,
                position,
                injected: InjectedFaults::default(),
            },
        );
    }

    fn serve(
        &self,
        cluster: &State,
        from: Id,
        message: Message,
        out: &mut Out<Self>,
    ) -> Option<State> {
        let mut next = cluster.clone();
        match message {
            Message::Request {
                task,
                position,
                injected,
            } => {
                let caller = &self.model.program.tasks[task];
                let op = Some(&caller.ops[position])
                    .filter(|op| op.guard_for(injected).holds(cluster))?;
                let answer = self.model.answer(cluster, op, injected);
                let outcome = self
                    .model
                    .perform(&mut next, task, position, answer, injected);
                let done = op.jump(outcome).to == caller.done();
                next.set(caller.position, if done { caller.done() } else { 0 });
                out.send(from, Message::Reply { task, outcome });
            }
            Message::Restart { actor } => self.model.restart(&mut next, actor),
            Message::Reply { .. } => return None,
        }
        Some(next)
    }

    fn follow(
        &self,
        positions: &[usize],
        task: usize,
        outcome: Outcome,
        out: &mut Out<Self>,
    ) -> Option<Vec<usize>> {
        let index = self.tasks().iter().position(|own| *own == task)?;
        let mut positions = positions.to_vec();
        positions[index] = self.model.program.tasks[task].ops[positions[index]]
            .jump(outcome)
            .to;
        Self::request(task, positions[index], out);
        Some(positions)
    }
}

impl Actor for Node {
    type Msg = Message;
    type State = Memory;
    type Timer = ();
    type Storage = ();
    type Random = ();

    fn on_start(&self, _: Id, _: &Option<()>, out: &mut Out<Self>) -> Memory {
        if self.actor.is_none() {
            return Memory::Server(self.model.initial());
        }
        let program = &self.model.program;
        let starts = self.tasks().iter().map(|task| {
            let start = program.start(&program.tasks[*task]);
            Self::request(*task, start, out);
            start
        });
        Memory::Client(starts.collect())
    }

    /// A message that changes nothing and causes no other is one that stateright does not deliver.
    fn on_msg(
        &self,
        id: Id,
        memory: &mut Cow<'_, Memory>,
        from: Id,
        message: Message,
        out: &mut Out<Self>,
    ) {
        let changed = match (memory.as_ref(), message) {
            (Memory::Server(cluster), _) => {
                self.serve(cluster, from, message, out).map(Memory::Server)
            }
            (Memory::Client(positions), Message::Reply { task, outcome }) => self
                .follow(positions, task, outcome, out)
                .map(Memory::Client),
            (Memory::Client(_), Message::Restart { .. }) => Some(self.on_start(id, &None, out)),
            (Memory::Client(_), Message::Request { .. }) => None,
        };
        if let Some(changed) = changed {
            *memory = Cow::Owned(changed);
        }
    }

    fn name(&self) -> String {
        self.actor
            .map_or("API server", |actor| &self.model.program.actors[actor].name)
            .to_owned()
    }
}

impl Actors {
    /// The actors of `model`, which should not be a reduced one.
    pub fn new(model: Model) -> Self {
        let model = Arc::new(model);
        let actors = std::iter::once(None).chain((0..model.program.actors.len()).map(Some));
        let network = ActorModel::new((), ())
            .actors(actors.map(|actor| Node {
                model: Arc::clone(&model),
                actor,
            }))
            .init_network(Network::new_unordered_nonduplicating([]));
        Self { model, network }
    }

    /// The model that the actors interpret.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The cluster as the server holds it, which is what goals and invariants speak of.
    pub fn cluster(&self, state: &ActorsState) -> State {
        match state.0.actor_states[SERVER].as_ref() {
            Memory::Server(cluster) => cluster.clone(),
            Memory::Client(_) => self.model.initial(),
        }
    }

    fn envelope(state: &ActorsState, task: usize) -> Option<Envelope<Message>> {
        state
            .0
            .network
            .iter_deliverable()
            .map(|envelope| envelope.to_cloned_msg())
            .find(|envelope| envelope.msg.task() == Some(task))
    }

    /// Delivers `envelope`, after dropping all that the tasks in `dropped` have on its way.
    fn deliver(
        &self,
        state: &ActorsState,
        dropped: &[usize],
        envelope: Envelope<Message>,
    ) -> Option<ActorsState> {
        let in_flight = state
            .0
            .network
            .iter_deliverable()
            .map(|other| other.to_cloned_msg());
        let kept =
            in_flight.filter(|other| other.msg.task().is_none_or(|task| !dropped.contains(&task)));
        let network = Network::new_unordered_nonduplicating(kept.chain([envelope]));
        let Envelope { src, dst, msg } = envelope;
        let prepared = ActorModelState {
            network,
            ..state.0.clone()
        };
        self.network
            .next_state(&prepared, ActorModelAction::Deliver { src, dst, msg })
            .map(ActorsState)
    }

    fn after(&self, state: &ActorsState, action: Action) -> Option<ActorsState> {
        match action {
            Action::Step(task) => self.deliver(state, &[task], Self::envelope(state, task)?),
            Action::Fault(Fault::Call { task, injected }) => {
                let envelope = Self::envelope(state, task)?;
                let Message::Request { position, .. } = envelope.msg else {
                    return None;
                };
                self.deliver(
                    state,
                    &[task],
                    Envelope {
                        msg: Message::Request {
                            task,
                            position,
                            injected,
                        },
                        ..envelope
                    },
                )
            }
            Action::Fault(Fault::Restart { actor }) => {
                let (server, client, msg) = (
                    Id::from(SERVER),
                    Id::from(actor + 1),
                    Message::Restart { actor },
                );
                let tasks = &self.model.program.actors[actor].tasks;
                let stopped = self.deliver(
                    state,
                    tasks,
                    Envelope {
                        src: client,
                        dst: server,
                        msg,
                    },
                )?;
                self.deliver(
                    &stopped,
                    &[],
                    Envelope {
                        src: server,
                        dst: client,
                        msg,
                    },
                )
            }
        }
    }

    fn possible_faults(&self, state: &ActorsState) -> Vec<Fault> {
        let cluster = self.cluster(state);
        let mut faults = Vec::new();
        for (task, caller) in self.model.program.tasks.iter().enumerate() {
            if let Some(Message::Request { position, .. }) =
                Self::envelope(state, task).map(|envelope| envelope.msg)
            {
                self.model
                    .call_faults(&cluster, task, &caller.ops[position], |injected| {
                        faults.push(Fault::Call { task, injected })
                    });
            }
        }
        faults.extend(
            self.model
                .restartable()
                .map(|actor| Fault::Restart { actor }),
        );
        faults
    }
}

impl System for Actors {
    type State = ActorsState;
    type Fault = Fault;

    fn initial(&self) -> ActorsState {
        ActorsState(self.network.init_states().swap_remove(0))
    }

    fn task_count(&self) -> usize {
        self.model.task_count()
    }

    fn steps(&self, state: &ActorsState, mut visit: impl FnMut(Move, &ActorsState)) {
        for task in 0..self.task_count() {
            if let Some(next) = self.after(state, Action::Step(task)) {
                visit(Move::of(task), &next);
            }
        }
    }

    fn faults(&self, state: &ActorsState, mut visit: impl FnMut(Fault, &ActorsState)) {
        for fault in self.possible_faults(state) {
            if let Some(next) = self.after(state, Action::Fault(fault)) {
                visit(fault, &next);
            }
        }
    }
}

impl stateright::Model for Actors {
    type State = ActorsState;
    type Action = Action;

    fn init_states(&self) -> Vec<ActorsState> {
        vec![self.initial()]
    }

    fn actions(&self, state: &ActorsState, actions: &mut Vec<Action>) {
        actions.extend((0..self.task_count()).map(Action::Step));
        actions.extend(self.possible_faults(state).into_iter().map(Action::Fault));
    }

    fn next_state(&self, state: &ActorsState, action: Action) -> Option<ActorsState> {
        self.after(state, action)
    }
}

//! Leader election.

use rbacproof_model::Verb;

use crate::conditions::Operation;
use crate::go::engine::{Address, Atom, Engine, Invocation, Note, Place, Value};
use crate::{Action, Target};

const LOCKS: [(&str, &str); 3] = [
    ("", "configmaps"),
    ("", "endpoints"),
    ("coordination.k8s.io", "leases"),
];

impl<'a> Engine<'a> {
    pub(super) fn manager_election(&mut self, options: Value<'a>, at: Place) {
        let switch = self
            .stored(options, &["LeaderElection"])
            .or(Atom::Bool(false));
        // Whatever it comes from, a manager's options are fixed for the install.
        let untold = self.untold("`LeaderElection`", at);
        let switch = self.map(switch, |_, atom| {
            if atom == Atom::Data { untold } else { atom }.into()
        });
        let default = match self.program.runtime_version {
            Some(..7) => "configmaps",
            Some(7..12) => "configmapsleases",
            _ => "leases",
        };
        let (is_on, chosen) = (
            self.is_true(switch).if_true,
            self.stored(options, &["LeaderElectionResourceLock"]),
        );
        let lock = Address {
            namespace: self.election_namespace(options),
            name: self.stored(options, &["LeaderElectionID"]),
        };
        self.under(is_on, |engine| {
            engine.lock(chosen, default, lock, at);
            let note = engine.located(
                Note::new(Action::Lock(Verb::Create), at),
                Address::within(lock.namespace),
            );
            engine.note(&note, Target::resource(Some(""), "events"), None);
        });
    }

    /// `LeaderElectionNamespace`, or where that is empty, the pod's own.
    fn election_namespace(&mut self, options: Value<'a>) -> Value<'a> {
        if !options.atoms().all(|atom| matches!(atom, Atom::Object(_))) {
            return Value::DATA;
        }
        let own = self.own_namespace();
        let given = self.stored(options, &["LeaderElectionNamespace"]);
        self.map(given.or(Atom::text("")), |engine, atom| match atom {
            Atom::Text(_) | Atom::Setting(_) => {
                let is_empty = engine.compare(Operation::Equal, atom.into(), Atom::text("").into());
                engine
                    .values
                    .of([(own, is_empty.if_true), (atom, is_empty.if_false)])
            }
            _ => Value::DATA,
        })
    }

    /// client-go's election, with a lock that was written as a literal.
    pub(super) fn elect(&mut self, call: Invocation<'a, '_>) {
        let locks = self.stored(
            call.arguments.last().copied().unwrap_or_default(),
            &["Lock"],
        );
        self.for_each(locks, |engine, lock| {
            if let Some(kind) = engine
                .library_type_of(lock)
                .and_then(|(_, name)| name.strip_suffix("Lock"))
            {
                let metadata = engine.stored(lock.into(), &[&format!("{kind}Meta")]);
                let address = engine.address_of(metadata);
                engine.lock(
                    Value::None,
                    &format!("{}s", kind.to_lowercase()),
                    address,
                    call.at,
                );
            }
        });
    }

    /// `chosen` has names such as `leases` or `configmapsleases`.
    pub(super) fn lock(
        &mut self,
        chosen: Value<'a>,
        default: &str,
        address: Address<'a>,
        at: Place,
    ) {
        self.for_each(chosen.or(Atom::Data), |engine, name| {
            let name = Value::from(name).text().filter(|name| !name.is_empty());
            let name = name.as_deref().unwrap_or(default);
            for (group, plural) in LOCKS
                .into_iter()
                .filter(|(_, plural)| name.contains(plural))
            {
                for verb in [Verb::Get, Verb::Create, Verb::Update] {
                    let note = engine.located(Note::new(Action::Lock(verb), at), address);
                    engine.note(&note, Target::resource(Some(group), plural), None);
                }
            }
        });
    }
}

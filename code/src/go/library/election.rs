//! Leader election.

use rbacproof_model::Verb;

use crate::go::engine::{Address, Atom, Engine, Note, Place, Value};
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
        let given = self.stored(options, &["LeaderElectionNamespace"]);
        self.or_own_namespace(given)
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

//! Writes a need as a protocol's call, with `$tenant` for the new namespace.

use rbacproof_code::{Action, Alternatives, Guard, Need, Piece, SOME_NAME, Task};
use rbacproof_model::build::{Reach, literal};
use rbacproof_model::{Address, Call, Verb};
use rbacproof_rbac::{Kind, Object, RoleRef};
use serde_json::{Value, json};

use super::Operation;
use crate::grants::add_rule;
use crate::places::{Namespace, Places, TENANT, is_label};
use crate::protocol::escaped;
use crate::resources::Resolved;

const SOME_OBJECT: &str = "$someName";

/// Spells the names in the calls that a program makes for one object.
pub(super) struct Speaker<'s, 'p> {
    places: &'s mut Places<'p>,
    /// The kind of that object. With none, any event's object is taken to be it.
    subject: Option<Resolved>,
}

/// The name of the role that a need writes or binds.
pub(crate) fn role_name(places: &mut Places, need: &Need) -> Option<String> {
    let mut speaker = Speaker {
        places,
        subject: None,
    };
    match &need.action {
        Action::Grant(..) => speaker.text(&need.name),
        Action::Bind(_, _, role) => speaker.text(&vec![((*role)?, need.guard)]),
        _ => None,
    }
}

/// The roles and bindings that a process creates, wherever it does.
pub(super) fn grants(places: &mut Places) -> Vec<Operation> {
    let is_grant = |need: &&Need| {
        matches!(
            need.action,
            Action::Grant(Verb::Create, _) | Action::Bind(Verb::Create, ..)
        )
    };
    let needs = Vec::from_iter(places.process.needs.needs.iter().filter(is_grant).cloned());
    let of_one_role = |first: &Need, second: &Need| {
        matches!(second.action, Action::Grant(..))
            && (&first.at, &first.name) == (&second.at, &second.name)
    };
    let mut speaker = Speaker {
        places,
        subject: None,
    };
    needs
        .chunk_by(of_one_role)
        .filter_map(|needs| speaker.operation(needs))
        .collect()
}

impl<'s, 'p> Speaker<'s, 'p> {
    /// A worker that does not say what its items are is for the first kind whose namespace it uses.
    pub(super) fn for_task(places: &'s mut Places<'p>, task: &Task) -> Self {
        let subject = places.resource_of(task.subject).or_else(|| {
            let pieces = Vec::from_iter(
                task.calls
                    .iter()
                    .flatten()
                    .flat_map(|need| places.spell(&need.namespace))
                    .flatten()
                    .flatten(),
            );
            pieces.into_iter().find_map(|piece| match piece {
                Piece::Namespace(subject) | Piece::Name(subject) => places.resource_of(subject),
                _ => None,
            })
        });
        Self { places, subject }
    }

    /// The object that wakes the task, and how far its informer reaches, if that is known.
    pub(super) fn subject(&mut self) -> Option<(Address, Option<Reach>)> {
        let resource = self.subject.clone()?;
        let is_known =
            !resource.is_namespaced || self.places.covered(&resource)[0] != Namespace::Unknown;
        Some((
            self.address_of(&resource),
            is_known.then(|| self.reach(&resource)),
        ))
    }

    /// Where the tenant puts an object of a kind. If it is not known what is watched, that is the program's own namespace.
    fn address_of(&mut self, resource: &Resolved) -> Address {
        let namespace = match self.places.covered(resource).remove(0) {
            _ if !resource.is_namespaced => {
                return Address::new(&resource.group, &resource.plural, "", TENANT);
            }
            Namespace::New => TENANT.to_owned(),
            Namespace::Named(name) => literal(&name),
            _ => self
                .places
                .process
                .accounts
                .first()
                .map(|it| literal(&it.namespace))
                .unwrap_or_default(),
        };
        Address::new(&resource.group, &resource.plural, &namespace, SOME_OBJECT)
    }

    fn reach(&mut self, resource: &Resolved) -> Reach {
        if !resource.is_namespaced || self.places.covered(resource) == [Namespace::New] {
            Reach::Cluster
        } else {
            Reach::Namespace
        }
    }

    /// A namespace or a name, if it can be only one. A helper that several tasks share also has the others'.
    fn text(&mut self, alternatives: &Alternatives) -> Option<String> {
        let mut values = self
            .places
            .spell(alternatives)
            .into_iter()
            .collect::<Option<Vec<_>>>()?;
        values.retain(|pieces| !pieces.is_empty() && pieces.iter().all(|piece| self.is_own(piece)));
        let parts = values.iter().map(|pieces| {
            pieces
                .iter()
                .map(|piece| self.piece(piece))
                .collect::<Option<Vec<_>>>()
        });
        let mut texts = parts.collect::<Option<Vec<_>>>()?;
        texts.dedup();
        let parts = texts.pop().filter(|_| texts.is_empty())?;
        let runs_on = |next: &String| {
            next.starts_with(|first: char| first.is_ascii_alphanumeric() || first == '_')
        };
        Some(String::from_iter(parts.iter().enumerate().map(
            |(index, part)| match part.strip_prefix('$') {
                Some(variable)
                    if !variable.starts_with('$') && parts.get(index + 1).is_some_and(runs_on) =>
                {
                    format!("${{{variable}}}")
                }
                _ => part.clone(),
            },
        )))
    }

    fn is_own(&self, piece: &Piece) -> bool {
        match piece {
            Piece::Namespace(subject) | Piece::Name(subject) => {
                self.subject.is_none() || self.places.resource_of(*subject) == self.subject
            }
            Piece::Text(_) | Piece::SpecField | Piece::Random => true,
        }
    }

    fn piece(&mut self, piece: &Piece) -> Option<String> {
        Some(match piece {
            Piece::Text(text) => literal(text),
            Piece::Namespace(subject) => Some(
                self.address_of(&self.places.resource_of(*subject)?)
                    .namespace,
            )
            .filter(|it| !it.is_empty())?,
            Piece::Name(subject) => self.address_of(&self.places.resource_of(*subject)?).name,
            Piece::SpecField => TENANT.to_owned(),
            Piece::Random => "$random".to_owned(),
        })
    }

    /// The one call that some needs are, if its namespace is known. A name that is not known is left empty.
    pub(super) fn operation(&mut self, needs: &[Need]) -> Option<Operation> {
        let process = self.places.process;
        let live = Vec::from_iter(needs.iter().filter(|need| process.may_hold(need.guard)));
        let need = *live.first().filter(|need| need.set_aside.is_none())?;
        let resource = self.places.resources.resolve(&need.target)?;
        let namespace = if resource.is_namespaced {
            self.text(&need.namespace)?
        } else {
            String::new()
        };
        let is_aside = resource.plural == "events" || resource.plural.ends_with("reviews");
        if is_aside
            || !is_label(&namespace) && !namespace.contains('$')
            || namespace.contains(TENANT) && process.evaluation.is_picked(need.guard)
        {
            return None;
        }
        let name = self
            .text(&need.name)
            .filter(|it| !it.contains('/'))
            .unwrap_or_default();
        let mut call = Call::new(
            need.action.verb()?,
            Address::new(&resource.group, &resource.plural, &namespace, &name),
        );
        call.subresource = Some(literal(&need.subresource)).filter(|it| !it.is_empty());
        if call.address.rbac_kind().is_some() && call.verb.has_body() {
            call.body = Some(self.body(&live).filter(|_| call.verb == Verb::Create)?);
        }
        let is_cached = matches!(
            process.actions(&need.action)[0],
            Action::CachedGet | Action::Informer
        );
        let cache = is_cached.then(|| self.reach(&resource));
        Some(Operation {
            call,
            cache,
            at: need.at.clone(),
            is_sure: process.holds(need.guard),
        })
    }

    fn body(&mut self, needs: &[&Need]) -> Option<Value> {
        let Action::Bind(_, kind, _) = &needs[0].action else {
            let mut all = Vec::new();
            for need in needs {
                if let Action::Grant(_, rules) = &need.action {
                    rules
                        .iter()
                        .filter(|rule| rule.resource_names != [SOME_NAME])
                        .for_each(|rule| add_rule(&mut all, rule));
                }
            }
            return Some(escaped(&json!({"rules": all})));
        };
        let mut roles = Vec::from_iter(needs.iter().map(|need| match &need.action {
            Action::Bind(_, _, role) => self.text(&vec![((*role)?, need.guard)]),
            _ => None,
        }));
        roles.dedup();
        let role = RoleRef::new(
            Kind::from_name(kind.as_deref()?)?,
            roles.pop().flatten().filter(|_| roles.is_empty())?,
        );
        let grantees = Vec::from_iter(needs[0].grantees.iter().filter(|it| self.is_live(it.guard)));
        let subjects = grantees.into_iter().filter_map(|grantee| {
            let mut subject = json!({"kind": grantee.kind, "name": self.text(&grantee.name)?});
            if grantee.kind == "ServiceAccount" {
                subject["namespace"] = self.text(&grantee.namespace)?.into();
            }
            Some(subject)
        });
        Some(json!({"roleRef": role, "subjects": Value::from_iter(subjects)}))
    }

    fn is_live(&self, guard: Guard) -> bool {
        self.places.process.may_hold(guard)
    }
}

impl Operation {
    /// The namespace of the call, as a policy has it: any that is named after the tenant is the new one.
    pub(super) fn home(&self) -> &str {
        let namespace = &self.call.address.namespace;
        if namespace.contains('$') {
            TENANT
        } else {
            namespace
        }
    }

    /// The role or binding that it creates. One with no known name is named after `number`.
    pub(super) fn object(&self, number: usize) -> Option<Object> {
        let (kind, mut body) = (self.call.address.rbac_kind()?, self.call.body.clone()?);
        let name = Some(self.call.address.name.clone()).filter(|it| !it.is_empty());
        body["metadata"] =
            json!({"name": name.unwrap_or(format!("${number}")), "namespace": self.home()});
        Object::from_json(kind, &body).ok()
    }
}

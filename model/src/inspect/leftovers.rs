//! Objects that a protocol made and that serve no purpose.

use std::fmt;

use rbacproof_rbac::{Kind, Object, Policy};

use crate::machine::store::{MANY, Slot};
use crate::{Address, Model, State, names};

/// A duplicate or an orphan.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Leftover {
    /// There is more than one copy of an object with a generated name.
    Duplicate(Address),
    /// No binding refers to a role with a generated name, so nobody can know of it.
    UnboundRole(Address),
    /// A binding that the protocol made refers to a role that does not exist.
    DanglingBinding(Address),
}

impl fmt::Display for Leftover {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Duplicate(address) => write!(f, "more than one copy of {address}"),
            Self::UnboundRole(address) => write!(f, "{address}, which no binding refers to"),
            Self::DanglingBinding(address) => write!(f, "{address}, whose role does not exist"),
        }
    }
}

impl Slot {
    pub(crate) fn can_be_left_over(&self) -> bool {
        self.generated.is_some() || self.address.rbac_kind().is_some_and(Kind::is_binding)
    }
}

impl Model {
    /// The duplicates and orphans in `state`. They matter only where a run can stay for ever.
    pub fn leftovers(&self, state: &State) -> Vec<Leftover> {
        let slots = self.program.slots.iter();
        slots
            .filter_map(|slot| self.leftover(slot, state))
            .collect()
    }

    pub(crate) fn leftover(&self, slot: &Slot, state: &State) -> Option<Leftover> {
        let copies = Some(slot.copies(state)).filter(|copies| *copies > 0)?;
        let pattern = || (slot.address).renamed(|name| names::shown(&names::any_copy(name, "*")));
        let policy = self.policy(state);
        let is_orphan =
            || (self.copies_of(slot, policy)).any(|it| self.is_orphan(slot, it, policy));
        match slot.address.rbac_kind().filter(|_| is_orphan()) {
            Some(kind) if kind.is_binding() => Some(Leftover::DanglingBinding(pattern())),
            Some(_) => Some(Leftover::UnboundRole(pattern())),
            None => (copies >= MANY).then(|| Leftover::Duplicate(pattern())),
        }
    }

    fn copies_of<'a>(
        &'a self,
        slot: &'a Slot,
        policy: &'a Policy,
    ) -> impl Iterator<Item = &'a Object> {
        let Address {
            namespace, name, ..
        } = &slot.address;
        let names = std::iter::once(name.clone()).chain(self.snapshots.archive.later_names(name));
        names.filter_map(move |name| policy.get(slot.address.rbac_kind()?, namespace, &name))
    }

    fn is_orphan(&self, slot: &Slot, object: &Object, policy: &Policy) -> bool {
        if !object.kind.is_binding() {
            let address = Address::of_rbac(object);
            return slot.generated.is_some()
                && !policy.objects().any(|binding| address.is_bound_by(binding));
        }
        let declared = self
            .setup()
            .policy
            .get(object.kind, &object.namespace, &object.name)
            .is_some();
        !declared
            && object.role_ref.role_kind().is_some_and(|kind| {
                let namespace = if kind.is_namespaced() {
                    object.namespace.as_str()
                } else {
                    ""
                };
                policy.get(kind, namespace, &object.role_ref.name).is_none()
            })
    }
}

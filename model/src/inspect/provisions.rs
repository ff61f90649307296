//! The permissions that the protocol itself is meant to grant, and why it does not.

use rbacproof_rbac::Object;

use super::writes::shown_object;
use crate::{Address, Model, Need, RequiredPermission, State, names};

impl Model {
    /// Whether the protocol itself creates the user of `lack`, or binds it to a role that does not
    /// exist. The permission is then the protocol's to grant: the manifests are the wrong place for it.
    pub fn provisions(&self, lack: &RequiredPermission) -> bool {
        let creates = |address: Address| {
            self.program
                .exchanges()
                .any(|(_, exchange)| exchange.call.creates() && exchange.call.address == address)
        };
        // A binding cannot give what it takes to write that binding.
        let could_be_bound =
            matches!(lack.need, Need::Call | Need::Watch) && lack.target.rbac_kind().is_none();
        names::is_hidden(lack.user.name())
            || (could_be_bound && !self.misdirected_bindings(lack).is_empty())
            || lack
                .user
                .service_account()
                .is_some_and(|(namespace, name)| {
                    let declared = self.setup().manifests.others().iter().any(|other| {
                        other.resource == "serviceaccounts"
                            && other.namespace == namespace
                            && other.name == name
                    });
                    !declared
                        && (creates(Address::of_namespace(namespace))
                            || creates(Address::core("serviceaccounts", namespace, name)))
                })
    }

    /// The roles of the manifests that the protocol has bound to the user of `lack`, where it lacks.
    pub fn roles_handed_out(&self, state: &State, lack: &RequiredPermission) -> Vec<&Object> {
        let declared = |object: &Object| {
            let policy = &self.setup().policy;
            policy.get(object.kind, &object.namespace, &object.name)
        };
        let held = self.policy(state).held(&lack.user, &lack.request.namespace);
        let handed = held.filter(|grant| grant.binding().and_then(declared).is_none());
        let mut roles: Vec<_> = handed.filter_map(|grant| declared(grant.role()?)).collect();
        roles.dedup();
        roles
    }

    /// Whether the namespace is there only once a step has created it.
    pub fn creates_namespace(&self, name: &str) -> bool {
        let (address, mut exchanges) = (Address::of_namespace(name), self.program.exchanges());
        exchanges.any(|(_, it)| it.call.creates() && it.call.address == address)
            && !self.setup().manifests.namespaces().contains(name)
    }

    /// The bindings that steps write for the user of `lack`, where it lacks, to a role that neither
    /// the manifests nor a step has. The origin of each is its step.
    pub fn misdirected_bindings(&self, lack: &RequiredPermission) -> Vec<Object> {
        let is_meant = |binding: &&Object| {
            binding.names(&lack.user) && binding.counts_in(&lack.request.namespace)
        };
        self.misdirected()
            .iter()
            .filter(is_meant)
            .filter_map(shown_object)
            .collect()
    }

    fn misdirected(&self) -> &[Object] {
        self.misdirected.get_or_init(|| {
            let (policy, written) = (&self.setup().policy, self.written_objects());
            let has_role = |binding: &Object| {
                let role = binding
                    .role_ref
                    .role_kind()
                    .map(|kind| Object::new(kind, &binding.namespace, &binding.role_ref.name));
                role.map(|role| Address::of_rbac(&role)).is_none_or(|role| {
                    role.in_policy(policy).is_some()
                        || written.iter().any(|it| Address::of_rbac(it) == role)
                })
            };
            written
                .iter()
                .filter(|object| !has_role(object))
                .cloned()
                .collect()
        })
    }

    /// What each `can` of goal number `goal` asks for, if it does not hold.
    pub fn unmet_permissions(&self, state: &State, goal: usize) -> Vec<RequiredPermission> {
        let unmet = self.program.goals[goal]
            .parts
            .iter()
            .filter(|part| !part.test.holds(state));
        unmet.filter_map(|part| part.permission.clone()).collect()
    }
}

//! The roles and bindings that a protocol writes.

use rbacproof_rbac::{Object, Policy};
use rbacproof_source::Span;

use crate::api::call::map_text;
use crate::{Address, Model, State, names};

impl Model {
    /// The steps that delete RBAC objects or namespaces and that their tasks are past, each with
    /// the address that it is sent to.
    pub(super) fn revocations(&self, state: &State) -> Vec<(&Address, &Span)> {
        let tasks = self.program.tasks.iter();
        let passed = tasks.flat_map(|task| task.ops.iter().take(state.get(task.position)));
        let calls = passed.filter_map(|op| Some((&op.exchange.as_ref()?.call, &op.span)));
        let removals = calls.filter(|(call, _)| call.removes() && call.changes_policy());
        removals.map(|(call, step)| (&call.address, step)).collect()
    }

    /// Each role or binding that some step writes, with the names that a trace shows. Its origin is
    /// that step.
    pub fn rbac_writes(&self) -> Vec<Object> {
        self.written_objects()
            .iter()
            .filter_map(shown_object)
            .collect()
    }

    pub(super) fn written_objects(&self) -> Vec<Object> {
        let ops = self.program.tasks.iter().flat_map(|task| &task.ops);
        let written = ops.filter_map(|op| {
            let mut object = op.exchange.as_ref()?.call.object_in(&Policy::empty())?;
            object.origin.object = Some(op.span.clone());
            Some(object)
        });
        written.collect()
    }
}

pub(super) fn shown_object(object: &Object) -> Option<Object> {
    let mut shown =
        Object::from_json(object.kind, &map_text(&object.to_json(), &names::shown)).ok()?;
    shown.origin.object.clone_from(&object.origin.object);
    Some(shown)
}

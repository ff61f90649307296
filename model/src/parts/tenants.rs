//! Tenants are parts too: if no cut of one reaches another, one tenant stands for any number.

use super::footprint::{Cell, Footprints};
use crate::Model;
use crate::Setup;
use crate::compile::compile;
use crate::server::is_shared;

/// `pair` is the model of two tenants that stand for any new namespaces. All tenants are then
/// alike, so what holds between these two holds between any.
fn are_independent(pair: &Model) -> bool {
    let footprints = &Footprints::new(pair);
    let tasks = &pair.program.tasks;
    let writers = |cell: Cell| {
        let writes = footprints.writes(cell).iter();
        writes.map(|write| tasks[write.task].tenant)
    };
    let is_own = |cell: Cell, tenant: usize| writers(cell).all(|writer| writer == tenant);

    let steps_read_own = tasks.iter().enumerate().all(|(number, task)| {
        let mut cells = (0..task.ops.len()).flat_map(|at| footprints.reads((number, at)));
        cells.all(|cell| is_own(*cell, task.tenant))
    });
    let writes_read_own = footprints.all_writes().flatten().all(|write| {
        let mut cells = write.conditions.iter().copied().map(Cell::Field);
        cells.all(|cell| is_own(cell, tasks[write.task].tenant))
    });
    let properties_read_one = footprints.properties().all(|question| {
        let cells = footprints.read_by(question);
        (0..2).any(|tenant| cells.iter().all(|cell| is_own(*cell, tenant)))
    });
    // A quota that has room for two tenants may have none for a third.
    let shares_admission = pair
        .program
        .exchanges()
        .any(|(_, it)| is_shared(pair.setup(), &it.call));
    steps_read_own && writes_read_own && properties_read_one && !shares_admission
}

impl Model {
    pub(crate) fn has_independent_tenants(setup: &Setup) -> bool {
        let mut invariants = setup.protocol.0.invariants.iter();
        // No manifest can name a tenant that stands for any namespace, so all are treated alike.
        setup.is_for_any_namespace()
            && !invariants.any(|invariant| invariant.spans_tenants())
            && compile(setup, 2).is_ok_and(|it| are_independent(&Self::from_program(setup, it)))
    }
}

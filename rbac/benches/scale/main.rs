//! What a large cluster costs: `cargo bench -p rbacproof-rbac`.

#![expect(
    clippy::expect_used,
    reason = "a benchmark has nobody to hand an error to"
)]

mod decide;
mod dump;
mod load;

use criterion::Criterion;

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    load::bench(&mut criterion);
    decide::bench(&mut criterion);
    criterion.final_summary();
}

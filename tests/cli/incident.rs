//! The Fission incident, stage by stage.

use crate::support::{Folder, on_stage};

#[test]
fn only_the_last_stage_is_proved() {
    let codes = [0, 1, 2, 3].map(|stage| on_stage("check", stage, &[]).code);
    assert_eq!(codes, [1, 1, 1, 0]);
}

#[test]
fn the_quota_example_is_proved() {
    let folder = Folder::with(&[
        ("p.yaml", include_str!("../../examples/quota/protocol.yaml")),
        ("m.yaml", include_str!("../../examples/quota/rbac.yaml")),
    ]);
    assert_eq!(folder.run(&["check", "m.yaml", "-p", "p.yaml"]).code, 0);
}

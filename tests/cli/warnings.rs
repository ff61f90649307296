//! The page of warnings is complete.

#[test]
fn the_manual_has_a_row_for_each_id_and_for_no_other() {
    let rows = include_str!("../../docs/reference/warnings.md").lines();
    let ids = rows.filter_map(|row| Some(row.strip_prefix("| `")?.split_once('`')?.0));
    let documented = Vec::from_iter(std::collections::BTreeSet::from_iter(ids));
    assert_eq!(documented, rbacproof_source::ids::ALL);
}

//! JSON that is safe to show in a terminal or a log.

use rbacproof_rbac::printable_json;
use serde_json::Value;

pub(crate) fn pretty(value: &Value) -> String {
    printable_json(&format!("{value:#}\n"))
}

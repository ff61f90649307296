//! JSON that is safe to show in a terminal or a log.

use rbacproof_rbac::printable;
use serde_json::Value;

/// JSON itself escapes only the first 32 control characters. The others can act on a terminal too.
pub(crate) fn pretty(value: &Value) -> String {
    let mut text = String::new();
    for character in format!("{value:#}\n").chars() {
        let mut buffer = [0; 4];
        let alone = &*character.encode_utf8(&mut buffer);
        if character == '\n' || printable(alone) == alone {
            text.push(character);
        } else {
            for unit in character.encode_utf16(&mut [0; 2]) {
                text += &format!("\\u{unit:04x}");
            }
        }
    }
    text
}

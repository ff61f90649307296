//! Quoting the user's text safely in our own output.

use std::borrow::Cow;

/// Escapes whatever could move a terminal's cursor, break a line or reorder text, and a `::` at the
/// start, which GitHub Actions would take for a command.
///
/// ```
/// assert_eq!(rbacproof_source::printable("a\n\u{1b}[2J"), r"a\n\u{1b}[2J");
/// ```
pub fn printable(text: &str) -> Cow<'_, str> {
    if let Some(rest) = text.trim_start().strip_prefix("::") {
        let space = &text[..text.len() - rest.len() - 2];
        return printable(&format!("{space}\\u{{3a}}:{rest}"))
            .into_owned()
            .into();
    } else if !text.contains(is_hidden) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_hidden(character) {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    Cow::Owned(shown)
}

/// As [`printable`], for a JSON text, which keeps its meaning and its lines.
///
/// JSON itself leaves some characters bare that a terminal acts on, or YAML takes for line breaks.
///
/// ```
/// assert_eq!(rbacproof_source::printable_json("\"\u{9b}\"\n"), "\"\\u009b\"\n");
/// ```
pub fn printable_json(json: &str) -> String {
    let mut shown = String::with_capacity(json.len());
    for character in json.chars() {
        if character != '\n' && is_hidden(character) {
            for unit in character.encode_utf16(&mut [0; 2]) {
                shown += &format!("\\u{unit:04x}");
            }
        } else {
            shown.push(character);
        }
    }
    shown
}

/// Control characters, line separators, invisible or direction-changing marks, and the two
/// non-characters that YAML and XML forbid.
fn is_hidden(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
}

/// The candidate of which `word` is most likely a misspelling, if any is near enough.
///
/// ```
/// assert_eq!(rbacproof_source::closest("Rules", ["roleRef", "rules"]), Some("rules"));
/// assert_eq!(rbacproof_source::closest("spec", ["roleRef", "rules"]), None);
/// ```
pub fn closest<'a, S: AsRef<str> + ?Sized + 'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a S>,
) -> Option<&'a str> {
    let word = word.to_lowercase();
    let allowed = (word.len() / 3).clamp(1, 4);
    candidates
        .into_iter()
        .map(AsRef::as_ref)
        .filter(|name| name.len().abs_diff(word.len()) <= allowed)
        .map(|name| (strsim::osa_distance(&word, &name.to_lowercase()), name))
        .filter(|(distance, _)| *distance <= allowed)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, name)| name)
}

/// `text` as one word of a POSIX shell.
pub fn shell_word(text: &str) -> String {
    if text
        .chars()
        .all(|c| c.is_alphanumeric() || "_-./:@+".contains(c))
    {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

//! Takes off what loggers and terminals put around the server's words.

use std::sync::LazyLock;

use memchr::memchr;
use regex::{Captures, Regex};

use crate::text;

/// What stands for a quote after a trip through a shell, a chat or a word processor.
const QUOTES: &str = "\"'`“”„‘’«»";

const ENTITIES: [(&str, &str); 12] = [
    ("&amp;", "&"),
    ("&quot;", "\""),
    ("&#34;", "\""),
    ("&#x22;", "\""),
    ("&ldquo;", "\""),
    ("&rdquo;", "\""),
    ("&apos;", "'"),
    ("&#39;", "'"),
    ("&#x27;", "'"),
    ("&lt;", "<"),
    ("&gt;", ">"),
    ("&nbsp;", " "),
];

/// What is repeated at the start of each line of a wrapped message.
static MARGIN: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(Regex::new(
        r"(?x) ^ (?:
            [\ \t|>\#*!+;%\u2500-\u259F] | //   # indentation, a frame, a quotation or a comment
          | [A-Za-z0-9._-]+ [-_] [0-9]+ \ + \|  # Docker Compose
          | [0-9] [0-9:./TZ+,-]{7,}             # a date or a time
          | std(?:out|err) \ [FP] \             # a container runtime
          | \[ [A-Za-z0-9\ :./+_-]+ \]          # a tag, such as that of `kubectl logs --prefix`
        )+",
    ))
});

/// Compiles a pattern in which a space stands for any run of blanks, since messages get wrapped,
/// `<q>` for a quote, which CSV and YAML double, and `<word>` for a character that is neither.
pub(super) fn compile(pattern: &str) -> Regex {
    let pattern = pattern
        .replace(' ', r"[\t\n\r\x20\u00A0]+")
        .replace("<q>", &format!("[{QUOTES}]+"))
        .replace("<word>", &format!(r"[^{QUOTES}\t\n\r\x20]"));
    text::pattern(Regex::new(&pattern))
}

macro_rules! pattern {
    ($(#[$doc:meta])* $name:ident, $pattern:expr) => {
        $(#[$doc])*
        static $name: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| super::wrapping::compile($pattern));
    };
}
pub(super) use pattern;

/// The text without escapes and margins. A line break that was escaped becomes `\r`, so that each
/// `\n` is still a line of the log.
pub(super) fn plain(bytes: &[u8]) -> String {
    let text = unescaped(&String::from_utf8_lossy(bytes));
    let mut plain = String::with_capacity(text.len());
    let mut start = 0;
    let breaks = memchr::memchr2_iter(b'\n', b'\r', text.as_bytes());
    for end in breaks.chain([text.len()]) {
        let mut line = &text[start..end];
        if start > 0 {
            line = &line[MARGIN.find(line).map_or(0, |margin| margin.end())..];
        }
        match text.as_bytes().get(end) {
            Some(&line_break) => {
                plain += line.trim_end_matches([' ', '|', '│', '┃', '║']);
                plain.push(char::from(line_break));
            }
            None => plain += line,
        }
        start = end + 1;
    }
    plain
}

/// Undoes the escapes of JSON, Go, Python, YAML and HTML, however many times each was applied.
fn unescaped(text: &str) -> String {
    let (mut rest, mut plain) = (text, String::with_capacity(text.len()));
    while let Some(at) = memchr(b'\\', rest.as_bytes()) {
        plain += &rest[..at];
        rest = rest[at..].trim_start_matches('\\');
        let code = rest.strip_prefix('u').and_then(|digits| digits.get(..4));
        let code = code.and_then(|digits| char::from_u32(u32::from_str_radix(digits, 16).ok()?));
        let (character, length) = match (code, rest.chars().next()) {
            (Some('\n'), _) => ('\r', 5),
            (Some(character), _) => (character, 5),
            (_, Some('n' | 'r')) => ('\r', 1),
            (_, Some('t')) => ('\t', 1),
            (_, Some(same @ ('\n' | '\r' | ' ' | '"' | '\'' | '/'))) => (same, 1),
            _ => ('\\', 0),
        };
        plain.push(character);
        rest = &rest[length..];
    }
    plain += rest;
    if plain.contains('&') {
        for (entity, meaning) in ENTITIES {
            plain = plain.replace(entity, meaning);
        }
    }
    plain
}

/// The first line of `text`.
pub(super) fn first_line(text: &str) -> &str {
    text.split(['\n', '\r']).next().unwrap_or_default()
}

/// A message without the quote that closes the logger's own string: its last run of quotes is cut
/// to the length of its first.
pub(super) fn without_outer_quote(message: &str) -> &str {
    let is_quote = |it: char| QUOTES.contains(it);
    let first = message.chars().skip_while(|it| !is_quote(*it));
    let length = first.take_while(|it| is_quote(*it)).count();
    let bare = message.trim_end_matches(is_quote).len();
    let surplus = message[bare..].char_indices().nth(length);
    surplus.map_or(message, |(at, _)| &message[..bare + at])
}

/// Some parts of a message, on one line.
pub(super) fn joined(parts: [&str; 2]) -> String {
    Vec::from_iter(parts.into_iter().flat_map(str::split_whitespace)).join(" ")
}

/// The free text at the start of `text`, without the fields that a logger put after it: they may hold secrets.
///
/// It ends with the line, at a quote that it did not open, or where a column, an object or a `key=` starts.
/// A `key=` in parentheses is the message's own, as in `(must set runAsNonRoot=true)`.
pub(super) fn before_fields(text: &str) -> &str {
    let is_quote = |it: char| QUOTES.contains(it);
    let line = first_line(text);
    // The length of the run of quotes that is open, and the number of open parentheses.
    let (mut open, mut depth) = (0, 0_usize);
    let mut at = 0;
    while let Some(character) = line[at..].chars().next() {
        let (before, rest) = line.split_at(at);
        let mut length = character.len_utf8();
        let ends = if is_quote(character) {
            let after = rest.trim_start_matches(is_quote);
            length = rest.len() - after.len();
            let is_apostrophe = "'’".contains(character)
                && before.ends_with(char::is_alphabetic)
                && after.starts_with(char::is_alphabetic);
            if is_apostrophe {
                false
            } else if open == 0 {
                open = length;
                !before.ends_with([' ', '(', '['])
                    || after.starts_with([' ', ',', ';', '}', ']', ')', '\t'])
            } else if length > std::mem::take(&mut open) {
                // The message's own quote, and at once that of the field.
                return &line[..at + character.len_utf8()];
            } else {
                false
            }
        } else {
            match character {
                '(' => depth += 1,
                ')' => depth = depth.saturating_sub(1),
                _ => {}
            }
            "\t|{<".contains(character) || (depth == 0 && starts_field(before, rest))
        };
        if ends {
            break;
        }
        at += length;
    }
    line[..at].trim_end_matches([' ', ',', ';'])
}

/// Whether a logger's `key=` starts at `rest`. Kubernetes itself writes `requested: cpu=1,memory=1Gi`.
fn starts_field(before: &str, rest: &str) -> bool {
    let is_of_key = |it: char| it.is_alphanumeric() || ".-_/".contains(it);
    if before.ends_with(is_of_key) || before.ends_with(": ") {
        return false;
    }
    let after = rest.trim_start_matches(is_of_key);
    let continues_list = || {
        let word = before.rsplit(' ').next().unwrap_or_default();
        word.ends_with(',') && word.contains('=')
    };
    after.len() < rest.len() && after.starts_with('=') && !continues_list()
}

/// The text of a group, which is empty if it did not match.
pub(super) fn part<'a>(parts: &Captures<'a>, index: usize) -> &'a str {
    parts.get(index).map_or("", |part| part.as_str())
}

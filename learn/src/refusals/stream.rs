//! Finds the places where a refusal may be, in a stream of any size and with lines of any length.

use std::borrow::Cow;
use std::io::{self, Read};
use std::sync::LazyLock;

use memchr::{memchr, memchr_iter, memrchr};
use regex::bytes::Regex;

use crate::text;

/// How much is kept on each side of a hit. A refused role is listed rule by rule.
const CONTEXT: usize = 256 << 10;
const CHUNK: u64 = 4 << 20;
/// How many leading bytes are examined to detect compressed data.
const HEAD: usize = 1024;

/// The start of each kind of refusal, however a logger has escaped its quotes.
static START: LazyLock<Regex> = LazyLock::new(|| {
    bytes(
        r#"forbidden:|User[\s\\]+(?:["'`]|“|‘|u0022|&quot;|&#34;)|denied the request|decision": ?"forbid""#,
    )
});

/// Words of a refusal that are left when it has been cut, reworded or wrapped in an unknown way.
static MENTION: LazyLock<Regex> = LazyLock::new(|| {
    bytes(r"(?:[Ff]orbidden|FORBIDDEN)(?:\b|Error|Exception)|in API group|attempting to grant")
});

/// A terminal's colour code, as it is or as a logger has escaped it.
static COLOUR: LazyLock<Regex> = LazyLock::new(|| {
    bytes(r"(?:\x1b|\\u001[bB]|\\x1[bB]|\\e|[\\#]033|\^\[|␛)(?:\[[0-9;:?]*[A-Za-z]|\(B)")
});

fn bytes(pattern: &str) -> Regex {
    text::pattern(Regex::new(&format!("(?-u){pattern}")))
}

/// Why a stream is no log.
pub(super) enum Flaw {
    Io(io::Error),
    Empty,
    Binary { line: usize },
}

#[derive(Clone, Copy)]
pub(super) enum Sign {
    /// A refusal may start here.
    Start,
    /// A word that should turn out to be part of a refusal.
    Mention,
}

pub(super) struct Hit<'a> {
    pub sign: Sign,
    /// The text around it.
    pub text: &'a [u8],
    pub start: usize,
    /// Where the next refusal may start, or the context ends.
    pub end: usize,
    pub line: usize,
}

impl Hit<'_> {
    /// Up to `most` bytes that come before it.
    pub(super) fn before(&self, most: usize) -> &[u8] {
        &self.text[self.start.saturating_sub(most)..self.start]
    }

    /// Up to `most` bytes from its start on.
    pub(super) fn after(&self, most: usize) -> &[u8] {
        &self.text[self.start..self.end.min(self.start.saturating_add(most))]
    }

    /// Its line, as far as `most` bytes on each side.
    pub(super) fn line_within(&self, most: usize) -> &[u8] {
        let before = self.before(most);
        let start = self.start - before.len() + memrchr(b'\n', before).map_or(0, |at| at + 1);
        let rest = &self.text[self.start..self.text.len().min(self.start + most)];
        &self.text[start..self.start + memchr(b'\n', rest).unwrap_or(rest.len())]
    }
}

/// Visits the hits in the order of the text, which is without its colour codes.
pub(super) fn for_each_hit(input: impl Read, mut visit: impl FnMut(&Hit)) -> Result<(), Flaw> {
    let mut input = text::decoded(input).map_err(Flaw::Io)?;
    let mut buffer = Vec::new();
    // All before `seen` has been searched, and `line` is the number of the line there.
    let (mut seen, mut line) = (0, 1);
    let mut is_blank = true;
    loop {
        let read = input.by_ref().take(CHUNK).read_to_end(&mut buffer);
        let is_last = read.map_err(Flaw::Io)? < CHUNK as usize;
        if let Some(at) = binary_data(&buffer[seen..], is_blank) {
            let line = line + newlines(&buffer[seen..seen + at]);
            return Err(Flaw::Binary { line });
        }
        if let Cow::Owned(plain) = COLOUR.replace_all(&buffer[seen..], b"") {
            buffer.truncate(seen);
            buffer.extend(plain);
        }
        is_blank = is_blank && buffer.trim_ascii().is_empty();

        let unfinished = if is_last { 0 } else { CONTEXT };
        let limit = buffer.len().saturating_sub(unfinished).max(seen);
        for (start, end, sign) in places(&buffer, seen).take_while(|(start, ..)| *start < limit) {
            line += newlines(&buffer[seen..start]);
            seen = start;
            let end = end.min(start + CONTEXT);
            visit(&Hit {
                sign,
                text: &buffer,
                start,
                end,
                line,
            });
        }
        if is_last {
            return if is_blank { Err(Flaw::Empty) } else { Ok(()) };
        }
        line += newlines(&buffer[seen..limit]);
        seen = limit.min(CONTEXT);
        buffer.drain(..limit - seen);
    }
}

/// The start, end and sign of each hit from `from` on, in order.
fn places(text: &[u8], from: usize) -> impl Iterator<Item = (usize, usize, Sign)> {
    let offsets = |pattern: &'static Regex| {
        let found = pattern.find_iter(&text[from..]);
        found.map(move |it| from + it.start()).peekable()
    };
    let (mut starts, mut mentions) = (offsets(&START), offsets(&MENTION));
    std::iter::from_fn(move || {
        let mention = mentions.next_if(|at| starts.peek().is_none_or(|start| at < start));
        let (at, sign) = match mention {
            Some(at) => (at, Sign::Mention),
            None => (starts.next()?, Sign::Start),
        };
        Some((at, starts.peek().copied().unwrap_or(text.len()), sign))
    })
}

/// Where `bytes` stop being text. A small archive may have no NUL, but it starts with control
/// characters among bytes that are not UTF-8. A log may have either of those alone.
fn binary_data(bytes: &[u8], is_start: bool) -> Option<usize> {
    let head = &bytes[..bytes.len().min(HEAD)];
    let is_utf8 = str::from_utf8(head)
        .err()
        .is_none_or(|it| it.error_len().is_none());
    let is_control = |byte: &u8| matches!(byte, 0..=6 | 0x10..=0x1a | 0x1c..=0x1f);
    let control = head
        .iter()
        .position(is_control)
        .filter(|_| is_start && !is_utf8);
    control.or_else(|| memchr(0, bytes))
}

pub(super) fn newlines(bytes: &[u8]) -> usize {
    memchr_iter(b'\n', bytes).count()
}

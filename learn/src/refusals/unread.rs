//! The lines that speak of a refusal, and are not part of one that was understood.

use std::ops::RangeInclusive;

use memchr::memmem;

use super::stream::Hit;

/// The most lines whose place is kept.
const MAX_KEPT: usize = 100;
/// Clients print the reason of a `Status` up to this many lines from its message.
const REASON_REACH: usize = 3;
/// A wrapped refusal is understood within this many lines of its first.
const MAX_WRAPPED: usize = 8;
/// Each side of a mention is searched this far for what it is about.
const MAX_SIDE: usize = 2048;

/// The lines of some logs that say "forbidden" and were not understood.
#[derive(Clone, Debug, Default)]
pub struct UnreadLines {
    /// How many there are.
    pub count: usize,
    /// The file and number of the first of them.
    pub first: Vec<(String, usize)>,
}

impl UnreadLines {
    pub(super) fn extend(&mut self, file: &str, lines: impl Iterator<Item = usize>) {
        for line in lines {
            self.count += 1;
            if self.first.len() < MAX_KEPT {
                self.first.push((file.to_owned(), line));
            }
        }
    }
}

/// The latest lines of one log that no refusal accounts for yet.
#[derive(Default)]
pub(super) struct Mentions {
    /// In the order of the log, and one for a line.
    open: Vec<Mention>,
    /// The last line of the latest refusal.
    understood: Option<usize>,
}

struct Mention {
    line: usize,
    /// How many lines away a refusal can be and account for it. If absent: none can.
    reach: Option<usize>,
}

impl Mentions {
    pub(super) fn note(&mut self, hit: &Hit) {
        let reach = if is_status_reason(hit) {
            REASON_REACH
        } else {
            0
        };
        let is_covered = self.understood.is_some_and(|last| hit.line <= last + reach);
        if !is_covered && !is_field_error(hit) {
            self.add(hit.line, Some(reach));
        }
    }

    /// Notes a line that is certainly a refusal, and could not be read whole.
    pub(super) fn garbled(&mut self, line: usize) {
        self.add(line, None);
    }

    pub(super) fn understood(&mut self, lines: &RangeInclusive<usize>) {
        self.open.retain(|it| {
            it.reach
                .is_none_or(|reach| it.line + reach < *lines.start())
        });
        self.understood = Some(*lines.end());
    }

    /// Removes and returns the lines that are too far before `line` to be part of a later refusal.
    pub(super) fn settled(&mut self, line: usize) -> impl Iterator<Item = usize> {
        let count = self.open.partition_point(|it| it.line + MAX_WRAPPED < line);
        self.open.drain(..count).map(|it| it.line)
    }

    fn add(&mut self, line: usize, reach: Option<usize>) {
        match self.open.last_mut() {
            Some(last) if last.line == line => last.reach = last.reach.min(reach),
            _ => self.open.push(Mention { line, reach }),
        }
    }
}

/// As in `"reason": "Forbidden"`, or kubectl's `Error from server (Forbidden)`.
fn is_status_reason(hit: &Hit) -> bool {
    let before = hit.before(20);
    let end = before.iter().rposition(u8::is_ascii_alphabetic);
    let before = &before[..end.map_or(0, |at| at + 1)];
    [&b"reason"[..], b"Reason", b"from server"]
        .iter()
        .any(|word| before.ends_with(word))
}

/// Validation says `… is invalid: spec: Forbidden: …` of a field, and that is no refusal.
fn is_field_error(hit: &Hit) -> bool {
    let line = hit.line_within(MAX_SIDE);
    let has = |words: &str| memmem::find(line, words.as_bytes()).is_some();
    has(" is invalid: ") && has(": Forbidden: ")
}

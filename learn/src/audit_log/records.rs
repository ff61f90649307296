//! Cuts a log into the JSON objects of its events, holding one at a time.
//!
//! They may stand one after another, in an array, or under one of the [`LISTS`] of an object. On a
//! line of its own, one may follow some words, such as the name of a node.

use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read};

use serde::de::IgnoredAny;

/// The server takes bodies of 3 MiB, but the answer to a `list` can be far larger.
const MAX_RECORD_BYTES: usize = 64 << 20;

/// The keys under which an `EventList`, and the exports of EKS, AKS and GKE, hold their records.
const LISTS: [&str; 5] = ["items", "events", "logEvents", "records", "entries"];

/// The longest first line that is tested for being the tail of a truncated event.
const MAX_FRAGMENT_BYTES: u64 = 8 << 20;

/// Why the next record cannot be read.
#[derive(Debug)]
pub(super) enum Flaw {
    /// The input ends inside a record or a list.
    Cut,
    /// The record is broken off, and more text follows.
    Broken,
    NotJson,
    TooLarge,
    Unreadable(io::Error),
}

impl From<io::Error> for Flaw {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            // Compressed data that stops early.
            ErrorKind::UnexpectedEof => Self::Cut,
            _ => Self::Unreadable(error),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Top,
    Array,
    Items,
}

/// How the scan of an object stopped.
enum Stop {
    Closed,
    AtItems,
}

pub(super) struct Records<'a> {
    input: Box<dyn BufRead + 'a>,
    place: Place,
    record: Vec<u8>,
    line: usize,
    first_line: usize,
    starts_in_mid_line: bool,
    has_leads: bool,
}

impl<'a> Records<'a> {
    pub(super) fn new(input: impl Read + 'a) -> io::Result<Self> {
        let mut text = BufReader::with_capacity(1 << 16, crate::text::decoded(input)?);
        let mut first = Vec::new();
        match (text.by_ref().take(MAX_FRAGMENT_BYTES)).read_until(b'\n', &mut first) {
            Err(error) if error.kind() != ErrorKind::UnexpectedEof => return Err(error),
            _ => {}
        }
        let starts_in_mid_line = is_fragment(&first);
        if starts_in_mid_line {
            first = b"\n".to_vec();
        }
        Ok(Self {
            input: Box::new(Cursor::new(first).chain(text)),
            place: Place::Top,
            record: Vec::new(),
            line: 1,
            first_line: 1,
            starts_in_mid_line,
            has_leads: false,
        })
    }

    /// Whether the first line was left out, as the end of an event whose start is missing.
    pub(super) fn starts_in_mid_line(&self) -> bool {
        self.starts_in_mid_line
    }

    /// The line on which the last record, or the flaw, begins.
    pub(super) fn first_line(&self) -> usize {
        self.first_line
    }

    pub(super) fn next(&mut self) -> Result<Option<&[u8]>, Flaw> {
        loop {
            let byte = self.skip_filler();
            self.first_line = self.line;
            self.record.clear();
            match (byte?, self.place) {
                (None, Place::Top) => return Ok(None),
                (None, _) => return Err(Flaw::Cut),
                (Some(b'{'), _) => match self.scan(0)? {
                    Stop::Closed => return Ok(Some(&self.record)),
                    Stop::AtItems => self.place = Place::Items,
                },
                (Some(b'['), Place::Top) => {
                    self.input.consume(1);
                    self.place = Place::Array;
                }
                (Some(b']'), Place::Array | Place::Items) => {
                    self.input.consume(1);
                    if self.place == Place::Items {
                        self.scan(1)?;
                    }
                    self.place = Place::Top;
                }
                (Some(_), Place::Top) => self.skip_lead()?,
                _ => return Err(Flaw::NotJson),
            }
        }
    }

    /// Passes over what may stand between records, and peeks at the next byte.
    fn skip_filler(&mut self) -> io::Result<Option<u8>> {
        let mark = rbacproof_source::text::MARK.as_bytes();
        loop {
            match self.input.fill_buf()?.first().copied() {
                Some(byte)
                    if byte.is_ascii_whitespace() || byte == b',' || mark.contains(&byte) =>
                {
                    self.line += usize::from(byte == b'\n');
                    self.input.consume(1);
                }
                other => return Ok(other),
            }
        }
    }

    /// Passes over the words that lead a line, up to the record on it.
    fn skip_lead(&mut self) -> Result<(), Flaw> {
        let mut last = 0;
        loop {
            match self.input.fill_buf()?.first().copied() {
                Some(b'{') if matches!(last, b' ' | b'\t') => {
                    self.has_leads = true;
                    return Ok(());
                }
                Some(byte) if is_lead(byte) => last = byte,
                // If lines have prefixes, the log may be cut inside a prefix.
                None if self.has_leads => return Err(Flaw::Cut),
                _ => return Err(Flaw::NotJson),
            }
            self.input.consume(1);
        }
    }

    /// Copies the input into `record` until the brackets close, `depth` of them being open.
    fn scan(&mut self, mut depth: usize) -> Result<Stop, Flaw> {
        let (mut in_string, mut escaped) = (false, false);
        loop {
            let chunk = self.input.fill_buf()?;
            if chunk.is_empty() {
                return Err(self.early_end());
            }
            // The byte at which to stop and look: the last bracket, a `[` that may open `items`, or
            // a line break in a string.
            let stop = chunk.iter().position(|&byte| {
                match (byte, in_string) {
                    (b'\n', true) => return true,
                    _ if escaped => escaped = false,
                    (b'"', _) => in_string = !in_string,
                    (b'\\', true) => escaped = true,
                    (_, true) => {}
                    (b'\n', _) => self.line += 1,
                    (b'{' | b'[', _) => {
                        depth += 1;
                        return byte == b'[' && depth == 2;
                    }
                    (b'}' | b']', _) => {
                        depth -= 1;
                        return depth == 0;
                    }
                    _ => {}
                }
                false
            });
            let length = stop.map_or(chunk.len(), |index| index + 1);
            self.record.extend_from_slice(&chunk[..length]);
            self.input.consume(length);
            match stop {
                _ if self.record.len() > MAX_RECORD_BYTES => return Err(Flaw::TooLarge),
                Some(_) if in_string => {
                    let is_last = self.skip_filler()?.is_none();
                    return Err(if is_last {
                        self.early_end()
                    } else {
                        Flaw::Broken
                    });
                }
                Some(_) if depth == 0 => return Ok(Stop::Closed),
                Some(_) if self.place == Place::Top && self.opens_items() => {
                    return Ok(Stop::AtItems);
                }
                _ => {}
            }
        }
    }

    /// Tells a log that is cut from one with a broken line. A line that breaks off between two strings
    /// swallows the lines after it, and so looks like the last. But in pretty-printed JSON no inner `{`
    /// starts a line.
    fn early_end(&self) -> Flaw {
        if self.record.windows(2).any(|pair| pair == b"\n{")
            || (self.has_leads && self.record.trim_ascii_end().contains(&b'\n'))
        {
            Flaw::Broken
        } else {
            Flaw::Cut
        }
    }

    fn opens_items(&self) -> bool {
        let key = self.record.strip_suffix(b"[").map(<[u8]>::trim_ascii_end);
        let key = key.and_then(|key| key.strip_suffix(b":")?.trim_ascii_end().strip_suffix(b"\""));
        let key = key.and_then(|key| key.rsplit(|byte| *byte == b'"').next());
        LISTS.iter().any(|list| key == Some(list.as_bytes()))
    }
}

fn is_lead(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b" \t-_.:/+".contains(&byte)
}

/// Whether a whole line closes an object that it did not open.
fn is_fragment(line: &[u8]) -> bool {
    let lead = line.iter().take_while(|byte| is_lead(**byte)).count();
    let values = serde_json::Deserializer::from_slice(&line[lead..]).into_iter::<IgnoredAny>();
    let is_broken = values
        .filter_map(Result::err)
        .take(1)
        .any(|error| !error.is_eof());
    let is_whole = line[lead..].starts_with(b"{\"kind\":\"Event\"");
    line.ends_with(b"\n") && line.trim_ascii_end().ends_with(b"}") && is_broken && !is_whole
}

//! Input text, and positions in it.

mod template;

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::Diagnostic;
use template::Template;

/// The largest file or pipe that is read.
const MAX_BYTES: u64 = 512 << 20;

/// A named text: a file, a pipe or a built-in. Cheap to clone.
#[derive(Clone)]
pub struct Source(Arc<Inner>);

struct Inner {
    name: String,
    path: Option<PathBuf>,
    text: String,
    template: Option<Template>,
    /// Built on first use: most runs never ask where most files' lines are.
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    /// The name of the source of whatever was read from a live cluster.
    pub const CLUSTER: &str = "<cluster>";

    /// The name of standard input.
    pub const STDIN: &str = "<stdin>";

    /// Whether `name` is that of standard input, or of what a shell makes of `<(command)`.
    pub fn is_pipe(name: &str) -> bool {
        name == Self::STDIN || name == "/dev/stdin" || name.starts_with("/dev/fd/")
    }

    /// A text that is already decoded. A leading byte order mark is dropped.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self::build(name.into(), None, text.into())
    }

    /// A text that was rendered from `template`. It has that name, and its spans give the line and
    /// column in the template.
    pub fn rendered(template: &Self, text: impl Into<String>) -> Self {
        Self(Arc::new(Inner {
            name: template.name().to_owned(),
            path: None,
            text: text.into(),
            template: Some(Template::new(template.clone())),
            line_starts: OnceLock::new(),
        }))
    }

    /// Another text in the place of this one, whose spans lead to the same file.
    #[must_use]
    pub fn with_text(&self, text: impl Into<String>) -> Self {
        Self::rendered(
            self.0
                .template
                .as_ref()
                .map_or(self, |template| &template.source),
            text,
        )
    }

    /// Whether this is not the text of the file that it is named after, but was made from that.
    pub fn is_rendered(&self) -> bool {
        self.0.template.is_some()
    }

    /// Decodes UTF-8, or UTF-16 with a byte order mark.
    pub fn from_bytes(
        name: impl Into<String>,
        bytes: impl Into<Vec<u8>>,
    ) -> Result<Self, Diagnostic> {
        let name = name.into();
        let text = decode(&name, bytes.into())?;
        Ok(Self::build(name, None, text))
    }

    /// Reads and decodes a file.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Diagnostic> {
        let path = path.as_ref();
        Self::read_as(path, path.display().to_string())
    }

    /// Reads and decodes a file, to be shown under another name than its path.
    pub fn read_as(path: &Path, name: impl Into<String>) -> Result<Self, Diagnostic> {
        let name = name.into();
        let file = File::open(path).map_err(|error| unreadable(&name, &error))?;
        let metadata = file.metadata().map_err(|error| unreadable(&name, &error))?;
        let text = decode(&name, read_bytes(&name, file, metadata.len())?)?;
        // `<(helm template .)` has a path too, but nothing can be written back to it.
        let path = metadata.is_file().then(|| path.to_owned());
        Ok(Self::build(name, path, text))
    }

    /// Reads and decodes standard input, under the name `<stdin>`.
    pub fn stdin() -> Result<Self, Diagnostic> {
        let name = Self::STDIN;
        Self::from_bytes(name, read_bytes(name, io::stdin().lock(), 0)?)
    }

    fn build(name: String, path: Option<PathBuf>, mut text: String) -> Self {
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        Self(Arc::new(Inner {
            name,
            path,
            text,
            template: None,
            line_starts: OnceLock::new(),
        }))
    }

    /// `text` in the encoding of `stored`, with its byte order mark if it has one. There is no
    /// result unless `stored` is what this source was decoded from.
    pub fn encode(&self, text: &str, stored: Vec<u8>) -> Option<Vec<u8>> {
        let marked = format!("\u{feff}{text}");
        let utf16 = |unit: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(unit).collect();
        let bytes = match stored.as_slice() {
            [0xff, 0xfe, ..] => utf16(u16::to_le_bytes),
            [0xfe, 0xff, ..] => utf16(u16::to_be_bytes),
            [0xef, 0xbb, 0xbf, ..] => marked.into_bytes(),
            _ => text.into(),
        };
        (Self::from_bytes("", stored).ok()?.text() == self.text()).then_some(bytes)
    }

    /// The name to show to the user.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The decoded text, without its byte order mark.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// The file that the text came from; `None` for a pipe or a built-in.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    /// The given bytes of the text, moved back to character boundaries within it.
    pub fn span(&self, range: Range<usize>) -> Span {
        let boundary = |offset: usize| {
            let offset = self.text().floor_char_boundary(offset);
            u32::try_from(offset).unwrap_or(0)
        };
        let start = boundary(range.start);
        Span {
            source: self.clone(),
            start,
            end: boundary(range.end).max(start),
        }
    }

    /// The number of the line that holds `offset`, from 1, and its bytes without the line break.
    pub fn line_at(&self, offset: usize) -> (usize, Range<usize>) {
        let text = self.text();
        let starts = self.0.line_starts.get_or_init(|| {
            let breaks = text
                .match_indices(['\n', '\r'])
                .filter(|(at, _)| !text[*at..].starts_with("\r\n"));
            let mut starts = vec![0];
            starts.extend(breaks.map(|(at, _)| at + 1));
            starts
        });
        let number = starts.partition_point(|start| *start <= offset);
        let start = starts[number - 1];
        let end = starts.get(number).copied().unwrap_or(text.len());
        let length = text[start..end].trim_end_matches(['\n', '\r']).len();
        (number, start..start + length)
    }
}

/// Sources are equal when they are the same reading of a text.
impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Source {}

// The text is left out because it may hold a Secret.
impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.name()).finish()
    }
}

/// A stretch of a [`Source`]. Displays as `file:line`.
#[derive(Clone)]
pub struct Span {
    source: Source,
    start: u32,
    end: u32,
}

impl Span {
    /// The name of the source.
    pub fn file(&self) -> &str {
        self.source.name()
    }

    /// The line on which the span starts, from 1.
    pub fn line(&self) -> usize {
        let written = self.written();
        written.source.line_at(written.range().start).0
    }

    /// The column at which the span starts, in characters from 1.
    pub fn column(&self) -> usize {
        let written = self.written();
        let (source, start) = (&written.source, written.range().start);
        let (_, line) = source.line_at(start);
        source.text()[line.start..start].chars().count() + 1
    }

    /// The place that a user can open: this one, or the one in the template that gave it.
    pub fn written(&self) -> Self {
        match &self.source.0.template {
            Some(template) => template.place_of(self),
            None => self.clone(),
        }
    }

    /// The span's bytes in [`Source::text`].
    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The text as written.
    pub fn text(&self) -> &str {
        &self.source.text()[self.range()]
    }

    /// The whole text.
    pub fn source(&self) -> &Source {
        &self.source
    }
}

/// Spans are equal when they cover the same bytes of the same reading of a text.
impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source && self.range() == other.range()
    }
}

impl Eq for Span {}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file(), self.line())
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}:{}", self.column())
    }
}

/// Why a file or folder could not be read, in the system's words.
pub fn unreadable(name: &str, error: &io::Error) -> Diagnostic {
    let cause = error.to_string().to_lowercase();
    let cause = cause.split(" (os error").next().unwrap_or_default();
    Diagnostic::error(format!("cannot read `{name}`: {cause}"))
}

fn read_bytes(name: &str, reader: impl Read, expected: u64) -> Result<Vec<u8>, Diagnostic> {
    let too_large = || {
        let limit = MAX_BYTES >> 20;
        Diagnostic::error(format!("`{name}` is larger than the limit of {limit} MiB"))
            .help("split it into several files, or leave out the objects that are not RBAC")
    };
    if expected > MAX_BYTES {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(expected as usize);
    let length = reader
        .take(MAX_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| unreadable(name, &error))?;
    if length as u64 > MAX_BYTES {
        return Err(too_large());
    }
    Ok(bytes)
}

fn decode(name: &str, bytes: Vec<u8>) -> Result<String, Diagnostic> {
    let refuse =
        |cause: &str, help: &str| Diagnostic::error(format!("`{name}` {cause}")).help(help);
    let save = "save it as UTF-8";
    let utf16 = |units: &[u8], unit: fn([u8; 2]) -> u16| {
        let (pairs, odd) = units.as_chunks();
        let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<_, _>>();
        text.ok()
            .filter(|_| odd.is_empty())
            .ok_or_else(|| refuse("is not valid UTF-16", save))
    };
    match bytes.as_slice() {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => Err(refuse("is UTF-32", save)),
        [0xff, 0xfe, units @ ..] => utf16(units, u16::from_le_bytes),
        [0xfe, 0xff, units @ ..] => utf16(units, u16::from_be_bytes),
        [1..=0x7f, 0, 1..=0x7f, 0, ..] | [0, 1..=0x7f, 0, 1..=0x7f, ..] => {
            Err(refuse("looks like UTF-16 without a byte order mark", save))
        }
        [0x1f, 0x8b, ..] => Err(refuse(
            "is compressed",
            "unpack it first; for a packaged chart, pipe in the output of `helm template`",
        )),
        _ => String::from_utf8(bytes).map_err(|error| {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = valid.iter().filter(|byte| **byte == b'\n').count() + 1;
            refuse(&format!("is not valid UTF-8 on line {line}"), save)
        }),
    }
}

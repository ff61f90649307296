//! Input text, and positions in it.

mod template;

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::text::MARK;
use template::Template;

/// A named text: a file, a pipe or a built-in. Cheap to clone.
#[derive(Clone)]
pub struct Source(Arc<Inner>);

struct Inner {
    name: String,
    path: Option<PathBuf>,
    text: String,
    template: Option<Template>,
    namespace: Option<String>,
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
            namespace: None,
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

    /// The same text, whose objects go to `namespace` if they name none.
    #[must_use]
    pub fn in_namespace(&self, namespace: &str) -> Self {
        Self(Arc::new(Inner {
            name: self.0.name.clone(),
            path: self.0.path.clone(),
            text: self.0.text.clone(),
            template: self
                .0
                .template
                .as_ref()
                .map(|it| Template::new(it.source.clone())),
            namespace: Some(namespace.to_owned()),
            line_starts: OnceLock::new(),
        }))
    }

    /// What [`Self::in_namespace`] was given.
    pub fn namespace(&self) -> Option<&str> {
        self.0.namespace.as_deref()
    }

    /// Whether this is not the text of the file that it is named after, but was made from that.
    pub fn is_rendered(&self) -> bool {
        self.0.template.is_some()
    }

    pub(crate) fn build(name: String, path: Option<PathBuf>, mut text: String) -> Self {
        if text.starts_with(MARK) {
            text.remove(0);
        }
        Self(Arc::new(Inner {
            name,
            path,
            text,
            template: None,
            namespace: None,
            line_starts: OnceLock::new(),
        }))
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

/// Two sources are equal if one is a clone of the other. Equal text is not enough.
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

/// Spans are equal if they cover the same bytes of equal sources.
impl PartialEq for Span {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source && self.range() == other.range()
    }
}

impl Eq for Span {}

impl Hash for Span {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.start, self.end).hash(state);
    }
}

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

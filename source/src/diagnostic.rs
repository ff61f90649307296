//! Errors and warnings that point at the user's text.

mod credential;
mod excerpt;
mod text;

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use crate::Span;
pub use excerpt::Excerpt;
pub use text::{closest, printable, printable_json, shell_word};

/// The most candidates that [`Diagnostic::suggest`] lists.
const MAX_LISTED: usize = 12;

/// An error or a warning: one line, and optionally a place and some help.
///
/// ```
/// use rbacproof_source::{Diagnostic, Source};
///
/// let source = Source::new("role.yaml", "verb: [get]\n");
/// let error = Diagnostic::error("unknown field `verb`")
///     .at(&source.span(0..4))
///     .suggest("verb", ["resources", "verbs"]);
/// assert_eq!(error.to_string(), "role.yaml:1: unknown field `verb`");
/// assert_eq!(error.help_text(), Some("did you mean `verbs`?"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic(Box<Inner>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Inner {
    id: Option<&'static str>,
    message: String,
    span: Option<Span>,
    label: Option<String>,
    help: Option<String>,
    /// Why the source line must not be shown.
    hidden: Option<&'static str>,
}

impl Diagnostic {
    /// Something that stops the run.
    pub fn error(message: impl Into<String>) -> Self {
        Self(Box::new(Inner {
            id: None,
            message: message.into(),
            span: None,
            label: None,
            help: None,
            hidden: None,
        }))
    }

    /// Something that the run goes on after. The id is one of [`ids`](crate::ids).
    pub fn warning(id: &'static str, message: impl Into<String>) -> Self {
        let mut warning = Self::error(message);
        warning.0.id = Some(id);
        warning
    }

    /// Points at the text that is at fault.
    #[must_use]
    pub fn at(self, span: &Span) -> Self {
        self.at_some(Some(span))
    }

    /// As [`at`](Self::at), for something that may have no text, such as a built-in role.
    #[must_use]
    pub fn at_some(mut self, span: Option<&Span>) -> Self {
        self.0.span = span.cloned();
        self
    }

    /// Puts a few words beside the underline.
    #[must_use]
    pub fn label(mut self, text: impl Into<String>) -> Self {
        self.0.label = Some(text.into());
        self
    }

    /// Keeps the source line out of the rendering. `why` completes "because its document".
    #[must_use]
    pub fn without_excerpt(mut self, why: &'static str) -> Self {
        self.0.hidden = Some(why);
        self
    }

    /// Says what to do about it, in place of any earlier help.
    #[must_use]
    pub fn help(mut self, text: impl Into<String>) -> Self {
        self.0.help = Some(text.into());
        self
    }

    /// Helps with the candidate closest to `word`, or else with all of them if they are few.
    #[must_use]
    pub fn suggest(self, word: &str, candidates: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let candidates: Vec<_> = candidates.into_iter().collect();
        let names: Vec<&str> = candidates.iter().map(AsRef::as_ref).collect();
        match (closest(word, names.iter().copied()), names.as_slice()) {
            (Some(name), _) => self.help(format!("did you mean `{name}`?")),
            (None, [only]) => self.help(format!("expected `{only}`")),
            (None, [first @ .., last]) if names.len() <= MAX_LISTED => {
                self.help(format!("expected `{}` or `{last}`", first.join("`, `")))
            }
            (None, _) => self,
        }
    }

    /// A warning's id; `None` for an error.
    pub fn id(&self) -> Option<&'static str> {
        self.0.id
    }

    /// What is wrong. It may quote the user's text as it is: see [`printable`].
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where it is wrong.
    pub fn span(&self) -> Option<&Span> {
        self.0.span.as_ref()
    }

    /// What to do about it.
    pub fn help_text(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// Lays the diagnostic out for a terminal, with no final line break.
    ///
    /// The source line is left out if it may show a Secret's data or a credential.
    pub fn render(&self, colour: bool) -> String {
        let message = printable(self.message());
        let mut group = Group::with_title(match self.id() {
            Some(id) => Level::WARNING.primary_title(message).id(id),
            None => Level::ERROR.primary_title(message),
        });
        if let Some(span) = self.span() {
            let (file, label) = (
                printable(span.file()),
                self.0.label.as_deref().map(printable),
            );
            let origin = Origin::path(file.clone())
                .line(span.line())
                .char_column(span.column());
            group = match Excerpt::of(span).and_then(|it| self.0.hidden.map_or(Ok(it), Err)) {
                Ok(excerpt) => {
                    let underline = AnnotationKind::Primary.span(excerpt.underline).label(label);
                    let snippet = Snippet::source(excerpt.text)
                        .line_start(span.line())
                        .annotation(underline);
                    // The renderer counts columns in the excerpt, which is wrong once that is cut.
                    if excerpt.keeps_column {
                        group.element(snippet.path(file))
                    } else {
                        group.element(origin).element(snippet)
                    }
                }
                Err(why) => {
                    let hidden = format!("the line is not shown because its document {why}");
                    let notes = label.into_iter().chain([hidden.into()]);
                    group
                        .element(origin)
                        .elements(notes.map(|note| Level::NOTE.message(note)))
                }
            };
        }
        if let Some(help) = self.help_text() {
            let lines: Vec<_> = help.split('\n').map(printable).collect();
            group = group.element(Level::HELP.message(lines.join("\n")));
        }
        let renderer = if colour {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        let text = renderer.render(&[group]);
        if self.span().is_some() {
            return text;
        }
        // With no excerpt, the gutter between the title and the help is only a stray bar.
        let lines = text.lines().enumerate();
        let kept = lines.filter(|(number, _)| *number != 1);
        kept.map(|(_, line)| line).collect::<Vec<_>>().join("\n")
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(span) = self.span() {
            write!(f, "{}: ", printable(&span.to_string()))?;
        }
        f.write_str(&printable(self.message()))
    }
}

impl std::error::Error for Diagnostic {}

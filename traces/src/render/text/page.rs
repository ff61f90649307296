//! Lines of styled text. All text passes through here, so none can act on the terminal.

use anstyle::{AnsiColor, Style};
use rbacproof_source::printable;

use crate::render::tone::Tone;

pub(super) const PLAIN: Style = Style::new();
pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
pub(super) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(super) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(super) const WARN: Style = AnsiColor::Yellow.on_default().bold();
pub(super) const ADDED: Style = AnsiColor::Green.on_default();
pub(super) const REMOVED: Style = AnsiColor::Red.on_default();

impl Tone {
    pub(super) fn style(self) -> Style {
        match self {
            Self::Good => GOOD,
            Self::Warn => WARN,
            Self::Bad => BAD,
            Self::Plain => BOLD,
        }
    }
}

pub(super) struct Page {
    text: String,
    colour: bool,
}

impl Page {
    pub(super) fn new(colour: bool) -> Self {
        Self {
            text: String::new(),
            colour,
        }
    }

    pub(super) fn line(&mut self, indent: usize, pieces: &[(Style, &str)]) {
        let mut line = " ".repeat(indent);
        for (style, text) in pieces.iter().filter(|(_, text)| !text.is_empty()) {
            let style = if self.colour { *style } else { PLAIN };
            line += &format!("{style}{}{style:#}", printable(text));
        }
        self.text += line.trim_end();
        self.text.push('\n');
    }

    /// A label, and lines that stand under one another to its right.
    pub(super) fn labelled<T: AsRef<str>>(
        &mut self,
        indent: usize,
        label: (Style, &str),
        style: Style,
        lines: &[T],
    ) {
        let blank = " ".repeat(label.1.len());
        for (index, line) in lines.iter().enumerate() {
            let label = if index == 0 { label } else { (PLAIN, &*blank) };
            self.line(indent, &[label, (style, line.as_ref())]);
        }
    }

    /// YAML that can be copied as it is.
    pub(super) fn yaml(&mut self, text: &str) {
        text.lines().for_each(|line| self.line(0, &[(PLAIN, line)]));
    }

    pub(super) fn heading(&mut self, title: &str, note: &str) {
        self.text.push('\n');
        self.line(0, &[(BOLD, title), (PLAIN, note)]);
    }

    pub(super) fn finish(self) -> String {
        self.text
    }
}

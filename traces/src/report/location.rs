//! Places in files, as reports store them.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};

use rbacproof_source::Span;
use serde::{Deserialize, Serialize};

/// A dump can be one line of megabytes.
const MAX_WIDTH: usize = 200;

/// A place in a file. Lines and columns count from one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Location {
    /// The file, as it was named.
    pub file: String,
    /// The line.
    pub line: usize,
    /// The column.
    pub column: usize,
    /// How many characters of the line it covers. JSON does not have it, so comparisons leave it out.
    #[serde(skip)]
    pub(crate) width: usize,
}

impl PartialEq for Location {
    fn eq(&self, other: &Self) -> bool {
        self.start() == other.start()
    }
}

impl Eq for Location {}

impl PartialOrd for Location {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Location {
    fn cmp(&self, other: &Self) -> Ordering {
        self.start().cmp(&other.start())
    }
}

impl Hash for Location {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.start().hash(hasher);
    }
}

impl Location {
    fn start(&self) -> (&str, usize, usize) {
        (&self.file, self.line, self.column)
    }

    /// The start of a line.
    pub(crate) fn of_line(file: &str, line: usize) -> Self {
        Self {
            file: file.to_owned(),
            line,
            column: 1,
            width: 0,
        }
    }
}

impl From<&Span> for Location {
    fn from(span: &Span) -> Self {
        Self {
            file: span.file().to_owned(),
            line: span.line(),
            column: span.column(),
            width: span
                .written()
                .text()
                .chars()
                .take_while(|it| !['\n', '\r'].contains(it))
                .take(MAX_WIDTH)
                .count(),
        }
    }
}

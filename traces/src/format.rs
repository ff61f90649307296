//! The forms in which a result can be written.

use std::path::Path;

/// A form in which a result can be written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// For a terminal.
    #[default]
    Text,
    /// For scripts.
    Json,
}

impl Format {
    /// Every format.
    pub const ALL: &[Self] = &[Self::Text, Self::Json];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Json => "json",
        }
    }

    /// The format that a file's name calls for.
    pub fn of_file(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let endings = [(".txt", Self::Text), (".json", Self::Json)];
        let (_, format) = endings.iter().find(|(ending, _)| name.ends_with(ending))?;
        Some(*format)
    }
}

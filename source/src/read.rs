//! Reading a [`Source`] from a file or a pipe.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::{Diagnostic, Source, text};

/// The largest file or pipe that is read.
const MAX_BYTES: u64 = 512 << 20;

impl Source {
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

    /// `text` in the encoding of `stored`, with its byte order mark if it has one. There is no
    /// result unless `stored` is what this source was decoded from.
    pub fn encode(&self, text: &str, stored: Vec<u8>) -> Option<Vec<u8>> {
        let bytes = text::encode(text, &stored);
        (Self::from_bytes("", stored).ok()?.text() == self.text()).then_some(bytes)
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
    text::decode(&bytes).map_err(|cause| {
        Diagnostic::error(format!("`{name}` {cause}"))
            .help("save it as UTF-8, or unpack it if it is compressed")
    })
}

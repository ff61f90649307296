//! Writing a file so that it is either whole or as it was.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use rbacproof_rbac::edit::Revision;
use rbacproof_source::Diagnostic;
use tempfile::{Builder, NamedTempFile};

/// Replaces the file in one step. A link is followed, and an existing file keeps its permissions.
pub(crate) fn write(path: &Path, text: &str) -> Result<(), Diagnostic> {
    replace(path, text).map_err(|error| cannot_write(path, &error))
}

/// Fails where [`write`] would, so that a mistake in a name shows before a long search and not after.
pub(crate) fn probe(path: &Path) -> Result<(), Diagnostic> {
    let attempt = match fs::metadata(path) {
        Ok(metadata) if metadata.is_dir() => Err(io::Error::other("it is a folder")),
        Ok(_) => Ok(()),
        Err(_) => sibling(path).map(drop),
    };
    attempt.map_err(|error| cannot_write(path, &error))
}

/// As [`probe`], for `--save-protocol`. A protocol that is there may have been edited by hand.
pub(crate) fn probe_protocol(path: Option<&Path>) -> Result<(), Diagnostic> {
    match path {
        Some(path) if path.is_file() => {
            let message = format!("`--save-protocol` would overwrite `{}`", path.display());
            Err(Diagnostic::error(message).help("name a new file"))
        }
        Some(path) => probe(path),
        None => Ok(()),
    }
}

/// Makes edits to the files that they are for. No file is replaced until all are ready to be.
pub(crate) fn revise(revisions: &[Revision]) -> Result<(), Diagnostic> {
    let mut staged = Vec::new();
    for revision in revisions {
        let source = revision.source();
        let attempt = || {
            let path = source.path().ok_or(io::Error::other("it is not a file"))?;
            let bytes = source.encode(&revision.text(), fs::read(path)?);
            stage(
                path,
                &bytes.ok_or(io::Error::other("it has changed since it was read"))?,
            )
        };
        staged.push(attempt().map_err(|error| cannot_write(source.name().as_ref(), &error))?);
    }
    staged.into_iter().try_for_each(|(file, path)| {
        let outcome = file.persist(&path).map(drop);
        outcome.map_err(|failure| cannot_write(&path, &failure.error))
    })
}

/// Whether `path` names a stream that this process has open.
pub(crate) fn is_descriptor(path: &Path) -> bool {
    let known = ["/dev/stdout", "/dev/stderr", "/dev/fd"];
    known.iter().any(|known| path.starts_with(known))
}

fn replace(path: &Path, text: &str) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // A pipe or a device must not be swapped for a file, nor the log that `/dev/stderr` leads to.
    if is_descriptor(path) || existing.as_ref().is_some_and(|found| !found.is_file()) {
        return fs::File::options()
            .append(true)
            .open(path)?
            .write_all(text.as_bytes());
    }
    let (file, path) = stage(path, text.as_bytes())?;
    file.persist(path)?;
    Ok(())
}

/// A file that is ready to take the place of another, and the path to give it.
fn stage(path: &Path, bytes: &[u8]) -> io::Result<(NamedTempFile, PathBuf)> {
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let mut file = sibling(&path)?;
    if let Ok(existing) = fs::metadata(&path) {
        if existing.permissions().readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        // Under `sudo`, the file must keep its owner. For other users this fails, harmlessly.
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            let _ = fchown(file.as_file(), Some(existing.uid()), Some(existing.gid()));
        }
        file.as_file().set_permissions(existing.permissions())?;
    }
    file.as_file_mut().write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok((file, path))
}

/// A temporary file in the same folder: a rename is atomic only within one file system.
fn sibling(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().filter(|folder| *folder != Path::new(""));
    let folder = folder.unwrap_or(Path::new("."));
    if !folder.is_dir() {
        return Err(io::Error::other("its folder does not exist"));
    }
    // Opened as any new file is, for its permissions to follow the umask.
    Builder::new()
        .prefix(".rbacproof-")
        .make_in(folder, |path| fs::File::create_new(path))
}

fn cannot_write(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot write `{}`: {error}", path.display()))
}

/// Runs `work` in `folder`, so that every file is named from there.
pub(crate) fn within<T>(
    folder: &Path,
    work: impl FnOnce() -> Result<T, Diagnostic>,
) -> Result<T, Diagnostic> {
    let failed = |error| rbacproof_source::unreadable(&folder.display().to_string(), &error);
    let start = std::env::current_dir().map_err(failed)?;
    std::env::set_current_dir(folder).map_err(failed)?;
    let outcome = work();
    std::env::set_current_dir(start).map_err(failed)?;
    outcome
}

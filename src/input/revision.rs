//! Reading a revision of the git repository that the current folder is in.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use rbacproof_source::Diagnostic;
use rbacproof_source::guard::Folder;

/// The files of a revision, in a temporary folder.
pub(crate) struct Checkout {
    folder: Folder,
    /// The current folder, from the root of the repository.
    prefix: PathBuf,
}

fn git(args: &[&str]) -> Result<String, Diagnostic> {
    let output = Command::new("git").args(args).stdin(Stdio::null()).output();
    let output = output.map_err(|error| Diagnostic::error(format!("cannot run `git`: {error}")))?;
    if !output.status.success() {
        return Err(Diagnostic::error(format!("`git {}` failed", args[0]))
            .help(String::from_utf8_lossy(&output.stderr).trim()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// The hash of a revision's tree, which no command can take for an option.
fn tree(revision: &str) -> Result<String, Diagnostic> {
    git(&["rev-parse", "--git-dir"])?;
    let found = git(&[
        "rev-parse",
        "--verify",
        "--quiet",
        "--end-of-options",
        &format!("{revision}^{{tree}}"),
    ]);
    let unknown = |_| {
        Diagnostic::error(format!("git has no revision `{revision}`"))
            .help("a shallow clone may lack it: fetch it first")
    };
    Ok(found.map_err(unknown)?.trim().to_owned())
}

/// The files below the current folder that differ from a revision, with those that git does not track yet.
pub(crate) fn changed_since(revision: &str) -> Result<Vec<PathBuf>, Diagnostic> {
    let tracked = git(&[
        "diff",
        "--name-only",
        "--relative",
        "--no-renames",
        "-z",
        &tree(revision)?,
        "--",
    ])?;
    let all = tracked + &git(&["ls-files", "--others", "--exclude-standard", "-z"])?;
    Ok(all.split_terminator('\0').map(PathBuf::from).collect())
}

impl Checkout {
    /// No hook or filter of the repository is run.
    pub(crate) fn of(revision: &str) -> Result<Self, Diagnostic> {
        let listing = git(&["ls-tree", "-r", "-z", "--full-tree", &tree(revision)?])?;
        let prefix = PathBuf::from(git(&["rev-parse", "--show-prefix"])?.trim_end_matches('\n'));
        let remote = git(&["config", "--get-regexp", r"remote\..*\.url"]).unwrap_or_default();
        let write = || {
            let folder = Folder::new()?;
            write_files(folder.path(), &listing)?;
            // This marks the root, and says which addresses are the repository's own.
            fs::create_dir_all(folder.path().join(".git"))?;
            fs::write(
                folder.path().join(".git/config"),
                String::from_iter(
                    remote
                        .lines()
                        .filter_map(|it| Some(format!("url = {}\n", it.split_once(' ')?.1))),
                ),
            )?;
            fs::create_dir_all(folder.path().join(&prefix))?;
            io::Result::Ok(folder)
        };
        let folder = write().map_err(|error| {
            Diagnostic::error(format!("cannot check `{revision}` out: {error}"))
        })?;
        Ok(Self { folder, prefix })
    }

    pub(crate) fn root(&self) -> &Path {
        self.folder.path()
    }

    /// What stands for the current folder.
    pub(crate) fn current(&self) -> PathBuf {
        self.root().join(&self.prefix)
    }
}

/// Links come last, so that no file is written through one.
fn write_files(root: &Path, listing: &str) -> io::Result<()> {
    let entries = listing.split_terminator('\0').filter_map(|line| {
        let (about, path) = line.split_once('\t')?;
        let [mode, "blob", hash] = Vec::from_iter(about.split(' '))[..] else {
            return None;
        };
        let is_inside = Path::new(path)
            .components()
            .all(|it| matches!(it, Component::Normal(name) if name != ".git"));
        (is_inside && Path::new(path).extension() != Some(OsStr::new("go"))).then_some((
            mode == "120000",
            hash,
            root.join(path),
        ))
    });
    let mut entries = Vec::from_iter(entries);
    entries.sort_by_key(|(is_link, ..)| *is_link);
    for folder in
        std::collections::BTreeSet::from_iter(entries.iter().filter_map(|it| it.2.parent()))
    {
        fs::create_dir_all(folder)?;
    }
    let mut git = Command::new("git")
        .args(["cat-file", "--batch"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()?;
    let (stdin, stdout) = git
        .stdin
        .take()
        .zip(git.stdout.take())
        .ok_or(io::ErrorKind::BrokenPipe)?;
    let hashes = String::from_iter(entries.iter().map(|(_, hash, _)| format!("{hash}\n")));
    let outcome = std::thread::scope(|scope| {
        scope.spawn(move || { stdin }.write_all(hashes.as_bytes()));
        let mut stdout = BufReader::new(stdout);
        entries.iter().try_for_each(|(is_link, _, path)| {
            let mut header = String::new();
            stdout.read_line(&mut header)?;
            // A partial clone may lack a file. Whatever needs it then says so.
            let Some(size) = header
                .trim_end()
                .rsplit(' ')
                .next()
                .and_then(|it| it.parse::<u64>().ok())
            else {
                return if header.is_empty() {
                    Err(io::ErrorKind::UnexpectedEof.into())
                } else {
                    Ok(())
                };
            };
            let mut bytes = Vec::new();
            (&mut stdout).take(size + 1).read_to_end(&mut bytes)?;
            bytes.pop();
            #[cfg(unix)]
            if *is_link {
                return std::os::unix::fs::symlink(&*String::from_utf8_lossy(&bytes), path);
            }
            fs::write(path, bytes)
        })
    });
    git.wait().and(outcome)
}

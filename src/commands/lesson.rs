//! `rbacproof lesson`.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};
use rbacproof_source::{Diagnostic, Source, printable};
use rbacproof_traces::Lesson;

use crate::console;
use crate::exit::Exit;

static EXAMPLES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/examples");

/// Learn the pitfalls of RBAC, each from a small case that the checker takes apart
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rbacproof lesson
  rbacproof lesson hold-to-grant
  rbacproof lesson hold-to-grant --to exercise")]
pub(crate) struct Args {
    /// The lesson to tell [default: list them all]
    name: Option<String>,

    /// Write the lesson's broken files to this folder, for you to repair. None is overwritten
    #[arg(long, value_name = "DIR", requires = "name")]
    to: Option<PathBuf>,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit, Diagnostic> {
        let lessons = lessons()?;
        let options = console::options();
        let Some(name) = self.name else {
            console::print(&Lesson::index(&lessons, options))?;
            return Ok(Exit::Yes);
        };
        let Some(lesson) = lessons.iter().find(|lesson| lesson.name() == name) else {
            return Err(Diagnostic::error(format!("there is no lesson `{name}`"))
                .help("`rbacproof lesson` lists them")
                .suggest(&name, lessons.iter().map(Lesson::name)));
        };
        if let Some(folder) = self.to {
            hand_out(lesson, &folder)?;
        } else {
            console::print(&lesson.question(options))?;
            pause();
            console::print(&lesson.answer(options)?)?;
        }
        Ok(Exit::Yes)
    }
}

/// One for each folder `examples/lessons/NUMBER-NAME`, in the order of the numbers.
fn lessons() -> Result<Vec<Lesson>, Diagnostic> {
    let text = |path: &Path| EXAMPLES.get_file(path)?.contents_utf8();
    let folders = EXAMPLES.get_dir("lessons").into_iter().flat_map(Dir::dirs);
    let mut folders: Vec<_> = folders.map(Dir::path).collect();
    folders.sort_unstable();
    let lessons = folders.into_iter().map(|folder| {
        let path = folder.join("lesson.yaml");
        let script = Source::new(path.to_string_lossy(), text(&path).unwrap_or_default());
        let numbered = folder.to_string_lossy();
        let name = numbered.split_once('-').map_or("", |(_, name)| name);
        Lesson::parse(name, &script, |file| {
            let path = match file.strip_prefix("../../") {
                Some(shared) => PathBuf::from(shared),
                None => folder.join(file),
            };
            text(&path).map(str::to_owned)
        })
    });
    lessons.collect()
}

/// Keeps the answer off the screen until the learner asks for it.
fn pause() {
    if io::stdin().is_terminal() && io::stdout().is_terminal() {
        // If either fails, the answer simply follows at once.
        let _ = write!(io::stderr(), "\nPress Enter for the answer. ");
        let _ = io::stdin().read_line(&mut String::new());
    }
}

/// Writes no file unless each one is absent, or is already as it would be written.
fn hand_out(lesson: &Lesson, folder: &Path) -> Result<(), Diagnostic> {
    let cannot = |path: &Path, error: io::Error| {
        Diagnostic::error(format!("cannot write `{}`: {error}", path.display()))
    };
    let files = lesson.exercise();
    let mut absent = Vec::new();
    for file in &files {
        let path = folder.join(file.name());
        if path.symlink_metadata().is_err() {
            absent.push((path, file.text()));
        } else if !path.is_file() || fs::read(&path).ok().as_deref() != Some(file.text().as_bytes())
        {
            let message = format!("`{}` is already there, and differs", path.display());
            return Err(Diagnostic::error(message).help("nothing was written; name a new folder"));
        }
    }
    fs::create_dir_all(folder).map_err(|error| cannot(folder, error))?;
    for (path, text) in absent {
        File::create_new(&path)
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .map_err(|error| cannot(&path, error))?;
    }
    let names: Vec<_> = files.iter().map(Source::name).collect();
    console::print(&format!(
        "The exercise is in {}: {}.\nRead README.md. Then, in that folder, edit the files until this says PROVED:\n\n  {}\n",
        printable(&folder.to_string_lossy()),
        names.join(", "),
        lesson.command("check")
    ))
}

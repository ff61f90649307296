//! The arguments that say in what form a result is written, and where.

mod overwrite;

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use rbacproof_source::{Diagnostic, Source};
use rbacproof_traces::{Acceptance, Answer, Baseline, Format, Suite, TextOptions};
use walkdir::WalkDir;

use crate::exit::Exit;
use crate::input::is_dash;
use crate::{console, file};

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Output")]
#[group(skip)]
pub(crate) struct Output {
    /// How to write the result [default: text, or what the name of an output file calls for]
    #[arg(long, value_parser = formats())]
    format: Option<Format>,

    /// Write the result to a file, and text to the terminal. Can be given more than once
    #[arg(short, long = "output", value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    outputs: Vec<PathBuf>,

    /// Say what changed since this report, made earlier with `--format json`
    #[arg(long, value_name = "REPORT.json", value_hint = clap::ValueHint::FilePath)]
    baseline: Option<PathBuf>,
}

/// The arguments of a command that gives findings.
#[derive(clap::Args, Default)]
#[group(skip)]
pub(crate) struct Review {
    /// A file of reviewed findings, which then do not fail: `accept: [{id: ID, reason: WHY}]`
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath, help_heading = None)]
    pub accept: Option<PathBuf>,

    #[command(flatten)]
    output: Output,
}

/// Where a result goes, checked before the work is done.
pub(crate) struct Sink<'a> {
    output: &'a Output,
    inputs: Vec<PathBuf>,
    baseline: Option<Baseline>,
    /// Whether standard output is taken, so that standard error stands in for it.
    pub uses_stderr: bool,
}

/// The acceptances in a file, if there is one.
pub(crate) fn acceptances(path: Option<&Path>) -> Result<Vec<Acceptance>, Diagnostic> {
    path.map_or(Ok(Vec::new()), |it| Acceptance::parse(&Source::read(it)?))
}

impl Review {
    /// Writes the answer that `work` gives under the acceptances.
    pub(crate) fn answer<'a>(
        &self,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
        work: impl FnOnce(&[Acceptance]) -> Result<Answer, Diagnostic>,
    ) -> Result<Exit, Diagnostic> {
        let (sink, reviewed) = self.open(inputs)?;
        sink.answer(work(&reviewed)?)
    }

    /// For work that may end without an answer.
    pub(crate) fn open<'a>(
        &self,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
    ) -> Result<(Sink<'_>, Vec<Acceptance>), Diagnostic> {
        let inputs = inputs.into_iter().cloned().chain(self.accept.clone());
        let sink = self.output.open(inputs.collect())?;
        Ok((sink, acceptances(self.accept.as_deref())?))
    }
}

impl Sink<'_> {
    pub(crate) fn answer(self, mut answer: Answer) -> Result<Exit, Diagnostic> {
        if answer.roots.main_file.is_none() && answer.roots.folder.as_os_str().is_empty() {
            let mut entries = self
                .inputs
                .iter()
                .flat_map(|it| WalkDir::new(it).sort_by_file_name())
                .flatten();
            answer.roots.main_file = entries
                .find(|it| it.file_type().is_file())
                .map(|it| it.path().display().to_string());
        }
        console::warn(answer.stale_acceptances());
        Ok(self.write(answer.into(), false)?.outcome().into())
    }

    fn write(self, mut suite: Suite, all_steps: bool) -> Result<Suite, Diagnostic> {
        if let Some(baseline) = &self.baseline {
            baseline.compare(&mut suite)?;
        }
        // The work may have saved a protocol under one of these names.
        self.output.prepare(&self.inputs)?;
        let render = |format, colour| suite.render(format, TextOptions { colour, all_steps });
        let format = self.output.standard_output();
        let printed = if self.uses_stderr {
            console::summary(&render(format, false));
            Ok(())
        } else {
            console::print(&render(format, console::options().colour))
        };
        for (path, format) in self.output.files() {
            file::write(path, &render(format, false))?;
        }
        printed.map(|()| suite)
    }
}

fn formats() -> impl TypedValueParser<Value = Format> {
    let all = || Format::ALL.iter().copied();
    PossibleValuesParser::new(all().map(Format::name))
        .try_map(move |name| all().find(|format| format.name() == name).ok_or("unknown"))
}

impl Output {
    /// Writes the result of `work` to standard output and to each file. Mistakes in these arguments
    /// show before the work is done.
    pub(crate) fn run<'a>(
        &self,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
        all_steps: bool,
        work: impl FnOnce() -> Result<Suite, Diagnostic>,
    ) -> Result<Suite, Diagnostic> {
        let sink = self.open(inputs.into_iter().cloned().collect())?;
        sink.write(work()?, all_steps)
    }

    fn open(&self, inputs: Vec<PathBuf>) -> Result<Sink<'_>, Diagnostic> {
        self.prepare(&inputs)?;
        let read = |path| Baseline::from_json(&Source::read(path)?);
        Ok(Sink {
            output: self,
            inputs,
            baseline: self.baseline.as_ref().map(read).transpose()?,
            uses_stderr: false,
        })
    }

    /// Refuses a file that cannot be written, or that may be an input.
    fn prepare(&self, inputs: &[PathBuf]) -> Result<(), Diagnostic> {
        for (path, _) in self.files() {
            file::probe(path)?;
            overwrite::check(path, inputs)?;
        }
        Ok(())
    }

    fn standard_output(&self) -> Format {
        let is_named = self.outputs.is_empty() || self.outputs.iter().any(|path| is_dash(path));
        self.format.filter(|_| is_named).unwrap_or_default()
    }

    fn files(&self) -> impl Iterator<Item = (&Path, Format)> {
        let paths = self.outputs.iter().filter(|path| !is_dash(path));
        paths.map(|path| {
            let format = self.format.or_else(|| Format::of_file(path));
            (path.as_path(), format.unwrap_or_default())
        })
    }
}

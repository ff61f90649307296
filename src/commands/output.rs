//! The arguments that say in what form a result is written, and where.

mod overwrite;

use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use rbacproof_rbac::{Diagnostic, Source};
use rbacproof_traces::{Answer, Baseline, Format, Suite, TextOptions};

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
        let inputs = Vec::from_iter(inputs.into_iter().cloned());
        self.prepare(&inputs)?;
        let read = |path| Baseline::from_json(&Source::read(path)?);
        let baseline = self.baseline.as_ref().map(read).transpose()?;
        let mut suite = work()?;
        if let Some(baseline) = baseline {
            baseline.compare(&mut suite)?;
        }
        // The work may have saved a protocol under one of these names.
        self.prepare(&inputs)?;
        let render = |format, mut options: TextOptions| {
            options.all_steps = all_steps;
            suite.render(format, options)
        };
        let printed = console::print(&render(self.standard_output(), console::options()));
        for (path, format) in self.files() {
            file::write(path, &render(format, TextOptions::default()))?;
        }
        printed.map(|()| suite)
    }

    /// As [`Self::run`], for a command that proves no protocol.
    pub(crate) fn answer<'a>(
        &self,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
        work: impl FnOnce() -> Result<Answer, Diagnostic>,
    ) -> Result<Exit, Diagnostic> {
        Ok(self
            .run(inputs, false, || work().map(Suite::from))?
            .outcome()
            .into())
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

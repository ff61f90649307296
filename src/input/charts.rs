//! The arguments that say how a chart is rendered.

use std::path::PathBuf;

use rbacproof_install::{Chart, Loader};

#[derive(clap::Args, Clone, Default)]
#[group(skip)]
pub(crate) struct Charts {
    /// The name of a chart's release [default: Helm's]
    #[arg(long, value_name = "NAME", help_heading = "Charts")]
    pub release: Option<String>,

    /// A file of values for a chart. Can be given more than once, and a later one wins
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath, help_heading = "Charts")]
    pub values: Vec<PathBuf>,

    /// A project's chart, which has more settings than the command line.
    #[arg(skip)]
    of_project: Option<Chart>,
}

impl Charts {
    /// The paths that a check of a project names, its chart first, and how to render them.
    pub(crate) fn of_project(chart: Option<&Chart>, manifests: &[PathBuf]) -> (Vec<PathBuf>, Self) {
        let paths = chart.map(|it| &it.path).into_iter().chain(manifests);
        let charts = Self {
            release: chart.and_then(|it| it.release.clone()),
            values: chart.map(|it| it.values_files.clone()).unwrap_or_default(),
            of_project: chart.cloned(),
        };
        (paths.cloned().collect(), charts)
    }

    pub(crate) fn loader(&self) -> Loader {
        let chart = Chart {
            release: self.release.clone(),
            values_files: self.values.clone(),
            ..self.of_project.clone().unwrap_or_else(|| Chart::new(""))
        };
        Loader {
            chart,
            note: crate::console::note,
            progress: crate::console::progress,
            ..Loader::default()
        }
    }
}

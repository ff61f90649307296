//! `rbacproof diff`.

use std::path::PathBuf;
use std::slice::from_ref;

use rbacproof_audit::diff::Diff;
use rbacproof_install::{Rollout, Target, is_chart};
use rbacproof_project::NamedCheck;
use rbacproof_rbac::Manifests;
use rbacproof_source::Diagnostic;
use rbacproof_traces::{Acceptance, Answer};

use super::output::Review;
use crate::console;
use crate::exit::Exit;
use crate::input::charts::Charts;
use crate::input::cluster::Cluster;
use crate::input::one_stdin;

/// Show what a change to the manifests does to who can do what
#[derive(clap::Args)]
#[command(after_help = "Example:
  git worktree add /tmp/base main
  rbacproof diff /tmp/base/chart chart -n platform --format markdown

Exit codes: 0 nobody's permissions change, 1 somebody's do, 2 bad input or usage, 3 unknown.")]
pub(crate) struct Args {
    /// The manifests before the change: a file, a folder, a chart, or `-`
    old: PathBuf,

    /// The manifests after the change
    new: PathBuf,

    /// What is installed elsewhere, such as a role that these manifests bind; repeatable
    #[arg(short = 'f', long = "filename", value_name = "EXISTING")]
    existing: Vec<PathBuf>,

    /// The namespace of the objects that name none
    #[arg(short, long, value_name = "NS")]
    namespace: Option<String>,

    #[command(flatten)]
    cluster: Cluster,

    #[command(flatten)]
    review: Review,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit, Diagnostic> {
        let inputs = [&self.old, &self.new].into_iter().chain(&self.existing);
        one_stdin(inputs.clone())?;
        self.review.answer(inputs, |reviewed| {
            let (base, namespace) = (self.cluster.base()?, self.namespace.as_deref());
            // `--release` and `--values` are for the two versions.
            let beside = &Charts::default()
                .loader()
                .sources(&base, &self.existing, namespace)?;
            let target = Target {
                beside,
                ..Target::new(&base, namespace)
            };
            let read = |path| Rollout::read(&self.cluster.charts.loader(), from_ref(path), &target);
            Ok(diff(&read(&self.old)?, &read(&self.new)?, reviewed))
        })
    }
}

pub(super) fn of_check(check: &NamedCheck, from: &PathBuf) -> Result<Answer, Diagnostic> {
    let (paths, charts) = Charts::of_project(check.chart.as_ref(), &check.manifests);
    let (base, namespace) = (
        Manifests::of_release(check.kubernetes),
        check.namespace.as_deref(),
    );
    // The older version may be a rendering, which takes no values.
    let loader = charts.loader();
    let for_old = if is_chart(from) {
        &loader
    } else {
        &Charts::default().loader()
    };
    let target = Target::new(&base, namespace);
    let old = Rollout::read(for_old, from_ref(from), &target)?;
    Ok(diff(&old, &Rollout::read(&loader, &paths, &target)?, &[]))
}

fn diff(old: &Rollout, new: &Rollout, reviewed: &[Acceptance]) -> Answer {
    // The mistakes of the old version are no longer anybody's to mend.
    console::warn(new.warnings());
    let mut diff = Diff::between(&old.install.manifests, &new.install.manifests);
    if old.upgrade.is_some() || new.upgrade.is_some() {
        diff.include(Diff::between(
            &old.upgraded().manifests,
            &new.upgraded().manifests,
        ));
    }
    diff.causes
        .extend(new.causes.iter().chain(&old.causes).cloned());
    let answer = Answer::of_diff(&diff, reviewed).assuming(new.limit().or(old.limit()));
    answer.for_release(new.install.manifests.release())
}

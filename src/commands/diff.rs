//! `rbacproof diff`.

use std::path::{Path, PathBuf};
use std::slice::from_ref;

use clap::ValueEnum;
use rbacproof_audit::diff::Diff;
use rbacproof_install::{Change, Loader, Rollout, Target, is_chart, with_defaults_of};
use rbacproof_project::NamedCheck;
use rbacproof_rbac::Manifests;
use rbacproof_source::{Diagnostic, Source, tree};
use rbacproof_traces::{Acceptance, Answer, FailOn};

use super::output::Review;
use crate::exit::Exit;
use crate::input::charts::Charts;
use crate::input::cluster::Cluster;
use crate::input::revision::{Checkout, changed_since};
use crate::input::situations::{Situations, UPGRADE};
use crate::input::{is_dash, one_stdin};
use crate::{console, file};

/// Show what a change to the manifests does to who can do what
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rbacproof diff --since origin/main --fail-on gain
  rbacproof diff main:chart chart -n platform --format markdown

Exit codes: 0 nobody's permissions change, 1 somebody's do, 2 bad input or usage, 3 unknown.")]
pub(crate) struct Args {
    /// The manifests before the change: a file, a folder, a chart, `REVISION:PATH` or `-`. With `--since`: the folder to look in
    #[arg(required_unless_present = "since")]
    old: Option<PathBuf>,

    /// The manifests after the change
    #[arg(required_unless_present = "since", conflicts_with = "since")]
    new: Option<PathBuf>,

    /// Compare the working tree with this revision, in each install that the change can reach
    #[arg(long, value_name = "REVISION", conflicts_with_all = ["values", "existing"])]
    since: Option<String>,

    /// Exit with 1 only for this kind of change [default: any]
    #[arg(long, value_enum, value_name = "CHANGE")]
    fail_on: Option<Failing>,

    /// The values for the old chart, in place of those of `--values`; repeatable
    #[arg(long, value_name = "FILE", conflicts_with = "since")]
    old_values: Vec<PathBuf>,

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

#[derive(Clone, Copy, ValueEnum)]
enum Failing {
    Gain,
    Danger,
}

impl Args {
    pub(crate) fn run(self) -> Result<Exit, Diagnostic> {
        let inputs = self.old.iter().chain(&self.new).chain(&self.existing);
        one_stdin(inputs.clone())?;
        let fail_on = self.fail_on.map_or(FailOn::Change, |it| match it {
            Failing::Gain => FailOn::Gain,
            Failing::Danger => FailOn::Danger,
        });
        self.review.answer(inputs, |reviewed| {
            let base = self.cluster.base()?;
            let [old, new] = match (&self.since, &self.old, &self.new) {
                (None, Some(old), Some(new)) => self.sides(&base, old, new)?,
                (since, folder, _) => console::with_progress(|| {
                    self.since(&base, since.as_deref().unwrap_or("HEAD"), folder.as_deref())
                })?,
            };
            Ok(diff(&base, &old, &new, fail_on, reviewed))
        })
    }

    /// The forms that the change can reach, as they were and as they are.
    fn since(
        &self,
        base: &Manifests,
        revision: &str,
        folder: Option<&Path>,
    ) -> Result<[Situations; 2], Diagnostic> {
        file::within(folder.unwrap_or(Path::new(".")), || {
            let (changed, checkout) = (changed_since(revision)?, Checkout::of(revision)?);
            let mut old = file::within(&checkout.current(), || Change::of(&changed))?;
            let mut new = Change::of(&changed)?;
            old.reached.append(&mut new.reached);
            new.reached.clone_from(&old.reached);
            let loader = self.cluster.charts.loader();
            let read = |change| {
                let mut installs = loader
                    .reader(base, self.namespace.as_deref())
                    .reached_by(change)?;
                let mut side = Situations::of_forms(&installs.all, Path::new(""));
                side.causes.append(&mut installs.unread);
                Ok(side)
            };
            Ok([file::within(&checkout.current(), || read(old))?, read(new)?])
        })
    }

    fn sides(
        &self,
        base: &Manifests,
        old: &Path,
        new: &Path,
    ) -> Result<[Situations; 2], Diagnostic> {
        // `--release` and `--values` are for the two versions.
        let beside =
            Charts::default()
                .loader()
                .sources(base, &self.existing, self.namespace.as_deref())?;
        let target = Target {
            beside: &beside,
            ..Target::new(base, self.namespace.as_deref())
        };
        let (mut for_old, for_new) = (self.cluster.charts.loader(), self.cluster.charts.loader());
        if !self.old_values.is_empty() {
            for_old.chart.values_files.clone_from(&self.old_values);
        }
        // The mistakes of the old version are no longer anybody's to mend.
        let sides = [
            side(old, for_old, &target, false)?,
            side(new, for_new, &target, true)?,
        ];
        if sides.iter().all(Option::is_none) {
            return Err(Diagnostic::error(format!(
                "neither `{}` nor `{}` has any manifest",
                old.display(),
                new.display()
            )));
        }
        let empty = || {
            Ok(Situations::of_manifests(&Manifests::from_sources_over(
                base,
                beside.clone(),
                target.namespace,
            )?))
        };
        let [old, new] = sides.map(|it| it.map_or_else(empty, Ok::<_, Diagnostic>));
        Ok([old?, new?])
    }
}

/// What a side stands for, unless it is absent or empty.
fn side(
    path: &Path,
    mut loader: Loader,
    target: &Target,
    warns: bool,
) -> Result<Option<Situations>, Diagnostic> {
    let in_git = path
        .to_str()
        .filter(|it| !path.exists() && !it.contains("://"))
        .and_then(|it| it.split_once(':'));
    let read = |path: &Path, loader: &Loader| {
        if is_empty(path) {
            console::note(&format!("`{}` is absent or has no object", path.display()));
            return Ok(None);
        }
        let clusters = loader
            .reader(target.base, target.namespace)
            .clusters_in(path)?;
        if !clusters.is_empty() && target.beside.is_empty() {
            return Ok(Some(Situations::of_forms(&clusters, &tree::tidy(path))));
        }
        let rollout = Rollout::read(loader, &[path.to_owned()], target)?;
        console::warn(rollout.warnings().filter(|_| warns));
        Ok(Some(Situations::of_rollout(&rollout)))
    };
    let Some((revision, inner)) = in_git else {
        return read(path, &loader);
    };
    let checkout = Checkout::of(revision)?;
    // A file of values that the revision has is read from there.
    for file in &mut loader.chart.values_files {
        let own = checkout.current().join(&*file);
        *file = if own.starts_with(checkout.root()) && own.is_file() {
            own
        } else {
            std::path::absolute(&*file).unwrap_or_default()
        };
    }
    // As in git, a path starts at the root of the repository unless it starts with a dot.
    let start = if inner.starts_with("./") || inner.starts_with("../") {
        checkout.current()
    } else {
        checkout.root().to_owned()
    };
    file::within(&start, || read(&tree::tidy(inner.as_ref()), &loader))
}

fn is_empty(path: &Path) -> bool {
    let is_blank = |file: &Path| {
        Source::read(file).is_ok_and(|it| {
            it.text().lines().all(|line| {
                line.trim().is_empty() || line.trim_start().starts_with('#') || line.trim() == "---"
            })
        })
    };
    let is_manifest = |file: &Path| {
        file.extension().is_some_and(|it| {
            ["yaml", "yml", "json", "tgz"]
                .iter()
                .any(|end| it.eq_ignore_ascii_case(end))
        }) || file.ends_with("Kustomization")
    };
    let mut entries = walkdir::WalkDir::new(path).follow_links(true).into_iter();
    match path.try_exists() {
        _ if is_dash(path) || path.to_string_lossy().contains("://") => false,
        Ok(false) => !path.is_symlink(),
        _ if path.is_dir() => {
            entries.all(|it| it.is_ok_and(|it| !is_manifest(it.path()) || is_blank(it.path())))
        }
        _ => path == Path::new("/dev/null") || path.is_file() && is_blank(path),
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
    let (old, new) = (
        Rollout::read(for_old, from_ref(from), &target)?,
        Rollout::read(&loader, &paths, &target)?,
    );
    console::warn(new.warnings());
    Ok(diff(
        &base,
        &Situations::of_rollout(&old),
        &Situations::of_rollout(&new),
        FailOn::Change,
        &[],
    ))
}

fn diff(
    base: &Manifests,
    old: &Situations,
    new: &Situations,
    fail_on: FailOn,
    reviewed: &[Acceptance],
) -> Answer {
    let is_one_each = [old, new].iter().all(|it| it.all.len() == 1);
    let mut names = Vec::from_iter(old.all.iter().chain(&new.all).map(|(name, _)| name));
    names.sort();
    names.dedup();
    let mut diff = Diff::default();
    for name in &names[..if is_one_each { 1 } else { names.len() }] {
        let [old, new] = [old, new].map(|side| {
            let named = side.all.iter().find(|it| it.0 == **name);
            // A chart that is upgraded as it is installed has only one situation.
            named
                .or(side
                    .all
                    .first()
                    .filter(|it| is_one_each || *name == UPGRADE && it.0.is_empty()))
                .map_or(base, |it| &it.1)
        });
        let [old, new] =
            [[old, new], [new, old]].map(|[own, other]| with_defaults_of(base, own, other));
        diff.include(Diff::between(&old, &new));
    }
    diff.include(Diff {
        causes: [&new.causes[..], &old.causes, &new.changed_unknowns(old)].concat(),
        ..Diff::default()
    });
    let limits = if new.limits.is_empty() {
        &old.limits
    } else {
        &new.limits
    };
    Answer::of_diff(&diff, fail_on, reviewed)
        .assuming(limits.clone())
        .for_release(base.release())
}

//! All that some manifests put in a cluster. A chart can render to one thing when it is installed
//! and to another when it is upgraded, and both depend on what the cluster has.

use std::path::PathBuf;

use rbacproof_model::Address;
use rbacproof_rbac::Manifests;
use rbacproof_source::{Cause, Diagnostic, Source, Span, ids};

use crate::Chart;
use crate::helm::contents::Contents;
use crate::helm::stand_in::StandIn;
use crate::helm::{self, SKIP_SCHEMA};
use crate::installer::{Rendering, is_in_crds};
use crate::load::{Loader, Part};

/// Where manifests are installed.
pub struct Target<'a> {
    /// What the manifests are laid over.
    pub base: &'a Manifests,
    /// What a chart finds in the cluster, besides the other manifests.
    pub existing: &'a Manifests,
    /// Further manifests, which are read first.
    pub beside: &'a [Source],
    /// The release's namespace.
    pub namespace: Option<&'a str>,
    /// Whether a chart's values must fit its schema.
    pub checks_schema: bool,
}

impl<'a> Target<'a> {
    /// A cluster that holds only `base`.
    pub fn new(base: &'a Manifests, namespace: Option<&'a str>) -> Self {
        Self {
            base,
            existing: base,
            beside: &[],
            namespace,
            checks_schema: false,
        }
    }

    fn read(&self, sources: impl IntoIterator<Item = Source>) -> Result<Manifests, Diagnostic> {
        Manifests::from_sources_over(self.base, sources, self.namespace)
    }
}

/// What some manifests put in a cluster, at an install and at an upgrade.
pub struct Rollout {
    /// What an install applies.
    pub install: Rendering,
    /// What an upgrade applies, if that differs.
    pub upgrade: Option<Rendering>,
    /// Why there may be more than these two show.
    pub causes: Vec<Cause>,
    /// Whether a template asked about the cluster.
    pub asks_cluster: bool,
    /// Whether any of the paths is a chart.
    pub has_chart: bool,
}

impl Rollout {
    /// What a result rests on if a template asked about the cluster.
    pub const ASSUMPTION: &str = "`lookup` and `.Capabilities` find only what the input has";

    /// Reads and renders `paths`.
    pub fn read(loader: &Loader, paths: &[PathBuf], target: &Target) -> Result<Self, Diagnostic> {
        let mut parts = loader.parts(target.base, paths)?;
        parts.insert(0, Part::Texts(target.beside.to_vec()));
        let has_chart = parts.iter().any(|part| matches!(part, Part::Chart(_)));
        let mut renderer = Renderer {
            target,
            given: Vec::from_iter(parts.iter().flat_map(Part::texts).cloned()),
            causes: Vec::new(),
            asks_cluster: false,
        };
        let (mut install, mut upgrade) = (Output::default(), Output::default());
        for part in parts {
            let (first, next) = match part {
                Part::Texts(texts) => (Output::from(texts.clone()), Output::from(texts)),
                Part::Chart(chart) => renderer.render(&chart)?,
            };
            install.append(first);
            upgrade.append(next);
        }
        let differs = !install.is_same_as(&upgrade);
        Ok(Self {
            install: install.read(target)?,
            upgrade: differs.then(|| upgrade.read(target)).transpose()?,
            causes: renderer.causes,
            asks_cluster: renderer.asks_cluster,
            has_chart,
        })
    }

    /// Leaves what kubectl is given of a chart: the objects of an install, every time.
    pub fn keep_only_objects(&mut self) {
        self.upgrade = None;
        self.install.lookups.clear();
    }

    /// What is there after an upgrade.
    pub fn upgraded(&self) -> &Rendering {
        self.upgrade.as_ref().unwrap_or(&self.install)
    }

    /// The warnings about the manifests of both.
    pub fn warnings(&self) -> impl Iterator<Item = &Diagnostic> {
        let renderings = [&self.install].into_iter().chain(&self.upgrade);
        renderings.flat_map(|it| it.manifests.warnings())
    }

    /// [`Self::ASSUMPTION`] as a sentence, if it was made.
    pub fn limit(&self) -> Option<String> {
        self.asks_cluster
            .then(|| format!("In the chart, {}.", Self::ASSUMPTION))
    }
}

#[derive(Clone, Default)]
struct Output {
    sources: Vec<Source>,
    lookups: Vec<(Address, Option<Span>)>,
}

impl From<Vec<Source>> for Output {
    fn from(sources: Vec<Source>) -> Self {
        Self {
            sources,
            lookups: Vec::new(),
        }
    }
}

impl Output {
    fn append(&mut self, other: Self) {
        self.sources.extend(other.sources);
        self.lookups.extend(other.lookups);
    }

    fn is_same_as(&self, other: &Self) -> bool {
        self.sources
            .iter()
            .map(Source::text)
            .eq(other.sources.iter().map(Source::text))
            && self
                .lookups
                .iter()
                .map(|it| &it.0)
                .eq(other.lookups.iter().map(|it| &it.0))
    }

    fn read(self, target: &Target) -> Result<Rendering, Diagnostic> {
        Ok(Rendering {
            manifests: target.read(self.sources)?,
            lookups: self.lookups,
        })
    }
}

struct Renderer<'a> {
    target: &'a Target<'a>,
    /// The manifests that are not charts, and the charts that have been rendered.
    given: Vec<Source>,
    causes: Vec<Cause>,
    asks_cluster: bool,
}

impl Renderer<'_> {
    /// What the chart renders to for an install, and for an upgrade.
    fn render(&mut self, chart: &Chart) -> Result<(Output, Output), Diagnostic> {
        let contents = Contents::of(chart)?;
        let skip_schema = helm::may_have_schema(&chart.path).then_some(SKIP_SCHEMA);
        let validates = self.can_validate(chart, &contents);
        let mut install = self.offline(chart, skip_schema.filter(|_| !validates).as_slice())?;
        let on_upgrade = [skip_schema.as_slice(), &["--is-upgrade"]].concat();
        let upgrade = if contents
            .find_in_actions(r"\blookup\b|\bCapabilities\b")
            .is_some()
        {
            self.asks_cluster = true;
            // Helm installs these before it renders.
            let crds = install.sources.iter().filter(|it| is_in_crds(it.name()));
            let cluster = self.cluster_with(crds);
            match self.online(chart, &contents, &cluster, skip_schema.as_slice()) {
                Ok(output) => install = output,
                Err(error) => self.unrendered(chart, "an install", &error),
            }
            self.online(
                chart,
                &contents,
                &self.cluster_with(&install.sources),
                &on_upgrade,
            )
        } else {
            self.offline(chart, &on_upgrade)
        };
        let upgrade = upgrade.unwrap_or_else(|error| {
            self.unrendered(chart, "an upgrade", &error);
            install.clone()
        });
        if let Some(span) =
            contents.find_in_actions(r"\b(?:eq|ne|lt|le|gt|ge)\s[^}|]*\.Release\.Revision")
        {
            let error = Diagnostic::error(
                "a template compares `.Release.Revision`, which Helm renders only as 1",
            )
            .at(&span)
            .help("Test `.Release.IsUpgrade` instead, or pass what later revisions render to as manifests.");
            self.doubt(ids::RELEASE_REVISION, chart, &error);
        }
        self.given.extend(install.sources.iter().cloned());
        Ok((install, upgrade))
    }

    /// Whether Helm is to check the values, and can do so without fetching anything.
    fn can_validate(&mut self, chart: &Chart, contents: &Contents) -> bool {
        if !self.target.checks_schema {
            return false;
        }
        let Some(span) = contents.schema_with_outside_part() else {
            return true;
        };
        let error = Diagnostic::error(
            "Helm may refuse the values: their schema refers to another, which is not fetched",
        )
        .at(&span)
        .help(format!(
            "Check the values with `helm lint`, and add `{SKIP_SCHEMA}`."
        ));
        self.doubt(ids::UNCHECKED_SCHEMA, chart, &error);
        false
    }

    fn offline(&self, chart: &Chart, options: &[&str]) -> Result<Output, Diagnostic> {
        let mut command = helm::template();
        command
            .args(options)
            .args(helm::offline(self.target.base.release()));
        helm::run(command, &chart.path, chart, self.target.namespace).map(Output::from)
    }

    fn online(
        &self,
        chart: &Chart,
        contents: &Contents,
        cluster: &StandIn,
        options: &[&str],
    ) -> Result<Output, Diagnostic> {
        let (sources, reads) = cluster.render(chart, self.target.namespace, options)?;
        let mut places = std::collections::HashMap::new();
        let lookups = reads.into_iter().map(|address| {
            let resource = self
                .target
                .existing
                .catalog()
                .get(&address.api_group, &address.resource);
            let kind = resource.map_or("", |it| &it.kind);
            let place = places.entry(kind).or_insert_with(|| {
                let of_kind = format!(r#"\blookup\s+\S+\s+"{}""#, regex::escape(kind));
                contents
                    .find_in_actions(&of_kind)
                    .or_else(|| contents.find_in_actions(r"\blookup\b"))
            });
            (address, place.clone())
        });
        Ok(Output {
            sources,
            lookups: lookups.collect(),
        })
    }

    fn cluster_with<'s>(&self, more: impl IntoIterator<Item = &'s Source>) -> StandIn {
        let mut cluster = StandIn::new(
            self.target.existing,
            self.target.namespace.unwrap_or("default"),
        );
        for sources in [self.given.clone(), more.into_iter().cloned().collect()] {
            // A mistake in these is reported when all the manifests are read together.
            if let Ok(manifests) = self.target.read(sources) {
                cluster.add(&manifests);
            }
        }
        cluster
    }

    fn unrendered(&mut self, chart: &Chart, purpose: &str, error: &Diagnostic) {
        let (path, help) = (
            chart.path.display(),
            error.help_text().unwrap_or(error.message()),
        );
        // Helm's log comes before its error.
        let complaint = help
            .lines()
            .find_map(|line| line.strip_prefix("Error: "))
            .unwrap_or(help);
        let error = Diagnostic::error(format!(
            "Helm cannot render `{path}` for {purpose}: {complaint}"
        ))
        .help("Add the values, objects or definitions that the chart needs to the input.");
        self.doubt(ids::UNRENDERED, chart, &error);
    }

    /// Notes a cause, unless the chart has one of that kind already.
    fn doubt(&mut self, kind: &'static str, chart: &Chart, error: &Diagnostic) {
        let cause = Cause::new(kind, &chart.path.display().to_string(), error);
        if self.causes.iter().all(|it| it.id != cause.id) {
            self.causes.push(cause);
        }
    }
}

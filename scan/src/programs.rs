//! The calls of a repository's programs, as one install form starts them.

use indexmap::IndexMap;
use rbacproof_code::{Evaluation, Gap, Needs, Repository, Truth};
use rbacproof_install::Build;
use rbacproof_model::build::Draft;
use rbacproof_rbac::Manifests;
use rbacproof_source::{Diagnostic, Span};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::account::Cluster;
use crate::companions::Companions;
use crate::order::{Made, Order};
use crate::pairing::{self, Pair, Paired, Pairing, Unidentified};
use crate::protocol::Call;
use crate::resources::Resources;
use crate::{calls, saved};

/// A repository's programs, and what its build files say of them.
#[derive(Clone, Copy)]
pub struct Programs<'r> {
    /// The source.
    pub repository: &'r Repository,
    /// Evidence of which image runs which program.
    pub builds: &'r [Build],
    /// Whether to put each task's calls in order, even if no program makes a binding.
    pub orders_all: bool,
    /// Whether to write each form as a protocol.
    pub drafts: bool,
}

impl<'r> Programs<'r> {
    pub(crate) fn builds_of(self, number: usize) -> impl Iterator<Item = &'r Build> + Clone {
        let folder = &self.repository.programs()[number].folder;
        self.builds
            .iter()
            .filter(move |build| build.program == *folder)
    }
}

/// What the programs ask of the API server, as one set of manifests installs them.
#[derive(Clone, Debug, Default)]
pub struct Scan {
    /// Who runs what.
    pub pairs: Vec<Pair>,
    /// The folders of the programs that make calls, but that no workload here runs.
    pub unpaired: Vec<String>,
    /// Those of them that are named like a tool for the command line.
    pub tools: Vec<String>,
    /// The workloads whose account is bound to a role, and whose names point to no program.
    pub unidentified: Vec<Unidentified>,
    /// The distinct calls.
    pub calls: Vec<Call>,
    /// The call sites that the programs reach, paired or not.
    pub sites: Vec<Site>,
    /// The install as one protocol, if that was asked for and a call is made.
    pub protocol: Option<Draft>,
    /// Who runs what under other values of the chart.
    pub(crate) run_by_variants: Vec<Pair>,
    pub(crate) order: Order,
    pub(crate) made: Made,
}

/// A place in the source that calls the API.
#[derive(Clone, Debug)]
pub struct Site {
    /// Where it is.
    pub span: Span,
    /// Why some of what it asks for is not known.
    pub unknown: Option<&'static str>,
}

impl Scan {
    /// Reads the programs as each of these forms starts them. `pairings` overrule what would be chosen.
    ///
    /// # Errors
    ///
    /// If a pairing names no program.
    pub fn of_forms(
        programs: Programs,
        forms: &[&Manifests],
        pairings: &[Pairing],
    ) -> Result<Vec<Self>, Diagnostic> {
        Self::with_variants(programs, forms, &[], pairings)
    }

    /// As [`Self::of_forms`], and then for each of the `variants`, which have no bearing on the others.
    pub(crate) fn with_variants(
        programs: Programs,
        usual: &[&Manifests],
        variants: &[&Manifests],
        pairings: &[Pairing],
    ) -> Result<Vec<Self>, Diagnostic> {
        let forms = [usual, variants].concat();
        let parts = Vec::from_iter(
            forms
                .iter()
                .map(|form| (form.policy(), Resources::new(form))),
        );
        let companions = Companions::new(usual);
        let clusters = forms
            .iter()
            .zip(&parts)
            .map(|(manifests, (policy, resources))| Cluster {
                manifests,
                policy,
                resources,
                companions: &companions,
            });
        let clusters = Vec::from_iter(clusters);
        let paired = pairing::pair(programs, &clusters, usual, pairings)?;
        let scans = clusters.into_iter().zip(paired);
        Ok(scans
            .map(|(cluster, (paired, unidentified))| Self {
                unidentified,
                ..Self::new(programs, cluster, paired)
            })
            .collect())
    }

    fn new(programs: Programs, cluster: Cluster, mut paired: Vec<Paired>) -> Self {
        let mut scan = Self {
            pairs: paired.iter().flat_map(|it| it.pairs(programs)).collect(),
            ..Self::default()
        };
        let mut sites = Sites::default();
        for Paired { process, .. } in &paired {
            add_sites(
                &mut sites,
                cluster,
                process.needs,
                Some(&process.evaluation),
            );
        }
        for (number, program) in programs.repository.programs().iter().enumerate() {
            let needs = programs.repository.needs(number);
            if !program.is_of_workload && paired.iter().all(|it| it.process.program != number) {
                add_sites(&mut sites, cluster, needs, None);
                if !needs.needs.is_empty() {
                    scan.unpaired.push(program.folder.clone());
                    scan.tools
                        .extend(pairing::is_for_people(program).then(|| program.folder.clone()));
                }
            }
        }
        if programs.orders_all || programs.drafts || Order::has_bindings(&paired) {
            scan.order = Order::new(cluster, &paired);
            scan.made = Made::new(cluster.policy, &scan.order);
        }
        if programs.drafts {
            scan.protocol = saved::draft(cluster, &scan.order, &paired);
        }
        let (calls, unknown_roles) = calls::of(cluster, &scan.made, &mut paired);
        sites.extend(unknown_roles.iter().map(|span| (span, Some(Gap::Role))));
        sites.extend(
            programs
                .repository
                .unreached()
                .iter()
                .map(|span| (span, Some(Gap::Unreached))),
        );
        scan.sites.extend(sites.into_iter().map(|(span, gap)| Site {
            span: span.clone(),
            unknown: gap.map(Gap::reason),
        }));
        Self { calls, ..scan }
    }
}

type Sites<'r> = IndexMap<&'r Span, Option<Gap>, FxBuildHasher>;

/// Adds the sites that a program reaches as it is started, or else in any way.
fn add_sites<'r>(
    sites: &mut Sites<'r>,
    cluster: Cluster,
    needs: &'r Needs,
    started: Option<&Evaluation>,
) {
    let truth = |guard| started.map(|evaluation| evaluation.truth(guard));
    for site in &needs.sites {
        match (truth(site.guard), site.gap) {
            (Some(Truth::Never), _) | (Some(Truth::Off), Some(_)) => {}
            _ => {
                let known = sites.entry(&site.at).or_default();
                *known = known.or(site.gap);
            }
        }
    }
    let mut is_resolved = FxHashMap::default();
    for need in needs
        .needs
        .iter()
        .filter(|need| truth(need.guard) != Some(Truth::Never) && !need.target.is_optional)
    {
        if !*is_resolved
            .entry(&need.target)
            .or_insert_with(|| cluster.resources.resolve(&need.target).is_some())
        {
            sites.insert(&need.at, Some(Gap::Group));
        }
    }
}

//! The calls of a repository's programs, as one install form starts them.

use std::sync::Arc;

use indexmap::IndexMap;
use rbacproof_code::{Gap, Launch, Repository};
use rbacproof_model::build::Draft;
use rbacproof_rbac::Manifests;
use rbacproof_source::{Diagnostic, Span};

use crate::account::Cluster;
use crate::calls;
use crate::pairing::{self, Pair, Pairing, Unidentified};
use crate::protocol::{self, Call};
use crate::resources::Resources;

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
    /// The folders of the paired programs whose analysis stopped before its fixed point.
    pub unsettled: Vec<String>,
    /// The distinct calls.
    pub calls: Vec<Call>,
    /// The call sites that the programs reach, paired or not.
    pub sites: Vec<Site>,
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
    /// Reads the programs as these manifests start them. `pairings` overrule what would be chosen.
    ///
    /// # Errors
    ///
    /// If a pairing names no program.
    pub fn new(
        repository: &Repository,
        manifests: &Manifests,
        pairings: &[Pairing],
    ) -> Result<Self, Diagnostic> {
        let (policy, resources) = (manifests.policy(), Resources::new(manifests));
        let cluster = Cluster {
            manifests,
            policy: &policy,
            resources: &resources,
        };
        let (processes, unidentified) = pairing::pair(repository, cluster, pairings)?;
        let programs = repository.programs();
        let unsettled = processes
            .iter()
            .filter(|process| process.needs.is_unsettled);
        let mut scan = Self {
            pairs: processes
                .iter()
                .flat_map(|process| process.pairs(repository))
                .collect(),
            unidentified,
            unsettled: unsettled
                .map(|process| programs[process.program].folder.clone())
                .collect(),
            ..Self::default()
        };
        let mut runs = Vec::from_iter(processes.iter().map(|process| Arc::clone(&process.needs)));
        for (number, program) in programs.iter().enumerate() {
            if processes.iter().all(|process| process.program != number) {
                let needs = repository.needs(number, &Launch::default());
                if !needs.needs.is_empty() {
                    scan.unpaired.push(program.folder.clone());
                    scan.tools.extend(
                        pairing::is_for_people(&program.name).then(|| program.folder.clone()),
                    );
                }
                runs.push(needs);
            }
        }
        let mut sites = IndexMap::<_, Option<Gap>>::new();
        for (span, gap) in runs.iter().flat_map(|run| &run.sites) {
            let known = sites.entry(span.clone()).or_default();
            *known = known.or(*gap);
        }
        for need in runs.iter().flat_map(|run| &run.needs) {
            if resources.resolve(&need.target).is_none() {
                sites.insert(need.at.clone(), Some(Gap::Group));
            }
        }
        scan.calls = calls::of(cluster, &processes, &mut sites);
        scan.sites.extend(sites.into_iter().map(|(span, gap)| Site {
            span,
            unknown: gap.map(Gap::reason),
        }));
        Ok(scan)
    }

    /// The calls as a protocol to save. Those with a condition, or set aside, are comments in it.
    pub fn draft(&self, name: &str) -> Draft {
        protocol::to_save(name, &self.calls)
    }
}

/// Drops a form's guessed account for a program if another form shows that the program runs as an account
/// with a quite different name. The first form then installs some other program.
pub fn drop_guesses(scans: &mut [Scan]) {
    let name = |pair: &Pair| pair.user.rsplit(':').next().unwrap_or_default().to_owned();
    let pairs = scans.iter().flat_map(|scan| &scan.pairs);
    let known = Vec::from_iter(pairs.filter(|pair| !pair.is_guess).cloned());
    let is_refuted = |pair: &Pair| {
        let own = name(pair);
        let others = known.iter().filter(|other| other.program == pair.program);
        let others = Vec::from_iter(others.map(name));
        let is_alike = |other: &String| other.contains(&own) || own.contains(other);
        pair.is_guess && !others.is_empty() && !others.iter().any(is_alike)
    };
    for scan in scans {
        if scan.pairs.iter().all(is_refuted) {
            scan.unpaired
                .extend(scan.pairs.drain(..).map(|pair| pair.program));
            scan.unpaired.dedup();
            scan.calls.clear();
        }
    }
}

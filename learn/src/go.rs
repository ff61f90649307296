//! Reads the API calls of a repository's Go programs, with no toolchain and no modules.
//!
//! [`Repository::read`] parses the source once. [`Repository::scan`] then pairs each program with
//! the account that one set of manifests runs it as, and writes its calls as steps of a protocol.
//!
//! ```no_run
//! # let manifests = rbacproof_rbac::Manifests::read(&["deploy".into()], None)?;
//! let repository = rbacproof_learn::go::Repository::read(".".as_ref())?;
//! let scan = repository.scan(&manifests, &[])?;
//! print!("{}", scan.draft("operator").to_yaml());
//! # Ok::<(), rbacproof_rbac::Diagnostic>(())
//! ```

mod account;
mod calls;
mod code;
mod comments;
mod library;
mod need;
mod pairing;
mod protocol;
pub(crate) mod resources;
mod run;
mod syntax;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};
use rbacproof_rbac::Manifests;
use rbacproof_source::{Cause, Diagnostic, Span};
use rustc_hash::FxHashMap;

pub use comments::marker;
pub use pairing::{Pair, Pairing, Unidentified, drop_guesses};
pub use protocol::{Call, draft};

use code::Code;
use library::Launch;
use need::{Gap, Needs};
use resources::Resources;

/// Reading follows the nesting of calls and expressions. Only the part that is used takes memory.
const STACK_BYTES: usize = 512 << 20;

/// The Go source of a repository.
#[derive(Debug)]
pub struct Repository {
    code: Code,
    threads: ThreadPool,
    /// By program. Most install forms start a program in the same way.
    runs: Mutex<FxHashMap<(usize, Launch), Arc<Needs>>>,
}

/// What the programs ask of the API server, as one set of manifests installs them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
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
#[non_exhaustive]
pub struct Site {
    /// Where it is.
    pub span: Span,
    /// Why some of what it asks for is not known.
    pub unknown: Option<String>,
}

impl Repository {
    /// Parses each `main` under `root` and what it imports. Files are named from `root`.
    ///
    /// # Errors
    ///
    /// If `root` cannot be read. A file that cannot be read or parsed is in [`Self::unread`].
    pub fn read(root: &Path) -> Result<Self, Diagnostic> {
        let threads = ThreadPoolBuilder::new().stack_size(STACK_BYTES).build();
        let threads = threads
            .map_err(|error| Diagnostic::error(format!("cannot start a thread: {error}")))?;
        let mut code = threads.install(|| Code::read(root))?;
        let warnings = code
            .files
            .iter()
            .flat_map(|file| comments::without_reason(&file.source));
        code.warnings.extend(warnings);
        Ok(Self {
            code,
            threads,
            runs: Mutex::default(),
        })
    }

    /// The programs' files that could not be read, or only in part.
    pub fn unread(&self) -> &[Cause] {
        &self.code.unread
    }

    /// What was read, but probably not as its author meant it.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.code.warnings
    }

    /// Whether the source imports client-go or controller-runtime.
    pub fn has_client(&self) -> bool {
        self.code.has_client
    }

    /// Whether the source has `+kubebuilder:rbac` markers.
    pub fn uses_markers(&self) -> bool {
        self.code
            .files
            .iter()
            .any(|file| comments::has_marker(&file.source))
    }

    /// Reads the programs as these manifests start them. `pairings` overrule what would be chosen.
    ///
    /// # Errors
    ///
    /// If a pairing names no program.
    pub fn scan(&self, manifests: &Manifests, pairings: &[Pairing]) -> Result<Scan, Diagnostic> {
        let (policy, resources) = (manifests.policy(), Resources::new(manifests));
        let install = account::Install {
            manifests,
            policy: &policy,
            resources: &resources,
        };
        let (paired, unidentified) = pairing::pair(self, install, pairings)?;
        let unsettled = paired.iter().filter(|paired| paired.needs.is_unsettled);
        let mut scan = Scan {
            unidentified,
            unsettled: unsettled
                .map(|paired| self.code.programs[paired.program].folder.clone())
                .collect(),
            ..Scan::default()
        };
        let mut runs = Vec::from_iter(paired.iter().map(|paired| Arc::clone(&paired.needs)));
        for (index, program) in self.code.programs.iter().enumerate() {
            if paired.iter().all(|paired| paired.program != index) {
                let needs = self.needs(index, &Launch::default());
                if !needs.needs.is_empty() {
                    scan.unpaired.push(program.folder.clone());
                    scan.tools.extend(
                        pairing::is_for_people(&program.name).then(|| program.folder.clone()),
                    );
                }
                runs.push(needs);
            }
        }
        let mut sites = BTreeMap::<_, Option<Gap>>::new();
        for (place, gap) in runs.iter().flat_map(|run| &run.sites) {
            let known = sites.entry(*place).or_default();
            *known = known.or(*gap);
        }
        for need in runs.iter().flat_map(|run| &run.needs) {
            if resources.resolve(&need.target).is_none() {
                sites.insert(need.at, Some(Gap::Group));
            }
        }
        scan.calls = calls::of(&self.code, install, &paired, &mut sites);
        scan.pairs = paired
            .iter()
            .flat_map(|paired| paired.pairs(&self.code))
            .collect();
        scan.sites
            .extend(sites.into_iter().map(|(place, gap)| Site {
                span: self.code.span(place),
                unknown: gap.map(|gap| gap.reason().to_owned()),
            }));
        Ok(scan)
    }

    fn needs(&self, program: usize, launch: &Launch) -> Arc<Needs> {
        let mut runs = self.runs.lock().unwrap_or_else(PoisonError::into_inner);
        let read = || run::needs(&self.code, &self.code.programs[program], launch);
        let known = runs.entry((program, launch.clone()));
        Arc::clone(known.or_insert_with(|| self.threads.install(read).into()))
    }
}

impl Scan {
    /// The calls as a protocol to save. Those with a condition, or set aside, are comments in it.
    pub fn draft(&self, name: &str) -> rbacproof_model::build::Draft {
        protocol::to_save(name, &self.calls)
    }
}

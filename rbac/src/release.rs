//! What differs between versions of Kubernetes.
//!
//! `tools/record-releases` writes the files in `data/` from real servers. Those in `data/unrecorded/`
//! add what later versions bring, by their source. Each row starts with the releases that have it, so
//! that only the rows of one release are ever parsed.

mod bootstrap;
pub(crate) mod catalog;
pub(crate) mod plural;
pub(crate) mod resource;

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use std::sync::{LazyLock, OnceLock};

use rbacproof_source::Diagnostic;

use crate::api::go_format::{go_json, quote};
use crate::{Catalog, Request, Resource};

/// The version of the default [`Release`].
pub const KUBERNETES_VERSION: &str = "1.35";

const POLICY: Table = Table {
    recorded: include_str!("../data/policy.txt"),
    unrecorded: include_str!("../data/unrecorded/policy.txt"),
};
const RESOURCES: Table = Table {
    recorded: include_str!("../data/resources.txt"),
    unrecorded: include_str!("../data/unrecorded/resources.txt"),
};

const OLDEST: Release = Release::of(30);
const LAST_RECORDED: Release = Release::of(34);
const DEFAULT: Release = Release::of(35);
const NEWEST: Release = Release::of(37);
const COUNT: usize = (NEWEST.minor - OLDEST.minor + 1) as usize;

struct Table {
    recorded: &'static str,
    unrecorded: &'static str,
}

/// A version of Kubernetes. It displays as `1.34`, and parses from that or from `v1.34.3`.
///
/// One that is later than any that is modelled behaves as the newest that is.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Release {
    minor: u32,
    /// The patch version. It matters only to charts.
    patch: u32,
}

impl Release {
    const fn of(minor: u32) -> Self {
        Self { minor, patch: 0 }
    }

    /// Every release that is modelled, the oldest first.
    pub fn all() -> impl Iterator<Item = Self> + Clone {
        (OLDEST.minor..=NEWEST.minor).map(Self::of)
    }

    /// A server's version if that is one of Kubernetes 1, but none before the oldest that is modelled.
    pub fn nearest(version: &str) -> Option<Self> {
        read(version).map(|release| release.max(OLDEST))
    }

    /// The 34 of 1.34.
    pub fn minor(self) -> u32 {
        self.minor
    }

    /// As in `v1.34.3`. The patch is 0 if none was given.
    pub fn with_patch(self) -> String {
        format!("v{self}.{}", self.patch)
    }

    /// Whether a real server of this release was run. If not, it is known from its changelog and source.
    pub fn is_recorded(self) -> bool {
        self.minor <= LAST_RECORDED.minor
    }

    /// What every answer rests on, if this release is later than any that is modelled.
    pub fn assumption(self) -> Option<String> {
        (self.minor > NEWEST.minor).then(|| {
            format!("Kubernetes {self} behaves as {NEWEST}, the newest version that is modelled")
        })
    }

    /// The built-in resources.
    pub fn catalog(self) -> &'static Catalog {
        static CATALOGS: [OnceLock<Catalog>; COUNT] = [const { OnceLock::new() }; COUNT];
        let resources = self.rows(&RESOURCES).filter_map(Resource::from_row);
        CATALOGS[self.index()].get_or_init(|| Catalog::of(self.modelled(), resources))
    }

    /// Whether the verbs of an [`Impersonation`](crate::Impersonation) grant anything.
    pub fn has_constrained_impersonation(self) -> bool {
        self.minor >= 36
    }

    /// Whether a MutatingAdmissionPolicy is served, and takes effect.
    pub fn has_mutating_policies(self) -> bool {
        self.minor >= 36
    }

    /// Whether each part of a ResourceClaim's status takes a permission of its own.
    pub fn guards_claim_status(self) -> bool {
        self.minor >= 36
    }

    /// A second permission that the server asks for, once it has authorized `request`.
    ///
    /// A WebSocket to a pod opens with a `GET`, and from 1.35 needs `create` as well.
    pub fn also_needs(self, request: &Request) -> Option<Request> {
        let streams = ["pods/attach", "pods/exec", "pods/portforward"];
        let opens_stream = request.verb == "get"
            && request.api_group.is_empty()
            && streams.contains(&request.resource.as_str());
        (self.minor >= 35 && opens_stream).then(|| Request {
            verb: "create".into(),
            ..request.clone()
        })
    }

    /// Whether the refusal of an update that would create says who cannot do what.
    pub(crate) fn explains_refused_create(self) -> bool {
        self.minor >= 32
    }

    /// Whether the 404 for a binding's absent role names the resource being written, and not the role's.
    pub(crate) fn misnames_absent_role(self) -> bool {
        self.minor >= 32
    }

    /// Whether a validation error shows a list or a struct as JSON, and not in Go's syntax.
    pub(crate) fn shows_values_as_json(self) -> bool {
        self.minor >= 34
    }

    /// A list of strings, as the server shows it after `Invalid value: `.
    pub fn show_list(self, items: &[String]) -> String {
        if self.shows_values_as_json() {
            return go_json(&items.into());
        }
        let items: Vec<_> = items.iter().map(|item| quote(item)).collect();
        format!("[]string{{{}}}", items.join(", "))
    }

    /// The release whose data stands for this one.
    fn modelled(self) -> Self {
        Self::of(self.minor).min(NEWEST)
    }

    fn index(self) -> usize {
        (self.modelled().minor - OLDEST.minor) as usize
    }

    fn rows(self, table: &Table) -> impl Iterator<Item = &'static str> + use<> {
        let release = self.modelled();
        rows_of(table.recorded, release.min(LAST_RECORDED))
            .chain(rows_of(table.unrecorded, release))
    }
}

fn rows_of(file: &'static str, release: Release) -> impl Iterator<Item = &'static str> {
    file.lines().filter_map(move |line| {
        let (releases, row) = line.split_once(' ')?;
        let (first, last) = releases.split_once('-')?;
        (read(first)?..=read(last)?)
            .contains(&release)
            .then_some(row)
    })
}

/// A provider's suffix, as in `v1.31.2-eks-7f9249a`, is left out.
fn read(version: &str) -> Option<Release> {
    let rest = version.trim_start_matches('v').strip_prefix("1.")?;
    let mut numbers = rest.split(['-', '+']).next()?.split('.');
    Some(Release {
        minor: numbers.next()?.parse().ok()?,
        patch: numbers.next().and_then(|it| it.parse().ok()).unwrap_or(0),
    })
}

/// Whether some release has this API group built in.
fn is_builtin_group(group: &str) -> bool {
    static GROUPS: LazyLock<BTreeSet<&str>> = LazyLock::new(|| {
        let rows = RESOURCES
            .recorded
            .lines()
            .chain(RESOURCES.unrecorded.lines());
        let rows = rows.filter(|line| !line.starts_with('#'));
        rows.filter_map(|row| row.split(' ').nth(1)).collect()
    });
    GROUPS.contains(group)
}

impl Default for Release {
    fn default() -> Self {
        DEFAULT
    }
}

impl FromStr for Release {
    type Err = Diagnostic;

    fn from_str(version: &str) -> Result<Self, Diagnostic> {
        let found = read(version).filter(|release| *release >= OLDEST);
        found.ok_or_else(|| {
            Diagnostic::error(format!("Kubernetes `{version}` is not modelled"))
                .help(format!("give {OLDEST} or a later version"))
        })
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("1.{}", self.minor))
    }
}

impl fmt::Debug for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Kubernetes {self}")
    }
}

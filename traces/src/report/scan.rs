//! A scan as data. Its JSON form is a contract: fields may be added, and none may change.

use rbacproof_properties::{Effect, Verdict};
use serde::Serialize;

use crate::{Excerpt, Fix, Hint, Location, Outcome, Permission, Reason, Warning};

/// The result of a scan, ready to be shown or stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ScanReport {
    pub(crate) schema: u32,
    pub(crate) outcome: Outcome,
    /// Why the scan cannot tell, if it cannot.
    pub(crate) undecided: Option<String>,
    /// All that keeps it from passing, other than findings.
    pub(crate) causes: Vec<Cause>,
    pub(crate) kubernetes: String,
    /// What the result rests on, if the version of Kubernetes is later than any that is modelled.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) assumed: Vec<String>,
    pub(crate) sites: Sites,
    /// Form by form, the gravest first.
    pub(crate) missing: Vec<Lacking>,
    pub(crate) wiring: Vec<Wiring>,
    /// What would be missing, but for a comment in the source.
    pub(crate) set_aside: Vec<Lacking>,
    /// The findings and causes that `--accept` sets aside.
    pub(crate) accepted: Vec<Accepted>,
    pub(crate) unknown: Vec<UnknownSite>,
    pub(crate) forms: Vec<Form>,
    /// The forms that belong to earlier releases.
    pub(crate) left_out: Vec<String>,
    pub(crate) warnings: Vec<Warning>,
    #[serde(skip)]
    pub(crate) is_strict: bool,
}

/// Something that could change the answer, and was not read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Cause {
    pub id: String,
    pub message: String,
    pub help: Option<String>,
    pub location: Option<Location>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Accepted {
    pub id: String,
    pub reason: String,
}

/// How many places in the source call the API, and of how many it is known what they ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Sites {
    pub seen: usize,
    pub resolved: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct UnknownSite {
    #[serde(flatten)]
    pub location: Location,
    pub reason: String,
}

/// One way to install.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Form {
    pub name: String,
    pub kind: &'static str,
    /// Whether any of it could be read.
    pub read: bool,
    /// Why it could not be rendered, and the remedy.
    pub problem: Option<Warning>,
    pub pairs: Vec<Pair>,
    /// The programs that make calls, and that nothing here runs.
    pub unpaired: Vec<String>,
    pub fix: Option<Fix>,
}

/// A program, and the account that it runs as.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Pair {
    pub program: String,
    pub args: Vec<String>,
    pub user: String,
    pub reason: String,
}

/// A permission that one form lacks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Lacking {
    pub id: String,
    #[serde(flatten)]
    pub permission: Permission,
    pub effect: Effect,
    pub when: Option<String>,
    pub reason: Reason,
    pub form: String,
    /// Those that `effect` and `when` are about come first.
    pub calls: Vec<CallSite>,
    pub hints: Vec<Hint>,
    /// The `+kubebuilder:rbac` line that would grant it.
    pub marker: Option<String>,
    /// The reason that the source gives for setting it aside.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct CallSite {
    #[serde(flatten)]
    pub location: Location,
    pub excerpt: Option<Excerpt>,
}

/// A reference between manifests that leads nowhere.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Wiring {
    /// The id by which it is accepted. The hint's `id` is only its kind.
    #[serde(rename = "findingId")]
    pub id: String,
    #[serde(flatten)]
    pub hint: Hint,
    /// Whether the manifests hold what was evidently meant. Only then does it fail the run.
    pub certain: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub forms: Vec<String>,
}

impl Lacking {
    pub(crate) fn is_certain(&self) -> bool {
        self.effect == Effect::Blocks && self.when.is_none()
    }

    /// The gravest is the least.
    pub(crate) fn rank(&self) -> (bool, Effect) {
        (self.when.is_some(), self.effect)
    }

    /// `blocks`, `may block` or `degrades`.
    pub(crate) fn label(&self) -> &'static str {
        match (self.effect, &self.when) {
            (Effect::Blocks, Some(_)) => "may block",
            (effect, _) => super::wording::effect(effect),
        }
    }
}

impl ScanReport {
    /// The result in one sentence.
    pub(crate) fn summary(&self) -> String {
        use super::wording::{count, list};
        let distinct = |is_certain| {
            let alike = self
                .missing
                .iter()
                .filter(|own| own.is_certain() == is_certain);
            indexmap::IndexSet::<_>::from_iter(
                alike.map(|own| own.permission.request().in_namespace("")),
            )
            .len()
        };
        let wiring = |is_certain| {
            self.wiring
                .iter()
                .filter(|own| own.certain == is_certain)
                .count()
        };
        let parts = |parts: [(usize, &str); 2]| {
            list(
                parts
                    .iter()
                    .filter(|(number, _)| *number > 0)
                    .map(|(number, noun)| count(*number, noun)),
            )
        };
        let certain = parts([
            (distinct(true), "missing permission"),
            (wiring(true), "broken reference"),
        ]);
        let others = parts([
            (distinct(false), "minor or conditional finding"),
            (wiring(false), "doubtful reference"),
        ]);
        let mut clauses = vec![match (&self.undecided, self.causes.len()) {
            _ if !certain.is_empty() => certain,
            (Some(why), 1) => why.clone(),
            (Some(why), all) => format!("{why}, and {}", count(all - 1, "more cause")),
            (None, _) if self.sites.seen == 0 => {
                "no source was read, so only the wiring was checked, and none of it is broken"
                    .to_owned()
            }
            (None, _) => "nothing found that certainly blocks".to_owned(),
        }];
        clauses.extend(match (others.is_empty(), self.is_strict) {
            (true, _) => None,
            (false, false) => Some(others),
            (false, true) => Some(format!("{others}, on which `--strict` fails")),
        });
        let (unknown, accepted) = (self.unknown.len(), self.accepted.len());
        clauses.extend((unknown > 0).then(|| format!("{} not known", count(unknown, "call site"))));
        clauses.extend((accepted > 0).then(|| format!("{accepted} accepted")));
        clauses.join("; ")
    }

    /// What the result does and does not say.
    pub(crate) fn limits(&self) -> String {
        let Sites { seen, resolved } = self.sites;
        let read = match seen {
            0 => "No API call was read, so only the wiring is checked.".to_owned(),
            _ => format!(
                "{resolved} of {} read.",
                super::wording::count(seen, "call site")
            ),
        };
        format!(
            "{read} A scan does not see calls in libraries or their order, so it is not a proof."
        )
    }
}

impl Fix {
    /// What adding its objects brings to a scan.
    pub(crate) fn outcome_of_scan(&self) -> &'static str {
        match self.verdict {
            Verdict::Proved => {
                "Checked: with these objects added, the calls that they are for go through."
            }
            Verdict::Unknown | Verdict::Violated => {
                "These objects grant what is missing, but a call still fails with them."
            }
        }
    }
}

impl Pair {
    /// The program's folder and its arguments, in backticks.
    pub(crate) fn command(&self) -> String {
        format!(
            "`{}`",
            [std::slice::from_ref(&self.program), &self.args]
                .concat()
                .join(" ")
        )
    }
}

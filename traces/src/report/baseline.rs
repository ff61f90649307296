//! An earlier JSON report of any command, and which findings have come and gone since.

use indexmap::IndexSet;
use rbacproof_source::{Diagnostic, Source};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::answer::NamedAnswer;
use super::changes::{Line, Trend};
use super::stored::{check_schema, parse};
use crate::{Outcome, Permission, Suite};

/// A stored report to compare with.
#[derive(Clone, Debug)]
pub struct Baseline(Stored);

#[derive(Clone, Debug)]
enum Stored {
    Answer(Findings),
    Suite(Suite, Vec<NamedFindings>),
}

#[derive(Deserialize)]
struct Answers {
    #[serde(default)]
    answers: Vec<NamedFindings>,
}

#[derive(Clone, Debug, Deserialize)]
struct NamedFindings {
    name: String,
    report: Findings,
}

/// As much of an answer's JSON as tells one finding from another.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged)]
enum Findings {
    Scan {
        #[serde(rename = "sites")]
        _sites: IgnoredAny,
        missing: Vec<Lacking>,
        wiring: Vec<Said>,
    },
    Audit {
        findings: Vec<Said>,
        #[serde(default)]
        wiring: Vec<Said>,
        #[serde(default)]
        unknown: Vec<Said>,
    },
    Diff {
        gained: Vec<Permission>,
        lost: Vec<Permission>,
        escalations: Vec<Said>,
        #[serde(default)]
        unknown: Vec<Said>,
    },
    Log {
        refusals: Vec<Refused>,
    },
}

#[derive(Clone, Debug, Deserialize)]
struct Lacking {
    form: String,
    #[serde(flatten)]
    permission: Permission,
}

#[derive(Clone, Debug, Deserialize)]
struct Said {
    id: String,
    message: String,
}

#[derive(Clone, Debug, Deserialize)]
struct Refused {
    stands: bool,
    message: String,
}

/// How an answer differs from its baseline.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct News {
    pub new: Vec<String>,
    /// Empty if the answer is undecided.
    gone: Vec<String>,
}

/// What a finding is about, in words that outlive edits to the files.
pub(crate) mod subject {
    use crate::Permission;

    pub(crate) fn lack(form: &str, permission: &Permission) -> String {
        let (user, request) = (&permission.user, permission.request());
        format!("In {form}, {user} lacks `{request}`")
    }

    pub(crate) fn change(is_gain: bool, permission: &Permission) -> String {
        let verb = if is_gain { "gains" } else { "loses" };
        format!("{} {verb} `{}`", permission.user, permission.request())
    }

    pub(crate) fn of_audit(id: &str, message: &str) -> String {
        format!("{message} (`{id}`)")
    }
}

impl Findings {
    fn command(&self) -> &'static str {
        match self {
            Self::Scan { .. } => "scan",
            Self::Audit { .. } => "audit",
            Self::Diff { .. } => "diff",
            Self::Log { .. } => "why",
        }
    }

    fn subjects(&self) -> IndexSet<String> {
        let message = |it: &Said| it.message.clone();
        let audited = |it: &Said| subject::of_audit(&it.id, &it.message);
        match self {
            Self::Scan {
                missing, wiring, ..
            } => {
                let missing = missing
                    .iter()
                    .map(|it| subject::lack(&it.form, &it.permission));
                missing.chain(wiring.iter().map(message)).collect()
            }
            Self::Audit {
                findings,
                wiring,
                unknown,
            } => {
                let findings = findings.iter().chain(unknown).map(audited);
                findings.chain(wiring.iter().map(message)).collect()
            }
            Self::Diff {
                gained,
                lost,
                escalations,
                unknown,
            } => {
                let gained = gained.iter().map(|it| subject::change(true, it));
                let lost = lost.iter().map(|it| subject::change(false, it));
                gained
                    .chain(lost)
                    .chain(escalations.iter().chain(unknown).map(audited))
                    .collect()
            }
            Self::Log { refusals } => {
                let standing = refusals.iter().filter(|it| it.stands);
                standing.map(|it| it.message.clone()).collect()
            }
        }
    }
}

impl Baseline {
    /// Opens what the JSON format wrote, in this version or an earlier one.
    ///
    /// # Errors
    ///
    /// If it is not such a report, or has a schema that this version does not know.
    pub fn from_json(source: &Source) -> Result<Self, Diagnostic> {
        check_schema(source)?;
        Ok(Self(match parse(source) {
            Ok(findings) => Stored::Answer(findings),
            Err(_) => Stored::Suite(Suite::from_json(source)?, parse::<Answers>(source)?.answers),
        }))
    }

    /// Notes in each member of `suite` how it differs from the one of that name here.
    ///
    /// # Errors
    ///
    /// If the two come from different commands.
    pub fn compare(&self, suite: &mut Suite) -> Result<(), Diagnostic> {
        let now = suite.lone_answer().map(|it| it.answer.command());
        let then = match &self.0 {
            Stored::Answer(old) if now == Some(old.command()) => {
                suite
                    .answers
                    .iter_mut()
                    .for_each(|it| it.compare_with(Some(old)));
                return Ok(());
            }
            Stored::Suite(checks, answers) if now.is_none() => {
                suite.compare_with(checks)?;
                for new in &mut suite.answers {
                    let old = answers.iter().find(|old| old.name == new.name);
                    new.compare_with(old.map(|old| &old.report));
                }
                let names = answers.iter().map(|old| old.name.clone());
                let is_dropped = |name: &String| suite.answers.iter().all(|it| it.name != *name);
                suite
                    .dropped
                    .extend(Vec::from_iter(names.filter(is_dropped)));
                return Ok(());
            }
            Stored::Answer(old) => old.command(),
            Stored::Suite(..) => "check",
        };
        let now = now.unwrap_or("check");
        let message = format!("the baseline is a report of `{then}`, but this is one of `{now}`");
        Err(Diagnostic::error(message).help("make the baseline with the same command"))
    }
}

impl NamedAnswer {
    fn compare_with(&mut self, baseline: Option<&Findings>) {
        // By way of JSON, so that both sides are read by the same rules.
        let now = Findings::deserialize(json!(self.answer)).ok();
        let [before, after] =
            [baseline, now.as_ref()].map(|it| it.map(Findings::subjects).unwrap_or_default());
        let is_whole = self.answer.outcome() != Outcome::Undecided;
        self.news = Some(News {
            new: after.difference(&before).cloned().collect(),
            gone: before
                .difference(&after)
                .filter(|_| is_whole)
                .cloned()
                .collect(),
        });
    }
}

impl News {
    pub(crate) fn lines(&self) -> Vec<Line> {
        let line = |trend, label: &str, subject: &String| Line {
            trend,
            label: label.to_owned(),
            subject: subject.clone(),
            note: String::new(),
        };
        let new = self.new.iter().map(|it| line(Trend::Worse, "new", it));
        let gone = self.gone.iter().map(|it| line(Trend::Better, "gone", it));
        new.chain(gone).collect()
    }
}

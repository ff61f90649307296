//! The result of a command that proves no protocol: its findings, and what it looked at.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use rbacproof_rbac::Release;
use rbacproof_source::{Diagnostic, ids};
use serde_json::{Value, json};

use super::baseline::News;
use super::{SCHEMA, merged};
use crate::{Acceptance, Finding, Outcome, Row, Status, Warning};

/// The result of a command that proves no protocol.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Answer {
    /// The result in one line.
    pub summary: String,
    /// What the command looked at.
    pub tables: Vec<Table>,
    /// What the reader should keep in mind, each a sentence.
    pub notes: Vec<String>,
    /// Whether nothing was tried, so that no format may call it a pass.
    pub is_dry_run: bool,
    /// Whether its text may leave out details to be short.
    pub(crate) may_fold: bool,
    /// What leads to its files from the root of the repository.
    pub roots: Roots,
    pub(crate) command: &'static str,
    pub(crate) findings: Vec<Finding>,
    /// The id and reason of each acceptance that matches a finding.
    pub(crate) accepted: Vec<(String, String)>,
    /// The id of each acceptance that matches none, and a warning about it.
    pub(crate) stale: Vec<(String, Diagnostic)>,
    pub(crate) warnings: Vec<Warning>,
    /// The command's JSON form. It is a contract: fields may be added, and none may change.
    pub(crate) json: Value,
}

/// The folders from which files are named, themselves named from the root of the repository.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Roots {
    /// That of most files.
    pub folder: PathBuf,
    /// The files and folders that are named from another one, each with that.
    pub others: Vec<(PathBuf, PathBuf)>,
    /// The file that stands for the whole input, in a format that has no result without one.
    pub main_file: Option<String>,
}

/// Rows under a title.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Table {
    /// What it lists.
    pub title: String,
    /// The names of the columns, unless they need none.
    pub head: Vec<&'static str>,
    /// A table with no rows is not shown.
    pub rows: Vec<Row>,
}

impl Table {
    /// A table whose columns need no names.
    pub fn new(title: &str, rows: impl IntoIterator<Item = Row>) -> Self {
        Self {
            title: title.to_owned(),
            head: Vec::new(),
            rows: rows.into_iter().collect(),
        }
    }
}

impl Answer {
    /// Sets aside the findings that have been reviewed. The caller adds the summary and the JSON.
    pub fn new(command: &'static str, findings: Vec<Finding>, reviewed: &[Acceptance]) -> Self {
        let mut answer = Self {
            command,
            findings,
            ..Self::default()
        };
        let reasons = HashMap::<_, _>::from_iter(reviewed.iter().map(|it| (&it.id, &it.reason)));
        let mut matched = HashSet::new();
        for finding in &mut answer.findings {
            if let Some((&id, &reason)) = reasons.get_key_value(&finding.id)
                && !matches!(finding.status, Status::Accepted(_) | Status::Resolved)
            {
                finding.status = Status::Accepted(reason.clone());
                matched.insert(id);
            }
        }
        for it in reviewed {
            if matched.contains(&it.id) {
                answer.accepted.push((it.id.clone(), it.reason.clone()));
            } else {
                let warning = answer.stale_warning(it);
                answer.stale.push((it.id.clone(), warning));
            }
        }
        answer.warnings = answer.stale_acceptances().map(Warning::new).collect();
        answer
    }

    fn stale_warning(&self, Acceptance { id, span, .. }: &Acceptance) -> Diagnostic {
        let stem = |id: &str| id.rsplit_once('/').map(|(stem, _)| stem.to_owned());
        let help = match (self.open()).find(|it| it.id != *id && stem(&it.id) == stem(id)) {
            Some(successor) => format!("if it has changed, review it again as `{}`", successor.id),
            None => "if the finding is gone, delete this entry".to_owned(),
        };
        Diagnostic::warning(ids::STALE_ACCEPTANCE, "no finding has this id")
            .at(span)
            .help(help)
    }

    /// A warning for each acceptance that matches no finding.
    pub fn stale_acceptances(&self) -> impl Iterator<Item = &Diagnostic> {
        self.stale.iter().map(|(_, warning)| warning)
    }

    /// Gives it its JSON form: the fields that all commands have, and then the command's own.
    #[must_use]
    pub fn with_json(mut self, own: Value) -> Self {
        let accepted = self.accepted.iter();
        let accepted = accepted.map(|(id, reason)| json!({"id": id, "reason": reason}));
        let shared = json!({
            "schema": SCHEMA,
            "command": self.command,
            "outcome": self.outcome(),
            "accepted": Value::from_iter(accepted),
        });
        self.json = merged(shared, own);
        self
    }

    /// Adds what the result takes to be so, each as a sentence.
    #[must_use]
    pub fn assuming(mut self, sentences: impl IntoIterator<Item = String>) -> Self {
        // The forms that have `limits` list their assumptions there.
        let has_limits = self.json.get("limits").is_some();
        let key = if has_limits { "limits" } else { "assumed" };
        for sentence in sentences {
            match self.json[key].as_array_mut() {
                Some(list) => list.push(json!(sentence)),
                None => self.json[key] = json!([sentence]),
            }
            self.notes.push(sentence);
        }
        self
    }

    /// Adds what an answer for this version of Kubernetes has to assume.
    #[must_use]
    pub fn for_release(self, release: Release) -> Self {
        self.assuming(
            release
                .assumption()
                .map(|what| format!("It is assumed that {what}.")),
        )
    }

    /// Whether the command passes.
    pub fn outcome(&self) -> Outcome {
        let outcomes = self.findings.iter().map(|finding| match finding.status {
            Status::Fails => Outcome::Failed,
            Status::Undecided => Outcome::Undecided,
            Status::Tolerated | Status::Accepted(_) | Status::Resolved => Outcome::Passed,
        });
        outcomes.max().unwrap_or(Outcome::Passed)
    }

    /// The findings that nobody has accepted.
    pub fn open(&self) -> impl Iterator<Item = &Finding> + Clone {
        self.findings.iter().filter(|it| it.reason().is_none())
    }

    /// Those of them that the JSON has in this list.
    pub(crate) fn open_in(&self, list: &'static str) -> impl Iterator<Item = &Finding> + Clone {
        self.open().filter(move |it| it.list() == list)
    }

    /// That list, as JSON.
    pub fn list(&self, list: &'static str) -> Value {
        self.open_in(list).map(Finding::entry).collect()
    }

    /// The id of each finding that is set aside, and the reason.
    pub(crate) fn set_aside(&self) -> impl Iterator<Item = (&str, &str)> {
        (self.findings.iter()).filter_map(|it| Some((it.id.as_str(), it.reason()?)))
    }

    pub(crate) fn filled_tables(&self) -> impl Iterator<Item = &Table> {
        self.tables.iter().filter(|table| !table.rows.is_empty())
    }

    /// The word before its summary.
    pub(crate) fn verdict(&self) -> &'static str {
        match self.outcome() {
            _ if self.is_dry_run => "dry run",
            Outcome::Undecided => "unknown",
            outcome @ (Outcome::Passed | Outcome::Failed) => outcome.word(),
        }
    }

    /// Whether it fails because something changed, which need not be a mistake.
    pub(crate) fn only_tells_changes(&self) -> bool {
        self.command == "diff" && self.outcome() == Outcome::Failed
    }

    /// Its summary, and how many findings are accepted.
    pub(crate) fn headline(&self) -> String {
        match self.accepted.len() {
            0 => self.summary.clone(),
            accepted => format!("{}; {accepted} accepted", self.summary),
        }
    }
}

/// An answer with a name, and the outcome that it ought to have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct NamedAnswer {
    pub name: String,
    pub expects_failure: bool,
    pub answer: Answer,
    /// How it differs from a baseline, if it was compared with one.
    pub news: Option<News>,
}

impl NamedAnswer {
    pub(crate) fn outcome(&self) -> Outcome {
        match (self.answer.outcome(), self.expects_failure) {
            (Outcome::Undecided, _) => Outcome::Undecided,
            (Outcome::Failed, true) | (Outcome::Passed, false) => Outcome::Passed,
            (Outcome::Failed, false) | (Outcome::Passed, true) => Outcome::Failed,
        }
    }

    /// Its result beside what was expected.
    pub(crate) fn summary(&self) -> String {
        self.answer.headline()
            + match (self.expects_failure, self.outcome()) {
                (false, _) => "",
                (true, Outcome::Passed) => ", as expected",
                (true, _) => ", but it is expected to fail",
            }
    }

    pub(crate) fn is_worth_reading(&self) -> bool {
        let fails_as_expected = self.expects_failure && self.outcome() == Outcome::Passed;
        !fails_as_expected || self.news.iter().any(|news| !news.lines().is_empty())
    }
}

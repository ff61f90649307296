//! An earlier JSON report of any command, and what has come and gone since.

use indexmap::{IndexMap, IndexSet};
use rbacproof_source::{Diagnostic, Source};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::changes::{Line, Trend};
use super::stored::{check_schema, parse};
use crate::{Changes, Finding, Outcome, Permission, Suite};

/// A stored report to compare with.
#[derive(Clone, Debug)]
pub struct Baseline {
    /// Its checks. They have no name to match if it is the report of a single one.
    checks: Suite,
    /// The fingerprints of each answer's findings, by the answer's name.
    answers: IndexMap<String, IndexSet<String>>,
    /// What made it, in words.
    origin: String,
}

/// How an answer differs from its baseline.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct News {
    pub new: Vec<String>,
    /// Empty if the answer is undecided.
    gone: Vec<String>,
}

impl Baseline {
    /// Opens what the JSON format wrote, in this version or an earlier one.
    ///
    /// # Errors
    ///
    /// If it is not such a report, or has a schema that this version does not know.
    pub fn from_json(source: &Source) -> Result<Self, Diagnostic> {
        check_schema(source)?;
        let json: Value = parse(source)?;
        if let Some(command) = command(&json) {
            return Ok(Self {
                checks: Suite::from_iter([]),
                answers: IndexMap::from([(command.to_owned(), fingerprints(&json))]),
                origin: format!("`{command}`"),
            });
        }
        let answers = json["answers"].as_array().into_iter().flatten();
        let answers = answers
            .filter_map(|it| Some((it["name"].as_str()?.to_owned(), fingerprints(&it["report"]))));
        Ok(Self {
            answers: answers.collect(),
            ..Suite::from_json(source)?.into()
        })
    }

    /// Notes in each member of `suite` how it differs from the one of that name here.
    ///
    /// # Errors
    ///
    /// If the two come from different commands.
    pub fn compare(&self, suite: &mut Suite) -> Result<(), Diagnostic> {
        let (then, now) = (&self.origin, origin(suite));
        if *then != now {
            let message = format!("the baseline is a report of {then}, but this is one of {now}");
            return Err(Diagnostic::error(message).help("make the baseline with the same command"));
        }
        let (is_lone, checks) = (suite.is_lone(), self.checks.checks());
        for check in &mut suite.checks {
            let before = checks.iter().find(|old| is_lone || old.name == check.name);
            check.changes = Some(Changes::between(before.map(|it| &it.report), &check.report));
        }
        for named in &mut suite.answers {
            let before = self.answers.get(&named.name).cloned().unwrap_or_default();
            let after = fingerprints(&named.answer.json);
            let is_whole = named.answer.outcome() != Outcome::Undecided;
            let gone = before.difference(&after).filter(|_| is_whole);
            named.news = Some(News {
                new: after.difference(&before).cloned().collect(),
                gone: gone.cloned().collect(),
            });
        }
        let names = checks.iter().map(|it| &it.name).chain(self.answers.keys());
        let dropped = names.filter(|name| !is_lone && suite.members().all(|it| it.name != *name));
        suite.dropped = dropped.cloned().collect();
        Ok(())
    }
}

impl From<Suite> for Baseline {
    fn from(suite: Suite) -> Self {
        let answers = suite.answers.iter();
        Self {
            answers: answers
                .map(|it| (it.name.clone(), fingerprints(&it.answer.json)))
                .collect(),
            origin: origin(&suite),
            checks: suite,
        }
    }
}

fn origin(suite: &Suite) -> String {
    match suite.lone_answer() {
        Some(named) => format!("`{}`", named.answer.command),
        None if suite.is_lone() => "a single check".to_owned(),
        None => "a project".to_owned(),
    }
}

/// The command that wrote an answer. Older reports do not say, but each has a field of its own.
fn command(json: &Value) -> Option<&str> {
    let marks = [
        ("sites", "scan"),
        ("findings", "audit"),
        ("gained", "diff"),
        ("refusals", "why"),
    ];
    let marked = marks.into_iter().find(|(key, _)| json.get(key).is_some());
    (json["command"].as_str()).or(marked.map(|(_, command)| command))
}

fn fingerprints(json: &Value) -> IndexSet<String> {
    let fields = json.as_object().into_iter().flatten();
    let of_lists = fields.flat_map(|(list, entries)| {
        let entries = entries.as_array().into_iter().flatten();
        entries.filter_map(move |entry| fingerprint(list, entry))
    });
    of_lists.collect()
}

/// What an entry of a JSON list is about, if it is a finding, in words that outlive edits to the
/// files. Stored reports and SARIF alerts are matched by these, so they may not change.
fn fingerprint(list: &str, entry: &Value) -> Option<String> {
    let text = |key: &str| entry[key].as_str();
    let holder = |verb: &str| {
        let permission = Permission::deserialize(entry).ok()?;
        Some(format!(
            "{} {verb} `{}`",
            permission.user,
            permission.request()
        ))
    };
    match list {
        "missing" => Some(format!("In {}, {}", text("form")?, holder("lacks")?)),
        "gained" => holder("gains"),
        "lost" => holder("loses"),
        "refusals" if entry["stands"] != true => None,
        "refusals" | "wiring" => text("message").map(str::to_owned),
        "causes" | "stuck" => text("id").map(str::to_owned),
        "findings" | "escalations" | "unknown" => {
            Some(format!("{} (`{}`)", text("message")?, text("id")?))
        }
        _ => None,
    }
}

impl Finding {
    pub(crate) fn fingerprint(&self) -> String {
        fingerprint(self.list(), &self.entry()).unwrap_or_else(|| self.id.clone())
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

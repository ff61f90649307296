//! The one type of finding. A command says what it found with these, and no format knows a command.

use std::sync::Arc;

use rbacproof_audit::Severity;
use rbacproof_rbac::Request;
use rbacproof_source::Cause;
use serde::Serialize;
use serde_json::{Value, json};

use super::rules::{self, Level, Rule};
use crate::{Hint, Location, Permission};

/// Something that a command found.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The name by which it is accepted. It holds no line number, so it survives edits.
    pub id: String,
    /// Its kind.
    pub rule: Rule<'static>,
    /// How grave it is, if it is true.
    pub severity: Severity,
    /// How sure it is.
    pub confidence: Confidence,
    /// What it does to the outcome.
    pub status: Status,
    /// What was found, in words that need no heading.
    pub message: String,
    /// The lines that it is about, the main one first.
    pub places: Vec<Place>,
    /// What must also be so for it to matter.
    pub condition: Option<String>,
    /// The steps that lead to it.
    pub trace: Vec<Row>,
    /// The run of the model that those steps are, if they are one.
    pub run: Option<crate::Trace>,
    /// What it consists of, such as each permission of an unused role.
    pub parts: Vec<Row>,
    /// Further evidence, each line with a label of up to seven letters.
    pub facts: Vec<(&'static str, String)>,
    /// What to do about it.
    pub fix: Remedy,
    /// How a list of findings shows it.
    pub listing: Listing,
    /// The list that holds it in its command's JSON, and its entry there, if that has a form of its own.
    pub view: Option<(&'static str, Value)>,
}

/// How sure a finding is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    /// The input shows it.
    Certain,
    /// It is so under the finding's condition.
    Conditional,
    /// It looks like a mistake, and may be meant.
    Doubtful,
    /// Something could not be checked.
    Unknown,
}

/// What a finding does to the outcome of its command.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    /// It fails the command.
    Fails,
    /// It keeps the command from passing.
    Undecided,
    /// It is too mild or too unsure to fail the command.
    Tolerated,
    /// Somebody has reviewed it, and gave this reason.
    Accepted(String),
    /// It no longer applies, like a refusal that the manifests now allow.
    Resolved,
}

/// A line that a finding is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// Where it is.
    pub location: Location,
    /// Its text, or a remark on it.
    pub text: Option<String>,
}

/// A step of a trace, or a row of a table.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Row {
    /// Its cells.
    pub cells: Vec<String>,
    /// The lines below it.
    pub notes: Vec<String>,
}

/// What to do about a finding.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Remedy {
    /// In words.
    pub help: Option<String>,
    /// The lines of the manifests that are likely at fault, with edits.
    pub hints: Vec<Hint>,
    /// A `+kubebuilder:rbac` line to add to the source.
    pub marker: Option<String>,
    /// Objects to apply. The findings of a section share them.
    pub objects: Option<Arc<Objects>>,
}

/// Roles and bindings that mend several findings.
#[derive(Debug, PartialEq, Eq)]
pub struct Objects {
    /// What they are for.
    pub title: String,
    /// The objects.
    pub yaml: String,
    /// Each permission in them that gives more than it seems to.
    pub cautions: Vec<String>,
}

/// How a list of findings shows one of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Listing {
    /// The heading that it is under, if any.
    pub section: String,
    /// The user that it is under, if any.
    pub who: String,
    /// The word at the start of its line, such as `blocks`.
    pub label: String,
    /// The rest of its line.
    pub title: Title,
    /// A remark after that.
    pub aside: String,
    /// Whether it takes as little room as it can: no id, no hints, and one line with its like.
    pub is_brief: bool,
    /// The setting that turns it off. The findings that one setting turns off share one line.
    pub folded_under: Option<String>,
}

/// What a finding's line says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Title {
    /// Its message.
    #[default]
    Message,
    /// The part of its message that the headings leave to say.
    Phrase(String),
    /// A permission.
    Permission(Request),
}

impl Finding {
    /// A certain finding that fails its command.
    pub fn new(rule: Rule<'static>, id: String, label: &str, message: String) -> Self {
        Self {
            id,
            rule,
            severity: match rule.level {
                Level::Error => Severity::High,
                Level::Warning => Severity::Low,
            },
            confidence: Confidence::Certain,
            status: Status::Fails,
            message,
            places: Vec::new(),
            condition: None,
            trace: Vec::new(),
            run: None,
            parts: Vec::new(),
            facts: Vec::new(),
            fix: Remedy::default(),
            listing: Listing {
                label: label.to_owned(),
                ..Listing::default()
            },
            view: None,
        }
    }

    /// Something that could change the answer, and was not checked.
    pub fn unknown(id: String, message: String) -> Self {
        Self {
            severity: Severity::Medium,
            confidence: Confidence::Unknown,
            status: Status::Undecided,
            ..Self::new(rules::VERDICT_UNKNOWN, id, "unknown", message)
        }
    }

    /// `list` names the list that holds it in its command's JSON.
    pub(crate) fn of_cause(Cause { id, diagnostic }: &Cause, list: &'static str) -> Self {
        let (message, help) = (diagnostic.message(), diagnostic.help_text());
        let location = diagnostic.span().map(Location::from);
        let entry = json!({"id": id, "message": message, "help": help, "location": location});
        let mut finding = Self::unknown(id.clone(), message.to_owned());
        finding.places.extend(location.map(Place::from));
        finding.fix.help = help.map(str::to_owned);
        finding.view = Some((list, entry));
        finding
    }

    /// Whether it keeps its command from passing.
    pub(crate) fn counts(&self) -> bool {
        matches!(self.status, Status::Fails | Status::Undecided)
    }

    /// Why it was accepted, if it was.
    pub(crate) fn reason(&self) -> Option<&str> {
        match &self.status {
            Status::Accepted(reason) => Some(reason),
            Status::Fails | Status::Undecided | Status::Tolerated | Status::Resolved => None,
        }
    }

    pub(crate) fn location(&self) -> Option<&Location> {
        self.places.first().map(|place| &place.location)
    }

    /// The list that holds it in its command's JSON.
    pub(crate) fn list(&self) -> &'static str {
        self.view.as_ref().map_or("findings", |(list, _)| list)
    }

    /// Its entry in that list.
    pub(crate) fn entry(&self) -> Value {
        match &self.view {
            Some((_, entry)) => entry.clone(),
            None => json!({
                "id": self.id,
                "rule": self.rule.id,
                "severity": self.severity,
                "confidence": self.confidence,
                "message": self.message,
            }),
        }
    }
}

impl Status {
    pub(crate) fn failing_if(fails: bool) -> Self {
        if fails { Self::Fails } else { Self::Tolerated }
    }
}

impl From<Location> for Place {
    fn from(location: Location) -> Self {
        Self {
            location,
            text: None,
        }
    }
}

impl Row {
    /// A row of these cells, above these notes.
    pub fn new(cells: impl IntoIterator<Item: ToString>, notes: Vec<String>) -> Self {
        let cells = cells.into_iter().map(|cell| cell.to_string()).collect();
        Self { cells, notes }
    }
}

impl Permission {
    /// As it stands in a finding's id: `USER/VERB/RESOURCE[.GROUP][/name=NAME][/namespace=NAMESPACE]`.
    pub(crate) fn id(&self) -> String {
        let mut id = format!("{}/{}/{}", self.user, self.verb, self.resource);
        id.extend((!self.api_group.is_empty()).then(|| format!(".{}", self.api_group)));
        id.extend(self.non_resource_url.clone());
        id.extend(self.name.iter().map(|name| format!("/name={name}")));
        id.extend(self.namespace.iter().map(|it| format!("/namespace={it}")));
        id
    }
}

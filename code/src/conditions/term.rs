//! Settings, and what is computed from them.

use ustr::Ustr;

use super::{Operation, SubjectId};
use crate::table::{Interner, id};

id!(pub(crate) TermId);

pub(crate) type Terms = Interner<TermId, Term>;

/// How many arguments a flag takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Arity {
    /// `--verbose` or `--verbose=false`.
    Switch,
    One,
    /// It may be repeated, and commas part its values.
    Many,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Term {
    Null,
    Bool(bool),
    Int(i32),
    Text(Ustr),
    /// The command line, with the program's path.
    Arguments,
    /// The arguments that are no flags.
    Words,
    Flag(Ustr, Arity),
    /// An environment variable.
    Variable(Ustr),
    FeatureGate(Ustr),
    /// A key that a library looks for among the flags, the variables and the files.
    Key(Ustr, Arity),
    /// The text of the file at this path.
    File(TermId),
    /// The `data` of the ConfigMap with this name.
    ConfigMap(TermId),
    /// Any name that discovery lists.
    Discovery,
    /// Whether the cluster serves a group, a kind or a resource of this name.
    Serves(Ustr),
    /// Whether an access review allows the program this verb, group and resource.
    Allowed([Ustr; 3]),
    /// A setting that no install tells, in words.
    Untold(Ustr),
    /// The same, as a clause that says when it is true.
    Whether(Ustr),
    /// Run-time data. It and the next four stand only in names, and never in a condition.
    Data,
    /// The namespace of an event's object.
    Namespace(SubjectId),
    /// The name of an event's object.
    Name(SubjectId),
    /// A field of a `spec` that names a namespace.
    SpecField,
    /// A random suffix.
    Random,
    Apply(Operation, TermId, TermId),
}

impl Terms {
    /// The setting that a term is computed from.
    pub(crate) fn setting(&self, term: TermId) -> Option<TermId> {
        match self[term] {
            Term::Null | Term::Bool(_) | Term::Int(_) | Term::Text(_) => None,
            Term::Apply(_, left, right) => self.setting(left).or_else(|| self.setting(right)),
            _ => Some(term),
        }
    }

    /// How many terms it is made of.
    pub(crate) fn size(&self, term: TermId) -> usize {
        match self[term] {
            Term::Apply(_, left, right) => 1 + self.size(left) + self.size(right),
            Term::File(inner) | Term::ConfigMap(inner) => 1 + self.size(inner),
            _ => 1,
        }
    }

    /// Whether a term tells which subcommand runs. Another subcommand is another program.
    pub(crate) fn chooses_command(&self, term: TermId) -> bool {
        let setting = self.setting(term).map(|setting| self[setting]);
        matches!(setting, Some(Term::Arguments | Term::Words))
    }

    /// The setting behind a term, as a user would name it.
    pub(crate) fn describe(&self, term: TermId) -> String {
        let Some(setting) = self.setting(term) else {
            return String::new();
        };
        let within = |place: &str| match self.keys(term).join(".") {
            keys if keys.is_empty() => place.to_owned(),
            keys => format!("`{keys}` in {place}"),
        };
        match self[setting] {
            Term::Flag(name, _) => format!("--{name}"),
            Term::Variable(name) => format!("${name}"),
            Term::FeatureGate(name) => format!("feature gate {name}"),
            Term::Key(name, _) => format!("setting `{name}`"),
            Term::File(_) => within("a configuration file"),
            Term::ConfigMap(_) => within("a ConfigMap"),
            Term::Discovery | Term::Serves(_) => "discovery".to_owned(),
            Term::Allowed(_) => "an access review".to_owned(),
            Term::Untold(words) | Term::Whether(words) => within(&words),
            _ => "command line".to_owned(),
        }
    }

    /// The keys that lead to a term's value in its file.
    fn keys(&self, term: TermId) -> Vec<&'static str> {
        let Term::Apply(operation, left, right) = self[term] else {
            return Vec::new();
        };
        let mut keys = self.keys(left);
        if let (Operation::Index, Term::Text(key)) = (operation, self[right]) {
            keys.push(key.as_str());
        }
        keys
    }
}

/// A key without its case and punctuation, in which `--log-level` and `LOG_LEVEL` agree.
pub(crate) fn plain_key(key: &str) -> String {
    let letters = key.chars().filter(char::is_ascii_alphanumeric);
    letters.map(|letter| letter.to_ascii_lowercase()).collect()
}

//! How a program is started, and the value that this gives each term.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::operation::{decode, member};
use super::{Arity, Operation, Term, TermId, Terms, is_truthy, plain_key};

/// What the kubelet and the runtime set in every container.
const ALWAYS_SET: [&str; 5] = [
    "KUBERNETES_SERVICE_HOST",
    "KUBERNETES_SERVICE_PORT",
    "HOSTNAME",
    "HOME",
    "PATH",
];

/// The file in which the kubelet gives a pod its own namespace.
pub const NAMESPACE_FILE: &str = "/var/run/secrets/kubernetes.io/serviceaccount/namespace";

/// How a program is started.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Launch {
    /// The executable's path, if the container starts the program by name.
    pub path: Option<String>,
    /// Without the program's name. Absent if no workload says: flags then have their defaults.
    pub arguments: Option<Vec<String>>,
    /// A variable that is filled in at run time, such as the pod's name, has no value.
    pub environment: BTreeMap<String, Option<String>>,
    /// The variables that come from an object which the manifests do not hold. With an empty name
    /// among them, any variable may.
    pub hidden_variables: BTreeSet<String>,
    /// The text of each mounted file that the manifests hold, by its path.
    pub files: BTreeMap<String, String>,
    /// The `data` of each ConfigMap that the manifests hold, by its name.
    pub config_maps: BTreeMap<String, BTreeMap<String, String>>,
    /// The names of the groups, kinds and resources that the cluster is known to serve.
    pub served: BTreeSet<String>,
}

/// What an install tells of a term.
#[derive(Clone, Debug, PartialEq)]
enum Told {
    /// Several values are those of a loop's iterations.
    Values(Vec<Value>),
    /// It differs from pod to pod, and is not empty.
    AtRunTime,
    Unknown,
    /// Each element of a list that is not known.
    EachUnknown,
}

impl From<Value> for Told {
    fn from(value: Value) -> Self {
        Self::Values(vec![value])
    }
}

/// Whether a term may have a truth value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Answer {
    Yes,
    No,
    Unknown,
}

/// The settings of one install.
pub(super) struct Settings<'a> {
    launch: &'a Launch,
    terms: &'a Terms,
    told: FxHashMap<TermId, Told>,
}

impl<'a> Settings<'a> {
    pub(super) fn new(launch: &'a Launch, terms: &'a Terms) -> Self {
        Self {
            launch,
            terms,
            told: FxHashMap::default(),
        }
    }

    pub(super) fn may_be(&mut self, term: TermId, outcome: bool) -> Answer {
        match self.value(term) {
            Told::Values(all) if all.iter().all(|it| is_truthy(it) != outcome) => Answer::No,
            Told::Unknown => Answer::Unknown,
            // Whatever a loop looks for, some other element is not it.
            Told::EachUnknown if outcome => Answer::Unknown,
            _ => Answer::Yes,
        }
    }

    fn value(&mut self, term: TermId) -> &Told {
        if !self.told.contains_key(&term) {
            let told = self.find(term);
            self.told.insert(term, told);
        }
        &self.told[&term]
    }

    fn find(&mut self, term: TermId) -> Told {
        let launch = self.launch;
        match self.terms[term] {
            Term::Null => Value::Null.into(),
            Term::Bool(value) => json!(value).into(),
            Term::Int(value) => json!(value).into(),
            Term::Text(text) => json!(text.as_str()).into(),
            Term::Arguments => launch.command_line(),
            Term::Words => json!(Vec::from_iter(launch.words())).into(),
            Term::Flag(name, arity) => launch.flag(|own| name == own, arity),
            Term::Variable(name) => launch.variable(&name),
            Term::FeatureGate(name) => launch.feature_gate(&name),
            Term::Key(name, arity) => launch.key(&name, arity),
            // A file that is no configuration, such as the account's token, is run-time data.
            Term::File(path) => (self.text(path).and_then(|path| launch.file(&path)))
                .map_or(Told::AtRunTime, |text| json!(text).into()),
            Term::ConfigMap(name) => (self.text(name).and_then(|it| launch.config_maps.get(&it)))
                .map_or(Told::Unknown, |data| json!(data).into()),
            Term::Serves(name) if launch.serves(&name) => json!(true).into(),
            Term::Discovery => Told::EachUnknown,
            Term::Data | Term::Namespace(_) | Term::Name(_) | Term::SpecField | Term::Random => {
                Told::AtRunTime
            }
            Term::Serves(_) | Term::Allowed(_) | Term::Untold(_) | Term::Whether(_) => {
                Told::Unknown
            }
            Term::Apply(operation, left, right) => self.apply(operation, left, right),
        }
    }

    /// The strings that a term stands for. A setting that is not given is the empty string.
    pub(super) fn texts(&mut self, term: TermId) -> Option<Vec<String>> {
        let Told::Values(all) = self.value(term) else {
            return None;
        };
        let text = |value: &Value| {
            value
                .as_str()
                .or(value.is_null().then_some(""))
                .map(String::from)
        };
        all.iter().map(text).collect()
    }

    fn text(&mut self, term: TermId) -> Option<String> {
        match self.value(term) {
            Told::Values(all) => Some(all.first()?.as_str()?.to_owned()),
            _ => None,
        }
    }

    fn apply(&mut self, operation: Operation, left: TermId, right: TermId) -> Told {
        let is_path = self.terms[left] == Term::Arguments && self.terms[right] == Term::Int(0);
        if is_path && operation == Operation::Index && self.launch.path.is_none() {
            return Told::Unknown;
        }
        if self.terms[left] == Term::Discovery
            && self.text(right).is_some_and(|it| self.launch.serves(&it))
        {
            return Told::Values(vec![json!(true), json!(false)]);
        }
        self.value(left);
        self.value(right);
        match (operation, &self.told[&left], &self.told[&right]) {
            (_, Told::Values(lefts), Told::Values(rights)) => {
                let pairs = lefts
                    .iter()
                    .flat_map(|left| rights.iter().map(move |right| operation.apply(left, right)));
                let results = pairs.collect::<Option<Vec<_>>>();
                results.map_or(Told::Unknown, |all| Told::Values(all.concat()))
            }
            // The value that is not known may as well be the default.
            (Operation::IsGiven | Operation::IsBool, ..) => json!(true).into(),
            (Operation::IsPresent, Told::AtRunTime, _) => json!(true).into(),
            (Operation::Equal, Told::AtRunTime, Told::Values(other)) if *other == [json!("")] => {
                json!(false).into()
            }
            (Operation::Decode, ..) => Told::Unknown,
            (_, Told::AtRunTime, _) | (_, _, Told::AtRunTime) => Told::AtRunTime,
            (Operation::Each | Operation::EachKey, ..)
            | (_, Told::EachUnknown, _)
            | (_, _, Told::EachUnknown) => Told::EachUnknown,
            _ => Told::Unknown,
        }
    }
}

impl Launch {
    fn arguments(&self) -> &[String] {
        self.arguments.as_deref().unwrap_or_default()
    }

    /// The arguments that are no flags, though some may be the values of flags.
    pub(super) fn words(&self) -> impl Iterator<Item = &str> {
        let all = self.arguments().iter().map(String::as_str);
        all.filter(|word| !word.starts_with('-'))
    }

    fn command_line(&self) -> Told {
        let path = [self.path.clone().unwrap_or_default()];
        match &self.arguments {
            Some(arguments) => json!([&path, &arguments[..]].concat()).into(),
            None => Told::Unknown,
        }
    }

    /// An argument or a variable may hold `$(NAME)`, which the kubelet fills in, or a placeholder
    /// that an installer does.
    fn written(&self, text: &str) -> Told {
        let reference = text.strip_prefix("$(").and_then(|it| it.strip_suffix(')'));
        match reference.and_then(|name| self.environment.get(name)) {
            Some(None) => Told::AtRunTime,
            Some(Some(value)) if !value.contains('$') => json!(value).into(),
            _ if text.contains('$') => Told::Unknown,
            _ => json!(text).into(),
        }
    }

    fn flag(&self, is_named: impl Fn(&str) -> bool, arity: Arity) -> Told {
        let arguments = self.arguments();
        let given = arguments.iter().enumerate().filter_map(|(at, argument)| {
            let argument = argument.strip_prefix('-')?.trim_start_matches('-');
            match argument.split_once('=') {
                Some((name, value)) => is_named(name).then_some(value),
                None if arity != Arity::Switch => {
                    is_named(argument).then(|| arguments.get(at + 1).map(String::as_str))?
                }
                None if is_named(argument) => Some("true"),
                None => is_named(argument.strip_prefix("no-")?).then_some("false"),
            }
        });
        let given = Vec::from_iter(given);
        match (given.last(), arity) {
            (None, _) => Value::Null.into(),
            (Some(_), Arity::Many) => split(self.written(&given.join(","))),
            (Some(last), _) => self.written(last),
        }
    }

    fn variable(&self, name: &str) -> Told {
        match self.environment.get(name) {
            Some(Some(text)) => self.written(text),
            Some(None) => Told::AtRunTime,
            None if ALWAYS_SET.contains(&name) => Told::AtRunTime,
            None if [name, ""]
                .iter()
                .any(|it| self.hidden_variables.contains(*it)) =>
            {
                Told::Unknown
            }
            None => Value::Null.into(),
        }
    }

    /// A gate is set as `NAME=true` or `+NAME` in a list, or as a key in a configuration file.
    fn feature_gate(&self, name: &str) -> Told {
        let texts = (self.environment.values().flatten()).chain(self.arguments());
        let items = texts.flat_map(|text| text.split(','));
        let mut given = items.filter_map(|item| {
            let (before, after) = item.split_once(name)?;
            match (before.rsplit('=').next()?, after) {
                ("" | "+", "") => Some("true"),
                ("-", "") => Some("false"),
                ("", _) => after.strip_prefix('='),
                _ => None,
            }
        });
        if let Some(value) = given.next_back() {
            return self.written(value);
        }
        let documents = Vec::from_iter(self.files.values().filter_map(|text| decode(text)));
        let value = documents
            .iter()
            .find_map(|it| member(it, "featureGates")?.get(name));
        value.cloned().unwrap_or_default().into()
    }

    /// A flag comes first, then a variable, which may have a prefix, then a file, and then a ConfigMap.
    fn key(&self, key: &str, arity: Arity) -> Told {
        let plain = plain_key(key);
        let flag = self.flag(|name| plain_key(name) == plain, arity);
        if flag != Value::Null.into() {
            return flag;
        }
        let is_named = |name: &&String| {
            let mut starts = name.match_indices('_').map(|(at, _)| at).chain([0]);
            starts.any(|at| plain_key(&name[at..]) == plain)
        };
        let names = self.environment.keys().chain(&self.hidden_variables);
        if let Some(name) = names.filter(is_named).min_by_key(|name| name.len()) {
            let value = self.variable(name);
            return if arity == Arity::Many {
                split(value)
            } else {
                value
            };
        }
        let documents = Vec::from_iter(self.files.values().filter_map(|text| decode(text)));
        match documents
            .iter()
            .find_map(|it| key.split('.').try_fold(it, member))
        {
            Some(value) => value.clone().into(),
            None => {
                let mut entries = self.config_maps.values().flatten();
                let held = entries.find(|(name, _)| plain_key(name) == plain);
                held.map_or_else(|| self.variable(""), |(_, value)| json!(value).into())
            }
        }
    }

    fn file(&self, path: &str) -> Option<&String> {
        // A relative path starts from a folder that only the image knows.
        let ending = format!("/{}", path.trim_start_matches("./"));
        let relative = || self.files.iter().find(|(own, _)| own.ends_with(&ending));
        self.files.get(path).or_else(|| Some(relative()?.1))
    }

    /// `apps/v1` is served if its group is, but an alpha or beta version may have gone.
    fn serves(&self, name: &str) -> bool {
        let is_stable = |version: &str| !version.contains(['a', 'b']);
        let group = name
            .split_once('/')
            .filter(|(_, version)| is_stable(version));
        self.served.contains(group.map_or(name, |(group, _)| group))
    }
}

/// The items of a list with commas.
fn split(list: Told) -> Told {
    match &list {
        Told::Values(all) if let [Value::String(text)] = &all[..] => {
            Value::from_iter(text.split(',').filter(|item| !item.is_empty())).into()
        }
        _ => list,
    }
}

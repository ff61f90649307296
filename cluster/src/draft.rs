//! Writes a protocol for a person to edit. Whatever text goes in stays text.

use indexmap::IndexMap;
use rbacproof_rbac::{MASTERS, User, printable};
use serde_json::{Value, json};

/// Collections that fit in this many columns go on one line.
const WIDTH: usize = 110;

/// The actor that plays the person who asks for a namespace.
const TENANT_ACTOR: &str = "tenant";

/// A protocol whose goal is that every actor but the tenant is done.
#[derive(Default)]
pub(crate) struct Draft {
    /// The comment at the top, line by line.
    pub header: Vec<String>,
    /// The value of the parameter `$namespace`, if there is one.
    pub namespace: Option<String>,
    /// What the tenant does, as an admin.
    pub tenant: Vec<Step>,
    pub actors: Vec<Actor>,
}

pub(crate) struct Actor {
    pub user: User,
    /// The user as the protocol writes it, variables and all.
    pub written: String,
    /// Those that do not come with the name.
    pub groups: Vec<String>,
    pub comments: Vec<String>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Default)]
pub(crate) struct Step {
    pub keys: IndexMap<&'static str, Value>,
    pub comment: Option<String>,
    /// Whether the step is itself written as a comment, for the reader to take or leave.
    pub is_suggestion: bool,
}

impl Step {
    pub(crate) fn new(kind: &'static str, value: impl Into<Value>) -> Self {
        Self::default().with(kind, value)
    }

    pub(crate) fn with(mut self, key: &'static str, value: impl Into<Value>) -> Self {
        self.keys.insert(key, value.into());
        self
    }

    /// As [`Self::with`], unless the value is an empty text or mapping.
    pub(crate) fn with_any(self, key: &'static str, value: impl Into<Value>) -> Self {
        match value.into() {
            Value::String(text) if text.is_empty() => self,
            Value::Object(entries) if entries.is_empty() => self,
            value => self.with(key, value),
        }
    }

    pub(crate) fn noting(self, comment: impl Into<String>) -> Self {
        Self {
            comment: Some(comment.into()),
            ..self
        }
    }
}

impl From<Step> for Value {
    fn from(step: Step) -> Self {
        step.keys.into_iter().collect()
    }
}

/// Text as a protocol must write it for no variable to be seen in it.
pub(crate) fn literal(text: &str) -> String {
    let mut written = String::new();
    for character in text.chars() {
        match character {
            '$' => written.push_str("$$"),
            // The language keeps some private-use characters for itself.
            '\u{f8f0}'..='\u{f8ff}' => written.extend(character.escape_unicode()),
            _ => written.push(character),
        }
    }
    written
}

impl Draft {
    pub(crate) fn to_yaml(&self) -> String {
        let names = self.actor_names();
        let mut page = Page::default();
        self.header.iter().for_each(|line| page.comment(0, line));
        let name = match names.as_slice() {
            [only] => only,
            _ => "onboarding",
        };
        page.entry(0, "", "protocol", &json!(name));
        if let Some(namespace) = &self.namespace {
            page.entry(0, "", "params", &json!({ "namespace": namespace }));
        }
        page.line(0, "");
        page.line(0, "actors:");
        if !self.tenant.is_empty() {
            page.line(2, &format!("{TENANT_ACTOR}:"));
            page.entry(4, "", "as", &json!("admin"));
            page.entry(4, "", "groups", &json!([MASTERS]));
            page.entry(4, "", "reliable", &json!(true));
            page.task("onboard", &self.tenant);
        }
        for (actor, name) in self.actors.iter().zip(&names) {
            page.line(2, &format!("{}:", scalar(name, false)));
            actor.comments.iter().for_each(|line| page.comment(4, line));
            page.entry(4, "", "as", &json!(actor.written));
            if !actor.groups.is_empty() {
                page.entry(4, "", "groups", &json!(actor.groups));
            }
            page.task("reconcile", &actor.steps);
        }
        let done = |name: &String| json!({"done": format!("{name}.reconcile")});
        let goal = match names.as_slice() {
            [only] => done(only),
            all => json!({"all": all.iter().map(done).collect::<Value>()}),
        };
        page.line(0, "goals:");
        page.entry(2, "", "ready", &goal);
        page.0
    }

    /// A short name for each actor, no two alike.
    fn actor_names(&self) -> Vec<String> {
        let mut names = vec![TENANT_ACTOR.to_owned()];
        for actor in &self.actors {
            let last = actor.user.name().rsplit(':').next().unwrap_or_default();
            let words = last.split(|c: char| !c.is_ascii_alphanumeric());
            let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
            let mut base = words.join("-");
            base.truncate(63);
            if base.is_empty() {
                base.push_str("user");
            }
            let mut name = base.clone();
            for number in 2.. {
                if !names.contains(&name) {
                    break;
                }
                name = format!("{base}-{number}");
            }
            names.push(name);
        }
        names.split_off(1)
    }
}

#[derive(Default)]
struct Page(String);

impl Page {
    fn line(&mut self, indent: usize, text: &str) {
        self.0.extend([&" ".repeat(indent), text.trim_end(), "\n"]);
    }

    fn comment(&mut self, indent: usize, text: &str) {
        self.line(indent, &format!("# {}", printable(text)));
    }

    fn task(&mut self, name: &str, steps: &[Step]) {
        const INDENT: usize = 8;
        self.line(4, "tasks:");
        self.line(6, &format!("{name}:"));
        for step in steps {
            if let Some(comment) = &step.comment {
                self.comment(INDENT, comment);
            }
            let value = Value::from(step.clone());
            if step.is_suggestion {
                self.comment(INDENT, &format!("- {}", flow(&value)));
            } else if step.keys.len() == 1 || step.keys.values().any(has_parts) {
                self.entries(INDENT, "- ", &value);
            } else {
                self.item(INDENT, &value);
            }
        }
        self.line(0, "");
    }

    fn item(&mut self, indent: usize, value: &Value) {
        let line = format!("- {}", flow(value));
        if indent + line.len() > WIDTH && value.is_object() {
            self.entries(indent, "- ", value);
        } else {
            self.line(indent, &line);
        }
    }

    /// A mapping in block style. `lead` goes before its first key.
    fn entries(&mut self, indent: usize, lead: &str, mapping: &Value) {
        for (index, (key, value)) in mapping.as_object().into_iter().flatten().enumerate() {
            match index {
                0 => self.entry(indent, lead, key, value),
                _ => self.entry(indent + lead.len(), "", key, value),
            }
        }
    }

    fn entry(&mut self, indent: usize, lead: &str, key: &str, value: &Value) {
        let key = format!("{lead}{}:", scalar(key, false));
        let line = match value {
            Value::String(text) => format!("{key} {}", scalar(text, true)),
            _ => format!("{key} {}", flow(value)),
        };
        let inner = indent + lead.len() + 2;
        match value {
            _ if indent + line.len() <= WIDTH => self.line(indent, &line),
            Value::Array(items) if !items.is_empty() => {
                self.line(indent, &key);
                items.iter().for_each(|item| self.item(inner, item));
            }
            Value::Object(entries) if !entries.is_empty() => {
                self.line(indent, &key);
                self.entries(inner, "", value);
            }
            _ => self.line(indent, &line),
        }
    }
}

/// Whether the value holds a list with something in it: steps, rules or subjects.
fn has_parts(value: &Value) -> bool {
    match value {
        Value::Array(items) => !items.is_empty(),
        Value::Object(entries) => entries.values().any(has_parts),
        _ => false,
    }
}

fn flow(value: &Value) -> String {
    match value {
        Value::String(text) => scalar(text, false),
        Value::Array(items) => format!("[{}]", Vec::from_iter(items.iter().map(flow)).join(", ")),
        Value::Object(entries) => {
            let entry =
                |(key, value): (&String, _)| format!("{}: {}", scalar(key, false), flow(value));
            format!(
                "{{{}}}",
                Vec::from_iter(entries.iter().map(entry)).join(", ")
            )
        }
        other => other.to_string(),
    }
}

/// Text that every YAML reader takes for the same string. In block style a colon needs no quotes.
fn scalar(text: &str, in_block: bool) -> String {
    const NOT_TEXT: [&str; 12] = [
        "true", "false", "yes", "no", "on", "off", "y", "n", "null", "inf", "infinity", "nan",
    ];
    let is_safe =
        |c: char| c.is_ascii_alphanumeric() || "$-./_".contains(c) || (in_block && c == ':');
    if text.starts_with(|c: char| c.is_ascii_alphabetic() || c == '$')
        && !text.ends_with(':')
        && text.chars().all(is_safe)
        && !NOT_TEXT.iter().any(|word| text.eq_ignore_ascii_case(word))
    {
        return text.to_owned();
    }
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            ' '..='~' => quoted.push(character),
            '\0'..='\u{ffff}' => quoted.push_str(&format!("\\u{:04x}", u32::from(character))),
            _ => quoted.push_str(&format!("\\U{:08x}", u32::from(character))),
        }
    }
    quoted + "\""
}

//! Warnings about likely mistakes that kubectl and the server accept in silence.

use rbacproof_source::yaml::Node;
use rbacproof_source::{Diagnostic, Span, closest, ids};
use rustc_hash::{FxHashMap, FxHashSet};

use super::fields::Fields;
use super::warnings::Warnings;
use super::{Other, Workload};
use crate::api::rule::ANY;
use crate::api::subject::SERVICE_ACCOUNT;
use crate::{Catalog, Kind, Object, Policy, Release, Rule};

pub(super) const RENDER_FIRST: &str =
    "render the template first, with `helm template` or `envsubst`";

const CURLY_QUOTES: [char; 4] = ['“', '”', '‘', '’'];
const STRAIGHTEN: &str = "YAML takes curly quotes for part of the text: write straight ones, `\"`";

/// Longer names are not searched for a prefix, which would take quadratic time.
const MAX_COMPARED_NAME: usize = 253;

/// Words that are taken for verbs, and what grants the thing meant.
const NOT_VERBS: [(&str, &str); 8] = [
    ("all", "`\"*\"`"),
    ("apply", "`patch` and `create`"),
    ("describe", "`get`"),
    ("exec", "`get` and `create` on `pods/exec`"),
    ("post", "`create`"),
    ("put", "`update`"),
    ("read", "`get`, `list` and `watch`"),
    ("write", "`create`, `update` and `patch`"),
];

/// Warns of each key of the mapping `node` that a later key overrides.
pub(super) fn repeated_keys(node: &Node, warnings: &mut Warnings) {
    for (earlier, later) in node.repeated_keys() {
        let key = later.json_key();
        // A merged key is placed at its anchor, which comes before the mapping's own keys.
        warnings.push(
            if later.span().range().start < earlier.span().range().start {
                let message = format!("kubectl lets the `<<` below override `{key}`");
                Diagnostic::warning(ids::MERGE_OVERRIDES_KEY, message)
                    .at(earlier.span())
                    .help("write `<<` first")
            } else {
                let line = earlier.span().line();
                let message =
                    format!("`{key}` is written twice, so the value on line {line} is lost");
                Diagnostic::warning(ids::DUPLICATE_KEY, message).at(later.span())
            },
        );
    }
}

/// Two objects with no `---` between them are one mapping, in which these keys repeat.
pub(super) fn joined_objects(document: &Node) -> Option<&Node> {
    let repeats = document.repeated_keys();
    let repeats = || {
        repeats
            .iter()
            .filter(|(earlier, later)| earlier.span().range().start < later.span().range().start)
            .map(|(_, later)| *later)
    };
    let has = |name| repeats().any(|key| key.as_str() == Some(name));
    repeats().next().filter(|_| has("kind") && has("metadata"))
}

/// Replaces an error whose cause is text that got into the file by accident.
pub(super) fn likelier_cause(error: Diagnostic) -> Diagnostic {
    let Some(span) = error.span().cloned() else {
        return error;
    };
    let (source, start) = (span.source(), span.range().start);
    let first = source.text().lines().next().unwrap_or_default();
    let word = first.split([':', ' ']).next().unwrap_or_default();
    let is_logged =
        ["WARNING", "Error"].contains(&word) || word.ends_with(".go") || word.starts_with("level=");
    if is_logged && !source.text()[..start].contains("\n---") {
        return Diagnostic::error(
            "this is a message that Helm or kubectl printed, and not a manifest",
        )
        .at(&source.span(0..first.len()))
        .help("remove it, and save standard output alone: no `2>&1`");
    }
    let line = &source.text()[source.line_at(start).1];
    if line
        .split('#')
        .next()
        .is_some_and(|code| code.contains(CURLY_QUOTES))
    {
        return error.help(STRAIGHTEN);
    }
    error
}

pub(super) fn looks_unrendered(text: &str) -> bool {
    text.contains("{{") || text.contains("${") || text.contains("$(") || text.starts_with('$')
}

/// A warning if `name`, which is written at `place`, holds a curly quote.
pub fn curly_quote(name: &str, place: &Span) -> Option<Diagnostic> {
    name.contains(CURLY_QUOTES).then(|| {
        let message = format!("the name `{name}` holds a curly quote");
        Diagnostic::warning(ids::CURLY_QUOTE, message)
            .at(place)
            .help(STRAIGHTEN)
    })
}

/// Warns of each name that is probably not the one that was meant.
pub(super) fn names<'a>(names: impl IntoIterator<Item = &'a Node>, warnings: &mut Warnings) {
    for node in names {
        unrendered([node], warnings);
        if let Some(warning) = node
            .as_str()
            .and_then(|name| curly_quote(name, node.span()))
        {
            warnings.push(warning);
        }
    }
}

/// Warns that the answers are those of an earlier version.
pub(super) fn later_version(release: Release, warnings: &mut Warnings) {
    if let Some(assumption) = release.assumption() {
        let warning = Diagnostic::warning(
            ids::LATER_VERSION,
            format!("it is assumed that {assumption}"),
        );
        warnings.push(warning.help("a later rbacproof may model it"));
    }
}

/// Warns of each name that is still a template's placeholder.
fn unrendered<'a>(names: impl IntoIterator<Item = &'a Node>, warnings: &mut Warnings) {
    for node in names {
        if let Some(name) = node.as_str().filter(|name| looks_unrendered(name)) {
            let message = format!("`{name}` looks like a placeholder, but is stored as written");
            let warning = Diagnostic::warning(ids::UNRENDERED_TEMPLATE, message);
            warnings.push(warning.at(node.span()).help(RENDER_FIRST));
        }
    }
}

/// Warns of the entries of a rule that no request can match.
pub(super) fn rule(rule: Fields, warnings: &mut Warnings) -> Result<(), Diagnostic> {
    for key in ["apiGroups", "resources", "verbs"] {
        unrendered(rule.list(key)?, warnings);
    }
    for key in ["resourceNames", "nonResourceURLs"] {
        names(rule.list(key)?, warnings);
    }
    for node in rule.list("apiGroups")? {
        if let Some(group) = node.as_str().filter(|group| group.contains(CURLY_QUOTES)) {
            let message =
                format!("no request is for the API group `{group}`, so it grants nothing");
            warnings.push(
                Diagnostic::warning(ids::UNKNOWN_RESOURCE, message)
                    .at(node.span())
                    .help(STRAIGHTEN),
            );
        }
    }
    let is_for_urls = !rule.list("nonResourceURLs")?.is_empty();
    for node in rule.list("verbs")? {
        let verb = node.as_str().unwrap_or("*");
        if let Some(help) = verb_help(verb, is_for_urls) {
            let message = format!("no request has the verb `{verb}`, so it grants nothing");
            warnings.push(
                Diagnostic::warning(ids::UNKNOWN_VERB, message)
                    .at(node.span())
                    .help(help),
            );
        }
    }
    Ok(())
}

/// For an entry that is not one plain word.
fn malformed_help(entry: &str) -> Option<String> {
    if entry.contains(CURLY_QUOTES) {
        Some(STRAIGHTEN.into())
    } else if entry.trim().contains([',', ' ']) {
        Some("make each word an entry of its own".into())
    } else if entry.trim() != entry {
        Some("remove the space around it".into())
    } else {
        (!entry.is_ascii()).then(|| "retype it: some of its characters are not ASCII".into())
    }
}

/// What was probably meant by `verb`. `None` if it is known, or could be an add-on's own.
pub fn misspelt_verb(verb: &str) -> Option<String> {
    verb_help(verb, false)
}

/// `None` for a verb that is known, or that could be an add-on's own.
fn verb_help(verb: &str, is_for_urls: bool) -> Option<String> {
    let known = || Rule::known_verbs().chain([ANY, "proxy"]);
    if known().any(|it| it == verb) || looks_unrendered(verb) {
        return None;
    }
    if let Some(help) = malformed_help(verb) {
        return Some(help);
    }
    // A request for a URL has its HTTP method as its verb.
    if is_for_urls {
        let lower = verb.to_lowercase();
        return (lower != verb).then(|| format!("did you mean `{lower}`?"));
    }
    match NOT_VERBS
        .iter()
        .find(|(word, _)| word.eq_ignore_ascii_case(verb))
    {
        Some((_, meant)) => Some(format!("did you mean {meant}?")),
        None => closest(verb, known()).map(|meant| format!("did you mean `{meant}`?")),
    }
}

/// Warns of resources that are named as kubectl allows, or not even so, but not as RBAC needs.
pub(super) fn resources(objects: &[Object], catalog: &Catalog, warnings: &mut Warnings) {
    for object in objects {
        for (index, rule) in object.rules.iter().enumerate() {
            for entry in &rule.resources {
                if let Some(help) = resource_help(entry, rule, catalog) {
                    let message =
                        format!("no request is for the resource `{entry}`, so it grants nothing");
                    let warning = Diagnostic::warning(ids::UNKNOWN_RESOURCE, message);
                    warnings.push(warning.at_some(object.origin.rule(index)).help(help));
                }
            }
        }
    }
}

/// `None` for a resource that is known, or that some other definition could supply.
fn resource_help(entry: &str, rule: &Rule, catalog: &Catalog) -> Option<String> {
    if let Some(help) = malformed_help(entry).filter(|_| !looks_unrendered(entry)) {
        return Some(help);
    }
    let (name, subresource) = entry.split_at(entry.find('/').unwrap_or(entry.len()));
    match rule.api_groups.as_slice() {
        [group] if catalog.get(group, name).is_none() => {
            let name = name.to_lowercase();
            let mut known = catalog.in_group(group);
            let meant =
                known.find(|known| known.has_full_name(&name) || known.has_short_name(&name))?;
            Some(format!("did you mean `{}{subresource}`?", meant.plural))
        }
        _ => None,
    }
}

/// One warning for all the objects that were put in `default` for want of a namespace.
pub(super) fn default_namespace(placed: &[&Object], warnings: &mut Warnings) {
    let subjects = placed.iter().flat_map(|object| &object.subjects);
    let mut accounts = subjects.filter(|subject| subject.kind == SERVICE_ACCOUNT);
    let meant = accounts.find(|account| !matches!(&*account.namespace, "" | "default"));
    let namespace = meant.map_or("NAMESPACE", |account| &account.namespace);
    let help = format!(
        "if they are installed elsewhere, pass `-n {namespace}` (`--manifest-namespace` in `can-i` and `who-can`)"
    );
    let message = |objects| format!("no namespace is set for {objects}, so `default` is assumed");
    summarize(ids::DEFAULT_NAMESPACE, placed, message, &help, warnings);
}

/// One warning for all the Helm hooks that are not there once a release is installed, and that
/// serve no hook's pod.
pub(super) fn helm_hooks(objects: &[Object], others: &[Other], warnings: &mut Warnings) {
    let others = others
        .iter()
        .filter(|it| it.annotations.contains_key("helm.sh/hook"));
    let users = Vec::from_iter(others.flat_map(Workload::of).map(|it| it.user()));
    let serving = objects
        .iter()
        .filter(|it| users.iter().any(|user| it.names(user)));
    let serving = Vec::from_iter(serving);
    let serves = |object: &Object| {
        serving.iter().any(|binding| {
            let is_its_role = binding.role_ref.role_kind() == Some(object.kind)
                && binding.role_ref.name == object.name;
            is_its_role || *binding == object
        })
    };
    let is_transient = |object: &&Object| {
        let annotation = |key| object.annotations.get(key).map_or("", String::as_str);
        let events = annotation("helm.sh/hook");
        let is_deleted = annotation("helm.sh/hook-delete-policy").contains("hook-succeeded");
        !events.is_empty() && (is_deleted || !events.contains("-install")) && !serves(object)
    };
    let hooks: Vec<_> = objects.iter().filter(is_transient).collect();
    let message = |objects| {
        format!("Helm hooks count here, but are not there after `helm install`: {objects}")
    };
    let help = "to check without them, render with `helm template --no-hooks`";
    summarize(ids::HELM_HOOK, &hooks, message, help, warnings);
}

fn summarize(
    id: &'static str,
    objects: &[&Object],
    message: impl FnOnce(String) -> String,
    help: &str,
    warnings: &mut Warnings,
) {
    let [first, rest @ ..] = objects else {
        return;
    };
    let mut names = format!("{} `{}`", first.kind, first.name);
    if !rest.is_empty() {
        names += &format!(" and {} more", rest.len());
    }
    warnings.push(
        Diagnostic::warning(id, message(names))
            .at_some(first.origin.object.as_ref())
            .help(help),
    );
}

/// kustomize's `namePrefix` renames a ClusterRole and the bindings' references to it, but not its
/// name in `resourceNames`, so a `bind` that is limited by name stops working.
pub(super) fn stale_role_names(objects: &[Object], base: &Policy, warnings: &mut Warnings) {
    let roles = || {
        objects
            .iter()
            .filter(|object| object.kind == Kind::ClusterRole)
    };
    let defined: FxHashSet<&str> = roles().map(|role| role.name.as_str()).collect();
    let mut undefined = FxHashMap::default();
    for object in objects {
        for (index, rule) in object.rules.iter().enumerate() {
            if rule
                .resources
                .iter()
                .any(|resource| resource == Kind::ClusterRole.resource())
            {
                for name in rule
                    .resource_names
                    .iter()
                    .filter(|name| !defined.contains(name.as_str()))
                {
                    undefined
                        .entry(name.as_str())
                        .or_insert(object.origin.rule(index));
                }
            }
        }
    }
    for role in roles().filter(|role| role.name.len() <= MAX_COMPARED_NAME) {
        for (dash, _) in role.name.match_indices('-') {
            let name = &role.name[dash + 1..];
            if let Some(rule) = undefined.remove(name)
                && base.get(Kind::ClusterRole, "", name).is_none()
            {
                let message = format!(
                    "`resourceNames` has ClusterRole `{name}`, which the manifests do not define"
                );
                let help = format!(
                    "did you mean `{}`? kustomize does not add `namePrefix` here",
                    role.name
                );
                warnings.push(
                    Diagnostic::warning(ids::STALE_ROLE_NAME, message)
                        .at_some(rule)
                        .help(help),
                );
            }
        }
    }
}

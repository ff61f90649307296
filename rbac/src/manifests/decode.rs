//! From a document to a valid role or binding: the decoder's result, with positions and warnings.

use rbacproof_source::yaml::Node;
use rbacproof_source::{Diagnostic, Span};

use super::fields::{self, Fields};
use super::warnings::Warnings;
use super::{lints, metadata};
use crate::api::json::{self, Field};
use crate::{DecodeError, Kind, Object, Selector};

/// Decodes and validates `node`. The namespace is left empty if the object names none.
pub(super) fn object(
    kind: Kind,
    node: &Node,
    generated: &mut metadata::GeneratedNames,
    warnings: &mut Warnings,
) -> Result<Object, Diagnostic> {
    let root = Fields::of(node, "an object")?;
    let meta = root.mapping("metadata")?;
    let labels = metadata::labels(meta, "labels", warnings)?;
    let annotations = metadata::annotations(meta, warnings)?;
    let mut object = placed(node, |root| json::object(kind, root))?;
    (object.labels, object.annotations) = (labels, annotations);
    if let Some((prefix, name)) = generated.next(meta)? {
        // Helm can create a hook, where kubectl has to apply.
        if !object.annotations.contains_key("helm.sh/hook") {
            return Err(Diagnostic::error(format!(
                "a {kind} with `generateName` cannot be applied"
            ))
            .at_some(meta.get("generateName").map(Node::span))
            .help("give it a `name`"));
        }
        (object.name, object.origin.generate_name) = (name, Some(prefix));
    }
    if kind.is_namespaced() {
        metadata::namespace(meta)?;
    }
    object.origin.object = Some(node.span().clone());
    object.origin.labels = meta.get("labels").map(|labels| labels.span().clone());
    object.origin.role_ref = root.get("roleRef").map(|node| node.span().clone());
    object.origin.subjects = spans(root.list("subjects")?);
    lints::names(meta.get("name"), warnings);
    lints::names(root.mapping("roleRef")?.get("name"), warnings);
    for subject in root.list("subjects")? {
        let names = ["name", "namespace"].map(|key| subject.get(key));
        lints::names(names.into_iter().flatten(), warnings);
    }
    note_rules(&mut object, root, warnings)?;
    if let Some(aggregation) = &mut object.aggregation {
        let written = root
            .mapping("aggregationRule")?
            .list("clusterRoleSelectors")?;
        let selectors = written.iter().map(|node| selector(node, warnings));
        aggregation.selectors = selectors.collect::<Result<_, _>>()?;
    }
    validate(&object, node)?;
    Ok(object)
}

/// Records where the `rules` of `parent` are written, and warns of their mistakes.
pub(super) fn note_rules(
    role: &mut Object,
    parent: Fields,
    warnings: &mut Warnings,
) -> Result<(), Diagnostic> {
    role.origin.rules = spans(parent.list("rules")?);
    let mut rules = parent.mappings("rules")?.into_iter();
    rules.try_for_each(|rule| lints::rule(rule, warnings))
}

pub(super) fn selector(node: &Node, warnings: &mut Warnings) -> Result<Selector, Diagnostic> {
    Ok(Selector {
        match_labels: metadata::labels(Fields::of(node, "`selector`")?, "matchLabels", warnings)?,
        ..placed(node, json::selector)?
    })
}

/// Runs a decoder on `node`, and gives its error a place in the text.
pub(super) fn placed<T>(
    node: &Node,
    decode: impl FnOnce(&Field<Node>) -> Result<T, DecodeError>,
) -> Result<T, Diagnostic> {
    decode(&Field::root(node)).map_err(|error| match error {
        DecodeError::UnknownField { path, known } => fields::unknown(locate(node, &path).0, known),
        DecodeError::WrongType { path, expected } => {
            let (key, value) = locate(node, &path);
            let each = if path.ends_with(']') {
                "each entry of "
            } else {
                ""
            };
            fields::mismatch(value, &format!("{each}`{}`", key.json_key()), expected)
        }
    })
}

fn spans(items: &[Node]) -> Vec<Option<Span>> {
    items.iter().map(|item| Some(item.span().clone())).collect()
}

/// The server's first objection to `object`, at its place in `node`.
pub(super) fn validate(object: &Object, node: &Node) -> Result<(), Diagnostic> {
    let Some(error) = object.field_errors().into_iter().next() else {
        return Ok(());
    };
    let (kind, name) = (object.kind, &object.name);
    let subject = if name.is_empty() {
        format!("this {kind}")
    } else {
        format!("{kind} `{name}`")
    };
    let (_, place) = locate(node, &error.field);
    let diagnostic = Diagnostic::error(format!("the API server would reject {subject}: {error}"))
        .at(place.span());
    let is_required = error.text.starts_with("Required");
    Err(match error.field.rsplit('.').next().unwrap_or_default() {
        _ if place.as_str().is_some_and(lints::looks_unrendered) => {
            diagnostic.help(lints::RENDER_FIRST)
        }
        _ if error.field.starts_with("roleRef") && node.get("roleRef").is_none() => {
            Diagnostic::error(format!("{subject} has no `roleRef`")).at(node.span())
        }
        "operator" => diagnostic.suggest(
            place.as_str().unwrap_or_default(),
            ["In", "NotIn", "Exists", "DoesNotExist"],
        ),
        "apiGroups" if is_required => {
            diagnostic.help("for the core group, write `apiGroups: [\"\"]`")
        }
        "namespace" if is_required => diagnostic.help(
            "name the ServiceAccount's namespace: kubectl does not fill it in, even with `-n`",
        ),
        _ => diagnostic,
    })
}

/// The last key on a path such as `rules[0].verbs`, and the value at its end. The path is followed
/// as far as it is written.
fn locate<'a>(node: &'a Node, path: &str) -> (&'a Node, &'a Node) {
    let (mut key, mut node, mut rest) = (node, node, path);
    loop {
        let index = rest.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let item = index.and_then(|(index, rest)| {
            Some((node.as_seq()?.get(index.parse::<usize>().ok()?)?, rest))
        });
        // A key may hold a dot itself, so the longest one wins.
        let entries = node
            .as_map()
            .unwrap_or_default()
            .iter()
            .filter_map(|entry| {
                let rest = rest.strip_prefix('.').unwrap_or(rest);
                let rest = rest.strip_prefix(&*entry.0.json_key())?;
                (rest.is_empty() || rest.starts_with(['.', '['])).then_some((entry, rest))
            });
        match (item, entries.rev().min_by_key(|(_, rest)| rest.len())) {
            (Some(item), _) => (node, rest) = item,
            (_, Some((entry, after))) => (key, node, rest) = (&entry.0, &entry.1, after),
            _ => return (key, node),
        }
    }
}

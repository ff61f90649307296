//! From a document to a valid role or binding.

use super::fields::Fields;
use super::warnings::Warnings;
use super::{lints, metadata};
use crate::yaml::Node;
use crate::{
    Aggregation, Diagnostic, Kind, Object, Requirement, RoleRef, Rule, Selector, Span, Subject,
};

const METADATA: [&str; 15] = [
    "name",
    "namespace",
    "labels",
    "annotations",
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "managedFields",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// Decodes and validates `node`. The namespace is left empty if the object names none.
pub(super) fn object(
    kind: Kind,
    node: &Node,
    warnings: &mut Warnings,
) -> Result<Object, Diagnostic> {
    let root = Fields::of(node, "an object")?.only(match kind {
        Kind::Role => &["apiVersion", "kind", "metadata", "rules"],
        Kind::ClusterRole => &["apiVersion", "kind", "metadata", "rules", "aggregationRule"],
        Kind::RoleBinding | Kind::ClusterRoleBinding => {
            &["apiVersion", "kind", "metadata", "roleRef", "subjects"]
        }
    })?;
    let meta = root.mapping("metadata")?.only(&METADATA)?;
    let name = meta.text("name")?;
    if let Some(prefix) = meta.get("generateName").filter(|_| name.is_empty()) {
        return Err(
            Diagnostic::error(format!("a {kind} with `generateName` cannot be applied"))
                .at(prefix.span())
                .help("give it a `name`"),
        );
    }
    let namespace = if kind.is_namespaced() {
        metadata::namespace(meta)?
    } else {
        None
    };
    let mut object = Object::new(kind, namespace.unwrap_or_default(), name);
    object.labels = metadata::labels(meta, "labels", warnings)?;
    object.annotations = metadata::annotations(meta, warnings)?;
    object.finalizers = meta.strings("finalizers")?;
    object.owner_references = meta
        .list("ownerReferences")?
        .iter()
        .map(Node::to_json)
        .collect();
    object.origin.object = Some(node.span().clone());
    object.origin.labels = meta.get("labels").map(|labels| labels.span().clone());
    lints::unrendered(meta.get("name"), warnings);

    if kind.is_binding() {
        binding(&mut object, root, warnings)?;
    } else {
        rules(&mut object, root, warnings)?;
        object.aggregation = aggregation(root, warnings)?;
    }
    object.origin.omits_list = node
        .get(if kind.is_binding() {
            "subjects"
        } else {
            "rules"
        })
        .is_none();
    object.apply_defaults();
    validate(&object, node)?;
    Ok(object)
}

/// Gives `role` the `rules` of `parent`.
pub(super) fn rules(
    role: &mut Object,
    parent: Fields,
    warnings: &mut Warnings,
) -> Result<(), Diagnostic> {
    role.origin.rules = spans(parent.list("rules")?);
    role.rules = parent.each("rules", |rule| {
        rule.only(&crate::rule::KEYS)?;
        lints::rule(rule, warnings)?;
        Ok(Rule {
            api_groups: rule.strings("apiGroups")?,
            resources: rule.strings("resources")?,
            resource_names: rule.strings("resourceNames")?,
            non_resource_urls: rule.strings("nonResourceURLs")?,
            verbs: rule.strings("verbs")?,
        })
    })?;
    Ok(())
}

fn binding(binding: &mut Object, root: Fields, warnings: &mut Warnings) -> Result<(), Diagnostic> {
    let role_ref = root
        .mapping("roleRef")?
        .only(&["apiGroup", "kind", "name"])?;
    lints::unrendered(role_ref.get("name"), warnings);
    binding.origin.role_ref = root.get("roleRef").map(|node| node.span().clone());
    binding.role_ref = RoleRef {
        api_group: role_ref.text("apiGroup")?.into(),
        kind: role_ref.text("kind")?.into(),
        name: role_ref.text("name")?.into(),
    };
    binding.origin.subjects = spans(root.list("subjects")?);
    binding.subjects = root.each("subjects", |subject| {
        subject.only(&["apiGroup", "kind", "name", "namespace"])?;
        lints::unrendered(
            subject
                .get("name")
                .into_iter()
                .chain(subject.get("namespace")),
            warnings,
        );
        Ok(Subject {
            api_group: subject.text("apiGroup")?.into(),
            kind: subject.text("kind")?.into(),
            name: subject.text("name")?.into(),
            namespace: subject.text("namespace")?.into(),
        })
    })?;
    Ok(())
}

fn aggregation(root: Fields, warnings: &mut Warnings) -> Result<Option<Aggregation>, Diagnostic> {
    let rule = root
        .mapping("aggregationRule")?
        .only(&["clusterRoleSelectors"])?;
    let selectors = rule.each("clusterRoleSelectors", |fields| selector(fields, warnings))?;
    Ok(root
        .get("aggregationRule")
        .map(|_| Aggregation { selectors }))
}

pub(super) fn selector(selector: Fields, warnings: &mut Warnings) -> Result<Selector, Diagnostic> {
    selector.only(&["matchLabels", "matchExpressions"])?;
    Ok(Selector {
        match_labels: metadata::labels(selector, "matchLabels", warnings)?,
        match_expressions: selector.each("matchExpressions", requirement)?,
    })
}

fn requirement(fields: Fields) -> Result<Requirement, Diagnostic> {
    fields.only(&["key", "operator", "values"])?;
    Ok(Requirement {
        key: fields.text("key")?.into(),
        operator: fields.text("operator")?.into(),
        values: fields.strings("values")?,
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
    let place = locate(node, &error.field);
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

/// The node at a path such as `rules[0].verbs`, or the nearest one above it that is written.
fn locate<'a>(mut node: &'a Node, path: &str) -> &'a Node {
    for step in path.split(['.', '[', ']']).filter(|step| !step.is_empty()) {
        let child = match step.parse::<usize>() {
            Ok(index) => node.as_seq().and_then(|items| items.get(index)),
            Err(_) => node.get(step),
        };
        match child {
            Some(child) => node = child,
            None => break,
        }
    }
    node
}

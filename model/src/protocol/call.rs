//! A step that is one API call.

use rbacproof_source::Diagnostic;
use rbacproof_source::yaml::Node;
use rbacproof_source::yaml::strict::{Fields, boolean, choice, entries, list, scalar};

use super::selector::{Mark, Selector, labels};
use super::step::{Options, Reach};
use super::text::Variables;
use super::{Action, Verb};
use crate::Propagation;

/// The keys that change an object's metadata, which a subresource leaves alone.
const METADATA: [&str; 4] = ["labels", "owner", "addFinalizer", "removeFinalizer"];

impl Reach {
    pub(super) fn read(fields: &Fields<'_>, key: &str) -> Result<Option<Self>, Diagnostic> {
        let options = [("cluster", Self::Cluster), ("namespace", Self::Namespace)];
        fields.read(key, |node| choice(node, key, &options))
    }
}

const PROPAGATIONS: [(&str, Propagation); 3] = [
    ("Background", Propagation::Background),
    ("Foreground", Propagation::Foreground),
    ("Orphan", Propagation::Orphan),
];

pub(super) fn parse(
    verb: Verb,
    path: &Node,
    fields: &Fields<'_>,
    variables: Variables<'_>,
) -> Result<Action, Diagnostic> {
    let mut target = Selector::parse(path, fields, variables)?;
    let subresource = fields.read("subresource", |node| Ok(scalar(node)?.to_owned()))?;
    let object = fields.optional("object")?;
    if let Some(object) = object.filter(|object| object.as_str() != Some("unknown")) {
        entries(object, "an object")?;
    }
    if subresource.is_some() {
        let mut keys = METADATA.into_iter().chain(["cached"]);
        if let Some((key, _)) = keys.find_map(|key| fields.node().entry(key)) {
            let message = format!("a call to a subresource cannot have `{}`", scalar(key)?);
            return Err(Diagnostic::error(message).at(key.span()));
        }
    } else if let Some(metadata) = object.and_then(|object| object.get("metadata")) {
        adopt_metadata(&mut target, metadata, variables)?;
    }
    for (key, added) in [("addFinalizer", true), ("removeFinalizer", false)] {
        let name = fields.read(key, |node| variables.text(node))?;
        target
            .marks
            .extend(name.map(|name| (Mark::Finalizer(name), added)));
    }
    if let Some(owner) = fields.read("owner", |node| owner(node, fields, variables))? {
        let namespace = target.namespace.clone();
        let owner = Box::new(Selector { namespace, ..owner });
        target.marks.push((Mark::Owner(owner), true));
    }
    Ok(Action::Call {
        verb,
        target,
        subresource,
        body: object
            .map(|object| variables.with_random().json(object))
            .transpose()?,
        cached: Reach::read(fields, "cached")?,
        options: Options {
            force: fields.read("force", boolean)?,
            is_dry_run: fields.flag("dryRun")?,
            propagation: fields.read("propagationPolicy", |node| {
                choice(node, "propagationPolicy", &PROPAGATIONS)
            })?,
        },
    })
}

fn owner(
    node: &Node,
    fields: &Fields<'_>,
    variables: Variables<'_>,
) -> Result<Selector, Diagnostic> {
    let mut owner = Selector::parse(node, fields, variables)?;
    if owner.name.is_empty() || owner.name.has_random() {
        return Err(Diagnostic::error("an owner needs a fixed name")
            .at(node.span())
            .help("for example `owner: deployments.apps/web`"));
    }
    owner.labels.clear();
    owner.is_owner = true;
    Ok(owner)
}

/// Takes the name, namespace, labels and finalizers of a body into the step, which must not say otherwise.
fn adopt_metadata(
    target: &mut Selector,
    metadata: &Node,
    variables: Variables<'_>,
) -> Result<(), Diagnostic> {
    let written = |key| metadata.get(key).filter(|node| !node.is_null());
    let places = [
        ("name", &mut target.name, variables.with_random()),
        ("namespace", &mut target.namespace, variables),
    ];
    for (key, ours, variables) in places {
        let Some(node) = written(key) else { continue };
        let theirs = variables.text(node)?;
        if !ours.is_empty() && *ours != theirs {
            return Err(Diagnostic::error(format!(
                "the object's {key} is `{}`, but the step says `{}`",
                theirs.written(),
                ours.written()
            ))
            .at(node.span())
            .help(format!("leave `metadata.{key}` out")));
        }
        *ours = theirs;
    }
    if let Some(prefix) = written("generateName").filter(|_| target.name.is_empty()) {
        target.name = variables.text(prefix)?.with_random();
    }
    if let Some(node) = written("labels") {
        target.labels.splice(0..0, labels(node, variables)?);
    }
    if let Some(node) = written("finalizers") {
        for name in list(node)? {
            let mark = Mark::Finalizer(variables.text(name)?);
            target.marks.push((mark, true));
        }
    }
    Ok(())
}

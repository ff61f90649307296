//! Takes documents in order, and gathers their objects.

use indexmap::IndexMap;
use indexmap::map::Entry;
use rbacproof_source::yaml::{Loader, Node};
use rbacproof_source::{Diagnostic, Source, ids};
use rustc_hash::FxBuildHasher;

use super::body::Document;
use super::fields::Fields;
use super::olm::{self, Olm};
use super::types::Type;
use super::warnings::Warnings;
use super::{Manifests, Other, Reading, decode, documents, files, lints, metadata, other};
use crate::release::catalog::split_api_version;
use crate::{Catalog, Kind, Object, Policy};

#[derive(Default)]
pub(super) struct Reader {
    /// What the manifests are laid over.
    base: Manifests,
    /// The namespace that the caller asked for.
    asked_namespace: Option<String>,
    /// That, or else the one that the current source names in its header.
    namespace: Option<String>,
    sources: Vec<Source>,
    found_object: bool,
    /// Whether the current document bears on the policy, and so has to be read exactly.
    document_grants: bool,
    document: Option<Document>,
    loader: Loader,
    rbac: IndexMap<(Kind, String, String), Object, FxBuildHasher>,
    /// The indices in `rbac` of objects that went to `default` for want of a namespace.
    unplaced: Vec<usize>,
    /// Each with the namespace that it goes to if its kind turns out to need one.
    others: Vec<(Other, String)>,
    catalog: Catalog,
    generated: metadata::GeneratedNames,
    olm: Olm,
    warnings: Warnings,
}

impl Reader {
    pub(super) fn new(base: &Manifests, namespace: Option<&str>) -> Result<Self, Diagnostic> {
        let namespace = namespace.filter(|name| !name.is_empty());
        namespace.map(metadata::check_namespace).transpose()?;
        Ok(Self {
            base: base.clone(),
            catalog: base.catalog.clone(),
            asked_namespace: namespace.map(String::from),
            ..Self::default()
        })
    }

    pub(super) fn read_all(
        mut self,
        sources: impl IntoIterator<Item = Source>,
    ) -> Result<Manifests, Diagnostic> {
        for source in sources {
            let found_before = std::mem::take(&mut self.found_object);
            self.read(&source).map_err(lints::likelier_cause)?;
            // A command that fails leaves its pipe empty, and the files beside it would pass alone.
            if !self.found_object && Source::is_pipe(source.name()) {
                return Err(nothing_found(&[source]));
            }
            self.found_object |= found_before;
        }
        self.finish()
    }

    fn read(&mut self, source: &Source) -> Result<(), Diagnostic> {
        let documents = documents::split(source, &mut self.warnings)?;
        let namespace = source
            .namespace()
            .or(self.asked_namespace.as_deref())
            .or(documents.release_namespace);
        namespace.map(metadata::check_namespace).transpose()?;
        self.namespace = namespace.map(String::from);
        self.sources.push(source.clone());
        for range in documents.ranges {
            let nodes = self.loader.load(source, range.clone())?;
            self.document_grants = false;
            self.document = Some(Document::new(source.span(range.clone())));
            if let Some(second) = nodes.get(1) {
                self.warnings.push(documents::ignored(second.span()));
            }
            // A top-level array can only mean its items.
            for node in nodes.first().map_or(&[][..], |node| {
                node.as_seq().unwrap_or(std::slice::from_ref(node))
            }) {
                self.document(node)?;
            }
            if self.document_grants {
                self.loader.refuse_ambiguous(source, range)?;
            }
        }
        Ok(())
    }

    fn document(&mut self, node: &Node) -> Result<(), Diagnostic> {
        if is_not_a_manifest(node) {
            return Ok(());
        }
        let Some(seam) = lints::joined_objects(node) else {
            // A file that was given by mistake may be one of values or credentials.
            let is_manifest = node.get("kind").or(node.get("apiVersion")).is_some();
            return match self.object_or_list(node, None) {
                Err(error) if !is_manifest => Err(error.without_excerpt("is not a manifest")),
                outcome => outcome,
            };
        };
        let (message, help) = (
            "two objects have no `---` between them",
            "put a line `---` above this one",
        );
        let warning = Diagnostic::warning(
            ids::DUPLICATE_KEY,
            format!("{message}, so only the last is applied"),
        );
        self.warnings.push(warning.at(seam.span()).help(help));
        self.object_or_list(node, None).map_err(|error| {
            let message = format!(
                "{message}, and together they are invalid: {}",
                error.message()
            );
            Diagnostic::error(message).at(seam.span()).help(help)
        })
    }

    fn object_or_list(&mut self, node: &Node, list: Option<Type>) -> Result<(), Diagnostic> {
        let root = Fields::of(node, "a Kubernetes object")?;
        let own = Type::of(node, root, list)?;
        let is_list =
            own.kind == "List" || (own.kind.ends_with("List") && node.get("items").is_some());
        if lints::joined_objects(node).is_none() || list.is_some() {
            lints::repeated_keys(node, &mut self.warnings);
        }
        if !is_list {
            refuse_items(node, own)?;
            self.found_object = true;
            return match own.rbac_kind(node, &self.catalog, &mut self.warnings)? {
                Some(kind) => self.rbac_object(node, kind),
                None => self.other_object(node, root, own),
            };
        }
        if list.is_some() {
            return Err(Diagnostic::error("a List cannot hold another List").at(node.span()));
        }
        root.only(&["apiVersion", "kind", "metadata", "items"])?;
        root.list("items")?
            .iter()
            .try_for_each(|item| self.object_or_list(item, Some(own)))
    }

    fn rbac_object(&mut self, node: &Node, kind: Kind) -> Result<(), Diagnostic> {
        for (_, value) in node.as_map().unwrap_or_default() {
            value.walk(&mut |node| lints::repeated_keys(node, &mut self.warnings));
        }
        self.document_grants = true;
        let mut object = decode::object(kind, node, &mut self.generated, &mut self.warnings)?;
        let is_unplaced = kind.is_namespaced() && object.namespace.is_empty();
        if is_unplaced {
            object.namespace = self.default_namespace().into();
        }
        let index = self.apply(object)?;
        if is_unplaced && self.namespace.is_none() {
            self.unplaced.push(index);
        }
        Ok(())
    }

    /// Adds `object`, or puts it in the place of an earlier one of its name. Gives its index.
    fn apply(&mut self, mut object: Object) -> Result<usize, Diagnostic> {
        keeps_role(&object, &self.base.base_policy())?;
        let entry = self
            .rbac
            .entry((object.kind, object.namespace.clone(), object.name.clone()));
        let index = entry.index();
        if let Entry::Occupied(entry) = &entry {
            let earlier = entry.get();
            let name = format!("{} `{}`", object.kind, object.name);
            let place = earlier
                .origin
                .object
                .as_ref()
                .map_or(String::new(), |span| format!(" at {span}"));
            if earlier.role_ref != object.role_ref {
                let message =
                    format!("{name} is already defined{place}, and its `roleRef` cannot change");
                return Err(Diagnostic::error(message)
                    .at_some(object.origin.role_ref.as_ref())
                    .help("rename one of the two"));
            }
            if *earlier != object {
                let message = format!("{name} is already defined{place}; this one replaces it");
                let warning = Diagnostic::warning(ids::DUPLICATE_OBJECT, message)
                    .at_some(object.origin.object.as_ref());
                self.warnings
                    .push(warning.help("the two are not merged: join them, or rename one"));
            }
            // The second apply removes a list that the first one set.
            object.origin.omits_list &= earlier.origin.omits_list;
        }
        entry.insert_entry(object);
        Ok(index)
    }

    fn other_object(&mut self, node: &Node, root: Fields, own: Type) -> Result<(), Diagnostic> {
        let (group, _) = split_api_version(own.api_version);
        if group == "kustomize.config.k8s.io" {
            return Err(Diagnostic::error(
                "this is a kustomization, which has to be rendered first",
            )
            .at(node.span())
            .help(files::pipe_in("kubectl kustomize FOLDER")));
        }
        let meta = root.mapping("metadata")?;
        let (generate_name, generated) = self.generated.next(meta)?.unzip();
        let Some(name) = meta.get(if generated.is_some() {
            "generateName"
        } else {
            "name"
        }) else {
            return Ok(());
        };
        let mut other = Other {
            api_group: group.into(),
            kind: own.kind.into(),
            resource: String::new(),
            namespace: meta.text("namespace")?.into(),
            name: generated.unwrap_or(meta.text("name")?.into()),
            generate_name,
            labels: metadata::labels(meta, "labels", &mut self.warnings)?,
            terminating: meta.get("deletionTimestamp").is_some()
                || (node
                    .get("status")
                    .and_then(|status| status.get("phase")?.as_str())
                    == Some("Terminating")),
            span: name.span().clone(),
            annotations: metadata::text_annotations(meta),
            written: self.document.clone().zip(Some(node.span().range().start)),
        };
        let default_namespace = self.default_namespace().to_owned();
        match (group, own.kind) {
            ("apiextensions.k8s.io", "CustomResourceDefinition") => {
                self.catalog.define(other::defined_resource(root)?)
            }
            (olm::GROUP, "OperatorGroup" | "ClusterServiceVersion") => {
                self.document_grants = true;
                // A bundle is built with this word where the installation's namespace will be.
                let written = metadata::namespace(meta)?.filter(|name| *name != "placeholder");
                other.namespace = written.unwrap_or(&default_namespace).into();
                if own.kind == "OperatorGroup" {
                    self.olm
                        .add_group(root, &other.namespace, &mut self.warnings)?;
                } else {
                    self.olm.add_operator(root, &other, &mut self.warnings)?;
                }
            }
            _ => {}
        }
        self.others.push((other, default_namespace));
        Ok(())
    }

    fn default_namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or("default")
    }

    fn finish(mut self) -> Result<Manifests, Diagnostic> {
        if !self.found_object && !self.sources.is_empty() {
            return Err(nothing_found(&self.sources));
        }
        let settle = |(mut other, namespace): (Other, String)| {
            other.settle(&self.catalog, &namespace);
            other
        };
        let mut others: Vec<_> = self.others.drain(..).map(settle).collect();
        for object in std::mem::take(&mut self.olm).grants(&mut others, &mut self.warnings)? {
            self.apply(object)?;
        }
        let rbac: Vec<_> = self.rbac.into_values().collect();
        let unplaced: Vec<_> = self
            .unplaced
            .iter()
            .filter_map(|index| rbac.get(*index))
            .collect();
        if self.base.reading.base.is_none() {
            lints::later_version(self.catalog.release(), &mut self.warnings);
        }
        lints::default_namespace(&unplaced, &mut self.warnings);
        lints::resources(&rbac, &self.catalog, &mut self.warnings);
        lints::helm_hooks(&rbac, &others, &mut self.warnings);
        lints::stale_role_names(&rbac, &self.base.base_policy(), &mut self.warnings);
        if rbac.is_empty() && self.found_object {
            let warning =
                Diagnostic::warning(ids::NO_RBAC, "the manifests hold no role and no binding");
            self.warnings.push(warning.help(
                "check that the RBAC files are among them, or that the chart's values turn RBAC on",
            ));
        }
        Ok(Manifests {
            reading: Reading {
                base: Some(self.base.clone().into()),
                sources: self.sources,
                namespace: self.asked_namespace,
            },
            rbac,
            others: other::without_repeats(self.base.others.into_iter().chain(others)),
            cluster: self.base.cluster,
            catalog: self.catalog,
            warnings: [self.base.warnings, self.warnings.finish()].concat(),
        })
    }
}

/// kubectl takes anything with `items` for a list, whatever its kind. kustomize does not.
fn refuse_items(node: &Node, own: Type) -> Result<(), Diagnostic> {
    let Some((key, _)) = node.entry("items") else {
        return Ok(());
    };
    let message = format!(
        "this {} has `items`, so kubectl applies those in its place",
        own.kind
    );
    Err(Diagnostic::error(message)
        .at(key.span())
        .help("write `kind: List`, or remove `items`"))
}

/// The server refuses to point a binding at another role.
fn keeps_role(object: &Object, base: &Policy) -> Result<(), Diagnostic> {
    match base.get(object.kind, &object.namespace, &object.name) {
        Some(stored) if stored.role_ref != object.role_ref => {
            let (kind, name) = (object.kind, &object.name);
            let place = stored
                .origin
                .object
                .as_ref()
                .map_or("built in", |_| "in the cluster");
            let message = format!("{kind} `{name}` is {place}, and its `roleRef` cannot change");
            Err(Diagnostic::error(message)
                .at_some(object.origin.role_ref.as_ref())
                .help("give this binding another name"))
        }
        _ => Ok(()),
    }
}

/// A document that is often kept beside manifests: a protocol, a project, or Helm's note of a pull.
fn is_not_a_manifest(node: &Node) -> bool {
    let has = |keys: [&str; 2]| keys.iter().all(|key| node.get(key).is_some());
    let only_two_keys = node.as_map().is_some_and(|entries| entries.len() == 2);
    node.get("kind").is_none()
        && (has(["protocol", "actors"])
            || has(["version", "checks"])
            || (has(["Pulled", "Digest"]) && only_two_keys))
}

fn nothing_found(sources: &[Source]) -> Diagnostic {
    match sources {
        [only] if only.name() == Source::STDIN => Diagnostic::error("no objects in standard input")
            .help("check that the command before the `|` succeeds and prints manifests"),
        [only] => Diagnostic::error(format!("no objects in `{}`", only.name())),
        _ => Diagnostic::error(format!("no objects in any of the {} files", sources.len())),
    }
}

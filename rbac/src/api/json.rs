//! The one decoder of roles and bindings, as strict as the API server, and their JSON.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rbacproof_source::yaml::Node;
use serde_json::{Map, Value, json};

use crate::{Aggregation, GROUP, Kind, Object, Requirement, RoleRef, Rule, Selector, Subject};

const METADATA_FIELDS: &[&str] = &[
    "name",
    "namespace",
    "labels",
    "annotations",
    "finalizers",
    "ownerReferences",
    "generateName",
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "managedFields",
    "selfLink",
];

/// Why some JSON is not an RBAC object.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    /// A field that the kind does not have.
    #[error("unknown field `{path}`")]
    UnknownField {
        /// The field, such as `rules[0].resourceName`.
        path: String,
        /// The fields that may stand there.
        known: &'static [&'static str],
    },
    /// A value of the wrong type.
    #[error("`{path}` must be {expected}")]
    WrongType {
        /// The field, such as `rules[0].verbs`.
        path: String,
        /// What it must be, such as `a list`.
        expected: &'static str,
    },
}

type Result<T> = std::result::Result<T, DecodeError>;

impl Object {
    /// Decodes a manifest and applies the server's defaults. `apiVersion` and `kind` are not looked
    /// at, any field may be absent or null, and the result may still fail [`Object::validate`].
    pub fn from_json(kind: Kind, manifest: &Value) -> Result<Self> {
        object(kind, &Field::root(manifest))
    }

    /// The whole manifest.
    pub fn to_json(&self) -> Value {
        let mut metadata = Map::from_iter([("name".to_owned(), json!(self.name))]);
        for (key, value) in [
            ("namespace", json!(self.namespace)),
            ("labels", json!(self.labels)),
            ("annotations", json!(self.annotations)),
            ("finalizers", json!(self.finalizers)),
            ("ownerReferences", json!(self.owner_references)),
        ] {
            if ![json!(""), json!({}), json!([])].contains(&value) {
                metadata.insert(key.into(), value);
            }
        }
        let mut manifest = json!({
            "apiVersion": format!("{GROUP}/v1"),
            "kind": self.kind.name(),
            "metadata": metadata,
        });
        if let Some(aggregation) = &self.aggregation {
            manifest["aggregationRule"] = json!(aggregation);
        }
        if self.kind.is_binding() {
            manifest["roleRef"] = json!(self.role_ref);
            manifest["subjects"] = json!(self.subjects);
        } else {
            manifest["rules"] = json!(self.rules);
        }
        manifest
    }
}

pub(crate) fn object<T: Tree>(kind: Kind, root: &Field<T>) -> Result<Object> {
    root.only(match kind {
        Kind::Role => &["apiVersion", "kind", "metadata", "rules"],
        Kind::ClusterRole => &["apiVersion", "kind", "metadata", "rules", "aggregationRule"],
        _ => &["apiVersion", "kind", "metadata", "roleRef", "subjects"],
    })?;
    let metadata = root.get("metadata");
    metadata.only(METADATA_FIELDS)?;
    let mut object = Object::new(
        kind,
        metadata.get("namespace").string()?,
        metadata.get("name").string()?,
    );
    object.labels = metadata.get("labels").map()?;
    object.annotations = metadata.get("annotations").map()?;
    object.finalizers = metadata.get("finalizers").strings()?;
    object.owner_references = metadata
        .get("ownerReferences")
        .list(|owner| Ok(owner.value.map_or(Value::Null, T::to_json)))?;
    object.rules = root.get("rules").list(rule)?;
    object.aggregation = aggregation(&root.get("aggregationRule"))?;
    object.role_ref = role_ref(&root.get("roleRef"))?;
    object.subjects = root.get("subjects").list(subject)?;
    object.origin.omits_list = root
        .get("rules")
        .value
        .or(root.get("subjects").value)
        .is_none();
    object.apply_defaults();
    Ok(object)
}

pub(crate) fn rule(field: &Field<impl Tree>) -> Result<Rule> {
    field.only(&crate::api::rule::KEYS)?;
    Ok(Rule {
        api_groups: field.get("apiGroups").strings()?,
        resources: field.get("resources").strings()?,
        resource_names: field.get("resourceNames").strings()?,
        non_resource_urls: field.get("nonResourceURLs").strings()?,
        verbs: field.get("verbs").strings()?,
    })
}

fn subject(field: &Field<impl Tree>) -> Result<Subject> {
    field.only(&["kind", "apiGroup", "name", "namespace"])?;
    Ok(Subject {
        kind: field.get("kind").string()?,
        api_group: field.get("apiGroup").string()?,
        name: field.get("name").string()?,
        namespace: field.get("namespace").string()?,
    })
}

fn role_ref(field: &Field<impl Tree>) -> Result<RoleRef> {
    field.only(&["apiGroup", "kind", "name"])?;
    Ok(RoleRef {
        api_group: field.get("apiGroup").string()?,
        kind: field.get("kind").string()?,
        name: field.get("name").string()?,
    })
}

fn aggregation(field: &Field<impl Tree>) -> Result<Option<Aggregation>> {
    field.only(&["clusterRoleSelectors"])?;
    let selectors = field.get("clusterRoleSelectors").list(selector)?;
    Ok(field.given().map(|_| Aggregation { selectors }))
}

pub(crate) fn selector(field: &Field<impl Tree>) -> Result<Selector> {
    field.only(&["matchLabels", "matchExpressions"])?;
    Ok(Selector {
        match_labels: field.get("matchLabels").map()?,
        match_expressions: field.get("matchExpressions").list(requirement)?,
    })
}

fn requirement(field: &Field<impl Tree>) -> Result<Requirement> {
    field.only(&["key", "operator", "values"])?;
    Ok(Requirement {
        key: field.get("key").string()?,
        operator: field.get("operator").string()?,
        values: field.get("values").strings()?,
    })
}

/// The way to a value, spelt out only if there is an error.
enum Path<'a> {
    Root,
    Key(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

impl Path<'_> {
    fn spell(&self) -> String {
        match self {
            Self::Root => "object".to_owned(),
            Self::Key(Self::Root, key) => (*key).to_owned(),
            Self::Key(parent, key) => format!("{}.{key}", parent.spell()),
            Self::Index(parent, index) => format!("{}[{index}]", parent.spell()),
        }
    }
}

/// What can be decoded: JSON, or YAML with its positions.
pub(crate) trait Tree: Sized {
    fn is_null(&self) -> bool;
    fn as_str(&self) -> Option<&str>;
    fn items(&self) -> Option<&[Self]>;
    fn entries(&self) -> Option<impl Iterator<Item = (Cow<'_, str>, &Self)>>;
    fn get(&self, key: &str) -> Option<&Self>;
    fn to_json(&self) -> Value;
}

impl Tree for Value {
    fn is_null(&self) -> bool {
        self.is_null()
    }
    fn as_str(&self) -> Option<&str> {
        self.as_str()
    }
    fn items(&self) -> Option<&[Self]> {
        self.as_array().map(Vec::as_slice)
    }
    fn entries(&self) -> Option<impl Iterator<Item = (Cow<'_, str>, &Self)>> {
        Some(
            self.as_object()?
                .iter()
                .map(|(key, value)| (key.into(), value)),
        )
    }
    fn get(&self, key: &str) -> Option<&Self> {
        self.get(key)
    }
    fn to_json(&self) -> Value {
        self.clone()
    }
}

impl Tree for Node {
    fn is_null(&self) -> bool {
        self.is_null()
    }
    fn as_str(&self) -> Option<&str> {
        self.as_str()
    }
    fn items(&self) -> Option<&[Self]> {
        self.as_seq()
    }
    /// `kubectl apply` does not send a field that is null.
    fn entries(&self) -> Option<impl Iterator<Item = (Cow<'_, str>, &Self)>> {
        let sent = self.as_map()?.iter().filter(|(_, value)| !value.is_null());
        Some(sent.map(|(key, value)| (key.json_key(), value)))
    }
    fn get(&self, key: &str) -> Option<&Self> {
        self.get(key)
    }
    fn to_json(&self) -> Value {
        self.to_json()
    }
}

/// A value and where it is. As in Go, null reads as the empty value of any type.
pub(crate) struct Field<'a, T> {
    value: Option<&'a T>,
    path: Path<'a>,
}

impl<'a, T: Tree> Field<'a, T> {
    pub(crate) fn root(value: &'a T) -> Self {
        let (value, path) = (Some(value), Path::Root);
        Self { value, path }
    }

    pub(crate) fn get<'b>(&'b self, key: &'b str) -> Field<'b, T> {
        Field {
            value: self.value.and_then(|value| value.get(key)),
            path: Path::Key(&self.path, key),
        }
    }

    fn given(&self) -> Option<&'a T> {
        self.value.filter(|value| !value.is_null())
    }

    /// The value as `view` sees it, or `None` if it is absent or null.
    fn typed<V>(
        &self,
        expected: &'static str,
        view: impl Fn(&'a T) -> Option<V>,
    ) -> Result<Option<V>> {
        let wrong = || DecodeError::WrongType {
            path: self.path.spell(),
            expected,
        };
        self.given()
            .map(|value| view(value).ok_or_else(wrong))
            .transpose()
    }

    fn only(&self, known: &'static [&'static str]) -> Result<()> {
        let mut entries = self.typed("a mapping", T::entries)?.into_iter().flatten();
        match entries.find(|(key, _)| !known.contains(&&**key)) {
            Some((key, _)) => Err(DecodeError::UnknownField {
                path: self.get(&key).path.spell(),
                known,
            }),
            None => Ok(()),
        }
    }

    fn map(&self) -> Result<BTreeMap<String, String>> {
        let entries = self.typed("a mapping", T::entries)?.into_iter().flatten();
        let entry = |(key, value): (Cow<str>, _)| {
            let (value, path) = (Some(value), Path::Key(&self.path, &key));
            Ok((key.to_string(), Field::<T> { value, path }.string()?))
        };
        entries.map(entry).collect()
    }

    fn string(&self) -> Result<String> {
        Ok(self
            .typed("a string", T::as_str)?
            .unwrap_or_default()
            .into())
    }

    fn strings(&self) -> Result<Vec<String>> {
        self.list(|item| item.string())
    }

    pub(crate) fn list<V>(&self, decode: impl Fn(&Field<T>) -> Result<V>) -> Result<Vec<V>> {
        let items = self.typed("a list", T::items)?.unwrap_or_default();
        // Collecting through a `Result` would leave spare capacity in every list of a large dump.
        let mut decoded = Vec::with_capacity(items.len());
        for (index, value) in items.iter().enumerate() {
            let (value, path) = (Some(value), Path::Index(&self.path, index));
            decoded.push(decode(&Field { value, path })?);
        }
        Ok(decoded)
    }
}

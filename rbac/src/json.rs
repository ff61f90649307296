//! Objects from and to JSON, as strictly as the API server decodes them.

use std::collections::BTreeMap;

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
#[non_exhaustive]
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
        let root = Field {
            value: manifest,
            path: Path::Root,
        };
        root.only(match kind {
            Kind::Role => &["apiVersion", "kind", "metadata", "rules"],
            Kind::ClusterRole => &["apiVersion", "kind", "metadata", "rules", "aggregationRule"],
            _ => &["apiVersion", "kind", "metadata", "roleRef", "subjects"],
        })?;
        let metadata = root.get("metadata");
        metadata.only(METADATA_FIELDS)?;
        let mut object = Self::new(
            kind,
            metadata.get("namespace").string()?,
            metadata.get("name").string()?,
        );
        object.labels = metadata.get("labels").map()?;
        object.annotations = metadata.get("annotations").map()?;
        object.finalizers = metadata.get("finalizers").strings()?;
        object.owner_references = metadata
            .get("ownerReferences")
            .list(|owner| Ok(owner.value.clone()))?;
        object.rules = root.get("rules").list(rule)?;
        object.aggregation = aggregation(&root.get("aggregationRule"))?;
        object.role_ref = role_ref(&root.get("roleRef"))?;
        object.subjects = root.get("subjects").list(subject)?;
        object.origin.omits_list = manifest.get("rules").or(manifest.get("subjects")).is_none();
        object.apply_defaults();
        Ok(object)
    }

    /// The whole manifest.
    pub fn to_json(&self) -> Value {
        let mut metadata = Map::from_iter([("name".to_owned(), json!(self.name))]);
        for (key, is_empty, value) in [
            (
                "namespace",
                self.namespace.is_empty(),
                json!(self.namespace),
            ),
            ("labels", self.labels.is_empty(), json!(self.labels)),
            (
                "annotations",
                self.annotations.is_empty(),
                json!(self.annotations),
            ),
            (
                "finalizers",
                self.finalizers.is_empty(),
                json!(self.finalizers),
            ),
            (
                "ownerReferences",
                self.owner_references.is_empty(),
                json!(self.owner_references),
            ),
        ] {
            if !is_empty {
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

fn rule(field: &Field) -> Result<Rule> {
    field.only(&crate::rule::KEYS)?;
    Ok(Rule {
        api_groups: field.get("apiGroups").strings()?,
        resources: field.get("resources").strings()?,
        resource_names: field.get("resourceNames").strings()?,
        non_resource_urls: field.get("nonResourceURLs").strings()?,
        verbs: field.get("verbs").strings()?,
    })
}

fn subject(field: &Field) -> Result<Subject> {
    field.only(&["kind", "apiGroup", "name", "namespace"])?;
    Ok(Subject {
        kind: field.get("kind").string()?,
        api_group: field.get("apiGroup").string()?,
        name: field.get("name").string()?,
        namespace: field.get("namespace").string()?,
    })
}

fn role_ref(field: &Field) -> Result<RoleRef> {
    field.only(&["apiGroup", "kind", "name"])?;
    Ok(RoleRef {
        api_group: field.get("apiGroup").string()?,
        kind: field.get("kind").string()?,
        name: field.get("name").string()?,
    })
}

fn aggregation(field: &Field) -> Result<Option<Aggregation>> {
    field.only(&["clusterRoleSelectors"])?;
    let selectors = field.get("clusterRoleSelectors").list(selector)?;
    Ok((!field.value.is_null()).then_some(Aggregation { selectors }))
}

fn selector(field: &Field) -> Result<Selector> {
    field.only(&["matchLabels", "matchExpressions"])?;
    Ok(Selector {
        match_labels: field.get("matchLabels").map()?,
        match_expressions: field.get("matchExpressions").list(requirement)?,
    })
}

fn requirement(field: &Field) -> Result<Requirement> {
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

/// A value and where it is. As in Go, null reads as the empty value of any type.
struct Field<'a> {
    value: &'a Value,
    path: Path<'a>,
}

impl Field<'_> {
    fn get<'a>(&'a self, key: &'a str) -> Field<'a> {
        Field {
            value: &self.value[key],
            path: Path::Key(&self.path, key),
        }
    }

    fn wrong_type<T>(&self, expected: &'static str) -> Result<T> {
        Err(DecodeError::WrongType {
            path: self.path.spell(),
            expected,
        })
    }

    fn keys(&self) -> Result<impl Iterator<Item = &String>> {
        match self.value {
            Value::Null | Value::Object(_) => {
                Ok(self.value.as_object().into_iter().flat_map(Map::keys))
            }
            _ => self.wrong_type("a mapping"),
        }
    }

    fn only(&self, known: &'static [&'static str]) -> Result<()> {
        match self.keys()?.find(|key| !known.contains(&key.as_str())) {
            Some(key) => Err(DecodeError::UnknownField {
                path: self.get(key).path.spell(),
                known,
            }),
            None => Ok(()),
        }
    }

    fn map(&self) -> Result<BTreeMap<String, String>> {
        self.keys()?
            .map(|key| Ok((key.clone(), self.get(key).string()?)))
            .collect()
    }

    fn string(&self) -> Result<String> {
        match self.value {
            Value::Null => Ok(String::new()),
            Value::String(text) => Ok(text.clone()),
            _ => self.wrong_type("a string"),
        }
    }

    fn strings(&self) -> Result<Vec<String>> {
        self.list(|item| item.string())
    }

    fn list<T>(&self, decode: impl Fn(&Field) -> Result<T>) -> Result<Vec<T>> {
        match self.value {
            Value::Null => Ok(Vec::new()),
            Value::Array(items) => items
                .iter()
                .enumerate()
                .map(|(index, value)| {
                    decode(&Field {
                        value,
                        path: Path::Index(&self.path, index),
                    })
                })
                .collect(),
            _ => self.wrong_type("a list"),
        }
    }
}

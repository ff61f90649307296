//! The API server's validation of RBAC objects, with its messages.

use serde_json::json;

use crate::subject::{SERVICE_ACCOUNT, USER, USER_GROUP};
use crate::wording::{go_json, join, quote};
use crate::{GROUP, Kind, Object, RoleRef, Rule, Status, Subject};

const SUBDOMAIN: &str = "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric \
    characters, '-' or '.', and must start and end with an alphanumeric character (e.g. \
    'example.com', regex used for validation is \
    '[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*')";

/// One reason why the API server rejects an object.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field}: {text}")]
#[non_exhaustive]
pub struct FieldError {
    /// The field, such as `rules[0].verbs`.
    pub field: String,
    /// What is wrong with it, in the server's words.
    pub text: String,
}

impl Object {
    /// The 422 with which the server would reject this as a new object, if it would.
    pub fn validate(&self) -> Result<(), Status> {
        self.validate_over(None)
    }

    /// The errors behind [`Object::validate`], one by one.
    pub fn field_errors(&self) -> Vec<FieldError> {
        Errors::of(self).0
    }

    pub(crate) fn validate_over(&self, old: Option<&Object>) -> Result<(), Status> {
        let mut errors = Errors::of(self);
        if old.is_some_and(|old| old.role_ref != self.role_ref) {
            let RoleRef {
                api_group,
                kind,
                name,
            } = &self.role_ref;
            let value = go_json(&json!({"APIGroup": api_group, "Kind": kind, "Name": name}));
            errors.invalid("roleRef", &value, "cannot change roleRef");
        }
        match join(errors.0.iter().map(FieldError::to_string)) {
            None => Ok(()),
            Some(errors) => Err(Status::new(
                422,
                format!(
                    "{}.{GROUP} {} is invalid: {errors}",
                    self.kind,
                    quote(&self.name)
                ),
            )),
        }
    }
}

struct Errors(Vec<FieldError>);

impl Errors {
    fn of(object: &Object) -> Self {
        let mut errors = Self(Vec::new());
        if object.name.is_empty() {
            errors.required("metadata.name", "name or generateName is required");
        }
        errors.path_segment("metadata.name", &object.name);
        for (index, rule) in object.rules.iter().enumerate() {
            errors.rule(index, rule, object.kind);
        }
        if object.aggregation.is_some() && object.selectors().is_empty() {
            errors.required(
                "aggregationRule.clusterRoleSelectors",
                "at least one clusterRoleSelector required if aggregationRule is non-nil",
            );
        }
        if object.kind.is_binding() {
            errors.role_ref(&object.role_ref, object.kind);
        }
        for (index, subject) in object.subjects.iter().enumerate() {
            errors.subject(index, subject, object.kind);
        }
        errors
    }

    fn rule(&mut self, index: usize, rule: &Rule, kind: Kind) {
        let field = |name| format!("rules[{index}].{name}");
        if rule.verbs.is_empty() {
            self.required(&field("verbs"), "verbs must contain at least one value");
        }
        if rule.non_resource_urls.is_empty() {
            if rule.api_groups.is_empty() {
                let why = "resource rules must supply at least one api group";
                self.required(&field("apiGroups"), why);
            }
            if rule.resources.is_empty() {
                let why = "resource rules must supply at least one resource";
                self.required(&field("resources"), why);
            }
            return;
        }
        let (field, urls) = (
            field("nonResourceURLs"),
            go_json(&json!(rule.non_resource_urls)),
        );
        if kind.is_namespaced() {
            self.invalid(
                &field,
                &urls,
                "namespaced rules cannot apply to non-resource URLs",
            );
        }
        if rule.api_groups.len() + rule.resources.len() + rule.resource_names.len() > 0 {
            let why = "rules cannot apply to both regular resources and non-resource URLs";
            self.invalid(&field, &urls, why);
        }
    }

    fn role_ref(&mut self, role_ref: &RoleRef, kind: Kind) {
        self.one_of("roleRef.apiGroup", &role_ref.api_group, &[GROUP]);
        let kinds: &[&str] = if kind.is_namespaced() {
            &["Role", "ClusterRole"]
        } else {
            &["ClusterRole"]
        };
        self.one_of("roleRef.kind", &role_ref.kind, kinds);
        if role_ref.name.is_empty() {
            self.required("roleRef.name", "");
        }
        self.path_segment("roleRef.name", &role_ref.name);
    }

    fn subject(&mut self, index: usize, subject: &Subject, kind: Kind) {
        let field = |name| format!("subjects[{index}].{name}");
        if subject.name.is_empty() {
            self.required(&field("name"), "");
        }
        match subject.kind.as_str() {
            USER | USER_GROUP => self.one_of(&field("apiGroup"), &subject.api_group, &[GROUP]),
            SERVICE_ACCOUNT => {
                if !subject.name.is_empty() && !is_subdomain(&subject.name) {
                    self.invalid(&field("name"), &quote(&subject.name), SUBDOMAIN);
                }
                self.one_of(&field("apiGroup"), &subject.api_group, &[""]);
                if subject.namespace.is_empty() && !kind.is_namespaced() {
                    self.required(&field("namespace"), "");
                }
            }
            other => self.one_of(&field("kind"), other, &[SERVICE_ACCOUNT, USER, USER_GROUP]),
        }
    }

    fn path_segment(&mut self, field: &str, name: &str) {
        if matches!(name, "." | "..") {
            self.invalid(field, &quote(name), &format!("may not be '{name}'"));
        }
        for c in ['/', '%'].into_iter().filter(|&c| name.contains(c)) {
            self.invalid(field, &quote(name), &format!("may not contain '{c}'"));
        }
    }

    fn one_of(&mut self, field: &str, value: &str, supported: &[&str]) {
        if !supported.contains(&value) {
            let (value, supported) = (
                quote(value),
                Vec::from_iter(supported.iter().map(|s| quote(s))),
            );
            self.push(
                field,
                format!(
                    "Unsupported value: {value}: supported values: {}",
                    supported.join(", ")
                ),
            );
        }
    }

    fn required(&mut self, field: &str, why: &str) {
        let separator = if why.is_empty() { "" } else { ": " };
        self.push(field, format!("Required value{separator}{why}"));
    }

    fn invalid(&mut self, field: &str, value: &str, why: &str) {
        self.push(field, format!("Invalid value: {value}: {why}"));
    }

    fn push(&mut self, field: &str, text: String) {
        self.0.push(FieldError {
            field: field.to_owned(),
            text,
        });
    }
}

pub(crate) fn is_subdomain(name: &str) -> bool {
    let alphanumeric = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    name.split('.').all(|label| {
        label.starts_with(alphanumeric)
            && label.ends_with(alphanumeric)
            && label.chars().all(|c| alphanumeric(c) || c == '-')
    })
}

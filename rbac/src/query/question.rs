//! From kubectl's arguments to the request that the authorizer would see.

use rbacproof_source::{Diagnostic, closest, ids};

use crate::api::rule::CALL_VERBS;
use crate::{Catalog, GROUP, Object, Policy, Request, Resource, Rule};

const URL_VERBS: [&str; 7] = ["get", "head", "post", "put", "patch", "delete", "options"];
/// Rules name these, but discovery does not list them. Group, then resource.
const UNLISTED: [(&str, &str); 9] = [
    ("", "users"),
    ("", "groups"),
    ("authentication.k8s.io", "groups"),
    ("authentication.k8s.io", "nodes"),
    ("authentication.k8s.io", "serviceaccounts"),
    ("authentication.k8s.io", "users"),
    ("authentication.k8s.io", "uids"),
    ("authentication.k8s.io", "userextras"),
    ("certificates.k8s.io", "signers"),
];

/// Where a question is asked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Scope<'a> {
    /// Not said, which means the namespace `default`.
    #[default]
    Default,
    /// `-n`.
    Namespace(&'a str),
    /// `-A`: at the cluster scope, and so in every namespace.
    All,
}

impl<'a> Scope<'a> {
    /// The namespace, or empty for the cluster scope.
    pub fn namespace(self) -> &'a str {
        match self {
            Self::Default => "default",
            Self::Namespace(namespace) => namespace,
            Self::All => "",
        }
    }
}

/// The arguments of `kubectl auth can-i`.
#[derive(Clone, Copy, Debug)]
pub struct Question<'a> {
    /// The verb.
    pub verb: &'a str,
    /// `TYPE`, `TYPE/NAME` or `/url`.
    pub target: &'a str,
    /// `--subresource`.
    pub subresource: Option<&'a str>,
    /// `-n` or `-A`.
    pub scope: Scope<'a>,
}

impl Question<'_> {
    /// The request that the question stands for, and warnings about what looks like a mistake.
    /// `policy` only serves to tell a custom resource or verb from a misspelt one.
    ///
    /// It is an error if no real request is like that, since the answer would say nothing.
    pub fn request(
        &self,
        catalog: &Catalog,
        policy: &Policy,
    ) -> Result<(Request, Vec<Diagnostic>), Diagnostic> {
        if self.verb.is_empty() {
            return Err(Diagnostic::error("the verb is empty"));
        }
        if self.target.starts_with('/') {
            if self.subresource.is_some() {
                return Err(Diagnostic::error(
                    "a non-resource URL has no `--subresource`",
                ));
            }
            let warnings = Vec::from_iter(self.unknown_verb(&URL_VERBS));
            return Ok((Request::url(self.verb, self.target), warnings));
        }
        let (word, name) = self.target.split_once('/').unwrap_or((self.target, ""));
        if word.is_empty() || word.starts_with('.') {
            return Err(
                Diagnostic::error(format!("`{}` names no resource", self.target))
                    .help("write it as `pods`, `deployments.apps/web` or `/healthz`"),
            );
        }

        refuse_misspelt_verb(self.verb, policy)?;
        let mut warnings = Vec::from_iter(self.unknown_verb(&Vec::from_iter(Rule::known_verbs())));
        let known = catalog.resolve(word);
        let mut request = match known {
            Some(known) => Request::resource(self.verb, &known.group, &known.plural),
            None => {
                let word = word.to_lowercase();
                let (resource, group) = word.split_once('.').unwrap_or((&word, ""));
                warnings.extend(unknown_resource(group, resource, catalog, policy)?);
                Request::resource(self.verb, group, resource)
            }
        };
        request = request.named(name).in_namespace(self.scope.namespace());
        if let Some(known) = known {
            warnings.extend(self.place_cluster_scoped(&mut request, known));
        }
        match self.subresource {
            Some("") => {}
            Some(subresource) => request.resource = format!("{}/{subresource}", request.resource),
            None => warnings.extend(self.name_is_subresource(word, name, known)),
        }
        let is_plain_create = self.verb == "create" && !request.resource.contains('/');
        if is_plain_create && known.is_some() && !name.is_empty() {
            request.name.clear();
            let message = "the authorizer does not see the name of a new object, so it is ignored";
            let help = format!("for the same answer, ask `create {word}`");
            let warning = Diagnostic::warning(ids::NAMED_CREATE, message).help(help);
            if !names_subresource(name, known) {
                warnings.push(warning);
            }
        }
        Ok((request, warnings))
    }

    fn unknown_verb(&self, known: &[&str]) -> Option<Diagnostic> {
        (self.verb != "*" && !known.contains(&self.verb)).then(|| {
            let message = format!(
                "Kubernetes itself never asks about the verb `{}` here",
                self.verb
            );
            Diagnostic::warning(ids::UNKNOWN_VERB, message).suggest(self.verb, known)
        })
    }

    /// kubectl asks in the current namespace whatever the resource, and so can say yes to a call
    /// that the server refuses. `bind` and `use` really are asked in a namespace.
    fn place_cluster_scoped(&self, request: &mut Request, known: &Resource) -> Option<Diagnostic> {
        if known.namespaced || !CALL_VERBS.contains(&self.verb) {
            return None;
        }
        let is_own_scope = (known.group.as_str(), known.plural.as_str()) == ("", "namespaces")
            && matches!(self.verb, "get" | "update" | "patch" | "delete");
        request.namespace = if is_own_scope {
            request.name.clone()
        } else {
            String::new()
        };
        matches!(self.scope, Scope::Namespace(asked) if asked != request.namespace).then(|| {
            let message = format!(
                "`{}` are not in a namespace, so `-n` is ignored",
                known.plural
            );
            Diagnostic::warning(ids::CLUSTER_SCOPED, message)
        })
    }

    fn name_is_subresource(
        &self,
        word: &str,
        name: &str,
        known: Option<&Resource>,
    ) -> Option<Diagnostic> {
        names_subresource(name, known).then(|| {
            let message = format!("`{}` asks about an object named `{name}`", self.target);
            let help = format!("for the subresource, write `{word} --subresource {name}`");
            Diagnostic::warning(ids::NAME_IS_SUBRESOURCE, message).help(help)
        })
    }
}

fn names_subresource(name: &str, known: Option<&Resource>) -> bool {
    known.is_some_and(|known| known.subresources.iter().any(|own| own == name))
}

/// An add-on may have a verb of its own: a rule that names it is evidence enough.
fn refuse_misspelt_verb(verb: &str, policy: &Policy) -> Result<(), Diagnostic> {
    let mut rules = policy.entries().flat_map(|entry| &entry.written().rules);
    match crate::misspelt_verb(verb) {
        Some(help) if !rules.any(|rule| rule.verbs.iter().any(|own| own == verb)) => {
            Err(Diagnostic::error(format!("no request has the verb `{verb}`")).help(help))
        }
        _ => Ok(()),
    }
}

/// The objects that `TYPE` or `TYPE/NAME` stands for, or all of them without a target.
pub fn select(objects: &[Object], target: Option<&str>, catalog: &Catalog) -> Vec<Object> {
    let Some(target) = target else {
        return objects.to_vec();
    };
    let (word, name) = target.split_once('/').unwrap_or((target, ""));
    let resource = catalog
        .resolve(word)
        .filter(|resource| resource.group == GROUP);
    (objects.iter())
        .filter(|object| resource.is_some_and(|resource| resource.plural == object.kind.resource()))
        .filter(|object| name.is_empty() || object.name == name)
        .cloned()
        .collect()
}

/// A custom resource needs no definition here: a rule that names it is evidence enough.
fn unknown_resource(
    group: &str,
    resource: &str,
    catalog: &Catalog,
    policy: &Policy,
) -> Result<Option<Diagnostic>, Diagnostic> {
    if resource == "*" || group == "*" || UNLISTED.contains(&(group, resource)) {
        return Ok(None);
    }
    let rules = policy.entries().flat_map(|entry| &entry.written().rules);
    let groups: Vec<_> = rules
        .filter(|rule| {
            rule.resources
                .iter()
                .any(|own| own.split('/').next() == Some(resource))
        })
        .flat_map(|rule| &rule.api_groups)
        .collect();
    if groups.iter().any(|own| *own == group) {
        return Ok(None);
    }
    let place = if group.is_empty() {
        "the core API group".into()
    } else {
        format!("API group `{group}`")
    };
    let message = format!("no resource `{resource}` is known in {place}");
    let meant = match groups.iter().find(|own| **own != "*") {
        Some(group) => Some(
            format!("{resource}.{group}")
                .trim_end_matches('.')
                .to_owned(),
        ),
        None => closest(resource, catalog.iter().map(|known| &known.plural)).map(str::to_owned),
    };
    let help = match meant {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "write a custom resource as `plural.group`, or add its definition to the manifests"
            .into(),
    };
    // The API group of a CustomResourceDefinition has a dot, so none can supply this resource.
    if !group.contains('.') {
        return Err(Diagnostic::error(message).help(help));
    }
    let warning = Diagnostic::warning(ids::UNKNOWN_RESOURCE, message);
    Ok(Some(warning.help(help)))
}

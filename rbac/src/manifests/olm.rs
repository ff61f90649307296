//! The grants that the Operator Lifecycle Manager makes from a ClusterServiceVersion.
//!
//! Follows `ensureRBACInTargetNamespace` and `ensureSingletonRBAC` in OLM's `operatorgroup.go`.
//! OLM's own names for the objects end in a hash; these end in a count.

use std::collections::BTreeMap;

use super::fields::Fields;
use super::warnings::Warnings;
use super::{Other, decode, metadata};
use crate::api::json;
use crate::api::subject::SERVICE_ACCOUNT;
use crate::policy::coverage::gap;
use crate::policy::validation::syntax;
use crate::{Kind, Object, Resource, RoleRef, Rule, Selector, Subject};
use rbacproof_source::yaml::Node;
use rbacproof_source::{Diagnostic, Span, ids};

pub(super) const GROUP: &str = "operators.coreos.com";

/// The most list entries that copies of roles in target namespaces may hold together.
const MAX_COPIED_ENTRIES: usize = 5_000_000;

/// The ClusterServiceVersions and OperatorGroups read so far.
#[derive(Default)]
pub(super) struct Olm {
    operators: Vec<Operator>,
    /// By the namespace of the OperatorGroup.
    groups: BTreeMap<String, Targets>,
}

struct Operator {
    namespace: String,
    span: Span,
    permissions: Vec<Permission>,
    cluster_permissions: Vec<Permission>,
    /// What the ClusterServiceVersion itself says, for when there is no OperatorGroup.
    targets: Option<Targets>,
}

/// One ServiceAccount's rules, as a role that is yet to be placed.
struct Permission {
    account: String,
    account_span: Span,
    role: Object,
}

enum Targets {
    All,
    Named(Vec<String>),
    Selected(Selector),
}

impl Olm {
    /// Reads an OperatorGroup.
    pub(super) fn add_group(
        &mut self,
        root: Fields,
        namespace: &str,
        warnings: &mut Warnings,
    ) -> Result<(), Diagnostic> {
        let spec = root.mapping("spec")?;
        let names = spec.strings("targetNamespaces")?;
        let selector = spec
            .get("selector")
            .map(|node| decode::selector(node, warnings));
        let selector = selector.transpose()?.unwrap_or_default();
        let targets = if !names.is_empty() {
            Targets::named(names).map_err(|error| spec.point_at(error))?
        } else if selector == Selector::default() {
            Targets::All
        } else {
            Targets::Selected(selector)
        };
        self.groups.insert(namespace.into(), targets);
        Ok(())
    }

    /// Reads a ClusterServiceVersion.
    pub(super) fn add_operator(
        &mut self,
        root: Fields,
        csv: &Other,
        warnings: &mut Warnings,
    ) -> Result<(), Diagnostic> {
        // OLM leaves a copy in each target namespace, as a notice. It grants nothing.
        if csv.labels.contains_key("olm.copiedFrom")
            || root.mapping("status")?.text("reason")? == "Copied"
        {
            return Ok(());
        }
        let install = root.mapping("spec")?.mapping("install")?.mapping("spec")?;
        let mut count = 0;
        let mut read = |key, kind| {
            let entries = install.list(key)?.iter().map(|entry| {
                count += 1;
                Permission::read(entry, kind, (&csv.name, count), warnings)
            });
            entries.collect::<Result<Vec<_>, _>>()
        };
        self.operators.push(Operator {
            namespace: csv.namespace.clone(),
            span: csv.span.clone(),
            permissions: read("permissions", Kind::Role)?,
            cluster_permissions: read("clusterPermissions", Kind::ClusterRole)?,
            targets: Targets::of_operator(root)?,
        });
        Ok(())
    }

    /// The roles and bindings of every operator. Its ServiceAccounts are added to `others`.
    pub(super) fn grants(
        self,
        others: &mut Vec<Other>,
        warnings: &mut Warnings,
    ) -> Result<Vec<Object>, Diagnostic> {
        let (mut objects, mut accounts, mut copied) = (Vec::new(), Vec::new(), 0);
        for operator in &self.operators {
            let home = operator.namespace.as_str();
            let targets = self.groups.get(home).or(operator.targets.as_ref());
            let mut namespaces = operator.target_namespaces(targets, others, warnings);
            namespaces.insert(0, home);
            let namespaces: indexmap::IndexSet<_> = namespaces.into_iter().collect();
            for permission in &operator.permissions {
                copied += permission.size() * namespaces.len();
                if copied > MAX_COPIED_ENTRIES {
                    let message = format!(
                        "copying these permissions to every target namespace passes the limit of {MAX_COPIED_ENTRIES} entries"
                    );
                    return Err(Diagnostic::error(message).at(&operator.span));
                }
                for namespace in &namespaces {
                    objects.extend(permission.grant(namespace, home));
                }
            }
            if matches!(targets, Some(Targets::All)) && !operator.holds_permissions_everywhere() {
                for permission in &operator.permissions {
                    let [mut role, binding] = permission.grant("", home);
                    role.rules.push(view_namespaces());
                    objects.extend([role, binding]);
                }
            }
            for permission in &operator.cluster_permissions {
                objects.extend(permission.grant("", home));
            }
            let all = operator
                .permissions
                .iter()
                .chain(&operator.cluster_permissions);
            accounts.extend(all.map(|permission| permission.service_account(home)));
        }
        others.extend(accounts);
        Ok(objects)
    }
}

impl Operator {
    fn target_namespaces<'a>(
        &self,
        targets: Option<&'a Targets>,
        others: &'a [Other],
        warnings: &mut Warnings,
    ) -> Vec<&'a str> {
        let mut warn = |message: String, help: &str| {
            if !self.permissions.is_empty() {
                warnings.push(
                    Diagnostic::warning(ids::OLM_TARGET_NAMESPACES, message)
                        .at(&self.span)
                        .help(help),
                );
            }
        };
        match targets {
            Some(Targets::All) => Vec::new(),
            Some(Targets::Named(names)) => names.iter().map(String::as_str).collect(),
            Some(Targets::Selected(selector)) => {
                let message = "the OperatorGroup's selector is matched only against the namespaces in the manifests";
                warn(
                    message.into(),
                    "OLM also grants `permissions` in a namespace that matches later",
                );
                let declared = others.iter().filter(|other| other.is_namespace());
                declared
                    .filter(|other| selector.matches(&other.labels))
                    .map(|other| other.name.as_str())
                    .collect()
            }
            None => {
                let home = &self.namespace;
                let message = format!(
                    "there is no OperatorGroup in `{home}`, so `permissions` are granted only there"
                );
                warn(
                    message,
                    "add the OperatorGroup to the manifests; one with no `spec` targets all namespaces",
                );
                Vec::new()
            }
        }
    }

    /// If so, OLM has no reason to lift `permissions` to cluster scope.
    fn holds_permissions_everywhere(&self) -> bool {
        let held = rules_by_account(&self.cluster_permissions);
        rules_by_account(&self.permissions)
            .into_iter()
            .all(|(account, wanted)| {
                let gap = gap(held.get(account).map_or(&[], Vec::as_slice), wanted);
                // In doubt, grant less.
                gap.atoms.is_empty() || gap.undecided
            })
    }
}

fn rules_by_account(permissions: &[Permission]) -> BTreeMap<&str, Vec<&Rule>> {
    let mut rules = BTreeMap::<_, Vec<_>>::new();
    for permission in permissions {
        rules
            .entry(permission.account.as_str())
            .or_default()
            .extend(&permission.role.rules);
    }
    rules
}

impl Permission {
    fn read(
        node: &Node,
        kind: Kind,
        (csv, count): (&str, usize),
        warnings: &mut Warnings,
    ) -> Result<Self, Diagnostic> {
        let entry = Fields::of(node, "a permission")?.only(&["serviceAccountName", "rules"])?;
        let account = entry.text("serviceAccountName")?;
        let Some(account_node) = entry
            .get("serviceAccountName")
            .filter(|_| !account.is_empty())
        else {
            return Err(
                Diagnostic::error("this permission has no `serviceAccountName`").at(node.span()),
            );
        };
        if let Some(rule) = syntax::subdomain(account).first() {
            return Err(
                metadata::invalid(account, "ServiceAccount name", rule).at(account_node.span())
            );
        }
        let mut role = Object::new(kind, "", format!("{csv}-{account}-{count}"));
        role.origin.object = Some(node.span().clone());
        role.rules = decode::placed(node, |entry| entry.get("rules").list(json::rule))?;
        decode::note_rules(&mut role, entry, warnings)?;
        decode::validate(&role, node)?;
        Ok(Self {
            account: account.into(),
            account_span: account_node.span().clone(),
            role,
        })
    }

    fn size(&self) -> usize {
        let lists = self.role.rules.iter().flat_map(|rule| {
            [
                &rule.api_groups,
                &rule.resources,
                &rule.resource_names,
                &rule.verbs,
            ]
        });
        // The size is weighted: a long entry counts as several short ones, and an empty role with its binding
        // has a fixed cost.
        16 + lists
            .flatten()
            .map(|entry| 1 + entry.len() / 32)
            .sum::<usize>()
    }

    /// A role and its binding in `namespace`, or at cluster scope if that is empty.
    fn grant(&self, namespace: &str, home: &str) -> [Object; 2] {
        let (role_kind, binding_kind, name) = if namespace.is_empty() {
            // Two installations of one operator each have their own.
            (
                Kind::ClusterRole,
                Kind::ClusterRoleBinding,
                format!("{}-{home}", self.role.name),
            )
        } else if namespace == home {
            (Kind::Role, Kind::RoleBinding, self.role.name.clone())
        } else {
            (
                Kind::Role,
                Kind::RoleBinding,
                format!("{}-{home}", self.role.name),
            )
        };
        let mut role = Object::new(role_kind, namespace, &name);
        role.rules.clone_from(&self.role.rules);
        role.origin = self.role.origin.clone();
        let mut binding = Object::new(binding_kind, namespace, &name);
        binding.role_ref = RoleRef::new(role_kind, name);
        binding.subjects = vec![Subject {
            kind: SERVICE_ACCOUNT.into(),
            api_group: String::new(),
            name: self.account.clone(),
            namespace: home.into(),
        }];
        binding.origin.object = Some(self.account_span.clone());
        [role, binding]
    }

    fn service_account(&self, home: &str) -> Other {
        let accounts = Resource::new("", "v1", "serviceaccounts", SERVICE_ACCOUNT);
        Other::new(&accounts, home, &self.account, self.account_span.clone())
    }
}

impl Targets {
    /// To OLM the empty name alone means every namespace.
    fn named(names: Vec<String>) -> Result<Self, Diagnostic> {
        if names == [""] {
            return Ok(Self::All);
        }
        names
            .iter()
            .try_for_each(|name| metadata::check_namespace(name))?;
        Ok(Self::Named(names))
    }

    /// From the annotation on an installed operator, or else from an only way to install it.
    fn of_operator(root: Fields) -> Result<Option<Self>, Diagnostic> {
        let annotations = root.mapping("metadata")?.mapping("annotations")?;
        if let Some(node) = annotations.get("olm.targetNamespaces") {
            let names = annotations.text("olm.targetNamespaces")?.split(',');
            return Self::named(names.map(String::from).collect())
                .map(Some)
                .map_err(|error| error.at(node.span()));
        }
        let mut supported = Vec::new();
        for mode in root.mapping("spec")?.mappings("installModes")? {
            if mode.get("supported").and_then(Node::as_bool) == Some(true) {
                supported.push(mode.text("type")?);
            }
        }
        Ok(match supported[..] {
            ["AllNamespaces"] => Some(Self::All),
            ["OwnNamespace"] => Some(Self::Named(Vec::new())),
            _ => None,
        })
    }
}

/// What OLM adds to each role that it lifts to cluster scope.
fn view_namespaces() -> Rule {
    Rule {
        api_groups: vec![String::new()],
        resources: vec!["namespaces".into()],
        verbs: ["get", "list", "watch"].map(String::from).into(),
        ..Rule::default()
    }
}

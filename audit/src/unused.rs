//! Grants to a protocol's actors that it has no use for.
//!
//! A grant is used if it matches anything that a step asks for, even where another grant would do.
//! So all the unused ones can go at once, and every call gets the answer that it got before.

use std::collections::BTreeSet;

use rbacproof_model::{Model, RequiredRule};
use rbacproof_properties::{Exploration, Options, reached_steps};
use rbacproof_rbac::{Object, Policy, Request, Rule, User};
use rbacproof_source::{Diagnostic, Span, digest};
use rustc_hash::FxHashSet;

use super::finding::slug;
use super::holder::{is_default, role_of};
use super::{Finding, Substance, Unused};

pub(crate) fn findings(
    model: &Model,
    options: &Options,
) -> Result<(Vec<Finding>, Exploration), Diagnostic> {
    let (reached, exploration) = reached_steps(model, options)?;
    let usage = Usage {
        required_rules: model.required_rules(),
        reached,
    };
    let policy = &model.setup().policy;
    let users: BTreeSet<_> = model.users().filter(|user| !user.is_master()).collect();
    let findings = policy.objects().filter_map(|binding| {
        let mut users = users.iter();
        let user = users
            .find(|user| binding.names(user) && !is_default(policy.release(), binding, user))?;
        let role = role_of(policy, binding)?;
        let grants = usage.unused(user, binding, role);
        (!grants.is_empty()).then(|| Finding {
            id: id(user, binding, &grants),
            user: user.name().to_owned(),
            substance: Substance::Unused {
                binding: binding.to_string(),
                role: role.to_string(),
                shared: is_shared(policy, role, user),
                grants,
            },
        })
    });
    Ok((findings.collect(), exploration))
}

struct Usage {
    required_rules: Vec<RequiredRule>,
    reached: Option<FxHashSet<usize>>,
}

impl Usage {
    fn unused(&self, user: &User, binding: &Object, role: &Object) -> Vec<Unused> {
        // The binding may serve other actors too.
        let required_rules: Vec<_> = (self.required_rules.iter())
            .filter(|it| binding.counts_in(&it.namespace) && binding.names(&it.user))
            .collect();
        let mut seen = FxHashSet::default();
        let mut unused = Vec::new();
        for (index, rule) in role.rules.iter().enumerate() {
            let span = role.origin.rule(index).or(binding.origin.object.as_ref());
            let rules = std::slice::from_ref(rule);
            for permission in Policy::empty().uncovered(user, &binding.namespace, rules) {
                if seen.insert(permission.clone()) {
                    unused.extend(self.judge(permission, span, &required_rules));
                }
            }
        }
        unused
    }

    fn judge(
        &self,
        permission: Request,
        span: Option<&Span>,
        required_rules: &[&RequiredRule],
    ) -> Option<Unused> {
        let (mut needed, mut unreached) = (BTreeSet::new(), None);
        for required_rule in required_rules {
            let Some(part) = overlap(&permission, &required_rule.rule) else {
                continue;
            };
            if !self.is_reached(required_rule) {
                unreached = unreached.or(required_rule.step.clone());
            } else if part.allows(&permission) {
                return None;
            } else {
                needed.insert(part);
            }
        }
        Some(Unused {
            permission,
            span: span.cloned(),
            needed: needed.into_iter().collect(),
            unreached,
        })
    }

    fn is_reached(&self, required_rule: &RequiredRule) -> bool {
        let known = self.reached.as_ref().zip(required_rule.step.as_ref());
        known.is_none_or(|(reached, step)| reached.contains(&step.range().start))
    }
}

/// The part of `wanted` that the permission covers, for any name. A rule's lists are independent,
/// so each can be tried by itself.
fn overlap(permission: &Request, wanted: &Rule) -> Option<Rule> {
    let granted = permission.to_rule();
    let covered = |list: &[String], field: fn(&mut Request) -> &mut String| {
        let is_covered = |word: &&String| {
            let mut request = permission.clone();
            field(&mut request).clone_from(word);
            granted.allows(&request)
        };
        let words: Vec<_> = list.iter().filter(is_covered).cloned().collect();
        (!words.is_empty()).then_some(words)
    };
    let mut part = Rule {
        verbs: covered(&wanted.verbs, |it| &mut it.verb)?,
        ..Rule::default()
    };
    if permission.is_url() {
        part.non_resource_urls = covered(&wanted.non_resource_urls, |it| &mut it.url)?;
        return Some(part);
    }
    part.api_groups = covered(&wanted.api_groups, |it| &mut it.api_group)?;
    part.resources = covered(&wanted.resources, |it| &mut it.resource)?;
    let name = &permission.name;
    (name.is_empty() || wanted.resource_names.contains(name)).then_some(part)
}

/// Whether the role is built in, or bound to a group or to another user.
fn is_shared(policy: &Policy, role: &Object, user: &User) -> bool {
    let is_built_in = (policy
        .release()
        .policy()
        .get(role.kind, &role.namespace, &role.name))
    .is_some();
    let mut bindings = (policy.objects()).filter(|binding| {
        binding.role_ref.name == role.name
            && role_of(policy, binding).is_some_and(|bound| std::ptr::eq(bound, role))
    });
    is_built_in
        || bindings.any(|binding| {
            let mut names = binding
                .subjects
                .iter()
                .map(|it| it.user_name(&binding.namespace));
            names.any(|name| name.as_deref() != Some(user.name()))
        })
}

/// It ends in a digest of the permissions, so that accepting these accepts no others.
fn id(user: &User, binding: &Object, grants: &[Unused]) -> String {
    let permissions: BTreeSet<_> = grants.iter().map(|it| it.permission.to_string()).collect();
    let (binding, digest) = (slug(&binding.to_string()), digest(permissions));
    format!("unused/{}/{binding}/{digest}", user.name())
}

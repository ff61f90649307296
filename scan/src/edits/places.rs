//! Where a rule may be added: to which role, and at which line of which file.

use std::cmp::Reverse;
use std::path::PathBuf;

use indexmap::IndexSet;
use rbacproof_rbac::edit::{Draft, Edit, Editor, Revision, WrittenRule};
use rbacproof_rbac::{Manifests, Object, Policy, Rule};
use rbacproof_source::Source;

use super::Lack;

/// Each way to add the rule, the likeliest first: the role, the file, and the file's new text.
pub(super) fn edits<'m, 'f>(
    manifests: &'m Manifests,
    policy: &Policy,
    texts: &[(&'f PathBuf, Source)],
    lack: &Lack,
) -> Vec<(&'m Object, &'f PathBuf, String)> {
    let written = Vec::from_iter(
        texts
            .iter()
            .map(|(file, source)| (*file, WrittenRule::all(source))),
    );
    let mut all = Vec::new();
    for role in roles(manifests, policy, lack) {
        let origin = role.origin.object.as_ref();
        let mut lists = Vec::new();
        for (file, rules) in &written {
            let is_own_file = origin.is_some_and(|it| file.as_os_str() == it.file());
            for list in lists_of(role, rules, is_own_file) {
                let known = list.iter().filter(|it| it.rule.is_some()).count();
                let distance = origin.map_or(0, |it| list[0].line.abs_diff(it.line()));
                lists.push(((!is_own_file, Reverse(known), distance), *file, list));
            }
        }
        lists.sort_by_key(|(rank, ..)| *rank);
        let edits = lists
            .into_iter()
            .filter_map(|(_, file, list)| Some((file, add(&list, &lack.rule)?)));
        let as_object = || {
            let (file, _) = texts
                .iter()
                .find(|(file, _)| origin.is_some_and(|it| file.as_os_str() == it.file()))?;
            let mut wanted = Draft::from(role.clone());
            wanted.object.rules.push(lack.rule.clone());
            Some((*file, Editor::default().rewrite(role, &wanted)?))
        };
        let texts = edits
            .chain(as_object())
            .filter_map(|(file, edits)| Some((role, file, Revision::of(edits).pop()?.text())));
        all.extend(texts);
    }
    all
}

/// The roles of the manifests that count for the user where the rule is needed. A role that others hold too comes after
/// one of its own, and one that grants it in more namespaces after one that does not.
fn roles<'m>(manifests: &'m Manifests, policy: &Policy, lack: &Lack) -> Vec<&'m Object> {
    let held = policy
        .held(&lack.user, lack.namespace)
        .filter_map(|grant| Some((grant.source()?.0, grant.binding()?)));
    let written = held.filter_map(|(role, binding)| {
        let is_it = |own: &&Object| {
            (own.kind, &own.namespace, &own.name) == (role.kind, &role.namespace, &role.name)
        };
        Some((manifests.rbac().iter().find(is_it)?, binding))
    });
    let mut roles = Vec::from_iter(IndexSet::<_>::from_iter(written));
    roles.sort_by_key(|(role, binding)| {
        let is_shared = policy
            .bindings_to(role)
            .flat_map(|it| &it.subjects)
            .any(|it| !binding.subjects[..1].contains(it));
        let has_resource = role.rules.iter().any(|it| {
            it.api_groups == lack.rule.api_groups && it.resources.contains(&lack.rule.resources[0])
        });
        let is_for_election = ["leader", "election"]
            .iter()
            .any(|it| role.name.contains(it))
            && lack.rule.resources != ["leases"];
        (
            is_for_election,
            !has_resource,
            is_shared,
            binding.namespace != lack.namespace,
            Reverse(role.rules.len()),
        )
    });
    roles.into_iter().map(|(role, _)| role).collect()
}

/// The runs of rules in a file that may be those of `role`, without the ones that are under a further condition.
fn lists_of<'w>(
    role: &Object,
    rules: &'w [WrittenRule],
    is_own_file: bool,
) -> Vec<Vec<&'w WrittenRule>> {
    let is_its = |it: &&WrittenRule| {
        it.rule
            .as_ref()
            .map_or(is_own_file, |rule| role.rules.contains(rule))
    };
    let lists = rules
        .chunk_by(|_, next| !next.starts_list)
        .filter_map(|list| {
            let least = list.iter().filter(is_its).map(|it| it.depth).min()?;
            Some(Vec::from_iter(
                list.iter().filter(is_its).filter(|it| it.depth == least),
            ))
        });
    lists.collect()
}

/// Adds verbs to a rule for just that resource, or else a rule: in its place if the list is sorted, or after its like.
fn add(list: &[&WrittenRule], rule: &Rule) -> Option<Vec<Edit>> {
    let subject = |rule: &Rule| Rule {
        verbs: Vec::new(),
        ..rule.clone()
    };
    let known = Vec::from_iter(
        list.iter()
            .filter_map(|it| Some((subject(it.rule.as_ref()?), *it)))
            .filter(|(it, _)| !it.resources.is_empty()),
    );
    if let Some((_, same)) = known.iter().find(|(own, _)| *own == subject(rule)) {
        return rule.verbs.iter().map(|verb| same.with_verb(verb)).collect();
    }
    let is_sorted = known.is_sorted_by_key(|(own, _)| &own.api_groups);
    let edit = match known
        .iter()
        .find(|(own, _)| *own > subject(rule))
        .filter(|_| is_sorted)
    {
        Some((_, next)) => next.with_rule_above(rule),
        None => match known
            .iter()
            .rfind(|(own, _)| own.api_groups == rule.api_groups)
            .or(known.last())
        {
            Some((_, last)) => last.with_rule_below(rule)?,
            None => list.first()?.with_rule_above(rule),
        },
    };
    Some(vec![edit])
}

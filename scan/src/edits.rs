//! The edits that a maintainer would make to grant what is missing: a rule in the role's own file, and its marker.
//!
//! A template does not say which of its lines gave a rule. So each likely place is tried, and is kept only if
//! the form then renders and grants the rule.

mod places;

use std::path::Path;

use indexmap::IndexMap;
use rbacproof_code::{Repository, markers};
use rbacproof_install::{Edits, Install};
use rbacproof_rbac::{Manifests, Object, Policy, Request, Rule, User};
use rbacproof_source::{Source, tree};

use crate::account::requests_of;
use crate::form::Wanted;

/// The most places that are tried for one rule. Each takes a run of Helm or kustomize.
const MAX_TRIES: usize = 6;

/// A rule that one user lacks in one namespace, or in all.
struct Lack<'w> {
    user: User,
    namespace: &'w str,
    rule: Rule,
    file: &'w str,
}

impl Lack<'_> {
    fn requests(&self) -> impl Iterator<Item = Request> {
        let name = self
            .rule
            .resource_names
            .first()
            .cloned()
            .unwrap_or_default();
        requests_of(&self.rule).map(move |it| it.named(&name).in_namespace(self.namespace))
    }

    /// What is left of it under a policy.
    fn under(&self, policy: &Policy) -> Option<Self> {
        let verbs = Vec::from_iter(
            self.requests()
                .filter(|it| !policy.allows(&self.user, it))
                .map(|it| it.verb),
        );
        (!verbs.is_empty()).then(|| Self {
            user: self.user.clone(),
            rule: Rule {
                verbs,
                ..self.rule.clone()
            },
            ..*self
        })
    }
}

/// Gathers the edits for one form after another. Forms share files, so each sees the edits so far.
pub(crate) struct Editor<'a> {
    pub base: &'a Manifests,
    pub root: &'a Path,
    pub repository: &'a Repository,
    pub edits: Edits,
}

impl Editor<'_> {
    /// Grants as much of `wanted` as it can.
    pub(crate) fn grant(&mut self, install: &Install, wanted: &[Wanted]) {
        let Ok(mut manifests) = install.with_edits(self.base, &self.edits) else {
            return;
        };
        let mut files = install.files();
        files.retain(|file| {
            tree::resolve(self.root, file).is_some()
                && self
                    .text(file)
                    .is_some_and(|it| it.text().contains("verbs"))
        });
        for lack in lacks(wanted) {
            let policy = manifests.policy();
            let Some(lack) = lack.under(&policy) else {
                continue;
            };
            let texts = Vec::from_iter(
                files
                    .iter()
                    .filter_map(|file| Some((file, self.text(file)?))),
            );
            let tries = places::edits(&manifests, &policy, &texts, &lack)
                .into_iter()
                .take(MAX_TRIES);
            let mut made = tries.filter_map(|(role, file, text)| {
                let mut edits = self.edits.clone();
                edits.insert(file.clone(), text);
                let revised = install.with_edits(self.base, &edits).ok()?;
                is_as_meant(&manifests, &revised, &lack).then(|| (role.clone(), edits, revised))
            });
            if let Some((role, edits, revised)) = made.next() {
                (self.edits, manifests) = (edits, revised);
                if !install.is_chart() {
                    self.add_marker(&role, &lack);
                }
            }
        }
    }

    fn text(&self, file: &Path) -> Option<Source> {
        let edited = self
            .edits
            .get(file)
            .map(|text| Source::new(file.to_string_lossy(), text));
        edited.or_else(|| Source::read(file).ok())
    }

    /// If controller-gen writes `role`, its next run must not take the new rule out.
    fn add_marker(&mut self, role: &Object, lack: &Lack) {
        let names = self.repository.files_with_markers().iter();
        let paths = names.map(|name| (name, tree::tidy(&self.root.join(name))));
        let mut files =
            Vec::from_iter(paths.filter_map(|(name, path)| Some((name, self.text(&path)?, path))));
        let marked = Vec::from_iter(
            files
                .iter()
                .flat_map(|(_, source, _)| markers::rules(source.text())),
        );
        let is_marked = |request: &Request| marked.iter().any(|rule| rule.allows(request));
        let (from_markers, others): (Vec<_>, Vec<_>) =
            role.rules.iter().flat_map(requests_of).partition(is_marked);
        let verbs = Vec::from_iter(
            lack.requests()
                .filter(|it| !is_marked(it))
                .map(|it| it.verb),
        );
        if verbs.is_empty() || from_markers.len() <= others.len() {
            return;
        }
        let rule = Rule {
            verbs,
            ..lack.rule.clone()
        };
        let shared = |name: &str| {
            Path::new(name)
                .iter()
                .zip(Path::new(lack.file))
                .take_while(|(a, b)| a == b)
                .count()
        };
        files.sort_by_key(|(name, ..)| std::cmp::Reverse(shared(name)));
        let ways = [markers::with_verbs, markers::with_rule].into_iter();
        let mut edited = ways.flat_map(|way| files.iter().map(move |file| (way, file)));
        let edit = edited.find_map(|(way, (_, source, path))| {
            Some((
                path.clone(),
                way(source.text(), &rule, role.kind.is_namespaced())?,
            ))
        });
        self.edits.extend(edit);
    }
}

/// One for each user, namespace, resource and name. Those for all namespaces come first, as they may cover others.
fn lacks(wanted: &[Wanted]) -> Vec<Lack<'_>> {
    let mut all = IndexMap::<_, Lack>::new();
    for Wanted {
        user,
        permission,
        file,
    } in wanted.iter().filter(|it| !it.permission.is_url())
    {
        let rule = Rule {
            verbs: Vec::new(),
            ..permission.to_rule()
        };
        let (user, namespace) = (User::named(user), permission.namespace.as_str());
        let key = (user.name().to_owned(), namespace, rule.clone());
        let verbs = &mut all
            .entry(key)
            .or_insert(Lack {
                user,
                namespace,
                rule,
                file,
            })
            .rule
            .verbs;
        if let Err(at) = verbs.binary_search(&permission.verb) {
            verbs.insert(at, permission.verb.clone());
        }
    }
    all.sort_by_key(|_, it| (!it.namespace.is_empty(), !it.rule.resource_names.is_empty()));
    all.into_values().collect()
}

/// Whether an edit grants the rule, and no role has lost anything or gained anything else.
fn is_as_meant(old: &Manifests, new: &Manifests, lack: &Lack) -> bool {
    let (added, policy) = (Vec::from_iter(requests_of(&lack.rule)), new.policy());
    let is_alike = |(old, new): (&Object, &Object)| {
        let [before, after] =
            [old, new].map(|role| Vec::from_iter(role.rules.iter().flat_map(requests_of)));
        old.rules == new.rules
            || before.iter().all(|it| after.contains(it))
                && after
                    .iter()
                    .all(|it| before.contains(it) || added.contains(it))
    };
    lack.under(&policy).is_none()
        && old.rbac().len() == new.rbac().len()
        && old.rbac().iter().zip(new.rbac()).all(is_alike)
}

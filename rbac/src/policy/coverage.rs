//! Does one set of rules cover another? Kubernetes: `auth/rbac/validation/policy_comparator.go`.
//!
//! The server splits each rule into atoms, one for each combination of its lists, and looks for a
//! held rule for each. Four lists of 300 make eight billion atoms, so here they form a tree, a list
//! to a level. Each step down drops the held rules that no longer match, and a subtree that some
//! set of held rules has covered once is not entered again.

use rustc_hash::FxHashSet;

use crate::{Request, Rule};

/// The most bytes of uncovered atoms that are listed, roughly. All of `admin` takes under 100 kB.
const MAX_LISTED_BYTES: usize = 4 << 20;
/// The most string comparisons, roughly. They take a second or two.
const MAX_WORK: usize = 400_000_000;
/// What remembering one held rule costs, in units of [`MAX_WORK`], so that memory is bounded too.
const MEMO_COST: usize = 32;

/// One combination of a rule's lists. It has either a URL, or a group and a resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Atom<'a> {
    pub(crate) group: &'a str,
    pub(crate) resource: &'a str,
    pub(crate) verb: &'a str,
    pub(crate) name: Option<&'a str>,
    pub(crate) url: Option<&'a str>,
}

impl Atom<'_> {
    pub(crate) fn to_request(self, namespace: &str) -> Request {
        match self.url {
            Some(url) => Request::url(self.verb, url),
            None => Request::resource(self.verb, self.group, self.resource)
                .named(self.name.unwrap_or_default())
                .in_namespace(namespace),
        }
    }

    fn bytes(&self) -> usize {
        let optional = self.name.or(self.url).map_or(0, str::len);
        size_of::<Self>() + self.group.len() + self.resource.len() + self.verb.len() + optional
    }
}

/// What is not covered.
#[derive(Debug, Default)]
pub(crate) struct Gap<'a> {
    /// In the server's order. Empty only if everything is covered.
    pub(crate) atoms: Vec<Atom<'a>>,
    /// There may be more.
    pub(crate) truncated: bool,
    /// The work ran out before any atom was found uncovered; the one listed was not looked at.
    pub(crate) undecided: bool,
}

/// The atoms of `wanted` that no rule of `held` covers.
pub(crate) fn gap<'a>(held: &[&Rule], wanted: impl IntoIterator<Item = &'a Rule>) -> Gap<'a> {
    gap_within(held, wanted, MAX_WORK)
}

fn gap_within<'a>(
    held: &[&Rule],
    wanted: impl IntoIterator<Item = &'a Rule>,
    work: usize,
) -> Gap<'a> {
    let mut search = Search {
        held,
        work,
        bytes: MAX_LISTED_BYTES,
        covered: FxHashSet::default(),
        gap: Gap::default(),
    };
    let all = Vec::from_iter(0..held.len());
    let finished = wanted.into_iter().try_for_each(|rule| {
        search.covered.clear();
        let named = !rule.resource_names.is_empty();
        let resources =
            &[List::Groups, List::Resources, List::Verbs, List::Names][..3 + usize::from(named)];
        [resources, &[List::Urls, List::Verbs]]
            .into_iter()
            .filter(|lists| lists.iter().all(|list| !list.of(rule).is_empty()))
            .try_for_each(|lists| {
                // Only a rule without names covers an atom without one.
                let candidates = all
                    .iter()
                    .copied()
                    .filter(|&index| named || held[index].has_name(None));
                search.walk(rule, lists, Atom::default(), candidates.collect())
            })
    });
    Gap {
        truncated: finished.is_none(),
        ..search.gap
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum List {
    Groups,
    Resources,
    Verbs,
    Names,
    Urls,
}

impl List {
    fn of(self, rule: &Rule) -> &[String] {
        match self {
            Self::Groups => &rule.api_groups,
            Self::Resources => &rule.resources,
            Self::Verbs => &rule.verbs,
            Self::Names => &rule.resource_names,
            Self::Urls => &rule.non_resource_urls,
        }
    }

    fn matches(self, held: &Rule, value: &str) -> bool {
        match self {
            Self::Groups => held.has_group(value),
            Self::Resources => held.has_resource(value),
            Self::Verbs => held.has_verb(value),
            Self::Names => held.has_name(Some(value)),
            Self::Urls => held.has_url(value),
        }
    }

    fn set<'a>(self, mut atom: Atom<'a>, value: &'a str) -> Atom<'a> {
        match self {
            Self::Groups => atom.group = value,
            Self::Resources => atom.resource = value,
            Self::Verbs => atom.verb = value,
            Self::Names => atom.name = Some(value),
            Self::Urls => atom.url = Some(value),
        }
        atom
    }
}

struct Search<'a, 'h> {
    held: &'h [&'h Rule],
    work: usize,
    bytes: usize,
    /// For the current rule: subtrees, by their lists, and held rules known to cover them.
    covered: FxHashSet<(&'static [List], Vec<usize>)>,
    gap: Gap<'a>,
}

impl<'a> Search<'a, '_> {
    /// Lists the completions of `atom` that none of `candidates` covers. `None` at a limit.
    fn walk(
        &mut self,
        rule: &'a Rule,
        lists: &'static [List],
        atom: Atom<'a>,
        candidates: Vec<usize>,
    ) -> Option<()> {
        let Some((&list, rest)) = lists.split_first() else {
            if candidates.is_empty() {
                self.gap.atoms.push(atom);
                self.bytes = self.bytes.checked_sub(atom.bytes())?;
            }
            return Some(());
        };
        let subtree = (lists, candidates);
        if self.covered.contains(&subtree) {
            return Some(());
        }
        let candidates = subtree.1.iter().copied();
        let cost: usize = candidates
            .clone()
            .map(|index| 1 + list.of(self.held[index]).len())
            .sum();
        let found_before = self.gap.atoms.len();
        for value in list.of(rule) {
            let atom = list.set(atom, value);
            let Some(work) = self.work.checked_sub(cost) else {
                return self.give_up(rule, rest, atom);
            };
            self.work = work;
            let left = candidates
                .clone()
                .filter(|&index| list.matches(self.held[index], value));
            self.walk(rule, rest, atom, left.collect())?;
        }
        if self.gap.atoms.len() == found_before {
            self.work = self.work.saturating_sub(MEMO_COST * (8 + subtree.1.len()));
            self.covered.insert(subtree);
        }
        Some(())
    }

    /// Stops at the limit on work, and reports an atom as uncovered so that no caller takes the rules for
    /// covered.
    fn give_up(&mut self, rule: &'a Rule, rest: &[List], atom: Atom<'a>) -> Option<()> {
        if self.gap.atoms.is_empty() {
            let first = |atom, list: &List| list.set(atom, &list.of(rule)[0]);
            self.gap.atoms.push(rest.iter().fold(atom, first));
            self.gap.undecided = true;
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn running_out_of_work_is_never_taken_for_coverage() {
        let rule = Request::resource("get", "", "pods").to_rule();
        assert!(gap(&[&rule], [&rule]).atoms.is_empty());

        let gap = gap_within(&[&rule], [&rule], 3);
        assert!(gap.undecided && gap.truncated);
        assert_eq!(
            gap.atoms[0].to_request(""),
            Request::resource("get", "", "pods")
        );
    }

    #[test]
    fn comparing_and_remembering_both_count_as_work() {
        let rule = Request::resource("get", "", "pods").to_rule();
        let least = |wanted: &[&Rule]| {
            (0..).find(|work| !gap_within(&[&rule], wanted.iter().copied(), *work).undecided)
        };
        // Each of three lists costs the held rule and its one entry, and is then remembered.
        let (compared, remembered) = (3 * 2, 3 * MEMO_COST * 9);
        assert_eq!(least(&[&rule]), Some(compared));
        assert_eq!(least(&[&rule, &rule]), Some(2 * compared + remembered));
    }
}

//! The names of a tenant that make it differ from all others.
//!
//! A tenant that stands for any new namespace has a name that nothing else has. A real one may not:
//! a ClusterRole named `$tenant` is harmless until a tenant is called `edit`. Names are only ever
//! compared, so it is enough to try each one that makes a name of the protocol equal to another
//! name of the same sort.

mod sorts;

use indexmap::IndexSet;
use rbacproof_source::Span;

use crate::{Address, Assumed, Model, Setup, names};

/// The name of a tenant that is only there to collide with another.
const SAMPLE: &str = "tenant";

impl Model {
    /// For each name under which a tenant could fare otherwise than the rest: the setup for just
    /// that tenant, or that pair of tenants.
    pub fn namesakes(&self) -> Vec<Setup> {
        let setup = self.setup();
        if !setup.is_for_any_namespace() {
            return Vec::new();
        }
        let tenant = &self.program.tenants[0];
        let sorted = self.names_by_sort();
        let (mut singles, mut pairs) = (IndexSet::new(), IndexSet::new());
        for (sort, names) in &sorted {
            // A name that also holds `$random` or another tenant's is like no other.
            let patterns = names.iter().filter(|name| name.contains(tenant));
            let patterns =
                Vec::from_iter(patterns.filter(|it| !names::is_hidden(&it.replace(tenant, ""))));
            for pattern in &patterns {
                let fixed = names.iter().filter(|name| !names::is_hidden(name));
                singles.extend(fixed.filter_map(|name| solve(pattern, tenant, name)));
                for other in patterns.iter().filter(|other| *other != pattern) {
                    singles.extend(solve_for_one(pattern, other, tenant));
                    if sort.is_shared() {
                        pairs.extend(solve_for_two(pattern, other, tenant));
                    }
                }
            }
        }
        if singles.is_empty() && pairs.is_empty() {
            return Vec::new();
        }
        // A namespace that the input names is somebody's already.
        let taken = sorted.get(&sorts::Sort::Namespace);
        let is_new = |name: &String| {
            setup.has_valid_name(&Address::of_namespace(name))
                && !taken.is_some_and(|taken| taken.contains(name))
        };
        let choices = singles.into_iter().map(|name| vec![name]).chain(pairs);
        let choices = choices.filter(|names| names.iter().all(is_new));
        let setups = choices.map(|names| Setup {
            tenant: names.first().cloned(),
            second_tenant: names.get(1).cloned(),
            tenants: setup.tenants.clamp(names.len(), 2),
            ..setup.clone()
        });
        setups.collect()
    }

    /// Lists as an assumption of `goals` that no tenants have the names of these
    /// [`Self::namesakes`].
    pub fn assume_no_namesake(&mut self, namesakes: &[Setup], goals: &[Span]) {
        let (mut singles, mut pairs) = (Vec::new(), Vec::new());
        for setup in namesakes {
            match setup.namesakes().as_slice() {
                [first, second] => pairs.push(format!("`{first}` and `{second}`")),
                names => singles.extend(names.iter().map(|name| format!("`{name}`"))),
            }
        }
        let statements = [
            ("no tenant has the name", singles.join(" or ")),
            ("no two tenants have names like", pairs.join(", or ")),
        ];
        for (start, names) in statements.iter().filter(|(_, names)| !names.is_empty()) {
            self.program.assumed.push(Assumed {
                what: format!(
                    "{start} {names}, with which a name made from `$tenant` is also another's"
                ),
                steps: goals.to_vec(),
            });
        }
    }
}

impl Setup {
    /// The one or two names for which [`Model::namesakes`] made this setup.
    pub fn namesakes(&self) -> Vec<String> {
        let names = self.tenant.iter().chain(&self.second_tenant);
        names.cloned().collect()
    }
}

/// What `tenant` must be for `pattern` to come out as `name`.
fn solve(pattern: &str, tenant: &str, name: &str) -> Option<String> {
    let rest = name.strip_prefix(pattern.split(tenant).next()?)?;
    if !name.ends_with(pattern.rsplit(tenant).next()?) {
        return None;
    }
    let mut starts = (1..=rest.len()).filter_map(|end| rest.get(..end));
    starts
        .find(|start| pattern.replace(tenant, start) == name)
        .map(str::to_owned)
}

/// The shortest name with which two patterns are the same: `ci` for `$tenant-ci` and `ci-$tenant`.
fn solve_for_one(pattern: &str, other: &str, tenant: &str) -> Option<String> {
    let [own, longer] = [pattern, other].map(|it| it.split(tenant).next().unwrap_or_default());
    // The name must start as the rest of the longer prefix does.
    let rest = longer.strip_prefix(own)?;
    let mut starts = (1..=rest.len()).filter_map(|end| rest.get(..end));
    starts
        .find(|name| pattern.replace(tenant, name) == other.replace(tenant, name))
        .map(str::to_owned)
}

/// Two names with which `other` of the first tenant is `pattern` of the second: one tenant's
/// `$tenant-ci` is the `$tenant` of another.
fn solve_for_two(pattern: &str, other: &str, tenant: &str) -> Option<Vec<String>> {
    let (before, after) = pattern.split_once(tenant)?;
    let (other_before, other_after) = other.split_once(tenant)?;
    // The first name supplies what `pattern` has around its tenant and `other` lacks.
    let start = before.strip_prefix(other_before).unwrap_or_default();
    let end = after.strip_suffix(other_after).unwrap_or_default();
    let first = format!("{start}{SAMPLE}{}", end.replace(tenant, SAMPLE));
    let second = solve(pattern, tenant, &other.replace(tenant, &first))?;
    let mut pair = vec![first, second];
    pair.sort();
    (pair[0] != pair[1]).then_some(pair)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_tenants_collide_wherever_the_patterns_overlap() {
        for (pattern, other, names) in [
            ("T", "T-ci", Some(["tenant", "tenant-ci"])),
            ("T-ci", "T", Some(["tenant", "tenant-ci"])),
            ("a-T", "T-b", Some(["a-tenant", "tenant-b"])),
            ("ns-T-a", "ns-T-b-a", Some(["tenant", "tenant-b"])),
            ("T-a", "T-b", None),
        ] {
            let names = names.map(|names| names.map(str::to_owned).to_vec());
            assert_eq!(
                solve_for_two(pattern, other, "T"),
                names,
                "{pattern} {other}"
            );
        }
    }

    #[test]
    fn one_tenant_can_collide_with_itself() {
        assert_eq!(solve_for_one("T-ci", "ci-T", "T").as_deref(), Some("ci"));
        assert_eq!(solve_for_one("T-ci", "cd-T", "T"), None);
    }
}

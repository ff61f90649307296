//! Mistakes within one rule.

use rbacproof_source::closest;

use super::{Context, Mistake, RefusedRequest};
use crate::api::rule::ANY;
use crate::query::miss::{Difference, Miss, is_typo_of, misspells_resource};
use crate::{Grant, Object, Request, Rule};

/// The verbs whose requests show no name, unless they are for a subresource or select one.
const NAMELESS: [&str; 4] = ["create", "list", "watch", "deletecollection"];

/// The verbs that people list when they mean all of them.
const USUAL: [&str; 7] = [
    "get", "list", "watch", "create", "update", "patch", "delete",
];

/// One rule of a role, and the request that it fails to allow.
#[derive(Clone, Copy)]
struct Place<'a, 'b> {
    role: &'a Object,
    index: usize,
    rule: &'a Rule,
    request: &'b Request,
}

/// `message` says how the rule differs, for the mistakes that have nothing to add to that.
pub(super) fn mistake<'a>(
    context: Context<'a>,
    wanted: RefusedRequest,
    grant: Grant<'a>,
    difference: Difference,
    message: String,
) -> Option<Mistake<'a>> {
    let place = Place::of(grant, wanted.permission)?;
    match difference {
        Difference::Verb => place.misspelt_verb().or_else(|| place.other_verb(wanted)),
        Difference::Group => place.group(context, message),
        Difference::Resource => place.resource(context),
        Difference::Name => place.name(wanted, message),
        _ => None,
    }
}

/// A rule of the manifests that lacks only the verb or the name.
pub(super) fn nearest<'a>(miss: &Miss<'a>, wanted: RefusedRequest) -> Option<Mistake<'a>> {
    let request = wanted.permission;
    let place = Place::of(miss.grant, request).filter(|own| own.role.origin.object.is_some())?;
    let (path, difference) = match miss.differences[..] {
        [own @ Difference::Verb] if !place.rule.resources.iter().any(|own| own == ANY) => {
            ("verbs", own)
        }
        [own @ Difference::Name] => ("resourceNames", own),
        _ => return None,
    };
    let message = difference.describe(miss.grant.binding()?, wanted.user, request);
    let mistake = place
        .mistake("nearest-rule", message, path)
        .help(format!("grant `{request}`"));
    Some(match difference {
        Difference::Verb => place.add_verbs(mistake, &[&request.verb]),
        _ => place.add(mistake, request.to_rule()),
    })
}

/// A rule for the finalizers of the object that is written, where those of its owner are needed.
pub(super) fn wrong_finalizers<'a>(
    context: Context<'a>,
    wanted: RefusedRequest,
) -> Option<Mistake<'a>> {
    let (request, call) = (wanted.permission, wanted.call?);
    let owner = request.resource.strip_suffix("/finalizers")?;
    let written = format!("{}/finalizers", call.resource);
    let mut held = context.policy.held(wanted.user, request.scope());
    held.find_map(|grant| {
        let place = Place::of(grant, request).filter(|_| owner != call.resource)?;
        let entry = place.rule.resources.iter().position(|own| *own == written)?;
        let message = format!(
            "`blockOwnerDeletion` needs the finalizers of the owner, `{}`, not those of what it owns",
            request.resource
        );
        let mistake = place.mistake("owner-finalizers", message, &format!("resources/{entry}"));
        let mistake = mistake.help("grant `update` on the owner's");
        Some(place.add(mistake, request.to_rule()))
    })
}

impl<'a, 'b> Place<'a, 'b> {
    fn of(grant: Grant<'a>, request: &'b Request) -> Option<Self> {
        let (role, index) = grant.source()?;
        Some(Self {
            role,
            index,
            rule: grant.rule()?,
            request,
        })
    }

    fn mistake(self, id: &'static str, message: String, path: &str) -> Mistake<'a> {
        Mistake::new(
            id,
            message,
            self.role,
            &format!("rules/{}/{path}", self.index),
        )
    }

    fn change(self, mistake: Mistake<'a>, change: impl FnOnce(&mut Rule)) -> Mistake<'a> {
        mistake.changing(self.role, |role| change(&mut role.rules[self.index]))
    }

    /// For when a change to this rule would widen what else it allows.
    fn add(self, mistake: Mistake<'a>, rule: Rule) -> Mistake<'a> {
        mistake.changing(self.role, |role| role.rules.push(rule))
    }

    /// Adds verbs, to the rule itself if it is about nothing else.
    fn add_verbs(self, mistake: Mistake<'a>, verbs: &[&str]) -> Mistake<'a> {
        let lacking = verbs.iter().filter(|verb| !self.rule.has_verb(verb));
        let verbs: Vec<_> = lacking.map(ToString::to_string).collect();
        if self.rule.resources.len() == 1 {
            return self.change(mistake, |rule| rule.verbs.extend(verbs));
        }
        let rule = Rule {
            verbs,
            resource_names: self.rule.resource_names.clone(),
            ..self.request.to_rule()
        };
        self.add(mistake, rule)
    }

    fn misspelt_verb(self) -> Option<Mistake<'a>> {
        let verb = &self.request.verb;
        let is_typo = |word: &str| {
            word == verb || (!USUAL.contains(&word) && *verb != ANY && is_typo_of(word, verb))
        };
        let mut verbs = self.rule.verbs.iter().enumerate();
        let (entry, written) = verbs.find(|(_, own)| words(own).any(is_typo))?;
        let message = format!("no request has the verb `{written}`");
        let mistake = self.mistake("misspelt-verb", message, &format!("verbs/{entry}"));
        let meant: Vec<_> = words(written)
            .map(|word| if is_typo(word) { verb } else { word })
            .collect();
        let mistake = mistake.help(format!("write `{}`", meant.join("`, `")));
        Some(self.change(mistake, |rule| replace(&mut rule.verbs, entry, &meant)))
    }

    /// A verb that is easily taken to include the one that is needed.
    fn other_verb(self, wanted: RefusedRequest) -> Option<Mistake<'a>> {
        let verb = self.request.verb.as_str();
        let has = |verb| self.rule.has_verb(verb);
        let is_apply = wanted.call.is_some_and(|call| call.verb == "patch");
        let (id, message, verbs): (_, _, &[&str]) = match verb {
            ANY if USUAL.into_iter().all(has) => (
                "wildcard-verb",
                "the role being granted has the verb `*`, which no list of verbs covers",
                &[ANY],
            ),
            _ if wanted.bypass.is_some() => return None,
            "patch" if has("update") => (
                "update-or-patch",
                "the call is sent as `patch`, which `update` does not include",
                &["patch"],
            ),
            "update" if has("patch") => (
                "update-or-patch",
                "the call is sent as `update`, which `patch` does not include",
                &["update"],
            ),
            "create" if has("patch") && is_apply => (
                "apply-needs-create",
                "a server-side apply needs `create` as well as `patch` when the object is new",
                &["create"],
            ),
            "list" | "watch" if has("get") || has("list") || has("watch") => (
                "informer-verbs",
                "a client that reads through a cache needs both `list` and `watch`",
                &["list", "watch"],
            ),
            _ => return None,
        };
        let lacking: Vec<_> = verbs.iter().copied().filter(|verb| !has(verb)).collect();
        let help = match verb {
            ANY => "hold `*` too, or better, list the verbs in the role being granted".to_owned(),
            _ => format!("add `{}`", lacking.join("` and `")),
        };
        let mistake = self.mistake(id, message.to_owned(), "verbs");
        Some(self.add_verbs(mistake.help(help).uncertain(), verbs))
    }

    fn group(self, context: Context, message: String) -> Option<Mistake<'a>> {
        let (rule, meant) = (self.rule, &self.request.api_group);
        let catalog = context.manifests.catalog();
        let is_misspelt = |own: &String| {
            let own = own.split('/').next().unwrap_or_default();
            let is_known = catalog.in_group(own).next().is_some();
            match meant.as_str() {
                "" => ["", "core", "v1"].contains(&own),
                _ if own == meant => true,
                _ => !is_known && (is_typo_of(own, meant) || meant.starts_with(&format!("{own}."))),
            }
        };
        let serves = |group: &str, entry: &String| catalog.get(group, base(entry)).is_some();
        let is_real = |entry: &String| rule.api_groups.iter().any(|own| serves(own, entry));
        let entry = rule.api_groups.iter().position(is_misspelt).or_else(|| {
            let belongs = |entry| !is_real(entry) && serves(meant, entry);
            let is_alone = rule.resources.len() == 1 && !rule.resources.iter().any(is_real);
            let is_whole = rule.api_groups.len() == 1 && !rule.resources.contains(&ANY.into());
            (is_whole && (is_alone || rule.resources.iter().all(belongs))).then_some(0)
        });
        let help = format!(
            "`{}` is in the API group `\"{meant}\"`",
            self.request.base_resource()
        );
        let path = entry.map_or("apiGroups".into(), |entry| format!("apiGroups/{entry}"));
        let mistake = self.mistake("wrong-api-group", message, &path).help(help);
        if let Some(entry) = entry {
            return Some(self.change(mistake, |rule| rule.api_groups[entry].clone_from(meant)));
        }
        let resource = &self.request.resource;
        rule.resources.contains(resource).then(|| {
            let own_rule = Rule {
                api_groups: vec![meant.clone()],
                resources: vec![resource.clone()],
                ..rule.clone()
            };
            let mistake = if is_real(resource) {
                mistake.uncertain()
            } else {
                mistake
            };
            self.add(mistake, own_rule)
        })
    }

    fn resource(self, context: Context) -> Option<Mistake<'a>> {
        let (request, meant) = (self.request, self.request.resource.as_str());
        let entries = || self.rule.resources.iter().enumerate();
        let is_real = |word| (context.manifests.catalog().get(&request.api_group, word)).is_some();
        let is_typo = |word| {
            let (own, rest) = str::split_at(word, base(word).len());
            let subresource = &meant[request.base_resource().len()..];
            (own == request.base_resource() || (!is_real(own) && misspells_resource(own, request)))
                && (rest == subresource || (rest.len() > 2 && is_typo_of(rest, subresource)))
        };
        if let Some((entry, written)) = entries().find(|(_, own)| words(own).any(is_typo)) {
            let message = format!("no request is for the resource `{written}`");
            let meant: Vec<_> = words(written)
                .map(|word| if is_typo(word) { meant } else { word })
                .collect();
            let mistake = self.mistake("misspelt-resource", message, &format!("resources/{entry}"));
            let mistake = mistake.help(format!("write `{}`", meant.join("`, `")));
            return Some(self.change(mistake, |rule| replace(&mut rule.resources, entry, &meant)));
        }
        let parent = Some(request.base_resource()).filter(|parent| *parent != meant)?;
        let pattern = format!("{parent}/*");
        let (entry, written) = (entries().find(|(_, own)| **own == pattern))
            .or_else(|| entries().find(|(_, own)| *own == parent))?;
        let message = format!("`{written}` does not cover the subresource `{meant}`");
        let mistake = self.mistake(
            "missing-subresource",
            message,
            &format!("resources/{entry}"),
        );
        Some(if *written == pattern {
            let mistake = mistake.help("name the subresource: a `*` after the `/` is no wildcard");
            self.change(mistake, |rule| {
                replace(&mut rule.resources, entry, &[meant])
            })
        } else {
            let mistake = mistake.help("a subresource needs an entry of its own");
            self.change(mistake.uncertain(), |rule| {
                rule.resources.push(meant.into())
            })
        })
    }

    fn name(self, wanted: RefusedRequest, message: String) -> Option<Mistake<'a>> {
        let (names, meant) = (&self.rule.resource_names, &self.request.name);
        if meant.is_empty() {
            return Some(self.nameless(wanted));
        }
        let is_pattern = |own: &String| {
            let prefix = own.strip_suffix(ANY);
            prefix.is_some_and(|prefix| meant.starts_with(prefix))
        };
        let pattern = names.iter().position(is_pattern);
        let near = closest(meant, names).filter(|near| is_typo_of(near, meant));
        let prefixed = names
            .iter()
            .position(|own| meant.ends_with(&format!("-{own}")));
        let entry = pattern
            .or_else(|| names.iter().position(|own| Some(own.as_str()) == near))
            .or(prefixed);
        let Some(entry) = entry else {
            // Whoever lists the roles that may be bound has most likely forgotten this one.
            let mistake = self.mistake("wrong-resource-name", message, "resourceNames");
            let mistake = mistake.help(format!(
                "add `{meant}`, to bind it without holding what is in it"
            ));
            let mistake = self.change(mistake.uncertain(), |rule| {
                rule.resource_names.push(meant.clone())
            });
            return (self.request.verb == "bind").then_some(mistake);
        };
        let mistake = self.mistake(
            "wrong-resource-name",
            message,
            &format!("resourceNames/{entry}"),
        );
        let mistake = match pattern {
            Some(_) => mistake.help("name the object: `resourceNames` has no wildcards"),
            None => mistake
                .help(format!(
                    "add `{meant}`, in place of `{}` if that is a slip",
                    names[entry]
                ))
                .uncertain(),
        };
        Some(self.change(mistake, |rule| rule.resource_names.push(meant.clone())))
    }

    fn nameless(self, wanted: RefusedRequest) -> Mistake<'a> {
        let verb = &self.request.verb;
        let why = if wanted.bypass.is_some() {
            "the role being granted is not".to_owned()
        } else if wanted.refused.name.is_empty() {
            format!("a `{verb}` request shows the authorizer none")
        } else {
            "this object's name is not known beforehand".to_owned()
        };
        let message = format!("the rule is limited to names, and {why}");
        let mistake = self.mistake("resource-names", message, "resourceNames");
        let mistake = mistake.help(format!("grant `{verb}` in a rule without `resourceNames`"));
        let mistake = if NAMELESS.contains(&verb.as_str()) {
            mistake
        } else {
            mistake.uncertain()
        };
        if self.rule.verbs == [verb.as_str()] && self.rule.resources.len() == 1 {
            self.change(mistake, |rule| rule.resource_names.clear())
        } else {
            self.add(mistake, self.request.to_rule())
        }
    }
}

/// The words of an entry that may have been meant as several.
fn words(entry: &str) -> impl Iterator<Item = &str> {
    entry.split([',', ' ']).filter(|word| !word.is_empty())
}

fn base(resource: &str) -> &str {
    resource.split('/').next().unwrap_or_default()
}

/// Puts `words` in the place of one entry. All but the first go to the end, so the rest stay put.
fn replace(list: &mut Vec<String>, entry: usize, words: &[&str]) {
    let mut words = words.iter().map(ToString::to_string);
    list[entry] = words.next().unwrap_or_default();
    list.extend(words);
}

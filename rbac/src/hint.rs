//! The line at fault: where manifests were evidently meant to grant a permission, and do not.

mod aggregation;
mod binding;
mod rule;
mod wiring;

use std::ops::Range;

use rbacproof_source::{Excerpt, Span};

use crate::edit::{Draft, Editor, Revision};
use crate::query::miss::{self, Difference, Miss};
use crate::{Manifests, Object, Policy, Request, User};
pub use wiring::{Miswiring, wiring};

/// A mistake in the user's text, and how to correct it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hint {
    /// Its kind. Ids are stable, and the manual has an entry for each.
    pub id: &'static str,
    /// What is wrong.
    pub message: String,
    /// Where.
    pub span: Span,
    /// What to do about it.
    pub help: String,
    /// The correction, as edits. Empty if it takes a decision, or the text cannot be edited safely.
    pub revisions: Vec<Revision>,
}

impl Hint {
    /// A hint without edits.
    pub fn new(id: &'static str, message: String, span: Span, help: String) -> Self {
        Self {
            id,
            message,
            span,
            help,
            revisions: Vec::new(),
        }
    }

    /// The line at fault, safe to print, and the bytes of it to underline. There is none if its
    /// document may hold a Secret.
    pub fn excerpt(&self) -> Option<(String, Range<usize>)> {
        let Excerpt {
            text, underline, ..
        } = Excerpt::of(&self.span).ok()?;
        Some((text.trim_end_matches('\n').to_owned(), underline))
    }
}

/// A permission that a user lacks, and what is known of the call that needs it.
#[derive(Clone, Copy, Debug)]
pub struct RefusedRequest<'a> {
    /// Who lacks it.
    pub user: &'a User,
    /// The narrowest grant that a manifest can state.
    pub permission: &'a Request,
    /// What was refused. It may have a name or namespace that no manifest can know.
    pub refused: &'a Request,
    /// The first thing that the call asks the authorizer, which may not be what it was refused.
    pub call: Option<&'a Request>,
    /// If it is needed in order to grant it: the `bind` or `escalate` that would do in its place.
    pub bypass: Option<&'a Request>,
}

impl<'a> RefusedRequest<'a> {
    /// A permission that is needed just as it is.
    pub fn new(user: &'a User, permission: &'a Request) -> Self {
        Self {
            user,
            permission,
            refused: permission,
            call: None,
            bypass: None,
        }
    }
}

/// Looks for mistakes in manifests.
pub struct Proofreader<'a> {
    context: Context<'a>,
    editor: Editor,
}

#[derive(Clone, Copy)]
struct Context<'a> {
    policy: &'a Policy,
    manifests: &'a Manifests,
    /// Bindings that are created later. A role that one of them refers to does not count as unbound.
    later: &'a [Object],
}

impl<'a> Proofreader<'a> {
    /// `policy` has `manifests` applied, and `later` are the objects that are written after that.
    pub fn new(policy: &'a Policy, manifests: &'a Manifests, later: &'a [Object]) -> Self {
        Self {
            context: Context {
                policy,
                manifests,
                later,
            },
            editor: Editor::default(),
        }
    }

    /// The mistakes that best explain why the permission is missing: none, one or two.
    pub fn hints(&mut self, wanted: RefusedRequest) -> Vec<Hint> {
        let mistakes = self.context.mistakes(wanted).into_iter();
        mistakes.filter_map(|mistake| self.hint(mistake)).collect()
    }

    /// The rule of the manifests that differs in one way only from what is wanted, though it may be
    /// just as it was meant.
    pub fn nearest(&mut self, wanted: RefusedRequest) -> Option<Hint> {
        let misses = miss::all(self.context.policy, wanted.user, wanted.permission);
        self.hint(misses.iter().find_map(|miss| rule::nearest(miss, wanted))?)
    }

    fn hint(&mut self, mistake: Mistake) -> Option<Hint> {
        let span = self.editor.locate(mistake.object, &mistake.path)?;
        let changes = mistake.changes.into_iter().map(|change| match change {
            Change::Rewrite(written, wanted) => self.editor.rewrite(written, &wanted.into()),
            Change::Add(object) => self.editor.insert(&span, &[Draft::from(object)]),
        });
        let edits = changes.collect::<Option<Vec<_>>>().unwrap_or_default();
        Some(Hint {
            revisions: Revision::of(edits.concat()),
            ..Hint::new(mistake.id, mistake.message, span, mistake.help)
        })
    }
}

impl<'a> Context<'a> {
    fn mistakes(self, wanted: RefusedRequest) -> Vec<Mistake<'a>> {
        let misses = miss::all(self.policy, wanted.user, wanted.permission).into_iter();
        let mut explanations: Vec<_> = [
            aggregation::overwritten(self, wanted),
            binding::wrong_role(self, wanted),
            aggregation::unselected(self, wanted),
            aggregation::grown(self, wanted),
            rule::wrong_finalizers(self, wanted),
        ]
        .into_iter()
        .flatten()
        .map(|mistake| vec![mistake])
        .chain(misses.filter_map(|miss| self.explain(&miss, wanted)))
        .chain(self.bind_mistakes(wanted))
        .chain(binding::unbound(self, wanted).map(|mistake| vec![mistake]))
        .chain(binding::dangling(self, wanted).map(|mistake| vec![mistake]))
        .collect();
        // An explanation that needs two guesses is too unlikely to show.
        let guesses = |mistakes: &Vec<Mistake>| {
            mistakes
                .iter()
                .filter(|mistake| !mistake.is_certain)
                .count()
        };
        explanations.retain(|mistakes| guesses(mistakes) < 2);
        let rank = |mistakes: &Vec<Mistake>| (mistakes.len(), guesses(mistakes));
        explanations
            .into_iter()
            .min_by_key(rank)
            .unwrap_or_default()
    }

    /// Explanations of why a `bind` that would have done in place of the permission does not count.
    fn bind_mistakes(self, wanted: RefusedRequest) -> Vec<Vec<Mistake<'a>>> {
        let Some(bind) = wanted.bypass.filter(|bypass| bypass.verb == "bind") else {
            return Vec::new();
        };
        let bind = bind.clone().in_namespace(&wanted.permission.namespace);
        let wanted = RefusedRequest::new(wanted.user, &bind);
        let misses = miss::all(self.policy, wanted.user, &bind).into_iter();
        misses
            .filter_map(|miss| self.explain(&miss, wanted))
            .collect()
    }

    /// One typo for each way in which a grant falls short, if each looks like one.
    fn explain(self, miss: &Miss<'a>, wanted: RefusedRequest) -> Option<Vec<Mistake<'a>>> {
        let binding = miss.grant.binding()?;
        let mistakes = miss.differences.iter().map(|difference| {
            let said = difference.describe(binding, wanted.user, wanted.permission);
            let mistake = match difference {
                Difference::Subject(subject) => {
                    binding::subject(self, wanted, binding, subject, said)
                }
                Difference::Namespace(_) => binding::scope(self, wanted, binding, said),
                _ => rule::mistake(self, wanted, miss.grant, *difference, said),
            };
            mistake.filter(|mistake| mistake.object.origin.object.is_some())
        });
        mistakes.collect()
    }

    /// The roles of the manifests that would allow `request`, as they are written.
    fn roles_allowing(self, request: &Request) -> impl Iterator<Item = &'a Object> {
        let roles = self.policy.entries().map(|entry| entry.written());
        roles.filter(|role| role.origin.object.is_some() && allows(role, request))
    }

    /// Whether objects that are in `namespace` here are known to be installed there. Objects may be in
    /// `default` only because `-n` was not given.
    fn is_placed(self, namespace: &str) -> bool {
        namespace != "default" || !self.manifests.needs_namespace()
    }

    /// Whether nothing binds or aggregates the role, now or later.
    fn is_idle(self, role: &Object) -> bool {
        let mut later = self.later.iter().map(|binding| &binding.role_ref);
        !later.any(|own| own.role_kind() == Some(role.kind) && own.name == role.name)
            && !self.policy.is_in_use(role)
    }
}

fn allows(role: &Object, request: &Request) -> bool {
    role.rules.iter().any(|rule| rule.allows(request))
}

/// A hint that has not been given its place in the text yet.
struct Mistake<'a> {
    id: &'static str,
    message: String,
    object: &'a Object,
    /// The keys and indices that lead from `object` to the value at fault.
    path: Vec<String>,
    help: String,
    changes: Vec<Change<'a>>,
    /// Whether the text is surely wrong. If not, it may have been written for another purpose.
    is_certain: bool,
}

enum Change<'a> {
    Rewrite(&'a Object, Object),
    Add(Object),
}

impl<'a> Mistake<'a> {
    /// `path` has `/` between its steps.
    fn new(id: &'static str, message: String, object: &'a Object, path: &str) -> Self {
        Self {
            id,
            message,
            object,
            path: path.split('/').map(String::from).collect(),
            help: String::new(),
            changes: Vec::new(),
            is_certain: true,
        }
    }

    fn help(mut self, help: impl Into<String>) -> Self {
        self.help = help.into();
        self
    }

    fn uncertain(mut self) -> Self {
        self.is_certain = false;
        self
    }

    fn changing(mut self, written: &'a Object, change: impl FnOnce(&mut Object)) -> Self {
        let mut wanted = written.clone();
        change(&mut wanted);
        self.changes.push(Change::Rewrite(written, wanted));
        self
    }

    fn adding(mut self, object: Object) -> Self {
        self.changes.push(Change::Add(object));
        self
    }
}

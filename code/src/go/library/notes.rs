//! Notes the needs that a pass meets.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use super::clientset::Group;
use crate::go::comments;
use crate::go::run::{Atom, Guard, Level, Named, ObjectId, Place, Run, Value};
use crate::{Action, Gap, Need, Needs, Target, When};

#[derive(Default)]
pub(crate) struct Notes<'a> {
    needs: IndexSet<Need>,
    sites: BTreeMap<Place, Option<Gap>>,
    pub(super) chosen_by: IndexSet<String>,
    pub(super) has_manager: bool,
    /// The objects that a `Get` has filled.
    pub(super) fetched: FxHashSet<ObjectId>,
    /// The kinds that controllers are `For`. Somebody else makes their objects.
    pub(super) reconciled: FxHashSet<Named<'a>>,
    pub(super) targets: FxHashMap<Named<'a>, Option<Target>>,
    pub(super) resources: FxHashMap<(Group<'a>, &'a str), Option<Target>>,
}

impl Notes<'_> {
    pub(crate) fn start_pass(&mut self) {
        self.needs.clear();
        self.sites.clear();
        self.fetched.clear();
    }

    pub(super) fn gap(&mut self, at: Place, gap: Gap) {
        self.sites.insert(at, Some(gap));
    }
}

/// A need that still lacks its resource.
#[derive(Clone)]
pub(super) struct Request<'a> {
    pub action: Action,
    pub subresource: &'a str,
    pub at: Place,
    /// A condition besides those that the call lies under.
    pub guard: Option<Guard<'a>>,
    pub only_if: Option<&'static str>,
}

impl<'a> Request<'a> {
    pub(super) fn new(action: Action, at: Place) -> Self {
        Self {
            action,
            subresource: "",
            at,
            guard: None,
            only_if: None,
        }
    }

    pub(super) fn on(self, subresource: &'a str) -> Self {
        Self {
            subresource,
            ..self
        }
    }
}

impl<'a> Run<'a> {
    /// `about` is the value that named the resource.
    pub(super) fn note(&mut self, request: Request<'a>, target: Target, about: Option<Atom<'a>>) {
        let made_under = match about {
            Some(Atom::Object(id)) => self.heap.object(id).guard,
            _ => None,
        };
        let guard = Guard::stronger(Guard::stronger(self.guard(), request.guard), made_under);
        let when = match (guard, request.only_if) {
            (Some(guard), Some(also)) if guard.level >= Level::Option => {
                Some(When::Option(format!("{guard}, and {also}")))
            }
            (Some(guard), None) if guard.level >= Level::Option => {
                Some(When::Option(guard.to_string()))
            }
            (_, Some(condition)) => Some(When::Cluster(condition)),
            (guard, None) => guard.map(|guard| When::Spec(guard.to_string())),
        };
        self.note_effect();
        self.notes.sites.entry(request.at).or_default();
        let caller = about.and_then(|atom| self.handed_down_from(atom));
        self.notes.needs.insert(Need {
            action: request.action,
            target,
            subresource: request.subresource.to_owned(),
            when,
            at: self.code.span(request.at),
            caller: caller.map(|place| self.code.span(place)),
            set_aside: None,
        });
    }

    /// Notes a request for each kind that an object may have.
    pub(super) fn note_for(&mut self, request: &Request<'a>, object: Value<'a>) {
        for atom in object.atoms().filter(|atom| *atom != Atom::Nil) {
            let targets = self.targets_of(atom);
            if targets.is_empty() {
                self.notes.gap(request.at, Gap::Kind);
            }
            for target in targets {
                self.note_with_body(request.clone(), target, atom);
            }
        }
    }

    /// Notes that a setting has made `main`'s package take a branch, if the workload gives it.
    pub(crate) fn note_choice(&mut self, setting: &str) {
        let is_in_main =
            Some(self.code.files[self.place(&(0..0)).file].package) == self.program.package;
        let is_setting = |argument: &&String| argument.split('=').next() == Some(setting);
        let given = self.launch.arguments.iter().flatten().find(is_setting);
        self.notes
            .chosen_by
            .extend(given.filter(|_| is_in_main).cloned());
    }

    pub(crate) fn into_needs(self) -> Needs {
        let with_comment = |mut need: Need| {
            let of_caller = || comments::set_aside(need.caller.as_ref()?);
            need.set_aside = comments::set_aside(&need.at).or_else(of_caller);
            need
        };
        let sites = self.notes.sites.into_iter();
        Needs {
            needs: self.notes.needs.into_iter().map(with_comment).collect(),
            sites: sites
                .map(|(place, gap)| (self.code.span(place), gap))
                .collect(),
            chosen_by: self.notes.chosen_by.into_iter().collect(),
            has_manager: self.notes.has_manager,
            is_unsettled: false,
        }
    }
}

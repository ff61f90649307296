//! Where a call is made, as far as the source and one install's settings tell.

use rbacproof_code::{Action, Alternatives, Need, Piece, Speller, SubjectId};
use rbacproof_model::{Address, Verb};
use rustc_hash::FxHashMap;

use crate::process::Process;
use crate::resources::{Resolved, Resources};

/// How a protocol writes the new namespace. No real one has this name, so a policy can use it too.
pub(crate) const TENANT: &str = "$tenant";

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Namespace {
    /// One that is made after the install.
    New,
    /// Cluster scope.
    All,
    Named(String),
    /// A grant in any one is taken to be enough.
    Unknown,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Name {
    /// The call is for a whole collection.
    None,
    Given(String),
    /// A grant for any one is taken to be enough.
    Unknown,
}

/// Where one call is made.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    /// It is made in one of these.
    pub namespaces: Vec<Namespace>,
    pub name: Name,
}

impl Place {
    pub(crate) fn unknown() -> Self {
        Self {
            namespaces: vec![Namespace::Unknown],
            name: Name::Unknown,
        }
    }

    /// Its namespace, unless it may be one of several.
    pub(crate) fn namespace(&self) -> &Namespace {
        match &self.namespaces[..] {
            [only] => only,
            _ => &Namespace::Unknown,
        }
    }
}

impl Namespace {
    /// As a request has it.
    pub(crate) fn as_str(&self) -> &str {
        match self {
            Self::New => TENANT,
            Self::Named(name) => name,
            Self::All | Self::Unknown => "",
        }
    }
}

/// Finds the places of one process's calls.
pub(crate) struct Places<'p> {
    pub process: &'p Process<'p>,
    pub resources: &'p Resources<'p>,
    speller: Speller<'p>,
    /// The needs that the install does not turn off, by their resource.
    by_resource: FxHashMap<Resolved, Vec<&'p Need>>,
}

impl<'p> Places<'p> {
    pub(crate) fn new(process: &'p Process<'p>, resources: &'p Resources<'p>) -> Self {
        let (mut resolved, mut by_resource) =
            (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
        for need in process
            .needs
            .needs
            .iter()
            .filter(|need| process.may_hold(need.guard))
        {
            if let Some(resource) = resolved
                .entry(&need.target)
                .or_insert_with(|| resources.resolve(&need.target))
            {
                by_resource.entry(resource.clone()).or_default().push(need);
            }
        }
        let speller = process.needs.conditions.speller(&process.launch);
        Self {
            process,
            resources,
            speller,
            by_resource,
        }
    }

    /// The needs of the process for a resource.
    pub(crate) fn needs_for(&self, resource: &Resolved) -> &[&'p Need] {
        self.by_resource.get(resource).map_or(&[], Vec::as_slice)
    }

    /// The same for the resource at an address.
    pub(crate) fn needs_at(&self, address: &Address) -> &[&'p Need] {
        self.needs_for(&Resolved {
            group: address.api_group.clone(),
            plural: address.resource.clone(),
            is_namespaced: !address.namespace.is_empty(),
        })
    }

    /// Each value that a namespace or a name may have in this install. One that is not known is `None`.
    pub(crate) fn spell(&mut self, alternatives: &Alternatives) -> Vec<Option<Vec<Piece>>> {
        let mut all = Vec::new();
        for (expression, _) in alternatives
            .iter()
            .filter(|(_, guard)| self.process.may_hold(*guard))
        {
            let values = self.speller.spell(*expression);
            for value in values.map_or(vec![None], |all| all.into_iter().map(Some).collect()) {
                if !all.contains(&value) {
                    all.push(value);
                }
            }
        }
        if all.is_empty() { vec![None] } else { all }
    }

    /// The places of a need. An informer for several namespaces has one for each.
    pub(crate) fn of(&mut self, need: &Need, resource: &Resolved) -> Vec<Place> {
        let name = match &self.spell(&need.name)[..] {
            [Some(pieces)] if let [Piece::Text(name)] = &pieces[..] => Name::Given(name.clone()),
            [Some(pieces)] if pieces.is_empty() && need.action == Action::Informer => Name::None,
            _ => Name::Unknown,
        };
        let namespaces = if resource.is_namespaced {
            self.namespaces(need)
        } else {
            vec![Namespace::All]
        };
        let is_list = need
            .namespace
            .iter()
            .filter(|(_, guard)| self.process.may_hold(*guard))
            .count()
            == 1;
        if need.action == Action::Informer
            && is_list
            && namespaces
                .iter()
                .all(|it| matches!(it, Namespace::Named(_)))
        {
            return Vec::from_iter(namespaces.into_iter().map(|it| Place {
                namespaces: vec![it],
                name: name.clone(),
            }));
        }
        vec![Place { namespaces, name }]
    }

    fn namespaces(&mut self, need: &Need) -> Vec<Namespace> {
        let mut all = Vec::new();
        for pieces in self.spell(&need.namespace) {
            all.extend(pieces.map_or(vec![Namespace::Unknown], |pieces| self.meaning(&pieces)));
        }
        if need.action == Action::Event {
            // That of an object with no namespace goes to `default`.
            all.iter_mut()
                .filter(|it| **it == Namespace::All)
                .for_each(|it| *it = Namespace::Named("default".into()));
        } else if need
            .action
            .verb()
            .is_some_and(|verb| !verb.is_on_collection())
        {
            // No call for one object can be made at cluster scope, so that is only a variable's first value.
            all.retain(|it| *it != Namespace::All);
        }
        if all.contains(&Namespace::New) && self.process.evaluation.is_picked(need.guard) {
            all.retain(|it| *it != Namespace::New);
            all.push(Namespace::Unknown);
        }
        all.sort();
        all.dedup();
        if all.is_empty() {
            vec![Namespace::Unknown]
        } else {
            all
        }
    }

    /// The namespaces that one spelling may stand for.
    fn meaning(&mut self, pieces: &[Piece]) -> Vec<Namespace> {
        let named_after = pieces.iter().find_map(|piece| match piece {
            Piece::Name(subject) => Some(*subject),
            _ => None,
        });
        match (pieces, named_after) {
            ([], _) => vec![Namespace::All],
            ([Piece::Text(name)], _) if is_label(name) => vec![Namespace::Named(name.clone())],
            ([Piece::Namespace(subject)], _) => self.of_events(*subject),
            ([Piece::SpecField], _) => vec![Namespace::New, Namespace::Unknown],
            (_, Some(subject)) if let Some(resource) = self.resource_of(subject) => {
                let namespaces = Resolved::namespaces();
                let does = |verbs: &[Verb]| {
                    self.needs_for(&namespaces)
                        .iter()
                        .any(|it| it.action.verb().is_none_or(|verb| verbs.contains(&verb)))
                };
                let is_new = if resource == namespaces {
                    does(&[Verb::List, Verb::Watch]) && !self.is_filtered(&resource)
                } else {
                    self.creates(&namespaces)
                };
                if is_new {
                    vec![Namespace::New]
                } else {
                    vec![Namespace::New, Namespace::Unknown]
                }
            }
            _ => vec![Namespace::Unknown],
        }
    }

    pub(crate) fn resource_of(&self, subject: SubjectId) -> Option<Resolved> {
        self.resources
            .resolve(self.process.needs.subject(subject).target.as_ref()?)
    }

    fn creates(&self, resource: &Resolved) -> bool {
        self.needs_for(resource).iter().any(|it| {
            it.action == Action::Call(Verb::Create)
                && it.only_if.is_none()
                && it.subresource.is_empty()
        })
    }

    /// The namespaces that the object of an event may be in.
    fn of_events(&mut self, subject: SubjectId) -> Vec<Namespace> {
        let Some(resource) = self.resource_of(subject) else {
            return vec![Namespace::Unknown];
        };
        if !resource.is_namespaced {
            return vec![Namespace::All];
        } else if self.subjects_for(&resource).next().is_none() {
            return vec![Namespace::Unknown];
        }
        let mut all = self.covered(&resource);
        // Objects that the program makes itself may be only where it makes them.
        if self.is_filtered(&resource) || self.creates(&resource) {
            all.push(Namespace::Unknown);
        }
        all
    }

    /// The namespaces that the informers for a resource cover.
    pub(crate) fn covered(&mut self, resource: &Resolved) -> Vec<Namespace> {
        let mut informers = self.needs_for(resource).to_vec();
        let is_controlled = informers.iter().any(|it| it.is_controlled);
        informers.retain(|it| it.action == Action::Informer && it.is_controlled == is_controlled);
        let mut all = Vec::new();
        for informer in informers {
            let scopes = self.spell(&informer.namespace);
            all.extend(scopes.iter().map(|scope| match scope.as_deref() {
                Some([]) if scopes.len() == 1 => Namespace::New,
                Some([Piece::Text(name)]) if is_label(name) => Namespace::Named(name.clone()),
                _ => Namespace::Unknown,
            }));
        }
        all.sort();
        all.dedup();
        if all.is_empty() {
            vec![Namespace::Unknown]
        } else {
            all
        }
    }

    fn subjects_for(
        &self,
        resource: &Resolved,
    ) -> impl Iterator<Item = &'p rbacproof_code::Subject> {
        let subjects = self
            .process
            .needs
            .subjects
            .iter()
            .filter(|it| it.is_watched);
        subjects.filter(|it| {
            it.target
                .as_ref()
                .and_then(|target| self.resources.resolve(target))
                .as_ref()
                == Some(resource)
        })
    }

    /// Whether a predicate or a selector may keep a resource's events in a new namespace from the program.
    fn is_filtered(&self, resource: &Resolved) -> bool {
        let mut filters = self.subjects_for(resource).flat_map(|it| &it.filters);
        filters.any(|guard| self.process.evaluation.is_picked(*guard))
    }
}

/// Whether a text can be the name of a namespace.
pub(crate) fn is_label(text: &str) -> bool {
    text.len() <= 63
        && text
            .bytes()
            .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

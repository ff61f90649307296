//! What the last pass notes in each context, and the needs that come of it.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rbacproof_model::Verb;
use rbacproof_source::Span;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::contexts::ContextId;
use super::errors::Fate;
use super::order::{Mark, Point};
use super::origins::OriginId;
use super::{Address, Atom, Engine, Place};
use crate::comments;
use crate::conditions::{Guard, Term};
use crate::go::library::is_understood;
use crate::table::Table;
use crate::{Action, Alternatives, Gap, Grantee, Need, Needs, Site, Target};

/// A call of one context by another.
#[derive(Clone, Copy, Debug)]
pub(super) struct Edge {
    pub callee: ContextId,
    /// Absent if a library makes it.
    pub at: Option<Place>,
    pub guard: Guard,
    /// The call of the function, or of the library that is handed it.
    pub point: Point,
}

/// An API call, apart from when it is made.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Note {
    pub action: Action,
    pub target: Target,
    pub subresource: &'static str,
    pub namespace: Alternatives,
    pub name: Alternatives,
    pub grantees: Vec<Grantee>,
    pub at: Place,
    pub only_if: Option<&'static str>,
    pub is_controlled: bool,
    pub manifest: Option<Span>,
    pub origin: OriginId,
}

impl Note {
    /// A note that still lacks its target.
    pub(crate) fn new(action: Action, at: Place) -> Self {
        Self {
            action,
            target: Target::default(),
            subresource: "",
            namespace: Vec::new(),
            name: Vec::new(),
            grantees: Vec::new(),
            at,
            only_if: None,
            is_controlled: false,
            manifest: None,
            origin: OriginId::OWN,
        }
    }

    pub(crate) fn on(self, subresource: &'static str) -> Self {
        Self {
            subresource,
            ..self
        }
    }

    pub(crate) fn only_if(self, only_if: Option<&'static str>) -> Self {
        Self { only_if, ..self }
    }
}

/// A note as one context has made it.
#[derive(Debug)]
pub(super) struct Noted {
    pub note: Note,
    pub guard: Guard,
    /// The atom that named its resource.
    pub about: Option<Atom>,
    pub point: Point,
}

/// What one analysis of a context has met.
#[derive(Debug, Default)]
pub(super) struct Record {
    pub edges: Vec<Edge>,
    /// By the offset at which each call ends.
    pub fates: FxHashMap<u32, Fate>,
    pub notes: Vec<Noted>,
    pub marks: Vec<(Point, Mark)>,
    gaps: Vec<(Place, Gap, Guard)>,
    /// Whether it sets `BlockOwnerDeletion` to true, and whether to anything else.
    blocks_owner: bool,
    unblocks_owner: bool,
}

impl Record {
    pub(super) fn fate(&self, call: Place) -> Fate {
        self.fates
            .get(&(call.end as u32))
            .copied()
            .unwrap_or_default()
    }
}

/// The needs of a program, and the calls that were reached on the way.
#[derive(Default)]
pub(crate) struct Analysis {
    pub needs: Needs,
    pub reached: FxHashSet<Place>,
}

/// The edges into each context, each with its caller.
type Callers = Table<ContextId, Vec<(ContextId, Edge)>>;

impl<'a> Engine<'a> {
    /// A note for a call that is made at this address.
    pub(crate) fn located(&mut self, note: Note, address: Address<'a>) -> Note {
        if !self.is_last_pass() {
            return note;
        }
        Note {
            namespace: self.alternatives(address.namespace),
            name: self.alternatives(address.name),
            ..note
        }
    }

    /// Notes that the present function calls the API. Says whether it is time to work out how.
    pub(crate) fn has_effect(&mut self) -> bool {
        self.contexts[self.frame.context].has_effect = true;
        self.frame.ends.effects += usize::from(self.is_last_pass());
        self.is_last_pass()
    }

    /// `about` is the atom that named the resource.
    pub(crate) fn note(&mut self, note: &Note, target: Target, about: Option<Atom>) {
        if self.has_effect() {
            let noted = Noted {
                note: Note {
                    target,
                    origin: self.contexts[self.frame.context].origin,
                    ..note.clone()
                },
                guard: self.here(),
                about,
                point: (self.frame.scope, note.at.end),
            };
            self.frame.record.notes.push(noted);
        }
    }

    pub(crate) fn note_gap(&mut self, at: Place, gap: Gap) {
        if self.has_effect() {
            let here = self.here();
            let at = self.shown(at);
            self.frame.record.gaps.push((at, gap, here));
        }
    }

    /// Notes that the present function sets `BlockOwnerDeletion`.
    pub(crate) fn block_owner(&mut self, is_true: bool) {
        let record = &mut self.frame.record;
        *(if is_true {
            &mut record.blocks_owner
        } else {
            &mut record.unblocks_owner
        }) = true;
    }

    pub(super) fn into_analysis(mut self, with_tasks: bool) -> Analysis {
        let mut callers: Callers = self.contexts.all.parallel(Vec::new());
        for caller in self.contexts.all.ids() {
            for edge in &self.contexts[caller].record.edges {
                callers[edge.callee].push((caller, *edge));
            }
        }
        self.start_other_factories();
        let tasks = if with_tasks { self.tasks() } else { Vec::new() };
        let mut distinct = IndexMap::<_, Guard, FxBuildHasher>::default();
        let mut sites = BTreeMap::<_, Guard>::new();
        for id in self.contexts.all.ids() {
            let record = &mut self.contexts[id].record;
            let (mut notes, gaps) = (
                std::mem::take(&mut record.notes),
                std::mem::take(&mut record.gaps),
            );
            notes.retain(|Noted { note, .. }| {
                note.action != Action::CachedGet
                    && (note.subresource != "finalizers"
                        || record.blocks_owner && !record.unblocks_owner)
            });
            let resolved = Vec::from_iter(
                notes
                    .iter()
                    .map(|it| (self.place_of(&it.note), None, it.guard)),
            );
            for (at, gap, guard) in resolved.into_iter().chain(
                gaps.into_iter()
                    .map(|(at, gap, guard)| (at, Some(gap), guard)),
            ) {
                let any = sites.entry((at, gap)).or_default();
                *any = self.values.circuit.or(*any, guard);
            }
            for Noted {
                note, guard, about, ..
            } in notes
            {
                let guard = self.where_served(&callers, id, &note, guard);
                let is_tolerated = self.is_tolerated(&callers, id, &note);
                for (caller, edge) in self.origins(&callers, id, about) {
                    let both = self.values.circuit.and(edge, guard);
                    let any = distinct
                        .entry((note.clone(), caller, is_tolerated))
                        .or_default();
                    *any = self.values.circuit.or(*any, both);
                }
            }
        }
        let need = |((note, caller, is_tolerated), guard)| Need {
            is_tolerated,
            ..self.need(note, guard, caller)
        };
        let site = |((at, gap), guard)| Site {
            at: self.code.span(at),
            gap,
            guard,
        };
        let mut needs = Needs {
            needs: distinct.into_iter().map(need).collect(),
            sites: sites.into_iter().map(site).collect(),
            has_manager: self.library.has_manager,
            tasks,
            subjects: self.subjects(),
            ..Needs::default()
        };
        needs.conditions = self.values.circuit.finish(needs.guards());
        needs.needs.retain(|need| need.guard != Guard::FALSE);
        needs.sites.retain(|site| site.guard != Guard::FALSE);
        Analysis {
            needs,
            reached: self.reached,
        }
    }

    /// The line of the repository that a call is made at, or for.
    fn place_of(&self, note: &Note) -> Place {
        self.origin(note.origin)
            .map_or(note.at, |(origin, _)| origin)
    }

    pub(super) fn need(&self, note: Note, guard: Guard, caller: Option<Place>) -> Need {
        let at = self.code.span(self.place_of(&note));
        let caller = caller
            .filter(|it| self.code.library_of(it.file).is_none() && *it != self.place_of(&note))
            .map(|it| self.code.span(it));
        let library = self.origin(note.origin).map(|(_, path)| path.as_str());
        Need {
            action: note.action,
            target: note.target,
            subresource: note.subresource.to_owned(),
            namespace: note.namespace,
            name: note.name,
            grantees: note.grantees,
            guard,
            only_if: note.only_if,
            is_tolerated: false,
            is_controlled: note.is_controlled,
            library: library.filter(|path| !is_understood(path)),
            manifest: note.manifest,
            set_aside: comments::set_aside(&at).or_else(|| comments::set_aside(caller.as_ref()?)),
            at,
            caller,
        }
    }

    /// The outermost calls that handed an atom down to a context, each with its guard.
    fn origins(
        &self,
        callers: &Callers,
        context: ContextId,
        atom: Option<Atom>,
    ) -> Vec<(Option<Place>, Guard)> {
        let atom = atom.filter(|atom| self.is_distinctive(*atom));
        let was_given = |id: ContextId| {
            let context = &self.contexts[id];
            let mut inputs =
                (0..context.input_count()).map(|index| self.heap.atoms(context.input(index)));
            // A parameter of a concrete type says what the object is by itself.
            let is_concrete = |index: usize| {
                atom.and_then(|it| self.type_of(it))
                    .is_some_and(|of| self.is_declared_as(context.function, index, of))
            };
            atom.and_then(|atom| inputs.position(|input| input.contains(atom)))
                .is_some_and(|index| !is_concrete(index))
        };
        if !was_given(context) {
            return vec![(None, Guard::TRUE)];
        }
        let (mut found, mut left, mut seen) =
            (Vec::new(), vec![context], FxHashSet::from_iter([context]));
        while let Some(callee) = left.pop() {
            for (caller, edge) in &callers[callee] {
                if edge.at.is_none() || !was_given(*caller) {
                    found.push((edge.at, edge.guard));
                } else if seen.insert(*caller) {
                    left.push(*caller);
                }
            }
        }
        found
    }

    /// Whether the program goes on if a call is refused.
    fn is_tolerated(&self, callers: &Callers, context: ContextId, note: &Note) -> bool {
        let plural = note
            .target
            .plural
            .as_ref()
            .or(note.target.kind.as_ref())
            .map(|it| it.to_lowercase());
        let is_aside =
            plural.is_some_and(|it| ["event", "events"].contains(&&*it) || it.contains("review"));
        let may_drop = is_aside
            && matches!(
                note.action,
                Action::Call(Verb::Create | Verb::Patch | Verb::Update)
            );
        self.is_handled(callers, context, note.at, |fate| {
            // An informer that is refused never returns that error. It waits.
            !matches!(note.action, Action::Informer) && (may_drop || fate.expects_refusal)
        })
    }

    /// A call is not authorized, and so not refused, if the cluster does not serve its kind.
    fn where_served(
        &mut self,
        callers: &Callers,
        context: ContextId,
        note: &Note,
        guard: Guard,
    ) -> Guard {
        let is_expected = self.contexts[context].record.fate(note.at).expects_no_kind
            || self.is_handled(callers, context, note.at, |fate| fate.expects_no_kind);
        let Some(group) = note.target.group.as_deref().filter(|_| is_expected) else {
            return guard;
        };
        let served = self.term(Term::Serves(group.into()));
        let served = self.values.circuit.literal(served, true);
        self.values.circuit.and(guard, served)
    }

    /// Whether, for each chain of callers, a call's error comes to rest where `handles` holds.
    fn is_handled(
        &self,
        callers: &Callers,
        context: ContextId,
        at: Place,
        handles: impl Fn(Fate) -> bool,
    ) -> bool {
        let (mut left, mut seen) = (vec![(context, Some(at))], FxHashSet::default());
        while let Some((context, at)) = left.pop() {
            match at.map(|at| self.contexts[context].record.fate(at)) {
                None | Some(Fate { exits: true, .. } | Fate { is_kept: true, .. }) => return false,
                Some(fate) if !fate.is_returned && !handles(fate) => return false,
                Some(fate) if fate.is_returned && seen.insert(context) => {
                    left.extend(
                        callers[context]
                            .iter()
                            .map(|(caller, edge)| (*caller, edge.at)),
                    );
                }
                Some(_) => {}
            }
        }
        true
    }
}

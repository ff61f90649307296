//! The line of the repository for which a library's code runs.
//!
//! Each such line has its own contexts in the library, so that a finding can point at it.

use rustc_hash::FxHashMap;

use super::contexts::ScopeId;
use super::{Engine, Place, Ref};
use crate::go::code::PackageId;
use crate::go::syntax::{Function, Name};
use crate::table::{Interner, id};

id!(pub(crate) OriginId);

impl OriginId {
    /// That of the repository's own code.
    pub(super) const OWN: Self = Self(0);
}

/// A function within a real library is read apart for this many lines. Further ones share the first.
const MAX_ORIGINS: usize = 8;

#[derive(Debug)]
pub(super) struct Origins<'a> {
    /// Each with the import path of the library that it calls.
    all: Interner<OriginId, Option<(Place, Name)>>,
    by_function: FxHashMap<Ref<'a, Function>, Vec<OriginId>>,
}

impl Default for Origins<'_> {
    fn default() -> Self {
        let mut all = Interner::default();
        all.intern(None);
        Self {
            all,
            by_function: FxHashMap::default(),
        }
    }
}

impl<'a> Engine<'a> {
    /// The origin of a call from the present function. `at` is absent if a library makes it later.
    pub(super) fn origin_of_call(
        &mut self,
        function: &'a Function,
        parent: Option<ScopeId>,
        at: Option<Place>,
    ) -> OriginId {
        let Some(library) = self.code.library_of(function.file) else {
            return OriginId::OWN;
        };
        let origin = self.contexts
            [parent.map_or(self.frame.context, |it| self.contexts.scopes[it].context)]
        .origin;
        if origin == OriginId::OWN {
            return self.origins.all.intern(Some((
                at.unwrap_or_else(|| self.present_call()),
                library.path,
            )));
        } else if library.is_model {
            return origin;
        }
        let known = self.origins.by_function.entry(Ref(function)).or_default();
        if !known.contains(&origin) && known.len() < MAX_ORIGINS {
            known.push(origin);
        }
        if known.contains(&origin) {
            origin
        } else {
            known[0]
        }
    }

    /// The origin of a library's `init`: the line that imports it, directly or not.
    pub(super) fn origin_of_root(&mut self, function: &Function) -> OriginId {
        let (code, package) = (self.code, self.code.files[function.file].package);
        let Some(library) = code.packages[package]
            .library
            .filter(|_| function.name == "init")
        else {
            return OriginId::OWN;
        };
        let own = self
            .program
            .package
            .into_iter()
            .flat_map(|main| code.with_imports(main))
            .filter(|it| code.packages[*it].library.is_none());
        let files = own.flat_map(|package| &code.packages[package].files);
        let imports = Vec::from_iter(files.flat_map(|&file| {
            code.files[file]
                .syntax
                .imports
                .iter()
                .map(move |import| (file, import))
        }));
        let library_at = |path| {
            code.packages
                .iter()
                .position(|it| it.library.is_some_and(|it| it.path == path))
        };
        let leads_here = |first: PackageId| code.with_imports(first).contains(&package);
        let found = (imports.iter().find(|(_, it)| it.path == library.path)).or_else(|| {
            imports
                .iter()
                .find(|(_, it)| library_at(it.path).is_some_and(leads_here))
        });
        let origin = found.map(|(file, it)| {
            (
                Place {
                    file: *file,
                    start: it.range.start,
                    end: it.range.end,
                },
                library.path,
            )
        });
        self.origins.all.intern(origin)
    }

    pub(super) fn origin(&self, id: OriginId) -> Option<(Place, Name)> {
        self.origins.all[id]
    }

    /// A place in the present function, as a report shows it.
    pub(crate) fn shown(&self, at: Place) -> Place {
        self.origin(self.contexts[self.frame.context].origin)
            .map_or(at, |(origin, _)| origin)
    }

    /// The present call, or at least its end.
    pub(crate) fn present_call(&self) -> Place {
        self.place(&(self.frame.call.saturating_sub(1)..self.frame.call))
    }
}

//! What every format picks out of a report: the distinct runs, their refusals, and the steps shown.

use rbacproof_properties::PropertyKind;

use crate::wording::list;
use crate::{Location, PropertyReport, Report, Step, Trace};

/// A run, and all the properties that it breaks.
pub(crate) struct Counterexample<'a> {
    pub trace: &'a Trace,
    /// The first property that it breaks.
    pub property: &'a PropertyReport,
    /// All of them, in words.
    pub names: String,
}

/// A part of a run as it is told.
pub(crate) enum Beat<'a> {
    /// A step, with its index.
    Step(usize, &'a Step),
    /// This many steps that do not bear on the verdict.
    Folded(usize),
}

impl Report {
    /// Each run once, though several properties may share it.
    pub(crate) fn counterexamples(&self) -> Vec<Counterexample<'_>> {
        let mut found: Vec<Counterexample<'_>> = Vec::new();
        for property in &self.properties {
            if let Some(trace) = &property.trace
                && !found.iter().any(|known| known.trace == trace)
            {
                let sharing = self.properties.iter();
                let sharing = sharing.filter(|other| other.trace == property.trace);
                found.push(Counterexample {
                    trace,
                    property,
                    names: list(sharing.map(|other| &other.name)),
                });
            }
        }
        found
    }

    /// The advice on all properties, each sentence once.
    pub(crate) fn advice(&self) -> Vec<&str> {
        let mut said = Vec::new();
        for sentence in self.properties.iter().flat_map(|property| &property.advice) {
            if !said.contains(&sentence.as_str()) {
                said.push(sentence.as_str());
            }
        }
        said
    }
}

impl Trace {
    /// The distinct refusals that no fault caused, with their indices: causes before consequences.
    pub(crate) fn refusals(&self) -> Vec<(usize, &Step)> {
        let mut refusals: Vec<(usize, &Step)> = Vec::new();
        for (index, step) in self.steps.iter().enumerate() {
            let is_repeat = refusals
                .iter()
                .any(|(_, known)| (&known.actor, &known.message) == (&step.actor, &step.message));
            if step.is_setback() && step.faults.is_empty() && !is_repeat {
                refusals.push((index, step));
            }
        }
        refusals.sort_by_key(|(_, step)| step.consequence);
        refusals
    }

    /// The steps in order, with those that do not bear on the verdict folded unless `all_steps`.
    pub(crate) fn beats(&self, all_steps: bool) -> Vec<Beat<'_>> {
        let is_relevant = |index: usize| self.steps.get(index).is_none_or(|step| step.relevant);
        let mut beats = Vec::new();
        for (index, step) in self.steps.iter().enumerate() {
            // To fold a single step would save no room.
            let is_alone = is_relevant(index.wrapping_sub(1)) && is_relevant(index + 1);
            match beats.last_mut() {
                _ if all_steps || step.relevant || is_alone => beats.push(Beat::Step(index, step)),
                Some(Beat::Folded(count)) => *count += 1,
                _ => beats.push(Beat::Folded(1)),
            }
        }
        beats
    }

    /// `who`, with its tenant if the run has more than one.
    pub(crate) fn label(&self, who: String, tenant: Option<&String>) -> String {
        let mut tenants = self.steps.iter().filter_map(|step| step.tenant.as_ref());
        let first = tenants.next();
        match tenant {
            Some(tenant) if tenants.any(|other| Some(other) != first) => {
                format!("{who} [{tenant}]")
            }
            _ => who,
        }
    }

    /// Who is left waiting for what, as in `while a.b and c.d wait for pods/x`.
    pub(crate) fn waits(&self) -> Vec<String> {
        let mut waits: Vec<(&str, Vec<String>)> = Vec::new();
        for wait in &self.waiting {
            let name = self.label(format!("{}.{}", wait.actor, wait.task), Some(&wait.tenant));
            match waits.iter_mut().find(|(awaits, _)| *awaits == wait.awaits) {
                Some((_, names)) => names.push(name),
                None => waits.push((&wait.awaits, vec![name])),
            }
        }
        let sentences = waits.into_iter().map(|(awaits, names)| {
            let verb = if names.len() == 1 { "waits" } else { "wait" };
            format!("while {} {verb} for {awaits}", list(names))
        });
        sentences.collect()
    }
}

impl Counterexample<'_> {
    /// How the run ends, where its steps do not say.
    pub(crate) fn ending(&self) -> Option<&'static str> {
        let is_invariant = self.property.kind == PropertyKind::Invariant;
        if self.trace.loops_from.is_none() && !is_invariant {
            Some("and then nothing more happens")
        } else if self.trace.steps.is_empty() {
            Some("no step is needed: the manifests grant it")
        } else {
            None
        }
    }
}

impl Location {
    /// Whether there is a file to open: not so for `<stdin>` or a built-in protocol.
    pub(crate) fn is_in_a_file(&self) -> bool {
        Self::is_file(&self.file)
    }

    pub(crate) fn is_file(name: &str) -> bool {
        !(name.starts_with('<') && name.ends_with('>'))
    }
}

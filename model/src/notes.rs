//! What a verdict says besides its result: warnings, assumptions, and doubts.
//!
//! Whatever can change a reply is modelled, assumed or unknown. If the input cannot tell, the kind
//! case is taken and [`Notes::assume`] lists it. If the input tells and the model cannot follow,
//! [`Notes::doubt`] rules out a proof.

use indexmap::IndexMap;
use rbacproof_source::{Diagnostic, Span, ids};

use crate::names;

/// Something that a verdict takes to be so, because the input cannot tell.
#[derive(Clone, Debug)]
pub struct Assumed {
    /// An object that is taken to exist, or else a statement.
    pub what: String,
    /// The steps and goals that rest on it.
    pub steps: Vec<Span>,
}

impl Assumed {
    /// What it comes to under `--no-assumptions`.
    pub(crate) fn as_doubt(&self) -> Diagnostic {
        Diagnostic::warning(ids::ASSUMED, format!("this is only assumed: {}", self.what))
            .at_some(self.steps.first())
            .help("show it in the manifests or the protocol, or leave out `--no-assumptions`")
    }
}

/// Each note is kept once, however many tenants run into it.
#[derive(Default)]
pub(crate) struct Notes {
    pub warnings: IndexMap<(usize, &'static str), Diagnostic>,
    pub doubts: IndexMap<usize, Diagnostic>,
    pub assumed: IndexMap<String, Assumed>,
    pub undecided: Option<Diagnostic>,
}

impl Notes {
    pub(crate) fn warn(&mut self, id: &'static str, span: &Span, message: &str, help: &str) {
        let warning = || {
            Diagnostic::warning(id, names::shown(message))
                .at(span)
                .help(help)
        };
        self.warnings
            .entry((span.range().start, id))
            .or_insert_with(warning);
    }

    /// The help of `doubt` completes "To get a verdict, ". It points at `step` unless it has a place.
    pub(crate) fn doubt(&mut self, step: &Span, doubt: Diagnostic) {
        let place = doubt.span().unwrap_or(step).clone();
        self.doubts
            .entry(step.range().start)
            .or_insert(names::shown_diagnostic(&doubt.at(&place)));
    }

    /// As [`Self::doubt`], where a counterexample may be as wrong as a proof.
    pub(crate) fn give_up(&mut self, step: &Span, doubt: Diagnostic) {
        let doubt = names::shown_diagnostic(&doubt.at(step));
        self.undecided.get_or_insert(doubt);
    }

    pub(crate) fn assume(&mut self, step: &Span, what: &str) {
        let what = names::shown(what);
        let assumed = self.assumed.entry(what.clone()).or_insert(Assumed {
            what,
            steps: Vec::new(),
        });
        if !assumed.steps.contains(step) {
            assumed.steps.push(step.clone());
        }
    }
}

//! The calls that a pass notes, and the needs that come of them.

use indexmap::IndexSet;
use rbacproof_model::Verb;
use rbacproof_rbac::{Kind, Rule};
use rbacproof_source::{Cause, Diagnostic, Span, ids};
use rustc_hash::{FxBuildHasher, FxHashSet};
use ustr::Ustr;

use super::tree::{Fate, Place};
use super::{Atom, Machine, Value};
use crate::conditions::{Guard, NAMESPACE_FILE, Term};
use crate::table::Id;
use crate::{
    Action, Alternatives, ForeignClient, Gap, NameExpression, Need, Needs, Site, Subject,
    SubjectId, Target, comments,
};

#[derive(Default)]
pub(crate) struct Outcome {
    needs: IndexSet<Need, FxBuildHasher>,
    sites: IndexSet<(Span, Option<Gap>, Guard), FxBuildHasher>,
    /// The clients that are used and not read.
    pub clients: Vec<ForeignClient>,
    /// The settings of libraries that the program writes, each with whether it surely turns that off.
    pub settings: Vec<(Ustr, bool)>,
    /// What a language wants to remember until the end of the pass.
    pub notes: Vec<(&'static str, Place, Guard)>,
    /// The other commands that a script runs.
    pub commands: Vec<Vec<String>>,
    pub(super) is_settled: bool,
}

/// What is known of one program.
#[derive(Default)]
pub(crate) struct Analysis {
    pub needs: Needs,
    /// The files with a function that it runs.
    pub files: FxHashSet<u32>,
    pub clients: Vec<ForeignClient>,
    pub commands: Vec<Vec<String>>,
    /// Why it may make more calls.
    pub unread: Vec<Cause>,
}

impl Machine<'_> {
    /// A call at the present point, in no known namespace.
    pub(crate) fn need(&mut self, at: Span, action: Action, target: Target) -> Need {
        let is_incidental = ["events", "Event"].iter().any(|it| {
            [&target.plural, &target.kind]
                .into_iter()
                .flatten()
                .any(|own| own == it)
        });
        Need {
            is_tolerated: self.frame.fate == Fate::Expected
                || self.frame.fate == Fate::Dropped && is_incidental,
            set_aside: comments::set_aside(&at),
            ..Need::new(action, target, at, self.guard())
        }
    }

    pub(crate) fn note(&mut self, need: Need) {
        self.outcome
            .sites
            .insert((need.at.clone(), None, need.guard));
        self.outcome.needs.insert(need);
    }

    pub(crate) fn note_gap(&mut self, at: Span, gap: Gap) {
        let guard = self.guard();
        self.outcome.sites.insert((at, Some(gap), guard));
    }

    pub(crate) fn names(&mut self, value: &Value) -> Alternatives {
        let name = |(atom, guard)| match atom {
            Atom::Term(term) if self.circuit.terms[term] != Term::Null => {
                (NameExpression(term), guard)
            }
            _ => (NameExpression(self.circuit.terms.intern(Term::Data)), guard),
        };
        value.cases().map(name).collect()
    }

    /// The namespace of the pod.
    pub(crate) fn own_namespace(&mut self) -> Value {
        let path = self.circuit.terms.intern(Term::Text(NAMESPACE_FILE.into()));
        self.term(Term::File(path))
    }

    /// Notes a write of `body`. That of a role or a binding faces the escalation check.
    pub(crate) fn note_write(&mut self, mut need: Need, body: &Value) {
        let is_named = |kind: &Kind| {
            need.target.plural.as_deref() == Some(kind.resource())
                || need.target.kind.as_deref().and_then(Kind::from_name) == Some(*kind)
        };
        let kind = Kind::ALL
            .into_iter()
            .find(is_named)
            .filter(|_| need.target.group.as_deref() == Some(rbacproof_rbac::GROUP));
        match (kind, need.action.verb().filter(|it| it.has_body())) {
            (Some(kind), Some(verb)) if kind.is_binding() => need.action = self.binding(verb, body),
            (Some(_), Some(verb)) => match self.rules(body) {
                Some(rules) => need.action = Action::Grant(verb, rules),
                None => self.note_gap(need.at.clone(), Gap::Rules),
            },
            _ => {}
        }
        self.note(need);
    }

    fn binding(&mut self, verb: Verb, body: &Value) -> Action {
        let role = self.entry(body, "roleref");
        let [kind, name] = ["kind", "name"].map(|key| self.entry(&role, key));
        let name = self.names(&name);
        Action::Bind(
            verb,
            self.only_text(&kind).map(|it| it.to_string()),
            name.first().filter(|_| name.len() == 1).map(|it| it.0),
        )
    }

    fn rules(&mut self, body: &Value) -> Option<Vec<Rule>> {
        let rules = self.entry(body, "rules");
        rules
            .atoms()
            .all(|it| matches!(it, Atom::Record(_)))
            .then_some(())?;
        let mut all = Vec::new();
        for (_, rule) in self.entries(&rules) {
            let [api_groups, resources, verbs, resource_names] =
                ["apigroups", "resources", "verbs", "resourcenames"].map(|key| {
                    let list = self.entry(&rule, key);
                    let items = self.elements(&list);
                    items
                        .atoms()
                        .map(|it| Some(self.text_of(it)?.to_string()))
                        .collect::<Option<Vec<_>>>()
                });
            let resource_names =
                resource_names.unwrap_or_else(|| vec![crate::SOME_NAME.to_owned()]);
            all.push(Rule {
                api_groups: api_groups?,
                resources: resources?,
                verbs: verbs.filter(|it| !it.is_empty())?,
                resource_names,
                ..Rule::default()
            });
        }
        Some(all).filter(|it| !it.is_empty())
    }

    pub(super) fn into_analysis(self) -> Analysis {
        let Outcome {
            needs,
            sites,
            clients,
            commands,
            is_settled,
            ..
        } = self.outcome;
        let subject = |index| Subject {
            target: Some(self.subjects[SubjectId::new(index)].clone()),
            is_watched: true,
            filters: Vec::new(),
        };
        let mut needs = Needs {
            needs: needs.into_iter().collect(),
            sites: sites
                .into_iter()
                .map(|(at, gap, guard)| Site { at, gap, guard })
                .collect(),
            subjects: (0..self.subjects.len()).map(subject).collect(),
            ..Needs::default()
        };
        needs.conditions = self.circuit.finish(needs.guards());
        let files = FxHashSet::from_iter(self.contexts.functions().map(|it| it.file));
        let mut unread = Vec::from_iter(
            self.code
                .files
                .iter()
                .filter_map(|it| it.unread)
                .filter(|it| files.contains(&it.file))
                .map(|at| {
                    let error =
                        Diagnostic::error("this could not be read, so its calls are not known")
                            .at(&self.code.span(at));
                    Cause::new(ids::UNREAD_SOURCE, self.code.name_of(at.file), &error)
                }),
        );
        if let Some(name) = files
            .iter()
            .min()
            .map(|it| self.code.name_of(*it))
            .filter(|_| !is_settled)
        {
            let error = Diagnostic::error(format!(
                "the analysis of the program with `{name}` gave up before its values had settled"
            ));
            unread.push(Cause::new(ids::UNREAD_SOURCE, name, &error));
        }
        Analysis {
            needs,
            files,
            clients,
            commands,
            unread,
        }
    }
}

//! How every format lays findings out: by section, then by user, with what they share said once.

use indexmap::{IndexMap, IndexSet};
use rbacproof_audit::Severity;
use rbacproof_source::some_of;

use super::tone::Tone;
use crate::report::rules::Level;
use crate::report::wording;
use crate::{Finding, Hint, Location, Objects, Place, Row, Status, Title};

/// The most places that are shown with their text, and the most without.
const MAX_EXCERPTS: usize = 3;
const MAX_PLACES: usize = 10;
/// The most permissions that are named for a setting which turns them off.
const MAX_FOLDED: usize = 3;

/// The findings under one heading.
pub(crate) struct Section<'a> {
    pub title: &'a str,
    pub groups: Vec<Group<'a>>,
    /// The fixes that no later section has a part in.
    pub objects: Vec<&'a Objects>,
}

/// The findings of one user, or of several that have the same ones, or of nobody.
pub(crate) struct Group<'a> {
    pub who: Vec<&'a str>,
    pub entries: Vec<Entry<'a>>,
}

/// Findings with the same evidence, as when a cached read lacks both `list` and `watch`.
pub(crate) struct Entry<'a> {
    pub lines: Vec<Line<'a>>,
    pub first: &'a Finding,
    findings: Vec<&'a Finding>,
}

/// The line of one finding, or of several brief ones that differ only in a verb or a name.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Line<'a> {
    pub tone: Tone,
    pub label: &'a str,
    pub title: String,
    pub is_code: bool,
    pub aside: &'a str,
}

/// A line of evidence or advice. Of several with one label, only the first has it.
pub(crate) struct Fact {
    pub label: &'static str,
    pub text: String,
    pub is_code: bool,
}

/// What findings must have in common to share an entry.
#[derive(PartialEq, Eq, Hash)]
struct Evidence<'a> {
    place: Option<&'a Place>,
    texts: [&'a Option<String>; 2],
    rows: [&'a [Row]; 2],
    facts: &'a [(&'static str, String)],
}

impl<'a> Evidence<'a> {
    fn of(finding: &'a Finding) -> Self {
        if finding.listing.folded_under.is_some() {
            return Self {
                place: None,
                texts: [&finding.listing.folded_under, &None],
                rows: [&[]; 2],
                facts: &[],
            };
        }
        Self {
            place: finding.places.first(),
            texts: [&finding.condition, &finding.fix.help],
            rows: [&finding.trace, &finding.parts],
            facts: &finding.facts,
        }
    }
}

fn group_by<'a, K: std::hash::Hash + Eq>(
    findings: impl IntoIterator<Item = &'a Finding>,
    key: impl Fn(&'a Finding) -> K,
) -> IndexMap<K, Vec<&'a Finding>> {
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    for finding in findings {
        groups.entry(key(finding)).or_default().push(finding);
    }
    groups
}

/// The order of `findings` is kept, but the sections that fail the command come first, and within a section the findings of high severity.
pub(crate) fn sections<'a>(findings: impl IntoIterator<Item = &'a Finding>) -> Vec<Section<'a>> {
    let mut sections = group_by(findings, |it| it.listing.section.as_str());
    sections.sort_by_key(|_, findings| {
        (
            !findings.iter().any(|it| it.status == Status::Fails),
            !findings.iter().any(|it| it.counts()),
        )
    });
    let mut shown = Vec::<&Objects>::new();
    let mut all = Vec::from_iter(sections.into_iter().rev().map(|(title, mut findings)| {
        findings.sort_by_key(|it| it.severity != Severity::High);
        let known = shown.len();
        for objects in findings.iter().filter_map(|&it| it.fix.objects.as_deref()) {
            if !shown.iter().any(|it| std::ptr::eq(*it, objects)) {
                shown.push(objects);
            }
        }
        Section {
            title,
            objects: shown[known..].to_vec(),
            groups: groups(findings),
        }
    }));
    all.reverse();
    all
}

fn groups(findings: Vec<&Finding>) -> Vec<Group<'_>> {
    let mut groups: IndexMap<Vec<_>, Group> = IndexMap::new();
    for (who, findings) in group_by(findings, |it| it.listing.who.as_str()) {
        let alike = group_by(findings, Evidence::of).into_values();
        let entries = Vec::from_iter(alike.map(Entry::new));
        let key = (entries.iter()).map(|it| (Evidence::of(it.first), it.lines.clone()));
        let group = groups.entry(key.collect()).or_insert(Group {
            who: Vec::new(),
            entries: Vec::new(),
        });
        group.who.extend(Some(who).filter(|who| !who.is_empty()));
        if group.entries.is_empty() {
            group.entries = entries;
        } else {
            for (known, new) in group.entries.iter_mut().zip(entries) {
                known.findings.extend(new.findings);
            }
        }
    }
    groups.into_values().collect()
}

impl<'a> Entry<'a> {
    pub(crate) fn new(findings: Vec<&'a Finding>) -> Self {
        if let Some(setting) = &findings[0].listing.folded_under {
            return Self::folded(findings, setting);
        }
        let alike = group_by(findings.iter().copied(), |it| {
            (
                Tone::of_finding(it),
                it.listing.label.as_str(),
                it.listing.aside.as_str(),
            )
        });
        let mut lines = IndexSet::new();
        for ((tone, label, aside), findings) in alike {
            let (mut titles, mut brief) = (Vec::new(), IndexSet::new());
            for finding in findings {
                match &finding.listing.title {
                    Title::Message => titles.push((finding.message.clone(), false)),
                    Title::Phrase(phrase) => titles.push((phrase.clone(), false)),
                    Title::Permission(it) if finding.listing.is_brief => brief.extend([it.clone()]),
                    Title::Permission(it) => titles.push((it.to_string(), true)),
                }
            }
            titles.extend(wording::folded(brief).into_iter().map(|it| (it, true)));
            lines.extend(titles.into_iter().map(|(title, is_code)| Line {
                tone,
                label,
                title,
                is_code,
                aside,
            }));
        }
        Self {
            lines: lines.into_iter().collect(),
            first: findings[0],
            findings,
        }
    }

    /// One line for the findings that a setting turns off.
    fn folded(findings: Vec<&'a Finding>, setting: &str) -> Self {
        let permissions = findings.iter().filter_map(|it| match &it.listing.title {
            Title::Permission(request) => Some(request.clone().in_namespace("").to_string()),
            Title::Message | Title::Phrase(_) => None,
        });
        let permissions = some_of(IndexSet::<_>::from_iter(permissions), MAX_FOLDED, ", ");
        let first = findings[0];
        let line = Line {
            tone: Tone::of_finding(first),
            label: &first.listing.label,
            title: format!(
                "with another {}: {permissions}",
                setting.trim_start_matches("the ")
            ),
            is_code: false,
            aside: "",
        };
        Self {
            lines: vec![line],
            first,
            findings: Vec::new(),
        }
    }

    /// Each distinct hint.
    pub(crate) fn hints(&self) -> Vec<&'a Hint> {
        let mut hints = Vec::new();
        let in_full = self.findings.iter().filter(|it| !it.listing.is_brief);
        for hint in in_full.flat_map(|&it| &it.fix.hints) {
            if !hints.contains(&hint) {
                hints.push(hint);
            }
        }
        hints
    }

    /// Whether `hint` is the finding itself, whose line has said what is wrong.
    pub(crate) fn is_about(&self, hint: &Hint) -> bool {
        self.lines.len() == 1 && self.first.location() == Some(&hint.location)
    }

    /// The steps of its trace, or else its parts.
    pub(crate) fn rows(&self) -> &'a [Row] {
        match self.first.trace.as_slice() {
            [] => &self.first.parts,
            trace => trace,
        }
    }

    /// The places, unless its rows or a hint show them.
    pub(crate) fn places(&self) -> &'a [Place] {
        let is_folded = self.first.listing.folded_under.is_some();
        let is_shown =
            is_folded || !self.rows().is_empty() || self.hints().iter().any(|it| self.is_about(it));
        if is_shown { &[] } else { &self.first.places }
    }

    /// Its place, if it has just one and nothing to say of it. That fits on its line.
    pub(crate) fn lone_place(&self) -> Option<&'a Location> {
        match self.places() {
            [only] if only.text.is_none() => Some(&only.location),
            _ => None,
        }
    }

    /// Its condition, places, evidence and advice. With `is_repeat`, its calls were shown before.
    pub(crate) fn facts(&self, is_repeat: bool) -> Vec<Fact> {
        let first = self.first;
        // A trace states each condition at its step.
        let condition = first
            .condition
            .iter()
            .filter(|_| first.trace.is_empty() && first.listing.folded_under.is_none());
        let mut facts = Vec::from_iter(condition.map(|it| ("when", it.clone(), false)));
        let places = self.place_lines(is_repeat).into_iter();
        facts.extend(places.map(|line| ("at", line, true)));
        facts.extend((first.facts.iter()).map(|(label, text)| (*label, text.clone(), false)));
        let markers = self.markers().into_iter();
        let markers = IndexSet::<_>::from_iter(markers.filter(|_| !is_repeat));
        facts.extend(markers.into_iter().map(|it| ("marker", it.clone(), true)));
        let help = first.fix.help.iter().flat_map(|help| help.lines());
        facts.extend(help.map(|line| ("help", line.to_owned(), false)));
        let to_accept = self.findings.iter().filter(|it| shows_id(it));
        facts.extend(to_accept.map(|it| ("id", it.id.clone(), true)));

        let mut last = "";
        Vec::from_iter(facts.into_iter().map(|(label, text, is_code)| {
            let is_same = std::mem::replace(&mut last, label) == label;
            Fact {
                label: if is_same { "" } else { label },
                text,
                is_code,
            }
        }))
    }

    fn place_lines(&self, is_repeat: bool) -> Vec<String> {
        let places = self.places();
        let lines = places.iter().map(|place| match &place.text {
            Some(text) => format!("{}  {text}", place.location),
            None => place.location.to_string(),
        });
        match places {
            [] => Vec::new(),
            _ if self.lone_place().is_some() => Vec::new(),
            [first, ..] if is_repeat => vec![format!("{}, as above", first.location)],
            _ if places.iter().all(|it| it.text.is_none()) => {
                vec![some_of(lines, MAX_PLACES, ", ")]
            }
            _ => {
                let more = places.len().saturating_sub(MAX_EXCERPTS);
                let more = (more > 0).then(|| format!("and {more} more"));
                lines.take(MAX_EXCERPTS).chain(more).collect()
            }
        }
    }

    /// The markers of its findings. With its places, they tell whether it repeats another entry.
    pub(crate) fn markers(&self) -> Vec<&'a String> {
        self.findings
            .iter()
            .flat_map(|&it| &it.fix.marker)
            .collect()
    }
}

/// An id is for `--accept`. It is left out of what is brief, resolved, or by its kind only a warning.
fn shows_id(finding: &Finding) -> bool {
    let may_fail = finding.rule.level == Level::Error && finding.status == Status::Tolerated;
    (finding.counts() || may_fail) && !finding.listing.is_brief
}

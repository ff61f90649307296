//! From a place in rendered text back to the place in its template.
//!
//! Neither Helm nor kustomize says which line gave which, so the two texts are compared: value by
//! value if the template is YAML itself, and else line by line.

use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::FxHashSet;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::yaml::{self, Node};
use crate::{Source, Span};

/// Bytes of the rendered text, and those of the template that they came from. A later pair that
/// overlaps an earlier one is the more exact.
type Pairs = Vec<(Range<usize>, Range<usize>)>;

/// Longer documents are not compared line by line, which can take quadratic time.
const MAX_LINES: usize = 20_000;

pub(super) struct Template {
    pub source: Source,
    /// Worked out on first use: most rendered texts are never pointed at.
    pairs: OnceLock<Pairs>,
}

impl Template {
    pub(super) fn new(source: Source) -> Self {
        let pairs = OnceLock::new();
        Self { source, pairs }
    }

    pub(super) fn place_of(&self, rendered: &Span) -> Span {
        let (from, to) = (rendered.source(), &self.source);
        let pairs =
            (self.pairs).get_or_init(|| by_value(from, to).unwrap_or_else(|| by_line(from, to)));
        let Range { start, end } = rendered.range();
        let holds = |end: usize| {
            pairs
                .iter()
                .rfind(|(own, _)| own.contains(&start) && end <= own.end)
        };
        let (_, place) = holds(end)
            .or_else(|| holds(start))
            .cloned()
            .unwrap_or_default();
        let wanted = rendered.text().lines().next().unwrap_or_default();
        let first_line = to.text()[place.clone()].lines().next().unwrap_or_default();
        match first_line.find(wanted) {
            Some(at) => to.span(place.start + at..place.start + at + wanted.len()),
            None => to.span(place),
        }
    }
}

fn by_value(rendered: &Source, template: &Source) -> Option<Pairs> {
    let written = yaml::parse(template).ok()?;
    let mut pairs = Pairs::new();
    for document in yaml::parse(rendered).ok()? {
        let name = |node: &Node| Some(node.get("metadata")?.get("name")?.as_str()?.to_owned());
        // kustomize can add to a name at either end.
        let is_named = |own: &Node| {
            name(&document)
                .zip(name(own))
                .is_some_and(|(new, old)| new.contains(&old))
        };
        let kind = |node: &Node| node.get("kind").map(Node::to_json);
        let rank = |own: &&Node| {
            (
                kind(own) == kind(&document),
                is_named(own),
                likeness(&document, own),
            )
        };
        pair(
            &document,
            written.iter().rev().max_by_key(rank)?,
            &mut pairs,
        );
    }
    Some(pairs)
}

fn pair(rendered: &Node, written: &Node, pairs: &mut Pairs) {
    pairs.push((rendered.span().range(), written.span().range()));
    for (key, value) in rendered.as_map().unwrap_or_default() {
        if let Some((own_key, own_value)) = written.entry(&key.json_key()) {
            pairs.push((key.span().range(), own_key.span().range()));
            pair(value, own_value, pairs);
        }
    }
    let (items, own) = (
        rendered.as_seq().unwrap_or_default(),
        written.as_seq().unwrap_or_default(),
    );
    for (index, item) in items.iter().enumerate() {
        // A patch may have added or removed items.
        let same_place = own.get(index).filter(|_| own.len() == items.len());
        let likest = || own.iter().rev().max_by_key(|own| likeness(item, own));
        if let Some(own) = same_place.or_else(likest) {
            pair(item, own, pairs);
        }
    }
}

/// A score of similarity: how many scalars the two share, and then how few extra ones the second has.
fn likeness<'a>(a: &'a Node, b: &'a Node) -> (usize, isize) {
    let scalars = |node| {
        let mut all = FxHashSet::default();
        Node::walk(node, &mut |node| all.extend(node.scalar_text()));
        all
    };
    let (a, b) = (scalars(a), scalars(b));
    (a.intersection(&b).count(), -b.len().cast_signed())
}

fn by_line(rendered: &Source, template: &Source) -> Pairs {
    let written = documents(template);
    let mut pairs = Pairs::new();
    for document in documents(rendered) {
        let rank = |own: &&Lines| {
            let kind = |line: &&&str| line.starts_with("kind:");
            let is_same_kind = own.texts.iter().find(kind) == document.texts.iter().find(kind);
            let own = FxHashSet::from_iter(&own.texts);
            (
                is_same_kind,
                document
                    .texts
                    .iter()
                    .filter(|line| own.contains(line))
                    .count(),
            )
        };
        let Some(own) = written.iter().rev().max_by_key(rank) else {
            continue;
        };
        let (old, new) = (&own.texts, &document.texts);
        let (old, new) = (
            &old[..old.len().min(MAX_LINES)],
            &new[..new.len().min(MAX_LINES)],
        );
        for operation in capture_diff_slices(Algorithm::Patience, old, new) {
            let (tag, from, to) = operation.as_tag_tuple();
            for (offset, line) in to.enumerate() {
                let index = match tag {
                    DiffTag::Equal => from.start + offset,
                    _ => maker(new[line], old, from.clone()),
                };
                pairs.push((document.places[line].clone(), own.places[index].clone()));
            }
        }
    }
    pairs
}

/// Which of the `changed` lines of a template gave `line`: one that starts alike, or else one that
/// prints something.
fn maker(line: &str, template: &[&str], changed: Range<usize>) -> usize {
    let starts_alike = |index: &usize| {
        let fixed = template[*index].split("{{").next().unwrap_or_default();
        fixed.len() > 2 && line.starts_with(fixed)
    };
    let prints = |index: &usize| {
        let action = template[*index].trim_start_matches(['{', '-', ' ']);
        !["if ", "else", "end", "with ", "range ", "/*", "$", "#"]
            .iter()
            .any(|word| action.starts_with(word))
    };
    let fallback = changed
        .start
        .saturating_sub(usize::from(changed.is_empty()));
    (changed.clone().find(starts_alike))
        .or_else(|| changed.clone().find(prints))
        .unwrap_or(fallback)
}

/// The lines of one document that are not blank, without their indentation.
#[derive(Default)]
struct Lines<'a> {
    texts: Vec<&'a str>,
    places: Vec<Range<usize>>,
}

fn documents(source: &Source) -> Vec<Lines<'_>> {
    let (mut all, mut current, mut end) = (Vec::new(), Lines::default(), 0);
    for line in source.text().split_inclusive('\n') {
        end += line.len();
        let (start, text) = (end - line.trim_start().len(), line.trim());
        if line.starts_with("---") {
            all.push(std::mem::take(&mut current));
        } else if !text.is_empty() {
            current.texts.push(text);
            current.places.push(start..start + text.len());
        }
    }
    all.push(current);
    all.retain(|lines| !lines.texts.is_empty());
    all
}

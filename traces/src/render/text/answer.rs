//! An answer for a terminal: the result, the findings with their fixes, and what was looked at.

use std::collections::{HashMap, HashSet};

use super::page::{BOLD, DIM, GOOD, PLAIN, Page};
use super::{brief, hints};
use crate::render::listing::{Entry, Group, Line, sections};
use crate::render::tone::Tone;
use crate::{Answer, Confidence, Finding, Hint, Outcome, Place, Row, TextOptions};

/// The most doubtful findings of one kind that are shown.
const MAX_DOUBTS: usize = 3;

/// A longer cell pushes only its own line out.
const MAX_WIDTH: usize = 72;

/// The most lines that a pass takes, and any other answer, before details are left out.
const MAX_LINES: [usize; 2] = [28, 80];

/// The most rows of a table that is folded.
const MAX_ROWS: usize = 4;

/// What is left out of a long answer. Each stage also leaves out what those before it do.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Folded {
    Nothing,
    Fixes,
    Tables,
    Findings,
}

impl Answer {
    /// Whether its text leaves out details.
    pub fn is_folded(&self) -> bool {
        folding(self) != Folded::Nothing
    }
}

fn folding(answer: &Answer) -> Folded {
    let limit = MAX_LINES[usize::from(answer.outcome() != Outcome::Passed)];
    let fits = |it: &Folded| {
        !answer.may_fold || page(answer, TextOptions::default(), *it).lines().count() <= limit
    };
    [Folded::Nothing, Folded::Fixes, Folded::Tables]
        .into_iter()
        .find(fits)
        .unwrap_or(Folded::Findings)
}

pub(crate) fn render(answer: &Answer, options: TextOptions) -> String {
    page(answer, options, folding(answer))
}

fn page(answer: &Answer, options: TextOptions, folded: Folded) -> String {
    let mut list = List::new(options);
    let verdict = format!("{:<10}", answer.verdict().to_uppercase());
    let style = Tone::of_answer(answer).style();
    (list.page).line(0, &[(style, &verdict), (BOLD, &answer.headline())]);
    let failing = HashSet::<_>::from_iter(
        answer
            .open()
            .filter(|it| it.counts())
            .map(|it| &it.listing.section),
    );
    let is_shown = |it: &&Finding| {
        folded < Folded::Findings
            || it.counts()
            || failing.contains(&it.listing.section) && it.confidence == Confidence::Certain
    };
    let (shown, minor): (Vec<_>, Vec<_>) = answer.open().partition(is_shown);
    for section in sections(shown) {
        let has_title = !section.title.is_empty();
        if has_title {
            list.page.heading(section.title, "");
        }
        for group in &section.groups {
            list.group(if has_title { 2 } else { 0 }, group);
        }
        for objects in section.objects.iter().filter(|_| folded < Folded::Fixes) {
            list.page.heading(&objects.title, "");
            list.page.yaml(&objects.yaml);
        }
    }
    let mut page = list.page;
    brief::findings(&mut page, minor);
    let set_aside = Vec::from_iter(answer.set_aside().filter(|_| folded < Folded::Tables));
    if !set_aside.is_empty() {
        page.heading("Set aside", "");
    }
    for (id, reason) in set_aside {
        page.line(2, &[(GOOD, id), (PLAIN, ": "), (PLAIN, reason)]);
    }
    for table in answer.filled_tables() {
        page.heading(&table.title, "");
        if folded >= Folded::Tables {
            let lines = table.rows.iter().map(|row| row.cells.join("  "));
            brief::lines(
                &mut page,
                lines.map(|it| vec![(PLAIN, it)]).collect(),
                MAX_ROWS,
            );
            continue;
        }
        let head = (!table.head.is_empty()).then(|| Row::new(&table.head, Vec::new()));
        rows(
            &mut page,
            2,
            &Vec::from_iter(head.iter().chain(&table.rows)),
        );
    }
    if !answer.notes.is_empty() && answer.filled_tables().next().is_none() {
        page.line(0, &[]);
    }
    for note in &answer.notes {
        page.line(0, &[(PLAIN, note)]);
    }
    if folded > Folded::Nothing {
        let has_fix = answer.open().any(|it| it.fix.objects.is_some());
        let fix = if has_fix {
            ", and `--fix` the edits that grant what is missing"
        } else {
            ""
        };
        page.line(
            0,
            &[(DIM, &format!("`--all` shows the whole report{fix}."))],
        );
    }
    page.finish()
}

/// One finding, apart from the objects that it shares with others.
pub(crate) fn finding(finding: &Finding, options: TextOptions) -> String {
    let mut list = List::new(options);
    list.entry(0, 0, &Entry::new(vec![finding]));
    list.page.finish()
}

/// A page, and what is on it that need not be said again.
struct List<'a> {
    page: Page,
    hints: Vec<&'a Hint>,
    /// The section in which these places were first shown, with these markers.
    calls: HashMap<(&'a [Place], Vec<&'a String>), &'a str>,
}

impl<'a> List<'a> {
    fn new(options: TextOptions) -> Self {
        Self {
            page: Page::new(options.colour),
            hints: Vec::new(),
            calls: HashMap::new(),
        }
    }

    /// A blank line comes before each user, or else each entry, that starts at the margin.
    fn group(&mut self, mut indent: usize, group: &Group<'a>) {
        if !group.who.is_empty() {
            if indent == 0 {
                self.page.line(0, &[]);
            }
            (group.who.iter()).for_each(|who| self.page.line(indent, &[(BOLD, who)]));
            indent += 2;
        }
        // Permissions line up, so that their places form a column.
        let lines = group.entries.iter().filter(|it| it.lone_place().is_some());
        let lines = lines.flat_map(|it| &it.lines).filter(|it| it.is_code);
        let width = widest(lines.map(|line| &line.title));
        let (mut doubts, mut left_out) = (HashMap::new(), 0);
        for entry in &group.entries {
            let first = entry.first;
            if first.confidence == Confidence::Doubtful && !first.counts() {
                let shown = doubts.entry((first.rule.id, &first.fix.help)).or_insert(0);
                if *shown >= MAX_DOUBTS {
                    left_out += entry.lines.len();
                    continue;
                }
                *shown += 1;
            }
            if indent == 0 {
                self.page.line(0, &[]);
            }
            self.entry(indent, width, entry);
        }
        if left_out > 0 {
            let text = format!("and {left_out} more like these (`--format json` lists them)");
            self.page.line(indent, &[(DIM, &text)]);
        }
    }

    fn entry(&mut self, indent: usize, width: usize, entry: &Entry<'a>) {
        let place = String::from_iter(entry.lone_place().map(|it| format!("  {it}")));
        for line in &entry.lines {
            self.line(indent, width, line, &place);
        }
        rows(&mut self.page, indent + 2, &Vec::from_iter(entry.rows()));
        let section = entry.first.listing.section.as_str();
        let shown = self.calls.entry((entry.places(), entry.markers()));
        let is_repeat = *shown.or_insert(section) != section;
        for fact in entry.facts(is_repeat) {
            let label = format!("{:<8}", fact.label);
            (self.page).line(indent + 2, &[(DIM, &label), (PLAIN, &fact.text)]);
        }
        for hint in entry.hints() {
            if entry.is_about(hint) {
                hints::source(&mut self.page, indent + 2, hint, None);
            } else if !self.hints.contains(&hint) {
                hints::one(&mut self.page, indent + 2, hint, None);
                self.hints.push(hint);
            }
        }
    }

    fn line(&mut self, indent: usize, width: usize, line: &Line, place: &str) {
        let label = match line.label.len() {
            0 => String::new(),
            1 => format!("{} ", line.label),
            _ => format!("{:<10}", line.label),
        };
        let width = if place.is_empty() { 0 } else { width };
        let title = format!("{:<width$}", line.title);
        let gap = if line.aside.is_empty() { "" } else { "  " };
        let (style, rest) = (line.tone.style(), format!("{gap}{}{place}", line.aside));
        (self.page).line(indent, &[(style, &label), (BOLD, &title), (DIM, &rest)]);
    }
}

fn widest<'a>(texts: impl Iterator<Item = &'a String>) -> usize {
    let widths = texts.map(|text| text.chars().count());
    widths.max().unwrap_or_default().min(MAX_WIDTH)
}

/// Cells in columns, and each row's notes below it.
fn rows(page: &mut Page, indent: usize, rows: &[&Row]) {
    let columns = rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    let width = |column| widest(rows.iter().filter_map(|&row| row.cells.get(column)));
    let widths: Vec<usize> = (0..columns).map(|column: usize| width(column)).collect();
    // Notes stand to the right of a column of step numbers.
    let hang = widths.first().filter(|it| **it <= 4).map_or(2, |it| it + 2);
    for row in rows {
        let cells = row.cells.iter().zip(&widths);
        let line = String::from_iter(cells.map(|(cell, &width)| format!("{cell:<width$}  ")));
        page.line(indent, &[(PLAIN, line.trim_end())]);
        for note in &row.notes {
            page.line(indent + hang, &[(DIM, note)]);
        }
    }
}

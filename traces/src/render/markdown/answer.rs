//! An answer, for a pull-request comment or a job summary.

use rbacproof_source::some_of;

use super::{Page, block, code, prose};
use crate::render::listing::{Entry, sections};
use crate::report::wording::count;
use crate::{Answer, Row};

const MAX_USERS: usize = 5;

pub(super) fn write(page: &mut Page, answer: &Answer) {
    for section in sections(answer.open()) {
        let depth = page.depth;
        if !section.title.is_empty() {
            page.heading(&prose(section.title));
            page.depth += 1;
        }
        let mut hints = Vec::new();
        for group in &section.groups {
            if !group.who.is_empty() {
                page.heading(&some_of(
                    group.who.iter().map(|it| code(it)),
                    MAX_USERS,
                    ", ",
                ));
            }
            page.table(
                &["", "Finding", "Details"],
                group.entries.iter().flat_map(rows),
            );
            for hint in group.entries.iter().flat_map(Entry::hints) {
                if !hints.contains(&hint) {
                    hints.push(hint);
                }
            }
        }
        page.hints(&hints);
        for objects in section.objects {
            page.heading(&prose(&objects.title));
            page.cautions(&objects.cautions);
            if !objects.yaml.is_empty() {
                page.fold("The objects", |page| {
                    page.blocks.push(block("yaml", &objects.yaml))
                });
            }
        }
        page.depth = depth;
    }
    let set_aside = answer.set_aside();
    page.list(
        "Set aside",
        set_aside.map(|(id, why)| format!("{}: {}", code(id), prose(why))),
    );
    page.warnings(answer.warnings.iter());
    page.blocks.extend(answer.notes.iter().map(|it| prose(it)));
    for table in answer.filled_tables() {
        page.heading(&prose(&table.title));
        page.fold(&count(table.rows.len(), "row"), |page| {
            if table.head.is_empty() {
                let items = table.rows.iter().map(|it| format!("- {}", in_one(it)));
                page.abridged(Vec::new(), items.collect());
            } else {
                page.table(&table.head, table.rows.iter().map(cells));
            }
        });
    }
}

/// A row for each of the entry's lines. The first has the evidence, which they share.
fn rows(entry: &Entry) -> Vec<[String; 3]> {
    let text = |text: &str, is_code| if is_code { code(text) } else { prose(text) };
    let place = entry.lone_place().map(|it| code(&it.to_string()));
    let mut rows = Vec::from_iter(entry.lines.iter().map(|line| {
        let title = format!("{} {}", text(&line.title, line.is_code), prose(line.aside));
        let label = match line.label {
            "" => String::new(),
            sign if sign.len() == 1 => code(sign),
            label => format!("**{label}**"),
        };
        [
            label,
            title.trim_end().to_owned(),
            String::from_iter(place.clone()),
        ]
    }));
    let facts = entry.facts(false).into_iter().map(|fact| match fact.label {
        "" => text(&fact.text, fact.is_code),
        label => format!("*{label}* {}", text(&fact.text, fact.is_code)),
    });
    let details = place
        .into_iter()
        .chain(entry.rows().iter().map(in_one))
        .chain(facts);
    if let Some([.., cell]) = rows.first_mut() {
        *cell = Vec::from_iter(details).join("<br>");
    }
    rows
}

/// A row's cells, with its notes in the last.
fn cells(row: &Row) -> Vec<String> {
    let mut cells = Vec::from_iter(row.cells.iter().map(|it| prose(it)));
    if let Some(last) = cells.last_mut() {
        last.extend(row.notes.iter().map(|note| format!("<br>{}", prose(note))));
    }
    cells
}

fn in_one(row: &Row) -> String {
    cells(row).join(" ")
}

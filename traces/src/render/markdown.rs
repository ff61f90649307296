//! GitHub's and GitLab's Markdown, for a pull-request comment or a job summary.

mod answer;
mod inline;

use rbacproof_properties::Verdict;
use rbacproof_source::printable;

use self::inline::{block, code, prose};
use super::mermaid;
use crate::render::outline::Counterexample;
use crate::report::answer::NamedAnswer;
use crate::report::changes::Line;
use crate::report::wording::{self, count};
use crate::{Check, Fix, Hint, Outcome, Report, Suite};

/// An escalation can lack hundreds of permissions, and a comment has room for 65,536 characters.
const MAX_ROWS: usize = 40;

const MAX_COMMENT: usize = 60_000;

/// Mermaid refuses to draw more than 50,000 characters.
const MAX_DIAGRAM: usize = 40_000;

pub(crate) fn render(suite: &Suite, all_steps: bool) -> String {
    let mut page = Page {
        blocks: Vec::new(),
        depth: 2,
        all_steps,
    };
    let badge = badge(suite.outcome());
    if let Some(check) = suite.lone() {
        page.heading(&format!(
            "{badge} rbacproof: {} is {}",
            code(&check.name),
            check.summary()
        ));
        page.depth += 1;
        page.check(check);
    } else if let Some(named) = suite.lone_answer() {
        page.heading(&format!(
            "{badge} rbacproof {}: {}",
            named.name,
            prose(&named.summary())
        ));
        page.depth += 1;
        page.answer(named);
    } else {
        page.heading(&format!("{badge} rbacproof: {}", suite.tally()));
        page.overview(suite);
        for check in suite.checks().iter().filter(|it| it.is_worth_reading()) {
            page.member(&check.name, &check.summary());
            page.check(check);
        }
        for named in suite.answers.iter().filter(|it| it.is_worth_reading()) {
            page.member(&named.name, &prose(&named.summary()));
            page.answer(named);
        }
    }
    page.into_comment()
}

/// Whether a report could start with this line.
pub(super) fn is_title(line: &str) -> bool {
    let outcomes = [Outcome::Passed, Outcome::Undecided, Outcome::Failed];
    outcomes
        .iter()
        .any(|it| line.starts_with(&format!("## {} rbacproof", badge(*it))))
}

fn badge(outcome: Outcome) -> &'static str {
    match outcome {
        Outcome::Passed => "✅",
        Outcome::Undecided => "❓",
        Outcome::Failed => "❌",
    }
}

struct Page {
    blocks: Vec<String>,
    /// The level of the next heading.
    depth: usize,
    all_steps: bool,
}

impl Page {
    /// The blocks that a comment has room for.
    fn into_comment(self) -> String {
        let mut text = String::new();
        for block in self.blocks {
            if text.len() + block.len() > MAX_COMMENT {
                return text + "There is more than fits a comment. `--format text` lists it all.\n";
            }
            text = text + &block + "\n\n";
        }
        text.trim_end().to_owned() + "\n"
    }

    fn overview(&mut self, suite: &Suite) {
        let checks = suite.members().map(|it| {
            let outcome = format!("{} {}", badge(it.outcome), it.outcome.word());
            [code(it.name), outcome, prose(&it.summary)]
        });
        let dropped = suite.dropped.iter().map(|name| {
            [
                code(name),
                "dropped".to_owned(),
                "in the baseline, and no longer checked".to_owned(),
            ]
        });
        self.table(&["Check", "Outcome", "Verdict"], checks.chain(dropped));
    }

    fn member(&mut self, name: &str, summary: &str) {
        self.depth = 3;
        self.heading(&format!("{}: {summary}", code(name)));
        self.depth += 1;
    }

    fn answer(&mut self, named: &NamedAnswer) {
        if let Some(news) = &named.news {
            self.changes(news.lines());
        }
        answer::write(self, &named.answer);
    }

    fn check(&mut self, check: &Check) {
        let report = &check.report;
        self.verdicts(report);
        if let Some(changes) = &check.changes {
            self.changes(changes.lines());
        }
        self.missing(report);
        self.hints(&Vec::from_iter(
            report.hints().into_iter().map(|(hint, _)| hint),
        ));
        if let Some(fix) = &report.fix {
            self.fix(fix);
        }
        self.list("What to do", report.advice().into_iter().map(prose));
        for run in report.counterexamples() {
            self.run(&run);
        }
        self.warnings(report.warnings.iter());
        self.coverage(report);
    }

    fn warnings<'a>(&mut self, warnings: impl Iterator<Item = &'a crate::Warning>) {
        let warnings = warnings.map(|warning| {
            let place = warning.location.as_ref().map(ToString::to_string);
            let place = place.map_or_else(String::new, |it| format!(" at {}", code(&it)));
            format!("{}{place}: {}", code(&warning.id), prose(&warning.message))
        });
        self.list("Warnings", warnings);
    }

    fn verdicts(&mut self, report: &Report) {
        let rows = report.properties.iter().map(|property| {
            let verdict = match property.verdict {
                Verdict::Proved => "proved".to_owned(),
                other @ (Verdict::Unknown | Verdict::Violated) => {
                    format!("**{}**", wording::verdict(other))
                }
            };
            let symptom = property.symptom.iter();
            let symptom = symptom.map(|symptom| format!("Symptom: {}", prose(symptom)));
            let problems = property.problems.iter().map(|problem| prose(problem));
            let meaning = [report.meaning(property)].into_iter();
            let lines = Vec::from_iter(meaning.chain(symptom).chain(problems));
            [code(&property.name), verdict, lines.join("<br>")]
        });
        self.table(&["Property", "Verdict", "Meaning"], rows);
    }

    fn changes(&mut self, lines: Vec<Line>) {
        self.heading("Since the baseline");
        if lines.is_empty() {
            self.blocks.push("Nothing changed.".to_owned());
            return;
        }
        let rows = lines.into_iter().map(|line| match line.note.as_str() {
            "" => [line.label, prose(&line.subject), line.note],
            note => [line.label, code(&line.subject), prose(note)],
        });
        self.table(&["Change", "What", "Note"], rows);
    }

    fn missing(&mut self, report: &Report) {
        if report.missing.is_empty() {
            return;
        }
        self.heading(&format!(
            "Missing permissions{}",
            report.effect_of_granting()
        ));
        let rows = report.missing.iter().map(|missing| {
            let why = missing.reason.explanation();
            [
                wording::effect(missing.effect).to_owned(),
                code(&missing.permission.user),
                code(&missing.permission.request().to_string()),
                why.unwrap_or("it makes this call").to_owned(),
            ]
        });
        self.table(&["Effect", "Who", "Permission", "Why"], rows);
    }

    fn hints(&mut self, hints: &[&Hint]) {
        if !hints.is_empty() {
            self.heading("Likely causes");
        }
        for hint in hints.iter().take(MAX_ROWS) {
            let place = code(&hint.location.to_string());
            self.blocks.push(format!(
                "At {place}, {}. Help: {}.",
                prose(&hint.message),
                prose(&hint.help)
            ));
            let diff = hint.edits.iter().flat_map(|edit| {
                let removed = edit.removed.iter().map(|line| format!("-{line}"));
                let added = edit.added.iter().map(|line| format!("+{line}"));
                let header = format!("@@ {}:{} @@", printable(&edit.file), edit.line);
                [header].into_iter().chain(removed).chain(added)
            });
            if !hint.edits.is_empty() {
                self.blocks
                    .push(block("diff", &diff.collect::<Vec<_>>().join("\n")));
            }
        }
        self.more(hints.len());
    }

    fn fix(&mut self, fix: &Fix) {
        self.heading("The fix");
        self.blocks.push(fix.outcome().to_owned());
        self.cautions(&fix.cautions);
        self.blocks.extend(fix.notes.iter().map(|note| prose(note)));
        self.fold("The objects", |page| {
            page.blocks.push(block("yaml", &fix.yaml))
        });
    }

    fn cautions(&mut self, cautions: &[String]) {
        let cautions = cautions
            .iter()
            .map(|it| format!("**Caution:** {}", prose(it)));
        self.blocks.extend(cautions);
    }

    fn run(&mut self, run: &Counterexample<'_>) {
        self.heading(&format!("The run that breaks {}", code(&run.names)));
        let diagram = mermaid::diagram(run, self.all_steps);
        self.blocks.push(if diagram.len() > MAX_DIAGRAM {
            "It is too long to draw here. `--format text` shows it.".to_owned()
        } else {
            block("mermaid", &diagram)
        });
        let refusals = run.trace.refusals();
        let answers = refusals.iter().flat_map(|(index, step)| {
            let (actor, action) = (code(&step.actor), code(&step.action));
            let who = format!("Step {}, {actor}: {action}", index + 1);
            let lines: Vec<_> = step.message.lines().take(MAX_ROWS).collect();
            [who, block("text", &lines.join("\n"))]
        });
        if !refusals.is_empty() {
            self.fold("What the API server says", |page| {
                page.blocks.extend(answers)
            });
        }
    }

    fn coverage(&mut self, report: &Report) {
        let states = count(report.states, "state");
        let explored = format!("{}, {states} explored", code(&report.protocol));
        let rows = report.coverage.rows().into_iter().map(|(heading, lines)| {
            let lines: Vec<_> = lines.iter().map(|line| prose(line)).collect();
            [heading.to_owned(), lines.join("<br>")]
        });
        let rows = [["protocol".to_owned(), explored]].into_iter().chain(rows);
        self.fold("What this verdict covers", |page| {
            page.table(&["Aspect", "Covered"], rows)
        });
    }

    fn heading(&mut self, title: &str) {
        self.blocks
            .push(format!("{} {title}", "#".repeat(self.depth)));
    }

    fn fold(&mut self, summary: &str, content: impl FnOnce(&mut Self)) {
        self.blocks
            .push(format!("<details><summary>{summary}</summary>"));
        content(self);
        self.blocks.push("</details>".to_owned());
    }

    fn list(&mut self, title: &str, items: impl Iterator<Item = String>) {
        let lines: Vec<_> = items.map(|item| format!("- {item}")).collect();
        if !lines.is_empty() {
            self.heading(title);
            self.abridged(Vec::new(), lines);
        }
    }

    fn table(&mut self, head: &[&str], rows: impl Iterator<Item: AsRef<[String]>>) {
        // A pipe ends a cell even inside a code span.
        let line = |cells: &[String]| {
            let cells = Vec::from_iter(cells.iter().map(|cell| cell.replace('|', r"\|")));
            format!("| {} |", cells.join(" | "))
        };
        let rule = vec!["---"; head.len()];
        let head = [head, rule.as_slice()].map(|cells| format!("| {} |", cells.join(" | ")));
        self.abridged(head.to_vec(), rows.map(|row| line(row.as_ref())).collect());
    }

    fn abridged(&mut self, mut shown: Vec<String>, lines: Vec<String>) {
        let total = lines.len();
        shown.extend(lines.into_iter().take(MAX_ROWS));
        self.blocks.push(shown.join("\n"));
        self.more(total);
    }

    fn more(&mut self, total: usize) {
        let more = total.saturating_sub(MAX_ROWS);
        if more > 0 {
            self.blocks
                .push(format!("And {more} more, which `--format text` lists."));
        }
    }
}

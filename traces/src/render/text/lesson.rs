//! A lesson for a terminal, in two parts, so that the learner can think between them.

use rbacproof_audit::{Audit, Severity};
use rbacproof_properties::{Options, check};
use rbacproof_source::{Diagnostic, Source};
use similar::{ChangeTag, DiffTag, TextDiff};

use super::page::{BAD, BOLD, DIM, GOOD, PLAIN, Page};
use crate::explain::lesson::Files;
use crate::{Answer, Lesson, Report, TextOptions, warnings};

impl Lesson {
    /// The name and title of each lesson, and how to go on.
    pub fn index(lessons: &[Self], options: TextOptions) -> String {
        let mut page = Page::new(options.colour);
        let widths = lessons.iter().map(|lesson| lesson.name.len());
        let width = widths.max().unwrap_or_default() + 2;
        for Self { name, script, .. } in lessons {
            let name = format!("{name:<width$}");
            page.line(0, &[(BOLD, &name), (PLAIN, &script.title)]);
        }
        page.line(0, &[]);
        let next = "`rbacproof lesson NAME` tells one. With `--to DIR` you repair it yourself.";
        page.line(0, &[(PLAIN, next)]);
        page.finish()
    }

    /// The situation, its files, and the question.
    pub fn question(&self, options: TextOptions) -> String {
        let mut page = Page::new(options.colour);
        page.line(0, &[(BOLD, &self.script.title)]);
        section(&mut page, "The situation", &self.script.situation);
        for file in self.broken.0.iter().filter(|_| !self.script.long) {
            page.line(0, &[]);
            page.line(2, &[(BOLD, file.name())]);
            for (index, line) in file.text().lines().enumerate() {
                page.line(2, &[(DIM, &format!("{:>3}  ", index + 1)), (PLAIN, line)]);
            }
        }
        section(&mut page, "Answer this first", &self.script.question);
        page.finish()
    }

    /// What the checker says of the broken files, the rule behind it, the repair, and its proof.
    ///
    /// # Errors
    ///
    /// If the lesson's files cannot be checked.
    pub fn answer(&self, options: TextOptions) -> Result<String, Diagnostic> {
        let part = |write: &dyn Fn(&mut Page)| {
            let mut page = Page::new(options.colour);
            write(&mut page);
            page.finish()
        };
        Ok([
            part(&|page| {
                section(page, "The answer", &self.script.answer);
                page.heading("What the checker finds", "");
            }),
            self.session(&self.broken, options)?,
            part(&|page| {
                section(page, "The rule", &self.script.rule);
                section(page, "The repair", &self.script.repair);
                for (broken, repaired) in self.broken.0.iter().zip(&self.repaired.0) {
                    changes(page, broken, repaired);
                }
                page.heading("The proof", "");
            }),
            self.session(&self.repaired, options)?,
        ]
        .concat())
    }

    /// The commands that a learner would type, each with its output.
    fn session(&self, files: &Files, options: TextOptions) -> Result<String, Diagnostic> {
        let (setup, bounds) = (self.setup(files)?, Options::default());
        let findings = check(&setup, &bounds)?;
        let warnings = warnings(&findings).into_iter();
        let warnings = warnings.map(|it| it.render(options.colour).trim_end().to_owned() + "\n\n");
        let report = Report::new(&findings).to_text(options);
        let mut outputs = vec![("check", warnings.chain([report]).collect::<String>())];
        if self.script.audit {
            let audit = Audit::of_protocol(&setup, &bounds)?;
            let answer = Answer::of_audit(&audit, &[], Severity::Low, &[]);
            outputs.push(("audit", super::answer::render(&answer, options)));
        }
        let mut text = String::new();
        for (subcommand, output) in outputs {
            let mut page = Page::new(options.colour);
            page.line(0, &[]);
            page.line(2, &[(DIM, "$ "), (BOLD, &self.command(subcommand))]);
            text += &page.finish();
            for line in output.lines() {
                text += format!("  | {line}").trim_end();
                text.push('\n');
            }
        }
        Ok(text)
    }
}

fn section(page: &mut Page, title: &str, prose: &str) {
    page.heading(title, "");
    page.line(0, &[]);
    for line in prose.lines() {
        page.line(2, &[(PLAIN, line)]);
    }
}

fn changes(page: &mut Page, broken: &Source, repaired: &Source) {
    let diff = TextDiff::from_lines(broken.text(), repaired.text());
    for hunk in diff.grouped_ops(2) {
        let first = hunk.iter().find(|op| op.tag() != DiffTag::Equal);
        let line = first.map_or(0, |op| op.old_range().start) + 1;
        page.line(0, &[]);
        page.line(2, &[(BOLD, &format!("{}:{line}", broken.name()))]);
        for change in hunk.iter().flat_map(|op| diff.iter_changes(op)) {
            let (style, sign) = match change.tag() {
                ChangeTag::Delete => (BAD, '-'),
                ChangeTag::Insert => (GOOD, '+'),
                ChangeTag::Equal => (DIM, ' '),
            };
            let line = format!("{sign} {}", change.value().trim_end());
            page.line(2, &[(style, &line)]);
        }
    }
}

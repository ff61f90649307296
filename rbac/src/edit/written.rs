//! The rules in a text that need not be YAML as a whole, such as a chart's template, and additions to them.

use std::ops::Range;

use rbacproof_source::Source;
use rbacproof_source::yaml::{Loader, Node, write};

use super::Edit;
use crate::Rule;
use crate::api::rule::KEYS;

/// An item of a list of rules.
pub struct WrittenRule {
    /// What it says, unless a template fills some of it in.
    pub rule: Option<Rule>,
    /// How many of a template's conditions and loops it is in.
    pub depth: usize,
    /// The number of its first line.
    pub line: usize,
    /// Whether it is the first of its list.
    pub starts_list: bool,
    source: Source,
    /// Its lines, without the last line break.
    range: Range<usize>,
    node: Option<Node>,
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn starts_rule(line: &str) -> bool {
    let rest = line
        .trim_start()
        .strip_prefix("- ")
        .map(|it| it.trim_start_matches([' ', '{', '"', '\'']));
    rest.is_some_and(|rest| {
        KEYS.iter().any(|key| {
            rest.strip_prefix(key)
                .is_some_and(|it| it.starts_with([':', '"', '\'']))
        })
    })
}

/// How many blocks of a template a line opens, less those that it ends.
fn opened(line: &str) -> isize {
    let words = line.split("{{").skip(1).filter_map(|action| {
        action
            .trim_start_matches('-')
            .split([' ', '}', '('])
            .find(|it| !it.is_empty())
    });
    words
        .map(|word| match word {
            "if" | "with" | "range" | "define" => 1,
            "end" => -1,
            _ => 0,
        })
        .sum()
}

impl WrittenRule {
    /// The rules that are written in `source`, in order.
    pub fn all(source: &Source) -> Vec<Self> {
        let mut end = 0;
        let lines = Vec::from_iter(source.text().split_inclusive('\n').map(|line| {
            end += line.len();
            (end - line.len(), line.trim_end_matches(['\r', '\n']))
        }));
        let (mut all, mut depth, mut starts_list) = (Vec::<Self>::new(), 0_usize, true);
        for (index, &(start, line)) in lines.iter().enumerate() {
            if starts_rule(line) {
                let is_aside = |text: &str| {
                    text.trim().is_empty()
                        || text.trim_start().starts_with(['#'])
                        || text.trim_start().starts_with("{{")
                };
                let within = lines[index + 1..]
                    .iter()
                    .take_while(|(_, text)| is_aside(text) || indent(text) > indent(line));
                let (last_start, last) = within
                    .filter(|(_, text)| !is_aside(text))
                    .last()
                    .unwrap_or(&lines[index]);
                let range = start..last_start + last.len();
                let is_plain = !source.text()[range.clone()].contains("{{");
                let list = is_plain
                    .then(|| Loader::default().load(source, range.clone()).ok())
                    .flatten();
                let node = list.and_then(|it| it.first()?.as_seq()?.first().cloned());
                let rule = node
                    .as_ref()
                    .and_then(|it| serde_json::from_value(it.to_json()).ok());
                all.push(Self {
                    rule,
                    depth,
                    line: index + 1,
                    starts_list: std::mem::take(&mut starts_list),
                    source: source.clone(),
                    range,
                    node,
                });
            }
            starts_list |= line.trim_end().to_lowercase().ends_with("rules:")
                || line.starts_with("---")
                || line.contains("define \"");
            depth = depth.saturating_add_signed(opened(line));
        }
        all
    }

    fn edit(&self, at: usize, text: &str) -> Edit {
        Edit::new(&self.source.span(at..at), at..at, text)
    }

    fn text(&self) -> &str {
        &self.source.text()[self.range.clone()]
    }

    /// Adds a verb, in its place if the verbs are sorted.
    pub fn with_verb(&self, verb: &str) -> Option<Edit> {
        let (text, items) = (
            self.source.text(),
            self.node.as_ref()?.get("verbs")?.as_seq()?,
        );
        let last = items.last()?.span();
        let line = self.source.line_at(last.range().start).1;
        let before = &text[line.start..last.range().start];
        let is_block = before.trim() == "-";
        let separator = if is_block {
            format!("\n{before}")
        } else {
            ", ".to_owned()
        };
        let verb_text = write::string(verb, last.text());
        let next = items
            .iter()
            .find(|it| it.as_str() > Some(verb))
            .filter(|_| items.is_sorted_by_key(Node::as_str));
        Some(match next {
            Some(next) => self.edit(next.span().range().start, &(verb_text + &separator)),
            None => self.edit(
                if is_block { line.end } else { last.range().end },
                &(separator + &verb_text),
            ),
        })
    }

    /// Adds a rule above this one and its comments.
    pub fn with_rule_above(&self, rule: &Rule) -> Edit {
        let above = self.source.text()[..self.range.start]
            .split_inclusive('\n')
            .rev();
        let comments: usize = above
            .take_while(|line| line.trim_start().starts_with('#'))
            .map(str::len)
            .sum();
        self.edit(self.range.start - comments, &(self.in_style(rule) + "\n"))
    }

    /// Adds a rule below this one, if it is plain where this one ends.
    pub fn with_rule_below(&self, rule: &Rule) -> Option<Edit> {
        self.rule
            .as_ref()
            .map(|_| self.edit(self.range.end, &format!("\n{}", self.in_style(rule))))
    }

    /// A rule with this one's indentation, lists and quotes.
    fn in_style(&self, rule: &Rule) -> String {
        let (own, column) = (self.text(), indent(self.text()));
        let like = self
            .node
            .as_ref()
            .and_then(|it| it.get("verbs")?.as_seq()?.first())
            .map_or("", |it| it.span().text());
        let item_column = own
            .lines()
            .skip(1)
            .find(|line| line.trim_start().starts_with("- "))
            .map(indent);
        let value = serde_json::json!(rule);
        let fields = value
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, list)| match item_column {
                Some(at) => {
                    let items =
                        list.as_array().into_iter().flatten().map(|it| {
                            format!("{}- {}", write::new_line(at), write::flow(it, like))
                        });
                    format!("{key}:{}", String::from_iter(items))
                }
                None => format!("{key}: {}", write::flow(list, like)),
            });
        let fields = Vec::from_iter(fields);
        match own[column + 1..].trim_start() {
            rest if rest.starts_with('{') => format!("{:column$}- {{{}}}", "", fields.join(", ")),
            rest => {
                let inner = own.len() - rest.len();
                format!("{}{}", &own[..inner], fields.join(&write::new_line(inner)))
            }
        }
    }
}

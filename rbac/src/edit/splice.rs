//! The edits that turn one value of a document into another, in the style of its surroundings.

use std::ops::Range;

use rbacproof_source::yaml::Node;
use rbacproof_source::yaml::write::{self, COMMENTS, new_line};
use serde_json::Value;

use super::Edit;

/// Every method gives `None` for a change that it cannot make safely.
pub(super) struct Splicer<'a> {
    root: &'a Node,
    text: &'a str,
    edits: Vec<Edit>,
}

impl<'a> Splicer<'a> {
    pub(super) fn new(root: &'a Node) -> Self {
        Self {
            root,
            text: root.span().source().text(),
            edits: Vec::new(),
        }
    }

    pub(super) fn finish(self) -> Vec<Edit> {
        self.edits
    }

    /// `old` is what `node` was read as, which may have defaults that the text leaves out.
    pub(super) fn change(&mut self, node: &Node, old: &Value, new: &Value) -> Option<()> {
        match (old, new) {
            _ if old == new => Some(()),
            (Value::Object(old), Value::Object(new)) => {
                for key in old.keys().filter(|key| !new.contains_key(*key)) {
                    self.remove(node, key)?;
                }
                for (key, value) in new.iter().filter(|(key, _)| *key != COMMENTS) {
                    match (node.get(key), old.get(key)) {
                        (_, Some(old)) if old == value => {}
                        (Some(child), Some(old)) if can_grow(child, old, value) => {
                            self.change(child, old, value)?;
                        }
                        _ => self.set(node, key, value)?,
                    }
                }
                Some(())
            }
            (Value::Array(old), Value::Array(new)) => {
                for (item, (old, new)) in node.as_seq()?.iter().zip(old.iter().zip(new)) {
                    self.change(item, old, new)?;
                }
                self.push(node, new.get(old.len()..)?)
            }
            _ => {
                let written = node.span().text();
                // The span of a block scalar leaves out its `|` or `>`.
                let is_inline = !written.contains('\n');
                is_inline.then_some(())?;
                self.edit(node, node.span().range(), &write::flow(new, written))
            }
        }
    }

    /// Adds items to the end of a list that has some already.
    pub(super) fn push(&mut self, list: &Node, items: &[Value]) -> Option<()> {
        if items.is_empty() {
            return Some(());
        }
        let last = list.as_seq()?.iter().rfind(|item| holds(list, item))?;
        let (start, written) = (last.span().range().start, last.span().text());
        let like = first_scalar(last);
        if is_flow(list) {
            let column = self.column(start);
            let item = |item| match (written.contains('\n'), like.starts_with('"')) {
                (true, true) => write::json(item, column),
                _ => write::flow(item, like),
            };
            let separator = self.separator_before(start);
            let text: String = (items.iter().map(item))
                .flat_map(|text| [separator.clone(), text])
                .collect();
            let end = end_of(list.as_seq()?.last().filter(|item| holds(list, item))?);
            return self.edit(list, end..end, &text);
        }
        let mut dashes = self.text[..start].rmatch_indices('-').map(|(dash, _)| dash);
        let column = self.column(dashes.find(|dash| self.starts_line(*dash))?);
        let inner = self.column(start).max(column + 2);
        let item = |item: &Value| {
            let text = if last.as_map().is_some() && !is_flow(last) {
                write::block(item, inner)
            } else {
                write::flow(item, like)
            };
            let (comments, width) = (write::comments_above(item, column), inner - column);
            format!("{}{comments}{:width$}{text}", new_line(column), "-")
        };
        let end = self.line(end_of(list)).end;
        self.edit(list, end..end, &items.iter().map(item).collect::<String>())
    }

    /// Adds a key to a mapping, or writes its value anew.
    fn set(&mut self, map: &Node, key: &str, value: &Value) -> Option<()> {
        let entries = map.as_map()?;
        let (last_key, last_value) = entries.iter().rfind(|(key, _)| holds(map, key))?;
        let (start, like) = (last_key.span().range().start, last_key.span().text());
        let text = if is_flow(map) {
            format!("{}: {}", write::string(key, like), write::flow(value, like))
        } else {
            write::entry(key, value, self.column(start))
        };
        if let Some((key, value)) = map.entry(key).filter(|(key, _)| holds(map, key)) {
            return self.edit(map, self.entry(map, key, value)?, &text);
        }
        let (end, separator) = if is_flow(map) {
            let end = self.entry(map, last_key, last_value)?.end;
            (end, self.separator_before(start))
        } else {
            (self.line(end_of(map)).end, new_line(self.column(start)))
        };
        self.edit(map, end..end, &(separator + &text))
    }

    fn remove(&mut self, map: &Node, key: &str) -> Option<()> {
        let entries = map.as_map()?;
        let Some(index) = (entries.iter()).position(|(own, _)| own.as_str() == Some(key)) else {
            return Some(());
        };
        let extent = |index: usize| {
            let (key, value) = entries.get(index)?;
            self.entry(map, key, value)
        };
        let Range { start, end } = extent(index)?;
        let range = if !is_flow(map) && self.starts_line(start) {
            let line_above = self.line(self.line(start).start.checked_sub(1)?);
            line_above.end..self.line(end).end
        } else if index > 0 {
            extent(index - 1)?.end..end
        } else {
            start..extent(1)?.start
        };
        self.edit(map, range, "")
    }

    /// From a key to the end of its value.
    fn entry(&self, map: &Node, key: &Node, value: &Node) -> Option<Range<usize>> {
        let key_range = holds(map, key).then(|| key.span().range())?;
        let end = if value.span().text().is_empty() {
            key_range.end + self.text[key_range.end..].find(':')? + 1
        } else {
            end_of(value)
        };
        (end > key_range.end).then_some(key_range.start..end)
    }

    fn edit(&mut self, within: &Node, range: Range<usize>, text: &str) -> Option<()> {
        // An alias is a copy with the spans of its anchor, so a change would reach both.
        let count_leaves = |tree: &Node| {
            let mut count = 0;
            tree.walk(&mut |node| count += usize::from(is_leaf(node) && holds(within, node)));
            count
        };
        (count_leaves(self.root) == count_leaves(within))
            .then(|| self.edits.push(Edit::new(within.span(), range, text)))
    }

    /// What goes between two items of a flow collection, going by the item at `start`.
    fn separator_before(&self, start: usize) -> String {
        if self.starts_line(start) {
            format!(",{}", new_line(self.column(start)))
        } else {
            ", ".to_owned()
        }
    }

    fn line(&self, offset: usize) -> Range<usize> {
        self.root.span().source().line_at(offset).1
    }

    fn column(&self, offset: usize) -> usize {
        offset - self.line(offset).start
    }

    fn starts_line(&self, offset: usize) -> bool {
        self.text[self.line(offset).start..offset].trim().is_empty()
    }
}

/// Whether `node` can become `new` piece by piece.
fn can_grow(node: &Node, old: &Value, new: &Value) -> bool {
    match (old, new) {
        (Value::Object(_), Value::Object(_)) => !is_leaf(node),
        (Value::Array(old), Value::Array(new)) => !is_leaf(node) && old.len() <= new.len(),
        _ => node.as_str().is_some(),
    }
}

fn is_leaf(node: &Node) -> bool {
    node.as_seq().is_none_or(<[_]>::is_empty) && node.as_map().is_none_or(<[_]>::is_empty)
}

/// Whether `inner` is written within `outer`, and not brought in by an alias.
fn holds(outer: &Node, inner: &Node) -> bool {
    let (outer, inner) = (outer.span().range(), inner.span().range());
    outer.start <= inner.start && inner.end <= outer.end
}

/// A block ends with its last value, and a flow collection with a bracket of its own.
fn is_flow(node: &Node) -> bool {
    let last_item = node.as_seq().and_then(<[_]>::last);
    let last = last_item.or_else(|| Some(&node.as_map()?.last()?.1));
    node.span().text().ends_with([']', '}']) && last.is_none_or(|last| end_of(last) < end_of(node))
}

fn end_of(node: &Node) -> usize {
    node.span().range().start + node.span().text().trim_end().len()
}

/// The text of a scalar, or of a mapping's first key: what shows how things are quoted here.
fn first_scalar(node: &Node) -> &str {
    let first_key = node.as_map().and_then(<[_]>::first).map(|(key, _)| key);
    first_key.unwrap_or(node).span().text()
}

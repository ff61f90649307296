//! The files of one language, and their classes and methods by name.

use std::path::Path;

use rbacproof_source::Span;
use rustc_hash::FxHashMap;
use ustr::Ustr;

use super::tree::{Class, File, Function, Place};

/// A function or a class.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Item {
    pub file: u32,
    pub index: u32,
}

impl Item {
    /// The code at the top of a file.
    pub(crate) fn top_of(file: u32) -> Self {
        Self { file, index: 0 }
    }
}

type Index<K, V> = FxHashMap<K, Vec<V>>;

#[derive(Default)]
pub(crate) struct Code {
    pub files: Vec<File>,
    classes: Index<Ustr, Item>,
    /// Those that belong to no class.
    functions: Index<Ustr, Item>,
    /// Each with its class. One that extends a library's type has none.
    methods: Index<Ustr, (Option<Item>, Item)>,
    own_methods: FxHashMap<(Item, Ustr), Vec<Item>>,
    hooks: Index<Item, Item>,
    bases: Index<Item, Item>,
    heirs: Index<Item, Item>,
    fields: Index<Ustr, Item>,
    /// The traits that are implemented for a library's type, or for any.
    extensions: Vec<Item>,
}

fn all<'i, K: Eq + std::hash::Hash, V>(index: &'i Index<K, V>, key: &K) -> &'i [V] {
    index.get(key).map_or(&[], Vec::as_slice)
}

impl Code {
    pub(crate) fn new(files: Vec<File>) -> Self {
        let mut code = Self::default();
        let item = |file: usize, index: usize| Item {
            file: file as u32,
            index: index as u32,
        };
        for (number, file) in files.iter().enumerate() {
            for (index, class) in file.classes.iter().enumerate() {
                code.classes
                    .entry(class.name)
                    .or_default()
                    .push(item(number, index));
                class.fields.iter().for_each(|(name, _)| {
                    code.fields
                        .entry(*name)
                        .or_default()
                        .push(item(number, index))
                });
            }
        }
        code.files = files;
        for number in 0..code.files.len() {
            for (heir, base) in code.files[number].bases.clone() {
                let both =
                    [heir, base].map(|it| code.nearest(code.classes_named(it), number as u32));
                if let [None, Some(base)] = both {
                    code.extensions.push(base);
                } else if let [Some(heir), Some(base)] = both {
                    code.bases.entry(heir).or_default().push(base);
                    code.heirs.entry(base).or_default().push(heir);
                }
            }
        }
        for number in 0..code.files.len() {
            (1..code.files[number].functions.len())
                .for_each(|index| code.add_function(item(number, index)));
        }
        code
    }

    fn add_function(&mut self, item: Item) {
        let &Function {
            name,
            owner,
            of_trait,
            is_hook,
            ..
        } = self.function(item);
        let Some(owner) = owner else {
            return self.functions.entry(name).or_default().push(item);
        };
        let class = self.nearest(self.classes_named(owner), item.file);
        self.methods
            .entry(name)
            .or_default()
            .push((class.filter(|it| !self.extensions.contains(it)), item));
        if let Some(class) = class {
            self.own_methods
                .entry((class, name))
                .or_default()
                .push(item);
            if is_hook
                || of_trait.is_some_and(|it| it != "Default" && self.classes_named(it).is_empty())
            {
                self.hooks.entry(class).or_default().push(item);
            }
        }
    }

    pub(crate) fn function(&self, item: Item) -> &Function {
        &self.files[item.file as usize].functions[item.index as usize]
    }

    pub(crate) fn class(&self, item: Item) -> &Class {
        &self.files[item.file as usize].classes[item.index as usize]
    }

    pub(crate) fn name_of(&self, file: u32) -> &str {
        self.files[file as usize].source.name()
    }

    pub(crate) fn span(&self, at: Place) -> Span {
        self.files[at.file as usize]
            .source
            .span(at.start as usize..at.end as usize)
    }

    /// How many parts of their paths two files share.
    pub(crate) fn closeness(&self, first: u32, second: u32) -> usize {
        let [first, second] = [first, second].map(|it| Path::new(self.name_of(it)).iter());
        first.zip(second).take_while(|(a, b)| a == b).count()
    }

    pub(crate) fn nearest(&self, items: &[Item], file: u32) -> Option<Item> {
        items.iter().copied().rev().max_by_key(|it| {
            if items.len() > 1 {
                self.closeness(it.file, file)
            } else {
                0
            }
        })
    }

    pub(crate) fn classes_named(&self, name: Ustr) -> &[Item] {
        all(&self.classes, &name)
    }

    pub(crate) fn functions_named(&self, name: Ustr) -> &[Item] {
        all(&self.functions, &name)
    }

    pub(crate) fn methods_named(&self, name: Ustr) -> &[(Option<Item>, Item)] {
        all(&self.methods, &name)
    }

    pub(crate) fn classes_with_field(&self, name: Ustr) -> &[Item] {
        all(&self.fields, &name)
    }

    pub(crate) fn hooks(&self, class: Item) -> &[Item] {
        all(&self.hooks, &class)
    }

    /// The class itself, and then its bases.
    pub(crate) fn ancestors(&self, class: Item) -> Vec<Item> {
        closure(&self.bases, class)
    }

    /// The class itself, and then all that extend it.
    pub(crate) fn descendants(&self, class: Item) -> Vec<Item> {
        closure(&self.heirs, class)
    }

    /// The first of some classes' methods of this name. A Rust type can have one for each trait.
    pub(crate) fn method(&self, classes: &[Item], name: Ustr) -> &[Item] {
        classes
            .iter()
            .find_map(|it| self.own_methods.get(&(*it, name)))
            .map_or(&[], Vec::as_slice)
    }
}

fn closure(edges: &Index<Item, Item>, start: Item) -> Vec<Item> {
    let (mut found, mut next) = (vec![start], 0);
    while let Some(item) = found.get(next).copied() {
        for other in all(edges, &item) {
            if !found.contains(other) {
                found.push(*other);
            }
        }
        next += 1;
    }
    found
}

//! What the cluster holds in a state, for people to read.

use std::collections::BTreeMap;
use std::fmt;

use crate::api::pattern::Mark;
use crate::machine::state::ByWord;
use crate::machine::store::{LIVE, MANY, Meaning, Slot};
use crate::{Address, Model, State, names};

/// An object that the protocol touches, whether or not it exists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Holding {
    /// Where it lives. A `*` stands for the generated part of a name.
    pub address: Address,
    /// How many copies exist. Only a generated name has several, and two means two or more.
    pub copies: usize,
    /// The labels, finalizers, owners and deletion timestamp that the protocol has given it, in words.
    pub metadata: Vec<String>,
    /// Each label that the model tracks, with its value if the object has it.
    pub labels: BTreeMap<String, Option<String>>,
    /// Each finalizer that the model tracks, and whether the object has it.
    pub finalizers: BTreeMap<String, bool>,
    /// Each owner that the model tracks, and whether the object refers to that very one.
    pub owners: BTreeMap<Address, bool>,
    /// Whether it has a deletion timestamp.
    pub deleting: bool,
}

impl fmt::Display for Holding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.address)?;
        if !self.metadata.is_empty() {
            write!(f, " with {}", self.metadata.join(", "))?;
        }
        if self.copies >= MANY {
            f.write_str(" (two or more)")?;
        }
        Ok(())
    }
}

impl Model {
    /// Every object that the protocol touches, in the same order for every state.
    pub fn contents(&self, state: &State) -> Vec<Holding> {
        let slots = self.program.slots.iter();
        slots.map(|slot| slot.holding(state)).collect()
    }

    /// Those of the contents of `after` that are not as in `before`, each with its place.
    pub fn changed_contents(&self, before: &State, after: &State) -> Vec<(usize, Holding)> {
        let differs = |slot: &Slot| {
            let mut labels = slot.labels.iter();
            slot.copies(before).min(MANY) != slot.copies(after).min(MANY)
                || labels.any(|field| before.get(*field) != after.get(*field))
        };
        let by_word = self.slots_by_word.get_or_init(|| {
            let mut by_word = ByWord::default();
            for (index, slot) in self.program.slots.iter().enumerate() {
                let earlier = slot.generated.map(|it| it.earlier);
                let fields = slot
                    .labels
                    .iter()
                    .copied()
                    .chain([slot.present])
                    .chain(earlier);
                fields.for_each(|field| by_word.add(index, field));
            }
            by_word
        });
        let near = by_word.differing(before, after).into_iter();
        let slots = near.map(|index| (index, &self.program.slots[index]));
        let changed = slots.filter(|(_, slot)| differs(slot));
        Vec::from_iter(changed.map(|(index, slot)| (index, slot.holding(after))))
    }
}

impl Slot {
    fn holding(&self, state: &State) -> Holding {
        let mut holding = Holding {
            address: (self.address).renamed(|name| names::shown(&names::any_copy(name, "*"))),
            copies: self.copies(state).min(MANY),
            metadata: Vec::new(),
            labels: BTreeMap::new(),
            finalizers: BTreeMap::new(),
            owners: BTreeMap::new(),
            deleting: false,
        };
        for (field, meaning) in self.labels.iter().zip(&self.meanings) {
            let is_set = state.is_set(*field);
            let words = match meaning {
                Meaning::Label(key, values) => {
                    let value = state
                        .get(*field)
                        .checked_sub(1)
                        .map(|index| names::shown(&values[index]));
                    holding.labels.insert(names::shown(key), value.clone());
                    format!("{key}={}", value.unwrap_or_default())
                }
                Meaning::Mark(Mark::Finalizer(name)) => {
                    holding.finalizers.insert(names::shown(name), is_set);
                    format!("finalizer {name}")
                }
                Meaning::Mark(Mark::Owner(owner)) => {
                    let is_live = state.get(*field) == LIVE;
                    holding.owners.insert(owner.renamed(names::shown), is_live);
                    format!("owner {owner}")
                }
                Meaning::Mark(Mark::Deleting) => {
                    holding.deleting = is_set;
                    "a deletion timestamp".to_owned()
                }
            };
            holding
                .metadata
                .extend(is_set.then(|| names::shown(&words)));
        }
        holding
    }
}

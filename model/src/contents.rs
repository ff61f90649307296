//! What the cluster holds in a state, for people to read.

use std::fmt;

use crate::call::with_labels;
use crate::store::MANY;
use crate::{Address, Model, State, names};

/// An object that the protocol touches, whether or not it exists.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Holding {
    /// Where it lives. A `*` stands for the generated part of a name.
    pub address: Address,
    /// How many copies exist. Only a generated name has several, and two means two or more.
    pub copies: usize,
    /// Those of its labels that the protocol writes.
    pub labels: Vec<(String, String)>,
}

impl fmt::Display for Holding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let labels = self.labels.iter().cloned();
        let labels = labels.map(|(key, value)| (key, Some(value))).collect();
        write!(f, "{}{}", self.address, with_labels(&labels))?;
        if self.copies >= MANY {
            f.write_str(" (two or more)")?;
        }
        Ok(())
    }
}

impl Model {
    /// Every object that the protocol touches, in the same order for every state.
    pub fn contents(&self, state: &State) -> Vec<Holding> {
        let slots = self.program.store.slots.iter();
        slots
            .map(|slot| {
                let labels = slot.labels.iter().zip(&slot.label_texts);
                let labels = labels.filter_map(|(field, (key, values))| {
                    let value = values.get(state.get(*field).checked_sub(1)?)?;
                    Some((names::shown(key), names::shown(value)))
                });
                Holding {
                    address: slot
                        .address
                        .renamed(|name| names::shown(&names::any_copy(name, "*"))),
                    copies: slot.copies(state).min(MANY),
                    labels: labels.collect(),
                }
            })
            .collect()
    }
}

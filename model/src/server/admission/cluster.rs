//! What the plugins know of a call and of the cluster. They are pure functions of these two.

mod attributes;
mod body;
mod objects;
mod pod;
mod quantity;
mod refusal;
mod view;

pub(super) use attributes::{Attributes, Operation};
pub(crate) use body::{Body, Given, texts};
pub(crate) use body::{entries, items, text};
pub(crate) use objects::Objects;
pub(super) use pod::{APP_ARMOR, Pod, Side};
pub(crate) use quantity::Quantity;
pub(super) use quantity::Resources;
pub(super) use refusal::Refusal;
pub(super) use view::{Question, Standpoint, View};

//! The contents of an object, as far as the input gives them, and where they are written.

use rbacproof_source::Span;
use rbacproof_source::yaml::Node;
use serde_json::{Map, Value, json};

use crate::Address;

/// What it means that a body lacks a field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Given {
    /// A manifest: the object lacks it too, unless the server fills it in.
    Whole,
    /// A step's body: it is left out. A map of data, such as `annotations`, is given in full.
    Part,
    /// A patch of an object that is known only in part: even a map of data may hold more.
    Patch,
}

#[derive(Clone)]
pub(crate) struct Body {
    pub json: Value,
    pub given: Given,
    node: Option<Node>,
    span: Span,
}

impl Body {
    pub(crate) fn whole(node: &Node) -> Self {
        Self {
            json: node.to_json(),
            given: Given::Whole,
            node: Some(node.clone()),
            span: node.span().clone(),
        }
    }

    pub(crate) fn part(json: Option<&Value>, span: &Span) -> Self {
        Self {
            json: json.cloned().unwrap_or_else(|| Map::new().into()),
            given: Given::Part,
            node: None,
            span: span.clone(),
        }
    }

    /// An object that a namespace comes with, as its controller makes it.
    pub(crate) fn of_seed(seed: &Address, span: &Span) -> Self {
        let bundle = seed.is("", "configmaps").then(|| {
            let annotations = json!({"kubernetes.io/description": "A CA bundle"});
            json!({"metadata": {"annotations": annotations}, "data": {"ca.crt": "PEM"}})
        });
        Self {
            given: Given::Whole,
            ..Self::part(bundle.as_ref(), span)
        }
    }

    /// What a merge patch makes of this.
    pub(crate) fn patched(&self, patch: &Self) -> Self {
        let mut json = self.json.clone();
        json_patch::merge(&mut json, &patch.json);
        let given = match self.given {
            Given::Whole => Given::Whole,
            Given::Part | Given::Patch => Given::Patch,
        };
        Self {
            json,
            given,
            ..patch.clone()
        }
    }

    /// Where the field at a JSON pointer is written, or else the nearest field around it.
    pub(crate) fn place(&self, pointer: &str) -> &Span {
        let (mut place, mut node) = (&self.span, self.node.as_ref());
        for key in pointer.split('/').skip(1) {
            let field = node.and_then(|node| match node.as_seq() {
                Some(items) => items.get(key.parse::<usize>().ok()?).map(|it| (it, it)),
                None => (node.entry(&key.replace("~1", "/"))).map(|(key, value)| (key, value)),
            });
            node = field.map(|(_, value)| value);
            place = field.map_or(place, |(key, _)| key.span());
        }
        place
    }
}

/// A string, or else nothing.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The items of a list, or else none.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The strings of a list.
pub(crate) fn texts(value: &Value) -> impl Iterator<Item = &str> {
    items(value).iter().map(text)
}

/// The entries of a mapping, or else none.
pub(crate) fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

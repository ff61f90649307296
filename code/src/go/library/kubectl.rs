//! Containers that a program makes, and that run kubectl.

use crate::Action;
use crate::Gap;
use crate::flow::spelling::UNKNOWN;
use crate::go::engine::{Engine, Note, Place, Value};
use crate::go::syntax::{Expression, Literal, Name};
use crate::kubectl::{is_kubectl, requests};

const SAME_ACCOUNT: &str = "the pod that runs kubectl has the program's own account";

/// The subcommands that can be read from their words in any order.
const ON_NODES: [&str; 3] = ["drain", "cordon", "uncordon"];

impl<'a> Engine<'a> {
    pub(super) fn note_container(
        &mut self,
        literal: &'a Literal,
        fields: &[(Name, Value<'a>)],
        at: Place,
    ) {
        let field = |name: &str| {
            fields
                .iter()
                .zip(&literal.elements)
                .find(|(it, _)| it.0 == name)
                .map(|(it, (_, source))| (it.1, source))
        };
        let mut words = Vec::from_iter(
            ["Command", "Args"]
                .into_iter()
                .filter_map(field)
                .flat_map(|(value, source)| self.words(value, source)),
        );
        let has_image = field("Command").is_none()
            && field("Image")
                .is_some_and(|(it, _)| it.texts().any(|image| image.contains("kubectl")));
        if words.first().is_some_and(|it| is_kubectl(it)) {
            words.remove(0);
        } else if !has_image {
            return;
        }
        let Some((requests, _)) = requests(&words, &|_| None) else {
            return self.note_gap(at, Gap::Kind);
        };
        for request in requests.into_iter().filter(|it| !it.is_tolerated) {
            let note = Note::new(Action::Call(request.verb), at)
                .on(Name::from(&request.subresource).as_str());
            self.note(&note.only_if(Some(SAME_ACCOUNT)), request.target, None);
        }
    }

    /// A slice that is not written in place has lost its order.
    fn words(&mut self, value: Value<'a>, source: &'a Expression) -> Vec<String> {
        if let Expression::Literal(list) = source {
            return list
                .elements
                .iter()
                .map(|(_, it)| {
                    self.evaluate(it)
                        .text()
                        .map_or(UNKNOWN.to_owned(), |it| it.to_string())
                })
                .collect();
        }
        let texts = self.elements(value).texts();
        let subcommand = texts
            .clone()
            .find(|it| ON_NODES.contains(&it.as_str()))
            .map_or(UNKNOWN, |it| it.as_str());
        [subcommand, UNKNOWN]
            .into_iter()
            .chain(
                texts
                    .map(|it| it.as_str())
                    .filter(|it| it.starts_with("--disable")),
            )
            .map(String::from)
            .collect()
    }
}

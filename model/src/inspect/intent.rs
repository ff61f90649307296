//! What a protocol says that each user asks of the server, without running it.

use rbacproof_rbac::{Request, User};

use crate::api::call::map_text;
use crate::machine::program::Purpose;
use crate::{Call, Model, Verb, names};

/// One call that some step can make.
#[derive(Clone, Debug)]
pub struct Intent {
    /// Who makes it.
    pub user: User,
    /// The call, with [`Intent::RANDOM`] for each generated part of a name.
    pub call: Call,
    /// If the call reviews the user's own access, and a no is an error: what it asks about.
    pub insists_on: Vec<Request>,
}

impl Intent {
    /// Stands for `$random`, `$someName` or `$someNamespace`.
    pub const RANDOM: &str = "\0";
}

impl Model {
    /// The calls of every step and branch. An informer makes two: a list and a watch.
    pub fn intents(&self) -> Vec<Intent> {
        let open = |text: &str| {
            let text = names::any_value(text, Intent::RANDOM);
            names::shown(&names::any_copy(&text, Intent::RANDOM))
        };
        let mut intents = Vec::new();
        for (task, exchange) in self.program.exchanges() {
            let call = &exchange.call;
            let mut intent = Intent {
                user: task.user.clone(),
                call: Call {
                    address: call.address.renamed(open),
                    body: call.body.as_ref().map(|body| map_text(body, &open)),
                    ..call.clone()
                },
                insists_on: Vec::new(),
            };
            match &exchange.purpose {
                Purpose::Start(_) => continue,
                Purpose::Informer => {
                    intents.push(intent.clone());
                    intent.call.verb = Verb::Watch;
                }
                Purpose::Review {
                    user,
                    requests,
                    insists: true,
                } if *user == task.user => intent.insists_on.clone_from(requests),
                _ => {}
            }
            intents.push(intent);
        }
        intents
    }
}

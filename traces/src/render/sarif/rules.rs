//! The kinds of result. Their ids are stable: code scanning tracks alerts by them.

use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Rule<'a> {
    pub id: &'a str,
    pub level: Level,
    title: &'a str,
    help: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Level {
    Error,
    Warning,
}

pub(super) const GOAL_VIOLATED: Rule = Rule {
    id: "goal-violated",
    level: Level::Error,
    title: "Onboarding may never finish",
    help: "In some fair run a goal never comes true for good. The code flow shows that run. \
           Grant the permissions that block, or else repair the protocol step at fault.",
};

pub(super) const INVARIANT_VIOLATED: Rule = Rule {
    id: "invariant-violated",
    level: Level::Error,
    title: "A forbidden permission is held",
    help: "In some run an identity holds a permission that the protocol says it never may. \
           Narrow the grant that gives it.",
};

pub(super) const LEFTOVERS_VIOLATED: Rule = Rule {
    id: "leftovers-violated",
    level: Level::Error,
    title: "A duplicate or an orphan is left behind",
    help: "Some run leaves behind an object that nothing uses. With a fixed name, a second pass \
           finds what the first one made.",
};

pub(super) const VERDICT_UNKNOWN: Rule = Rule {
    id: "verdict-unknown",
    level: Level::Error,
    title: "A property is neither proved nor violated",
    help: "No counterexample was found, but this is not a proof. The message says why.",
};

pub(super) const VERDICT_UNEXPECTED: Rule = Rule {
    id: "verdict-unexpected",
    level: Level::Error,
    title: "A check does not have the verdict that it expects",
    help: "If the change is meant, change what the check expects.",
};

pub(super) const PERMISSION_BLOCKS: Rule = Rule {
    id: "permission-blocks",
    level: Level::Error,
    title: "A missing permission blocks onboarding",
    help: "A goal fails without this permission. `rbacproof fix` writes the grant.",
};

pub(super) const PERMISSION_DEGRADES: Rule = Rule {
    id: "permission-degrades",
    level: Level::Warning,
    title: "A missing permission degrades onboarding",
    help: "A call is refused, though the goals hold without it. `rbacproof fix` writes the grant.",
};

pub(super) const CALL_REFUSED: Rule = Rule {
    id: "call-refused",
    level: Level::Error,
    title: "The manifests do not allow this call",
    help: "The account that runs this code lacks a permission that the call needs. Grant it.",
};

pub(super) const CALL_MAY_BE_REFUSED: Rule = Rule {
    id: "call-may-be-refused",
    level: Level::Warning,
    title: "The manifests may not allow this call",
    help: "The call lacks a permission, but only under a condition, or the program goes on without it.",
};

pub(super) const SCAN_UNKNOWN: Rule = Rule {
    id: "scan-unknown",
    level: Level::Error,
    title: "The scan did not read something that could change its answer",
    help: "No finding here does not mean that nothing is missing. The message says why.",
};

pub(super) const CAN_ESCALATE: Rule = Rule {
    id: "can-escalate",
    level: Level::Error,
    title: "An identity holds a grave permission, or can get more than it holds",
    help: "Narrow the grant, or review the finding and list its id in the file for `--accept`.",
};

pub(super) const GRANT_UNUSED: Rule = Rule {
    id: "grant-unused",
    level: Level::Error,
    title: "The protocol does not use a grant",
    help: "Remove it if the program does not need it either, or list its id in the file for `--accept`.",
};

pub(super) const PERMISSION_CHANGED: Rule = Rule {
    id: "permission-changed",
    level: Level::Error,
    title: "Somebody gains or loses a permission",
    help: "Review the change. A loss is shown at its line in the older manifests.",
};

impl<'a> Rule<'a> {
    /// A warning's own id is its rule.
    pub(super) fn of_warning(id: &'a str) -> Self {
        Self {
            id,
            level: Level::Warning,
            title: id,
            help: "A likely mistake in the input, or a limit that the check ran into. \
                   The manual has an entry under this id.",
        }
    }

    /// As a `reportingDescriptor` (section 3.49).
    pub(super) fn descriptor(&self) -> Value {
        json!({
            "id": self.id,
            "shortDescription": {"text": self.title},
            "fullDescription": {"text": self.help},
            "help": {"text": self.help},
            "defaultConfiguration": {"level": self.level},
            "properties": {"tags": ["kubernetes", "rbac"]},
        })
    }
}

//! The kinds of finding. Their ids are stable: code scanning tracks alerts by them.

/// A kind of finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rule<'a> {
    pub(crate) id: &'a str,
    pub(crate) level: Level,
    pub(crate) title: &'a str,
    pub(crate) help: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Level {
    Error,
    Warning,
}

pub(crate) const GOAL_VIOLATED: Rule = Rule {
    id: "goal-violated",
    level: Level::Error,
    title: "Onboarding may never finish",
    help: "In some fair run a goal never comes true for good. The code flow shows that run. \
           Grant the permissions that block, or else repair the protocol step at fault.",
};

pub(crate) const INVARIANT_VIOLATED: Rule = Rule {
    id: "invariant-violated",
    level: Level::Error,
    title: "A forbidden permission is held",
    help: "In some run an identity holds a permission that the protocol says it never may. \
           Narrow the grant that gives it.",
};

pub(crate) const LEFTOVERS_VIOLATED: Rule = Rule {
    id: "leftovers-violated",
    level: Level::Error,
    title: "A duplicate or an orphan is left behind",
    help: "Some run leaves behind an object that nothing uses. With a fixed name, a second pass \
           finds what the first one made.",
};

pub(crate) const VERDICT_UNKNOWN: Rule = Rule {
    id: "verdict-unknown",
    level: Level::Error,
    title: "A property is neither proved nor violated",
    help: "No counterexample was found, but this is not a proof. The message says why.",
};

pub(crate) const VERDICT_UNEXPECTED: Rule = Rule {
    id: "verdict-unexpected",
    level: Level::Error,
    title: "A check does not have the verdict that it expects",
    help: "If the change is meant, change what the check expects.",
};

pub(crate) const PERMISSION_BLOCKS: Rule = Rule {
    id: "permission-blocks",
    level: Level::Error,
    title: "A missing permission blocks onboarding",
    help: "A goal fails without this permission. `rbacproof fix` writes the grant.",
};

pub(crate) const PERMISSION_DEGRADES: Rule = Rule {
    id: "permission-degrades",
    level: Level::Warning,
    title: "A missing permission degrades onboarding",
    help: "A call is refused, though the goals hold without it. `rbacproof fix` writes the grant.",
};

pub(crate) const CALL_REFUSED: Rule = Rule {
    id: "call-refused",
    level: Level::Error,
    title: "The manifests do not allow this call",
    help: "The account that runs this code lacks a permission that the call needs. Grant it.",
};

pub(crate) const CALL_MAY_BE_REFUSED: Rule = Rule {
    id: "call-may-be-refused",
    level: Level::Warning,
    title: "The manifests may not allow this call",
    help: "The call lacks a permission, but only under a condition, or the program goes on without it.",
};

pub(crate) const TASK_STUCK: Rule = Rule {
    id: "task-stuck",
    level: Level::Error,
    title: "A reconciler or handler may never finish its work",
    help: "In some run its objects are never all made. The code flow shows that run. Change the program as the message says.",
};

pub(crate) const TASK_MAY_BE_STUCK: Rule = Rule {
    id: "task-may-be-stuck",
    level: Level::Warning,
    title: "Under a condition, a reconciler or handler may never finish its work",
    help: "The code flow shows a run in which it is stuck, but that run rests on the condition in the message.",
};

pub(crate) const SCAN_UNKNOWN: Rule = Rule {
    id: "scan-unknown",
    level: Level::Error,
    title: "The scan did not read something that could change its answer",
    help: "No finding here does not mean that nothing is missing. The message says why.",
};

pub(crate) const CAN_ESCALATE: Rule = Rule {
    id: "can-escalate",
    level: Level::Error,
    title: "An identity holds a grave permission, or can get more than it holds",
    help: "Narrow the grant, or review the finding and list its id in the file for `--accept`.",
};

pub(crate) const GRANT_UNUSED: Rule = Rule {
    id: "grant-unused",
    level: Level::Error,
    title: "The protocol does not use a grant",
    help: "Remove it if the program does not need it either, or list its id in the file for `--accept`.",
};

pub(crate) const PERMISSION_CHANGED: Rule = Rule {
    id: "permission-changed",
    level: Level::Error,
    title: "Somebody gains or loses a permission",
    help: "Review the change. A loss is shown at its line in the older manifests.",
};

/// A program makes a call for which its protocol has no step.
pub const CALL_UNACCOUNTED: Rule = Rule {
    id: "call-unaccounted",
    level: Level::Error,
    title: "The protocol has no step for a call",
    help: "A proof of the protocol does not cover this call. Add a step for it.",
};

/// A program did not get its tenant ready after a transient fault.
pub const PROGRAM_STUCK: Rule = Rule {
    id: "program-stuck",
    level: Level::Error,
    title: "The program does not recover from a transient fault",
    help: "Have it retry the call, and accept an object that an earlier try has made.",
};

/// A real server or a real program did not do what the model predicts.
pub const MODEL_DIFFERS: Rule = Rule {
    id: "model-differs",
    level: Level::Error,
    title: "A real run is not as the model predicts",
    help: "Compare the protocol with the program, and the manifests with the cluster.",
};

impl<'a> Rule<'a> {
    /// A warning's own id is its rule.
    pub(crate) fn of_warning(id: &'a str) -> Self {
        Self {
            id,
            level: Level::Warning,
            title: id,
            help: "A likely mistake in the input, or a limit that the check ran into. \
                   The manual has an entry under this id.",
        }
    }
}

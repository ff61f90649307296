//! The language as a JSON Schema, for editors.

use rbacproof_source::schema::{Glossary, by_name, document, list_of, refer};
use serde_json::{Value, json};

use super::Protocol;
use super::client::CLIENTS;
use super::condition::CONDITIONS;
use super::parse::{ACTOR, INVARIANT, PROTOCOL, TASK};
use super::parse_step::{STEPS, TRIGGER};
use super::shorthand::ELECTION;

#[rustfmt::skip]
const KEYS: Glossary = Glossary(&[
    ("protocol", "text", "The protocol's name, as reports show it."),
    ("description", "text", "What the protocol is about."),
    ("params", "params", "Defaults of the variables, which are used as $name and changed with --set."),
    ("assumes", "texts", "What the protocol takes to be so. The verdict lists each as an assumption."),
    ("actors", "actors", "Who makes calls, by name."),
    ("goals", "goals", "What must come true and stay true in every fair run, by name."),
    ("invariants", "invariants", "Permissions that must never be held, by name."),

    ("as", "text", "The user name, such as system:serviceaccount:NAMESPACE:NAME."),
    ("groups", "texts", "The user's groups, besides those that come with the name. In a review: all the groups that it sends."),
    ("reliable", "flag", "The actor suffers no faults."),
    ("client", "client", "The library that its informers come from, which decides what a refused watch does. By default, client-go."),
    ("leaderElection", "election", "No task runs until the actor has taken this Lease and renewed it."),
    ("guessed", "guesses", "The defaults that are only guesses. A verdict under faults lists them as assumptions."),
    ("unexplained", "texts", "The faults under which the program did what its steps do not show. They rule out a proof."),
    ("lease", "text", "The name of the Lease."),
    ("tasks", "tasks", "The actor's tasks, by name. They run concurrently."),
    ("steps", "steps", "The task's steps, in order."),
    ("rerunOn", "triggers", "Informers whose objects start the task again when they change."),
    ("changed", "text", "The objects to watch: resource[.group][/name]."),
    ("cannot", "text", "The forbidden permission: VERB resource[.group][/name]."),

    ("get", "text", "Reads resource[.group]/name."),
    ("list", "text", "Lists resource[.group]."),
    ("watch", "text", "Watches resource[.group]."),
    ("create", "text", "Creates resource[.group][/name]. The authorizer does not see the name."),
    ("update", "text", "Replaces resource[.group]/name."),
    ("patch", "text", "Patches resource[.group]/name."),
    ("apply", "text", "Server-side apply of resource[.group]/name. Needs patch, and create if the object is absent."),
    ("delete", "text", "Deletes resource[.group]/name."),
    ("deletecollection", "text", "Deletes every resource[.group] that has the labels."),
    ("await", "text", "An informer: waits until resource[.group][/name] exists. Needs list, and degrades without watch."),
    ("after", "text", "Waits until ACTOR.TASK is done. Makes no call."),
    ("until", "condition", "Waits until a condition holds. Makes no call."),
    ("review", "text", "An access review of this user, or of `self`."),
    ("updateStatus", "text", "Updates the status subresource of resource[.group]/name."),
    ("patchStatus", "text", "Patches the status subresource of resource[.group]/name."),
    ("event", "text", "Records an event about resource[.group]/name: create and patch, with errors ignored."),

    ("in", "text", "The namespace. Without it: cluster scope."),
    ("subresource", "text", "The subresource, such as log or token."),
    ("labels", "labels", "Labels to write or to match. One that is null is removed, or must be absent."),
    ("object", "body", "The body, or `unknown`. apiVersion, kind and metadata may be left out."),
    ("owner", "text", "Sets a controller reference to resource[.group]/name."),
    ("addFinalizer", "text", "Adds this finalizer, which holds the object when it is deleted."),
    ("removeFinalizer", "text", "Removes this finalizer."),
    ("dryRun", "flag", "Whether the server checks the apply and stores nothing."),
    ("force", "flag", "Whether the apply takes over fields that another manager has set. By default it does."),
    ("propagationPolicy", "propagation", "What comes of the dependents. By default Background, but Orphan for a Job or a ReplicationController."),
    ("cached", "reach", "Reads from an informer's cache of this reach: list and watch, not get."),
    ("scope", "reach", "Where the informer lists. By default, in the object's namespace."),
    ("gone", "flag", "Waits until nothing matches."),
    ("deleting", "flag", "Matches only objects with a deletion timestamp, or only those without."),
    ("rules", "rules", "The permissions to ask about, written as the rules of a role."),
    ("group", "eventGroup", "The API group of the event. By default, core."),
    ("onFound", "branch", "Steps to run if the object is there."),
    ("onNotFound", "branch", "Steps to run on a 404, or `error`."),
    ("onDeleting", "branch", "Steps to run, in place of onFound, if a cached object has a deletion timestamp."),
    ("onExists", "branch", "Steps to run if the object is there already, or `error`."),
    ("onAllowed", "branch", "Steps to run if the review says yes."),
    ("onDenied", "branch", "Steps to run if the review says no, or `error`."),
    ("onError", "onError", "What follows a failure: the same call (the default), the task's first step, its end, or the next step."),
]);

#[rustfmt::skip]
const CONDITION_KEYS: Glossary = Glossary(&[
    ("done", "text", "ACTOR.TASK has passed its last step."),
    ("exists", "text", "An object matches resource[.group][/name]."),
    ("gone", "text", "No object matches resource[.group][/name]."),
    ("can", "text", "The user under `as` holds this permission: VERB resource[.group][/name]."),
    ("as", "text", "The user name."),
    ("groups", "texts", "The user's groups, besides those that come with the name."),
    ("subresource", "text", "The subresource, such as log or exec."),
    ("all", "conditions", "All of these conditions hold."),
    ("in", "text", "The object's namespace."),
    ("labels", "labels", "The object's labels. One that is null must be absent."),
    ("symptom", "text", "What a user sees while the condition is false."),
]);

impl Protocol {
    /// A JSON Schema of protocol files. Every protocol follows it, but it cannot check names.
    pub fn schema() -> Value {
        let mut step = KEYS.kinds(&STEPS);
        step["dependencies"]["review"]["required"] = json!(["rules"]);
        let mut condition = CONDITION_KEYS.kinds(&CONDITIONS);
        condition["dependencies"]["can"]["required"] = json!(["as"]);
        let definitions = json!({
            "actors": by_name("actor"),
            "actor": KEYS.mapping(ACTOR, &["as", "tasks"]),
            "election": KEYS.mapping(ELECTION, ELECTION),
            "tasks": by_name("task"),
            "task": {"anyOf": [refer("steps"), refer("longTask")]},
            "longTask": KEYS.mapping(TASK, &["steps"]),
            "triggers": list_of("trigger"),
            "trigger": KEYS.mapping(TRIGGER, &["changed"]),
            "steps": list_of("step"),
            "step": step,
            "branch": {"anyOf": [list_of("stepOrEnd"), {"const": "error"}]},
            "stepOrEnd": {"anyOf": [refer("step"), {"enum": ["return", "requeue"]}]},
            "body": {"anyOf": [refer("object"), {"const": "unknown"}]},
            "onError": {"enum": ["retry", "requeue", "abort", "ignore"]},
            "guesses": {"type": "array", "items": {"enum": ["onError", "onExists", "restarts"]}},
            "client": {"enum": CLIENTS.map(|(name, _)| name)},
            "propagation": {"enum": ["Background", "Foreground", "Orphan"]},
            "reach": {"enum": ["cluster", "namespace"]},
            "eventGroup": {"enum": ["core", "events.k8s.io"]},
            "rules": {"type": "array"},
            "labels": {"type": "object", "additionalProperties": {"anyOf": [refer("text"), {"type": "null"}]}},
            "goals": {"type": "object", "additionalProperties": refer("condition"), "minProperties": 1},
            "conditions": {"type": "array", "items": refer("condition"), "minItems": 1},
            "condition": condition,
            "invariants": by_name("invariant"),
            "invariant": KEYS.mapping(INVARIANT, &["as", "cannot"]),
        });
        let root = KEYS.mapping(PROTOCOL, &["protocol", "actors", "goals"]);
        document("rbacproof protocol", &root, definitions)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rbacproof_source::schema::keys_of;
    use rbacproof_source::yaml::strict::Kinds;

    #[test]
    fn the_schema_has_the_keys_that_the_parser_has() {
        let all = |Kinds { kinds, .. }| -> Vec<_> {
            let keys = |&(kind, others): &(_, &[_])| [&[kind], others].concat();
            kinds.iter().flat_map(keys).collect()
        };
        let schema = Protocol::schema();
        assert_eq!(keys_of(&schema), PROTOCOL.iter().copied().collect());
        for (definition, keys) in [
            ("actor", ACTOR),
            ("election", ELECTION),
            ("longTask", TASK),
            ("trigger", TRIGGER),
            ("invariant", INVARIANT),
            ("step", &all(STEPS)),
            ("condition", &all(CONDITIONS)),
        ] {
            assert_eq!(
                keys_of(&schema["definitions"][definition]),
                keys.iter().copied().collect()
            );
        }
    }
}

//! A first protocol for the ServiceAccounts of some manifests, for their author to fill in.

use indexmap::{IndexMap, IndexSet};
use rbacproof_model::build::onboarding;
use rbacproof_model::build::{Actor, Condition, Step, literal};
use rbacproof_model::{Address, Call, Verb};
use rbacproof_rbac::{Manifests, Policy, Request, User, service_account_user};
use rbacproof_source::Diagnostic;

use crate::observed::Labels;

/// The most steps that are suggested to one actor.
const MAX_SUGGESTIONS: usize = 12;

/// The verbs worth suggesting, those that say most about a program first.
const VERBS: [Verb; 6] = {
    use Verb::{Create, Delete, Get, List, Patch, Update};
    [Create, Patch, Update, Get, List, Delete]
};

const HEADER: [&str; 11] = [
    "A starter protocol. Its goal is in a comment, so that `check` does not pass it before you fill it in.",
    "",
    "1. Under each actor, write its calls in order. The steps in comments come from what its roles allow:",
    "   take the ones that are true, and add the ones that the roles forgot, which are those that matter.",
    "2. Say what follows an error: `onError: retry` (the default), `requeue`, `abort` or `ignore`.",
    "   `onNotFound: [STEPS]` runs on a 404.",
    "3. Delete the actors that play no part in onboarding a namespace, and their parts of the goal.",
    "4. Uncomment the goal, and run `rbacproof check MANIFESTS --protocol THIS-FILE`.",
    "",
    "`$tenant` is the namespace being onboarded, and the actor `tenant` is whoever asks for it.",
    "`rbacproof learn` can write the steps for you, from the audit log of one good run.",
];

/// A commented protocol, as YAML, with an actor for each ServiceAccount that the manifests declare
/// or bind.
///
/// # Errors
///
/// If they have none.
pub fn starter(manifests: &Manifests) -> Result<String, Diagnostic> {
    let users = service_accounts(manifests);
    let Some((home, _)) = users.first().and_then(User::service_account) else {
        return Err(
            Diagnostic::error("the manifests neither declare nor bind a ServiceAccount")
                .help("give the rendered chart, as in `helm template ./chart | rbacproof init -`"),
        );
    };
    let policy = manifests.policy();
    let actors = users
        .iter()
        .map(|user| (user.name(), actor(user, home, manifests, &policy)));
    let tenant = vec![Step::new(Verb::Create, &Address::of_namespace("$tenant"))];
    let mut draft = onboarding::draft(Some(&literal(home)), tenant, actors.collect());
    draft.comments = HEADER.map(str::to_owned).to_vec();
    let yaml = draft.to_yaml();
    // The goals come last. With them, a starter would be proved though it has none of the calls.
    let (actors, goals) = yaml.split_at(yaml.rfind("\ngoals:").map_or(yaml.len(), |at| at + 1));
    let goals = String::from_iter(goals.lines().map(|line| format!("# {line}\n")));
    Ok(format!("{actors}{goals}"))
}

fn service_accounts(manifests: &Manifests) -> IndexSet<User> {
    let declared = manifests.others().iter();
    let declared = declared
        .filter(|other| other.api_group.is_empty() && other.resource == "serviceaccounts")
        .map(|account| service_account_user(&account.namespace, &account.name));
    let bound = manifests.rbac().iter().flat_map(|binding| {
        let subjects = binding.subjects.iter();
        subjects.filter_map(|subject| subject.user_name(&binding.namespace))
    });
    let users = declared.chain(bound).map(User::named);
    users
        .filter(|user| user.service_account().is_some())
        .collect()
}

fn actor(user: &User, home: &str, manifests: &Manifests, policy: &Policy) -> Actor {
    let (namespace, name) = user.service_account().unwrap_or_default();
    let written = if namespace == home {
        "$namespace".to_owned()
    } else {
        literal(namespace)
    };
    let tenant = Address::of_namespace("$tenant");
    let first = if policy.allows(user, &Request::resource("list", "", "namespaces")) {
        Step::awaiting(&tenant).noting("An informer: it needs `list`, and `watch` to be prompt.")
    } else {
        Step::until(Condition::exists(&tenant, &Labels::new()))
            .noting("A wait that makes no call. If an informer does it, write `await`.")
    };

    let mut steps = vec![first];
    let own = suggestions(user, &written, manifests, policy);
    if own.is_empty() {
        let example = Step::new(
            Verb::Get,
            &Address::new("", "configmaps", "$tenant", "NAME"),
        );
        steps.push(suggested(example).noting("Its roles suggest no step. One looks like this:"));
    }
    let more = own.len().saturating_sub(MAX_SUGGESTIONS);
    steps.extend(own.into_iter().take(MAX_SUGGESTIONS).map(suggested));
    let comment = format!("Its roles name {more} more resources: see `rbacproof can-i --list`.");
    let mut actor = Actor::new(&service_account_user(&written, &literal(name)));
    actor.comments.extend((more > 0).then_some(comment));
    actor.with_task(onboarding::TASK, steps)
}

fn suggested(mut step: Step) -> Step {
    step.is_commented_out = true;
    step
}

/// A step for each resource that the manifests let the user reach. `home` is how its namespace is written.
fn suggestions(user: &User, home: &str, manifests: &Manifests, policy: &Policy) -> Vec<Step> {
    let (namespace, _) = user.service_account().unwrap_or_default();
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-./".contains(c);
    let is_plain = |text: &&String| text.chars().all(is_allowed);
    let mut best: IndexMap<_, (usize, Step)> = IndexMap::new();
    for grant in policy.held(user, namespace) {
        let (Some(binding), Some(rule)) = (grant.binding(), grant.rule()) else {
            continue;
        };
        let allows = |verb: &Verb| {
            rule.verbs
                .iter()
                .any(|own| own == verb.name() || own == "*")
        };
        let rank = VERBS.iter().position(allows);
        let Some(rank) = rank.filter(|_| binding.origin.object.is_some()) else {
            continue;
        };
        let place = if binding.namespace.is_empty() {
            "$tenant"
        } else {
            home
        };
        let name = rule.resource_names.first().filter(is_plain);
        let name = name.filter(|name| !name.contains('/'));
        let groups = rule.api_groups.iter().filter(is_plain);
        let resources = || rule.resources.iter().filter(is_plain);
        for (group, resource) in groups.flat_map(|group| resources().map(move |it| (group, it))) {
            let (base, subresource) = resource.split_once('/').unwrap_or((resource, ""));
            let catalog = manifests.catalog();
            let kind = Request::resource("", group, base).qualified_resource();
            let known = catalog.get(group, base);
            // Skip namespaces, which the first step covers, and a resource under a group that no longer has
            // it, which the parser would refuse.
            if kind == "namespaces"
                || base.is_empty()
                || (known.is_none() && catalog.resolve(&kind).is_some())
            {
                continue;
            }
            let verb = VERBS[rank];
            if verb == Verb::List && !subresource.is_empty() {
                continue;
            }
            let is_namespaced = known.is_none_or(|known| known.namespaced);
            let collection = Address::new(group, base, if is_namespaced { place } else { "" }, "");
            let mut call = Call::new(verb, collection);
            let is_nameless = base == "events" || base.ends_with("reviews");
            if verb != Verb::List && !(verb == Verb::Create && is_nameless) {
                call.address.name = name.map_or("NAME", String::as_str).to_owned();
                call.subresource = Some(subresource.to_owned());
            }
            let key = (group, resource, place);
            if best.get(&key).is_none_or(|(known, _)| rank < *known) {
                best.insert(key, (rank, Step::call(&call)));
            }
        }
    }
    best.sort_by_key(|_, (rank, _)| *rank);
    best.into_values().map(|(_, step)| step).collect()
}

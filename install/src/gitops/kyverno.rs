//! The calls with which Kyverno carries out a `generate` rule. In Kyverno: `pkg/background/generate` and `pkg/policy/generate/validate.go`.

use std::sync::LazyLock;

use rbacproof_model::build::{Actor, Condition, Draft, On, OnError, Step, literal, onboarding};
use rbacproof_model::{Address, Call, Verb, map_text};
use rbacproof_rbac::{Kind, Manifests, Other, Request, plurals};
use rbacproof_source::Span;
use rbacproof_source::yaml::Node;
use regex::Regex;
use serde_json::{Value, json};

use super::checks::Controller;
use super::{items, text};

const TENANT: &str = "$tenant";

static VARIABLE: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r"\{\{\s*(.*?)\s*\}\}").ok());

/// The label that adds a ClusterRole to the `background` or the `admission` controller's.
pub(super) fn label(controller: &str) -> String {
    format!("rbac.kyverno.io/aggregate-to-{controller}-controller")
}

/// One thing that a rule generates.
pub(super) struct Generation {
    /// The whole rule.
    pub rule: Value,
    /// Its `generate`, or an item of that one's `foreach`.
    pub target: Value,
    pub span: Span,
}

/// The policies that generate.
pub(super) fn policies(manifests: &Manifests) -> impl Iterator<Item = (&Other, Vec<Generation>)> {
    let policies = manifests
        .others()
        .iter()
        .filter(|it| it.api_group == "kyverno.io" && it.kind.ends_with("Policy"));
    policies
        .map(|it| (it, generations(it)))
        .filter(|(_, all)| !all.is_empty())
}

fn generations(policy: &Other) -> Vec<Generation> {
    let rules = policy
        .body()
        .and_then(|it| it.get("spec")?.get("rules")?.as_seq())
        .unwrap_or_default();
    let generating = rules.iter().filter_map(|rule| {
        Some((
            rule,
            rule.entry("generate").filter(|(_, it)| !it.is_null())?,
        ))
    });
    let all = generating.flat_map(|(rule, (key, generate))| {
        let targets = generate
            .get("foreach")
            .and_then(Node::as_seq)
            .unwrap_or(std::slice::from_ref(generate));
        targets.iter().map(|target| Generation {
            rule: rule.to_json(),
            target: target.to_json(),
            span: key.span().clone(),
        })
    });
    all.collect()
}

/// The background controller, and the admission controller if that is there too.
pub(super) fn controllers(manifests: &Manifests) -> Option<(Controller, Option<Controller>)> {
    let find = |name: &str| {
        Controller::find(manifests, |image, _| {
            image.ends_with(&format!("kyverno/{name}"))
        })
    };
    // Before 1.10, one program did both.
    Some((
        find("background-controller").or_else(|| find("kyverno"))?,
        find("kyverno"),
    ))
}

/// `text` with `namespace` for the name of the new one, and `other` for any other variable.
pub(super) fn filled(text: &str, namespace: &str, other: &str) -> String {
    let is_namespace = |name: &str| {
        [
            "request.object.metadata.name",
            "request.object.metadata.namespace",
            "request.namespace",
        ]
        .contains(&name)
    };
    let value = |found: &regex::Captures| {
        if is_namespace(&found[1]) {
            namespace
        } else {
            other
        }
        .to_owned()
    };
    VARIABLE.as_ref().map_or_else(
        || text.to_owned(),
        |it| it.replace_all(text, value).into_owned(),
    )
}

impl Generation {
    /// What its `match` names.
    pub(super) fn triggers(&self) -> Vec<&Value> {
        let matching = &self.rule["match"];
        let filters = items(&matching["any"])
            .iter()
            .chain(items(&matching["all"]))
            .chain([matching]);
        filters
            .map(|it| &it["resources"])
            .filter(|it| it.is_object())
            .collect()
    }

    /// The role or binding that it writes, with its variables.
    pub(super) fn rbac_body(&self, manifests: &Manifests) -> Option<(Kind, Value)> {
        let kind = Kind::from_name(text(&self.target, "/kind")?)?;
        let source = (
            text(&self.target, "/clone/namespace").unwrap_or_default(),
            text(&self.target, "/clone/name"),
        );
        let original = manifests
            .rbac()
            .iter()
            .find(|it| it.kind == kind && (&*it.namespace, Some(&*it.name)) == source);
        let whole = original.map_or_else(|| self.target["data"].clone(), |it| it.to_json());
        let keys: &[_] = if kind.is_binding() {
            &["roleRef", "subjects"]
        } else {
            &["rules"]
        };
        (!whole[keys[0]].is_null()).then_some(())?;
        Some((
            kind,
            keys.iter().map(|key| (*key, whole[key].clone())).collect(),
        ))
    }

    /// Each resource that it writes, in the namespace that it goes to.
    fn addresses(&self, manifests: &Manifests, home: &str) -> Option<Vec<Address>> {
        let listed = items(&self.target["cloneList"]["kinds"])
            .iter()
            .filter_map(|it| it.as_str()?.rsplit_once('/'));
        let kinds = Vec::from_iter(
            listed.chain(
                text(&self.target, "/apiVersion")
                    .or(Some(""))
                    .zip(text(&self.target, "/kind")),
            ),
        );
        let namespace = text(&self.target, "/namespace").map_or(home, |it| {
            if it.contains("{{") {
                if home.is_empty() { TENANT } else { home }
            } else {
                it
            }
        });
        let name = filled(
            &literal(text(&self.target, "/name").unwrap_or("{{name}}")),
            "${random}",
            "${random}",
        );
        let address = |(version, kind): (&str, &str)| {
            let group = version.split_once('/').map_or("", |it| it.0);
            let known = manifests.catalog().by_kind(group, kind).or_else(|| {
                manifests
                    .catalog()
                    .iter()
                    .find(|it| version.is_empty() && it.kind == kind)
            });
            let [guess, ..] = plurals(kind);
            let (group, plural) = known.map_or((group, &*guess), |it| (&it.group, &it.plural));
            let is_namespaced = known.map_or(!namespace.is_empty(), |it| it.namespaced);
            let is_clear = !kind.contains("{{") && is_namespaced != namespace.is_empty()
                || !is_namespaced && known.is_some();
            is_clear.then(|| {
                Address::new(
                    group,
                    plural,
                    if is_namespaced { namespace } else { "" },
                    &name,
                )
            })
        };
        kinds
            .into_iter()
            .map(address)
            .collect::<Option<Vec<_>>>()
            .filter(|it| !it.is_empty())
    }

    /// The reviews without which Kyverno refuses the policy, and the calls for a new namespace. `None` if what it writes is not known.
    fn steps(
        &self,
        manifests: &Manifests,
        policy: &Other,
        background: &str,
        admission: Option<&str>,
    ) -> Option<[Vec<Step>; 2]> {
        let home = if policy.kind == "Policy" {
            &*policy.namespace
        } else {
            ""
        };
        let synchronizes = self.rule["generate"]["synchronize"] == true;
        let applies = policy
            .body()
            .and_then(|it| it.get("spec")?.get("useServerSideApply")?.as_bool())
            == Some(true);
        let call = |verb, address: &Address| {
            Step::new(verb, address)
                .on_error(OnError::Abort)
                .at(&self.span)
        };
        let (mut reviews, mut calls) = (Vec::new(), Vec::new());
        for kind in self
            .triggers()
            .into_iter()
            .flat_map(|it| items(&it["kinds"]))
            .filter_map(Value::as_str)
        {
            let known = manifests
                .catalog()
                .iter()
                .find(|it| it.kind == rbacproof_source::tree::file_name(kind));
            let namespace = if home.is_empty() { TENANT } else { home };
            calls.extend(known.map(|it| {
                call(
                    Verb::List,
                    &Address::new(
                        &it.group,
                        &it.plural,
                        if it.namespaced { namespace } else { "" },
                        "",
                    ),
                )
            }));
        }
        for address in self.addresses(manifests, home)? {
            let review = |user: &str, verbs: &[&str]| {
                let rules = verbs.iter().map(|verb| {
                    Request::resource(*verb, &address.api_group, &address.resource).to_rule()
                });
                Step::review(
                    Some(&literal(user)),
                    &address.namespace,
                    &Vec::from_iter(rules),
                )
                .without_groups()
                .fails_on(On::Denied)
                .on_error(OnError::Abort)
                .at(&self.span)
            };
            reviews.extend(
                admission
                    .filter(|_| synchronizes)
                    .map(|user| review(user, &["list", "get"])),
            );
            reviews.push(review(
                background,
                if synchronizes {
                    &["get", "create", "update", "delete"]
                } else {
                    &["get", "create"]
                },
            ));

            let origin = ["/clone/namespace", "/cloneList/namespace"]
                .iter()
                .find_map(|it| text(&self.target, it));
            if let Some(namespace) = origin.map(|it| filled(&literal(it), TENANT, "$someNamespace"))
            {
                let name = text(&self.target, "/clone/name").map(|it| {
                    if it.contains("{{") {
                        "$someName".to_owned()
                    } else {
                        literal(it)
                    }
                });
                let source = address
                    .in_namespace(&namespace)
                    .named(name.as_deref().unwrap_or_default());
                calls.push(if name.is_some() {
                    call(Verb::Get, &source).on(On::NotFound, Vec::new())
                } else {
                    call(Verb::List, &source)
                });
            }
            let mut write = Call::new(
                if applies { Verb::Apply } else { Verb::Create },
                address.clone(),
            );
            if address.rbac_kind().is_some() {
                let (_, mut body) = self.rbac_body(manifests)?;
                let granted = json!([body["roleRef"], body["rules"]])
                    .to_string()
                    .replace("{\"", "");
                (!granted.contains("{{")).then_some(())?;
                body = map_text(&body, &|it| filled(&literal(it), "${tenant}", "somebody"));
                write.body = Some(body);
            }
            calls.extend([
                call(Verb::Get, &address).on(On::NotFound, Vec::new()),
                Step::call(&write).on_error(OnError::Abort).at(&self.span),
            ]);
        }
        Some([reviews, calls])
    }
}

/// A policy as a protocol, and whether a rule had to be left out. Kyverno gives up after five tries, so each error aborts.
pub(super) fn draft(
    manifests: &Manifests,
    policy: &Other,
    generations: &[Generation],
    (background, admission): &(Controller, Option<Controller>),
) -> (Option<Draft>, bool) {
    let steps = Vec::from_iter(generations.iter().filter_map(|it| {
        it.steps(
            manifests,
            policy,
            &background.user,
            admission.as_ref().map(|it| &*it.user),
        )
    }));
    let mut first = vec![Step::new(Verb::Create, &Address::of_namespace(TENANT))];
    first.extend(steps.iter().flat_map(|[reviews, _]| reviews.clone()));
    let calls = [Step::until(Condition::done("tenant", "onboard"))]
        .into_iter()
        .chain(steps.iter().flat_map(|[_, calls]| calls.clone()));
    let actor = Actor::new(&literal(&background.user)).with_task("generate", calls.collect());
    let mut draft = onboarding::draft(None, first, vec![(&background.user, actor)]);
    draft.name = rbacproof_model::build::actor_name(&policy.name, |_| false);
    (
        (!steps.is_empty()).then_some(draft),
        steps.len() < generations.len(),
    )
}

//! A chart under other values than its own.

use std::collections::HashSet;

use rayon::prelude::*;
use rbacproof_rbac::{GROUP, Manifests, Object, Workload};
use rbacproof_source::Source;
use rbacproof_source::yaml::Node;
use serde_json::{Value, json};

use super::recipe::{Recipe, without_schemas};
use super::{FormReader, Install};
use crate::helm;
use crate::helm::choices::{self, Choice};

/// The most times that one chart is rendered with other values.
const MAX_VARIANTS: usize = 64;

/// A chart with one change to its values.
pub struct Variant {
    /// The change, as in `--set rbac.namespaced=true`.
    pub option: String,
    /// What the chart then installs.
    pub manifests: Manifests,
}

/// The other ways to install a chart.
#[derive(Default)]
pub struct Variants {
    /// Those that differ in what is granted, or in how a program is started.
    pub distinct: Vec<Variant>,
    /// How many rendered.
    pub rendered: usize,
    /// The options with which the chart does not render.
    pub failed: Vec<String>,
    /// The options that were not tried, as there are too many.
    pub left_out: Vec<String>,
}

impl FormReader<'_> {
    pub(super) fn variants(&self, install: &Install) -> Variants {
        let (Recipe::Chart(chart, copy), Some(usual)) = (&install.recipe, &install.manifests)
        else {
            return Variants::default();
        };
        let (namespace, folder) = (
            usual.default_namespace(),
            Recipe::folder(chart, copy.as_ref()),
        );
        let mut choices = choices::all(&chart.path);
        let left_out = choices.split_off(choices.len().min(MAX_VARIANTS));
        let mut variants = Variants {
            left_out: left_out.iter().map(Choice::option).collect(),
            ..Variants::default()
        };
        let render = |choice: &Choice| {
            (self.loader.progress)(&format!(
                "rendering {} with {}",
                install.name,
                choice.option()
            ));
            let mut sources = helm::render_at(
                folder,
                &choice.applied_to(chart),
                namespace,
                self.base.release(),
            )
            .ok()?;
            sources.retain(matters);
            Some(without_schemas(sources))
        };
        let rendered: Vec<_> = choices.par_iter().map(render).collect();

        let texts = |sources: &[Source]| {
            String::from_iter(sources.iter().filter(|it| matters(it)).map(Source::text))
        };
        let (mut seen_texts, mut seen) = (
            HashSet::from([texts(usual.sources())]),
            HashSet::from([outline(usual)]),
        );
        for (choice, sources) in choices.iter().zip(rendered) {
            let is_new = sources
                .as_ref()
                .is_none_or(|it| seen_texts.insert(texts(it)));
            let read = |sources| Manifests::from_sources_over(self.base, sources, namespace).ok();
            match is_new.then(|| sources.and_then(read)) {
                Some(None) => variants.failed.push(choice.option()),
                Some(Some(manifests))
                    if seen.insert(outline(&manifests))
                        && !brings_own_rbac(choice, usual, &manifests) =>
                {
                    variants.distinct.push(Variant {
                        option: choice.option(),
                        manifests,
                    });
                }
                _ => {}
            }
        }
        variants.rendered = choices.len() - variants.failed.len();
        variants
    }
}

fn matters(source: &Source) -> bool {
    let words = [
        GROUP,
        "containers",
        "ServiceAccount",
        "ConfigMap",
        "stringData",
        "CustomResourceDefinition",
    ];
    words.iter().any(|word| source.text().contains(word))
}

/// All that a scan's answer depends on.
fn outline(manifests: &Manifests) -> String {
    let rbac = manifests.rbac().iter().map(|it| {
        format!(
            "{it}{:?}",
            (&it.rules, &it.role_ref, &it.subjects, &it.aggregation)
        )
    });
    let fields = |node: &Node, keys: &[&str]| {
        Value::from_iter(keys.iter().map(|key| node.get(key).map(Node::to_json)))
    };
    let workloads = manifests.workloads().into_iter().map(|workload| {
        let containers = workload
            .containers
            .iter()
            .map(|it| fields(it.node, &["command", "args", "env", "envFrom"]));
        json!([
            workload.namespace,
            workload.service_account,
            Value::from_iter(containers)
        ])
        .to_string()
    });
    let others = manifests.others().iter().filter_map(|it| match &*it.kind {
        "ConfigMap" => Some(fields(it.body()?, &["data"]).to_string()),
        "CustomResourceDefinition" => Some(it.name.clone()),
        _ => None,
    });
    rbac.chain(workloads).chain(others).collect()
}

/// Whether a choice leaves it to the user to grant what is needed. It then starts the programs as before, adds no role,
/// and either says so in its name or leaves an account with no role at all.
fn brings_own_rbac(choice: &Choice, usual: &Manifests, variant: &Manifests) -> bool {
    let (old, new) = (usual.workloads(), variant.workloads());
    let is_known = |role: &Object| {
        usual
            .rbac()
            .iter()
            .any(|it| (it.kind, &it.rules) == (role.kind, &role.rules))
    };
    let adds_role = !variant.rbac().iter().all(is_known);
    let starts_as_before = |workload: &Workload| {
        let args = |it: &Workload| Vec::from_iter(it.containers.iter().map(|it| it.args.join(" ")));
        old.iter().any(|it| args(it) == args(workload))
    };
    let has_role = |manifests: &Manifests, workload: &Workload| {
        let (policy, user) = (manifests.policy(), workload.user());
        let mut bindings = manifests.rbac().iter().filter(|it| it.names(&user));
        bindings.any(|it| {
            it.role_ref
                .role_kind()
                .is_some_and(|kind| policy.get(kind, &it.namespace, &it.role_ref.name).is_some())
        })
    };
    let loses_all = |workload: &Workload| {
        !has_role(variant, workload)
            && old
                .iter()
                .any(|it| it.name == workload.name && has_role(usual, it))
    };
    let says_so = choice.keys().iter().any(|key| {
        let has = |words: &[&str]| {
            words
                .iter()
                .any(|word| key.to_string().to_lowercase().contains(word))
        };
        has(&["rbac", "role", "serviceaccount"])
            && has(&["create", "enable", "install", "existing", "skip", "manage"])
    });
    let grants = |manifests: &Manifests| {
        manifests
            .rbac()
            .iter()
            .filter(|it| !it.rules.is_empty() || !it.subjects.is_empty())
            .count()
    };
    new.is_empty()
        || !adds_role
            && (says_so && grants(variant) < grants(usual)
                || new.iter().all(starts_as_before) && new.iter().any(loses_all))
}

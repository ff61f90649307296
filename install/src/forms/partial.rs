//! Reads what can be read of a form that does not render as it is.

use std::cell::Cell;

use rbacproof_rbac::{GROUP, Manifests, Object};
use rbacproof_source::{Diagnostic, Source};

use super::recipe::Recipe;
use super::{FormReader, Install};
use crate::Chart;
use crate::discover::{self, Form};
use crate::helm::lone_chart::LoneChart;
use crate::helm::{self, repair};

/// How a partial reading differs from the whole form.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Loss {
    /// It is the same, as with a kustomization that only joins files.
    None,
    /// Some objects are absent: those of a subchart, or of a remote entry of `resources`.
    Objects,
    /// Values were made up, on which no role, binding or account depends. Objects may be absent too.
    Values { lacks_objects: bool },
    /// Any object may differ, since patches were dropped or values made up.
    Unknown,
}

impl FormReader<'_> {
    /// Reads what is valid of a form that does not render, or that renders to something invalid.
    pub(super) fn read_in_part(&self, form: &Form, install: &mut Install) {
        let loss = self.make_do(form, install);
        let (has_invalid, drops_rbac) = (Cell::new(false), Cell::new(false));
        let render = |namespace: &str| -> Result<_, Diagnostic> {
            let is_valid = |source: &Source| {
                Manifests::from_sources([source.clone()], Some(namespace)).is_ok()
            };
            let mut sources = install.recipe.render(self.base, namespace)?;
            sources.retain(|source| source.text().contains("apiVersion"));
            let (valid, invalid): (Vec<_>, Vec<_>) =
                sources.iter().map(discover::as_v1).partition(is_valid);
            // Only a source that `as_v1` rewrote has yet to be parsed as it is written.
            let mut rewritten = sources.iter().filter(|it| discover::as_v1(it) != **it);
            has_invalid.set(!invalid.is_empty() || !rewritten.all(is_valid));
            drops_rbac.set(invalid.iter().any(|source| source.text().contains(GROUP)));
            Ok(valid)
        };
        let read = self.placed(matches!(form, Form::Chart(_)), render).ok();
        install.manifests = read.filter(|own| !own.sources().is_empty());
        let is_changed = match (loss, &install.manifests) {
            (
                Loss::None
                | Loss::Values {
                    lacks_objects: false,
                },
                Some(_),
            ) => false,
            (Loss::Objects | Loss::Values { .. }, Some(manifests)) => !is_self_contained(manifests),
            _ => true,
        };
        if loss == Loss::Objects && !has_invalid.get() && install.manifests.is_some() {
            install.remote = Some(match form {
                Form::Kustomization(own) => own.remote.clone(),
                _ => Vec::from_iter(
                    helm::about(form.path()).map(|it| it["dependencies"].to_string()),
                ),
            });
        }
        install.is_incomplete =
            is_changed || has_invalid.get() || matches!(loss, Loss::Values { .. });
        install.may_grant_more = is_changed || drops_rbac.get();
    }

    /// Gives `install` a recipe that renders, if there is one.
    fn make_do(&self, form: &Form, install: &mut Install) -> Loss {
        let namespace = self.namespace.unwrap_or("default");
        if install.recipe.render(self.base, namespace).is_ok() {
            return Loss::None;
        }
        let (files, loss) = match (form, &install.recipe) {
            (Form::Chart(_), Recipe::Chart(chart, _)) => {
                return self
                    .render_alone(&chart.clone(), install)
                    .unwrap_or(Loss::Unknown);
            }
            (Form::Chart(_), _) => return Loss::Unknown,
            (Form::Kustomization(own), _) if own.transforms || own.obstacle.is_some() => {
                if let Some((part, _, differs)) = own.buildable_part() {
                    install.recipe = Recipe::Kustomization(part.into());
                    return if differs {
                        Loss::Unknown
                    } else {
                        Loss::Objects
                    };
                }
                (&own.files, Loss::Unknown)
            }
            (Form::Kustomization(own), _) if own.remote_resource.is_some() => {
                (&own.files, Loss::Objects)
            }
            (Form::Kustomization(own), _) => (&own.files, Loss::None),
            (Form::Bundle { files, .. } | Form::Plain { files, .. }, _) => (files, Loss::None),
        };
        let sources = Vec::from_iter(files.iter().flat_map(Source::read));
        let is_short = sources.len() < files.len();
        install.recipe = Recipe::Texts(sources);
        if is_short { Loss::Unknown } else { loss }
    }

    /// Renders a chart without its dependencies, and if that fails, with stand-ins for what it lacks.
    fn render_alone(&self, chart: &Chart, install: &mut Install) -> Option<Loss> {
        let copy = LoneChart::copy(&chart.path)?;
        let render = |chart: &Chart| {
            helm::render_at(copy.path(), chart, self.namespace, self.base.release())
        };
        let repaired = repair::repair(&copy, chart, &render)?;
        let loss = match repaired.assumed[..] {
            _ if repaired.affects_rbac || !copy.is_whole => Loss::Unknown,
            [] => Loss::Objects,
            _ => Loss::Values {
                lacks_objects: copy.has_dependencies(),
            },
        };
        (install.recipe, install.assumed) = (
            Recipe::Chart(repaired.chart.into(), Some(copy)),
            repaired.assumed,
        );
        Some(loss)
    }
}

/// Whether further objects could not change what the workloads may do: their accounts are bound here,
/// to roles that are here, and none of those aggregates.
fn is_self_contained(manifests: &Manifests) -> bool {
    let (policy, workloads) = (manifests.policy(), manifests.workloads());
    let is_for_a_workload = |binding: &&Object| {
        let mut subjects = binding.subjects.iter();
        subjects.any(|subject| {
            workloads
                .iter()
                .any(|own| own.service_account == subject.name)
        })
    };
    let has_plain_role = |binding: &Object| {
        let kind = binding.role_ref.role_kind();
        let role =
            kind.and_then(|kind| policy.get(kind, &binding.namespace, &binding.role_ref.name));
        role.is_some_and(|role| role.aggregation.is_none())
    };
    let mut bindings = manifests.rbac().iter().filter(is_for_a_workload).peekable();
    bindings.peek().is_some() && bindings.all(has_plain_role)
}

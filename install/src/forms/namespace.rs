//! The namespace to install a form in.

use rbacproof_rbac::Manifests;
use rbacproof_source::{Diagnostic, Source};

use super::FormReader;

impl FormReader<'_> {
    /// Reads what `render` gives for a namespace: the one that is asked for, or else the one that the
    /// manifests themselves expect. Only a chart has to be rendered again for that.
    pub(super) fn placed(
        &self,
        is_chart: bool,
        render: impl Fn(&str) -> Result<Vec<Source>, Diagnostic>,
    ) -> Result<Manifests, Diagnostic> {
        let read =
            |sources, namespace| Manifests::from_sources_over(self.base, sources, Some(namespace));
        let namespace = self.namespace.unwrap_or("default");
        let first = read(render(namespace)?, namespace)?;
        match expected_namespace(&first).filter(|_| self.namespace.is_none()) {
            Some(expected) if is_chart => read(render(expected)?, expected),
            Some(expected) => read(first.sources().to_vec(), expected),
            None => Ok(first),
        }
    }
}

/// Where the objects that went to `default` belong, if the references to accounts agree on it.
fn expected_namespace(manifests: &Manifests) -> Option<&str> {
    let accounts = manifests
        .others()
        .iter()
        .filter(|own| own.kind == "ServiceAccount");
    let accounts = Vec::from_iter(accounts.map(|own| (&*own.namespace, &*own.name)));
    let users = manifests
        .workloads()
        .into_iter()
        .map(|own| (own.namespace, own.service_account));
    let (unplaced, placed): (Vec<_>, Vec<_>) = users.partition(|own| own.0 == "default");
    let subjects = manifests
        .rbac()
        .iter()
        .flat_map(|binding| &binding.subjects);
    let subjects = subjects.map(|own| (&*own.namespace, &*own.name));

    // The real namespaces of the accounts that workloads in `default` use and do not find there.
    let is_sought =
        |name| unplaced.contains(&("default", name)) && !accounts.contains(&("default", name));
    let sought = accounts.iter().copied().filter(|own| is_sought(own.1));
    // The namespaces in which bindings and workloads expect the accounts that went to `default`.
    let references = subjects
        .chain(placed)
        .filter(|own| !own.0.is_empty() && accounts.contains(&("default", own.1)));

    let evidence = [
        Vec::from_iter(sought),
        Vec::from_iter(references),
        accounts.clone(),
    ];
    let best = evidence.into_iter().find(|own| !own.is_empty())?;
    let (first, _) = *best.first()?;
    (first != "default" && best.iter().all(|own| own.0 == first)).then_some(first)
}

//! What a chart lacks under other values than its own.

use rbacproof_install::Variant;
use rbacproof_properties::Missing;
use rbacproof_rbac::{Kind, Manifests, Request};
use rbacproof_source::Span;
use rustc_hash::FxHashSet;

use crate::checker::Checker;
use crate::{Call, Scan};

/// A permission at the line that needs it. The account is left out, since a value may rename it.
type Need<'s> = (Option<&'s Span>, Request);

fn need<'s>(call: &'s Call, permission: &Request) -> Need<'s> {
    (
        call.spans.first(),
        permission.clone().named("").in_namespace(""),
    )
}

/// The variants of one chart, each with its calls.
pub(crate) struct Variants<'s> {
    all: Vec<(&'s Variant, &'s Scan)>,
    /// What is needed in some variant that does not turn it off.
    turned_on: FxHashSet<Need<'s>>,
}

impl<'s> Variants<'s> {
    pub(crate) fn new(variants: &'s [Variant], scans: &'s [Scan]) -> Self {
        let calls = scans
            .iter()
            .flat_map(|scan| &scan.calls)
            .filter(|call| !call.is_off() && !call.is_guess);
        let turned_on = calls.flat_map(|call| {
            let is_judged = |(_, is_granted): &&(_, bool)| *is_granted || call.when.is_none();
            call.permissions
                .iter()
                .filter(is_judged)
                .map(move |(it, _)| need(call, it))
        });
        Self {
            turned_on: turned_on.collect(),
            all: variants.iter().zip(scans).collect(),
        }
    }

    /// Whether the chart has a value that turns on a call which its own values turn off. That variant then decides.
    pub(crate) fn decide(&self, call: &Call, permission: &Request) -> bool {
        call.is_off() && self.turned_on.contains(&need(call, permission))
    }

    /// What each certain call lacks, and the option that shows it. What `usual` lacks too is left out,
    /// unless the variant has a role of its own in place of the usual one.
    pub(crate) fn missing(
        &self,
        usual: &'s Scan,
        manifests: &Manifests,
    ) -> Vec<(&'s str, &'s Call, Missing)> {
        let refused = |call: &'s Call| {
            call.permissions
                .iter()
                .filter(|(_, is_granted)| !is_granted)
                .map(move |(it, _)| need(call, it))
        };
        let mut known = FxHashSet::default();
        let usually = FxHashSet::from_iter(
            usual
                .calls
                .iter()
                .filter(|call| !call.is_off())
                .flat_map(refused),
        );
        // Of two accounts that run a program alike, either may be the one that makes a call.
        let by_user =
            FxHashSet::from_iter(usual.calls.iter().map(|it| (it.spans.first(), &it.user)));
        let places = FxHashSet::from_iter(
            usual
                .calls
                .iter()
                .filter(|it| !it.is_off())
                .map(|it| it.spans.first()),
        );
        let is_of_another = |call: &Call| {
            let place = call.spans.first();
            usual.pairs.iter().any(|it| it.user == call.user)
                && places.contains(&place)
                && !by_user.contains(&(place, &call.user))
        };
        let mut all = Vec::new();
        for (variant, scan) in &self.all {
            let mut checker = Checker::new(&variant.manifests);
            let change = |kind| {
                let [old, new] = [manifests, &variant.manifests]
                    .map(|it| it.rbac().iter().filter(|it| it.kind == kind).count());
                new.cmp(&old)
            };
            let swaps_role = change(Kind::Role).is_ne()
                && change(Kind::Role) == change(Kind::ClusterRole).reverse();
            for call in scan
                .calls
                .iter()
                .filter(|call| call.when.is_none() && !call.is_guess && !is_of_another(call))
            {
                let is_new =
                    |it: &Need| !known.contains(it) && (swaps_role || !usually.contains(it));
                if refused(call).any(|it| is_new(&it)) {
                    let mut missing = checker.missing(call).unwrap_or_default();
                    missing.retain(|it| is_new(&need(call, &it.permission)));
                    all.extend(missing.into_iter().map(|it| (&*variant.option, call, it)));
                    known.extend(refused(call));
                }
            }
        }
        all
    }
}

//! Every permission that the programs of one install form need, granted or not.

use indexmap::{IndexMap, IndexSet};
use rbacproof_properties::Effect;
use rbacproof_rbac::Request;
use rbacproof_source::some_of;
use serde_json::{Value, json};

use super::CallFacts;
use crate::report::wording;
use crate::{Location, Row, Table};

/// The most calls that the text gives for a permission.
const MAX_CALLS: usize = 3;

/// How grave the absence of a permission is. The gravest is the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    is_off: bool,
    is_conditional: bool,
    effect: Effect,
}

impl Rank {
    pub(super) fn new(is_conditional: bool, is_off: bool, effect: Effect) -> Self {
        Self {
            is_off,
            is_conditional,
            effect,
        }
    }
}

#[derive(Debug)]
struct Need {
    is_granted: bool,
    rank: Rank,
    when: Option<String>,
    /// Those that `rank` and `when` are about come first.
    calls: IndexSet<Location>,
}

/// By user and permission.
#[derive(Debug, Default)]
pub(super) struct Needs(IndexMap<(String, Request), Need>);

impl Needs {
    /// A permission that several calls need is listed once: as the gravest.
    pub(super) fn add(
        &mut self,
        user: &str,
        permission: &Request,
        is_granted: bool,
        effect: Effect,
        call: &CallFacts,
    ) {
        let mut new = Need {
            is_granted,
            rank: Rank::new(call.when.is_some(), call.off_by.is_some(), effect),
            when: call.when.map(String::from),
            calls: call.spans.iter().map(Location::from).collect(),
        };
        let key = (user.to_owned(), permission.clone());
        let Some(known) = self.0.get_mut(&key) else {
            self.0.insert(key, new);
            return;
        };
        if (new.rank, new.is_granted) < (known.rank, known.is_granted) {
            std::mem::swap(known, &mut new);
        }
        known.calls.extend(new.calls);
    }

    fn sorted(&self) -> Vec<(&String, &Request, &Need)> {
        let mut all = Vec::from_iter(
            self.0
                .iter()
                .map(|((user, request), need)| (user, request, need)),
        );
        all.sort_by_key(|(user, it, _)| (*user, &it.api_group, &it.resource, &it.verb));
        all
    }

    pub(super) fn entries(&self, form: &str) -> Vec<Value> {
        let entry = |(user, request, need): (&String, &Request, &Need)| {
            let calls = need
                .calls
                .iter()
                .map(|at| json!({"file": at.file, "line": at.line}));
            json!({
                "user": user,
                "verb": request.verb,
                "apiGroup": request.api_group,
                "resource": request.resource,
                "form": form,
                "granted": need.is_granted,
                "effect": need.rank.effect,
                "when": need.when,
                "calls": Value::from_iter(calls),
            })
        };
        self.sorted().into_iter().map(entry).collect()
    }

    /// One for each user.
    pub(super) fn tables(&self, form: &str) -> Vec<Table> {
        let row = |(_, request, need): &(&String, &Request, &Need)| {
            let cells = [
                request.to_string(),
                if need.is_granted {
                    "granted"
                } else {
                    "missing"
                }
                .to_owned(),
                wording::effect(need.rank.effect).to_owned(),
                some_of(need.calls.iter().map(Location::to_string), MAX_CALLS, ", "),
            ];
            Row::new(
                cells,
                need.when
                    .iter()
                    .map(|when| format!("when {when}"))
                    .collect(),
            )
        };
        let all = self.sorted();
        let tables = all.chunk_by(|a, b| a.0 == b.0).map(|needs| Table {
            head: vec!["Permission", "State", "Without it", "Needed at"],
            ..Table::new(
                &format!("What {} needs in {form}", needs[0].0),
                needs.iter().map(row),
            )
        });
        tables.collect()
    }
}

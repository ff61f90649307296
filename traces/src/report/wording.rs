//! Phrases that every format uses, so that they all say the same.

use std::fmt;

use indexmap::IndexMap;
use rbacproof_model::{Continuation, FaultKind};
use rbacproof_properties::{Effect, PropertyKind, Verdict};
use rbacproof_rbac::Request;

use crate::{
    Answer, Assumption, Check, Coverage, Fix, Location, Outcome, PropertyReport, Reason, Report,
    Status, Step, Suite,
};

/// `a`, `a and b`, `a, b and c`.
pub(crate) fn list(items: impl IntoIterator<Item: AsRef<str>>) -> String {
    let items = Vec::from_iter(items.into_iter().map(|item| item.as_ref().to_owned()));
    match items.split_last() {
        Some((last, others)) if !others.is_empty() => format!("{} and {last}", others.join(", ")),
        _ => items.concat(),
    }
}

/// `1 state`, `12,345 states`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    let digits = number.to_string();
    let grouped = digits.char_indices().flat_map(|(index, digit)| {
        let comma = index > 0 && (digits.len() - index).is_multiple_of(3);
        comma.then_some(',').into_iter().chain([digit])
    });
    let plural = if number == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", grouped.collect::<String>())
}

/// As [`count`], unless there are none.
pub(crate) fn some(number: usize, noun: &str) -> Option<String> {
    (number > 0).then(|| count(number, noun))
}

/// As in `2 things are unknown`, if any are.
pub(crate) fn unknown(answer: &Answer) -> Option<String> {
    match answer
        .open()
        .filter(|it| it.status == Status::Undecided)
        .count()
    {
        0 => None,
        1 => Some("1 thing is unknown".to_owned()),
        count => Some(format!("{count} things are unknown")),
    }
}

/// Permissions in few lines, as in `get, list pods named a, b in shop`.
pub(crate) fn folded(requests: impl IntoIterator<Item = Request>) -> Vec<String> {
    let join = |requests: Vec<Request>, field: fn(&mut Request) -> &mut String| {
        let mut joined: IndexMap<_, Vec<_>> = IndexMap::new();
        for mut request in requests {
            let word = std::mem::take(field(&mut request));
            joined
                .entry((request, word.is_empty()))
                .or_default()
                .push(word);
        }
        let joined = joined.into_iter().map(|((mut request, _), words)| {
            *field(&mut request) = words.join(", ");
            request
        });
        joined.collect()
    };
    let by_verb = join(requests.into_iter().collect(), |it| &mut it.verb);
    let by_name: Vec<_> = join(by_verb, |it| &mut it.name);
    by_name.iter().map(Request::to_string).collect()
}

pub(crate) fn verdict(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Proved => "proved",
        Verdict::Violated => "violated",
        Verdict::Unknown => "unknown",
    }
}

pub(crate) fn effect(effect: Effect) -> &'static str {
    match effect {
        Effect::Blocks => "blocks",
        Effect::Degrades => "degrades",
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl Report {
    /// What granting the missing permissions would bring, to follow their heading.
    pub(crate) fn effect_of_granting(&self) -> &'static str {
        let blocks = |missing: &&crate::MissingPermission| missing.effect == Effect::Blocks;
        match (self.missing.iter().filter(blocks).count(), self.curable) {
            (0, true) => " (the goals hold without them)",
            (1, true) => " (with the one that blocks, the goals are proved)",
            (_, true) => " (with those that block, the goals are proved)",
            (_, false)
                if self
                    .fix
                    .as_ref()
                    .is_some_and(|it| it.verdict == Verdict::Unknown) =>
            {
                " (with these, the verdict is unknown)"
            }
            (_, false) => "",
        }
    }
}

impl Fix {
    /// What adding its objects brings.
    pub(crate) fn outcome(&self) -> &'static str {
        match self.verdict {
            Verdict::Proved => "With these objects added, the check is proved.",
            Verdict::Unknown => {
                "These objects grant what is missing. With them, the verdict is unknown."
            }
            Verdict::Violated => {
                "These objects grant what is missing, but the check is still violated."
            }
        }
    }
}

impl Report {
    /// What the verdict on one of its properties means, in a few words.
    pub(crate) fn meaning(&self, property: &PropertyReport) -> String {
        // An installer's goals are named after its commands.
        match property.verdict {
            Verdict::Proved if self.is_installation => {
                format!("the account can {} it", property.name)
            }
            Verdict::Violated if self.is_installation => {
                format!("the account cannot {} it", property.name)
            }
            _ => property.meaning().to_owned(),
        }
    }
}

impl PropertyReport {
    fn meaning(&self) -> &'static str {
        let (proved, violated) = match self.kind {
            PropertyKind::Goal => (
                "in every fair run it comes true and stays true",
                "there is a run in which it never comes true for good",
            ),
            PropertyKind::Invariant => (
                "the permission is never held",
                "there is a run in which the permission is held",
            ),
            PropertyKind::Leftovers => (
                "no run leaves a duplicate or an orphan behind",
                "there is a run that leaves something behind",
            ),
        };
        match self.verdict {
            Verdict::Proved => proved,
            Verdict::Violated => violated,
            Verdict::Unknown => "no counterexample was found, but this is not a proof",
        }
    }
}

impl Reason {
    /// Why the permission is needed, where that is not plain from the call.
    pub(crate) fn explanation(self) -> Option<&'static str> {
        match self {
            Self::Call => None,
            Self::Watch => Some("without it, changes are seen late"),
            Self::Escalation => Some("it cannot grant what it does not hold"),
            Self::Bind => Some("it binds the role before the role exists"),
            Self::OwnerReference => Some("it sets an owner reference"),
            Self::Review => Some("an access review insists on it"),
            Self::Admission => Some("admission asks for it"),
        }
    }
}

impl Step {
    /// `actor.task`, or for a restart the actor.
    pub(crate) fn who(&self) -> String {
        match &self.task {
            Some(task) => format!("{}.{task}", self.actor),
            None => self.actor.clone(),
        }
    }

    /// Whether its call failed in a way that the task has no plan for.
    pub(crate) fn has_failed(&self) -> bool {
        !matches!(self.then, Continuation::Proceeds | Continuation::Reruns)
    }

    /// What is done, as in `list namespaces`.
    pub(crate) fn description(&self) -> String {
        match (&self.detail, self.code) {
            (Some(detail), None) => format!("sees {detail}"),
            (None, None) => "restarts".to_owned(),
            _ => self.action.clone(),
        }
    }

    /// What comes of it, as in `403, tries again`. Plain success has nothing to say.
    pub(crate) fn result(&self) -> Option<String> {
        let code = self.code?;
        let answer = match (&self.detail, code) {
            (Some(detail), 200) => format!("sees {detail}"),
            (Some(detail), 201) => detail.clone(),
            (_, ..400) => return None,
            (_, 404) if !self.has_failed() => "404, not there".to_owned(),
            (_, 409) if !self.has_failed() => "409, already there".to_owned(),
            _ => code.to_string(),
        };
        let reaction = match self.then {
            Continuation::Ignores => ", goes on",
            Continuation::Retries => ", tries again",
            Continuation::Requeues => ", starts over",
            Continuation::Aborts => ", gives up",
            Continuation::Proceeds | Continuation::Reruns => "",
        };
        Some(answer + reaction)
    }

    /// The faults that struck, in words.
    pub(crate) fn fault(&self) -> Option<String> {
        let words = self.faults.iter().map(|fault| match fault {
            FaultKind::Error => "the call fails",
            FaultKind::LostReply => "the write takes effect, but its answer is lost",
            FaultKind::Lag => "the authorizer lags behind an RBAC write",
            FaultKind::Stale => "the answer is one from a moment before",
            FaultKind::Restart => "its tasks start from their first step",
        });
        (!self.faults.is_empty()).then(|| list(words))
    }
}

/// As in `pods/a in shop (p.yaml:4 and 2 more)`.
fn with_steps(Assumption { what, steps }: &Assumption) -> String {
    match steps.as_slice() {
        [] => what.clone(),
        [only] => format!("{what} ({only})"),
        [first, rest @ ..] => format!("{what} ({first} and {} more)", rest.len()),
    }
}

impl Coverage {
    /// Each aspect, with a heading.
    pub(crate) fn rows(&self) -> Vec<(&'static str, Vec<String>)> {
        let faults = if self.faults.is_empty() {
            "none (see `--faults`)".to_owned()
        } else {
            format!("any number of {}", list(&self.faults))
        };
        let has_tenants = self.namespaces.as_ref().is_none_or(|it| !it.is_empty());
        let tenants = match &self.namespaces {
            Some(names) if names.len() > 3 => format!(
                "only the {} from `{}` on",
                count(names.len(), "namespace"),
                names[0]
            ),
            Some(names) => format!(
                "only {}",
                list(names.iter().map(|name| format!("`{name}`")))
            ),
            None if self.any_number_of_tenants => {
                "any number of new namespaces, since they cannot affect one another".to_owned()
            }
            None if self.tenants == 1 => "any one new namespace".to_owned(),
            None => format!("any {} at once", count(self.tenants, "new namespace")),
        };
        let kubernetes = match self.kubernetes.parse::<rbacproof_rbac::Release>() {
            Ok(release) if !release.is_recorded() && release.assumption().is_none() => {
                format!("{release} (from its changelog and source; no server of it was run)")
            }
            _ => self.kubernetes.clone(),
        };
        // A report of the first release has no steps.
        let assumed = match self.assumptions.as_slice() {
            [] => self.assumed.clone(),
            assumptions => assumptions.iter().map(with_steps).collect(),
        };
        let mut rows = vec![
            ("kubernetes", vec![kubernetes]),
            ("faults", vec![faults]),
            ("tenants", Vec::from_iter(has_tenants.then_some(tenants))),
            ("cluster", Vec::from_iter(self.cluster.clone())),
            ("admission", self.admission.clone()),
            ("assumed", assumed),
            ("not modelled", self.not_modelled.clone()),
        ];
        rows.retain(|(_, lines)| !lines.is_empty());
        rows
    }
}

impl Outcome {
    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Undecided => "undecided",
            Self::Failed => "failed",
        }
    }
}

impl Check {
    /// Its verdict beside what was expected, as in `violated, as expected`.
    pub(crate) fn summary(&self) -> String {
        let mut summary = verdict(self.report.verdict).to_owned();
        if self.fails_on_degradation() {
            summary += ", but degraded, which a strict check counts as violated";
        }
        match self.expect {
            None | Some(Verdict::Proved) => summary,
            Some(_) if self.outcome() == Outcome::Passed => summary + ", as expected",
            Some(other) => format!("{summary}, but expected {}", verdict(other)),
        }
    }

    /// Whether its report is worth reading.
    pub(crate) fn is_worth_reading(&self) -> bool {
        !self.fails_as_expected() || self.changes.as_ref().is_some_and(|it| !it.is_empty())
    }

    /// Whether it was meant not to be proved, and is not.
    pub(crate) fn fails_as_expected(&self) -> bool {
        self.outcome() == Outcome::Passed && !self.expects_proof()
    }

    pub(crate) fn expects_proof(&self) -> bool {
        matches!(self.expect, None | Some(Verdict::Proved))
    }
}

impl Suite {
    /// As in `3 checks: 1 failed, 2 passed`.
    pub(crate) fn tally(&self) -> String {
        let outcomes = [Outcome::Failed, Outcome::Undecided, Outcome::Passed];
        let counts = outcomes.into_iter().filter_map(|outcome| {
            let count = self.members().filter(|it| it.outcome == outcome).count();
            (count > 0).then(|| format!("{count} {}", outcome.word()))
        });
        let total = count(self.members().count(), "check");
        format!("{total}: {}", counts.collect::<Vec<_>>().join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_grouped_and_agree_in_number() {
        assert_eq!(
            [1, 12, 1_234, 123_456].map(|number| count(number, "state")),
            ["1 state", "12 states", "1,234 states", "123,456 states"]
        );
    }

    #[test]
    fn lists_read_as_prose() {
        assert_eq!(
            [list(["a"]), list(["a", "b"]), list(["a", "b", "c"])],
            ["a", "a and b", "a, b and c"]
        );
    }
}

//! What a scan finds in one install form.

use std::collections::BTreeSet;
use std::sync::Arc;

use rbacproof_audit::Severity;
use rbacproof_properties::{Effect, Missing, Verdict};
use rbacproof_rbac::Request;
use rbacproof_rbac::hint::Miswiring;
use rbacproof_source::yaml::write::comment;
use rbacproof_source::{Cause, Diagnostic, Span};
use serde::Serialize;
use serde_json::json;

use super::Stuck;
use super::needs::{Needs, Rank};
use crate::report::wording::{count, list, some};
use crate::{
    Acceptance, Confidence, Excerpt, Finding, Fix, Hint, Location, Objects, Permission, Place,
    Reason, Row, Status, Title, Warning, rules,
};
use rbacproof_source::some_of;

/// The most tasks or calls that a line names.
const MAX_LISTED: usize = 3;

/// What a scan has found in one install form. It serializes as that form's entry in the JSON.
#[derive(Debug, Default, Serialize)]
pub struct FormFindings {
    pub(super) name: String,
    kind: &'static str,
    /// Whether any of it could be read.
    read: bool,
    /// Why it could not be rendered, and the remedy.
    problem: Option<Warning>,
    /// What was given or left out so that it renders.
    pub assumed: Vec<String>,
    variants: Variants,
    /// The objects that have a controller apply others.
    pub deliveries: Vec<Delivered>,
    /// What the result for those rests on, each as a sentence.
    pub limits: Vec<String>,
    /// Whether the calls of Flux, Argo CD or Kyverno were checked.
    #[serde(skip)]
    pub has_controllers: bool,
    pairs: Vec<Pair>,
    /// The programs that make calls, and that nothing here runs.
    unpaired: Vec<String>,
    fix: Option<Fix>,
    /// The tasks whose order was checked.
    tasks: Vec<Task>,
    /// The calls whose namespace is not known, and that only some namespaces allow.
    #[serde(rename = "assumedGranted")]
    assumed_granted: BTreeSet<Location>,
    #[serde(skip)]
    stuck: Vec<Stuck>,
    #[serde(skip)]
    missing: Vec<Lacking>,
    #[serde(skip)]
    pub(super) wiring: Vec<Miswiring>,
    #[serde(skip)]
    pub(super) needs: Needs,
}

/// What the source says of a call.
#[derive(Clone, Debug)]
pub struct CallFacts<'a> {
    /// Where it is made.
    pub spans: &'a [Span],
    /// The libraries that make it for the program.
    pub libraries: &'a [&'static str],
    /// The condition under which it is made or refused.
    pub when: Option<&'a str>,
    /// The setting with which the install turns it off, if it does.
    pub off_by: Option<&'a str>,
    /// The reason that a comment gives for setting it aside.
    pub set_aside: Option<&'a str>,
    /// Whether it is refused only under other values of a chart.
    pub is_of_variant: bool,
    /// What a controller makes it for.
    pub purpose: Option<&'a str>,
}

/// A program, and the account that it runs as.
#[derive(Debug, Serialize)]
struct Pair {
    program: String,
    args: Vec<String>,
    user: String,
    reason: String,
}

/// A Kustomization, HelmRelease or Application.
#[derive(Debug, Serialize)]
pub struct Delivered {
    /// Its kind.
    pub kind: &'static str,
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
    /// Who applies its objects, if that is known.
    pub user: Option<String>,
    /// The folders that those come from.
    pub paths: Vec<String>,
    /// What of it is not in the repository.
    pub remote: Option<String>,
}

/// The other values that a chart was checked with.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Variants {
    checked: usize,
    not_rendered: Vec<String>,
    left_out: Vec<String>,
}

#[derive(Debug, Serialize)]
struct Task {
    name: String,
    steps: usize,
}

/// A permission that the form lacks. It serializes as that finding's entry in the JSON.
#[derive(Debug, Serialize)]
struct Lacking {
    id: String,
    #[serde(flatten)]
    permission: Permission,
    effect: Effect,
    when: Option<String>,
    reason: Reason,
    form: String,
    /// Those that `effect` and `when` are about come first.
    calls: Vec<CallSite>,
    libraries: BTreeSet<&'static str>,
    hints: Vec<Hint>,
    marker: Option<String>,
    #[serde(skip)]
    off_by: Option<String>,
    #[serde(skip)]
    is_of_variant: bool,
    #[serde(rename = "for", skip_serializing_if = "Option::is_none")]
    purpose: Option<String>,
    /// The reason that the source gives for setting it aside.
    #[serde(skip_serializing_if = "Option::is_none")]
    comment: Option<String>,
}

#[derive(Debug, PartialEq, Serialize)]
struct CallSite {
    #[serde(flatten)]
    location: Location,
    excerpt: Option<Excerpt>,
}

impl FormFindings {
    /// A form that has not been read. `problem` says why it cannot be rendered.
    pub fn new(name: &str, kind: &'static str, problem: Option<&Diagnostic>) -> Self {
        Self {
            name: name.into(),
            kind,
            problem: problem.map(Warning::new),
            ..Self::default()
        }
    }

    /// Records that it was read, and is wired like this.
    pub fn read(&mut self, wiring: &[Miswiring], unpaired: &[String]) {
        (self.read, self.wiring, self.unpaired) = (true, wiring.to_vec(), unpaired.to_vec());
    }

    /// Records how many variants were checked, the options with which it does not render, and those that were not tried.
    pub fn variants(&mut self, checked: usize, not_rendered: &[String], left_out: &[String]) {
        self.variants = Variants {
            checked,
            not_rendered: not_rendered.to_vec(),
            left_out: left_out.to_vec(),
        };
    }

    /// Records who runs a program, and how that was decided.
    pub fn pair(&mut self, program: &str, args: &[String], user: &str, reason: &str) {
        self.pairs.push(Pair {
            program: program.into(),
            args: args.to_vec(),
            user: user.into(),
            reason: reason.into(),
        });
    }

    /// Records a permission that a call lacks. One that several lack is listed once, as the gravest.
    /// `marker` is the `+kubebuilder:rbac` line that would grant it. Says whether it is open: neither set aside nor accepted.
    pub fn lacks(
        &mut self,
        missing: &Missing,
        call: &CallFacts,
        marker: Option<String>,
        acceptances: &[Acceptance],
    ) -> bool {
        let site = |span| CallSite {
            location: Location::from(span),
            excerpt: Excerpt::new(span),
        };
        let permission = Permission::new(&missing.user, &missing.permission);
        let id = format!("missing/{}@{}", permission.id(), self.name);
        let is_open = call.set_aside.is_none() && acceptances.iter().all(|own| own.id != id);
        let mut new = Lacking {
            id,
            permission,
            effect: missing.effect,
            when: call.when.map(String::from),
            reason: Reason::from(&missing.need),
            form: self.name.clone(),
            calls: call.spans.iter().map(site).collect(),
            libraries: call.libraries.iter().copied().collect(),
            hints: missing.hints.iter().map(Hint::new).collect(),
            marker,
            off_by: call.off_by.map(String::from),
            is_of_variant: call.is_of_variant,
            purpose: call.purpose.map(String::from),
            comment: call.set_aside.map(String::from),
        };
        let is_same =
            |own: &&mut Lacking| (&own.permission, &own.comment) == (&new.permission, &new.comment);
        let Some(known) = self.missing.iter_mut().find(is_same) else {
            self.missing.push(new);
            return is_open;
        };
        if new.rank() < known.rank() {
            std::mem::swap(known, &mut new);
        }
        new.calls.retain(|call| !known.calls.contains(call));
        known.calls.extend(new.calls);
        known.libraries.extend(new.libraries);
        is_open
    }

    /// Records a permission that a call needs, and what would come of its absence.
    pub fn needs(
        &mut self,
        user: &str,
        permission: &Request,
        is_granted: bool,
        effect: Effect,
        call: &CallFacts,
    ) {
        self.needs.add(user, permission, is_granted, effect, call);
    }

    /// Records the calls for which a grant in some namespace is taken to be enough.
    pub fn assumes_granted<'s>(&mut self, calls: impl Iterator<Item = &'s Span>) {
        self.assumed_granted.extend(calls.map(Location::from));
    }

    /// Records the tasks whose order was checked, each with the number of its steps, and the runs in which they are stuck.
    pub fn ordered(&mut self, tasks: Vec<(String, usize)>, stuck: Vec<Stuck>) {
        self.tasks
            .extend(tasks.into_iter().map(|(name, steps)| Task { name, steps }));
        for run in stuck {
            if !self.stuck.iter().any(|known| known.is_like(&run)) {
                self.stuck.push(run);
            }
        }
    }

    /// Adds objects that grant what is missing.
    pub fn fix(&mut self, fix: &rbacproof_properties::Fix) {
        let Some(mut fix) = Fix::new(fix) else { return };
        let outcome = if fix.verdict == Verdict::Proved {
            fix.notes.clear();
            "Checked: with these objects added, the calls that they are for go through."
        } else {
            "These objects grant what is missing, but a call still fails with them."
        };
        // The comment above the objects speaks of a protocol, which the user has not seen.
        let start = fix.yaml.find("\n---\n").map_or(fix.yaml.len(), |at| at + 1);
        fix.yaml.replace_range(..start, &comment(outcome));
        if let Some(earlier) = self.fix.take() {
            fix.yaml.insert_str(0, &earlier.yaml);
            fix.verdict = fix.verdict.max(earlier.verdict);
            fix.notes.splice(..0, earlier.notes);
            fix.cautions.splice(..0, earlier.cautions);
        }
        self.fix = Some(fix);
    }

    /// Its missing permissions, the gravest first and with its name for a section, and then its stuck tasks.
    pub(super) fn findings(&self, is_strict: bool, unfolds: bool) -> Vec<Finding> {
        let objects = self.fix.as_ref().map(|fix| {
            let notes = String::from_iter(fix.notes.iter().map(|note| comment(note)));
            Arc::new(Objects {
                title: format!("The fix for {}", self.name),
                yaml: notes + &fix.yaml,
                cautions: fix.cautions.clone(),
            })
        });

        let mut missing = Vec::from_iter(&self.missing);
        missing.retain(|narrow| !self.missing.iter().any(|wide| wide.covers(narrow)));
        missing.sort_by_key(|it| it.rank());
        let stuck = self.stuck.iter().map(|stuck| {
            let mut finding = stuck.finding(&self.name, is_strict);
            finding.listing.section = format!("Stuck runs in {} ({})", self.name, self.kind);
            finding
        });
        let missing = missing.into_iter().map(|lacking| {
            let mut finding = lacking.finding(is_strict);
            finding.listing.folded_under =
                lacking.off_by.clone().filter(|_| !is_strict && !unfolds);
            finding.listing.section = format!("{} ({})", self.name, self.kind);
            finding.fix.objects.clone_from(&objects);
            finding
        });
        missing.chain(stuck).collect()
    }

    /// Its problem. That of a chart is at `Chart.yaml` if no line is at fault.
    pub(super) fn placed_problem(&self) -> Option<Warning> {
        let mut problem = self.problem.clone()?;
        if problem.location.is_none() && self.kind == "Helm chart" {
            problem.location = Some(Location::of_line(&format!("{}/Chart.yaml", self.name), 1));
        }
        Some(problem)
    }

    /// What was read of it. A problem that is among the `causes` is not told again.
    pub(super) fn row(&self, causes: &[Cause]) -> Row {
        let state = match (&self.problem, self.read) {
            (None, _) => "",
            (Some(_), true) => ", read only in part",
            (Some(_), false) => ", NOT read",
        };
        let mut notes = Vec::new();
        if let Some(problem) = &self.problem
            && (causes.iter()).all(|it| it.diagnostic.message() != problem.message)
        {
            let place = String::from_iter(problem.location.iter().map(|it| format!("{it}: ")));
            notes.push(place + &problem.message);
            let help = problem.help.iter().flat_map(|help| help.lines());
            notes.extend(help.map(|line| format!("  {line}")));
        }
        let first = |all: &[String]| some_of(all.iter().cloned(), MAX_LISTED, ", ");
        let Variants {
            checked,
            not_rendered,
            left_out,
        } = &self.variants;
        for (words, all) in [
            ("rendered with", &self.assumed),
            ("it does not render with", not_rendered),
            ("too many variants to try:", left_out),
        ] {
            notes.extend((!all.is_empty()).then(|| format!("{words} {}", first(all))));
        }
        let mut variants =
            String::from_iter(some(*checked, "variant").map(|it| format!(", and {it}")));
        variants.extend(
            (left_out.len() + not_rendered.len() > 0)
                .then(|| format!(" ({} left out)", left_out.len() + not_rendered.len())),
        );
        let mut kinds = indexmap::IndexMap::<_, usize>::new();
        self.deliveries
            .iter()
            .for_each(|it| *kinds.entry(it.kind).or_default() += 1);
        variants.extend((!kinds.is_empty()).then(|| {
            format!(
                ", with {}",
                list(kinds.iter().map(|(kind, number)| count(*number, kind)))
            )
        }));
        notes.extend(self.limits.iter().cloned());
        for pair in &self.pairs {
            let command = [std::slice::from_ref(&pair.program), &pair.args].concat();
            notes.push(format!("`{}` runs as {}", command.join(" "), pair.user));
            notes.push(format!("  {}", pair.reason));
        }
        if !self.tasks.is_empty() {
            let tasks = self
                .tasks
                .iter()
                .map(|it| format!("`{}` ({})", it.name, count(it.steps, "call")));
            notes.push(format!(
                "checked in order: {}",
                some_of(tasks, MAX_LISTED, ", ")
            ));
        }
        if let Some(calls) = some(self.assumed_granted.len(), "call") {
            let places = some_of(
                self.assumed_granted.iter().map(Location::to_string),
                MAX_LISTED,
                ", ",
            );
            notes.push(format!("the namespace of {calls} is not known, and is taken to be one with a grant: {places}"));
        }
        if !self.unpaired.is_empty() {
            let programs = list(self.unpaired.iter().map(|own| format!("`{own}`")));
            notes.push(format!("nothing here runs {programs}"));
        }
        Row::new(
            [format!("{} ({}){state}{variants}", self.name, self.kind)],
            notes,
        )
    }
}

impl Lacking {
    /// Whether it is the same permission as another in more namespaces, and at least as grave.
    fn covers(&self, other: &Self) -> bool {
        let everywhere = Permission {
            namespace: None,
            name: None,
            ..other.permission.clone()
        };
        self.permission == everywhere
            && other.permission != everywhere
            && self.rank() <= other.rank()
            && self.comment == other.comment
            && self.is_of_variant == other.is_of_variant
    }

    /// The gravest is the least.
    fn rank(&self) -> Rank {
        Rank::new(self.when.is_some(), self.off_by.is_some(), self.effect)
    }

    fn finding(&self, is_strict: bool) -> Finding {
        let (rule, label, severity) = match (self.effect, &self.when) {
            (Effect::Blocks, None) => (rules::CALL_REFUSED, "blocks", Severity::High),
            (Effect::Blocks, Some(_)) => {
                (rules::CALL_MAY_BE_REFUSED, "may block", Severity::Medium)
            }
            (Effect::Degrades, _) => (rules::CALL_MAY_BE_REFUSED, "degrades", Severity::Low),
        };
        let (user, request) = (&self.permission.user, self.permission.request());
        let why = self.reason.explanation();
        let mut message = format!("In {}, {user} lacks `{request}`", self.form);
        message.extend(why.map(|why| format!(": {why}")));

        let mut finding = Finding::new(rule, self.id.clone(), label, message);
        let (list, status) = match &self.comment {
            Some(reason) => ("setAside", Status::Accepted(reason.clone())),
            None => (
                "missing",
                Status::failing_if(is_strict || rule == rules::CALL_REFUSED),
            ),
        };
        (finding.severity, finding.status) = (severity, status);
        if self.when.is_some() {
            (finding.confidence, finding.condition) = (Confidence::Conditional, self.when.clone());
        }
        finding.places.extend(self.calls.iter().map(|call| {
            let line = call.excerpt.as_ref();
            let line = line.map(|it| format!("{}{}{}", it.before, it.marked, it.after));
            Place {
                location: call.location.clone(),
                text: line.map(|line| line.trim().to_owned()),
            }
        }));
        finding.facts.extend(
            self.libraries
                .iter()
                .map(|library| ("through", (*library).to_owned())),
        );
        finding
            .facts
            .extend(self.purpose.clone().map(|it| ("for", it)));
        (finding.fix.hints, finding.fix.marker) = (self.hints.clone(), self.marker.clone());
        finding.listing.who.clone_from(user);
        finding.listing.title = Title::Permission(request);
        finding
            .listing
            .aside
            .extend(why.map(|why| format!("({why})")));

        finding.view = Some((list, json!(self)));
        finding
    }
}

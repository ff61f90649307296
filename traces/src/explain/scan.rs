//! Gathers what a scan finds, and gives it as findings.

mod form;
mod needs;
mod sections;
mod stuck;

use indexmap::{IndexMap, IndexSet};
use rbacproof_model::Faults;
use rbacproof_rbac::Release;
use rbacproof_rbac::hint::Miswiring;
use rbacproof_source::{Cause, Diagnostic, Span, some_of};
use serde_json::{Value, json};

pub use self::form::{CallFacts, Delivered, FormFindings};
pub use self::stuck::Stuck;
use super::wiring;
use crate::report::wording::{count, list, some};
use crate::{Acceptance, Answer, Finding, Location, Row, Table, Title, Warning, rules};

/// The most sites that are shown for one reason of not knowing.
const MAX_SITES: usize = 3;

const NOT_CHECKED: &str =
    "Not checked (to pass all the same, give each id and a reason in `--accept FILE`)";

/// What a scan has found so far.
#[derive(Debug, Default)]
pub struct ScanFindings {
    /// What keeps the scan from passing, other than findings.
    pub causes: Vec<Cause>,
    /// The findings and causes that the user has reviewed.
    pub acceptances: Vec<Acceptance>,
    /// The names of the forms that belong to earlier releases.
    pub left_out: Vec<String>,
    /// Whether every finding fails the scan.
    pub is_strict: bool,
    /// Whether the text lists every permission that is needed.
    pub lists_needs: bool,
    /// Whether a long report is given in full.
    pub unfolds: bool,
    /// Where the README names a chart that is not in the repository.
    pub chart_elsewhere: Option<Span>,
    /// The faults that each task must get over.
    pub faults: Faults,
    forms: Vec<FormFindings>,
    /// The places that call the API, each with why it is not known what it asks for.
    sites: IndexMap<Location, Option<String>>,
    warnings: Vec<Warning>,
}

impl ScanFindings {
    /// Adds an install form.
    pub fn form(&mut self, form: FormFindings) {
        self.forms.push(form);
    }

    /// Adds a call site. It counts as unknown if it is so in any form.
    pub fn site(&mut self, span: &Span, unknown: Option<&str>) {
        let known = self.sites.entry(Location::from(span)).or_default();
        *known = known.take().or(unknown.map(String::from));
    }

    /// Adds a warning, unless it has it.
    pub fn warn(&mut self, warning: &Diagnostic) {
        let warning = Warning::new(warning);
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// How many call sites are known to ask for what.
    pub fn resolved_sites(&self) -> usize {
        self.sites.values().filter(|why| why.is_none()).count()
    }

    /// Accepts all that would keep the scan from passing, and gives the ids.
    pub fn accept_all(&mut self) -> Vec<String> {
        let answer = Answer::new("scan", self.findings(), &self.acceptances);
        let ids = IndexSet::<_>::from_iter(
            answer
                .open()
                .filter(|it| it.counts())
                .map(|it| it.id.clone()),
        );
        self.acceptances
            .extend(ids.iter().map(|id| Acceptance::unreviewed(id)));
        ids.into_iter().collect()
    }

    /// The answer for a cluster of this version.
    pub fn answer(mut self, kubernetes: Release) -> Answer {
        self.sites.sort_keys();
        let mut answer = Answer::new("scan", self.findings(), &self.acceptances);
        sections::arrange(&mut answer.findings);
        answer.may_fold = !self.unfolds && !self.lists_needs;
        answer.summary = self.summary(&answer);
        let listed = self.forms.iter().filter(|_| self.lists_needs);
        answer
            .tables
            .extend(listed.flat_map(|form| form.needs.tables(&form.name)));
        answer
            .tables
            .extend([self.not_known(), self.covered(kubernetes)]);
        answer.notes.push(self.limits());
        self.warnings.append(&mut answer.warnings);

        let set_aside = answer.findings.iter().filter(|it| it.list() == "setAside");
        let unknown = self.unknown().map(|(at, why)| {
            json!({"file": at.file, "line": at.line, "column": at.column, "reason": why})
        });
        let json = json!({
            "undecided": answer.open_in("causes").next().map(|it| &it.message),
            "causes": answer.list("causes"),
            "kubernetes": kubernetes.to_string(),
            "sites": {"seen": self.sites.len(), "resolved": self.resolved_sites()},
            "faults": Vec::from_iter(self.faults.names()),
            "missing": answer.list("missing"),
            "stuck": answer.list("stuck"),
            "needs": Value::from_iter(self.forms.iter().flat_map(|form| form.needs.entries(&form.name))),
            "wiring": answer.list("wiring"),
            "setAside": Value::from_iter(set_aside.map(Finding::entry)),
            "unknown": Value::from_iter(unknown),
            "forms": self.forms,
            "leftOut": self.left_out,
            "warnings": self.warnings,
        });
        let problems = self.forms.iter().filter_map(FormFindings::placed_problem);
        answer.warnings = problems.chain(self.warnings).collect();
        answer.with_json(json).for_release(kubernetes)
    }

    /// Each form's missing permissions, then the wiring, then the causes.
    fn findings(&self) -> Vec<Finding> {
        let forms = self.forms.iter();
        let mut findings =
            Vec::from_iter(forms.flat_map(|form| form.findings(self.is_strict, self.unfolds)));

        let mut miswired: IndexMap<_, (&Miswiring, Vec<_>)> = IndexMap::new();
        for form in &self.forms {
            for found in &form.wiring {
                let hint = &found.hint;
                let key = (Location::from(&hint.span), &hint.message, found.is_certain);
                let (_, forms) = miswired.entry(key).or_insert((found, Vec::new()));
                forms.push(form.name.clone());
            }
        }
        miswired.sort_by_key(|_, (found, _)| !found.is_certain);
        for (found, forms) in miswired.into_values() {
            let fails = self.is_strict || found.is_certain;
            findings.push(wiring::finding(found, &forms, fails));
        }

        let causes = IndexMap::<_, _>::from_iter(self.causes.iter().map(|it| (&it.id, it)));
        for cause in causes.into_values() {
            let mut finding = Finding::of_cause(cause, "causes");
            finding.rule = rules::SCAN_UNKNOWN;
            NOT_CHECKED.clone_into(&mut finding.listing.section);
            findings.push(finding);
        }
        findings
    }

    fn has_controllers(&self) -> bool {
        self.forms.iter().any(|it| it.has_controllers)
    }

    fn unknown(&self) -> impl Iterator<Item = (&Location, &String)> {
        (self.sites.iter()).filter_map(|(site, why)| Some((site, why.as_ref()?)))
    }

    fn summary(&self, answer: &Answer) -> String {
        // A permission counts once, however many forms or namespaces lack it.
        let distinct = |rule, noun| {
            let alike = answer.open().filter(|it| it.rule == rule);
            let requests = alike.filter_map(|it| match &it.listing.title {
                Title::Permission(request) => Some(request.clone().in_namespace("")),
                Title::Message | Title::Phrase(_) => None,
            });
            some(IndexSet::<_>::from_iter(requests).len(), noun)
        };
        let [broken, doubtful] = wiring::tally(answer);
        let certain = distinct(rules::CALL_REFUSED, "missing permission");
        let stuck = |rule, noun| {
            let alike = answer.open().filter(|it| it.rule == rule);
            some(
                IndexSet::<_>::from_iter(alike.map(Finding::location)).len(),
                noun,
            )
        };
        let certain = list(
            certain
                .into_iter()
                .chain(stuck(rules::TASK_STUCK, "stuck task"))
                .chain(broken),
        );
        let others = distinct(rules::CALL_MAY_BE_REFUSED, "minor or conditional finding");
        let others = list(
            others
                .into_iter()
                .chain(stuck(rules::TASK_MAY_BE_STUCK, "possibly stuck task"))
                .chain(doubtful),
        );

        let mut causes = answer.open_in("causes");
        let mut clauses = vec![match (causes.next(), some(causes.count(), "more cause")) {
            _ if !certain.is_empty() => certain,
            (Some(first), None) => first.message.clone(),
            (Some(first), Some(more)) => format!("{}, and {more}", first.message),
            (None, _) if self.sites.is_empty() && !self.has_controllers() => {
                "no source was read, so only the wiring was checked, and none of it is broken"
                    .to_owned()
            }
            (None, _) => "nothing found that certainly blocks".to_owned(),
        }];
        clauses.extend(match (others.is_empty(), self.is_strict) {
            (true, _) => None,
            (false, false) => Some(others),
            (false, true) => Some(format!("{others}, on which `--strict` fails")),
        });
        let unknown = some(self.unknown().count(), "call site");
        clauses.extend(unknown.map(|sites| format!("{sites} not known")));
        let remote = self
            .forms
            .iter()
            .flat_map(|it| &it.deliveries)
            .filter(|it| it.remote.is_some());
        clauses.extend(some(remote.count(), "remote part").map(|it| format!("{it} not read")));
        clauses.join("; ")
    }

    fn not_known(&self) -> Table {
        let mut by_reason = IndexMap::<_, Vec<_>>::new();
        for (site, why) in self.unknown() {
            by_reason.entry(why).or_default().push(site.to_string());
        }
        let rows = by_reason.into_iter().map(|(why, mut sites)| {
            let title = format!("{}: {why}", count(sites.len(), "site"));
            sites.truncate(MAX_SITES);
            Row::new([title], sites)
        });
        Table::new("Not known (`--format json` lists every site)", rows)
    }

    fn covered(&self, kubernetes: Release) -> Table {
        let mut rows = Vec::from_iter(self.forms.iter().map(|form| form.row(&self.causes)));
        if !self.left_out.is_empty() {
            let names = some_of(self.left_out.iter().cloned(), MAX_SITES, ", ");
            let text = format!("Left out, as earlier releases: {names}");
            rows.push(Row::new([text], Vec::new()));
        }
        if let Some(span) = self
            .chart_elsewhere
            .as_ref()
            .filter(|_| !self.forms.is_empty())
        {
            let text = format!(
                "Not the chart that {span} names. For that, get it and run `rbacproof scan -f CHART`"
            );
            rows.insert(0, Row::new([text], Vec::new()));
        }
        Table::new(&format!("Covered (Kubernetes {kubernetes})"), rows)
    }

    /// What the result does and does not say.
    fn limits(&self) -> String {
        let read = match some(self.sites.len(), "call site") {
None if self.has_controllers() => return "The permissions of what the controllers apply are checked, and not its admission.".to_owned(),
            None => return "No API call was read, so only the wiring is checked. If the source is elsewhere, run `rbacproof scan SOURCE -f MANIFESTS`.".to_owned(),
            Some(seen) => format!("{} of {seen} read.", self.resolved_sites()),
        };
        let faults = Vec::from_iter(self.faults.names());
        let faults =
            (!faults.is_empty()).then(|| format!(" Tasks were checked under {}.", list(faults)));
        format!(
            "{read}{} A scan does not see into every library, and follows one path through each task, so it is not a proof.",
            faults.unwrap_or_default()
        )
    }
}

//! Gathers what a scan finds, form by form.

use indexmap::IndexMap;
use rbacproof_audit::Acceptance;
use rbacproof_properties::{Missing, Verdict};
use rbacproof_rbac::Release;
use rbacproof_rbac::edit::comment;
use rbacproof_rbac::hint::Miswiring;
use rbacproof_source::{Cause, Diagnostic, Span, digest, ids};

use crate::report::SCHEMA;
use crate::report::scan::{
    self, Accepted, CallSite, Form, Lacking, Pair, Sites, UnknownSite, Wiring,
};
use crate::{Excerpt, Fix, Hint, Location, Outcome, Permission, Reason, ScanReport, Warning};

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
    forms: Vec<FormFindings>,
    /// By file, line and column, each with why it is not known.
    sites: IndexMap<(String, usize, usize), Option<String>>,
    warnings: Vec<Warning>,
}

/// What a scan has found in one install form.
#[derive(Debug)]
pub struct FormFindings {
    form: Form,
    missing: Vec<Lacking>,
    wiring: Vec<Wiring>,
}

/// What the source says of a call that is refused.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RefusedCall<'a> {
    /// Where it is made.
    pub spans: &'a [Span],
    /// The condition under which it is made or refused.
    pub when: Option<&'a str>,
    /// The reason that a comment gives for setting it aside.
    pub set_aside: Option<&'a str>,
    /// The `+kubebuilder:rbac` line that would grant what it lacks.
    pub marker: Option<String>,
}

impl FormFindings {
    /// A form that has not been read. `problem` says why it cannot be rendered.
    pub fn new(name: &str, kind: &'static str, problem: Option<&Diagnostic>) -> Self {
        let form = Form {
            name: name.into(),
            kind,
            read: false,
            problem: problem.map(Warning::new),
            pairs: Vec::new(),
            unpaired: Vec::new(),
            fix: None,
        };
        Self {
            form,
            missing: Vec::new(),
            wiring: Vec::new(),
        }
    }

    /// Records that it was read, and is wired like this.
    pub fn read(&mut self, wiring: &[Miswiring], unpaired: &[String]) {
        self.form.read = true;
        self.form.unpaired = unpaired.to_vec();
        self.wiring = wiring.iter().map(Wiring::new).collect();
    }

    /// Records who runs a program, and how that was decided.
    pub fn pair(&mut self, program: &str, args: &[String], user: &str, reason: &str) {
        self.form.pairs.push(Pair {
            program: program.into(),
            args: args.to_vec(),
            user: user.into(),
            reason: reason.into(),
        });
    }

    /// Records a permission that a call lacks. One that several lack is listed once, as the gravest.
    /// Says whether it is open: neither set aside nor accepted.
    pub fn lacks(
        &mut self,
        missing: &Missing,
        call: RefusedCall,
        acceptances: &[Acceptance],
    ) -> bool {
        let site = |span| CallSite {
            location: Location::from(span),
            excerpt: Excerpt::new(span),
        };
        let permission = Permission::new(&missing.user, &missing.permission);
        let id = missing_id(&permission, &self.form.name);
        let is_open = call.set_aside.is_none() && acceptances.iter().all(|own| own.id != id);
        let mut new = Lacking {
            id,
            permission,
            effect: missing.effect,
            when: call.when.map(String::from),
            reason: Reason::from(&missing.need),
            form: self.form.name.clone(),
            calls: call.spans.iter().map(site).collect(),
            hints: missing.hints.iter().map(Hint::new).collect(),
            marker: call.marker,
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
        is_open
    }

    /// Records the objects that grant what is missing.
    pub fn fix(&mut self, fix: &rbacproof_properties::Fix) {
        self.form.fix = Fix::new(fix).map(|mut fix| {
            // The comment above the objects speaks of a protocol, which the user has not seen.
            let objects = fix
                .yaml
                .find("\n---\n")
                .map_or("", |at| &fix.yaml[at + 1..]);
            fix.yaml = comment(fix.outcome_of_scan()) + objects;
            fix.notes.retain(|_| fix.verdict != Verdict::Proved);
            fix
        });
    }
}

/// `missing/USER/VERB/RESOURCE[.GROUP][/name=NAME][/namespace=NAMESPACE]@FORM`
fn missing_id(permission: &Permission, form: &str) -> String {
    let Permission {
        user,
        verb,
        resource,
        api_group,
        ..
    } = permission;
    let mut id = format!("missing/{user}/{verb}/{resource}");
    id.extend((!api_group.is_empty()).then(|| format!(".{api_group}")));
    id.extend(permission.non_resource_url.clone());
    id.extend(permission.name.iter().map(|name| format!("/name={name}")));
    id.extend(
        permission
            .namespace
            .iter()
            .map(|name| format!("/namespace={name}")),
    );
    format!("{id}@{form}")
}

impl Wiring {
    pub(crate) fn new(found: &Miswiring) -> Self {
        let (kind, file) = (found.hint.id, found.hint.span.file());
        Self {
            id: format!("{kind}/{}@{file}", digest([&found.hint.message])),
            hint: Hint::new(&found.hint),
            certain: found.is_certain,
            forms: Vec::new(),
        }
    }
}

impl ScanFindings {
    /// Adds an install form.
    pub fn form(&mut self, form: FormFindings) {
        self.forms.push(form);
    }

    /// Adds a call site. It counts as unknown if it is so in any form.
    pub fn site(&mut self, span: &Span, unknown: Option<&str>) {
        let known = self
            .sites
            .entry((span.file().into(), span.line(), span.column()))
            .or_default();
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

    /// The report for a cluster of this version, and a warning for each acceptance that matches nothing.
    pub fn report(mut self, kubernetes: Release) -> (ScanReport, Vec<Diagnostic>) {
        let (mut missing, mut wiring, mut forms) = (Vec::new(), Vec::<Wiring>::new(), Vec::new());
        for mut found in self.forms {
            found.missing.sort_by_key(Lacking::rank);
            missing.extend(found.missing);
            for mut new in found.wiring {
                new.forms.push(found.form.name.clone());
                match wiring
                    .iter_mut()
                    .find(|own| (&own.hint, own.certain) == (&new.hint, new.certain))
                {
                    Some(known) => known.forms.extend(new.forms),
                    None => wiring.push(new),
                }
            }
            forms.push(found.form);
        }
        wiring.sort_by_key(|own| !own.certain);
        let (set_aside, mut missing): (Vec<_>, Vec<_>) =
            missing.into_iter().partition(|own| own.comment.is_some());

        self.sites.sort_keys();
        let seen = self.sites.len();
        let unknown = Vec::from_iter(self.sites.into_iter().filter_map(
            |((file, line, column), reason)| {
                Some(UnknownSite {
                    location: Location { file, line, column },
                    reason: reason?,
                })
            },
        ));
        let sites = Sites {
            seen,
            resolved: seen - unknown.len(),
        };
        let causes =
            IndexMap::<_, _>::from_iter(self.causes.iter().map(|own| (&own.id, &own.diagnostic)));
        let mut causes = Vec::from_iter(causes.into_iter().map(|(id, diagnostic)| {
            let Warning {
                message,
                help,
                location,
                ..
            } = Warning::new(diagnostic);
            scan::Cause {
                id: id.clone(),
                message,
                help,
                location,
            }
        }));
        let (mut accepted, mut stale) = (Vec::new(), Vec::new());
        for Acceptance {
            id, reason, span, ..
        } in self.acceptances
        {
            let before = missing.len() + wiring.len() + causes.len();
            missing.retain(|own| own.id != id);
            wiring.retain(|own| own.id != id);
            causes.retain(|own| own.id != id);
            if missing.len() + wiring.len() + causes.len() < before {
                accepted.push(Accepted { id, reason });
            } else {
                let warning =
                    Diagnostic::warning(ids::STALE_ACCEPTANCE, "no finding or cause has this id");
                stale.push(warning.at(&span).help("if it is gone, delete this entry"));
            }
        }
        let undecided = causes.first().map(|cause| cause.message.clone());
        let fails = missing.iter().any(|own| self.is_strict || own.is_certain())
            || wiring.iter().any(|own| self.is_strict || own.certain);
        let outcome = match undecided {
            _ if fails => Outcome::Failed,
            Some(_) => Outcome::Undecided,
            None => Outcome::Passed,
        };
        self.warnings.extend(stale.iter().map(Warning::new));
        let report = ScanReport {
            schema: SCHEMA,
            outcome,
            undecided,
            causes,
            accepted,
            left_out: self.left_out,
            kubernetes: kubernetes.to_string(),
            assumed: Vec::new(),
            sites,
            missing,
            wiring,
            set_aside,
            unknown,
            forms,
            warnings: self.warnings,
            is_strict: self.is_strict,
        };
        (report, stale)
    }
}

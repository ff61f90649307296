//! What keeps a scan from passing, though it has found nothing that certainly blocks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use rbacproof_code::{ForeignClient, Repository};
use rbacproof_install::Install;
use rbacproof_source::{Cause, Diagnostic, Span, ids};
use rbacproof_traces::ScanFindings;

use crate::{Call, Pair, Scan};

const NAME_THE_PAIR: &str =
    "if a workload runs it, name its account under `scan.pairs` in `rbacproof.yaml`";

/// `chart` is where the README names one that is published elsewhere.
pub(crate) fn no_manifests(chart: Option<&Span>) -> Cause {
    let error = match chart {
        Some(span) => {
            Diagnostic::error("no manifests were found, and the README names a chart elsewhere")
                .at(span)
                .help("get that chart, and run `rbacproof scan -f CHART`")
        }
        None => Diagnostic::error("no manifests were found: name them with `-f`"),
    };
    Cause::new(ids::NO_MANIFESTS, ".", &error)
}

/// What a cluster's controllers do with the objects of one kind, and was not checked. `all` says it of each.
pub(crate) fn not_modelled(install: &Install, kind: &str, all: &[Diagnostic]) -> Option<Cause> {
    let (first, others) = all.split_first()?;
    let more = if others.is_empty() {
        String::new()
    } else {
        format!(", and {} more like it", others.len())
    };
    let error = Diagnostic::error(format!("{}{more}", first.message())).at_some(first.span());
    let help = "check those objects with `rbacproof can-install`, as the account that applies them";
    Some(Cause::new(
        ids::NOT_MODELLED,
        &format!("{kind}@{}", install.name),
        &error.help(help),
    ))
}

pub(crate) fn guessed_pair(install: &Install, pair: &Pair) -> Cause {
    let Pair { program, user, .. } = pair;
    let error = Diagnostic::error(format!(
        "`{program}` would be refused as {user}, but that it runs as this account is a guess"
    ));
    Cause::new(
        ids::GUESSED_PAIR,
        &format!("{program}@{}", install.name),
        &error.help(NAME_THE_PAIR),
    )
}

pub(crate) fn unchecked_order(install: &Install, task: &str, at: &Span, why: &str) -> Cause {
    let error = Diagnostic::error(format!(
        "the order of the calls of `{task}` was not checked: {why}"
    ))
    .at(at)
    .help(
        "save the protocol with `--save-protocol`, complete that task, and run `rbacproof check`",
    );
    Cause::new(
        ids::UNCHECKED_ORDER,
        &format!("{task}@{}", install.name),
        &error,
    )
}

/// The accounts that lack most of what their program may need. `in_doubt` are the calls that are
/// both refused and conditional: if they are the majority, a pass would rest on the conditions alone.
pub(crate) fn mostly_conditional(
    install: &Install,
    calls: &[Call],
    in_doubt: &[&Call],
) -> Vec<Cause> {
    let users = BTreeSet::from_iter(in_doubt.iter().map(|call| &call.user));
    let causes = users.into_iter().filter_map(|user| {
        // What the install turns off is in no doubt, unless that leaves none of the program's own work.
        let has_certain = calls
            .iter()
            .any(|call| call.user == *user && call.when.is_none());
        let count = |calls: &mut dyn Iterator<Item = &Call>| {
            let is_settled = |call: &Call| call.is_off() && (has_certain || call.is_scaffolding);
            let own = calls.filter(|call| call.user == *user && !is_settled(call));
            std::collections::HashSet::<_>::from_iter(own.flat_map(|call| &call.requests)).len()
        };
        let (doubted, all) = (
            count(&mut in_doubt.iter().copied()),
            count(&mut calls.iter()),
        );
        let needed = format!("{doubted} of the {all} permissions that its program may need");
        let error = Diagnostic::error(format!("{user} lacks {needed}, each under a condition"))
            .help("read the conditions of its findings: if none of them holds, accept this");
        (doubted * 2 > all).then(|| {
            Cause::new(
                ids::MOSTLY_CONDITIONAL,
                &format!("{user}@{}", install.name),
                &error,
            )
        })
    });
    causes.collect()
}

/// The programs that were not read, or not checked. `scans` has one for each form.
pub(crate) fn of_source(
    files: &[PathBuf],
    repository: &Repository,
    scans: &[Scan],
    findings: &mut ScanFindings,
) {
    let has_calls = findings.resolved_sites() > 0;
    // A workload's own script says nothing of what the others run.
    let mut numbers = repository
        .programs()
        .iter()
        .enumerate()
        .filter(|(_, it)| !it.is_of_workload);
    let has_program =
        has_calls && numbers.any(|(number, _)| !repository.needs(number).sites.is_empty());
    let mut clients = repository.unread_clients().to_vec();
    if !has_program || scans.iter().any(|scan| !scan.unidentified.is_empty()) {
        let mut files = files.to_vec();
        files.sort_by_key(|file| file.components().count());
        clients.extend(
            files
                .iter()
                .filter_map(|file| ForeignClient::in_file(file))
                .filter(|it| !repository.has_calls_in(it.language)),
        );
    }
    findings.causes.extend(foreign_clients(clients));
    let is_of_script = |pair: &Pair| {
        repository
            .programs()
            .iter()
            .any(|it| it.is_of_workload && it.folder == pair.program)
    };
    let unchecked =
        |message: &str| Cause::new(ids::NO_CALL_CHECKED, ".", &Diagnostic::error(message));
    if !has_program && repository.has_client() {
        (findings.causes).push(unchecked(
            "the source has a Kubernetes client, but no call was read",
        ));
    } else if has_program
        && !scans.is_empty()
        && scans.iter().flat_map(|scan| &scan.pairs).all(is_of_script)
    {
        findings.causes.push(unchecked(
            "no call was checked, since no program was paired with an account: list the pairs in `rbacproof.yaml`",
        ));
    } else {
        findings.causes.extend(unpaired_programs(scans));
    }
}

/// One cause for each language, at its first client.
fn foreign_clients(clients: Vec<ForeignClient>) -> Vec<Cause> {
    let mut by_language = BTreeMap::new();
    for client in clients {
        by_language.entry(client.language).or_insert(client.span);
    }
    let cause = |(language, span): (&str, rbacproof_source::Span)| {
        let error = Diagnostic::error(format!(
            "`{}` is a Kubernetes client in {language}, whose calls are not read",
            span.text().split(['(', '\n']).next().unwrap_or_default()
        ))
        .at(&span)
        .help("`rbacproof record` takes the calls from a running program in any language");
        let subject = language
            .split([' ', ','])
            .next()
            .unwrap_or(language)
            .to_lowercase();
        Cause::new(
            ids::UNREAD_LANGUAGE,
            subject.trim_start_matches('.'),
            &error,
        )
    };
    by_language.into_iter().map(cause).collect()
}

/// The programs that make calls and that no name links to a workload, while an unidentified workload could be
/// running them.
fn unpaired_programs(scans: &[Scan]) -> Vec<Cause> {
    let pairs = scans
        .iter()
        .flat_map(|scan| scan.pairs.iter().chain(&scan.run_by_variants));
    let placed = BTreeSet::from_iter(pairs.filter(|pair| pair.is_named).map(|pair| &pair.program));
    let mut causes = Vec::new();
    for scan in scans {
        let Some(open) = scan.unidentified.iter().find(|own| !own.is_script) else {
            continue;
        };
        let programs = scan
            .unpaired
            .iter()
            .filter(|own| !placed.contains(own) && !scan.tools.contains(own));
        causes.extend(programs.map(|program| {
            let error = Diagnostic::error(format!(
                "`{program}` makes calls that were not checked, and no name says what {} runs",
                open.workload
            ));
            Cause::new(ids::UNPAIRED_PROGRAM, program, &error.help(NAME_THE_PAIR))
        }));
    }
    causes
}

//! Makefiles. Conditions are not decided: every branch is read, and what they disagree on is unknown.

use std::collections::{BTreeMap, BTreeSet};

use super::shell::{self, Arguments, Machine, Scope, settle};
use super::{
    Build, Found, MAX_DEPTH, ROOT, Repository, UNKNOWN, Variables, join, known, parent, relative,
};

#[derive(Default)]
struct Rule {
    prerequisites: String,
    recipe: Vec<String>,
    /// From `target: NAME = value`.
    variables: Variables,
}

#[derive(Default)]
struct Makefile {
    variables: Variables,
    /// The variables that are set with `?=`, which the environment wins over.
    defaults: BTreeSet<String>,
    exported: BTreeSet<String>,
    /// The targets that no pattern applies to.
    phony: BTreeSet<String>,
    rules: Vec<Rule>,
    /// The rules of each target, and of each pattern.
    targets: BTreeMap<String, Vec<usize>>,
    patterns: BTreeMap<String, Vec<usize>>,
    first_target: Option<String>,
}

/// Reads what any target of a Makefile builds.
pub(super) fn read(repository: &Repository, file: &str, found: &mut Found) {
    let scope = Scope {
        folder: parent(file).into(),
        ..Scope::default()
    };
    let mut machine = Machine::default();
    machine.sources.insert(ROOT.into(), ROOT.into());
    let Some(makefile) = Makefile::load(repository, &machine, file, &scope) else {
        return;
    };
    for target in makefile.targets.keys() {
        makefile.make(repository, &mut machine, target, &scope, 0);
    }
    // A line that was not reached could contradict one that was.
    if !repository.spend(0) {
        return;
    }
    for (path, program) in &machine.executables.0 {
        found.add_executable(file, path, program.as_deref());
    }
    found.images.extend(machine.images);
    let with_file = |build| Build {
        file: relative(file).unwrap_or(file).into(),
        ..build
    };
    found
        .builds
        .extend(machine.ko_builds.into_iter().map(with_file));
}

/// Follows `make` when it is given `words`.
pub(super) fn run(
    repository: &Repository,
    machine: &mut Machine,
    words: &[&str],
    scope: &Scope,
    depth: usize,
) -> Option<()> {
    let arguments = Arguments::new(words, |name| {
        ["C", "directory", "f", "file"].contains(&name)
    });
    let mut scope = scope.clone();
    scope.folder = join(
        &scope.folder,
        arguments.last(&["C", "directory"]).unwrap_or("."),
    );
    let (settings, mut goals): (Vec<&str>, Vec<&str>) = arguments
        .operands
        .iter()
        .partition(|word| word.contains('='));
    scope
        .overrides
        .extend(settings.into_iter().filter_map(shell::assignment));
    let file = join(
        &scope.folder,
        arguments.last(&["f", "file"]).unwrap_or("Makefile"),
    );
    let makefile = Makefile::load(repository, machine, &file, &scope)?;
    if goals.is_empty() {
        goals.push(
            makefile
                .variables
                .get(".DEFAULT_GOAL")
                .or(makefile.first_target.as_ref())?,
        );
    }
    for goal in goals {
        makefile.make(repository, machine, goal, &scope, depth + 1);
    }
    Some(())
}

impl Makefile {
    fn load(repository: &Repository, machine: &Machine, file: &str, scope: &Scope) -> Option<Self> {
        let mut makefile = Self::default();
        makefile.parse(repository, machine, file, scope, 0)?;
        Some(makefile)
    }

    fn parse(
        &mut self,
        repository: &Repository,
        machine: &Machine,
        file: &str,
        scope: &Scope,
        depth: usize,
    ) -> Option<()> {
        let text = repository
            .text(&machine.source(file).filter(|_| depth < MAX_DEPTH)?)?
            .replace("\\\n", " ");
        let (mut lines, mut branches, mut is_in_rule) = (text.lines(), 0_usize, false);
        while let Some(line) = lines.next() {
            if let Some(command) = line.strip_prefix('\t').filter(|_| is_in_rule) {
                self.rules.last_mut()?.recipe.push(command.into());
                continue;
            }
            let line = line.split('#').next()?.trim();
            let (word, rest) = line.split_once([' ', '\t', '(']).unwrap_or((line, ""));
            match word {
                "" | "else" => {}
                "ifeq" | "ifneq" | "ifdef" | "ifndef" => branches += 1,
                "endif" => branches = branches.saturating_sub(1),
                "define" => drop(lines.find(|line| line.trim().starts_with("endef"))),
                "include" | "-include" => {
                    for name in self.expand(repository, rest, scope, 0).split_whitespace() {
                        self.parse(
                            repository,
                            machine,
                            &join(&scope.folder, name),
                            scope,
                            depth + 1,
                        );
                    }
                }
                _ => {
                    is_in_rule = self
                        .statement(repository, line, scope, branches > 0)
                        .is_some()
                }
            }
        }
        Some(())
    }

    /// Reads an assignment or the head of a rule. There is a result if a recipe may follow.
    fn statement(
        &mut self,
        repository: &Repository,
        line: &str,
        scope: &Scope,
        is_in_branch: bool,
    ) -> Option<()> {
        if let Some((name, operator, value)) = assignment(line) {
            if line.starts_with("export ") {
                self.exported.insert(name.into());
            }
            let value = if operator == "!" { UNKNOWN } else { value };
            match (operator, self.variables.get_mut(name)) {
                ("+", Some(old)) => old.extend([" ", if is_in_branch { UNKNOWN } else { value }]),
                ("+", None) if is_in_branch => {
                    settle(&mut self.variables, name.into(), UNKNOWN.into())
                }
                ("?", Some(_)) if !is_in_branch => {}
                _ => settle(&mut self.variables, name.into(), value.into()),
            }
            self.defaults.extend((operator == "?").then(|| name.into()));
            return None;
        }
        let (targets, rest) = line.split_once(':')?;
        if targets.trim() == ".PHONY" {
            let names = self.expand(repository, rest, scope, 0);
            self.phony
                .extend(names.split_whitespace().map(String::from));
            return None;
        }
        let mut rule = Rule::default();
        match assignment(rest) {
            Some((name, operator, value)) => {
                let value = if ["", ":"].contains(&operator) {
                    value
                } else {
                    UNKNOWN
                };
                rule.variables.insert(name.into(), value.into());
            }
            // A static pattern rule has a second colon, and its prerequisites are left out.
            None if rest.contains(':') => {}
            None => rule.prerequisites = rest.into(),
        }
        for target in self
            .expand(repository, targets, scope, 0)
            .split_whitespace()
        {
            let is_pattern = target.contains('%');
            if !is_pattern && !target.starts_with('.') {
                self.first_target.get_or_insert_with(|| target.into());
            }
            let rules = if is_pattern {
                &mut self.patterns
            } else {
                &mut self.targets
            };
            rules
                .entry(target.into())
                .or_default()
                .push(self.rules.len());
        }
        self.rules.push(rule);
        Some(())
    }

    fn expand(&self, repository: &Repository, text: &str, scope: &Scope, depth: usize) -> String {
        if depth > MAX_DEPTH || !repository.spend(text.len()) {
            return UNKNOWN.into();
        }
        shell::expand(text, |_, name| {
            let inherited = scope.variables.get(name);
            let own = self
                .variables
                .get(name)
                .filter(|_| inherited.is_none() || !self.defaults.contains(name));
            let value = match (scope.overrides.get(name).or(own).or(inherited), name) {
                (Some(value), _) => value,
                (_, "$") => return Some("$".into()),
                (_, "MAKE") => "make",
                (_, "CURDIR" | "PWD" | "shell pwd") => &scope.folder,
                // The platform only has to be the same as in a Dockerfile.
                _ if name.starts_with("shell ") && name.ends_with(" env GOARCH") => "amd64",
                _ if name.starts_with("shell ") && name.ends_with(" env GOOS") => "linux",
                _ => name
                    .strip_prefix("shell which ")
                    .or(name.strip_prefix("shell command -v "))?
                    .split(' ')
                    .next()?,
            };
            Some(self.expand(repository, value, scope, depth + 1))
        })
    }

    fn make(
        &self,
        repository: &Repository,
        machine: &mut Machine,
        target: &str,
        scope: &Scope,
        depth: usize,
    ) {
        let is_allowed = depth < MAX_DEPTH
            && repository.spend(scope.size() + self.rules.len() + 16 * self.patterns.len());
        if !is_allowed || !machine.made.insert((target.into(), scope.clone())) {
            return;
        }
        let rules = |indices: &[usize]| {
            Vec::from_iter(indices.iter().filter_map(|index| self.rules.get(*index)))
        };
        let has_recipe = |rules: &[&Rule]| rules.iter().any(|rule| !rule.recipe.is_empty());
        let (mut own, mut stem) = (
            rules(self.targets.get(target).map_or(&[], Vec::as_slice)),
            UNKNOWN,
        );
        let matches = self.patterns.iter().filter_map(|(pattern, indices)| {
            let (before, after) = pattern.split_once('%')?;
            Some((
                known(target.strip_prefix(before)?.strip_suffix(after)?)?,
                rules(indices),
            ))
        });
        // Of the patterns that match, `make` takes the one with the shortest stem.
        let best = matches
            .filter(|(_, rules)| has_recipe(rules))
            .min_by_key(|(stem, _)| stem.len());
        if let Some((matched, rules)) =
            best.filter(|_| !has_recipe(&own) && !self.phony.contains(target))
        {
            stem = matched;
            own.extend(rules);
        }
        let mut scope = scope.clone();
        for (name, value) in own.iter().flat_map(|rule| &rule.variables) {
            let value = self.expand(repository, &value.replace("$*", stem), &scope, 0);
            settle(&mut scope.overrides, name.clone(), value);
        }
        let mut recipe = scope.clone();
        recipe
            .overrides
            .extend([("@".into(), target.into()), ("*".into(), stem.into())]);
        let mut shell = scope.clone();
        for name in &self.exported {
            shell.variables.insert(
                name.clone(),
                self.expand(repository, &format!("$({name})"), &recipe, 0),
            );
        }
        for rule in own {
            for prerequisite in self
                .expand(repository, &rule.prerequisites, &scope, 0)
                .split_whitespace()
            {
                self.make(
                    repository,
                    machine,
                    &prerequisite.replacen('%', stem, 1),
                    &scope,
                    depth + 1,
                );
            }
            for line in rule
                .recipe
                .iter()
                .take_while(|_| repository.spend(shell.size()))
            {
                let line = self.expand(repository, line, &recipe, 0);
                machine.run(
                    repository,
                    line.trim_start_matches(['@', '-', '+', ' ', '\t']),
                    &shell,
                    depth,
                );
            }
        }
    }
}

/// The name, the operator without its `=`, and the value of an assignment.
fn assignment(line: &str) -> Option<(&str, &str, &str)> {
    let (left, value) = line.split_once('=')?;
    let names = left.trim_end_matches([':', '?', '+', '!']);
    let name = names
        .split_whitespace()
        .last()
        .filter(|_| !names.contains(':'))?;
    Some((name, &left[names.len()..], value.trim()))
}

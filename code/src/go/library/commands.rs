//! Subcommands, as cobra, urfave/cli, kong and kingpin choose them from the arguments.

use super::Handle;
use crate::conditions::{Guard, Operation, Term};
use crate::go::engine::{Atom, Cell, Engine, Invocation, Results, Value, fields};
use crate::go::syntax::Name;

const NAMES: [&str; 2] = ["Use", "Name"];
const CHILDREN: [&str; 2] = ["Commands", "Subcommands"];
/// The functions that run for a command and for those below it.
const HOOKS: [&str; 5] = [
    "PersistentPreRun",
    "PersistentPreRunE",
    "Before",
    "BeforeApply",
    "AfterApply",
];
const ACTIONS: [&str; 5] = ["PreRun", "PreRunE", "Run", "RunE", "Action"];

/// A command below another.
struct Child {
    command: Atom,
    /// When it is there at all.
    exists: Guard,
    /// The words that choose it.
    names: Vec<Atom>,
}

pub(super) fn is_command(package: &str, name: &str) -> bool {
    let packages = ["github.com/spf13/cobra", "github.com/urfave/cli"];
    matches!(name, "Command" | "App") && packages.iter().any(|start| package.starts_with(start))
}

impl<'a> Engine<'a> {
    pub(super) fn is_command(&self, atom: Atom) -> bool {
        self.library_type_of(atom)
            .is_some_and(|(package, name)| is_command(package, name))
    }

    pub(super) fn command_method(
        &mut self,
        command: Atom,
        call: Invocation<'a, '_>,
    ) -> Option<Results<'a>> {
        match (command, call.name.as_str()) {
            (Atom::Object(id), "AddCommand") => {
                let given = if call.syntax.spreads {
                    call.argument(0)
                } else {
                    self.slice_literal(call.arguments)
                };
                self.add(Cell::Field(id, CHILDREN[0].into()), given);
            }
            (
                _,
                "Execute" | "ExecuteC" | "ExecuteContext" | "ExecuteContextC" | "Run"
                | "RunContext",
            ) => self.execute(command),
            // A command of urfave/cli 3 reads flags.
            _ => return self.flags_method(call),
        }
        Some(Atom::Data.into())
    }

    /// A method of kong's parser, or of what it has parsed.
    pub(super) fn grammar_method(
        &mut self,
        root: Atom,
        call: Invocation<'a, '_>,
    ) -> Option<Results<'a>> {
        match call.name.as_str() {
            "Parse" => return Some(self.handle(Handle::Grammar(root)).into()),
            "Command" => return Some(self.chosen_command().into()),
            "Run" => self.run_command(root, &mut Vec::new()),
            _ => return None,
        }
        Some(Atom::Data.into())
    }

    /// A method of kingpin's application, which has no name, or of one of its commands.
    pub(super) fn kingpin_method(
        &mut self,
        name: Name,
        call: Invocation<'a, '_>,
    ) -> Option<Results<'a>> {
        Some(Results::from(match call.name.as_str() {
            "Command" => self
                .handle(Handle::Command(call.argument(0).text()?))
                .into(),
            "FullCommand" => Atom::Text(name).into(),
            "Parse" | "MustParse" => self.chosen_command(),
            "Flag" => return self.flags_method(call),
            "New" | "Version" | "Author" | "DefaultEnvars" | "UsageWriter" | "Terminate"
            | "Alias" | "Default" | "Hidden" => self.handle(Handle::Command(name)).into(),
            "Action" | "PreAction" if !name.is_empty() => {
                let [is_named, _] = self.has_word(Atom::Text(name));
                self.under(is_named, |engine| {
                    engine.call_all_later(call.argument(0), &[], true)
                });
                return Some(self.handle(Handle::Command(name)).into());
            }
            _ => return None,
        }))
    }

    /// The name of the command that was chosen. With no word, a default that is not known runs.
    fn chosen_command(&mut self) -> Value<'a> {
        let words = Atom::Setting(self.term(Term::Words)).into();
        let (word, has_words) = (
            self.compute_on(Operation::Each, words),
            self.is_not_empty(words),
        );
        let word = self.values.gate(word, has_words.if_true);
        self.values
            .of(word.cases().chain([(Atom::Data, has_words.if_false)]))
    }

    pub(super) fn execute(&mut self, command: Atom) {
        if self.is_command(command) {
            self.run_command(command, &mut Vec::new());
        }
    }

    /// Runs a command where the arguments name none below it, and each of those where they do.
    fn run_command(&mut self, command: Atom, above: &mut Vec<Atom>) {
        if above.contains(&command) {
            return;
        }
        let (hooks, actions) = (
            self.functions(command, &HOOKS),
            self.functions(command, &ACTIONS),
        );
        self.call_all_later(hooks, &[], true);
        let children = self.children(command);
        let (mut named, mut none_is_named) = (Vec::new(), Guard::TRUE);
        for child in &children {
            let mut is_named = Guard::FALSE;
            for name in &child.names {
                let [has, lacks] = self.has_word(*name);
                is_named = self.values.circuit.or(is_named, has);
                none_is_named = self.values.circuit.and(none_is_named, lacks);
            }
            named.push(is_named);
        }
        self.under(none_is_named, |engine| {
            engine.call_all_later(actions, &[], true)
        });
        above.push(command);
        for (child, mut runs) in children.iter().zip(named) {
            // The image may name it, where the manifests name none that does anything.
            if actions.is_empty() || child.names.is_empty() {
                let name = child
                    .names
                    .first()
                    .and_then(|name| Value::from(*name).text())
                    .unwrap_or_default();
                let words = format!("the choice of the subcommand `{name}`");
                let chosen = self.term(Term::Untold(words.as_str().into()));
                let chosen = self.test_term(chosen).if_true;
                let chosen = self.values.circuit.and(none_is_named, chosen);
                runs = self.values.circuit.or(runs, chosen);
            }
            let runs = self.values.circuit.and(child.exists, runs);
            self.under(runs, |engine| engine.run_command(child.command, above));
        }
        above.pop();
    }

    /// The functions in these fields of a library's command, or these methods of kong's.
    fn functions(&mut self, command: Atom, names: &[&str]) -> Value<'a> {
        let all = names.iter().map(|name| match self.is_command(command) {
            true => self.stored(command.into(), &[name]),
            false => self.own_methods(command, (*name).into()),
        });
        let all = Vec::from_iter(all);
        self.values.join_all(&all)
    }

    fn children(&mut self, command: Atom) -> Vec<Child> {
        let mut all = Vec::new();
        let own = self.declaration_of(command).map(fields).unwrap_or_default();
        for field in own.iter().filter(|field| field.tagged("cmd").is_some()) {
            let name = field
                .tagged("name")
                .map_or_else(|| kebab_case(&field.name), String::from);
            for (command, exists) in self.select(command.into(), field.name).cases() {
                all.push(Child {
                    command,
                    exists,
                    names: vec![Atom::text(&name)],
                });
            }
        }
        if self.is_command(command) {
            let listed = self.functions(command, &CHILDREN);
            for (command, exists) in self
                .elements(listed)
                .cases()
                .filter(|(it, _)| matches!(it, Atom::Object(_)))
            {
                let aliases = self.stored(command.into(), &["Aliases"]);
                let names = self
                    .functions(command, &NAMES)
                    .texts()
                    .chain(self.elements(aliases).texts());
                all.push(Child {
                    command,
                    exists,
                    names: names.map(Atom::Text).collect(),
                });
            }
        }
        all
    }
}

/// `RunOnce` as `run-once`.
fn kebab_case(name: &str) -> String {
    let mut all = String::new();
    for (before, letter) in " ".chars().chain(name.chars()).zip(name.chars()) {
        all.extend((before.is_lowercase() && letter.is_uppercase()).then_some('-'));
        all.push(letter.to_ascii_lowercase());
    }
    all
}

//! Subcommands, as cobra and urfave/cli choose them from the arguments.

use super::Invocation;
use crate::go::run::{Atom, Cell, Named, ObjectId, Run, Value};

const PACKAGES: [&str; 2] = ["github.com/spf13/cobra", "github.com/urfave/cli"];
const NAMES: [&str; 2] = ["Use", "Name"];
const CHILDREN: [&str; 2] = ["Commands", "Subcommands"];
/// The functions that run for a command and for those below it.
const HOOKS: [&str; 3] = ["PersistentPreRun", "PersistentPreRunE", "Before"];
const ACTIONS: [&str; 5] = ["PreRun", "PreRunE", "Run", "RunE", "Action"];

impl<'a> Run<'a> {
    pub(super) fn is_command(&self, atom: Atom<'a>) -> bool {
        matches!(self.type_of(atom), Some(Named::Library(package, "Command" | "App"))
            if PACKAGES.iter().any(|start| package.starts_with(start)))
    }

    pub(super) fn command_method(
        &mut self,
        receiver: Atom<'a>,
        call: Invocation<'a, '_>,
    ) -> Option<Value<'a>> {
        let Atom::Object(command) = receiver else {
            return None;
        };
        self.is_command(receiver).then_some(())?;
        match call.name {
            "AddCommand" => {
                let given = call
                    .arguments
                    .iter()
                    .flat_map(|argument| argument.rows().chain([*argument]));
                let children = self.values.rows(given);
                self.write(Cell::Field(command, CHILDREN[0]), children);
            }
            "Execute" | "ExecuteC" | "ExecuteContext" | "ExecuteContextC" | "Run"
            | "RunContext" => self.execute(command),
            _ => return None,
        }
        Some(Value::unknown())
    }

    /// Runs the command that the arguments name. If it has no action, any below it may be meant.
    pub(super) fn execute(&mut self, mut command: ObjectId) {
        for word in self.launch.words() {
            let children = self.children(command);
            if let Some(child) = children
                .into_iter()
                .find(|child| self.is_called(*child, word))
            {
                self.call_fields(command, &HOOKS);
                self.notes.chosen_by.insert(word.to_owned());
                command = child;
            }
        }
        let (mut meant, mut next) = (vec![command], 0);
        while let Some(&command) = meant.get(next) {
            self.call_fields(command, &HOOKS);
            if !self.call_fields(command, &ACTIONS) {
                let children = self.children(command);
                meant.extend(Vec::from_iter(
                    children.into_iter().filter(|child| !meant.contains(child)),
                ));
            }
            next += 1;
        }
    }

    fn fields(&mut self, command: ObjectId, names: &[&'a str]) -> Value<'a> {
        let values = names
            .iter()
            .map(|name| self.heap.read(Cell::Field(command, name)));
        self.values.join_all(values)
    }

    fn children(&mut self, command: ObjectId) -> Vec<ObjectId> {
        self.fields(command, &CHILDREN)
            .rows()
            .flat_map(Value::objects)
            .collect()
    }

    fn is_called(&mut self, command: ObjectId, word: &str) -> bool {
        let aliases = self
            .fields(command, &["Aliases"])
            .rows()
            .flat_map(Value::texts);
        let mut names = self.fields(command, &NAMES).texts().chain(aliases);
        names.any(|name| name.split(' ').next() == Some(word))
    }

    /// Whether the command has any of these functions.
    fn call_fields(&mut self, command: ObjectId, names: &[&'a str]) -> bool {
        let functions = self.fields(command, names);
        self.hand_over(functions, &[]);
        !functions.is_empty()
    }
}

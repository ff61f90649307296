//! Reads the calls that kubectl makes: in a container's command, in a script, and when a program starts it.

mod scripts;
mod subcommands;
mod syntax;

use rbacproof_source::Span;
use rbacproof_source::tree::file_name;

use crate::conditions::Guard;
use crate::flow::spelling::UNKNOWN;
use crate::flow::tree::Place;
use crate::flow::{Machine, Value};
use crate::{Action, Gap, Need};
pub(crate) use scripts::{Files, analyse};
pub(crate) use subcommands::{Request, requests};

/// A command with more spellings is not read.
const MAX_SPELLINGS: usize = 64;

pub(crate) fn is_kubectl(word: &str) -> bool {
    ["kubectl", "oc"].contains(&file_name(word))
}

/// Each command line that some values may be. A value that is not quoted is split at its spaces.
fn command_lines(machine: &mut Machine, words: &[(Value, bool)]) -> Vec<(Vec<String>, Guard)> {
    let mut lines = vec![(Vec::new(), Guard::TRUE)];
    for (value, is_quoted) in words {
        let mut spellings = machine.spelt(value);
        if lines.len() * spellings.len() > MAX_SPELLINGS {
            spellings = vec![(UNKNOWN.to_owned(), Guard::TRUE)];
        }
        let mut longer = Vec::new();
        for ((line, guard), (text, when)) in lines
            .iter()
            .flat_map(|line| spellings.iter().map(move |it| (line, it)))
        {
            let more = if *is_quoted {
                vec![text.clone()]
            } else {
                text.split_whitespace().map(String::from).collect()
            };
            longer.push((
                [&line[..], &more].concat(),
                machine.circuit.and(*guard, *when),
            ));
        }
        lines = longer;
    }
    lines
}

/// A command that a program starts, as a list or as one string.
pub(crate) fn run_by_program(machine: &mut Machine, command: &Value, at: Place) {
    let list = Vec::from_iter(
        machine
            .entries(command)
            .into_iter()
            .map(|(_, it)| (it, true)),
    );
    let words = if list.is_empty() {
        vec![(command.clone(), false)]
    } else {
        list
    };
    for (line, guard) in command_lines(machine, &words) {
        if line.first().is_some_and(|it| is_kubectl(it)) {
            machine.under(guard, |machine| {
                run(machine, &line[1..], &|_| None, &machine.span(at))
            });
        }
    }
}

/// Notes the calls of one run, and gives what it prints. `read` gives the manifests at a path.
fn run(
    machine: &mut Machine,
    arguments: &[String],
    read: &dyn Fn(&str) -> Option<String>,
    at: &Span,
) -> Value {
    let Some((requests, output)) = requests(arguments, read) else {
        machine.note_gap(at.clone(), Gap::Kind);
        return Value::data();
    };
    for Request {
        verb,
        target,
        subresource,
        namespace,
        name,
        body,
        only_if,
        is_tolerated,
    } in requests
    {
        let own = machine.own_namespace();
        let namespace = namespace.map_or(own, |it| machine.unspelt(&it));
        // An image or a script that is not read may set a variable.
        let (namespace, name, body) = (
            machine.or_else(&namespace, &Value::data()),
            machine.unspelt(&name),
            machine.of_json(&body),
        );
        let need = machine.need(at.clone(), Action::Call(verb), target);
        let need = Need {
            subresource,
            namespace: machine.names(&namespace),
            name: machine.names(&name),
            only_if,
            is_tolerated,
            library: Some("kubectl"),
            ..need
        };
        machine.note_write(need, &body);
    }
    output.map_or_else(Value::data, |it| machine.unspelt(&it))
}

//! Reads statements.

use tree_sitter::Node;

use super::declarations::{Reader, children, children_of, fields, specifications};
use super::{Arm, Condition, Expression, Header, Label, Local, Loop, Operator, Statement};

type Block = Vec<Statement>;

/// A statement that a `break` may leave.
pub(super) struct Breakable<'t> {
    start: usize,
    is_loop: bool,
    label: Option<&'t str>,
}

fn condition(test: Expression, written: Option<Node>) -> Option<Condition> {
    Some(Condition {
        test,
        range: written.map(|node| node.byte_range()).unwrap_or_default(),
        subject: None,
    })
}

/// Ends the arms with the one that has no condition, which is empty if none was written.
fn branches(mut arms: Vec<Arm>) -> Statement {
    let default = arms.iter().position(|arm| arm.condition.is_none());
    let default = default.map(|index| arms.remove(index));
    arms.push(default.unwrap_or_default());
    Statement::Branches(arms)
}

/// `a || b || …`, as a shallow tree.
fn any_of(mut tests: Vec<Expression>) -> Expression {
    if tests.len() < 2 {
        return tests.pop().unwrap_or(Expression::Unknown);
    }
    let second = tests.split_off(tests.len() / 2);
    Expression::Binary(Operator::Or, [any_of(tests), any_of(second)].into())
}

fn has_operator(node: Node, operator: &str) -> bool {
    node.children(&mut node.walk())
        .any(|child| child.kind() == operator)
}

fn is_breakable(statement: Node) -> bool {
    matches!(
        statement.kind(),
        "for_statement"
            | "expression_switch_statement"
            | "type_switch_statement"
            | "select_statement"
    )
}

fn cases(switch: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    children(switch)
        .into_iter()
        .filter(|child| child.kind().ends_with("_case"))
}

fn case_body(case: Node<'_>) -> Option<Node<'_>> {
    children(case)
        .pop()
        .filter(|last| last.kind() == "statement_list")
}

impl<'t> Reader<'t> {
    pub(super) fn block_in(&mut self, node: Node, field: &str) -> Block {
        let mut block = Vec::new();
        self.statement(node.child_by_field_name(field), &mut block);
        block
    }

    pub(super) fn statement(&mut self, node: Option<Node>, block: &mut Block) {
        if let Some(node) = node {
            self.nested(node, |reader| reader.read_statement(node, block));
        }
    }

    fn read_statement(&mut self, node: Node, block: &mut Block) {
        match node.kind() {
            "block" => self.scoped(|reader| reader.statement(children(node).pop(), block)),
            "statement_list" => {
                for child in children(node) {
                    self.statement(Some(child), block);
                }
            }
            "labeled_statement" => {
                let label = self.field_text(node, "label");
                block.push(Statement::Target(Label::Named(label.into())));
                let labelled = children(node).pop();
                match labelled.filter(|it| is_breakable(*it)) {
                    Some(inner) => self.breakable(inner, Some(label), block),
                    None => self.statement(labelled, block),
                }
            }
            "expression_statement" => {
                let expressions = self.expressions(children(node));
                block.extend(expressions.into_iter().map(Statement::Evaluate));
            }
            "go_statement" | "defer_statement" => {
                let expressions = self.expressions(children(node));
                block.extend(expressions.into_iter().map(Statement::Spawn));
            }
            "short_var_declaration" | "assignment_statement" | "receive_statement" => {
                block.push(self.assignment(node));
            }
            "inc_statement" | "dec_statement" => {
                let targets = self.targets(node, children(node));
                block.push(Statement::Assign(
                    targets,
                    vec![Expression::Unknown],
                    node.start_byte(),
                ));
            }
            "send_statement" => {
                let channel = self.expression_in(node, "channel");
                let target = Expression::Index(channel.into(), vec![Expression::Unknown]);
                let value = self.expression_in(node, "value");
                block.push(Statement::Assign(
                    vec![target],
                    vec![value],
                    node.start_byte(),
                ));
            }
            "var_declaration" | "const_declaration" => self.variables(node, block),
            "type_declaration" => self.types(node),
            "return_statement" => {
                let values = children(node).into_iter().flat_map(children).collect();
                block.push(Statement::Return(self.expressions(values)));
            }
            "if_statement" => self.scoped(|reader| reader.conditional(node, block)),
            "break_statement" | "continue_statement" | "goto_statement" => {
                block.extend(self.label_of(node).map(Statement::Jump));
            }
            _ if is_breakable(node) => self.breakable(node, None, block),
            _ => {}
        }
    }

    fn breakable(&mut self, node: Node, label: Option<&'t str>, block: &mut Block) {
        let is_loop = node.kind() == "for_statement";
        self.breakable.push(Breakable {
            start: node.start_byte(),
            is_loop,
            label,
        });
        self.scoped(|reader| {
            if is_loop {
                reader.repetition(node, block);
            } else {
                reader.switch(node, block);
            }
        });
        self.breakable.pop();
    }

    fn label_of(&self, jump: Node) -> Option<Label> {
        let name = children(jump).pop().map(|name| self.text(name));
        let mut around = self.breakable.iter().rev();
        let is_named = |it: &Breakable| name.is_none() || it.label == name;
        Some(match jump.kind() {
            "break_statement" => Label::Break(around.find(|it| is_named(it))?.start),
            "continue_statement" => {
                Label::Continue(around.find(|it| it.is_loop && is_named(it))?.start)
            }
            _ => Label::Named(name?.into()),
        })
    }

    fn assignment(&mut self, node: Node) -> Statement {
        let right = node.child_by_field_name("right");
        let mut values = match right {
            Some(list) if list.kind() == "expression_list" => self.expressions(children(list)),
            single => self.expressions(Vec::from_iter(single)),
        };
        if !matches!(self.field_text(node, "operator"), "" | "=") {
            let operands = [
                values.pop().unwrap_or(Expression::Unknown),
                Expression::Unknown,
            ];
            values = vec![Expression::Binary(Operator::Other, operands.into())];
        }
        let targets = self.targets(node, children_of(node, "left"));
        if let ([Expression::Local(first), ..], [Expression::Call(call)]) =
            (&targets[..], &values[..])
            && call.gives_context()
            && let Some(variable) = self.variable(*first)
        {
            variable.is_context = true;
        }
        Statement::Assign(targets, values, node.start_byte())
    }

    /// What a statement writes. With `:=`, each is a new variable.
    fn targets(&mut self, statement: Node, nodes: Vec<Node>) -> Vec<Expression> {
        let declares = has_operator(statement, ":=");
        let read = |node| match self.text(node) {
            "_" => Expression::Unknown,
            name if declares => Expression::Local(self.define(name)),
            _ => {
                let target = self.expression(node);
                self.note_write(&target);
                target
            }
        };
        nodes.into_iter().map(read).collect()
    }

    fn variables(&mut self, node: Node, block: &mut Block) {
        for specification in specifications(node) {
            let values = self.expressions(children_of(specification, "value"));
            let declared = specification.child_by_field_name("type");
            let declared = declared.map(|declared| self.type_of(declared));
            let declare = |name| {
                (
                    self.declare(self.text(name), declared.clone()),
                    name.start_byte(),
                )
            };
            let variables = fields(specification, "name").into_iter().map(declare);
            if values.is_empty() {
                block.extend(variables.map(|(local, at)| Statement::Declare(local, at)));
            } else {
                let targets = variables.map(|(local, _)| Expression::Local(local));
                block.push(Statement::Assign(
                    targets.collect(),
                    values,
                    node.start_byte(),
                ));
            }
        }
    }

    fn conditional(&mut self, node: Node, block: &mut Block) {
        block.extend(self.block_in(node, "initializer"));
        let test = self.expression_in(node, "condition");
        let then = Arm {
            condition: condition(test, node.child_by_field_name("condition")),
            body: self.block_in(node, "consequence"),
        };
        let otherwise = Arm {
            condition: None,
            body: self.block_in(node, "alternative"),
        };
        block.push(Statement::Branches(vec![then, otherwise]));
    }

    fn repetition(&mut self, node: Node, block: &mut Block) {
        let clause = children(node).into_iter().find(|it| it.kind() != "block");
        let of_kind = |kind| clause.filter(|clause| clause.kind() == kind);
        let (range, counted) = (of_kind("range_clause"), of_kind("for_clause"));
        let over = range.map(|range| self.expression_in(range, "right"));
        if let Some(counted) = counted {
            block.extend(self.block_in(counted, "initializer"));
        }
        let (start, first_slot) = (node.start_byte(), self.next_slot());
        self.loop_depth += 1;
        let mut body = Vec::new();
        let test = counted.map_or(clause, |it| it.child_by_field_name("condition"));
        let header = match (range.zip(over), test) {
            (Some((range, over)), _) => {
                Header::Range(over, self.targets(range, children_of(range, "left")))
            }
            (None, Some(test)) => {
                body.push(Statement::Evaluate(self.expression(test)));
                Header::While
            }
            (None, None) => Header::Endless,
        };
        body.extend(self.block_in(node, "body"));
        body.push(Statement::Target(Label::Continue(start)));
        if let Some(counted) = counted {
            body.extend(self.block_in(counted, "update"));
        }
        block.push(Statement::Loop(Box::new(Loop {
            start,
            depth: self.loop_depth,
            first_slot,
            header,
            body,
        })));
        self.loop_depth -= 1;
    }

    fn switch(&mut self, node: Node, block: &mut Block) {
        block.extend(self.block_in(node, "initializer"));
        let value = match node.child_by_field_name("value") {
            Some(value) => self.expression(value),
            None => Expression::Bool(true),
        };
        let subject = self.declare("", None);
        block.push(Statement::Assign(
            vec![Expression::Local(subject)],
            vec![value],
            node.start_byte(),
        ));
        let read = |case: Node| {
            self.scoped(|reader| {
                let mut arm = match node.kind() {
                    "type_switch_statement" => reader.type_case(node, case, subject),
                    "select_statement" => Arm {
                        condition: condition(Expression::Unknown, None),
                        body: reader.block_in(case, "communication"),
                    },
                    _ => reader.value_case(node, case, subject),
                };
                reader.statement(case_body(case), &mut arm.body);
                arm
            })
        };
        let mut arms = Vec::from_iter(cases(node).map(read));
        let mut ends = cases(node).filter_map(|case| children(case_body(case)?).pop());
        if ends.any(|last| last.kind() == "fallthrough_statement") {
            for condition in arms.iter_mut().filter_map(|arm| arm.condition.as_mut()) {
                condition.test = Expression::Unknown;
            }
        }
        // A `select` with no `default` waits for one of its cases.
        if node.kind() == "select_statement"
            && let Some(last) = arms.last_mut()
        {
            last.condition = None;
        }
        block.push(branches(arms));
        block.push(Statement::Target(Label::Break(node.start_byte())));
    }

    fn value_case(&mut self, switch: Node, case: Node, subject: Local) -> Arm {
        let mut tests = self.expressions(children_of(case, "value"));
        if tests.is_empty() {
            return Arm::default();
        }
        let compared = switch.child_by_field_name("value");
        if compared.is_some() {
            let equal = |value| {
                Expression::Binary(Operator::Equal, [Expression::Local(subject), value].into())
            };
            tests = tests.into_iter().map(equal).collect();
        }
        let written = condition(any_of(tests), case.child_by_field_name("value"));
        Arm {
            condition: written.map(|it| Condition {
                subject: compared.map(|node| node.byte_range()),
                ..it
            }),
            body: Vec::new(),
        }
    }

    fn type_case(&mut self, switch: Node, case: Node, subject: Local) -> Arm {
        let types = fields(case, "type")
            .into_iter()
            .map(|node| self.type_of(node));
        let types = Vec::from_iter(types);
        let mut arm = Arm::default();
        if let Some(alias) = children_of(switch, "alias").pop() {
            let value = match types.as_slice() {
                [only] => Expression::Assert(Expression::Local(subject).into(), only.clone()),
                _ => Expression::Local(subject),
            };
            let alias = Expression::Local(self.declare(self.text(alias), None));
            arm.body
                .push(Statement::Assign(vec![alias], vec![value], 0));
        }
        if !types.is_empty() {
            arm.condition = condition(Expression::Is(subject, types), None);
        }
        arm
    }
}

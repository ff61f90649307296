//! Reads statements.

use tree_sitter::Node;

use super::declarations::{Reader, children, children_of, fields, specifications};
use super::{Arm, Condition, Expression, Local, Operator, RangeLoop, Statement};

type Block = Vec<Statement>;

fn condition(test: Expression, text: &str) -> Option<Condition> {
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    let text = format!("{text:.120}").into();
    Some(Condition { test, text })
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

impl Reader<'_> {
    pub(super) fn block_in(&mut self, node: Node, field: &str) -> Block {
        let mut block = Vec::new();
        self.statement(node.child_by_field_name(field), &mut block);
        block
    }

    fn statement(&mut self, node: Option<Node>, block: &mut Block) {
        if let Some(node) = node {
            self.nested(node, |reader| reader.read_statement(node, block));
        }
    }

    fn read_statement(&mut self, node: Node, block: &mut Block) {
        match node.kind() {
            "block" | "statement_list" => self.scoped(|reader| {
                for child in children(node) {
                    reader.statement(Some(child), block);
                }
            }),
            "labeled_statement" => self.statement(children(node).pop(), block),
            "expression_statement" | "go_statement" | "defer_statement" => {
                let expressions = self.expressions(children(node));
                block.extend(expressions.into_iter().map(Statement::Evaluate));
            }
            "short_var_declaration" | "assignment_statement" | "receive_statement" => {
                block.push(self.assignment(node));
            }
            "inc_statement" | "dec_statement" => {
                let targets = self.targets(node, children(node));
                block.push(Statement::Assign(targets, vec![Expression::Unknown]));
            }
            "send_statement" => {
                let channel = self.expression_in(node, "channel");
                let target = Expression::Index(channel.into(), vec![Expression::Unknown]);
                let value = self.expression_in(node, "value");
                block.push(Statement::Assign(vec![target], vec![value]));
            }
            "var_declaration" | "const_declaration" => self.variables(node, block),
            "type_declaration" => self.types(node),
            "return_statement" => {
                let values = children(node).into_iter().flat_map(children).collect();
                block.push(Statement::Return(self.expressions(values)));
            }
            "if_statement" => self.scoped(|reader| reader.conditional(node, block)),
            "for_statement" => self.scoped(|reader| reader.repetition(node, block)),
            "expression_switch_statement" | "type_switch_statement" | "select_statement" => {
                block.push(self.scoped(|reader| reader.switch(node)));
            }
            // With a label it is not followed: going on can only reach more.
            "break_statement" if node.named_child_count() == 0 => block.push(Statement::Break),
            "continue_statement" => block.push(Statement::Continue),
            _ => {}
        }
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
        Statement::Assign(self.targets(node, children_of(node, "left")), values)
    }

    /// What a statement writes. With `:=`, each is a new variable.
    fn targets(&mut self, statement: Node, nodes: Vec<Node>) -> Vec<Expression> {
        let declares = has_operator(statement, ":=");
        let read = |node| match self.text(node) {
            "_" => Expression::Unknown,
            name if declares => Expression::Local(self.declare(name, None)),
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
                block.push(Statement::Assign(targets.collect(), values));
            }
        }
    }

    fn conditional(&mut self, node: Node, block: &mut Block) {
        block.extend(self.block_in(node, "initializer"));
        let test = self.expression_in(node, "condition");
        let then = Arm {
            condition: condition(test, self.field_text(node, "condition")),
            body: self.block_in(node, "consequence"),
        };
        let otherwise = Arm {
            condition: None,
            body: self.block_in(node, "alternative"),
        };
        block.push(Statement::Branches(vec![then, otherwise]));
    }

    fn repetition(&mut self, node: Node, block: &mut Block) {
        let header = children(node)
            .into_iter()
            .find(|child| child.kind() != "block");
        let mut body = Vec::new();
        match header {
            Some(clause) if clause.kind() == "range_clause" => {
                return block.push(Statement::Range(Box::new(RangeLoop {
                    over: self.expression_in(clause, "right"),
                    targets: self.targets(clause, children_of(clause, "left")),
                    body: self.block_in(node, "body"),
                })));
            }
            Some(clause) if clause.kind() == "for_clause" => {
                block.extend(self.block_in(clause, "initializer"));
                // The update comes first, so that a counter is unknown in every turn.
                body = self.block_in(clause, "update");
                body.push(Statement::Evaluate(self.expression_in(clause, "condition")));
            }
            Some(test) => body.push(Statement::Evaluate(self.expression(test))),
            None => {}
        }
        body.extend(self.block_in(node, "body"));
        block.push(Statement::Loop(body));
    }

    fn switch(&mut self, node: Node) -> Statement {
        let mut block = self.block_in(node, "initializer");
        let value = match node.child_by_field_name("value") {
            Some(value) => self.expression(value),
            None => Expression::Bool(true),
        };
        let subject = self.declare("", None);
        block.push(Statement::Assign(
            vec![Expression::Local(subject)],
            vec![value],
        ));
        let read = |case: Node| {
            self.scoped(|reader| {
                let mut arm = match node.kind() {
                    "type_switch_statement" => reader.type_case(node, case, subject),
                    "select_statement" => Arm {
                        condition: condition(Expression::Unknown, ""),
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
        block.push(branches(arms));
        Statement::Switch(block)
    }

    fn value_case(&mut self, switch: Node, case: Node, subject: Local) -> Arm {
        let mut tests = self.expressions(children_of(case, "value"));
        if tests.is_empty() {
            return Arm::default();
        }
        let mut text = self.field_text(case, "value").to_owned();
        if let Some(value) = switch.child_by_field_name("value") {
            let equal = |value| {
                Expression::Binary(Operator::Equal, [Expression::Local(subject), value].into())
            };
            tests = tests.into_iter().map(equal).collect();
            text = format!("{} == {text}", self.text(value));
        }
        Arm {
            condition: condition(any_of(tests), &text),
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
            arm.body.push(Statement::Assign(vec![alias], vec![value]));
        }
        if !types.is_empty() {
            arm.condition = condition(Expression::Is(subject, types), "");
        }
        arm
    }
}

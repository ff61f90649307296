//! Decides conditions, and tells which of them are options.

use std::fmt;

use super::{Atom, Named, Ref, Run, Value};
use crate::go::syntax::{Expression, Operator};

/// Parts of a name that mark an option or a feature of the cluster, in lower case.
const OPTION_WORDS: [&str; 9] = [
    "availab",
    "enable",
    "disable",
    "feature",
    "support",
    "installed",
    "openshift",
    "crd",
    "capabilit",
];

/// How the name of a struct of options ends, in lower case.
const OPTION_HOLDERS: [&str; 7] = [
    "opts", "options", "config", "cfg", "conf", "settings", "flags",
];

/// An operand with more possibilities than this is taken to be any.
const MAX_OPERANDS: usize = 8;

/// What it takes for a branch to be taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Level {
    /// Nothing that an install chooses.
    #[default]
    Free,
    /// A choice in the `spec` of some object.
    Spec,
    /// An option, which this install may have.
    Option,
    /// An option that this install does not have.
    Off,
    Never,
}

/// A condition that code lies under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Guard<'a> {
    pub level: Level,
    pub condition: &'a str,
    /// Whether the code runs when the condition is false.
    pub is_negated: bool,
    /// The name of the setting behind it, or nothing.
    pub setting: &'a str,
}

impl Guard<'_> {
    pub(crate) fn level(guard: Option<Self>) -> Level {
        guard.map_or(Level::Free, |guard| guard.level)
    }

    pub(crate) fn weaker(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        if Self::level(second) < Self::level(first) {
            second
        } else {
            first
        }
    }

    pub(crate) fn stronger(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        if Self::level(second) > Self::level(first) {
            second
        } else {
            first
        }
    }
}

impl fmt::Display for Guard<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = self
            .condition
            .strip_prefix('!')
            .filter(|rest| !rest.contains(['&', '|']));
        let holds = self.is_negated == plain.is_some();
        write!(f, "`{}` is {holds}", plain.unwrap_or(self.condition))?;
        match (self.setting, self.level) {
            ("", _) => Ok(()),
            (name, Level::Off) => {
                write!(f, " (this install's {name} makes it {})", !holds)
            }
            (name, _) => write!(f, " (from {name})"),
        }
    }
}

/// What the names in a condition say, and the `a` of its `a.b.c`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Wording<'a> {
    level: Level,
    root: Option<&'a Expression>,
}

/// What each answer of a condition takes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Test<'a> {
    pub if_true: Level,
    pub if_false: Level,
    pub setting: &'a str,
}

impl<'a> Test<'a> {
    fn either(level: Level) -> Self {
        Self {
            if_true: level,
            if_false: level,
            setting: "",
        }
    }

    /// A condition with a known answer. The other answer takes `otherwise`.
    fn decided(answer: bool, otherwise: Level) -> Self {
        let holds = Self {
            if_false: otherwise,
            ..Self::default()
        };
        if answer { holds } else { holds.negated() }
    }

    /// A setting counts for more than the constants beside it, which are its defaults.
    pub(crate) fn of(value: Value<'a>) -> Self {
        let Some(first) = value.setting() else {
            return match *value {
                [Atom::Bool(answer)] => Self::decided(answer, Level::Never),
                _ => Self::default(),
            };
        };
        // Such as a `changed` that is set in many places, of which one lies under an option.
        if first.name.is_empty()
            && [true, false]
                .iter()
                .all(|answer| value.contains(&Atom::Bool(*answer)))
        {
            return Self::default();
        }
        let test = match *first.value {
            [Atom::Bool(answer)] => Self::decided(answer, Level::Off),
            _ => Self::either(Level::Option),
        };
        Self {
            setting: first.name,
            ..test
        }
    }

    fn negated(self) -> Self {
        Self {
            if_true: self.if_false,
            if_false: self.if_true,
            ..self
        }
    }

    fn and(self, other: Self) -> Self {
        let other_decides = self.setting.is_empty() || other.if_true > self.if_true;
        Self {
            if_true: self.if_true.max(other.if_true),
            if_false: self.if_false.min(other.if_false),
            setting: if other_decides {
                other.setting
            } else {
                self.setting
            },
        }
    }
}

impl<'a> Run<'a> {
    pub(super) fn test(&mut self, expression: &'a Expression) -> Test<'a> {
        match expression {
            Expression::Not(inner) => self.test(inner).negated(),
            Expression::Binary(operator @ (Operator::And | Operator::Or), operands) => {
                let turn = |test: Test<'a>| {
                    if *operator == Operator::Or {
                        test.negated()
                    } else {
                        test
                    }
                };
                let mut both = turn(self.test(&operands[0]));
                if both.if_true != Level::Never {
                    both = both.and(turn(self.test(&operands[1])));
                }
                turn(both)
            }
            _ => {
                let test = Test::of(self.evaluate(expression));
                match test.if_true.max(test.if_false) {
                    Level::Free => Test::either(self.level_by_name(expression)),
                    _ => test,
                }
            }
        }
    }

    /// A condition as a value, which [`Test::of`] reads back.
    pub(super) fn truth(&mut self, test: Test<'a>) -> Value<'a> {
        let answer = self.values.one(Atom::Bool(test.if_true < test.if_false));
        match (
            test.if_true.min(test.if_false),
            test.if_true.max(test.if_false),
        ) {
            (_, Level::Never) => answer,
            (_, Level::Off) => self.values.setting(test.setting, answer),
            _ if test.if_true == Level::Option => {
                self.values.setting(test.setting, Value::unknown())
            }
            _ => Value::unknown(),
        }
    }

    /// Options that are read from files, or by libraries, show only in their names.
    fn level_by_name(&mut self, expression: &'a Expression) -> Level {
        let known = self.wordings.get(&Ref(expression)).copied();
        let wording = known.unwrap_or_else(|| self.wording(expression));
        self.wordings.insert(Ref(expression), wording);
        match wording {
            Wording {
                level: Level::Option,
                root: Some(Expression::Local(root)),
            } if self
                .local(*root)
                .atoms()
                .any(|atom| self.is_api_object(atom) || self.is_spec(atom)) =>
            {
                Level::Spec
            }
            _ => wording.level,
        }
    }

    fn is_spec(&self, atom: Atom<'a>) -> bool {
        matches!(self.type_of(atom), Some(Named::Own(declared)) if declared.0.name.ends_with("Spec"))
    }

    fn wording(&self, mut part: &'a Expression) -> Wording<'a> {
        // Whether it is a value, and not what a method makes of one.
        let mut is_choice = true;
        let mut names = Vec::new();
        let root = loop {
            part = match part {
                Expression::Select(operand, name) => {
                    names.push(name.to_lowercase());
                    operand
                }
                Expression::Binary(_, operands) => &operands[0],
                Expression::Call(call) => match (call.callee.last_name(), call.arguments.first()) {
                    (
                        Some("len" | "Deref" | "Contains" | "EqualFold" | "HasPrefix"),
                        Some(argument),
                    ) => argument,
                    _ => {
                        is_choice = false;
                        &call.callee
                    }
                },
                Expression::Index(operand, _) => operand,
                Expression::Name(name) => break &**name,
                Expression::Local(local) => break self.name_of(*local),
                _ => return Wording::default(),
            };
        };
        names.push(root.to_lowercase());
        let is_holder = |name: &String| OPTION_HOLDERS.iter().any(|end| name.ends_with(end));
        // `AvailableReplicas` is a status, and no option.
        let is_option = OPTION_WORDS.iter().any(|word| names[0].contains(word))
            && !names.iter().any(|name| name == "status")
            || is_choice && names[1..].iter().any(is_holder);
        let level = match is_option && !names[0].ends_with("err") {
            _ if names.iter().any(|name| name == "spec") => Level::Spec,
            true => Level::Option,
            false => Level::Free,
        };
        Wording {
            level,
            root: Some(part),
        }
    }

    /// `left == right`, `left > right` or `left + right`.
    pub(super) fn combine(
        &mut self,
        operator: Operator,
        left: Value<'a>,
        right: Value<'a>,
    ) -> Value<'a> {
        let plain = |value: Value<'a>| value.setting().map_or(value, |setting| setting.value);
        let (setting, operands) = (left.setting().or(right.setting()), [left, right].map(plain));
        let mut results = Vec::new();
        let operands = operands.map(|operand| {
            if operand.len() > MAX_OPERANDS {
                Value::unknown()
            } else {
                operand
            }
        });
        for (left, right) in operands[0]
            .atoms()
            .flat_map(|left| operands[1].atoms().map(move |right| (left, right)))
        {
            results.push(match (operator, left, right) {
                (Operator::Add, Atom::Text(left), Atom::Text(right)) => {
                    self.values.text(&[left, right].concat())[0]
                }
                (Operator::Greater, Atom::Int(left), Atom::Int(right)) => Atom::Bool(left > right),
                (Operator::Equal | Operator::NotEqual, ..)
                    if left.is_constant() && are_of_one_sort(left, right) =>
                {
                    Atom::Bool((left == right) == (operator == Operator::Equal))
                }
                _ => Atom::Unknown,
            });
        }
        let result = self.values.set(results).or(Value::unknown());
        // What is only sometimes a setting, such as a name with a default, decides no option.
        let is_pure = |value: Value| {
            value
                .iter()
                .all(|atom| atom.is_constant() || matches!(atom, Atom::Setting(_) | Atom::Unknown))
        };
        let is_against_constant = [left, right]
            .iter()
            .any(|side| side.iter().all(Atom::is_constant));
        match setting {
            Some(setting) if is_against_constant && is_pure(left) && is_pure(right) => {
                self.values.setting(setting.name, result)
            }
            Some(_) => Value::unknown(),
            None => result,
        }
    }
}

fn are_of_one_sort(left: Atom, right: Atom) -> bool {
    std::mem::discriminant(&left) == std::mem::discriminant(&right)
}

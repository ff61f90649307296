//! Source, cut down to what decides which calls are made and with which values.

use rbacproof_source::Source;
use ustr::Ustr;

use crate::Target;
use crate::conditions::Operation;

/// A stretch of a file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Place {
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

#[derive(Debug)]
pub(crate) struct File {
    pub source: Source,
    /// The first is the code at the top of a module or a script.
    pub functions: Vec<Function>,
    pub classes: Vec<Class>,
    /// The name of a class, and that of a base class or a trait.
    pub bases: Vec<(Ustr, Ustr)>,
    /// The paths that Rust's `use` brings in, each with its name here. A glob has `*`.
    pub uses: Vec<(Ustr, Vec<Ustr>)>,
    /// The modules that are compiled only for tests.
    pub test_modules: Vec<Ustr>,
    /// What looks like an API call.
    pub likely_calls: Vec<Place>,
    /// The first stretch that could not be read.
    pub unread: Option<Place>,
}

#[derive(Debug, Default)]
pub(crate) struct Function {
    pub name: Ustr,
    /// The class, type or trait that it belongs to.
    pub owner: Option<Ustr>,
    /// The trait that it implements.
    pub of_trait: Option<Ustr>,
    pub role: Role,
    pub generics: Vec<Ustr>,
    pub parameters: Vec<Parameter>,
    /// The names of `*args` and `**kwargs`.
    pub rest: [Option<Ustr>; 2],
    pub returns: Option<Path>,
    pub body: Expression,
    /// Whether a library may call it on any instance.
    pub is_hook: bool,
    /// Whether it returns something, or writes `patch.status`. kopf stores that in the status.
    pub reports: bool,
}

/// How a function is called.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Role {
    #[default]
    Plain,
    /// Its first parameter is an instance.
    Method,
    /// Its first parameter is the class.
    ClassMethod,
    /// It is run where its name is read: a constant, a property, or a field that a setting fills.
    Getter,
}

#[derive(Debug, Default)]
pub(crate) struct Parameter {
    /// A pattern has several.
    pub names: Vec<Ustr>,
    pub declared: Option<Path>,
    pub default: Option<Expression>,
}

#[derive(Debug, Default)]
pub(crate) struct Class {
    pub name: Ustr,
    pub fields: Vec<(Ustr, Path)>,
    /// The resource, if it is the type of a custom resource.
    pub target: Option<Target>,
    /// The type that it is another name for.
    pub alias: Option<Path>,
}

/// A name or a type: `a::b::<C>`.
#[derive(Clone, Debug, Default)]
pub(crate) struct Path {
    pub parts: Vec<Ustr>,
    pub arguments: Vec<Path>,
}

impl Path {
    pub(crate) fn of(name: &str) -> Self {
        Self {
            parts: vec![name.into()],
            arguments: Vec::new(),
        }
    }

    pub(crate) fn last(&self) -> Ustr {
        self.parts.last().copied().unwrap_or_default()
    }

    /// Whether it, or one of its arguments, is named so.
    pub(crate) fn mentions(&self, name: Ustr) -> bool {
        self.last() == name || self.arguments.iter().any(|it| it.mentions(name))
    }
}

/// What becomes of the error of a call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Fate {
    #[default]
    PassedOn,
    /// It is at most logged.
    Dropped,
    /// The code tests for Forbidden, and goes on.
    Expected,
}

#[derive(Debug, Default)]
pub(crate) enum Expression {
    /// Run-time data.
    #[default]
    Data,
    Null,
    Bool(bool),
    Int(i32),
    Text(Ustr),
    Name(Path),
    /// By its position in the file.
    Function(u32),
    Class(u32),
    /// The module that is being run.
    Module,
    Member(Box<Expression>, Ustr, Place),
    Index(Box<[Expression; 2]>),
    /// Any element.
    Each(Box<Expression>),
    Call(Box<Call>),
    /// Texts that are joined.
    Join(Vec<Expression>),
    /// A struct of some type, a dictionary, or with empty keys a list.
    Record(Option<Path>, Vec<(Ustr, Expression)>),
    Not(Box<Expression>),
    And(Box<[Expression; 2]>, Place),
    Or(Box<[Expression; 2]>, Place),
    Compare(Operation, Box<[Expression; 2]>),
    /// It is not `None`, and no error.
    IsPresent(Box<Expression>),
    /// Its value is that of the last.
    Block(Vec<Expression>),
    /// What is declared in it ends with it.
    Scope(Box<Expression>),
    /// A test and its two arms.
    If(Box<[Expression; 3]>, Place),
    /// With the variables that it writes.
    Loop(Vec<Ustr>, Box<Expression>),
    /// A body, and what may follow from any point in it.
    Try(Box<[Expression; 2]>),
    Declare(Vec<Ustr>, Option<Path>, Box<Expression>),
    /// Writes variables, and declares those that are new.
    Assign(Vec<Ustr>, Box<Expression>),
    /// An object, and the value for its field.
    Store(Ustr, Box<[Expression; 2]>),
    Closure(Vec<Parameter>, Box<Expression>),
    Return(Box<Expression>),
    /// It leaves an iteration of a loop.
    Skip,
    /// It ends the program, or the work in hand, with an error. Such a path is no alternative to the others.
    Fail(Box<Expression>),
    Caught(Fate, Box<Expression>),
}

#[derive(Debug)]
pub(crate) struct Call {
    pub callee: Expression,
    /// One that has no name has an empty one, and one that is spread has `*`.
    pub arguments: Vec<(Ustr, Expression)>,
    pub types: Vec<Path>,
    pub at: Place,
}

impl Expression {
    pub(crate) fn name(name: &str) -> Self {
        Self::Name(Path::of(name))
    }

    pub(crate) fn text(text: &str) -> Self {
        Self::Text(text.into())
    }

    pub(crate) fn call(callee: Self, arguments: Vec<Self>, at: Place) -> Self {
        let arguments = arguments
            .into_iter()
            .map(|it| (Ustr::default(), it))
            .collect();
        Self::Call(
            Call {
                callee,
                arguments,
                types: Vec::new(),
                at,
            }
            .into(),
        )
    }

    pub(crate) fn list(items: Vec<Self>) -> Self {
        Self::Record(
            None,
            items.into_iter().map(|it| (Ustr::default(), it)).collect(),
        )
    }

    /// Evaluates the parts for their calls. Its value is data.
    pub(crate) fn data_of(mut parts: Vec<Self>) -> Self {
        parts.push(Self::Data);
        Self::Block(parts)
    }

    pub(crate) fn branch(test: Self, then: Self, otherwise: Self, at: Place) -> Self {
        Self::If([test, then, otherwise].into(), at)
    }

    pub(crate) fn equal(left: Self, right: Self) -> Self {
        Self::Compare(Operation::Equal, [left, right].into())
    }
}

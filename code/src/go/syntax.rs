//! Go source, cut down to what decides which calls are made and with which values.
//!
//! tree-sitter's trees are large, so each is turned into these types and dropped. Local names are
//! resolved on the way, and every `if`, `switch` and `select` becomes [`Statement::Branches`].

mod declarations;
mod expressions;
mod statements;

use std::ops::Range;

pub(crate) use declarations::parse;

/// An identifier or a string. Names are interned, so they are compared and hashed as numbers.
pub(crate) type Name = ustr::Ustr;

/// A file's position in [`Code::files`](super::code::Code::files).
pub(crate) type FileId = usize;

#[derive(Debug, Default)]
pub(crate) struct File {
    pub package: Name,
    pub imports: Vec<Import>,
    pub functions: Vec<Function>,
    /// Also those declared inside functions and those with no name, under names of their own.
    pub types: Vec<TypeDeclaration>,
    pub globals: Vec<Global>,
    /// The names of the fields that some statement writes, or takes the address of.
    pub written_fields: Vec<Name>,
    /// The calls of methods that are named as a client's are.
    pub verb_calls: Vec<Range<usize>>,
    /// The first stretch that could not be read.
    pub unread: Option<Range<usize>>,
}

#[derive(Debug)]
pub(crate) struct Import {
    pub alias: Option<Name>,
    pub path: Name,
    pub range: Range<usize>,
}

/// A package's variable or constant.
#[derive(Debug)]
pub(crate) struct Global {
    pub name: Name,
    /// Whether its initializer calls a function, and so runs even if nothing reads it.
    pub has_call: bool,
    /// Returns the first value.
    pub initializer: Function,
}

#[derive(Debug)]
pub(crate) struct TypeDeclaration {
    pub name: Name,
    pub file: FileId,
    pub start: usize,
    pub shape: Shape,
}

#[derive(Debug)]
pub(crate) enum Shape {
    Struct(Vec<Field>),
    Interface {
        methods: Vec<(Name, Vec<Type>)>,
        embedded: Vec<Type>,
    },
    /// `type A = B`
    Alias(Type),
    /// `type A B`
    Defined(Type),
}

#[derive(Debug)]
pub(crate) struct Field {
    pub name: Name,
    pub declared: Type,
    pub is_embedded: bool,
    /// Without its backquotes. It says how a decoder writes the field.
    pub tag: Option<Box<str>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Type {
    Named {
        package: Option<Name>,
        name: Name,
        arguments: Vec<Type>,
    },
    Parameter(Local),
    Pointer(Box<Type>),
    /// A slice or an array.
    List(Box<Type>),
    /// With the types of its keys and its elements.
    Map(Box<[Type; 2]>),
    Channel(Box<Type>),
    /// With the types of its parameters.
    Function(Box<[Type]>),
    Other,
}

/// A local variable or a type parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Local {
    /// How many function literals lie between this use and the declaration.
    pub depth: usize,
    /// Its position in [`Function::variables`].
    pub slot: usize,
}

#[derive(Debug)]
pub(crate) struct Variable {
    /// For a type parameter such as `P interface{ *T }`, the other parameter.
    pub declared: Option<Type>,
    /// Whether a function literal uses it.
    pub is_captured: bool,
    /// Whether a function literal writes it.
    pub is_shared: bool,
    /// Whether the program takes its address.
    pub is_addressed: bool,
    /// Whether it holds a `context.Context`.
    pub is_context: bool,
    /// How many loops lie around its declaration.
    pub loop_depth: usize,
    /// The offset at which it is last named, unless it never is.
    pub last_use: Option<usize>,
}

#[derive(Debug, Default)]
pub(crate) struct Function {
    pub name: Name,
    pub file: FileId,
    /// The name of a method's type.
    pub receiver: Option<Name>,
    /// The type parameters, then the receiver and the parameters, then all others.
    pub variables: Vec<Variable>,
    pub type_parameters: usize,
    /// How many there are, with the receiver.
    pub parameters: usize,
    pub is_variadic: bool,
    pub results: Vec<Type>,
    pub named_results: Vec<Local>,
    pub body: Vec<Statement>,
    /// Whether it uses a variable of a function around it.
    pub captures: bool,
    /// How many statements, expressions and types it has.
    pub size: usize,
}

/// A place that control may jump to, within one function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Label {
    /// The end of the loop or the switch that starts at this offset.
    Break(usize),
    /// The end of that loop's body.
    Continue(usize),
    Named(Name),
}

#[derive(Debug)]
pub(crate) enum Statement {
    Evaluate(Expression),
    /// `go` or `defer`: the function goes on, whatever the call does.
    Spawn(Expression),
    /// `var x T`, with the offset of the name.
    Declare(Local, usize),
    /// With its targets, its sources, and its offset.
    Assign(Vec<Expression>, Vec<Expression>, usize),
    Return(Vec<Expression>),
    /// The first arm whose condition holds is taken. The last has none.
    Branches(Vec<Arm>),
    Loop(Box<Loop>),
    /// `break`, `continue` or `goto`.
    Jump(Label),
    /// Where the jumps to a label go on.
    Target(Label),
}

#[derive(Debug)]
pub(crate) struct Loop {
    pub start: usize,
    /// How many loops lie around its body.
    pub depth: usize,
    /// The variables from this slot on belong to one iteration.
    pub first_slot: usize,
    pub header: Header,
    pub body: Vec<Statement>,
}

#[derive(Debug)]
pub(crate) enum Header {
    /// `for { }`, which only a jump ends.
    Endless,
    /// It has a condition, which its body evaluates.
    While,
    /// With the targets for the key and the element.
    Range(Expression, Vec<Expression>),
}

#[derive(Debug, Default)]
pub(crate) struct Arm {
    pub condition: Option<Condition>,
    pub body: Vec<Statement>,
}

#[derive(Debug)]
pub(crate) struct Condition {
    pub test: Expression,
    pub range: Range<usize>,
    /// What a `switch` compares it with.
    pub subject: Option<Range<usize>>,
}

#[derive(Debug)]
pub(crate) enum Expression {
    Unknown,
    Nil,
    Bool(bool),
    Int(i32),
    Text(Name),
    /// A string with a space, which is no name of anything. Only its first word is kept.
    Phrase(Name),
    /// A string that holds a manifest.
    Manifest(Name),
    /// The files of a `go:embed`, by its patterns.
    Embedded(Vec<Name>),
    Local(Local),
    /// A name of the package, an import or a built-in.
    Name(Name),
    Type(Type),
    Select(Box<Expression>, Name),
    /// An element, or a generic function with its type arguments.
    Index(Box<Expression>, Vec<Expression>),
    /// `x[low:]`, or with no `low` any other part of `x`.
    Slice(Box<Expression>, Option<i32>),
    Call(Box<Call>),
    Literal(Box<Literal>),
    Function(Box<Function>),
    Address(Box<Expression>),
    /// `*x`, which may also be a type.
    Pointee(Box<Expression>),
    /// Also of the comparisons that have no [`Operator`]: `a != b` is `!(a == b)`.
    Not(Box<Expression>),
    Binary(Operator, Box<[Expression; 2]>),
    Assert(Box<Expression>, Type),
    /// Whether a value has one of these types.
    Is(Local, Vec<Type>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    And,
    Or,
    Equal,
    Greater,
    Add,
    Other,
}

#[derive(Debug)]
pub(crate) struct Call {
    pub callee: Expression,
    pub arguments: Vec<Expression>,
    /// Whether the last argument ends in `...`.
    pub spreads: bool,
    /// From the method's name on, so that each link of a chain has its own line.
    pub range: Range<usize>,
}

#[derive(Debug)]
pub(crate) struct Literal {
    /// Absent where the enclosing literal implies it.
    pub declared: Option<Type>,
    /// Each with its key. A field's name is an [`Expression::Name`].
    pub elements: Vec<(Option<Expression>, Expression)>,
    pub range: Range<usize>,
}

impl Expression {
    /// The last name in `a.b.c` or `a.b.c()`.
    pub(crate) fn last_name(&self) -> Option<Name> {
        match self {
            Self::Name(name) | Self::Select(_, name) => Some(*name),
            Self::Call(call) => call.callee.last_name(),
            _ => None,
        }
    }
}

impl Call {
    /// Whether its first result is a `context.Context`.
    pub(crate) fn gives_context(&self) -> bool {
        matches!(&self.callee, Expression::Select(package, name)
            if matches!(**package, Expression::Name(it) if it == "context") || *name == "SetupSignalHandler")
    }
}

impl Condition {
    /// A number that no other condition has, and that is no offset in a file.
    pub(crate) fn id(&self) -> usize {
        !std::ptr::from_ref(self).addr()
    }
}

impl Type {
    /// The type without its `*`.
    pub(crate) fn pointee(&self) -> &Self {
        match self {
            Self::Pointer(inner) => inner.pointee(),
            _ => self,
        }
    }
}

impl Field {
    /// The value of one key of its tag, such as `name,omitempty` for `json`.
    pub(crate) fn tagged(&self, key: &str) -> Option<&str> {
        let mut parts = self.tag.as_deref()?.split('"');
        while let Some(before) = parts.next() {
            let value = parts.next().unwrap_or_default();
            if before.split([' ', ':']).any(|word| word == key) {
                return Some(value);
            }
        }
        None
    }
}

/// Whether other packages, and so libraries, can see a name.
pub(crate) fn is_exported(name: Name) -> bool {
    name.starts_with(char::is_uppercase)
}

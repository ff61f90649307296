//! Parses a file, and reads its declarations and types.

use std::mem;

use tree_sitter::{Node, Parser};

use super::statements::Breakable;
use super::{
    Expression, Field, File, FileId, Function, Global, Import, Local, Name, Shape, Statement, Type,
    TypeDeclaration, Variable,
};

/// Deeper nesting than this is left unread, so that no input can overflow the stack.
const MAX_DEPTH: usize = 200;

/// Reads as much of `text` as is Go.
pub(crate) fn parse(text: &str, id: FileId) -> File {
    let mut reader = Reader {
        text,
        id,
        file: File::default(),
        functions: Vec::new(),
        scope: Vec::new(),
        block_start: 0,
        breakable: Vec::new(),
        loop_depth: 0,
        depth: 0,
        iota: 0,
    };
    let mut parser = Parser::new();
    let language = parser.set_language(&tree_sitter_go::LANGUAGE.into());
    match language
        .ok()
        .and_then(|()| parser.parse(hide_new(text), None))
    {
        Some(tree) => reader.source_file(tree.root_node()),
        None => reader.file.unread = Some(0..0),
    }
    reader.file
}

/// Go 1.26 allows `new(value)`, and the grammar only `new(Type)`. Under another name of the same
/// length it is an ordinary call. Names are read from the original text.
fn hide_new(text: &str) -> String {
    const ONLY_TYPES: [&str; 6] = ["[", "map[", "struct", "chan ", "func(", "interface"];
    let mut hidden = text.to_owned();
    for (at, found) in text.match_indices("new(") {
        let argument = text[at + found.len()..].trim_start_matches('*');
        let head = argument.split([')', '\n']).next().unwrap_or_default();
        let opens_literal = |(brace, _)| {
            !["struct", "interface"]
                .iter()
                .any(|word| head[..brace].trim_end().ends_with(word))
        };
        if !ONLY_TYPES.iter().any(|start| argument.starts_with(start))
            || head.match_indices('{').any(opens_literal)
        {
            hidden.replace_range(at..=at, "N");
        }
    }
    // The grammar wants a line break after the last declaration.
    hidden + "\n"
}

/// What a name in scope stands for.
enum Meaning {
    Variable { function: usize, slot: usize },
    Type(Name),
}

pub(super) struct Reader<'t> {
    text: &'t str,
    id: FileId,
    pub file: File,
    /// The function being read, after those around it.
    functions: Vec<Function>,
    scope: Vec<(&'t str, Meaning)>,
    /// Where the innermost block's names start in `scope`.
    block_start: usize,
    /// The loops and switches around the statement that is being read.
    pub breakable: Vec<Breakable<'t>>,
    pub loop_depth: usize,
    depth: usize,
    pub iota: i32,
}

/// The named children of a node, without comments.
pub(super) fn children(node: Node<'_>) -> Vec<Node<'_>> {
    let mut cursor = node.walk();
    let named = node.named_children(&mut cursor);
    named.filter(|child| !child.is_extra()).collect()
}

/// The children of the node in a field.
pub(super) fn children_of<'n>(node: Node<'n>, field: &str) -> Vec<Node<'n>> {
    let list = node.child_by_field_name(field);
    list.map(children).unwrap_or_default()
}

/// The nodes in a field that may be repeated.
pub(super) fn fields<'n>(node: Node<'n>, field: &str) -> Vec<Node<'n>> {
    let mut cursor = node.walk();
    let all = node.children_by_field_name(field, &mut cursor);
    all.filter(Node::is_named).collect()
}

/// The specifications of an `import`, `var`, `const` or `type`, with or without brackets.
pub(super) fn specifications(node: Node<'_>) -> Vec<Node<'_>> {
    let open = |child| match Node::kind(&child) {
        "import_spec_list" | "var_spec_list" => children(child),
        _ => vec![child],
    };
    children(node).into_iter().flat_map(open).collect()
}

fn first_error(mut node: Node<'_>) -> Node<'_> {
    while let Some(child) = node.children(&mut node.walk()).find(Node::has_error) {
        node = child;
    }
    node
}

impl<'t> Reader<'t> {
    pub(super) fn text(&self, node: Node) -> &'t str {
        self.text.get(node.byte_range()).unwrap_or_default()
    }

    pub(super) fn field_text(&self, node: Node, field: &str) -> &'t str {
        let child = node.child_by_field_name(field);
        child.map_or("", |child| self.text(child))
    }

    /// Reads a node one level down, unless that is too deep.
    pub(super) fn nested<T>(&mut self, node: Node, read: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if self.depth >= MAX_DEPTH {
            self.file.unread.get_or_insert(node.byte_range());
            return None;
        }
        if let Some(function) = self.functions.last_mut() {
            function.size += 1;
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        Some(result)
    }

    /// Forgets the names that `read` declares.
    pub(super) fn scoped<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = mem::replace(&mut self.block_start, self.scope.len());
        let result = read(self);
        self.scope
            .truncate(mem::replace(&mut self.block_start, outer));
        result
    }

    /// The variable that `:=` gives a value: the block's own of that name, or else a new one.
    pub(super) fn define(&mut self, name: &'t str) -> Local {
        match self.scope[self.block_start..]
            .iter()
            .rfind(|(known, _)| *known == name)
        {
            Some(&(_, Meaning::Variable { slot, .. })) => Local { depth: 0, slot },
            _ => self.declare(name, None),
        }
    }

    pub(super) fn variable(&mut self, local: Local) -> Option<&mut Variable> {
        let function = self.functions.iter_mut().nth_back(local.depth)?;
        function.variables.get_mut(local.slot)
    }

    /// The slot that the next variable will have.
    pub(super) fn next_slot(&self) -> usize {
        self.functions.last().map_or(0, |it| it.variables.len())
    }

    pub(super) fn declare(&mut self, name: &'t str, declared: Option<Type>) -> Local {
        let function = self.functions.len().saturating_sub(1);
        let mut slot = 0;
        if let Some(current) = self.functions.last_mut() {
            slot = current.variables.len();
            current.variables.push(Variable {
                is_context: matches!(&declared, Some(Type::Named { package: Some(package), .. }) if *package == "context"),
                declared,
                is_captured: false,
                is_shared: false,
                is_addressed: false,
                loop_depth: self.loop_depth,
                last_use: None,
            });
        }
        self.scope
            .push((name, Meaning::Variable { function, slot }));
        Local { depth: 0, slot }
    }

    fn meaning(&self, name: &str) -> Option<&Meaning> {
        let found = self.scope.iter().rfind(|(known, _)| *known == name);
        found.map(|(_, meaning)| meaning)
    }

    pub(super) fn resolve(&mut self, name: &str) -> Expression {
        match self.meaning(name) {
            Some(&Meaning::Variable { function, slot }) => {
                let depth = self.functions.len() - 1 - function;
                self.functions[function].variables[slot].is_captured |= depth > 0;
                for inner in &mut self.functions[function + 1..] {
                    inner.captures = true;
                }
                Expression::Local(Local { depth, slot })
            }
            Some(Meaning::Type(unique)) => Expression::Name(*unique),
            None => Expression::Name(name.into()),
        }
    }

    fn source_file(&mut self, root: Node) {
        if root.has_error() {
            self.file.unread = Some(first_error(root).byte_range());
        }
        for node in children(root) {
            match node.kind() {
                "package_clause" => {
                    let name = node.named_child(0).map_or("", |name| self.text(name));
                    self.file.package = name.into();
                }
                "import_declaration" => self.imports(node),
                "function_declaration" | "method_declaration" => {
                    let function = self.function(node);
                    self.file.functions.push(function);
                }
                "type_declaration" => self.types(node),
                "var_declaration" | "const_declaration" => self.globals(node),
                _ => {}
            }
        }
    }

    fn imports(&mut self, node: Node) {
        for import in specifications(node) {
            let alias = import.child_by_field_name("name");
            self.file.imports.push(Import {
                alias: alias.map(|alias| self.text(alias).into()),
                path: self
                    .field_text(import, "path")
                    .trim_matches(['"', '`'])
                    .into(),
                range: import.byte_range(),
            });
        }
    }

    fn globals(&mut self, node: Node) {
        let is_constant = node.kind() == "const_declaration";
        let mut values = Vec::new();
        for (iota, specification) in (0..).zip(specifications(node)) {
            self.iota = iota;
            // A constant with no value repeats the one before.
            if !is_constant || specification.child_by_field_name("value").is_some() {
                values = children_of(specification, "value");
            }
            let names = fields(specification, "name");
            for (index, &name) in names.iter().enumerate() {
                let initializer = self.within_function(name, |reader| {
                    let declared = reader.type_in(specification, "type");
                    let variable = reader.declare("", Some(declared));
                    let target = || vec![Expression::Local(variable)];
                    let first = match values.get(index).or(values.first()) {
                        Some(value) => {
                            // One call may give several variables their values.
                            let skipped = if values.len() < names.len() { index } else { 0 };
                            let skipped = (0..skipped).map(|_| Expression::Unknown);
                            let targets = skipped.chain(target()).collect();
                            Statement::Assign(
                                targets,
                                vec![reader.expression(*value)],
                                name.start_byte(),
                            )
                        }
                        None if let Some(files) = reader.embedded(name) => {
                            Statement::Assign(target(), vec![files], name.start_byte())
                        }
                        None => Statement::Declare(variable, name.start_byte()),
                    };
                    vec![first, Statement::Return(target())]
                });
                self.file.globals.push(Global {
                    name: self.text(name).into(),
                    has_call: values.iter().any(|it| it.kind() == "call_expression"),
                    initializer,
                });
            }
        }
    }

    /// What the `go:embed` comments above a variable's line give it.
    fn embedded(&self, name: Node) -> Option<Expression> {
        let above = self
            .text
            .get(..name.start_byte())?
            .rsplit('\n')
            .skip(1)
            .map(str::trim);
        let comments = above.take_while(|line| line.is_empty() || line.starts_with("//"));
        let words = comments
            .filter_map(|line| line.strip_prefix("//go:embed "))
            .flat_map(str::split_whitespace);
        let patterns = Vec::from_iter(words.map(|it| {
            it.trim_matches(['"', '`'])
                .trim_start_matches("all:")
                .into()
        }));
        (!patterns.is_empty()).then_some(Expression::Embedded(patterns))
    }

    fn within_function(
        &mut self,
        node: Node,
        read: impl FnOnce(&mut Self) -> Vec<Statement>,
    ) -> Function {
        self.functions.push(Function::default());
        let outer = (
            mem::take(&mut self.loop_depth),
            mem::take(&mut self.breakable),
        );
        let body = self.scoped(read);
        (self.loop_depth, self.breakable) = outer;
        Function {
            name: self.field_text(node, "name").into(),
            file: self.id,
            body,
            ..self.functions.pop().unwrap_or_default()
        }
    }

    /// A function, a method or a function literal.
    pub(super) fn function(&mut self, node: Node) -> Function {
        self.within_function(node, |reader| {
            let mut body = reader.signature(node);
            // The parameters belong to the body's own block.
            for statements in children_of(node, "body") {
                reader.statement(Some(statements), &mut body);
            }
            body
        })
    }

    /// Declares the parameters, and returns the declarations of the named results.
    fn signature(&mut self, node: Node) -> Vec<Statement> {
        let receiver = children_of(node, "receiver");
        let receiver_type = receiver.first().map(|node| self.field_text(*node, "type"));
        let words = receiver_type
            .into_iter()
            .flat_map(|text| text.split(['*', '[', ']', ',', ' ']));
        let mut words = words.filter(|word| !word.is_empty());
        let type_name = words.next().map(Name::from);
        let of_receiver = words.map(|word| self.declare(word, None)).count();
        let type_parameters = of_receiver + self.type_parameters(node);

        let inputs = [receiver, children_of(node, "parameters")].concat();
        let is_variadic = inputs.last().is_some_and(is_variadic);
        let inputs = self.parameters(&inputs);
        let parameters = inputs.len();
        for (name, declared) in inputs {
            self.declare(name, Some(declared));
        }
        let outputs = self.results(node);
        let named = outputs.iter().filter(|(name, _)| !name.is_empty());
        let named_results = Vec::from_iter(
            named.map(|(name, declared)| self.declare(name, Some(declared.clone()))),
        );
        let declare = |result: &Local| Statement::Declare(*result, node.start_byte() + result.slot);
        let declarations = named_results.iter().map(declare).collect();
        if let Some(function) = self.functions.last_mut() {
            function.receiver = type_name;
            function.type_parameters = type_parameters;
            function.parameters = parameters;
            function.is_variadic = is_variadic;
            function.results = outputs.into_iter().map(|(_, declared)| declared).collect();
            function.named_results = named_results;
        }
        declarations
    }

    fn type_parameters(&mut self, node: Node) -> usize {
        let mut declared: Vec<(&str, Local)> = Vec::new();
        for parameter in children_of(node, "type_parameters") {
            let constraint = self.field_text(parameter, "type");
            let mentions = |name| {
                constraint
                    .split(|c: char| !c.is_alphanumeric())
                    .any(|word| word == name)
            };
            let same = declared.iter().find(|(name, _)| mentions(*name));
            let same = same.map(|(_, other)| Type::Parameter(*other));
            for name in fields(parameter, "name") {
                let name = self.text(name);
                declared.push((name, self.declare(name, same.clone())));
            }
        }
        declared.len()
    }

    fn parameters(&mut self, nodes: &[Node]) -> Vec<(&'t str, Type)> {
        let mut all = Vec::new();
        for node in nodes {
            let mut declared = self.type_in(*node, "type");
            if is_variadic(node) {
                declared = Type::List(declared.into());
            }
            let names = fields(*node, "name");
            all.extend(
                names
                    .iter()
                    .map(|name| (self.text(*name), declared.clone())),
            );
            if names.is_empty() {
                all.push(("", declared));
            }
        }
        all
    }

    fn results(&mut self, node: Node) -> Vec<(&'t str, Type)> {
        match node.child_by_field_name("result") {
            Some(list) if list.kind() == "parameter_list" => self.parameters(&children(list)),
            Some(only) => vec![("", self.type_of(only))],
            None => Vec::new(),
        }
    }

    pub(super) fn types(&mut self, node: Node) {
        for specification in specifications(node) {
            let written = self.field_text(specification, "name");
            let mut name = Name::from(written);
            if !self.functions.is_empty() {
                name = self.unique_name(specification);
                self.scope.push((written, Meaning::Type(name)));
            }
            if let Some(definition) = specification.child_by_field_name("type") {
                self.declare_type(name, definition);
            }
        }
    }

    fn unique_name(&self, node: Node) -> Name {
        format!("{}:{}", self.id, node.start_byte()).into()
    }

    fn declare_type(&mut self, name: Name, node: Node) {
        let is_alias = || {
            node.parent()
                .is_some_and(|parent| parent.kind() == "type_alias")
        };
        let shape = match node.kind() {
            "struct_type" => Shape::Struct(self.struct_fields(node)),
            "interface_type" => self.interface(node),
            _ if is_alias() => Shape::Alias(self.type_of(node)),
            _ => Shape::Defined(self.type_of(node)),
        };
        self.file.types.push(TypeDeclaration {
            name,
            file: self.id,
            start: node.start_byte(),
            shape,
        });
    }

    fn struct_fields(&mut self, node: Node) -> Vec<Field> {
        let mut all = Vec::new();
        for field in children(node).into_iter().flat_map(children) {
            let declared = self.type_in(field, "type");
            let names = fields(field, "name");
            let is_embedded = names.is_empty();
            let mut names = Vec::from_iter(names.iter().map(|name| Name::from(self.text(*name))));
            if is_embedded && let Type::Named { name, .. } = declared.pointee() {
                names.push(*name);
            }
            all.extend(names.into_iter().map(|name| {
                Field {
                    name,
                    declared: declared.clone(),
                    is_embedded,
                    tag: Some(self.field_text(field, "tag").trim_matches('`'))
                        .filter(|tag| !tag.is_empty())
                        .map(Box::from),
                }
            }));
        }
        all
    }

    fn interface(&mut self, node: Node) -> Shape {
        let (mut methods, mut embedded) = (Vec::new(), Vec::new());
        for element in children(node) {
            if element.kind() == "method_elem" {
                let results = self.results(element).into_iter().map(|(_, result)| result);
                methods.push((self.field_text(element, "name").into(), results.collect()));
            } else {
                embedded.push(self.type_of(element));
            }
        }
        Shape::Interface { methods, embedded }
    }

    pub(super) fn type_in(&mut self, node: Node, field: &str) -> Type {
        let child = node.child_by_field_name(field);
        child.map_or(Type::Other, |child| self.type_of(child))
    }

    pub(super) fn type_of(&mut self, node: Node) -> Type {
        let read = self.nested(node, |reader| reader.read_type(node));
        read.unwrap_or(Type::Other)
    }

    fn read_type(&mut self, node: Node) -> Type {
        let named = |package, name| Type::Named {
            package,
            name,
            arguments: Vec::new(),
        };
        let mut inner = || {
            node.named_child(0)
                .map_or(Type::Other, |inner| self.type_of(inner))
        };
        match node.kind() {
            "pointer_type" => Type::Pointer(inner().into()),
            "parenthesized_type" | "type_elem" => inner(),
            "type_identifier" | "identifier" => match self.resolve(self.text(node)) {
                Expression::Local(parameter) => Type::Parameter(parameter),
                Expression::Name(name) => named(None, name),
                _ => Type::Other,
            },
            "qualified_type" => {
                let package = self.field_text(node, "package").into();
                named(Some(package), self.field_text(node, "name").into())
            }
            "generic_type" => {
                let mut generic = self.type_in(node, "type");
                if let Type::Named { arguments, .. } = &mut generic {
                    let given = children_of(node, "type_arguments");
                    arguments.extend(given.into_iter().map(|argument| self.type_of(argument)));
                }
                generic
            }
            "slice_type" | "array_type" | "implicit_length_array_type" => {
                Type::List(self.type_in(node, "element").into())
            }
            "map_type" => Type::Map(["key", "value"].map(|part| self.type_in(node, part)).into()),
            "channel_type" => Type::Channel(self.type_in(node, "value").into()),
            "function_type" => {
                let parameters = children_of(node, "parameters").into_iter();
                Type::Function(parameters.map(|it| self.type_in(it, "type")).collect())
            }
            "struct_type" => {
                let name = self.unique_name(node);
                self.declare_type(name, node);
                named(None, name)
            }
            _ => Type::Other,
        }
    }
}

fn is_variadic(parameter: &Node) -> bool {
    parameter.kind() == "variadic_parameter_declaration"
}

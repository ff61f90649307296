//! Local variables and globals.
//!
//! A local variable follows the flow of its function. One that other code can reach, through a
//! function literal or its address, has a cell as well.

use super::contexts::{Callable, ScopeId};
use super::{Atom, Cell, CellId, Engine, Named, Ref, Value, Written};
use crate::go::code::{Imported, Member, PackageId};
use crate::go::syntax::{Expression, Global, Local, Name, Shape, Variable};

impl<'a> Engine<'a> {
    /// A variable, and the scope that declares it.
    fn variable(&self, local: Local) -> Option<(&'a Variable, ScopeId)> {
        let (mut scope, scopes) = (self.frame.scope, &self.contexts.scopes);
        for _ in 0..local.depth {
            scope = self.contexts[scopes[scope].context].parent?;
        }
        let variable = self.contexts[scopes[scope].context]
            .function
            .variables
            .get(local.slot)?;
        while scopes[scope].depth > variable.loop_depth {
            scope = scopes[scope].outer?;
        }
        Some((variable, scope))
    }

    pub(super) fn declared(&self, local: Local) -> Option<Written<'a>> {
        Some(self.written(self.variable(local)?.0.declared.as_ref()?))
    }

    pub(super) fn cell_of(&mut self, local: Local) -> Option<CellId> {
        let (_, scope) = self.variable(local)?;
        Some(self.cell(Cell::Variable(scope, local.slot)))
    }

    pub(super) fn local(&mut self, local: Local) -> Value<'a> {
        let Some((variable, scope)) = self.variable(local) else {
            return Value::DATA;
        };
        if local.depth == 0 && !variable.is_shared {
            let own = self.frame.state.locals[local.slot];
            // The address of a struct is that struct, so nothing else can replace it.
            if !variable.is_addressed || own.atoms().all(Atom::is_struct) {
                return own;
            }
        }
        let cell = self.cell(Cell::Variable(scope, local.slot));
        let value = self.read(cell);
        let value = self.without_blanks(value);
        match &variable.declared {
            Some(declared) if variable.is_addressed => self.refine(value, self.written(declared)),
            _ => value,
        }
    }

    /// Whether an expression is a type parameter of the present function or of one around it.
    pub(super) fn is_type_parameter(&self, local: Local) -> bool {
        let owner = self
            .variable(local)
            .map(|(_, scope)| self.contexts.scopes[scope].context);
        owner.is_some_and(|owner| local.slot < self.contexts[owner].function.type_parameters)
    }

    pub(super) fn type_argument(&mut self, local: Local) -> Value<'a> {
        if self.is_type_parameter(local) {
            self.local(local).or(Atom::Data)
        } else {
            Value::DATA
        }
    }

    pub(super) fn assign_local(&mut self, local: Local, mut value: Value<'a>) {
        let Some((variable, scope)) = self.variable(local) else {
            return;
        };
        if let Some(declared) = &variable.declared {
            value = self.refine(value, self.written(declared));
        }
        if local.depth == 0 {
            self.frame.state.locals[local.slot] = value;
        }
        if variable.is_captured || variable.is_addressed {
            let cell = self.cell(Cell::Variable(scope, local.slot));
            self.store(cell, value);
        }
    }

    /// The package that an expression names.
    pub(crate) fn import(&self, expression: &Expression) -> Option<Imported> {
        let Expression::Name(name) = expression else {
            return None;
        };
        let file = &self.code.files[self.frame.file];
        let import = file.imports.get(name)?;
        self.code
            .member(file.package, *name)
            .is_none()
            .then_some(*import)
    }

    /// What a name of the package, or of one that is imported with a dot, declares.
    pub(super) fn member_named(&self, name: Name) -> Option<Member<'a>> {
        let file = &self.code.files[self.frame.file];
        let dotted = || self.code.member(file.imports.get(&".".into())?.own?, name);
        self.code.member(file.package, name).or_else(dotted)
    }

    /// What `name` or `package.name` declares in the repository.
    pub(super) fn member_in(&self, expression: &Expression) -> Option<Member<'a>> {
        match expression {
            Expression::Name(name) => self.member_named(*name),
            Expression::Select(package, name) => {
                self.code.member(self.import(package)?.own?, *name)
            }
            _ => None,
        }
    }

    /// Whether an expression names something of a library that has no source here.
    pub(super) fn has_no_source(&self, expression: &Expression) -> bool {
        matches!(expression, Expression::Select(package, _) if self.import(package).is_some())
            && self.member_in(expression).is_none()
    }

    /// Whether an expression is plainly a `context.Context`.
    pub(crate) fn is_context(&self, expression: &Expression) -> bool {
        match expression {
            Expression::Local(local) => self.variable(*local).is_some_and(|(it, _)| it.is_context),
            Expression::Call(call) => call.gives_context(),
            _ => false,
        }
    }

    /// `package.name`
    pub(super) fn imported(&mut self, import: Imported, name: Name) -> Value<'a> {
        let own = import
            .own
            .and_then(|package| self.package_member(package, name));
        own.unwrap_or_else(|| Atom::Library(self.type_id(Named::Library(import.path, name))).into())
    }

    pub(crate) fn package_member(&mut self, package: PackageId, name: Name) -> Option<Value<'a>> {
        Some(self.member_value(self.code.member(package, name)?))
    }

    pub(super) fn member_value(&mut self, member: Member<'a>) -> Value<'a> {
        match member {
            Member::Function(function) => self.function_atom(Callable::new(function)).into(),
            Member::Type(declared) => match &declared.shape {
                Shape::Alias(other) => self.any(Written(other, declared.file)),
                _ => Atom::Typed(self.type_id(Named::Own(Ref(declared)))).into(),
            },
            Member::Global(global) => {
                let cell = self.global(global);
                let value = self.read(cell);
                let declared = global
                    .initializer
                    .variables
                    .first()
                    .and_then(|it| it.declared.as_ref());
                declared.map_or(value, |it| {
                    self.refine(value, Written(it, global.initializer.file))
                })
            }
        }
    }

    pub(super) fn global(&mut self, global: &'a Global) -> CellId {
        let initializer = self.call_root(&global.initializer);
        self.contexts[initializer].result(0)
    }
}

//! Evaluates expressions.

use std::mem;

use ustr::Ustr;

use super::tree::{Expression, Parameter, Path, Place, Role};
use super::{Arguments, Atom, Item, Machine, Owner, Type, Value};
use crate::conditions::{Guard, Operation, Term};

/// The path of something in a library is not followed further than this.
const MAX_PATH: usize = 120;

impl<'c> Machine<'c> {
    /// A function or a class that is named, and not called, may be called by whatever it is handed to.
    pub(super) fn evaluate(&mut self, expression: &'c Expression) -> Value {
        let value = self.peek(expression);
        if matches!(expression, Expression::Name(_) | Expression::Member(..)) {
            for (atom, guard) in value.cases() {
                match atom {
                    Atom::Function(function, bound) => drop(self.under(guard, |it| {
                        it.invoke(
                            function,
                            bound.map(|it| Atom::Object(it, None)),
                            &Arguments::unknown(),
                        )
                    })),
                    Atom::Type(Type::Own(class)) => self.under(guard, |it| it.make_live(class)),
                    _ => {}
                }
            }
        }
        value
    }

    pub(super) fn peek(&mut self, expression: &'c Expression) -> Value {
        if self.frame.here == Guard::FALSE {
            return Value::data();
        }
        self.depth += 1;
        let value = self.value_of(expression);
        self.depth -= 1;
        value.or_data()
    }

    fn value_of(&mut self, expression: &'c Expression) -> Value {
        let item = |index: &u32| Item {
            file: self.file(),
            index: *index,
        };
        match expression {
            Expression::Data => Value::data(),
            Expression::Null => self.term(Term::Null),
            Expression::Bool(it) => self.term(Term::Bool(*it)),
            Expression::Int(it) => self.term(Term::Int(*it)),
            Expression::Text(it) => self.term(Term::Text(*it)),
            Expression::Name(path) => self.named(path),
            Expression::Function(index) => Atom::Function(item(index), None).into(),
            Expression::Class(index) => Atom::Type(Type::Own(item(index))).into(),
            Expression::Module => Atom::Module(self.file()).into(),

            Expression::Member(object, name, at) => {
                let object = self.peek(object);
                self.map(&object, |machine, atom| machine.member(atom, *name, *at))
            }
            Expression::Index(parts) => {
                let [object, key] = parts.each_ref().map(|it| self.evaluate(it));
                self.index(&object, &key)
            }
            Expression::Each(inner) => {
                let collection = self.evaluate(inner);
                self.elements(&collection)
            }
            Expression::Call(call) => self.call(call),
            Expression::Join(parts) => {
                let start = self.text("");
                parts.iter().fold(start, |whole, part| {
                    let part = self.evaluate(part);
                    self.concatenate(&whole, &part)
                })
            }
            Expression::Record(of, entries) => self.literal_of(of.as_ref(), entries),
            Expression::Not(_)
            | Expression::And(..)
            | Expression::Or(..)
            | Expression::Compare(..)
            | Expression::IsPresent(_) => self.logic(expression),
            Expression::Block(parts) => parts.iter().fold(Value::data(), |_, it| self.evaluate(it)),
            Expression::Scope(inner) => {
                let count = self.frame.variables.len();
                let value = self.evaluate(inner);
                self.frame.variables.truncate(count);
                value
            }
            Expression::If(parts, at) => {
                let test = self.evaluate(&parts[0]);
                let outcomes = self.truth(&test);
                let outcomes = self.test(outcomes, *at);
                self.branch(outcomes, [&parts[1], &parts[2]])
            }
            Expression::Closure(parameters, body) => self.closure(parameters, body, &Value::data()),
            Expression::Caught(fate, inner) => {
                let outer = self.frame.fate;
                self.frame.fate = outer.max(*fate);
                let value = self.evaluate(inner);
                self.frame.fate = outer;
                value
            }
            statement => {
                self.execute(statement);
                Value::data()
            }
        }
    }

    fn execute(&mut self, statement: &'c Expression) {
        match statement {
            Expression::Loop(written, body) => {
                self.forget(written);
                self.under(Guard::TRUE, |it| {
                    it.branch([Guard::TRUE; 2], [body, &Expression::Data])
                });
                self.forget(written);
            }
            Expression::Try(parts) => {
                let (before, here) = (self.frame.variables.clone(), self.frame.here);
                let had_failed = self.frame.has_failed;
                self.evaluate(&parts[0]);
                (self.frame.here, self.frame.has_failed) = (here, had_failed);
                let after = self.frame.variables.clone();
                self.merge([before, after], [Guard::TRUE; 2]);
                self.branch([Guard::TRUE; 2], [&parts[1], &Expression::Data]);
            }
            Expression::Declare(names, declared, value) => {
                let value = self.evaluate(value);
                let value = self.refined(value, declared.as_ref());
                self.frame
                    .variables
                    .extend(names.iter().map(|name| (*name, value.clone())));
            }
            Expression::Assign(names, value) => {
                let value = self.evaluate(value);
                names.iter().for_each(|name| self.assign(*name, &value));
            }
            Expression::Store(name, parts) => {
                let [object, value] = parts.each_ref().map(|it| self.evaluate(it));
                for atom in object.atoms() {
                    self.store_in(atom, *name, &value);
                }
            }
            Expression::Return(value) => {
                let value = self.evaluate(value);
                self.give(&value);
                self.frame.here = Guard::FALSE;
            }
            Expression::Skip => self.frame.here = Guard::FALSE,
            Expression::Fail(inner) => {
                self.evaluate(inner);
                self.frame.has_failed = true;
            }
            _ => {}
        }
    }

    /// Adds to the result of the present function.
    pub(super) fn give(&mut self, value: &Value) {
        let mut result = mem::take(&mut self.frame.result);
        self.add(
            &mut result,
            value,
            if self.frame.has_failed {
                Guard::FALSE
            } else {
                self.frame.here
            },
        );
        self.frame.result = result;
    }

    pub(crate) fn named(&mut self, path: &Path) -> Value {
        match (
            &path.parts[..],
            path.parts.first().and_then(|it| self.variable(*it)),
        ) {
            ([_], Some(value)) => value.clone(),
            _ => self.language.global(self, path),
        }
    }

    fn assign(&mut self, name: Ustr, value: &Value) {
        match self
            .frame
            .variables
            .iter_mut()
            .rfind(|(own, _)| *own == name)
        {
            Some((_, own)) => own.clone_from(value),
            None => self.frame.variables.push((name, value.clone())),
        }
        if self.frame.function.index == 0 {
            self.store(Owner::Module(self.file()), name, value);
        }
    }

    fn store_in(&mut self, object: Atom, name: Ustr, value: &Value) {
        match object {
            Atom::Object(Type::Own(class), _) | Atom::Type(Type::Own(class)) => {
                self.store(Owner::Class(class), name, value)
            }
            Atom::Module(file) => self.store(Owner::Module(file), name, value),
            // A library's setting keeps its constant.
            Atom::Library(path) => {
                let [_, is_off] = self.truth(value);
                let when = self.circuit.and(self.frame.here, is_off);
                self.outcome
                    .settings
                    .push((format!("{path}.{name}").into(), when == Guard::TRUE));
            }
            _ => {}
        }
    }

    /// Variables that another iteration may have written are no longer sure to be constants.
    fn forget(&mut self, names: &[Ustr]) {
        for index in 0..self.frame.variables.len() {
            if names.contains(&self.frame.variables[index].0) {
                let value = self.frame.variables[index].1.clone();
                self.frame.variables[index].1 = self.changeable(&value);
            }
        }
    }

    fn branch(&mut self, outcomes: [Guard; 2], arms: [&'c Expression; 2]) -> Value {
        let (here, before) = (self.frame.here, mem::take(&mut self.frame.variables));
        let (starts, had_failed) = (
            outcomes.map(|it| self.circuit.and(here, it)),
            mem::take(&mut self.frame.has_failed),
        );
        let mut run = |arm: usize, variables| {
            (self.frame.here, self.frame.variables) = (starts[arm], variables);
            let value = self.evaluate(arms[arm]);
            (
                value,
                self.frame.here,
                mem::take(&mut self.frame.has_failed),
                mem::take(&mut self.frame.variables),
            )
        };
        let (first, first_end, first_fails, of_first) = run(0, before.clone());
        let (second, second_end, second_fails, of_second) = run(1, before);

        let (ends, fails) = ([first_end, second_end], [first_fails, second_fails]);
        let goes_on =
            [0, 1].map(
                |arm| match (ends[arm] == Guard::FALSE || fails[arm], fails[1 - arm]) {
                    (true, _) => Guard::FALSE,
                    (false, true) => Guard::TRUE,
                    (false, false) => outcomes[arm],
                },
            );
        self.frame.has_failed = had_failed || goes_on == [Guard::FALSE; 2] && fails.contains(&true);
        self.frame.here = if ends == starts {
            here
        } else {
            self.circuit.or(first_end, second_end)
        };
        self.merge([of_first, of_second], goes_on);
        self.either(goes_on, &first, &second)
    }

    fn merge(&mut self, [mut all, other]: [Vec<(Ustr, Value)>; 2], guards: [Guard; 2]) {
        if guards.contains(&Guard::FALSE) {
            self.frame.variables = if guards[0] == Guard::FALSE {
                other
            } else {
                all
            };
            return;
        }
        for (position, (name, value)) in other.into_iter().enumerate() {
            let is_aligned = all.get(position).is_some_and(|(own, _)| *own == name);
            match Some(position)
                .filter(|_| is_aligned)
                .or_else(|| all.iter().rposition(|(own, _)| *own == name))
            {
                Some(index) if all[index].1 == value => {}
                Some(index) => all[index].1 = self.either(guards, &all[index].1, &value),
                None => all.push((name, value)),
            }
        }
        self.frame.variables = all;
    }

    fn logic(&mut self, expression: &'c Expression) -> Value {
        let outcomes = match expression {
            Expression::And(parts, at) | Expression::Or(parts, at) => {
                let first = self.evaluate(&parts[0]);
                let truth = self.truth(&first);
                let [is_true, is_false] = self.test(truth, *at);
                let is_and = matches!(expression, Expression::And(..));
                let (decides, goes_on) = if is_and {
                    (is_false, is_true)
                } else {
                    (is_true, is_false)
                };
                let had_failed = self.frame.has_failed;
                let second = self.under(goes_on, |it| it.evaluate(&parts[1]));
                self.frame.has_failed = had_failed;
                // The value of `name or default` is a name.
                let is_flag =
                    |atom| atom == Atom::Data || matches!(self.term_of(atom), Some(Term::Bool(_)));
                let kept = if is_and || first.atoms().all(is_flag) && second.atoms().all(is_flag) {
                    self.term(Term::Bool(!is_and))
                } else {
                    first
                };
                return self.either([decides, goes_on], &kept, &second);
            }
            Expression::Not(inner) => {
                let value = self.evaluate(inner);
                let [is_true, is_false] = self.truth(&value);
                [is_false, is_true]
            }
            Expression::IsPresent(inner) => {
                let value = self.evaluate(inner);
                self.presence(&value)
            }
            Expression::Compare(operation, parts) => {
                let [left, right] = parts.each_ref().map(|it| self.evaluate(it));
                self.compare(*operation, &left, &right)
            }
            _ => [Guard::TRUE; 2],
        };
        self.boolean(outcomes)
    }

    /// A closure is run where it is written, with `element` as its first argument. Its value is its result.
    pub(super) fn closure(
        &mut self,
        parameters: &'c [Parameter],
        body: &'c Expression,
        element: &Value,
    ) -> Value {
        let (before, outer, here) = (
            self.frame.variables.clone(),
            mem::take(&mut self.frame.result),
            self.frame.here,
        );
        for (index, parameter) in parameters.iter().enumerate() {
            let is_element = index == 0
                || self
                    .setting(element.atoms().next().unwrap_or(Atom::Data))
                    .is_some();
            let value = self.refined(
                if is_element {
                    element.clone()
                } else {
                    Value::data()
                },
                parameter.declared.as_ref(),
            );
            self.frame
                .variables
                .extend(parameter.names.iter().map(|name| (*name, value.clone())));
        }
        let had_failed = self.frame.has_failed;
        let last = self.evaluate(body);
        self.give(&last);
        self.frame.has_failed = had_failed;
        self.frame.variables.truncate(before.len());
        let after = mem::take(&mut self.frame.variables);
        self.merge([before, after], [Guard::TRUE; 2]);
        self.frame.here = here;
        mem::replace(&mut self.frame.result, outer)
    }

    /// What a value is, given the type that is declared for it.
    pub(crate) fn refined(&mut self, value: Value, declared: Option<&Path>) -> Value {
        let is_vague = |atom| matches!(atom, Atom::Data | Atom::Api(None, _));
        let Some(declared) = declared.filter(|_| value.atoms().any(is_vague)) else {
            return value;
        };
        let instance = self.language.instance(self, declared);
        self.map(&value, |_, atom| match (atom, instance.atoms().next()) {
            (Atom::Api(None, namespace), Some(Atom::Api(of, _))) => Atom::Api(of, namespace).into(),
            (Atom::Data, _) => instance.clone(),
            _ => atom.into(),
        })
    }

    fn literal_of(&mut self, of: Option<&Path>, entries: &'c [(Ustr, Expression)]) -> Value {
        let entries = Vec::from_iter(entries.iter().map(|(key, it)| (*key, self.evaluate(it))));
        let mut made = of
            .map(|it| self.language.instance(self, it))
            .unwrap_or_default();
        if let Some(Atom::Object(Type::Own(class), _)) = made.clone().atoms().next() {
            self.make_live(class);
            entries
                .iter()
                .for_each(|(name, value)| self.store(Owner::Class(class), *name, value));
            for default in self
                .code
                .method(&[class], "default".into())
                .iter()
                .filter(|_| entries.iter().any(|it| it.0.ends_with("default()")))
            {
                self.invoke(*default, None, &Arguments::default());
            }
            return made;
        }
        made = made.only(|it| matches!(it, Atom::Object(..)));
        let record = self.record(entries).only(|it| it != Atom::Data);
        self.add(&mut made, &record, Guard::TRUE);
        made
    }

    pub(crate) fn elements(&mut self, collection: &Value) -> Value {
        self.map(collection, |machine, atom| match atom {
            Atom::Record(id) => {
                let mut all = Value::default();
                for (key, item) in machine.records[id].clone() {
                    let item = if key.is_empty() {
                        item
                    } else {
                        machine.key(key)
                    };
                    machine.add(&mut all, &item, Guard::TRUE);
                }
                all
            }
            Atom::Term(_) => machine
                .derived(atom, Operation::Each)
                .unwrap_or_else(Value::data),
            _ => atom.into(),
        })
    }

    pub(crate) fn index(&mut self, object: &Value, key: &Value) -> Value {
        self.map(object, |machine, atom| {
            match (atom, machine.only_text(key)) {
                (Atom::Record(id), name) => {
                    let mut all = Value::default();
                    for (own, item) in machine.records[id]
                        .clone()
                        .into_iter()
                        .filter(|(own, _)| *own == "*" || name.is_none_or(|it| it == *own))
                    {
                        let own = machine.key(own);
                        let [is_chosen, _] = machine.compare(Operation::Equal, key, &own);
                        machine.add(&mut all, &item, is_chosen);
                    }
                    all.or_data()
                }
                (Atom::Library(path), _) if path == "os.environ" => machine.environment(key),
                (Atom::Object(Type::Kind(_), _), Some(name)) => {
                    machine.member(atom, name, Place::default())
                }
                (Atom::Term(_), _) => machine.elements(&atom.into()),
                _ => Value::data(),
            }
        })
    }

    pub(crate) fn member(&mut self, object: Atom, name: Ustr, at: Place) -> Value {
        let own = match object {
            Atom::Object(Type::Own(class), _) | Atom::Type(Type::Own(class)) => {
                self.field(object, class, name)
            }
            Atom::Record(_) => self.entry(&object.into(), &crate::conditions::plain_key(&name)),
            Atom::Data => self.field_of_any(name),
            _ if self.term_of(object) == Some(Term::Null) => return Value::default(),
            _ => Value::default(),
        };
        if !own.is_empty() {
            return own;
        }
        self.language
            .member(self, object, name, at)
            .unwrap_or_else(|| match object {
                Atom::Library(path) if path.len() < MAX_PATH => {
                    Value::library(&format!("{path}.{name}"))
                }
                _ if self.setting(object).is_some() => self
                    .derived(object, Operation::Other(name))
                    .unwrap_or_default(),
                _ => Value::data(),
            })
    }

    fn field(&mut self, object: Atom, class: Item, name: Ustr) -> Value {
        let (code, mut all) = (self.code, Value::default());
        let ancestors = code.ancestors(class);
        for owner in ancestors.iter().chain(&code.descendants(class)[1..]) {
            let stored = self.load(Owner::Class(*owner), name);
            self.add(&mut all, &stored, Guard::TRUE);
        }
        let declared = code
            .class(class)
            .fields
            .iter()
            .find(|(own, _)| *own == name);
        for method in code.method(&ancestors, name) {
            let value = match code.function(*method).role {
                Role::Getter => self.invoke(*method, Some(object), &Arguments::default()),
                // In Rust, a method may have the name of a field.
                _ if declared.is_some() => continue,
                _ => Atom::Function(*method, Some(Type::Own(class))).into(),
            };
            self.add(&mut all, &value, Guard::TRUE);
        }
        let Some((_, declared)) = declared else {
            return all;
        };
        // The type is named as in the file of the class.
        let outer = mem::replace(&mut self.frame.file, class.file);
        let value = self.refined(all.or_data(), Some(declared));
        self.frame.file = outer;
        value
    }

    /// A member of an object whose class is not known: a property of any class, or the field of the only class that has one so named.
    fn field_of_any(&mut self, name: Ustr) -> Value {
        let code = self.code;
        for (class, method) in code
            .methods_named(name)
            .iter()
            .filter_map(|(class, it)| Some(((*class)?, *it)))
        {
            if code.function(method).role == Role::Getter && self.is_live(class) {
                self.invoke(
                    method,
                    Some(Atom::Object(Type::Own(class), None)),
                    &Arguments::default(),
                );
            }
        }
        match *code.classes_with_field(name) {
            [class] => self
                .field(Atom::Object(Type::Own(class), None), class, name)
                .only(|it| matches!(it, Atom::Api(..) | Atom::Library(_))),
            _ => Value::default(),
        }
    }
}

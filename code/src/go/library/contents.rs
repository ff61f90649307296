//! Follows manifests from where a program keeps them to the object that it decodes them into.
//!
//! Whatever a library makes of a [`Content`] has that content too: a reader, a template, a part
//! of the text, a file's name, a `GroupVersionKind`. In every test it counts as run-time data.

use super::Handle;
use crate::go::engine::{Atom, Cell, Engine, Invocation, Results, Value, variable_in};
use crate::go::manifests::Depth;
use crate::go::syntax::{Expression, Name};
use crate::table::id;

id!(pub(crate) FilesId);

/// The field of an unstructured object that has its content.
const CONTENT: &str = "Object";

/// What a text, a file or an unstructured object was made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Content {
    Files(FilesId),
    /// Some of these files, by a name that is not known.
    SomeOf(FilesId),
    Text(Name),
    /// An API object of a known type.
    Object(Atom),
}

/// What a library's function does with a content, as far as its name tells.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    /// It takes a path, and reaches this far into a folder.
    Reads(Depth),
    /// It gives the encoding of an API object.
    Encodes,
    /// It puts an argument, or else its receiver, into the arguments after that.
    Decodes,
    /// It puts its argument into its receiver, and may give that.
    Fills,
    /// It writes a template or a text to its first argument.
    Writes,
    Copies,
    /// Its result has nothing of what it is given.
    Asks,
    Passes,
}

impl Flow {
    fn of(name: &str) -> Self {
        let starts = |all: &[&str]| all.iter().any(|start| name.starts_with(start));
        match name {
            "Walk" | "WalkDir" | "Sub" | "DirFS" => Self::Reads(Depth::Descendants),
            "ReadFile" | "Open" | "ReadDir" | "Glob" | "ParseFS" | "ParseFiles" | "ParseGlob" => {
                Self::Reads(Depth::Children)
            }
            // go-bindata writes these.
            "Asset" | "MustAsset" | "AssetString" | "MustAssetString" | "AssetDir" => {
                Self::Reads(Depth::Children)
            }
            "UnmarshalJSON"
            | "SetUnstructuredContent"
            | "SetGroupVersionKind"
            | "Parse"
            | "ReadFrom"
            | "Write"
            | "WriteString" => Self::Fills,
            "ToUnstructured" | "Marshal" | "MarshalJSON" => Self::Encodes,
            "DeepCopy" | "DeepCopyObject" => Self::Copies,
            "GetObjectKind" => Self::Passes,
            _ if starts(&[
                "Unmarshal",
                "Decode",
                "Convert",
                "FromUnstructured",
                "DeepCopyInto",
            ]) =>
            {
                Self::Decodes
            }
            _ if starts(&["Execute", "Copy", "Fprint"]) => Self::Writes,
            _ if starts(&[
                "Get",
                "Set",
                "Is",
                "Has",
                "Contains",
                "Len",
                "Close",
                "Err",
                "Wrap",
                "Info",
                "Equal",
                "DeepEqual",
            ]) =>
            {
                Self::Asks
            }
            _ => Self::Passes,
        }
    }
}

impl<'a> Engine<'a> {
    fn content(&mut self, content: Content) -> Value<'a> {
        self.library.has_content = true;
        self.handle(Handle::Content(content)).into()
    }

    pub(super) fn content_of(&self, atom: Atom) -> Option<Content> {
        match atom {
            Atom::Handle(id) if let Handle::Content(content) = self.library.handles[id] => {
                Some(content)
            }
            _ => None,
        }
    }

    pub(crate) fn is_content(&self, atom: Atom) -> bool {
        self.content_of(atom).is_some()
    }

    /// A string that holds manifests.
    pub(crate) fn manifest_text(&mut self, text: Name) -> Value<'a> {
        self.content(Content::Text(text))
    }

    /// The variable under a `go:embed` in the present file.
    pub(crate) fn embedded(&mut self, patterns: &[Name]) -> Value<'a> {
        let (code, file) = (self.code, self.place(&(0..0)).file);
        let (folder, _) = code.files[file]
            .source
            .name()
            .rsplit_once('/')
            .unwrap_or_default();
        let files = patterns
            .iter()
            .flat_map(|it| Vec::from_iter(code.manifests.at(&format!("{folder}/{it}"))));
        self.files(files.collect()).or(Atom::Data)
    }

    /// Those of some files that hold manifests.
    fn files(&mut self, mut files: Vec<usize>) -> Value<'a> {
        files.retain(|file| !self.code.manifests.objects(*file).is_empty());
        files.sort_unstable();
        files.dedup();
        if files.is_empty() {
            return Value::None;
        }
        let id = self.library.files.intern(files);
        self.content(Content::Files(id))
    }

    /// The files of the repository at each of some paths.
    pub(super) fn files_at(&mut self, paths: Value<'a>, depth: Depth) -> Value<'a> {
        self.map(paths, |engine, atom| match atom {
            Atom::Text(path) => engine.files(engine.code.manifests.named(&path, depth, None)),
            _ if engine.is_content(atom) => atom.into(),
            _ => Value::None,
        })
    }

    /// The files at each of some paths in a file system.
    fn files_within(&mut self, system: FilesId, paths: Value<'a>, depth: Depth) -> Value<'a> {
        self.map(paths, |engine, atom| match atom {
            Atom::Text(path) => engine.files(engine.code.manifests.named(
                &path,
                depth,
                Some(&engine.library.files[system]),
            )),
            _ if engine.is_content(atom) => atom.into(),
            _ if atom.is_unset() => Value::None,
            _ => engine.content(Content::SomeOf(system)),
        })
    }

    /// What an object has been filled from. A content stands for its own objects.
    pub(super) fn contents_of(&mut self, object: Atom) -> Value<'a> {
        match object {
            Atom::Object(id)
                if self.library.has_content && self.library_type_of(object).is_some() =>
            {
                let held = self.gather(Cell::Field(id, CONTENT.into()));
                self.map(held, |engine, atom| {
                    if engine.is_content(atom) {
                        atom.into()
                    } else {
                        Value::None
                    }
                })
            }
            _ if self.is_content(object) => object.into(),
            _ => Value::None,
        }
    }

    fn contents_in(&mut self, values: &[Value<'a>]) -> Value<'a> {
        let all = self.values.join_all(values);
        self.map(all, |engine, atom| {
            engine.contents_of(engine.innermost(atom))
        })
    }

    /// The contents that the first result of a library's function or method has, besides what else it may be.
    pub(super) fn follow_contents(
        &mut self,
        receivers: Value<'a>,
        call: Invocation<'a, '_>,
    ) -> Value<'a> {
        let first = call.argument(0);
        match *self
            .library
            .flows
            .entry(call.name)
            .or_insert_with(|| Flow::of(&call.name))
        {
            Flow::Reads(depth) => self.read_files(receivers, depth, call),
            Flow::Encodes => self.encoded(
                if call.arguments.is_empty() {
                    receivers
                } else {
                    first
                },
                call,
            ),
            Flow::Decodes => self.decode_contents(receivers, call),
            _ if !self.library.has_content => Value::None,
            Flow::Fills if let Expression::Select(receiver, _) = &call.syntax.callee => {
                let given = self.contents_in(&[first]);
                self.put_content(receivers, receiver, given);
                if call.name == "Parse" {
                    given
                } else {
                    Value::None
                }
            }
            Flow::Writes
                if let Some((target, written)) =
                    call.raw.first().zip(call.syntax.arguments.first()) =>
            {
                // The data of a template is not its text.
                let texts = if call.name.starts_with("Execute") {
                    &[receivers]
                } else {
                    &call.arguments[1..]
                };
                let texts = self.contents_in(texts);
                self.put_content(*target, written, texts);
                Value::None
            }
            // The copy of an object is that object, which has its content.
            Flow::Copies => self.map(receivers, |engine, atom| {
                if engine.is_content(atom) {
                    atom.into()
                } else {
                    Value::None
                }
            }),
            Flow::Passes => {
                let all = [
                    self.contents_in(&[receivers]),
                    self.contents_in(call.arguments),
                ];
                let all = self.values.join_all(&all);
                // What is made from an encoded object, as its hash is, is no longer that object.
                let is_kept = |(atom, _): &(Atom, _)| {
                    !matches!(self.content_of(*atom), Some(Content::Object(_)))
                        || !receivers.is_empty() && call.arguments.is_empty()
                };
                let kept = Vec::from_iter(all.cases().filter(is_kept));
                self.values.of(kept)
            }
            Flow::Asks | Flow::Fills | Flow::Writes => Value::None,
        }
    }

    /// The API objects in a value, each as a content.
    fn encoded(&mut self, objects: Value<'a>, call: Invocation<'a, '_>) -> Value<'a> {
        self.map(objects, |engine, atom| {
            // Another project's part of an object cannot be told from a kind, and is mostly encoded as text.
            let may_be_part = engine.library_type_of(atom).is_some_and(|(package, _)| {
                !package.starts_with("k8s.io/api/") && !package.ends_with("/unstructured")
            });
            let is_whole = !may_be_part || !call.name.starts_with("Marshal");
            match engine.contents_of(atom) {
                Value::None if engine.is_api_object(atom) && is_whole => {
                    engine.content(Content::Object(atom))
                }
                contents => contents,
            }
        })
    }

    fn decode_contents(&mut self, receivers: Value<'a>, call: Invocation<'a, '_>) -> Value<'a> {
        let is_text = |value: &Value<'a>| value.atoms().any(|atom| self.is_content(atom));
        let input = call
            .arguments
            .iter()
            .position(is_text)
            .filter(|_| !is_text(&receivers) || call.arguments.len() > 1);
        let (contents, skipped) = match input {
            _ if call.name == "Convert" => (self.encoded(call.argument(0), call), 1),
            Some(position) => (self.contents_in(&[call.argument(position)]), position + 1),
            None if call.arguments.len() > 1 => (self.contents_in(&[call.argument(0)]), 1),
            None => (self.contents_in(&[receivers]), 0),
        };
        let targets = call.raw.iter().zip(&call.syntax.arguments).skip(skipped);
        targets.for_each(|(target, written)| self.put_content(*target, written, contents));
        // apimachinery's `Decode(data, defaults, into)` gives the object too.
        let gives_object = skipped == call.arguments.len() || call.name == "Decode" && skipped > 0;
        if gives_object { contents } else { Value::None }
    }

    /// A function that takes a path, perhaps after a file system. A walk hands its files to its last argument.
    fn read_files(
        &mut self,
        receivers: Value<'a>,
        depth: Depth,
        call: Invocation<'a, '_>,
    ) -> Value<'a> {
        let takes_system = matches!(call.name.as_str(), "Sub" | "ParseFS")
            || call.arguments.len() > 1 + usize::from(call.name.starts_with("Walk"))
                && call.name != "ParseFiles";
        let (systems, paths) = if takes_system {
            (
                call.argument(0),
                call.arguments.get(1..).unwrap_or_default(),
            )
        } else {
            (receivers, call.arguments)
        };
        let paths = self.values.join_all(
            &paths[..paths
                .len()
                .saturating_sub(usize::from(call.name.starts_with("Walk")))],
        );
        let paths = if call.syntax.spreads {
            self.elements(paths)
        } else {
            paths
        };
        let within = self.map(systems, |engine, system| match engine.content_of(system) {
            Some(Content::Files(id) | Content::SomeOf(id)) => engine.files_within(id, paths, depth),
            _ => Value::None,
        });
        let files = if within.is_empty() {
            self.files_at(paths, depth)
        } else {
            within
        };
        if call.name.starts_with("Walk") && !files.is_empty() {
            self.call_all_later(
                call.arguments.last().copied().unwrap_or_default(),
                &[files, files],
                false,
            );
            return Value::None;
        }
        files
    }

    /// Has a buffer, a map or an object hold some contents. `written` is the expression for it.
    fn put_content(&mut self, targets: Value<'a>, written: &'a Expression, contents: Value<'a>) {
        if contents.is_empty() || self.import(written).is_some() {
            return;
        }
        let mut is_plain = false;
        self.for_each(targets, |engine, target| match target {
            Atom::Pointer(cell) => engine.store(cell, contents),
            Atom::Object(id) if engine.is_api_object(target) => {
                engine.add(Cell::Field(id, CONTENT.into()), contents)
            }
            _ => is_plain |= matches!(target, Atom::Data | Atom::Zero) || engine.is_content(target),
        });
        let variable = variable_in(written);
        if is_plain && matches!(variable, Expression::Local(_) | Expression::Select(..)) {
            let old = self.evaluate(variable);
            let both = self.values.join(old, contents);
            self.assign(variable, both);
        }
    }

    /// The results of a call whose first result has these contents, in the place of what is not known.
    pub(super) fn with_contents(
        &mut self,
        mut results: Results<'a>,
        contents: Value<'a>,
    ) -> Results<'a> {
        if !contents.is_empty() {
            let known = self
                .values
                .filter(results.get(0), |atom| atom != Atom::Data);
            results.0.resize(results.0.len().max(1), Value::None);
            results.0[0] = self.values.join(known, contents);
        }
        results
    }

    /// `content.field`, if that has the content too.
    pub(super) fn content_field(&self, owner: Atom, field: &str) -> Option<Value<'a>> {
        let keeps = matches!(
            field,
            "Object" | "Items" | "Raw" | "Data" | "Resource" | "GroupVersionKind"
        );
        self.is_content(owner)
            .then(|| if keeps { owner.into() } else { Value::DATA })
    }
}

//! The start of a Go file, up to its package's name. It says whether the rest is worth parsing.

/// Build constraints that keep a file out of what runs in a pod.
const NOT_BUILT: [&str; 9] = [
    "ignore", "tools", "generate", "codegen", "mage", "none", "windows", "darwin", "!linux",
];

/// Generated code whose meaning is known, or which makes no call, by a part of its path.
const GENERATED: [&str; 12] = [
    "clientset",
    "/typed/",
    "informers/",
    "listers/",
    "applyconfiguration",
    "deepcopy",
    "openapi",
    "conversion",
    "bindata",
    "mock",
    ".pb.",
    "fake",
];

#[derive(Default)]
pub(super) struct Head<'t> {
    pub package: Option<&'t str>,
    /// The text of each `//` comment above the package clause.
    pub comments: Vec<&'t str>,
}

impl<'t> Head<'t> {
    pub(super) fn read(text: &'t str) -> Self {
        let mut head = Self::default();
        if let Some(rest) = head.skip_comments(text).strip_prefix("package") {
            let name = Self::default().skip_comments(rest);
            head.package = name
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .next();
        }
        head
    }

    fn skip_comments(&mut self, mut text: &'t str) -> &'t str {
        loop {
            text = text.trim_start();
            if let Some(rest) = text.strip_prefix("//") {
                let (comment, rest) = rest.split_once('\n').unwrap_or((rest, ""));
                self.comments.push(comment.trim());
                text = rest;
            } else if let Some(rest) = text.strip_prefix("/*") {
                text = rest.split_once("*/").map_or("", |(_, rest)| rest);
            } else {
                return text;
            }
        }
    }

    /// Whether the file at a path is built for a pod, and has calls to read.
    pub(super) fn is_read(&self, path: &str) -> bool {
        self.is_built()
            && !(self.is_generated() && GENERATED.iter().any(|part| path.contains(part)))
    }

    fn is_built(&self) -> bool {
        let mut constraints = self.comments.iter().filter_map(|comment| {
            (comment.strip_prefix("go:build ")).or(comment.strip_prefix("+build "))
        });
        !constraints.any(|tags| NOT_BUILT.contains(&tags.trim()))
    }

    fn is_generated(&self) -> bool {
        (self.comments.iter()).any(|comment| comment.starts_with("Code generated"))
    }
}

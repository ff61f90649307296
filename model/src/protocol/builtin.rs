//! The protocols that ship inside the library.

use rbacproof_source::Source;

use super::Protocol;

const BUILTIN: &[(&str, &str)] = &[
    ("fission", include_str!("../../protocols/fission.yaml")),
    (
        "fission-hardened",
        include_str!("../../protocols/fission-hardened.yaml"),
    ),
    (
        "fission-upstream",
        include_str!("../../protocols/fission-upstream.yaml"),
    ),
];

impl Protocol {
    /// The names of the built-in protocols.
    pub fn builtin_names() -> impl Iterator<Item = &'static str> {
        BUILTIN.iter().map(|(name, _)| *name)
    }

    /// The text of a built-in protocol, for [`Protocol::parse`].
    pub fn builtin_source(name: &str) -> Option<Source> {
        let (_, text) = BUILTIN.iter().find(|(known, _)| *known == name)?;
        Some(Source::new(format!("<built-in {name}>"), *text))
    }
}

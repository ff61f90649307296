//! Explains what rbacproof found: one report behind every output format.

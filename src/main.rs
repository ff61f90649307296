//! The `rbacproof` command.

fn main() {}

//! The checker against other ways of getting the same answer, on seeded random protocols.

#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::panic,
    reason = "a panic is how a test fails"
)]

mod agreement;
mod controllers;
mod fix;
mod frameworks;
mod naive;
mod parts;
mod random;
mod sparse;
mod spin;
mod verifier;
mod waking;

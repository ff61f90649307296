//! Checks the calls of a repository's programs against the manifests that install them.
//!
//! A [`Scanner`] reads each install form, pairs each program with the account that runs it, checks each
//! call as a protocol of one step and each task in its order, and decides the outcome.
//!
//! ```
//! use rbacproof_scan::Scanner;
//! use rbacproof_traces::Outcome;
//!
//! let root = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/scan");
//! let scanned = Scanner::default().repository(root.as_ref(), None, &[])?;
//! assert_eq!(scanned.answer.outcome(), Outcome::Failed);
//! # Ok::<(), rbacproof_source::Diagnostic>(())
//! ```

mod account;
mod calls;
mod causes;
mod checker;
mod commands;
mod companions;
mod edits;
mod form;
mod gitops;
mod grants;
mod launch;
mod order;
mod pairing;
mod places;
mod process;
mod programs;
mod protocol;
mod resources;
mod saved;
mod scanner;
mod variants;
mod witness;

pub use pairing::{Pair, Pairing, Unidentified};
pub use programs::{Programs, Scan, Site};
pub use protocol::{Call, When, draft};
pub use rbacproof_code::Libraries;
pub use rbacproof_install::Selection;
pub use scanner::{Scanned, Scanner};

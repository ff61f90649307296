//! Reads which calls the programs of a repository make. No manifest goes in, and [`Needs`] come out.
//!
//! ```no_run
//! use rbacproof_code::{Launch, Repository};
//!
//! let repository = Repository::read(".".as_ref())?;
//! for (number, program) in repository.programs().iter().enumerate() {
//!     let needs = repository.needs(number, &Launch::default());
//!     println!("{} makes {} calls", program.folder, needs.needs.len());
//! }
//! # Ok::<(), rbacproof_source::Diagnostic>(())
//! ```

mod clients;
mod go;
mod needs;

pub use clients::ForeignClient;
pub use go::Repository;
pub use needs::{Action, Gap, Launch, Need, Needs, Program, SOME_NAME, Scope, Target, When};

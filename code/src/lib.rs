//! Reads which calls the programs of a repository make. No manifest goes in, and [`Needs`] come out.
//!
//! ```no_run
//! use rbacproof_code::{Launch, Repository, Truth};
//!
//! let repository = Repository::read(".".as_ref())?;
//! for (number, program) in repository.programs().iter().enumerate() {
//!     let needs = repository.needs(number);
//!     let with_defaults = needs.conditions.evaluate(&Launch::default());
//!     let truths = needs.needs.iter().map(|need| with_defaults.truth(need.guard));
//!     let made = truths.filter(|truth| matches!(truth, Truth::Where(_)));
//!     println!("{} makes {} calls", program.folder, made.count());
//! }
//! # Ok::<(), rbacproof_source::Diagnostic>(())
//! ```

mod clients;
mod conditions;
mod go;
mod needs;
mod table;

pub use clients::ForeignClient;
pub use conditions::{Conditions, Evaluation, Formula, Formulas, Guard, Launch, Truth, Unknown};
pub use go::Repository;
pub use needs::{Action, Gap, Need, Needs, Program, SOME_NAME, Scope, Site, Target};

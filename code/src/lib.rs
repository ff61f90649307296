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
mod comments;
mod conditions;
mod flow;
mod go;
mod groups;
mod kubectl;
mod needs;
mod python;
mod repository;
mod rust;
mod table;
mod task;

pub use clients::ForeignClient;
pub use conditions::{
    Alternatives, Conditions, Evaluation, Formula, Formulas, Guard, Launch, NAMESPACE_FILE,
    NameExpression, Piece, Speller, SubjectId, Truth, Unknown,
};
pub use go::{Libraries, markers};
pub use needs::{Action, Gap, Grantee, Need, Needs, Program, SOME_NAME, Site, Subject, Target};
pub use repository::{Command, Repository};
pub use task::{Answers, Ending, Node, Task};

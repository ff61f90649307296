//! When a call is made. These types know no language.
//!
//! A *setting* is a value that is fixed for an install, such as a flag. A *term* is a setting, or
//! what is computed from settings: `len(--sources) > 0`. A *guard* is a formula over terms that
//! says when something may happen. Run-time data is not in it, since a test of data is true in some
//! run. A program's guards are built once, as one circuit, and each install then evaluates it.
//! A term whose value the install does not tell is an *unknown*. What remains of a guard is a
//! *formula* over the unknowns.

mod circuit;
mod formula;
mod launch;
mod names;
mod operation;
mod solve;
mod term;

pub(crate) use circuit::{Circuit, Test};
pub use circuit::{Conditions, Guard};
pub use formula::{Formula, Formulas, Unknown};
pub use launch::{Launch, NAMESPACE_FILE};
pub use names::{Alternatives, NameExpression, Piece, Speller, SubjectId};
pub(crate) use operation::{Operation, is_truthy};
pub use solve::{Evaluation, Truth};
pub(crate) use term::{Arity, Term, TermId, Terms, plain_key};

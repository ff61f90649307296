//! How far a check may go.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

/// The bound on states when none is given. It fits an ordinary CI runner.
pub const DEFAULT_MAX_STATES: usize = 10_000_000;

/// Goes with [`DEFAULT_MAX_STATES`], for models whose states are unusually large.
const DEFAULT_MAX_BYTES: usize = 3 << 30;

/// Searching this many states takes about as long as reading the input.
const WHOLE_STATES: usize = 30_000;

/// How to check.
#[derive(Clone)]
pub struct Options {
    /// Whether to leave out states that cannot change a verdict. On by default.
    pub reduction: bool,
    /// A model of up to this many states is searched whole, which gives the shortest
    /// counterexamples. A larger one is checked in parts, if `reduction` is on.
    pub whole_states: usize,
    /// Whether to try one run before the parts are searched. On by default. Tests of the parts turn it off, since it would hide their faults.
    pub first_run: bool,
    /// Whether to look for missing permissions. On by default.
    pub diagnosis: bool,
    /// Whether leftovers violate a property of their own.
    pub strict: bool,
    /// The most states in one search, or in all its parts together. If absent:
    /// [`DEFAULT_MAX_STATES`] in each, or about 3 GB of them.
    pub max_states: Option<usize>,
    /// When to give up.
    pub deadline: Option<Instant>,
    /// Set it, from any thread, to make the check give up.
    pub interrupt: Arc<AtomicBool>,
    /// Called now and then with the number of states in the current search.
    pub progress: Option<Arc<dyn Fn(usize) + Send + Sync>>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            reduction: true,
            whole_states: WHOLE_STATES,
            first_run: true,
            diagnosis: true,
            strict: false,
            max_states: None,
            deadline: None,
            interrupt: Arc::default(),
            progress: None,
        }
    }
}

impl Options {
    pub(crate) fn state_limit(&self) -> usize {
        // States are numbered with 32 bits.
        self.max_states
            .unwrap_or(DEFAULT_MAX_STATES)
            .min(u32::MAX as usize / 2)
    }

    /// Reports progress, and says whether a search of this size may go on.
    pub(crate) fn permit(&self, states: usize, bytes: usize) -> Result<(), Stop> {
        if let Some(progress) = &self.progress {
            progress(states);
        }
        let is_too_large = self.max_states.is_none() && bytes > DEFAULT_MAX_BYTES;
        let stop = self.should_stop().or(is_too_large.then_some(Stop::Memory));
        stop.map_or(Ok(()), Err)
    }

    /// Whether the deadline has passed, or the user has interrupted the check.
    pub(crate) fn should_stop(&self) -> Option<Stop> {
        let is_late = |deadline: &Instant| Instant::now() >= *deadline;
        let interrupt = self.interrupt.load(Ordering::Relaxed);
        (interrupt.then_some(Stop::Interrupt))
            .or(self.deadline.filter(is_late).map(|_| Stop::Timeout))
    }
}

/// Why a search ended before it had seen every state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// It reached this bound on states.
    States(usize),
    /// It reached the default bound on memory.
    Memory,
    /// It reached the deadline.
    Timeout,
    /// It was interrupted.
    Interrupt,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::States(limit) => write!(f, "the search reached its limit of {limit} states"),
            Self::Memory => write!(
                f,
                "the search reached its limit of {} GB of memory",
                DEFAULT_MAX_BYTES >> 30
            ),
            Self::Timeout => f.write_str("the search ran out of time"),
            Self::Interrupt => f.write_str("the search was interrupted"),
        }
    }
}

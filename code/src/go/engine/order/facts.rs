//! What a walk knows on one path, and what the libraries' helpers for errors make of it.

/// A walk that has more paths than this at one statement joins them, and forgets where they differ.
const MAX_PATHS: usize = 12;

/// Why an API call has failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reason {
    NotFound,
    AlreadyExists,
    /// A refusal, or a passing fault.
    Other,
}

/// What is known of a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Fact {
    /// Nothing, but it is no error of an API call.
    #[default]
    Unknown,
    /// Nothing, and it may be the error of an API call.
    Lost,
    /// `nil`, `false`, or another zero value.
    Zero,
    /// Any other value, such as `true` or an error of the program's own.
    Set,
    /// The error of an API call, or a slice or another error that holds it.
    Failure(Reason),
}

impl Fact {
    pub(super) fn of(holds: bool) -> Self {
        if holds { Self::Set } else { Self::Zero }
    }

    /// Whether it is true, or not zero.
    pub(super) fn is_set(self) -> Option<bool> {
        match self {
            Self::Unknown | Self::Lost => None,
            Self::Zero => Some(false),
            Self::Set | Self::Failure(_) => Some(true),
        }
    }

    pub(super) fn negated(self) -> Self {
        self.is_set()
            .map_or(Self::Unknown, |is_set| Self::of(!is_set))
    }

    pub(super) fn may_be_failure(self) -> bool {
        matches!(self, Self::Lost | Self::Failure(_))
    }

    pub(super) fn equals(self, other: Self) -> Self {
        match (self, other) {
            (Self::Zero, fact) | (fact, Self::Zero) => fact.negated(),
            (Self::Failure(_), _) | (_, Self::Failure(_)) => Self::Zero,
            _ => Self::Unknown,
        }
    }

    /// A value that has these parts, as far as errors go.
    pub(super) fn holding(parts: &[Self]) -> Self {
        if parts.iter().any(|it| it.may_be_failure()) {
            Self::Lost
        } else {
            Self::Unknown
        }
    }

    fn join(self, other: Self) -> Self {
        if self == other {
            self
        } else {
            Self::holding(&[self, other])
        }
    }
}

/// What a function or a method of a library gives. A receiver comes first among `given`.
pub(super) fn of_library(name: &str, given: &[Fact]) -> Fact {
    let failure = given.iter().copied().find(|it| it.may_be_failure());
    let first = given.first().copied().unwrap_or_default();
    let is = |reason| {
        first
            .is_set()
            .map_or(first, |_| Fact::of(first == Fact::Failure(reason)))
    };
    let ignoring = |reason| {
        if first == Fact::Failure(reason) {
            Fact::Zero
        } else {
            first
        }
    };
    match name {
        "IsNotFound" => is(Reason::NotFound),
        "IsAlreadyExists" => is(Reason::AlreadyExists),
        "IgnoreNotFound" => ignoring(Reason::NotFound),
        "IgnoreAlreadyExists" => ignoring(Reason::AlreadyExists),
        "IsZero" => first.negated(),
        "IsForbidden"
        | "IsInternalError"
        | "IsServerTimeout"
        | "IsServiceUnavailable"
        | "IsTimeout"
        | "IsTooManyRequests"
        | "As"
            if first == Fact::Failure(Reason::Other) =>
        {
            Fact::Unknown
        }
        _ if (name.starts_with("Is") || name == "HasStatusCause")
            && matches!(first, Fact::Zero | Fact::Failure(_)) =>
        {
            Fact::Zero
        }
        "Errorf" => failure.unwrap_or(Fact::Set),
        "Wrap" | "Wrapf" | "WithStack" | "WithMessage" | "WithMessagef" | "ErrorOrNil" => first,
        "append" | "Append" | "Combine" | "Join" | "NewAggregate" => {
            let is_zero = given.iter().all(|it| *it == Fact::Zero);
            failure.unwrap_or(if is_zero { Fact::Zero } else { Fact::Unknown })
        }
        "len" => first.negated().negated(),
        "TerminalError" => Fact::Zero,
        "Error" | "Sprintf" | "Sprint" => Fact::Unknown,
        _ => Fact::holding(given),
    }
}

/// A variable: the depth of its function's call, and its slot.
pub(super) type Variable = (usize, usize);

/// All that tells one path from another at the same statement.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Known {
    /// In the order of their variables, and without those that are [`Fact::Unknown`].
    pub variables: Vec<(Variable, Fact)>,
    /// The operands of the expressions that are being evaluated.
    pub operands: Vec<Fact>,
    /// Whether a worker has taken its item.
    pub has_item: bool,
    /// Whether an item has been put on a queue.
    pub is_requeued: bool,
    /// Whether an error has gone where the walk does not follow it.
    pub has_lost_error: bool,
}

impl Known {
    pub(super) fn get(&self, variable: Variable) -> Fact {
        let found = self.variables.iter().find(|(own, _)| *own == variable);
        found.map(|(_, fact)| *fact).unwrap_or_default()
    }

    pub(super) fn set(&mut self, variable: Variable, fact: Fact) {
        self.variables.retain(|(own, _)| *own != variable);
        if fact != Fact::Unknown {
            let position = self.variables.partition_point(|(own, _)| *own < variable);
            self.variables.insert(position, (variable, fact));
        }
    }

    pub(super) fn pop(&mut self) -> Fact {
        self.operands.pop().unwrap_or_default()
    }

    /// The last `count` operands.
    pub(super) fn take(&mut self, count: usize) -> Vec<Fact> {
        self.operands
            .split_off(self.operands.len().saturating_sub(count))
    }

    fn join(&mut self, other: &Self) {
        let all = Vec::from_iter(
            self.variables
                .iter()
                .chain(&other.variables)
                .map(|(variable, _)| *variable),
        );
        for variable in all {
            self.set(variable, self.get(variable).join(other.get(variable)));
        }
        for (own, other) in self.operands.iter_mut().zip(&other.operands) {
            *own = own.join(*other);
        }
        self.has_item |= other.has_item;
        self.has_lost_error |= other.has_lost_error || self.is_requeued != other.is_requeued;
        self.is_requeued &= other.is_requeued;
    }
}

/// One way to the present statement.
#[derive(Clone, Debug, Default)]
pub(super) struct Path {
    pub known: Known,
    /// The edges that lead here, each as a node and the number of its answer or outcome.
    pub edges: Vec<(usize, usize)>,
}

/// Makes one path of those that know the same, and of all if there are too many.
pub(super) fn merge(paths: &mut Vec<Path>) {
    for index in (1..paths.len()).rev() {
        if let Some(same) = (0..index).find(|it| paths[*it].known == paths[index].known) {
            let path = paths.remove(index);
            paths[same].edges.extend(path.edges);
        }
    }
    if paths.len() > MAX_PATHS {
        for path in paths.split_off(1) {
            paths[0].known.join(&path.known);
            paths[0].edges.extend(path.edges);
        }
    }
}

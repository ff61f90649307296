//! A call that was seen in a log or by the proxy, and the history of its attempts.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use jiff::Timestamp;
use rbacproof_model::{Address, Call, Verb};
use rbacproof_rbac::Request;

use crate::generated::{SOME, is_generated};

/// Labels to write or to select by. A write removes one that has no value.
pub(crate) type Labels = BTreeMap<String, Option<String>>;

/// The model's call, and who made it. It has a body only if it writes a role or binding.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Observed {
    /// The caller's number among the users that are learned.
    pub user: usize,
    pub call: Call,
    /// Whether it may change the annotations of a role or binding.
    pub annotates: bool,
    pub form: Form,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    Plain,
    DryRun,
    /// A verb that the model lacks, such as `impersonate`, or any verb on a URL. The call is a `get`
    /// in its place. The address of a URL has no resource, and the path as its name.
    Other(String),
}

impl Deref for Observed {
    type Target = Call;

    fn deref(&self) -> &Call {
        &self.call
    }
}

impl DerefMut for Observed {
    fn deref_mut(&mut self) -> &mut Call {
        &mut self.call
    }
}

impl Observed {
    pub(crate) fn new(user: usize, verb: &str, address: Address) -> Self {
        let known = Verb::from_name(verb).filter(|_| !address.resource.is_empty());
        Self {
            user,
            call: Call::new(known.unwrap_or(Verb::Get), address),
            annotates: false,
            form: known.map_or_else(|| Form::Other(verb.to_owned()), |_| Form::Plain),
        }
    }

    pub(crate) fn with_verb(&self, verb: Verb) -> Self {
        let mut other = self.clone();
        other.verb = verb;
        other
    }

    pub(crate) fn verb_name(&self) -> &str {
        match &self.form {
            Form::Other(verb) => verb,
            Form::Plain | Form::DryRun => self.verb.name(),
        }
    }

    pub(crate) fn creates(&self) -> bool {
        self.form == Form::Plain && self.call.creates()
    }

    pub(crate) fn stores(&self) -> bool {
        self.form == Form::Plain && self.call.stores()
    }

    pub(crate) fn removes(&self) -> bool {
        self.form == Form::Plain && self.call.removes()
    }

    /// Whether the call can take `object` away.
    pub(crate) fn takes_away(&self, object: &Address) -> bool {
        let target = &self.address;
        self.removes()
            && (target == object
                || (self.verb.is_on_collection() && target.named("").collects(object))
                || (target.is_namespace() && target.name == object.namespace))
    }

    pub(crate) fn changes_policy(&self) -> bool {
        (self.address.rbac_kind().is_some() && (self.stores() || self.removes()))
            || (self.address.is_namespace() && self.removes())
    }

    /// What the authorizer is asked. No grant can know a name that varies, so that is left out.
    pub(crate) fn request(&self) -> Request {
        let mut request = self.call.request();
        match &self.form {
            Form::Other(verb) if self.address.resource.is_empty() => {
                request = Request::url(verb, &self.address.name);
            }
            Form::Other(verb) => request.verb.clone_from(verb),
            Form::Plain | Form::DryRun => {}
        }
        if is_generated(&self.address) {
            request = request.named("").in_namespace(&self.address.namespace);
        }
        for part in [&mut request.name, &mut request.namespace] {
            if part == SOME {
                part.clear();
            }
        }
        request
    }

    /// Whether a program has reason to make the call again after this status.
    pub(crate) fn fails_with(&self, code: u16) -> bool {
        match code {
            404 => self.creates() || self.verb.is_on_collection(),
            409 => self.verb != Verb::Create,
            _ => code >= 400,
        }
    }
}

/// When the server received a call. The number, a place in the log, settles ties.
pub(crate) type Time = (Timestamp, u64);

/// From the first attempt at a call to the answer after which the program went on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Period {
    pub start: Time,
    pub end: Time,
}

/// What the server did with one request.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Answer {
    pub code: u16,
    /// When it was sent.
    pub time: Timestamp,
    /// Whether a RoleBinding allowed the request, so that its namespace is one that has a grant.
    pub is_granted_locally: bool,
}

/// All that is kept of the repeats of one call.
#[derive(Clone, Copy, Debug)]
pub(crate) struct History {
    pub first: Time,
    pub last: Time,
    /// The status of the first answer, if the log has it.
    pub code: Option<u16>,
    /// When it first succeeded.
    pub succeeded: Option<Time>,
    /// Whether it ever made an object.
    pub created: bool,
    /// When it first got an answer that calls for no retry.
    pub settled: Option<Time>,
    /// Whether the first answer was one that calls for a retry.
    pub was_retried: bool,
    pub is_granted_locally: bool,
    /// Whether this is the second place of a call that is listed twice.
    pub is_repeat: bool,
}

impl History {
    pub(crate) fn once(time: Time, code: Option<u16>) -> Self {
        Self {
            first: time,
            last: time,
            code,
            succeeded: code.is_some_and(|code| code < 400).then_some(time),
            created: code == Some(201),
            settled: Some(time),
            was_retried: false,
            is_granted_locally: false,
            is_repeat: false,
        }
    }

    pub(crate) fn answered(call: &Observed, time: Time, answer: Answer) -> Self {
        let was_retried = call.fails_with(answer.code);
        // A watch is answered for as long as it lasts, and nobody waits for its end.
        let end = if call.verb == Verb::Watch {
            time
        } else {
            time.max((answer.time, time.1))
        };
        Self {
            settled: (!was_retried).then_some(end),
            was_retried,
            is_granted_locally: answer.is_granted_locally,
            ..Self::once(time, Some(answer.code))
        }
    }

    pub(crate) fn period(&self) -> Period {
        Period {
            start: self.first,
            end: self.settled.unwrap_or(self.last),
        }
    }

    pub(crate) fn merge(&mut self, other: Self) {
        if other.first < self.first {
            (self.first, self.code) = (other.first, other.code);
            self.was_retried = other.was_retried;
        }
        self.last = self.last.max(other.last);
        self.succeeded = self.succeeded.into_iter().chain(other.succeeded).min();
        self.settled = self.settled.into_iter().chain(other.settled).min();
        self.created |= other.created;
        self.is_granted_locally |= other.is_granted_locally;
    }

    /// Whether the first answer was 404.
    pub(crate) fn missed(&self) -> bool {
        self.code == Some(404)
    }
}

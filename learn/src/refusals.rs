//! The API server's refusals in any log, and a protocol that asks for what they lacked.

mod admission;
mod cause;
mod event;
mod fold;
mod message;
mod stream;
mod subject;
mod unread;
mod wrapping;

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use indexmap::IndexMap;
use rbacproof_model::build::{Actor, Condition, Draft, On, OnError, Step, literal};
use rbacproof_rbac::{Catalog, MASTERS, Policy, Request, Rule, User};
use rbacproof_source::{Diagnostic, Source, ids, unreadable};

use cause::Cause;
use message::Reading;
use stream::{Flaw, Sign};
use unread::Mentions;
pub use unread::UnreadLines;

/// The most distinct refusals that are kept as they are. As many more are kept without their names
/// and namespaces, and the rest are only counted.
const MAX_EXACT: usize = 10_000;

/// The one user who may not review itself.
const ANONYMOUS: &str = "system:anonymous";

/// The distinct refusals in some logs.
///
/// ```
/// use rbacproof_learn::Refusals;
/// use rbacproof_rbac::{Catalog, Policy};
///
/// let log = r#"E0105 pods is forbidden: User "ann" cannot list resource "pods" in API group "" in the namespace "shop""#;
/// let mut refusals = Refusals::default();
/// refusals.scan("pod.log", log.as_bytes())?;
/// let judged = refusals.under(&Policy::bootstrap(), Catalog::shared());
/// assert_eq!(judged[0].needs[0].to_string(), "list pods in shop");
/// # Ok::<(), rbacproof_rbac::Diagnostic>(())
/// ```
#[derive(Debug, Default)]
pub struct Refusals {
    distinct: IndexMap<Cause, Sightings>,
    dropped: u64,
    unread: UnreadLines,
}

/// Where and how often a refusal is in the logs.
#[derive(Clone, Debug)]
pub struct Sightings {
    /// How many times.
    pub count: u64,
    /// The first log that has it.
    pub file: String,
    /// Its first line there.
    pub line: usize,
    /// The server's words there.
    pub message: String,
}

/// Refusals that have one cause, judged under a policy.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// Where the logs have them.
    pub sightings: Sightings,
    /// Who was refused. If absent: the message names nobody, or is not about a permission.
    pub user: Option<User>,
    /// The permissions that would have let the calls pass. If it `stands`, those still missing.
    pub needs: Vec<Request>,
    /// Whether they are needed in order to grant them.
    pub is_escalation: bool,
    /// Whether the policy would refuse the call again, or the refusal does not come from RBAC.
    pub stands: bool,
    /// What else the reader should know.
    pub note: Option<String>,
}

impl Refusals {
    /// Reads files, plain or gzip, and for `-` standard input.
    ///
    /// # Errors
    ///
    /// If one cannot be read, is empty, or is not text.
    pub fn read(paths: &[PathBuf]) -> Result<Self, Diagnostic> {
        let mut refusals = Self::default();
        for path in paths {
            if path.as_os_str() == "-" {
                refusals.scan(Source::STDIN, io::stdin().lock())?;
            } else {
                let name = path.display().to_string();
                let file = File::open(path).map_err(|error| unreadable(&name, &error))?;
                refusals.scan(&name, file)?;
            }
        }
        Ok(refusals)
    }

    /// Adds the refusals in one stream, which reports call `name`.
    ///
    /// # Errors
    ///
    /// If it cannot be read, is empty, or is not text.
    pub fn scan(&mut self, name: &str, input: impl Read) -> Result<(), Diagnostic> {
        let mut mentions = Mentions::default();
        let scanned = stream::for_each_hit(input, |hit| {
            match hit.sign {
                Sign::Mention => mentions.note(hit),
                Sign::Start => match message::parse(hit) {
                    Reading::Nothing => {}
                    Reading::Garbled => mentions.garbled(hit.line),
                    Reading::Found(found) => {
                        mentions.understood(&found.lines);
                        if found.is_partial {
                            mentions.garbled(hit.line);
                        }
                        for (cause, message) in found.causes {
                            self.add(cause, message, name, hit.line);
                        }
                    }
                },
            }
            self.unread.extend(name, mentions.settled(hit.line));
        });
        self.unread.extend(name, mentions.settled(usize::MAX));
        scanned.map_err(|flaw| match flaw {
            Flaw::Io(error) => unreadable(name, &error),
            Flaw::Empty => Diagnostic::error(format!("`{name}` is empty, so there is no log to read"))
                .help("see whether the command that wrote it failed"),
            Flaw::Binary { line } => Diagnostic::error(format!("`{name}` is not text: line {line} holds binary data"))
                .help("unpack an archive first; if it is a log with NUL bytes or in two encodings, pass it through `tr -d '\\000'`"),
        })
    }

    fn add(&mut self, mut cause: Cause, message: String, file: &str, line: usize) {
        if self.distinct.len() >= MAX_EXACT && !self.distinct.contains_key(&cause) {
            cause.widen();
        }
        if let Some(known) = self.distinct.get_mut(&cause) {
            known.count += 1;
        } else if self.distinct.len() < 2 * MAX_EXACT {
            let file = file.to_owned();
            self.distinct.insert(
                cause,
                Sightings {
                    count: 1,
                    file,
                    line,
                    message,
                },
            );
        } else {
            self.dropped += 1;
        }
    }

    /// The lines that speak of a refusal and were not understood.
    pub fn unread(&self) -> &UnreadLines {
        &self.unread
    }

    /// Says so if there were too many distinct refusals to keep.
    pub fn overflow(&self) -> Option<Diagnostic> {
        (self.dropped > 0).then(|| {
            let message = format!(
                "the log has too many distinct refusals, and {} were left out",
                self.dropped
            );
            Diagnostic::warning(ids::TOO_MANY_REFUSALS, message)
                .help("filter the log by user or by time")
        })
    }

    /// The refusals that stand under `policy`, and then those that it allows. The `catalog` gives
    /// the resource where a message names a kind.
    pub fn under(&self, policy: &Policy, catalog: &Catalog) -> Vec<Refusal> {
        fold::all(&self.distinct, policy, catalog)
    }
}

impl Refusal {
    /// A protocol in which each user needs what it was refused, if any refusal of that kind stands.
    ///
    /// A log shows neither the order of calls nor their bodies, so each step is an access review.
    pub fn draft(refusals: &[Self]) -> Option<Draft> {
        let mut steps: IndexMap<&User, Vec<Step>> = IndexMap::new();
        for refusal in refusals.iter().filter(|refusal| refusal.stands) {
            if let Some(user) = &refusal.user {
                steps.entry(user).or_default().extend(refusal.reviews(user));
            }
        }
        let mut draft = Draft::new("refused");
        let mut done = Vec::new();
        for (user, steps) in steps {
            let mut actor = Actor::new(&literal(user.name())).with_task("calls", steps);
            let implied = User::named(user.name());
            let groups = user
                .groups()
                .iter()
                .filter(|it| !implied.groups().contains(it));
            actor.groups = groups.map(|group| literal(group)).collect();
            if user.name() == ANONYMOUS {
                (actor.user, actor.groups) = ("admin".to_owned(), vec![MASTERS.to_owned()]);
            }
            let name = user.service_account().map_or(user.name(), |(_, name)| name);
            done.push(Condition::done(&draft.add_actor(name, actor), "calls"));
        }
        draft
            .goals
            .push(("allowed".to_owned(), Condition::all(&done)));
        (!done.is_empty()).then_some(draft)
    }

    fn reviews(&self, user: &User) -> impl Iterator<Item = Step> {
        let Sightings { file, line, .. } = &self.sightings;
        let other = (user.name() == ANONYMOUS).then_some(ANONYMOUS);
        let by_namespace = self.needs.chunk_by(|a, b| a.namespace == b.namespace);
        by_namespace.map(move |needs| {
            let rules = Vec::from_iter(needs.iter().map(rule));
            let review = Step::review(other, &literal(&needs[0].namespace), &rules);
            let review = review.fails_on(On::Denied).on_error(OnError::Abort);
            review.noting(format!("{file}:{line}"))
        })
    }
}

fn rule(request: &Request) -> Rule {
    let mut request = request.clone();
    let Request {
        verb,
        api_group,
        resource,
        name,
        url,
        ..
    } = &mut request;
    for text in [verb, api_group, resource, name, url] {
        *text = literal(text);
    }
    request.to_rule()
}

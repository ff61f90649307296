//! Reads one refusal from the server's own words.

use std::ops::RangeInclusive;

use rbacproof_rbac::{GROUP, Kind, Request, Rule, User};
use regex::Captures;

use super::cause::{Cause, Escalation};
use super::stream::{Hit, newlines};
use super::subject::{Subject, subject};
use super::wrapping::{joined, part, pattern, plain, without_outer_quote};
use super::{admission, event};

/// Room for a refusal with the longest names, escaped several times.
const MAX_MESSAGE: usize = 1500;
/// Room for `resource.group "name" is forbidden: `.
const MAX_SUBJECT: usize = 600;

pattern!(WEBHOOK, r"admission webhook <q><word>+<q> $");
pattern!(
    UNAUTHORIZED,
    concat!(
        r"^(?:forbidden: )?User <q>([^\n\r]+?)<q> cannot (<word>+) (?:path <q>(<word>+)<q>|resource <q>(<word>+)<q> ",
        r"in API group <q>(?:(<word>+)<q>)? (?:at the cluster scope|in the namespace <q>(<word>+)<q>))"
    )
);
pattern!(
    ESCALATION,
    r"^forbidden: user <q>([^\n\r]+?)<q> \(groups=\[([^\]]*)\]\) is attempting to grant RBAC permissions not currently held:"
);
pattern!(
    /// What is left of those two messages when they cannot be read whole.
    REMAINS,
    concat!(
        r"^forbidden: [Uu]ser\b|^[^\n]*(?:in API group|attempting to grant|",
        r"cannot (?:get|list|watch|create|update|patch|delete) (?:resou|path))"
    )
);
pattern!(RULE, r"^[\s\\]*\{((?:APIGroups|NonResourceURLs):[^{}]*)\}");
pattern!(
    /// A rule that is cut off, or is behind an unknown margin.
    FURTHER_RULE,
    r"^[\r\n]*[^\r\n]*\{(?:API|NonRes)"
);
pattern!(BROKEN_WORD, r#"[^"'”’,\r\n][\r\n]|[\r\n][a-z0-9./-]"#);
pattern!(LIST, r"([A-Za-z]+):\[([^\]]*)\]");
pattern!(ITEM, r"<q>(?:(<word>(?:<word>|\x20|'\w)*)<q>)?");

/// What there is at a hit.
pub(super) enum Reading {
    /// No refusal starts here.
    Nothing,
    /// A refusal that is cut off or reworded.
    Garbled,
    Found(Found),
}

pub(super) struct Found {
    /// Each with the server's words.
    pub causes: Vec<(Cause, String)>,
    /// The lines of the log that it takes up.
    pub lines: RangeInclusive<usize>,
    /// Whether it goes on with rules that could not be read.
    pub is_partial: bool,
}

pub(super) fn parse(hit: &Hit) -> Reading {
    let text = plain(hit.after(MAX_MESSAGE));
    if text.starts_with("decision") {
        let cause = event::of(hit).and_then(|it| event::without_message(&it));
        return cause.map_or(Reading::Nothing, |it| {
            Reading::Found(found(hit, ["", ""], vec![it]))
        });
    } else if text.trim_end() == "forbidden:" {
        // The next hit has the rest, or else this is a mere mention.
        return Reading::Nothing;
    }
    let before = plain(hit.before(MAX_SUBJECT));
    if text.starts_with("denied") {
        return WEBHOOK.find(&before).map_or(Reading::Nothing, |webhook| {
            let subject = Subject {
                words: webhook.as_str(),
                ..Subject::default()
            };
            admitted(hit, &subject, &text)
        });
    }
    let subject = subject(&before).unwrap_or_default();
    if let Some(parts) = UNAUTHORIZED.captures(&text) {
        unauthorized(hit, &subject, &parts)
    } else if let Some(parts) = ESCALATION.captures(&text) {
        escalation(hit, &subject, &parts)
    } else if REMAINS.is_match(&text) {
        Reading::Garbled
    } else if subject.resource.is_empty() {
        Reading::Nothing
    } else if text.starts_with("User") {
        Reading::Garbled
    } else {
        admitted(hit, &subject, &text)
    }
}

/// `words` are those that it takes up before the hit, and from the hit on.
fn found(hit: &Hit, words: [&str; 2], causes: Vec<(Cause, String)>) -> Found {
    let [above, below] = words.map(|it| newlines(it.as_bytes()));
    Found {
        causes,
        lines: hit.line.saturating_sub(above)..=hit.line + below,
        is_partial: false,
    }
}

fn admitted(hit: &Hit, subject: &Subject, text: &str) -> Reading {
    match admission::causes(hit, subject, text) {
        causes if causes.is_empty() => Reading::Nothing,
        causes => Reading::Found(found(hit, [subject.words, ""], causes)),
    }
}

fn unauthorized(hit: &Hit, subject: &Subject, parts: &Captures) -> Reading {
    let part = |index| part(parts, index);
    let request = match part(3) {
        "" => Request::resource(part(2), part(5), part(4))
            .named(subject.name)
            .in_namespace(part(6)),
        path => Request::url(part(2), path),
    };
    let cause = Cause::Unauthorized(event::user(part(1), event::of(hit).as_ref()), request);
    let words = [subject.words, without_outer_quote(part(0))];
    Reading::Found(found(hit, words, vec![(cause, joined(words))]))
}

fn escalation(hit: &Hit, subject: &Subject, parts: &Captures) -> Reading {
    let whole = plain(hit.after(usize::MAX));
    let (rules, rest) = rules(whole.get(parts[0].len()..).unwrap_or_default());
    if rules.is_empty() {
        return Reading::Garbled;
    }
    let event = event::of(hit).unwrap_or_default();
    let resource = subject.resource.strip_suffix(GROUP);
    let cause = Cause::Escalation(Escalation {
        user: User::new(&parts[1], items(&parts[2])),
        kind: resource.and_then(|it| Kind::from_resource(it.strip_suffix('.')?)),
        name: subject.name.to_owned(),
        namespace: event["objectRef"]["namespace"].as_str().map(str::to_owned),
        rules,
    });
    let causes = vec![(cause, joined([subject.words, &parts[0]]))];
    Reading::Found(Found {
        is_partial: FURTHER_RULE.is_match(rest),
        ..found(
            hit,
            [subject.words, &whole[..whole.len() - rest.len()]],
            causes,
        )
    })
}

/// The rules that follow one another at the start of `text`, as Go prints them, and the text after them.
fn rules(mut text: &str) -> (Vec<Rule>, &str) {
    let mut rules = Vec::new();
    while let Some(found) = RULE.captures(text) {
        let mut rule = Rule::default();
        for list in LIST.captures_iter(&found[1]) {
            let field = match &list[1] {
                "APIGroups" => &mut rule.api_groups,
                "Resources" => &mut rule.resources,
                "ResourceNames" => &mut rule.resource_names,
                "NonResourceURLs" => &mut rule.non_resource_urls,
                "Verbs" => &mut rule.verbs,
                _ => return (rules, text),
            };
            field.extend(items(&list[2]).map(str::to_owned));
        }
        // A line that breaks inside a word would turn it into another.
        if rule.verbs.is_empty() || BROKEN_WORD.is_match(&found[1]) {
            break;
        }
        rules.push(rule);
        text = &text[found[0].len()..];
    }
    (rules, text)
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    ITEM.captures_iter(list).map(|parts| part(&parts, 1))
}

//! The `+kubebuilder:rbac` comments, from which controller-gen writes a role.

use rbacproof_rbac::Rule;

const MARKER: &str = "+kubebuilder:rbac:";

pub(super) fn are_in(text: &str) -> bool {
    text.contains(MARKER)
}

/// What follows [`MARKER`], if a line is such a comment.
fn arguments(line: &str) -> Option<&str> {
    line.trim()
        .strip_prefix("//")?
        .trim_start()
        .strip_prefix(MARKER)
}

/// The values of an argument, which are written `a;b` or `{a,b}`.
fn values(arguments: &str, key: &str) -> Vec<String> {
    let Some((_, rest)) = arguments.split_once(&format!("{key}=")) else {
        return Vec::new();
    };
    let list = match rest.strip_prefix('{') {
        Some(inner) => inner.split('}').next(),
        None => rest.split(',').next(),
    };
    list.unwrap_or_default()
        .split([';', ','])
        .map(|it| it.trim().trim_matches('"').to_owned())
        .collect()
}

/// The rules that the markers of a file ask for.
pub fn rules(text: &str) -> impl Iterator<Item = Rule> {
    text.lines().filter_map(arguments).map(rule_of)
}

fn rule_of(arguments: &str) -> Rule {
    let list = |key| values(arguments, key);
    Rule {
        api_groups: list("groups")
            .into_iter()
            .map(|group| {
                if group == "core" {
                    String::new()
                } else {
                    group
                }
            })
            .collect(),
        resources: list("resources"),
        resource_names: list("resourceNames"),
        non_resource_urls: list("urls"),
        verbs: list("verbs"),
    }
}

fn namespace(line: &str) -> Option<String> {
    values(arguments(line)?, "namespace").pop()
}

/// A file with a rule's verbs added to its marker for just that resource, if it has one for this kind of role.
pub fn with_verbs(text: &str, rule: &Rule, is_for_role: bool) -> Option<String> {
    let is_it = |line: &&str| {
        let own = arguments(line).map(|it| Rule {
            verbs: rule.verbs.clone(),
            ..rule_of(it)
        });
        own.as_ref() == Some(rule) && namespace(line).is_some() == is_for_role
    };
    let line = text.lines().find(is_it)?;
    let verbs = format!("verbs={}", values(line, "verbs").join(";"));
    let new = line.replacen(&verbs, &format!("{verbs};{}", rule.verbs.join(";")), 1);
    (new != line).then(|| text.replacen(line, &new, 1))
}

/// The marker for a rule.
pub fn of_rule(rule: &Rule) -> String {
    let lists = [
        ("groups", &rule.api_groups),
        ("resources", &rule.resources),
        ("resourceNames", &rule.resource_names),
        ("urls", &rule.non_resource_urls),
        ("verbs", &rule.verbs),
    ];
    let written = lists
        .iter()
        .filter(|(_, list)| !list.is_empty())
        .map(|(key, list)| {
            let items = list
                .iter()
                .map(|it| if it.is_empty() { "\"\"" } else { it });
            format!("{key}={}", Vec::from_iter(items).join(";"))
        });
    format!("// {MARKER}{}", Vec::from_iter(written).join(","))
}

/// A file with the marker for a rule below its last one that is for the same kind of role: a Role, or else a ClusterRole.
pub fn with_rule(text: &str, rule: &Rule, is_for_role: bool) -> Option<String> {
    let mut lines = Vec::from_iter(text.split_inclusive('\n'));

    let last = lines.iter().rposition(|line| {
        line.ends_with('\n')
            && arguments(line).is_some()
            && namespace(line).is_some() == is_for_role
    })?;
    let (start, end) = (
        lines[last].split(MARKER).next()?,
        &lines[last][lines[last].trim_end().len()..],
    );
    let namespace = String::from_iter(namespace(lines[last]).map(|it| format!(",namespace={it}")));
    let new = format!(
        "{start}{}{namespace}{end}",
        of_rule(rule).trim_start_matches(['/', ' '])
    );
    lines.insert(last + 1, &new);
    Some(lines.concat())
}

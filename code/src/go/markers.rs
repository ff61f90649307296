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
    text.lines().filter_map(arguments).map(|it| Rule {
        api_groups: values(it, "groups")
            .into_iter()
            .map(|group| {
                if group == "core" {
                    String::new()
                } else {
                    group
                }
            })
            .collect(),
        resources: values(it, "resources"),
        resource_names: values(it, "resourceNames"),
        non_resource_urls: values(it, "urls"),
        verbs: values(it, "verbs"),
    })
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
    let namespace = |line: &str| arguments(line).map(|it| values(it, "namespace").pop());
    let last = lines.iter().rposition(|line| {
        line.ends_with('\n') && namespace(line).is_some_and(|it| it.is_some() == is_for_role)
    })?;
    let (start, end) = (
        lines[last].split(MARKER).next()?,
        &lines[last][lines[last].trim_end().len()..],
    );
    let namespace = String::from_iter(namespace(lines[last])?.map(|it| format!(",namespace={it}")));
    let new = format!(
        "{start}{}{namespace}{end}",
        of_rule(rule).trim_start_matches(['/', ' '])
    );
    lines.insert(last + 1, &new);
    Some(lines.concat())
}

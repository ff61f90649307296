//! The plural of a kind that no definition gives.

/// What a kind's plural may be, the likeliest first.
pub fn plurals(kind: &str) -> [String; 4] {
    let kind = kind.to_lowercase();
    let usual = match kind.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        // `Endpoints` and `SecurityContextConstraints` are plurals already.
        _ if kind
            .strip_suffix('s')
            .is_some_and(|stem| !stem.ends_with(['a', 'i', 'o', 's', 'u'])) =>
        {
            kind.clone()
        }
        _ if ["s", "x", "ch", "sh"].iter().any(|end| kind.ends_with(end)) => format!("{kind}es"),
        _ => format!("{kind}s"),
    };
    [usual, format!("{kind}s"), format!("{kind}es"), kind]
}

//! "Did you mean…?" for any name that was not found.

/// The known name that `typed` most likely stands for.
pub fn closest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST: usize = 200;
    let simple =
        |name: &str| name.trim().chars().take(LONGEST).collect::<String>().to_lowercase().replace([' ', '-'], "_");
    let typed = simple(typed);
    let distance = |name: &str| {
        let name = simple(name);
        let edits = strsim::osa_distance(&typed, &name);
        let allowed = typed.chars().count().max(name.chars().count()).div_ceil(3).min(3);
        let begins = typed.len().min(name.len()) >= 3 && (name.starts_with(&typed) || typed.starts_with(&name));
        if edits <= allowed && edits < typed.chars().count() { Some(edits) } else { begins.then_some(4) }
    };
    known
        .into_iter()
        .filter_map(|name| Some((distance(name)?, name)))
        .min_by_key(|(edits, _)| *edits)
        .map(|(_, name)| name)
}

/// A sentence to follow "There is no …": the likely name, or else the names that there are.
pub fn suggest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 15;
    let known: Vec<&str> = known.into_iter().collect();
    match closest(typed, known.iter().copied()) {
        Some(name) => format!(" Did you mean \"{name}\"?"),
        None if known.is_empty() => String::new(),
        None if known.len() > LISTED => {
            format!(" Choose from {} and {} more.", known[..LISTED].join(", "), known.len() - LISTED)
        }
        None => format!(" Choose from {}.", known.join(", ")),
    }
}

//! Names that are nearly the same: "Did you mean…?", finding one in another letter case, and numbering one that is
//! taken.

use std::collections::{HashMap, HashSet};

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

/// What two names have in common that differ only in letter case or in the spaces around them.
pub fn loose(name: &str) -> String {
    name.trim().to_lowercase()
}

/// For each wanted name, the position of the known one that is the same. Failing that, it is the only one that
/// differs just in letter case or outer spaces, unless another of the wanted names could be it too.
pub fn same_names<'a>(wanted: impl IntoIterator<Item = &'a str>, known: &[&str]) -> Vec<Option<usize>> {
    let wanted: Vec<&str> = wanted.into_iter().collect();
    let exact: HashMap<&str, usize> = known.iter().copied().zip(0..).collect();
    let mut places: Vec<Option<usize>> = wanted.iter().map(|name| exact.get(name).copied()).collect();
    if places.iter().all(Option::is_some) {
        return places;
    }
    let taken: HashSet<usize> = places.iter().flatten().copied().collect();
    let mut groups = HashMap::<String, [Vec<usize>; 2]>::new();
    for (at, name) in wanted.iter().enumerate().filter(|(at, _)| places[*at].is_none()) {
        groups.entry(loose(name)).or_default()[0].push(at);
    }
    for (at, name) in known.iter().enumerate().filter(|(at, _)| !taken.contains(at)) {
        groups.entry(loose(name)).or_default()[1].push(at);
    }
    for [wanted, known] in groups.values() {
        if let ([wanted], [known]) = (&wanted[..], &known[..]) {
            places[*wanted] = Some(*known);
        }
    }
    places
}

/// `base`, or `base_2` and so on if that is taken.
pub fn free_name(base: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{base}_{number}"));
    std::iter::once(base.to_owned()).chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
}

pub fn no_column<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    format!("There is no column \"{name}\".{}", suggest(name, known))
}

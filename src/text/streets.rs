//! How alike the names of two streets or places are.

use super::lists::{ADDRESS_WORDS, STREET_TYPES};
use super::postal::key;

/// The share of letters that need no edit, if at least seven in ten do not.
pub fn spelt_alike(a: &str, b: &str) -> f64 {
    let length = a.chars().count().max(b.chars().count());
    let share = if a == b {
        1.0
    } else if length > 100 {
        0.0
    } else {
        1.0 - strsim::osa_distance(a, b) as f64 / length as f64
    };
    if share >= 0.7 { share } else { 0.0 }
}

/// Another number, direction or sort of street is another street, however alike the two look.
pub fn streets_likeness(a: &str, b: &str) -> f64 {
    const ORDINALS: &str = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth";
    let parts = |street: &str| {
        let (mut parts, count) = (<[String; 4]>::default(), street.split(' ').count());
        for (at, word) in street.split(' ').enumerate() {
            let ordinal =
                ORDINALS.split(' ').position(|own| own.eq_ignore_ascii_case(word)).map(|at| (at + 1).to_string());
            let word = ordinal.as_deref().unwrap_or(word);
            let sorts = [
                word.starts_with(|first: char| first.is_ascii_digit()),
                count > 2 && ADDRESS_WORDS.standard(word).is_some(),
                at > 0 && STREET_TYPES.standard(word).is_some(),
                true,
            ];
            let sort = sorts.iter().position(|is_it| *is_it).unwrap_or_default();
            parts[sort] += &if sort == 0 { word.chars().filter(char::is_ascii_digit).collect() } else { key(word) };
        }
        parts
    };
    let ([number, direction, sort, name], other) = (parts(a), parts(b));
    let agree = |a: &str, b: &str| if a == b { 1.0 } else { 0.92 * f64::from(a.is_empty() || b.is_empty()) };
    // Mill is not Hill, and North Main is not Main.
    let is_other = name.chars().next() != other[3].chars().next() || !direction.is_empty() && direction != other[1];
    let name = if is_other { 0.0 } else { spelt_alike(&name, &other[3]) };
    let by_parts = f64::from(number == other[0] && name > 0.0)
        * agree(&direction, &other[1])
        * agree(&sort, &other[2])
        * (1.0 + name)
        / 2.0;
    // "Main Stret" has no sort of street that is known.
    let is_slip = || {
        number == other[0]
            && direction == other[1]
            && sort.is_empty()
            && a.len() < 100
            && strsim::osa_distance(&key(a), &key(b)) == 1
    };
    if key(a) == key(b) {
        1.0
    } else if by_parts == 0.0 && is_slip() {
        0.9
    } else {
        by_parts
    }
}

//! Masks a value that has been written as text, so that it comes out the same from a column of any type.

use super::characters::Masker;
use super::{Chance, Unfit, formats};

/// The sign, and the digits before and after the point.
fn number_parts(text: &str) -> Option<(bool, &str, &str)> {
    let digits = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let is_number = !whole.is_empty()
        && !digits.ends_with('.')
        && whole.bytes().chain(fraction.bytes()).all(|sign| sign.is_ascii_digit());
    is_number.then_some((digits.len() < text.len(), whole, fraction))
}

/// What decides which types hold a number, and how they spell it. A masked number has the same.
fn class_of(text: &str) -> Option<impl PartialEq + use<>> {
    let (is_negative, whole, fraction) = number_parts(text)?;
    let starts_with_0 = whole.starts_with('0') && (whole.len() > 1 || !fraction.is_empty() || is_negative);
    let size = whole.parse::<u128>().unwrap_or(u128::MAX).saturating_sub(is_negative.into());
    let widths = [7, 8, 15, 16, 31, 32, 63, 64]
        .into_iter()
        .filter(|bits| size >> bits > 0 && fraction.is_empty() && !starts_with_0)
        .count();
    Some((starts_with_0, widths, fraction.ends_with('0')))
}

/// The result is one that `fits`.
pub fn mask(
    text: &str,
    masker: &mut Masker,
    chance: &mut Chance,
    fits: impl Fn(&str) -> bool,
) -> Result<String, Unfit> {
    match number_parts(text).filter(|_| masker.pattern.is_plain()) {
        Some((_, _, fraction)) => {
            let plain = if fraction.is_empty() { text } else { text.trim_end_matches('0').trim_end_matches('.') };
            let (class, zeros) = (class_of(plain), &text[plain.len()..]);
            Ok(masker.mask(plain, chance, |masked| class_of(masked) == class && fits(masked))? + zeros)
        }
        None if masker.pattern.is_plain() && formats::is_guid(text) => formats::guid(text, chance),
        None => masker.mask(text, chance, |masked| fits(masked) && formats::is_guid(masked) <= formats::is_guid(text)),
    }
}

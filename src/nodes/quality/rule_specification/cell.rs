//! The test in one cell of a decision table.

use std::cmp::Ordering::{self, *};

pub const EQUAL: &[Ordering] = &[Equal];
pub const AT_LEAST: &[Ordering] = &[Greater, Equal];
pub const AT_MOST: &[Ordering] = &[Less, Equal];

#[derive(Debug, PartialEq)]
pub enum Choice<'a> {
    Blank,
    /// How a row's value may stand to this one.
    Compare(&'static [Ordering], &'a str),
    /// With both ends.
    Between(&'a str, &'a str),
    /// A text, and whether anything may stand before and after it.
    Like(&'a str, [bool; 2]),
    /// The column of a dictionary.
    In(&'a str),
}

/// A value passes if it meets any of the choices, or with `is_negated` none.
#[derive(Debug, PartialEq)]
pub struct Test<'a> {
    pub is_negated: bool,
    pub choices: Vec<Choice<'a>>,
}

fn after<'a>(text: &'a str, start: &str) -> Option<&'a str> {
    text.split_at_checked(start.len()).filter(|(own, _)| own.eq_ignore_ascii_case(start)).map(|(_, rest)| rest.trim())
}

fn value(text: &str) -> Result<&str, &'static str> {
    match text.trim().strip_prefix('"') {
        Some(rest) => rest.strip_suffix('"').ok_or("A quote is not closed."),
        None => Some(text.trim()).filter(|text| !text.is_empty()).ok_or("A value is missing."),
    }
}

fn choice(text: &str) -> Result<Choice<'_>, &'static str> {
    let text = text.trim();
    if ["blank", "null"].iter().any(|word| word.eq_ignore_ascii_case(text)) {
        return Ok(Choice::Blank);
    }
    if let Some(name) = after(text, "in [").and_then(|rest| rest.strip_suffix(']')) {
        return Ok(Choice::In(name));
    }
    let operators = [("<=", AT_MOST), (">=", AT_LEAST), ("<", &[Less]), (">", &[Greater]), ("==", EQUAL), ("=", EQUAL)];
    if let Some((operator, rest)) =
        operators.into_iter().find_map(|(spelt, operator)| Some((operator, after(text, spelt)?)))
    {
        return Ok(Choice::Compare(operator, value(rest)?));
    }
    match text.split_once("..").filter(|(low, _)| low.matches('"').count() % 2 == 0) {
        Some((low, high)) => Ok(Choice::Between(value(low)?, value(high)?)),
        None if text.trim_matches('*') != text => {
            Ok(Choice::Like(value(text.trim_matches('*'))?, [text.starts_with('*'), text.ends_with('*')]))
        }
        None => Ok(Choice::Compare(EQUAL, value(text)?)),
    }
}

impl<'a> Test<'a> {
    /// An empty cell, or a dash, tests nothing.
    pub fn read(text: &'a str) -> Result<Option<Self>, &'static str> {
        let text = text.trim();
        if ["", "-"].contains(&text) {
            return Ok(None);
        }
        let rest = ["not ", "!=", "<>"].into_iter().find_map(|start| after(text, start));
        let mut is_quoted = false;
        let parts = rest.unwrap_or(text).split(|sign| {
            is_quoted ^= sign == '"';
            sign == ',' && !is_quoted
        });
        Ok(Some(Self { is_negated: rest.is_some(), choices: parts.map(choice).collect::<Result<_, _>>()? }))
    }
}

/// As in 1,000, which may be one number or two.
pub fn has_comma_in_number(text: &str) -> bool {
    text.as_bytes().windows(3).any(|three| matches!(three, [b'0'..=b'9', b',', b'0'..=b'9']))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

        #[test]
        fn what_is_quoted_is_a_value(values in prop::collection::vec("(not |null|in \\[|[-<>=*,.\\] aé1]){0,5}", 1..4)) {
            let text = values.iter().map(|value| format!("\"{value}\"")).collect::<Vec<_>>().join(", ");
            let choices = values.iter().map(|value| Choice::Compare(EQUAL, value)).collect();
            prop_assert_eq!(Test::read(&text), Ok(Some(Test { is_negated: false, choices })));
        }
    }
}

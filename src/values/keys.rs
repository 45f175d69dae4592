//! How values compare when they are matched, grouped or sorted.

use std::collections::HashMap;
use std::sync::LazyLock;

use icu_collator::CollatorBorrowed;
use icu_collator::options::{CollatorOptions, Strength};
use polars::prelude::*;

use super::convert::{Rules, convert};
use super::{Type, Values, parse};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Comparison {
    pub ignore_case: bool,
    pub trim: bool,
}

impl Comparison {
    fn apply(self, text: &str) -> std::borrow::Cow<'_, str> {
        let text = if self.trim { parse::trim(text) } else { text };
        // Upper case first, so that ß meets SS and both Greek sigmas meet.
        if self.ignore_case { text.to_uppercase().to_lowercase().into() } else { text.into() }
    }
}

static DICTIONARY: LazyLock<CollatorBorrowed<'static>> = LazyLock::new(|| {
    let mut options = CollatorOptions::default();
    options.strength = Some(Strength::Tertiary);
    CollatorBorrowed::try_new(Default::default(), options).expect("the root collation is compiled in")
});

/// Dictionary order. Only equal text is equal.
pub fn compare_text(a: &str, b: &str) -> std::cmp::Ordering {
    DICTIONARY.compare(a, b).then_with(|| a.cmp(b))
}

/// A column-wise kernel as a Polars expression.
pub fn mapped(
    value: Expr,
    from: Type,
    to: Type,
    kernel: impl Fn(Values) -> PolarsResult<Values> + Send + Sync + 'static,
) -> Expr {
    value.map(
        move |column| Ok(kernel(Values::new(&column, from))?.into_column(column.name().clone())),
        move |_, field| Ok(Field::new(field.name().clone(), to.polars())),
    )
}

/// A key in a wider type. Where even that cannot hold it, it is NULL, because nothing of that type equals it.
pub fn widened(value: Expr, from: Type, to: Type) -> Expr {
    if from.polars() == to.polars() {
        return value;
    }
    mapped(value, from, to, move |values| {
        let converted = convert(&values, to, Rules::LOSSLESS)?;
        let mut sound = vec![true; values.len()];
        converted.faults.iter().for_each(|(row, _)| sound[*row] = false);
        converted.values.only_where(&sound)
    })
}

/// Equal exactly where two values count as the same key.
pub fn match_key(value: Expr, kind: Type, comparison: Comparison) -> Expr {
    match kind {
        Type::Text { .. } if comparison != Comparison::default() => mapped(value, kind, Type::TEXT, move |values| {
            Values::from_cells(Type::TEXT, values.texts()?.iter().map(|text| Some(comparison.apply(text?))))
        }),
        Type::DatetimeOffset(_) => {
            mapped(value, kind, Type::INTEGER, |values| Values::from_cells(Type::INTEGER, values.micros()?.iter()))
        }
        _ => value,
    }
}

/// Sorts as the values should.
pub fn sort_key(value: Expr, kind: Type, comparison: Comparison, ordinal: bool) -> Expr {
    let key = match_key(value, kind, comparison);
    if kind.is_text() && !ordinal { dictionary_key(key) } else { key }
}

const BYTES: Type = Type::Binary { length: None };

/// Bytes in dictionary order: the collation key, a zero, then the text itself.
pub fn dictionary_key(text: Expr) -> Expr {
    mapped(text, Type::TEXT, BYTES, |values| {
        let mut known: HashMap<&str, Vec<u8>> = HashMap::new();
        let keys = values.texts()?.iter().map(|text| {
            let key = known.entry(text?).or_insert_with_key(|text| {
                let mut key = Vec::new();
                let Ok(()) = DICTIONARY.write_sort_key_to(text, &mut key);
                key.push(0);
                key.extend(text.bytes());
                key
            });
            Some(key.clone())
        });
        Values::from_cells(BYTES, keys)
    })
}

/// The text inside a [`dictionary_key`].
pub fn text_of_dictionary_key(keys: &Values) -> PolarsResult<Values> {
    let texts = keys.series.binary()?.iter().map(|key| {
        let key = key?;
        Some(String::from_utf8_lossy(&key[memchr::memchr(0, key)? + 1..]))
    });
    Values::from_cells(Type::TEXT, texts)
}

//! The dates that stand in for those which some systems store for "none" and "for ever".

use std::collections::HashSet;

use crate::nodes::Counter;
use crate::nodes::prelude::*;
use crate::values::format::Cells;
use crate::values::{Collector, Computed, Scalar, calendar};

#[derive(Default, Deserialize, JsonSchema)]
pub struct DateReplacements {
    /// The date for empty text and the year 0000, as in `00000000`. `NULL` is NULL. If this is not set, they are row errors.
    #[schemars(title = "For the year 0000", extend("vendor" = ["MinDateReplacement"], "section" = "Impossible dates", "placeholder" = "An error, or 1970-01-01, or NULL"))]
    min_date: Option<Literal>,
    /// The date for any value in the year 9999, even `99991399`.
    #[schemars(title = "For the year 9999", extend("vendor" = ["MaxDateReplacement"], "section" = "Impossible dates", "placeholder" = "As it is, or 2099-12-31, or NULL"))]
    max_date: Option<Literal>,
    /// The date for any other value that is none, such as `20230229`.
    #[schemars(title = "For any other", extend("vendor" = ["InvalidDateReplacement"], "section" = "Impossible dates", "placeholder" = "An error, or 1970-01-02, or NULL"))]
    invalid_date: Option<Literal>,
}

/// The three in that order, each with a count of its uses.
pub struct Replacer([Option<(Scalar<'static>, Counter)>; 3]);

impl DateReplacements {
    /// For one column that becomes a date. `None` if nothing is set.
    pub fn replacer(&self, context: &mut Context, column: &str) -> Result<Option<Replacer>, Diagnostic> {
        let (all, mut replacer) = (
            [("min_date", &self.min_date), ("max_date", &self.max_date), ("invalid_date", &self.invalid_date)],
            Replacer([None, None, None]),
        );
        for ((property, given), place) in all.into_iter().zip(&mut replacer.0) {
            let Some(text) = given else { continue };
            let value = if text.eq_ignore_ascii_case("null") {
                Scalar::Null
            } else {
                text.read(Type::Date, property)?.first()?
            };
            let end = format!("of \"{column}\" became {}.", &**text);
            *place = Some((
                value,
                context
                    .tally(move |values| Diagnostic::note(format!("{} {end}", counted(values, "value"))).at(property)),
            ));
        }
        Ok(replacer.0.iter().any(Option::is_some).then_some(replacer))
    }
}

impl Replacer {
    /// `dates` is what a conversion has made of `original`.
    pub fn mend(&self, original: &Values, dates: Computed) -> PolarsResult<Computed> {
        let (texts, cells) = (original.shown()?, Cells::new(&dates.values)?);
        let mut faulty: HashSet<usize> = dates.faults.iter().map(|(row, _)| *row).collect();
        let mut mended = Collector::new(Type::Date, texts.len());
        for (row, text) in texts.texts()?.iter().enumerate() {
            let (date, is_faulty) = (cells.scalar(row), faulty.contains(&row));
            let case = text.map(str::trim).and_then(|text| match is_faulty {
                false => (!date.is_null() && calendar::civil(date.digits() as i64).0 == 9999).then_some(1),
                true if text.is_empty()
                    || text.starts_with("0000")
                    || text.bytes().all(|byte| b"0./- ".contains(&byte)) =>
                {
                    Some(0)
                }
                true => Some(if text.starts_with("9999") { 1 } else { 2 }),
            });
            let replacement = case.and_then(|case| self.0[case].as_ref());
            if let Some((_, uses)) = replacement {
                uses.add(1);
                faulty.remove(&row);
            }
            mended.push(replacement.map_or(&date, |(value, _)| value));
        }
        Ok(Computed {
            values: mended.finish()?,
            faults: dates.faults.into_iter().filter(|(row, _)| faulty.contains(row)).collect(),
        })
    }
}

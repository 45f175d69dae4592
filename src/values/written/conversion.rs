//! A conversion that knows how its text is spelt. Where no spelling applies, it is a cast.

use polars::prelude::PolarsResult;

use super::amount::{self, DecimalMark};
use super::{DateFormat, NumberFormat, any_moment, iso};
use crate::values::calendar::{MICROS_PER_DAY, OLE_EPOCH};
use crate::values::convert::{self, Rules};
use crate::values::format::{Cells, quoted};
use crate::values::parse::{self, DateOrder, Moment, Number};
use crate::values::{Computed, Fault, Field, Type, Values, code, compute};

/// The years 1910 to 2149. Outside them, 2023 and 202403 are far likelier to be a year and a month.
const LIKELY_DAY_NUMBERS: std::ops::Range<i64> = 3654..91_313;

#[derive(Clone, Debug, Default)]
pub struct Spelling {
    /// A date is read with the first that fits, and written with the first.
    pub date_formats: Vec<DateFormat>,
    pub number_format: Option<NumberFormat>,
    pub decimal_mark: Option<DecimalMark>,
    /// Only plain integers and ISO 8601 are read.
    pub iso_only: bool,
    /// Completes a year of one or three digits.
    pub this_year: u32,
}

impl Spelling {
    /// Every cast, and a date to a number.
    pub fn allows(&self, from: Type, to: Type) -> bool {
        let by_format = !self.date_formats.is_empty()
            && (from.is_temporal() && to.is_number() || from.is_number() && to.is_temporal());
        convert::allowed(from, to) || from.has_date() && to.is_number() || by_format
    }

    /// Why a column that its source has read already can no longer be read in this spelling.
    pub fn comes_too_late(&self, from: &Field, to: Type, order: Option<DateOrder>) -> Option<&'static str> {
        let is_swapped = match &self.date_formats[..] {
            [] => order.is_some_and(|wanted| from.read_in.iter().any(|read| *read != wanted)),
            formats => formats.iter().all(|format| format.contradicts(&from.read_in)),
        };
        if self.decimal_mark == Some(DecimalMark::Comma)
            && from.kind.scale() == 3
            && !from.read_with_comma
            && to.is_number()
        {
            Some(
                "was read with a decimal point already, so 1.200 is no longer 1200. Make it text in its source's types, or if that was right, give it the decimal mark \".\".",
            )
        } else {
            let reason = "was read as dates already, with day and month the other way round. Make it text in its source's types.";
            (from.kind.has_date() && to.has_date() && is_swapped).then_some(reason)
        }
    }

    pub fn convert(&self, values: &Values, to: Type, rules: Rules) -> PolarsResult<Computed> {
        let from = values.kind;
        let as_text = match (self.date_formats.first(), &self.number_format) {
            _ if to.is_temporal() && (from.is_text() || from.is_number() && self.is_read_as_text(from, rules)) => {
                return self.read_moments(values, to, rules);
            }
            _ if from.is_text() && to.is_number() => {
                compute(Type::TEXT, values.texts()?.iter(), |text| match self.iso_only {
                    true => Ok(iso::integer(text).ok_or_else(|| unread(text, "a plain whole number"))?),
                    false => Ok(amount::read(text, self.decimal_mark, matches!(to, Type::Integer(_)))?),
                })?
            }
            _ if from.is_text() && to == Type::Boolean => compute(Type::TEXT, values.texts()?.iter(), |text| {
                Ok(match &*parse::trim(text).to_ascii_lowercase() {
                    "yes" | "y" | "t" | "on" => "true",
                    "no" | "n" | "f" | "off" => "false",
                    _ => text,
                })
            })?,
            (Some(format), _) if from.is_temporal() && !to.is_temporal() => {
                let cells = Cells::new(values)?;
                let moments = (0..values.len()).map(|row| Some(cells.scalar(row)).filter(|value| !value.is_null()));
                let written = moments.map(|value| {
                    value.map(|value| value.on_the_clock(from)).map(|(micros, offset)| format.write(micros, offset))
                });
                Values::from_cells(Type::TEXT, written)?.into()
            }
            (_, Some(format)) if from.is_number() => {
                let (cells, mark) = (Cells::new(values)?, self.decimal_mark.unwrap_or(DecimalMark::Point));
                let numbers = (0..values.len())
                    .map(|row| Number::of(&Some(cells.scalar(row)).filter(|value| !value.is_null())?, from));
                Values::from_cells(Type::TEXT, numbers.map(|number| Some(format.write(number?, mark))))?.into()
            }
            _ if from.is_number() && to.is_text() && self.decimal_mark == Some(DecimalMark::Comma) => {
                return convert::convert(values, to, rules)?.then(|values| {
                    Ok(Values::from_cells(to, values.texts()?.iter().map(|text| Some(text?.replace('.', ","))))?.into())
                });
            }
            _ => return convert::convert(values, to, rules),
        };
        as_text.then(|text| convert::convert(text, to, rules))
    }

    /// A source takes 20240131 for an integer. SSIS takes every number for a count of days.
    fn is_read_as_text(&self, from: Type, rules: Rules) -> bool {
        !self.date_formats.is_empty()
            || self.iso_only
            || matches!(from, Type::Integer(_)) && rules.surplus != convert::Surplus::Ssis
    }

    fn read_moments(&self, values: &Values, to: Type, rules: Rules) -> PolarsResult<Computed> {
        let texts = if values.kind.is_text() { values.clone() } else { values.shown()? };
        let read = |text: &str| match &self.date_formats[..] {
            _ if self.iso_only => {
                let moment =
                    iso::moment(text, to.has_date()).ok_or_else(|| unread(text, "a date or time in ISO 8601"))?;
                Ok(Moment { offset: moment.offset.filter(|_| matches!(to, Type::DatetimeOffset(_))), ..moment })
            }
            [] => match text.parse::<i64>() {
                Ok(days) if !values.kind.is_text() && days.unsigned_abs() < 10_000_000 => {
                    let day = Moment { date: Some(OLE_EPOCH + days * MICROS_PER_DAY), ..Moment::default() };
                    let unlikely =
                        || unread(text, "a likely day number of a spreadsheet. Give its format, such as YYYYMM");
                    LIKELY_DAY_NUMBERS.contains(&days).then_some(day).ok_or_else(unlikely)
                }
                _ => any_moment(text, rules.date_order),
            },
            [first, others @ ..] => first
                .read(text, self.this_year)
                .or_else(|fault| others.iter().find_map(|other| other.read(text, self.this_year).ok()).ok_or(fault)),
        };
        compute(to, texts.texts()?.iter(), |text| {
            let moment = read(text)?;
            // A cast would give it today's date, and so another result tomorrow.
            if to.has_date() && moment.date.is_none() && rules.surplus != convert::Surplus::Ssis {
                return Err(unread(text, "a date").into());
            }
            convert::from_moment(moment, to, rules, || quoted(text))
        })
    }
}

fn unread(text: &str, wanted: &str) -> Fault {
    Fault::new(code::CANNOT_CONVERT, format!("{} is not {wanted}", quoted(text)))
}

//! Any type to any other, with a fault for each value that does not fit.

mod moments;
mod numbers;
mod texts;

use polars::prelude::PolarsResult;

use super::format::{Cells, quoted};
use super::parse::DateOrder;
use super::{Computed, Fault, Miss, Outcome, Scalar, Type, Values, code, compute, nested, parse};
pub use moments::stored as from_moment;

/// What happens to decimal places that the new type has no room for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Surplus {
    /// Nobody asked to lose them, so it is a fault.
    Refuse,
    /// A cast asked for it: round half away from zero.
    Round,
    /// A cast asked for it: cut, or round to even for an integer, as SSIS does.
    Ssis,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rules {
    pub surplus: Surplus,
    pub date_order: Option<DateOrder>,
    /// The moment whose date a bare time takes.
    pub now: i64,
}

impl Rules {
    pub const LOSSLESS: Self = Self { surplus: Surplus::Refuse, date_order: None, now: 0 };
}

pub fn allowed(from: Type, to: Type) -> bool {
    use Type::*;
    match (from, to) {
        _ if from == to => true,
        (Empty | Text { .. }, _) | (_, Text { .. }) => true,
        (Nested(_), _) => from.common(to) == Some(to),
        (Boolean, _) => to.is_number(),
        (Integer(_), Binary { .. }) | (Binary { .. }, Integer(_) | Guid | Binary { .. }) | (Guid, Binary { .. }) => {
            true
        }
        (Datetime(super::Stamp::Ole), _) if to.is_number() => true,
        _ if from.is_number() => to.is_number() || to == Boolean || to.has_date(),
        _ => from.is_temporal() && to.is_temporal(),
    }
}

/// Converts a column. The pair of types must be [`allowed`].
pub fn convert(values: &Values, to: Type, rules: Rules) -> PolarsResult<Computed> {
    use Type::*;
    match (values.kind, to) {
        (from, _) if from == to => Ok(values.clone().into()),
        (Empty, _) => Ok(Values::nulls(to, values.len()).into()),
        (Text { .. }, Type::TEXT) | (Nested(_), Nested(_)) => {
            Ok(Values { series: values.series.clone(), kind: to }.into())
        }
        // SSIS's text is UTF-16, and a cast shows that.
        (Text { .. }, Binary { .. }) => compute(to, values.texts()?.iter(), |text| {
            texts::fit_bytes(text.encode_utf16().flat_map(u16::to_le_bytes).collect(), to)
        }),
        (Text { .. }, _) => from_text(values.texts()?.iter(), to, rules),
        (_, Text { .. }) => texts::to_text(values, to, rules.surplus),
        (_, Binary { .. }) | (Binary { .. }, _) => texts::with_bytes(values, to),
        (Boolean, _) => {
            let flags = values.booleans()?.iter().map(|flag| flag.map(|flag| -i64::from(flag)));
            convert(&Values::from_cells(Type::INTEGER, flags)?, to, rules)
        }
        (_, Boolean) => compute(to, values.floats()?.iter(), |number| Ok(number != 0.0)),
        (from, _) if from.is_temporal() || to.is_temporal() => moments::convert(values, to, rules),
        _ => numbers::convert(values, to, rules.surplus),
    }
}

/// As [`convert`], for one value.
pub fn scalar<'a>(value: &'a Scalar, from: Type, to: Type, rules: Rules) -> Outcome<Scalar<'a>> {
    match (value, from.exact().and(to.exact()).and_then(|_| parse::Number::of(value, from))) {
        (Scalar::Null, _) => Ok(Scalar::Null),
        _ if from == to => Ok(value.borrowed()),
        (_, Some(number)) => numbers::fit_exact(number, to, rules.surplus, || value.describe(from))
            .map(Scalar::from)
            .map_err(|miss| miss.map(Scalar::from)),
        (Scalar::Text(text), _) if from.is_text() && to.is_text() => {
            texts::fit_text(text, to).map(Scalar::from).map_err(|miss| miss.map(Scalar::from))
        }
        _ => {
            let Computed { values, mut faults } = convert(&value.column(from)?, to, rules)?;
            let value = values.first()?;
            faults.pop().map_or(Ok(value.clone()), |(_, fault)| Err(Miss { fault, kept: Some(value) }))
        }
    }
}

/// Reads a column of text as a type.
pub fn from_text<'a>(cells: impl Iterator<Item = Option<&'a str>>, to: Type, rules: Rules) -> PolarsResult<Computed> {
    let misfit = |text: &str| not_a(&quoted(text), to);
    match to {
        Type::Empty => compute(to, cells, |text| Err::<&str, _>(misfit(text).into())),
        Type::TEXT => Ok(Values::from_cells(to, cells)?.into()),
        Type::Text { .. } => compute(to, cells, |text| texts::fit_text(text, to)),
        Type::Nested(_) => compute(to, cells, |text| Ok(nested::parse(text).ok_or_else(|| misfit(text))?)),
        Type::Guid => compute(to, cells, |text| Ok(texts::guid(text).ok_or_else(|| misfit(text))?)),
        Type::Binary { .. } => {
            compute(to, cells, |text| texts::fit_bytes(parse::hexadecimal(text).ok_or_else(|| misfit(text))?, to))
        }
        Type::Boolean => compute(to, cells, |text| {
            let number = || {
                let digits = parse::number(text)?.digits;
                (rules.surplus != Surplus::Refuse || matches!(parse::trim(text), "0" | "1" | "-1"))
                    .then_some(digits != 0)
            };
            Ok(parse::boolean(text).or_else(number).ok_or_else(|| misfit(text))?)
        }),
        _ if to.is_number() => numbers::from_text(cells, to, rules.surplus),
        _ => moments::from_text(cells, to, rules),
    }
}

/// One value from its text, as a column of one row.
pub fn single(text: &str, to: Type) -> Result<Values, String> {
    let read = from_text(std::iter::once(Some(text)), to, Rules::LOSSLESS).map_err(|error| error.to_string())?;
    match read.faults.into_iter().next() {
        Some((_, fault)) => Err(fault.message),
        None => Ok(read.values),
    }
}

fn not_a(shown: &str, to: Type) -> Fault {
    let wanted = match to {
        Type::Integer(_) => "a whole number",
        Type::Boolean => "true or false",
        Type::Date => "a valid date",
        Type::Time(_) => "a valid time",
        Type::Guid => "a GUID",
        Type::Nested(_) => "JSON",
        Type::Binary { .. } => "hexadecimal bytes",
        _ if to.is_number() => "a number",
        _ if to.has_date() => "a valid date and time",
        _ => "empty",
    };
    Fault::new(code::CANNOT_CONVERT, format!("{shown} is not {wanted}"))
}

fn out_of_range(shown: &str, to: Type) -> Fault {
    Fault::new(code::CONVERSION_OVERFLOW, format!("{shown} is out of range for {to}"))
}

/// Numbers each value, so that a kernel can show the original in its message.
fn with_rows<T>(cells: impl Iterator<Item = Option<T>>) -> impl Iterator<Item = Option<(usize, T)>> {
    cells.enumerate().map(|(row, cell)| Some((row, cell?)))
}

fn describe(values: &Values, row: usize) -> String {
    let one = Values { series: values.series.slice(row as i64, 1), kind: values.kind };
    Cells::new(&one).map(|cells| cells.describe(0)).unwrap_or_default()
}

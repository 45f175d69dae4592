//! A value on its way between a script and a column.

use crate::values::convert::{self, Rules};
use crate::values::decimal::{MAX_DIGITS, Rounding};
use crate::values::format::Cells;
use crate::values::parse::{self, Number};
use crate::values::{Fault, Miss, Outcome, Places, Scalar, Type, Values, code};

#[derive(Clone, Debug)]
pub struct Value {
    pub scalar: Scalar<'static>,
    pub kind: Type,
}

impl Default for Value {
    fn default() -> Self {
        Self { scalar: Scalar::Null, kind: Type::Empty }
    }
}

impl Value {
    pub fn new(scalar: impl Into<Scalar<'static>>, kind: Type) -> Self {
        Self { scalar: scalar.into(), kind }
    }

    pub fn text(text: &str) -> Self {
        Self::new(text.to_owned(), Type::TEXT)
    }

    pub fn first_of(values: &Values) -> Self {
        Self { scalar: values.first().unwrap_or_default(), kind: values.kind }
    }

    /// Its type has room for 18 digits before the point, or for as many as it has.
    pub fn decimal(digits: i128, scale: u8) -> Self {
        let length = digits.unsigned_abs().checked_ilog10().unwrap_or(0) as u8 + 1;
        Self::new(digits, Type::decimal(length.saturating_sub(scale).max(18), scale, Places::Fixed))
    }

    /// `None` if it has more digits than a decimal holds.
    pub fn of_number(number: Number) -> Option<Self> {
        let scale = u8::try_from(number.scale.max(0)).ok().filter(|scale| *scale <= MAX_DIGITS)?;
        let scaled = number.at_scale(scale.into(), Rounding::HalfAway).filter(|scaled| scaled.exact)?;
        Some(Self::decimal(scaled.digits, scale)).filter(|value| value.kind.holds(scaled.digits))
    }

    /// A date, a time or both from ISO text, unless that would lose something.
    pub fn of_moment(text: &str) -> Option<Self> {
        let moment = parse::moment(text, None)?;
        let kind = match (moment.date, moment.time, moment.offset) {
            (Some(_), _, Some(_)) => Type::DatetimeOffset(None),
            (Some(_), Some(_), None) => Type::DATETIME,
            (Some(_), None, None) => Type::Date,
            (None, _, offset) => offset.is_none().then_some(Type::Time(None))?,
        };
        Some(Self::new(convert::from_moment(moment, kind, Rules::LOSSLESS, String::new).ok()?, kind))
    }

    /// As a file would have it. NULL is empty.
    pub fn shown(&self) -> String {
        let cells = self.scalar.column(self.kind).and_then(|values| Cells::new(&values));
        cells.ok().and_then(|cells| cells.text(0)).unwrap_or_default()
    }

    /// As a column of that type holds it. Unlike a cast, this makes no number of a flag and no date of a number.
    pub fn fitted(self, to: Type) -> Outcome<Scalar<'static>> {
        let (from, is_bytes) = (self.kind, |kind| matches!(kind, Type::Binary { .. }));
        let misfit =
            |why: &str| Err(Fault::new(code::CANNOT_CONVERT, format!("{} {why}", self.scalar.describe(from))).into());
        match to {
            _ if matches!(self.scalar, Scalar::Float(float) if !float.is_finite()) => {
                misfit("is not a number that a column holds")
            }
            _ if self.scalar.is_null() || from == to => Ok(self.scalar),
            Type::Empty => misfit("needs a type, and the input has no values to show one. Declare the column"),
            Type::Nested(_) if to != Type::JSON => misfit("changes a list or a struct. Declare the column as json"),
            Type::Text { .. } if !from.is_text() && !is_bytes(from) => Self::text(&self.shown()).fitted(to),
            _ if from.common(to).is_some() || from.is_text() && !is_bytes(to) => {
                let converted = convert::scalar(&self.scalar, from, to, Rules::LOSSLESS);
                converted.map(Scalar::into_owned).map_err(|miss: Miss<Scalar>| miss.map(Scalar::into_owned))
            }
            _ => misfit(&format!("does not fit a column of the type {to}")),
        }
    }

    /// A decimal parameter has the places of its value.
    pub fn for_parameter(&self, name: &str, kind: Type) -> Result<Values, String> {
        let own = || parse::number(&self.shown()).and_then(Self::of_number).map(|own| own.kind.scale());
        let kind = match kind {
            Type::Decimal(exact) => Type::decimal(MAX_DIGITS, own().unwrap_or(0).max(exact.scale), Places::Fixed),
            other => other,
        };
        let scalar =
            self.clone().fitted(kind).map_err(|miss| format!("@{name} cannot be set: {}", miss.fault.message))?;
        scalar.column(kind).map_err(|error| error.to_string())
    }
}

//! One value by itself, and a column that is built one value at a time.

use std::borrow::Cow;

use polars::prelude::*;

use super::format::Cells;
use super::{Type, Values, calendar, decimal};

/// A value without its type, which travels beside it.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Scalar<'a> {
    #[default]
    Null,
    Flag(bool),
    /// An integer, a decimal without its point, or the microseconds of a date or time, packed if it has an offset.
    Digits(i128),
    Float(f64),
    Text(Cow<'a, str>),
    Bytes(Cow<'a, [u8]>),
}

macro_rules! scalar_from {
    ($($from:ty => $variant:ident),*) => {$(
        impl<'a> From<$from> for Scalar<'a> {
            fn from(value: $from) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

scalar_from!(bool => Flag, u32 => Digits, i64 => Digits, i128 => Digits, f64 => Float);
scalar_from!(&'a str => Text, String => Text, Cow<'a, str> => Text, &'a [u8] => Bytes, Vec<u8> => Bytes);

impl From<usize> for Scalar<'_> {
    fn from(count: usize) -> Self {
        Self::Digits(count as i128)
    }
}

impl<T: Into<Self>> From<Option<T>> for Scalar<'_> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

/// The accessors give a blank for NULL, so that a kernel need not ask first.
impl Scalar<'_> {
    /// 0, empty text, false, or the first moment that the type holds.
    pub fn zero(kind: Type) -> Scalar<'static> {
        let first_day = |year| calendar::midnight(year, 1, 1).unwrap_or_default();
        match kind {
            Type::Empty | Type::Nested(_) => Scalar::Null,
            Type::Boolean => false.into(),
            Type::Float | Type::Single => 0.0.into(),
            Type::Text { .. } => "".into(),
            Type::Guid => "{00000000-0000-0000-0000-000000000000}".into(),
            Type::Binary { .. } => Vec::new().into(),
            Type::Date => first_day(1).into(),
            Type::Datetime(stamp) => first_day(stamp.first_year()).into(),
            Type::DatetimeOffset(_) => calendar::pack_offset(first_day(1), 0).into(),
            Type::Integer(_) | Type::Decimal(_) | Type::Time(_) => Scalar::Digits(0),
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_true(&self) -> bool {
        matches!(self, Self::Flag(true))
    }

    pub fn digits(&self) -> i128 {
        if let Self::Digits(digits) = self { *digits } else { 0 }
    }

    /// Any number, as the nearest float.
    pub fn float(&self, kind: Type) -> f64 {
        if let Self::Float(float) = self { *float } else { decimal::to_float(self.digits(), kind.scale()) }
    }

    pub fn text(&self) -> &str {
        if let Self::Text(text) = self { text } else { "" }
    }

    /// Bytes, or text as UTF-8.
    pub fn bytes(&self) -> &[u8] {
        if let Self::Bytes(bytes) = self { bytes } else { self.text().as_bytes() }
    }

    /// What the clock showed, in microseconds, and its offset from UTC in minutes.
    pub fn on_the_clock(&self, kind: Type) -> (i64, i32) {
        match kind {
            Type::DatetimeOffset(_) => {
                (calendar::local_micros(self.digits()), calendar::unpack_offset(self.digits()).1)
            }
            _ => (self.digits() as i64, 0),
        }
    }

    /// Microseconds since 1970, in UTC if there is an offset.
    pub fn instant(&self, kind: Type) -> i64 {
        let (local, minutes) = self.on_the_clock(kind);
        local - i64::from(minutes) * calendar::MICROS_PER_MINUTE
    }

    pub fn borrowed(&self) -> Scalar<'_> {
        match self {
            Self::Text(text) => Scalar::Text(Cow::Borrowed(text)),
            Self::Bytes(bytes) => Scalar::Bytes(Cow::Borrowed(bytes)),
            plain => plain.clone(),
        }
    }

    pub fn into_owned(self) -> Scalar<'static> {
        match self {
            Self::Null => Scalar::Null,
            Self::Flag(flag) => flag.into(),
            Self::Digits(digits) => digits.into(),
            Self::Float(float) => float.into(),
            Self::Text(text) => text.into_owned().into(),
            Self::Bytes(bytes) => bytes.into_owned().into(),
        }
    }

    /// A column of this one value.
    pub fn column(&self, kind: Type) -> PolarsResult<Values> {
        let mut collector = Collector::new(kind, 1);
        collector.push(self);
        collector.finish()
    }

    /// The value as a message shows it.
    pub fn describe(&self, kind: Type) -> String {
        self.column(kind).and_then(|values| Cells::new(&values)).map(|cells| cells.describe(0)).unwrap_or_default()
    }
}

impl Values {
    pub fn first(&self) -> PolarsResult<Scalar<'static>> {
        Ok(Cells::new(self)?.scalar(0).into_owned())
    }
}

pub struct Collector {
    kind: Type,
    builder: Builder,
}

enum Builder {
    Booleans(BooleanChunkedBuilder),
    Narrow(PrimitiveChunkedBuilder<Int64Type>),
    Wide(PrimitiveChunkedBuilder<Int128Type>),
    Floats(PrimitiveChunkedBuilder<Float64Type>),
    Texts(StringChunkedBuilder),
    Bytes(BinaryChunkedBuilder),
}

impl Collector {
    pub fn new(kind: Type, rows: usize) -> Self {
        let name = PlSmallStr::EMPTY;
        let builder = match kind.polars() {
            DataType::Boolean => Builder::Booleans(BooleanChunkedBuilder::new(name, rows)),
            DataType::Int128 | DataType::Decimal(..) => Builder::Wide(PrimitiveChunkedBuilder::new(name, rows)),
            DataType::Float64 => Builder::Floats(PrimitiveChunkedBuilder::new(name, rows)),
            DataType::String => Builder::Texts(StringChunkedBuilder::new(name, rows)),
            DataType::Binary => Builder::Bytes(BinaryChunkedBuilder::new(name, rows)),
            _ => Builder::Narrow(PrimitiveChunkedBuilder::new(name, rows)),
        };
        Self { kind, builder }
    }

    #[inline(always)]
    pub fn push(&mut self, value: &Scalar) {
        let value = Some(value).filter(|value| !value.is_null());
        match &mut self.builder {
            Builder::Booleans(builder) => builder.append_option(value.map(Scalar::is_true)),
            Builder::Narrow(builder) => builder.append_option(value.map(|value| value.digits() as i64)),
            Builder::Wide(builder) => builder.append_option(value.map(Scalar::digits)),
            Builder::Floats(builder) => builder.append_option(value.map(|value| value.float(self.kind))),
            Builder::Texts(builder) => builder.append_option(value.map(Scalar::text)),
            Builder::Bytes(builder) => builder.append_option(value.map(Scalar::bytes)),
        }
    }

    pub fn finish(self) -> PolarsResult<Values> {
        let plain = match self.builder {
            Builder::Booleans(builder) => builder.finish().into_series(),
            Builder::Narrow(builder) => builder.finish().into_series(),
            Builder::Wide(builder) => builder.finish().into_series(),
            Builder::Floats(builder) => builder.finish().into_series(),
            Builder::Texts(builder) => builder.finish().into_series(),
            Builder::Bytes(builder) => builder.finish().into_series(),
        };
        Values::from_plain(plain, self.kind)
    }
}

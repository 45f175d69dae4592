//! Flumen's column types. They say more than Polars' own: a range, a length, how many digits to show.

use encoding_rs::Encoding;
use polars::prelude::{DataType, TimeUnit};

use super::decimal::{MAX_DIGITS, power_of_ten};
use super::nested::Nesting;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// A bare NULL, or a column with no values. It fits any type.
    Empty,
    Boolean,
    Integer(Width),
    Decimal(Decimal),
    Float,
    /// `DT_R4`: held in 64 bits, rounded to 32.
    Single,
    /// With a code page, the length counts that page's bytes.
    Text {
        length: Option<u32>,
        code_page: Option<u16>,
    },
    Guid,
    Binary {
        length: Option<u32>,
    },
    Date,
    /// The number is how many digits of a second it keeps, where a type says so.
    Time(Option<u8>),
    Datetime(Stamp),
    DatetimeOffset(Option<u8>),
    Nested(&'static Nesting),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Width {
    pub bytes: u8,
    pub signed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Decimal {
    pub precision: u8,
    pub scale: u8,
    pub places: Places,
}

/// Where a decimal comes from, which decides its range and whether it shows trailing zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Places {
    Fixed,
    /// Read from text that had no trailing zeros, so it is written without them.
    Trimmed,
    /// The result of a division: already rounded, and written without trailing zeros.
    Quotient,
    /// `DT_CY`.
    Currency,
    /// `DT_DECIMAL`, with a 96-bit magnitude.
    Ole,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stamp {
    Plain,
    /// `DT_DBTIMESTAMP2`.
    Scaled(u8),
    /// `DT_DBTIMESTAMP`.
    Milliseconds,
    /// `DT_DATE`.
    Ole,
    /// `DT_FILETIME`.
    File,
}

impl Width {
    pub const I4: Self = Self { bytes: 4, signed: true };
    pub const I8: Self = Self { bytes: 8, signed: true };
    pub const UI8: Self = Self { bytes: 8, signed: false };

    pub fn holds(self, value: i128) -> bool {
        let bits = u32::from(self.bytes) * 8;
        if self.signed {
            (-(1 << (bits - 1))..1 << (bits - 1)).contains(&value)
        } else {
            (0..1 << bits).contains(&value)
        }
    }

    fn digits(self) -> u8 {
        match self.bytes {
            1 => 3,
            2 => 5,
            4 => 10,
            _ => 19 + u8::from(!self.signed),
        }
    }

    /// The narrowest width that holds both, if there is one.
    pub fn common(self, other: Self) -> Option<Self> {
        let signed = self.signed || other.signed;
        let needed = |width: Self| if signed && !width.signed { width.bytes * 2 } else { width.bytes };
        let bytes = needed(self).max(needed(other));
        (bytes <= 8).then_some(Self { bytes, signed })
    }
}

impl Decimal {
    pub fn whole_digits(self) -> u8 {
        self.precision - self.scale
    }

    /// It holds all digits that are smaller in size.
    pub fn bound(self) -> i128 {
        match self.places {
            Places::Currency => 1 << 63,
            Places::Ole => 1 << 96,
            _ => power_of_ten(self.precision),
        }
    }

    pub fn holds(self, digits: i128) -> bool {
        digits.unsigned_abs() < self.bound().unsigned_abs()
            || self.places == Places::Currency && digits == i128::from(i64::MIN)
    }
}

impl Stamp {
    pub fn digits(self) -> Option<u8> {
        match self {
            Self::Plain => None,
            Self::Scaled(digits) => Some(digits),
            Self::Milliseconds | Self::Ole | Self::File => Some(3),
        }
    }

    pub fn first_year(self) -> i32 {
        match self {
            Self::Plain | Self::Scaled(_) => 1,
            Self::Milliseconds => 1753,
            Self::Ole => 100,
            Self::File => 1601,
        }
    }
}

impl Type {
    pub const TEXT: Self = Self::Text { length: None, code_page: None };
    /// It holds what `text` does. 1200 is the code page of UTF-16.
    pub const NTEXT: Self = Self::Text { length: None, code_page: Some(1200) };
    pub const INTEGER: Self = Self::Integer(Width::I8);
    pub const DATETIME: Self = Self::Datetime(Stamp::Plain);
    pub const JSON: Self = Self::Nested(&Nesting::Any);

    /// A decimal with room for these digits, capped at the 38 that any decimal holds.
    pub fn decimal(whole_digits: u8, scale: u8, places: Places) -> Self {
        let scale = scale.min(MAX_DIGITS);
        Self::Decimal(Decimal { precision: (whole_digits + scale).clamp(1, MAX_DIGITS), scale, places })
    }

    /// The most UTF-16 units that a text type holds, if it has a limit.
    pub fn length(self) -> Option<u32> {
        if let Self::Text { length, .. } = self { length } else { None }
    }

    /// Whether both are text in a code page, and not in the same one.
    pub fn has_other_code_page(self, other: Self) -> bool {
        let page = |kind| {
            if let Self::Text { code_page, .. } = kind { code_page.filter(|_| kind != Self::NTEXT) } else { None }
        };
        page(self).zip(page(other)).is_some_and(|(own, other)| own != other)
    }

    /// `DT_TEXT` and `DT_NTEXT`, which SSIS keeps as bytes.
    pub fn is_text_blob(self) -> bool {
        matches!(self, Self::Text { length: None, code_page: Some(_) })
    }

    /// How many bytes SSIS takes for text of this type.
    pub fn bytes_of(self, text: &str) -> usize {
        let page = if let Self::Text { code_page, .. } = self { code_page.and_then(encoding_of) } else { None };
        page.map_or_else(|| 2 * text.encode_utf16().count(), |encoding| encoding.encode(text).0.len())
    }

    /// How SSIS stores such text in a file.
    pub fn encoding(self) -> Option<&'static Encoding> {
        match self {
            Self::NTEXT => Some(encoding_rs::UTF_16LE),
            Self::Text { code_page, .. } => code_page.and_then(encoding_of),
            _ => None,
        }
    }

    pub fn polars(self) -> DataType {
        match self {
            Self::Empty | Self::Text { .. } | Self::Guid | Self::Nested(_) => DataType::String,
            Self::Boolean => DataType::Boolean,
            Self::Integer(Width::UI8) => DataType::Decimal(MAX_DIGITS.into(), 0),
            Self::Integer(_) => DataType::Int64,
            Self::Decimal(decimal) => DataType::Decimal(MAX_DIGITS.into(), decimal.scale.into()),
            Self::Float | Self::Single => DataType::Float64,
            Self::Binary { .. } => DataType::Binary,
            Self::Date => DataType::Date,
            Self::Time(_) => DataType::Time,
            Self::Datetime(_) => DataType::Datetime(TimeUnit::Microseconds, None),
            // Polars has one time zone per column; ours is per value. See `calendar::pack_offset`.
            Self::DatetimeOffset(_) => DataType::Int128,
        }
    }

    /// An integer or a decimal, seen as a decimal.
    pub fn exact(self) -> Option<Decimal> {
        match self {
            Self::Integer(width) => Some(Decimal { precision: width.digits(), scale: 0, places: Places::Fixed }),
            Self::Decimal(decimal) => Some(decimal),
            _ => None,
        }
    }

    pub fn scale(self) -> u8 {
        self.exact().map_or(0, |decimal| decimal.scale)
    }

    /// Whether an exact type has room for these digits, taken at its own scale.
    pub fn holds(self, digits: i128) -> bool {
        match self {
            Self::Integer(width) => width.holds(digits),
            Self::Decimal(decimal) => decimal.holds(digits),
            _ => false,
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::Float | Self::Single)
    }

    pub fn is_number(self) -> bool {
        self.is_float() || self.exact().is_some()
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::Text { .. })
    }

    pub fn is_nested(self) -> bool {
        matches!(self, Self::Nested(_))
    }

    pub fn has_date(self) -> bool {
        matches!(self, Self::Date | Self::Datetime(_) | Self::DatetimeOffset(_))
    }

    pub fn is_temporal(self) -> bool {
        self.has_date() || matches!(self, Self::Time(_))
    }

    /// The type in which values of both meet, if they are of one family.
    pub fn common(self, other: Self) -> Option<Self> {
        use Type::*;
        Some(match (self, other) {
            _ if self == other => self,
            (Empty, known) | (known, Empty) => known,
            (Integer(a), Integer(b)) => a.common(b).map_or(Self::decimal(20, 0, Places::Fixed), Integer),
            (Single, Integer(width)) | (Integer(width), Single) if width.bytes <= 2 => Single,
            (Float | Single, number) | (number, Float | Single) if number.is_number() => Float,
            (Integer(_) | Decimal(_), Integer(_) | Decimal(_)) => {
                let (a, b) = (self.exact()?, other.exact()?);
                let quotient = [a, b].iter().any(|decimal| decimal.places == Places::Quotient);
                let places = if quotient { Places::Quotient } else { Places::Fixed };
                Self::decimal(a.whole_digits().max(b.whole_digits()), a.scale.max(b.scale), places)
            }
            (Text { length: a, .. }, Text { length: b, .. }) => Text { length: longer(a, b), code_page: None },
            (Binary { length: a }, Binary { length: b }) => Binary { length: longer(a, b) },
            (Time(a), Time(b)) => Time(longer(a, b)),
            (DatetimeOffset(_), moment) | (moment, DatetimeOffset(_)) if moment.has_date() => DatetimeOffset(None),
            (Date | Datetime(_), Date | Datetime(_)) => Self::DATETIME,
            (Nested(a), Nested(b)) => a.common(b),
            _ => return None,
        })
    }
}

fn longer<T: Ord>(a: Option<T>, b: Option<T>) -> Option<T> {
    Some(a?.max(b?))
}

/// The encoding that a Windows code page stands for.
pub fn encoding_of(code_page: u16) -> Option<&'static Encoding> {
    let label = match code_page {
        866 => "ibm866".to_owned(),
        874 | 1250..=1258 => format!("windows-{code_page}"),
        932 => "shift_jis".to_owned(),
        936 => "gbk".to_owned(),
        949 => "euc-kr".to_owned(),
        950 => "big5".to_owned(),
        28591..=28605 => format!("iso-8859-{}", code_page - 28590),
        65001 => "utf-8".to_owned(),
        _ => return None,
    };
    Encoding::for_label(label.as_bytes())
}

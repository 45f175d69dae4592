//! What the types are called, in Flumen and in SSIS.

use std::fmt;

use super::decimal::MAX_DIGITS;
use super::{Decimal, Places, Stamp, Type, Width, encoding_of};

impl Type {
    /// The types that a picker offers.
    pub const EVERYDAY: [&str; 10] = [
        "text",
        "integer",
        "decimal(18,2)",
        "float",
        "boolean",
        "date",
        "time",
        "datetime",
        "datetime_offset",
        "binary",
    ];

    /// Reads `integer`, `decimal(10,2)`, `DT_WSTR,50` and the like.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut parts = text.split(['(', ',', ')']).map(str::trim).filter(|part| !part.is_empty());
        let name = parts.next().unwrap_or_default();
        let numbers: Result<Vec<u32>, _> = parts.map(str::parse).collect();
        let numbers = numbers.map_err(|_| format!("The type \"{text}\" needs whole numbers after its name."))?;
        Self::named(name, &numbers)
    }

    pub fn named(name: &str, numbers: &[u32]) -> Result<Self, String> {
        let upper = name.to_ascii_uppercase();
        let within = |number: u32, low: u32, high: u32, what: &str| match (low..=high).contains(&number) {
            true => Ok(number),
            false => Err(format!("The {what} of {name} must be from {low} to {high}, not {number}.")),
        };
        let digits = |number| within(number, 0, 7, "scale").map(|digits| digits as u8);
        let page = |number: u32| match u16::try_from(number).ok().filter(|page| encoding_of(*page).is_some()) {
            Some(page) => Ok(Some(page)),
            None => Err(format!("The code page {number} is not supported. Try 1252, or 65001 for UTF-8.")),
        };
        let length = |number, most| within(number, 1, most, "length").map(Some);
        let integer = |bytes, signed| Self::Integer(Width { bytes, signed });
        Ok(match (upper.as_str(), numbers) {
            ("TEXT" | "STRING" | "VARCHAR" | "NVARCHAR", []) => Self::TEXT,
            ("TEXT" | "VARCHAR" | "NVARCHAR", &[most]) => {
                Self::Text { length: length(most, u32::MAX)?, code_page: None }
            }
            ("DT_NTEXT", []) => Self::NTEXT,
            ("DT_WSTR", &[most]) => Self::Text { length: length(most, 4000)?, code_page: None },
            ("DT_STR", &[most, number]) => Self::Text { length: length(most, 8000)?, code_page: page(number)? },
            ("DT_TEXT", &[number]) => Self::Text { length: None, code_page: page(number)? },
            ("INTEGER" | "DT_I8" | "INT" | "BIGINT", []) => Self::INTEGER,
            ("DT_I1", []) => integer(1, true),
            ("DT_I2", []) => integer(2, true),
            ("DT_I4", []) => integer(4, true),
            ("DT_UI1", []) => integer(1, false),
            ("DT_UI2", []) => integer(2, false),
            ("DT_UI4", []) => integer(4, false),
            ("DT_UI8", []) => integer(8, false),
            ("DECIMAL" | "DT_NUMERIC" | "NUMERIC", &[precision, scale]) => {
                let precision = within(precision, 1, MAX_DIGITS.into(), "precision")?;
                let scale = within(scale, 0, precision, "scale")?;
                Self::decimal((precision - scale) as u8, scale as u8, Places::Fixed)
            }
            ("DT_DECIMAL", &[scale]) => {
                let scale = within(scale, 0, 28, "scale")? as u8;
                Self::decimal(29 - scale, scale, Places::Ole)
            }
            ("DT_CY", []) => Self::decimal(15, 4, Places::Currency),
            ("FLOAT" | "DT_R8" | "DOUBLE", []) => Self::Float,
            ("DT_R4", []) => Self::Single,
            ("BOOLEAN" | "DT_BOOL", []) => Self::Boolean,
            ("JSON", []) => Self::JSON,
            ("DT_GUID", []) => Self::Guid,
            ("BINARY" | "DT_IMAGE", []) => Self::Binary { length: None },
            ("DT_BYTES", &[most]) => Self::Binary { length: length(most, 8000)? },
            ("DATE" | "DT_DBDATE", []) => Self::Date,
            ("TIME", []) => Self::Time(None),
            ("DT_DBTIME", []) => Self::Time(Some(0)),
            ("DT_DBTIME2", &[scale]) => Self::Time(Some(digits(scale)?)),
            ("DATETIME" | "TIMESTAMP", []) => Self::DATETIME,
            ("DT_DBTIMESTAMP", []) => Self::Datetime(Stamp::Milliseconds),
            ("DT_DBTIMESTAMP2", &[scale]) => Self::Datetime(Stamp::Scaled(digits(scale)?)),
            ("DT_DATE", []) => Self::Datetime(Stamp::Ole),
            ("DT_FILETIME", []) => Self::Datetime(Stamp::File),
            ("DATETIME_OFFSET", []) => Self::DatetimeOffset(None),
            ("DT_DBTIMESTAMPOFFSET", &[scale]) => Self::DatetimeOffset(Some(digits(scale)?)),
            _ => return Err(misnamed(name, &upper)),
        })
    }

    /// The name that a cast in SSIS has for it.
    pub fn ssis_name(self) -> String {
        match self {
            Self::Boolean => "DT_BOOL".to_owned(),
            Self::INTEGER => "DT_I8".to_owned(),
            Self::Float => "DT_R8".to_owned(),
            Self::Date => "DT_DBDATE".to_owned(),
            Self::Binary { length: None } => "DT_IMAGE".to_owned(),
            Self::Text { length: Some(length), code_page: None } => format!("DT_WSTR,{length}"),
            Self::Decimal(Decimal { precision, scale, places })
                if !matches!(places, Places::Currency | Places::Ole) =>
            {
                format!("DT_NUMERIC,{precision},{scale}")
            }
            other => other.to_string(),
        }
    }
}

fn misnamed(name: &str, upper: &str) -> String {
    let example = match upper {
        "DECIMAL" | "NUMERIC" => "decimal(18,2)",
        "DT_NUMERIC" => "DT_NUMERIC,18,2",
        "DT_DECIMAL" => "DT_DECIMAL,2",
        "DT_WSTR" => "DT_WSTR,50",
        "DT_STR" => "DT_STR,50,1252",
        "DT_TEXT" => "DT_TEXT,1252",
        "DT_BYTES" => "DT_BYTES,50",
        "DT_DBTIME2" => "DT_DBTIME2,3",
        "DT_DBTIMESTAMP2" => "DT_DBTIMESTAMP2,3",
        "DT_DBTIMESTAMPOFFSET" => "DT_DBTIMESTAMPOFFSET,3",
        _ => {
            let everyday = Type::EVERYDAY.join(", ");
            return format!("\"{name}\" is not a type as written. Use {everyday}, or an SSIS type such as DT_I4.");
        }
    };
    format!("The type {name} is written like this: {example}.")
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Empty => write!(f, "empty"),
            Self::Boolean => write!(f, "boolean"),
            Self::INTEGER => write!(f, "integer"),
            Self::Integer(Width { bytes, signed }) => write!(f, "DT_{}I{bytes}", if signed { "" } else { "U" }),
            Self::Decimal(Decimal { places: Places::Currency, .. }) => write!(f, "DT_CY"),
            Self::Decimal(Decimal { places: Places::Ole, scale, .. }) => write!(f, "DT_DECIMAL,{scale}"),
            Self::Decimal(Decimal { precision, scale, .. }) => write!(f, "decimal({precision},{scale})"),
            Self::Float => write!(f, "float"),
            Self::Single => write!(f, "DT_R4"),
            Self::NTEXT => write!(f, "DT_NTEXT"),
            Self::Text { length: None, code_page: None } => write!(f, "text"),
            Self::Text { length: Some(length), code_page: None } => write!(f, "text({length})"),
            Self::Text { length: None, code_page: Some(page) } => write!(f, "DT_TEXT,{page}"),
            Self::Text { length: Some(length), code_page: Some(page) } => write!(f, "DT_STR,{length},{page}"),
            Self::Nested(nesting) => write!(f, "{}", nesting.name()),
            Self::Guid => write!(f, "DT_GUID"),
            Self::Binary { length: None } => write!(f, "binary"),
            Self::Binary { length: Some(length) } => write!(f, "DT_BYTES,{length}"),
            Self::Date => write!(f, "date"),
            Self::Time(None) => write!(f, "time"),
            Self::Time(Some(0)) => write!(f, "DT_DBTIME"),
            Self::Time(Some(digits)) => write!(f, "DT_DBTIME2,{digits}"),
            Self::Datetime(Stamp::Plain) => write!(f, "datetime"),
            Self::Datetime(Stamp::Scaled(digits)) => write!(f, "DT_DBTIMESTAMP2,{digits}"),
            Self::Datetime(Stamp::Milliseconds) => write!(f, "DT_DBTIMESTAMP"),
            Self::Datetime(Stamp::Ole) => write!(f, "DT_DATE"),
            Self::Datetime(Stamp::File) => write!(f, "DT_FILETIME"),
            Self::DatetimeOffset(None) => write!(f, "datetime_offset"),
            Self::DatetimeOffset(Some(digits)) => write!(f, "DT_DBTIMESTAMPOFFSET,{digits}"),
        }
    }
}

//! What the translation needs to know of a type.

use crate::values::Type;

/// As much of a type as decides what an operator or a function must do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sort {
    #[default]
    Unknown,
    Text,
    Flag,
    Integer,
    /// With its places, if they are known.
    Decimal(Option<u8>),
    Float,
    Date,
    Moment,
    Time,
    Binary,
}

impl Sort {
    pub fn of(kind: Type) -> Self {
        match kind {
            Type::Text { .. } => Self::Text,
            Type::Boolean => Self::Flag,
            Type::Integer(_) => Self::Integer,
            Type::Decimal(_) => Self::Decimal(Some(kind.scale())),
            Type::Float | Type::Single => Self::Float,
            Type::Date => Self::Date,
            Type::Datetime(_) => Self::Moment,
            Type::Time(_) => Self::Time,
            Type::Binary { .. } => Self::Binary,
            _ => Self::Unknown,
        }
    }

    /// From a type as any of the three databases names it.
    pub fn declared(declared: &str) -> Self {
        let lower = declared.to_lowercase();
        let parts: Vec<&str> = lower.split(['(', ',', ')']).map(str::trim).filter(|part| !part.is_empty()).collect();
        match parts.first().and_then(|base| base.split(' ').next()).unwrap_or_default() {
            _ if lower.contains('[') || lower.contains("with time zone") => Self::Unknown,
            "bit" | "bool" | "boolean" => Self::Flag,
            "int" | "integer" | "bigint" | "smallint" | "tinyint" | "int2" | "int4" | "int8" => Self::Integer,
            "decimal" | "numeric" | "dec" | "decimal_blob" => {
                Self::Decimal(parts.get(2).map_or((parts.len() == 2).then_some(0), |scale| scale.parse().ok()))
            }
            "money" | "smallmoney" => Self::Decimal(Some(4)),
            "float" | "real" | "double" => Self::Float,
            "date" => Self::Date,
            "datetime" | "datetime2" | "smalldatetime" | "timestamp" => Self::Moment,
            "time" => Self::Time,
            "blob" | "bytea" | "binary" | "varbinary" | "image" => Self::Binary,
            base if base.contains("char") || base.ends_with("text") => Self::Text,
            _ => Self::Unknown,
        }
    }

    pub fn in_sqlite(self) -> String {
        match self {
            Self::Decimal(Some(places)) => return format!("numeric(38,{places})"),
            Self::Unknown => "",
            Self::Text => "text",
            Self::Flag => "boolean",
            Self::Integer => "integer",
            Self::Decimal(None) => "numeric",
            Self::Float => "real",
            Self::Date => "date",
            Self::Moment => "datetime",
            Self::Time => "time",
            Self::Binary => "blob",
        }
        .to_owned()
    }

    pub fn has_fraction(self) -> bool {
        matches!(self, Self::Decimal(_) | Self::Float)
    }

    pub fn is_number(self) -> bool {
        self.has_fraction() || matches!(self, Self::Integer | Self::Flag)
    }

    pub fn has_date(self) -> bool {
        matches!(self, Self::Date | Self::Moment)
    }

    /// The sort of a value that is one or the other, or their sum.
    pub fn wider(self, other: Self) -> Self {
        match (self, other) {
            (Self::Decimal(a), Self::Decimal(b)) => Self::Decimal(a.zip(b).map(|(a, b)| a.max(b))),
            _ => std::cmp::max_by_key(self, other, |sort| match sort {
                Self::Unknown => 0,
                Self::Text | Self::Binary => 1,
                Self::Flag => 2,
                Self::Integer => 3,
                Self::Decimal(_) => 4,
                Self::Float => 5,
                Self::Date | Self::Time => 6,
                Self::Moment => 7,
            }),
        }
    }
}

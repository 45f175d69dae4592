//! How each database spells names, types and savepoints.

use super::{Column, Holds};
use crate::values::{Field, Type, Width};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Sqlite,
    Postgres,
    SqlServer,
    Oracle,
    MySql,
    Standard,
}

/// A float gives so many digits back as they went in.
pub(super) const FLOAT_DIGITS: u8 = 15;

impl Dialect {
    pub fn quote(self, name: &str) -> String {
        match self {
            // SQLite takes an unknown name in double quotes for a text.
            Self::Sqlite | Self::MySql => format!("`{}`", name.replace('`', "``")),
            Self::SqlServer => format!("[{}]", name.replace(']', "]]")),
            _ => format!("\"{}\"", name.replace('"', "\"\"")),
        }
    }

    pub fn quote_all<'a>(self, names: impl IntoIterator<Item = &'a str>) -> String {
        names.into_iter().map(|name| self.quote(name)).collect::<Vec<_>>().join(", ")
    }

    /// The statements that set a savepoint, go back to it, and forget it.
    pub(super) fn savepoint(self) -> (&'static str, &'static str, Option<&'static str>) {
        let release = (self != Self::Oracle).then_some("release savepoint flumen");
        match self {
            Self::SqlServer => ("save transaction flumen", "rollback transaction flumen", None),
            _ => ("savepoint flumen", "rollback to savepoint flumen", release),
        }
    }

    /// The column that a new table gets for a field.
    pub fn column_for(self, field: &Field, is_key: bool) -> Column {
        let declared = self.type_name(field.kind, is_key);
        match self {
            Self::Sqlite | Self::Postgres => Column::declared(&field.name, &declared, self),
            _ => Column::holding(&field.name, &declared, Holds::Anything),
        }
    }

    fn type_name(self, kind: Type, is_key: bool) -> String {
        // In the order of the dialects.
        let names = match kind {
            Type::Decimal(_) | Type::Integer(Width::UI8) => {
                let (precision, scale) = kind.exact().map_or((38, 0), |decimal| (decimal.precision, decimal.scale));
                // "blob" in its name keeps SQLite from rounding a long number to a float.
                let name = if self == Self::Sqlite && precision > FLOAT_DIGITS { "decimal_blob" } else { "numeric" };
                return format!("{name}({precision},{scale})");
            }
            Type::Text { length: Some(most @ ..=2000), .. } if self != Self::Sqlite => {
                return format!("{}varchar({most})", if self == Self::SqlServer { "n" } else { "" });
            }
            Type::Boolean => "boolean|bool|bit|number(1)|boolean|boolean",
            Type::Integer(_) => "integer|int8|bigint|number(19)|bigint|bigint",
            Type::Float => "real|float8|float|binary_double|double|double precision",
            Type::Single => "real|float4|real|binary_float|float|real",
            Type::Binary { .. } => "blob|bytea|varbinary(max)|blob|longblob|blob",
            Type::Guid => "text|uuid|uniqueidentifier|varchar(38)|varchar(38)|varchar(38)",
            Type::Date => "date|date|date|date|date|date",
            Type::Time(_) => "time|time|time(6)|varchar(15)|time(6)|time(6)",
            Type::Datetime(_) => "datetime|timestamp|datetime2(6)|timestamp(6)|datetime(6)|timestamp(6)",
            Type::DatetimeOffset(_) => {
                "datetime_offset|timestamptz|datetimeoffset(6)|varchar(32)|varchar(32)|varchar(32)"
            }
            Type::NTEXT if !is_key => "text|text|nvarchar(max)|nclob|longtext|clob",
            Type::Nested(_) => "text|json|nvarchar(max)|nclob|longtext|clob",
            _ if is_key => "text|text|nvarchar(400)|nvarchar2(400)|varchar(400)|varchar(400)",
            _ => "text|text|nvarchar(max)|nvarchar2(2000)|longtext|varchar(4000)",
        };
        names.split('|').nth(self as usize).unwrap_or_default().to_owned()
    }
}

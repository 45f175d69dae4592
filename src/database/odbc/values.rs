//! How values and types pass through an ODBC driver.

use odbc_api::parameter::{InputParameter, VarBinaryBox, VarCharBox, VarWCharBox, WithDataType};
use odbc_api::{Bit, Cursor, DataType, Nullable};

use crate::database::{Column, Dialect, Failure, Fetched, Gatherer, Holds, Tried, Value};
use crate::values::{Scalar, Stamp, Type};

/// SQL Server's own types.
const TIME_2: i16 = -154;
const DATETIME_OFFSET: i16 = -155;
const GUID: i16 = -11;

pub fn bound(dialect: Dialect, (cells, row): Value) -> Tried<Box<dyn InputParameter>> {
    let is_postgres = dialect == Dialect::Postgres;
    let typed = |data_type| {
        Box::new(WithDataType::new(cells.text(row).map_or_else(VarCharBox::null, VarCharBox::from_string), data_type))
    };
    Ok(match (cells.scalar(row), cells.kind()) {
        (Scalar::Null, Type::Binary { .. }) => Box::new(VarBinaryBox::null()),
        (Scalar::Null, _) => Box::new(VarWCharBox::null()),
        (Scalar::Bytes(bytes), _) => Box::new(VarBinaryBox::from_vec(bytes.into_owned())),
        (Scalar::Flag(flag), _) => Box::new(Bit::from_bool(flag)),
        (Scalar::Text(text), _) if text.contains('\0') => {
            return Err(Failure::of_row("the driver would end the text at its NUL character"));
        }
        (Scalar::Digits(digits), Type::INTEGER) => Box::new(Nullable::new(digits as i64)),
        // PostgreSQL's driver would round a float, and drop an offset. Its server reads any text as the type that it needs.
        (Scalar::Float(float), _) if !is_postgres => Box::new(float),
        (_, Type::Decimal(own)) if !is_postgres => {
            typed(DataType::Decimal { precision: own.precision.into(), scale: own.scale.into() })
        }
        (_, Type::Date) if !is_postgres => typed(DataType::Date),
        (_, Type::Datetime(_)) if !is_postgres => typed(DataType::Timestamp { precision: 6 }),
        _ => Box::new(VarWCharBox::from_str_slice(&cells.text(row).unwrap_or_default())),
    })
}

pub fn column(name: &str, reported: DataType) -> Column {
    let digits = |precision: i16| u8::try_from(precision).ok().filter(|digits| *digits < 6);
    let holds = Holds::Only(match reported {
        DataType::Numeric { precision, scale } | DataType::Decimal { precision, scale } => {
            return Column::holding(
                name,
                &format!("decimal({precision},{scale})"),
                Holds::decimal(precision as i64, scale.into()),
            );
        }
        DataType::Bit => Type::Boolean,
        DataType::TinyInt | DataType::SmallInt | DataType::Integer | DataType::BigInt => Type::INTEGER,
        DataType::Real => Type::Single,
        DataType::Float { .. } | DataType::Double => Type::Float,
        DataType::Binary { .. } | DataType::Varbinary { .. } | DataType::LongVarbinary { .. } => {
            Type::Binary { length: None }
        }
        DataType::Date => Type::Date,
        DataType::Time { precision } => Type::Time(digits(precision)),
        DataType::Timestamp { precision } => Type::Datetime(digits(precision).map_or(Stamp::Plain, Stamp::Scaled)),
        DataType::Other { data_type, decimal_digits, .. } => match data_type.0 {
            TIME_2 => Type::Time(digits(decimal_digits)),
            DATETIME_OFFSET => Type::DatetimeOffset(digits(decimal_digits)),
            GUID => Type::Guid,
            _ => return Column::holding(name, "another type", Holds::Foreign),
        },
        _ => Type::TEXT,
    });
    let padded = if let DataType::Char { length } | DataType::WChar { length } = reported { length } else { None };
    let declared = if let Holds::Only(kind) = holds { kind.to_string() } else { String::new() };
    Column { length: padded.map(usize::from), is_padded: padded.is_some(), ..Column::holding(name, &declared, holds) }
}

pub fn gather(cursor: &mut impl Cursor, out: &mut Gatherer) -> Tried<()> {
    let kinds = (1..=out.width() as u16).map(|at| Ok(column("", cursor.col_data_type(at)?).holds));
    let (kinds, mut bytes, mut wide): (Vec<Holds>, _, _) = (kinds.collect::<Tried<_>>()?, Vec::new(), Vec::new());
    while let Some(mut row) = cursor.next_row()? {
        for (at, number) in (0..kinds.len()).zip(1..) {
            match kinds[at] {
                Holds::Only(kind @ Type::Binary { .. }) => {
                    let is_there = row.get_binary(number, &mut bytes)?;
                    out.push(at, Fetched::Value(is_there.then_some(&bytes[..]).into(), kind));
                }
                // A driver's text of a float may have too few digits.
                Holds::Only(kind @ (Type::Float | Type::Single)) => {
                    let mut float = Nullable::<f64>::null();
                    row.get_data(number, &mut float)?;
                    out.push(at, Fetched::Value(float.into_opt().into(), kind));
                }
                _ if !row.get_wide_text(number, &mut wide)? => out.push(at, Fetched::NULL),
                _ => match String::from_utf16(&wide) {
                    Ok(text) if out.is_open(at) && text.bytes().all(|byte| b"0123456789-.".contains(&byte)) => {
                        out.push(at, Fetched::Digits(&text))
                    }
                    Ok(text) => out.push(at, Fetched::Value(text.into(), Type::TEXT)),
                    Err(_) => out.push(at, Fetched::Unreadable("text that is not Unicode")),
                },
            }
        }
        if !out.end_row()? {
            break;
        }
    }
    Ok(())
}

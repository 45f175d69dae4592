//! Values go to PostgreSQL as text, and come back in its binary form, which no setting of the server changes.

use std::error::Error;
use std::fmt::Write;

use bytes::BytesMut;
use tokio_postgres::types::{Format, FromSql, IsNull, Kind, ToSql, Type as PgType, to_sql_checked};

use crate::database::{Fetched, Value};
use crate::values::calendar::{self, MICROS_PER_DAY};
use crate::values::format::Cells;
use crate::values::{Scalar, Type};

/// The year 2000, from which PostgreSQL counts.
const EPOCH: i64 = 10_957 * MICROS_PER_DAY;

/// The type that these values would have if they were typed into the statement.
pub fn type_for(cells: &Cells, rows: &[usize]) -> PgType {
    match cells.kind() {
        Type::Boolean => PgType::BOOL,
        Type::Integer(_) if rows.iter().all(|row| i32::try_from(cells.scalar(*row).digits()).is_ok()) => PgType::INT4,
        Type::Integer(width) if width.signed => PgType::INT8,
        Type::Integer(_) | Type::Decimal(_) => PgType::NUMERIC,
        Type::Float => PgType::FLOAT8,
        Type::Single => PgType::FLOAT4,
        Type::Binary { .. } => PgType::BYTEA,
        Type::Date => PgType::DATE,
        Type::Time(_) => PgType::TIME,
        Type::Datetime(_) => PgType::TIMESTAMP,
        Type::DatetimeOffset(_) => PgType::TIMESTAMPTZ,
        _ => PgType::UNKNOWN,
    }
}

pub struct Text<'a>(pub Value<'a>);

impl std::fmt::Debug for Text<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.0.describe(self.0.1))
    }
}

impl ToSql for Text<'_> {
    fn to_sql(&self, _: &PgType, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        let (cells, row) = self.0;
        let Some(text) = cells.text(row) else { return Ok(IsNull::Yes) };
        out.extend_from_slice(if matches!(cells.kind(), Type::Binary { .. }) { b"\\x" } else { b"" });
        out.extend_from_slice(text.as_bytes());
        Ok(IsNull::No)
    }

    fn accepts(_: &PgType) -> bool {
        true
    }

    fn encode_format(&self, _: &PgType) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

/// One row in the text format of `COPY`.
pub fn copy_line(columns: &[&Cells], row: usize, out: &mut String) {
    let is_special = |byte: u8| matches!(byte, b'\\' | b'\t' | b'\n' | b'\r');
    for (at, cells) in columns.iter().enumerate() {
        match cells.scalar(row) {
            Scalar::Null => out.push_str("\\N"),
            Scalar::Text(text) if text.bytes().any(is_special) => {
                *out += &text.replace('\\', "\\\\").replace('\t', "\\t").replace('\n', "\\n").replace('\r', "\\r")
            }
            value => {
                out.push_str(if matches!(value, Scalar::Bytes(_)) { "\\\\x" } else { "" });
                cells.write(row, out);
            }
        }
        out.push(if at + 1 == columns.len() { '\n' } else { '\t' });
    }
}

pub fn declared(column: &tokio_postgres::Column) -> String {
    let name = if matches!(column.type_().kind(), Kind::Enum(_)) { "text" } else { column.type_().name() };
    with_modifier(name, column.type_modifier())
}

/// As in `numeric(10,2)`.
pub fn with_modifier(name: &str, modifier: i32) -> String {
    match name {
        _ if modifier < 0 => name.to_owned(),
        // The scale is a signed number of 11 bits.
        "numeric" => format!("numeric({},{})", (modifier - 4) >> 16, ((modifier - 4) << 21) >> 21),
        "varchar" | "bpchar" => format!("{name}({})", modifier - 4),
        "time" | "timestamp" | "timestamptz" => format!("{name}({modifier})"),
        _ => name.to_owned(),
    }
}

pub struct Raw<'a>(&'a [u8]);

impl<'a> FromSql<'a> for Raw<'a> {
    fn from_sql(_: &PgType, raw: &'a [u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(Self(raw))
    }

    fn accepts(_: &PgType) -> bool {
        true
    }
}

pub fn can_read(kind: &PgType) -> bool {
    const NAMES: &str = "bool int2 int4 int8 oid float4 float8 numeric bytea date time timestamp timestamptz uuid \
                         text varchar bpchar name json jsonb citext void";
    matches!(kind.kind(), Kind::Enum(_)) || NAMES.split(' ').any(|name| name == kind.name())
}

pub fn read<'a>(kind: &PgType, raw: Option<Raw<'a>>, buffer: &'a mut String) -> Fetched<'a> {
    let Some(Raw(raw)) = raw else { return Fetched::NULL };
    let whole = || {
        raw.iter()
            .fold(i64::from(raw.first().map_or(0, |first| *first as i8 >> 7)), |sum, byte| sum << 8 | i64::from(*byte))
    };
    let moment = |micros: Option<i64>, kind: Type| {
        let micros =
            micros.and_then(|micros| micros.checked_add(EPOCH)).filter(|micros| calendar::in_years(*micros, 1));
        let packed =
            |micros| if kind == Type::DatetimeOffset(None) { calendar::pack_offset(micros, 0) } else { micros.into() };
        micros.map_or(Fetched::Unreadable("infinity, or a year outside 1 to 9999"), |micros| {
            Fetched::Value(packed(micros).into(), kind)
        })
    };
    buffer.clear();
    match *kind {
        PgType::BOOL => Fetched::Value((whole() != 0).into(), Type::Boolean),
        PgType::INT2 | PgType::INT4 | PgType::INT8 => Fetched::Value(whole().into(), Type::INTEGER),
        PgType::OID => Fetched::Value((whole() as u32).into(), Type::INTEGER),
        PgType::FLOAT4 => Fetched::Value(f64::from(f32::from_bits(whole() as u32)).into(), Type::Single),
        PgType::FLOAT8 => Fetched::Value(f64::from_bits(whole() as u64).into(), Type::Float),
        PgType::NUMERIC => numeric(raw, buffer),
        PgType::BYTEA => Fetched::Value(raw.into(), Type::Binary { length: None }),
        PgType::DATE => moment(whole().checked_mul(MICROS_PER_DAY), Type::Date),
        PgType::TIME if whole() >= MICROS_PER_DAY => Fetched::Unreadable("the time 24:00"),
        PgType::TIME => Fetched::Value(whole().into(), Type::Time(None)),
        PgType::TIMESTAMP => moment(Some(whole()), Type::DATETIME),
        PgType::TIMESTAMPTZ => moment(Some(whole()), Type::DatetimeOffset(None)),
        PgType::UUID => Fetched::Value(uuid::Uuid::from_slice(raw).ok().map(|id| id.to_string()).into(), Type::TEXT),
        // Its first byte is a version.
        PgType::JSONB => Fetched::text(raw.get(1..).unwrap_or_default()),
        _ => Fetched::text(raw),
    }
}

/// A count of digits, the weight of the first, a sign and a scale, and then digits to the base 10,000.
fn numeric<'a>(raw: &[u8], out: &'a mut String) -> Fetched<'a> {
    let word = |at: i32| {
        let pair = usize::try_from(at).ok().and_then(|at| raw.get(2 * at..2 * at + 2));
        pair.map_or(0, |pair| u16::from_be_bytes([pair[0], pair[1]]))
    };
    let (weight, scale) = (i32::from(word(1) as i16), usize::from(word(3)));
    let digit = |at: i32| if at < 0 { 0 } else { word(4 + at) };
    match word(2) {
        0 => {}
        0x4000 => out.push('-'),
        _ => return Fetched::Unreadable("a numeric that is NaN or infinite"),
    }
    out.push_str(itoa::Buffer::new().format(if weight < 0 { 0 } else { digit(0) }));
    (1..=weight).for_each(|at| _ = write!(out, "{:04}", digit(at)));
    if scale > 0 {
        out.push('.');
        let end = out.len() + scale;
        (1..=scale.div_ceil(4) as i32).for_each(|at| _ = write!(out, "{:04}", digit(weight + at)));
        out.truncate(end);
    }
    Fetched::Digits(out)
}

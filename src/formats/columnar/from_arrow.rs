//! Columns in Arrow's types, into Flumen's. A value that Flumen cannot hold is a fault of its row.

use polars::prelude::*;

use crate::formats::json::push_value;
use crate::values::calendar::{self, MICROS_PER_DAY, MICROS_PER_MINUTE};
use crate::values::convert::{Rules, allowed, convert};
use crate::values::format::Cells;
use crate::values::nested::{MOST_LEVELS, Nesting, json_text};
use crate::values::{Computed, Fault, Miss, Outcome, Places, Type, Values, Width, code, compute};

/// `None` for a type that has no match, or that nests too deeply.
pub fn kind_of(stored: &DataType, depth: usize) -> Option<Type> {
    let inner = |stored| kind_of(stored, depth + 1).filter(|_| depth < MOST_LEVELS);
    Some(match stored {
        DataType::Null => Type::Empty,
        DataType::Boolean => Type::Boolean,
        DataType::UInt64 => Type::Integer(Width::UI8),
        DataType::Int128 | DataType::UInt128 => Type::decimal(38, 0, Places::Fixed),
        _ if stored.is_integer() => Type::INTEGER,
        DataType::Float64 => Type::Float,
        _ if stored.is_float() => Type::Single,
        DataType::Decimal(precision, scale) => {
            Type::decimal(precision.checked_sub(*scale)? as u8, *scale as u8, Places::Fixed)
        }
        DataType::String | DataType::Categorical(..) | DataType::Enum(..) => Type::TEXT,
        DataType::Binary => Type::Binary { length: None },
        DataType::Date => Type::Date,
        DataType::Time => Type::Time(None),
        DataType::Datetime(_, None) => Type::DATETIME,
        DataType::Datetime(_, Some(_)) => Type::DatetimeOffset(None),
        DataType::Duration(unit) => Type::decimal(19, digits_of(*unit), Places::Trimmed),
        DataType::List(entries) | DataType::Array(entries, _) => Nesting::List(inner(entries)?).kind(),
        DataType::Struct(fields) => Nesting::Struct(
            fields.iter().map(|field| Some((field.name.to_string(), inner(&field.dtype)?))).collect::<Option<_>>()?,
        )
        .kind(),
        DataType::Extension(_, storage) => return kind_of(storage, depth),
        _ => return None,
    })
}

fn digits_of(unit: TimeUnit) -> u8 {
    match unit {
        TimeUnit::Milliseconds => 3,
        TimeUnit::Microseconds => 6,
        TimeUnit::Nanoseconds => 9,
    }
}

fn out_of_range<T>(what: &str) -> Miss<T> {
    Fault::new(code::CONVERSION_OVERFLOW, what).into()
}

fn micros(count: i64, unit: TimeUnit) -> Outcome<i64> {
    let micros = match unit {
        TimeUnit::Milliseconds => count.saturating_mul(1000),
        TimeUnit::Microseconds => count,
        TimeUnit::Nanoseconds => count.div_euclid(1000),
    };
    match calendar::in_years(micros, 1) {
        false => Err(out_of_range("the date is not in the years 1 to 9999")),
        true if unit == TimeUnit::Nanoseconds && count % 1000 != 0 => {
            Err(Miss::cut(micros, "the time has digits finer than a microsecond".to_owned()))
        }
        true => Ok(micros),
    }
}

/// `wanted` is the type that it was written from, or else its own.
pub fn values(series: &Series, wanted: Type) -> PolarsResult<Computed> {
    let series = series.to_storage().rechunk();
    match series.dtype() {
        DataType::Array(entries, _) => values(&series.cast(&DataType::List(entries.clone()))?, wanted),
        DataType::List(_) => list(series.list()?, wanted),
        DataType::Struct(_) => record(&series, wanted),
        stored => {
            let kind = kind_of(stored, 0)
                .filter(|kind| allowed(*kind, wanted))
                .ok_or_else(|| polars_err!(ComputeError: "unknown type"))?;
            plain(&series, kind)?.then(|values| convert(values, wanted, Rules::LOSSLESS))
        }
    }
}

fn plain(series: &Series, kind: Type) -> PolarsResult<Computed> {
    let counts = || series.to_physical_repr().cast(&DataType::Int64);
    match series.dtype() {
        DataType::Null => Ok(Values::nulls(kind, series.len()).into()),
        _ if kind.is_float() => compute(kind, series.cast(&DataType::Float64)?.f64()?.iter(), |float| {
            if float.is_finite() { Ok(float) } else { Err(out_of_range(&format!("{float} is not a number"))) }
        }),
        DataType::Date => compute(kind, counts()?.i64()?.iter(), |days| {
            micros(days.saturating_mul(MICROS_PER_DAY), TimeUnit::Microseconds)
        }),
        DataType::Time => {
            compute(kind, counts()?.i64()?.iter(), |nanos| match (0..MICROS_PER_DAY * 1000).contains(&nanos) {
                true => micros(nanos, TimeUnit::Nanoseconds),
                false => Err(out_of_range("the time is not within a day")),
            })
        }
        DataType::Datetime(unit, None) => compute(kind, counts()?.i64()?.iter(), |count| micros(count, *unit)),
        DataType::Datetime(unit, zone) => {
            let utc = compute(Type::INTEGER, counts()?.i64()?.iter(), |count| micros(count, *unit))?;
            utc.then(|utc| {
                let zoned = utc.series.i64()?.clone().into_datetime(TimeUnit::Microseconds, zone.clone());
                let local = replace_time_zone(&zoned, None, &StringChunked::from_iter(["raise"]), NonExistent::Raise)?;
                compute(kind, crate::values::zip(zoned.physical().iter(), local.physical().iter()), |(utc, local)| {
                    let minutes = if calendar::in_years(local, 1) { (local - utc) / MICROS_PER_MINUTE } else { 0 };
                    Ok(calendar::pack_offset(utc, minutes as i32))
                })
            })
        }
        DataType::Int128 | DataType::UInt128 | DataType::UInt64 | DataType::Duration(_) | DataType::Decimal(..) => {
            let digits = series.to_physical_repr().cast(&DataType::Int128)?;
            let is_given = series.is_not_null();
            let rows = digits
                .i128()?
                .iter()
                .zip(is_given.iter())
                .map(|(digits, is_given)| (is_given == Some(true)).then_some(digits));
            compute(kind, rows, |digits| {
                digits
                    .filter(|digits| kind.holds(*digits))
                    .ok_or_else(|| out_of_range(&format!("the number is out of range for {kind}")))
            })
        }
        _ => Ok(Values { series: series.cast(&kind.polars())?, kind }.into()),
    }
}

/// The values of what lies within a nested column, in the type that `wanted` has for them, if any.
fn inner(series: &Series, wanted: Option<Type>) -> PolarsResult<(Cells, Vec<(usize, Fault)>)> {
    let computed = values(series, wanted.or_else(|| kind_of(series.dtype(), 0)).unwrap_or(Type::JSON))?;
    Ok((Cells::new(&computed.values)?, computed.faults))
}

fn list(lists: &ListChunked, kind: Type) -> PolarsResult<Computed> {
    let (cells, faults) =
        inner(&lists.get_inner(), if let Type::Nested(Nesting::List(entries)) = kind { Some(*entries) } else { None })?;
    let (array, mut own) = (lists.downcast_as_array(), Vec::new());
    let texts = array.offsets().windows(2).zip(lists.is_not_null().iter().collect::<Vec<_>>()).enumerate().map(
        |(row, (ends, is_given))| {
            let (entries, mut json) =
                (Some(ends[0] as usize..ends[1] as usize).filter(|_| is_given == Some(true))?, "[".to_owned());
            let first = faults.partition_point(|(at, _)| *at < entries.start);
            own.extend(
                faults[first..].iter().take_while(|(at, _)| *at < entries.end).map(|(_, fault)| (row, fault.clone())),
            );
            for at in entries.clone() {
                json += if at > entries.start { "," } else { "" };
                push_value(&cells, at, &mut json);
            }
            Some(json + "]")
        },
    );
    Ok(Computed { values: Values::from_cells(kind, texts)?, faults: own })
}

fn record(series: &Series, kind: Type) -> PolarsResult<Computed> {
    let (mut fields, mut faults, is_given) = (Vec::new(), Vec::new(), series.is_not_null());
    for (at, field) in series.struct_()?.fields_as_series().iter().enumerate() {
        let (cells, own) = inner(
            field,
            if let Type::Nested(Nesting::Struct(kinds)) = kind { kinds.get(at).map(|(_, kind)| *kind) } else { None },
        )?;
        fields.push((json_text(field.name()), cells));
        faults.extend(own.into_iter().filter(|(row, _)| is_given.get(*row) == Some(true)));
    }
    faults.sort_by_key(|(row, _)| *row);
    let texts = is_given.iter().enumerate().map(|(row, is_given)| {
        let mut json = is_given.filter(|is_given| *is_given).map(|_| "{".to_owned())?;
        for (at, (name, cells)) in fields.iter().enumerate() {
            json.extend([if at > 0 { "," } else { "" }, name, ":"]);
            push_value(cells, row, &mut json);
        }
        Some(json + "}")
    });
    Ok(Computed { values: Values::from_cells(kind, texts)?, faults })
}

//! Flumen's columns, into Arrow's types.

use std::collections::HashMap;

use polars::prelude::*;
use polars_arrow::array::ListArray;
use polars_arrow::offset::Offsets;
use serde_json::value::RawValue;

use crate::values::convert::{Rules, from_text};
use crate::values::nested::Nesting;
use crate::values::{Type, Values};

pub fn stored_type(kind: Type) -> DataType {
    match kind {
        Type::Integer(width) => match (width.bytes, width.signed) {
            (8, true) | (4, false) => DataType::Int64,
            (8, false) => DataType::UInt64,
            _ => DataType::Int32,
        },
        Type::Decimal(decimal) => DataType::Decimal(decimal.precision.into(), decimal.scale.into()),
        Type::Single => DataType::Float32,
        Type::DatetimeOffset(_) => DataType::Datetime(TimeUnit::Microseconds, Some(TimeZone::UTC)),
        Type::Nested(Nesting::List(entries)) => DataType::List(stored_type(*entries).into()),
        Type::Nested(Nesting::Struct(fields)) => {
            DataType::Struct(fields.iter().map(|(name, kind)| Field::new(name.into(), stored_type(*kind))).collect())
        }
        other => other.polars(),
    }
}

pub fn series(values: &Values) -> PolarsResult<Series> {
    match (values.kind, stored_type(values.kind)) {
        (Type::Nested(_), _) => of_json(&values.texts()?.iter().collect::<Vec<_>>(), values.kind),
        (Type::DatetimeOffset(_), DataType::Datetime(unit, zone)) => {
            Ok(values.micros()?.into_datetime(unit, zone).into_series())
        }
        (Type::Integer(_), stored) => values.digits()?.into_series().strict_cast(&stored),
        (_, stored) => values.series.strict_cast(&stored),
    }
}

fn given(json: &RawValue) -> Option<&str> {
    Some(json.get()).filter(|json| *json != "null")
}

/// Each value is of this type, as JSON spells it.
fn of_json(values: &[Option<&str>], kind: Type) -> PolarsResult<Series> {
    let misfit = |_| polars_err!(ComputeError: "a value is not of the type {kind}");
    let validity = Some(values.iter().map(Option::is_some).collect());
    match kind {
        Type::Nested(Nesting::Any) => Ok(Values::from_cells(kind, values.iter().copied())?.series),
        Type::Nested(Nesting::List(inner)) => {
            let (mut entries, mut offsets) = (Vec::new(), Offsets::<i64>::new());
            for json in values {
                let own: Vec<&RawValue> = serde_json::from_str(json.unwrap_or("[]")).map_err(misfit)?;
                offsets.try_push(own.len())?;
                entries.extend(own.into_iter().map(given));
            }
            let entries = of_json(&entries, *inner)?.rechunk().to_arrow(0, CompatLevel::newest());
            let stored = ListArray::<i64>::default_datatype(entries.dtype().clone());
            Series::from_arrow(
                PlSmallStr::EMPTY,
                ListArray::try_new(stored, offsets.into(), entries, validity)?.boxed(),
            )
        }
        Type::Nested(Nesting::Struct(fields)) => {
            let rows = values.iter().map(|json| serde_json::from_str(json.unwrap_or("{}")).map_err(misfit));
            let rows: Vec<HashMap<String, &RawValue>> = rows.collect::<PolarsResult<_>>()?;
            let field = |(name, kind): &(String, Type)| {
                let own: Vec<_> = rows.iter().map(|members| given(members.get(name)?)).collect();
                Ok(of_json(&own, *kind)?.with_name(name.into()))
            };
            let fields: Vec<Series> = fields.iter().map(field).collect::<PolarsResult<_>>()?;
            Ok(StructChunked::from_series(PlSmallStr::EMPTY, rows.len(), fields.iter())?
                .with_outer_validity(validity)
                .into_series())
        }
        _ => {
            let text = |json: &str| {
                if json.starts_with('"') { serde_json::from_str(json).map_err(misfit) } else { Ok(json.to_owned()) }
            };
            let texts: Vec<Option<String>> =
                values.iter().map(|json| json.map(text).transpose()).collect::<PolarsResult<_>>()?;
            let read = from_text(texts.iter().map(Option::as_deref), kind, Rules::LOSSLESS)?;
            read.faults
                .first()
                .map_or_else(|| series(&read.values), |(_, fault)| Err(polars_err!(ComputeError: "{}", fault.message)))
        }
    }
}

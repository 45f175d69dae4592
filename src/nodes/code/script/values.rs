//! Flumen's values and rows as Rhai has them.

use std::cmp::Ordering;
use std::sync::Arc;

use indexmap::IndexMap;
use rhai::{Array, Dynamic, Engine, EvalAltResult, ImmutableString, Map, NativeCallContext};
use serde_json::value::RawValue;

use super::decimals::Exact;
use crate::expression::order;
use crate::nodes::code::scripting::{Cell, Contract, Value};
use crate::spelling::suggest;
use crate::values::calendar::{self, MICROS_PER_DAY};
use crate::values::format::{Cells, quoted};
use crate::values::nested::{MOST_LEVELS, json_text};
use crate::values::{Places, Scalar, Type, Width, parse};

pub type Res<T> = Result<T, Box<EvalAltResult>>;

/// A date, a time, or both.
#[derive(Clone)]
struct Moment(Value);

pub fn dynamic(scalar: &Scalar, kind: Type) -> Dynamic {
    match (scalar, kind) {
        (Scalar::Null, _) => Dynamic::UNIT,
        (Scalar::Flag(flag), _) => (*flag).into(),
        (Scalar::Float(float), _) => (*float).into(),
        (Scalar::Bytes(bytes), _) => Dynamic::from_blob(bytes.to_vec()),
        (Scalar::Text(json), Type::Nested(_)) => of_json(json),
        (Scalar::Text(text), _) => (&**text).into(),
        (Scalar::Digits(digits), Type::Integer(width)) if width != Width::UI8 => (*digits as i64).into(),
        (Scalar::Digits(digits), _) => match kind.exact() {
            Some(exact) if matches!(exact.places, Places::Trimmed | Places::Quotient) => {
                Dynamic::from(Exact(*digits, exact.scale).trimmed())
            }
            Some(exact) => Dynamic::from(Exact(*digits, exact.scale)),
            None => Dynamic::from(Moment(Value::new(*digits, kind))),
        },
    }
}

/// The JSON is sound. A number keeps all its digits.
fn of_json(json: &str) -> Dynamic {
    let list = || serde_json::from_str::<Vec<&RawValue>>(json).ok();
    let members = || serde_json::from_str::<IndexMap<String, &RawValue>>(json).ok();
    let value = match json.as_bytes().first() {
        Some(b'[') => list().map(|list| Dynamic::from_array(list.iter().map(|entry| of_json(entry.get())).collect())),
        Some(b'{') => members()
            .map(|all| Dynamic::from_map(all.iter().map(|(name, own)| (name.into(), of_json(own.get()))).collect())),
        Some(b'"') => serde_json::from_str::<String>(json).ok().map(Dynamic::from),
        Some(b't' | b'f') => Some((json == "true").into()),
        Some(b'n') => Some(Dynamic::UNIT),
        _ => (json.parse::<i64>().ok().map(Dynamic::from))
            .or_else(|| parse::number(json).and_then(Exact::of_number).map(Dynamic::from)),
    };
    value.unwrap_or_else(|| json.into())
}

fn json_of(given: &Dynamic, depth: usize) -> Res<String> {
    if depth > MOST_LEVELS {
        return Err(format!("lists and maps can lie at most {MOST_LEVELS} deep").into());
    }
    if let Ok(list) = given.as_array_ref() {
        return Ok(format!(
            "[{}]",
            list.iter().map(|entry| json_of(entry, depth + 1)).collect::<Res<Vec<_>>>()?.join(",")
        ));
    }
    if let Ok(map) = given.as_map_ref() {
        let members = map.iter().map(|(name, own)| Ok(format!("{}:{}", json_text(name), json_of(own, depth + 1)?)));
        return Ok(format!("{{{}}}", members.collect::<Res<Vec<_>>>()?.join(",")));
    }
    let own = value(given)?;
    Ok(match own.scalar {
        Scalar::Null => "null".to_owned(),
        Scalar::Float(float) if !float.is_finite() => return Err(format!("JSON cannot hold {float}").into()),
        _ if own.kind.is_number() || own.kind == Type::Boolean => own.shown(),
        _ => json_text(&own.shown()),
    })
}

pub fn value(given: &Dynamic) -> Res<Value> {
    let plain = (given.as_int().ok().map(|integer| Value::new(integer, Type::INTEGER)))
        .or_else(|| given.as_immutable_string_ref().ok().map(|text| Value::text(&text)))
        .or_else(|| given.read_lock::<Exact>().map(|exact| Value::decimal(exact.0, exact.1)))
        .or_else(|| given.read_lock::<Moment>().map(|moment| moment.0.clone()))
        .or_else(|| given.is_unit().then(Value::default))
        .or_else(|| given.as_bool().ok().map(|flag| Value::new(flag, Type::Boolean)))
        .or_else(|| given.as_float().ok().map(|float| Value::new(float, Type::Float)))
        .or_else(|| given.as_char().ok().map(|sign| Value::new(sign.to_string(), Type::TEXT)))
        .or_else(|| given.as_blob_ref().ok().map(|bytes| Value::new(bytes.clone(), Type::Binary { length: None })));
    match plain {
        Some(value) => Ok(value),
        None if given.is_array() || given.is_map() => Ok(Value::new(json_of(given, 0)?, Type::JSON)),
        None => Err("a row, a range or a function is no value for a column".into()),
    }
}

pub fn line_of(call: &NativeCallContext) -> usize {
    call.call_position().line().unwrap_or(0)
}

/// An input row. Only the values that the script asks for are converted.
#[derive(Clone)]
pub struct Row {
    pub contract: Arc<Contract>,
    pub cells: Arc<[Cells]>,
    pub at: usize,
    /// Each with its column and the line that set it.
    pub changes: Vec<(usize, Dynamic, usize)>,
}

impl Row {
    fn position(&self, name: &str) -> Res<usize> {
        let columns = &self.contract.row;
        Ok(columns
            .position(name)
            .ok_or_else(|| format!("the row has no column {}.{}", quoted(name), suggest(name, columns.names())))?)
    }

    fn changed(&self, column: usize) -> Option<&(usize, Dynamic, usize)> {
        self.changes.iter().find(|change| change.0 == column)
    }

    fn get(&mut self, name: &str) -> Res<Dynamic> {
        let column = self.position(name)?;
        let given =
            || self.cells.get(column).map_or(Dynamic::UNIT, |cells| dynamic(&cells.scalar(self.at), cells.kind()));
        Ok(self.changed(column).map_or_else(given, |change| change.1.clone()))
    }

    fn set(&mut self, name: &str, new: Dynamic, line: usize) -> Res<()> {
        let column = self.position(name)?;
        self.changes.retain(|change| change.0 != column);
        // Rhai writes a value back after many a method that only reads it.
        let nested = self.cells.get(column).filter(|cells| cells.kind().is_nested());
        if !nested.is_some_and(|cells| {
            json_of(&dynamic(&cells.scalar(self.at), cells.kind()), 0).ok() == json_of(&new, 0).ok()
        }) {
            self.changes.push((column, new.flatten(), line));
        }
        Ok(())
    }

    /// All its cells, or only those that the script has set.
    pub fn cells(&self, all: bool, line: usize) -> Res<Vec<Cell<'_>>> {
        let each = self.contract.row.names().enumerate().filter_map(|(at, column)| match self.changed(at) {
            Some((_, new, line)) => Some(value(new).map(|value| Cell { column, value, line: *line })),
            None if all => {
                let value =
                    self.cells.get(at).map(|cells| Value::new(cells.scalar(self.at).into_owned(), cells.kind()));
                Some(Ok(Cell { column, value: value.unwrap_or_default(), line }))
            }
            None => None,
        });
        each.collect()
    }
}

pub fn cells_of(map: &Map, line: usize) -> Res<Vec<Cell<'_>>> {
    map.iter().map(|(column, given)| Ok(Cell { column, value: value(given)?, line })).collect()
}

/// Registers the six comparisons for two types.
pub fn comparisons<A: Clone + Send + Sync + 'static, B: Clone + Send + Sync + 'static>(
    engine: &mut Engine,
    compare: fn(A, B) -> Res<Option<Ordering>>,
) {
    let tests: [fn(Ordering) -> bool; 6] =
        [Ordering::is_eq, Ordering::is_ne, Ordering::is_lt, Ordering::is_le, Ordering::is_gt, Ordering::is_ge];
    for (name, test) in ["==", "!=", "<", "<=", ">", ">="].into_iter().zip(tests) {
        engine.register_fn(name, move |a: A, b: B| -> Res<bool> { Ok(compare(a, b)?.map_or(name == "!=", test)) });
    }
}

/// In the order of Flumen's own comparisons.
pub fn sort(list: &mut Array) -> Res<()> {
    let mut keyed = list.iter().map(|entry| Ok((value(entry)?, entry.clone()))).collect::<Res<Vec<_>>>()?;
    let kind =
        keyed.iter().try_fold(Type::Empty, |kind, (own, _)| kind.common(own.kind).filter(|_| !own.scalar.is_null()));
    kind.filter(|kind| !kind.is_nested()).ok_or("to sort these, give sort a function that compares two of them")?;
    keyed.sort_by(|(a, _), (b, _)| order((&a.scalar, a.kind), (&b.scalar, b.kind)));
    *list = keyed.into_iter().map(|(_, entry)| entry).collect();
    Ok(())
}

impl Moment {
    fn read(text: &str) -> Res<Self> {
        Ok(Self(
            Value::of_moment(text)
                .ok_or_else(|| format!("{} is not a date or time like 2024-01-31 or 13:05:00", quoted(text)))?,
        ))
    }

    fn compare(self, other: Self) -> Res<Option<Ordering>> {
        let (Self(a), Self(b)) = (self, other);
        a.kind.common(b.kind).ok_or("a date cannot be compared with a time")?;
        Ok(Some(order((&a.scalar, a.kind), (&b.scalar, b.kind))))
    }

    fn plus_days(self, days: i128) -> Res<Self> {
        let (kind, (local, minutes)) = (self.0.kind, self.0.scalar.on_the_clock(self.0.kind));
        let later = i64::try_from(i128::from(local) + days * i128::from(MICROS_PER_DAY)).ok();
        let later = later
            .filter(|later| kind.has_date() && calendar::in_years(*later, 1))
            .ok_or("the result is no date of the years 1 to 9999")?;
        Ok(Self(match kind {
            Type::DatetimeOffset(_) => Value::new(
                calendar::pack_offset(later - i64::from(minutes) * calendar::MICROS_PER_MINUTE, minutes),
                kind,
            ),
            Type::Date => Value::new(later, kind),
            _ => Value::new(later, Type::DATETIME),
        }))
    }
}

fn register_moments(engine: &mut Engine) {
    use chrono::{Datelike, NaiveDateTime, Timelike};
    engine.register_type_with_name::<Moment>("date").register_fn("date", Moment::read);
    comparisons(engine, Moment::compare);
    comparisons(engine, |own: Moment, text: ImmutableString| own.compare(Moment::read(&text)?));
    comparisons(engine, |text: ImmutableString, own: Moment| Moment::read(&text)?.compare(own));
    engine.register_fn("+", |own: Moment, days: i64| own.plus_days(days.into()));
    engine.register_fn("-", |own: Moment, days: i64| own.plus_days(-i128::from(days)));
    engine.register_fn("-", |Moment(a): Moment, Moment(b): Moment| -> Res<i64> {
        let days = (a.scalar.instant(a.kind) - b.scalar.instant(b.kind)) / MICROS_PER_DAY;
        Ok(Some(days)
            .filter(|_| [a.kind, b.kind] == [Type::Date; 2])
            .ok_or("only plain dates can be subtracted. For times, evaluate DATEDIFF")?)
    });
    engine.register_fn(super::rewriting::AS_CASE, |own: Moment| own.0.shown());
    let parts: [fn(&NaiveDateTime) -> u32; 6] = [
        |own| own.year().unsigned_abs(),
        Datelike::month,
        Datelike::day,
        Timelike::hour,
        Timelike::minute,
        Timelike::second,
    ];
    for (name, part) in ["year", "month", "day", "hour", "minute", "second"].into_iter().zip(parts) {
        engine.register_get(name, move |own: &mut Moment| {
            i64::from(part(&calendar::from_micros(own.0.scalar.on_the_clock(own.0.kind).0)))
        });
    }
    for name in ["to_string", "to_debug"] {
        engine.register_fn(name, |own: &mut Moment| own.0.shown());
    }
}

pub fn register(engine: &mut Engine) {
    register_moments(engine);
    engine.register_type_with_name::<Row>("row");
    engine.register_indexer_get(Row::get);
    engine.register_indexer_set(|call: NativeCallContext, row: &mut Row, name: &str, new: Dynamic| {
        row.set(name, new, line_of(&call))
    });
    // Every value in Rhai has a tag, which would hide a column of that name.
    engine.register_get("tag", |row: &mut Row| row.get("tag"));
    engine.register_set("tag", |call: NativeCallContext, row: &mut Row, new: Dynamic| {
        row.set("tag", new, line_of(&call))
    });
    engine.register_fn("keys", |row: &mut Row| row.contract.row.names().map(|name| name.into()).collect::<Array>());
    engine.register_fn("parse_json", |text: &str| -> Res<Dynamic> {
        Ok(of_json(&crate::values::nested::parse(text).ok_or_else(|| format!("{} is not JSON", quoted(text)))?))
    });
    engine.register_fn("to_json", |map: Map| json_of(&map.into(), 0));
    engine.register_fn("to_json", |list: Array| json_of(&list.into(), 0));
    for name in ["to_string", "to_debug"] {
        engine.register_fn(name, |row: &mut Row| -> Res<String> {
            let cells = row
                .cells(true, 0)?
                .into_iter()
                .map(|Cell { column, value, .. }| format!("{column} = {}", value.scalar.describe(value.kind)));
            Ok(cells.collect::<Vec<_>>().join(", "))
        });
    }
}

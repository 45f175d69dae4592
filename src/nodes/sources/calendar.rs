use chrono::{Datelike, Months, NaiveDateTime};

use crate::nodes::prelude::*;
use crate::nodes::support::generated::generate;
use crate::values::calendar::{MICROS_PER_DAY, MICROS_PER_HOUR, MICROS_PER_MINUTE, from_micros, to_micros};
use crate::values::{Collector, Scalar};

/// Gives a row for each day, week, month or other step between two dates, with the parts of each date that you choose.
#[derive(Deserialize, JsonSchema)]
struct Calendar {
    /// The first date, with or without a time.
    #[schemars(extend("placeholder" = "2024-01-01", "editor" = "date"))]
    from: Literal,
    /// The last date, if a step lands on it. For steps of hours or minutes, a date without a time counts whole.
    #[schemars(extend("placeholder" = "2024-12-31", "editor" = "date"))]
    to: Literal,
    /// The unit of a step. Where a month lacks the day of `from`, it gives its last.
    #[serde(default)]
    #[schemars(title = "One row for each")]
    unit: Unit,
    /// How many units a step has.
    #[serde(default = "one::<u32>")]
    #[schemars(title = "Units in a step", extend("advanced" = true))]
    every: u32,
    /// The name of the column of dates.
    #[serde(default = "date")]
    #[schemars(title = "Dates go to")]
    name: String,
    /// Further columns, each named as its part is.
    #[serde(default)]
    #[schemars(title = "Add")]
    parts: Vec<Part>,
}

default_texts!(date: String = "date");

#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Unit {
    /// 60 seconds.
    Minute,
    /// 60 minutes. Clocks never change here.
    Hour,
    /// One date.
    #[default]
    Day,
    /// Seven days.
    Week,
    /// A calendar month.
    Month,
    /// Three months.
    Quarter,
    /// Twelve months.
    Year,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Part {
    /// Such as 2024.
    Year,
    /// From 1 to 4.
    Quarter,
    /// From 1 to 12.
    Month,
    /// In English.
    MonthName,
    /// The day of the month.
    Day,
    /// From 1 for Monday to 7 for Sunday.
    Weekday,
    /// In English.
    WeekdayName,
    /// True on Saturday and Sunday.
    IsWeekend,
    /// The week's number by ISO 8601.
    #[schemars(title = "ISO week")]
    IsoWeek,
    /// The year that the ISO week belongs to.
    #[schemars(title = "ISO year")]
    IsoYear,
    /// The last date of the month.
    MonthEnd,
    /// The date as a number, such as 20240131.
    DateKey,
}

inventory::submit!(Declaration {
    name: "calendar",
    title: "Calendar",
    group: Group::Sources,
    icon: "CALENDAR_DOTS",
    aliases: &[],
    search_words: "generate rows dates range days months date dimension table spine",
    inputs: &[],
    settings: Settings::of::<Calendar>(),
    not_needed: &[],
    examples: &[Example {
        about: "The end of each month, with its weekday.",
        given: &[],
        settings: "from = 2024-01-31\nto = 2024-03-31\nunit = \"month\"\nparts = [\"weekday_name\"]",
        gives: &[(MAIN, "date,weekday_name\n2024-01-31,Wednesday\n2024-02-29,Thursday\n2024-03-31,Sunday")],
    }],
});

impl Part {
    fn kind(self) -> Type {
        match self {
            Self::MonthName | Self::WeekdayName => Type::TEXT,
            Self::IsWeekend => Type::Boolean,
            Self::MonthEnd => Type::Date,
            _ => Type::INTEGER,
        }
    }

    fn of(self, moment: NaiveDateTime) -> Scalar<'static> {
        let weekday = moment.weekday().number_from_monday();
        match self {
            Self::Year => i64::from(moment.year()).into(),
            Self::Quarter => moment.quarter().into(),
            Self::Month => moment.month().into(),
            Self::MonthName => moment.format("%B").to_string().into(),
            Self::Day => moment.day().into(),
            Self::Weekday => weekday.into(),
            Self::WeekdayName => moment.format("%A").to_string().into(),
            Self::IsWeekend => (weekday > 5).into(),
            Self::IsoWeek => moment.iso_week().week().into(),
            Self::IsoYear => i64::from(moment.iso_week().year()).into(),
            Self::MonthEnd => moment.with_day(moment.num_days_in_month().into()).map(to_micros).into(),
            Self::DateKey => (moment.year().unsigned_abs() * 10_000 + moment.month() * 100 + moment.day()).into(),
        }
    }
}

impl Unit {
    /// The moment that many units on, if there is one.
    fn after(self, start: i64, units: u64) -> Option<i64> {
        let months = |each: u64| {
            from_micros(start).checked_add_months(Months::new(units.checked_mul(each)?.try_into().ok()?)).map(to_micros)
        };
        let micros = |each: i64| start.checked_add(i64::try_from(units).ok()?.checked_mul(each)?);
        match self {
            Self::Minute => micros(MICROS_PER_MINUTE),
            Self::Hour => micros(MICROS_PER_HOUR),
            Self::Day => micros(MICROS_PER_DAY),
            Self::Week => micros(7 * MICROS_PER_DAY),
            Self::Month => months(1),
            Self::Quarter => months(3),
            Self::Year => months(12),
        }
    }
}

/// In microseconds, and whether it has a time.
fn moment(text: &Literal, property: &str) -> Result<(i64, bool), Diagnostic> {
    let value = text.guessed(property).ok().filter(|value| matches!(value.kind, Type::Date | Type::Datetime(_)));
    let value = value.ok_or_else(|| {
        Diagnostic::error("Write a date like 2024-01-31, or with a time like 2024-01-31 08:00:00.").at(property)
    })?;
    Ok((value.first()?.digits() as i64, value.kind != Type::Date))
}

impl Step for Calendar {
    fn summary(&self) -> String {
        if self.from.is_empty() { String::new() } else { format!("{} to {}", &*self.from, &*self.to) }
    }

    fn gap(&self) -> Option<Diagnostic> {
        first_gap([(self.every == 0, "every", "A step needs at least one unit.")])
    }

    fn lower(&self, context: &mut Context) -> Result<(), Diagnostic> {
        let ((from, has_time), (to, ends_at_time)) = (moment(&self.from, "from")?, moment(&self.to, "to")?);
        let (unit, every, to) =
            (self.unit, u64::from(self.every), if ends_at_time { to } else { to + MICROS_PER_DAY - 1 });
        let of_row = move |row: u64| unit.after(from, row.checked_mul(every)?).filter(|moment| *moment <= to);
        // The rows are counted by halving, since months differ in length.
        let count = (0..u64::BITS - 1)
            .rev()
            .fold(0, |count, bit| count + of_row(count + (1 << bit) - 1).map_or(0, |_| 1 << bit));
        if count == 0 {
            context.report(Diagnostic::warning("This is before the first date, so there are no rows.").at("to"));
        }
        let kind = if has_time || matches!(unit, Unit::Minute | Unit::Hour) { Type::DATETIME } else { Type::Date };
        let (mut schema, parts) = (Schema::default(), self.parts.clone());
        schema.add(&self.name, kind);
        parts.iter().for_each(|part| drop(schema.add(&choice_name(*part), part.kind())));
        generate(context, count.into(), schema, move |at, rows| {
            let moments = rows.iter().map(|row| of_row(row?.into()));
            let Some(part) = at.checked_sub(1).map(|at| parts[at]) else { return Values::from_cells(kind, moments) };
            let mut values = Collector::new(part.kind(), rows.len());
            moments
                .for_each(|moment| values.push(&moment.map(|moment| part.of(from_micros(moment))).unwrap_or_default()));
            values.finish()
        })
    }
}

//! A cell or a condition, made ready for the type of its column.

use std::cmp::Ordering::{self, Greater, Less};

use super::cell::{AT_LEAST, AT_MOST, Choice, EQUAL, Test, has_comma_in_number};
use crate::expression::{Formula, order};
use crate::nodes::prelude::*;
use crate::nodes::support::dictionaries::Dictionary;
use crate::text::phrases::Phrases;
use crate::values::calendar::MICROS_PER_DAY;
use crate::values::format::Cells;
use crate::values::{Computed, Scalar, parse};

/// A value, and how a row's must stand to it.
struct Bound {
    allowed: &'static [Ordering],
    value: Scalar<'static>,
    kind: Type,
}

impl Bound {
    fn new(allowed: &'static [Ordering], text: &str, column: Type, property: &str) -> Result<Self, Diagnostic> {
        let (text, as_number) =
            (Literal(text.to_owned()), parse::float(text).filter(|_| column.is_text() && allowed != EQUAL));
        let value = match as_number {
            Some(number) => Scalar::from(number).column(Type::Float)?,
            None if column.is_text() => text.read(Type::TEXT, property)?,
            None if column.has_date() && !text.contains(':') => text.read(Type::Date, property)?,
            None => text.beside(column, property)?,
        };
        Ok(Self { allowed, value: value.first()?, kind: value.kind })
    }

    /// Text meets a number as a number, and a moment meets a date by its day.
    fn holds(&self, value: &Scalar, kind: Type) -> bool {
        let (own, kind) = match self.kind {
            Type::Date => ((value.on_the_clock(kind).0.div_euclid(MICROS_PER_DAY) * MICROS_PER_DAY).into(), Type::Date),
            Type::Float if kind.is_text() => (parse::float(value.text()).into(), Type::Float),
            _ if kind.is_text() && self.allowed == EQUAL => return *value == self.value,
            _ => (value.borrowed(), kind),
        };
        !own.is_null() && self.allowed.contains(&order((&own, kind), (&self.value, self.kind)))
    }

    fn is_below(&self, other: &Self) -> bool {
        self.kind.common(other.kind).is_some() && order((&self.value, self.kind), (&other.value, other.kind)).is_lt()
    }
}

enum Check {
    Blank,
    /// All must hold.
    Bounds(Vec<Bound>),
    Like(String, [bool; 2]),
    In(Phrases),
}

impl Check {
    fn holds(&self, value: &Scalar, kind: Type, text: impl Fn() -> String) -> bool {
        match self {
            Self::Blank => value.is_null() || kind.is_text() && value.text().trim().is_empty(),
            _ if value.is_null() => false,
            Self::Bounds(bounds) => bounds.iter().all(|bound| bound.holds(value, kind)),
            Self::Like(part, [false, _]) => text().starts_with(part),
            Self::Like(part, [_, false]) => text().ends_with(part),
            Self::Like(part, _) => text().contains(part),
            Self::In(phrases) => phrases.whole(&text()).is_some(),
        }
    }

    fn open_towards(&self, side: Ordering) -> Option<&Bound> {
        let Self::Bounds(bounds) = self else { return None };
        bounds.first().filter(|only| bounds.len() == 1 && only.allowed.contains(&side))
    }
}

pub struct CellTest {
    field: Field,
    checks: Vec<Check>,
    is_negated: bool,
    ignores_case: bool,
}

pub enum RowTest {
    Cell(CellTest),
    Condition(Box<Formula>),
}

/// What the writer of these is unlikely to have meant.
fn mistake(checks: &[Check]) -> Option<&'static str> {
    let is_backwards =
        |check: &Check| matches!(check, Check::Bounds(ends) if ends.len() == 2 && ends[1].is_below(&ends[0]));
    let [above, below] = [Greater, Less].map(|side| checks.iter().find_map(|check| check.open_towards(side)));
    match above.zip(below) {
        Some((above, below)) if above.is_below(below) => {
            Some("A comma means or, so this holds for every value. For a range, write 10..20.")
        }
        _ => checks.iter().any(is_backwards).then_some("Write the lower end of a range first."),
    }
}

impl RowTest {
    /// There is none for a cell that tests nothing, or that has a problem.
    pub fn of_cell(
        context: &mut Context,
        schema: &Schema,
        (name, text): (&str, &str),
        ignores_case: bool,
        property: &str,
    ) -> Result<Option<Self>, Diagnostic> {
        let field = context.column(schema, &ColumnName(name.to_owned()), property);
        let test = match Test::read(text) {
            Ok(_) if field.kind.is_number() && has_comma_in_number(text) => {
                Err("Write a number without commas, and a space after a comma that parts values.")
            }
            Ok(Some(_)) if field.kind.is_nested() => {
                Err("A cell cannot test a list or a struct. Give the rule a condition.")
            }
            read => read,
        };
        let Ok(Some(Test { is_negated, choices })) = test.map_err(|problem| context.refuse(property, problem)) else {
            return Ok(None);
        };
        let ignores_case = ignores_case && field.kind.is_text();
        let folded = |text: &str| if ignores_case { text.to_lowercase() } else { text.to_owned() };
        let (bound, mut checks) =
            (|allowed, text: &str| Bound::new(allowed, &folded(text), field.kind, property), Vec::new());
        for choice in choices {
            checks.push(match choice {
                Choice::Blank => Ok(Check::Blank),
                Choice::Compare(allowed, value) => bound(allowed, value).map(|own| Check::Bounds(vec![own])),
                Choice::Between(low, high) => [bound(AT_LEAST, low), bound(AT_MOST, high)]
                    .into_iter()
                    .collect::<Result<_, _>>()
                    .map(Check::Bounds),
                Choice::Like(part, sides) => Ok(Check::Like(folded(part), sides)),
                Choice::In(name) => Ok(Check::In(
                    Dictionary::of(&ColumnName(name.to_owned())).phrases(context, false, false, property)?,
                )),
            });
        }
        let checks = checks.into_iter().collect::<Result<Vec<_>, _>>();
        let Ok(checks) = checks.map_err(|problem| context.report_types(property, problem.message)) else {
            return Ok(None);
        };
        mistake(&checks).into_iter().for_each(|mistake| context.refuse(property, mistake));
        Ok(schema.get(name).map(|_| Self::Cell(CellTest { field, checks, is_negated, ignores_case })))
    }

    pub fn columns(&self) -> Vec<String> {
        match self {
            Self::Cell(cell) => vec![cell.field.name.clone()],
            Self::Condition(formula) => formula.columns(),
        }
    }

    pub fn evaluate(&self, batch: &DataFrame) -> PolarsResult<Computed> {
        let CellTest { field, checks, is_negated, ignores_case } = match self {
            Self::Cell(cell) => cell,
            Self::Condition(formula) => return formula.evaluate(batch),
        };
        let cells = Cells::new(&Values::of(batch, field)?)?;
        let holds = |row: usize| {
            let own = cells.scalar(row);
            let value = if *ignores_case && !own.is_null() { own.text().to_lowercase().into() } else { own };
            let text =
                || if field.kind.is_text() { value.text().to_owned() } else { cells.text(row).unwrap_or_default() };
            checks.iter().any(|check| check.holds(&value, field.kind, text)) != *is_negated
        };
        Ok(Values::from_booleans((0..batch.height()).map(holds).collect()).into())
    }
}

//! Functions that read numbers and dates from text, and write them as text.

use std::borrow::Cow;

use super::Want::{Any, Flag, Moment, Number, Shown, Text, Whole};
use super::call::{failed, fitted};
use super::{Call, Error, Function, Term};
use crate::expression::date_arithmetic::FRACTION;
use crate::expression::syntax::Form;
use crate::expression::term::Given;
use crate::values::convert::{self, Rules, Surplus};
use crate::values::decimal::{MAX_DIGITS, Rounding};
use crate::values::format::{quoted, short_float};
use crate::values::parse::{self, DateOrder};
use crate::values::written::amount::{self, DecimalMark};
use crate::values::written::{DateFormat, NumberFormat, Spelling, any_moment};
use crate::values::{Fault, Field, Outcome, Places, Scalar, Type, Width, code};

pub const FUNCTIONS: &[Function] = &[
    Function {
        form: "TO_INTEGER(value, [cut])",
        takes: &[Any, Flag],
        help: "A whole number up to 2,147,483,647. It is rounded, or cut if the second argument is true. TRUE is 1.",
        examples: &["TO_INTEGER(' 2.5') => 3", "TO_INTEGER(2.9, TRUE) => 2"],
        build: |call| {
            let kind = call.scope.count_type();
            to_whole(call, Type::Integer(Width::I4), kind)
        },
    },
    Function {
        form: "TO_BIGINT(value, [cut])",
        takes: &[Any, Flag],
        help: "As TO_INTEGER, with 64 bits.",
        examples: &["TO_BIGINT('3000000000') => 3000000000"],
        build: |call| to_whole(call, Type::INTEGER, Type::INTEGER),
    },
    Function {
        form: "TO_DECIMAL|TO_NUMBER(value, [places])",
        takes: &[Any, Whole],
        help: "An exact decimal, rounded to the places. With none, text can have up to 18.",
        examples: &["TO_DECIMAL('19.995', 2) => 20.00", "TO_DECIMAL('19.995') => 19.995"],
        build: |call| {
            let value = numeric(&call)?;
            if call.arguments.len() == 1 {
                let surplus = if value.kind.is_float() { Surplus::Round } else { Surplus::Refuse };
                let kind = if value.kind.exact().is_some() { value.kind } else { FRACTION };
                return Ok(value.converted(kind, Rules { surplus, ..Rules::LOSSLESS }));
            }
            let places = call.fixed_whole(1, "The number of places", 0..=28)? as u8;
            Ok(value.converted(Type::decimal(MAX_DIGITS, places, Places::Fixed), ROUNDING))
        },
    },
    Function {
        form: "TO_FLOAT(value)",
        takes: &[Any],
        help: "The nearest float.",
        examples: &["TO_FLOAT('2e-3') => 0.002"],
        build: |call| Ok(numeric(&call)?.converted(Type::Float, ROUNDING)),
    },
    Function {
        form: "VALUE|NUMBERVALUE(text, [decimal_mark])",
        takes: &[Any, Text],
        help: "The number in text with thousands, a currency, brackets or a percent sign, as Data Conversion reads it.",
        examples: &["VALUE('($1,200.50)') => -1200.5", "VALUE('1.200,5 €', ',') => 1200.5"],
        build: |mut call| {
            let (mark, value) = (decimal_mark(&call, 1)?, numeric(&call)?);
            if value.kind.is_number() {
                return as_it_is(&call, value, &Spelling { decimal_mark: mark, ..Spelling::default() });
            }
            call.arguments = vec![value];
            Ok(call
                .gives(Type::TEXT, move |given| Ok(amount::read(given.text(0), mark, false)?.into()))?
                .converted(FRACTION, Rules::LOSSLESS))
        },
    },
    Function {
        form: "IS_NUMBER|ISNUMERIC(text)",
        takes: &[Shown],
        help: "Whether it is a plain number: digits with a sign, a point, an exponent or outer spaces.",
        examples: &["IS_NUMBER(' +7.5 ') => true", "IS_NUMBER('7x') => false"],
        build: |call| call.gives(Type::Boolean, |given| Ok(parse::number(given.text(0)).is_some().into())),
    },
    Function {
        form: "TO_CHAR|TEXT(value)",
        takes: &[Any],
        help: "As text. A float keeps 15 digits, and a date is written as MM/DD/YYYY HH24:MI:SS.US.",
        examples: &["TO_CHAR(0.1e0 + 0.2e0) => 0.3", "TO_CHAR(DATE(2024, 3, 5)) => 03/05/2024 00:00:00.000000"],
        build: |mut call| match call.arguments[0].kind {
            kind if kind.is_float() => {
                call.gives(Type::TEXT, move |given| Ok(short_float(given.float(0), kind).into()))
            }
            kind if kind.is_temporal() => {
                let format = if kind.has_date() { "MM/DD/YYYY HH24:MI:SS.US" } else { "HH24:MI:SS.US" };
                call.arguments.push(Term::literal(Type::TEXT, format, call.span));
                write_date(call, DateFormat::new)
            }
            _ => Ok(call.arguments.remove(0).shown()),
        },
    },
    Function {
        form: "TO_CHAR(date, format)",
        takes: &[Moment, Text],
        help: "A date or time as text, in a format made of YYYY, MM, MON, MONTH, DD, DY, HH24, MI, SS and more.",
        examples: &["TO_CHAR('2024-03-05 14:07', 'DY DD-MON-RR HH12:MI AM') => Tue 05-Mar-24 02:07 PM"],
        build: |call| write_date(call, DateFormat::new),
    },
    Function {
        form: "TEXT|FORMAT(date, format)",
        takes: &[Moment, Text],
        help: "A date or time as text, in a spreadsheet's format: yyyy, mm, mmm, mmmm, d, dd, ddd, dddd, hh, mm and ss.",
        examples: &["TEXT('2024-03-05', 'ddd d mmmm yyyy') => Tue 5 March 2024"],
        build: |call| write_date(call, DateFormat::of_spreadsheet),
    },
    Function {
        form: "TO_CHAR|TEXT|FORMAT(number, format, [decimal_mark])",
        takes: &[Number, Text],
        help: "A number as text. In the format, 0 is a digit that is always shown and # one that is shown if needed.",
        examples: &["TEXT(1234.5, '$#,##0.00') => $1,234.50", "TEXT(0.125, '0.0%', ',') => 12,5%"],
        build: |call| {
            let mark = decimal_mark(&call, 2)?.unwrap_or(DecimalMark::Point);
            let format = Format::new(&call, NumberFormat::new)?;
            call.gives(Type::TEXT, move |given| {
                let format = format.in_row(given)?;
                Ok(parse::Number::of(&given.values[0], given.kinds[0]).map(|number| format.write(number, mark)).into())
            })
        },
    },
    Function {
        form: "TO_DATE(text, [format])",
        takes: &[Any, Text],
        help: "The date and time in text of that format. With none, it reads ISO dates, month names, and numbers with the month first.",
        examples: &[
            "TO_DATE('05.03.2024', 'DD.MM.YYYY') => 2024-03-05 00:00:00",
            "TO_DATE(20240305, 'YYYYMMDD') => 2024-03-05 00:00:00",
        ],
        build: |call| read_date(call, Type::DATETIME, Some(DateOrder::Mdy)),
    },
    Function {
        form: "DATEVALUE(text, [format])",
        takes: &[Any, Text],
        help: "As TO_DATE, but the date alone. With no format, a date that has two readings is a row error.",
        examples: &["DATEVALUE('5 Mar 2024') => 2024-03-05", "DATEVALUE('05/03/24', 'DD/MM/YY') => 2024-03-05"],
        build: |call| read_date(call, Type::Date, None),
    },
    Function {
        form: "TIMEVALUE(text)",
        takes: &[Any],
        help: "The time of day in text, or in a date and time.",
        examples: &["TIMEVALUE('2:07 PM') => 14:07:00"],
        build: |mut call| call.arguments.remove(0).cast(Type::Time(None), call.scope.cast_rules(), call.span),
    },
    Function {
        form: "IS_DATE|ISDATE(text, [format])",
        takes: &[Any, Text],
        help: "Whether TO_DATE can read it.",
        examples: &["IS_DATE('2023-02-29') => false", "IS_DATE('29.02.2024', 'DD.MM.YYYY') => true"],
        build: |mut call| {
            if call.arguments[0].kind.has_date() {
                read_already(&call)?;
                return call.gives(Type::Boolean, |_| Ok(true.into()));
            }
            let read = reader(&mut call, Type::DATETIME, Some(DateOrder::Mdy))?;
            call.gives(Type::Boolean, move |given| {
                Ok(read(given).map_or_else(|miss| miss.fault.is_truncation(), |_| true).into())
            })
        },
    },
];

const ROUNDING: Rules = Rules { surplus: Surplus::Round, ..Rules::LOSSLESS };

/// The first argument as a number, or as text that may be one.
fn numeric(call: &Call) -> Result<Term, Error> {
    match call.arguments[0].clone().or_typed(Type::TEXT) {
        term if term.kind.is_number() || term.kind.is_text() => Ok(term),
        term if term.kind == Type::Boolean => Ok(Term::each(Type::INTEGER, &term.span.clone(), vec![term], |given| {
            Ok(i64::from(given.values[0].is_true()).into())
        })),
        term => Err(Error::of_types(&term.span, format!("{} needs text or a number, not {}.", call.name, term.kind))),
    }
}

fn to_whole(mut call: Call, range: Type, kind: Type) -> Result<Term, Error> {
    call.arguments[0] = numeric(&call)?;
    call.gives(kind, move |given| {
        let number = match &given.values[0] {
            Scalar::Text(text) => parse::number(text),
            number => parse::Number::of(number, given.kinds[0]),
        };
        let number =
            number.ok_or_else(|| Fault::new(code::CANNOT_CONVERT, format!("{} is not a number", given.describe(0))))?;
        let rounding =
            if given.values.get(1).is_some_and(Scalar::is_true) { Rounding::TowardZero } else { Rounding::HalfAway };
        fitted(number.at_scale(0, rounding).map(|whole| whole.digits), range, || given.describe(0)).map_err(
            |mut miss| {
                miss.fault.message += if range == Type::INTEGER { "" } else { ". TO_BIGINT has more room" };
                miss
            },
        )
    })
}

fn decimal_mark(call: &Call, at: usize) -> Result<Option<DecimalMark>, Error> {
    match call.arguments.get(at).map(|_| call.fixed_text(at, "the decimal mark")).transpose()? {
        None => Ok(None),
        Some(".") => Ok(Some(DecimalMark::Point)),
        Some(",") => Ok(Some(DecimalMark::Comma)),
        Some(_) => Err(Error::new(&call.arguments[at].span, "The decimal mark is '.' or ','.")),
    }
}

/// The format in the second argument: read once if it is fixed, and otherwise in each row.
struct Format<T> {
    fixed: Option<T>,
    read: fn(&str) -> Result<T, String>,
}

impl<T: Clone> Format<T> {
    fn new(call: &Call, read: fn(&str) -> Result<T, String>) -> Result<Self, Error> {
        let term = &call.arguments[1];
        let fixed = term.constant_text().map(read).transpose().map_err(|reason| Error::because(&term.span, &reason))?;
        Ok(Self { fixed, read })
    }

    fn in_row(&self, given: Given) -> Result<Cow<'_, T>, Fault> {
        self.fixed.as_ref().map_or_else(
            || (self.read)(given.text(1)).map(Cow::Owned).map_err(failed),
            |fixed| Ok(Cow::Borrowed(fixed)),
        )
    }
}

fn write_date(call: Call, notation: ReadFormat) -> Result<Term, Error> {
    let has_date = call.arguments[0].kind.has_date();
    let format = Format::new(&call, notation)?;
    call.gives(Type::TEXT, move |given| {
        let ((micros, offset), format) = (given.values[0].on_the_clock(given.kinds[0]), format.in_row(given)?);
        match has_date || !format.has_date() {
            true => Ok(format.write(micros, offset).into()),
            false => Err(failed(format!("a time of day has no date for the format {}", quoted(&format.text))).into()),
        }
    })
}

/// A value that its source has read already, unless the spelling says that it read it wrongly.
fn as_it_is(call: &Call, value: Term, spelling: &Spelling) -> Result<Term, Error> {
    let column =
        if let Form::Column { name, .. } = &call.parts[0].form { call.compiler.setting.schema.get(name) } else { None };
    let reason = spelling.comes_too_late(column.unwrap_or(&Field::new("", value.kind)), value.kind, None);
    reason.map(|reason| Error::of_types(&value.span, format!("This {reason}"))).map_or(Ok(value), Err)
}

fn read_already(call: &Call) -> Result<Term, Error> {
    let format = call.arguments.get(1).map(|_| Format::new(call, readable(call))).transpose()?;
    let date_formats = format.and_then(|format| format.fixed).into_iter().collect();
    as_it_is(call, call.arguments[0].clone(), &Spelling { date_formats, ..Spelling::default() })
}

type ReadFormat = fn(&str) -> Result<DateFormat, String>;

/// A function with a spreadsheet's name takes a spreadsheet's formats.
fn readable(call: &Call) -> ReadFormat {
    fn checked(format: DateFormat) -> Result<DateFormat, String> {
        format.unreadable().map_or(Ok(format), Err)
    }
    match call.name {
        "DATEVALUE" => |text| DateFormat::of_spreadsheet(text).and_then(checked),
        _ => |text| DateFormat::new(text).and_then(checked),
    }
}

fn read_date(mut call: Call, kind: Type, order: Option<DateOrder>) -> Result<Term, Error> {
    if call.arguments[0].kind.has_date() {
        return Ok(read_already(&call)?.converted(kind, call.scope.cast_rules()));
    }
    let read = reader(&mut call, kind, order)?;
    call.gives(kind, move |given| read(given))
}

fn reader(
    call: &mut Call,
    kind: Type,
    order: Option<DateOrder>,
) -> Result<impl Fn(Given) -> Outcome<Scalar<'static>> + Send + Sync + use<>, Error> {
    let format = call.arguments.get(1).map(|_| Format::new(call, readable(call))).transpose()?;
    let (rules, this_year) = (call.scope.cast_rules(), call.scope.this_year());
    call.arguments[0] = call.arguments[0].clone().shown();
    Ok(move |given: Given| {
        let text = given.text(0);
        let moment = match &format {
            Some(format) => format.in_row(given)?.read(text, this_year)?,
            None => any_moment(text, order)?,
        };
        if kind == Type::Date && moment.date.is_none() {
            return Err(Fault::new(code::CANNOT_CONVERT, format!("{} has no date", quoted(text))).into());
        }
        // A date alone is the one that was written, wherever that was.
        let moment = parse::Moment { offset: moment.offset.filter(|_| kind != Type::Date), ..moment };
        convert::from_moment(moment, kind, rules, || quoted(text))
            .map(Scalar::from)
            .map_err(|miss| miss.map(Scalar::from))
    })
}

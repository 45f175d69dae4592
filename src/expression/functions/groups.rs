//! The totals of an Aggregate.

use std::ops::Range;

use super::Want::{Any, Condition, Number, Ordered, Text};
use super::{Call, Error, Function, Term, named};
use crate::expression::compile::Compiler;
use crate::expression::syntax::{Form, Syntax};
use crate::expression::totals::{Operation, Percent};
use crate::expression::{Dialect, Formula, parse};
use crate::values::{Type, parse as read};

const fn total(
    form: &'static str,
    takes: &'static [super::Want],
    help: &'static str,
    examples: &'static [&'static str],
) -> Function {
    Function { form, takes, help, examples, build: outside_an_aggregate }
}

pub const FUNCTIONS: &[Function] = &[
    total(
        "SUM(number, [condition])",
        &[Number, Condition],
        "The group's total.",
        &["SUM(x, x > 10) => 80", "SUM(x * 2) / COUNT(*) => 45"],
    ),
    total(
        "AVG|AVERAGE|CONSOL_AVG(number, [condition])",
        &[Number, Condition],
        "The group's mean.",
        &["AVG(x) => 22.5"],
    ),
    total(
        "COUNT([value], [condition])",
        &[Any, Condition],
        "The number of rows, or of values that are not NULL.",
        &["COUNT(*) => 4", "COUNT(x, x = 20) => 2"],
    ),
    total(
        "COUNT_DISTINCT(value, [condition])",
        &[Any, Condition],
        "The number of different values.",
        &["COUNT_DISTINCT(x) => 3"],
    ),
    total(
        "MIN|CONSOL_MIN(value, [condition])",
        &[Ordered, Condition],
        "The group's smallest value.",
        &["MIN(x, x > 10) => 20"],
    ),
    total(
        "MAX|CONSOL_MAX(value, [condition])",
        &[Ordered, Condition],
        "The group's largest value.",
        &["MAX(x) - MIN(x) => 30"],
    ),
    total(
        "MEDIAN(number, [condition])",
        &[Number, Condition],
        "The middle value, or the mean of the two in the middle.",
        &["MEDIAN(x, x > 10) => 20"],
    ),
    total(
        "PERCENTILE(number, percent, [condition])",
        &[Number, Number, Condition],
        "The value that far from the smallest (0) to the largest (100), between two values if need be.",
        &["PERCENTILE(x, 90) => 34"],
    ),
    total(
        "FIRST|ANY(value, [condition])",
        &[Any, Condition],
        "The group's first value that is not NULL.",
        &["FIRST(x) => 10"],
    ),
    total(
        "LAST(value, [condition])",
        &[Any, Condition],
        "The group's last value that is not NULL.",
        &["LAST(x, x < 40) => 20"],
    ),
    total(
        "LONGEST|CONSOL_LONGEST(value, [condition])",
        &[Any, Condition],
        "The value with the most characters. Of equals, the first.",
        &["LONGEST(x * 4) => 160"],
    ),
    total(
        "SHORTEST|CONSOL_SHORTEST(value, [condition])",
        &[Any, Condition],
        "The value with the fewest characters that is not blank.",
        &["SHORTEST(x * 5) => 50"],
    ),
    total(
        "MOST_FREQUENT|CONSOL_MOSTFREQ_NB(value, [condition])",
        &[Any, Condition],
        "The most frequent value that is not blank. Of equals, the first.",
        &["MOST_FREQUENT(x) => 20"],
    ),
    total(
        "CONSOL_MOSTFREQ(value)",
        &[Any],
        "The most frequent value, even if that is NULL or blank.",
        &["CONSOL_MOSTFREQ(x > 20 ? x : NULL) => NULL"],
    ),
    total(
        "VARIANCE(number, [condition])",
        &[Number, Condition],
        "The sample variance, as a float. NULL for one value.",
        &["VARIANCE(x, x > 10 AND x < 40) => 0"],
    ),
    total(
        "STDDEV|STDEV(number, [condition])",
        &[Number, Condition],
        "The square root of VARIANCE.",
        &["ROUND(STDDEV(x), 1) => 12.6"],
    ),
    total(
        "JOIN_TEXT|STRING_AGG|LISTAGG(value, separator, [condition])",
        &[Any, Text, Condition],
        "The values as one text, in the order of the rows.",
        &["JOIN_TEXT(x, \"+\") => \"10+20+20+40\""],
    ),
];

/// In the order of [`FUNCTIONS`].
const OPERATIONS: [Operation; FUNCTIONS.len()] = {
    use Operation::*;
    [
        Sum,
        Average,
        Count,
        CountDistinct,
        Minimum,
        Maximum,
        Median,
        Percentile,
        First,
        Last,
        Longest,
        Shortest,
        MostFrequentNonBlank,
        MostFrequent,
        Variance,
        StandardDeviation,
        JoinText,
    ]
};

fn outside_an_aggregate(call: Call) -> Result<Term, Error> {
    Err(Error::new(
        call.span,
        format!("{} totals a group of rows. Use it in an Aggregate, outside any other total.", call.name),
    ))
}

fn find(name: &str, arguments: usize) -> Option<(&'static Function, Operation)> {
    let fits = |function: &Function| {
        function.names().any(|known| known == name) && (function.arity().0..=function.arity().1).contains(&arguments)
    };
    FUNCTIONS.iter().zip(OPERATIONS).find(|(function, _)| fits(function))
}

/// What a call with so many arguments makes of a group, if it is a total.
pub fn total_named(name: &str, arguments: usize) -> Option<Operation> {
    find(name, arguments).map(|(_, operation)| operation)
}

/// Whether there is a function of this name for the values of one row, as there is `MAX(a, b)`.
fn has_namesake_across(name: &str, arguments: usize) -> bool {
    arguments == 2 && find(name, 2).is_some() && named(name).any(|function| function.arity().1 == usize::MAX)
}

/// Whether the expression has a total inside a total.
pub fn nests_totals(text: &str, dialect: Dialect) -> bool {
    let Ok(syntax) = parse(text, dialect) else { return false };
    let is_total = |syntax: &&Syntax| match &syntax.form {
        Form::Call(name, parts) if has_namesake_across(name, parts.len()) => parts[1].is_surely_condition(),
        Form::Call(name, parts) => find(name, parts.len()).is_some(),
        _ => false,
    };
    syntax.walk().filter(is_total).any(|outer| outer.walk().skip(1).any(|inner| is_total(&inner)))
}

/// The call as a total, if it is one and the expression is over groups.
pub fn call(compiler: &mut Compiler, name: &str, parts: &[Syntax], span: &Range<usize>) -> Result<Option<Term>, Error> {
    let Some((function, operation)) = find(name, parts.len()).filter(|_| compiler.setting.grouping.is_some()) else {
        return Ok(None);
    };
    let (signature, scope) = (function.signature(name), compiler.scope);
    let argument = |compiler: &mut Compiler, at: usize| {
        compiler.within_total(|compiler| function.takes[at].fit(compiler.term(&parts[at])?, &signature, scope))
    };
    let condition = (parts.len() == function.takes.len() && parts.len() > 1)
        .then(|| argument(compiler, parts.len() - 1))
        .transpose();
    // What is no condition makes it MAX(a, b), and whatever is wrong with it is found again there.
    if condition.is_err() && has_namesake_across(name, parts.len()) {
        return Ok(None);
    }
    let (operation, value) =
        if parts.is_empty() { (Operation::CountAll, Formula::null()) } else { (operation, argument(compiler, 0)?) };
    let setting = (function.takes.len() == 3).then(|| argument(compiler, 1).and_then(Formula::constant)).transpose()?;
    let mut total = compiler.total(operation, value, condition?, span)?;
    match setting.map(|setting| setting.term) {
        Some(percent) if operation == Operation::Percentile => {
            let value = percent.constant.as_ref().and_then(|value| value.first().ok()).filter(|value| !value.is_null());
            let value = value.and_then(|value| read::Number::of(&value, percent.kind)).and_then(Percent::new);
            total.aggregation.percent =
                value.ok_or_else(|| Error::new(&percent.span, "The percent must be from 0 to 100."))?;
        }
        Some(separator) => {
            total.aggregation.separator = separator.or_typed(Type::TEXT).constant_text().unwrap_or_default().to_owned()
        }
        None => {}
    }
    Ok(Some(total.term(&mut compiler.needs, span)))
}

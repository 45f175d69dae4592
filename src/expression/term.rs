//! A typed part of an expression, with the kernels that compute it: for a column, and for one row.

use std::ops::Range;
use std::sync::Arc;

use polars::prelude::{BooleanChunked, ChunkFull, Column, DataFrame, IdxSize, PlSmallStr, PolarsResult};

use super::Error;
use super::by_row::Asker;
use crate::values::convert::{self, Rules};
use crate::values::format::Cells;
use crate::values::{Collector, Computed, Fault, Outcome, Scalar, Type, Values, code, in_one_piece};

/// The working column that numbers a node's input rows from 0.
pub const ROW: &str = "#row";
const MAX_MEGABYTES: usize = 64;

type Leaf = dyn Fn(&DataFrame) -> PolarsResult<Computed> + Send + Sync;
type StrictColumns = dyn Fn(&[Values]) -> PolarsResult<Computed> + Send + Sync;
type StrictRow = dyn for<'a> Fn(Given<'a>) -> Outcome<Scalar<'a>> + Send + Sync;
type LazyColumns = dyn Fn(&[Term], &Reach) -> PolarsResult<Computed> + Send + Sync;
type LazyRow = dyn for<'a> Fn(&mut Asker<'a, '_>) -> Scalar<'a> + Send + Sync;

pub enum Body {
    Leaf(Box<Leaf>),
    /// Needs all its arguments, and so inherits all their faults. Without `columns`, `row` runs down the batch.
    Strict {
        arguments: Vec<Term>,
        kinds: Vec<Type>,
        columns: Option<Box<StrictColumns>>,
        row: Box<StrictRow>,
    },
    /// An argument's fault counts only on the rows that reach it.
    Lazy {
        arguments: Vec<Term>,
        columns: Box<LazyColumns>,
        row: Box<LazyRow>,
    },
    /// The variable of that number, as it stands.
    Carried(usize),
}

#[derive(Clone)]
pub struct Term {
    pub kind: Type,
    pub span: Range<usize>,
    /// Its one value, if that is the same for every row and has no fault.
    pub constant: Option<Values>,
    /// Its value in one row depends on what it came to in the row before, so it cannot run by column.
    pub is_serial: bool,
    /// An error that every row with values would have.
    pub doom: Option<Arc<Error>>,
    /// The name inside Polars of the column that it is, if it is no more than that.
    pub column: Option<PlSmallStr>,
    pub body: Arc<Body>,
}

/// The arguments of a call, in one row.
#[derive(Clone, Copy)]
pub struct Given<'a> {
    pub values: &'a [Scalar<'a>],
    pub kinds: &'a [Type],
}

impl<'a> Given<'a> {
    pub fn text(self, at: usize) -> &'a str {
        self.values[at].text()
    }

    pub fn text_or(self, at: usize, absent: &'a str) -> &'a str {
        self.values.get(at).map_or(absent, Scalar::text)
    }

    pub fn digits(self, at: usize) -> i128 {
        self.values[at].digits()
    }

    pub fn digits_or(self, at: usize, absent: i128) -> i128 {
        self.values.get(at).map_or(absent, Scalar::digits)
    }

    pub fn float(self, at: usize) -> f64 {
        self.values[at].float(self.kinds[at])
    }

    pub fn typed(self, at: usize) -> (&'a Scalar<'a>, Type) {
        (&self.values[at], self.kinds[at])
    }

    pub fn describe(self, at: usize) -> String {
        self.values[at].describe(self.kinds[at])
    }
}

/// A batch, and those of its rows that reach a term. The others get any value, and no fault.
pub struct Reach<'a> {
    pub batch: &'a DataFrame,
    /// Never NULL.
    pub rows: BooleanChunked,
}

impl Reach<'_> {
    pub fn only(&self, rows: &BooleanChunked) -> Self {
        Self { batch: self.batch, rows: &self.rows & rows }
    }
}

pub fn one_row() -> PolarsResult<DataFrame> {
    DataFrame::new(1, vec![Column::new(ROW.into(), [0 as IdxSize])])
}

/// Runs a step of a recursion on a fresh stack, if little is left of this one.
pub fn deeper<T>(step: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, step)
}

pub fn within_limit(bytes: usize) -> Result<(), Fault> {
    match bytes <= MAX_MEGABYTES << 20 {
        true => Ok(()),
        false => Err(Fault::new(code::FUNCTION_OVERFLOW, format!("the text would be longer than {MAX_MEGABYTES} MB"))),
    }
}

impl Term {
    fn new(kind: Type, span: &Range<usize>, body: Body) -> Self {
        let (arguments, always_reached) = match &body {
            Body::Strict { arguments, .. } => (&arguments[..], arguments.len()),
            Body::Lazy { arguments, .. } => (&arguments[..], 1),
            _ => (&[][..], 0),
        };
        let is_serial = matches!(body, Body::Carried(_)) || arguments.iter().any(|argument| argument.is_serial);
        let doom = arguments.iter().take(always_reached).find_map(|argument| argument.doom.clone());
        Self { kind, span: span.clone(), constant: None, is_serial, doom, column: None, body: Arc::new(body) }
    }

    /// A term that the batch alone decides.
    pub fn leaf(
        kind: Type,
        span: &Range<usize>,
        kernel: impl Fn(&DataFrame) -> PolarsResult<Computed> + Send + Sync + 'static,
    ) -> Self {
        Self::new(kind, span, Body::Leaf(Box::new(kernel)))
    }

    /// A column of the batch, by its name inside Polars.
    pub fn column(name: PlSmallStr, kind: Type, span: &Range<usize>) -> Self {
        let column = Some(name.clone());
        Self { column, ..Self::leaf(kind, span, move |batch| Ok(Values::new(batch.column(&name)?, kind).into())) }
    }

    pub fn carried(number: usize, kind: Type, span: &Range<usize>) -> Self {
        Self::new(kind, span, Body::Carried(number))
    }

    pub fn constant(value: Values, span: &Range<usize>) -> Self {
        let constant = Some(value.clone());
        Self { constant, ..Self::leaf(value.kind, span, move |batch| Ok(value.repeated(batch.height()).into())) }
    }

    pub fn literal<'a>(kind: Type, value: impl Into<Scalar<'a>>, span: &Range<usize>) -> Self {
        Self::constant(value.into().column(kind).unwrap_or_else(|_| Values::nulls(kind, 1)), span)
    }

    pub fn null(kind: Type, span: &Range<usize>) -> Self {
        Self::constant(Values::nulls(kind, 1), span)
    }

    /// A term whose kernel sees NULL arguments too.
    pub fn strict(
        kind: Type,
        span: &Range<usize>,
        arguments: Vec<Self>,
        row: impl for<'a> Fn(Given<'a>) -> Outcome<Scalar<'a>> + Send + Sync + 'static,
    ) -> Self {
        Self::with_kernels(kind, span, arguments, None, Box::new(row))
    }

    /// A term that is NULL where any argument is.
    pub fn each(
        kind: Type,
        span: &Range<usize>,
        arguments: Vec<Self>,
        row: impl for<'a> Fn(Given<'a>) -> Outcome<Scalar<'a>> + Send + Sync + 'static,
    ) -> Self {
        Self::with_kernels(kind, span, arguments, None, passing_nulls(row))
    }

    /// As `each`, with a faster kernel that gives the same for whole columns.
    pub fn each_or_columns(
        kind: Type,
        span: &Range<usize>,
        arguments: Vec<Self>,
        row: impl for<'a> Fn(Given<'a>) -> Outcome<Scalar<'a>> + Send + Sync + 'static,
        columns: impl Fn(&[Values]) -> PolarsResult<Computed> + Send + Sync + 'static,
    ) -> Self {
        Self::with_kernels(kind, span, arguments, Some(Box::new(columns)), passing_nulls(row))
    }

    /// A term that has a kernel only for whole columns. It sees NULL arguments too.
    pub fn of_columns(kind: Type, span: &Range<usize>, arguments: Vec<Self>, kernel: Box<StrictColumns>) -> Self {
        let kernel: Arc<StrictColumns> = kernel.into();
        let (columns, kinds) = (kernel.clone(), arguments.iter().map(|argument| argument.kind).collect());
        let row: Box<StrictRow> = Box::new(move |given| {
            let columns = given.values.iter().zip(given.kinds).map(|(value, kind)| value.column(*kind));
            let Computed { values, mut faults } = kernel(&columns.collect::<PolarsResult<Vec<_>>>()?)?;
            faults.pop().map_or_else(|| Ok(values.first()?), |(_, fault)| Err(fault.into()))
        });
        let columns: Box<StrictColumns> = Box::new(move |values| columns(values));
        Self::new(kind, span, Body::Strict { arguments, kinds, columns: Some(columns), row })
    }

    fn with_kernels(
        kind: Type,
        span: &Range<usize>,
        arguments: Vec<Self>,
        columns: Option<Box<StrictColumns>>,
        row: Box<StrictRow>,
    ) -> Self {
        let constant = arguments.iter().all(|argument| argument.constant.is_some());
        let kinds = arguments.iter().map(|argument| argument.kind).collect();
        Self::new(kind, span, Body::Strict { arguments, kinds, columns, row }).folded(constant)
    }

    pub fn lazy(
        kind: Type,
        span: &Range<usize>,
        arguments: Vec<Self>,
        row: impl for<'a> Fn(&mut Asker<'a, '_>) -> Scalar<'a> + Send + Sync + 'static,
        columns: impl Fn(&[Self], &Reach) -> PolarsResult<Computed> + Send + Sync + 'static,
    ) -> Self {
        let constant = arguments.iter().all(|argument| argument.constant.is_some());
        Self::new(kind, span, Body::Lazy { arguments, columns: Box::new(columns), row: Box::new(row) }).folded(constant)
    }

    /// A term with a memory of its own. Its kernel runs once for each row that reaches it, in order.
    pub fn serial(
        kind: Type,
        span: &Range<usize>,
        arguments: Vec<Self>,
        row: impl for<'a> Fn(Given<'a>) -> Outcome<Scalar<'a>> + Send + Sync + 'static,
    ) -> Self {
        let kinds = arguments.iter().map(|argument| argument.kind).collect();
        let body = Body::Strict { arguments, kinds, columns: None, row: Box::new(row) };
        Self { is_serial: true, ..Self::new(kind, span, body) }
    }

    fn folded(self, constant: bool) -> Self {
        match constant.then(|| one_row().and_then(|row| self.run(&row))) {
            Some(Ok(Computed { values, faults })) => match faults.iter().find(|(_, fault)| !fault.is_truncation()) {
                None if faults.is_empty() => Self::constant(values, &self.span),
                None => self,
                Some((_, fault)) => self.doomed(&fault.message),
            },
            _ => self,
        }
    }

    pub fn doomed(self, reason: &str) -> Self {
        Self { doom: Some(Arc::new(Error::new(&self.span, format!("This always fails: {reason}.")))), ..self }
    }

    /// The values for a batch. A serial term has none.
    pub fn run(&self, batch: &DataFrame) -> PolarsResult<Computed> {
        self.run_in(&Reach { batch, rows: BooleanChunked::full(PlSmallStr::EMPTY, true, batch.height()) })
    }

    pub fn run_in(&self, reach: &Reach) -> PolarsResult<Computed> {
        deeper(|| match &*self.body {
            Body::Leaf(kernel) => kernel(reach.batch),
            Body::Lazy { arguments, columns, .. } => columns(arguments, reach),
            Body::Carried(_) => Err(polars::error::polars_err!(ComputeError: "a variable was read by column")),
            Body::Strict { arguments, kinds, columns, row } => {
                let (mut values, mut faults) = (Vec::new(), Vec::new());
                for argument in arguments {
                    let unrepeated = argument.constant.clone().filter(|_| columns.is_none());
                    let computed = unrepeated.map_or_else(|| argument.run_in(reach), |value| Ok(value.into()))?;
                    values.push(computed.values);
                    faults.extend(computed.faults);
                }
                let mut computed = match columns {
                    Some(kernel) => kernel(&values)?,
                    None => down_the_batch(self.kind, &values, kinds, &reach.rows, &**row)?,
                };
                computed.faults.retain(|(row, _)| reach.rows.get(*row) == Some(true));
                Ok(computed.after(faults))
            }
        })
    }

    /// The term in a type that it is known to convert to.
    pub fn converted(self, to: Type, rules: Rules) -> Self {
        let (from, span) = (self.kind, self.span.clone());
        if from == to {
            return self;
        }
        Self::each_or_columns(
            to,
            &span,
            vec![self],
            move |given| convert::scalar(&given.values[0], from, to, rules),
            move |values| convert::convert(&values[0], to, rules),
        )
    }

    pub fn cast(self, to: Type, rules: Rules, span: &Range<usize>) -> Result<Self, Error> {
        if !convert::allowed(self.kind, to) {
            let advice = if self.kind.has_date() && to.is_number() {
                " For 20240131 write TO_INTEGER(TO_CHAR(date, 'YYYYMMDD'))."
            } else {
                ""
            };
            return Err(Error::of_types(
                span,
                format!("A value of type {} cannot be cast to {to}.{advice}", self.kind),
            ));
        }
        Ok(Self { span: span.clone(), ..self }.converted(to, rules))
    }

    /// Gives a bare NULL, or a column with no values, the type that its place asks for.
    pub fn or_typed(self, kind: Type) -> Self {
        if self.kind == Type::Empty { self.converted(kind, Rules::LOSSLESS) } else { self }
    }

    /// Any value as text, the way a preview shows it.
    pub fn shown(self) -> Self {
        let (term, span) = (self.clone().or_typed(Type::TEXT), self.span);
        if term.kind.is_text() {
            return term;
        }
        Self::each_or_columns(
            Type::TEXT,
            &span,
            vec![term],
            |given| Ok(given.describe(0).into()),
            |values| Ok(values[0].shown()?.into()),
        )
    }

    pub fn constant_text(&self) -> Option<&str> {
        self.constant.as_ref().filter(|value| value.kind.is_text())?.texts().ok()?.get(0)
    }

    pub fn constant_whole(&self) -> Option<i128> {
        self.constant
            .as_ref()
            .filter(|value| value.kind.exact().is_some_and(|exact| exact.scale == 0))?
            .digits()
            .ok()?
            .get(0)
    }
}

fn passing_nulls(row: impl for<'a> Fn(Given<'a>) -> Outcome<Scalar<'a>> + Send + Sync + 'static) -> Box<StrictRow> {
    Box::new(move |given| if given.values.iter().any(Scalar::is_null) { Ok(Scalar::Null) } else { row(given) })
}

/// A column of one value stands for that value in every row.
fn down_the_batch(
    kind: Type,
    values: &[Values],
    kinds: &[Type],
    reached: &BooleanChunked,
    kernel: &StrictRow,
) -> PolarsResult<Computed> {
    let rows = reached.len();
    let columns = values.iter().map(Cells::new).collect::<PolarsResult<Vec<_>>>()?;
    let varying: Vec<usize> = (0..values.len()).filter(|at| values[*at].len() > 1).collect();
    let mut given: Vec<Scalar> = columns.iter().filter(|_| rows > 0).map(|cells| cells.scalar(0)).collect();
    let (mut results, mut faults) = (Collector::new(kind, rows), Vec::new());
    for (row, is_reached) in in_one_piece(reached).values_iter().enumerate() {
        if !is_reached {
            results.push(&Scalar::Null);
            continue;
        }
        varying.iter().for_each(|at| given[*at] = columns[*at].scalar(row));
        match kernel(Given { values: &given, kinds }) {
            Ok(value) => results.push(&value),
            Err(miss) => {
                results.push(&miss.kept.unwrap_or_default());
                faults.push((row, miss.fault));
            }
        }
    }
    Ok(Computed { values: results.finish()?, faults })
}

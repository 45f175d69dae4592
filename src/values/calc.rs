//! A column that follows from others in the same batch, and cannot fail on a row.

use std::sync::Arc;

use polars::prelude::*;

type Kernel = dyn Fn(&[Column]) -> PolarsResult<Column> + Send + Sync;

#[derive(Clone)]
pub struct Calc {
    pub name: PlSmallStr,
    body: Body,
}

#[derive(Clone)]
enum Body {
    Column(PlSmallStr),
    Constant(Scalar),
    Kernel { arguments: Vec<Calc>, kind: DataType, run: Arc<Kernel> },
}

/// A column of the batch, by its name inside Polars.
pub fn plain_column(name: impl Into<PlSmallStr>) -> Calc {
    let name = name.into();
    Calc { name: name.clone(), body: Body::Column(name) }
}

impl Calc {
    pub fn constant(value: impl Into<Scalar>) -> Self {
        Self { name: "#constant".into(), body: Body::Constant(value.into()) }
    }

    pub fn null(kind: DataType) -> Self {
        Self::constant(Scalar::null(kind))
    }

    /// It is named as its first argument is.
    pub fn of(
        arguments: Vec<Self>,
        kind: DataType,
        run: impl Fn(&[Column]) -> PolarsResult<Column> + Send + Sync + 'static,
    ) -> Self {
        Self { name: arguments[0].name.clone(), body: Body::Kernel { arguments, kind, run: Arc::new(run) } }
    }

    pub fn map(self, kind: DataType, run: impl Fn(&Column) -> PolarsResult<Column> + Send + Sync + 'static) -> Self {
        Self::of(vec![self], kind, move |columns| run(&columns[0]))
    }

    pub fn alias(self, name: impl Into<PlSmallStr>) -> Self {
        Self { name: name.into(), ..self }
    }

    fn test(arguments: Vec<Self>, run: fn(&[Column]) -> PolarsResult<BooleanChunked>) -> Self {
        Self::of(arguments, DataType::Boolean, move |columns| Ok(run(columns)?.into_column()))
    }

    pub fn is_null(&self) -> Self {
        Self::test(vec![self.clone()], |own| Ok(own[0].is_null()))
    }

    pub fn is_not_null(&self) -> Self {
        Self::test(vec![self.clone()], |own| Ok(own[0].is_not_null()))
    }

    pub fn is_false(&self) -> Self {
        Self::test(vec![self.clone()], |own| own[0].bool().map(|flags| !flags))
    }

    pub fn and(self, other: Self) -> Self {
        Self::test(vec![self, other], |both| Ok(both[0].bool()? & both[1].bool()?))
    }

    pub fn equals(self, number: i64) -> Self {
        self.map(DataType::Boolean, move |own| Ok(own.as_materialized_series().equal(number)?.into_column()))
    }

    /// Whether it is one of the batch's columns, under any name.
    pub fn is_column(&self) -> bool {
        matches!(self.body, Body::Column(_))
    }

    /// Whether it is no more than the batch's column of its name.
    pub fn is_itself(&self) -> bool {
        matches!(&self.body, Body::Column(name) if *name == self.name)
    }

    pub fn reads(&self) -> Vec<PlSmallStr> {
        match &self.body {
            Body::Column(name) => vec![name.clone()],
            Body::Constant(_) => Vec::new(),
            Body::Kernel { arguments, .. } => arguments.iter().flat_map(Self::reads).collect(),
        }
    }

    /// A column that is missing counts as text, because a check goes on after it has reported one.
    pub fn field(&self, layout: &Schema) -> Field {
        let kind = match &self.body {
            Body::Column(name) => layout.get(name).unwrap_or(&DataType::String),
            Body::Constant(value) => value.dtype(),
            Body::Kernel { kind, .. } => kind,
        };
        Field::new(self.name.clone(), kind.clone())
    }

    pub fn evaluate(&self, batch: &DataFrame) -> PolarsResult<Column> {
        let column = match &self.body {
            Body::Column(name) => batch.column(name)?.clone(),
            Body::Constant(value) => Column::new_scalar(PlSmallStr::EMPTY, value.clone(), batch.height()),
            Body::Kernel { arguments, run, .. } => run(&Self::evaluate_all(arguments, batch)?)?,
        };
        Ok(if column.name() == &self.name { column } else { column.with_name(self.name.clone()) })
    }

    pub fn evaluate_all(all: &[Self], batch: &DataFrame) -> PolarsResult<Vec<Column>> {
        all.iter().map(|calc| calc.evaluate(batch)).collect()
    }
}

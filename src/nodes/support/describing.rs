//! New columns that are made from the text of each row, and cannot fail.

use polars::prelude::{DataFrame, PolarsResult};

use crate::nodes::{Basis, Context, How, MAIN, Making, Stream, columns_of};
use crate::values::{Collector, Field, Scalar, Schema, Type, Values, physical_name};

/// Text that is NULL if it is empty.
pub fn filled(text: String) -> Scalar<'static> {
    Some(text).filter(|text| !text.is_empty()).into()
}

/// The main output: `input` in the columns of `schema`, of which a kernel makes those that it `gives`.
pub struct Describing {
    pub input: Stream,
    pub schema: Schema,
    pub reads: Vec<Field>,
    gives: Vec<Field>,
    /// For the columns that are not computed from all that it reads.
    making: Making,
}

impl Describing {
    pub fn new(input: Stream, reads: Vec<Field>) -> Self {
        Self { schema: input.schema.clone(), input, reads, gives: Vec::new(), making: Making::default() }
    }

    pub fn add(&mut self, name: &str, kind: Type) {
        self.gives.push(Field::new(self.schema.add(name, kind), kind));
    }

    /// Returns whether the column was not given already.
    pub fn replace(&mut self, name: &str, kind: Type) -> bool {
        let is_new = self.gives.iter().all(|field| field.name != name);
        self.schema.set(Field::new(name, kind));
        self.gives.push(Field::new(name, kind));
        is_new
    }

    /// Tells lineage that the last column follows only from the texts at these places, and from these settings.
    pub fn explain_last(&mut self, places: &[usize], settings: impl IntoIterator<Item = String>) {
        let mut bases = columns_of(&self.input.frame, places.iter().map(|at| &self.reads[*at].name));
        bases.extend(settings.into_iter().map(Basis::Setting));
        if let Some(last) = self.gives.last() {
            self.making.set(physical_name(&last.name), How::Computed, bases);
        }
    }

    /// `kernel` is given the texts of a row, and gives its values in order. Any that it leaves out are NULL.
    pub fn by_row(
        self,
        context: &mut Context,
        kernel: impl Fn(&[Option<&str>]) -> Vec<Scalar<'static>> + Send + Sync + 'static,
    ) {
        self.by_batch(context, move |rows| rows.iter().map(|texts| kernel(texts)).collect());
    }

    pub fn by_batch(
        self,
        context: &mut Context,
        kernel: impl Fn(&[Vec<Option<&str>>]) -> Vec<Vec<Scalar<'static>>> + Send + Sync + 'static,
    ) {
        let Self { input, schema, reads, gives, making } = self;
        if context.has_errors() {
            return context.unused_output(MAIN, schema);
        }
        let (names, fields) =
            (reads.iter().map(|field| physical_name(&field.name)).collect(), gives.iter().map(Field::polars).collect());
        let mut bases = columns_of(&input.frame, reads.iter().map(|field| &field.name));
        bases.push(Basis::Setting(String::new()));
        let of_all = Making::default().computing(gives.iter().map(|field| physical_name(&field.name)), bases);
        let frame = input.frame.extended(names, fields, move |batch, _| {
            let texts = texts_of(batch, &reads)?;
            let mut columns = texts.iter().map(|own| Ok(own.texts()?.iter())).collect::<PolarsResult<Vec<_>>>()?;
            let rows: Vec<Vec<_>> =
                (0..batch.height()).map(|_| columns.iter_mut().map(|own| own.next().flatten()).collect()).collect();
            let results = kernel(&rows);
            let column = |(at, field): (usize, &Field)| {
                let mut values = Collector::new(field.kind, results.len());
                results.iter().for_each(|row| values.push(row.get(at).unwrap_or(&Scalar::Null)));
                Ok(values.finish()?.into_column(physical_name(&field.name)))
            };
            gives.iter().enumerate().map(column).collect()
        });
        context.explain(&frame, of_all);
        context.explain(&frame, making);
        context.output(MAIN, Stream::new(frame, schema));
    }
}

/// Some columns as text, whatever their types.
pub fn texts_of<'a>(rows: &DataFrame, fields: impl IntoIterator<Item = &'a Field>) -> PolarsResult<Vec<Values>> {
    fields.into_iter().map(|field| Values::of(rows, field)?.shown()).collect()
}

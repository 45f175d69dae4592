//! Columns that a kernel computes from others, where any row can fail.

use std::num::NonZeroU32;

use polars::prelude::{DataFrame, PlSmallStr, PolarsResult};

use super::faults::{Blame, Judge, RowFault, Whereabouts, row_values};
use crate::expression::ROW;
use crate::flow::{Done, Rows};
use crate::nodes::{Basis, Context, How, Making, Stream, columns_of, working_of};
use crate::values::format::grouped;
use crate::values::{Field, Schema, Type, Values, physical_name, plain_column};

/// How a kernel is given its rows.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Pace {
    /// In batches, on all threads at once.
    #[default]
    AnyOrder,
    InOrder,
    /// As one batch, so that the columns which it reads are all in memory.
    AtOnce,
}

impl Pace {
    pub fn at_once_if(needs_all_rows: bool) -> Self {
        if needs_all_rows { Self::AtOnce } else { Self::AnyOrder }
    }
}

/// New columns computed from old ones.
#[derive(Default)]
pub struct RowStep {
    /// The user's columns that the kernel reads. A failure shows their values.
    pub reads: Vec<String>,
    /// Those that each blame reads, if that is known. Its failure then shows no others.
    pub reads_of_each: Vec<Vec<String>>,
    /// The working columns that it reads.
    pub reads_working: Vec<PlSmallStr>,
    /// What it gives, under names inside Polars.
    pub gives: Vec<(PlSmallStr, Type)>,
    pub blames: Vec<Blame>,
    /// A working column that numbers the node's input rows, if rows have multiplied since.
    pub numbered_by: Option<&'static str>,
    pub pace: Pace,
    /// For lineage. What it does not list is computed from all that the step reads.
    pub making: Making,
}

impl RowStep {
    /// Adds a column that follows from one of `input` alone, and can fail by itself.
    pub fn convert(&mut self, input: &Stream, from: &str, to: Field, blame: Blame) {
        self.reads.push(from.to_owned());
        self.reads_of_each.push(vec![from.to_owned()]);
        self.gives.push((physical_name(&to.name), to.kind));
        self.blames.push(blame);
        self.making.set(physical_name(&to.name), How::Computed, columns_of(&input.frame, [from]));
    }

    /// The good rows of `input`, with the new columns set.
    pub fn apply(
        self,
        context: &mut Context,
        input: &Stream,
        kernel: impl Fn(&DataFrame) -> PolarsResult<(Vec<Values>, Vec<RowFault>)> + Send + Sync + 'static,
    ) -> Rows {
        self.apply_or_fail(context, input, move |batch| Ok(kernel(batch)?))
    }

    /// As `apply`, for a kernel that can fail for a reason that is not in any row.
    pub fn apply_or_fail(
        self,
        context: &mut Context,
        input: &Stream,
        kernel: impl Fn(&DataFrame) -> Done<(Vec<Values>, Vec<RowFault>)> + Send + Sync + 'static,
    ) -> Rows {
        let judge = std::sync::Arc::new(Judge::new(context, self.blames));
        let reads: Schema = self.reads.iter().filter_map(|name| input.schema.get(name)).cloned().collect();
        let arguments = std::iter::once(ROW.into()).chain(reads.names().map(physical_name));
        let arguments: Vec<_> =
            arguments.chain(self.reads_working).chain(self.numbered_by.map(PlSmallStr::from)).collect();
        // A row that leaves for `errors` keeps the columns that the new ones replace.
        let part_name = |at: usize| PlSmallStr::from(format!("#{at}"));
        let parts = self.gives.iter().enumerate();
        let parts = parts.map(|(at, (_, kind))| polars::prelude::Field::new(part_name(at), kind.polars()));
        let gives: Vec<_> = parts.chain(judge.fields()).collect();
        let mut bases = working_of(&input.frame, arguments.iter().cloned());
        bases.push(Basis::Setting(String::new()));
        let making = match gives.is_empty() {
            true => Making::default().decided(How::Check, bases),
            false => Making::default().computing(gives.iter().map(|field| field.name.clone()), bases),
        };
        // The step may as well be working on groups, or on the rows of a second input.
        let first_input = ["input", "left"].iter().find_map(|name| context.inputs.get(name)?.first());
        let counts_input_rows =
            self.numbered_by.is_some() || first_input.is_some_and(|first| first.schema == input.schema);
        let own_judge = judge.clone();
        let run = move |batch: &DataFrame| {
            let (values, faults) = kernel(batch)?;
            let place = |&RowFault { row, blame, .. }: &RowFault| {
                let own_reads =
                    self.reads_of_each.get(blame).filter(|names| names.iter().all(|name| reads.get(name).is_some()));
                let shown = reads.fields().filter(|field| own_reads.is_none_or(|names| names.contains(&field.name)));
                let number = |name: &str| batch.column(name).ok()?.idx().ok()?.get(row);
                let number = self.numbered_by.and_then(number).or_else(|| number(ROW)).map_or(0, u64::from) + 1;
                Whereabouts {
                    place: format!("Row {}", grouped(number)),
                    contents: contents(batch, shown, row),
                    row: u32::try_from(number).ok().and_then(NonZeroU32::new).filter(|_| counts_input_rows),
                }
            };
            let parts = values.into_iter().enumerate().map(|(at, values)| values.into_column(part_name(at)));
            Ok(parts.chain(own_judge.verdict(batch.height(), faults, place)?).collect())
        };
        let numbered = input.frame.numbered(ROW);
        let frame = match self.pace {
            Pace::AnyOrder if !context.lowered.is_serial => {
                numbered.extended(arguments, gives, move |batch, _| run(batch))
            }
            Pace::AnyOrder | Pace::InOrder => {
                numbered.extended(arguments, gives, move |batch, turn| turn.wait().and_then(|()| run(batch)))
            }
            Pace::AtOnce => numbered.extended_at_once(arguments, gives, run),
        };
        let given = self.gives.into_iter().enumerate().map(|(at, (name, _))| plain_column(part_name(at)).alias(name));
        let columns = if judge.redirects { input.schema.columns() } else { Vec::new() };
        context.explain(&frame, making);
        let frame = judge.part(context, frame, input.schema.clone(), columns).with(given);
        context.explain(&frame, self.making);
        frame
    }
}

/// The values that a failing row has in the columns that were read.
fn contents<'a>(batch: &DataFrame, reads: impl Iterator<Item = &'a Field>, row: usize) -> String {
    let values = row_values(batch, reads, row);
    if values.is_empty() { values } else { format!(" The row has {values}.") }
}

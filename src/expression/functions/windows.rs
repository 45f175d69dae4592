//! Functions that look at a row's place among the others, and at its neighbours.

use polars::prelude::{DataFrame, IdxCa, IdxSize, PolarsResult};

use super::Want::{Any, Whole};
use super::{Call, Error, Function, Term};
use crate::expression::logic;
use crate::expression::window::{self, Frame, Start};
use crate::values::{Computed, Type, Values};

pub const FUNCTIONS: &[Function] = &[
    Function {
        form: "LAG(value, [rows], [default])",
        takes: &[Any, Whole, Any],
        help: "The value of the row before, or of that many rows before. Where there is none, the default or NULL.",
        examples: &["LAG(x) => NULL, 10, 20, 20", "x - LAG(x, 1, 0) => 10, 10, 0, 20"],
        build: |call| neighbour(call, -1),
    },
    Function {
        form: "LEAD(value, [rows], [default])",
        takes: &[Any, Whole, Any],
        help: "As LAG, for a later row.",
        examples: &["LEAD(x, 2) => 20, 40, NULL, NULL"],
        build: |call| neighbour(call, 1),
    },
    Function {
        form: "ROW_NUMBER()",
        takes: &[],
        help: "The row's position, from 1.",
        examples: &["ROW_NUMBER() => 1, 2, 3, 4"],
        build: |call| numbered(call, |_, position, _| position),
    },
    Function {
        form: "RANK()",
        takes: &[],
        help: "As ROW_NUMBER, but rows that tie in the order share the first one's.",
        examples: &["RANK() => 1, 2, 2, 4"],
        build: |call| numbered(call, |start, position, before| if start == Start::Tie { before } else { position }),
    },
    Function {
        form: "DENSE_RANK()",
        takes: &[],
        help: "As RANK, without gaps.",
        examples: &["DENSE_RANK() => 1, 2, 2, 3"],
        build: |call| numbered(call, |start, _, before| before + i64::from(start != Start::Tie)),
    },
];

impl Call<'_, '_> {
    /// The frame of the node's window, for a function that keeps to it.
    pub fn frame(&mut self) -> Result<Frame, Error> {
        self.compiler.needs.frame = true;
        self.rows_in_order()
    }

    pub fn rows_in_order(&self) -> Result<Frame, Error> {
        self.compiler.setting.frame.ok_or_else(|| {
            Error::new(
                self.span,
                format!(
                    "{} looks at other rows, which it cannot do here. Compute it in a Derived Column first.",
                    self.name
                ),
            )
        })
    }

    /// A function of whole columns, which is computed ahead of the expression that holds it.
    pub fn over_rows(
        self,
        kind: Type,
        kernel: impl Fn(&[Values], &DataFrame) -> PolarsResult<Computed> + Send + Sync + 'static,
    ) -> Result<Term, Error> {
        self.rows_in_order()?;
        if let Some(term) = self.arguments.iter().find(|term| term.is_serial) {
            let message = format!(
                "{} cannot read a value that is still being carried down. Use it in a column, which sees the finished variables.",
                self.name
            );
            return Err(Error::new(&term.span, message));
        }
        let (arguments, windows) = (self.arguments, &mut self.compiler.needs.windows);
        let name = polars::prelude::PlSmallStr::from(format!("#window_{}", windows.len()));
        let window = Term::leaf(kind, self.span, move |batch| {
            let computed = arguments.iter().map(|term| term.run(batch)?.settled()).collect::<PolarsResult<Vec<_>>>()?;
            let (values, faults): (Vec<_>, Vec<_>) =
                computed.into_iter().map(|each| (each.values, each.faults)).unzip();
            Ok(kernel(&values, batch)?.after(faults.concat()))
        });
        windows.push((name.clone(), window));
        Ok(Term::column(name, kind, self.span))
    }
}

fn neighbour(mut call: Call, direction: i64) -> Result<Term, Error> {
    let distance = if call.arguments.len() == 1 { 1 } else { call.fixed_whole(1, "The number of rows", 0..=i64::MAX)? };
    let default = call.arguments.get(2).cloned().unwrap_or_else(|| Term::null(Type::Empty, call.span));
    let (kind, terms) = logic::unify(vec![call.arguments[0].clone(), default], call.scope)?;
    call.arguments = terms;
    call.over_rows(kind, move |values, batch| {
        let other = |row: usize| row.checked_add_signed((distance * direction) as isize);
        let rows = window::partitions(batch)?.into_iter().flat_map(|partition| {
            partition
                .clone()
                .map(move |row| other(row).filter(|other| partition.contains(other)).map(|other| other as IdxSize))
        });
        let rows: IdxCa = rows.collect();
        Ok(values[0].gather(&rows)?.or_else(&rows.is_not_null(), &values[1])?.into())
    })
}

/// `number` is given what starts with a row, its position, and the number of the row before.
fn numbered(call: Call, number: fn(Start, i64, i64) -> i64) -> Result<Term, Error> {
    let kind = call.scope.count_type();
    call.over_rows(kind, move |_, batch| {
        let numbers = window::starts(batch)?.scan((0, 0), |state, start| {
            let (position, before) = if start == Start::Partition { (0, 0) } else { *state };
            *state = (position + 1, number(start, position + 1, before));
            Some(Some(state.1))
        });
        Ok(Values::from_cells(kind, numbers)?.into())
    })
}

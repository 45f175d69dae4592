//! The window that a node's expressions see its rows through.

use polars::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;

use super::ordering::{GroupKey, Order, SortKey};
use super::totalling::Groups;
use crate::diagnostic::Diagnostic;
use crate::expression::ROW;
use crate::expression::window::{Frame, starts_column};
use crate::nodes::Context;
use crate::values::{Schema, Values};

#[derive(Deserialize, JsonSchema)]
pub struct Window {
    /// Functions such as LAG, CUME and SUM, and variables, start afresh for each value of these columns.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Partition Keys"], "section" = "Running totals and other rows"))]
    partition_by: Vec<GroupKey>,
    /// The order in which they go through the rows. The rows still leave in the order in which they came.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Order Keys"], "section" = "Running totals and other rows"))]
    order_by: Vec<SortKey>,
    /// The first row that SUM, AVG and the like take in, counted from the current one: -2 is two rows before.
    #[schemars(extend("vendor" = ["Start Offset", "All Rows Preceding"], "section" = "Running totals and other rows", "placeholder" = "All rows before, or such as -2"))]
    frame_start: Option<i64>,
    /// The last row that they take in: 0 is the current one.
    #[schemars(extend("vendor" = ["End Offset", "All Rows Following"], "section" = "Running totals and other rows", "placeholder" = "All rows after, or 0 for up to this one"))]
    frame_end: Option<i64>,
}

/// A window's keys as working columns: those of the partition, then those of the order.
#[derive(Clone, Default)]
pub struct Arrangement {
    pub order: Order,
    partition_keys: usize,
}

impl Window {
    pub fn frame(&self) -> Frame {
        Frame { start: self.frame_start, end: self.frame_end }
    }

    /// Checks the settings.
    /// `is_used` says whether any expression looks at other rows, and `framed` whether at the frame.
    pub fn arrangement(&self, context: &mut Context, schema: &Schema, is_used: bool, framed: bool) -> Arrangement {
        let partition = Groups::new(context, &self.partition_by, schema, "partition_by").keys.into_iter();
        let order =
            partition.fold(Order::default(), Order::then).then_by(context, &self.order_by, schema, "order_by", None);
        let arrangement = Arrangement { order, partition_keys: self.partition_by.len() };
        if self.frame_start.zip(self.frame_end).is_some_and(|(start, end)| start > end) {
            context.report(
                Diagnostic::error("The frame ends before it starts. Rows before the current one are negative.")
                    .at("frame_end"),
            );
        }
        let unused = [
            ("partition_by", !self.partition_by.is_empty() && !is_used, "LAG, CUME, SUM or a variable"),
            ("order_by", !self.order_by.is_empty() && !is_used, "LAG, CUME, RANK or a variable"),
            ("frame_start", self.frame_start.is_some() && !framed, "SUM, AVG, MIN, MAX or LAST"),
            ("frame_end", self.frame_end.is_some() && !framed, "SUM, AVG, MIN, MAX or LAST"),
        ];
        for (property, _, users) in unused.into_iter().filter(|(_, unused, _)| *unused) {
            context.report(
                Diagnostic::warning(format!("This has no effect until an expression uses {users}.")).at(property),
            );
        }
        if is_used { arrangement } else { Arrangement::default() }
    }
}

/// All of a node's rows in the order of its window, and the way back.
pub struct Arranged {
    pub batch: DataFrame,
    /// Where each of its rows came from, and where each input row went. `None` if none moved.
    moves: Option<(Vec<IdxSize>, IdxCa)>,
}

impl Arrangement {
    pub fn arrange(&self, batch: &DataFrame) -> PolarsResult<Arranged> {
        let mut batch = match self.order.keys.is_empty() {
            true => batch.clone(),
            false => self.order.by.sorted(batch)?,
        };
        let starts = self.order.starts(&batch, self.partition_keys)?;
        batch.with_column(starts_column(starts.into_iter()))?;
        let origins: Vec<IdxSize> = batch.column(ROW)?.idx()?.iter().flatten().collect();
        let moves = (!origins.is_sorted()).then(|| {
            let mut places = vec![0; origins.len()];
            origins.iter().zip(0..).for_each(|(origin, place)| places[*origin as usize] = place);
            (origins, IdxCa::from_vec(PlSmallStr::EMPTY, places))
        });
        Ok(Arranged { batch, moves })
    }
}

impl Arranged {
    pub fn input_row(&self, row: usize) -> usize {
        self.moves.as_ref().map_or(row, |(origins, _)| origins[row] as usize)
    }

    pub fn in_input_order(&self, values: Values) -> PolarsResult<Values> {
        self.moves.as_ref().map_or_else(|| Ok(values.clone()), |(_, places)| values.gather(places))
    }
}

//! Keys that order and group rows, and the window that a node's expressions see them through.

use polars::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;

use super::settings::{ColumnName, KeyFlags};
use crate::expression::ROW;
use crate::expression::window::{Frame, Start, starts_column};
use crate::nodes::Context;
use crate::package::Diagnostic;
use crate::values::keys::{match_key, sort_key};
use crate::values::{Schema, Values, column};

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["column"]))]
pub struct SortKey {
    /// The column to sort by.
    pub column: ColumnName,
    /// The largest comes first.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Sort Order"]))]
    pub descending: bool,
    /// Text sorts by its Unicode numbers, so that Z comes before a.
    #[serde(default)]
    #[schemars(title = "By character code", extend("advanced" = true))]
    pub ordinal: bool,
    #[serde(flatten)]
    pub flags: KeyFlags,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(extend("shorthand" = ["column"]))]
pub struct GroupKey {
    /// The column to group by.
    pub column: ColumnName,
    #[serde(flatten)]
    pub flags: KeyFlags,
}

/// NULL is smallest, and rows with equal keys keep their order.
pub fn sort_options(descending: Vec<bool>) -> SortMultipleOptions {
    SortMultipleOptions { nulls_last: descending.clone(), descending, maintain_order: true, ..Default::default() }
}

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
    pub names: Vec<PlSmallStr>,
    pub keys: Vec<Expr>,
    descending: Vec<bool>,
    partition_keys: usize,
}

impl Window {
    pub fn frame(&self) -> Frame {
        Frame { start: self.frame_start, end: self.frame_end }
    }

    /// Checks the settings.
    /// `is_used` says whether any expression looks at other rows, and `framed` whether at the frame.
    pub fn arrangement(&self, context: &mut Context, schema: &Schema, is_used: bool, framed: bool) -> Arrangement {
        let mut arrangement = Arrangement { partition_keys: self.partition_by.len(), ..Arrangement::default() };
        let mut add = |key: Expr, descending| {
            let name = PlSmallStr::from(format!("#key_{}", arrangement.names.len()));
            arrangement.keys.push(key.alias(name.clone()));
            arrangement.names.push(name);
            arrangement.descending.push(descending);
        };
        for (at, key) in self.partition_by.iter().enumerate() {
            let field = context.column(schema, &key.column, &format!("partition_by[{at}].column"));
            add(match_key(column(&field.name), field.kind, key.flags.into()), false);
        }
        for (at, key) in self.order_by.iter().enumerate() {
            let field = context.column(schema, &key.column, &format!("order_by[{at}].column"));
            add(sort_key(column(&field.name), field.kind, key.flags.into(), key.ordinal), key.descending);
        }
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
        let mut batch = match self.names.is_empty() {
            true => batch.clone(),
            false => batch.sort(self.names.clone(), sort_options(self.descending.clone()))?,
        };
        // With no order, no two rows tie.
        let is_ordered = self.names.len() > self.partition_keys;
        let mut starts = vec![if is_ordered { Start::Tie } else { Start::Rank }; batch.height()];
        for (at, name) in self.names.iter().enumerate().rev() {
            let key = batch.column(name)?.as_materialized_series().to_physical_repr();
            let changes = key.not_equal_missing(&key.shift(1))?;
            let changed = starts.iter_mut().zip(changes.iter()).filter(|(_, changed)| *changed == Some(true));
            changed
                .for_each(|(start, _)| *start = if at < self.partition_keys { Start::Partition } else { Start::Rank });
        }
        starts.iter_mut().take(1).for_each(|first| *first = Start::Partition);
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

//! Rows of two inputs side by side: what their columns are called, and where the rows without a partner go.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexSet;
use polars::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;

use super::matching::Key;
use super::rows::row_values;
use crate::nodes::{Context, Input, Stream};
use crate::package::Diagnostic;
use crate::values::format::counted;
use crate::values::{Field, Schema, Table, Values, column, physical_name, plain_column};

pub const LEFT_ONLY: &str = "left_only";
pub const RIGHT_ONLY: &str = "right_only";
/// The working columns that number each side's rows. After a join, NULL says that there is no such row.
pub const LEFT_ROW: &str = "#left";
pub const RIGHT_ROW: &str = "#right";
pub const TWO_TABLES: &[Input] = &[Input::new("left", "The first table."), Input::new("right", "The second table.")];

/// The working name of one of the right input's columns.
pub fn right_name(name: &str) -> PlSmallStr {
    format!("#right={name}").into()
}

pub fn of_right(joined: &DataFrame, field: &Field) -> PolarsResult<Values> {
    Ok(Values::new(joined.column(&right_name(&field.name))?, field.kind))
}

/// Moves the rows that found no partner to `output` if it `is_used`, and otherwise counts them into a note.
pub fn route_misses(
    context: &mut Context,
    frame: LazyFrame,
    missed: Expr,
    (output, is_used): (&str, bool),
    schema: Schema,
    property: &'static str,
) -> LazyFrame {
    if is_used {
        return context.divert(frame, output, missed, &schema);
    }
    context.unused_output(output, schema);
    context.remark_on(frame, missed, move |rows| {
        Diagnostic::note(format!("{} had no match, and went on without one.", counted(rows, "row"))).at(property)
    })
}

/// The right input's rows, numbered, with its columns under their working names and then `keys`.
pub fn right_rows(right: &Stream, keys: &[Expr]) -> LazyFrame {
    let renamed = right.schema.names().map(|name| column(name).alias(right_name(name)));
    right.frame.clone().select(renamed.chain(keys.to_vec()).collect::<Vec<_>>()).with_row_index(RIGHT_ROW, None)
}

pub fn left_rows(left: &Stream) -> Stream {
    Stream { frame: left.frame.clone().with_row_index(LEFT_ROW, None), schema: left.schema.clone() }
}

/// Polars puts the unmatched right rows last, but not in their order.
pub fn in_right_order(rows: LazyFrame) -> LazyFrame {
    rows.sort([RIGHT_ROW], SortMultipleOptions::default())
}

/// Moves the rows of a full join that have no left side to `right_only`.
pub fn divert_right_only(context: &mut Context, joined: LazyFrame, right: &Schema) -> LazyFrame {
    let columns: Vec<_> = right.names().map(|name| plain_column(right_name(name)).alias(physical_name(name))).collect();
    let outputs = vec![(RIGHT_ONLY, plain_column(LEFT_ROW).is_null())];
    let frame = context.branches(joined, outputs, right, |rows| in_right_order(rows).select(&columns));
    frame.filter(plain_column(LEFT_ROW).is_not_null())
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Affixes {
    /// Goes before the name of each left column.
    #[schemars(extend("vendor" = ["Detail Prefix"], "section" = "Names of the columns"))]
    left_prefix: String,
    /// Goes after the name of each left column.
    #[schemars(extend("vendor" = ["Detail Suffix"], "section" = "Names of the columns"))]
    left_suffix: String,
    /// Goes before the name of each right column.
    #[schemars(extend("vendor" = ["Field Name Conflict Resolution", "Master Prefix"], "section" = "Names of the columns"))]
    right_prefix: String,
    /// Goes after the name of each right column. With any of these four, both sides keep their keys.
    #[schemars(extend("vendor" = ["Master Suffix"], "section" = "Names of the columns"))]
    right_suffix: String,
}

/// The columns of paired rows.
#[derive(Clone)]
pub struct Layout {
    pub schema: Schema,
    /// For each, its name inside Polars while the sides are still apart.
    sources: Vec<PlSmallStr>,
    /// The keys that both sides call the same, and that are one column.
    pub merged: Vec<Key>,
}

impl Affixes {
    pub fn layout(&self, left: &Schema, right: &Schema, keys: &[Key]) -> Layout {
        let merged = keys.iter().filter(|key| key.left.name == key.right.name && *self == Self::default());
        let mut layout = Layout { schema: Schema::default(), sources: Vec::new(), merged: Vec::new() };
        for key in merged {
            layout.merged.extend(layout.merged.iter().all(|known| known.left != key.left).then(|| key.clone()));
        }
        for field in left.fields() {
            layout.schema.add_like(&format!("{}{}{}", self.left_prefix, field.name, self.left_suffix), field);
            layout.sources.push(physical_name(&field.name));
        }
        let taken = layout.schema.clone();
        for field in right.fields().filter(|field| layout.merged.iter().all(|key| key.right.name != field.name)) {
            let name = format!("{}{}{}", self.right_prefix, field.name, self.right_suffix);
            layout.schema.add_like(&if taken.get(&name).is_some() { name + "_right" } else { name }, field);
            layout.sources.push(right_name(&field.name));
        }
        layout
    }
}

impl Layout {
    /// Brings joined rows into these columns.
    pub fn columns(&self) -> Vec<Expr> {
        let named = self.sources.iter().zip(self.schema.names());
        named.map(|(source, name)| plain_column(source.clone()).alias(physical_name(name))).collect()
    }

    pub fn stream(&self, joined: LazyFrame) -> Stream {
        Stream { frame: joined.select(self.columns()), schema: self.schema.clone() }
    }
}

/// `left`, with the right row that `partners` names for each, or NULLs.
pub fn beside(mut left: DataFrame, right: &Table, partners: &IdxCa) -> PolarsResult<DataFrame> {
    for field in right.schema.fields() {
        left.with_column(right.values(field)?.gather(partners)?.into_column(right_name(&field.name)))?;
    }
    left.with_column(partners.clone().with_name(RIGHT_ROW.into()).into_column())?;
    Ok(left)
}

/// Counts the rows where `when` is true into a message, which is also given the first few keys among them.
pub fn remark_on_keys(
    context: &mut Context,
    frame: LazyFrame,
    when: Expr,
    keys: Schema,
    message: impl Fn(u64, String) -> Diagnostic + Send + 'static,
) -> LazyFrame {
    const SEEN: &str = "#seen";
    const NAMED: usize = 5;
    const LOOKED_AT: usize = 200;
    let found = Arc::new(Mutex::new(BTreeMap::<Option<IdxSize>, String>::new()));
    let told = found.clone();
    let counter = context.tally(move |rows| {
        let found = told.lock().unwrap_or_else(PoisonError::into_inner);
        let different: IndexSet<&str> = found.values().map(String::as_str).collect();
        let more = if different.len() > NAMED || rows > LOOKED_AT as u64 { "; …" } else { "" };
        message(rows, different.into_iter().take(NAMED).collect::<Vec<_>>().join("; ") + more)
    });
    let arguments: Vec<Expr> = [when.alias("#when"), plain_column(SEEN)].into_iter().chain(keys.columns()).collect();
    let note = move |columns: &mut [Column]| {
        let (flags, numbers) = (columns[0].bool()?, columns[1].idx()?);
        counter.add(flags.sum().unwrap_or(0) as usize);
        let (batch, mut found) =
            (DataFrame::new(flags.len(), columns[2..].to_vec())?, found.lock().unwrap_or_else(PoisonError::into_inner));
        let is_late = found.len() == LOOKED_AT && found.keys().next_back() < Some(&numbers.first());
        if !is_late && flags.any() {
            for (row, _) in flags.iter().enumerate().filter(|(_, flag)| *flag == Some(true)).take(LOOKED_AT) {
                found.insert(numbers.get(row), row_values(&batch, keys.fields(), row));
                (found.len() > LOOKED_AT).then(|| found.pop_last());
            }
        }
        Ok(BooleanChunked::full(flags.name().clone(), true, flags.len()).into_column())
    };
    let keeps_all = map_multiple(note, arguments, |_, fields: &[polars::prelude::Field]| Ok(fields[0].clone()));
    frame.with_row_index(SEEN, None).filter(keeps_all).drop(cols([SEEN]))
}

/// The columns that [`beside`] gives.
pub fn joined_layout(left: &Schema, right: &Schema) -> polars::prelude::Schema {
    let of_right = |field: &Field| polars::prelude::Field::new(right_name(&field.name), field.kind.polars());
    let number = polars::prelude::Field::new(RIGHT_ROW.into(), IDX_DTYPE);
    left.fields().map(Field::polars).chain(right.fields().map(of_right)).chain([number]).collect()
}

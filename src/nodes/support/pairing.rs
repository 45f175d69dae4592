//! Rows of two inputs side by side: what their columns are called, and where the rows without a partner go.

use std::sync::{Arc, Mutex};

use indexmap::IndexSet;
use polars::prelude::*;
use schemars::JsonSchema;
use serde::Deserialize;

use super::faults::row_values;
use super::matching::Key;
use crate::diagnostic::Diagnostic;
use crate::flow::{Rows, locked};
use crate::nodes::{Context, How, Input, Making, Stream, columns_of};
use crate::values::format::counted;
use crate::values::{Calc, Field, Schema, Table, Values, column, physical_name, plain_column};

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
    frame: Rows,
    missed: Calc,
    (output, is_used): (&str, bool),
    schema: Schema,
    property: &'static str,
) -> Rows {
    if is_used {
        return context.divert(frame, output, missed, &schema);
    }
    context.unused_output(output, schema);
    context.remark_on(frame, missed, move |rows| {
        Diagnostic::note(format!("{} had no match, and went on without one.", counted(rows, "row"))).at(property)
    })
}

/// The right input's rows, numbered, with its columns under their working names and then `keys`.
pub fn right_rows(right: &Stream, keys: &[Calc]) -> Rows {
    let renamed = right.schema.names().map(|name| column(name).alias(right_name(name)));
    right.frame.select(renamed.chain(keys.to_vec())).numbered(RIGHT_ROW)
}

pub fn left_rows(left: &Stream) -> Rows {
    left.frame.numbered(LEFT_ROW)
}

/// Moves the rows of a full join that have no left side to `right_only`.
pub fn divert_right_only(context: &mut Context, joined: Rows, right: &Schema) -> Rows {
    let columns = right.names().map(|name| plain_column(right_name(name)).alias(physical_name(name)));
    let frame = joined.filter(plain_column(LEFT_ROW).is_null()).select(columns);
    context.output(RIGHT_ONLY, Stream { frame, schema: right.clone() });
    joined.filter(plain_column(LEFT_ROW).is_not_null())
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
    pub fn columns(&self) -> Vec<Calc> {
        let named = self.sources.iter().zip(self.schema.names());
        named.map(|(source, name)| plain_column(source.clone()).alias(physical_name(name))).collect()
    }

    pub fn stream(&self, joined: Rows) -> Stream {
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

/// How the rows of [`beside`] are made, where these keys find the partners.
pub fn making_beside<'a>([left, right]: [&Stream; 2], keys: impl IntoIterator<Item = &'a Key>) -> Making {
    let sides = [&left.frame, &right.frame];
    let mut making = Making::of(&sides).decided(How::Match, Key::bases(keys, sides));
    right.schema.names().for_each(|name| making.set(right_name(name), How::Copied, columns_of(&right.frame, [name])));
    making
}

/// Counts the rows where `when` is true into a message, which is also given the first few keys among them.
pub fn remark_on_keys(
    context: &mut Context,
    frame: Rows,
    when: Calc,
    keys: Schema,
    message: impl Fn(u64, String) -> Diagnostic + Send + 'static,
) -> Rows {
    const NAMED: usize = 5;
    const LOOKED_AT: usize = 200;
    let found = Arc::new(Mutex::new(Vec::<String>::new()));
    let told = found.clone();
    let counter = context.tally(move |rows| {
        let found = locked(&told);
        let different: IndexSet<&str> = found.iter().map(String::as_str).collect();
        let more = if different.len() > NAMED || rows > LOOKED_AT as u64 { "; …" } else { "" };
        message(rows, different.into_iter().take(NAMED).collect::<Vec<_>>().join("; ") + more)
    });
    frame.observed([vec![when.alias("#when")], keys.columns()].concat(), move |batch, turn| {
        let flags = batch[0].bool()?;
        counter.add(flags.num_trues());
        if flags.any() && locked(&found).len() < LOOKED_AT {
            turn.wait()?;
            let (mut found, rows) = (locked(&found), flags.iter().enumerate().filter(|(_, flag)| *flag == Some(true)));
            let room = LOOKED_AT - found.len();
            found.extend(rows.take(room).map(|(row, _)| row_values(&batch, keys.fields(), row)));
        }
        Ok(())
    })
}

/// The columns that [`beside`] gives.
pub fn joined_layout(left: &Schema, right: &Schema) -> polars::prelude::Schema {
    let of_right = |field: &Field| polars::prelude::Field::new(right_name(&field.name), field.kind.polars());
    let number = polars::prelude::Field::new(RIGHT_ROW.into(), IDX_DTYPE);
    left.fields().map(Field::polars).chain(right.fields().map(of_right)).chain([number]).collect()
}

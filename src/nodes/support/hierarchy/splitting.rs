//! The tree in each row, as several outputs that keys tie together, or as one wide one.

use std::sync::{Arc, Mutex};

use polars::prelude::{Column, DataType, Field as Slot};

use super::splitter::{LEVEL, Splitter, WORKING_KEYS, working_name};
use super::{KEYS, Level, Levels, PickedColumn, Reader, Sampler};
use crate::expression::ROW;
use crate::flow::locked;
use crate::formats::tree::{self, Path};
use crate::nodes::prelude::*;
use crate::nodes::support::faults::Judge;
use crate::spelling::suggest;

#[derive(Deserialize, JsonSchema)]
pub struct Splitting {
    /// The path of the items that are the rows of the main output, such as `data.orders`. If this is not set, a
    /// document is a row, or each of its entries if it is a list.
    #[schemars(title = "Rows at", extend("editor" = "tree", "placeholder" = "The top"))]
    pub rows: Option<String>,
    /// The fields of the main output. With none, it has them all.
    #[serde(default)]
    #[schemars(extend("vendor" = ["Selected Elements"]))]
    pub columns: Vec<PickedColumn>,
    /// Lists that get rows of their own.
    #[serde(default)]
    #[schemars(title = "Further outputs", extend("vendor" = ["Output Groups"]))]
    pub outputs: Vec<Inner>,
    /// All go to the main output. A parent repeats for each child, lists side by side multiply, and an empty one
    /// gives NULL.
    #[serde(default)]
    #[schemars(title = "Join all into one wide output", extend("vendor" = ["Denormalized", "Flattened"]))]
    pub flatten: bool,
    /// The input's columns that the main output has too. With none, it has all that hold no document.
    #[serde(default)]
    #[schemars(title = "Columns to keep", extend("advanced" = true))]
    keep: Vec<ColumnName>,
    /// Ties the outputs together: `_id` numbers each one's rows from 1, `_parent_id` names the parent's, and `_index`
    /// is the place in the list from 0.
    #[serde(default = "yes")]
    #[schemars(title = "Add keys", extend("vendor" = ["Generated Keys"], "advanced" = true, "when" = ["flatten", false]))]
    keys: bool,
}

#[derive(Deserialize, JsonSchema)]
pub struct Inner {
    /// The name of the output.
    name: OutputName,
    /// The path of its items, from a row of its parent. If this is not set, it is the name.
    #[schemars(title = "Rows at", extend("placeholder" = "As the name"))]
    rows: Option<String>,
    /// The earlier output whose rows hold these. If this is not set, it is the main one.
    #[schemars(title = "Within", extend("advanced" = true, "placeholder" = "The main output"))]
    parent: Option<String>,
    /// Its fields. With none, it has them all.
    #[serde(default)]
    pub columns: Vec<PickedColumn>,
    /// The input's columns that it has too.
    #[serde(default)]
    #[schemars(title = "Columns to keep", extend("advanced" = true, "when" = ["/flatten", false]))]
    keep: Vec<ColumnName>,
}

impl Splitting {
    pub fn summary(&self) -> String {
        let own =
            if self.columns.is_empty() { "all fields".to_owned() } else { counted(self.columns.len() as u64, "field") };
        listed(std::iter::once(&*own).chain(self.outputs.iter().map(|inner| &*inner.name)))
    }

    pub fn ports(&self, on_error: OnError) -> Vec<Output> {
        let named = self.outputs.iter().filter(|inner| !inner.name.is_empty() && !self.flatten);
        let names = std::iter::once(MAIN).chain(named.map(|inner| &*inner.name));
        names.map(Output::new).chain([on_error.output()]).collect()
    }

    pub fn is_open(&self) -> bool {
        Level::is_open(&self.columns) || self.outputs.iter().any(|inner| Level::is_open(&inner.columns))
    }

    /// Whether any of its paths starts with this name.
    pub fn starts_with(&self, name: &str) -> bool {
        let columns = self.outputs.iter().flat_map(|inner| &inner.columns).chain(&self.columns);
        let rows = self.outputs.iter().map(|inner| inner.rows.as_deref().unwrap_or(&inner.name));
        let paths = columns.map(|column| &*column.path).chain(rows).chain(self.rows.as_deref());
        paths.flat_map(Path::parse).any(|path| path.steps.first() == Some(&tree::Step::Name(name.to_owned())))
    }

    pub fn levels(&self, context: &mut Context) -> Levels {
        let mut levels = vec![Level::new(context, Some(self.rows.as_deref().unwrap_or("$")), &self.columns, "")];
        for (at, inner) in self.outputs.iter().enumerate() {
            let (property, earlier) = (format!("outputs[{at}]."), self.outputs[..at].iter().map(|own| &*own.name));
            let mut level = Level::new(context, inner.rows.as_deref().or(Some(&inner.name)), &inner.columns, &property);
            let parent = earlier.clone().position(|name| Some(name) == inner.parent.as_deref());
            if let Some(name) = inner.parent.as_ref().filter(|_| parent.is_none()) {
                let message = format!("No output before this one is called \"{name}\".{}", suggest(name, earlier));
                context.refuse(&format!("{property}parent"), message);
            }
            level.parent = Some(parent.map_or(0, |parent| parent + 1));
            levels.push(level);
        }
        Levels(levels)
    }

    /// The input's columns that each output keeps.
    fn kept(&self, context: &mut Context, input: &Schema, others: &Schema) -> Vec<Schema> {
        let main = if self.keep.is_empty() { others.clone() } else { context.columns(input, &self.keep, "keep") };
        let inner = self.outputs.iter().enumerate().filter(|_| !self.flatten);
        let inner = inner.map(|(at, inner)| context.columns(input, &inner.keep, &format!("outputs[{at}].keep")));
        std::iter::once(main).chain(inner).collect()
    }

    pub fn lower(&self, context: &mut Context, input: &Stream, levels: Levels, reader: Reader, on_error: OnError) {
        let (kept, levels) = (self.kept(context, &input.schema, &reader.others), levels.watch(context));
        let blames = std::iter::once(reader.blame.clone()).chain(levels.blames(on_error.handling()));
        let judge = Judge::new(context, blames.collect());
        let is_carried = |field: &&Field| judge.redirects || kept.iter().any(|own| own.get(&field.name).is_some());
        let carried: Schema = input.schema.fields().filter(is_carried).cloned().collect();
        let blanks = context.tally(|rows| {
            Diagnostic::note(format!("{} had nothing to make a row of, and went on with NULL.", counted(rows, "row")))
        });
        let (sampler, space) = (Sampler::of(context), context.around.space.clone());
        let splitter =
            Arc::new(Splitter { levels, reader, judge, carried, is_wide: self.flatten, blanks, sampler, space });
        let own = splitter.clone();
        let frame = input.frame.numbered(ROW).reshaped_or_failing(splitter.layout(), move |batch| own.split(&batch));
        context.explain(&frame, splitter.making(&input.frame));
        let columns = if splitter.judge.redirects { input.schema.columns() } else { Vec::new() };
        let frame = splitter.judge.part(context, frame, input.schema.clone(), columns);
        let has_keys = self.keys && kept.len() > 1;
        let frame = if has_keys { with_keys(&frame, &splitter.levels) } else { frame };
        let of_level =
            splitter.levels.0.iter().enumerate().flat_map(|(at, level)| level.picks.iter().map(move |pick| (at, pick)));
        let picks: Vec<_> = of_level.enumerate().collect();
        for (at, mut schema) in kept.into_iter().enumerate() {
            let mut columns = schema.columns();
            let keys = WORKING_KEYS.iter().zip(KEYS).take(if at == 0 { 1 } else { 3 }).filter(|_| has_keys);
            for (working, name) in keys {
                columns.push(plain_column(*working).alias(physical_name(&schema.add(name, Type::INTEGER))));
            }
            for (number, (_, pick)) in picks.iter().filter(|(_, (level, _))| self.flatten || *level == at) {
                let name = schema.add_like(&pick.name, &pick.guess.field(&pick.name));
                columns.push(plain_column(working_name(*number)).alias(physical_name(&name)));
            }
            let name = at.checked_sub(1).map_or(MAIN, |inner| &self.outputs[inner].name);
            let frame = frame.filter(plain_column(LEVEL).equals(at as i64)).select(columns);
            context.output(name, Stream { frame, schema });
        }
    }
}

/// Each row comes after its parent and before the parent's next sibling, so counting the rows of each level will do.
fn with_keys(frame: &Rows, levels: &Levels) -> Rows {
    let parents: Vec<Option<usize>> = levels.0.iter().map(|level| level.parent).collect();
    let counts = Mutex::new(vec![0_i64; parents.len()]);
    let gives = WORKING_KEYS[..2].iter().map(|name| Slot::new((*name).into(), DataType::Int64)).collect();
    frame.extended(vec![LEVEL.into()], gives, move |batch, turn| {
        turn.wait()?;
        let mut counts = locked(&counts);
        let each = batch.column(LEVEL)?.i64()?.iter().flatten().map(|level| {
            counts[level as usize] += 1;
            (counts[level as usize], parents[level as usize].map(|parent| counts[parent]))
        });
        let (own, parents): (Vec<i64>, Vec<Option<i64>>) = each.unzip();
        Ok(vec![Column::new(WORKING_KEYS[0].into(), own), Column::new(WORKING_KEYS[1].into(), parents)])
    })
}

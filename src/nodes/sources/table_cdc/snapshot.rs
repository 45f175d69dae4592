//! The changes that show when an input is compared with what the last run saw.

use std::collections::HashMap;

use polars::prelude::{IdxCa, IdxSize};

use super::{Changes, OWN_OPERATION, TableCdc, now};
use crate::flow::Done;
use crate::formats::Stamp;
use crate::formats::cache::Cache;
use crate::nodes::prelude::*;
use crate::nodes::support::caching::store;
use crate::nodes::support::database::filling::joined;
use crate::nodes::support::faults::row_values;
use crate::values::Table;
use crate::values::convert::{Rules, convert};
use crate::values::format::grouped;

/// Tells a snapshot from a lookup's cache, which has the same format.
const DEFINITION: &str = "snapshot";

/// A column of both tables in one type. Text holds whatever no other does.
fn aligned(field: &Field, old: &Table, new: &Table) -> PolarsResult<[Values; 2]> {
    let old = old.schema.get(&field.name).map_or(Ok(Values::nulls(field.kind, old.height())), |own| old.values(own))?;
    let new = new.values(field)?;
    for kind in [Some(field.kind), field.kind.common(old.kind)]
        .into_iter()
        .flatten()
        .filter(|kind| kind.common(old.kind).is_some() && *kind != Type::Empty)
    {
        let [old, new] = [convert(&old, kind, Rules::LOSSLESS)?, convert(&new, kind, Rules::LOSSLESS)?];
        if old.faults.is_empty() && new.faults.is_empty() {
            return Ok([old.values, new.values]);
        }
    }
    if old.kind == new.kind { Ok([old, new]) } else { Ok([old.shown()?, new.shown()?]) }
}

impl TableCdc {
    fn stored(&self, context: &mut Context, path: &str) -> Done<Option<Table>> {
        let file = (context.around.locate)(path);
        context.lowered.builds_on.push((file.clone(), Stamp::of(&file).ok()));
        let read = || {
            let cache = Cache::open(&file)?;
            if cache.footer.definition.as_deref() == Some(DEFINITION) {
                cache.rows()
            } else {
                Err("it is a cache, not a snapshot".to_owned())
            }
        };
        let unreadable = |why| Diagnostic::error(format!("Cannot read {path}: {why}.")).at("snapshot");
        (file.exists() && !context.is_check()).then(read).transpose().map_err(unreadable)
    }

    /// The deletes come first, and then the other changes in the order of the input.
    pub(super) fn compared(&self, context: &mut Context) -> Done<Changes> {
        let (input, path) = (context.input("input"), self.snapshot.as_deref().unwrap_or_default());
        let key = context.columns(&input.schema, &self.key, "key");
        let (new, stored) = (context.table("input")?, self.stored(context, path)?);
        let old = stored.clone().unwrap_or_else(|| if self.first_load { new.head(0) } else { new.clone() });
        if let Some(name) = key.names().find(|name| old.schema.get(name).is_none() && !context.has_errors()) {
            return Err(Diagnostic::error(format!(
                "{path} has no column \"{name}\". To start afresh, delete that file."
            ))
            .at("key"));
        }
        let pairs = new.schema.fields().map(|field| aligned(field, &old, &new)).collect::<PolarsResult<Vec<_>>>()?;
        let schema: Schema = new
            .schema
            .fields()
            .zip(&pairs)
            .map(|(field, [own, _])| Field { kind: own.kind, ..field.clone() })
            .collect();
        let side = |at: usize| Table::of_columns(schema.clone(), pairs.iter().map(|pair| pair[at].clone()).collect());
        let (before, after) = (side(0)?, side(1)?);
        let ([old_cells, new_cells], places) =
            ([before.cells()?, after.cells()?], Vec::from_iter(key.names().filter_map(|name| schema.position(name))));
        let key_of = |cells: &[_], row| joined(places.iter().map(|at| &cells[*at]), row);
        // Each key's row in the snapshot, and in the input.
        let mut rows: HashMap<String, [Option<usize>; 2]> =
            (0..before.height()).map(|row| (key_of(&old_cells, row), [Some(row), None])).collect();
        let mut changes = Vec::new();
        for row in 0..after.height() {
            let [was, is] = rows.entry(key_of(&new_cells, row)).or_default();
            if let Some(first) = is.replace(row) {
                let [first, second] = [first, row].map(|row| grouped(row as u64 + 1));
                let message = format!(
                    "Rows {first} and {second} have the same key: {}.",
                    row_values(&new.frame, key.fields(), row)
                );
                return Err(Diagnostic::error(message).at("key"));
            }
            let operation =
                was.map_or(Some("I"), |was| (joined(&old_cells, was) != joined(&new_cells, row)).then_some("U"));
            changes.extend(operation.map(|operation| (before.height() + row, operation)));
        }
        let mut deletes: Vec<_> =
            rows.into_values().filter(|[_, is]| is.is_none()).filter_map(|[was, _]| Some((was?, "D"))).collect();
        deletes.sort_unstable();
        changes.splice(0..0, deletes);
        let mut frame = before
            .frame
            .vstack(&after.frame)?
            .take(&changes.iter().map(|(row, _)| Some(*row as IdxSize)).collect::<IdxCa>())?;
        frame.with_column(
            Values::from_cells(Type::TEXT, changes.iter().map(|(_, operation)| Some(*operation)))?
                .into_column(OWN_OPERATION.into()),
        )?;
        if context.around.writes {
            store(context, Stream::of(new), path, Some(DEFINITION.to_owned()), "snapshot");
        }
        let (frame, compared) = (Rows::of(frame), columns_of(&input.frame, schema.names()));
        let making = Making::of(&[&input.frame]).computing([OWN_OPERATION.into()], compared.clone());
        context.explain(&frame, making.decided(How::Match, compared));
        Ok(Changes { rows: Stream { frame: frame.with([now()]), schema }, comments: Vec::new(), fetched: None })
    }
}

//! Files in the format of a cache, which a node reads and the run replaces.

use polars::prelude::PolarsResult;

use crate::diagnostic::Diagnostic;
use crate::formats::Stamp;
use crate::formats::cache::{self, Cache};
use crate::nodes::{Context, Stream};
use crate::paths::{cannot_write, folder_of};
use crate::values::{Field, Schema, Table, Type, Values};

pub fn store(context: &mut Context, rows: Stream, path: &str, definition: Option<String>, property: &'static str) {
    let (Stream { frame, schema }, path) = (rows, path.to_owned());
    context.with_all_rows(frame, move |frame, draft| {
        let (file, _) = draft.start(&path).map_err(|problem| problem.at(property))?;
        cache::write(&Table { schema: schema.clone(), frame }, definition.clone(), &file)
            .map_err(|error| Diagnostic::error(cannot_write(&path, &error)).at(property))
    });
}

/// Opens a file that a node keeps for itself, in the format of a cache. Its footer's definition starts with `sort`.
/// A file of any other sort is never replaced.
pub fn open_own(context: &Context, path: &str, sort: &str, property: &str) -> Result<Option<Cache>, Diagnostic> {
    let file = (context.around.locate)(path);
    let is_own = |cache: &Cache| cache.footer.definition.as_ref().is_some_and(|own| own.starts_with(sort));
    let open = || Some(Cache::open(&file)?).filter(is_own).ok_or_else(|| format!("it holds no {sort}"));
    let refuse =
        |why| Diagnostic::error(format!("{path} is left as it is, because {why}. Choose another file.")).at(property);
    file.exists().then(open).transpose().map_err(refuse)
}

/// A file in which a node keeps a number for each of some texts, and which each run builds on.
pub struct Kept {
    pub sort: &'static str,
    pub property: &'static str,
    pub columns: [&'static str; 2],
}

pub type Entries = Vec<(Option<String>, i64)>;

impl Kept {
    fn schema(&self) -> Schema {
        [Field::new(self.columns[0], Type::TEXT), Field::new(self.columns[1], Type::INTEGER)].into_iter().collect()
    }

    /// A check reads none.
    pub fn read(&self, context: &mut Context, path: &str) -> Result<Entries, Diagnostic> {
        let file = folder_of(context.around.home).join(path);
        context.lowered.builds_on.push((file.clone(), Stamp::of(&file).ok()));
        let Some(cache) = open_own(context, path, self.sort, self.property)?.filter(|_| !context.is_check()) else {
            return Ok(Vec::new());
        };
        let table =
            cache.rows().map_err(|why| Diagnostic::error(format!("Cannot read {path}: {why}.")).at(self.property))?;
        let columns = self.schema().fields().map(|field| table.values(field)).collect::<PolarsResult<Vec<_>>>()?;
        let entries = columns[0].texts()?.iter().zip(columns[1].series.i64()?.iter());
        Ok(entries.filter_map(|(text, number)| Some((text.map(str::to_owned), number?))).collect())
    }

    /// Only a run does.
    pub fn write(&self, context: &mut Context, path: &str, entries: Entries) -> Result<(), Diagnostic> {
        if context.around.writes {
            let numbers = Values::from_cells(Type::INTEGER, entries.iter().map(|(_, number)| Some(*number)))?;
            let texts = Values::from_cells(Type::TEXT, entries.into_iter().map(|(text, _)| text))?;
            let table = Table::of_columns(self.schema(), vec![texts, numbers])?;
            store(context, Stream::of(table), path, Some(self.sort.to_owned()), self.property);
        }
        Ok(())
    }
}

//! Where a lookup's reference comes from: its wire or its cache file.

use super::REFERENCE;
use super::settings::{Lookup, Several};
use crate::formats::Stamp;
use crate::formats::cache::Cache;
use crate::nodes::prelude::*;
use crate::nodes::support::caching::store;
use crate::nodes::support::conditions::narrowed;
use crate::nodes::support::declared::named_columns;
use crate::nodes::support::ordering::Order;
use crate::paths;

impl Lookup {
    pub fn whole_reference(&self, context: &mut Context) -> Result<Stream, Diagnostic> {
        if let Some(path) = self.cache_file.as_deref().filter(|_| self.changes.dynamic && !self.recache) {
            guard_inserts(context, path)?;
        }
        match &self.cache_file {
            Some(path) if !context.inputs.contains_key(REFERENCE) => self.read_cache(context, path),
            Some(_) if !self.changes.dynamic => self.keep(context, context.input(REFERENCE)),
            _ => Ok(context.input(REFERENCE)),
        }
    }

    /// The rows to look in, in the order that first and last go by.
    pub fn narrow(&self, context: &mut Context, whole: Stream) -> Stream {
        let Stream { frame, schema } = narrowed(context, whole, self.reference_filter.as_ref(), "reference_filter");
        let order = Order::new(context, &self.order_by, &schema, "order_by");
        let is_ordered =
            matches!(self.multiple_matches, Several::First | Several::Last | Several::All) && !self.changes.dynamic;
        Stream::new(if is_ordered { order.sort(frame) } else { frame }, schema)
    }

    /// The columns of the reference that its keys and ranges name.
    pub fn compared(&self) -> impl Iterator<Item = &str> {
        self.on.iter().map(|pair| &*pair.right).chain(self.ranges.iter().map(|range| &*range.right))
    }

    /// For lineage, where only a run can see the reference: the columns that the settings name, and any others.
    pub fn supposed_reference(&self, context: &mut Context) -> Stream {
        let filtered =
            named_columns(self.reference_filter.as_deref().unwrap_or_default(), context.around.scope.dialect);
        let added = self.columns.iter().flatten().map(|added| &*added.column);
        let ordering = self.order_by.iter().map(|key| &*key.column).chain(filtered.iter().map(String::as_str));
        let names = self.compared().chain(added).chain(ordering).chain([OTHERS]);
        context.outside_reference(names.map(|name| Field::new(name, Type::Empty)).collect())
    }

    fn read_cache(&self, context: &mut Context, path: &str) -> Result<Stream, Diagnostic> {
        if context.explains() {
            return Ok(match Cache::open(&(context.around.locate)(path)).and_then(|cache| cache.schema()) {
                Ok(schema) => context.outside_reference(schema),
                Err(_) => self.supposed_reference(context),
            });
        }
        if self.recache {
            context.refuse("recache", "Wire a reference to read.");
        }
        let unreadable = |why| Diagnostic::error(format!("Cannot read {path}: {why}.")).at("cache_file");
        let cache = Cache::open(&(context.around.locate)(path)).map_err(unreadable)?;
        if context.around.cache.is_some() {
            let message = format!(
                "The reference is as {path} has held it since {}. To read it again, set recache.",
                cache.footer.written
            );
            context.report(Diagnostic::note(message).at("cache_file"));
        }
        let stream = if context.is_check() { cache.schema().map(Stream::empty) } else { cache.rows().map(Stream::of) };
        let stream = stream.map_err(unreadable)?;
        context.lowered.second_columns = Some(stream.schema.clone());
        Ok(stream)
    }

    /// Writes the rows to the cache file, if there is one, and returns them.
    pub fn keep(&self, context: &mut Context, rows: Stream) -> Result<Stream, Diagnostic> {
        let Some(path) = &self.cache_file else { return Ok(rows) };
        let file = (context.around.locate)(path);
        let stored = file.exists().then(|| Cache::open(&file)).transpose().map_err(|why| {
            Diagnostic::error(format!("{} is left as it is, because {why}. Choose another file.", &**path))
                .at("cache_file")
        })?;
        let is_anothers = stored.as_ref().is_some_and(|cache| cache.footer.definition.is_none());
        if is_anothers && context.inputs.contains_key(REFERENCE) && !self.recache {
            let message = format!(
                "A Cache Transform wrote {}. To look in it, remove the wire to reference. Otherwise choose another file.",
                &**path
            );
            return Err(Diagnostic::error(message).at("cache_file"));
        }
        let definition = context
            .around
            .cache
            .map(|cache| cache.definition.clone())
            .or(stored.and_then(|cache| cache.footer.definition));
        if !context.around.writes {
            return Ok(rows);
        }
        store(context, rows.clone(), path, definition, "cache_file");
        Ok(rows)
    }
}

/// Rows that other runs inserted exist only in the file. Without them, a generated key would be given twice.
fn guard_inserts(context: &mut Context, path: &str) -> Result<(), Diagnostic> {
    let file = paths::folder_of(context.around.home).join(path);
    let (stamp, starts_afresh) = (Stamp::of(&file).ok(), context.inputs.contains_key(REFERENCE));
    let definition = context.around.cache.map(|cache| &cache.definition);
    if starts_afresh && Cache::open(&file).is_ok_and(|stored| stored.footer.definition.as_ref() != definition) {
        let message = format!(
            "{path} holds what earlier runs inserted, and the nodes that make the reference have changed since. \
             To go on from the file, remove the wire to reference. To start again from the reference, set recache."
        );
        return Err(Diagnostic::error(message).at("cache_file"));
    }
    context.lowered.builds_on.push((file, stamp.filter(|_| !starts_afresh)));
    Ok(())
}

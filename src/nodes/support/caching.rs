//! Writes a cache file as part of the run.

use crate::formats::cache;
use crate::nodes::{Context, Stream};
use crate::package::Diagnostic;
use crate::paths::cannot_write;
use crate::values::Table;

pub fn store(context: &mut Context, rows: Stream, path: &str, definition: Option<String>, property: &'static str) {
    let (Stream { frame, schema }, path) = (rows, path.to_owned());
    context.with_all_rows(frame, move |frame, draft| {
        let (file, _) = draft.start(&path).map_err(|problem| problem.at(property))?;
        cache::write(&Table { schema: schema.clone(), frame }, definition.clone(), &file)
            .map_err(|error| Diagnostic::error(cannot_write(&path, &error)).at(property))
    });
}

//! Saving the one text that a node makes of all its rows.

use std::io::Write;

use super::settings::FileToWrite;
use crate::diagnostic::Diagnostic;
use crate::nodes::{Context, Stream};
use crate::paths::cannot_write;
use crate::values::Values;

/// The text is the stream's last column. If its row has failed, the file stays as it is.
pub fn save(context: &mut Context, stream: &Stream, path: Option<&FileToWrite>) {
    let (path, field) = (path.filter(|_| context.around.writes).cloned(), stream.schema.fields().last().cloned());
    let Some((path, field)) = path.zip(field) else { return };
    context.with_all_rows(stream.frame.clone(), move |rows, drafting| {
        let texts = Values::of(&rows, &field)?;
        let Some(text) = texts.texts()?.iter().next().flatten() else { return Ok(()) };
        let written = drafting.start(&path)?.0.write_all(text.as_bytes());
        written.map_err(|error| Diagnostic::error(cannot_write(&path, &error)).at("path"))?;
        drafting.seal(&path, 1)
    });
}

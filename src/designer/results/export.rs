//! The rows of the grid, to the clipboard or into a file. Both are meant for a spreadsheet, so text stays text.

use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::Results;
use crate::designer::job::Job;
use crate::designer::workspace::Workspace;
use crate::diagnostic::Diagnostic;
use crate::engine::Preview;
use crate::formats::csv::{Writer, is_like_formula};
use crate::paths;
use crate::values::Table;
use crate::values::format::{counted, grouped};

/// As many rows as a sheet of Excel has.
const MOST_COPIED: usize = 1 << 20;

impl Results {
    pub(super) fn copy(
        &mut self,
        workspace: &mut Workspace,
        (rows, columns): (RangeInclusive<usize>, RangeInclusive<usize>),
        with_header: bool,
        context: &egui::Context,
    ) {
        let Some(shown) = current(workspace) else { return };
        let schema = shown.table.schema.fields().take(columns.end() + 1).skip(*columns.start()).cloned().collect();
        let table =
            Table { schema, frame: shown.table.frame.slice(*rows.start() as i64, rows.end() + 1 - rows.start()) };
        if table.height() >= MOST_COPIED {
            return workspace
                .refuse(format!("The clipboard takes fewer than {} rows. Export them.", grouped(MOST_COPIED as u64)));
        }
        let clipboard = context.clone();
        self.transfer = Job::start(context, move |say, _| {
            let writer = Writer { delimiter: "\t".to_owned(), escape_formulas: true, ..Writer::default() };
            match writer.rows(&table) {
                Ok(text) => {
                    clipboard.copy_text(if with_header { writer.header(&table.schema) + &*text } else { text });
                    say(account("Copied", &table, Some(&shown).filter(|_| with_header), ""));
                }
                Err(error) => say(error.into()),
            }
        });
    }

    pub fn export(&mut self, workspace: &mut Workspace, path: PathBuf, context: &egui::Context) {
        let Some(shown) = current(workspace) else { return };
        self.transfer = Job::start(context, move |say, _| {
            say(match write(&shown.table, &path) {
                Ok(()) => account("Exported", &shown.table, Some(&shown), &format!(" to {}", paths::name(&path))),
                Err(error) => Diagnostic::error(paths::cannot_write(&path.to_string_lossy(), &error)),
            })
        });
    }
}

fn current(workspace: &mut Workspace) -> Option<Preview> {
    if workspace.worker.is_behind {
        workspace.refuse("The rows are still being computed. Try again once they are there.");
    }
    workspace.rows().filter(|_| !workspace.worker.is_behind).map(|rows| rows.shown().clone())
}

fn write(table: &Table, path: &Path) -> io::Result<()> {
    const BATCH: usize = 100_000;
    let writer = Writer { escape_formulas: true, ..Writer::default() };
    crate::replacing::replace_with(path, |file| {
        // Without a byte-order mark, Excel would not take it as UTF-8.
        write!(file, "\u{feff}{}", writer.header(&table.schema))?;
        (0..table.height()).step_by(BATCH).try_for_each(|start| {
            let batch = Table { schema: table.schema.clone(), frame: table.frame.slice(start as i64, BATCH) };
            file.write_all(writer.rows(&batch).map_err(io::Error::other)?.as_bytes())
        })
    })
}

/// Says what was done, with all that makes it less than the rows themselves.
/// `whole` is given if it was meant to be all of them.
fn account(verb: &str, table: &Table, whole: Option<&Preview>, place: &str) -> Diagnostic {
    let texts = table.schema.fields().filter(|field| field.kind.is_text()).filter_map(|field| table.values(field).ok());
    let formulas: usize = texts
        .filter_map(|values| Some(values.texts().ok()?.iter().flatten().filter(|text| is_like_formula(text)).count()))
        .sum();
    let doubts = [
        whole.is_some_and(|whole| whole.sampled).then(|| " They come from a sample.".to_owned()),
        whole
            .filter(|whole| whole.total_rows > table.height() as u64)
            .map(|whole| format!(" There are {} in all.", grouped(whole.total_rows))),
        (formulas > 0).then(|| {
            format!(" {} got an apostrophe, so that a spreadsheet shows text.", counted(formulas as u64, "value"))
        }),
    ];
    let doubts: String = doubts.into_iter().flatten().collect();
    let message = format!("{verb} {}{place}.{doubts}", counted(table.height() as u64, "row"));
    if doubts.is_empty() { Diagnostic::note(message) } else { Diagnostic::warning(message) }
}

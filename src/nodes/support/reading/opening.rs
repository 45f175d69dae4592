//! Opens each file as its kind says, and remembers the result for the next check or preview.

use std::fmt::Debug;
use std::sync::Arc;

use encoding_rs::Encoding;

use super::files::{File, cannot_read, passed_over};
use super::{Piece, Reader};
use crate::formats::packed::{self, Member};
use crate::formats::records::{Options, Stopped, Taped, check_stop};
use crate::formats::text::Text;
use crate::formats::{Part, Reason, Remark, Source, Spool};
use crate::nodes::support::memory::{Memory, fingerprint};
use crate::nodes::{Context, Extent, Inspection};
use crate::package::Diagnostic;
use crate::paths::explain;

/// One file, unpacked, and what it takes to look it over.
pub struct Opening<'a> {
    pub source: Source,
    pub name: &'a str,
    /// How many of its rows are enough, if not all.
    pub rows: Option<usize>,
    pub spool: &'a Spool,
    pub stopped: Stopped<'a>,
    memory: &'a Memory,
    key: u64,
}

impl Opening<'_> {
    /// For slow work that only some `settings` change. `held` gives the source that its result keeps.
    pub fn remembered<T: Send + Sync + 'static>(
        &self,
        settings: impl Debug,
        work: impl FnOnce() -> Result<T, Reason>,
        held: impl Fn(&T) -> &Source,
    ) -> Result<Arc<T>, Reason> {
        let key = fingerprint((self.key, std::any::type_name::<T>(), format!("{settings:?}")));
        self.memory.get(key).map(Ok).unwrap_or_else(|| {
            let result = Arc::new(work()?);
            self.memory.put(key, result.clone(), held(&result).bytes_held());
            Ok(result)
        })
    }

    pub fn text(&self, encoding: &'static Encoding) -> Result<Arc<Text>, Reason> {
        self.remembered(encoding, || Text::decode(self.source.clone(), encoding, self.spool), |text| &text.source)
    }
}

/// What a kind finds in one file.
#[derive(Default)]
pub struct Opened {
    /// Each with the name of its sheet.
    tables: Vec<(Option<String>, Arc<dyn Part>)>,
    bytes: usize,
    pub remarks: Vec<Remark>,
    /// Of use even if the file then fails to open.
    pub inspection: Inspection,
}

impl Opened {
    pub fn add(&mut self, sheet: Option<&str>, part: impl Part + 'static, held: &Source) {
        self.bytes += held.bytes_held() + 500 * part.findings().columns.len();
        self.tables.push((sheet.map(str::to_owned), Arc::new(part)));
    }

    /// How many columns the first table has.
    pub fn width(&self) -> usize {
        self.tables.first().map_or(0, |(_, part)| part.findings().columns.len())
    }

    pub fn add_tape(
        &mut self,
        sheet: Option<&str>,
        taped: &Taped,
        options: &Options,
        file: &Opening,
    ) -> Result<(), Reason> {
        self.add(sheet, taped.survey(options, file.stopped)?, &taped.source);
        Ok(())
    }
}

type Contents = (Vec<Member>, Vec<String>);

/// The remarks come each with its file.
pub(super) fn open_all(
    context: &Context,
    reader: &Reader,
    files: &[File],
    inspection: &mut Inspection,
    remarks: &mut Vec<(String, Diagnostic)>,
) -> Result<Vec<Piece>, Diagnostic> {
    let (memory, stopped, spool, mut pieces) =
        (context.around.memory, &|| context.around.space.is_stopped(), Spool::default(), Vec::new());
    let rows = match context.around.extent {
        Extent::ColumnsOnly => Some(Extent::SAMPLE_ROWS),
        Extent::FirstRows { rows, settle_types: false } => Some(rows),
        Extent::FirstRows { .. } | Extent::All => None,
    };
    inspection.files = files.iter().map(|file| file.name.clone()).collect();
    for file in files {
        let unreadable = |why: Reason| cannot_read(&file.path, &why);
        let source = check_stop(stopped)
            .and_then(|()| Source::open(&file.place).map_err(|error| explain(&error)))
            .map_err(unreadable)?;
        let key = fingerprint((format!("{source:?}"), reader.extensions));
        inspection.print = fingerprint((inspection.print, key));
        let contents = memory.get::<Contents>(key).map(Ok).unwrap_or_else(|| {
            let contents = Arc::new(packed::members(source, &file.name, reader.extensions, &spool)?);
            memory.put(key, contents.clone(), contents.0.iter().map(|member| member.source.bytes_held()).sum());
            Ok(contents)
        });
        let (members, others) = &*contents.map_err(unreadable)?;
        remarks.extend(
            passed_over(others.iter().map(String::as_str).collect(), "of another format")
                .map(|note| (file.path.clone(), note)),
        );
        for member in members {
            let within =
                |outer: &str| member.name.as_ref().map_or(outer.to_owned(), |inner| format!("{outer}/{inner}"));
            let (path, name) = (within(&file.path), within(&file.name));
            let opening = Opening {
                source: member.source.clone(),
                name: &name,
                rows,
                spool: &spool,
                stopped,
                memory,
                key: fingerprint((key, &member.name)),
            };
            let (opened, result) = open(reader, &opening);
            if pieces.is_empty() {
                let own = opened.inspection.clone();
                (inspection.offers, inspection.lines, inspection.detected) = (own.offers, own.lines, own.detected);
            }
            inspection.detected.retain(|found| opened.inspection.detected.contains(found));
            result.map_err(|why| cannot_read(&path, &why))?;
            remarks.extend(opened.remarks.iter().map(|remark| (path.clone(), remark.clone())));
            pieces.extend(opened.tables.iter().cloned().map(|(sheet, part)| Piece {
                path: path.clone(),
                name: name.clone(),
                sheet,
                part,
            }));
        }
    }
    Ok(pieces)
}

/// A look at the whole file serves every later sample too, which then has the settled types.
fn open(reader: &Reader, opening: &Opening) -> (Arc<Opened>, Result<(), Reason>) {
    let key = |rows: Option<usize>| fingerprint((opening.key, &reader.settings, rows));
    if let Some(known) = opening.memory.get(key(None)).or_else(|| opening.memory.get(key(opening.rows))) {
        return (known, Ok(()));
    }
    let mut opened = Opened::default();
    let (result, opened) = ((reader.open)(opening, &mut opened), Arc::new(opened));
    if result.is_ok() {
        let is_partial = opened.tables.iter().any(|(_, part)| part.findings().is_partial);
        opening.memory.put(key(opening.rows.filter(|_| is_partial)), opened.clone(), opened.bytes);
    }
    (opened, result)
}

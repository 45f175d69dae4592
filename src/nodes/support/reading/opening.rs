//! Opens each file as its kind says, and remembers the result for the next check or preview.

use std::fmt::Debug;
use std::sync::Arc;

use encoding_rs::Encoding;

use super::files::{File, cannot_read, passed_over};
use super::{Piece, Reader};
use crate::diagnostic::Diagnostic;
use crate::formats::packed::{self, Member};
use crate::formats::records::{Options, Stopped, Taped, check_stop};
use crate::formats::text::Text;
use crate::formats::{Part, Reason, Remark, Source, Spool, Stamp};
use crate::nodes::support::memory::{Memory, fingerprint};
use crate::nodes::{Context, Extent, Inspection, Surroundings};
use crate::paths::explain;

/// One file, unpacked, and what it takes to look it over.
pub struct Opening<'a> {
    pub source: Source,
    pub name: &'a str,
    /// How many of its rows are enough, if not all.
    pub rows: Option<usize>,
    /// How many of its bytes to convert, if not all.
    pub head: Option<u64>,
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
        let key = fingerprint((self.key, self.head, std::any::type_name::<T>(), format!("{settings:?}")));
        self.memory.get(key).map(Ok).unwrap_or_else(|| {
            let result = Arc::new(work()?);
            // Work on a head takes a stop for the end of that.
            check_stop(self.stopped)?;
            self.memory.put(key, result.clone(), held(&result).bytes_held());
            Ok(result)
        })
    }

    pub fn text(&self, encoding: &'static Encoding) -> Result<Arc<Text>, Reason> {
        self.remembered(
            encoding,
            || Text::decode(self.source.clone(), encoding, self.head, self.spool),
            |text| &text.source,
        )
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

    /// By what factor the head that it was made of should grow to give so many rows, if it must.
    fn shortfall(&self, rows: usize, is_cut: bool) -> Option<f64> {
        let of_table = |part: &Arc<dyn Part>| match part.findings() {
            findings if findings.may_lack_columns => {
                let count = part.rows_so_far();
                (count < rows).then(|| (1.1 * rows as f64 / count.max(1) as f64).clamp(1.5, 64.0))
            }
            // Its reader has taken a head for the whole.
            findings => (is_cut && !findings.is_partial).then_some(8.0),
        };
        self.tables.iter().filter_map(|(_, part)| of_table(part)).reduce(f64::max)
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

/// A file up to this size is converted whole even for a sample, so that its columns and types are always known.
const MOST_BYTES_WHOLE: u64 = 4 << 20;
const FIRST_HEAD: u64 = 256 << 10;

/// One file, and what each of its members holds.
struct Attempt {
    contents: Arc<Contents>,
    members: Vec<(Arc<Opened>, Result<(), Reason>)>,
}

struct Opener<'a> {
    reader: &'a Reader<'a>,
    memory: &'a Memory,
    stopped: Stopped<'a>,
    spool: Spool,
    rows: Option<usize>,
}

fn within(outer: &str, member: &Member) -> String {
    member.name.as_ref().map_or(outer.to_owned(), |inner| format!("{outer}/{inner}"))
}

impl Opener<'_> {
    /// For a sample, converts ever more of a large file until that has enough rows.
    fn open(&self, file: &File, source: &Source, key: u64, may_cut: bool) -> Result<Attempt, Reason> {
        if source.length() <= MOST_BYTES_WHOLE {
            return self.attempt(file, source, key, None);
        }
        let own_key = |rows: Option<usize>| fingerprint((key, &self.reader.settings, rows, "head"));
        let known = self.memory.get::<Option<u64>>(own_key(None)).or_else(|| self.memory.get(own_key(self.rows)));
        let mut head = known.map_or(Some(FIRST_HEAD), |known| *known).filter(|_| may_cut && self.rows.is_some());
        loop {
            let attempt = self.attempt(file, source, key, head)?;
            check_stop(self.stopped)?;
            let shortfall = |(opened, result): &(Arc<Opened>, Result<(), Reason>), member: &Member| match result {
                Ok(()) => opened.shortfall(self.rows.unwrap_or(0), member.source.is_cut()),
                Err(_) => Some(8.0),
            };
            let each =
                attempt.members.iter().zip(&attempt.contents.0).filter_map(|(own, member)| shortfall(own, member));
            let Some((bytes, factor)) = head.and_then(|bytes| Some((bytes, each.reduce(f64::max)?))) else {
                self.memory.put(own_key(self.rows.filter(|_| head.is_some())), Arc::new(head), 0);
                return Ok(attempt);
            };
            head = Some((bytes as f64 * factor) as u64).filter(|bytes| *bytes < source.length());
        }
    }

    fn attempt(&self, file: &File, source: &Source, key: u64, head: Option<u64>) -> Result<Attempt, Reason> {
        let Self { reader, memory, stopped, ref spool, rows } = *self;
        let contents = memory.get::<Contents>(fingerprint((key, head))).map(Ok).unwrap_or_else(|| {
            let contents =
                Arc::new(packed::members(source.clone(), &file.name, reader.extensions, head, spool, stopped)?);
            let bytes = contents.0.iter().map(|member| member.source.bytes_held()).sum();
            memory.put(fingerprint((key, head)), contents.clone(), bytes);
            Ok::<_, Reason>(contents)
        })?;
        let mut members = Vec::<(_, Result<_, _>)>::new();
        for member in &contents.0 {
            let (source, name, key) =
                (member.source.clone(), &within(&file.name, member), fingerprint((key, &member.name)));
            members.push(open(reader, &Opening { source, name, rows, head, spool, stopped, memory, key }));
            if members.last().is_some_and(|(_, result)| result.is_err()) {
                break;
            }
        }
        Ok(Attempt { contents, members })
    }
}

/// The remarks come each with its file.
pub(super) fn open_all(
    context: &mut Context,
    reader: &Reader,
    files: &[File],
    inspection: &mut Inspection,
    remarks: &mut Vec<(String, Diagnostic)>,
) -> Result<Vec<Piece>, Diagnostic> {
    let rows = match context.around.extent {
        Extent::ColumnsOnly => Some(Extent::SAMPLE_ROWS),
        Extent::FirstRows { rows, settle_types: false } => Some(rows),
        Extent::FirstRows { .. } | Extent::All => None,
    };
    let (&Surroundings { memory, space, may_cut, .. }, mut pieces) = (&context.around, Vec::new());
    let opener = Opener { reader, memory, stopped: &|| space.is_stopped(), spool: Spool::default(), rows };
    inspection.files = files.iter().map(|file| file.name.clone()).collect();
    for file in files {
        let unreadable = |why: Reason| cannot_read(&file.path, &why);
        let stamp = Stamp::of(&file.place).map_err(|error| unreadable(explain(&error)))?;
        let source = Source::File(file.place.clone(), stamp);
        context.lowered.read.push((file.place.clone(), stamp));
        let key = fingerprint((format!("{source:?}"), reader.extensions));
        inspection.print = fingerprint((inspection.print, key));
        let Attempt { contents, members } = opener.open(file, &source, key, may_cut).map_err(unreadable)?;
        remarks.extend(
            passed_over(contents.1.iter().map(String::as_str).collect(), "of another format")
                .map(|note| (file.path.clone(), note)),
        );
        for (member, (opened, result)) in contents.0.iter().zip(members) {
            let (path, name) = (within(&file.path, member), within(&file.name, member));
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
    let key = |part: Option<(usize, Option<u64>)>| fingerprint((opening.key, &reader.settings, part));
    let own = opening.rows.map(|rows| (rows, opening.head));
    if let Some(known) = opening.memory.get(key(None)).or_else(|| opening.memory.get(key(own))) {
        return (known, Ok(()));
    }
    let mut opened = Opened::default();
    let (result, opened) = ((reader.open)(opening, &mut opened), Arc::new(opened));
    if result.is_ok() && !(opening.stopped)() {
        let is_partial = opening.source.is_cut() || opened.tables.iter().any(|(_, part)| part.findings().is_partial);
        opening.memory.put(key(own.filter(|_| is_partial)), opened.clone(), opened.bytes);
    }
    (opened, result)
}

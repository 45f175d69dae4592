//! What every writer of a file has in common.

use std::fs::OpenOptions;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use flate2::Compression;
use flate2::write::GzEncoder;
use polars::prelude::PolarsError;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::Flusher;
use crate::diagnostic::Diagnostic;
use crate::values::Table;

pub enum Trouble {
    /// In words that complete "Cannot write X: ".
    File(String),
    /// The row counts from the start of the batch.
    Value {
        row: usize,
        column: String,
        reason: String,
    },
    Refused(Box<Diagnostic>),
}

impl From<Diagnostic> for Trouble {
    fn from(refusal: Diagnostic) -> Self {
        Self::Refused(refusal.into())
    }
}

impl From<io::Error> for Trouble {
    fn from(error: io::Error) -> Self {
        Self::File(crate::paths::explain(&error))
    }
}

/// The Parquet writer keeps only the text of one.
pub(super) fn system_error(error: &PolarsError) -> Option<io::Error> {
    if let PolarsError::IO { error, .. } = error {
        return Some(io::Error::new(error.kind(), error.to_string()));
    }
    let code = error.to_string().split_once("(os error ")?.1.split_once(')')?.0.parse().ok();
    code.map(io::Error::from_raw_os_error)
}

impl From<PolarsError> for Trouble {
    fn from(error: PolarsError) -> Self {
        let fault = || Self::File(format!("this is a fault in Flumen. Please report it: {error}"));
        system_error(&error).map_or_else(fault, Self::from)
    }
}

impl From<String> for Trouble {
    fn from(reason: String) -> Self {
        Self::File(reason)
    }
}

impl Trouble {
    pub fn value(row: usize, column: &str, reason: impl Into<String>) -> Self {
        Self::Value { row, column: column.to_owned(), reason: reason.into() }
    }

    /// With its row counted in another way.
    pub fn renumbered(self, number: impl FnOnce(usize) -> usize) -> Self {
        match self {
            Self::Value { row, column, reason } => Self::Value { row: number(row), column, reason },
            other => other,
        }
    }
}

/// Makes one file of batches of rows.
pub trait Encoder: Send {
    fn write(&mut self, rows: &Table) -> Result<(), Trouble>;

    /// What encodes batches on any thread, if the format allows that. `write_encoded` is then given its results.
    fn ahead(&self) -> Option<Arc<Encode>> {
        None
    }

    fn write_encoded(&mut self, rows: &Table, _: Encoded) -> Result<(), Trouble> {
        self.write(rows)
    }

    fn finish(self: Box<Self>) -> Result<(), Trouble>;
}

/// A file that is opened for each write, since a run can have more under way than a process may hold open.
#[derive(Clone)]
pub struct Outlet {
    place: PathBuf,
    at: u64,
    flusher: Flusher,
    is_given_up: Arc<AtomicBool>,
}

/// Once it is dropped, its outlet takes any bytes and writes none.
pub(super) struct Tie(Arc<AtomicBool>);

impl Drop for Tie {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Outlet {
    pub fn new(place: PathBuf, flusher: Flusher) -> Self {
        Self { place, at: 0, flusher, is_given_up: Arc::default() }
    }

    /// To be dropped before a zip writer, which would try to finish a failed file and print its own error.
    pub(super) fn tie(&self) -> Tie {
        Tie(self.is_given_up.clone())
    }
}

impl Write for Outlet {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.is_given_up.load(Ordering::Relaxed) {
            let mut file = OpenOptions::new().write(true).open(&self.place)?;
            file.seek(SeekFrom::Start(self.at)).and_then(|_| file.write_all(bytes))?;
            self.flusher.note(file, bytes.len())?;
        }
        self.at += bytes.len() as u64;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Outlet {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let at = match to {
            SeekFrom::Start(at) => Some(at),
            SeekFrom::End(_) if self.is_given_up.load(Ordering::Relaxed) => Some(self.at),
            SeekFrom::End(step) => self.place.metadata()?.len().checked_add_signed(step),
            SeekFrom::Current(step) => self.at.checked_add_signed(step),
        };
        self.at = at.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.at)
    }
}

enum Packer {
    Plain(Outlet),
    Gzip(Box<GzEncoder<Outlet>>),
    Zip(Tie, Box<ZipWriter<Outlet>>),
}

impl Packer {
    fn new(outlet: Outlet, path: &str, extension: &str) -> io::Result<Self> {
        let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
        Ok(match name.rsplit_once('.').map(|(stem, end)| (stem, end.to_lowercase())) {
            Some((_, end)) if end == "gz" => Self::Gzip(GzEncoder::new(outlet, Compression::default()).into()),
            Some((stem, end)) if end == "zip" => {
                let inner = if stem.contains('.') { stem.to_owned() } else { format!("{stem}.{extension}") };
                let (mut zip, tie) = (ZipWriter::new(outlet.clone()), outlet.tie());
                zip.start_file(inner, SimpleFileOptions::default().large_file(true))?;
                Self::Zip(tie, zip.into())
            }
            _ => Self::Plain(outlet),
        })
    }

    fn put(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Plain(out) => out.write_all(bytes),
            Self::Gzip(out) => out.write_all(bytes),
            Self::Zip(_, out) => out.write_all(bytes),
        }
    }
}

pub type Encoded = Result<Vec<u8>, Trouble>;
pub type Encode = dyn Fn(&Table) -> Encoded + Send + Sync;

/// A file whose rows can be encoded apart from each other. If its name ends in `.gz` or `.zip`, it is packed.
#[derive(Clone)]
pub struct TextFile {
    pub start: Vec<u8>,
    /// What stands between two runs of rows.
    pub between: &'static [u8],
    pub end: Vec<u8>,
    pub encode: Arc<Encode>,
    /// That of the file inside a zip file.
    pub extension: &'static str,
}

impl TextFile {
    pub fn is_packed(path: &str) -> bool {
        [".gz", ".zip"].iter().any(|end| path.to_lowercase().ends_with(end))
    }

    pub fn begin(self, outlet: Outlet, path: &str) -> Box<dyn Encoder> {
        let (waiting, path) = (self.start.clone(), path.to_owned());
        Box::new(OpenText { file: self, outlet, path, waiting, packer: None, has_rows: false })
    }
}

struct OpenText {
    file: TextFile,
    outlet: Outlet,
    path: String,
    /// A packer takes more memory than a small file does, and a run can have thousands of those under way.
    waiting: Vec<u8>,
    packer: Option<Packer>,
    has_rows: bool,
}

impl OpenText {
    fn packer(&mut self) -> io::Result<Packer> {
        let new = || Packer::new(self.outlet.clone(), &self.path, self.file.extension);
        let mut packer = self.packer.take().map_or_else(new, Ok)?;
        packer.put(&std::mem::take(&mut self.waiting)).map(|()| packer)
    }

    fn put(&mut self, bytes: &[u8]) -> io::Result<()> {
        const MOST_WAITING: usize = 64 << 10;
        if self.waiting.len() + bytes.len() <= MOST_WAITING {
            return self.waiting.write_all(bytes);
        }
        let packer = self.packer()?;
        self.packer.insert(packer).put(bytes)
    }
}

impl Encoder for OpenText {
    fn write(&mut self, rows: &Table) -> Result<(), Trouble> {
        self.write_encoded(rows, (self.file.encode)(rows))
    }

    fn ahead(&self) -> Option<Arc<Encode>> {
        Some(self.file.encode.clone())
    }

    fn write_encoded(&mut self, rows: &Table, encoded: Encoded) -> Result<(), Trouble> {
        if rows.height() > 0 {
            let between = if std::mem::replace(&mut self.has_rows, true) { self.file.between } else { &[] };
            self.put(between)?;
            self.put(&encoded?)?;
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<(), Trouble> {
        self.waiting.extend(&self.file.end);
        match self.packer()? {
            Packer::Plain(_) => {}
            Packer::Gzip(out) => drop(out.finish()?),
            Packer::Zip(_tie, out) => drop(out.finish().map_err(io::Error::from)?),
        }
        Ok(())
    }
}

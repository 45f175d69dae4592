//! Writing a file of text, plain or packed.

use std::io::{self, Write};
use std::sync::Arc;

use flate2::Compression;
use flate2::write::GzEncoder;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::listing::base_name;
use super::outlet::Tie;
use super::{Encode, Encoded, Encoder, Outlet, Trouble};
use crate::values::Table;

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

enum Packer {
    Plain(Outlet),
    Gzip(Box<GzEncoder<Outlet>>),
    Zip(Tie, Box<ZipWriter<Outlet>>),
}

impl Packer {
    fn new(outlet: Outlet, path: &str, extension: &str) -> io::Result<Self> {
        Ok(match base_name(path).rsplit_once('.').map(|(stem, end)| (stem, end.to_lowercase())) {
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

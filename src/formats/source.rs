//! Bytes that several threads can read parts of.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use tempfile::SpooledTempFile;

const BUFFER_BYTES: usize = 256 << 10;
const MOST_IN_MEMORY: usize = 16 << 20;

/// Changes whenever a file does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp {
    length: u64,
    pub modified: Option<SystemTime>,
}

impl Stamp {
    pub fn of(path: &Path) -> io::Result<Self> {
        match fs::metadata(path)? {
            found if found.is_dir() => Err(ErrorKind::IsADirectory.into()),
            found if !found.is_file() => Err(io::Error::other("it is not an ordinary file")),
            found => Ok(Self { length: found.len(), modified: found.modified().ok() }),
        }
    }
}

/// A file is opened for each read, so that it is never held while the designer sits idle.
#[derive(Clone, Debug)]
pub enum Source {
    File(PathBuf, Stamp),
    Memory(Arc<[u8]>),
    Spooled { spool: Spool, start: u64, length: u64 },
}

impl Source {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self::File(path.to_owned(), Stamp::of(path)?))
    }

    pub fn length(&self) -> u64 {
        match self {
            Self::File(_, stamp) => stamp.length,
            Self::Memory(bytes) => bytes.len() as u64,
            Self::Spooled { length, .. } => *length,
        }
    }

    /// What it counts for in a budget of memory. Room in a temporary file is cheaper, but not free.
    pub fn bytes_held(&self) -> usize {
        if let Self::File(..) = self {
            0
        } else {
            (self.length() as usize).min(MOST_IN_MEMORY) + self.length() as usize / 16
        }
    }

    /// Up to `count` bytes from `start`.
    pub fn read(&self, start: u64, count: usize) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; count.min(usize::try_from(self.length().saturating_sub(start)).unwrap_or(usize::MAX))];
        self.fill(start, &mut bytes)?;
        Ok(bytes)
    }

    fn fill(&self, at: u64, bytes: &mut [u8]) -> io::Result<()> {
        match self {
            _ if bytes.is_empty() => Ok(()),
            Self::Memory(all) => (&all[at as usize..]).read_exact(bytes),
            Self::Spooled { spool, start, .. } => {
                let mut file = spool.file();
                file.seek(SeekFrom::Start(start + at)).and_then(|_| file.read_exact(bytes))
            }
            Self::File(path, _) => {
                let mut file = File::open(path)?;
                let read = file.seek(SeekFrom::Start(at)).and_then(|_| file.read_exact(bytes));
                self.check_unchanged().and(read)
            }
        }
    }

    pub fn check_unchanged(&self) -> io::Result<()> {
        match self {
            Self::File(path, stamp) if Stamp::of(path)? != *stamp => {
                Err(io::Error::other("it changed while it was being read"))
            }
            _ => Ok(()),
        }
    }

    pub fn starts_with(&self, mark: &[u8]) -> io::Result<bool> {
        Ok(self.read(0, mark.len())? == mark)
    }

    pub fn reader(&self, at: u64) -> BufReader<Reader> {
        BufReader::with_capacity(BUFFER_BYTES.min(self.length() as usize + 1), Reader { source: self.clone(), at })
    }
}

pub struct Reader {
    source: Source,
    at: u64,
}

impl Read for Reader {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let count = (room.len() as u64).min(self.source.length().saturating_sub(self.at)) as usize;
        self.source.fill(self.at, &mut room[..count])?;
        self.at += count as u64;
        Ok(count)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let at = match to {
            SeekFrom::Start(at) => Some(at),
            SeekFrom::End(step) => self.source.length().checked_add_signed(step),
            SeekFrom::Current(step) => self.at.checked_add_signed(step),
        };
        self.at = at.ok_or(ErrorKind::InvalidInput)?;
        Ok(self.at)
    }
}

/// Holds what has been unpacked or decoded: in memory while that is little, and then in a temporary file that has
/// no name, and so goes with the process.
#[derive(Clone, Debug)]
pub struct Spool(Arc<Mutex<SpooledTempFile>>);

impl Default for Spool {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(SpooledTempFile::new(MOST_IN_MEMORY))))
    }
}

impl Spool {
    fn file(&self) -> MutexGuard<'_, SpooledTempFile> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What `write` writes, as a source. Only one can be under way at a time.
    pub fn add<T>(
        &self,
        write: impl FnOnce(&mut dyn Write) -> Result<T, super::Reason>,
    ) -> Result<(Source, T), super::Reason> {
        let end = || self.file().seek(SeekFrom::End(0)).map_err(super::io_problem);
        let (start, mut writer) = (end()?, BufWriter::with_capacity(BUFFER_BYTES, self));
        let result = write(&mut writer)?;
        writer.flush().map_err(super::io_problem)?;
        Ok((Source::Spooled { spool: self.clone(), start, length: end()? - start }, result))
    }
}

impl Write for &Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut file = self.file();
        file.seek(SeekFrom::End(0)).and_then(|_| file.write(bytes)).map_err(|error| {
            io::Error::other(format!("a temporary file cannot be written: {}", crate::paths::explain(&error)))
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

//! Bytes that several threads can read parts of.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

/// How many rows Polars puts in a batch. Tests make it tiny.
pub fn rows_per_batch() -> usize {
    let set = std::env::var("POLARS_IDEAL_MORSEL_SIZE").ok().and_then(|rows| rows.parse().ok());
    set.unwrap_or(100_000).max(1)
}

/// Changes whenever a file does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp {
    length: u64,
    modified: Option<SystemTime>,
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
}

impl Source {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self::File(path.to_owned(), Stamp::of(path)?))
    }

    pub fn length(&self) -> u64 {
        match self {
            Self::File(_, stamp) => stamp.length,
            Self::Memory(bytes) => bytes.len() as u64,
        }
    }

    /// Up to `count` bytes from `start`.
    pub fn read(&self, start: u64, count: usize) -> io::Result<Vec<u8>> {
        let count = count.min(usize::try_from(self.length() - start).unwrap_or(usize::MAX));
        match self {
            Self::Memory(bytes) => Ok(bytes[start as usize..][..count].to_vec()),
            Self::File(path, stamp) => {
                let mut file = File::open(path)?;
                file.seek(SeekFrom::Start(start))?;
                let mut bytes = Vec::with_capacity(count);
                file.take(count as u64).read_to_end(&mut bytes)?;
                match bytes.len() == count && Stamp::of(path)? == *stamp {
                    true => Ok(bytes),
                    false => Err(io::Error::other("it changed while it was being read")),
                }
            }
        }
    }
}

//! Bytes that several threads can read parts of.

use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use super::Spool;

pub(super) const BUFFER_BYTES: usize = 256 << 10;
pub(super) const MOST_IN_MEMORY: usize = 16 << 20;

/// Changes whenever a file does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stamp {
    pub length: u64,
    pub modified: Option<SystemTime>,
    /// It tells a file from one that has taken its name, though that may have been given the same time.
    created: Option<SystemTime>,
}

impl Stamp {
    pub fn of(path: &Path) -> io::Result<Self> {
        match fs::metadata(path)? {
            found if found.is_dir() => Err(ErrorKind::IsADirectory.into()),
            found if !found.is_file() => Err(io::Error::other("it is not an ordinary file")),
            found => Ok(Self { length: found.len(), modified: found.modified().ok(), created: found.created().ok() }),
        }
    }
}

/// A file is opened for each read, so that it is never held while the designer sits idle.
#[derive(Clone, Debug)]
pub enum Source {
    File(PathBuf, Stamp),
    Memory(Arc<[u8]>),
    Spooled {
        spool: Spool,
        start: u64,
        length: u64,
    },
    /// Only the start of something longer, which may end anywhere.
    Head(Box<Source>, u64),
}

impl Source {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self::File(path.to_owned(), Stamp::of(path)?))
    }

    pub fn length(&self) -> u64 {
        match self {
            Self::File(_, stamp) => stamp.length,
            Self::Memory(bytes) => bytes.len() as u64,
            Self::Spooled { length, .. } | Self::Head(_, length) => *length,
        }
    }

    /// Its first `most` bytes, if it has more.
    pub fn head(self, most: Option<u64>) -> Self {
        most.filter(|most| *most < self.length()).into_iter().fold(self, |all, most| Self::Head(all.into(), most))
    }

    /// The same bytes, marked as only the start if they are.
    pub fn cut_if(self, is_cut: bool) -> Self {
        if is_cut { Self::Head(self.clone().into(), self.length()) } else { self }
    }

    pub fn is_cut(&self) -> bool {
        matches!(self, Self::Head(..))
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
        let (count, mut bytes) = (self.length().saturating_sub(start).min(count as u64), Vec::new());
        bytes.reserve_exact(count as usize);
        match self {
            _ if count == 0 => {}
            Self::Head(all, _) => return all.read(start, count as usize),
            Self::Memory(all) => bytes.extend_from_slice(&all[start as usize..][..count as usize]),
            Self::Spooled { spool, start: first, .. } => copy(&mut *spool.file(), first + start, count, &mut bytes)?,
            Self::File(path, _) => {
                let read = File::open(path).and_then(|file| copy(file, start, count, &mut bytes));
                self.check_unchanged().and(read)?;
            }
        }
        Ok(bytes)
    }

    pub fn check_unchanged(&self) -> io::Result<()> {
        let Self::File(path, stamp) = self else { return Ok(()) };
        match Stamp::of(path) {
            Ok(now) if now == *stamp => Ok(()),
            Err(error) if error.kind() == ErrorKind::NotFound => {
                Err(io::Error::other("it was removed while it was being read"))
            }
            Err(error) => Err(error),
            Ok(_) => Err(io::Error::other("it changed while it was being read")),
        }
    }

    pub fn starts_with(&self, mark: &[u8]) -> io::Result<bool> {
        Ok(self.read(0, mark.len())? == mark)
    }

    pub fn reader(&self, at: u64) -> BufReader<Reader> {
        BufReader::with_capacity(BUFFER_BYTES.min(self.length() as usize + 1), Reader { source: self.clone(), at })
    }
}

fn copy(mut file: impl Read + Seek, start: u64, count: u64, bytes: &mut Vec<u8>) -> io::Result<()> {
    file.seek(SeekFrom::Start(start))?;
    if file.take(count).read_to_end(bytes)? as u64 == count { Ok(()) } else { Err(ErrorKind::UnexpectedEof.into()) }
}

pub struct Reader {
    source: Source,
    at: u64,
}

impl Read for Reader {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let bytes = self.source.read(self.at, room.len())?;
        room[..bytes.len()].copy_from_slice(&bytes);
        self.at += bytes.len() as u64;
        Ok(bytes.len())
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

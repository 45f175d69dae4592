//! Where the bytes of a file that is being written go.

use std::fs::OpenOptions;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::Flusher;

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

//! Room for what has been unpacked or decoded.

use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, MutexGuard};

use tempfile::SpooledTempFile;

use super::source::{BUFFER_BYTES, MOST_IN_MEMORY};
use super::{Reason, Source, io_problem};
use crate::flow::locked;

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
    pub(super) fn file(&self) -> MutexGuard<'_, SpooledTempFile> {
        locked(&self.0)
    }

    /// What `write` writes, as a source. Only one can be under way at a time.
    pub fn add<T>(&self, write: impl FnOnce(&mut dyn Write) -> Result<T, Reason>) -> Result<(Source, T), Reason> {
        let end = || self.file().seek(SeekFrom::End(0)).map_err(io_problem);
        let (start, mut writer) = (end()?, BufWriter::with_capacity(BUFFER_BYTES, self));
        let result = write(&mut writer)?;
        writer.flush().map_err(io_problem)?;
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

//! Has the disk take a file in while it is still being written, so that little is left to wait for at the end.

use std::fs::File;
use std::io;
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use crate::flow::locked;

const LEAST_BYTES: usize = 4 << 20;

#[derive(Clone, Default)]
pub struct Flusher(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    unflushed: usize,
    under_way: Option<JoinHandle<io::Result<()>>>,
}

impl State {
    fn wait(&mut self) -> io::Result<()> {
        self.under_way.take().and_then(|flush| flush.join().ok()).unwrap_or(Ok(()))
    }
}

impl Flusher {
    /// So many bytes have been written to the file.
    pub(super) fn note(&self, file: File, bytes: usize) -> io::Result<()> {
        let mut state = locked(&self.0);
        state.unflushed += bytes;
        if state.unflushed >= LEAST_BYTES && state.under_way.as_ref().is_none_or(JoinHandle::is_finished) {
            state.wait()?;
            *state = State { unflushed: 0, under_way: thread::Builder::new().spawn(move || file.sync_data()).ok() };
        }
        Ok(())
    }

    /// The system tells of a failed write only once, so no file is complete before this has been asked.
    pub fn wait(&self) -> io::Result<()> {
        locked(&self.0).wait()
    }
}

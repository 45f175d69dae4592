//! Keeps a parser that reads from a stream from taking in more than one row can be.

use std::cell::Cell;
use std::io::{self, BufRead, Read};

use super::limits::{MOST_ROW_BYTES, too_long};
use super::text::line_feeds;

#[derive(Default)]
pub struct Meter {
    line_feeds: Cell<u64>,
    /// The bytes since a row last began, and its line.
    row: Cell<(usize, u64)>,
}

impl Meter {
    pub fn line(&self) -> u64 {
        self.line_feeds.get() + 1
    }

    pub fn begin_row(&self, line: u64) {
        self.row.set((0, line));
    }

    pub fn around<R: BufRead>(&self, inner: R) -> impl Read {
        Metered { meter: self, inner }
    }
}

struct Metered<'a, R> {
    meter: &'a Meter,
    inner: R,
}

impl<R: BufRead> Read for Metered<'_, R> {
    /// A parser may ask for one byte at a time.
    #[inline(always)]
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        let (count, feeds) = match (self.inner.fill_buf()?, room) {
            ([byte, ..], [only]) => {
                *only = *byte;
                (1, u64::from(*byte == b'\n'))
            }
            (mut ready, room) => ready.read(room).map(|count| (count, line_feeds(&room[..count])))?,
        };
        self.inner.consume(count);
        let (bytes, line) = self.meter.row.get();
        self.meter.line_feeds.update(|known| known + feeds);
        self.meter.row.set((bytes + count, line));
        if bytes > MOST_ROW_BYTES { Err(io::Error::other(too_long(line.max(1)))) } else { Ok(count) }
    }
}

//! Batches in their order: in memory while there is room, and otherwise in a temporary file.
//! That file has no name, so nobody else can open it, and it goes with the process however that ends.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex};

use polars::prelude::*;

use super::operator::Job;
use super::space::{Claim, Space};
use super::{Batches, Done, frames, locked, rows_per_batch};
use crate::diagnostic::Diagnostic;
use crate::paths::explain;

/// Rows that only wait are read once and in order, which a disk does nearly as fast as memory.
const MOST_WAITING_BYTES: usize = 8 << 20;
/// What an index or an order takes for each row, beside the row itself.
const WORK_PER_ROW: usize = 48;
const BATCH_BYTES: usize = 4 << 20;
/// With less for each column, to write and read a block costs more for its columns than for its rows.
const LEAST_BYTES_PER_COLUMN: usize = 1 << 10;

#[derive(Clone, Default)]
struct Spill(Arc<Mutex<Option<File>>>);

fn trouble(error: &io::Error) -> Diagnostic {
    let variable = if cfg!(windows) { "TMP" } else { "TMPDIR" };
    Diagnostic::error(format!(
        "Its rows do not fit in memory, and a temporary file in {} failed: {}. Make room there, or set {variable} to another folder.",
        std::env::temp_dir().display(),
        explain(error)
    ))
}

impl Spill {
    fn with<T>(&self, work: impl FnOnce(&mut File) -> io::Result<T>) -> Done<T> {
        let mut slot = locked(&self.0);
        let file = slot.take().map_or_else(tempfile::tempfile, Ok);
        file.and_then(|file| work(slot.insert(file))).map_err(|error| trouble(&error))
    }

    fn write(&self, mut frame: DataFrame, space: &Space) -> Done<Place> {
        let mut bytes = Vec::with_capacity(frames::bytes_of(&frame));
        IpcStreamWriter::new(&mut bytes).with_compat_level(CompatLevel::newest()).finish(&mut frame)?;
        space.note_spill(bytes.len());
        let start = self.with(|file| file.seek(SeekFrom::End(0)).and_then(|at| file.write_all(&bytes).map(|()| at)))?;
        Ok(Place::Disk { spill: self.clone(), start, length: bytes.len() })
    }
}

#[derive(Clone)]
enum Place {
    Memory(DataFrame),
    Disk { spill: Spill, start: u64, length: usize },
}

#[derive(Clone)]
struct Block {
    place: Place,
    rows: usize,
    bytes: usize,
}

/// Blocks that follow each other, and are loaded as one frame.
pub struct Stretch(Vec<Block>, Space);

impl Stretch {
    pub fn rows(&self) -> usize {
        self.0.iter().map(|block| block.rows).sum()
    }

    pub fn load(self) -> Done<DataFrame> {
        let load = |block: Block| match self.1.check_stop().map(|()| block.place)? {
            Place::Memory(frame) => Ok(frame),
            Place::Disk { spill, start, length } => {
                let mut bytes = vec![0; length];
                spill.with(|file| file.seek(SeekFrom::Start(start)).and_then(|_| file.read_exact(&mut bytes)))?;
                Ok(IpcStreamReader::new(Cursor::new(bytes)).finish()?)
            }
        };
        Ok(frames::stacked(self.0.into_iter().map(load).collect::<Done<_>>()?)?)
    }
}

pub struct Store {
    space: Space,
    blocks: VecDeque<Block>,
    claim: Claim,
    spill: Spill,
    per_row: usize,
    bytes: usize,
    rows: usize,
    width: usize,
}

impl Store {
    fn new(space: &Space, claim: Claim, per_row: usize) -> Self {
        let (blocks, spill, bytes, rows, width) = Default::default();
        Self { space: space.clone(), blocks, claim, spill, per_row, bytes, rows, width }
    }

    /// For rows that will be passed on as they are.
    pub fn for_waiting(space: &Space) -> Self {
        Self::new(space, space.claim_up_to(MOST_WAITING_BYTES), 0)
    }

    /// For rows that will be worked on all at once.
    pub fn for_work(space: &Space) -> Self {
        Self::new(space, space.claim(), WORK_PER_ROW)
    }

    /// An empty one that shares its room in memory, and its file, since a process may hold only so many open.
    pub fn sibling(&self) -> Self {
        Self { spill: self.spill.clone(), ..Self::new(&self.space, self.claim.sibling(), self.per_row) }
    }

    /// Makes any number of stores that share one file, and keep nothing in memory.
    pub(super) fn on_disk(space: &Space) -> impl Fn() -> Self + Sync + use<> {
        let first = Self::new(space, space.claim_up_to(0), WORK_PER_ROW);
        move || first.sibling()
    }

    pub(super) fn space(&self) -> &Space {
        &self.space
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The smallest block of its rows that is worth writing.
    pub(super) fn least_block(&self) -> usize {
        self.width * LEAST_BYTES_PER_COLUMN
    }

    /// How much of it to load at once. Rows of very many columns may take the whole budget.
    pub(super) fn portion(&self) -> usize {
        (32 * self.least_block()).clamp(self.space.portion(), 8 * self.space.portion())
    }

    /// Whether the budget allows work on all of it at once.
    pub(super) fn fits(&self) -> bool {
        self.claim.bytes() == self.bytes || self.bytes <= self.space.portion()
    }

    pub fn push(&mut self, batch: &DataFrame) -> Done<()> {
        self.space.check_stop()?;
        let (frame, rows) = (frames::compacted(batch)?, batch.height());
        let bytes = frames::bytes_of(&frame) + self.per_row * rows;
        let place = match rows {
            0 => return Ok(()),
            _ if self.claim.grow(bytes) || frame.width() == 0 => Place::Memory(frame),
            _ => self.spill.write(frame, &self.space)?,
        };
        self.blocks.push_back(Block { place, rows, bytes });
        (self.bytes, self.rows, self.width) = (self.bytes + bytes, self.rows + rows, batch.width());
        Ok(())
    }

    fn stretches_of(
        mut blocks: VecDeque<Block>,
        space: Space,
        rows: usize,
        bytes: usize,
    ) -> impl Iterator<Item = Stretch> {
        std::iter::from_fn(move || {
            let totals = blocks.iter().scan((0, 0), |sum, block| {
                *sum = (sum.0 + block.rows, sum.1 + block.bytes);
                Some(*sum)
            });
            let count = totals.take_while(|sum| sum.0 <= rows && sum.1 <= bytes).count().max(1);
            (!blocks.is_empty()).then(|| Stretch(blocks.drain(..count).collect(), space.clone()))
        })
    }

    /// Its rows, in frames of the size of a batch.
    pub(super) fn stretches(&self) -> impl Iterator<Item = Stretch> + Send + use<> {
        Self::stretches_of(self.blocks.clone(), self.space.clone(), rows_per_batch(), BATCH_BYTES)
    }

    /// Its rows, in frames of at most so many rows and bytes, unless one block has more. Each frees its memory.
    pub(super) fn drain(self, rows: usize, bytes: usize) -> impl Iterator<Item = Stretch> + Send {
        let mut claim = self.claim;
        Self::stretches_of(self.blocks, self.space, rows, bytes).inspect(move |Stretch(blocks, _)| {
            let held = blocks.iter().filter(|block| matches!(block.place, Place::Memory(_))).map(|block| block.bytes);
            claim.shrink(held.sum::<usize>().min(claim.bytes()));
        })
    }

    pub(super) fn into_stretches(self) -> impl Iterator<Item = Stretch> + Send {
        self.drain(rows_per_batch(), BATCH_BYTES)
    }

    pub(super) fn into_batches(self) -> Batches {
        jobs(self.into_stretches())
    }

    pub fn batches(&self) -> Batches {
        jobs(self.stretches())
    }

    /// All its rows, or else `no_rows`, and their part of the budget.
    pub(super) fn whole(self, no_rows: &DataFrame) -> Done<(DataFrame, Claim)> {
        let all = if self.rows == 0 { no_rows.clone() } else { Stretch(self.blocks.into(), self.space).load()? };
        Ok((all, self.claim))
    }

    /// Leaves it without rows.
    pub(super) fn take(&mut self) -> Self {
        let empty = Self::new(&self.space, self.claim.sibling(), self.per_row);
        std::mem::replace(self, empty)
    }

    /// All its rows, if it has any. It goes on with the same file.
    pub fn take_all(&mut self) -> Done<Option<DataFrame>> {
        let all = std::mem::replace(self, self.sibling());
        (all.rows > 0).then(|| Stretch(all.blocks.into(), all.space).load()).transpose()
    }
}

fn jobs(stretches: impl Iterator<Item = Stretch> + Send + 'static) -> Batches {
    Box::new(stretches.map(|stretch| Box::new(|| stretch.load()) as Job))
}

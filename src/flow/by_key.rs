//! Work on more rows than fit in memory, where only rows with the same key have to meet.
//!
//! The rows are numbered and dealt into parts by their keys. Each part is worked on by itself, and the results are
//! merged by those numbers, so that they come in the same order as if all had fitted.

use polars::prelude::*;
use rayon::prelude::*;

use super::runs::Runs;
use super::{Batches, Done, Name, SortBy, Store, frames};
use crate::values::groups::{Encoded, Members};

const MOST_PARTS: usize = 1024;
const PIECE_BYTES: usize = 256 << 10;

/// The column that numbers the rows of an input.
pub fn position(input: usize) -> Name {
    format!("#position_{input}").into()
}

pub type Give<'a> = &'a mut dyn FnMut(DataFrame) -> Done<()>;

/// Each input comes with the names of its keys. A part has few enough rows of the last to load them all.
/// `work` must give its rows in the order of their positions, where NULL comes last.
pub fn by_key<const INPUTS: usize>(
    inputs: [(Store, &[Name]); INPUTS],
    work: impl Fn([Store; INPUTS], Give) -> Done<()> + Sync,
) -> Done<Batches> {
    let count = inputs[INPUTS - 1].0.bytes().div_ceil(inputs[INPUTS - 1].0.portion()).clamp(1, MOST_PARTS);
    let order = (0..INPUTS).fold(SortBy::default(), |order, input| order.then(position(input), false, true));
    let widest = inputs.iter().map(|(rows, _)| rows).max_by_key(|rows| rows.least_block());
    let (runs, mut parts) = (Runs::new(widest.unwrap_or(&inputs[0].0), order, count), Vec::new());
    for (input, (rows, keys)) in inputs.into_iter().enumerate() {
        parts.push(dealt(rows, keys, position(input), count)?.into_iter());
    }
    let parts = std::iter::from_fn(|| parts.iter_mut().filter_map(Iterator::next).collect::<Vec<_>>().try_into().ok());
    runs.merged(parts, |own, run| work(own, &mut |rows| run.push(&rows)))
}

fn dealt(rows: Store, keys: &[Name], position: Name, count: usize) -> Done<Vec<Store>> {
    let mut parts: Vec<Store> = std::iter::repeat_with(Store::on_disk(rows.space())).take(count).collect();
    let (at_once, mut first) = (rows.portion().min(count * PIECE_BYTES).max(count * rows.least_block()), 0);
    for stretch in rows.drain(usize::MAX, at_once) {
        let rows = stretch.load()?;
        let numbers = Int64Chunked::from_vec(position.clone(), (first..).take(rows.height()).collect());
        first += rows.height() as i64;
        let hashes = Encoded::new(&frames::columns(&rows, keys)?, rows.height())?.hashes();
        let own_parts: Vec<IdxSize> = hashes.into_iter().map(|hash| (hash % count as u64) as IdxSize).collect();
        let rows = frames::extended(rows, vec![numbers.into_column()])?;
        let members = Members::new(&own_parts, count);
        let each = parts.par_iter_mut().enumerate();
        each.try_for_each(|(at, part)| part.push(&frames::gathered(&rows, &frames::positions(members.of(at)))?))?;
    }
    Ok(parts)
}

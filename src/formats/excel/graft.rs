//! Puts sheets into a workbook. Every part that need not change is copied byte for byte.

use std::io::{self, BufWriter, Write};

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

use super::blank::blank;
use super::book::Book;
use super::content::Content;
use super::sheet::{Kept, Look, Sheet, Start};
use crate::formats::packed::zip_problem;
use crate::formats::{Outlet, Reason, Source, Trouble};

#[derive(Default)]
pub struct Grafted {
    pub kept: Kept,
    /// Other sheets have formulas on the new ones, whose stored results are now out of date.
    pub leaves_stale_results: bool,
}

/// Each sheet takes the place of the one with its name, or else comes last. A trouble has the position of its
/// sheet, and the number of its row there.
pub fn graft(
    earlier: Option<Source>,
    sheets: &[(String, Content)],
    look: &Look,
    outlet: Outlet,
) -> Result<Grafted, (usize, Trouble)> {
    let mut at = 0;
    write(earlier, sheets, look, outlet, &mut at).map_err(|trouble| (at, trouble))
}

fn write(
    earlier: Option<Source>,
    sheets: &[(String, Content)],
    look: &Look,
    outlet: Outlet,
    at: &mut usize,
) -> Result<Grafted, Trouble> {
    let kept_intact = |reason: Reason| {
        format!("the file that is there cannot be kept intact, since {reason}. Remove it, or choose another")
    };
    let earlier = earlier.map_or_else(blank, Ok)?;
    let (mut book, mut styles) = Book::open(&earlier).map_err(kept_intact)?;
    let is_1904 = book.is_1904();
    let (mut zip, mut grafted) =
        (ZipWriter::new(BufWriter::with_capacity(1 << 18, outlet.clone())), Grafted::default());
    let _tie = outlet.tie();
    for (number, (name, content)) in sheets.iter().enumerate() {
        *at = number;
        let below = if look.appends { book.below(&earlier, name, content, look.has_header)? } else { None };
        let (path, start) = match below {
            Some((path, below)) => (path, Start::Below(below)),
            None => book.make_room(name, number).map(|(path, properties)| (path, Start::Afresh { properties }))?,
        };
        let cells = content.height * look.columns.len();
        let is_large = 100 * cells + 7 * content.bytes + start.bytes() > u32::MAX as usize;
        zip.start_file(path, SimpleFileOptions::default().large_file(is_large)).map_err(io::Error::from)?;
        Sheet { content, look, is_1904, kept: &mut grafted.kept }.write(&start, &mut styles, &mut zip)?;
    }
    grafted.leaves_stale_results = book.refers_to(sheets)?;
    let (mut changed, Book { mut archive, dropped, .. }) = (book.changed()?, book);
    changed.extend([styles.finish()]);
    for (path, text) in &changed {
        zip.start_file(path, SimpleFileOptions::default()).map_err(io::Error::from)?;
        zip.write_all(text.as_bytes())?;
    }
    for at in 0..archive.len() {
        let part = archive.by_index_raw(at).map_err(zip_problem)?;
        let name = part.name().map_err(zip_problem)?.into_owned();
        if !dropped.contains(&name) && !changed.contains_key(&name) {
            zip.raw_copy_file(part).map_err(io::Error::from)?;
        }
    }
    zip.finish().map_err(io::Error::from)?.flush()?;
    Ok(grafted)
}

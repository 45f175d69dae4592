//! Finds the fields of plain delimited text, 64 bytes at a time.
//!
//! It goes only as far as every line is one record, and every quote opens a field, closes it or is doubled.
//! [`Delimited::record`](super::Delimited::record) knows what else there can be.

use wide::u8x16;

const BLOCK: usize = 64;

/// A syntax whose lines end in LF, with a delimiter and a quote of one byte each.
#[derive(Clone, Copy)]
pub struct Scanner {
    pub delimiter: u8,
    pub quote: Option<u8>,
}

#[derive(Default)]
pub struct Cuts {
    /// Where each field starts. It ends one byte before the next does. Only `count` of them are in use.
    pub starts: Vec<u32>,
    pub count: usize,
    /// For each line, which of the starts is the one after it.
    pub line_ends: Vec<u32>,
    pub has_doubled_quotes: bool,
}

/// One bit for each byte of a block.
struct Marks {
    /// Delimiters and line ends.
    cuts: u64,
    line_ends: u64,
    doubled_quotes: u64,
}

impl Cuts {
    fn room(&mut self) -> &mut [u32] {
        if self.starts.len() < self.count + BLOCK {
            self.starts.resize(self.count + 256 * BLOCK, 0);
        }
        &mut self.starts[self.count..self.count + BLOCK]
    }

    #[inline(always)]
    fn add(&mut self, offset: usize, Marks { mut cuts, mut line_ends, doubled_quotes }: Marks) {
        self.has_doubled_quotes |= doubled_quotes != 0;
        while line_ends != 0 {
            self.line_ends.push(self.count as u32 + (cuts & (line_ends - 1) & !line_ends).count_ones());
            line_ends &= line_ends - 1;
        }
        let count = cuts.count_ones() as usize;
        // To write a few too many is cheaper than to ask each time.
        for starts in self.room().chunks_exact_mut(4).take(count.div_ceil(4).max(2)) {
            for start in starts {
                *start = offset as u32 + cuts.trailing_zeros() + 1;
                cuts &= cuts.wrapping_sub(1);
            }
        }
        self.count += count;
    }
}

#[inline(always)]
fn places_of(byte: u8, block: &[u8; BLOCK]) -> u64 {
    let lanes = block.as_chunks::<16>().0.iter().map(|lane| u8x16::new(*lane).simd_eq(u8x16::splat(byte)).to_bitmask());
    lanes.zip([0, 16, 32, 48]).fold(0, |all, (lane, shift)| all | u64::from(lane) << shift)
}

impl Scanner {
    /// Where the plain lines from `start` on end. A record must begin there.
    pub fn plain_lines(self, bytes: &[u8], start: usize) -> usize {
        self.scan(bytes, start, |_, _| {})
    }

    /// As `plain_lines`, and adds their fields.
    pub fn cut(self, bytes: &[u8], start: usize, cuts: &mut Cuts) -> usize {
        cuts.room()[0] = start as u32;
        cuts.count += 1;
        self.scan(bytes, start, |offset, marks| cuts.add(offset, marks))
    }

    #[inline(always)]
    fn scan(self, bytes: &[u8], start: usize, mut take: impl FnMut(usize, Marks)) -> usize {
        let (blocks, rest) = bytes[start..].as_chunks::<BLOCK>();
        let last: [u8; BLOCK] = std::array::from_fn(|at| rest.get(at).copied().unwrap_or(0xFF));
        // What the block before ended in.
        let (mut was_inside, mut was_cut, mut was_closing, mut end) = (0_u64, 1, 0, start);
        for (block, offset) in blocks.iter().chain([&last]).zip((start..).step_by(BLOCK)) {
            let (feeds, quotes) = (places_of(b'\n', block), self.quote.map_or(0, |quote| places_of(quote, block)));
            let inside = [1, 2, 4, 8, 16, 32].into_iter().fold(quotes, |odd, shift| odd ^ odd << shift) ^ was_inside;
            let (opening, closing) = (quotes & inside, quotes & !inside);
            let cuts = (places_of(self.delimiter, block) | feeds) & !inside;
            let (after_cut, after_closing) = (cuts << 1 | was_cut, closing << 1 | was_closing);
            let mut strays = after_closing & !(cuts | opening);
            while strays != 0
                && bytes[bytes.len().min(offset + strays.trailing_zeros() as usize)..].starts_with(b"\r\n")
            {
                strays &= strays - 1;
            }
            let odd = strays | feeds & inside | opening & !(after_cut | after_closing);
            let sound = odd.wrapping_sub(1) & !odd;
            take(
                offset,
                Marks { cuts: cuts & sound, line_ends: feeds & sound, doubled_quotes: opening & after_closing },
            );
            end = if feeds & sound == 0 { end } else { offset + BLOCK - (feeds & sound).leading_zeros() as usize };
            if odd != 0 {
                break;
            }
            (was_inside, was_cut, was_closing) = ((inside >> 63).wrapping_neg(), cuts >> 63, closing >> 63);
        }
        end
    }
}

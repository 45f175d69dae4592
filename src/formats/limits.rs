//! How large the parts of a file can be. Past these, a reader refuses before it has used much time or memory.

use super::Reason;
use crate::values::format::grouped;
pub use crate::values::nested::MOST_LEVELS;

pub const MOST_COLUMNS: usize = 20_000;
/// For a row, and so for a field.
pub const MOST_ROW_BYTES: usize = 64 << 20;
/// For the formats of workbook that cannot be read cell by cell, counting the empty cells between the others.
pub const MOST_HELD_CELLS: usize = 20_000_000;
/// For any sheet, where one stray cell in a far corner would make a table of nothing but NULLs.
pub const MOST_SPANNED_CELLS: u64 = 500_000_000;
const LEAST_UNPACKED_BYTES: u64 = 256 << 20;
const MOST_UNPACKED_RATIO: u64 = 100;

pub fn most_unpacked(packed: u64) -> u64 {
    packed.saturating_mul(MOST_UNPACKED_RATIO).max(LEAST_UNPACKED_BYTES)
}

pub fn unpacks_too_far() -> Reason {
    let least = LEAST_UNPACKED_BYTES >> 20;
    format!("it unpacks to more than {least} MB and more than {MOST_UNPACKED_RATIO} times its size, which is the limit")
}

pub fn check_columns(count: usize) -> Result<(), Reason> {
    match count > MOST_COLUMNS {
        true => {
            Err(format!("it has {} columns, and the limit is {}", grouped(count as u64), grouped(MOST_COLUMNS as u64)))
        }
        false => Ok(()),
    }
}

pub fn too_long(line: u64) -> Reason {
    format!("the row at line {line} is longer than {} MB, which is the limit", MOST_ROW_BYTES >> 20)
}

pub fn too_deep(line: u64) -> Reason {
    format!("the values at line {line} are nested more than {MOST_LEVELS} levels deep, which is the limit")
}

pub fn too_many_cells() -> Reason {
    let most = grouped(MOST_HELD_CELLS as u64);
    format!("its sheets span more than {most} cells, which is the limit for this format. Save it as xlsx")
}

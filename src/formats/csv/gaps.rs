//! The widths of columns that are lined up with spaces.

use std::ops::Range;

use crate::formats::text::Unit;

const LEAST_LINES: usize = 3;

/// Whether each place of a line has ink.
type Ink = Vec<bool>;

fn ink(lines: &[&str], unit: Unit) -> Vec<Ink> {
    let places = |character: char| std::iter::repeat_n(character != ' ', unit.of(character));
    lines.iter().map(|line| line.trim_end().chars().flat_map(places).collect()).collect()
}

fn has_ink(line: &Ink, places: Range<usize>) -> bool {
    line.iter().take(places.end).skip(places.start).any(|ink| *ink)
}

/// The runs of places between the columns, which are blank in every line.
fn gaps(lines: &[Ink]) -> Vec<Range<usize>> {
    let mut inked = vec![false; lines.iter().map(Vec::len).max().unwrap_or(0)];
    lines.iter().for_each(|line| inked.iter_mut().zip(line).for_each(|(any, ink)| *any |= ink));
    let runs = inked.chunk_by(|a, b| a == b).scan(0, |at, run| Some((std::mem::replace(at, *at + run.len()), run)));
    runs.filter(|(start, run)| !run[0] && *start > 0).map(|(start, run)| start..start + run.len()).collect()
}

/// One space between two words could be chance. A gap is wide if half the lines have two, and go on after it.
fn is_wide(gap: &Range<usize>, lines: &[Ink]) -> bool {
    let is_wide = |line: &&Ink| line.len() > gap.end && (gap.len() > 1 || !line[gap.start - 1] || !line[gap.end]);
    2 * lines.iter().filter(is_wide).count() >= lines.len()
}

/// The lines without the few at either end that are titles or notes, and so run across the gaps.
fn table(lines: &[Ink]) -> &[Ink] {
    let cuts = (0..=5).flat_map(|above| (0..=3).map(move |below| (above, below)));
    let tables = cuts.filter(|(above, below)| above + below + LEAST_LINES <= lines.len());
    let tables = tables.map(|(above, below)| &lines[above..lines.len() - below]);
    let wide_gaps = |table: &[Ink]| gaps(table).iter().filter(|gap| is_wide(gap, table)).count();
    tables.max_by_key(|table| (wide_gaps(table), table.len())).unwrap_or(lines)
}

/// Whether the lines are columns beyond doubt.
pub fn are_clear(lines: &[&str]) -> bool {
    let lines = ink(lines, Unit::Character);
    let table = table(&lines);
    table.len() >= LEAST_LINES && gaps(table).iter().any(|gap| is_wide(gap, table) && table[0].len() > gap.end)
}

pub fn widths(lines: &[&str], unit: Unit) -> Option<Vec<usize>> {
    let lines = ink(lines, unit);
    let table = table(&lines);
    let (gaps, length) = (gaps(table), table.iter().map(Vec::len).max()?);
    let ends = gaps.iter().skip(1).map(|gap| gap.start).chain([length]);
    let parting = gaps.iter().zip(ends).filter(|(gap, end)| is_wide(gap, table) || has_ink(&table[0], gap.end..*end));
    // The gap goes to the column that could grow into it: text on its left, or else numbers on its right.
    let starts = parting.map(|(gap, end)| {
        let is_flush_left = table.iter().all(|line| !has_ink(line, gap.end..end) || line[gap.end]);
        if is_flush_left { gap.end } else { gap.start + 1 }
    });
    let starts: Vec<usize> = [0].into_iter().chain(starts).chain([length]).collect();
    (starts.len() > 2).then(|| starts.windows(2).map(|pair| pair[1] - pair[0]).collect())
}

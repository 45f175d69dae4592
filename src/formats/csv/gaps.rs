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

/// Each gap with where the text after it ends, and whether it is wide: half the lines have text there after two spaces.
/// One space between two words could be chance.
fn partings(lines: &[Ink]) -> Vec<(Range<usize>, usize, bool)> {
    let (gaps, length) = (gaps(lines), lines.iter().map(Vec::len).max().unwrap_or(0));
    let ends = gaps.iter().skip(1).map(|gap| gap.start).chain([length]);
    let parting = |(gap, end): (&Range<usize>, usize)| {
        let is_wide =
            |line: &&Ink| has_ink(line, gap.end..end) && (gap.len() > 1 || !line[gap.start - 1] || !line[gap.end]);
        (gap.clone(), end, 2 * lines.iter().filter(is_wide).count() >= lines.len())
    };
    gaps.iter().zip(ends).map(parting).collect()
}

/// The lines without the few at either end that are titles or notes, and so run across the gaps.
fn table(lines: &[Ink]) -> &[Ink] {
    // A sentence has no two spaces in a row.
    let is_spaced = |line: &Ink| line.windows(3).any(|places| places == [true, false, false]);
    let first = lines.iter().take(6).position(is_spaced).unwrap_or(0);
    let cuts = (first..=5).flat_map(|above| (0..=3).map(move |below| (above, below)));
    let tables = cuts.filter(|(above, below)| above + below + LEAST_LINES <= lines.len());
    let tables = tables.map(|(above, below)| &lines[above..lines.len() - below]);
    let wide_gaps = |table: &[Ink]| {
        partings(table).iter().filter(|(gap, end, is_wide)| *is_wide && has_ink(&table[0], gap.end..*end)).count()
    };
    tables.max_by_key(|table| (wide_gaps(table) * table.len(), table.len())).unwrap_or(lines)
}

/// A line of dashes under the header, with a run for each column.
fn rule<'a>(lines: &'a [&'a str]) -> Option<&'a [&'a str]> {
    let is_rule = |line: &&str| {
        line.split_whitespace().count() > 1
            && line.split_whitespace().all(|run| run.len() > 1 && run.bytes().all(|byte| b"-=".contains(&byte)))
    };
    lines.iter().take(7).position(is_rule).map(|at| &lines[at..=at])
}

/// Whether the lines are columns beyond doubt.
pub fn are_clear(lines: &[&str]) -> bool {
    let inks = ink(lines, Unit::Character);
    let table = table(&inks);
    let has_gap = partings(table).iter().any(|(gap, _, is_wide)| *is_wide && table[0].len() > gap.end);
    table.len() >= LEAST_LINES && has_gap || rule(lines).is_some()
}

pub fn widths(lines: &[&str], unit: Unit) -> Option<Vec<usize>> {
    let lines = ink(rule(lines).unwrap_or(lines), unit);
    let table = table(&lines);
    let length = table.iter().map(Vec::len).max()?;
    let parting =
        partings(table).into_iter().filter(|(gap, end, is_wide)| *is_wide || has_ink(&table[0], gap.end..*end));
    // The gap goes to the column that could grow into it: text on its left, or else numbers on its right.
    let starts = parting.map(|(gap, end, _)| {
        let is_flush_left = table.iter().all(|line| !has_ink(line, gap.end..end) || line[gap.end]);
        if is_flush_left { gap.end } else { gap.start + 1 }
    });
    let starts: Vec<usize> = [0].into_iter().chain(starts).chain([length]).collect();
    (starts.len() > 2).then(|| starts.windows(2).map(|pair| pair[1] - pair[0]).collect())
}

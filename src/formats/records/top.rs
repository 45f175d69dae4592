//! Where a table starts among a file's first rows: below any titles, with a header of no rows, one or several.

use std::collections::HashSet;

use super::Options;
use super::rows::{Cell, Row, usual_sort};
use crate::formats::Remark;
use crate::values::format::quoted;
use crate::values::guess::{Class, Sort};

const MOST_TITLE_ROWS: usize = 60;

#[derive(Debug, Default)]
pub struct Top {
    /// How many of the rows stand above the header, and how many are the header.
    pub titles: usize,
    pub header_rows: usize,
    pub remarks: Vec<Remark>,
}

/// What a row looks like beside those below it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Look {
    /// With how many of its cells are unlike the numbers or dates below them.
    Header(usize),
    Doubtful,
    Data,
}

fn look(rows: &[Row], at: usize) -> Look {
    let (row, below) = (&rows[at], &rows[at + 1..]);
    let typed = row.filled().filter(|(_, cell)| cell.sort != Sort::Missing);
    let typed =
        typed.map(|(column, cell)| (column, cell, usual_sort(below, column))).filter(|(.., usual)| usual.is_typed());
    let (alike, unlike): (Vec<_>, Vec<_>) = typed.partition(|(_, cell, usual)| cell.sort.family() == *usual);
    let wholes: Option<Vec<i64>> = alike.iter().map(|(_, cell, _)| cell.text.trim().parse().ok()).collect();
    let is_period = |cell: &Cell| {
        let is_month = |number: i64| (1900..=2100).contains(&(number / 100)) && (1..=12).contains(&(number % 100));
        cell.text.trim().parse().is_ok_and(|number| (1900..=2100).contains(&number) || is_month(number))
    };
    let are_periods = alike.iter().all(|(column, cell, _)| {
        is_period(cell) && !below.iter().filter_map(|row| row.cells.get(*column)).all(is_period)
    });
    let text_follows =
        |(first, ..): &(usize, &Cell, Sort)| row.filled().any(|(at, cell)| at > *first && cell.sort == Sort::Text);
    match wholes {
        _ if are_periods => Look::Header(alike.len() + unlike.len()),
        Some(_) if unlike.first().is_some_and(|(name, ..)| *name < alike[0].0) => Look::Header(0),
        _ if !unlike.is_empty() => Look::Doubtful,
        // Sizes, weeks or shops across the top look just like a name and its counts.
        Some(_) if alike.len() < row.count() && !alike.first().is_some_and(text_follows) => Look::Doubtful,
        Some(wholes) if wholes.len() > 1 && wholes.windows(2).all(|pair| pair[0].checked_add(1) == Some(pair[1])) => {
            Look::Doubtful
        }
        _ => Look::Data,
    }
}

/// Whether there is clear evidence that the table starts with this row, and that those above are titles or notes.
fn starts_table(rows: &[Row], at: usize, has_header: Option<bool>) -> bool {
    let (above, first, below) = (&rows[..at], &rows[at], &rows[at + 1..]);
    // The words of a title can happen to fall between the breaks of fixed widths.
    let is_unspaced = |row: &Row| first.raw.contains("  ") && row.raw.trim() == row.wording();
    let is_line = |row: &Row| {
        row.is_prose()
            || (row.text.starts_with("# ") && row.width != first.width)
            || (is_unspaced(row) && matches!(look(rows, at), Look::Header(1..)))
    };
    // A header that is as wide as the table has no dates or numbers, and no colon.
    let is_label = |row: &Row| row.filled().any(|(_, cell)| cell.sort.is_typed() || cell.text.ends_with(':'));
    let starts_with_label = above.iter().find(|row| !is_line(row)).is_some_and(is_label);
    let is_label = |row: &Row| is_label(row) || starts_with_label && row.count() == 2;
    let is_smaller = |row: &Row| is_line(row) || row.count() < first.count() || (row.count() == 2 && is_label(row));
    if first.is_broken || first.is_prose() || !above.iter().all(is_smaller) {
        return false;
    }
    let (look, is_worded) = (look(rows, at), |row: &Row| row.wording().contains([' ', ':', '#']));
    if has_header == Some(false) || (look == Look::Data && has_header.is_none()) {
        return first.has_gap_above && above.iter().all(|row| is_line(row) && is_worded(row));
    }
    let has_contrast = matches!(look, Look::Header(1..));
    // One word above rows that are all cut alike could still be the header of a single column of lists.
    let is_regular = below.iter().all(|row| row.width == first.width)
        && below.len() > if first.text.contains([',', '\t']) { 0 } else { 2 };
    let is_title = |(number, row): (usize, &Row)| {
        let has_gap = rows[number + 1..=at].iter().any(|row| row.has_gap_above);
        let is_sparse = 2 * row.count() <= first.count() || row.width < first.width;
        let is_full = |other: &&Row| other.reach() > row.count() || other.width > row.width;
        let body_is_wider = 2 * below.iter().filter(is_full).count() > below.len();
        let could_name_it = row.count() == first.count() && first.filled().any(|(_, cell)| cell.sort.is_typed());
        match is_line(row) {
            _ if could_name_it && !has_gap && !has_contrast => false,
            _ if look == Look::Doubtful && !has_gap => is_line(row) && is_worded(row),
            true if first.count() == 2 && !row.has(0) => has_contrast,
            true => {
                has_contrast
                    || has_gap
                    || is_worded(row)
                    || is_regular && row.width == 1
                    || (row.width >= first.width && first.count() > 2)
            }
            false if has_contrast && has_gap && is_label(row) => true,
            false => body_is_wider && (has_contrast && (is_sparse || has_gap) || has_gap && is_sparse),
        }
    };
    let fits = below.iter().filter(|row| row.count() > 1 || row.width == first.width).count();
    2 * fits >= below.len() && above.iter().enumerate().all(is_title)
}

/// Whether this row and the next are one header, with groups above and their parts below.
fn is_upper_header(rows: &[Row], at: usize) -> bool {
    let (upper, Some(lower)) = (&rows[at], rows.get(at + 1).filter(|lower| !lower.has_gap_above)) else { return false };
    let (Look::Header(unlike), Some((first, _))) = (look(rows, at + 1), upper.filled().next()) else { return false };
    if upper.count() == 1 && lower.filled().next().is_some_and(|(own, _)| first <= own) || lower.count() < 2 {
        return false;
    }
    // In a text file, the upper row has a field for every column too.
    if upper.width < lower.reach() && upper.cells.iter().all(|cell| matches!(cell.class, Class::Bare | Class::Quoted)) {
        return false;
    }
    let is_plain = lower.filled().all(|(_, cell)| !cell.sort.is_typed()) || unlike > 0;
    let is_unit = |(_, cell): (usize, &Cell)| cell.text.starts_with(['(', '[']) && cell.text.ends_with([')', ']']);
    let spans = lower.filled().any(|(column, _)| column > first && !upper.has(column));
    let repeats = lower.filled().map(|(_, cell)| &cell.text).collect::<HashSet<_>>().len() < lower.count();
    let stands_alone = upper.filled().any(|(column, _)| !lower.has(column));
    upper.cells.iter().any(|cell| cell.is_beside) && is_plain
        || unlike > 0
            && (lower.filled().all(is_unit) || spans && (repeats || stands_alone || !upper.has(0) && upper.count() > 1))
}

impl Top {
    /// `word` is what a message calls a line.
    pub fn find(rows: &[Row], options: &Options, word: &str) -> Self {
        let has_header = options.header.or(options.header_rows.map(|rows| rows > 0));
        let candidates = 1..if options.skip_lines.is_some() { 0 } else { rows.len().min(MOST_TITLE_ROWS + 1) };
        let mut titles = candidates.rev().find(|at| starts_table(rows, *at, has_header)).unwrap_or(0);
        if rows.is_empty() || has_header == Some(false) {
            return Self { titles, ..Self::default() };
        }
        titles -= usize::from(titles > 0 && options.header_rows != Some(1) && is_upper_header(rows, titles - 1));
        let header_rows = match options.header_rows {
            Some(count) => count.min(rows.len() - titles),
            None if is_upper_header(rows, titles) => {
                2 + usize::from(
                    is_upper_header(rows, titles + 1) && matches!(look(rows, titles + 2), Look::Header(1..)),
                )
            }
            None => usize::from(look(rows, titles) != Look::Data || has_header.is_some()),
        };
        let mut top = Self { titles, header_rows, remarks: Vec::new() };
        top.remark_on(rows, options, has_header, word);
        top
    }

    /// Says what was decided, and what could be otherwise.
    fn remark_on(&mut self, rows: &[Row], options: &Options, has_header: Option<bool>, word: &str) {
        let (titles, header_rows) = (self.titles, self.header_rows);
        let (first, look) = (&rows[titles], look(rows, titles));
        let mut remark = |remark: fn(String) -> Remark, row: &Row, message: &str, setting: &str| {
            let message = format!("{word} {} {}", row.line, message.replace("{}", &quoted(&row.text)));
            self.remarks.push(remark(message).at(setting));
        };
        let below = &rows[titles + header_rows..];
        let recurs = |(at, cell): (usize, &Cell)| {
            below
                .iter()
                .any(|row| row.raw != first.raw && row.cells.get(at).is_some_and(|other| other.text == cell.text))
        };
        let has_hole = (1..first.width).any(|at| !first.has(at) && usual_sort(below, at).is_typed());
        if let Some(earlier) = other_table(&rows[..titles]).filter(|_| !options.keep_all_rows) {
            remark(
                Remark::warning,
                earlier,
                "seems to start another table, which is set aside: {}. To say which is meant, set skip_lines and skip_footer.",
                "skip_lines",
            );
        }
        if header_rows > 1 && options.header_rows.is_none() {
            let message = format!(
                "starts a header of {header_rows} rows, whose names are joined. To change that, set header_rows."
            );
            remark(Remark::note, first, &message, "header_rows");
        }
        if header_rows == 0 {
            remark(
                Remark::note,
                first,
                "is read as data, since it looks like the rows below it. If it holds the names of the columns, set header to true.",
                "header",
            );
        } else if has_header.is_none()
            && header_rows == 1
            && (look == Look::Doubtful || look == Look::Header(0) && (has_hole || first.filled().any(recurs)))
        {
            remark(
                Remark::warning,
                first,
                "is read as the names of the columns, but looks like data: {}. To say which it is, set header.",
                "header",
            );
        }
        if let Some(page) = below.iter().find(|row| row.raw.starts_with('\u{c}')) {
            let message = "starts a new page, and may be its title: {}. If it is, filter it out.";
            remark(Remark::warning, page, message, "skip_lines");
        }
        let is_second = |second: &&Row| {
            let is_unlike = |unlike| unlike > 1 || unlike == second.count() && first.count() > 1;
            below.len() > 2
                && matches!(self::look(rows, titles + header_rows), Look::Header(unlike) if is_unlike(unlike))
                && second.raw != first.raw
                && !second.is_rule()
        };
        let second = below.first().filter(|_| header_rows > 0 && options.header_rows.is_none()).filter(is_second);
        if options.skip_lines.is_none() && header_rows == 1 && may_be_title(rows, titles) {
            remark(
                Remark::warning,
                first,
                "is read as the header, but may be a title: {}. To say which it is, set skip_lines to the number of lines above the header.",
                "skip_lines",
            );
        } else if let Some(second) = second {
            remark(
                Remark::warning,
                second,
                "is read as data, but may be part of the header: {}. To say which it is, set header_rows.",
                "header_rows",
            );
        }
    }
}

/// The header of a table among the rows above ours. Labels with one value each are none.
fn other_table(above: &[Row]) -> Option<&Row> {
    let is_header = |at: &usize| {
        let is_wide = above[*at].count() > 2 || usual_sort(&above[at + 1..], 0).is_typed();
        is_wide && above[at + 1].count() > 1 && matches!(look(above, *at), Look::Header(1..))
    };
    (0..above.len().saturating_sub(1)).find(is_header).map(|at| &above[at])
}

fn may_be_title(rows: &[Row], at: usize) -> bool {
    let (first, Some(second)) = (&rows[at], rows.get(at + 1)) else { return false };
    let is_one_column = rows.iter().skip(at).all(|row| row.count() == 1);
    match is_one_column {
        true if first.wording().contains(' ') && second.has_gap_above => true,
        true => rows.len() > at + 3 && look(rows, at + 1) == Look::Header(1) && first.wording().contains(' '),
        false => 2 * first.count() <= second.count() && (first.count() > 1 || first.has(0)),
    }
}

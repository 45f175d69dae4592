//! Where a table ends among a file's last rows: above any totals, trailer record or notes.

use std::sync::LazyLock;

use regex::Regex;

use super::rows::{Cell, Row, usual_sort};
use crate::formats::{Reason, Remark};
use crate::values::format::{counted, quoted};
use crate::values::guess::{Class, Sort};
use crate::values::parse;
use crate::values::pattern;
use crate::values::written::amount::{self, DecimalMark};

/// How many rows at the end are looked at.
pub const ROWS: usize = 40;

const TOTAL_WORDS: &str = r"(grand |sub-? ?)?totals?( général| general| geral)?|sum|(gesamt|zwischen)?summe|gesamt(ergebnis)?|(eind)?totaal|totale|totalt|somme|suma|summa|razem|celkem|итого|всего|合計|合计|总计|합계";

fn caseless(text: &str) -> Regex {
    pattern(&format!("(?i){text}"))
}

static TOTAL: LazyLock<Regex> = LazyLock::new(|| caseless(&format!("^({TOTAL_WORDS}) ?:?$")));
static WITH_TOTAL: LazyLock<Regex> = LazyLock::new(|| caseless(&format!(r"^({TOTAL_WORDS})\b|\b({TOTAL_WORDS}):?$")));
/// Unlike `Total Care Ltd`, these are no names.
static PLAINLY_TOTAL: LazyLock<Regex> =
    LazyLock::new(|| caseless(&format!(r"^({TOTAL_WORDS}) (all|of|for|aller?)\b|\b({TOTAL_WORDS}):?$")));
static TRAILER: LazyLock<Regex> = LazyLock::new(|| {
    caseless(
        r"^\W*(trailer|trl|footer|ftr|eof|end( of \w+)?|(total |number of )?(records|rows|lines)|((record|row|line)[ _]?)?count)([\W\d]*$)|^\(?\d+ (rows?|records?|lines?)\b",
    )
});
static NOTE: LazyLock<Regex> = LazyLock::new(|| {
    caseless(
        r"^(sources?|notes?|quelle|hinweis|stand|remarks?|footnotes?) ?:|^(report )?(generated|exported|printed|created|erstellt)(:| (by|on|at|from|with|am|von|\d))|^(copyright |page \d|end of )|^[*#©].* |^(\W*(eof|confidential)\W*)$",
    )
});

/// The sums of the columns, with either mark for the decimals, and the number of rows.
#[derive(Clone, Default)]
pub struct Tally {
    sums: Vec<[f64; 2]>,
    pub rows: u64,
}

/// With half a unit of its last place.
fn readings(text: &str, class: Class) -> [Option<(f64, f64)>; 2] {
    [DecimalMark::Point, DecimalMark::Comma].map(|mark| {
        let mark = if class == Class::Number { DecimalMark::Point } else { mark };
        let plain =
            text.contains(|sign: char| sign.is_ascii_digit()).then(|| amount::read(text, Some(mark), false).ok())??;
        Some((parse::float(&plain)?, 0.5 / 10_f64.powi(parse::number(&plain)?.scale)))
    })
}

impl Tally {
    pub fn add(&mut self, column: usize, text: &str, class: Class) {
        self.sums.resize(self.sums.len().max(column + 1), [0.0; 2]);
        for (sum, reading) in self.sums[column].iter_mut().zip(readings(text, class)) {
            *sum += reading.map_or(0.0, |(value, _)| value);
        }
    }

    /// Whether most of the row's numbers are the sums. The others may be averages or shares. The more
    /// `digits` one sum must have, the less likely it is chance.
    fn is_summed_by(&self, row: &Row, digits: usize) -> bool {
        let is_sum = |(column, cell): &(usize, &Cell)| {
            let sums = self.sums.get(*column).copied().unwrap_or_default();
            let is_near = |(sum, (value, slack)): (f64, (f64, f64))| (sum - value).abs() < slack + 1e-11 * value.abs();
            sums.into_iter()
                .zip(readings(&cell.text, cell.class))
                .any(|(sum, read)| read.is_some_and(|read| is_near((sum, read))))
        };
        let (sums, others): (Vec<_>, Vec<_>) =
            row.filled().filter(|(_, cell)| cell.sort.family() == Sort::Number).partition(is_sum);
        let length = |(_, cell): &(usize, &Cell)| {
            cell.text.bytes().filter(u8::is_ascii_digit).skip_while(|digit| *digit == b'0').count()
        };
        sums.iter().map(length).max().is_some_and(|longest| {
            longest >= digits && (others.is_empty() || self.rows > 1 && longest > 0 && sums.len() >= others.len())
        })
    }

    /// A trailer may count the header and itself too.
    fn is_counted_by(&self, row: &Row) -> bool {
        let numbers =
            row.text.split(|sign: char| !sign.is_ascii_digit()).filter_map(|digits| digits.parse::<u64>().ok());
        numbers.into_iter().any(|count| (self.rows..=self.rows + 2).contains(&count))
    }
}

pub struct Bottom<'a> {
    /// The table's first rows, and its last.
    pub first: &'a [Row],
    pub last: &'a [Row],
    pub width: usize,
    /// Tallies these columns in the rows above the last ones, which takes a pass over the file.
    pub tally: &'a dyn Fn(&[usize]) -> Result<Tally, Reason>,
    pub word: &'a str,
}

fn label(row: &Row) -> &str {
    row.filled().find(|(_, cell)| cell.sort == Sort::Text).map_or("", |(_, cell)| cell.text.trim())
}

fn opening(row: &Row) -> &str {
    row.filled().next().map_or("", |(_, cell)| cell.text.trim())
}

impl Bottom<'_> {
    fn is_misfit(&self, row: &Row) -> bool {
        row.filled()
            .next()
            .is_some_and(|(column, cell)| cell.sort == Sort::Text && usual_sort(self.first, column).is_typed())
    }

    /// It starts with a word for one, or with `T` or `Z` after records that all start with another letter.
    fn is_like_trailer(&self, row: &Row) -> bool {
        let above = || self.first.iter().filter(|other| other.line < row.line).map(opening);
        let follows_one_code =
            above().count() > 1 && above().all(|code| code.len() == 1 && Some(code) == above().next());
        let is_code = ["T", "TR", "Z"].contains(&opening(row)) && (follows_one_code || self.is_misfit(row));
        (is_code || TRAILER.is_match(opening(row))) && above().all(|other| other != opening(row))
    }

    /// A trailer is a vehicle too, so the row must have another shape than the data.
    fn is_trailer(&self, row: &Row) -> bool {
        let is_shouted = |text: &str| text.len() > 2 && text.bytes().all(|byte| !byte.is_ascii_lowercase());
        let stands_out = is_shouted(opening(row)) && self.first.iter().any(|other| !is_shouted(opening(other)));
        let is_shorter = row.width < self.width
            || self.first.iter().all(|other| other.line >= row.line || other.count() > row.count());
        self.is_like_trailer(row) && (is_shorter || stands_out || self.is_misfit(row))
    }

    fn is_sentence(row: &Row) -> bool {
        // A quote that does not close is far likelier a cut-off file.
        let starts_with_text = if row.is_broken {
            row.has_gap_above || NOTE.is_match(&row.text)
        } else {
            row.filled().next().is_some_and(|(_, cell)| cell.sort == Sort::Text)
        };
        row.is_prose() && starts_with_text && row.wording().contains(char::is_alphabetic)
    }

    fn is_sparse(&self, row: &Row) -> bool {
        Self::is_sentence(row) || 2 * row.count() <= self.width || row.count() < self.width && self.is_misfit(row)
    }

    fn is_note(&self, row: &Row) -> bool {
        let (text, is_misfit) = (row.wording(), self.is_misfit(row));
        let words = text.split_whitespace().count();
        let gap_tells =
            row.has_gap_above && self.first.iter().skip(1).all(|other| !other.has_gap_above || other.line >= row.line);
        // A name has a few words too, but no full stop and no figures.
        let is_prose = words > 4
            || words > 1 && (row.width < self.width || text.contains(|sign| matches!(sign, '.' | ':' | '0'..='9')));
        match Self::is_sentence(row) && self.first.iter().any(|other| other.count() > 1) {
            true => {
                NOTE.is_match(&text)
                    || is_misfit && (words > 2 || words > 1 && row.has_gap_above)
                    || is_prose && gap_tells
            }
            false => {
                self.is_sparse(row)
                    && gap_tells
                    && (is_misfit && label(row).contains([' ', ':']) || NOTE.is_match(&text))
            }
        }
    }

    /// How many of the last rows are not data, and what to say of those that are in doubt.
    pub fn find(&self) -> Result<(usize, Vec<Remark>), Reason> {
        let is_summary = |row: &Row| WITH_TOTAL.is_match(label(row)) || self.is_like_trailer(row);
        let lacks_label = |row: &Row| {
            !row.has(0) && label(row).is_empty() && self.last.iter().all(|other| other.has(0) || other.line >= row.line)
        };
        let odd = self.last.iter().rev().take_while(|row| self.is_sparse(row) || is_summary(row) || lacks_label(row));
        let (body, odd) = self.last.split_at(self.last.len() - odd.count());
        let summaries = odd.iter().filter(|row| is_summary(row) || lacks_label(row));
        let mut columns: Vec<usize> = summaries
            .clone()
            .flat_map(Row::filled)
            .filter(|(_, cell)| cell.sort.is_typed())
            .map(|(at, _)| at)
            .collect();
        columns.sort_unstable();
        columns.dedup();
        let mut tally = if summaries.count() > 0 { (self.tally)(&columns)? } else { Tally::default() };
        let count = |tally: &mut Tally, row: &Row| {
            tally.rows += 1;
            row.filled().for_each(|(column, cell)| tally.add(column, &cell.text, cell.class));
        };
        body.iter().for_each(|row| count(&mut tally, row));
        let (mut aside, mut doubts) = (0, Vec::new());
        for (at, row) in odd.iter().enumerate() {
            let has_sums = tally.rows > 1 && WITH_TOTAL.is_match(label(row)) && tally.is_summed_by(row, 0);
            let is_total = match TOTAL.is_match(label(row)) {
                true => tally.is_summed_by(row, 0),
                false => has_sums && (PLAINLY_TOTAL.is_match(label(row)) || tally.is_summed_by(row, 3)),
            };
            let is_trailer = (self.is_trailer(row) || TOTAL.is_match(label(row)) && row.width < self.width)
                && tally.is_counted_by(row);
            let follows = aside > 0 && (Self::is_sentence(row) || self.is_misfit(row) && !is_summary(row));
            if is_total || is_trailer || follows || self.is_note(row) && !TOTAL.is_match(label(row)) {
                aside += 1;
                continue;
            }
            // What has data below it is no footer.
            odd[at - std::mem::take(&mut aside)..at].iter().for_each(|row| count(&mut tally, row));
            if self.is_trailer(row) && row.text.contains(|sign: char| sign.is_ascii_digit()) {
                doubts.push((row, format!("a trailer, though the table has {}", counted(tally.rows, "row"))));
            } else if self.is_like_trailer(row) && at + 1 == odd.len() && tally.is_counted_by(row) {
                doubts.push((row, "a trailer".to_owned()));
            } else if has_sums || lacks_label(row) && tally.rows > 1 && tally.is_summed_by(row, 0) {
                doubts.push((row, "a row of totals".to_owned()));
            } else if at + 1 == odd.len() && self.is_unusual(row) {
                doubts.push((row, "a note".to_owned()));
            }
            count(&mut tally, row);
        }
        let kept = &self.last[..self.last.len() - aside];
        let earlier = self.first.iter().filter(|row| self.last.first().is_some_and(|last| row.line < last.line));
        let is_labelled = |row: &&Row| TOTAL.is_match(label(row)) && row.filled().any(|(_, cell)| cell.sort.is_typed());
        doubts
            .extend(kept.iter().rev().chain(earlier).find(is_labelled).map(|row| (row, "a row of totals".to_owned())));
        Ok((aside, doubts.into_iter().map(|(row, what)| self.doubt(row, &what, kept)).collect()))
    }

    fn is_unusual(&self, row: &Row) -> bool {
        let is_alone = self.first.iter().chain(self.last).all(|other| other.line == row.line || other.count() > 1);
        let is_odd = row.has_gap_above || row.wording().contains(' ') || self.is_misfit(row);
        Self::is_sentence(row) && is_alone && is_odd
            || self.is_misfit(row) && (row.has_gap_above || is_alone && row.count() == 1)
    }

    fn doubt(&self, row: &Row, what: &str, kept: &[Row]) -> Remark {
        let is_last = kept.last().is_some_and(|last| last.line == row.line);
        let advice = if is_last { "To say which it is, set skip_footer" } else { "If it is one, filter it out" };
        let message =
            format!("{} {} is read as data, but may be {what}: {}. {advice}.", self.word, row.line, quoted(&row.text));
        Remark::warning(message).at("skip_footer")
    }
}

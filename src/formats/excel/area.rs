//! A rectangle of cells, and how a spreadsheet spells it.

use std::ops::RangeInclusive;

/// Rows and columns count from 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Area {
    pub rows: RangeInclusive<u32>,
    pub columns: RangeInclusive<u32>,
}

/// An area on a certain sheet, or on any.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Named {
    pub sheet: Option<String>,
    pub area: Area,
    /// For a table: whether it has a header, and how many rows of totals.
    pub table: Option<(bool, usize)>,
}

pub fn column_name(column: u32) -> String {
    let letter = char::from(b'A' + (column % 26) as u8);
    if column < 26 { letter.into() } else { format!("{}{letter}", column_name(column / 26 - 1)) }
}

/// The column and the row of `B3`, `B` or `3`.
fn corner(text: &str) -> Option<(Option<u32>, Option<u32>)> {
    let text = text.trim().replace('$', "");
    let (letters, digits) = text.split_at(text.bytes().take_while(u8::is_ascii_alphabetic).count());
    let column =
        letters.bytes().take(3).fold(0, |number, letter| number * 26 + u32::from(letter.to_ascii_uppercase() - b'@'));
    let row = if digits.is_empty() { None } else { Some(digits.parse::<u32>().ok()?.checked_sub(1)?) };
    (!text.is_empty() && letters.len() <= 3 && column <= 1 << 14).then_some((column.checked_sub(1), row))
}

impl Area {
    pub const ALL: Self = Self { rows: 0..=u32::MAX, columns: 0..=u32::MAX };

    /// `B3:F20`. What is left out, as in `B3:F`, `B:F` or `B3`, reaches to the edge.
    pub fn parse(text: &str) -> Option<Self> {
        let ((left, top), (right, bottom)) = match text.split_once(':') {
            Some((start, end)) => (corner(start)?, corner(end)?),
            None => (corner(text).filter(|(column, row)| column.and(*row).is_some())?, (None, None)),
        };
        let between = |start: Option<u32>, end: Option<u32>| {
            let (start, end) = (start.unwrap_or(0), end.unwrap_or(u32::MAX));
            start.min(end)..=start.max(end)
        };
        Some(Self { rows: between(top, bottom), columns: between(left, right) })
    }
}

impl From<calamine::Dimensions> for Area {
    fn from(corners: calamine::Dimensions) -> Self {
        Self { rows: corners.start.0..=corners.end.0, columns: corners.start.1..=corners.end.1 }
    }
}

impl Named {
    /// `B3:F20`, `Sheet1!B3:F20`, or LibreOffice's `$Sheet1.$B$3:.$F$20`.
    pub fn parse(text: &str) -> Option<Self> {
        let (start, end) = match text.trim_start_matches('=').rsplit_once(':') {
            Some((start, end)) => (start, Some(end.rsplit(['!', '.']).next()?)),
            None => (text, None),
        };
        let (sheet, start) = start.rsplit_once(['!', '.']).map_or((None, start), |(sheet, start)| (Some(sheet), start));
        let unquoted = |sheet: &str| match sheet.strip_prefix('\'').and_then(|sheet| sheet.strip_suffix('\'')) {
            Some(inner) => inner.replace("''", "'"),
            None => sheet.to_owned(),
        };
        let area = Area::parse(&end.map_or(start.to_owned(), |end| format!("{start}:{end}")))?;
        Some(Self { sheet: sheet.map(|sheet| unquoted(sheet.trim_start_matches('$'))), area, table: None })
    }
}

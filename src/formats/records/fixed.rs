//! Records whose fields have fixed widths.

use super::LineEnd;
use super::syntax::{Record, Span};
use crate::formats::text::Unit;
use crate::values::guess::Class;

#[derive(Clone, Debug)]
pub struct Fixed {
    /// None of them is 0.
    pub widths: Vec<usize>,
    pub unit: Unit,
    /// Without one, a record follows straight on the last.
    pub line_end: Option<LineEnd>,
    /// The last field runs to the end of the line.
    pub is_ragged: bool,
    pub trim: bool,
    /// The widths come from the gaps in the first rows, so a row without such a gap does not fit them.
    pub is_guessed: bool,
}

impl Fixed {
    /// Where a field ends, and by how much it is wider than it should be. Less than 0 is narrower.
    fn field_end(&self, bytes: &[u8], start: usize, width: usize) -> (usize, isize) {
        if bytes.get(start..start + width).is_some_and(<[u8]>::is_ascii) {
            return (start + width, 0);
        }
        let (mut at, mut used) = (start, 0);
        while used < width && at < bytes.len() {
            let length = (bytes[at].leading_ones() as usize).clamp(1, 4).min(bytes.len() - at);
            let character = std::str::from_utf8(&bytes[at..at + length]).ok().and_then(|text| text.chars().next());
            (at, used) = (at + length, used + character.map_or(1, |character| self.unit.of(character)));
        }
        (at, used as isize - width as isize)
    }

    pub fn record(&self, bytes: &[u8], start: usize, last: bool, fields: &mut Vec<Span>) -> Option<Record> {
        let (end, next) = match &self.line_end {
            Some(line_end) => line_end.line(bytes, start, last)?,
            None => {
                let (end, surplus) = self.field_end(bytes, start, self.widths.iter().sum());
                // The last character may be cut by the end of the bytes.
                (last || (surplus >= 0 && end < bytes.len())).then_some(())?;
                let is_break = |byte: &u8| matches!(byte, b'\r' | b'\n');
                let rest = &bytes[end..];
                (last || rest.len() > 2).then_some(())?;
                (end, if rest.len() <= 2 && rest.iter().all(is_break) { bytes.len() } else { end })
            }
        };
        let (line, mut at, mut record) = (&bytes[..end], start, Record { start, end, next, ..Record::default() });
        // What stands beyond the widths is one more field.
        for width in self.widths.iter().map(Some).take(self.widths.len() - usize::from(self.is_ragged)).chain([None]) {
            let (after, surplus) = width.map_or((end, 0), |width| self.field_end(line, at, *width));
            let cuts_word =
                self.is_guessed && at < after && after < end && line[after - 1] != b' ' && line[after] != b' ';
            record.is_broken = surplus > 0 || cuts_word;
            let is_cut = surplus < 0 && self.line_end.is_none();
            if record.is_broken || is_cut || (at == end && (width.is_some() || !self.is_ragged)) {
                break;
            }
            let text = if self.trim || width.is_none() && !self.is_ragged {
                line[at..after].trim_ascii()
            } else {
                &line[at..after]
            };
            let from = if text.len() == after - at { at } else { after - line[at..after].trim_ascii_start().len() };
            fields.push(Span::new(from, from + text.len(), Class::Bare));
            (at, record.width) = (after, record.width + 1);
        }
        Some(record)
    }
}

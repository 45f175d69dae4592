//! Text into segments. The delimiters are always those that the text itself names.

use super::syntax::{ISA_WIDTHS, has_repetitions};
use super::{Delimiters, Segment, Standard};
use crate::formats::Reason;
use crate::values::format::quoted;

/// Its segments take many times as much memory.
const MOST_MEGABYTES: usize = 256;

pub struct Reader<'a> {
    rest: &'a str,
    pub delimiters: Delimiters,
}

/// White space, a byte-order mark, an end-of-file mark or the frame of MLLP.
fn is_padding(sign: char) -> bool {
    sign.is_whitespace() || matches!(sign, '\u{feff}' | '\0' | '\u{1a}' | '\u{1c}')
}

fn is_break(sign: char) -> bool {
    matches!(sign, '\r' | '\n')
}

impl<'a> Reader<'a> {
    pub fn new(text: &'a str) -> Result<Self, Reason> {
        if text.len() > MOST_MEGABYTES << 20 {
            return Err(format!("it is larger than {MOST_MEGABYTES} MB. Ask for smaller interchanges"));
        }
        let rest = text.trim_start_matches(is_padding);
        let standard = match rest.get(..3) {
            Some("ISA") => Standard::X12,
            Some("UNA" | "UNB" | "UNH") => Standard::Edifact,
            Some("MSH" | "FHS" | "BHS") => Standard::Hl7,
            _ => {
                return Err(format!(
                    "it is not X12, EDIFACT or HL7, which start with ISA, UNA, UNB or MSH: {}",
                    quoted(rest)
                ));
            }
        };
        Ok(Self { rest, delimiters: Delimiters::new(standard, Delimiters::usual(standard))? })
    }

    /// After an error, nothing further can be read.
    pub fn segment(&mut self) -> Result<Option<Segment>, Reason> {
        loop {
            let Delimiters { standard, terminator, .. } = self.delimiters;
            self.rest = self.rest.trim_start_matches(|sign| is_padding(sign) || sign == terminator);
            let (tag, after) = self.rest.split_at_checked(3).unwrap_or_default();
            let declares = !after.starts_with(char::is_alphanumeric);
            return Ok(Some(match standard {
                _ if self.rest.is_empty() => return Ok(None),
                Standard::X12 if tag == "ISA" && declares => self.isa(after)?,
                Standard::Edifact if tag == "UNA" => {
                    let spelt: String = after.chars().take(6).collect();
                    (self.delimiters, self.rest) = (Delimiters::new(standard, &spelt)?, &after[spelt.len()..]);
                    continue;
                }
                Standard::Hl7 if standard.opens(tag).is_some() => self.hl7_header(tag, after)?,
                _ => self.values(Segment::default(), 0),
            }));
        }
    }

    /// Its elements are found by their marks, since some senders do not pad them.
    fn isa(&mut self, after: &'a str) -> Result<Segment, Reason> {
        const CUT: &str = "ISA does not have its 16 elements and 106 characters";
        let mut signs = after.chars();
        let (mark, mut elements) = (signs.next().ok_or(CUT)?, vec![String::new()]);
        while elements.len() < ISA_WIDTHS.len() {
            let at = elements.len() - 1;
            match signs.next().ok_or(CUT)? {
                sign if sign == mark => elements.push(String::new()),
                sign if is_break(sign) => {}
                _ if elements[at].chars().count() == ISA_WIDTHS[at] => return Err(CUT.to_owned()),
                sign => elements[at].push(sign),
            }
        }
        let (part, end) = (signs.find(|sign| !is_break(*sign)).ok_or(CUT)?, signs.next().ok_or(CUT)?);
        let again = elements[10].chars().find(|sign| !sign.is_alphanumeric() && has_repetitions(&elements[11]));
        let spelt = String::from_iter([mark, again.unwrap_or(' '), part, if is_break(end) { '\n' } else { end }]);
        (self.delimiters, self.rest) = (Delimiters::new(Standard::X12, &spelt)?, signs.as_str());
        elements[15].push(part);
        Ok(Segment::new("ISA", &elements.iter().map(|element| element.trim_end_matches(' ')).collect::<Vec<_>>()))
    }

    /// Its first field is the mark before it, and its second the other marks.
    fn hl7_header(&mut self, tag: &str, after: &'a str) -> Result<Segment, Reason> {
        let mark = after.chars().next().ok_or_else(|| format!("{tag} names no delimiters"))?;
        let (first, rest) = after.split_at(mark.len_utf8());
        let (others, rest) = rest.split_at(rest.find(|sign| sign == mark || is_break(sign)).unwrap_or(rest.len()));
        let spelt: String = format!("{first}{others} ").chars().take(5).collect();
        (self.delimiters, self.rest) = (Delimiters::new(Standard::Hl7, &spelt)?, rest);
        Ok(self.values(Segment::new(tag, &[first, others]), 2))
    }

    /// Reads to the end of a segment, from within this element. The tag is element 0.
    fn values(&mut self, mut segment: Segment, element: u32) -> Segment {
        let Delimiters { standard, marks, escape, terminator, .. } = self.delimiters;
        let (is_hl7, mut signs) = (standard == Standard::Hl7, self.rest.chars());
        let (mut place, mut text) = ([element, 1, 1, 1], String::new());
        loop {
            let sign = signs.next().filter(|sign| *sign != terminator && !(is_hl7 && matches!(sign, '\n' | '\u{1c}')));
            let depth = marks.iter().position(|mark| *mark == sign).filter(|depth| *depth == 0 || place[0] > 0);
            match sign {
                // Some systems break their lines at a fixed length.
                Some(sign) if depth.is_none() && is_break(sign) => continue,
                Some(_) if sign == escape && !is_hl7 => {
                    text.extend(signs.find(|sign| !is_break(*sign) || *sign == terminator))
                }
                Some(sign) if depth.is_none() => text.push(sign),
                _ => {
                    match std::mem::take(&mut text) {
                        tag if place[0] == 0 => segment.tag = tag,
                        raw if raw.is_empty() => {}
                        raw => segment.values.push((place, if is_hl7 { self.delimiters.unescaped(&raw) } else { raw })),
                    }
                    let Some(depth) = sign.and(depth) else { break };
                    place[depth] += 1;
                    place[depth + 1..].fill(1);
                }
            }
        }
        self.rest = signs.as_str();
        segment
    }
}

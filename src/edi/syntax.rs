//! The marks between values, and how a value that holds one is written.

use std::fmt::Write;

use super::{Place, Segment, Standard, is_tag};
use crate::formats::Reason;
use crate::values::format::quoted;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delimiters {
    pub standard: Standard,
    /// What stands before the next element, repetition, component and subcomponent.
    pub(super) marks: [Option<char>; 4],
    pub(super) escape: Option<char>,
    pub(super) terminator: char,
    decimal: char,
}

/// What HL7 calls each mark, and then the escape.
const HL7_NAMES: [&str; 5] = ["F", "R", "S", "T", "E"];

impl Delimiters {
    pub fn usual(standard: Standard) -> &'static str {
        match standard {
            Standard::X12 => "*^:~",
            Standard::Edifact => ":+.? '",
            Standard::Hl7 => "|^~\\&",
        }
    }

    /// In the order in which ISA, UNA or MSH names them. A space is no mark.
    pub fn new(standard: Standard, spelt: &str) -> Result<Self, Reason> {
        let signs: Vec<char> = spelt.chars().collect();
        let some = |sign: char| Some(sign).filter(|sign| *sign != ' ');
        let (marks, escape, terminator, decimal) = match (standard, &signs[..]) {
            (Standard::X12, &[element, again, part, end]) => {
                ([Some(element), some(again), Some(part), None], None, end, '.')
            }
            (Standard::Edifact, &[part, element, decimal, escape, again, end]) => {
                ([Some(element), some(again), Some(part), None], some(escape), end, decimal)
            }
            (Standard::Hl7, &[element, part, again, escape, least]) => {
                ([Some(element), Some(again), Some(part), some(least)], Some(escape), '\r', '.')
            }
            _ => {
                return Err(format!(
                    "the delimiters of {} are written like {}",
                    standard.name(),
                    quoted(Self::usual(standard))
                ));
            }
        };
        let all: Vec<char> = marks.into_iter().flatten().chain(escape).chain([terminator]).collect();
        match all
            .iter()
            .enumerate()
            .any(|(at, sign)| sign.is_alphanumeric() || *sign == ' ' || all[..at].contains(sign))
        {
            true => Err(format!("the delimiters {} are not all different signs", quoted(spelt))),
            false => Ok(Self { standard, marks, escape, terminator, decimal }),
        }
    }

    /// Takes up the marks that a value of a header names, if they fit the others.
    pub fn adopt(&mut self, tag: &str, element: u32, text: &str) {
        let old = match self.standard {
            _ if !self.standard.declares(tag, element) => return,
            Standard::X12 => self.marks[..3].iter().map(|mark| mark.unwrap_or(' ')).chain([self.terminator]).collect(),
            _ => self.declaration(),
        };
        let (from, count) = match element {
            1 => (0, 1),
            2 => (1, 4),
            11 => (1, 1),
            _ => (2, 1),
        };
        let mut signs: Vec<char> = old.chars().chain([' ']).take(if element > 2 { 4 } else { 5 }).collect();
        if let Some(other) = signs.iter().position(|sign| text.chars().eq([*sign])) {
            signs.swap(from, other);
        }
        signs.splice(from..from + count, text.chars().chain([' ']).take(count));
        *self = Self::new(self.standard, &String::from_iter(signs)).unwrap_or(*self);
    }

    /// As UNA or MSH names them.
    pub(super) fn declaration(&self) -> String {
        let [element, again, part, least] = self.marks;
        match self.standard {
            Standard::Hl7 => [element, part, again, self.escape, least].into_iter().flatten().collect(),
            _ => [part, element, Some(self.decimal), self.escape, again, Some(self.terminator)]
                .map(|sign| sign.unwrap_or(' '))
                .iter()
                .collect(),
        }
    }

    fn hl7_signs(&self) -> impl Iterator<Item = (&'static str, char)> {
        HL7_NAMES
            .into_iter()
            .zip(self.marks.into_iter().chain([self.escape]))
            .filter_map(|(name, sign)| Some((name, sign?)))
    }

    fn is_special(&self, sign: char) -> bool {
        self.marks.contains(&Some(sign)) || self.escape == Some(sign) || self.terminator == sign
    }

    /// An HL7 value as it is meant. An escape that only formats, or is not known, stays as it is.
    pub(super) fn unescaped(&self, raw: &str) -> String {
        let (mut text, mut rest, escape) =
            (String::new(), if raw == "\"\"" { "" } else { raw }, self.escape.unwrap_or('\\'));
        while let Some((before, (name, after))) =
            rest.split_once(escape).and_then(|(before, own)| Some((before, own.split_once(escape)?)))
        {
            text += before;
            let bytes =
                name.strip_prefix('X').and_then(crate::values::parse::hexadecimal).filter(|bytes| !bytes.is_empty());
            match (self.hl7_signs().find(|(own, _)| *own == name), bytes) {
                (Some((_, sign)), _) => text.push(sign),
                (_, Some(bytes)) => {
                    text += &String::from_utf8(bytes)
                        .unwrap_or_else(|odd| odd.as_bytes().iter().copied().map(char::from).collect())
                }
                _ if name == ".br" => text.push('\n'),
                _ => text += &format!("{escape}{name}{escape}"),
            }
            rest = after;
        }
        text + rest
    }

    /// Says why a value cannot be written there, if it cannot.
    pub fn check(&self, tag: &str, place: Place, text: &str) -> Result<(), Reason> {
        let name = self.standard.name();
        let is_barred = |sign: &char| {
            self.standard != Standard::Hl7 && matches!(sign, '\r' | '\n')
                || self.escape.is_none() && self.is_special(*sign)
        };
        let problem = match text.chars().find(is_barred) {
            _ if self.standard.declares(tag, place[0]) => return Ok(()),
            _ if place[3] > 1 && self.marks[3].is_none() => format!("{name} has no subcomponents here"),
            _ if place[1] > 1 && self.marks[1].is_none() => "the delimiters have no mark for a repetition".to_owned(),
            Some('\r' | '\n') => format!("{} holds a line break, which {name} cannot carry", quoted(text)),
            Some(sign) => format!("{} holds the delimiter {sign}. Replace it, or set delimiters", quoted(text)),
            None => return Ok(()),
        };
        Err(format!("in {tag}-{}, {problem}", place[0]))
    }

    fn push_escaped(&self, text: &str, out: &mut String) {
        let (escape, is_hl7) = (self.escape.unwrap_or_default(), self.standard == Standard::Hl7);
        if is_hl7 && text.is_empty() {
            *out += "\"\"";
        }
        for sign in text.chars() {
            let _ = match self.hl7_signs().find(|(_, own)| is_hl7 && *own == sign) {
                Some((name, _)) => write!(out, "{escape}{name}{escape}"),
                None if is_hl7 && (sign.is_ascii_control() || text == "\"\"") => {
                    write!(out, "{escape}X{:02X}{escape}", sign as u8)
                }
                None if self.is_special(sign) => write!(out, "{escape}{sign}"),
                None => out.write_char(sign),
            };
        }
    }

    /// Adds a segment with its terminator.
    pub(super) fn push(&self, segment: &Segment, out: &mut String) -> Result<(), Reason> {
        let (Segment { tag, values }, mut here) = (segment, [0, 1, 1, 1]);
        if !is_tag(tag) {
            return Err(format!("{} is no tag of a segment", quoted(tag)));
        }
        *out += tag;
        if self.standard == Standard::Hl7 && self.standard.opens(tag).is_some() {
            *out += &*self.declaration();
            here[0] = 2;
        }
        let is_written = |(place, text): &&(Place, String)| match self.standard {
            Standard::Hl7 => !self.standard.declares(tag, place[0]),
            _ => !text.is_empty(),
        };
        for (place, text) in values.iter().filter(is_written) {
            self.check(tag, *place, text)?;
            for depth in 0..4 {
                let steps = place[depth] - here[depth];
                out.extend(self.marks[depth].into_iter().cycle().take(steps as usize));
                here[depth + 1..].iter_mut().filter(|_| steps > 0).for_each(|inner| *inner = 1);
            }
            here = *place;
            if self.standard.declares(tag, place[0]) { *out += text } else { self.push_escaped(text, out) }
        }
        out.push(self.terminator);
        Ok(())
    }
}

/// The characters of each element of ISA.
pub(super) const ISA_WIDTHS: [usize; 16] = [2, 10, 2, 10, 2, 15, 2, 15, 6, 4, 1, 5, 9, 1, 1, 1];

/// Before this version, ISA-11 was no delimiter.
pub(super) fn has_repetitions(version: &str) -> bool {
    version >= "00402"
}

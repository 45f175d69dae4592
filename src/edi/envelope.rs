//! Finds the messages among a document's segments, and holds each envelope to its counts and control numbers.

use std::ops::Range;

use super::read::Reader;
use super::{Delimiters, GROUP, INTERCHANGE, MESSAGE, Segment, Standard, is_tag};
use crate::values::format::quoted;

#[derive(Default)]
pub struct Document {
    /// `None` if the text is no EDI at all.
    pub standard: Option<Standard>,
    pub segments: Vec<Segment>,
    pub messages: Vec<Message>,
    pub problems: Vec<Problem>,
}

pub struct Message {
    /// With its header and trailer.
    pub segments: Range<usize>,
    /// The headers of its interchange and its group.
    pub(super) around: [Option<usize>; 2],
    pub(super) delimiters: Delimiters,
    /// Nothing is wrong with it, or with an envelope around it.
    pub is_valid: bool,
}

pub struct Problem {
    pub message: Option<usize>,
    pub segment: Option<usize>,
    pub reason: String,
}

struct Open {
    level: usize,
    header: usize,
    /// The groups or messages directly inside it.
    children: usize,
    first_message: usize,
}

struct Walker {
    standard: Standard,
    document: Document,
    open: Vec<Open>,
}

/// 0001 and 1 are one number.
fn is_same(one: &str, other: &str) -> bool {
    one.trim().trim_start_matches('0') == other.trim().trim_start_matches('0')
}

impl Walker {
    /// Spoils the messages from `first` on.
    fn complain(&mut self, segment: usize, first: usize, is_in_message: bool, reason: String) {
        self.document.messages[first..].iter_mut().for_each(|message| message.is_valid = false);
        self.document.problems.push(Problem {
            message: is_in_message.then_some(first),
            segment: Some(segment),
            reason,
        });
    }

    /// About a segment, and the message that it is in.
    fn complain_here(&mut self, segment: usize, reason: String) {
        let message = self.open.last().filter(|open| open.level == MESSAGE).map(|open| open.first_message);
        self.complain(segment, message.unwrap_or(self.document.messages.len()), message.is_some(), reason);
    }

    /// Ends what is still open at this level or inside it. In HL7, no trailer is needed.
    fn abandon(&mut self, level: usize) {
        while let Some(open) = self.open.pop_if(|open| open.level >= level) {
            let own = &self.standard.levels()[open.level];
            if self.standard != Standard::Hl7 {
                let reason = format!("{} has no {}, so the document may have been cut off", own.header, own.trailer);
                self.complain(open.header, open.first_message, open.level == MESSAGE, reason);
            }
        }
    }

    fn begin(&mut self, level: usize, at: usize, header: &Segment, delimiters: Delimiters) {
        self.abandon(level);
        let (levels, first_message) = (self.standard.levels(), self.document.messages.len());
        let is_placed = self.open.last().map_or(0, |outer| outer.level + 1) == level;
        self.open.last_mut().into_iter().for_each(|outer| outer.children += 1);
        if level == MESSAGE {
            let around =
                [INTERCHANGE, GROUP].map(|level| Some(self.open.iter().find(|own| own.level == level)?.header));
            self.document.messages.push(Message { segments: at..at, around, delimiters, is_valid: true });
        }
        self.open.push(Open { level, header: at, children: 0, first_message });
        if self.standard == Standard::X12 && !is_placed {
            self.complain_here(at, format!("{} is not inside a {}", header.tag, levels[level - 1].header));
        }
        if level == MESSAGE && header.get(type_element(self.standard)).is_empty() {
            self.complain_here(at, format!("{} does not say what type of message it is", header.tag));
        }
    }

    fn end(&mut self, level: usize, at: usize, trailer: &Segment) {
        self.abandon(level + 1);
        let (own, tag) = (&self.standard.levels()[level], &trailer.tag);
        let Some(open) = self.open.pop_if(|open| open.level == level) else {
            if self.standard != Standard::Hl7 {
                self.complain_here(at, format!("{tag} has no {} before it", own.header));
            }
            return;
        };
        let (count, control) = (trailer.get(1), self.document.segments[open.header].get(own.control).to_owned());
        let (found, what) = match level {
            MESSAGE => (at + 1 - open.header, "segments"),
            INTERCHANGE if self.standard == Standard::X12 => (open.children, "groups"),
            INTERCHANGE => (open.children, "messages or groups"),
            _ => (open.children, "messages"),
        };
        let is_hl7 = self.standard == Standard::Hl7;
        // The messages of an HL7 file without batch headers are one batch.
        let is_lenient = is_hl7 && (count.is_empty() || level == INTERCHANGE && count == "1");
        let mut complain = |reason| self.complain(at, open.first_message, level == MESSAGE, reason);
        if !is_lenient && !is_same(count, &found.to_string()) {
            complain(format!("{tag} counts {} {what}, but there are {found}", quoted(count)));
        }
        if !is_hl7 && !is_same(trailer.get(2), &control) {
            complain(format!(
                "{tag} has the control number {}, but its {} has {}",
                quoted(trailer.get(2)),
                own.header,
                quoted(&control)
            ));
        }
    }

    fn take(&mut self, segment: Segment, delimiters: Delimiters) {
        let (at, tag) = (self.document.segments.len(), &segment.tag);
        self.standard.opens(tag).into_iter().for_each(|level| self.begin(level, at, &segment, delimiters));
        let is_inside = self.open.last().is_some_and(|open| open.level == MESSAGE);
        let closed = self.standard.closes(tag);
        if let Some(message) =
            self.document.messages.last_mut().filter(|_| is_inside && closed.is_none_or(|own| own == MESSAGE))
        {
            message.segments.end = at + 1;
        }
        match closed {
            Some(level) => self.end(level, at, &segment),
            None if !is_tag(tag) => self.complain_here(at, format!("{} is no tag of a segment", quoted(tag))),
            None if !is_inside && !self.standard.is_envelope(tag) => {
                self.complain_here(at, format!("{tag} is not inside a message"))
            }
            None => {}
        }
        self.document.segments.push(segment);
    }
}

fn type_element(standard: Standard) -> u32 {
    match standard {
        Standard::X12 => 1,
        Standard::Edifact => 2,
        Standard::Hl7 => 9,
    }
}

impl Document {
    pub fn read(text: &str) -> Self {
        let mut reader = match Reader::new(text) {
            Ok(reader) => reader,
            Err(reason) => {
                return Self { problems: vec![Problem { message: None, segment: None, reason }], ..Self::default() };
            }
        };
        let standard = reader.delimiters.standard;
        let mut walker =
            Walker { standard, document: Self { standard: Some(standard), ..Self::default() }, open: Vec::new() };
        loop {
            match reader.segment() {
                Ok(Some(segment)) => walker.take(segment, reader.delimiters),
                Ok(None) => break,
                Err(reason) => {
                    walker.abandon(INTERCHANGE);
                    break walker.complain_here(walker.document.segments.len(), reason);
                }
            }
        }
        walker.abandon(INTERCHANGE);
        walker.document
    }

    /// The headers of a message's interchange and group, and its own. One that is not there has no values.
    pub(super) fn headers(&self, message: &Message) -> [&Segment; 3] {
        static NONE: Segment = Segment { tag: String::new(), values: Vec::new() };
        let [interchange, group] = message.around;
        [interchange, group, Some(message.segments.start)].map(|at| at.map_or(&NONE, |at| &self.segments[at]))
    }

    /// A message's version, type, sender, receiver and control number, and that of its interchange.
    pub fn describe(&self, message: &Message) -> [String; 6] {
        let ([outer, group, own], standard) = (self.headers(message), message.delimiters.standard);
        let joined =
            |parts: [&str; 2], mark| parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(mark);
        let kind = own.get(type_element(standard)).to_owned();
        let (version, kind, sender, receiver) = match standard {
            Standard::X12 => (group.get(8).to_owned(), kind, outer.get(6), outer.get(8)),
            Standard::Edifact => (joined([own.part(2, 2), own.part(2, 3)], ":"), kind, outer.get(2), outer.get(3)),
            Standard::Hl7 => (own.get(12).to_owned(), joined([&kind, own.part(9, 2)], "^"), own.get(3), own.get(5)),
        };
        let [first, _, last] = standard.levels();
        [version, kind, sender.into(), receiver.into(), own.get(last.control).into(), outer.get(first.control).into()]
    }
}

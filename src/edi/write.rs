//! Puts messages into their envelopes, and works out the counts and control numbers.

use chrono::NaiveDateTime;

use super::syntax::{ISA_WIDTHS, has_repetitions};
use super::{Delimiters, GROUP, INTERCHANGE, MESSAGE, Segment, Standard};
use crate::formats::Reason;
use crate::values::format::quoted;

/// The group that each of the usual X12 messages travels in.
const GROUPS: &str = "204=SM 210=IM 214=QM 270=HS 271=HB 276=HR 277=HN 278=HI 810=IN 812=CD 820=RA 824=AG 830=PS 832=SC \
                      834=BE 835=HP 837=HC 846=IB 850=PO 852=PD 855=PR 856=SH 860=PC 862=SS 865=CA 940=OW 943=AR 944=RE \
                      945=SW 990=GF 997=FA 999=FA";

/// What goes into the headers. Each that is set outranks what a given header has.
#[derive(Clone, Default)]
pub struct Heading {
    pub message_type: Option<String>,
    pub version: Option<String>,
    /// The sender, then the receiver.
    pub parties: [Option<String>; 2],
    pub qualifiers: [Option<String>; 2],
    pub functional_id: Option<String>,
    pub is_test: bool,
    pub control_number: Option<u64>,
    /// Those of earlier documents. Where no number is set, it counts on from them.
    pub numbers_used: u64,
    pub sent_at: Option<NaiveDateTime>,
    pub now: NaiveDateTime,
}

struct Open {
    level: usize,
    header: Segment,
    /// The groups, messages or segments in it so far.
    count: usize,
    is_given: bool,
}

pub struct Writer<'a> {
    delimiters: Delimiters,
    /// As they were asked for. An old version of X12 has fewer.
    wanted: Delimiters,
    heading: &'a Heading,
    line_breaks: bool,
    open: Vec<Open>,
    /// How many interchanges, groups and messages there have been.
    counts: [u64; 3],
    text: String,
}

/// Sets a value to the one that is chosen, or else fills a gap with the usual one.
fn put(segment: &mut Segment, (element, component): (u32, u32), chosen: Option<&str>, usual: &str) {
    if chosen.is_some() || segment.part(element, component).is_empty() {
        segment.set(element, component, chosen.unwrap_or(usual));
    }
}

fn require(segment: &Segment, element: u32, setting: &str) -> Result<(), Reason> {
    let lack = || format!("{}-{element} has no value. Set {setting}", segment.tag);
    if segment.get(element).is_empty() { Err(lack()) } else { Ok(()) }
}

impl<'a> Writer<'a> {
    pub fn new(delimiters: Delimiters, heading: &'a Heading, line_breaks: bool) -> Self {
        Self {
            delimiters,
            wanted: delimiters,
            heading,
            line_breaks,
            open: Vec::new(),
            counts: [0; 3],
            text: String::new(),
        }
    }

    /// How many control numbers it has used up.
    pub fn numbers_used(&self) -> u64 {
        self.counts[if self.wanted.standard == Standard::Hl7 { MESSAGE } else { INTERCHANGE }]
    }

    fn push(&mut self, segment: &Segment) -> Result<(), Reason> {
        self.delimiters.push(segment, &mut self.text)?;
        self.text.extend((self.line_breaks && !self.text.ends_with('\n')).then_some('\n'));
        Ok(())
    }

    fn put_time(&self, header: &mut Segment, place: (u32, u32), format: &str) {
        let [chosen, usual] =
            [self.heading.sent_at, Some(self.heading.now)].map(|time| Some(time?.format(format).to_string()));
        put(header, place, chosen.as_deref(), &usual.unwrap_or_default());
    }

    fn put_control(&self, header: &mut Segment, level: usize) {
        let number =
            (self.heading.control_number.unwrap_or(self.heading.numbers_used + 1) + self.counts[level]).to_string();
        let element = self.wanted.standard.levels()[level].control;
        put(header, (element, 1), self.heading.control_number.map(|_| &*number), &number);
    }

    /// In EDIFACT and HL7, the type and the version can have components.
    fn put_parts(header: &mut Segment, (element, first): (u32, u32), chosen: &Option<String>) {
        let parts = chosen.iter().flat_map(|own| own.split([':', '^']));
        parts.zip(first..).for_each(|(part, at)| header.set(element, at, part));
    }

    fn complete_isa(&mut self, isa: &mut Segment) -> Result<(), Reason> {
        let Heading { parties, qualifiers, version, is_test, .. } = self.heading;
        for (at, (element, setting)) in [(5, "sender"), (7, "receiver")].into_iter().enumerate() {
            put(isa, (element, 1), qualifiers[at].as_deref(), "ZZ");
            put(isa, (element + 1, 1), parties[at].as_deref(), "");
            require(isa, element + 1, setting)?;
        }
        [(1, "00"), (3, "00"), (14, "0")].into_iter().for_each(|(element, usual)| put(isa, (element, 1), None, usual));
        self.put_time(isa, (9, 1), "%y%m%d");
        self.put_time(isa, (10, 1), "%H%M");
        put(isa, (12, 1), version.as_deref().map(|own| own.get(..5).unwrap_or(own)), "00501");
        self.put_control(isa, INTERCHANGE);
        put(isa, (15, 1), is_test.then_some("T"), "P");
        self.delimiters.marks[1] = self.wanted.marks[1].filter(|_| has_repetitions(isa.get(12)));
        isa.set(11, 1, &self.delimiters.marks[1].unwrap_or('U').to_string());
        isa.set(16, 1, &String::from_iter(self.delimiters.marks[2]));
        for (width, element) in ISA_WIDTHS.into_iter().zip(1..) {
            let own = isa.get(element);
            if own.len() > width || !own.is_ascii() {
                return Err(format!("ISA-{element} holds {width} plain characters, so {} does not fit", quoted(own)));
            }
            isa.set(element, 1, &if element == 13 { format!("{own:0>width$}") } else { format!("{own:width$}") });
        }
        let is_plain = isa.values.len() == ISA_WIDTHS.len();
        if is_plain { Ok(()) } else { Err("ISA has 16 elements, with no components".to_owned()) }
    }

    /// `kind` is the type of the message that is to follow.
    fn complete(&mut self, level: usize, header: &mut Segment, kind: &str) -> Result<(), Reason> {
        let Heading { parties, qualifiers, version, message_type, functional_id, is_test, .. } = self.heading;
        let sides = [(0, "sender"), (1, "receiver")];
        match (self.wanted.standard, level) {
            (Standard::X12, INTERCHANGE) => self.complete_isa(header)?,
            (Standard::X12, GROUP) => {
                let usual = GROUPS.split(' ').find_map(|pair| pair.strip_prefix(kind)?.strip_prefix('='));
                put(header, (1, 1), functional_id.as_deref(), usual.unwrap_or_default());
                require(header, 1, "functional_id")?;
                let isa = &self.open[INTERCHANGE].header;
                (0..2).for_each(|at| {
                    put(header, (2 + at, 1), parties[at as usize].as_deref(), isa.get(6 + 2 * at).trim_end())
                });
                self.put_time(header, (4, 1), "%Y%m%d");
                self.put_time(header, (5, 1), "%H%M");
                self.put_control(header, GROUP);
                put(header, (7, 1), None, "X");
                put(header, (8, 1), version.as_deref(), &format!("{}0", isa.get(12)));
            }
            (Standard::X12, _) => {
                put(header, (1, 1), Some(kind), "");
                put(header, (2, 1), None, &format!("{:04}", self.open[GROUP].count + 1));
                // An implementation guide, such as 005010X222A1, is named here too.
                put(header, (3, 1), version.as_deref().filter(|own| own.len() > 6), "");
            }
            (Standard::Edifact, INTERCHANGE) => {
                self.text += &format!("UNA{}{}", self.wanted.declaration(), if self.line_breaks { "\n" } else { "" });
                put(header, (1, 1), None, "UNOC");
                put(header, (1, 2), None, if self.wanted.marks[1].is_some() { "4" } else { "3" });
                for (at, setting) in sides {
                    put(header, (2 + at, 1), parties[at as usize].as_deref(), "");
                    put(header, (2 + at, 2), qualifiers[at as usize].as_deref(), "");
                    require(header, 2 + at, setting)?;
                }
                let date = if header.part(1, 2) >= "4" { "%Y%m%d" } else { "%y%m%d" };
                self.put_time(header, (4, 1), date);
                self.put_time(header, (4, 2), "%H%M");
                self.put_control(header, INTERCHANGE);
                put(header, (11, 1), is_test.then_some("1"), "");
            }
            (Standard::Edifact, GROUP) => self.put_control(header, GROUP),
            (Standard::Edifact, _) => {
                put(header, (1, 1), None, &(self.counts[MESSAGE] + 1).to_string());
                Self::put_parts(header, (2, 1), message_type);
                Self::put_parts(header, (2, 2), version);
                [(2, "D"), (3, "96A"), (4, "UN")].into_iter().for_each(|(at, usual)| put(header, (2, at), None, usual));
                require(header, 2, "message_type")?;
            }
            (Standard::Hl7, MESSAGE) => {
                sides.into_iter().for_each(|(at, _)| put(header, (3 + 2 * at, 1), parties[at as usize].as_deref(), ""));
                self.put_time(header, (7, 1), "%Y%m%d%H%M%S");
                Self::put_parts(header, (9, 1), message_type);
                require(header, 9, "message_type")?;
                self.put_control(header, MESSAGE);
                put(header, (11, 1), is_test.then_some("T"), "P");
                put(header, (12, 1), version.as_deref(), "2.5");
            }
            (Standard::Hl7, _) => {}
        }
        Ok(())
    }

    /// Ends what is open at this level or inside it.
    fn close(&mut self, level: usize) -> Result<(), Reason> {
        while let Some(Open { level, header, count, .. }) = self.open.pop_if(|open| open.level >= level) {
            let (own, is_hl7) = (&self.wanted.standard.levels()[level], self.wanted.standard == Standard::Hl7);
            let count = if level == MESSAGE { count + 2 } else { count };
            if !own.trailer.is_empty() {
                self.push(&Segment::new(
                    own.trailer,
                    &[&count.to_string(), if is_hl7 { "" } else { header.get(own.control) }],
                ))?;
            }
        }
        Ok(())
    }

    fn begin(&mut self, level: usize, given: Option<Segment>, kind: &str) -> Result<(), Reason> {
        self.close(level)?;
        let needed: &[usize] = match self.wanted.standard {
            Standard::X12 => &[INTERCHANGE, GROUP],
            Standard::Edifact => &[INTERCHANGE],
            Standard::Hl7 => &[],
        };
        for outer in needed.iter().copied().filter(|outer| *outer < level) {
            if self.open.iter().all(|open| open.level != outer) {
                self.begin(outer, None, kind)?;
            }
        }
        let is_given = given.is_some();
        let mut header = given.unwrap_or_else(|| Segment::new(self.wanted.standard.levels()[level].header, &[]));
        self.complete(level, &mut header, kind)?;
        self.push(&header)?;
        self.open.last_mut().into_iter().for_each(|outer| outer.count += 1);
        self.counts[level] += 1;
        self.open.push(Open { level, header, count: 0, is_given });
        Ok(())
    }

    /// A segment that stands outside any message. A trailer only says where something ends.
    pub fn envelope(&mut self, segment: Segment) -> Result<(), Reason> {
        match (self.wanted.standard.opens(&segment.tag), self.wanted.standard.closes(&segment.tag)) {
            (Some(level), _) => self.begin(level, Some(segment), ""),
            (_, Some(level)) => self.close(level),
            _ => {
                if self.open.is_empty() {
                    self.begin(INTERCHANGE, None, "")?;
                }
                self.close(GROUP).and_then(|()| self.push(&segment))
            }
        }
    }

    /// Its header may be left out, and any trailer is made anew.
    pub fn message(&mut self, segments: Vec<Segment>) -> Result<(), Reason> {
        let (standard, mut segments) = (self.wanted.standard, segments.into_iter().peekable());
        let header = segments.next_if(|first| standard.opens(&first.tag).is_some());
        let own_kind = header.as_ref().map_or("", |header| header.get(1));
        let kind = self.heading.message_type.as_deref().unwrap_or(own_kind).to_owned();
        if standard == Standard::X12 {
            require(&Segment::new("ST", &[&kind]), 1, "message_type")?;
            // A group holds messages of one function.
            let is_other =
                |group: &Open| !group.is_given && !GROUPS.contains(&format!("{kind}={}", group.header.get(1)));
            if self.heading.functional_id.is_none() && self.open.get(GROUP).is_some_and(is_other) {
                self.close(GROUP)?;
            }
        }
        self.begin(MESSAGE, header, &kind)?;
        for segment in segments.filter(|segment| standard.closes(&segment.tag).is_none()) {
            if standard.opens(&segment.tag).is_some() || segment.tag == "UNA" {
                return Err(format!(
                    "{} is in the middle of a message. Give each message a number of its own",
                    segment.tag
                ));
            }
            self.push(&segment)?;
            self.open.last_mut().into_iter().for_each(|message| message.count += 1);
        }
        self.close(MESSAGE)
    }

    pub fn finish(&mut self) -> Result<String, Reason> {
        self.close(INTERCHANGE).map(|()| std::mem::take(&mut self.text))
    }
}

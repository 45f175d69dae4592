//! Gathers rows into segments, segments into messages, and those into documents.

use std::collections::{BTreeMap, HashMap};

use crate::edi::{Delimiters, Heading, Place, Segment, Writer, is_tag};
use crate::formats::Reason;
use crate::nodes::prelude::*;
use crate::values::format::{Cells, quoted};

/// Of an element, a repetition, a component or a subcomponent. Each place before it takes a mark.
const HIGHEST: u32 = 9999;

pub struct Gatherer {
    pub delimiters: Delimiters,
    /// No setting names the delimiters, so a header among the rows may.
    pub adopts_delimiters: bool,
    pub heading: Heading,
    pub line_breaks: bool,
    pub keys: Vec<Field>,
    pub columns: [Option<Field>; 8],
    pub control: Option<Field>,
    /// Otherwise only the row at fault is named, since the run ends there.
    pub blames_whole_messages: bool,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Message(Option<String>),
    /// By its number and tag.
    Envelope([Option<String>; 2]),
}

/// A message, or one segment of an envelope.
#[derive(Default)]
struct Unit {
    rows: Vec<usize>,
    segments: BTreeMap<i64, (String, BTreeMap<Place, String>)>,
    fault: Option<(usize, Reason)>,
}

impl Unit {
    fn add(&mut self, cells: [Option<String>; 7], delimiters: &Delimiters) -> Result<(), Reason> {
        let [segment, tag, element, repetition, component, subcomponent, value] = cells;
        let number = segment.and_then(|own| own.parse().ok()).ok_or("segment is not a whole number")?;
        let tag = tag.unwrap_or_default().trim().to_ascii_uppercase();
        if !is_tag(&tag) {
            return Err(format!("{} is no tag of a segment", quoted(&tag)));
        }
        let (known, values) = self.segments.entry(number).or_insert_with(|| (tag.clone(), BTreeMap::new()));
        if *known != tag {
            return Err(format!("segment {number} is both {known} and {tag}. {ADVICE}"));
        }
        let Some(value) = value else { return Ok(()) };
        let position = |text: &str| text.parse().ok().filter(|own| (1..=HIGHEST).contains(own)).unwrap_or(0);
        let place = [element.or(Some(String::new())), repetition, component, subcomponent]
            .map(|own| own.as_deref().map_or(1, position));
        if place.contains(&0) {
            return Err("an element, repetition, component or subcomponent is a number from 1 to 9,999".to_owned());
        }
        delimiters.check(&tag, place, &value)?;
        match values.insert(place, value) {
            Some(_) => Err(format!("{tag}-{} of segment {number} has a value already. {ADVICE}", place[0])),
            None => Ok(()),
        }
    }

    fn take_segments(&mut self) -> Vec<Segment> {
        let segments = std::mem::take(&mut self.segments).into_values();
        segments.map(|(tag, values)| Segment { tag, values: values.into_iter().collect() }).collect()
    }
}

const ADVICE: &str = "Number the segments and messages apart, or set group_by";

impl Gatherer {
    /// The text, unless every message has a fault, and how many control numbers it took.
    fn written(
        &self,
        (delimiters, units): &mut (Delimiters, IndexMap<Key, Unit>),
        heading: &Heading,
    ) -> Result<(Option<String>, u64), (usize, Reason)> {
        let mut writer = Writer::new(*delimiters, heading, self.line_breaks);
        let mut messages = units.iter().filter(|(key, _)| matches!(key, Key::Message(_))).peekable();
        if messages.peek().is_some() && messages.all(|(_, unit)| unit.fault.is_some()) {
            return Ok((None, 0));
        }
        for (key, unit) in units.iter_mut() {
            let done = match (key, unit.fault.clone()) {
                (Key::Envelope(_), Some(fault)) => return Err(fault),
                (Key::Envelope(_), None) => unit.take_segments().into_iter().try_for_each(|own| writer.envelope(own)),
                (Key::Message(_), Some(_)) => Ok(()),
                (Key::Message(_), None) => writer.message(unit.take_segments()),
            };
            done.map_err(|why| (unit.rows[0], why))?;
        }
        let text = writer.finish().map_err(|why| (units[0].rows[0], why))?;
        Ok((Some(text).filter(|text| !text.is_empty()), writer.numbers_used()))
    }

    /// Each document's text stands in its first good row.
    pub fn run(&self, all: &DataFrame) -> PolarsResult<(Vec<Values>, Vec<RowFault>)> {
        let cells = |field: &Field| Cells::new(&Values::of(all, field)?);
        let keys = self.keys.iter().map(cells).collect::<PolarsResult<Vec<_>>>()?;
        let columns =
            self.columns.iter().map(|own| own.as_ref().map(cells).transpose()).collect::<PolarsResult<Vec<_>>>()?;
        let control = self.control.as_ref().map(cells).transpose()?;
        let mut documents = IndexMap::<Vec<Option<String>>, (Delimiters, IndexMap<Key, Unit>)>::new();
        let document_of = |row| keys.iter().map(|own| own.text(row)).collect::<Vec<_>>();
        let (mut headers, cell) = (HashMap::new(), |at: usize, row| columns[at].as_ref()?.text(row));
        for row in (0..all.height()).filter(|_| self.adopts_delimiters) {
            let tag = cell(2, row).filter(|tag| self.delimiters.standard.opens(tag).is_some());
            let Some(((tag, element), value)) =
                tag.and_then(|tag| Some(tag).zip(cell(3, row)?.parse().ok()).zip(cell(7, row)))
            else {
                continue;
            };
            headers.entry(document_of(row)).or_insert(self.delimiters).adopt(&tag, element, &value);
        }
        for row in 0..all.height() {
            let [message, rest @ ..]: [_; 8] = std::array::from_fn(|at| cell(at, row));
            let is_envelope = rest[1]
                .as_ref()
                .is_some_and(|tag| self.delimiters.standard.is_envelope(&tag.trim().to_ascii_uppercase()));
            let key =
                if is_envelope { Key::Envelope([rest[0].clone(), rest[1].clone()]) } else { Key::Message(message) };
            let (delimiters, units) = documents
                .entry(document_of(row))
                .or_insert_with_key(|document| (headers.remove(document).unwrap_or(self.delimiters), IndexMap::new()));
            let unit = units.entry(key).or_default();
            unit.rows.push(row);
            if unit.fault.is_none() {
                unit.fault = unit.add(rest, delimiters).err().map(|why| (row, why));
            }
        }
        let (mut texts, mut faults, mut heading) = (Vec::new(), Vec::new(), self.heading.clone());
        for mut document in documents.into_values() {
            let first = document.1[0].rows[0];
            let number = control.as_ref().map(|cells| cells.text(first).and_then(|own| own.parse::<u32>().ok()));
            heading.control_number = number.flatten().map(u64::from);
            let written = match number {
                Some(None) => Err((first, "the control number is not a whole number of up to 9 digits".to_owned())),
                _ => self.written(&mut document, &heading),
            };
            let (spoilt, units) = (written.as_ref().err().cloned(), document.1);
            for unit in units.values() {
                let Some((culprit, why)) = unit.fault.as_ref().or(spoilt.as_ref()) else { continue };
                let blamed = unit.rows.iter().filter(|row| self.blames_whole_messages || *row == culprit);
                faults.extend(blamed.map(|row| (*row, Fault::new(code::MALFORMED_ROW, why))));
            }
            if let (Ok((Some(text), used)), Some(good)) = (written, units.values().find(|unit| unit.fault.is_none())) {
                heading.numbers_used += used;
                texts.push((good.rows[0], text));
            }
        }
        texts.sort_unstable_by_key(|(row, _)| *row);
        let texts = Values::sparse_texts(texts.iter().map(|(row, text)| (*row, &**text)), all.height());
        Ok((vec![texts], RowFault::all(faults, 0).collect()))
    }
}

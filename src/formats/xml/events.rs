//! One pass over an XML text. No entity is looked up, so a document can name no other file and cannot grow.

use std::io::{BufReader, Read};
use std::ops::Range;

use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event as Raw};
use quick_xml::{Error, Reader, XmlVersion};

use crate::formats::limits::{MOST_LEVELS, too_deep};
use crate::formats::meter::Meter;
use crate::formats::text::{line_feeds, not_text};
use crate::formats::{Reason, io_problem};

#[derive(Debug, Default)]
pub struct Tag {
    pub name: String,
    pub attributes: Vec<(String, String)>,
    pub line: u64,
    pub span: Range<usize>,
}

fn local(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or_default()
}

fn is_hint(name: &str) -> bool {
    name.ends_with(":nil") || name.ends_with("chemaLocation") || name == "xml:space" || name == super::HINT
}

impl Tag {
    /// Without a prefix.
    pub fn local(&self) -> &str {
        local(&self.name)
    }

    /// By its name without a prefix.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|(own, _)| local(own) == name).map(|(_, value)| &**value)
    }

    pub fn hints(&self, word: &str) -> bool {
        self.attributes.iter().any(|(name, words)| name == super::HINT && words.split(' ').any(|own| own == word))
    }

    pub fn is_nil(&self) -> bool {
        self.attributes.iter().any(|(name, value)| name.ends_with(":nil") && matches!(&**value, "true" | "1"))
    }

    /// Without those that only say how to read the document.
    pub fn data(&self) -> impl Iterator<Item = &(String, String)> {
        self.attributes.iter().filter(|(name, _)| !name.starts_with("xmlns") && !is_hint(name))
    }
}

pub enum Event<'a> {
    Open(Tag),
    /// With whether it stands in the file as it is.
    Text(&'a str, bool),
    /// With the span of the closing tag, which is empty for `<a/>`.
    Close(Range<usize>),
}

fn tag(start: &BytesStart, line: u64, span: Range<usize>) -> Result<Tag, Error> {
    let mut attributes = start.attributes();
    // The check for a repeated name takes time that grows with the square of their number.
    let attributes = attributes.with_checks(start.len() < 10_000).map(|attribute| {
        let attribute = attribute?;
        Ok((attribute.key.as_ref().to_owned(), attribute.normalized_value(XmlVersion::Implicit1_0)?.into_owned()))
    });
    Ok(Tag {
        name: start.name().as_ref().to_owned(),
        attributes: attributes.collect::<Result<_, Error>>()?,
        line,
        span,
    })
}

/// The text is UTF-8, whatever it declares. `visit` returns whether it is within a row, which has a limit to its size.
pub fn walk(text: impl Read, mut visit: impl FnMut(Event) -> Result<bool, Reason>) -> Result<(), Reason> {
    let meter = Meter::default();
    let mut reader = Reader::from_reader(BufReader::new(meter.around(BufReader::new(text))));
    let (mut bytes, mut line, mut depth) = (Vec::new(), 1, 0);
    loop {
        bytes.clear();
        let start = reader.buffer_position() as usize;
        let problem = |error: Error| match error {
            Error::Io(error) => io_problem(std::io::Error::new(error.kind(), error.to_string())),
            Error::Encoding(_) => not_text(line, "UTF-8"),
            other => format!("line {line} is not sound XML: {other}"),
        };
        let event = reader.read_event_into(&mut bytes).map_err(problem)?;
        let span = start..reader.buffer_position() as usize;
        let is_within_row = match &event {
            Raw::Start(_) | Raw::Empty(_) if depth == MOST_LEVELS => return Err(too_deep(line)),
            Raw::Start(start) => {
                depth += 1;
                visit(Event::Open(tag(start, line, span).map_err(problem)?))?
            }
            Raw::Empty(start) => {
                visit(Event::Open(tag(start, line, span.clone()).map_err(problem)?))?;
                visit(Event::Close(span.end..span.end))?
            }
            Raw::End(_) => {
                depth -= 1;
                visit(Event::Close(span))?
            }
            Raw::Text(text) if depth == 0 && !text.trim().is_empty() => {
                return Err(format!("line {line} has text outside every element, so it is not XML"));
            }
            Raw::Text(text) => visit(Event::Text(&text.xml10_content(), true))?,
            Raw::CData(text) => visit(Event::Text(&text.xml10_content(), false))?,
            Raw::GeneralRef(name) => {
                let character = name.resolve_char_ref().map_err(problem)?.map(String::from);
                let unknown = || format!("line {line} has the entity &{};, which XML itself does not define", &**name);
                visit(Event::Text(
                    character.as_deref().or(resolve_predefined_entity(name)).ok_or_else(unknown)?,
                    false,
                ))?
            }
            Raw::Eof if depth > 0 => return Err("it ends inside an element, so it looks cut off".to_owned()),
            Raw::Eof => return Ok(()),
            _ => true,
        };
        line += line_feeds(event.as_bytes());
        if !is_within_row {
            meter.begin_row(line);
        }
    }
}

//! Paths such as `PO1-2`, `PID-3(2).1` and `N1[1=ST]-2`, and the loops that they are looked for in.

use std::sync::LazyLock;

use regex::Regex;

use super::{Document, Message, Place, Segment, is_tag};
use crate::formats::Reason;
use crate::values::format::quoted;
use crate::values::pattern;

/// `3`, `3.1`, `3(2)` or `3(2).1.2`.
fn place(text: &str) -> Option<Place> {
    static FORM: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^([0-9]+)(?:\(([0-9]+)\))?(?:\.([0-9]+))?(?:\.([0-9]+))?$"));
    let found = FORM.captures(text.trim())?;
    let place = [1, 2, 3, 4].map(|at| found.get(at).map_or(1, |own| own.as_str().parse().unwrap_or(0)));
    (!place.contains(&0)).then_some(place)
}

/// The segments with a tag, and perhaps with certain values.
pub struct Selector {
    tag: String,
    tests: Vec<(Place, String)>,
}

impl Selector {
    /// Also gives what follows it.
    fn starting(text: &str) -> Option<(Self, &str)> {
        let (tag, mut rest) = text.split_at(text.find(['[', '-']).unwrap_or(text.len()));
        let (tag, mut tests) = (Some(tag.trim().to_ascii_uppercase()).filter(|tag| is_tag(tag))?, Vec::new());
        while let Some(inner) = rest.strip_prefix('[') {
            let (test, after) = inner.split_once(']')?;
            let (own, value) = test.split_once('=')?;
            tests.push((place(own)?, value.trim().to_owned()));
            rest = after;
        }
        Some((Self { tag, tests }, rest))
    }

    pub fn new(text: &str) -> Result<Self, Reason> {
        let whole = Self::starting(text.trim()).filter(|(_, rest)| rest.is_empty());
        whole
            .map(|(own, _)| own)
            .ok_or_else(|| format!("{} is no segment. Write one such as PO1 or N1[1=ST].", quoted(text)))
    }

    fn fits(&self, segment: &Segment) -> bool {
        segment.tag == self.tag
            && self.tests.iter().all(|(place, value)| segment.at(*place).unwrap_or_default() == value)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Scope {
    Loop,
    /// `/`: the first in the message, or in its envelope.
    Message,
    /// `../`: the last before the loop.
    Before,
}

pub struct Path {
    scope: Scope,
    selector: Selector,
    place: Place,
}

impl Path {
    pub fn new(text: &str) -> Result<Self, Reason> {
        let prefixes = [("../", Scope::Before), ("/", Scope::Message), ("", Scope::Loop)];
        let read = prefixes.into_iter().find_map(|(prefix, scope)| {
            let (selector, rest) = Selector::starting(text.trim().strip_prefix(prefix)?)?;
            Some(Self { scope, selector, place: place(rest.strip_prefix('-')?)? })
        });
        read.ok_or_else(|| {
            format!("{} is no path. Write one such as PO1-2, PID-5.1, N1[1=ST]-2 or /BEG-3.", quoted(text))
        })
    }
}

/// What a table has a row for.
pub struct Loop {
    /// With none, the whole message.
    pub start: Option<Selector>,
    /// It also ends before the next segment with the tag of its start.
    pub until: Vec<Selector>,
    pub paths: Vec<Path>,
}

impl Loop {
    /// Calls `take` with the first segment of each row, and its values.
    pub fn rows<'a>(
        &self,
        document: &'a Document,
        message: &Message,
        mut take: impl FnMut(usize, Vec<Option<&'a str>>),
    ) {
        let ([outer, group, _], first) = (document.headers(message), message.segments.start);
        let segments = &document.segments[message.segments.clone()];
        let anywhere = |path: &Path| segments.iter().chain([group, outer]).find(|own| path.selector.fits(own));
        let value = |(path, found): (&Path, Option<&'a Segment>)| found?.at(path.place);
        let Some(start) = &self.start else {
            return take(first, self.paths.iter().map(|path| value((path, anywhere(path)))).collect());
        };
        let around = |path: &Path| [group, outer].into_iter().find(|own| path.selector.fits(own));
        let mut known: Vec<_> = self
            .paths
            .iter()
            .map(|path| if path.scope == Scope::Message { anywhere(path) } else { around(path) })
            .collect();
        for (at, segment) in segments.iter().enumerate() {
            if start.fits(segment) {
                let goes_on = |own: &&Segment| own.tag != start.tag && !self.until.iter().any(|end| end.fits(own));
                let inside = &segments[at..=at + segments[at + 1..].iter().take_while(goes_on).count()];
                let found = self.paths.iter().zip(&known).map(|(path, known)| match path.scope {
                    Scope::Loop => (path, inside.iter().find(|own| path.selector.fits(own))),
                    _ => (path, *known),
                });
                take(first + at, found.map(value).collect());
            }
            for (path, known) in self.paths.iter().zip(&mut known) {
                *known = Some(segment).filter(|own| path.scope == Scope::Before && path.selector.fits(own)).or(*known);
            }
        }
    }
}

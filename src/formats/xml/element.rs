//! An element with all that is in it.

use std::ops::Range;

use super::{Event, Tag, walk};
use crate::formats::Reason;

#[derive(Debug, Default)]
pub struct Element {
    pub tag: Tag,
    pub children: Vec<Element>,
    pub text: String,
    /// Some of the text was escaped, so none of it is mere layout.
    pub has_escapes: bool,
    pub closing: Range<usize>,
    /// How much of its parent's text stands before it.
    place: usize,
}

impl std::ops::Deref for Element {
    type Target = Tag;

    fn deref(&self) -> &Tag {
        &self.tag
    }
}

impl Element {
    pub fn parse(text: &str) -> Result<Self, Reason> {
        let (mut open, mut root) = (Vec::new(), None);
        walk(text.as_bytes(), |event| {
            root = Self::build(&mut open, event).or(root.take());
            Ok(true)
        })?;
        root.ok_or_else(|| "it has no elements".to_owned())
    }

    /// Takes an event into the elements that are open. Returns the outermost when it closes.
    pub fn build(open: &mut Vec<Self>, event: Event) -> Option<Self> {
        match event {
            Event::Open(tag) => open.push(Self { tag, ..Self::default() }),
            Event::Text(text, is_plain) => {
                let inner = open.last_mut()?;
                inner.text.push_str(text);
                inner.has_escapes |= !is_plain && text.contains('\n');
            }
            Event::Close(closing) => {
                let done = Self { closing, ..open.pop()? };
                let Some(parent) = open.last_mut() else { return Some(done) };
                parent.children.push(Self { place: parent.text.len(), ..done });
            }
        }
        None
    }

    /// By their name without a prefix.
    pub fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| child.local() == name)
    }

    pub fn child(&self, name: &str) -> Option<&Self> {
        self.children.iter().find(|child| child.local() == name)
    }

    /// From its opening tag to its closing one.
    pub fn extent(&self) -> Range<usize> {
        self.tag.span.start..self.closing.end
    }

    /// Its own text with that of its children, each in its place.
    pub fn all_text(&self) -> String {
        let (mut text, mut at) = (String::new(), 0);
        for child in &self.children {
            text.extend([&self.text[at..child.place], &child.all_text()]);
            at = child.place;
        }
        text + &self.text[at..]
    }

    /// Its own text, without the line breaks and indents of a document that is laid out for the eye.
    pub fn value(&self) -> Option<&str> {
        let is_indented =
            self.text.starts_with('\n') && self.text.trim_end_matches([' ', '\t']).ends_with('\n') && !self.has_escapes;
        (!self.is_nil()).then(|| if is_indented || !self.children.is_empty() { self.text.trim() } else { &self.text })
    }
}

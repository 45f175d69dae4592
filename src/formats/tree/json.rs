//! JSON to a tree and back. serde_json says whether the text is sound, but its own tree would round the numbers.

use serde::de::IgnoredAny;

use super::{Fields, Tree};
use crate::formats::Reason;
use crate::formats::json::complaint;
use crate::formats::limits::MOST_LEVELS;
use crate::values::format::quoted;
use crate::values::nested::json_text;

pub fn parse(text: &str) -> Result<Tree, Reason> {
    serde_json::from_str::<IgnoredAny>(text)
        .map_err(|error| format!("line {} is not JSON: {}", error.line(), complaint(&error)))?;
    Sound(text).value(0)
}

/// What is left of a text that is known to be JSON.
struct Sound<'a>(&'a str);

impl<'a> Sound<'a> {
    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.0.split_at(bytes);
        self.0 = rest.trim_ascii_start();
        taken
    }

    /// Passes an opening bracket, a comma or a closing bracket.
    fn has_more(&mut self) -> bool {
        match self.take(1) {
            "]" | "}" => false,
            _ if self.0.starts_with([']', '}']) => self.has_more(),
            _ => true,
        }
    }

    fn text(&mut self) -> Result<String, Reason> {
        let (bytes, mut end, mut has_escapes) = (self.0.as_bytes(), 1, false);
        while bytes[end] != b'"' {
            has_escapes |= bytes[end] == b'\\';
            end += 1 + usize::from(bytes[end] == b'\\');
        }
        let spelt = self.take(end + 1);
        match has_escapes {
            true => serde_json::from_str(spelt).map_err(|_| format!("the text {} is not valid Unicode", quoted(spelt))),
            false => Ok(spelt[1..end].to_owned()),
        }
    }

    fn value(&mut self, depth: usize) -> Result<Tree, Reason> {
        self.take(0);
        Ok(match self.0.as_bytes()[0] {
            b'"' => Tree::Text(self.text()?),
            b'[' | b'{' if depth == MOST_LEVELS => {
                return Err(format!("it is nested more than {MOST_LEVELS} levels deep, which is the limit"));
            }
            b'[' => {
                let mut entries = Vec::new();
                while self.has_more() {
                    entries.push(self.value(depth + 1)?);
                }
                Tree::List(entries)
            }
            b'{' => {
                let mut fields = Fields::default();
                while self.has_more() {
                    let name = self.text()?;
                    if fields.contains_key(&name) {
                        return Err(format!("an object has {} twice", quoted(&name)));
                    }
                    self.take(1);
                    fields.insert(name, self.value(depth + 1)?);
                }
                Tree::Record(fields)
            }
            _ => match self.take(self.0.find([',', ']', '}']).unwrap_or(self.0.len())).trim_ascii_end() {
                "null" => Tree::Null,
                word @ ("true" | "false") => Tree::Flag(word == "true"),
                number => Tree::Number(number.to_owned()),
            },
        })
    }
}

pub fn write(tree: &Tree, out: &mut String) {
    match tree {
        Tree::Null => out.push_str("null"),
        Tree::Flag(flag) => out.push_str(if *flag { "true" } else { "false" }),
        Tree::Number(text) => out.push_str(text),
        Tree::Text(text) | Tree::Markup(text) => out.push_str(&json_text(text)),
        Tree::List(entries) => {
            out.push('[');
            for (at, entry) in entries.iter().enumerate() {
                out.extend((at > 0).then_some(','));
                write(entry, out);
            }
            out.push(']');
        }
        Tree::Record(fields) | Tree::Element(fields, _) => {
            out.push('{');
            for (at, (name, inner)) in fields.iter().enumerate() {
                out.extend([if at > 0 { "," } else { "" }, &json_text(name), ":"]);
                write(inner, out);
            }
            out.push('}');
        }
    }
}

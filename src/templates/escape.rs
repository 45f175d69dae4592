//! How a value is spelt in each sort of text, so that it stays a value.

use minijinja::{Error, Value};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::IgnoredAny;

use super::{invalid, values};
use crate::formats::{json, xml};
use crate::values::format::{one_line, quoted};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Html,
    Xml,
    Json,
    Address,
    Form,
    Header,
}

impl Format {
    pub(super) fn escaped(self, value: &Value) -> Result<String, Error> {
        let text = if self == Self::Json { values::json(value)? } else { values::text(value)? };
        Ok(match self {
            Self::Text | Self::Header | Self::Json => text,
            Self::Html if !text.contains(['&', '<', '>', '"', '\'']) => text,
            Self::Html => quick_xml::escape::escape(text).replace("&apos;", "&#39;"),
            Self::Xml => {
                xml::escaped(&text).map_err(|character| invalid(xml::cannot_hold(character)))?.replace('\'', "&apos;")
            }
            Self::Address | Self::Form => utf8_percent_encode(&text, RESERVED).to_string(),
        })
    }

    /// What no escape can rule out. The error is a reason.
    pub(super) fn check(self, text: &str) -> Result<(), String> {
        match self {
            Self::Json => serde_json::from_str::<IgnoredAny>(text).map(drop).map_err(|error| {
                let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
                format!("the template does not give JSON: {} of `{}`", json::complaint(&error), one_line(line, 200))
            }),
            Self::Header if text.contains(|sign: char| sign.is_control() && sign != '\t') => {
                Err("a header cannot hold a line break or another control character".to_owned())
            }
            Self::Address => {
                // These mean "here" and "up" however they are encoded.
                let mut parts = text.split(['?', '#']).next().unwrap_or_default().split(['/', '\\']);
                let dots = parts.find(|part| matches!(&*part.to_ascii_lowercase().replace("%2e", "."), "." | ".."));
                dots.map_or(Ok(()), |dots| Err(format!("{} cannot be a part of an address", quoted(dots))))
            }
            _ => Ok(()),
        }
    }
}
